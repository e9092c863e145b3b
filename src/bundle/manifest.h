/* NAME.json, which marks a bundle in a folder and holds its stats. */
#ifndef BUNDLE_MANIFEST_H
#define BUNDLE_MANIFEST_H

#include "base/folder.h"
#include "bundle/json.h"

#define MANIFEST_FORMAT "tensmith-bundle"
#define MANIFEST_VERSION 1

typedef struct Manifest {
    const char *name, *text;
    const Json *json;
} Manifest;

/* The names of the folder's bundles, of any version. */
NameList manifest_list(Context *ctx, const char *folder);
/* `name` may be NULL if the folder holds one bundle. Checks the version. */
Manifest manifest_read(Context *ctx, const char *folder, const char *name);

#endif
