#include "query/traces/trace_spans.h"

#include "base/pb.h"
#include "query/scan/partitions.h"
#include "query/service_names.h"
#include "query/traces/trace_scan.h"

/* So many spans are kept, if the query has this much memory for each. More could not be sorted within the time in which
 * a query must stop. */
#define SPANS_MAX ((size_t)131072)
#define SPANS_MIN (4 * (size_t)SAMPLE_REQUESTS)
#define BYTES_PER_SPAN 384
/* How far another host's clock may be off. */
#define CLOCK_SKEW_NS (15 * MINUTE_NS)

#define READ_FIELDS                                                                                                    \
    (BLOCK_TIME | BLOCK_SEQ | BLOCK_TRACE | BLOCK_SPAN | BLOCK_PARENT | BLOCK_DURATION | BLOCK_KIND | BLOCK_FAILED |   \
     BLOCK_TEXT | BLOCK_ENTRY)

typedef struct {
    block_sink sink;
    query *query;
    const drawn_request *requests;
    size_t request_count;
    size_t capacity;

    mutex lock; /* It guards all below. */
    trace_spans *out;
    int64_t distance_max_ns; /* No span is kept that starts further than this from the start of every request. */
    buffer key;
} span_reader;

/* ---- Labels ---- */

void span_label_write_key(buffer *out, const record *span) {
    pb_write_bytes(out, text_at(span->entry ? span->entry : span->text));
    pb_write_varint(out, span_kind_shown(span));
    pb_write_varint(out, span->kind == KIND_CONSUMER ? WORK_CODE : peer_category(span));
    service_id_write(out, span->source);
}

span_label span_label_of_key(slice key) {
    span_label label = {.key = key};
    pb_reader r = pb_open(key);
    label.name = pb_read_bytes(&r);
    label.kind = (span_kind)pb_read_varint(&r);
    label.category = (work_category)pb_read_varint(&r);
    label.service = pb_read_raw(&r, (uint64_t)(r.end - r.at));
    return label;
}

/* Returns NULL if the memory is refused. */
static const span_label *label_of(span_reader *r, const record *span) {
    buffer_clear(&r->key);
    span_label_write_key(&r->key, span);
    bool added;
    span_label *label = r->key.failed ? NULL : table_upsert(&r->out->labels, buffer_slice(&r->key), &added);
    if (label && added) *label = span_label_of_key(table_key(&r->out->labels, label));
    return label;
}

/* ---- Requests ---- */

/* Returns the first request that is not before this time of this trace, or else the end of them. */
static const drawn_request *seek_request(const span_reader *r, const trace_id *trace, int64_t time_ns) {
    size_t low = 0, high = r->request_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = trace_id_compare(&r->requests[middle].trace, trace);
        if (order < 0 || (order == 0 && r->requests[middle].time_ns < time_ns)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return &r->requests[low];
}

static bool is_one_trace(const span_reader *r) {
    return trace_id_compare(&r->requests[0].trace, &r->requests[r->request_count - 1].trace) == 0;
}

/* Returns how far a time is from the nearest start of a request. The requests are of one trace. */
static int64_t distance_ns(const span_reader *r, int64_t time_ns) {
    const drawn_request *next = seek_request(r, &r->requests->trace, time_ns);
    int64_t ahead_ns = next < r->requests + r->request_count ? next->time_ns - time_ns : INT64_MAX;
    return next > r->requests ? MIN(ahead_ns, time_ns - next[-1].time_ns) : ahead_ns;
}

/* ---- Spans ---- */

static size_t count_within(const span_reader *r, int64_t most_ns, const int64_t *distances_ns) {
    size_t count = 0;
    for (size_t i = 0; i < r->capacity; i++) count += distances_ns[i] <= most_ns;
    return count;
}

/* Halves the distance that spans may have until a quarter of the room is free. Spans that all start together with a
 * request may leave none. */
static bool drop_farthest(span_reader *r, arena *memory, error *err) {
    trace_span *spans = BUFFER_ITEMS(&r->out->spans, trace_span);
    int64_t *distances_ns = arena_alloc(memory, r->capacity * sizeof *distances_ns);
    if (!distances_ns) return account_fail(memory->account, err);
    for (size_t i = 0; i < r->capacity; i++) distances_ns[i] = distance_ns(r, spans[i].time_ns);
    while (r->distance_max_ns > 0 && count_within(r, r->distance_max_ns, distances_ns) > r->capacity / 4 * 3)
        r->distance_max_ns /= 2;
    size_t kept = 0;
    for (size_t i = 0; i < r->capacity; i++) {
        if (distances_ns[i] <= r->distance_max_ns) spans[kept++] = spans[i];
    }
    r->out->spans.len = kept * sizeof *spans;
    return true;
}

static bool is_full(const span_reader *r) { return BUFFER_COUNT(&r->out->spans, trace_span) == r->capacity; }

static bool add_span(span_reader *r, column_block *b, size_t row, error *err) {
    assert(mutex_is_held(&r->lock));
    if (is_full(r)) {
        r->out->too_many = true;
        if (!is_one_trace(r)) return error_fail(err, ERR_LIMIT, "the traces have too many spans");
        if (r->distance_max_ns > 0 && !drop_farthest(r, b->memory, err)) return false;
    }
    if (r->out->too_many && (is_full(r) || distance_ns(r, b->time_ns[row]) > r->distance_max_ns)) return true;
    const record *span = block_record(b, row);
    if (!span) return query_no_memory(r->query, err);
    trace_span kept = {.trace = seek_request(r, &span->trace, 0),
                       .id = span->span,
                       .parent = span->parent,
                       .time_ns = span->time_ns,
                       .end_ns = span_end_ns(span),
                       .seq = b->seq[row],
                       .resource = hash_bytes(span->source->resource),
                       .label = label_of(r, span),
                       .failed = span->failed};
    if (!kept.label || !BUFFER_PUSH(&r->out->spans, kept)) return query_no_memory(r->query, err);
    return true;
}

static bool add_block(block_sink *self, unsigned worker, column_block *b, row_selection rows, error *err) {
    (void)worker;
    span_reader *r = CONTAINER_OF(self, span_reader, sink);
    peer_columns columns = peer_find_columns(b, FOR_CATEGORY);
    if (!block_load(b, READ_FIELDS, err) || !block_open_records(b, READ_FIELDS | columns.fields, columns.all, err))
        return false;
    bool ok = true;
    mutex_lock(&r->lock);
    for (size_t i = 0; ok && i < rows.count; i++) ok = add_span(r, b, rows.rows[i], err);
    mutex_unlock(&r->lock);
    return ok;
}

static void start_spans(trace_spans *t, account *memory) {
    *t = (trace_spans){.spans.account = memory};
    table_init(&t->labels, sizeof(span_label), memory);
}

/* With more shares it keeps fewer spans, so that those with long names fit into memory. */
static bool scan_traces(void *context, unsigned shares, error *err) {
    span_reader *r = context;
    query *q = r->query, sub = query_subquery(q, INT64_MAX, 0);
    trace_spans_free(r->out);
    start_spans(r->out, q->memory);
    r->key = (buffer){.account = q->memory};
    r->capacity = CLAMP(query_memory_room(q) / BYTES_PER_SPAN / shares, SPANS_MIN, SPANS_MAX);
    r->distance_max_ns = INT64_MAX;

    trace_id traces[SAMPLE_REQUESTS];
    size_t count = 0;
    for (const drawn_request *request = r->requests; request < r->requests + r->request_count; request++) {
        if (count == 0 || trace_id_compare(&traces[count - 1], &request->trace) != 0) traces[count++] = request->trace;
        int64_t reach_ns = MIN(request->duration_ns, INT64_MAX - CLOCK_SKEW_NS) + CLOCK_SKEW_NS;
        sub.from_ns = MIN(sub.from_ns, MAX(request->time_ns - CLOCK_SKEW_NS, 0));
        sub.to_ns = MAX(sub.to_ns, MIN(request->time_ns, INT64_MAX - reach_ns) + reach_ns);
    }
    const filter_term *keys[PEER_KEYS_MAX];
    block_request request = {.fields = READ_FIELDS, .keys = keys, .key_count = peer_list_keys(FOR_CATEGORY, keys)};
    scan of_traces;
    bool ok = trace_scan(&sub, traces, count, &of_traces, err) &&
              engine_scan_blocks(q->engine, &of_traces, &request, &r->sink, err);
    buffer_free(&r->key);
    if (!ok && err->kind == ERR_LIMIT && r->out->too_many && !is_one_trace(r)) {
        buffer_free(&r->out->spans);
        ok = true;
    }
    return query_subquery_end(q, &sub, ok);
}

bool trace_spans_read(query *q, const drawn_request *requests, size_t count, trace_spans *out, error *err) {
    assert(count > 0 && count <= SAMPLE_REQUESTS);
    start_spans(out, q->memory);
    span_reader r = {.sink.add = add_block, .query = q, .requests = requests, .request_count = count, .out = out};
    mutex_init(&r.lock);
    bool ok = query_in_shares(q, scan_traces, &r, err);
    mutex_destroy(&r.lock);
    return ok;
}

void trace_spans_free(trace_spans *t) {
    buffer_free(&t->spans);
    table_free(&t->labels);
}
