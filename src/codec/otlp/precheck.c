/* Turns away a request that would decode, but should not be stored. An ordinary one costs a look at its first item. */
#include "base/units.h"
#include "codec/otlp/decoder.h"

enum { LOG_TIME = 1, LOG_OBSERVED = 11, SPAN_START = 7, SPAN_END = 8 };

/* Protobuf skips a field of another type, so one signal can decode as another, into rubbish. The times tell spans from
 * logs. A metric has none and so looks like a span that lacks them, which is refused anyway, but never like a log. */
static signal_kind looks_like(slice item, signal_kind expected) {
    bool has_name = false, has_data = false;
    unsigned timed_as = 0;
    pb_reader r = pb_open(item);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_FIXED64(SPAN_START) || f.tag == PB_FIXED64(SPAN_END)) timed_as |= 1U << SIGNAL_SPANS;
        if (f.tag == PB_FIXED64(LOG_TIME) || f.tag == PB_FIXED64(LOG_OBSERVED)) timed_as |= 1U << SIGNAL_LOGS;
        has_name |= f.tag == PB_LEN(METRIC_NAME);
        has_data |= metric_is_data_tag(f.tag);
    }
    if (r.broken || timed_as & 1U << expected) return expected;
    if (timed_as) return timed_as & 1U << SIGNAL_SPANS ? SIGNAL_SPANS : SIGNAL_LOGS;
    return expected == SIGNAL_LOGS && has_name && has_data ? SIGNAL_METRICS : expected;
}

/* One item of the right signal is enough, so that an odd record costs only itself. */
static bool check_signal(decoder *d, slice request) {
    signal_kind expected = d->payload->signal, found = expected;
    value_walk resources = value_walk_field(request, REQUEST_RESOURCES);
    for (slice resource; value_next_message(&resources, &resource);) {
        value_walk scopes = value_walk_field(resource, GROUP_ITEMS);
        for (slice scope; value_next_message(&scopes, &scope);) {
            value_walk items = value_walk_field(scope, GROUP_ITEMS);
            for (slice item; value_next_message(&items, &item);) {
                found = looks_like(item, expected);
                if (found == expected) return true;
            }
        }
    }
    return found == expected ||
           error_fail(d->err, ERR_INVALID, "the body holds %s, which belong at %s, but it was sent to %s",
                      signal_name(found), otlp_path(found), otlp_path(expected));
}

/* How far inside a request a message is. */
typedef enum { IN_REQUEST, IN_RESOURCE, IN_SCOPE, IN_METRIC, IN_DATA } nesting;

/* Whether the field holds many rows, and so may be larger than one. */
static bool holds_rows(const decoder *d, nesting level, uint32_t tag) {
    switch (level) {
    case IN_REQUEST: return tag == PB_LEN(REQUEST_RESOURCES);
    case IN_RESOURCE: return tag == PB_LEN(GROUP_ITEMS);
    case IN_SCOPE: return tag == PB_LEN(GROUP_ITEMS) && d->payload->signal == SIGNAL_METRICS;
    case IN_METRIC: return metric_is_data_tag(tag);
    default: return false;
    }
}

static bool check_sizes(decoder *d, slice message, nesting level) {
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.bytes.len <= d->options->max_row_bytes) continue;
        if (!holds_rows(d, level, f.tag)) {
            char size[UNITS_TEXT_MAX], limit[UNITS_TEXT_MAX];
            return error_fail(
                d->err, ERR_LIMIT, "one record of %s is larger than the %s that --memory-limit leaves for one",
                units_format_size(size, f.bytes.len), units_format_size(limit, d->options->max_row_bytes));
        }
        if (!check_sizes(d, f.bytes, level + 1)) return false;
    }
    return true;
}

bool decoder_screen(decoder *d, slice request) {
    if (d->options->refused_rows) return true; /* A replay: it has been acknowledged. */
    return check_signal(d, request) && (!d->options->max_row_bytes || check_sizes(d, request, IN_REQUEST));
}
