/* Decodes one Metric into a row for each of its data points. */
#include "codec/otlp/canonical.h"
#include "codec/otlp/point_layout.h"
#include "model/limits.h"

static const message_shape metric_shape = {"a metric",
                                           {{PB_LEN(METRIC_NAME), FIELD_TEXT},
                                            {PB_LEN(METRIC_DESCRIPTION), FIELD_TEXT},
                                            {PB_LEN(METRIC_UNIT), FIELD_TEXT},
                                            {PB_LEN(METRIC_METADATA), FIELD_IDENTITY}}};

static const message_shape exemplar_shape = {"an exemplar",
                                             {{PB_FIXED64(EXEMPLAR_TIME), FIELD_PLAIN},
                                              {PB_FIXED64(EXEMPLAR_DOUBLE), FIELD_CHOICE},
                                              {PB_LEN(EXEMPLAR_SPAN_ID), FIELD_PLAIN},
                                              {PB_LEN(EXEMPLAR_TRACE_ID), FIELD_PLAIN},
                                              {PB_FIXED64(EXEMPLAR_INT), FIELD_CHOICE},
                                              {PB_LEN(EXEMPLAR_ATTRIBUTES), FIELD_ATTRIBUTES}}};

/* A metric from one source. */
typedef struct {
    metric metric;
    hash128 id;
    const char *problem; /* Why all of its points are refused, or NULL. */
} stream;

typedef struct {
    uint64_t time_ns;
    slice attributes; /* The part of the message from its first attribute to its last. */
    point_extra extra;
    bool has_exemplars;
} point_fields;

/* Finds the member of the `data` oneof; `*type` is 0 if there is none. */
static bool find_data(decoder *d, slice message, uint32_t *type, slice *data) {
    *type = 0;
    *data = SLICE("");
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (!metric_is_data_tag(f.tag)) continue;
        if (f.tag != PB_LEN(*type)) *data = SLICE("");
        *type = f.tag >> 3;
        if (!decoder_merge(d, data, f.bytes)) return false;
    }
    if (r.broken) return decoder_malformed(d, "a metric");
    return true;
}

bool decode_metric_count(decoder *d, slice message, size_t *points) {
    uint32_t type;
    slice data;
    if (!find_data(d, message, &type, &data)) return false;
    pb_reader r = pb_open(data);
    for (pb_field f; pb_next(&r, &f);) *points += f.tag == PB_LEN(METRIC_DATA_POINTS);
    if (r.broken) return decoder_malformed(d, "a metric");
    return true;
}

/* Makes the stream for the metric that is in d->encoded. */
static bool add_stream(decoder *d, dictionary_entry *entry) {
    slice encoded;
    if (!canonical_keep(d, &d->known->pool->memory, &encoded)) return false;
    stream *added = ARENA_NEW(&d->known->pool->memory, stream);
    if (!added) return decoder_no_pool_memory(d);
    entry->item = added;
    const metric *m = &added->metric;
    metric_init(&added->metric, encoded);
    added->id = series_metric_id(d->source, m);
    if (m->type != METRIC_GAUGE && m->type != METRIC_SUMMARY && !m->temporality)
        added->problem = "its temporality is neither delta nor cumulative";
    if (m->name.len == 0) added->problem = "its metric has no name";
    if (m->name.len > LIMIT_METRIC_NAME_BYTES || m->unit.len > LIMIT_METRIC_NAME_BYTES)
        added->problem = "its metric's name or unit is longer than 1024 bytes";
    return true;
}

static bool open_stream(decoder *d, slice message, metric_type type, slice data, const stream **out) {
    uint64_t temporality = 0, monotonic = 0;
    bool has_temporality = type != METRIC_GAUGE && type != METRIC_SUMMARY;
    pb_reader r = pb_open(has_temporality ? data : SLICE(""));
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_VARINT(METRIC_DATA_TEMPORALITY)) temporality = f.number;
        if (f.tag == PB_VARINT(METRIC_DATA_MONOTONIC) && type == METRIC_SUM) monotonic = f.number;
    }
    if (temporality != TEMPORALITY_DELTA && temporality != TEMPORALITY_CUMULATIVE) temporality = TEMPORALITY_NONE;

    if (!canonical_fields(d, message, &metric_shape)) return false;
    size_t begun = pb_begin(&d->encoded, type);
    if (temporality) pb_put_varint(&d->encoded, METRIC_DATA_TEMPORALITY, temporality);
    if (monotonic) pb_put_varint(&d->encoded, METRIC_DATA_MONOTONIC, 1);
    pb_end(&d->encoded, begun);
    if (d->encoded.failed) return decoder_no_scratch(d);
    dictionary_entry *entry = dictionary_find(d->known, d->source, buffer_slice(&d->encoded));
    if (!entry) return decoder_no_pool_memory(d);
    if (!entry->item && !add_stream(d, entry)) return false;
    buffer_clear(&d->encoded);
    *out = entry->item;
    return true;
}

static bool read_fields(decoder *d, const metric *m, slice message, point *p, point_fields *fields) {
    const point_layout layout = point_layout_of(m->type);
    bool is_number = metric_is_number(m);
    pb_reader r = pb_open(message);
    const char *field_start = (const char *)r.at;
    for (pb_field f; pb_next(&r, &f); field_start = (const char *)r.at) {
        if (f.tag == PB_LEN(layout.attributes)) {
            if (!fields->attributes.ptr) fields->attributes.ptr = field_start;
            fields->attributes.len = (size_t)((const char *)r.at - fields->attributes.ptr);
        } else if (f.tag == PB_FIXED64(POINT_FIELD_TIME)) {
            fields->time_ns = f.number;
        } else if (f.tag == PB_FIXED64(POINT_FIELD_START)) {
            p->start_ns = (int64_t)f.number;
        } else if (f.tag == (is_number ? PB_FIXED64(POINT_FIELD_DOUBLE) : PB_FIXED64(POINT_FIELD_SUM))) {
            p->value = value_of_double(pb_double(f.number));
        } else if (is_number && f.tag == PB_FIXED64(POINT_FIELD_INT)) {
            p->value = value_of_int((int64_t)f.number);
        } else if (!is_number && f.tag == PB_FIXED64(POINT_FIELD_COUNT)) {
            fields->extra.count = f.number;
        } else if (f.tag == PB_VARINT(layout.flags)) {
            fields->extra.flags = (uint32_t)f.number;
        } else if (f.tag == PB_LEN(layout.exemplars)) {
            fields->has_exemplars = true;
        }
    }
    /* A summary's sum is not optional, so a sum of zero is left off the wire. */
    if (m->type == METRIC_SUMMARY && p->value.type == VALUE_EMPTY) p->value = value_of_double(0);
    if (r.broken) return decoder_malformed(d, "a data point");
    return true;
}

static bool find_series(decoder *d, const stream *from, slice wire, dictionary_entry **out) {
    dictionary_entry *entry = dictionary_find(d->known, from, wire);
    *out = entry;
    if (!entry) return decoder_no_pool_memory(d);
    if (!entry->item) {
        arena *memory = &d->known->pool->memory;
        slice attributes;
        if (!canonical_pairs(d, wire, point_layout_of(from->metric.type).attributes, 1, true) ||
            !canonical_keep(d, memory, &attributes))
            return false;
        series added = {.id = series_id(from->id, attributes),
                        .source = d->source,
                        .metric = &from->metric,
                        .attributes = attributes};
        entry->item = arena_dup(memory, &added, sizeof added);
        if (!entry->item) return decoder_no_pool_memory(d);
    }
    return true;
}

static bool keep_extra(decoder *d, const metric *m, slice message, point_fields *fields, point *p,
                       const char **problem) {
    point_extra *extra = &fields->extra;
    if (!metric_is_number(m)) {
        const char *flaw = NULL;
        if (!decode_buckets(d, m->type, message, &flaw)) return false;
        if (flaw) buffer_clear(&d->encoded);
        if (flaw && !(extra->flags & POINT_NO_VALUE)) *problem = flaw;
        if (!canonical_keep(d, &d->rows->memory, &extra->buckets)) return false;
    }
    value_walk exemplars =
        value_walk_field(fields->has_exemplars ? message : SLICE(""), point_layout_of(m->type).exemplars);
    for (slice exemplar; value_next_message(&exemplars, &exemplar);) {
        if (!canonical_message(d, 1, exemplar, &exemplar_shape)) return false;
    }
    if (!canonical_keep(d, &d->rows->memory, &extra->exemplars)) return false;
    p->extra = arena_dup(&d->rows->memory, extra, sizeof *extra);
    if (!p->extra) return decoder_no_rows_memory(d);
    return true;
}

static bool decode_point(decoder *d, const stream *from, slice message) {
    const metric *m = &from->metric;
    point *p = &d->rows->points[d->rows->count];
    *p = (point){0};
    point_fields fields = {0};
    dictionary_entry *entry;
    if (!read_fields(d, m, message, p, &fields) || !find_series(d, from, fields.attributes, &entry)) return false;
    p->series = entry->item;

    const char *problem = from->problem;
    if ((!metric_is_number(m) || fields.extra.flags || fields.has_exemplars) &&
        !keep_extra(d, m, message, &fields, p, &problem))
        return false;
    if (metric_is_number(m) && p->value.type == VALUE_EMPTY && !(fields.extra.flags & POINT_NO_VALUE))
        problem = "it has no value";
    if (problem) return decoder_refuse(d, OTLP_BAD_POINT, m->name, problem);
    if (fields.time_ns == 0) return decoder_refuse(d, OTLP_NO_TIME, m->name, "it has no time");
    p->time_ns = (int64_t)fields.time_ns;
    if (UNLIKELY(entry->admitted != d->report_key)) return decoder_accept_series(d, fields.time_ns, entry);
    return decoder_accept(d, fields.time_ns, m->name);
}

bool decode_metric(decoder *d, slice message) {
    uint32_t type;
    slice data;
    const stream *from;
    if (!find_data(d, message, &type, &data)) return false;
    if (type == 0) return true;
    if (!open_stream(d, message, type, data, &from)) return false;
    pb_reader r = pb_open(data);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_LEN(METRIC_DATA_POINTS) && !decode_point(d, from, f.bytes)) return false;
    }
    return true;
}
