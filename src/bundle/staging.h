/* A bundle is written in a hidden folder and then renamed into place, so that a failure changes
 * nothing, and a process that has the old files mapped keeps them. */
#ifndef BUNDLE_STAGING_H
#define BUNDLE_STAGING_H

#include "base/folder.h"

typedef struct Staging {
    Context *ctx;
    const char *destination, *name;
    WorkFolder work;
    NameList files;
    Cleanup *undo_creation; /* NULL if the destination was there already */
} Staging;

/* Creates the destination if need be, and the hidden folder inside it. */
Staging *staging_create(Context *ctx, const char *destination, const char *name);
/* Notes a file of the bundle, such as "runtime/pool.c", and returns the path to write it at. */
const char *staging_add(Staging *staging, const char *file);
/* Fails before it moves anything if that would replace a file that belongs to no bundle. */
void staging_commit(Staging *staging);

#endif
