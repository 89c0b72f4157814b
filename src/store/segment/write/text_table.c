/* The small tables that let other tools make sense of a segment's rows. Queries use the summary's copy. */
#include "store/segment/write/builder.h"

#define GROUP_ROWS 32768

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
    for (t->place = t->bytes = 0; t->place < count && t->bytes < DRAFT_CHUNK_BYTES_MAX; t->place++) {
        t->next_column = out;
        t->row(t, first + t->place);
    }
    return t->cell.failed ? 0 : t->place;
}

bool text_table_write(text_table *t, draft *d, segment_file file, error *err) {
    t->table.fill = fill_text_table;
    while (t->table.fields[t->table.field_count].name) t->table.field_count++;
    bool ok = draft_write_table(d, file, &t->table, GROUP_ROWS, err);
    buffer_free(&t->cell);
    return ok;
}

typedef struct {
    text_table text;
    const table *sources;
} sources_table;

static void source_row(text_table *self, size_t number) {
    const draft_source *listed = table_at(CONTAINER_OF(self, sources_table, text)->sources, number);
    text_table_put_number(self, number);
    text_table_put(self, listed->source->service);
    text_table_put_json(self, source_attributes(listed->source));
    text_table_put(self, value_field(listed->source->scope, PB_LEN(1)).bytes);
    text_table_put(self, listed->source->encoded);
}

bool draft_write_sources(draft *d, error *err) {
    sources_table t = {
        .text.table.fields = {{"source", PARQUET_INT32},
                              {"service", PARQUET_TEXT},
                              {"resource", PARQUET_TEXT},
                              {"scope", PARQUET_TEXT},
                              {"encoded", PARQUET_BYTES}},
        .text.table.row_count = table_count(&d->sources),
        .text.row = source_row,
        .sources = &d->sources,
    };
    return text_table_write(&t.text, d, SEGMENT_FILE_SOURCES, err);
}
