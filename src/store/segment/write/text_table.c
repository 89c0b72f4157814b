#include "store/segment/write/text_table.h"

#define ROW_GROUP_ROWS 32768

void text_table_put(text_table *t, slice text) {
    t->bytes += text.len;
    parquet_put_text(t->next_column++, t->place, text);
}

void text_table_put_json(text_table *t, value_walk pairs) {
    buffer_clear(&t->cell);
    value_write_pairs_json(&(json_writer){.out = &t->cell}, pairs);
    text_table_put(t, buffer_slice(&t->cell));
}

void text_table_put_number(text_table *t, size_t number) { parquet_put(t->next_column++, t->place, number); }

static size_t fill_text_table(parquet_table *self, size_t first, size_t count, parquet_column *out) {
    text_table *t = CONTAINER_OF(self, text_table, table);
    for (t->place = t->bytes = 0; t->place < count && t->bytes < BUILDER_CHUNK_BYTES_MAX; t->place++) {
        t->next_column = out;
        t->row(t, first + t->place);
    }
    return t->cell.failed ? 0 : t->place;
}

bool text_table_write(text_table *t, segment_builder *b, segment_file file, error *err) {
    t->table.fill = fill_text_table;
    while (t->table.fields[t->table.field_count].name) t->table.field_count++;
    bool ok = builder_write_table(b, file, &t->table, ROW_GROUP_ROWS, err);
    buffer_free(&t->cell);
    return ok;
}
