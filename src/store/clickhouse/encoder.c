#include "store/clickhouse/encoder.h"

#include <stdlib.h>

#include "model/aggregate.h"
#include "model/sketch.h"
#include "model/words.h"
#include "store/clickhouse/receipt_column.h"

/* ClickHouse is near, so speed counts for more than size. */
#define ZSTD_LEVEL (-3)
/* Each is a frame of its own, made while its rows are still in the cache. */
#define PIECE_BYTES (256 * KIB)
#define KNOWN_SLOTS_MIN 1024

#define PACKED __attribute__((packed))

/* A source or a series on one day, and a total's latest point. */
typedef struct known {
    uint64_t key; /* 0 in an empty slot. */
    int64_t time_ns, start_ns;
    value value;
} known;

bool ch_encoder_init(ch_encoder *e, int64_t apdex_ns, account *memory, size_t known_bytes, error *err) {
    buffer empty = {.account = memory};
    *e = (ch_encoder){apdex_ns, {empty, empty}, {empty, empty}, ZSTD_createCCtx(), empty, empty};
    e->known = calloc(e->known_slots = KNOWN_SLOTS_MIN, sizeof(known));
    e->known_slots_max = known_bytes / sizeof(known) * 2 / 3; /* The old slots live while the new ones are filled. */
    return (e->compressor && e->known) || error_no_memory(err);
}

void ch_encoder_rest(ch_encoder *e) {
    buffer *all[] = {&e->definitions.plain, &e->definitions.packed, &e->rows.plain, &e->rows.packed, &e->scratch,
                     &e->reports,           &e->particulars};
    for (size_t i = 0; i < COUNT(all); i++) buffer_free(all[i]);
    e->definitions.rows = e->rows.rows = 0;
}

void ch_encoder_free(ch_encoder *e) {
    ch_encoder_rest(e);
    ZSTD_freeCCtx(e->compressor);
    free(e->known);
}

/* ---- What has been defined ---- */

void ch_encoder_forget(ch_encoder *e) {
    memset(e->known, 0, e->known_slots * sizeof(known));
    e->known_count = 0;
}

static known *slot_of(known *slots, size_t count, uint64_t key) {
    size_t at = key >> 1 & (count - 1);
    while (slots[at].key && slots[at].key != key) at = (at + 1) & (count - 1);
    return &slots[at];
}

static void make_room(ch_encoder *e) {
    size_t count = 2 * e->known_slots;
    known *grown = count <= e->known_slots_max ? calloc(count, sizeof(known)) : NULL;
    if (!grown) {
        ch_encoder_forget(e);
        return;
    }
    for (const known *k = e->known; k < e->known + e->known_slots; k++) {
        if (k->key) *slot_of(grown, count, k->key) = *k;
    }
    free(e->known);
    e->known = grown;
    e->known_slots = count;
}

static known *recall(ch_encoder *e, const batch *b, uint32_t day, uint64_t id, bool *is_new) {
    uint64_t parts[] = {id, (uint64_t)b->project << 32 | day << 2 | b->signal};
    uint64_t key = hash_bytes(SLICE_OF_OBJECT(parts)) | 1;
    if (UNLIKELY(4 * e->known_count >= 3 * e->known_slots)) make_room(e);
    known *k = slot_of(e->known, e->known_slots, key);
    *is_new = !k->key;
    e->known_count += *is_new;
    k->key = key;
    return k;
}

/* ---- Bodies ---- */

static void compress(ch_encoder *e, ch_body *body) {
    size_t room = ZSTD_compressBound(body->plain.len);
    if (body->plain.len && buffer_reserve(&body->packed, room)) {
        size_t size = ZSTD_compressCCtx(e->compressor, body->packed.data + body->packed.len, room, body->plain.data,
                                        body->plain.len, ZSTD_LEVEL);
        body->packed.failed = ZSTD_isError(size);
        body->packed.len += body->packed.failed ? 0 : size;
    }
    buffer_clear(&body->plain);
}

static buffer *begin_row(ch_encoder *e, ch_body *body) {
    if (UNLIKELY(body->plain.len >= PIECE_BYTES)) compress(e, body);
    BUFFER_PUSH(&body->plain, body->rows);
    body->rows++;
    return &body->plain;
}

static uint32_t day_of(int64_t time_ns) { return (uint32_t)(time_ns / DAY_NS); }

/* ---- Spans and logs ---- */

static void define_source(ch_encoder *e, const batch *b, const record *row) {
    bool is_new;
    recall(e, b, day_of(row->time_ns), row->source->id.low, &is_new);
    if (LIKELY(!is_new)) return;
    struct PACKED {
        uint32_t project, day;
        uint8_t signal;
        uint64_t source;
    } head = {b->project, day_of(row->time_ns), (uint8_t)b->signal, row->source->id.low};
    buffer *out = begin_row(e, &e->definitions);
    BUFFER_PUSH(out, head);
    pb_write_bytes(out, row->source->encoded);
}

static void put_attributes(buffer *out, const record *row) {
    pb_write_varint(out, row->attribute_count);
    for (size_t i = 0; i < row->attribute_count; i++) {
        const attribute *a = row->attributes[i];
        slice key = a->key->name, data = value_has_data(a->value) ? value_data(a->value)
                                         : a->value.type          ? SLICE_OF_OBJECT(a->value.integer)
                                                                  : SLICE("");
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
        uint64_t numbers[] = {(uint64_t)x.time_ns, x.group, x.occurrence};
        BUFFER_PUSH(&e->reports, numbers);
        pb_write_bytes(&e->reports, x.type);
        pb_write_bytes(&e->reports, x.message);
        char room[EXCEPTION_PARTICULARS_BYTES];
        pb_write_bytes(&e->particulars, exception_encode_particulars(&x, room));
    }
    pb_write_varint(out, count);
    if (count) buffer_append(out, buffer_slice(&e->reports));
    pb_write_varint(out, count);
    if (count) buffer_append(out, buffer_slice(&e->particulars));
}

static void put_record(ch_encoder *e, const batch *b, const record *row) {
    bool is_span = b->signal == SIGNAL_SPANS;
    const slice *label = is_span ? row->entry : row->event_name;
    unsigned has =
        (row->text ? HAS_TEXT : 0) | (label ? HAS_LABEL : 0) | (!is_span && row->severity_text ? HAS_SEVERITY_TEXT : 0);
    if (is_span) has |= (unsigned)row->marks << HAS_MARKS_SHIFT;
    struct PACKED {
        uint32_t project;
        int64_t time_ns;
        uint64_t source;
        trace_id trace;
        span_id span;
        uint32_t flags;
        uint8_t has;
    } head = {b->project, row->time_ns, row->source->id.low, row->trace, row->span, row->flags, (uint8_t)has};
    define_source(e, b, row);
    buffer *out = begin_row(e, &e->rows);
    BUFFER_PUSH(out, head);
    pb_write_bytes(out, text_at(row->text));
    buffer_clear(&e->scratch);
    slice searched = is_span ? text_at(row->text) : log_searched_text(row);
    if (!row->text || !words_are_plain(searched)) ch_fold(&e->scratch, searched);
    pb_write_bytes(out, buffer_slice(&e->scratch));
    pb_write_bytes(out, text_at(label));
    pb_write_bytes(out, text_at(row->extra));
    put_attributes(out, row);
    put_exceptions(e, out, row, b->signal);

    if (is_span) {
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
        BUFFER_PUSH(out, tail);
    } else {
        struct PACKED {
            int64_t observed_ns;
            uint8_t severity, from_text;
        } tail = {row->observed_ns, row->severity, row->severity_from_text};
        BUFFER_PUSH(out, tail);
        pb_write_bytes(out, text_at(row->severity_text));
    }
}

/* ---- Points ---- */

typedef struct {
    uint64_t name, stream, series;
} point_ids;

static known *define_series(ch_encoder *e, const batch *b, const point *p, point_ids ids) {
    bool is_new;
    known *k = recall(e, b, day_of(p->time_ns), ids.series ^ ids.stream, &is_new);
    if (LIKELY(!is_new)) return k;
    uint32_t place[] = {b->project, day_of(p->time_ns)};
    buffer *out = begin_row(e, &e->definitions);
    BUFFER_PUSH(out, place);
    BUFFER_PUSH(out, ids);
    pb_write_bytes(out, p->series->source->encoded);
    pb_write_bytes(out, p->series->metric->encoded);
    pb_write_bytes(out, p->series->attributes);
    return k;
}

static point_form form_of(const point *p) {
    const metric *m = p->series->metric;
    if (point_is_gap(p)) return point_is_marker(p) ? FORM_MARKER : FORM_GAP;
    if (!metric_is_number(m)) return FORM_DISTRIBUTION;
    return metric_measures_what(m) == MEASURES_TOTAL ? FORM_TOTAL : FORM_NUMBER;
}

/* The time since an earlier point of the track that was no higher, or 0. docs/formats/clickhouse.md says how a cell
 * proves from these that it holds no reset. */
static uint64_t link_total(known *before, const point *p) {
    int64_t since_ns = p->time_ns - before->time_ns;
    bool rose = before->time_ns && before->start_ns == p->start_ns && since_ns > 0 &&
                since_ns <= DOWNSAMPLE_LOOKBACK_NS && point_difference(&(point){.value = before->value}, p) >= 0;
    *before = (known){before->key, p->time_ns, p->start_ns, p->value};
    return rose ? (uint64_t)since_ns : 0;
}

/* A cell keeps this of its first point, and so knows when a delta began. 56 bits are more than two years. */
static uint64_t delta_length_ns(const point *p) {
    if (metric_measures_what(p->series->metric) != MEASURES_DELTA || p->start_ns <= 0) return 0;
    return (uint64_t)CLAMP(p->time_ns - p->start_ns, 0, (INT64_C(1) << 56) - 1);
}

static void put_point(ch_encoder *e, const batch *b, const point *p, point_ids ids) {
    known *k = define_series(e, b, p, ids);
    point_form form = form_of(p);
    struct PACKED {
        uint32_t project;
        int64_t time_ns;
        point_ids ids;
        int64_t start_ns;
        uint64_t since_ns;
        int64_t bits;
        uint8_t type, form;
    } head = {b->project,
              p->time_ns,
              ids,
              p->start_ns,
              form == FORM_TOTAL ? link_total(k, p) : delta_length_ns(p),
              p->value.integer,
              (uint8_t)p->value.type,
              (uint8_t)form};
    buffer *out = begin_row(e, &e->rows);
    BUFFER_PUSH(out, head);
    if (!p->extra) {
        buffer_write(out, "\0", 2);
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
        *ids = (point_ids){hash_bytes(s->metric->name), hash_seeded(s->metric->encoded, s->source->id.low)};
    ids->series = s->id.low;
    put_point(e, b, &b->points[row], *ids);
}

/* ---- Writes ---- */

static void put_write(ch_encoder *e, const engine_write *write, ch_receipt own) {
    const batch *b = write->rows;
    size_t receipt_row = ch_receipt_row(write);
    own.request = write->receipt.request;
    point_ids ids = {0};
    for (size_t row = 0; row < b->count; row++) {
        if (b->signal == SIGNAL_METRICS) {
            put_nth_point(e, b, row, &ids);
        } else {
            put_record(e, b, &b->records[row]);
        }
        pb_write_bytes(&e->rows.plain, row == receipt_row ? SLICE_OF_OBJECT(own) : SLICE(""));
    }
}

static bool finish(ch_encoder *e, ch_body *body, error *err) {
    compress(e, body);
    return buffer_ok(&body->plain, err) && buffer_ok(&body->packed, err);
}

bool ch_encode(ch_encoder *e, const engine_write *writes, error *err) {
    ch_encoder_rest(e);
    ch_receipt insert = {.insert = ch_extent_of(writes)};
    for (const engine_write *w = writes; w; w = w->next) put_write(e, w, insert);
    return finish(e, &e->definitions, err) && finish(e, &e->rows, err) && buffer_ok(&e->scratch, err) &&
           buffer_ok(&e->reports, err) && buffer_ok(&e->particulars, err);
}
