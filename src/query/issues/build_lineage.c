/* An old issue is one that version 1 of the fingerprint made, and its heirs are the fingerprints that its exceptions
 * get today. It takes three passes to link them. The summaries show which days have old issues. The rows of those days
 * give both fingerprints of each report, and so the heirs. A second look at the summaries finds the messages that no
 * heir accounts for, because their rows are gone; those stay with the old id. */
#include "query/issues/build_lineage.h"

#include "base/table.h"
#include "query/issues/reports.h"

/* An old issue with more messages than this has values in them that cannot be masked. So the next as many are known by
 * their keywords, and after those any message is its own. */
#define MESSAGES_MAX 64

typedef struct {
    size_t heirs;
    uint64_t heir;   /* The fingerprint of the heir that was found last. */
    size_t messages; /* How many of its messages no heir accounts for. */
    bool overflows;  /* It needs a link beyond BUILD_LINEAGE_LINKS_MAX. */
    uint64_t reports;
} old_issue;

typedef struct {
    uint64_t old_id;
    uint64_t detail; /* A message or a fingerprint. */
} pair_key;

typedef struct {
    uint64_t issue;   /* The old id that this heir takes, or 0. */
    uint64_t reports; /* How many reports that old issue had. */
} heir;

typedef struct {
    exception_sink sink;
    query *query;
    const build_lineage_options *options;
    table old_issues; /* The old_issue of each id. */
    table links;      /* Each lineage_link, keyed by itself while its `issue` is still 0. */
    table heirs;      /* The heir of each fingerprint. */
    table heir_pairs; /* The set of pair_keys of an old issue and one of its heirs. */
    table
        explained; /* The set of pair_keys of an old issue and a message, or its keywords, that an heir accounts for. */
    table days;    /* The number of each day that has a report of version 1, as an int64_t. */
} lineage_builder;

static bool add_link(lineage_builder *b, lineage_link link, bool *added) {
    lineage_link *kept = table_upsert(&b->links, SLICE_OF_OBJECT(link), added);
    if (kept) *kept = link;
    return kept != NULL;
}

static bool is_full(const lineage_builder *b) { return table_count(&b->links) >= BUILD_LINEAGE_LINKS_MAX; }

static bool link_fits(const lineage_builder *b, lineage_link link, old_issue *old) {
    if (!is_full(b) || table_find(&b->links, SLICE_OF_OBJECT(link))) return true;
    old->overflows = true;
    return false;
}

/* Finds or adds the report's old issue. Once the links are full it adds none, and gives NULL. Returns false if the
 * memory is refused. */
static bool find_old_issue(lineage_builder *b, const exception *report, old_issue **out) {
    slice id = SLICE_OF_OBJECT(report->fingerprint_v1);
    *out = is_full(b) ? table_find(&b->old_issues, id) : table_upsert(&b->old_issues, id, NULL);
    return *out || is_full(b);
}

static bool add_day(lineage_builder *b, const exception *report) {
    int64_t day = report->time_ns / DAY_NS;
    int64_t *kept = table_upsert(&b->days, SLICE_OF_OBJECT(day), NULL);
    if (kept) *kept = day;
    return kept != NULL;
}

static bool is_after_upgrade(const lineage_builder *b, const exception *report) {
    return report->time_ns >= b->options->upgraded_ns && report->time_ns < clock_wall_ns() + HOUR_NS;
}

static bool add_heir(lineage_builder *b, const exception *report) {
    old_issue *old;
    if (is_after_upgrade(b, report)) return true;
    if (!find_old_issue(b, report, &old)) return false;
    uint64_t message = lineage_message(report);
    if (!(report->traits & EXCEPTION_BY_MESSAGE)) message = lineage_keywords(message);
    lineage_link link = {.old_id = report->fingerprint_v1, .message = message, .fingerprint = report->fingerprint};
    if (!old || !link_fits(b, link, old)) return true;
    pair_key heir_pair = {report->fingerprint_v1, report->fingerprint}, explained = {report->fingerprint_v1, message};
    bool added;
    if (!table_upsert(&b->heir_pairs, SLICE_OF_OBJECT(heir_pair), &added)) return false;
    old->reports++;
    old->heirs += added;
    old->heir = report->fingerprint;
    return table_upsert(&b->explained, SLICE_OF_OBJECT(explained), NULL) &&
           table_upsert(&b->heirs, SLICE_OF_OBJECT(report->fingerprint), NULL) && add_link(b, link, NULL);
}

static bool add_day_or_heir(exception_sink *self, const exception *report, error *err) {
    lineage_builder *b = CONTAINER_OF(self, lineage_builder, sink);
    bool ok = report->traits & EXCEPTION_OF_VERSION_1 ? add_day(b, report) : add_heir(b, report);
    if (!ok) return query_no_memory(b->query, err);
    return true;
}

static bool is_explained(const lineage_builder *b, uint64_t old_id, uint64_t message) {
    pair_key key = {old_id, message};
    return table_find(&b->explained, SLICE_OF_OBJECT(key)) != NULL;
}

/* Links the reports of version 1 whose messages no heir accounts for. */
static bool add_remainder(exception_sink *self, const exception *report, error *err) {
    lineage_builder *b = CONTAINER_OF(self, lineage_builder, sink);
    old_issue *old;
    if (!(report->traits & EXCEPTION_OF_VERSION_1)) return true;
    if (!find_old_issue(b, report, &old)) return query_no_memory(b->query, err);
    if (!old) return true;
    old->reports++;
    lineage_link link = {.old_id = report->fingerprint_v1, .message = lineage_message(report)};
    if (is_explained(b, link.old_id, link.message) || is_explained(b, link.old_id, lineage_keywords(link.message)) ||
        table_find(&b->links, SLICE_OF_OBJECT(link)))
        return true;
    if (old->messages >= MESSAGES_MAX)
        link.message = old->messages / 2 < MESSAGES_MAX ? lineage_keywords(link.message) : 0;
    bool added = false;
    if (link_fits(b, link, old) && !add_link(b, link, &added)) return query_no_memory(b->query, err);
    old->messages += added;
    return true;
}

static int latest_first(const void *a, const void *b) { return COMPARE(**(int64_t *const *)b, **(int64_t *const *)a); }

static bool read_reports(lineage_builder *b, error *err) {
    query *q = b->query;
    filter everything = {.subject = FILTER_EXCEPTIONS}, from_rows = everything;
    reports_require_rows(&from_rows);
    scan summaries = {.project = q->project,
                      .to_ns = INT64_MAX,
                      .filter = &everything,
                      .cancel = q->cancel,
                      .memory = q->memory,
                      .caveats = &q->caveats};
    b->sink.add = add_day_or_heir;
    if (!reports_scan_unjoined(q->engine, &summaries, REPORTS_AS_STORED, &b->sink, err)) return false;

    scan rows = summaries;
    rows.filter = &from_rows;
    table_sort(&b->days, latest_first);
    for (size_t i = 0; i < table_count(&b->days); i++) {
        rows.from_ns = *(int64_t *)table_at(&b->days, i) * DAY_NS;
        rows.to_ns = MIN(rows.from_ns, INT64_MAX - DAY_NS) + DAY_NS;
        if (!reports_scan_unjoined(q->engine, &rows, REPORTS_AS_STORED, &b->sink, err)) return false;
    }
    b->sink.add = add_remainder;
    if (table_count(&b->days) == 0) return true;
    return reports_scan_unjoined(q->engine, &summaries, REPORTS_AS_STORED, &b->sink, err);
}

/* A marked issue goes on under its id if nothing of it is stored, or if not all of its links fitted. */
static bool add_marked(lineage_builder *b) {
    for (size_t i = 0; i < b->options->marked_count; i++) {
        lineage_link link = {.old_id = b->options->marked_ids[i]};
        bool added;
        old_issue *old = table_upsert(&b->old_issues, SLICE_OF_OBJECT(link.old_id), &added);
        if (!old) return false;
        if (!added && !old->overflows) continue;
        if (!add_link(b, link, NULL)) return false;
        old->messages++;
    }
    return true;
}

/* An heir takes the id of the most frequent of the old issues that went wholly into it. */
static void assign_ids(lineage_builder *b) {
    for (size_t i = 0; i < table_count(&b->links); i++) {
        const lineage_link *link = table_at(&b->links, i);
        const old_issue *old = table_find(&b->old_issues, SLICE_OF_OBJECT(link->old_id));
        if (old->heirs != 1 || old->messages) continue;
        heir *h = table_find(&b->heirs, SLICE_OF_OBJECT(old->heir));
        if (old->reports > h->reports || (old->reports == h->reports && link->old_id < h->issue))
            *h = (heir){.issue = link->old_id, .reports = old->reports};
    }
}

static bool list_links(lineage_builder *b, lineage_links *out) {
    lineage_link *links = ARENA_ARRAY(&b->query->results, lineage_link, table_count(&b->links));
    if (!links) return false;
    assign_ids(b);
    for (size_t i = 0; i < table_count(&b->links); i++) {
        lineage_link link = *(lineage_link *)table_at(&b->links, i);
        const heir *h = table_find(&b->heirs, SLICE_OF_OBJECT(link.fingerprint));
        link.issue = link.old_id;
        if (h) link.issue = h->issue ? h->issue : link.fingerprint;
        links[i] = link;
    }
    *out = (lineage_links){links, table_count(&b->links)};
    return true;
}

bool query_build_lineage(query *q, const build_lineage_options *options, lineage_links *out, error *err) {
    lineage_builder b = {.query = q, .options = options};
    table_init(&b.old_issues, sizeof(old_issue), q->memory);
    table_init(&b.links, sizeof(lineage_link), q->memory);
    table_init(&b.heirs, sizeof(heir), q->memory);
    table_init(&b.heir_pairs, 0, q->memory);
    table_init(&b.explained, 0, q->memory);
    table_init(&b.days, sizeof(int64_t), q->memory);
    bool ok = read_reports(&b, err);
    if (ok && !(add_marked(&b) && list_links(&b, out))) ok = query_no_memory(q, err);
    table *const all[] = {&b.old_issues, &b.links, &b.heirs, &b.heir_pairs, &b.explained, &b.days};
    for (size_t i = 0; i < COUNT(all); i++) table_free(all[i]);
    return ok;
}
