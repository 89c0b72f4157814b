#include "model/row_identity.h"

static uint64_t hash_attribute(const attribute *a) {
    value v = a->value;
    uint64_t seed = hash_seeded(a->key->name, v.type);
    if (value_has_data(v)) return hash_seeded(value_data(v), seed);
    /* Zero and NaN each have several forms. */
    if (v.type == VALUE_EMPTY || (v.type == VALUE_DOUBLE && !(v.real < 0 || v.real > 0))) return seed;
    return hash_seeded(SLICE_OF_OBJECT(v.integer), seed);
}

hash128 row_identity_of_record(const record *r, signal_kind signal) {
    struct {
        int64_t time_ns, measure;
        hash128 source;
        trace_id trace;
        span_id span;
        uint64_t text, attributes;
    } parts = {.time_ns = r->time_ns,
               .measure = signal == SIGNAL_SPANS ? r->duration_ns : r->severity,
               .source = r->source->id,
               .trace = r->trace,
               .span = r->span,
               .text = hash_bytes(text_at(r->text))};
    for (size_t i = 0; i < r->attribute_count; i++) parts.attributes += hash_attribute(r->attributes[i]);
    return hash_wide(SLICE_OF_OBJECT(parts));
}

hash128 row_identity_of_point(const point *p) {
    struct {
        int64_t time_ns;
        hash128 series;
    } parts = {p->time_ns, p->series->id};
    return hash_wide(SLICE_OF_OBJECT(parts));
}
