#include "alerts/rules/labels.h"

#include "base/utf8.h"

void labels_write(label_set labels, json_writer *w) {
    jw_object(w);
    for (size_t i = 0; i < labels.count; i++) jw_string(jw_key_slice(w, labels.items[i].key), labels.items[i].value);
    jw_object_end(w);
}

slice labels_find(label_set labels, slice key) {
    for (size_t i = 0; i < labels.count; i++) {
        if (slice_equal(labels.items[i].key, key)) return labels.items[i].value;
    }
    return SLICE("");
}

bool labels_keep(label_set *labels, arena *memory) {
    chart_label *copies = arena_dup(memory, labels->items, labels->count * sizeof *copies);
    if (!copies) return false;
    for (size_t i = 0; i < labels->count; i++) {
        copies[i].value = utf8_truncate(copies[i].value, LABEL_MAX_BYTES);
        if (!arena_keep(memory, &copies[i].key) || !arena_keep(memory, &copies[i].value)) return false;
    }
    labels->items = copies;
    return true;
}
