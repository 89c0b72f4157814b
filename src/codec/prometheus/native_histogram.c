#include "codec/prometheus/native_histogram.h"

#include "codec/otlp/fields.h"
#include "codec/prometheus/internal.h"
#include "model/metric.h"

/* The field numbers of a Histogram and of a BucketSpan in remote write. */
enum {
    NATIVE_COUNT = 1,
    NATIVE_REAL_COUNT = 2,
    NATIVE_SUM = 3,
    NATIVE_SCHEMA = 4,
    NATIVE_ZERO_THRESHOLD = 5,
    NATIVE_ZERO_COUNT = 6,
    NATIVE_REAL_ZERO_COUNT = 7,
    NATIVE_RESET_HINT = 14,
    NATIVE_TIME = 15,
};
enum { SPAN_OFFSET = 1, SPAN_LENGTH = 2 };

/* The field numbers of the buckets on one side of zero. Whole counts come as differences, and others as they are. */
typedef struct {
    uint32_t spans, deltas, real_counts;
} side_fields;

static const side_fields negative = {.spans = 8, .deltas = 9, .real_counts = 10};
static const side_fields positive = {.spans = 11, .deltas = 12, .real_counts = 13};

#define HINT_GAUGE 3
#define SCHEMA_MIN (-4)
#define SCHEMA_MAX 8
/* Prometheus leaves out empty buckets and OTLP does not, so a wider side is given a lower scale. */
#define SIDE_WIDTH_MAX 4096
#define INDEX_MAX (INT64_C(1) << 30)

/* Walks one side's buckets by rising index. */
typedef struct {
    value_walk spans;
    pb_reader fields, packed; /* These two read the counts. */
    side_fields side;
    bool is_real, broken;
    uint64_t span_left, count;
    int64_t index; /* OTLP's index, which is one lower than Prometheus'. */
    bool started;
} bucket_walk;

static bucket_walk walk_side(slice message, side_fields side) {
    return (bucket_walk){
        .spans = value_walk_field(message, side.spans), .fields = pb_open(message), .side = side, .index = -2};
}

/* Repeated numbers may be packed or not. */
static bool next_number(bucket_walk *w, uint64_t *number) {
    for (pb_field f; !pb_more(&w->packed);) {
        if (!pb_next(&w->fields, &f)) return false;
        uint32_t field = f.tag >> 3;
        if (field != w->side.deltas && field != w->side.real_counts) continue;
        w->is_real = field == w->side.real_counts;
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
        w->broken |= !prometheus_to_count(pb_double(number), &w->count);
    } else {
        w->count += (uint64_t)pb_unzigzag(number);
        w->broken |= w->count > INT64_MAX;
    }
    return !w->broken;
}

/* Raises `*shift` until the side fits. Returns false if its spans and counts make no sense. */
static bool measure_side(slice message, side_fields side, unsigned *shift) {
    bucket_walk w = walk_side(message, side);
    int64_t first = next_bucket(&w) ? w.index : 0, last = first;
    while (!w.broken && next_bucket(&w)) last = w.index;
    while ((last >> *shift) - (first >> *shift) >= SIDE_WIDTH_MAX) ++*shift;
    return !w.broken;
}

static void put_side(slice message, side_fields side, unsigned shift, buffer *out, uint32_t number) {
    bucket_walk w = walk_side(message, side);
    if (!next_bucket(&w)) return;
    int64_t index = w.index >> shift;
    uint64_t count = w.count;
    size_t outer = pb_begin(out, number);
    pb_put_varint(out, EXPONENTIAL_SIDE_OFFSET, pb_zigzag(index));
    size_t inner = pb_begin(out, EXPONENTIAL_SIDE_COUNTS);
    while (next_bucket(&w)) {
        for (; index < w.index >> shift; index++) {
            pb_write_varint(out, count);
            count = 0;
        }
        count += w.count;
    }
    pb_write_varint(out, count);
    pb_end(out, inner);
    pb_end(out, outer);
}

bool native_histogram_convert(slice message, buffer *out, native_histogram_info *info) {
    uint64_t count = 0, zero_count = 0, sum_bits = 0, threshold_bits = 0, hint = 0;
    int64_t schema = 0;
    bool is_valid = true;
    *info = (native_histogram_info){0};
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        switch (f.tag) {
        case PB_VARINT(NATIVE_COUNT): count = f.number; break;
        case PB_FIXED64(NATIVE_REAL_COUNT): is_valid &= prometheus_to_count(pb_double(f.number), &count); break;
        case PB_FIXED64(NATIVE_SUM): sum_bits = f.number; break;
        case PB_VARINT(NATIVE_SCHEMA): schema = pb_unzigzag(f.number); break;
        case PB_FIXED64(NATIVE_ZERO_THRESHOLD): threshold_bits = f.number; break;
        case PB_VARINT(NATIVE_ZERO_COUNT): zero_count = f.number; break;
        case PB_FIXED64(NATIVE_REAL_ZERO_COUNT):
            is_valid &= prometheus_to_count(pb_double(f.number), &zero_count);
            break;
        case PB_VARINT(NATIVE_RESET_HINT): hint = f.number; break;
        case PB_VARINT(NATIVE_TIME): info->time_ms = (int64_t)f.number; break;
        default: break;
        }
    }
    info->stale = sum_bits == PROMETHEUS_STALE_BITS;
    if (r.broken || info->stale) return !r.broken;

    unsigned shift = 0;
    if (schema < SCHEMA_MIN || schema > SCHEMA_MAX) {
        info->problem = "it is a native histogram with custom buckets; send it as a classic one";
    } else if (hint == HINT_GAUGE) {
        info->problem = "it is a native gauge histogram, which OTLP has no form for";
    } else if (!is_valid || !measure_side(message, positive, &shift) || !measure_side(message, negative, &shift)) {
        info->problem = "its buckets do not match its spans, or hold something other than counts";
    }
    if (info->problem) return true;
    pb_put_fixed64(out, POINT_FIELD_COUNT, count);
    pb_put_fixed64(out, POINT_FIELD_SUM, sum_bits);
    pb_put_varint(out, EXPONENTIAL_SCALE, pb_zigzag(schema - shift));
    pb_put_fixed64(out, EXPONENTIAL_ZERO_COUNT, zero_count);
    pb_put_fixed64(out, EXPONENTIAL_ZERO_THRESHOLD, threshold_bits);
    put_side(message, positive, shift, out, EXPONENTIAL_POSITIVE);
    put_side(message, negative, shift, out, EXPONENTIAL_NEGATIVE);
    return true;
}
