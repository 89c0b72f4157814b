/* Two passes: the first learns all that the request says of types, and the second writes. Series stay in their order,
 * and neighbours that have the same target or metric share its message. */
#include "codec/prometheus/convert.h"

#include <stdio.h>

#include "base/units.h"
#include "base/utf8.h"
#include "codec/otlp/fields.h"
#include "codec/otlp/point_layout.h"
#include "codec/prometheus/internal.h"
#include "codec/prometheus/naming.h"
#include "codec/prometheus/native_histogram.h"
#include "model/classic.h"

/* The field numbers of remote write. */
enum { WRITE_SERIES = 1, WRITE_METADATA = 3, WRITE_V2_SYMBOLS = 4, WRITE_V2_SERIES = 5 };
enum { SERIES_LABELS = 1, SERIES_SAMPLES = 2, SERIES_EXEMPLARS = 3, SERIES_HISTOGRAMS = 4 };
enum { LABEL_NAME = 1, LABEL_VALUE = 2 };
enum { SAMPLE_VALUE = 1, SAMPLE_TIME = 2 };
enum { WRITE_EXEMPLAR_LABELS = 1, WRITE_EXEMPLAR_VALUE = 2, WRITE_EXEMPLAR_TIME = 3 };
enum { METADATA_TYPE = 1, METADATA_NAME = 2, METADATA_HELP = 4, METADATA_UNIT = 5 };

/* The field numbers of OTLP that only this file needs. */
enum { RESOURCE_ATTRIBUTES = 1, SCOPE_NAME = 1 };

#define NAME_SHOWN_MAX 120

typedef struct {
    slice message;
    series_shape shape;
    slice job, instance;
    double quantile;
} time_series;

typedef struct {
    project_id project;
    families *known;
    size_t max_bytes;
    buffer *out;
    prometheus_omissions *omitted;
    error *err;

    bool is_open;
    time_series last; /* The series whose resource and metric are open. */
    size_t resource_at, scope_at, metric_at, data_at;
    metric_type type;
    buffer attributes; /* The labels of the current series, as fields of a data point. */
} converter;

#define malformed(c, what) error_fail((c)->err, ERR_INVALID, "malformed protobuf in %s of remote write 1.0", what)

/* Reading */

static bool read_label(slice message, slice *name, slice *text) {
    *name = *text = SLICE("");
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_LEN(LABEL_NAME)) *name = f.bytes;
        if (f.tag == PB_LEN(LABEL_VALUE)) *text = f.bytes;
    }
    return !r.broken;
}

/* Where a label goes if it is not an attribute of the points, or NULL. */
static slice *place_of(time_series *s, slice name) {
    if (slice_equal(name, SLICE("__name__"))) return &s->shape.name;
    if (slice_equal(name, SLICE("job"))) return &s->job;
    return slice_equal(name, SLICE("instance")) ? &s->instance : NULL;
}

static bool read_series(converter *c, slice message, time_series *s) {
    *s = (time_series){.message = message};
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        s->shape.is_native |= f.tag == PB_LEN(SERIES_HISTOGRAMS);
        if (f.tag != PB_LEN(SERIES_LABELS)) continue;
        slice name, text;
        if (!read_label(f.bytes, &name, &text)) return malformed(c, "a label");
        slice *place = place_of(s, name);
        if (place) {
            *place = text;
        } else if (slice_equal(name, SLICE(CLASSIC_BOUND))) {
            s->shape.has_bound = classic_parse_number(text, &(double){0});
        } else if (slice_equal(name, SLICE(CLASSIC_QUANTILE))) {
            s->shape.has_quantile = classic_parse_number(text, &s->quantile) && s->quantile >= 0 && s->quantile <= 1;
        }
    }
    if (r.broken) return malformed(c, "a series");
    return true;
}

static bool learn_metadata(converter *c, slice message) {
    family declaration = {0};
    slice name = SLICE("");
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_VARINT(METADATA_TYPE) && f.number < FAMILY_TYPE_COUNT) declaration.type = (family_type)f.number;
        if (f.tag == PB_LEN(METADATA_NAME)) name = f.bytes;
        if (f.tag == PB_LEN(METADATA_HELP)) declaration.help = f.bytes;
        if (f.tag == PB_LEN(METADATA_UNIT)) declaration.unit = f.bytes;
    }
    if (r.broken) return malformed(c, "the metadata");
    families_declare(c->known, c->project, name, declaration);
    return true;
}

static bool learn(converter *c, slice request) {
    series_shape last = {0};
    pb_reader r = pb_open(request);
    for (pb_field f; pb_next(&r, &f);) {
        /* Version 2.0 has other field numbers on purpose, and would pass for an empty request. */
        if (f.tag == PB_LEN(WRITE_V2_SYMBOLS) || f.tag == PB_LEN(WRITE_V2_SERIES))
            return error_fail(c->err, ERR_UNSUPPORTED, PROMETHEUS_V2_MESSAGE);
        if (f.tag == PB_LEN(WRITE_METADATA) && !learn_metadata(c, f.bytes)) return false;
        if (f.tag != PB_LEN(WRITE_SERIES)) continue;
        time_series s;
        if (!read_series(c, f.bytes, &s)) return false;
        if (!series_shape_equal(&s.shape, &last)) naming_learn(c->known, c->project, &s.shape);
        last = s.shape;
    }
    if (r.broken) return malformed(c, "the request");
    return true;
}

/* Resources and metrics */

/* To Prometheus an empty label is no label. */
static void put_label(buffer *out, uint32_t number, slice name, slice text) {
    if (name.len && text.len) value_put_pair(out, number, name, value_of_string(text));
}

static void open_resource(converter *c, const time_series *s) {
    c->resource_at = pb_begin(c->out, REQUEST_RESOURCES);
    size_t head = pb_begin(c->out, GROUP_HEAD);
    put_label(c->out, RESOURCE_ATTRIBUTES, SLICE("service.name"), s->job);
    put_label(c->out, RESOURCE_ATTRIBUTES, SLICE("service.instance.id"), s->instance);
    put_label(c->out, RESOURCE_ATTRIBUTES, SLICE("job"), s->job);
    put_label(c->out, RESOURCE_ATTRIBUTES, SLICE("instance"), s->instance);
    pb_end(c->out, head);
    c->scope_at = pb_begin(c->out, GROUP_ITEMS);
    head = pb_begin(c->out, GROUP_HEAD);
    pb_put_bytes(c->out, SCOPE_NAME, SLICE(CLASSIC_SCOPE));
    pb_end(c->out, head);
}

static void open_metric(converter *c, const time_series *s) {
    metric m = naming_choose(c->known, c->project, &s->shape);
    c->type = m.type;
    c->metric_at = pb_begin(c->out, GROUP_ITEMS);
    pb_put_bytes(c->out, METRIC_NAME, m.name);
    pb_put_bytes(c->out, METRIC_DESCRIPTION, m.description);
    pb_put_bytes(c->out, METRIC_UNIT, m.unit);
    /* A bucket is a gauge only where its histogram was declared to be of gauges. */
    if (m.type == METRIC_GAUGE && !s->shape.has_bound &&
        families_find(c->known, c->project, m.name).type == FAMILY_UNKNOWN)
        put_label(c->out, METRIC_METADATA, SLICE(CLASSIC_TYPE_KEY), SLICE(CLASSIC_UNTYPED));
    c->data_at = pb_begin(c->out, m.type);
    if (m.type != METRIC_GAUGE && m.type != METRIC_SUMMARY)
        pb_put_varint(c->out, METRIC_DATA_TEMPORALITY, TEMPORALITY_CUMULATIVE);
    if (m.type == METRIC_SUM) pb_put_varint(c->out, METRIC_DATA_MONOTONIC, true);
}

static void close_metric(converter *c, bool and_resource) {
    pb_end(c->out, c->data_at);
    pb_end(c->out, c->metric_at);
    if (!and_resource) return;
    pb_end(c->out, c->scope_at);
    pb_end(c->out, c->resource_at);
}

static void enter_series(converter *c, const time_series *s) {
    bool same_target = c->is_open && slice_equal(s->job, c->last.job) && slice_equal(s->instance, c->last.instance);
    bool same_metric = same_target && series_shape_equal(&s->shape, &c->last.shape);
    if (c->is_open && !same_metric) close_metric(c, !same_target);
    if (!same_target) open_resource(c, s);
    if (!same_metric) open_metric(c, s);
    c->is_open = true;
    c->last = *s;

    buffer_clear(&c->attributes);
    value_walk labels = value_walk_field(s->message, SERIES_LABELS);
    for (slice label, name, text; value_next_message(&labels, &label) && read_label(label, &name, &text);) {
        if (!place_of(&c->last, name)) put_label(&c->attributes, point_layout_of(c->type).attributes, name, text);
    }
}

/* Points */

/* The decoder refuses the times that stand in for those out of range. */
static uint64_t to_ns(int64_t time_ms) {
    if (time_ms <= 0) return 0;
    if (time_ms > INT64_MAX / MILLISECOND_NS) return UINT64_MAX;
    return (uint64_t)(time_ms * MILLISECOND_NS);
}

static void end_point(converter *c, size_t begun, int64_t time_ms, bool is_gap) {
    buffer_append(c->out, buffer_slice(&c->attributes));
    pb_put_fixed64(c->out, POINT_FIELD_TIME, to_ns(time_ms));
    if (is_gap) pb_put_varint(c->out, point_layout_of(c->type).flags, POINT_NO_VALUE);
    pb_end(c->out, begun);
}

static void omit(converter *c, const char *problem) {
    c->omitted->count++;
    if (c->omitted->count > 1) return;
    snprintf(c->omitted->message, sizeof c->omitted->message, "sample of \"%.*s\": %s",
             SLICE_ARGS(utf8_truncate(c->last.shape.name, NAME_SHOWN_MAX)), problem);
}

static bool put_sample(converter *c, slice message) {
    uint64_t bits = 0, count = 0;
    int64_t time_ms = 0;
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_FIXED64(SAMPLE_VALUE)) bits = f.number;
        if (f.tag == PB_VARINT(SAMPLE_TIME)) time_ms = (int64_t)f.number;
    }
    if (r.broken) return malformed(c, "a sample");
    /* A summary that has seen nothing lately has NaN for a quantile. */
    bool is_number = c->type == METRIC_GAUGE || c->type == METRIC_SUM;
    bool is_gap = is_number ? bits == PROMETHEUS_STALE_BITS : isnan(pb_double(bits));
    if (!is_gap && c->type == METRIC_EXPONENTIAL) {
        omit(c, "its series has both numbers and native histograms");
        return true;
    }
    if (!is_gap && c->type == METRIC_HISTOGRAM && !prometheus_to_count(pb_double(bits), &count)) {
        omit(c, "it is a bucket, and its value is not a count");
        return true;
    }

    size_t begun = pb_begin(c->out, METRIC_DATA_POINTS);
    if (!is_gap && is_number) pb_put_fixed64(c->out, POINT_FIELD_DOUBLE, bits);
    if (!is_gap && c->type == METRIC_HISTOGRAM) pb_put_fixed64(c->out, POINT_FIELD_COUNT, count);
    if (!is_gap && c->type == METRIC_SUMMARY) {
        size_t quantile = pb_begin(c->out, SUMMARY_QUANTILES);
        pb_put_double(c->out, QUANTILE_RANK, c->last.quantile);
        pb_put_fixed64(c->out, QUANTILE_VALUE, bits);
        pb_end(c->out, quantile);
    }
    end_point(c, begun, time_ms, is_gap);
    return true;
}

static bool put_native(converter *c, slice message) {
    native_histogram_info info;
    size_t before = c->out->len, begun = pb_begin(c->out, METRIC_DATA_POINTS);
    if (!native_histogram_convert(message, c->out, &info)) return malformed(c, "a native histogram");
    if (info.problem) {
        c->out->len = before;
        omit(c, info.problem);
    } else {
        end_point(c, begun, info.time_ms, info.stale);
    }
    return true;
}

/* Writes the label as an id of `size` bytes if it is one, under any of its usual names. Jaeger's trace ids are half as
 * long as OTLP's. */
static bool put_id(buffer *out, uint32_t number, slice name, slice text, const char *const spellings[2], size_t size) {
    char id[16] = {0};
    size_t given = text.len == size ? size / 2 : size;
    if (!slice_equal_nocase(name, slice_of(spellings[0])) && !slice_equal_nocase(name, slice_of(spellings[1])))
        return false;
    if (!text_from_hex(text, id + size - given, given)) return false;
    pb_put_bytes(out, number, (slice){id, size});
    return true;
}

/* An exemplar travels apart from its series' samples, so a gap carries it. */
static bool put_exemplar(converter *c, slice message) {
    static const char *const trace_names[] = {"trace_id", "traceid"}, *const span_names[] = {"span_id", "spanid"};
    uint32_t number = point_layout_of(c->type).exemplars;
    if (number == 0) {
        omit(c, "it is an exemplar of a quantile, which OTLP has no place for");
        return true;
    }
    uint64_t bits = 0;
    int64_t time_ms = 0;
    size_t begun = pb_begin(c->out, METRIC_DATA_POINTS), exemplar = pb_begin(c->out, number);
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        slice name, text;
        if (f.tag == PB_FIXED64(WRITE_EXEMPLAR_VALUE)) bits = f.number;
        if (f.tag == PB_VARINT(WRITE_EXEMPLAR_TIME)) time_ms = (int64_t)f.number;
        if (f.tag != PB_LEN(WRITE_EXEMPLAR_LABELS)) continue;
        if (!read_label(f.bytes, &name, &text)) return malformed(c, "a label");
        if (!put_id(c->out, EXEMPLAR_TRACE_ID, name, text, trace_names, 16) &&
            !put_id(c->out, EXEMPLAR_SPAN_ID, name, text, span_names, 8))
            put_label(c->out, EXEMPLAR_ATTRIBUTES, name, text);
    }
    pb_put_fixed64(c->out, EXEMPLAR_TIME, to_ns(time_ms));
    pb_put_fixed64(c->out, EXEMPLAR_DOUBLE, bits);
    pb_end(c->out, exemplar);
    end_point(c, begun, time_ms, true);
    if (r.broken) return malformed(c, "an exemplar");
    return true;
}

/* Each point repeats its series' labels, so the result can be far larger than the request. */
static bool check_size(const converter *c) {
    char limit[UNITS_TEXT_MAX];
    if (!buffer_ok(c->out, c->err) || !buffer_ok(&c->attributes, c->err)) return false;
    if (c->out->len <= c->max_bytes) return true;
    return error_fail(c->err, ERR_LIMIT, "as OTLP the request is past the limit of %s; lower max_samples_per_send",
                      units_format_size(limit, c->max_bytes));
}

static bool put_series(converter *c, slice message) {
    time_series s;
    if (!read_series(c, message, &s)) return false;
    enter_series(c, &s);
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_LEN(SERIES_SAMPLES) && !put_sample(c, f.bytes)) return false;
        if (f.tag == PB_LEN(SERIES_HISTOGRAMS) && !put_native(c, f.bytes)) return false;
        if (f.tag == PB_LEN(SERIES_EXEMPLARS) && !put_exemplar(c, f.bytes)) return false;
        if (!check_size(c)) return false;
    }
    return true;
}

bool prometheus_convert(slice request, project_id project, families *known, size_t max_bytes, buffer *out,
                        prometheus_omissions *omitted, error *err) {
    *omitted = (prometheus_omissions){0};
    converter c = {
        .project = project,
        .known = known,
        .max_bytes = max_bytes,
        .out = out,
        .omitted = omitted,
        .err = err,
        .attributes.account = out->account,
    };
    bool ok = learn(&c, request);
    value_walk all = value_walk_field(request, WRITE_SERIES);
    for (slice message; ok && value_next_message(&all, &message);) ok = put_series(&c, message);
    if (ok && c.is_open) close_metric(&c, true);
    ok = ok && check_size(&c);
    buffer_free(&c.attributes);
    return ok;
}
