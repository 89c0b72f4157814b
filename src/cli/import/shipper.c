#include "cli/import/shipper.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <zstd.h>

#include "base/text.h"
#include "cli/command/terminal.h"
#include "codec/otlp/encode.h"
#include "codec/otlp/otlp.h"
#include "codec/otlp/split.h"
#include "codec/otlp/to_json.h"

/* A batch is large enough that the server's sync costs little, and small enough for a server with the least memory. */
#define BATCH_BYTES (2 * MIB)
#define COMPRESSION_LEVEL 1
#define STALL_NS (2 * MINUTE_NS)
#define RETRY_MIN_NS (250 * MILLISECOND_NS)
#define RETRY_MAX_NS (5 * SECOND_NS)
#define HTTP_TOO_LARGE 413

/* The field numbers of OTLP's export responses. */
enum { RESPONSE_PARTIAL = 1, PARTIAL_REJECTED = 1, PARTIAL_MESSAGE = 2 };

typedef struct {
    size_t offset, size; /* In the queue's bytes. */
} extent;

/* One log record, or a whole request. */
typedef struct {
    uint64_t line;
    bool is_request;
    extent resource, contents;
    size_t rows;
    size_t known_refusals; /* Rows that the server will refuse, and that have been reported already. */
} queue_entry;

typedef struct {
    buffer entries, bytes;
} queue;

struct shipper {
    shipper_config config;
    queue queues[SIGNAL_COUNT];
    otlp_cache cache;
    buffer request, packed;
};

/* What became of the rows of one request. */
typedef struct {
    signal_kind signal;
    uint64_t first_line, last_line;
    uint64_t refused;   /* Rows that the server refused, while it took the others. */
    uint64_t too_large; /* Rows that fit into no request. */
    error why;          /* Why the first row was refused. */
} delivery;

bool shipper_open(const shipper_config *config, shipper **out, error *err) {
    *out = calloc(1, sizeof **out);
    if (!*out) return error_no_memory(err);
    (*out)->config = *config;
    return true;
}

void shipper_close(shipper *s) {
    if (!s) return;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        buffer_free(&s->queues[signal].entries);
        buffer_free(&s->queues[signal].bytes);
    }
    otlp_cache_clear(&s->cache);
    buffer_free(&s->request);
    buffer_free(&s->packed);
    free(s);
}

/* Queueing */

static size_t entry_count(const queue *q) { return BUFFER_COUNT(&q->entries, queue_entry); }
static const queue_entry *entry_at(const queue *q, size_t i) { return &BUFFER_ITEMS(&q->entries, queue_entry)[i]; }
static slice bytes_of(const queue *q, extent e) {
    return slice_head(slice_tail(buffer_slice(&q->bytes), e.offset), e.size);
}

static extent store(queue *q, slice bytes) {
    extent stored = {q->bytes.len, bytes.len};
    buffer_append(&q->bytes, bytes);
    return stored;
}

void shipper_add_log(shipper *s, uint64_t line, slice resource, slice item) {
    queue *q = &s->queues[SIGNAL_LOGS];
    const queue_entry *before = entry_count(q) ? entry_at(q, entry_count(q) - 1) : NULL;
    queue_entry added = {.line = line, .rows = 1};
    bool is_same = before && !before->is_request && slice_equal(bytes_of(q, before->resource), resource);
    added.resource = is_same ? before->resource : store(q, resource);
    added.contents = store(q, item);
    BUFFER_PUSH(&q->entries, added);
}

bool shipper_add_request(shipper *s, uint64_t line, signal_kind signal, slice request, error *err) {
    otlp_options options = {.max_inflated_bytes = SIZE_MAX, .newest_ns = INT64_MAX, .cache = &s->cache};
    otlp_result result;
    if (!otlp_decode(&(otlp_payload){.signal = signal, .body = request}, &options, &result, err)) return false;
    if (result.refused_total) report_problem(s->config.report, line, result.refused_total, "%s", result.message);
    if (result.rows->count) {
        queue *q = &s->queues[signal];
        queue_entry added = {
            .line = line,
            .is_request = true,
            .contents = store(q, request),
            .rows = result.rows->count,
            .known_refusals = result.refused_total,
        };
        BUFFER_PUSH(&q->entries, added);
    }
    batch_release(result.rows);
    return true;
}

static size_t queued_bytes(const shipper *s) {
    size_t total = 0;
    for (const queue *q = s->queues; q < s->queues + SIGNAL_COUNT; q++) total += q->bytes.len;
    return total;
}

bool shipper_is_empty(const shipper *s) { return queued_bytes(s) == 0; }
bool shipper_is_full(const shipper *s) { return queued_bytes(s) >= BATCH_BYTES; }

/* Sending */

static bool print_request(shipper *s, signal_kind signal, slice request, error *err) {
    buffer json = {0};
    otlp_protobuf_to_json(signal, request, &(json_writer){.out = &json});
    buffer_clear(&s->packed);
    terminal_put_json(&s->packed, buffer_slice(&json));
    buffer_byte(&s->packed, '\n');
    bool ok =
        buffer_ok(&json, err) && buffer_ok(&s->packed, err) && terminal_write(stdout, buffer_slice(&s->packed), err);
    buffer_free(&json);
    return ok;
}

static bool call_with_retries(shipper *s, const client_request *request, slice *reply, error *err) {
    int64_t pause_ns = 0;
    while (!client_call(s->config.server, request, reply, err)) {
        if (!s->config.outlasts_outages || !client_may_recover(err)) return false;
        if (pause_ns == 0) report_note(s->config.report, 0, "%s; waiting for it", err->message);
        pause_ns = CLAMP(2 * pause_ns, RETRY_MIN_NS, RETRY_MAX_NS);
        if (!client_pause(s->config.server, pause_ns, err)) return false;
    }
    if (pause_ns) report_note(s->config.report, 0, "the server is back");
    return true;
}

static bool post(shipper *s, slice request, delivery *d, error *err) {
    if (!s->config.server) return print_request(s, d->signal, request, err);
    buffer_clear(&s->packed);
    if (!buffer_reserve(&s->packed, ZSTD_compressBound(request.len))) return error_no_memory(err);
    size_t size = ZSTD_compress(s->packed.data, s->packed.capacity, request.ptr, request.len, COMPRESSION_LEVEL);
    if (ZSTD_isError(size)) return error_no_memory(err);

    /* A file may hold the same lines twice, which must not pass for a resend. A retry keeps its key, and so is known
     * for one. */
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) < 0) return error_errno(err, "cannot get random bytes");
    char key[TEXT_NUMBER_MAX];
    snprintf(key, sizeof key, "%016" PRIx64, unique);
    client_request call = {
        .path = otlp_path(d->signal),
        .content_type = "application/x-protobuf",
        .content_encoding = "zstd",
        .idempotency_key = key,
        .body = {s->packed.data, size},
        .stall_ns = STALL_NS,
        .lingers = true,
    };
    slice reply;
    if (!call_with_retries(s, &call, &reply, err)) return false;
    /* A login page or a catch-all route in front of the server answers 200 as well, and stores nothing. */
    const char *type = client_header(s->config.server, "Content-Type");
    if (!type || !slice_contains(slice_of(type), SLICE("protobuf")))
        return error_fail(err, ERR_INVALID, "what answers at --url does not speak OTLP");

    slice partial = value_field(reply, PB_LEN(RESPONSE_PARTIAL)).bytes;
    if (d->refused == 0)
        error_set(&d->why, ERR_INVALID, "%.*s", SLICE_ARGS(value_field(partial, PB_LEN(PARTIAL_MESSAGE)).bytes));
    d->refused += value_field(partial, PB_VARINT(PARTIAL_REJECTED)).number;
    return true;
}

static bool was_too_large(const shipper *s, const error *err) {
    return err->kind == ERR_LIMIT && client_status(s->config.server) == HTTP_TOO_LARGE;
}

/* Sends what came from one line, in as many requests as it takes. */
static bool send_in_parts(shipper *s, slice request, delivery *d, error *err) {
    buffer halves[2] = {0};
    bool is_split = request.len > 2 * BATCH_BYTES && otlp_split(d->signal, request, halves);
    bool ok = true;
    if (!is_split) ok = post(s, request, d, err);
    if (!ok && was_too_large(s, err)) {
        buffer_clear(&halves[0]);
        buffer_clear(&halves[1]);
        is_split = otlp_split(d->signal, request, halves);
        if (!is_split) {
            report_problem(s->config.report, d->first_line, 1, "%s", err->message);
            d->too_large++;
        }
        ok = true;
    }
    for (size_t i = 0; i < COUNT(halves); i++) {
        if (ok && is_split) ok = buffer_ok(&halves[i], err) && send_in_parts(s, buffer_slice(&halves[i]), d, err);
        buffer_free(&halves[i]);
    }
    return ok;
}

/* Requests that are put end to end are one request. */
static void build_request(buffer *out, const queue *q, size_t first, size_t end) {
    buffer_clear(out);
    for (size_t i = first; i < end;) {
        const queue_entry *lead = entry_at(q, i);
        if (lead->is_request) {
            buffer_append(out, bytes_of(q, lead->contents));
            i++;
            continue;
        }
        otlp_open_messages begun = otlp_begin_source(out, &(source){.resource = bytes_of(q, lead->resource)});
        for (; i < end && !entry_at(q, i)->is_request && entry_at(q, i)->resource.offset == lead->resource.offset; i++)
            buffer_append(out, bytes_of(q, entry_at(q, i)->contents));
        otlp_end(out, begun);
    }
}

static void report_delivery(shipper *s, const queue *q, size_t first, size_t end, const delivery *d) {
    uint64_t rows = 0, known = 0;
    for (size_t i = first; i < end; i++) {
        rows += entry_at(q, i)->rows;
        known += entry_at(q, i)->known_refusals;
    }
    uint64_t refused = MIN(d->refused - MIN(known, d->refused), rows);
    s->config.report->rows[d->signal] += rows - MIN(refused + d->too_large, rows);
    if (refused && d->first_line == d->last_line) {
        report_problem(s->config.report, d->first_line, refused, "%s", d->why.message);
    } else if (refused) {
        report_problem(s->config.report, 0, refused, "lines %" PRIu64 " to %" PRIu64 ": %s", d->first_line,
                       d->last_line, d->why.message);
    }
}

static bool send_entries(shipper *s, signal_kind signal, size_t first, size_t end, error *err) {
    const queue *q = &s->queues[signal];
    assert(first < end && end <= entry_count(q));
    delivery d = {.signal = signal, .first_line = entry_at(q, first)->line, .last_line = entry_at(q, end - 1)->line};
    build_request(&s->request, q, first, end);
    if (!buffer_ok(&s->request, err)) return false;
    slice request = buffer_slice(&s->request);
    bool was_sent = end - first == 1 ? send_in_parts(s, request, &d, err) : post(s, request, &d, err);
    if (was_sent) {
        report_delivery(s, q, first, end, &d);
        return true;
    }
    if (!was_too_large(s, err)) return error_wrap(err, "stopped at line %" PRIu64, d.first_line);
    size_t middle = first + (end - first) / 2;
    return send_entries(s, signal, first, middle, err) && send_entries(s, signal, middle, end, err);
}

bool shipper_flush(shipper *s, error *err) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        queue *q = &s->queues[signal];
        if (!buffer_ok(&q->entries, err) || !buffer_ok(&q->bytes, err)) return false;
        for (size_t first = 0, end; first < entry_count(q); first = end) {
            size_t bytes = entry_at(q, first)->contents.size;
            for (end = first + 1; end < entry_count(q); end++) {
                bytes += entry_at(q, end)->contents.size;
                if (bytes > 2 * BATCH_BYTES) break;
            }
            if (!send_entries(s, signal, first, end, err)) return false;
        }
        buffer_clear(&q->entries);
        buffer_clear(&q->bytes);
    }
    return true;
}
