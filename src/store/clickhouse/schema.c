#include "store/clickhouse/schema.h"

#include "model/words.h"
#include "store/clickhouse/requirements.h"

#define DAY_OF(column) "intDiv(" column ", 86400000000000)"
#define SUMMED(function, type) " SimpleAggregateFunction(" function ", " type ")"

#define PARTICULARS "exception_particulars Array(String) CODEC(ZSTD)"
#define RECORD_COLUMNS(text_type)                                                                                      \
    "project UInt32, time_ns Int64 CODEC(Delta, ZSTD), source UInt64, trace_id FixedString(16), "                      \
    "span_id FixedString(8), flags UInt32, has UInt8, text " text_type ", folded String, "                             \
    "label LowCardinality(String), extra String CODEC(ZSTD), "                                                         \
    "attributes Map(LowCardinality(String), String) CODEC(ZSTD), "                                                     \
    "exceptions Array(Tuple(time_ns Int64, issue UInt64, occurrence UInt64, type String, message "                     \
    "String)), " PARTICULARS ", "
/* A new replica is made from the definitions here, and the Keeper wants its columns in the order of the others'. */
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
/* A view first sums its rows by the finest width, as `block`, and then those few by every width. The width 0 makes the
 * high-water mark, which has the writer for its key in place of the columns that have many values. */
#define BLOCK(seconds) "intDiv(time_ns, " seconds "000000000) * " seconds "000000000 AS block, max(batch) AS b"
#define CELLS                                                                                                          \
    "SELECT project, width_s, block - block % (toInt64(if(width_s = 0, 86400, width_s)) * 1000000000) AS start_ns, "   \
    "sum(n) AS rows, maxIf(b, width_s = 0) AS last_batch, "
#define IN_MARK(value, column) "if(width_s = 0, " value ", " column ") AS " column ", "
#define WRITER_IN_MARK(column) IN_MARK("bitShiftRight(b, 24)", column)
_Static_assert(CH_BATCH_COUNTER_BITS == 24, "WRITER_IN_MARK has this number");
#define AGGREGATE_OF_CELL "max(t) AS last_ns, groupUniqArrayArrayIf(k, width_s = 3600) AS keys "
#define AGGREGATE_OF_BLOCK "max(time_ns) AS t, groupUniqArrayArray(mapKeys(attributes)) AS k "
#define SPAN_CLASS "source, kind, status_code, failed, has, text, label, apdex_ns"

static const int64_t record_widths_ns[] = {10 * SECOND_NS, MINUTE_NS, HOUR_NS, 0};
const int64_t *const ch_widths_ns[SIGNAL_COUNT] = {record_widths_ns, record_widths_ns, record_widths_ns + 1};

/* clang-format off */
const ch_table_definition ch_tables[TABLE_COUNT] = {
    [TABLE_ROWS + SIGNAL_SPANS] = {
        "spans", SIGNAL_SPANS, DAY_OF("time_ns"),
        RECORD_COLUMNS("LowCardinality(String)")
        "duration_ns Int64 CODEC(ZSTD), apdex_ns Int64, parent_id FixedString(8), bucket UInt16, kind UInt8, "
        "status_code UInt8, failed UInt8, weight UInt64 DEFAULT 1, " RECEIPT,
        ARRIVAL RECORD_INDEXES,
        "MergeTree", "time_ns, seq", BY_TRACE,
        .from_version_1 = ADD_PARTICULARS ", " ADD_COLUMN("weight UInt64 DEFAULT 1", "failed") ", "
                          ADD_COLUMN(RECEIPT, "weight")},
    [TABLE_ROWS + SIGNAL_LOGS] = {
        "logs", SIGNAL_LOGS, DAY_OF("time_ns"),
        RECORD_COLUMNS("String CODEC(ZSTD)")
        "observed_ns Int64 CODEC(Delta, ZSTD), severity UInt8, severity_from_text UInt8, "
        "severity_text LowCardinality(String), " RECEIPT,
        ARRIVAL RECORD_INDEXES ", INDEX " BY_TOKEN,
        "MergeTree", "time_ns, seq", BY_TRACE,
        .from_version_1 = ADD_PARTICULARS ", " ADD_COLUMN(RECEIPT, "severity_text")
                          ", ADD INDEX IF NOT EXISTS " BY_TOKEN},
    [TABLE_ROWS + SIGNAL_METRICS] = {
        "points", SIGNAL_METRICS, DAY_OF("time_ns"),
        "project UInt32, time_ns Int64 CODEC(Delta, ZSTD), name UInt64, stream UInt64, series UInt64, "
        "start_ns Int64 CODEC(Delta, ZSTD), since_ns UInt64 CODEC(ZSTD), bits UInt64 CODEC(ZSTD), type UInt8, "
        "form UInt8, extra String CODEC(ZSTD), exemplars String CODEC(ZSTD), " RECEIPT,
        ARRIVAL,
        "MergeTree", "name, intDiv(time_ns, 3600000000000), series, time_ns, seq", "series",
        .from_version_1 = ADD_COLUMN(RECEIPT, "exemplars")},

    [TABLE_SUMMARY + SIGNAL_SPANS] = {
        "span_tallies", SIGNAL_SPANS, DAY_OF("start_ns"), NULL,
        CELL_COLUMNS ", source UInt64, kind UInt8, status_code UInt8, failed UInt8, has UInt8, "
        "text LowCardinality(String), label LowCardinality(String), apdex_ns Int64"
        ", total_ns" SUMMED("sum", "UInt128") ", min_ns" SUMMED("min", "Int64") ", max_ns" SUMMED("max", "Int64")
        ", satisfied" SUMMED("sum", "UInt64") ", tolerating" SUMMED("sum", "UInt64")
        ", total_weight" SUMMED("sum", "UInt64")
        ", sketch" SUMMED("sumMap", "Tuple(Array(UInt16), Array(UInt64))") AGGREGATE_COLUMNS ", " LAST_BATCH,
        "AggregatingMergeTree", "width_s, start_ns, " SPAN_CLASS, "source",
        CELLS WRITER_IN_MARK("source") IN_MARK("''", "text") IN_MARK("''", "label") "kind, status_code, failed, has, "
        "apdex_ns, sum(total) AS total_ns, min(shortest) AS min_ns, max(longest) AS max_ns, "
        "sum(quick) AS satisfied, sum(slow) AS tolerating, sum(w) AS total_weight, "
        "sumMapIf([bucket], [w], width_s > 0) AS sketch, " AGGREGATE_OF_CELL
        "FROM (SELECT project, " BLOCK("10") ", " SPAN_CLASS ", bucket, count() AS n, sum(weight) AS w, "
        CH_TOTAL " AS total, min(" CH_DURATION ") AS shortest, max(" CH_DURATION ") AS longest, "
        CH_SATISFIED("apdex_ns") " AS quick, " CH_TOLERATING("apdex_ns") " AS slow, " AGGREGATE_OF_BLOCK,
        .from_version_1 = ADD_COLUMN("total_weight" SUMMED("sum", "UInt64"), "tolerating") ", "
                          ADD_COLUMN(LAST_BATCH, "keys")},
    [TABLE_SUMMARY + SIGNAL_LOGS] = {
        "log_tallies", SIGNAL_LOGS, DAY_OF("start_ns"), NULL,
        CELL_COLUMNS ", source UInt64, severity UInt8" AGGREGATE_COLUMNS ", " LAST_BATCH,
        "AggregatingMergeTree", "width_s, start_ns, source, severity", "source",
        CELLS WRITER_IN_MARK("source") "severity, " AGGREGATE_OF_CELL
        "FROM (SELECT project, " BLOCK("10") ", source, severity, count() AS n, " AGGREGATE_OF_BLOCK,
        .from_version_1 = ADD_COLUMN(LAST_BATCH, "keys")},
    [TABLE_SUMMARY + SIGNAL_METRICS] = {
        "runs", SIGNAL_METRICS, DAY_OF("start_ns"), NULL,
        CELL_COLUMNS ", name UInt64, series UInt64, stream UInt64, form UInt8, track Int64"
        ", total" SUMMED("sum", "Float64") ", lowest" SUMMED("min", "Float64") ", highest" SUMMED("max", "Float64")
        ", first" SUMMED("min", "UInt256") " CODEC(ZSTD), last" SUMMED("max", "UInt256") " CODEC(ZSTD)"
        ", linked" SUMMED("sum", "UInt64") ", linked_ns" SUMMED("sum", "UInt64") ", arrival" SUMMED("max", "UInt64")
        ", " LAST_BATCH,
        "AggregatingMergeTree", "width_s, name, start_ns, series, stream, form, track", "series",
        CELLS WRITER_IN_MARK("series") IN_MARK("0", "name") IN_MARK("0", "stream") IN_MARK("0", "track")
        "form, sum(s) AS total, min(lo) AS lowest, max(hi) AS highest, min(a) AS first, "
        "max(z) AS last, sum(l) AS linked, sum(l_ns) AS linked_ns, max(latest) AS arrival "
        "FROM (SELECT project, " BLOCK("60") ", name, series, stream, form, " CH_TRACK " AS track, count() AS n, "
        "sum(" CH_NUMBER ") AS s, min(" CH_NUMBER ") AS lo, max(" CH_NUMBER ") AS hi, min(" CH_END ") AS a, "
        "max(" CH_END ") AS z, countIf(since_ns > 0) AS l, sum(since_ns) AS l_ns, max(seq) AS latest ",
        .from_version_1 = ADD_COLUMN(LAST_BATCH, "arrival")},

    [TABLE_EXCEPTIONS] = {
        "exceptions", SIGNAL_COUNT, "day", NULL,
        "project UInt32, signal UInt8, day UInt32, reported_ns Int64 CODEC(Delta, ZSTD), source UInt64, issue UInt64, "
        "occurrence UInt64, type LowCardinality(String), message String CODEC(ZSTD), particulars String CODEC(ZSTD), "
        "batch UInt64",
        "MergeTree", "reported_ns", "source",
        .from_version_1 = ADD_COLUMN("particulars String CODEC(ZSTD)", "message") ", "
                          ADD_COLUMN("batch UInt64", "particulars")},
    [TABLE_SOURCES] = {
        "sources", SIGNAL_COUNT, "day",
        "project UInt32, day UInt32, signal UInt8, source UInt64, source_bytes String CODEC(ZSTD)", NULL,
        "ReplacingMergeTree", "source", "source"},
    [TABLE_SERIES] = {
        "series", SIGNAL_METRICS, "day",
        "project UInt32, day UInt32, name UInt64, stream UInt64, series UInt64, source_bytes LowCardinality(String), "
        "metric_bytes LowCardinality(String), attributes String CODEC(ZSTD)", NULL,
        "ReplacingMergeTree", "name, stream, series", "series"},
    [TABLE_HISTORY] = {
        "history", SIGNAL_COUNT, "day",
        "project UInt32, day UInt32, signal UInt8, piece UInt64, page UInt64, gap_end_ns Int64, "
        "summaries_from_ns Int64, definitions String CODEC(ZSTD), entries String CODEC(ZSTD)", NULL,
        "ReplacingMergeTree", "piece, page", "page"},
};
/* clang-format on */

void ch_fold(buffer *out, slice text) {
    buffer_text(out, CH_FOLDED_MARK);
    words_split_unescaped(out, text);
}

/* Text is read plain, since ClickHouse makes a column's dictionary in half the time when it has the whole column. */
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
    const ch_table_definition *rows = &ch_tables[TABLE_ROWS + signal];
    if (target == TABLE_EXCEPTIONS) {
        /* A server of version 1 that still writes sends no particulars, and an index beyond an array gives ''. */
        ch_sql(s,
               "SELECT project, %d AS signal, %s AS day, e.1 AS reported_ns, source, e.2 AS issue, e.3 AS occurrence, "
               "e.4 AS type, e.5 AS message, exception_particulars[n] AS particulars, batch "
               "FROM %s ARRAY JOIN exceptions AS e, arrayEnumerate(exceptions) AS n WHERE %s",
               signal, rows->day, rows->name, condition);
        return;
    }
    ch_sql(s, "%sFROM %s WHERE %s GROUP BY ALL) ARRAY JOIN [", ch_tables[target].view, rows->name, condition);
    for (const int64_t *width_ns = ch_widths_ns[signal]; *width_ns; width_ns++)
        ch_sql(s, "%" PRId64 ", ", *width_ns / SECOND_NS);
    ch_sql(s, "0] AS width_s GROUP BY ALL");
}

/* ---- Making it ---- */

/* An acknowledged row is on the disk, and so is what a merge makes of it. A retry is known by its token. */
#define TABLE_SETTINGS                                                                                                 \
    "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, "                            \
    "non_replicated_deduplication_window = 10000"
/* In the Keeper, by cluster, database, shard and table. Tables exchange their rows only if they have the same. */
#define REPLICATED_PATH "/clickhouse/pintail/%s/%s/%u/%s"

typedef struct {
    ch_link *link;
    ch_call call; /* To one node. */
    bool reached, current;
    uint64_t version; /* 0 if it has no schema. */
    char cluster[CH_NAME_MAX + 1];
    struct {
        uint64_t nodes, replicas, unreplicated; /* Of the cluster, this shard, and that without internal_replication. */
        uint32_t shard, replica;                /* 0 if the node is not in the cluster. */
    } place;
} node_setup;

static bool ask(node_setup *n, ch_statement *s, ch_take_row *take, error *err) {
    n->call.take = take;
    n->call.context = n;
    return ch_run(n->link, s, &n->call, err);
}

/* For where the database may not exist yet. */
static bool ask_outside(const node_setup *n, ch_statement *s, ch_take_row *take, void *context, error *err) {
    ch_call call = n->call;
    call.no_database = true;
    call.take = take;
    call.context = context;
    return ch_run(n->link, s, &call, err);
}

static bool take_version(void *context, pb_reader *row, error *err) {
    (void)err;
    node_setup *n = context;
    n->version = ch_u64(row);
    slice cluster = slice_head(pb_read_bytes(row), CH_NAME_MAX);
    *(char *)mempcpy(n->cluster, cluster.ptr, cluster.len) = '\0';
    return true;
}

static bool inspect(node_setup *n, error *err) {
    const ch_link *link = n->link;
    if (!ch_check_requirements(n->link, n->call, &n->reached, err)) return false;
    ch_statement s = {0};
    ch_sql(&s, CH_SELECT "toUInt64(version), cluster FROM pintail");
    bool ok = ask(n, &s, take_version, err) || n->call.code == CH_UNKNOWN_TABLE || n->call.code == CH_UNKNOWN_DATABASE;
    n->reached = n->call.reached;
    if (!ok) return false;
    if (n->version > CH_SCHEMA_VERSION) {
        return error_fail(err, ERR_UNSUPPORTED,
                          "the database %s has schema version %" PRIu64 ", and this release knows only %d; upgrade it",
                          link->database, n->version, CH_SCHEMA_VERSION);
    }
    bool same_cluster = strcmp(n->cluster, link->cluster) == 0;
    n->current = n->version == CH_SCHEMA_VERSION && same_cluster;
    return same_cluster || !n->cluster[0] ||
           error_fail(err, ERR_UNSUPPORTED, "the database %s is spread over a cluster; pass --clickhouse-cluster %s",
                      link->database, n->cluster);
}

static bool take_place(void *context, pb_reader *row, error *err) {
    (void)err;
    node_setup *n = context;
    ch_copy(row, &n->place, sizeof n->place);
    return true;
}

static bool find_place(node_setup *n, error *err) {
    if (n->place.shard) return true;
    const ch_link *link = n->link;
    ch_statement s = {0};
    ch_sql(&s,
           "WITH (SELECT max(shard_num) FROM system.clusters WHERE cluster = '%s' AND is_local) AS own " CH_SELECT
           "count(), countIf(shard_num = own), countIf(shard_num = own AND NOT internal_replication), "
           "maxIf(shard_num, is_local), maxIf(replica_num, is_local) FROM system.clusters WHERE cluster = '%s'",
           link->cluster, link->cluster);
    if (!ask_outside(n, &s, take_place, n, err)) return false;
    if (!n->place.shard) {
        return error_fail(err, ERR_UNSUPPORTED, "node %zu of --clickhouse-url is in no cluster named %s", n->call.node,
                          link->cluster);
    }
    if (n->place.nodes != link->node_count) {
        return error_fail(err, ERR_UNSUPPORTED, "the cluster %s has %" PRIu64 " nodes; list each in --clickhouse-url",
                          link->cluster, n->place.nodes);
    }
    return n->place.replicas == 1 || !n->place.unreplicated ||
           error_fail(err, ERR_UNSUPPORTED, "the cluster %s has replicas, so it needs internal_replication",
                      link->cluster);
}

/* A node that is down may be the one with the shard's rows, so it is done without only if a replica has the schema. */
static bool find_replicas(const node_setup *n, node_setup *nodes, error *err) {
    bool any_current = false;
    for (node_setup *other = nodes; other < nodes + n->link->node_count; other++) {
        if (other->reached && !find_place(other, err)) return false;
        any_current |= other->current && other->place.shard == n->place.shard;
    }
    for (size_t i = 0; !any_current && i < n->link->node_count; i++) {
        if (!find_place(&nodes[i], err)) return false;
    }
    return true;
}

/* What a node has of a table. */
typedef struct {
    bool found, replicated, same_path;
    buffer *ttl; /* Gets the TTL clause that an earlier release has left, if it is still empty. */
} table_copy;

static bool take_copy(void *context, pb_reader *row, error *err) {
    table_copy *copy = context;
    copy->found = true;
    copy->replicated = ch_u8(row);
    copy->same_path = ch_u8(row);
    slice ttl = pb_read_bytes(row);
    if (!row->broken && copy->ttl->len == 0) buffer_append(copy->ttl, ttl);
    return buffer_ok(copy->ttl, err);
}

static bool find_copy(const node_setup *n, const char *name, table_copy *copy, error *err) {
    const ch_link *link = n->link;
    ch_statement s = {0};
    ch_sql(&s,
           CH_SELECT "startsWith(engine, 'Replicated'), position(engine_full, '''" REPLICATED_PATH "''') > 0, "
                     "extract(engine_full, '( TTL .*) SETTINGS ') FROM system.tables "
                     "WHERE database = '%s' AND name = '%s'",
           link->cluster, link->database, n->place.shard, name, link->database, name);
    return ask_outside(n, &s, take_copy, copy, err);
}

/* ClickHouse refuses a new replica whose TTL is not that of the others. But it does not object to one whose fellows are
 * not replicated, or under another path: each would keep its own rows, and a query would see those of one. */
static bool match_replicas(const node_setup *n, const node_setup *nodes, const char *name, buffer *ttl, error *err) {
    table_copy own = {.ttl = ttl};
    if (!find_copy(n, name, &own, err)) return false;
    const node_setup *apart = own.found && !own.replicated ? n : NULL;
    for (size_t i = 0; !own.found && !apart && i < n->link->node_count; i++) {
        if (&nodes[i] == n || nodes[i].place.shard != n->place.shard) continue;
        table_copy theirs = {.ttl = ttl};
        if (!find_copy(&nodes[i], name, &theirs, err)) return false;
        if (theirs.found && !theirs.same_path) apart = &nodes[i];
    }
    return !apart || error_fail(err, ERR_UNSUPPORTED,
                                "node %zu of --clickhouse-url has replicas, but its table %s.%s is not replicated for "
                                "shard %u; take them out of the cluster, or migrate to a new database",
                                apart->call.node, n->link->database, name, n->place.shard);
}

static bool create_table(node_setup *n, ch_table table, slice ttl, error *err) {
    const ch_table_definition *t = &ch_tables[table];
    ch_statement s = {0};
    ch_sql(&s, "CREATE TABLE IF NOT EXISTS %s (%s%s%s) ENGINE = ", t->name, t->sent ? t->sent : "",
           t->sent && t->more ? ", " : "", t->more ? t->more : "");
    if (n->place.replicas > 1) {
        ch_sql(&s, "Replicated%s('" REPLICATED_PATH "', '%u')", t->engine, n->link->cluster, n->link->database,
               n->place.shard, t->name, n->place.replica);
    } else {
        ch_sql(&s, "%s", t->engine);
    }
    ch_sql(&s, " PARTITION BY (project, %s%s) ORDER BY (%s)", t->day, t->signal == SIGNAL_COUNT ? ", signal" : "",
           t->order);
    buffer_append(&s.text, ttl);
    ch_sql(&s, " SETTINGS " TABLE_SETTINGS);
    if (!ask(n, &s, NULL, err)) return false;
    if (!n->link->cluster[0]) return true;
    s = (ch_statement){0};
    ch_sql(&s, "CREATE OR REPLACE TABLE %s_all AS %s ENGINE = Distributed('%s', '%s', '%s', %s)", t->name, t->name,
           n->link->cluster, n->link->database, t->name, t->shard_key);
    return ask(n, &s, NULL, err);
}

/* A view that is there already is left alone, unless it is to be `renewed`. */
static bool define_view(node_setup *n, ch_table target, signal_kind signal, bool renewed, error *err) {
    const char *from = ch_tables[TABLE_ROWS + signal].name, *to = ch_tables[target].name;
    ch_statement s = {0};
    if (renewed) {
        ch_sql(&s, "ALTER TABLE %s_to_%s MODIFY QUERY ", from, to);
    } else {
        ch_sql(&s, "CREATE MATERIALIZED VIEW IF NOT EXISTS %s_to_%s TO %s AS ", from, to, to);
    }
    ch_put_view(&s, target, signal, "getSetting('log_comment') != '" CH_ROWS_ONLY "'");
    return ask(n, &s, NULL, err) || (renewed && error_wrap(err, "upgrade the view of %s", to));
}

static bool define_views(node_setup *n, bool renewed, error *err) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!define_view(n, TABLE_SUMMARY + signal, signal, renewed, err) ||
            (signal != SIGNAL_METRICS && !define_view(n, TABLE_EXCEPTIONS, signal, renewed, err)))
            return false;
    }
    return true;
}

static bool create(node_setup *n, node_setup *nodes, error *err) {
    if (n->link->cluster[0] && !find_place(n, err)) return false;
    bool replicated = n->place.replicas > 1;
    if (replicated && !find_replicas(n, nodes, err)) return false;
    ch_statement s = {0};
    ch_sql(&s, "CREATE DATABASE IF NOT EXISTS `%s`", n->link->database);
    if (!ask_outside(n, &s, NULL, NULL, err)) return false;
    for (ch_table table = 0; table < TABLE_COUNT; table++) {
        buffer ttl = {0};
        bool ok = (!replicated || match_replicas(n, nodes, ch_tables[table].name, &ttl, err)) &&
                  create_table(n, table, buffer_slice(&ttl), err);
        buffer_free(&ttl);
        if (!ok) return false;
    }
    if (!define_views(n, false, err)) return false;
    s = (ch_statement){0};
    ch_sql(&s, "CREATE VIEW IF NOT EXISTS retention AS SELECT emptyArrayUInt64() AS policy");
    return ask(n, &s, NULL, err);
}

/* It only changes definitions, so it is quick however much is stored. `create` then renews the Distributed tables. */
static bool add_columns(node_setup *n, error *err) {
    for (const ch_table_definition *t = ch_tables; t < ch_tables + TABLE_COUNT; t++) {
        if (!t->from_version_1) continue;
        ch_statement s = {0};
        ch_sql(&s, "ALTER TABLE %s %s", t->name, t->from_version_1);
        if (!ask(n, &s, NULL, err)) return error_wrap(err, "upgrade the table %s", t->name);
    }
    return define_views(n, true, err);
}

/* ClickHouse does this in the background. Until it has, a search reads the old rows without an index. */
static bool alter_index(node_setup *n, const char *clause, error *err) {
    ch_statement s = {0};
    ch_sql(&s, "ALTER TABLE logs %s SETTINGS alter_sync = 0, mutations_sync = 0", clause);
    return ask(n, &s, NULL, err) || error_wrap(err, "upgrade the index of logs");
}

/* Every node takes a step before any takes the next. Replicas share their mutations, and a change of one's definition
 * could otherwise wait while the index is built that another has asked for. */
static bool migrate_from_version_1(node_setup *nodes, size_t count, error *err) {
    static const char *const steps[] = {NULL, "DROP INDEX IF EXISTS by_word", "MATERIALIZE INDEX by_token"};
    for (size_t step = 0; step < COUNT(steps); step++) {
        for (node_setup *n = nodes; n < nodes + count; n++) {
            if (n->version == 1 && !(steps[step] ? alter_index(n, steps[step], err) : add_columns(n, err)))
                return false;
        }
    }
    return true;
}

/* Versions 1 and 2 tuned the TTLs, which retention.c removes. */
static bool reset_ttl_settings(node_setup *n, error *err) {
    for (const ch_table_definition *t = ch_tables; t < ch_tables + TABLE_COUNT; t++) {
        ch_statement s = {0};
        ch_sql(&s,
               "ALTER TABLE %s RESET SETTING materialize_ttl_recalculate_only, merge_with_ttl_timeout, "
               "ttl_only_drop_parts",
               t->name);
        if (!ask(n, &s, NULL, err)) return error_wrap(err, "upgrade the table %s", t->name);
    }
    return true;
}

/* The reset comes second, since it names the tables that the earlier versions lack too. */
static bool make_tables_current(node_setup *n, node_setup *nodes, error *err) {
    if (!create(n, nodes, err)) return false;
    bool had_ttls = n->version == 1 || n->version == 2;
    return !had_ttls || reset_ttl_settings(n, err);
}

static bool mark(node_setup *n, error *err) {
    ch_statement s = {0};
    ch_sql(&s, "CREATE OR REPLACE VIEW pintail AS SELECT %d AS version, '%s' AS cluster", CH_SCHEMA_VERSION,
           n->link->cluster);
    return ask(n, &s, NULL, err);
}

/* No node is marked before all have their tables. So one marked node shows that those which are down lack nothing. */
bool ch_schema_prepare(ch_link *link, ch_call patience, error *err) {
    node_setup nodes[CH_NODES_MAX];
    bool any_reached = false, any_current = false;
    for (size_t i = 0; i < link->node_count; i++) {
        nodes[i] = (node_setup){link, patience};
        nodes[i].call.node = i + 1;
        if (!inspect(&nodes[i], err) && (nodes[i].reached || err->kind == ERR_UNSUPPORTED)) return false;
        if (nodes[i].reached && !any_reached) atomic_store(&link->preferred, i);
        any_reached |= nodes[i].reached;
        any_current |= nodes[i].current;
    }
    if (!migrate_from_version_1(nodes, link->node_count, err)) return false;
    for (int marking = 0; marking < 2; marking++) {
        for (node_setup *n = nodes; n < nodes + link->node_count; n++) {
            if (n->current || (!n->reached && any_current)) continue;
            if (!(marking ? mark(n, err) : make_tables_current(n, nodes, err))) return false;
        }
    }
    return true;
}
