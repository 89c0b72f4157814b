/* One exception may be reported many times: by each span that it passes, by logs, or by a client that sent twice. There
 * can be millions of reports, so they are kept in 40 bytes and without their texts until the repeats are sifted out. A
 * group keeps the texts of its latest event and its latest log; in the rare case that neither is of its latest throw, a
 * second scan fetches the right ones. */
#include "query/issues/issues.h"

#include "base/table.h"
#include "query/issues/dedup.h"
#include "query/issues/reports.h"
#include "query/service_names.h"

#define RECENT_GROUPS 2048
/* Summaries of version 1 count some throws several times. Their rows are read instead if they are at most this many. */
#define RECOUNTED_ROWS_MAX 1000000

const char *const issue_state_names[ISSUE_STATES] = {"open", "regressed", "resolved", "ignored"};

typedef struct {
    slice text;
    size_t room;
} text_copy;

typedef struct {
    int64_t time_ns;
    uint64_t occurrence;
    text_copy type, message;
} latest_texts;

typedef struct {
    issue_row row;
    latest_texts texts[SIGNAL_LOGS + 1];
    uint32_t number;
    bool is_asked_for;
    int64_t last_ever_ns;
    uint64_t rank; /* The highest comes first. */
} group;

typedef struct {
    exception_sink sink, history;
    report_selection selection; /* Which reports `sink` is given. */
    query *query;
    const issue_options *asked;
    report_scan reports;
    table groups;
    /* Of group *, by fingerprint: where reports went that only their fingerprint of version 1 ties to their issue. */
    table recurrences;
    struct recent_group {
        uint64_t fingerprint, fingerprint_v1;
        group *group;
    } recent[RECENT_GROUPS];
    deduplicator repeats;
    int64_t version_1_from_ns, version_1_to_ns; /* The times of such reports; both are 0 if there are none. */
    unsigned share, shares;
    grid cells;     /* By the group's number, if charts are wanted. */
    buffer moments; /* Of the one issue, if `moments_wanted` is not 0. It holds at least that many of the newest. */
    size_t moments_wanted;
    int64_t moments_floor_ns;
} grouping;

/* ---- Counting ---- */

static occurrence_key moment_of_kept(const compact_report *kept) {
    occurrence_key moment = {.time_ns = kept->time_ns, .signal = kept->from_log ? SIGNAL_LOGS : SIGNAL_SPANS};
    if (kept->traits & EXCEPTION_OF_VERSION_1) return moment;
    moment.occurrence = kept->occurrence;
    moment.origin = kept->origin;
    return moment;
}

static compact_report keep_report(const exception *report, signal_kind signal, uint32_t group_number) {
    return (compact_report){.occurrence = report->occurrence,
                            .time_ns = report->time_ns,
                            .origin = report->origin,
                            .group = group_number,
                            .traits = report->traits,
                            .from_log = signal == SIGNAL_LOGS,
                            .root = report->root & ((1U << EXCEPTION_ROOT_BITS) - 1)};
}

occurrence_key occurrence_key_of(const exception *report, signal_kind signal) {
    compact_report kept = keep_report(report, signal, 0);
    return moment_of_kept(&kept);
}

static int newest_first(const void *left, const void *right) {
    const occurrence_key *a = left, *b = right;
    if (a->time_ns != b->time_ns) return COMPARE(b->time_ns, a->time_ns);
    if (a->occurrence != b->occurrence) return COMPARE(a->occurrence, b->occurrence);
    return a->signal != b->signal ? COMPARE(a->signal, b->signal) : memcmp(&a->origin, &b->origin, sizeof a->origin);
}

bool occurrence_key_equal(const occurrence_key *a, const occurrence_key *b) { return newest_first(a, b) == 0; }

static void keep_newest_moments(grouping *g) {
    buffer_sort(&g->moments, sizeof(occurrence_key), newest_first);
    g->moments.len = MIN(g->moments.len, g->moments_wanted * sizeof(occurrence_key));
}

static bool add_moment(grouping *g, occurrence_key moment) {
    const occurrence_key *kept = BUFFER_ITEMS(&g->moments, occurrence_key);
    if (BUFFER_COUNT(&g->moments, occurrence_key) == 2 * g->moments_wanted) {
        keep_newest_moments(g);
        g->moments_floor_ns = kept[g->moments_wanted - 1].time_ns;
    }
    return moment.time_ns < g->moments_floor_ns || BUFFER_PUSH(&g->moments, moment);
}

static bool count_in(grouping *g, group *into, occurrence_key moment, error *err) {
    into->row.first_ns = into->row.count++ ? MIN(into->row.first_ns, moment.time_ns) : moment.time_ns;
    if (newest_first(&moment, &into->row.last) < 0) into->row.last = moment;
    if (!into->is_asked_for) return true;
    if (g->moments_wanted && into->row.id == g->asked->id && !add_moment(g, moment))
        return query_no_memory(g->query, err);
    if (!g->asked->with_chart) return true;
    count_cell *cell = grid_cell(&g->cells, into->number, moment.time_ns);
    if (cell) cell->count++;
    return cell || query_no_memory(g->query, err);
}

static bool copy_text(grouping *g, text_copy *into, slice text) {
    if (text.len >= into->room) {
        into->room = 2 * text.len + 1;
        into->text.ptr = arena_alloc(&g->groups.memory, into->room);
        if (!into->text.ptr) return false;
    }
    into->text.len = text.len;
    if (text.len) memcpy((char *)into->text.ptr, text.ptr, text.len);
    return true;
}

/* Between reports of one time the texts decide, so that the answer does not depend on the order of a scan. */
static bool offer_texts(grouping *g, group *into, const exception *report) {
    signal_kind signal = g->reports.scan.signal;
    latest_texts *latest = &into->texts[signal];
    if (report->time_ns < latest->time_ns) return true;
    if (report->time_ns == latest->time_ns) {
        int order = slice_compare(report->message, latest->message.text);
        if ((order ? order : slice_compare(report->type, latest->type.text)) <= 0) return true;
    }
    latest->time_ns = report->time_ns;
    latest->occurrence = occurrence_key_of(report, signal).occurrence;
    return copy_text(g, &latest->type, report->type) && copy_text(g, &latest->message, report->message);
}

static group *find_or_add_group(grouping *g, const exception *report) {
    const lineage *history = g->query->lineage;
    uint64_t id = lineage_issue_of(history, report);
    bool added;
    group *found = table_upsert(&g->groups, SLICE_OF_OBJECT(id), &added);
    if (!found) return NULL;
    if (id != report->group && id == report->group_v1) {
        group **recurring = table_upsert(&g->recurrences, SLICE_OF_OBJECT(report->group), NULL);
        if (!recurring) return NULL;
        *recurring = found;
    }
    if (!added) return found;
    found->number = (uint32_t)table_count(&g->groups) - 1;
    found->is_asked_for = !g->asked->only_one || lineage_leads_to(history, g->asked->id, id);
    buffer service = {.account = g->query->memory};
    service_id_write(&service, report->source);
    found->row = (issue_row){.id = id, .service = buffer_slice(&service)};
    bool ok = !service.failed && arena_keep(&g->groups.memory, &found->row.service);
    buffer_free(&service);
    return ok ? found : NULL;
}

static group *group_of(grouping *g, const exception *report) {
    struct recent_group *recent = &g->recent[report->group % RECENT_GROUPS];
    bool has_lineage = g->query->lineage != NULL;
    if (recent->group && recent->fingerprint == report->group &&
        (!has_lineage || recent->fingerprint_v1 == report->group_v1))
        return recent->group;
    group *found = find_or_add_group(g, report);
    if (!(report->traits & EXCEPTION_OF_VERSION_1) || !lineage_is_split(g->query->lineage, report->group))
        *recent = (struct recent_group){report->group, report->group_v1, found};
    return found;
}

static bool add_report(exception_sink *self, const exception *report, error *err) {
    grouping *g = CONTAINER_OF(self, grouping, sink);
    signal_kind signal = g->reports.scan.signal;
    if ((report->occurrence >> 48 & (g->shares - 1)) != g->share) return true;
    if (report->traits & EXCEPTION_OF_VERSION_1) {
        g->version_1_from_ns = g->version_1_to_ns ? MIN(g->version_1_from_ns, report->time_ns) : report->time_ns;
        g->version_1_to_ns = MAX(g->version_1_to_ns, report->time_ns);
    }
    group *into = group_of(g, report);
    if (!into || !offer_texts(g, into, report)) return query_no_memory(g->query, err);
    if (!report->occurrence) return count_in(g, into, occurrence_key_of(report, signal), err);
    compact_report *kept = dedup_add(&g->repeats, report->occurrence);
    if (kept) *kept = keep_report(report, signal, into->number);
    return kept || query_no_memory(g->query, err);
}

static bool count_bin(grouping *g, size_t bin, error *err) {
    if (!dedup_process_bin(&g->repeats, bin)) return query_no_memory(g->query, err);
    for (size_t i = 0; i < BUFFER_COUNT(&g->repeats.kept, compact_report); i++) {
        const compact_report *kept = &BUFFER_ITEMS(&g->repeats.kept, compact_report)[i];
        if (!count_in(g, table_at(&g->groups, kept->group), moment_of_kept(kept), err)) return false;
    }
    return cancel_check(g->query->cancel, err);
}

static bool count_all(void *context, unsigned shares, error *err) {
    grouping *g = context;
    table_free(&g->groups);
    table_free(&g->recurrences);
    memset(g->recent, 0, sizeof g->recent);
    grid_free(&g->cells);
    buffer_free(&g->moments);
    g->moments_floor_ns = 0;
    g->shares = shares;
    bool ok = true;
    for (g->share = 0; ok && g->share < shares; g->share++) {
        ok = report_scan_run(&g->reports, g->selection, &g->sink, err);
        for (size_t i = 0; ok && i < DEDUP_BINS; i++) ok = count_bin(g, i, err);
        dedup_free(&g->repeats);
    }
    return ok;
}

typedef struct {
    aggregate_sink sink;
    uint64_t rows;
} row_counter;

static bool add_rows(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                     error *err) {
    (void)group_key, (void)encoded_sketch, (void)err;
    CONTAINER_OF(self, row_counter, sink)->rows += rows->count;
    return true;
}

/* The choice is made for spans and logs together, since a report from a row is never joined with one of version 1. */
static bool recount_version_1(grouping *g, error *err) {
    engine *e = g->query->engine;
    row_counter counter = {.sink.add = add_rows};
    scan rows = g->reports.scan;
    rows.filter = &(filter){.subject = FILTER_SPANS};
    rows.caveats = &(scan_caveats){0};
    /* In whole hours, so that summaries can answer. */
    rows.from_ns = g->version_1_from_ns / HOUR_NS * HOUR_NS;
    rows.to_ns = MIN(g->version_1_to_ns / HOUR_NS * HOUR_NS, INT64_MAX - HOUR_NS) + HOUR_NS;
    rows.step_ns = 0;
    for (rows.signal = SIGNAL_SPANS; rows.signal <= SIGNAL_LOGS; rows.signal++) {
        if (!engine_count_rows(e, &rows, &counter.sink, err)) return false;
    }
    if (counter.rows > RECOUNTED_ROWS_MAX) return true;
    g->selection = REPORTS_REFINGERPRINTED;
    return query_in_shares(g->query, count_all, g, err);
}

static bool add_texts(exception_sink *self, const exception *report, error *err) {
    grouping *g = CONTAINER_OF(self, grouping, sink);
    uint64_t id = lineage_issue_of(g->query->lineage, report);
    group *into = table_find(&g->groups, SLICE_OF_OBJECT(id));
    occurrence_key moment = occurrence_key_of(report, g->reports.scan.signal);
    if (!into || !occurrence_key_equal(&moment, &into->row.last)) return true;
    return offer_texts(g, into, report) || query_no_memory(g->query, err);
}

static bool mend_texts(grouping *g, size_t first, size_t count, error *err) {
    scan *range = &g->reports.scan;
    range->from_ns = INT64_MAX;
    range->to_ns = 0;
    for (size_t i = first; i < first + count; i++) {
        group *shown = table_at(&g->groups, i);
        const occurrence_key *last = &shown->row.last;
        if (shown->texts[last->signal].occurrence == last->occurrence) continue;
        shown->texts[last->signal].time_ns = 0;
        range->from_ns = MIN(range->from_ns, last->time_ns);
        range->to_ns = MAX(range->to_ns, last->time_ns + 1);
    }
    g->sink.add = add_texts;
    return range->to_ns == 0 || report_scan_run(&g->reports, g->selection, &g->sink, err);
}

/* ---- States and history ---- */

static void note_history(group *of, int64_t time_ns) {
    if (!of) return;
    of->row.first_ever_ns = MIN(of->row.first_ever_ns, time_ns);
    of->last_ever_ns = MAX(of->last_ever_ns, time_ns);
}

/* Only the report's time and group are known, so the history of an old issue is that of each of its heirs. */
static bool add_to_history(exception_sink *self, const exception *report, error *err) {
    (void)err;
    grouping *g = CONTAINER_OF(self, grouping, history);
    note_history(table_find(&g->groups, SLICE_OF_OBJECT(report->group)), report->time_ns);
    if (!g->query->lineage) return true;
    group **recurring = table_find(&g->recurrences, SLICE_OF_OBJECT(report->group));
    if (recurring) note_history(*recurring, report->time_ns);
    lineage_links links = lineage_of_either(g->query->lineage, report->group);
    for (size_t i = 0; i < links.count; i++)
        note_history(table_find(&g->groups, SLICE_OF_OBJECT(links.items[i].issue)), report->time_ns);
    return true;
}

/* Of all time and without the filter, so that neither changes what an issue is. */
static bool read_history(grouping *g, error *err) {
    static const filter everything = {.subject = FILTER_EXCEPTIONS};
    scan all = g->reports.scan;
    all.filter = &everything;
    all.caveats = &(scan_caveats){0};
    all.from_ns = 0;
    all.to_ns = g->query->now_ns; /* Exceptions with a later time make no regression yet. */
    g->history = (exception_sink){.add = add_to_history};
    return reports_scan_unjoined(g->query->engine, &all, REPORTS_FIRST_AND_LAST, &g->history, err);
}

static bool settle_states(grouping *g, error *err) {
    const issue_options *asked = g->asked;
    bool any_resolved = false;
    for (size_t i = 0; i < table_count(&g->groups); i++) {
        issue_row *row = &((group *)table_at(&g->groups, i))->row;
        row->first_ever_ns = row->first_ns;
    }
    for (const issue_mark *mark = asked->marks; mark < asked->marks + asked->mark_count; mark++) {
        group *marked = table_find(&g->groups, SLICE_OF_OBJECT(mark->id));
        if (!marked) continue;
        marked->row.state = mark->state;
        marked->row.changed_ns = mark->changed_ns;
        any_resolved |= mark->state == ISSUE_RESOLVED;
    }
    bool needs_history =
        any_resolved || asked->with_history || asked->only_new || asked->order == ISSUES_BY_FIRST_SEEN_EVER;
    if (needs_history && table_count(&g->groups) && !read_history(g, err)) return false;
    for (size_t i = 0; i < table_count(&g->groups); i++) {
        group *next = table_at(&g->groups, i);
        issue_row *row = &next->row;
        if (row->state == ISSUE_RESOLVED && next->last_ever_ns > row->changed_ns) row->state = ISSUE_REGRESSED;
        row->is_new = needs_history && row->first_ever_ns >= g->query->from_ns;
    }
    return true;
}

/* ---- The list ---- */

/* While the groups are in the order of their numbers. */
static bool plot_groups(grouping *g, error *err) {
    chart all = {ARENA_ARRAY(&g->groups.memory, chart_series, table_count(&g->groups)), table_count(&g->groups)};
    if (!all.series) return query_no_memory(g->query, err);
    if (!grid_plot_counts(&g->cells, g->query, &all, err)) return false;
    for (size_t i = 0; i < all.count; i++) ((group *)table_at(&g->groups, i))->row.chart = all.series[i];
    return true;
}

/* A group may have had nothing but repeats. */
static bool is_listed(const issue_options *asked, const group *candidate) {
    const issue_row *row = &candidate->row;
    return candidate->is_asked_for && row->count && (!asked->states || asked->states >> row->state & 1) &&
           (!asked->only_new || row->is_new);
}

static int by_rank(const void *left, const void *right) {
    const group *a = *(group *const *)left, *b = *(group *const *)right;
    return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->row.id, b->row.id);
}

/* Puts the groups that are listed first and in order, and returns how many they are. */
static size_t sort_groups(grouping *g) {
    size_t listed = 0;
    for (size_t i = 0; i < table_count(&g->groups); i++) {
        group *next = table_at(&g->groups, i);
        const uint64_t ranks[] = {[ISSUES_BY_COUNT] = next->row.count,
                                  [ISSUES_BY_LAST_SEEN] = (uint64_t)next->row.last.time_ns,
                                  [ISSUES_BY_FIRST_SEEN] = (uint64_t)next->row.first_ns,
                                  [ISSUES_BY_FIRST_SEEN_EVER] = (uint64_t)next->row.first_ever_ns};
        next->rank = is_listed(g->asked, next) ? ranks[g->asked->order] : 0;
        if (next->rank && g->asked->only_one && next->row.id == g->asked->id) next->rank = UINT64_MAX;
        listed += next->rank > 0;
    }
    table_sort(&g->groups, by_rank);
    return listed;
}

static bool name_services(grouping *g, error *err) {
    service_names names;
    service_names_init(&names, g->query);
    for (size_t i = 0; i < table_count(&g->groups); i++)
        service_names_add(&names, &((group *)table_at(&g->groups, i))->row.service);
    return service_names_finish(&names, err);
}

static bool list_rows(grouping *g, query_page *page, issue_row **rows, size_t *count, error *err) {
    arena *results = &g->query->results;
    *count = query_page_size(page, sort_groups(g));
    if (!mend_texts(g, page->offset, *count, err) || !name_services(g, err)) return false;
    *rows = ARENA_ARRAY(results, issue_row, *count);
    if (!*rows) return query_no_memory(g->query, err);
    for (size_t i = 0; i < *count; i++) {
        issue_row *row = &(*rows)[i];
        const group *shown = table_at(&g->groups, page->offset + i);
        *row = shown->row;
        row->type = shown->texts[row->last.signal].type.text;
        row->message = shown->texts[row->last.signal].message.text;
        if (!arena_keep(results, &row->type) || !arena_keep(results, &row->message))
            return query_no_memory(g->query, err);
    }
    return true;
}

/* `g` must be freed even if it fails. */
static bool gather(grouping *g, query *q, const issue_options *asked, size_t moments_wanted, error *err) {
    *g = (grouping){.query = q, .asked = asked, .moments_wanted = moments_wanted};
    g->sink = (exception_sink){.add = add_report};
    g->selection = REPORTS_AS_STORED;
    g->moments.account = q->memory;
    dedup_init(&g->repeats, q->memory);
    table_init(&g->groups, sizeof(group), q->memory);
    table_init(&g->recurrences, sizeof(group *), q->memory);
    grid_init(&g->cells, q, sizeof(count_cell));
    return report_scan_open(&g->reports, q, err) && query_in_shares(q, count_all, g, err) &&
           (g->version_1_to_ns == 0 || recount_version_1(g, err));
}

static void grouping_free(grouping *g) {
    table_free(&g->groups);
    table_free(&g->recurrences);
    grid_free(&g->cells);
    buffer_free(&g->moments);
}

bool query_issues(query *q, const issue_options *asked, query_page *page, issue_row **rows, size_t *count, error *err) {
    grouping g;
    bool ok = gather(&g, q, asked, 0, err) && settle_states(&g, err) && (!asked->with_chart || plot_groups(&g, err)) &&
              list_rows(&g, page, rows, count, err);
    grouping_free(&g);
    return ok;
}

bool query_occurrence_keys(query *q, uint64_t id, query_page *page, occurrence_key **moments, size_t *count,
                           error *err) {
    grouping g;
    issue_options asked = {.only_one = true, .id = id};
    bool ok = gather(&g, q, &asked, page->offset + page->limit, err);
    if (ok) {
        const group *found = table_find(&g.groups, SLICE_OF_OBJECT(id));
        query_page_size(page, found ? found->row.count : 0);
        keep_newest_moments(&g);
        *count = BUFFER_COUNT(&g.moments, occurrence_key);
        *moments = arena_dup(&q->results, g.moments.data, g.moments.len);
        ok = *moments || query_no_memory(q, err);
    }
    grouping_free(&g);
    return ok;
}
