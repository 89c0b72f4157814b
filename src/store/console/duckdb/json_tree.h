/* json_tree.h: a JSON document as a tree. Unlike Jansson's, it keeps numbers as they were written, which DuckDB's plans
 * need, and it is freed with its arena. For this folder only.
 *
 * Every function takes NULL for a node, and treats it as a member that is missing. */
#pragma once

#include "base/arena.h"
#include "base/json_reader.h"

typedef struct json_node json_node;
struct json_node {
    jr_type type;
    slice key;  /* Its name, if it is a member of an object. */
    slice text; /* A string with its escapes decoded, or a number as it was written. */
    const json_node *first, *next;
};

/* Returns NULL if the text is no JSON, if it nests too deeply, or without memory. The tree borrows from the text. */
const json_node *json_tree_parse(slice text, unsigned max_depth, arena *memory);

const json_node *json_get(const json_node *object, const char *key);
/* Each of these looks at one member of an object. */
slice json_get_text(const json_node *object, const char *key);
bool json_says(const json_node *object, const char *key, const char *text);
bool json_says_true(const json_node *object, const char *key);
/* Returns the first item of a member that is an array. */
const json_node *json_first(const json_node *object, const char *key);
size_t json_count(const json_node *object, const char *key);

/* Returns a number that is whole and not negative, or else SIZE_MAX. */
size_t json_index(const json_node *number);
