#include "store/clickhouse/db/schema.h"

#include "model/words.h"

#define DAY_OF(column) "intDiv(" column ", 86400000000000)"
#define SUMMED(function, type) " SimpleAggregateFunction(" function ", " type ")"

#define PARTICULARS "exception_particulars Array(String) CODEC(ZSTD)"
#define DIMENSIONS "dimensions LowCardinality(String) CODEC(ZSTD)"
/* A question about one attribute that is no dimension reads them all, and zstd would take half of its time. */
#define ATTRIBUTES_CODEC "CODEC(LZ4)"
#define RECORD_COLUMNS(text_type)                                                                                      \
    "project UInt32, time_ns Int64 CODEC(Delta, ZSTD), source UInt64, trace_id FixedString(16), "                      \
    "span_id FixedString(8), flags UInt32, has UInt8, text " text_type ", folded String, "                             \
    "label LowCardinality(String), extra String CODEC(ZSTD), "                                                         \
    "attributes Map(LowCardinality(String), String) " ATTRIBUTES_CODEC ", "                                            \
    "exceptions Array(Tuple(time_ns Int64, issue UInt64, occurrence UInt64, type String, message "                     \
    "String)), " PARTICULARS ", " DIMENSIONS ", "
/* An upgrade puts a column where a new table has it, since a new replica is made from the definitions here, and the
 * Keeper wants its columns in the same order as those of the other replicas. */
#define ADD_COLUMN(definition, after) "ADD COLUMN IF NOT EXISTS " definition " AFTER " after
#define ADD_PARTICULARS ADD_COLUMN(PARTICULARS, "exceptions")
#define RECEIPT "receipt String CODEC(ZSTD)"
#define ARRIVAL "seq UInt64 CODEC(Delta, ZSTD), batch UInt64"
#define RECORD_INDEXES                                                                                                 \
    ", INDEX by_seq seq TYPE minmax GRANULARITY 1"                                                                     \
    ", INDEX by_trace trace_id TYPE bloom_filter(0.001) GRANULARITY 1"
#define BY_TOKEN "by_token " CH_WORDS " TYPE tokenbf_v1(16384, 2, 0) GRANULARITY 1"
/* A retry must send each row to the same shard, so `seq` cannot spread those without a trace. */
#define BY_TRACE "if(empty(trace_id), cityHash64(time_ns, span_id), cityHash64(trace_id))"

#define CELL_COLUMNS "project UInt32, width_s UInt16, start_ns Int64 CODEC(Delta, ZSTD), rows" SUMMED("sum", "UInt64")
#define AGGREGATE_COLUMNS                                                                                              \
    ", last_ns" SUMMED("max", "Int64") " CODEC(ZSTD), keys" SUMMED("groupUniqArrayArray", "Array(String)")
#define LAST_BATCH "last_batch" SUMMED("max", "UInt64")
/* A view first aggregates its rows by the finest width, as `block`, and then those few results by every width. The
 * width 0 makes no cell but the high-water mark (see repair.h). In its key, the writer takes the place of the columns
 * that have many values. */
#define BLOCK(seconds) "intDiv(time_ns, " seconds "000000000) * " seconds "000000000 AS block, max(batch) AS b"
#define CELLS                                                                                                          \
    "SELECT project, width_s, block - block % (toInt64(if(width_s = 0, 86400, width_s)) * 1000000000) AS start_ns, "   \
    "sum(n) AS rows, maxIf(b, width_s = 0) AS last_batch, "
#define IN_MARK(value, column) "if(width_s = 0, " value ", " column ") AS " column ", "
#define WRITER_IN_MARK(column) IN_MARK("bitShiftRight(b, 24)", column)
_Static_assert(CH_BATCH_COUNTER_BITS == 24, "WRITER_IN_MARK has this number");
#define AGGREGATE_OF_CELL "max(t) AS last_ns, groupUniqArrayArrayIf(k, width_s = 3600) AS keys "
#define AGGREGATE_OF_BLOCK "max(time_ns) AS t, groupUniqArrayArray(mapKeys(attributes)) AS k "
#define SPAN_GROUP_KEY "source, kind, status_code, failed, has, text, label, apdex_ns"

static const int64_t record_widths_ns[] = {10 * SECOND_NS, MINUTE_NS, HOUR_NS, 0};
static const int64_t point_widths_ns[] = {MINUTE_NS, HOUR_NS, 0};

const int64_t *const ch_cell_widths_ns[SIGNAL_COUNT] = {
    [SIGNAL_SPANS] = record_widths_ns,
    [SIGNAL_LOGS] = record_widths_ns,
    [SIGNAL_METRICS] = point_widths_ns,
};

/* clang-format off */
const ch_table_definition ch_tables[CH_TABLE_COUNT] = {
    [CH_TABLE_SPANS] = {
        .name = "spans", .holds_rows = true, .signal = SIGNAL_SPANS, .day = DAY_OF("time_ns"),
        .insert_columns =
            RECORD_COLUMNS("LowCardinality(String)")
            "duration_ns Int64 CODEC(ZSTD), apdex_ns Int64, parent_id FixedString(8), bucket UInt16, kind UInt8, "
            "status_code UInt8, failed UInt8, weight UInt64 DEFAULT 1, " RECEIPT,
        .other_columns = ARRIVAL RECORD_INDEXES,
        .engine = "MergeTree", .order = "time_ns, seq", .shard_key = BY_TRACE,
        .from_version_1 = ADD_PARTICULARS ", " ADD_COLUMN("weight UInt64 DEFAULT 1", "failed") ", "
                          ADD_COLUMN(RECEIPT, "weight")},
    [CH_TABLE_LOGS] = {
        .name = "logs", .holds_rows = true, .signal = SIGNAL_LOGS, .day = DAY_OF("time_ns"),
        .insert_columns =
            RECORD_COLUMNS("String CODEC(ZSTD)")
            "observed_ns Int64 CODEC(Delta, ZSTD), severity UInt8, severity_from_text UInt8, "
            "severity_text LowCardinality(String), " RECEIPT,
        .other_columns = ARRIVAL RECORD_INDEXES ", INDEX " BY_TOKEN,
        .engine = "MergeTree", .order = "time_ns, seq", .shard_key = BY_TRACE,
        .from_version_1 = ADD_PARTICULARS ", " ADD_COLUMN(RECEIPT, "severity_text")
                          ", ADD INDEX IF NOT EXISTS " BY_TOKEN},
    [CH_TABLE_POINTS] = {
        .name = "points", .holds_rows = true, .signal = SIGNAL_METRICS, .day = DAY_OF("time_ns"),
        .insert_columns =
            "project UInt32, time_ns Int64 CODEC(Delta, ZSTD), name UInt64, stream UInt64, series UInt64, "
            "start_ns Int64 CODEC(Delta, ZSTD), since_ns UInt64 CODEC(ZSTD), bits UInt64 CODEC(ZSTD), type UInt8, "
            "form UInt8, extra String CODEC(ZSTD), exemplars String CODEC(ZSTD), " RECEIPT,
        .other_columns = ARRIVAL,
        .engine = "MergeTree", .order = "name, intDiv(time_ns, 3600000000000), series, time_ns, seq",
        .shard_key = "series",
        .from_version_1 = ADD_COLUMN(RECEIPT, "exemplars")},

    [CH_TABLE_SPAN_SUMMARY] = {
        .name = "span_tallies", .signal = SIGNAL_SPANS, .day = DAY_OF("start_ns"),
        .other_columns =
            CELL_COLUMNS ", source UInt64, kind UInt8, status_code UInt8, failed UInt8, has UInt8, "
            "text LowCardinality(String), label LowCardinality(String), apdex_ns Int64"
            ", total_ns" SUMMED("sum", "UInt128") ", min_ns" SUMMED("min", "Int64") ", max_ns" SUMMED("max", "Int64")
            ", satisfied" SUMMED("sum", "UInt64") ", tolerating" SUMMED("sum", "UInt64")
            ", total_weight" SUMMED("sum", "UInt64")
            ", sketch" SUMMED("sumMap", "Tuple(Array(UInt16), Array(UInt64))") AGGREGATE_COLUMNS ", " LAST_BATCH,
        .engine = "AggregatingMergeTree", .order = "width_s, start_ns, " SPAN_GROUP_KEY, .shard_key = "source",
        .view =
            CELLS WRITER_IN_MARK("source") IN_MARK("''", "text") IN_MARK("''", "label")
            "kind, status_code, failed, has, "
            "apdex_ns, sum(total) AS total_ns, min(shortest) AS min_ns, max(longest) AS max_ns, "
            "sum(quick) AS satisfied, sum(slow) AS tolerating, sum(w) AS total_weight, "
            "sumMapIf([bucket], [w], width_s > 0) AS sketch, " AGGREGATE_OF_CELL
            "FROM (SELECT project, " BLOCK("10") ", " SPAN_GROUP_KEY ", bucket, count() AS n, sum(weight) AS w, "
            CH_TOTAL " AS total, min(" CH_DURATION ") AS shortest, max(" CH_DURATION ") AS longest, "
            CH_SATISFIED("apdex_ns") " AS quick, " CH_TOLERATING("apdex_ns") " AS slow, " AGGREGATE_OF_BLOCK,
        .from_version_1 = ADD_COLUMN("total_weight" SUMMED("sum", "UInt64"), "tolerating") ", "
                          ADD_COLUMN(LAST_BATCH, "keys")},
    [CH_TABLE_LOG_SUMMARY] = {
        .name = "log_tallies", .signal = SIGNAL_LOGS, .day = DAY_OF("start_ns"),
        .other_columns =
            CELL_COLUMNS ", source UInt64, severity UInt8" AGGREGATE_COLUMNS ", " LAST_BATCH,
        .engine = "AggregatingMergeTree", .order = "width_s, start_ns, source, severity", .shard_key = "source",
        .view =
            CELLS WRITER_IN_MARK("source") "severity, " AGGREGATE_OF_CELL
            "FROM (SELECT project, " BLOCK("10") ", source, severity, count() AS n, " AGGREGATE_OF_BLOCK,
        .from_version_1 = ADD_COLUMN(LAST_BATCH, "keys")},
    [CH_TABLE_POINT_SUMMARY] = {
        .name = "runs", .signal = SIGNAL_METRICS, .day = DAY_OF("start_ns"),
        .other_columns =
            CELL_COLUMNS ", name UInt64, series UInt64, stream UInt64, form UInt8, track Int64"
            ", total" SUMMED("sum", "Float64") ", lowest" SUMMED("min", "Float64") ", highest" SUMMED("max", "Float64")
            ", first" SUMMED("min", "UInt256") " CODEC(ZSTD), last" SUMMED("max", "UInt256") " CODEC(ZSTD)"
            ", linked" SUMMED("sum", "UInt64") ", linked_ns" SUMMED("sum", "UInt64") ", arrival" SUMMED("max", "UInt64")
            ", " LAST_BATCH,
        .engine = "AggregatingMergeTree", .order = "width_s, name, start_ns, series, stream, form, track",
        .shard_key = "series",
        .view =
            CELLS WRITER_IN_MARK("series") IN_MARK("0", "name") IN_MARK("0", "stream") IN_MARK("0", "track")
            "form, sum(s) AS total, min(lo) AS lowest, max(hi) AS highest, min(a) AS first, "
            "max(z) AS last, sum(l) AS linked, sum(l_ns) AS linked_ns, max(latest) AS arrival "
            "FROM (SELECT project, " BLOCK("60") ", name, series, stream, form, " CH_SUBSERIES " AS track, "
            "count() AS n, sum(" CH_NUMBER ") AS s, min(" CH_NUMBER ") AS lo, max(" CH_NUMBER ") AS hi, "
            "min(" CH_PACKED_POINT ") AS a, max(" CH_PACKED_POINT ") AS z, "
            "countIf(since_ns > 0) AS l, sum(since_ns) AS l_ns, max(seq) AS latest ",
        .from_version_1 = ADD_COLUMN(LAST_BATCH, "arrival")},

    [CH_TABLE_EXCEPTIONS] = {
        .name = "exceptions", .signal = SIGNAL_COUNT, .day = "day",
        .other_columns =
            "project UInt32, signal UInt8, day UInt32, reported_ns Int64 CODEC(Delta, ZSTD), source UInt64, "
            "issue UInt64, occurrence UInt64, type LowCardinality(String), message String CODEC(ZSTD), "
            "particulars String CODEC(ZSTD), batch UInt64",
        .engine = "MergeTree", .order = "reported_ns", .shard_key = "source",
        .from_version_1 = ADD_COLUMN("particulars String CODEC(ZSTD)", "message") ", "
                          ADD_COLUMN("batch UInt64", "particulars")},
    [CH_TABLE_SOURCES] = {
        .name = "sources", .signal = SIGNAL_COUNT, .day = "day",
        .insert_columns =
            "project UInt32, day UInt32, signal UInt8, source UInt64, source_bytes String CODEC(ZSTD)",
        .engine = "ReplacingMergeTree", .order = "source", .shard_key = "source"},
    [CH_TABLE_SERIES] = {
        .name = "series", .signal = SIGNAL_METRICS, .day = "day",
        .insert_columns =
            "project UInt32, day UInt32, name UInt64, stream UInt64, series UInt64, source_bytes LowCardinality(String), "
            "metric_bytes LowCardinality(String), attributes String CODEC(ZSTD)",
        .engine = "ReplacingMergeTree", .order = "name, stream, series", .shard_key = "series"},
    [CH_TABLE_HISTORY] = {
        .name = "history", .signal = SIGNAL_COUNT, .day = "day",
        .insert_columns =
            "project UInt32, day UInt32, signal UInt8, piece UInt64, page UInt64, gap_end_ns Int64, "
            "summaries_from_ns Int64, definitions String CODEC(ZSTD), entries String CODEC(ZSTD)",
        .engine = "ReplacingMergeTree", .order = "piece, page", .shard_key = "page"},
};
/* clang-format on */

ch_table ch_rows_table(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: return CH_TABLE_SPANS;
    case SIGNAL_LOGS: return CH_TABLE_LOGS;
    case SIGNAL_METRICS: return CH_TABLE_POINTS;
    }
    UNREACHABLE();
}

ch_table ch_summary_table(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: return CH_TABLE_SPAN_SUMMARY;
    case SIGNAL_LOGS: return CH_TABLE_LOG_SUMMARY;
    case SIGNAL_METRICS: return CH_TABLE_POINT_SUMMARY;
    }
    UNREACHABLE();
}

ch_table ch_definitions_table(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return CH_TABLE_SOURCES;
    case SIGNAL_METRICS: return CH_TABLE_SERIES;
    }
    UNREACHABLE();
}

bool ch_has_exceptions(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return true;
    case SIGNAL_METRICS: return false;
    }
    UNREACHABLE();
}

void ch_put_upgrade_from_version_3(ch_statement *s) {
    ch_sql(s, ADD_COLUMN(DIMENSIONS, "exception_particulars") ", MODIFY COLUMN attributes " ATTRIBUTES_CODEC);
}

uint64_t ch_dimension_tag(slice name, char out[static CH_DIMENSION_TAG_BYTES]) {
    uint64_t hash = hash_bytes(name);
    for (size_t i = 0; i < CH_DIMENSION_TAG_BYTES; i++) out[i] = "0123456789abcdef"[hash >> (60 - 4 * i) & 15];
    return hash;
}

void ch_fold(buffer *out, slice text) {
    buffer_text(out, CH_FOLDED_MARK);
    words_split_unescaped(out, text);
}

/* LowCardinality(String) becomes String, since ClickHouse makes a column's dictionary in half the time when it has the
 * whole column. */
void ch_put_columns(ch_statement *s, const char *definitions, bool with_types) {
    static const char coded[] = "LowCardinality(String)";
    int depth = 0;
    bool skipping = false;
    for (const char *c = definitions; *c; c++) {
        if (!skipping && strncmp(c, coded, strlen(coded)) == 0) {
            buffer_text(&s->text, "String");
            c += strlen(coded) - 1;
            continue;
        }
        bool starts_column = c > definitions && c[-1] == ',';
        if (depth == 0 && *c == ',') skipping = false;
        if (depth == 0 && *c == ' ' && !starts_column) skipping |= !with_types || strncmp(c, " CODEC", 6) == 0;
        depth += (*c == '(') - (*c == ')');
        if (!skipping) buffer_byte(&s->text, *c);
    }
}

void ch_put_view(ch_statement *s, ch_table target, signal_kind signal, const char *condition) {
    const ch_table_definition *rows = &ch_tables[ch_rows_table(signal)];
    if (target == CH_TABLE_EXCEPTIONS) {
        assert(ch_has_exceptions(signal));
        /* A server of version 1 that still writes sends no particulars, and an index beyond an array gives ''. */
        ch_sql(s,
               "SELECT project, %d AS signal, %s AS day, e.1 AS reported_ns, source, e.2 AS issue, e.3 AS occurrence, "
               "e.4 AS type, e.5 AS message, exception_particulars[n] AS particulars, batch "
               "FROM %s ARRAY JOIN exceptions AS e, arrayEnumerate(exceptions) AS n WHERE %s",
               signal, rows->day, rows->name, condition);
        return;
    }
    assert(target == ch_summary_table(signal));
    ch_sql(s, "%sFROM %s WHERE %s GROUP BY ALL) ARRAY JOIN [", ch_tables[target].view, rows->name, condition);
    for (const int64_t *width_ns = ch_cell_widths_ns[signal]; *width_ns; width_ns++)
        ch_sql(s, "%" PRId64 ", ", *width_ns / SECOND_NS);
    ch_sql(s, "0] AS width_s GROUP BY ALL");
}
