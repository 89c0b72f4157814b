/* Notable reports are rare, and those that another may overrule are rarer. So the first scan defers them, and only then
 * are two more needed: one finds the best report of each deferred error, and one passes on the reports that agree with
 * that. */
#include "query/issues/discovery.h"

#include "base/table.h"
#include "query/issues/reports.h"

/* Beyond this many deferred errors, reports are passed on as they come. */
#define DEFERRED_MAX 16384
/* The better report may lie this far outside the range. */
#define OVERRULING_REACH_NS MINUTE_NS

typedef struct {
    unsigned rank; /* It is 0 until a report is found. */
    unsigned depth;
    uint64_t fingerprint;
} best_report;

typedef struct {
    exception_sink scan_sink;
    report_scan reports;
    discovery_sink *sink;
    table deferred; /* The best_report of each deferred error, by its root occurrence. */
} discovery;

static fingerprint_detail detail_of(const exception *report) { return report->traits & EXCEPTION_DETAIL; }

static uint64_t root_of(const exception *report) { return exception_root_occurrence(report->occurrence, report->root); }

static bool may_be_overruled(const exception *report) {
    return report->occurrence && detail_of(report) != DETAIL_FINAL;
}

static bool must_wait(const discovery *d, const exception *report) {
    /* No span further out will wrap what a trace's root has recorded. */
    if (detail_of(report) == DETAIL_FULL && d->reports.scan.signal == SIGNAL_SPANS && !report->origin.parent)
        return false;
    return report->time_ns >= d->sink->waits_from_ns && report->time_ns < d->sink->waits_to_ns;
}

static bool pass_or_defer(exception_sink *self, const exception *report, error *err) {
    discovery *d = CONTAINER_OF(self, discovery, scan_sink);
    if (!may_be_overruled(report) || table_count(&d->deferred) == DEFERRED_MAX || !d->sink->is_notable(d->sink, report))
        return d->sink->add(d->sink, report, err);
    if (must_wait(d, report)) return true;
    uint64_t root = root_of(report);
    if (!table_upsert(&d->deferred, SLICE_OF_OBJECT(root), NULL)) return query_no_memory(d->reports.query, err);
    return true;
}

/* The report that tells more ranks higher, and among equals a span's ranks above a log's. No rank is 0. */
static unsigned rank_of(const discovery *d, const exception *report) {
    return 1 + 2 * exception_rank(report->traits) + (d->reports.scan.signal == SIGNAL_SPANS);
}

static void offer_as_best(discovery *d, uint64_t occurrence, const exception *report) {
    best_report *best = table_find(&d->deferred, SLICE_OF_OBJECT(occurrence));
    if (best && rank_of(d, report) > best->rank)
        *best = (best_report){
            .rank = rank_of(d, report), .depth = exception_depth(report->traits), .fingerprint = report->fingerprint};
}

/* A wrapper may overrule the reports of its root cause, and those of itself that name no cause. */
static bool find_best(exception_sink *self, const exception *report, error *err) {
    (void)err;
    discovery *d = CONTAINER_OF(self, discovery, scan_sink);
    offer_as_best(d, report->occurrence, report);
    if (report->root) offer_as_best(d, root_of(report), report);
    return true;
}

static bool pass_unless_overruled(exception_sink *self, const exception *report, error *err) {
    discovery *d = CONTAINER_OF(self, discovery, scan_sink);
    uint64_t root = root_of(report);
    const best_report *best = table_find(&d->deferred, SLICE_OF_OBJECT(root));
    if (!best || !may_be_overruled(report)) return true;
    bool stands = report->fingerprint == best->fingerprint || rank_of(d, report) == best->rank ||
                  (detail_of(report) == DETAIL_FULL && exception_depth(report->traits) == best->depth);
    if (!stands) return true;
    return d->sink->add(d->sink, report, err);
}

static bool resolve_deferred(discovery *d, error *err) {
    scan *range = &d->reports.scan;
    int64_t from_ns = range->from_ns;
    range->from_ns = MAX(from_ns - OVERRULING_REACH_NS, 0);
    d->scan_sink.add = find_best;
    if (!report_scan_run(&d->reports, REPORTS_AS_STORED, &d->scan_sink, err)) return false;
    range->from_ns = from_ns;
    d->scan_sink.add = pass_unless_overruled;
    return report_scan_run(&d->reports, REPORTS_AS_STORED, &d->scan_sink, err);
}

bool query_discover_issues(query *q, discovery_sink *sink, error *err) {
    discovery d = {.scan_sink.add = pass_or_defer, .sink = sink};
    table_init(&d.deferred, sizeof(best_report), q->memory);
    bool ok = report_scan_open(&d.reports, q, err) && report_scan_run(&d.reports, REPORTS_AS_STORED, &d.scan_sink, err);
    if (ok && table_count(&d.deferred)) ok = resolve_deferred(&d, err);
    table_free(&d.deferred);
    return ok;
}

bool query_first_and_last_reports(query *q, exception_sink *sink, error *err) {
    report_scan reports;
    return report_scan_open(&reports, q, err) && report_scan_run(&reports, REPORTS_FIRST_AND_LAST, sink, err);
}
