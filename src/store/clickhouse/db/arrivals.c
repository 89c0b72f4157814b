#include "store/clickhouse/db/arrivals.h"

#include <poll.h>

#define NOW "toUnixTimestamp64Nano(now64(9))"
#define QUERY_ID "pintail-insert:%s:"
/* This is added to a query's age, which ClickHouse may measure with a coarse clock. */
#define AGE_MARGIN_NS (10 * MILLISECOND_NS)
#define AWAIT_PAUSE_MS 10

void ch_arrivals_number(const ch_link *link, ch_statement *insert, unsigned slot) {
    assert(slot < CH_SLOTS);
    ch_sql(insert, "toUInt64((intDiv(" NOW ", %d) + 1 + ordinal) * %d + %u)", CH_SLOTS, CH_SLOTS, slot);
    buffer_printf(&insert->settings, "&query_id=" QUERY_ID "%u", link->database, slot);
}

typedef struct {
    uint64_t settled; /* No row can appear with a lower number any more. */
    uint64_t latest;  /* The latest of the nodes' clocks. */
} bounds;

static bool take_bounds(void *context, pb_reader *row, error *err) {
    (void)err;
    bounds *b = context;
    uint64_t now = ch_u64(row), age = ch_u64(row);
    if (!row->broken) *b = (bounds){MIN(b->settled, now - age), MAX(b->latest, now)};
    return true;
}

/* The clock is read before the list, so an insert that is not listed has either ended or has later numbers. Each node
 * is asked about its own clock, and one that is down runs nothing. */
static bool find_bounds(ch_link *link, ch_call call, bounds *out, error *err) {
    *out = (bounds){UINT64_MAX, 0};
    call.take = take_bounds;
    call.context = out;
    for (call.node = 1; call.node <= link->node_count; call.node++) {
        ch_statement s = {0};
        ch_sql(&s,
               CH_SELECT NOW ", max(toUInt64(elapsed * 1e9) + %" PRId64 ") FROM system.processes "
                             "WHERE startsWith(initial_query_id, '" QUERY_ID "')",
               AGE_MARGIN_NS, link->database);
        if (!ch_run(link, &s, &call, err) && call.reached) return false;
    }
    return out->latest > 0; /* Otherwise all nodes are down, and `err` has the last one's failure. */
}

bool ch_arrivals_settled(ch_link *link, ch_call base, uint64_t *seq, error *err) {
    bounds now;
    bool ok = find_bounds(link, base, &now, err);
    *seq = now.settled;
    return ok;
}

bool ch_arrivals_await(ch_link *link, ch_call base, uint64_t *seq, error *err) {
    bounds began;
    if (!find_bounds(link, base, &began, err)) return false;
    base.began_ns = NULL; /* The whole wait counts as one statement. */
    for (*seq = began.settled; *seq < began.latest;) {
        if (!base.may_go_on(base.watcher, err) || !ch_arrivals_settled(link, base, seq, err)) return false;
        if (*seq < began.latest) poll(NULL, 0, AWAIT_PAUSE_MS);
    }
    return true;
}
