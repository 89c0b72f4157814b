/* Learns a segment's keys, sources and series from its Parquet files alone. Those hold everything, so its rows can be
 * read, and written again, without its summary. */
#include "model/conventions.h"

#include "store/segment/read/checksums.h"
#include "store/segment/read/reader_internal.h"

#define TABLE_COLUMNS_MAX 3

typedef struct {
    const segment *segment;
    summary *out;
    arena *memory;
    table_reader table;
    arena footer, cells;  /* They hold those of one file, and those of one row group. */
    buffer items;         /* The sources or the series that have been read so far. */
    const metric *metric; /* The metric of the series before. */
} description;

#define malformed(err) parquet_malformed(err, "a table")

static bool open_table(description *d, segment_file file, error *err) {
    arena_reset(&d->footer);
    return checksums_verify_file(d->segment, file, err) &&
           table_reader_open(&d->table, d->segment, file, SLICE(""), &d->footer, err);
}

/* ---- Keys ---- */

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

static bool read_keys(description *d, error *err) {
    d->out->keys = ARENA_ARRAY(d->memory, summary_key, ATTRIBUTE_COLUMNS_MAX);
    if (!d->out->keys) return error_no_memory(err);
    if (!open_table(d, SEGMENT_FILE_ROWS, err)) return false;
    for (size_t i = 0, attributes = 0; i < d->table.footer.field_count; i++) {
        value_type type;
        buffer_clear(&d->items);
        if (!attribute_column_parse(slice_of(d->table.footer.fields[i].name), &d->items, &type)) continue;
        if (++attributes > ATTRIBUTE_COLUMNS_MAX) return malformed(err);
        if (d->items.failed || !add_key(d, buffer_slice(&d->items), type)) return error_no_memory(err);
    }
    return true;
}

/* ---- Sources and series ---- */

/* Appends a row of a table to `d->items`. */
typedef bool row_parser(description *d, const table_cells *columns, size_t row, error *err);

static bool add_source(description *d, const table_cells *columns, size_t row, error *err) {
    slice encoded = columns[0].texts[row];
    if (!arena_keep(d->memory, &encoded)) return error_no_memory(err);
    source *next = buffer_extend(&d->items, sizeof *next);
    if (!next) return error_no_memory(err);
    source_init(next, encoded);
    return true;
}

static bool add_series(description *d, const table_cells *columns, size_t row, error *err) {
    uint64_t source_number = columns[0].numbers[row];
    slice encoded = columns[1].texts[row];
    slice attributes = columns[2].texts[row];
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
    return buffer_ok(&d->items, err);
}

/* Parses each row of a table from these fields. Returns a lasting copy of the items, or NULL. */
static void *read_table(description *d, segment_file file, const parquet_field *fields, size_t field_count,
                        row_parser *parse, error *err) {
    assert(field_count <= TABLE_COLUMNS_MAX);
    if (!open_table(d, file, err)) return NULL;
    buffer_clear(&d->items);
    for (size_t group = 0; group < d->table.footer.group_count; group++) {
        table_cells columns[TABLE_COLUMNS_MAX];
        arena_reset(&d->cells);
        for (size_t i = 0, place; i < field_count; i++) {
            if (!table_reader_find(&d->table, fields[i], &place, err)) return NULL;
            if (place == TABLE_NO_FIELD) {
                (void)malformed(err);
                return NULL;
            }
            if (!table_reader_cells(&d->table, group, place, &d->cells, &columns[i], err)) return NULL;
        }
        for (size_t row = 0; row < d->table.footer.groups[group].rows; row++) {
            if (!parse(d, columns, row, err)) return NULL;
        }
    }
    void *items = arena_dup(d->memory, d->items.data, d->items.len);
    if (!items) (void)error_no_memory(err);
    return items;
}

static bool describe(description *d, const series **all, error *err) {
    static const parquet_field of_sources[] = {{.name = "encoded", .type = PARQUET_BYTES}};
    static const parquet_field of_series[] = {{.name = "source", .type = PARQUET_INT32},
                                              {.name = "encoded_metric", .type = PARQUET_BYTES},
                                              {.name = "encoded_attributes", .type = PARQUET_BYTES}};
    summary *s = d->out;
    *s = (summary){0};
    if (!read_keys(d, err)) return false;
    s->sources = read_table(d, SEGMENT_FILE_SOURCES, of_sources, COUNT(of_sources), add_source, err);
    if (!s->sources) return false;
    s->source_count = BUFFER_COUNT(&d->items, source);
    if (!segment_has_file(d->segment, SEGMENT_FILE_SERIES)) return true;
    *all = read_table(d, SEGMENT_FILE_SERIES, of_series, COUNT(of_series), add_series, err);
    s->series_count = BUFFER_COUNT(&d->items, series);
    return *all != NULL;
}

bool segment_read_tables(segment_reader *r, arena *memory, const series **all, error *err) {
    row_file_close(&r->rows); /* These two may have been opened with the real summary. */
    container_close(&r->summary_file);
    description d = {.segment = r->segment, .out = &r->summary, .memory = memory};
    table_reader_init(&d.table, NULL);
    bool ok = describe(&d, all, err);
    table_reader_free(&d.table);
    arena_free(&d.footer);
    arena_free(&d.cells);
    buffer_free(&d.items);
    return ok;
}
