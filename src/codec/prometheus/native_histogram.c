#include "codec/prometheus/native_histogram.h"

#include "codec/prometheus/internal.h"
#include "model/metric.h"

enum {
    NATIVE_COUNT = 1,
    NATIVE_REAL_COUNT,
    NATIVE_SUM,
    NATIVE_SCHEMA,
    NATIVE_ZERO_THRESHOLD,
    NATIVE_ZERO_COUNT,
    NATIVE_REAL_ZERO_COUNT,
    NATIVE_NEGATIVE,
    NATIVE_POSITIVE = 11,
    NATIVE_RESET_HINT = 14,
    NATIVE_TIME,
};
/* Added to NATIVE_NEGATIVE or NATIVE_POSITIVE. Whole counts come as differences, and others as they are. */
enum { SIDE_SPANS, SIDE_DELTAS, SIDE_REAL_COUNTS };
enum { SPAN_OFFSET = 1, SPAN_LENGTH };
enum { POINT_COUNT = 4, POINT_SUM };

#define HINT_GAUGE 3
#define SCHEMA_MIN (-4)
#define SCHEMA_MAX 8
/* Prometheus leaves out empty buckets and OTLP does not, so a wider side is given a lower scale. */
#define SIDE_WIDTH_MAX 4096
#define INDEX_MAX (INT64_C(1) << 30)

/* Walks one side's buckets by rising index. */
typedef struct {
    value_walk spans;
    pb_reader fields, packed; /* For the counts. */
    uint32_t side;
    bool is_real, broken;
    uint64_t span_left, count;
    int64_t index; /* OTLP's, which is one lower. */
    bool started;
} bucket_walk;

static bucket_walk walk_side(slice message, uint32_t side) {
    return (bucket_walk){value_walk_field(message, side + SIDE_SPANS), pb_open(message), .side = side, .index = -2};
}

/* Repeated numbers may be packed or not. */
static bool next_number(bucket_walk *w, uint64_t *number) {
    for (pb_field f; !pb_more(&w->packed);) {
        if (!pb_next(&w->fields, &f)) return false;
        uint32_t field = f.tag >> 3;
        if (field != w->side + SIDE_DELTAS && field != w->side + SIDE_REAL_COUNTS) continue;
        w->is_real = field == w->side + SIDE_REAL_COUNTS;
        w->packed = pb_open(f.bytes);
        *number = f.number;
        if (f.tag != PB_LEN(field)) return true;
    }
    *number = w->is_real ? pb_read_fixed(&w->packed, 8) : pb_read_varint(&w->packed);
    return !w->packed.broken;
}

static bool next_bucket(bucket_walk *w) {
    for (slice span; w->span_left == 0; w->started = true) {
        if (!value_next_message(&w->spans, &span)) return false;
        int64_t offset = (int32_t)pb_unzigzag(value_field(span, PB_VARINT(SPAN_OFFSET)).number);
        w->span_left = value_field(span, PB_VARINT(SPAN_LENGTH)).number;
        w->index += offset;
        w->broken = (w->started && offset < 0) || w->index < -INDEX_MAX || w->index > INDEX_MAX;
        if (w->broken) return false;
    }
    uint64_t number = 0;
    w->broken = !next_number(w, &number);
    w->span_left--;
    w->index++;
    if (w->is_real) {
        w->broken |= !wire_count(pb_double(number), &w->count);
    } else {
        w->count += (uint64_t)pb_unzigzag(number);
        w->broken |= w->count > INT64_MAX;
    }
    return !w->broken;
}

/* Raises `*shift` until the side fits. False if its spans and counts make no sense. */
static bool measure_side(slice message, uint32_t side, unsigned *shift) {
    bucket_walk w = walk_side(message, side);
    int64_t first = next_bucket(&w) ? w.index : 0, last = first;
    while (!w.broken && next_bucket(&w)) last = w.index;
    while ((last >> *shift) - (first >> *shift) >= SIDE_WIDTH_MAX) ++*shift;
    return !w.broken;
}

static void put_side(slice message, uint32_t side, unsigned shift, buffer *out, uint32_t number) {
    bucket_walk w = walk_side(message, side);
    if (!next_bucket(&w)) return;
    int64_t index = w.index >> shift;
    uint64_t count = w.count;
    size_t outer = pb_begin(out, number);
    pb_put_varint(out, EXPONENTIAL_SIDE_OFFSET, pb_zigzag(index));
    size_t inner = pb_begin(out, EXPONENTIAL_SIDE_COUNTS);
    for (; next_bucket(&w); count += w.count) {
        for (; index < w.index >> shift; index++, count = 0) pb_write_varint(out, count);
    }
    pb_write_varint(out, count);
    pb_end(out, inner);
    pb_end(out, outer);
}

bool native_convert(slice message, buffer *out, native_facts *facts) {
    uint64_t count = 0, zero_count = 0, sum_bits = 0, threshold_bits = 0, hint = 0;
    int64_t schema = 0;
    bool sound = true;
    *facts = (native_facts){0};
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        switch (f.tag) {
        case PB_VARINT(NATIVE_COUNT): count = f.number; break;
        case PB_FIXED64(NATIVE_REAL_COUNT): sound &= wire_count(pb_double(f.number), &count); break;
        case PB_FIXED64(NATIVE_SUM): sum_bits = f.number; break;
        case PB_VARINT(NATIVE_SCHEMA): schema = pb_unzigzag(f.number); break;
        case PB_FIXED64(NATIVE_ZERO_THRESHOLD): threshold_bits = f.number; break;
        case PB_VARINT(NATIVE_ZERO_COUNT): zero_count = f.number; break;
        case PB_FIXED64(NATIVE_REAL_ZERO_COUNT): sound &= wire_count(pb_double(f.number), &zero_count); break;
        case PB_VARINT(NATIVE_RESET_HINT): hint = f.number; break;
        case PB_VARINT(NATIVE_TIME): facts->time_ms = (int64_t)f.number; break;
        default: break;
        }
    }
    facts->stale = sum_bits == STALE_BITS;
    if (r.broken || facts->stale) return !r.broken;

    unsigned shift = 0;
    if (schema < SCHEMA_MIN || schema > SCHEMA_MAX) {
        facts->problem = "it is a native histogram with custom buckets; send it as a classic one";
    } else if (hint == HINT_GAUGE) {
        facts->problem = "it is a native gauge histogram, which OTLP has no form for";
    } else if (!sound || !measure_side(message, NATIVE_POSITIVE, &shift) ||
               !measure_side(message, NATIVE_NEGATIVE, &shift)) {
        facts->problem = "its buckets do not match its spans, or hold something other than counts";
    }
    if (facts->problem) return true;
    pb_put_fixed64(out, POINT_COUNT, count);
    pb_put_fixed64(out, POINT_SUM, sum_bits);
    pb_put_varint(out, EXPONENTIAL_SCALE, pb_zigzag(schema - shift));
    pb_put_fixed64(out, EXPONENTIAL_ZERO_COUNT, zero_count);
    pb_put_fixed64(out, EXPONENTIAL_ZERO_THRESHOLD, threshold_bits);
    put_side(message, NATIVE_POSITIVE, shift, out, EXPONENTIAL_POSITIVE);
    put_side(message, NATIVE_NEGATIVE, shift, out, EXPONENTIAL_NEGATIVE);
    return true;
}
