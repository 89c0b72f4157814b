#include "store/clickhouse/write/encoder.h"

#include <stdlib.h>
#include <zstd.h>

#include "model/aggregate.h"
#include "model/sketch.h"
#include "model/words.h"
#include "store/clickhouse/write/dimensions.h"
#include "store/clickhouse/write/receipt_column.h"

/* ClickHouse is near, so speed counts for more than size. */
#define ZSTD_LEVEL (-3)
/* A body is compressed in zstd frames of this much, each while its rows are still in the processor's cache. */
#define FRAME_BYTES (256 * KIB)
/* The cache takes at most one of so many parts of the memory for rows. */
#define CACHE_SHARE 4
#define CACHE_SLOTS_MIN 1024

#define PACKED __attribute__((packed))

/* A source or a series that has been defined for one day. For a total, it also has the latest point. */
typedef struct {
    uint64_t key; /* It is 0 in an empty slot. */
    int64_t time_ns, start_ns;
    value value;
} cache_entry;

typedef struct {
    buffer plain; /* The rows that are yet to be compressed. */
    buffer compressed;
    uint32_t rows;
} insert_body;

struct ch_encoder {
    int64_t apdex_ns;
    insert_body definitions, rows;
    ZSTD_CCtx *compressor;
    ch_dimensions *dimensions;
    buffer scratch, reports, particulars;
    /* The definitions that have been made, as a hash table with linear probing. Its size is a power of two. */
    cache_entry *cache;
    size_t cache_count, cache_slots, cache_slots_max;
    account cache_memory; /* It is charged once the cache has grown. */
};

bool ch_encoder_create(int64_t apdex_ns, account *memory, budget *row_memory, ch_encoder **out, error *err) {
    ch_encoder *e = malloc(sizeof *e);
    if (!e) return error_no_memory(err);
    buffer empty = {.account = memory};
    *e = (ch_encoder){
        .apdex_ns = apdex_ns,
        .definitions = {.plain = empty, .compressed = empty},
        .rows = {.plain = empty, .compressed = empty},
        .compressor = ZSTD_createCCtx(),
        .dimensions = ch_dimensions_create(),
        .scratch = empty,
        .reports = empty,
        .cache = calloc(CACHE_SLOTS_MIN, sizeof(cache_entry)),
        .cache_slots = CACHE_SLOTS_MIN,
        /* The old slots live while the new ones are filled. */
        .cache_slots_max = row_memory->limit / CACHE_SHARE / sizeof(cache_entry) * 2 / 3,
        .cache_memory.from = row_memory,
    };
    if (!e->compressor || !e->dimensions || !e->cache) {
        ch_encoder_destroy(e);
        return error_no_memory(err);
    }
    *out = e;
    return true;
}

void ch_encoder_release_buffers(ch_encoder *e) {
    buffer *all[] = {&e->definitions.plain, &e->definitions.compressed,
                     &e->rows.plain,        &e->rows.compressed,
                     &e->scratch,           &e->reports,
                     &e->particulars};
    for (size_t i = 0; i < COUNT(all); i++) buffer_free(all[i]);
    e->definitions.rows = e->rows.rows = 0;
}

void ch_encoder_destroy(ch_encoder *e) {
    if (!e) return;
    ch_encoder_release_buffers(e);
    ZSTD_freeCCtx(e->compressor);
    ch_dimensions_destroy(e->dimensions);
    account_free(&e->cache_memory, e->cache, e->cache_memory.held);
    free(e);
}

/* ---- What has been defined ---- */

void ch_encoder_forget_definitions(ch_encoder *e) {
    memset(e->cache, 0, e->cache_slots * sizeof(cache_entry));
    e->cache_count = 0;
}

static cache_entry *slot_of(cache_entry *slots, size_t count, uint64_t key) {
    size_t at = key >> 1 & (count - 1);
    while (slots[at].key && slots[at].key != key) at = (at + 1) & (count - 1);
    return &slots[at];
}

/* A cache that cannot grow is emptied, which only costs some definitions that are sent again. */
static void grow_cache(ch_encoder *e) {
    size_t count = 2 * e->cache_slots;
    cache_entry *grown = NULL;
    if (count <= e->cache_slots_max) grown = account_realloc(&e->cache_memory, NULL, 0, count * sizeof *grown);
    if (!grown) {
        ch_encoder_forget_definitions(e);
        return;
    }
    memset(grown, 0, count * sizeof *grown);
    for (const cache_entry *entry = e->cache; entry < e->cache + e->cache_slots; entry++) {
        if (entry->key) *slot_of(grown, count, entry->key) = *entry;
    }
    account_free(&e->cache_memory, e->cache, e->cache_memory.held - count * sizeof *grown);
    e->cache = grown;
    e->cache_slots = count;
}

static cache_entry *cache_upsert(ch_encoder *e, const batch *b, uint32_t day, uint64_t id, bool *is_new) {
    uint64_t parts[] = {id, (uint64_t)b->project << 32 | day << 2 | b->signal};
    uint64_t key = hash_bytes(SLICE_OF_OBJECT(parts)) | 1;
    if (UNLIKELY(4 * e->cache_count >= 3 * e->cache_slots)) grow_cache(e);
    cache_entry *entry = slot_of(e->cache, e->cache_slots, key);
    *is_new = !entry->key;
    e->cache_count += *is_new;
    entry->key = key;
    return entry;
}

/* ---- Bodies ---- */

static void compress(ch_encoder *e, insert_body *body) {
    size_t space = ZSTD_compressBound(body->plain.len);
    if (body->plain.len && buffer_reserve(&body->compressed, space)) {
        size_t size = ZSTD_compressCCtx(e->compressor, body->compressed.data + body->compressed.len, space,
                                        body->plain.data, body->plain.len, ZSTD_LEVEL);
        body->compressed.failed = ZSTD_isError(size);
        body->compressed.len += body->compressed.failed ? 0 : size;
    }
    buffer_clear(&body->plain);
}

static buffer *begin_row(ch_encoder *e, insert_body *body) {
    if (UNLIKELY(body->plain.len >= FRAME_BYTES)) compress(e, body);
    BUFFER_PUSH(&body->plain, body->rows);
    body->rows++;
    return &body->plain;
}

static uint32_t day_of(int64_t time_ns) { return (uint32_t)(time_ns / DAY_NS); }

/* ---- Spans and logs ---- */

static void define_source(ch_encoder *e, const batch *b, const record *row) {
    bool is_new;
    cache_upsert(e, b, day_of(row->time_ns), row->source->id.low, &is_new);
    if (LIKELY(!is_new)) return;
    struct PACKED {
        uint32_t project, day;
        uint8_t signal;
        uint64_t source;
    } head = {.project = b->project,
              .day = day_of(row->time_ns),
              .signal = (uint8_t)b->signal,
              .source = row->source->id.low};
    buffer *out = begin_row(e, &e->definitions);
    BUFFER_PUSH(out, head);
    pb_write_bytes(out, row->source->encoded);
}

static void put_attributes(buffer *out, const record *row) {
    pb_write_varint(out, row->attribute_count);
    for (size_t i = 0; i < row->attribute_count; i++) {
        const attribute *a = row->attributes[i];
        slice key = a->key->name, data = ch_value_data(&a->value);
        if (!buffer_reserve(out, key.len + data.len + 2 * PB_VARINT_MAX_BYTES + 1)) return;
        char *at = out->data + out->len;
        at += pb_encode_varint(at, key.len);
        if (key.len) at = mempcpy(at, key.ptr, key.len);
        at += pb_encode_varint(at, data.len + 1);
        *at++ = (char)a->value.type;
        if (data.len) at = mempcpy(at, data.ptr, data.len);
        out->len = (size_t)(at - out->data);
    }
}

static void put_exceptions(ch_encoder *e, buffer *out, const record *row, signal_kind signal) {
    size_t count = 0;
    buffer_clear(&e->reports);
    buffer_clear(&e->particulars);
    exception_walk walk = exception_walk_record(row, signal);
    for (exception x; exception_next(&walk, &x) && exception_identify(&walk, &x, &e->scratch); count++) {
        uint64_t numbers[] = {(uint64_t)x.time_ns, x.fingerprint, x.occurrence};
        BUFFER_PUSH(&e->reports, numbers);
        pb_write_bytes(&e->reports, x.type);
        pb_write_bytes(&e->reports, x.message);
        char space[EXCEPTION_PARTICULARS_BYTES];
        pb_write_bytes(&e->particulars, exception_encode_particulars(&x, space));
    }
    pb_write_varint(out, count);
    if (count) buffer_append(out, buffer_slice(&e->reports));
    pb_write_varint(out, count);
    if (count) buffer_append(out, buffer_slice(&e->particulars));
}

/* Begins a row with the columns that spans and logs have in common. `has` has the bits that only one of the two sets.
 */
static void put_record(ch_encoder *e, const batch *b, const record *row, const slice *label, unsigned has,
                       slice searched) {
    if (row->text) has |= CH_HAS_TEXT;
    if (label) has |= CH_HAS_LABEL;
    struct PACKED {
        uint32_t project;
        int64_t time_ns;
        uint64_t source;
        trace_id trace;
        span_id span;
        uint32_t flags;
        uint8_t has;
    } head = {.project = b->project,
              .time_ns = row->time_ns,
              .source = row->source->id.low,
              .trace = row->trace,
              .span = row->span,
              .flags = row->flags,
              .has = (uint8_t)has};
    define_source(e, b, row);
    buffer *out = begin_row(e, &e->rows);
    BUFFER_PUSH(out, head);
    pb_write_bytes(out, text_at(row->text));
    buffer_clear(&e->scratch);
    if (!row->text || !words_are_plain(searched)) ch_fold(&e->scratch, searched);
    pb_write_bytes(out, buffer_slice(&e->scratch));
    pb_write_bytes(out, text_at(label));
    pb_write_bytes(out, text_at(row->extra));
    put_attributes(out, row);
    put_exceptions(e, out, row, b->signal);
    pb_write_bytes(out, ch_dimensions_of(e->dimensions, row));
}

static void put_span(ch_encoder *e, const batch *b, const record *row) {
    put_record(e, b, row, row->entry, (unsigned)row->marks << CH_HAS_MARKS_SHIFT, text_at(row->text));
    struct PACKED {
        int64_t duration_ns, apdex_ns;
        span_id parent;
        uint16_t bucket;
        uint8_t kind, status_code, failed;
        uint64_t weight;
    } tail = {.duration_ns = row->duration_ns,
              .apdex_ns = e->apdex_ns,
              .parent = row->parent,
              .bucket = row->entry ? sketch_bucket(row->duration_ns) : 0,
              .kind = row->kind,
              .status_code = row->status_code,
              .failed = row->failed,
              .weight = aggregate_weight_of(row)};
    BUFFER_PUSH(&e->rows.plain, tail);
}

static void put_log(ch_encoder *e, const batch *b, const record *row) {
    put_record(e, b, row, row->event_name, row->severity_text ? CH_HAS_SEVERITY_TEXT : 0, log_searched_text(row));
    struct PACKED {
        int64_t observed_ns;
        uint8_t severity, from_text;
    } tail = {.observed_ns = row->observed_ns, .severity = row->severity, .from_text = row->severity_from_text};
    BUFFER_PUSH(&e->rows.plain, tail);
    pb_write_bytes(&e->rows.plain, text_at(row->severity_text));
}

/* ---- Points ---- */

typedef struct {
    uint64_t name, stream, series;
} point_ids;

static cache_entry *define_series(ch_encoder *e, const batch *b, const point *p, point_ids ids) {
    bool is_new;
    cache_entry *entry = cache_upsert(e, b, day_of(p->time_ns), ids.series ^ ids.stream, &is_new);
    if (LIKELY(!is_new)) return entry;
    uint32_t project_and_day[] = {b->project, day_of(p->time_ns)};
    buffer *out = begin_row(e, &e->definitions);
    BUFFER_PUSH(out, project_and_day);
    BUFFER_PUSH(out, ids);
    pb_write_bytes(out, p->series->source->encoded);
    pb_write_bytes(out, p->series->metric->encoded);
    pb_write_bytes(out, p->series->attributes);
    return entry;
}

static ch_point_form form_of(const point *p) {
    const metric *m = p->series->metric;
    if (point_is_gap(p)) return point_is_marker(p) ? CH_FORM_MARKER : CH_FORM_GAP;
    if (!metric_is_number(m)) return CH_FORM_DISTRIBUTION;
    return metric_measures_what(m) == MEASURES_TOTAL ? CH_FORM_TOTAL : CH_FORM_NUMBER;
}

/* Returns the time since the previous point of the subseries if that was no higher, and otherwise 0, and remembers this
 * point for the next. docs/formats/clickhouse.md says how a cell proves from these times that it holds no reset. */
static uint64_t link_total(cache_entry *before, const point *p) {
    int64_t since_ns = p->time_ns - before->time_ns;
    bool rose = before->time_ns && before->start_ns == p->start_ns && since_ns > 0 &&
                since_ns <= DOWNSAMPLE_LOOKBACK_NS && point_difference(&(point){.value = before->value}, p) >= 0;
    *before = (cache_entry){.key = before->key, .time_ns = p->time_ns, .start_ns = p->start_ns, .value = p->value};
    return rose ? (uint64_t)since_ns : 0;
}

/* Returns how long a delta lasted, or 0 for another point. A cell keeps this for its first point, and so knows when
 * that began. It has 56 bits for it, which is more than two years. */
static uint64_t delta_length_ns(const point *p) {
    if (metric_measures_what(p->series->metric) != MEASURES_DELTA || p->start_ns <= 0) return 0;
    return (uint64_t)CLAMP(p->time_ns - p->start_ns, 0, (INT64_C(1) << 56) - 1);
}

static void put_point(ch_encoder *e, const batch *b, const point *p, point_ids ids) {
    cache_entry *entry = define_series(e, b, p, ids);
    ch_point_form form = form_of(p);
    uint64_t since_ns = form == CH_FORM_TOTAL ? link_total(entry, p) : delta_length_ns(p);
    struct PACKED {
        uint32_t project;
        int64_t time_ns;
        point_ids ids;
        int64_t start_ns;
        uint64_t since_ns;
        int64_t bits;
        uint8_t type, form;
    } head = {.project = b->project,
              .time_ns = p->time_ns,
              .ids = ids,
              .start_ns = p->start_ns,
              .since_ns = since_ns,
              .bits = p->value.integer,
              .type = (uint8_t)p->value.type,
              .form = (uint8_t)form};
    buffer *out = begin_row(e, &e->rows);
    BUFFER_PUSH(out, head);
    if (!p->extra) {
        buffer_write(out, "\0", 2); /* Both `extra` and `exemplars` are empty strings. */
        return;
    }
    pb_write_varint(out, sizeof p->extra->flags + sizeof p->extra->count + p->extra->buckets.len);
    BUFFER_PUSH(out, p->extra->flags);
    BUFFER_PUSH(out, p->extra->count);
    buffer_append(out, p->extra->buckets);
    pb_write_bytes(out, p->extra->exemplars);
}

/* `ids` are those of the point before, and are brought up to date. */
static void put_nth_point(ch_encoder *e, const batch *b, size_t row, point_ids *ids) {
    const series *s = b->points[row].series, *before = row ? b->points[row - 1].series : NULL;
    if (!before || s->metric != before->metric || s->source != before->source)
        *ids = (point_ids){.name = hash_bytes(s->metric->name),
                           .stream = hash_seeded(s->metric->encoded, s->source->id.low)};
    ids->series = s->id.low;
    put_point(e, b, &b->points[row], *ids);
}

/* ---- Writes ---- */

static void put_write(ch_encoder *e, const engine_write *write, ch_receipt own) {
    const batch *b = write->rows;
    size_t receipt_row = ch_receipt_row(write);
    own.request = write->receipt.request;
    point_ids ids = {0};
    if (b->signal != SIGNAL_METRICS) ch_dimensions_begin(e->dimensions, b);
    for (size_t row = 0; row < b->count; row++) {
        switch (b->signal) {
        case SIGNAL_SPANS: put_span(e, b, &b->records[row]); break;
        case SIGNAL_LOGS: put_log(e, b, &b->records[row]); break;
        case SIGNAL_METRICS: put_nth_point(e, b, row, &ids); break;
        }
        pb_write_bytes(&e->rows.plain, row == receipt_row ? SLICE_OF_OBJECT(own) : SLICE(""));
    }
}

static bool finish(ch_encoder *e, insert_body *body, error *err) {
    compress(e, body);
    return buffer_ok(&body->plain, err) && buffer_ok(&body->compressed, err);
}

bool ch_encode(ch_encoder *e, const engine_write *writes, ch_insert_bodies *out, error *err) {
    ch_encoder_release_buffers(e);
    ch_receipt insert = {.insert = ch_insert_extent_of(writes)};
    for (const engine_write *w = writes; w; w = w->next) {
        assert(w->rows->signal == writes->rows->signal);
        put_write(e, w, insert);
    }
    if (!finish(e, &e->definitions, err) || !finish(e, &e->rows, err)) return false;
    if (!buffer_ok(&e->scratch, err) || !buffer_ok(&e->reports, err) || !buffer_ok(&e->particulars, err)) return false;
    assert(e->rows.rows == insert.insert.rows);
    *out = (ch_insert_bodies){buffer_slice(&e->definitions.compressed), buffer_slice(&e->rows.compressed)};
    return true;
}
