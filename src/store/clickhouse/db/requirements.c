#include "store/clickhouse/db/requirements.h"

#include "base/units.h"

/* CHECK GRANT is the newest feature that Pintail uses. */
#define OLDEST_YEAR 24
#define OLDEST_MONTH 12

/* docs/engines.md gives these to users. TABLE ENGINE is left out, since only the making of the tables needs it, and
 * ClickHouse then names it. */
static const struct grant {
    const char *privileges;
    const char *on; /* NULL stands for every table of Pintail's database. */
    bool for_cluster;
} grants[] = {
    {.privileges =
         "SELECT, INSERT, ALTER TABLE, ALTER VIEW, CREATE DATABASE, CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW"},
    {.privileges = "SELECT", .on = "system.parts"},
    {.privileges = "SELECT", .on = "system.processes"},
    {.privileges = "SYSTEM SYNC REPLICA", .for_cluster = true},
    {.privileges = "SELECT", .on = "system.clusters", .for_cluster = true},
    {.privileges = "REMOTE", .on = "*.*", .for_cluster = true},
};

/* Takes a number and its dot off the front of a version. What is no number counts as 0. */
static uint64_t next_number(slice *version) {
    slice digits = {0};
    uint64_t number;
    slice_next(version, '.', &digits);
    if (!units_parse_count(digits, UINT32_MAX, &number, &(error){0})) return 0;
    return number;
}

static bool check_version(ch_link *link, ch_call *call, error *err) {
    ch_statement s = {0};
    ch_sql(&s, "SELECT version()");
    if (!ch_run(link, &s, call, err)) return false;
    slice rest = buffer_slice(call->text);
    uint64_t year = next_number(&rest);
    uint64_t month = next_number(&rest);
    if (year == 0) {
        return error_fail(err, ERR_UNSUPPORTED, "node %zu of --clickhouse-url does not answer as ClickHouse does",
                          call->node);
    }
    if (year > OLDEST_YEAR || (year == OLDEST_YEAR && month >= OLDEST_MONTH)) return true;
    return error_fail(err, ERR_UNSUPPORTED,
                      "node %zu of --clickhouse-url is ClickHouse %" PRIu64 ".%" PRIu64
                      "; Pintail needs %d.%d or later",
                      call->node, year, month, OLDEST_YEAR, OLDEST_MONTH);
}

static void put_grant(buffer *out, const ch_link *link, const struct grant *grant) {
    buffer_printf(out, "GRANT %s ON ", grant->privileges);
    if (grant->on) {
        buffer_text(out, grant->on);
    } else {
        buffer_printf(out, "`%s`.*", link->database);
    }
}

/* The error names every grant that is missing, so that one visit to the database mends them all. `missing` is scratch
 * space for that list. */
static bool check_grants(ch_link *link, ch_call *call, buffer *missing, error *err) {
    for (const struct grant *grant = grants; grant < grants + COUNT(grants); grant++) {
        if (grant->for_cluster && !link->cluster[0]) continue;
        ch_statement s = {0};
        ch_sql(&s, "CHECK ");
        put_grant(&s.text, link, grant);
        call->text->len = 0;
        if (!ch_run(link, &s, call, err)) return false;
        if (slice_equal(buffer_slice(call->text), SLICE("1"))) continue;
        if (missing->len) buffer_text(missing, "; ");
        put_grant(missing, link, grant);
    }
    if (!buffer_ok(missing, err)) return false;
    if (missing->len == 0) return true;
    return error_fail(err, ERR_UNSUPPORTED, "the user on node %zu of --clickhouse-url lacks rights; it needs %.*s",
                      call->node, SLICE_ARGS(buffer_slice(missing)));
}

bool ch_check_requirements(ch_link *link, ch_call call, bool *reached, error *err) {
    buffer answer = {0}, missing = {0};
    call.text = &answer;
    bool ok = check_version(link, &call, err) && check_grants(link, &call, &missing, err);
    *reached = call.reached;
    buffer_free(&answer);
    buffer_free(&missing);
    return ok;
}
