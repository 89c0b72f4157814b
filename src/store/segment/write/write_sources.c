/* Writes the table of a segment's sources. It lets other tools make sense of the rows, and lets them be read without
 * the summary. Queries use the summary's copy. */
#include "store/segment/write/text_table.h"

typedef struct {
    text_table text;
    const table *sources;
} sources_table;

static void source_row(text_table *self, size_t number) {
    const listed_source *listed = table_at(CONTAINER_OF(self, sources_table, text)->sources, number);
    assert(listed->number == number);
    text_table_put_number(self, number);
    text_table_put(self, listed->source->service);
    text_table_put_json(self, source_attributes(listed->source));
    text_table_put(self, value_field(listed->source->scope, PB_LEN(1)).bytes); /* The scope's name. */
    text_table_put(self, listed->source->encoded);
}

bool builder_write_sources(segment_builder *b, error *err) {
    sources_table t = {
        .text.table.fields = {{"source", PARQUET_INT32},
                              {"service", PARQUET_TEXT},
                              {"resource", PARQUET_TEXT},
                              {"scope", PARQUET_TEXT},
                              {"encoded", PARQUET_BYTES}},
        .text.table.row_count = table_count(&b->summary.sources),
        .text.row = source_row,
        .sources = &b->summary.sources,
    };
    return text_table_write(&t.text, b, SEGMENT_FILE_SOURCES, err);
}
