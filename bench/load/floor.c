#include "load/floor.h"

#include "codec/otlp/inflate.h"
#include "harness/interrupt.h"
#include "harness/samples.h"
#include "load/request_builder.h"

#define PASSES 3
#define POOL_MAX_BYTES GIB

/* The wire format does not say which fields are messages. This is OTLP's schema, as far as the workloads use it. */
typedef enum {
    NOT_A_MESSAGE,
    FLAT,
    PAIR,
    RESOURCE,
    TRACES,
    RESOURCE_SPANS,
    SCOPE_SPANS,
    SPAN,
    EVENT,
    LOGS,
    RESOURCE_LOGS,
    SCOPE_LOGS,
    LOG,
    METRICS,
    RESOURCE_METRICS,
    SCOPE_METRICS,
    METRIC,
    METRIC_DATA,
    POINT,
    MESSAGE_COUNT
} message_kind;

/* This gives the kind of message in each field, by the kind of the enclosing message and the field's number. FLAT is a
 * message that holds no other, and PAIR is an attribute. */
static const uint8_t FIELDS[MESSAGE_COUNT][16] = {
    [RESOURCE] = {[1] = PAIR},
    [TRACES] = {[1] = RESOURCE_SPANS},
    [RESOURCE_SPANS] = {[1] = RESOURCE, [2] = SCOPE_SPANS},
    [SCOPE_SPANS] = {[1] = FLAT, [2] = SPAN},
    [SPAN] = {[9] = PAIR, [11] = EVENT, [15] = FLAT},
    [EVENT] = {[3] = PAIR},
    [LOGS] = {[1] = RESOURCE_LOGS},
    [RESOURCE_LOGS] = {[1] = RESOURCE, [2] = SCOPE_LOGS},
    [SCOPE_LOGS] = {[1] = FLAT, [2] = LOG},
    [LOG] = {[5] = FLAT, [6] = PAIR},
    [METRICS] = {[1] = RESOURCE_METRICS},
    [RESOURCE_METRICS] = {[1] = RESOURCE, [2] = SCOPE_METRICS},
    [SCOPE_METRICS] = {[1] = FLAT, [2] = METRIC},
    [METRIC] = {[5] = METRIC_DATA, [7] = METRIC_DATA},
    [METRIC_DATA] = {[1] = POINT},
    [POINT] = {[7] = PAIR},
};

typedef struct {
    uint64_t rows;
    uint64_t checksum; /* Every value is added to this, so that the compiler cannot skip reading any. */
    bool broken;
} walker;

/* Most messages are attributes, and a call for each would make the floor higher than it need be. */
__attribute__((always_inline)) static inline uint64_t walk_pair(walker *w, slice message) {
    uint64_t checksum = 0;
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        checksum += f.number + f.bytes.len;
        if (f.tag != PB_LEN(2)) continue;
        pb_reader any = pb_open(f.bytes);
        while (pb_next(&any, &f)) checksum += f.number + f.bytes.len;
        if (any.broken) pb_break(&r);
    }
    if (r.broken) w->broken = true;
    return checksum;
}

static void walk(walker *w, message_kind kind, slice message) {
    uint64_t checksum = 0;
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        message_kind child = f.tag >> 3 < COUNT(FIELDS[0]) ? FIELDS[kind][f.tag >> 3] : NOT_A_MESSAGE;
        if (child == PAIR) {
            checksum += walk_pair(w, f.bytes);
        } else if (child) {
            walk(w, child, f.bytes);
        }
        checksum += f.number + f.bytes.len;
    }
    w->rows += kind == SPAN || kind == LOG || kind == POINT;
    w->checksum += checksum;
    w->broken |= r.broken;
}

/* Makes one pass over the pool, and adds its CPU time to `seconds`. If `w` is NULL, it only inflates the requests. */
static bool pass(const request_pool *bodies, compression_kind compression, message_kind root, walker *w,
                 buffer *seconds, size_t *plain_bytes, error *err) {
    buffer plain = {0};
    bool ok = true;
    *plain_bytes = 0;
    double start = samples_cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&bodies->requests, built_request); i++) {
        slice message = BUFFER_ITEMS(&bodies->requests, built_request)[i].bytes;
        if (compression != COMPRESS_NONE) {
            buffer_clear(&plain);
            ok = otlp_inflate(compression == COMPRESS_GZIP ? OTLP_GZIP : OTLP_ZSTD, message, GIB, &plain, err);
            message = buffer_slice(&plain);
        }
        *plain_bytes += message.len;
        if (w) walk(w, root, message);
    }
    samples_add(seconds, samples_cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - start);
    buffer_free(&plain);
    return ok && interrupt_check(err);
}

static bool time_passes(const request_pool *bodies, const request_builder *b, floor_figures *out, error *err) {
    static const message_kind ROOTS[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = TRACES,
        [SIGNAL_LOGS] = LOGS,
        [SIGNAL_METRICS] = METRICS,
    };
    message_kind root = ROOTS[workload_configuration(b->workload)->signal];
    buffer whole = {0}, inflating = {0};
    walker w = {0};
    size_t plain_bytes = 0;
    bool ok = pass(bodies, b->compression, root, NULL, &inflating, &plain_bytes, err);
    for (int i = 0; ok && i < PASSES; i++) ok = pass(bodies, b->compression, root, &w, &whole, &plain_bytes, err);
    out->floor = samples_percentile(&whole, 50) * 1e6 / (double)bodies->rows;
    out->inflate =
        b->compression == COMPRESS_NONE ? 0 : samples_percentile(&inflating, 50) * 1e6 / (double)bodies->rows;
    out->wire_bytes = (double)bodies->bytes / (double)bodies->rows;
    out->plain_bytes = (double)plain_bytes / (double)bodies->rows;
    buffer_free(&whole);
    buffer_free(&inflating);
    if (!ok) return false;
    if (w.broken || !w.checksum || w.rows != bodies->rows * PASSES)
        return error_fail(err, ERR_CORRUPT, "the generated requests do not hold the rows that they should");
    return true;
}

bool floor_measure(const workload *w, const options *o, uint64_t rows, floor_figures *out, error *err) {
    request_builder b = {.workload = w, .compression = o->compression};
    request_pool bodies = {0};
    double start = samples_cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    bool ok = request_pool_fill(&bodies, &b, 0, rows, o->batch, POOL_MAX_BYTES, err);
    if (ok) out->generator = (samples_cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - start) * 1e6 / (double)bodies.rows;
    ok = ok && time_passes(&bodies, &b, out, err);
    request_pool_free(&bodies);
    request_builder_free(&b);
    return ok;
}
