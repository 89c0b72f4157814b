#include "codec/prometheus/naming.h"

#include "model/classic.h"

void naming_learn(families *known, project_id project, const series_shape *shape) {
    slice stem = shape->name;
    if (shape->has_bound && classic_take_suffix(&stem, "_bucket")) {
        families_infer(known, project, stem, FAMILY_HISTOGRAM);
    } else if (shape->has_quantile || classic_take_suffix(&stem, "_sum")) {
        families_infer(known, project, stem, FAMILY_SUMMARY);
    }
}

/* A unit is part of what tells series apart. The name comes first, so that the unit seldom changes with metadata. */
static slice unit_of(slice name, slice declared) {
    static const struct {
        const char *suffix, *unit;
    } units[] = {{"_seconds", "s"}, {"_milliseconds", "ms"}, {"_microseconds", "us"}, {"_nanoseconds", "ns"},
                 {"_bytes", "By"},  {"_ratio", "1"},         {"_percent", "%"},       {"_celsius", "Cel"},
                 {"_hertz", "Hz"},  {"_volts", "V"},         {"_joules", "J"},        {"_watts", "W"}};
    if (!classic_take_suffix(&name, "_total")) classic_take_suffix(&name, "_sum");
    for (size_t i = 0; i < COUNT(units); i++) {
        if (classic_take_suffix(&name, units[i].suffix)) return slice_of(units[i].unit);
    }
    return declared;
}

static metric described(slice name, metric_type type, family by) {
    return (metric){.name = name, .unit = unit_of(name, by.unit), .description = by.help, .type = type};
}

static bool has_parts(family f) { return f.type == FAMILY_HISTOGRAM || f.type == FAMILY_SUMMARY; }

/* The node exporter passes these on from the kernel without a type. */
static bool is_kernel_counter(slice name) {
    static const char *const prefixes[] = {"node_vmstat_pg", "node_vmstat_pswp", "node_vmstat_oom_kill",
                                           "node_netstat_"};
    static const char *const settings[] = {"_CurrEstab",    "_Forwarding", "_DefaultTTL", "_MaxConn",
                                           "_RtoAlgorithm", "_RtoMin",     "_RtoMax"};
    bool is_listed = false;
    for (size_t i = 0; i < COUNT(prefixes); i++) is_listed |= slice_starts_with(name, slice_of(prefixes[i]));
    for (size_t i = 0; is_listed && i < COUNT(settings); i++) is_listed = !classic_take_suffix(&name, settings[i]);
    return is_listed;
}

bool naming_suggests_counter(slice name) {
    return classic_take_suffix(&name, "_total") || classic_take_suffix(&name, "_sum");
}

bool naming_suggests_gauge(slice name) { return !naming_suggests_counter(name) && unit_of(name, SLICE("")).len > 0; }

family_type naming_known_type(families *known, project_id project, slice name) {
    if (is_kernel_counter(name)) return FAMILY_COUNTER;
    family own = known ? families_find(known, project, name) : (family){0};
    if (!own.is_declared || has_parts(own)) return FAMILY_UNKNOWN;
    return own.type == FAMILY_COUNTER ? FAMILY_COUNTER : FAMILY_GAUGE;
}

metric naming_choose(families *known, project_id project, const series_shape *shape) {
    slice name = shape->name, stem = name;
    family own = families_find(known, project, name);
    if (shape->is_native) return described(name, METRIC_EXPONENTIAL, own);
    if (shape->has_quantile && (own.type == FAMILY_SUMMARY || own.type == FAMILY_UNKNOWN))
        return described(name, METRIC_SUMMARY, own);
    if (is_kernel_counter(name)) return described(name, METRIC_SUM, own);
    if (own.type != FAMILY_UNKNOWN && !has_parts(own))
        return described(name, own.type == FAMILY_COUNTER ? METRIC_SUM : METRIC_GAUGE, own);

    if (shape->has_bound && classic_take_suffix(&stem, "_bucket")) {
        family whole = families_find(known, project, stem);
        bool rises = whole.type != FAMILY_GAUGE_HISTOGRAM;
        return rises ? described(stem, METRIC_HISTOGRAM, whole) : (metric){.name = name, .type = METRIC_GAUGE};
    }
    bool is_count = classic_take_suffix(&stem, "_count");
    if (is_count || classic_take_suffix(&stem, "_sum") || classic_take_suffix(&stem, "_total")) {
        family whole = families_find(known, project, stem); /* OpenMetrics declares a counter without its suffix too. */
        bool is_part = has_parts(whole) || whole.type == FAMILY_COUNTER;
        if (is_count) whole.unit = SLICE("");
        /* Many gauges are called NAME_count. */
        if (!is_count || has_parts(whole)) return described(name, METRIC_SUM, is_part && !own.help.len ? whole : own);
    }
    return described(name, METRIC_GAUGE, own);
}
