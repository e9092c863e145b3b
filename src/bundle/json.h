/* Reads the JSON of a bundle's manifest. */
#ifndef BUNDLE_JSON_H
#define BUNDLE_JSON_H

#include "base/vec.h"

typedef enum JsonKind {
    JSON_KEYWORD, /* true, false or null */
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
} JsonKind;

typedef struct Json {
    JsonKind kind;
    const char *key;  /* of an object's member */
    const char *text; /* of anything but an array or an object. A string keeps its escapes, and so
                         is safe to print */
    VEC(const struct Json *) items;
} Json;

/* NULL if the text is not JSON. */
const Json *json_parse(Context *ctx, const char *text);
/* NULL unless `object` is one, and has a member of that name and kind. */
const Json *json_find(const Json *object, const char *key, JsonKind kind);
/* These fail where json_find gives NULL. */
const Json *json_member(Context *ctx, const Json *object, const char *key, JsonKind kind);
const char *json_string(Context *ctx, const Json *object, const char *key);
double json_number(Context *ctx, const Json *object, const char *key);

#endif
