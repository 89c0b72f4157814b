/* Reports are joined into throws in passes, from the surest evidence to the weakest. Events form chains: an exception
 * passes from one event to at most one other, in the same span or further out. So three attempts that fail in sibling
 * spans, of which the last fails the request too, stay three. A log then joins a throw that its statement has not yet
 * logged. */
#include "query/issues/correlate.h"

#include <stdlib.h>

#include "base/clock.h"

/* The Node.js SDK gives each span a clock of its own, which is set to the millisecond. Origins are rounded too. */
#define CLOCK_SLACK_NS (2 * MILLISECOND_NS)
/* Without a span's event to go by, two logs are about one throw only if they are this close. */
#define LOGS_APART_MAX_NS (5 * SECOND_NS)
/* How many statements that log one throw are remembered. */
#define LOGGERS_MAX 4

/* The reports of one throw form a tree, as in a union-find structure. */
typedef struct {
    uint32_t first; /* The index of a report nearer the start of the throw, or else of this one. */
    bool passed_on; /* Another event has taken the exception from this one. */
    uint8_t logger_count;
    uint16_t loggers[LOGGERS_MAX]; /* Which statements logged this report, or for a root, any of its throw. */
} report_link;

typedef struct {
    const compact_report *reports; /* They are in order of time. */
    report_link *links;
    size_t count;
} trace_reports;

/* Whether report `later` may join the throw of `earlier`. Those names follow the way that the exception took, which the
 * reports' times need not agree with. */
typedef bool join_rule(const trace_reports *t, size_t earlier, size_t later);

static size_t first_of(const trace_reports *t, size_t report) {
    while (t->links[report].first != report) report = t->links[report].first;
    return report;
}

static bool has_full_stack(const compact_report *r) {
    fingerprint_detail detail = r->traits & EXCEPTION_DETAIL;
    return detail == DETAIL_FULL || detail == DETAIL_FINAL;
}

/* Two full stack traces with different fingerprints are of two faults, however alike their messages, unless one
 * exception wraps the other. */
static bool may_be_one_fault(const compact_report *a, const compact_report *b) {
    return a->issue == b->issue || !has_full_stack(a) || !has_full_stack(b) ||
           exception_depth(a->traits) != exception_depth(b->traits);
}

/* ---- Events ---- */

static int64_t span_start_ns(const compact_report *event) {
    uint16_t ms = event->origin.since_start_ms;
    return ms == UINT16_MAX ? 0 : event->time_ns - ms * MILLISECOND_NS;
}

static bool span_encloses(const compact_report *outer, const compact_report *inner) {
    int64_t outlasts_ns = (outer->origin.until_end_ms - inner->origin.until_end_ms) * MILLISECOND_NS;
    return span_start_ns(outer) - CLOCK_SLACK_NS <= span_start_ns(inner) &&
           (outer->origin.until_end_ms == UINT16_MAX ||
            outer->time_ns - inner->time_ns >= -outlasts_ns - CLOCK_SLACK_NS);
}

static size_t events_in_span(const trace_reports *t, size_t report) {
    size_t count = 0, end = MIN(report + CORRELATE_DISTANCE_MAX, t->count);
    for (size_t i = report - MIN(report, CORRELATE_DISTANCE_MAX); i < end; i++)
        count += !t->reports[i].from_log && t->reports[i].origin.span == t->reports[report].origin.span;
    return count;
}

/* Whether two spans claim one id but start at different times. A trace shows only one of them. */
static bool are_conflicting_spans(const compact_report *a, const compact_report *b) {
    bool are_known = a->origin.since_start_ms < UINT16_MAX && b->origin.since_start_ms < UINT16_MAX;
    return are_known && llabs(span_start_ns(a) - span_start_ns(b)) > CLOCK_SLACK_NS;
}

/* Code often records an exception and throws it on, and the instrumentation then records it as it ends the span. */
static bool is_recorded_again(const trace_reports *t, size_t earlier, size_t later) {
    const compact_report *a = &t->reports[earlier], *b = &t->reports[later];
    if (earlier > later || a->origin.span != b->origin.span) return false;
    if (a->origin.reporter != b->origin.reporter || are_conflicting_spans(a, b)) return true;
    /* Where that leaves the stack trace as it was, only the times tell it from a retry. */
    return !(b->traits & EXCEPTION_TRACE_GROWS) && b->time_ns - a->time_ns < MILLISECOND_NS &&
           b->origin.until_end_ms * MILLISECOND_NS <= CLOCK_SLACK_NS && events_in_span(t, later) == 2;
}

static bool passes_to_parent(const trace_reports *t, size_t earlier, size_t later) {
    uint32_t parent = t->reports[earlier].origin.parent;
    return parent && parent == t->reports[later].origin.span;
}

/* The spans between them recorded nothing, so ids do not tell. Spans that merely run side by side mostly have one
 * parent or one name, or are calls. */
static bool passes_to_ancestor(const trace_reports *t, size_t earlier, size_t later) {
    const compact_report *inner = &t->reports[earlier], *outer = &t->reports[later];
    return inner->origin.parent && inner->origin.parent != outer->origin.parent &&
           inner->origin.span != outer->origin.span && inner->origin.span != outer->origin.parent &&
           inner->origin.span_name != outer->origin.span_name && !(outer->traits & EXCEPTION_OF_CALL) &&
           inner->time_ns - outer->time_ns <= CLOCK_SLACK_NS && span_encloses(outer, inner);
}

/* ---- Logs ---- */

static bool has_logger(const report_link *l, uint16_t logger) {
    for (size_t i = 0; i < l->logger_count; i++) {
        if (l->loggers[i] == logger) return true;
    }
    return false;
}

static void add_logger(report_link *l, uint16_t logger) {
    if (!has_logger(l, logger) && l->logger_count < LOGGERS_MAX) l->loggers[l->logger_count++] = logger;
}

static bool is_logged_in_its_span(const trace_reports *t, size_t event, size_t log) {
    const compact_report *a = &t->reports[event], *b = &t->reports[log];
    return !a->from_log && a->origin.span == b->origin.span && !has_logger(&t->links[event], b->origin.reporter);
}

static bool is_logged_elsewhere(const trace_reports *t, size_t other, size_t log) {
    const compact_report *a = &t->reports[other], *b = &t->reports[log];
    bool is_timely = a->from_log ? other < log && b->time_ns - a->time_ns <= LOGS_APART_MAX_NS
                                 : b->time_ns >= span_start_ns(a) - CLOCK_SLACK_NS;
    if (!is_timely) return false;
    size_t first = first_of(t, other);
    bool is_first_logger = t->reports[first].from_log && t->reports[first].origin.reporter == b->origin.reporter;
    return !is_first_logger && !has_logger(&t->links[first], b->origin.reporter);
}

/* ---- Joining ---- */

static bool try_join(trace_reports *t, size_t earlier, size_t later, join_rule *rule) {
    const compact_report *a = &t->reports[earlier], *b = &t->reports[later];
    if (!b->from_log && (a->from_log || t->links[earlier].passed_on)) return false;
    if (!may_be_one_fault(a, b) || !rule(t, earlier, later)) return false;
    size_t first = first_of(t, earlier);
    if (first == later) return false;
    t->links[later].first = (uint32_t)first;
    if (b->from_log) {
        add_logger(&t->links[earlier], b->origin.reporter);
        add_logger(&t->links[first], b->origin.reporter);
    } else {
        t->links[earlier].passed_on = true;
    }
    return true;
}

/* Each event, or each log, that has joined nothing yet joins the nearest report that the rule allows. */
static void join_all(trace_reports *t, bool logs, join_rule *rule) {
    for (size_t i = 0; i < t->count; i++) {
        if (t->reports[i].from_log != logs || t->links[i].first != i) continue;
        size_t reach = MIN(MAX(i, t->count - 1 - i), CORRELATE_DISTANCE_MAX);
        for (size_t distance = 1; distance <= reach; distance++) {
            if (distance <= i && try_join(t, i - distance, i, rule)) break;
            if (i + distance < t->count && try_join(t, i + distance, i, rule)) break;
        }
    }
}

/* ---- Choosing ---- */

static int by_time(const void *left, const void *right) {
    const compact_report *a = left, *b = right;
    if (a->time_ns != b->time_ns) return COMPARE(a->time_ns, b->time_ns);
    if (a->from_log != b->from_log) return COMPARE(a->from_log, b->from_log);
    /* Of spans that end at once, the inner one began last. */
    if (a->origin.since_start_ms != b->origin.since_start_ms)
        return COMPARE(a->origin.since_start_ms, b->origin.since_start_ms);
    return memcmp(&a->origin, &b->origin, sizeof a->origin);
}

/* Drops the duplicates among sorted reports, since a client may send a span or a log again. Returns the new count. */
static size_t drop_duplicates(compact_report *reports, size_t count) {
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (by_time(&reports[kept - 1], &reports[i]) != 0) reports[kept++] = reports[i];
    }
    return kept;
}

/* Whether the report is better suited to stand for a throw than the other. */
static bool is_better(const compact_report *report, const compact_report *than) {
    unsigned rank = exception_rank(report->traits), other = exception_rank(than->traits);
    if (rank != other) return rank > other;
    return report->from_log != than->from_log ? than->from_log : by_time(report, than) < 0;
}

bool correlate_has_missing_roots(const compact_report *reports, size_t count) {
    size_t rooted = 0;
    for (size_t i = 0; i < count; i++) rooted += reports[i].root != 0;
    return rooted > 0 && rooted < count;
}

void correlate_fill_roots(compact_report *reports, size_t count) {
    if (!correlate_has_missing_roots(reports, count)) return;
    qsort(reports, count, sizeof *reports, by_time);
    const compact_report *before = NULL, *after = reports, *end = reports + count;
    for (compact_report *r = reports; r < end; r++) {
        while (after < end && (after < r || !after->root)) after++;
        if (r->root) before = r;
        bool takes_later = after < end && (!before || after->time_ns - r->time_ns < r->time_ns - before->time_ns);
        const compact_report *nearest = takes_later ? after : before;
        if (nearest) r->root = nearest->root;
    }
}

size_t correlate_reports(compact_report *reports, size_t count, buffer *scratch) {
    assert(count > 0);
    qsort(reports, count, sizeof *reports, by_time);
    count = drop_duplicates(reports, count);
    buffer_clear(scratch);
    trace_reports t = {
        .reports = reports, .links = buffer_extend(scratch, count * sizeof(report_link)), .count = count};
    if (!t.links) return 0;
    bool are_one = reports[0].traits & EXCEPTION_OF_VERSION_1;
    for (size_t i = 0; i < count; i++) t.links[i] = (report_link){.first = are_one ? 0 : (uint32_t)i};
    if (!are_one) {
        join_all(&t, false, is_recorded_again);
        join_all(&t, false, passes_to_parent);
        join_all(&t, false, passes_to_ancestor);
        join_all(&t, true, is_logged_in_its_span);
        join_all(&t, true, is_logged_elsewhere);
    }

    for (size_t i = 0; i < count; i++) {
        size_t first = first_of(&t, i);
        t.links[i].first = (uint32_t)first;
        if (is_better(&reports[i], &reports[first])) reports[first] = reports[i];
    }
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++) {
        if (t.links[i].first == i) reports[chosen++] = reports[i];
    }
    return chosen;
}
