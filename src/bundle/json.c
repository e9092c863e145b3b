#include "bundle/json.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPTH = 32
};

typedef struct Parser {
    Context *ctx;
    const char *next;
} Parser;

static void skip_space(Parser *parser) {
    parser->next += strspn(parser->next, " \t\r\n");
}

static bool accept(Parser *parser, const char *token) {
    skip_space(parser);
    if (strncmp(parser->next, token, strlen(token)) != 0)
        return false;
    parser->next += strlen(token);
    return true;
}

/* Starts after the opening quote. */
static const char *parse_string(Parser *parser) {
    const char *start = parser->next, *end = start;
    for (; *end != '"'; end++) {
        end += *end == '\\';
        if ((unsigned char)*end < ' ')
            return NULL;
    }
    parser->next = end + 1;
    return context_strndup(parser->ctx, start, (size_t)(end - start));
}

static bool parse_word(Parser *parser, Json *json) {
    const char *start = parser->next;
    bool is_keyword = accept(parser, "true") || accept(parser, "false") || accept(parser, "null");
    if (!is_keyword)
        parser->next += strspn(start, "+-.0123456789eE");
    json->kind = is_keyword ? JSON_KEYWORD : JSON_NUMBER;
    json->text = context_strndup(parser->ctx, start, (size_t)(parser->next - start));
    return parser->next != start;
}

static Json *parse_value(Parser *parser, int depth);

static bool parse_items(Parser *parser, Json *json, JsonKind kind, int depth) {
    const char *close = kind == JSON_OBJECT ? "}" : "]";
    json->kind = kind;
    if (accept(parser, close))
        return true;
    do {
        const char *key = NULL;
        if (kind == JSON_OBJECT) {
            key = accept(parser, "\"") ? parse_string(parser) : NULL;
            if (!key || !accept(parser, ":"))
                return false;
        }
        Json *item = depth < MAX_DEPTH ? parse_value(parser, depth + 1) : NULL;
        if (!item)
            return false;
        item->key = key;
        VEC_PUSH(parser->ctx, json->items, item);
    } while (accept(parser, ","));
    return accept(parser, close);
}

static Json *parse_value(Parser *parser, int depth) {
    Json *json = NEW(parser->ctx, Json);
    if (accept(parser, "{"))
        return parse_items(parser, json, JSON_OBJECT, depth) ? json : NULL;
    if (accept(parser, "["))
        return parse_items(parser, json, JSON_ARRAY, depth) ? json : NULL;
    if (!accept(parser, "\""))
        return parse_word(parser, json) ? json : NULL;
    *json = (Json){.kind = JSON_STRING, .text = parse_string(parser)};
    return json->text ? json : NULL;
}

const Json *json_parse(Context *ctx, const char *text) {
    Parser parser = {ctx, text};
    const Json *json = parse_value(&parser, 0);
    skip_space(&parser);
    return *parser.next ? NULL : json;
}

const Json *json_find(const Json *object, const char *key, JsonKind kind) {
    for (int i = 0; object && object->kind == JSON_OBJECT && i < object->items.count; i++)
        if (object->items.at[i]->kind == kind && strcmp(object->items.at[i]->key, key) == 0)
            return object->items.at[i];
    return NULL;
}

const Json *json_member(Context *ctx, const Json *object, const char *key, JsonKind kind) {
    const Json *member = json_find(object, key, kind);
    if (!member)
        fail(ctx, TSM_INVALID, "the bundle's manifest lacks \"%s\"; compile the model again", key);
    return member;
}

const char *json_string(Context *ctx, const Json *object, const char *key) {
    return json_member(ctx, object, key, JSON_STRING)->text;
}

double json_number(Context *ctx, const Json *object, const char *key) {
    return strtod(json_member(ctx, object, key, JSON_NUMBER)->text, NULL);
}
