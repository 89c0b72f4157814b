/* Turns away a request that would decode, but should not be stored. An ordinary one costs a look at its first item. */
#include "base/units.h"
#include "codec/otlp/decoder.h"
#include "codec/otlp/levels.h"

/* Protobuf skips a field of another type, so one signal can decode as another, into rubbish. The times tell spans from
 * logs. A metric has none and so looks like a span that lacks them, which is refused anyway, but never like a log. */
static signal_kind looks_like(slice item, signal_kind expected) {
    bool has_name = false, has_data = false;
    unsigned timed_as = 0;
    pb_reader r = pb_open(item);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_FIXED64(SPAN_FIELD_START) || f.tag == PB_FIXED64(SPAN_FIELD_END))
            timed_as |= 1U << SIGNAL_SPANS;
        if (f.tag == PB_FIXED64(LOG_FIELD_TIME) || f.tag == PB_FIXED64(LOG_FIELD_OBSERVED))
            timed_as |= 1U << SIGNAL_LOGS;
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
    if (found == expected) return true;
    return error_fail(d->err, ERR_INVALID, "the body holds %s, which belong at %s, but it was sent to %s",
                      signal_name(found), otlp_path(found), otlp_path(expected));
}

/* Returns whether the field holds many rows, and so may be larger than one. */
static bool holds_rows(const decoder *d, request_level level, uint32_t tag) {
    return level != level_of_rows(d->payload->signal) && level_leads_to_rows(level, tag);
}

static bool check_sizes(decoder *d, slice message, request_level level) {
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.bytes.len <= d->options->max_row_bytes) continue;
        if (!holds_rows(d, level, f.tag)) {
            char size[UNITS_TEXT_MAX], limit[UNITS_TEXT_MAX];
            return error_fail(
                d->err, ERR_LIMIT, "one record of %s is larger than the %s that --memory-limit leaves for one",
                units_format_size(size, f.bytes.len), units_format_size(limit, d->options->max_row_bytes));
        }
        if (!check_sizes(d, f.bytes, level_below(level))) return false;
    }
    return true;
}

bool decoder_precheck(decoder *d, slice request) {
    if (d->options->refused_rows) return true; /* A request that is replayed has been acknowledged already. */
    if (!check_signal(d, request)) return false;
    if (d->options->max_row_bytes == 0) return true;
    return check_sizes(d, request, IN_REQUEST);
}
