/* Learns a segment's columns, sources and series from its Parquet files alone. Those hold everything, so its rows can
 * be read, and written again, without its summary. */
#include "model/conventions.h"

#include "store/segment/read/reader_internal.h"

typedef struct {
    summary *out;
    arena *memory;
    buffer items; /* The sources or the series that have been read so far. */
    buffer key;
    const metric *metric; /* The metric of the series before. */
} description;

#define malformed(err) error_fail(err, ERR_CORRUPT, "a table is malformed")

static bool add_key(description *d, slice name, value_type type) {
    summary_key *key = d->out->keys;
    summary_key *end = key + d->out->key_count;
    while (key < end && !slice_equal(key->key.name, name)) key++;
    if (key == end) {
        if (!arena_keep(d->memory, &name)) return false;
        *key = (summary_key){.key = {name, (uint8_t)convention_of_key(name)}};
        d->out->key_count++;
    }
    key->stored |= 1u << type;
    return true;
}

static bool visit_columns(void *context, const ddb_vector *columns, size_t rows, error *err) {
    description *d = context;
    for (size_t i = 0, attributes = 0; i < rows; i++) {
        slice name = ddb_get_text(columns[0], i);
        for (column_id id = 0; id < COLUMN_COUNT; id++)
            d->out->columns |= (column_set)slice_equal(name, slice_of(column_definitions[id].name)) << id;
        value_type type;
        buffer_clear(&d->key);
        if (!attribute_column_parse(name, &d->key, &type)) continue;
        if (++attributes > ATTRIBUTE_COLUMNS_MAX) return malformed(err);
        if (d->key.failed || !add_key(d, buffer_slice(&d->key), type)) return error_no_memory(err);
    }
    return true;
}

static bool visit_sources(void *context, const ddb_vector *columns, size_t rows, error *err) {
    description *d = context;
    for (size_t i = 0; i < rows; i++) {
        slice encoded = ddb_get_text(columns[0], i);
        if (!arena_keep(d->memory, &encoded)) return error_no_memory(err);
        source *next = buffer_extend(&d->items, sizeof *next);
        if (!next) return error_no_memory(err);
        source_init(next, encoded);
    }
    return true;
}

static bool visit_series(void *context, const ddb_vector *columns, size_t rows, error *err) {
    description *d = context;
    for (size_t i = 0; i < rows; i++) {
        uint32_t source_number = DDB_ITEMS(columns[0], uint32_t)[i];
        slice encoded = ddb_get_text(columns[1], i);
        slice attributes = ddb_get_text(columns[2], i);
        if (encoded.len) {
            metric *next = ARENA_NEW(d->memory, metric);
            if (!next || !arena_keep(d->memory, &encoded)) return error_no_memory(err);
            metric_init(next, encoded);
            d->metric = next;
        }
        if (!d->metric || source_number >= d->out->source_count) return malformed(err);
        if (!arena_keep(d->memory, &attributes)) return error_no_memory(err);
        const source *from = &d->out->sources[source_number];
        series next = {.id = series_id(series_metric_id(from, d->metric), attributes),
                       .source = from,
                       .metric = d->metric,
                       .attributes = attributes};
        BUFFER_PUSH(&d->items, next);
    }
    return true;
}

static bool read_table(segment_reader *r, segment_file file, const char *select, const duckdb_type *types,
                       parquet_chunk_visitor *visit, description *d, error *err) {
    buffer_clear(&d->items);
    return row_statement_run_on_file(&r->statement, r->segment, file, select, types, visit, d, err) &&
           buffer_ok(&d->items, err);
}

static bool describe(segment_reader *r, description *d, const series **all, error *err) {
    static const duckdb_type names[] = {DUCKDB_TYPE_VARCHAR};
    static const duckdb_type sources[] = {DUCKDB_TYPE_BLOB};
    static const duckdb_type members[] = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_BLOB, DUCKDB_TYPE_BLOB};
    summary *s = d->out;
    *s = (summary){.keys = ARENA_ARRAY(d->memory, summary_key, ATTRIBUTE_COLUMNS_MAX)};
    if (!s->keys) return error_no_memory(err);
    if (!read_table(r, SEGMENT_FILE_ROWS, "SELECT name FROM parquet_schema(", names, visit_columns, d, err) ||
        !read_table(r, SEGMENT_FILE_SOURCES, "SELECT encoded FROM read_parquet(", sources, visit_sources, d, err))
        return false;
    s->source_count = BUFFER_COUNT(&d->items, source);
    s->sources = arena_dup(d->memory, d->items.data, d->items.len);
    if (!s->sources) return error_no_memory(err);
    if (!segment_has_file(r->segment, SEGMENT_FILE_SERIES)) return true;

    if (!read_table(r, SEGMENT_FILE_SERIES, "SELECT source, encoded_metric, encoded_attributes FROM read_parquet(",
                    members, visit_series, d, err))
        return false;
    s->series_count = BUFFER_COUNT(&d->items, series);
    *all = arena_dup(d->memory, d->items.data, d->items.len);
    if (!*all) return error_no_memory(err);
    return true;
}

bool segment_read_tables(segment_reader *r, arena *memory, const series **all, error *err) {
    description d = {.out = &r->summary, .memory = memory};
    bool ok = describe(r, &d, all, err);
    buffer_free(&d.items);
    buffer_free(&d.key);
    return ok;
}
