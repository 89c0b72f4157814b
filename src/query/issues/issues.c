/* One exception may be reported many times: by each span that it passes, by logs, or by a client that sent twice. There
 * can be millions of reports, so they are kept in 40 bytes and without their texts until the duplicates are dropped. A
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

const char *const issue_state_names[ISSUE_STATES] = {
    [ISSUE_OPEN] = "open", [ISSUE_REGRESSED] = "regressed", [ISSUE_RESOLVED] = "resolved", [ISSUE_IGNORED] = "ignored"};

/* A copy of a text whose memory is used again for the next, if that fits. */
typedef struct {
    slice text;
    size_t capacity;
} text_copy;

typedef struct {
    int64_t time_ns;
    uint64_t occurrence;
    text_copy type, message;
} latest_texts;

typedef struct {
    issue_row row;
    latest_texts span_texts, log_texts;
    uint32_t number;      /* Its index in the table, until that is sorted. */
    bool is_asked_for;    /* It is not ruled out by `only_one`. */
    int64_t last_ever_ns; /* Its last time in all that is retained, once the history is read. */
    uint64_t rank;        /* The highest comes first. */
} group;

typedef struct {
    exception_sink sink, history;
    report_selection selection; /* Which reports `sink` is given. */
    query *query;
    const issue_options *options;
    report_scan reports;
    table groups; /* The group of each issue, by its id. */
    /* Some reports belong to their issue only by their fingerprint of version 1. This has a pointer to their group, by
     * today's fingerprint. */
    table recurrences;
    struct recent_group {
        uint64_t fingerprint, fingerprint_v1;
        group *group;
    } recent[RECENT_GROUPS]; /* A cache in front of `groups`. */
    deduplicator dedup;
    int64_t version_1_from_ns, version_1_to_ns; /* When the reports of version 1 are. Both are 0 if there are none. */
    unsigned share, shares; /* One pass counts only the occurrences in its share: see query_in_shares. */
    grid cells;             /* The charts, if they are wanted. A group's number is its series. */
    /* Unless `keys_wanted` is 0, this has at least that many of the newest occurrence_keys of the one issue. */
    buffer keys;
    size_t keys_wanted;
    int64_t keys_floor_ns; /* No older key can be among those. */
} issue_counter;

static latest_texts *texts_of(group *of, signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: return &of->span_texts;
    case SIGNAL_LOGS: return &of->log_texts;
    case SIGNAL_METRICS: break;
    }
    UNREACHABLE();
}

/* ---- Counting ---- */

static occurrence_key key_of_compact(const compact_report *kept) {
    occurrence_key key = {.time_ns = kept->time_ns, .signal = kept->from_log ? SIGNAL_LOGS : SIGNAL_SPANS};
    if (kept->traits & EXCEPTION_OF_VERSION_1) return key;
    key.occurrence = kept->occurrence;
    key.origin = kept->origin;
    return key;
}

static compact_report compact(const exception *report, signal_kind signal, uint32_t group_number) {
    return (compact_report){.occurrence = report->occurrence,
                            .time_ns = report->time_ns,
                            .origin = report->origin,
                            .issue = group_number,
                            .traits = report->traits,
                            .from_log = signal == SIGNAL_LOGS,
                            .root = report->root & ((1U << EXCEPTION_ROOT_BITS) - 1)};
}

occurrence_key occurrence_key_of(const exception *report, signal_kind signal) {
    compact_report kept = compact(report, signal, 0);
    return key_of_compact(&kept);
}

static int newest_first(const void *left, const void *right) {
    const occurrence_key *a = left, *b = right;
    if (a->time_ns != b->time_ns) return COMPARE(b->time_ns, a->time_ns);
    if (a->occurrence != b->occurrence) return COMPARE(a->occurrence, b->occurrence);
    if (a->signal != b->signal) return a->signal == SIGNAL_SPANS ? -1 : 1;
    return memcmp(&a->origin, &b->origin, sizeof a->origin);
}

bool occurrence_key_equal(const occurrence_key *a, const occurrence_key *b) { return newest_first(a, b) == 0; }

static void keep_newest_keys(issue_counter *c) {
    buffer_sort(&c->keys, sizeof(occurrence_key), newest_first);
    c->keys.len = MIN(c->keys.len, c->keys_wanted * sizeof(occurrence_key));
}

static bool add_key(issue_counter *c, occurrence_key key) {
    const occurrence_key *kept = BUFFER_ITEMS(&c->keys, occurrence_key);
    if (BUFFER_COUNT(&c->keys, occurrence_key) == 2 * c->keys_wanted) {
        keep_newest_keys(c);
        c->keys_floor_ns = kept[c->keys_wanted - 1].time_ns;
    }
    if (key.time_ns < c->keys_floor_ns) return true;
    return BUFFER_PUSH(&c->keys, key);
}

static bool count_in(issue_counter *c, group *into, occurrence_key key, error *err) {
    into->row.first_ns = into->row.count ? MIN(into->row.first_ns, key.time_ns) : key.time_ns;
    into->row.count++;
    if (newest_first(&key, &into->row.last) < 0) into->row.last = key;
    if (!into->is_asked_for) return true;
    if (c->keys_wanted && into->row.id == c->options->id && !add_key(c, key)) return query_no_memory(c->query, err);
    if (!c->options->with_chart) return true;
    count_cell *cell = grid_cell(&c->cells, into->number, key.time_ns);
    if (!cell) return query_no_memory(c->query, err);
    cell->count++;
    return true;
}

static bool copy_text(issue_counter *c, text_copy *into, slice text) {
    if (text.len >= into->capacity) {
        into->capacity = 2 * text.len + 1;
        into->text.ptr = arena_alloc(&c->groups.memory, into->capacity);
        if (!into->text.ptr) return false;
    }
    into->text.len = text.len;
    if (text.len) memcpy((char *)into->text.ptr, text.ptr, text.len);
    return true;
}

/* Keeps the report's texts if it is the latest so far. Between reports of one time the texts decide, so that the answer
 * does not depend on the order of a scan. */
static bool update_texts(issue_counter *c, group *into, const exception *report) {
    signal_kind signal = c->reports.scan.signal;
    latest_texts *latest = texts_of(into, signal);
    if (report->time_ns < latest->time_ns) return true;
    if (report->time_ns == latest->time_ns) {
        int order = slice_compare(report->message, latest->message.text);
        if ((order ? order : slice_compare(report->type, latest->type.text)) <= 0) return true;
    }
    latest->time_ns = report->time_ns;
    latest->occurrence = occurrence_key_of(report, signal).occurrence;
    return copy_text(c, &latest->type, report->type) && copy_text(c, &latest->message, report->message);
}

static group *find_or_add_group(issue_counter *c, const exception *report) {
    const lineage *history = c->query->lineage;
    uint64_t id = lineage_issue_of(history, report);
    bool added;
    group *found = table_upsert(&c->groups, SLICE_OF_OBJECT(id), &added);
    if (!found) return NULL;
    if (id != report->fingerprint && id == report->fingerprint_v1) {
        group **recurring = table_upsert(&c->recurrences, SLICE_OF_OBJECT(report->fingerprint), NULL);
        if (!recurring) return NULL;
        *recurring = found;
    }
    if (!added) return found;
    found->number = (uint32_t)table_count(&c->groups) - 1;
    found->is_asked_for = !c->options->only_one || lineage_leads_to(history, c->options->id, id);
    buffer service = {.account = c->query->memory};
    service_id_write(&service, report->source);
    found->row = (issue_row){.id = id, .service = buffer_slice(&service)};
    bool ok = !service.failed && arena_keep(&c->groups.memory, &found->row.service);
    buffer_free(&service);
    return ok ? found : NULL;
}

static group *group_of(issue_counter *c, const exception *report) {
    struct recent_group *recent = &c->recent[report->fingerprint % RECENT_GROUPS];
    bool has_lineage = c->query->lineage != NULL;
    if (recent->group && recent->fingerprint == report->fingerprint &&
        (!has_lineage || recent->fingerprint_v1 == report->fingerprint_v1))
        return recent->group;
    group *found = find_or_add_group(c, report);
    if (!(report->traits & EXCEPTION_OF_VERSION_1) || !lineage_is_split(c->query->lineage, report->fingerprint))
        *recent = (struct recent_group){
            .fingerprint = report->fingerprint, .fingerprint_v1 = report->fingerprint_v1, .group = found};
    return found;
}

static bool add_report(exception_sink *self, const exception *report, error *err) {
    issue_counter *c = CONTAINER_OF(self, issue_counter, sink);
    signal_kind signal = c->reports.scan.signal;
    if ((report->occurrence >> 48 & (c->shares - 1)) != c->share) return true;
    if (report->traits & EXCEPTION_OF_VERSION_1) {
        c->version_1_from_ns = c->version_1_to_ns ? MIN(c->version_1_from_ns, report->time_ns) : report->time_ns;
        c->version_1_to_ns = MAX(c->version_1_to_ns, report->time_ns);
    }
    group *into = group_of(c, report);
    if (!into || !update_texts(c, into, report)) return query_no_memory(c->query, err);
    if (!report->occurrence) return count_in(c, into, occurrence_key_of(report, signal), err);
    compact_report *kept = dedup_add(&c->dedup, report->occurrence);
    if (!kept) return query_no_memory(c->query, err);
    *kept = compact(report, signal, into->number);
    return true;
}

static bool count_bin(issue_counter *c, size_t bin, error *err) {
    if (!dedup_process_bin(&c->dedup, bin)) return query_no_memory(c->query, err);
    for (size_t i = 0; i < BUFFER_COUNT(&c->dedup.kept, compact_report); i++) {
        const compact_report *kept = &BUFFER_ITEMS(&c->dedup.kept, compact_report)[i];
        if (!count_in(c, table_at(&c->groups, kept->issue), key_of_compact(kept), err)) return false;
    }
    return cancel_check(c->query->cancel, err);
}

static bool count_all(void *context, unsigned shares, error *err) {
    issue_counter *c = context;
    table_free(&c->groups);
    table_free(&c->recurrences);
    memset(c->recent, 0, sizeof c->recent);
    grid_free(&c->cells);
    buffer_free(&c->keys);
    c->keys_floor_ns = 0;
    assert((shares & (shares - 1)) == 0); /* add_report uses it as a mask. */
    c->shares = shares;
    bool ok = true;
    for (c->share = 0; ok && c->share < shares; c->share++) {
        ok = report_scan_run(&c->reports, c->selection, &c->sink, err);
        for (size_t i = 0; ok && i < DEDUP_BINS; i++) ok = count_bin(c, i, err);
        dedup_free(&c->dedup);
    }
    return ok;
}

/* Counts everything again from the rows, if those under the summaries of version 1 are few enough. The choice is made
 * for spans and logs together, since a report from a row is never joined with one of version 1. */
static bool recount_version_1(issue_counter *c, error *err) {
    uint64_t total = 0;
    scan rows = c->reports.scan;
    rows.filter = &(filter){.subject = FILTER_SPANS};
    rows.caveats = &(scan_caveats){0};
    /* In whole hours, so that summaries can answer. */
    rows.from_ns = c->version_1_from_ns / HOUR_NS * HOUR_NS;
    rows.to_ns = MIN(c->version_1_to_ns / HOUR_NS * HOUR_NS, INT64_MAX - HOUR_NS) + HOUR_NS;
    rows.step_ns = 0;
    for (size_t i = 0; i < COUNT(query_record_signals); i++) {
        rows.signal = query_record_signals[i];
        if (!query_add_row_count(c->query, &rows, &total, err)) return false;
    }
    if (total > RECOUNTED_ROWS_MAX) return true;
    c->selection = REPORTS_REFINGERPRINTED;
    return query_in_shares(c->query, count_all, c, err);
}

static bool add_texts(exception_sink *self, const exception *report, error *err) {
    issue_counter *c = CONTAINER_OF(self, issue_counter, sink);
    uint64_t id = lineage_issue_of(c->query->lineage, report);
    group *into = table_find(&c->groups, SLICE_OF_OBJECT(id));
    occurrence_key key = occurrence_key_of(report, c->reports.scan.signal);
    if (!into || !occurrence_key_equal(&key, &into->row.last)) return true;
    if (!update_texts(c, into, report)) return query_no_memory(c->query, err);
    return true;
}

/* Scans again for the texts of those listed groups whose latest report turned out to be a duplicate. */
static bool fetch_missing_texts(issue_counter *c, size_t first, size_t count, error *err) {
    scan *range = &c->reports.scan;
    range->from_ns = INT64_MAX;
    range->to_ns = 0;
    for (size_t i = first; i < first + count; i++) {
        group *shown = table_at(&c->groups, i);
        const occurrence_key *last = &shown->row.last;
        latest_texts *texts = texts_of(shown, last->signal);
        if (texts->occurrence == last->occurrence) continue;
        texts->time_ns = 0;
        range->from_ns = MIN(range->from_ns, last->time_ns);
        range->to_ns = MAX(range->to_ns, last->time_ns + 1);
    }
    c->sink.add = add_texts;
    if (range->to_ns == 0) return true;
    return report_scan_run(&c->reports, c->selection, &c->sink, err);
}

/* ---- States and history ---- */

static void extend_history(group *of, int64_t time_ns) {
    if (!of) return;
    of->row.first_ever_ns = MIN(of->row.first_ever_ns, time_ns);
    of->last_ever_ns = MAX(of->last_ever_ns, time_ns);
}

/* Only the report's time and fingerprint are known, so the history of an old issue is that of each of its heirs. */
static bool add_to_history(exception_sink *self, const exception *report, error *err) {
    (void)err;
    issue_counter *c = CONTAINER_OF(self, issue_counter, history);
    extend_history(table_find(&c->groups, SLICE_OF_OBJECT(report->fingerprint)), report->time_ns);
    if (!c->query->lineage) return true;
    group **recurring = table_find(&c->recurrences, SLICE_OF_OBJECT(report->fingerprint));
    if (recurring) extend_history(*recurring, report->time_ns);
    lineage_links links = lineage_of_either(c->query->lineage, report->fingerprint);
    for (size_t i = 0; i < links.count; i++)
        extend_history(table_find(&c->groups, SLICE_OF_OBJECT(links.items[i].issue)), report->time_ns);
    return true;
}

/* Finds each group's first and last time. It scans all time without the filter, so that neither the range nor the
 * filter changes whether an issue is new or has regressed. */
static bool read_history(issue_counter *c, error *err) {
    static const filter everything = {.subject = FILTER_EXCEPTIONS};
    scan all = c->reports.scan;
    all.filter = &everything;
    all.caveats = &(scan_caveats){0};
    all.from_ns = 0;
    all.to_ns = c->query->now_ns; /* Exceptions with a later time make no regression yet. */
    c->history = (exception_sink){.add = add_to_history};
    return reports_scan_unjoined(c->query->engine, &all, REPORTS_FIRST_AND_LAST, &c->history, err);
}

static bool set_states(issue_counter *c, error *err) {
    const issue_options *options = c->options;
    bool any_resolved = false;
    for (size_t i = 0; i < table_count(&c->groups); i++) {
        issue_row *row = &((group *)table_at(&c->groups, i))->row;
        row->first_ever_ns = row->first_ns;
    }
    for (const issue_mark *mark = options->marks; mark < options->marks + options->mark_count; mark++) {
        group *marked = table_find(&c->groups, SLICE_OF_OBJECT(mark->id));
        if (!marked) continue;
        marked->row.state = mark->state;
        marked->row.changed_ns = mark->changed_ns;
        any_resolved |= mark->state == ISSUE_RESOLVED;
    }
    bool needs_history =
        any_resolved || options->with_history || options->only_new || options->order == ISSUES_BY_FIRST_SEEN_EVER;
    if (needs_history && table_count(&c->groups) && !read_history(c, err)) return false;
    for (size_t i = 0; i < table_count(&c->groups); i++) {
        group *next = table_at(&c->groups, i);
        issue_row *row = &next->row;
        if (row->state == ISSUE_RESOLVED && next->last_ever_ns > row->changed_ns) row->state = ISSUE_REGRESSED;
        row->is_new = needs_history && row->first_ever_ns >= c->query->from_ns;
    }
    return true;
}

/* ---- The list ---- */

/* Call this before sort_groups, while each group's number is still its index. */
static bool plot_groups(issue_counter *c, error *err) {
    chart all = {.count = table_count(&c->groups)};
    all.series = ARENA_ARRAY(&c->groups.memory, chart_series, all.count);
    if (!all.series) return query_no_memory(c->query, err);
    if (!grid_plot_counts(&c->cells, c->query, &all, err)) return false;
    for (size_t i = 0; i < all.count; i++) ((group *)table_at(&c->groups, i))->row.chart = all.series[i];
    return true;
}

/* A group's count is 0 if all of its reports were duplicates of those in other groups. */
static bool is_listed(const issue_options *options, const group *candidate) {
    const issue_row *row = &candidate->row;
    return candidate->is_asked_for && row->count && (!options->states || options->states >> row->state & 1) &&
           (!options->only_new || row->is_new);
}

static int by_rank(const void *left, const void *right) {
    const group *a = *(group *const *)left, *b = *(group *const *)right;
    return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->row.id, b->row.id);
}

/* Puts the groups that are listed first and in order, and returns how many they are. */
static size_t sort_groups(issue_counter *c) {
    size_t listed = 0;
    for (size_t i = 0; i < table_count(&c->groups); i++) {
        group *next = table_at(&c->groups, i);
        const uint64_t ranks[] = {[ISSUES_BY_COUNT] = next->row.count,
                                  [ISSUES_BY_LAST_SEEN] = (uint64_t)next->row.last.time_ns,
                                  [ISSUES_BY_FIRST_SEEN] = (uint64_t)next->row.first_ns,
                                  [ISSUES_BY_FIRST_SEEN_EVER] = (uint64_t)next->row.first_ever_ns};
        next->rank = is_listed(c->options, next) ? ranks[c->options->order] : 0;
        if (next->rank && c->options->only_one && next->row.id == c->options->id) next->rank = UINT64_MAX;
        listed += next->rank > 0;
    }
    table_sort(&c->groups, by_rank);
    return listed;
}

static bool list_rows(issue_counter *c, query_page *page, issue_row **rows, size_t *count, error *err) {
    arena *results = &c->query->results;
    *count = query_page_size(page, sort_groups(c));
    if (!fetch_missing_texts(c, page->offset, *count, err) ||
        !service_names_replace_in_table(c->query, &c->groups, offsetof(group, row.service), err))
        return false;
    *rows = ARENA_ARRAY(results, issue_row, *count);
    if (!*rows) return query_no_memory(c->query, err);
    for (size_t i = 0; i < *count; i++) {
        issue_row *row = &(*rows)[i];
        group *shown = table_at(&c->groups, page->offset + i);
        *row = shown->row;
        row->type = texts_of(shown, row->last.signal)->type.text;
        row->message = texts_of(shown, row->last.signal)->message.text;
        if (!arena_keep(results, &row->type) || !arena_keep(results, &row->message))
            return query_no_memory(c->query, err);
    }
    return true;
}

/* Starts `c`, and counts the query's exceptions into it. It must be freed even if this fails. */
static bool count_issues(issue_counter *c, query *q, const issue_options *options, size_t keys_wanted, error *err) {
    *c = (issue_counter){.query = q, .options = options, .keys_wanted = keys_wanted};
    c->sink = (exception_sink){.add = add_report};
    c->selection = REPORTS_AS_STORED;
    c->keys.account = q->memory;
    dedup_init(&c->dedup, q->memory);
    table_init(&c->groups, sizeof(group), q->memory);
    table_init(&c->recurrences, sizeof(group *), q->memory);
    grid_init(&c->cells, q, sizeof(count_cell));
    if (!report_scan_open(&c->reports, q, err) || !query_in_shares(q, count_all, c, err)) return false;
    if (c->version_1_to_ns == 0) return true;
    return recount_version_1(c, err);
}

static void issue_counter_free(issue_counter *c) {
    table_free(&c->groups);
    table_free(&c->recurrences);
    grid_free(&c->cells);
    buffer_free(&c->keys);
}

bool query_issues(query *q, const issue_options *options, query_page *page, issue_row **rows, size_t *count,
                  error *err) {
    issue_counter c;
    bool ok = count_issues(&c, q, options, 0, err) && set_states(&c, err);
    if (ok && options->with_chart) ok = plot_groups(&c, err);
    if (ok) ok = list_rows(&c, page, rows, count, err);
    issue_counter_free(&c);
    return ok;
}

bool query_occurrence_keys(query *q, uint64_t id, query_page *page, occurrence_key **keys, size_t *count, error *err) {
    issue_counter c;
    issue_options options = {.only_one = true, .id = id};
    bool ok = count_issues(&c, q, &options, page->offset + page->limit, err);
    if (ok) {
        const group *found = table_find(&c.groups, SLICE_OF_OBJECT(id));
        query_page_size(page, found ? found->row.count : 0);
        keep_newest_keys(&c);
        *count = BUFFER_COUNT(&c.keys, occurrence_key);
        *keys = arena_dup(&q->results, c.keys.data, c.keys.len);
        if (!*keys) ok = query_no_memory(q, err);
    }
    issue_counter_free(&c);
    return ok;
}
