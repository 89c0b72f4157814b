#include "model/metric.h"

void metric_init(metric *m, slice encoded) {
    *m = (metric){.encoded = encoded, .type = METRIC_GAUGE};
    pb_reader r = pb_open(encoded);
    for (pb_field f; pb_next(&r, &f);) {
        switch (f.tag) {
        case PB_LEN(METRIC_NAME): m->name = f.bytes; break;
        case PB_LEN(METRIC_DESCRIPTION): m->description = f.bytes; break;
        case PB_LEN(METRIC_UNIT): m->unit = f.bytes; break;
        default:
            if (!metric_is_data_tag(f.tag)) break;
            m->type = f.tag >> 3;
            m->temporality = (metric_temporality)value_field(f.bytes, PB_VARINT(METRIC_DATA_TEMPORALITY)).number;
            m->monotonic = value_field(f.bytes, PB_VARINT(METRIC_DATA_MONOTONIC)).number;
        }
    }
}

const char *metric_type_name(metric_type type) {
    switch (type) {
    case METRIC_SUM: return "sum";
    case METRIC_HISTOGRAM: return "histogram";
    case METRIC_EXPONENTIAL: return "exponential_histogram";
    case METRIC_SUMMARY: return "summary";
    case METRIC_GAUGE: break;
    }
    return "gauge";
}

hash128 series_metric_id(const source *from, const metric *m) {
    uint64_t form = (uint64_t)m->type | (uint64_t)m->temporality << 8 | (uint64_t)m->monotonic << 16;
    hash128 parts[] = {from->id, hash_wide(m->name), hash_wide(m->unit), {form, 0}};
    return hash_wide(SLICE_OF_OBJECT(parts));
}

hash128 series_id(hash128 stream_id, slice attributes) {
    hash128 parts[] = {stream_id, hash_wide(attributes)};
    return hash_wide(SLICE_OF_OBJECT(parts));
}
