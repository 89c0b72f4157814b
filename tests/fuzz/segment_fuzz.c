/* A segment's files. Checksums and compression would stop almost any change to one before a parser saw it, so the
 * linker puts this file between the parsers and the functions that verify. An input's first byte picks one of the parts
 * that scans of three sound segments read, and the rest stands in for that part. A part of the file of rows is its
 * footer, or the values of a page. */
#include "base/table.h"
#include "codec/otlp/otlp.h"
#include "codec/parquet/pages.h"
#include "fuzz.h"
#include "model/sketch.h"
#include "store/segment/compact/compact.h"
#include "store/segment/index.h"
#include "store/segment/read/container_reader.h"
#include "store/segment/read/reader.h"
#include "stored.h"

#define SAMPLE_ROWS 1000
#define MEMORY_BYTES (32 * MIB)

typedef struct {
    uint64_t segment, file;
    extent where; /* Zero for a root or a footer. */
} part_key;

static segment_dir folder;
static compactor compaction;
static buffer segments;
static table parts;         /* By part_key, in the order in which they were first read. */
static char **command_line; /* Set while they are being listed. */

static struct {
    size_t segment;
    const part_key *replaced;
    slice replacement;
    arena copies;
} trial;

/* Standing in */

static void list_part(part_key key, slice contents) {
    bool added;
    require(table_upsert(&parts, SLICE_OF_OBJECT(key), &added) && table_count(&parts) <= 256, "too many parts");
    if (!added) return;
    buffer seed = {0};
    buffer_byte(&seed, (char)(table_count(&parts) - 1));
    buffer_append(&seed, contents);
    stored_add_seed(command_line, buffer_slice(&seed));
    buffer_free(&seed);
}

/* A part that is not compressed has the size that was asked for. */
static bool stand_in(segment_file file, extent where, bool keeps_size, slice *part) {
    part_key key = {.segment = trial.segment, .file = file, .where = where};
    if (command_line) list_part(key, *part);
    if (!trial.replaced || memcmp(&key, trial.replaced, sizeof key) != 0) return true;
    if (keeps_size && trial.replacement.len < part->len) return true;
    *part = keeps_size ? slice_tail(trial.replacement, trial.replacement.len - part->len) : trial.replacement;
    return true;
}

__typeof__(container_open) __real_container_open, __wrap_container_open;
__typeof__(container_read) __real_container_read, __wrap_container_read;
__typeof__(container_read_part) __real_container_read_part, __wrap_container_read_part;
__typeof__(parquet_footer_parse) __real_parquet_footer_parse, __wrap_parquet_footer_parse;
__typeof__(parquet_pages_open) __real_parquet_pages_open, __wrap_parquet_pages_open;

bool __wrap_container_open(container_reader *r, const segment *from, segment_file file, container_format format,
                           arena *memory, slice *root, error *err) {
    return __real_container_open(r, from, file, format, memory, root, err) && stand_in(file, (extent){0}, false, root);
}

bool __wrap_container_read(container_reader *r, extent where, slice *out, error *err) {
    return __real_container_read(r, where, out, err) && stand_in(r->input.file, where, true, out);
}

bool __wrap_container_read_part(container_reader *r, extent where, arena *memory, slice *out, error *err) {
    return __real_container_read_part(r, where, memory, out, err) && stand_in(r->input.file, where, false, out);
}

bool __wrap_parquet_footer_parse(slice bytes, size_t offset, arena *memory, parquet_footer *out, error *err) {
    stand_in(SEGMENT_FILE_ROWS, (extent){0}, true, &bytes);
    return __real_parquet_footer_parse(bytes, offset, memory, out, err);
}

bool __wrap_parquet_pages_open(const parquet_chunk *chunk, slice stored, ZSTD_DCtx *zstd, arena *memory,
                               parquet_pages *out, error *err) {
    if (!__real_parquet_pages_open(chunk, stored, zstd, memory, out, err)) return false;
    stand_in(SEGMENT_FILE_ROWS, (extent){chunk->offset, chunk->stored_size}, false, &out->values);
    char *padded = arena_calloc(memory, out->values.len + PARQUET_PADDING, 1);
    if (!padded) return account_fail(memory->account, err);
    out->values.ptr = memcpy(padded, out->values.ptr, out->values.len);
    return true;
}

/* Sinks, which use what they are given as queries do */

static volatile uint64_t observed_bytes;
static void look_at(slice bytes) { observed_bytes = hash_bytes(bytes); }

static bool take_aggregate(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                           error *err) {
    (void)self;
    (void)err;
    sketch durations = {0};
    look_at(group_key->source->service);
    look_at(text_at(group_key->entry));
    if (sketch_add_encoded(&durations, &trial.copies, encoded_sketch, 1) && encoded_sketch.len)
        sketch_at_rank(&durations, rank_of_percentile(95, rows->count));
    arena_reset(&trial.copies);
    return true;
}

static bool take_record(record_sink *self, const record *row, row_position position, error *err) {
    (void)self;
    (void)position;
    (void)err;
    look_at(row->source->service);
    look_at(text_at(row->text));
    look_at(text_at(row->extra));
    for (size_t i = 0; i < row->attribute_count; i++) look_at(value_string(row->attributes[i]->value));
    return true;
}

static bool take_exception(exception_sink *self, const exception *report, error *err) {
    (void)self;
    (void)err;
    look_at(report->source->service);
    look_at(report->type);
    look_at(report->message);
    return true;
}

/* The first and last reports of a fingerprint may come without anything that could be looked at. */
static bool skip_exception(exception_sink *self, const exception *report, error *err) {
    (void)self;
    (void)report;
    (void)err;
    return true;
}

static bool take_metric(point_count_sink *self, const source *from, const metric *m, uint64_t points, uint64_t arrival,
                        error *err) {
    (void)self;
    (void)points;
    (void)arrival;
    (void)err;
    look_at(from->encoded);
    look_at(m->name);
    return true;
}

static bool open_series(downsample_sink *self, const series *s, void **handle, error *err) {
    (void)err;
    look_at(s->attributes);
    *handle = self;
    return true;
}

static bool take_downsample(downsample_sink *self, void *handle, const downsample *r, uint64_t arrival, error *err) {
    (void)self;
    (void)handle;
    (void)arrival;
    (void)err;
    if (metric_is_number(r->first.series->metric)) {
        downsample_increase((downsample_origin){.born_ns = 1}, r);
        return true;
    }
    observations observed = {0};
    buffer scratch = {0};
    downsample_observe(&observed, (downsample_origin){.born_ns = 1}, r, &scratch, &(bool){false});
    observations_percentile(&observed, 95);
    observations_free(&observed);
    buffer_free(&scratch);
    return true;
}

/* Scanning */

static void require_sound_outcome(bool ok, const error *err) {
    require(ok ? true : !command_line && (err->kind == ERR_CORRUPT || err->kind == ERR_LIMIT || err->kind == ERR_BUSY),
            "failed with kind %d: %s", err->kind, err->message);
}

typedef struct {
    const segment *from;
    record_search *search; /* It is NULL for a scan of aggregates. */
} block_task;

static bool work_on_blocks(void *context, scan_worker *w, error *err) {
    const block_task *task = context;
    segment_reader *r = segment_reader_create(&w->scan);
    require(r, "no memory for a reader");
    segment_cursor cursor = {0};
    bool ok = task->search ? segment_search(r, task->from, &cursor, task->search, w, err)
                           : segment_scan_blocks(r, task->from, &cursor, w, err);
    return segment_reader_finish(r, ok, err);
}

static bool scan_aggregates(const scan *s, const segment *from, error *err) {
    block_spec spec = {
        .request = {.fields = BLOCK_SEVERITY, .aggregates = AGGREGATES_COUNTS, .takes_folded_names = true},
        .aggregate_sink = &(aggregate_sink){take_aggregate}};
    if (from->signal == SIGNAL_SPANS) {
        spec.request.fields = BLOCK_ENTRY | BLOCK_FAILED | BLOCK_MARKS;
        spec.request.role = ROLE_ENDPOINT;
        spec.request.aggregates = AGGREGATES_DURATIONS;
        spec.request.wants_sketch = true;
        spec.request.apdex_ns = segment_writer_apdex_ns(compaction.writer);
    }
    return scan_workers_run(s, &spec, (scan_extent){0}, false, work_on_blocks, &(block_task){.from = from}, err);
}

static bool fetch_newest(segment_reader *r, const segment *from, error *err) {
    const scan *s = segment_reader_feed(r)->scan;
    record_spec rows = {
        .kind = RECORDS_NEWEST, .start = {INT64_MAX, UINT64_MAX}, .limit = 1, .sink = &(record_sink){take_record}};
    newest best = newest_for(&rows, s);
    record_search search;
    record_search_init(&search, &best);
    bool ok = scan_workers_run(s, &(block_spec){.sink = &search.sink}, (scan_extent){0}, false, work_on_blocks,
                               &(block_task){.from = from, .search = &search}, err);
    if (ok && best.heap.len) ok = segment_fetch(r, BUFFER_ITEMS(&best.heap, newest_candidate), 1, &rows, err);
    record_search_free(&search);
    buffer_free(&best.heap);
    return ok;
}

static bool scan_records(segment_reader *r, const segment *from, error *err) {
    exception_spec reports = {REPORTS_REFINGERPRINTED, &(exception_sink){take_exception}};
    exception_spec ends = {REPORTS_FIRST_AND_LAST, &(exception_sink){skip_exception}};
    return scan_aggregates(segment_reader_feed(r)->scan, from, err) &&
           segment_scan_exceptions(r, from, &reports, err) && segment_scan_exceptions(r, from, &ends, err) &&
           fetch_newest(r, from, err);
}

static bool scan_points(segment_reader *r, const segment *from, error *err) {
    point_count_spec counts = {.kind = POINT_COUNTS_BY_METRIC, .count_sink = &(point_count_sink){take_metric}};
    downsample_sink sink = {.name = SLICE("m"), .open = open_series, .add = take_downsample};
    point_spec downsamples = {.kind = POINTS_DOWNSAMPLED, .name = sink.name, .downsample_sink = &sink};
    return segment_scan_point_counts(r, from, &counts, err) && segment_scan_points(r, from, &downsamples, err);
}

static void ask(const segment *from, const char *text, int64_t from_ns, int64_t step_ns) {
    static const filter_subject subjects[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = FILTER_SPANS, [SIGNAL_LOGS] = FILTER_LOGS, [SIGNAL_METRICS] = FILTER_SERIES};
    budget limit;
    budget_init(&limit, "fuzzing", MEMORY_BYTES);
    account memory = {.from = &limit};
    arena parsed = {0};
    filter f;
    error err;
    require_ok(filter_parse_shared(slice_of(text), subjects[from->signal], &parsed, &f, &err), &err);
    scan s = {.project = PROJECT_DEFAULT,
              .signal = from->signal,
              .from_ns = from_ns,
              .to_ns = SAMPLE_START_NS + DAY_NS,
              .step_ns = step_ns,
              .filter = &f,
              .cancel = &(cancel){NEVER_NS},
              .memory = &memory,
              .caveats = &(scan_caveats){0}};
    segment_reader *r = segment_reader_create(&s);
    require(r, "no memory for a reader");
    bool ok = from->signal == SIGNAL_METRICS ? scan_points(r, from, &err) : scan_records(r, from, &err);
    require_sound_outcome(segment_reader_finish(r, ok, &err), &err);
    arena_free(&parsed);
    require(budget_used(&limit) == 0, "%zu bytes are still charged", budget_used(&limit));
    budget_destroy(&limit);
}

static void merge_summary(segment *from) {
    buffer made = {0};
    error err;
    require_sound_outcome(compact_merge_summaries(&compaction, &from, 1, &made, &err), &err);
    for (size_t i = 0; i < segments_count(&made); i++) segment_retire(segments_at(&made, i), DISPOSAL_REMOVE);
    segments_free(&made);
}

static void try_segment(size_t number) {
    trial.segment = number;
    segment *from = segments_at(&segments, number);
    ask(from, "", 0, 0);
    ask(from, "service:shop", SAMPLE_START_NS + 3 * SECOND_NS, 10 * SECOND_NS);
    ask(from, "timeout OR user:ada OR trace_id:00000000000000000000000000000007", 0, HOUR_NS);
    merge_summary(from);
}

static void seal_sample(signal_kind signal) {
    buffer text = {0};
    stored_put_sample(&text, signal, SAMPLE_ROWS);
    otlp_payload payload = {.signal = signal, .format = OTLP_JSON, .body = buffer_slice(&text)};
    otlp_result result;
    error err;
    require_ok(otlp_decode(&payload, &(otlp_options){GIB, .newest_ns = INT64_MAX}, &result, &err), &err);
    require(result.refused_total == 0, "%s", result.message);
    require_ok(segment_write(compaction.writer, &result.rows, 1, &segments, &err), &err);
    batch_release(result.rows);
    buffer_free(&text);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) { /* NOLINT(readability-non-const-parameter) */
    (void)argc;
    error err;
    require_ok(segment_dir_open(&folder, stored_disk(), stored_start(), &err), &err);
    segment_writer_options options = {.dir = &folder, .row_group_bytes = MEMORY_BYTES, .apdex_ns = SECOND_NS / 2};
    compaction = (compactor){.writer = segment_writer_create(options), .memory_bytes = MEMORY_BYTES};
    require(compaction.writer, "no memory for a writer");
    segment_writer_set_next_id(compaction.writer, 1);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) seal_sample(signal);
    table_init(&parts, 0, NULL);
    command_line = *argv;
    for (size_t i = 0; i < segments_count(&segments); i++) try_segment(i);
    command_line = NULL;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    trial.replaced = (const void *)table_key(&parts, table_at(&parts, data[0] % table_count(&parts))).ptr;
    trial.replacement = (slice){(const char *)data + 1, size - 1};
    try_segment(trial.replaced->segment);
    return 0;
}
