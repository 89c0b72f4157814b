/* Decodes the buckets of histograms and the quantiles of summaries. Repeated numbers may arrive packed, unpacked or in
 * several fields; they leave packed, in one. */
#include <math.h>

#include "codec/otlp/canonical.h"
#include "model/limits.h"

static const message_shape explicit_shape = {
    "a histogram", {{PB_FIXED64(HISTOGRAM_MIN), FIELD_PRESENT}, {PB_FIXED64(HISTOGRAM_MAX), FIELD_PRESENT}}};

static const message_shape exponential_shape = {"an exponential histogram",
                                                {{PB_VARINT(EXPONENTIAL_SCALE), FIELD_PLAIN},
                                                 {PB_FIXED64(EXPONENTIAL_ZERO_COUNT), FIELD_PLAIN},
                                                 {PB_FIXED64(EXPONENTIAL_MIN), FIELD_PRESENT},
                                                 {PB_FIXED64(EXPONENTIAL_MAX), FIELD_PRESENT},
                                                 {PB_FIXED64(EXPONENTIAL_ZERO_THRESHOLD), FIELD_PLAIN}}};

static const message_shape side_shape = {"exponential buckets", {{PB_VARINT(EXPONENTIAL_SIDE_OFFSET), FIELD_PLAIN}}};

static const message_shape quantile_shape = {
    "a quantile", {{PB_FIXED64(QUANTILE_RANK), FIELD_PLAIN}, {PB_FIXED64(QUANTILE_VALUE), FIELD_PLAIN}}};

static const message_shape summary_shape = {"a summary",
                                            {{PB_LEN(SUMMARY_QUANTILES), FIELD_MESSAGES, .inner = &quantile_shape}}};

/* Fills `out` with a uint64_t for each number. `tag` is that of an unpacked one. */
static bool read_numbers(decoder *d, slice message, uint32_t tag, buffer *out) {
    buffer_clear(out);
    bool fixed = tag == PB_FIXED64(tag >> 3);
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == tag) BUFFER_PUSH(out, f.number);
        pb_reader packed = pb_open(f.tag == PB_LEN(tag >> 3) ? f.bytes : SLICE(""));
        while (pb_more(&packed) && BUFFER_COUNT(out, uint64_t) <= LIMIT_BUCKETS) {
            uint64_t number = fixed ? pb_read_fixed(&packed, 8) : pb_read_varint(&packed);
            BUFFER_PUSH(out, number);
        }
        if (packed.broken) pb_break(&r);
        if (BUFFER_COUNT(out, uint64_t) > LIMIT_BUCKETS)
            return error_fail(d->err, ERR_LIMIT, "more than %d buckets in one histogram", LIMIT_BUCKETS);
    }
    if (r.broken) return decoder_malformed(d, "a histogram's buckets");
    if (out->failed) return decoder_no_scratch(d);
    return true;
}

static bool decode_explicit(decoder *d, slice message, const char **problem) {
    if (!read_numbers(d, message, PB_FIXED64(HISTOGRAM_COUNTS), &d->counts) ||
        !read_numbers(d, message, PB_FIXED64(HISTOGRAM_BOUNDS), &d->bounds))
        return false;
    size_t counts = BUFFER_COUNT(&d->counts, uint64_t), bounds = BUFFER_COUNT(&d->bounds, uint64_t);
    if (counts != bounds + 1 && counts + bounds > 0) *problem = "it does not have one more bucket count than bounds";
    const uint64_t *bound = BUFFER_ITEMS(&d->bounds, uint64_t);
    for (size_t i = 0; i < bounds; i++) {
        if (isnan(pb_double(bound[i])) || (i > 0 && pb_double(bound[i]) <= pb_double(bound[i - 1])))
            *problem = "its bucket bounds do not increase";
    }
    if (counts) pb_put_bytes(&d->encoded, HISTOGRAM_COUNTS, buffer_slice(&d->counts));
    if (bounds) pb_put_bytes(&d->encoded, HISTOGRAM_BOUNDS, buffer_slice(&d->bounds));
    return canonical_fields(d, message, &explicit_shape);
}

static bool decode_side(decoder *d, slice message, uint32_t number) {
    slice side = SLICE("");
    value_walk parts = value_walk_field(message, number);
    for (slice part; value_next_message(&parts, &part);) {
        if (!decoder_merge(d, &side, part)) return false;
    }
    if (!read_numbers(d, side, PB_VARINT(EXPONENTIAL_SIDE_COUNTS), &d->counts)) return false;
    const uint64_t *counts = BUFFER_ITEMS(&d->counts, uint64_t);
    size_t size = BUFFER_COUNT(&d->counts, uint64_t);
    while (size && counts[size - 1] == 0) size--; /* Python pads to 160. */
    if (size == 0) return true;

    size_t outer = pb_begin(&d->encoded, number);
    if (!canonical_fields(d, side, &side_shape)) return false;
    size_t inner = pb_begin(&d->encoded, EXPONENTIAL_SIDE_COUNTS);
    for (size_t i = 0; i < size; i++) pb_write_varint(&d->encoded, counts[i]);
    pb_end(&d->encoded, inner);
    pb_end(&d->encoded, outer);
    return true;
}

bool decode_buckets(decoder *d, metric_type type, slice point_message, const char **problem) {
    if (type == METRIC_HISTOGRAM) return decode_explicit(d, point_message, problem);
    if (type == METRIC_SUMMARY) return canonical_fields(d, point_message, &summary_shape);
    return canonical_fields(d, point_message, &exponential_shape) &&
           decode_side(d, point_message, EXPONENTIAL_POSITIVE) && decode_side(d, point_message, EXPONENTIAL_NEGATIVE);
}
