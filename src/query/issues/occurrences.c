/* The count of an issue says when its exceptions happened, but not in which rows. A log has its exception's time. A
 * span nearly always starts shortly before, so the search for it begins there, and widens only if it must. */
#include "query/issues/occurrences.h"

#include "model/filter/match.h"
#include "query/records.h"

#define ROWS_AT_ONCE 64

typedef struct {
    query *query;
    uint64_t issue;
    const filter_node *of_issue; /* The condition that a row reports an exception of that issue. */
    const occurrence_key *wanted;
    occurrence_row *found; /* It has an item for each wanted key, whose row has no source until it is found. */
    size_t count;
    matcher matcher;
    buffer scratch;
} row_search;

static bool is_found(const row_search *s, size_t i) { return s->found[i].row.source != NULL; }

/* A key without an occurrence fits any report of its time that the filter selects. Such a report either has no
 * enclosing spans, or was counted by a summary and so without them. */
static bool fits(row_search *s, const occurrence_key *wanted, const occurrence_key *key, const match_item *item) {
    if (wanted->occurrence) return occurrence_key_equal(wanted, key);
    return wanted->time_ns == key->time_ns && wanted->signal == key->signal &&
           (!key->occurrence || s->query->lineage) && match_filter(&s->matcher, item);
}

/* Keeps a copy of the row, with the `number`th of its exceptions. */
static bool keep(query *q, const record *row, signal_kind signal, size_t number, occurrence_row *out) {
    *out = (occurrence_row){.signal = signal, .row = *row};
    out->row.source = query_keep_source(q, row->source);
    if (!out->row.source || !record_keep(&out->row, signal, &q->results)) return false;
    exception_walk walk = exception_walk_record(&out->row, signal);
    for (size_t i = 0; i <= number; i++) exception_next(&walk, &out->exception);
    return true;
}

/* Keeps the row for each wanted key that one of its exceptions fits. Returns false if the memory is refused. */
static bool examine(row_search *s, const record *row, signal_kind signal) {
    exception_walk walk = exception_walk_record(row, signal);
    size_t number = 0;
    for (exception e; exception_next(&walk, &e); number++) {
        match_item item = {.source = row->source, .record = row, .exception = &e};
        if (!exception_identify(&walk, &e, &s->scratch)) return false;
        if (lineage_issue_of(s->query->lineage, &e) != s->issue) continue;
        exception_restore_texts(&e);
        occurrence_key key = occurrence_key_of(&e, signal);
        size_t i = 0;
        while (i < s->count && (is_found(s, i) || !fits(s, &s->wanted[i], &key, &item))) i++;
        if (i < s->count && !keep(s->query, row, signal, number, &s->found[i])) return false;
    }
    return true;
}

/* Whether the sought key, or an equal one after it, still lacks its row. Exceptions without a trace have equal keys if
 * they have the same time. */
static bool is_missing(const row_search *s, size_t sought) {
    while (sought + 1 < s->count && occurrence_key_equal(&s->wanted[sought], &s->wanted[sought + 1])) sought++;
    return !is_found(s, sought);
}

/* Goes back through a range until it finds the sought key's row, and keeps those of other keys that it passes. */
static bool search_range(row_search *s, size_t sought, int64_t from_ns, int64_t to_ns, error *err) {
    signal_kind signal = s->wanted[sought].signal;
    bool ok = true, more = true;
    for (row_position before = POSITION_LAST; ok && more && is_missing(s, sought);) {
        query sub = query_subquery(s->query, from_ns, to_ns);
        sub.filter = SLICE("");
        sub.narrowing = s->of_issue;
        record_list rows = {0};
        ok = query_records(&sub, signal, before, ROWS_AT_ONCE, &rows, err);
        for (size_t i = 0; ok && i < rows.count; i++) {
            if (!examine(s, &rows.items[i].row, signal)) ok = query_no_memory(s->query, err);
            before = rows.items[i].position;
        }
        more = rows.more;
        ok = query_subquery_end(s->query, &sub, ok);
    }
    return ok;
}

static bool search_rows(row_search *s, error *err) {
    static const int64_t reaches_ns[] = {10 * SECOND_NS, HOUR_NS};
    for (size_t round = 0; round < COUNT(reaches_ns); round++) {
        for (size_t i = 0; i < s->count; i++) {
            const occurrence_key *key = &s->wanted[i];
            if (round > 0 && key->signal == SIGNAL_LOGS) continue;
            if (!search_range(s, i, MAX(key->time_ns - reaches_ns[round], 0), key->time_ns + 1, err)) return false;
        }
    }
    /* One search of all time either finds the row that it seeks, or passes all the others on its way. */
    for (size_t i = 0; i < s->count; i++) {
        if (s->wanted[i].signal == SIGNAL_LOGS || s->wanted[i].time_ns < s->query->caveats.evicted_until_ns) continue;
        if (!search_range(s, i, 0, INT64_MAX, err)) return false;
        if (!is_found(s, i)) break;
    }
    return true;
}

/* Gives a row for each key, without a source where it is not found. */
static bool find_rows(query *q, uint64_t issue, const occurrence_key *wanted, size_t count, occurrence_row **out,
                      error *err) {
    scan exceptions;
    if (!query_scan(q, SIGNAL_SPANS, FILTER_EXCEPTIONS, &exceptions, err)) return false;
    *out = ARENA_ARRAY(&q->results, occurrence_row, count);
    if (!*out) return query_no_memory(q, err);
    filter_builder b = {.memory = &q->results};
    const filter_node *of_issue = filter_build_issue(&b, issue);
    if (!filter_builder_ok(&b, err)) return false;
    row_search s = {.query = q,
                    .issue = issue,
                    .of_issue = of_issue,
                    .wanted = wanted,
                    .found = *out,
                    .count = count,
                    .scratch.account = q->memory};
    matcher_init(&s.matcher, exceptions.filter, q->memory, q->cancel);
    bool ok = search_rows(&s, err) && matcher_ok(&s.matcher, err);
    matcher_free(&s.matcher);
    buffer_free(&s.scratch);
    return ok;
}

bool query_latest_occurrence(query *q, const issue_row *issue, occurrence_row **out, error *err) {
    if (!find_rows(q, issue->id, &issue->last, 1, out, err)) return false;
    if (!(*out)->row.source) *out = NULL;
    return true;
}

bool query_occurrences(query *q, uint64_t issue, query_page *page, occurrence_row **rows, size_t *count, error *err) {
    occurrence_key *keys;
    size_t end;
    if (!query_occurrence_keys(q, issue, page, &keys, &end, err)) return false;
    /* Equal keys get their rows in order, so those of earlier pages must have theirs first. */
    size_t shown = MIN(page->offset, end), first = shown;
    while (first > 0 && first < end && occurrence_key_equal(&keys[first - 1], &keys[first])) first--;
    if (!find_rows(q, issue, keys + first, end - first, rows, err)) return false;
    *count = 0;
    for (size_t i = shown - first; i < end - first; i++) {
        if ((*rows)[i].row.source) (*rows)[(*count)++] = (*rows)[i];
    }
    q->rows_gone = *count < end - shown;
    return true;
}
