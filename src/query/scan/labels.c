#include "query/scan/labels.h"

#include <stdlib.h>

#include "model/limits.h"

bool label_of_value(value v, buffer *scratch, arena *memory, slice *out) {
    if (v.type == VALUE_STRING) {
        *out = value_data(v);
        return true;
    }
    buffer_clear(scratch);
    value_write_text(scratch, v);
    *out = buffer_slice(scratch);
    return !scratch->failed && arena_keep(memory, out);
}

static bool visit_items(value v, unsigned depth, bool (*visit)(void *context, value item), void *context) {
    if (v.type != VALUE_ARRAY) return visit(context, v);
    value_walk items = value_walk_inside(v);
    for (value item; depth < LIMIT_VALUE_DEPTH && value_next_item(&items, &item);) {
        if (!visit_items(item, depth + 1, visit, context)) return false;
    }
    return true;
}

bool value_for_each_item(value v, bool (*visit)(void *context, value item), void *context) {
    return visit_items(v, 0, visit, context);
}

typedef struct {
    buffer *scratch;
    arena *memory;
    slice *labels;
    size_t count;
} label_list;

static bool count_item(void *context, value item) {
    (void)item;
    ((label_list *)context)->count++;
    return true;
}

static bool list_item(void *context, value item) {
    label_list *list = context;
    return label_of_value(item, list->scratch, list->memory, &list->labels[list->count++]);
}

static int by_text(const void *a, const void *b) { return slice_compare(*(const slice *)a, *(const slice *)b); }

bool labels_of_value(value v, buffer *scratch, arena *memory, const slice **out, size_t *count) {
    label_list list = {.scratch = scratch, .memory = memory};
    value_for_each_item(v, count_item, &list);
    list.labels = ARENA_ARRAY(memory, slice, MAX(list.count, 1)); /* An empty array gets the empty label. */
    list.count = 0;
    if (!list.labels || !value_for_each_item(v, list_item, &list)) return false;
    if (list.count > 1) qsort(list.labels, list.count, sizeof *list.labels, by_text);
    *count = 1;
    for (size_t i = 1; i < list.count; i++) {
        if (!slice_equal(list.labels[i], list.labels[*count - 1])) list.labels[(*count)++] = list.labels[i];
    }
    *out = list.labels;
    return true;
}

slice labels_next(slice *key) {
    const char *end = key->len ? memchr(key->ptr, LABEL_SEPARATOR, key->len) : NULL;
    slice label = end ? slice_head(*key, (size_t)(end - key->ptr)) : *key;
    *key = slice_tail(*key, label.len + 1);
    return label;
}

/* The end of a label comes before any byte, and the end of the key before that. */
static int rank_at(slice key, size_t at) {
    if (at == key.len) return -2;
    return key.ptr[at] == LABEL_SEPARATOR ? -1 : (uint8_t)key.ptr[at];
}

int labels_compare(slice a, slice b) {
    size_t at = 0;
    while (at < a.len && at < b.len && a.ptr[at] == b.ptr[at]) at++;
    return COMPARE(rank_at(a, at), rank_at(b, at));
}
