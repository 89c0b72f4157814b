/* News is rare, and news that another report may overrule is rarer. So that is put off, and takes two more scans: one
 * finds the best report of each such error, and one passes on what agrees with that. */
#include "query/issues/discovery.h"

#include "base/table.h"
#include "query/issues/reports.h"

/* Beyond this many errors that are put off, reports are taken as they come. */
#define DOUBTED_MAX 16384
/* The better report may lie this far outside the range. */
#define OVERRULING_REACH_NS MINUTE_NS

typedef struct {
    unsigned rank; /* 0 until it has a report. */
    unsigned depth;
    uint64_t group;
} best_report;

typedef struct {
    exception_sink scanning;
    report_scan reports;
    discovery_sink *sink;
    table doubted; /* Of best_report, by root occurrence. */
} sighting;

static fingerprint_detail detail_of(const exception *report) { return report->traits & EXCEPTION_DETAIL; }

static uint64_t root_of(const exception *report) { return exception_root_occurrence(report->occurrence, report->root); }

static bool may_be_overruled(const exception *report) {
    return report->occurrence && detail_of(report) != DETAIL_FINAL;
}

static bool must_wait(const sighting *s, const exception *report) {
    /* No span further out will wrap what a trace's root has recorded. */
    if (detail_of(report) == DETAIL_FULL && s->reports.scan.signal == SIGNAL_SPANS && !report->origin.parent)
        return false;
    return report->time_ns >= s->sink->waits_from_ns && report->time_ns < s->sink->waits_to_ns;
}

static bool take_or_doubt(exception_sink *self, const exception *report, error *err) {
    sighting *s = CONTAINER_OF(self, sighting, scanning);
    if (!may_be_overruled(report) || table_count(&s->doubted) == DOUBTED_MAX || !s->sink->is_notable(s->sink, report))
        return s->sink->add(s->sink, report, err);
    if (must_wait(s, report)) return true;
    uint64_t root = root_of(report);
    return table_upsert(&s->doubted, SLICE_OF_OBJECT(root), NULL) || query_no_memory(s->reports.query, err);
}

static unsigned rank_of(const sighting *s, const exception *report) {
    return 1 + 2 * exception_rank(report->traits) + (s->reports.scan.signal == SIGNAL_SPANS);
}

static void offer_as_best(sighting *s, uint64_t occurrence, const exception *report) {
    best_report *best = table_find(&s->doubted, SLICE_OF_OBJECT(occurrence));
    if (best && rank_of(s, report) > best->rank)
        *best = (best_report){rank_of(s, report), exception_depth(report->traits), report->group};
}

/* A wrapper may overrule the reports of its root cause, and those of itself that name no cause. */
static bool find_best(exception_sink *self, const exception *report, error *err) {
    (void)err;
    sighting *s = CONTAINER_OF(self, sighting, scanning);
    offer_as_best(s, report->occurrence, report);
    if (report->root) offer_as_best(s, root_of(report), report);
    return true;
}

static bool take_unless_overruled(exception_sink *self, const exception *report, error *err) {
    sighting *s = CONTAINER_OF(self, sighting, scanning);
    uint64_t root = root_of(report);
    const best_report *best = table_find(&s->doubted, SLICE_OF_OBJECT(root));
    if (!best || !may_be_overruled(report)) return true;
    bool stands = report->group == best->group || rank_of(s, report) == best->rank ||
                  (detail_of(report) == DETAIL_FULL && exception_depth(report->traits) == best->depth);
    return !stands || s->sink->add(s->sink, report, err);
}

static bool settle_doubts(sighting *s, error *err) {
    scan *range = &s->reports.scan;
    int64_t from_ns = range->from_ns;
    range->from_ns = MAX(from_ns - OVERRULING_REACH_NS, 0);
    s->scanning.add = find_best;
    if (!report_scan_run(&s->reports, REPORTS_AS_STORED, &s->scanning, err)) return false;
    range->from_ns = from_ns;
    s->scanning.add = take_unless_overruled;
    return report_scan_run(&s->reports, REPORTS_AS_STORED, &s->scanning, err);
}

bool query_discover_issues(query *q, discovery_sink *sink, error *err) {
    sighting s = {.scanning.add = take_or_doubt, .sink = sink};
    table_init(&s.doubted, sizeof(best_report), q->memory);
    bool ok = report_scan_open(&s.reports, q, err) &&
              report_scan_run(&s.reports, REPORTS_AS_STORED, &s.scanning, err) &&
              (table_count(&s.doubted) == 0 || settle_doubts(&s, err));
    table_free(&s.doubted);
    return ok;
}

bool query_first_and_last_reports(query *q, exception_sink *sink, error *err) {
    report_scan reports;
    return report_scan_open(&reports, q, err) && report_scan_run(&reports, REPORTS_FIRST_AND_LAST, sink, err);
}
