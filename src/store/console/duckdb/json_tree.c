#include "store/console/duckdb/json_tree.h"

#include "base/text.h"

typedef struct {
    json_reader json;
    arena *memory;
    buffer scratch;
} tree_reader;

static json_node *read_node(tree_reader *r, slice key) {
    jr_token token, name = {0};
    json_node *node = ARENA_NEW(r->memory, json_node);
    if (!node || !jr_read(&r->json, &token)) return NULL;
    *node = (json_node){.type = token.type, .key = key, .text = jr_text(token, &r->scratch)};
    if (token.escaped && !arena_keep(r->memory, &node->text)) return NULL;
    const json_node **end = &node->first;
    while (token.type == JR_OBJECT ? jr_member(&r->json, &name) : token.type == JR_ARRAY && jr_item(&r->json)) {
        json_node *inner = read_node(r, name.text);
        if (!inner) return NULL;
        *end = inner;
        end = &inner->next;
    }
    return node;
}

const json_node *json_tree_parse(slice text, unsigned max_depth, arena *memory) {
    tree_reader r = {.json = jr_open(text, max_depth), .memory = memory};
    const json_node *root = read_node(&r, SLICE(""));
    if (r.scratch.failed || !jr_finish(&r.json, &(error){0})) root = NULL;
    buffer_free(&r.scratch);
    return root;
}

const json_node *json_get(const json_node *object, const char *key) {
    const json_node *member = object ? object->first : NULL;
    while (member && !slice_equal(member->key, slice_of(key))) member = member->next;
    return member;
}

slice json_get_text(const json_node *object, const char *key) {
    const json_node *member = json_get(object, key);
    return member ? member->text : SLICE("");
}

bool json_says(const json_node *object, const char *key, const char *text) {
    return slice_equal(json_get_text(object, key), slice_of(text));
}

bool json_says_true(const json_node *object, const char *key) {
    const json_node *member = json_get(object, key);
    return member && member->type == JR_TRUE;
}

const json_node *json_first(const json_node *object, const char *key) {
    const json_node *member = json_get(object, key);
    return member ? member->first : NULL;
}

size_t json_count(const json_node *object, const char *key) {
    size_t count = 0;
    for (const json_node *item = json_first(object, key); item; item = item->next) count++;
    return count;
}

size_t json_index(const json_node *number) {
    uint64_t index;
    return number && text_to_u64(number->text, &index) ? index : SIZE_MAX;
}
