/* The rows of a view in memory, by the text in one of their columns. */
#include "store/console/sqlite/internal.h"

void sqlite_worker_read_row(const worker_stream *s, size_t row, value *cells) {
    for (uint64_t left = s->columns; left; left &= left - 1) {
        const value_column *c = &s->rows.columns[lowest_of_set(left)];
        *cells++ = c->codes[row] == CODE_ABSENT ? (value){0} : column_entry(c, c->codes[row]);
    }
}

/* The contents of `cells` are overwritten. */
static bool add_row(table *by_key, const worker_stream *s, size_t row, size_t key_cell, value *cells, error *err) {
    size_t width = (size_t)__builtin_popcountll(s->columns);
    sqlite_worker_read_row(s, row, cells);
    if (cells[key_cell].type == VALUE_EMPTY) return true;
    indexed_row **first = table_upsert(by_key, value_data(cells[key_cell]), NULL);
    indexed_row *added = arena_alloc(&by_key->memory, sizeof *added + width * sizeof *cells);
    if (!first || !added) return error_no_memory(err);
    added->next = *first;
    *first = added;
    for (size_t i = 0; i < width; i++) {
        added->cells[i] = cells[i];
        if (cells[i].type != VALUE_STRING) continue;
        slice text = i == key_cell ? table_key(by_key, first) : value_data(cells[i]);
        if (i != key_cell && !arena_keep(&by_key->memory, &text)) return error_no_memory(err);
        added->cells[i] = value_of_string(text);
    }
    return true;
}

bool sqlite_worker_build_index(worker *w, worker_stream *s, size_t key_cell, table *by_key, error *err) {
    value cells[VIEW_COLUMNS_MAX] = {0};
    while (worker_next_rows(w, s, err)) {
        if (s->rows.count == 0) return true;
        for (size_t row = 0; row < s->rows.count; row++) {
            if (!add_row(by_key, s, row, key_cell, cells, err)) return false;
        }
    }
    return false;
}
