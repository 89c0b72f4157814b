#include "store/clickhouse/read/series_definition.h"

ch_statement ch_select_definitions(const ch_scan_state *state) {
    ch_statement s = ch_select(state);
    ch_sql(&s, "stream, series, source_bytes, metric_bytes, attributes");
    ch_put_from(state, &s, CH_TABLE_SERIES);
    ch_put_days(state, &s);
    return s;
}

bool ch_read_definition(pb_reader *from, ch_series_definition *out) {
    ch_copy(from, &out->key, sizeof out->key);
    slice source_bytes = pb_read_bytes(from);
    slice metric_bytes = pb_read_bytes(from);
    slice attributes = pb_read_bytes(from);
    if (from->broken) return false;
    source_init(&out->source, source_bytes);
    metric_init(&out->metric, metric_bytes);
    out->series = (series){.id = series_id(series_metric_id(&out->source, &out->metric), attributes),
                           .source = &out->source,
                           .metric = &out->metric,
                           .attributes = attributes};
    return true;
}
