#include "alerts/evaluation/quantity.h"

#include <math.h>

#define UNIT_MAX_BYTES 24
/* A share of 1. OpenTelemetry's "1" is also the unit of plain counts. */
#define RATIO "ratio"

typedef struct {
    const char *name;
    double size;
} multiple;

/* What senders write, in milliseconds and in bytes. Each list ends without a name. */
static const multiple sent_times[] = {
    {"ns", 1e-6}, {"nanoseconds", 1e-6}, {"us", 1e-3}, {"microseconds", 1e-3},
    {"ms", 1},    {"milliseconds", 1},   {"s", 1e3},   {"seconds", 1e3},
    {"min", 6e4}, {"h", 36e5},           {"d", 864e5}, {0},
};
static const multiple sent_sizes[] = {
    {"By", 1},    {"bytes", 1}, {"KiBy", 0x1p10}, {"MiBy", 0x1p20}, {"GiBy", 0x1p30},
    {"kBy", 1e3}, {"KBy", 1e3}, {"MBy", 1e6},     {"GBy", 1e9},     {0},
};
/* What people read, from the smallest. */
static const multiple shown_times[] = {
    {"ns", 1e-6}, {"\u00b5s", 1e-3}, {"ms", 1}, {"s", 1e3}, {"min", 6e4}, {"h", 36e5}, {"d", 864e5}, {0},
};
static const multiple shown_sizes[] = {
    {"B", 1}, {"KB", 0x1p10}, {"MB", 0x1p20}, {"GB", 0x1p30}, {"TB", 0x1p40}, {"PB", 0x1p50}, {0},
};

/* Prometheus puts the unit at the end of the name. */
static slice unit_in_name(slice name) {
    static const char *const endings[] = {"_seconds", "_milliseconds", "_microseconds", "_nanoseconds",
                                          "_bytes",   "_percent",      "_ratio"};
    if (slice_ends_with(name, SLICE("_total"))) {
        name.len -= strlen("_total");
    } else if (slice_ends_with(name, SLICE("_sum"))) {
        name.len -= strlen("_sum");
    }
    for (size_t i = 0; i < COUNT(endings); i++) {
        if (slice_ends_with(name, slice_of(endings[i]))) return slice_of(endings[i] + 1);
    }
    return SLICE("");
}

slice quantity_unit_of(const metric_options *asked) {
    metric_agg agg = asked->agg;
    bool counts_observations = asked->is_distribution && (agg == AGG_RATE || agg == AGG_INCREASE || agg == AGG_LAST);
    if (agg == AGG_COUNT || counts_observations) return SLICE("");
    slice unit = asked->unit.len ? asked->unit : unit_in_name(asked->name);
    if (slice_equal(unit, SLICE("1"))) {
        bool is_share = slice_contains(asked->name, SLICE("utilization")) || slice_ends_with(asked->name, SLICE(RATIO));
        return is_share ? SLICE(RATIO) : SLICE("");
    }
    /* Braces hold a remark, as in "{request}/s". */
    if (slice_starts_with(unit, SLICE("{"))) slice_next(&unit, '}', &(slice){0});
    return unit.len <= UNIT_MAX_BYTES ? unit : SLICE("");
}

/* Returns the size of the multiple with this name, or 0 if the list lacks it. */
static double size_of(const multiple *list, slice name) {
    while (list->name && !slice_equal(name, slice_of(list->name))) list++;
    return list->size;
}

static void put_rounded(buffer *out, double number) {
    buffer_printf(out, fabs(number) >= 100 && fabs(number) < 1e15 ? "%.0f" : "%.3g", number);
}

static void put_exact(buffer *out, double number) { buffer_printf(out, "%.15g", number); }

/* Appends the number in the largest multiple of which it is at least 1, once it is rounded. */
static void put_scaled(buffer *out, double number, const multiple *list) {
    double magnitude = number == 0 ? 1 : fabs(number);
    while (list[1].name && magnitude >= list[1].size * 0.9995) list++;
    put_rounded(out, number / list->size);
    buffer_printf(out, " %s", list->name);
}

static void put_quantity(buffer *out, double number, slice unit, bool is_rate, void (*put_number)(buffer *, double)) {
    int per_second = is_rate;
    if (slice_ends_with(unit, SLICE("/s"))) {
        unit.len -= strlen("/s");
        per_second++;
    }
    double ms = size_of(sent_times, unit), bytes = size_of(sent_sizes, unit);
    if (ms != 0 && per_second == 1) { /* Time spent in each second, as of a processor, is a share of that second. */
        put_number(out, number * ms / 10);
        buffer_byte(out, '%');
        return;
    }
    if (ms != 0) {
        put_scaled(out, number * ms, shown_times);
    } else if (bytes != 0) {
        put_scaled(out, number * bytes, shown_sizes);
    } else if (slice_equal(unit, SLICE(RATIO))) {
        put_number(out, 100 * number);
        buffer_byte(out, '%');
    } else if (slice_equal(unit, SLICE("%")) || slice_equal(unit, SLICE("percent"))) {
        put_number(out, number);
        buffer_byte(out, '%');
    } else {
        put_number(out, number);
        if (slice_equal(unit, SLICE("Cel"))) unit = SLICE("\u00b0C");
        if (unit.len && !slice_equal(unit, SLICE("1"))) buffer_printf(out, " %.*s", SLICE_ARGS(unit));
    }
    for (; per_second; per_second--) buffer_text(out, "/s");
}

void quantity_put_value(buffer *out, double number, slice unit, bool is_rate) {
    put_quantity(out, number, unit, is_rate, put_rounded);
}

void quantity_put_bound(buffer *out, double number, slice unit, bool is_rate) {
    put_quantity(out, number, unit, is_rate, put_exact);
}
