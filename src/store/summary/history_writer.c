#include "store/summary/history_writer.h"

#include "model/exceptions/masked_message.h"
#include "store/scan.h"

/* About what a cell's numbers take. */
#define CELL_BYTES 32

typedef struct {
    uint64_t number, source, metric, points;
    slice attributes;
} page_series;

typedef struct {
    uint64_t source;
    int64_t first_ns;
    aggregate rows;
    buffer sketches; /* Each encoded sketch that was added, after its length. */
} open_cell;

/* A cell's key is one of these, followed by its group as the page encodes it. */
typedef struct {
    hash128 source;
    int64_t hour;
} cell_place;

void history_writer_init(history_writer *w, signal_kind signal, account *memory) {
    buffer empty = {.account = memory};
    *w = (history_writer){.signal = signal, .entries = empty, .scratch = empty, .block.cells = empty};
    table_init(&w->sources, sizeof(uint64_t), memory);
    table_init(&w->metrics, sizeof(uint64_t), memory);
    table_init(&w->series, sizeof(page_series), memory);
    table_init(&w->keys, 0, memory);
    table_init(&w->cells, sizeof(open_cell), memory);
}

void history_writer_free(history_writer *w) {
    for (size_t i = 0; i < table_count(&w->cells); i++) buffer_free(&((open_cell *)table_at(&w->cells, i))->sketches);
    table *const tables[] = {&w->sources, &w->metrics, &w->series, &w->keys, &w->cells};
    for (size_t i = 0; i < COUNT(tables); i++) table_free(tables[i]);
    buffer_free(&w->entries);
    buffer_free(&w->scratch);
    buffer_free(&w->block.cells);
}

/* Finds or adds an item of one of the writer's tables. Returns NULL without memory. */
static void *list(history_writer *w, table *in, slice key, bool *added) {
    void *listed = table_upsert(in, key, added);
    w->failed |= !listed;
    if (listed && *added) w->listed_bytes += key.len;
    return listed;
}

static uint64_t number_of(history_writer *w, table *in, slice encoded) {
    bool added;
    uint64_t *number = list(w, in, encoded, &added);
    if (!number) return 0;
    if (added) *number = table_count(in) - 1;
    return *number;
}

static level_block *begin_block(history_writer *w) {
    buffer_clear(&w->block.cells);
    memset(w->block.previous, 0, sizeof w->block.previous);
    return &w->block;
}

void history_add_key(history_writer *w, slice key) { list(w, &w->keys, key, &(bool){false}); }

static void put_span_group(buffer *out, const record *group_key) {
    unsigned flags = (group_key->failed ? HISTORY_FAILED : 0) | (group_key->entry ? HISTORY_ENTRY : 0);
    pb_write_varint(out, group_key->kind | group_key->status_code << HISTORY_STATUS_SHIFT | flags |
                             group_key->marks << HISTORY_MARKS_SHIFT);
    pb_write_bytes(out, text_at(group_key->text));
    pb_write_bytes(out, text_at(group_key->entry));
}

slice history_cell_key(buffer *out, signal_kind signal, const record *group_key) {
    cell_place place = {.source = group_key->source->id, .hour = group_key->time_ns / HOUR_NS};
    buffer_clear(out);
    BUFFER_PUSH(out, place);
    switch (signal) {
    case SIGNAL_SPANS: put_span_group(out, group_key); break;
    case SIGNAL_LOGS: pb_write_varint(out, group_key->severity); break;
    case SIGNAL_METRICS: UNREACHABLE();
    }
    return buffer_slice(out);
}

slice history_folded_cell_key(buffer *out, signal_kind signal, const record *group_key, unsigned folds) {
    slice other = SLICE(SCAN_OTHER);
    record folded = *group_key;
    if (folds & FOLDS_NAME) folded.text = &other;
    if (folds & FOLDS_ENTRY && folded.entry) folded.entry = &other;
    return history_cell_key(out, signal, &folded);
}

void history_add_aggregate(history_writer *w, const record *group_key, const aggregate *rows, slice encoded_sketch) {
    bool added;
    open_cell *cell = list(w, &w->cells, history_cell_key(&w->scratch, w->signal, group_key), &added);
    if (!cell) return;
    if (added) {
        *cell = (open_cell){.source = number_of(w, &w->sources, group_key->source->encoded),
                            .first_ns = INT64_MAX,
                            .sketches.account = w->entries.account};
        w->listed_bytes += CELL_BYTES + encoded_sketch.len;
    }
    cell->first_ns = MIN(cell->first_ns, MAX(group_key->time_ns, 1));
    aggregate_add(&cell->rows, rows);
    if (encoded_sketch.len) pb_write_bytes(&cell->sketches, encoded_sketch);
    w->failed |= cell->sketches.failed;
}

void history_add_report(history_writer *w, const exception *report) {
    buffer *out = &w->entries;
    char particulars[EXCEPTION_PARTICULARS_BYTES];
    size_t begun = pb_begin(out, HISTORY_FIELD_REPORT);
    pb_write_varint(out, number_of(w, &w->sources, report->source->encoded));
    pb_write_varint(out, (uint64_t)report->time_ns);
    BUFFER_PUSH(out, report->fingerprint);
    BUFFER_PUSH(out, report->occurrence);
    pb_write_bytes(out, report->type);
    pb_write_bytes(out, masked_message_encode(report, &w->scratch));
    pb_write_bytes(out, exception_encode_particulars(report, particulars));
    pb_end(out, begun);
}

static page_series *list_series(history_writer *w, const series *s) {
    bool added;
    page_series *listed = list(w, &w->series, SLICE_OF_OBJECT(s->id), &added);
    if (!listed || !added) return listed;
    *listed = (page_series){.number = table_count(&w->series) - 1,
                            .source = number_of(w, &w->sources, s->source->encoded),
                            .metric = number_of(w, &w->metrics, s->metric->encoded),
                            .attributes = s->attributes};
    w->listed_bytes += s->attributes.len;
    w->failed |= !arena_keep(&w->series.memory, &listed->attributes);
    return listed;
}

void history_add_downsample(history_writer *w, const downsample *d, uint64_t arrival) {
    page_series *of = list_series(w, d->first.series);
    if (!of) return;
    of->points += downsample_is_markers(d) ? 1 : d->points;
    level_block *block = begin_block(w);
    pb_write_varint(&block->cells, arrival);
    downsample_encode(block, of->number, 0, d);
    pb_put_bytes(&w->entries, HISTORY_FIELD_DOWNSAMPLE, buffer_slice(&block->cells));
}

void history_copy_downsample(history_writer *w, const history *from, const history_downsample *listed) {
    downsample_decoder d;
    downsample one;
    if (history_open_downsample(from, listed, w->entries.account, &d, &one))
        history_add_downsample(w, &one, listed->arrival);
    w->failed |= !downsample_decoder_close(&d, &(error){0});
}

static void put_keys_of(const table *listed, uint32_t field, buffer *out) {
    for (size_t i = 0; i < table_count(listed); i++) pb_put_bytes(out, field, table_key(listed, table_at(listed, i)));
}

static void put_series(const page_series *s, buffer *out) {
    size_t begun = pb_begin(out, HISTORY_FIELD_SERIES);
    pb_write_varint(out, s->source);
    pb_write_varint(out, s->metric);
    pb_write_varint(out, s->points);
    pb_write_bytes(out, s->attributes);
    pb_end(out, begun);
}

static void put_cell(history_writer *w, const open_cell *cell, sketch_builder *durations, buffer *out) {
    slice group = slice_tail(table_key(&w->cells, cell), sizeof(cell_place));
    pb_reader traits = pb_open(group);
    bool sampled = pb_read_varint(&traits) >> HISTORY_MARKS_SHIFT & MARK_SAMPLED;
    level_block *block = begin_block(w);
    pb_write_varint(&block->cells, cell->source);
    pb_write_varint(&block->cells, (uint64_t)cell->first_ns);
    buffer_append(&block->cells, group);
    for (pb_reader r = pb_open(buffer_slice(&cell->sketches)); pb_more(&r);)
        sketch_builder_add_encoded(durations, pb_read_bytes(&r));
    aggregate_encode(block, 0, &cell->rows, sampled, w->signal == SIGNAL_SPANS ? durations : NULL);
    pb_put_bytes(out, HISTORY_FIELD_CELL, buffer_slice(&block->cells));
}

bool history_writer_finish(history_writer *w, history_header header, buffer *definitions, buffer *rest, error *err) {
    assert(table_count(w->signal == SIGNAL_METRICS ? &w->cells : &w->series) == 0);
    if (w->failed) return account_fail(w->entries.account, err);
    pb_put_varint(definitions, HISTORY_FIELD_VERSION, HISTORY_VERSION);
    pb_put_varint(definitions, HISTORY_FIELD_APDEX, (uint64_t)header.apdex_ns);
    pb_put_varint(definitions, HISTORY_FIELD_ROWS_FROM, (uint64_t)header.rows_from_ns);
    pb_put_varint(definitions, HISTORY_FIELD_SUMMARIES_FROM, (uint64_t)header.summaries_from_ns);
    put_keys_of(&w->sources, HISTORY_FIELD_SOURCE, definitions);
    put_keys_of(&w->metrics, HISTORY_FIELD_METRIC, definitions);
    for (size_t i = 0; i < table_count(&w->series); i++) put_series(table_at(&w->series, i), definitions);
    put_keys_of(&w->keys, HISTORY_FIELD_KEY, definitions);

    sketch_builder durations = {0};
    for (size_t i = 0; i < table_count(&w->cells); i++) put_cell(w, table_at(&w->cells, i), &durations, rest);
    buffer_free(&durations.encoded);
    buffer_append(rest, buffer_slice(&w->entries));
    return buffer_ok(&w->scratch, err) && buffer_ok(&w->block.cells, err) && buffer_ok(&w->entries, err) &&
           buffer_ok(definitions, err) && buffer_ok(rest, err);
}
