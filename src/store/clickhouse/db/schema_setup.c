#include "store/clickhouse/db/schema_setup.h"

#include "store/clickhouse/db/requirements.h"
#include "store/clickhouse/db/schema.h"

/* An acknowledged row is synced to the disk, and so is what a merge makes of it. An insert that is sent again is
 * recognised by its deduplication token. */
#define TABLE_SETTINGS                                                                                                 \
    "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, "                            \
    "non_replicated_deduplication_window = 10000"
/* A table's path in the Keeper: its cluster, database, shard and name. Only tables with one path exchange rows. */
#define REPLICATED_PATH "/clickhouse/pintail/%s/%s/%u/%s"

/* What is known of one node. */
typedef struct {
    ch_link *link;
    ch_call call;                  /* It is addressed to this node. */
    bool reached;                  /* The node is up. */
    bool current;                  /* Its schema needs no change. */
    uint64_t version;              /* That of its schema, or 0 if it has none. */
    char cluster[CH_NAME_MAX + 1]; /* The cluster for which its schema was made. */
    /* The members are the columns that find_membership selects. */
    struct {
        uint64_t nodes;          /* How many nodes the cluster has. */
        uint64_t replicas;       /* How many of them are in this node's shard. */
        uint64_t unreplicated;   /* How many of those lack internal_replication. */
        uint32_t shard, replica; /* This node's numbers, or 0 if it is not in the cluster. */
    } membership;
} node_setup;

static bool run(node_setup *n, ch_statement *s, ch_take_row *take, error *err) {
    n->call.take = take;
    n->call.context = n;
    return ch_run(n->link, s, &n->call, err);
}

/* Runs a statement that must work before the database exists. */
static bool run_without_database(const node_setup *n, ch_statement *s, ch_take_row *take, void *context, error *err) {
    ch_call call = n->call;
    call.no_database = true;
    return ch_query(n->link, call, s, take, context, err);
}

static bool take_version(void *context, pb_reader *row, error *err) {
    (void)err;
    node_setup *n = context;
    n->version = ch_u64(row);
    slice cluster = slice_head(pb_read_bytes(row), CH_NAME_MAX);
    *(char *)mempcpy(n->cluster, cluster.ptr, cluster.len) = '\0';
    return true;
}

/* Finds out whether the node is up and which schema it has, and refuses one that this release must not touch. */
static bool inspect(node_setup *n, error *err) {
    const ch_link *link = n->link;
    if (!ch_check_requirements(n->link, n->call, &n->reached, err)) return false;
    ch_statement s = {0};
    ch_sql(&s, CH_SELECT "toUInt64(version), cluster FROM pintail");
    bool answered = run(n, &s, take_version, err);
    bool has_no_schema = n->call.code == CH_UNKNOWN_TABLE || n->call.code == CH_UNKNOWN_DATABASE;
    n->reached = n->call.reached;
    if (!answered && !has_no_schema) return false;
    if (n->version > CH_SCHEMA_VERSION) {
        return error_fail(err, ERR_UNSUPPORTED,
                          "the database %s has schema version %" PRIu64 ", and this release knows only %d; upgrade it",
                          link->database, n->version, CH_SCHEMA_VERSION);
    }
    bool same_cluster = strcmp(n->cluster, link->cluster) == 0;
    n->current = n->version == CH_SCHEMA_VERSION && same_cluster;
    if (same_cluster || !n->cluster[0]) return true;
    return error_fail(err, ERR_UNSUPPORTED, "the database %s is spread over a cluster; pass --clickhouse-cluster %s",
                      link->database, n->cluster);
}

static bool take_membership(void *context, pb_reader *row, error *err) {
    (void)err;
    node_setup *n = context;
    ch_copy(row, &n->membership, sizeof n->membership);
    return true;
}

static bool find_membership(node_setup *n, error *err) {
    if (n->membership.shard) return true;
    const ch_link *link = n->link;
    ch_statement s = {0};
    ch_sql(&s,
           "WITH (SELECT max(shard_num) FROM system.clusters WHERE cluster = '%s' AND is_local) AS own " CH_SELECT
           "count(), countIf(shard_num = own), countIf(shard_num = own AND NOT internal_replication), "
           "maxIf(shard_num, is_local), maxIf(replica_num, is_local) FROM system.clusters WHERE cluster = '%s'",
           link->cluster, link->cluster);
    if (!run_without_database(n, &s, take_membership, n, err)) return false;
    if (!n->membership.shard) {
        return error_fail(err, ERR_UNSUPPORTED, "node %zu of --clickhouse-url is in no cluster named %s", n->call.node,
                          link->cluster);
    }
    if (n->membership.nodes != link->node_count) {
        return error_fail(err, ERR_UNSUPPORTED, "the cluster %s has %" PRIu64 " nodes; list each in --clickhouse-url",
                          link->cluster, n->membership.nodes);
    }
    if (n->membership.replicas == 1 || !n->membership.unreplicated) return true;
    return error_fail(err, ERR_UNSUPPORTED, "the cluster %s has replicas, so it needs internal_replication",
                      link->cluster);
}

/* Finds out which other nodes are in the shard of `n`. A node that is down may be the one with the shard's rows, so
 * this fails without it, unless a replica that is up has the current schema. */
static bool locate_replicas(const node_setup *n, node_setup *nodes, error *err) {
    bool any_current = false;
    for (node_setup *other = nodes; other < nodes + n->link->node_count; other++) {
        if (other->reached && !find_membership(other, err)) return false;
        any_current |= other->current && other->membership.shard == n->membership.shard;
    }
    for (size_t i = 0; !any_current && i < n->link->node_count; i++) {
        if (!find_membership(&nodes[i], err)) return false;
    }
    return true;
}

/* What one node has of one table. */
typedef struct {
    bool found, replicated;
    bool same_path; /* It is replicated under the path that this release would give it. */
    buffer *ttl;    /* If this is still empty, it gets the TTL clause that an earlier release has left. */
} table_replica;

static bool take_replica(void *context, pb_reader *row, error *err) {
    table_replica *replica = context;
    replica->found = true;
    replica->replicated = ch_u8(row);
    replica->same_path = ch_u8(row);
    slice ttl = pb_read_bytes(row);
    if (!row->broken && replica->ttl->len == 0) buffer_append(replica->ttl, ttl);
    return buffer_ok(replica->ttl, err);
}

static bool find_replica(const node_setup *n, const char *name, table_replica *replica, error *err) {
    const ch_link *link = n->link;
    ch_statement s = {0};
    ch_sql(&s,
           CH_SELECT "startsWith(engine, 'Replicated'), position(engine_full, '''" REPLICATED_PATH "''') > 0, "
                     "extract(engine_full, '( TTL .*) SETTINGS ') FROM system.tables "
                     "WHERE database = '%s' AND name = '%s'",
           link->cluster, link->database, n->membership.shard, name, link->database, name);
    return run_without_database(n, &s, take_replica, replica, err);
}

/* Checks that the node's table can exchange rows with those of the other replicas, and finds their TTL clause.
 * ClickHouse refuses a new replica whose TTL is not that of the others. But it does not object if the others are not
 * replicated, or are under another path: each would keep its own rows, and a query would see those of only one. */
static bool check_replication(const node_setup *n, const node_setup *nodes, const char *name, buffer *ttl, error *err) {
    table_replica own = {.ttl = ttl};
    if (!find_replica(n, name, &own, err)) return false;
    const node_setup *isolated = own.found && !own.replicated ? n : NULL;
    for (size_t i = 0; !own.found && !isolated && i < n->link->node_count; i++) {
        if (&nodes[i] == n || nodes[i].membership.shard != n->membership.shard) continue;
        table_replica theirs = {.ttl = ttl};
        if (!find_replica(&nodes[i], name, &theirs, err)) return false;
        if (theirs.found && !theirs.same_path) isolated = &nodes[i];
    }
    if (!isolated) return true;
    return error_fail(err, ERR_UNSUPPORTED,
                      "node %zu of --clickhouse-url has replicas, but its table %s.%s is not replicated for "
                      "shard %u; take them out of the cluster, or migrate to a new database",
                      isolated->call.node, n->link->database, name, n->membership.shard);
}

static bool create_table(node_setup *n, ch_table table, slice ttl, error *err) {
    const ch_table_definition *t = &ch_tables[table];
    ch_statement s = {0};
    ch_sql(&s, "CREATE TABLE IF NOT EXISTS %s (%s%s%s) ENGINE = ", t->name, t->insert_columns ? t->insert_columns : "",
           t->insert_columns && t->other_columns ? ", " : "", t->other_columns ? t->other_columns : "");
    if (n->membership.replicas > 1) {
        ch_sql(&s, "Replicated%s('" REPLICATED_PATH "', '%u')", t->engine, n->link->cluster, n->link->database,
               n->membership.shard, t->name, n->membership.replica);
    } else {
        ch_sql(&s, "%s", t->engine);
    }
    ch_sql(&s, " PARTITION BY (project, %s%s) ORDER BY (%s)", t->day, t->signal == SIGNAL_COUNT ? ", signal" : "",
           t->order);
    buffer_append(&s.text, ttl);
    ch_sql(&s, " SETTINGS " TABLE_SETTINGS);
    if (!run(n, &s, NULL, err)) return false;
    if (!n->link->cluster[0]) return true;
    s = (ch_statement){0};
    ch_sql(&s, "CREATE OR REPLACE TABLE %s_all AS %s ENGINE = Distributed('%s', '%s', '%s', %s)", t->name, t->name,
           n->link->cluster, n->link->database, t->name, t->shard_key);
    return run(n, &s, NULL, err);
}

/* With `replace`, this changes the query of an existing view. Without, it makes the view unless that exists. */
static bool define_view(node_setup *n, ch_table target, signal_kind signal, bool replace, error *err) {
    const char *from = ch_tables[ch_rows_table(signal)].name, *to = ch_tables[target].name;
    ch_statement s = {0};
    if (replace) {
        ch_sql(&s, "ALTER TABLE %s_to_%s MODIFY QUERY ", from, to);
    } else {
        ch_sql(&s, "CREATE MATERIALIZED VIEW IF NOT EXISTS %s_to_%s TO %s AS ", from, to, to);
    }
    ch_put_view(&s, target, signal, "getSetting('log_comment') != '" CH_ROWS_ONLY "'");
    if (run(n, &s, NULL, err)) return true;
    if (replace) return error_wrap(err, "upgrade the view of %s", to);
    return false;
}

static bool define_views(node_setup *n, bool replace, error *err) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!define_view(n, ch_summary_table(signal), signal, replace, err)) return false;
        if (ch_has_exceptions(signal) && !define_view(n, CH_TABLE_EXCEPTIONS, signal, replace, err)) return false;
    }
    return true;
}

static bool create(node_setup *n, node_setup *nodes, error *err) {
    if (n->link->cluster[0] && !find_membership(n, err)) return false;
    bool replicated = n->membership.replicas > 1;
    if (replicated && !locate_replicas(n, nodes, err)) return false;
    ch_statement s = {0};
    ch_sql(&s, "CREATE DATABASE IF NOT EXISTS `%s`", n->link->database);
    if (!run_without_database(n, &s, NULL, NULL, err)) return false;
    for (ch_table table = 0; table < CH_TABLE_COUNT; table++) {
        buffer ttl = {0};
        bool ok = true;
        if (replicated) ok = check_replication(n, nodes, ch_tables[table].name, &ttl, err);
        if (ok) ok = create_table(n, table, buffer_slice(&ttl), err);
        buffer_free(&ttl);
        if (!ok) return false;
    }
    if (!define_views(n, false, err)) return false;
    s = (ch_statement){0};
    ch_sql(&s, "CREATE VIEW IF NOT EXISTS retention AS SELECT emptyArrayUInt64() AS policy");
    return run(n, &s, NULL, err);
}

/* This changes only definitions, so it is quick however much is stored. `create` then replaces the Distributed tables.
 */
static bool add_columns(node_setup *n, error *err) {
    for (const ch_table_definition *t = ch_tables; t < ch_tables + CH_TABLE_COUNT; t++) {
        if (!t->from_version_1) continue;
        ch_statement s = {0};
        ch_sql(&s, "ALTER TABLE %s %s", t->name, t->from_version_1);
        if (!run(n, &s, NULL, err)) return error_wrap(err, "upgrade the table %s", t->name);
    }
    return define_views(n, true, err);
}

/* ClickHouse does this in the background. Until it has, a search reads the old rows without an index. */
static bool alter_index(node_setup *n, const char *clause, error *err) {
    ch_statement s = {0};
    ch_sql(&s, "ALTER TABLE logs %s SETTINGS alter_sync = 0, mutations_sync = 0", clause);
    if (!run(n, &s, NULL, err)) return error_wrap(err, "upgrade the index of logs");
    return true;
}

static bool drop_old_index(node_setup *n, error *err) { return alter_index(n, "DROP INDEX IF EXISTS by_word", err); }
static bool build_new_index(node_setup *n, error *err) { return alter_index(n, "MATERIALIZE INDEX by_token", err); }

/* Every node takes a step before any takes the next. Replicas share their mutations, and a change of one's definition
 * could otherwise wait while the index is built that another has asked for. */
static bool upgrade_from_version_1(node_setup *nodes, size_t count, error *err) {
    static bool (*const steps[])(node_setup *, error *) = {add_columns, drop_old_index, build_new_index};
    for (size_t step = 0; step < COUNT(steps); step++) {
        for (node_setup *n = nodes; n < nodes + count; n++) {
            if (n->version == 1 && !steps[step](n, err)) return false;
        }
    }
    return true;
}

/* This rewrites nothing: a part gets the new column and codec when it is merged. It comes before any table is created,
 * since the Keeper wants the columns of a new replica to be those of the others. */
static bool upgrade_attributes(node_setup *nodes, size_t count, error *err) {
    static const ch_table tables[] = {CH_TABLE_SPANS, CH_TABLE_LOGS};
    for (node_setup *n = nodes; n < nodes + count; n++) {
        for (size_t i = 0; n->version >= 1 && n->version <= 3 && i < COUNT(tables); i++) {
            ch_statement s = {0};
            ch_sql(&s, "ALTER TABLE %s ", ch_tables[tables[i]].name);
            ch_put_upgrade_from_version_3(&s);
            if (!run(n, &s, NULL, err)) return error_wrap(err, "upgrade the table %s", ch_tables[tables[i]].name);
        }
    }
    return true;
}

/* Versions 1 and 2 tuned the TTLs, which retention.c removes. */
static bool reset_ttl_settings(node_setup *n, error *err) {
    for (const ch_table_definition *t = ch_tables; t < ch_tables + CH_TABLE_COUNT; t++) {
        ch_statement s = {0};
        ch_sql(&s,
               "ALTER TABLE %s RESET SETTING materialize_ttl_recalculate_only, merge_with_ttl_timeout, "
               "ttl_only_drop_parts",
               t->name);
        if (!run(n, &s, NULL, err)) return error_wrap(err, "upgrade the table %s", t->name);
    }
    return true;
}

/* The reset comes second, since it names the tables that the earlier versions lack too. */
static bool make_tables_current(node_setup *n, node_setup *nodes, error *err) {
    if (!create(n, nodes, err)) return false;
    bool had_ttls = n->version == 1 || n->version == 2;
    if (!had_ttls) return true;
    return reset_ttl_settings(n, err);
}

static bool record_version(node_setup *n, error *err) {
    ch_statement s = {0};
    ch_sql(&s, "CREATE OR REPLACE VIEW pintail AS SELECT %d AS version, '%s' AS cluster", CH_SCHEMA_VERSION,
           n->link->cluster);
    return run(n, &s, NULL, err);
}

static bool needs_setup(const node_setup *n) { return n->reached && !n->current; }

/* No node gets the new version number before all have their tables. So one node that has it shows that those which are
 * down lack nothing. Without such a node all must be up: one that came back halfway would miss its upgrade. */
bool ch_schema_prepare(ch_link *link, ch_call base, error *err) {
    assert(link->node_count <= CH_NODES_MAX);
    node_setup nodes[CH_NODES_MAX];
    bool any_reached = false, all_reached = true, any_current = false;
    error of_first_down = {0};
    for (size_t i = 0; i < link->node_count; i++) {
        nodes[i] = (node_setup){.link = link, .call = base};
        nodes[i].call.node = i + 1;
        if (!inspect(&nodes[i], err) && (nodes[i].reached || err->kind == ERR_UNSUPPORTED)) return false;
        if (nodes[i].reached && !any_reached) ch_link_prefer(link, i + 1);
        if (!nodes[i].reached && all_reached) of_first_down = *err;
        any_reached |= nodes[i].reached;
        all_reached &= nodes[i].reached;
        any_current |= nodes[i].current;
    }
    if (!all_reached && !any_current) {
        *err = of_first_down;
        return false;
    }
    if (!upgrade_from_version_1(nodes, link->node_count, err)) return false;
    if (!upgrade_attributes(nodes, link->node_count, err)) return false;
    for (node_setup *n = nodes; n < nodes + link->node_count; n++) {
        if (needs_setup(n) && !make_tables_current(n, nodes, err)) return false;
    }
    for (node_setup *n = nodes; n < nodes + link->node_count; n++) {
        if (needs_setup(n) && !record_version(n, err)) return false;
    }
    return true;
}
