#include "store/clickhouse/read/range_plan.h"

static void add_subrange(ch_range_plan *plan, int64_t width_ns, int64_t from_ns, int64_t to_ns) {
    if (from_ns >= to_ns) return;
    assert(plan->count < CH_SUBRANGES_MAX);
    plan->subranges[plan->count++] = (ch_subrange){.width_ns = width_ns, .from_ns = from_ns, .to_ns = to_ns};
    if (width_ns) {
        plan->has_cells = true;
    } else {
        plan->has_rows = true;
    }
}

ch_range_plan ch_plan_rows(int64_t from_ns, int64_t to_ns) {
    ch_range_plan plan = {0};
    add_subrange(&plan, 0, from_ns, to_ns);
    return plan;
}

ch_range_plan ch_plan_expired(const ch_scan_state *state, int64_t step_ns) {
    const scan *asked = state->scan;
    ch_range_plan plan = {0};
    int64_t from_ns = MAX(asked->from_ns, 0), end_ns = MIN(asked->to_ns, state->horizon.rows_ns);
    if (from_ns >= state->horizon.rows_ns) return plan;
    add_subrange(&plan, HOUR_NS, from_ns, end_ns);
    if (from_ns % HOUR_NS || end_ns % HOUR_NS || step_ns % HOUR_NS)
        asked->caveats->hourly_until_ns = MAX(asked->caveats->hourly_until_ns, state->horizon.rows_ns);
    return plan;
}

ch_range_plan ch_plan_range(const ch_scan_state *state, int64_t step_ns) {
    const scan *asked = state->scan;
    ch_range_plan plan = ch_plan_expired(state, step_ns);
    int64_t from_ns = plan.count ? plan.subranges[0].to_ns : MAX(asked->from_ns, 0), to_ns = asked->to_ns;
    /* Each coarser width takes the middle of what is left, and leaves the two edges to the width before it. */
    int64_t width_ns = 0;
    for (const int64_t *next = ch_cell_widths_ns[asked->signal]; *next && step_ns % *next == 0; next++) {
        int64_t end_ns = to_ns - to_ns % *next;
        if (end_ns - from_ns < *next) break;
        int64_t start_ns = from_ns + (*next - from_ns % *next) % *next;
        add_subrange(&plan, width_ns, from_ns, start_ns);
        add_subrange(&plan, width_ns, end_ns, to_ns);
        from_ns = start_ns;
        to_ns = end_ns;
        width_ns = *next;
    }
    add_subrange(&plan, width_ns, from_ns, to_ns);
    return plan;
}

void ch_put_plan(const ch_scan_state *state, ch_statement *s, const ch_range_plan *plan, ch_read_from from) {
    bool cells = from == CH_FROM_CELLS;
    signal_kind signal = state->scan->signal;
    ch_put_from(state, s, cells ? ch_summary_table(signal) : ch_rows_table(signal));
    const char *joiner = " AND (";
    for (const ch_subrange *range = plan->subranges; range < plan->subranges + plan->count; range++) {
        if (ch_subrange_reads(range) != from) continue;
        ch_sql(s, "%s%s = %" PRId64, joiner, cells ? "width_s" : "0", range->width_ns / SECOND_NS);
        ch_put_range(s, cells ? "start_ns" : "time_ns", range->from_ns, range->to_ns);
        joiner = " OR ";
    }
    ch_sql(s, ")");
}

bool ch_plan_split_end(const ch_scan_state *state, ch_range_plan *plan, ch_range_plan *cell, ch_range_plan *rows) {
    const scan *asked = state->scan;
    int64_t finest_ns = ch_cell_widths_ns[asked->signal][0];
    int64_t last_cell_ns = asked->to_ns - asked->to_ns % finest_ns;
    ch_range_plan rest = {0};
    *cell = (ch_range_plan){.tentative = true};
    *rows = (ch_range_plan){0};
    for (const ch_subrange *range = plan->subranges; range < plan->subranges + plan->count; range++) {
        if (!range->width_ns && range->from_ns == last_cell_ns && asked->step_ns % finest_ns == 0) {
            add_subrange(rows, 0, range->from_ns, range->to_ns);
            add_subrange(cell, finest_ns, range->from_ns, range->to_ns);
        } else {
            add_subrange(&rest, range->width_ns, range->from_ns, range->to_ns);
        }
    }
    *plan = rest;
    return rows->count > 0;
}

void ch_put_all_or_none(const ch_scan_state *state, ch_statement *s, const char *last_ns) {
    ch_sql(s, " QUALIFY max(%s) OVER () < %" PRId64, last_ns, state->scan->to_ns);
}
