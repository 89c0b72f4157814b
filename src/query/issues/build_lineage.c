/* Summaries give the days that have old issues. The rows of those give today's fingerprints too, and so each old
 * issue's heirs. A second look at the summaries finds the messages that no heir accounts for, which stay with the old
 * id. */
#include "query/issues/build_lineage.h"

#include "base/table.h"
#include "query/issues/reports.h"

/* An old issue with more messages than this has values in them that cannot be masked. So the next as many are known by
 * their gists, and after those any message is its own. */
#define MESSAGES_MAX 64

typedef struct {
    size_t heirs;
    uint64_t heir;   /* The fingerprint of the one that was found last. */
    size_t messages; /* That no heir accounts for. */
    bool overflows;  /* It needs a link for which there was no room. */
    uint64_t reports;
} old_issue;

typedef struct {
    uint64_t old_id, detail; /* A message, or a fingerprint. */
} pair_key;

typedef struct {
    uint64_t issue, reports; /* The old id that it takes, if any, and how many reports that had. */
} heir;

typedef struct {
    exception_sink sink;
    query *query;
    const build_lineage_options *asked;
    table old_issues; /* Of old_issue, by id. */
    table links;      /* Of lineage_link, by the link before it has an issue. */
    table heirs;      /* Of heir, by fingerprint. */
    table kinships;   /* Has each pair_key of an old issue and an heir. */
    table explained;  /* Has each pair_key of an old issue and a message or gist that an heir accounts for. */
    table days;       /* Has each day with a report of version 1, as an int64_t. */
} descent;

static bool add_link(descent *d, lineage_link link, bool *added) {
    lineage_link *kept = table_upsert(&d->links, SLICE_OF_OBJECT(link), added);
    if (kept) *kept = link;
    return kept != NULL;
}

static bool is_full(const descent *d) { return table_count(&d->links) >= BUILD_LINEAGE_LINKS_MAX; }

static bool has_room(const descent *d, lineage_link link, old_issue *old) {
    if (!is_full(d) || table_find(&d->links, SLICE_OF_OBJECT(link))) return true;
    old->overflows = true;
    return false;
}

/* Leaves NULL if there is no room for another. False without memory. */
static bool find_old_issue(descent *d, const exception *report, old_issue **out) {
    slice id = SLICE_OF_OBJECT(report->group_v1);
    *out = is_full(d) ? table_find(&d->old_issues, id) : table_upsert(&d->old_issues, id, NULL);
    return *out || is_full(d);
}

static bool note_day(descent *d, const exception *report) {
    int64_t day = report->time_ns / DAY_NS, *kept = table_upsert(&d->days, SLICE_OF_OBJECT(day), NULL);
    if (kept) *kept = day;
    return kept != NULL;
}

static bool has_come_since(const descent *d, const exception *report) {
    return report->time_ns >= d->asked->upgraded_ns && report->time_ns < clock_wall_ns() + HOUR_NS;
}

static bool note_heir(descent *d, const exception *report) {
    old_issue *old;
    if (has_come_since(d, report)) return true;
    if (!find_old_issue(d, report, &old)) return false;
    uint64_t message = lineage_message(report);
    if (!(report->traits & EXCEPTION_BY_MESSAGE)) message = lineage_keywords(message);
    lineage_link link = {.old_id = report->group_v1, .message = message, .group = report->group};
    if (!old || !has_room(d, link, old)) return true;
    pair_key kinship = {report->group_v1, report->group}, explained = {report->group_v1, message};
    bool added;
    if (!table_upsert(&d->kinships, SLICE_OF_OBJECT(kinship), &added)) return false;
    old->reports++;
    old->heirs += added;
    old->heir = report->group;
    return table_upsert(&d->explained, SLICE_OF_OBJECT(explained), NULL) &&
           table_upsert(&d->heirs, SLICE_OF_OBJECT(report->group), NULL) && add_link(d, link, NULL);
}

static bool note_day_or_heir(exception_sink *self, const exception *report, error *err) {
    descent *d = CONTAINER_OF(self, descent, sink);
    bool ok = report->traits & EXCEPTION_OF_VERSION_1 ? note_day(d, report) : note_heir(d, report);
    return ok || query_no_memory(d->query, err);
}

static bool is_explained(const descent *d, uint64_t old_id, uint64_t message) {
    pair_key key = {old_id, message};
    return table_find(&d->explained, SLICE_OF_OBJECT(key)) != NULL;
}

static bool note_remainder(exception_sink *self, const exception *report, error *err) {
    descent *d = CONTAINER_OF(self, descent, sink);
    old_issue *old;
    if (!(report->traits & EXCEPTION_OF_VERSION_1)) return true;
    if (!find_old_issue(d, report, &old)) return query_no_memory(d->query, err);
    if (!old) return true;
    old->reports++;
    lineage_link link = {.old_id = report->group_v1, .message = lineage_message(report)};
    if (is_explained(d, link.old_id, link.message) || is_explained(d, link.old_id, lineage_keywords(link.message)) ||
        table_find(&d->links, SLICE_OF_OBJECT(link)))
        return true;
    if (old->messages >= MESSAGES_MAX)
        link.message = old->messages / 2 < MESSAGES_MAX ? lineage_keywords(link.message) : 0;
    bool added = false;
    if (has_room(d, link, old) && !add_link(d, link, &added)) return query_no_memory(d->query, err);
    old->messages += added;
    return true;
}

static int latest_first(const void *a, const void *b) { return COMPARE(**(int64_t *const *)b, **(int64_t *const *)a); }

static bool read_reports(descent *d, error *err) {
    query *q = d->query;
    filter everything = {.subject = FILTER_EXCEPTIONS}, from_rows = everything;
    reports_require_rows(&from_rows);
    scan summaries = {.project = q->project,
                      .to_ns = INT64_MAX,
                      .filter = &everything,
                      .cancel = q->cancel,
                      .memory = q->memory,
                      .caveats = &q->caveats};
    d->sink.add = note_day_or_heir;
    if (!reports_scan_unjoined(q->engine, &summaries, REPORTS_AS_STORED, &d->sink, err)) return false;

    scan rows = summaries;
    rows.filter = &from_rows;
    table_sort(&d->days, latest_first);
    for (size_t i = 0; i < table_count(&d->days); i++) {
        rows.from_ns = *(int64_t *)table_at(&d->days, i) * DAY_NS;
        rows.to_ns = MIN(rows.from_ns, INT64_MAX - DAY_NS) + DAY_NS;
        if (!reports_scan_unjoined(q->engine, &rows, REPORTS_AS_STORED, &d->sink, err)) return false;
    }
    d->sink.add = note_remainder;
    return table_count(&d->days) == 0 || reports_scan_unjoined(q->engine, &summaries, REPORTS_AS_STORED, &d->sink, err);
}

/* A marked issue goes on under its id if nothing of it is stored, or there was no room for all of it. */
static bool note_marked(descent *d) {
    for (size_t i = 0; i < d->asked->marked_count; i++) {
        lineage_link link = {.old_id = d->asked->marked_ids[i]};
        bool added;
        old_issue *old = table_upsert(&d->old_issues, SLICE_OF_OBJECT(link.old_id), &added);
        if (!old || ((added || old->overflows) && !add_link(d, link, NULL))) return false;
        old->messages += added || old->overflows;
    }
    return true;
}

/* An heir takes the id of the most frequent of the old issues that went wholly into it. */
static void bequeath_ids(descent *d) {
    for (size_t i = 0; i < table_count(&d->links); i++) {
        const lineage_link *link = table_at(&d->links, i);
        const old_issue *old = table_find(&d->old_issues, SLICE_OF_OBJECT(link->old_id));
        if (old->heirs != 1 || old->messages) continue;
        heir *h = table_find(&d->heirs, SLICE_OF_OBJECT(old->heir));
        if (old->reports > h->reports || (old->reports == h->reports && link->old_id < h->issue))
            *h = (heir){.issue = link->old_id, .reports = old->reports};
    }
}

static bool list_links(descent *d, lineage_links *out) {
    lineage_link *links = ARENA_ARRAY(&d->query->results, lineage_link, table_count(&d->links));
    if (!links) return false;
    bequeath_ids(d);
    for (size_t i = 0; i < table_count(&d->links); i++) {
        lineage_link link = *(lineage_link *)table_at(&d->links, i);
        const heir *h = table_find(&d->heirs, SLICE_OF_OBJECT(link.group));
        link.issue = !h ? link.old_id : h->issue ? h->issue : link.group;
        links[i] = link;
    }
    *out = (lineage_links){links, table_count(&d->links)};
    return true;
}

bool query_build_lineage(query *q, const build_lineage_options *asked, lineage_links *out, error *err) {
    descent d = {.query = q, .asked = asked};
    table_init(&d.old_issues, sizeof(old_issue), q->memory);
    table_init(&d.links, sizeof(lineage_link), q->memory);
    table_init(&d.heirs, sizeof(heir), q->memory);
    table_init(&d.kinships, 0, q->memory);
    table_init(&d.explained, 0, q->memory);
    table_init(&d.days, sizeof(int64_t), q->memory);
    bool ok = read_reports(&d, err) && ((note_marked(&d) && list_links(&d, out)) || query_no_memory(q, err));
    table *const all[] = {&d.old_issues, &d.links, &d.heirs, &d.kinships, &d.explained, &d.days};
    for (size_t i = 0; i < COUNT(all); i++) table_free(all[i]);
    return ok;
}
