/* Most filters need no join: they name a service or a resource's attribute, which a probe finds on no span, and then
 * the summaries answer. Otherwise the engine is asked for the rows that may match whatever encloses them. Those that
 * their own fields do not decide are held, and filtered once their traces' spans are fetched. */
#include "query/issues/reports.h"

#include <stdlib.h>

#include "base/table.h"
#include "model/filter/key.h"
#include "model/filter/match.h"
#include "query/issues/enclosing.h"
#include "query/records.h"

/* If no more spans than this match the joined terms, only their traces need a look. */
#define PROBE_SPANS 1024

bool reports_scan_unjoined(engine *e, scan *s, report_selection which, exception_sink *sink, error *err) {
    for (size_t i = 0; i < COUNT(query_record_signals); i++) {
        s->signal = query_record_signals[i];
        if (!engine_scan_exceptions(e, s, which, sink, err)) return false;
    }
    return true;
}

/* Engines choose what to read by the list of terms, and what to skip by the tree. So this lists a term that is not in
 * the tree, and that no summary can answer, since none has trace ids. */
void reports_require_rows(filter *f) {
    static const filter_term traced = {.field = TERM_TRACE_ID, .test = TEST_EXISTS};
    assert(f->term_count < COUNT(f->terms));
    f->terms[f->term_count++] = &traced;
}

/* Makes engines read each span's `entry`, by listing a term that looks at it and is not in the tree. */
static void require_entries(filter *f) {
    static const filter_term entered = {.field = TERM_ENDPOINT, .test = TEST_EXISTS};
    assert(f->term_count < COUNT(f->terms));
    f->terms[f->term_count++] = &entered;
}

/* ---- Planning ---- */

/* Whether the term names a field of the exception's own span. The endpoint is that of its request. */
static bool is_of_own_span(const filter_term *term) { return filter_is_of_span(term) && term->field != TERM_ENDPOINT; }

/* Returns false if the memory is refused. */
static bool choose_joined_terms(report_scan *s) {
    arena *memory = &s->query->results;
    const filter *f = s->scan.filter;
    filter_node *any = ARENA_NEW(memory, filter_node);
    s->joined = ARENA_NEW(memory, filter);
    s->joined_terms = ARENA_ARRAY(memory, const filter_term *, f->term_count);
    if (!any || !s->joined || !s->joined_terms) return false;
    *any = (filter_node){.kind = NODE_OR};
    *s->joined = (filter){.subject = FILTER_SPANS, .root = any};
    for (size_t i = 0; i < f->term_count; i++) {
        if (!key_is_of_attribute(f->terms[i]) && !filter_is_of_span(f->terms[i])) continue;
        filter_term *copy = arena_dup(memory, f->terms[i], sizeof *copy);
        filter_node *node = ARENA_NEW(memory, filter_node);
        if (!copy || !node) return false;
        if (key_is_of_attribute(copy)) copy->field = TERM_RECORD_ATTRIBUTE;
        copy->index = s->joined->term_count++;
        s->joined->terms[copy->index] = s->joined_terms[i] = copy;
        *node = (filter_node){.kind = NODE_TERM, .next = any->first, .term = copy};
        any->first = node;
        s->joins |= filter_is_of_span(copy);
    }
    return true;
}

/* Searches for spans that match a joined term. If there are none, no attribute needs a join. If there are few, only
 * their traces do. */
static bool probe(report_scan *s, error *err) {
    query *q = s->query;
    /* A span that starts before the range may have an event in it. */
    query sub = query_subquery(q, MAX(q->from_ns - DAY_NS - ENCLOSING_BEFORE_NS, 0),
                               MIN(q->to_ns, INT64_MAX - ENCLOSING_AFTER_NS) + ENCLOSING_AFTER_NS);
    sub.parsed_filter = s->joined;
    record_list spans;
    bool ok = query_span_outlines(&sub, PROBE_SPANS, &spans, err);
    s->joins |= ok && spans.count;
    if (ok && !spans.more) {
        trace_id *traces = ARENA_ARRAY(&q->results, trace_id, spans.count);
        if (!traces) ok = query_no_memory(q, err);
        for (size_t i = 0; ok && i < spans.count; i++) traces[i] = spans.items[i].row.trace;
        if (ok) qsort(traces, spans.count, sizeof *traces, trace_id_compare);
        s->traces = traces;
        s->trace_count = spans.count;
    }
    arena_free(&sub.results); /* What rows are gone matters only to a scan that joins, which finds that out itself. */
    return ok;
}

bool report_scan_open(report_scan *s, query *q, error *err) {
    *s = (report_scan){.query = q};
    if (!query_scan(q, SIGNAL_SPANS, FILTER_EXCEPTIONS, &s->scan, err)) return false;
    if (!s->scan.filter->root) return true;
    if (!choose_joined_terms(s)) return query_no_memory(q, err);
    if (s->joined->term_count == 0) return true;
    return probe(s, err);
}

/* Sets `*out` to a tree without the joined terms. That tree is true wherever `node` may be true, or, if `negated`, only
 * where `node` is surely true. NULL stands for a tree that rules out nothing. Returns false if the memory is
 * refused. */
static bool relax(report_scan *s, const filter_node *node, bool negated, filter_node **out) {
    *out = NULL;
    if (node->kind == NODE_TERM && s->joined_terms[node->term->index]) return true;
    filter_node *first = NULL;
    bool may_lose_operands = node->kind == (negated ? NODE_OR : NODE_AND);
    for (const filter_node *operand = node->first; operand; operand = operand->next) {
        filter_node *relaxed;
        if (!relax(s, operand, negated != (node->kind == NODE_NOT), &relaxed)) return false;
        if (!relaxed && !may_lose_operands) return true;
        if (!relaxed) continue;
        relaxed->next = first;
        first = relaxed;
    }
    if (node->kind != NODE_TERM && !first) return true;
    *out = ARENA_NEW(&s->query->results, filter_node);
    if (*out) **out = (filter_node){.kind = node->kind, .first = first, .term = node->term};
    return *out != NULL;
}

/* ---- Joining ---- */

typedef struct {
    exception report; /* It lacks its row and its stack trace. */
    signal_kind signal;
    const uint8_t *verdicts; /* What its own row says to each term. */
} held_report;

typedef struct {
    exception_sink scan_sink; /* The engine gives its reports to this. */
    report_scan *scan;
    scan *relaxed_scan;   /* The scan that the engine runs, with the relaxed filter. */
    exception_sink *sink; /* The caller's sink. */
    matcher own;          /* It matches the query's filter against a report and its row. */
    matcher of_spans;     /* It matches the joined terms against enclosing spans. */
    uint8_t verdicts[2 * FILTER_MAX_TERMS];
    table sources, texts; /* The held reports share these copies. */
    buffer held;          /* The held_report of each report that waits for its enclosing spans. */
    buffer rows;          /* The enclosed_row of each of those. */
} join;

static verdict look_up_verdict(void *verdicts, const filter_term *term) { return ((uint8_t *)verdicts)[term->index]; }

/* Whether a span that encloses the report could make a term true that its own row does not. */
static bool may_match_outside(const join *j, const exception *report, const filter_term *term) {
    const report_scan *s = j->scan;
    const record *row = report->row;
    if (!s->joined_terms[term->index] || !enclosing_span_may_exist(row, j->relaxed_scan->signal)) return false;
    if (j->relaxed_scan->signal == SIGNAL_SPANS && is_of_own_span(term)) return false;
    return !s->traces || bsearch(&row->trace, s->traces, s->trace_count, sizeof *s->traces, trace_id_compare);
}

static bool keep_text(join *j, slice *text) {
    const void *kept = table_upsert(&j->texts, *text, NULL);
    if (kept) *text = table_key(&j->texts, kept);
    return kept != NULL;
}

static bool hold(join *j, const exception *report) {
    held_report held = {.report = *report, .signal = j->relaxed_scan->signal};
    bool added;
    source *kept = table_upsert(&j->sources, report->source->encoded, &added);
    if (!kept) return false;
    if (added) source_init(kept, table_key(&j->sources, kept));
    held.report.source = kept;
    held.report.row = NULL;
    held.report.stack = held.report.event = SLICE("");
    slice verdicts = {(const char *)j->verdicts, j->own.filter->term_count};
    if (!keep_text(j, &held.report.type) || !keep_text(j, &held.report.message) || !keep_text(j, &verdicts))
        return false;
    held.verdicts = (const uint8_t *)verdicts.ptr;

    enclosed_row enclosed = enclosed_row_of(report->row, held.signal, BUFFER_COUNT(&j->held, held_report));
    enclosed.service = kept->service;
    return BUFFER_PUSH(&j->held, held) && BUFFER_PUSH(&j->rows, enclosed);
}

static bool pass_on(join *j, const exception *report, signal_kind signal, error *err) {
    j->scan->scan.signal = signal;
    return j->sink->add(j->sink, report, err);
}

static bool filter_by_own_row(exception_sink *self, const exception *report, error *err) {
    join *j = CONTAINER_OF(self, join, scan_sink);
    assert(report->row);
    const filter *f = j->own.filter;
    exception whole = *report;
    exception_restore_texts(&whole);
    match_item item = {.source = report->source, .record = report->row, .exception = &whole};
    bool may_hold = BUFFER_COUNT(&j->held, held_report) < REPORTS_JOINED_MAX;
    for (size_t i = 0; i < f->term_count; i++) {
        j->verdicts[i] = match_term(&j->own, f->terms[i], &item) ? VERDICT_YES : VERDICT_NO;
        if (j->verdicts[i] == VERDICT_YES || !may_match_outside(j, report, f->terms[i])) continue;
        if (may_hold) j->verdicts[i] = VERDICT_MAYBE;
        j->scan->query->requests_unread |= !may_hold;
    }
    verdict found = filter_evaluate(f, look_up_verdict, j->verdicts);
    if (found == VERDICT_YES) return pass_on(j, report, j->relaxed_scan->signal, err);
    if (found == VERDICT_MAYBE && !hold(j, report)) return query_no_memory(j->scan->query, err);
    return true;
}

/* Any of the spans may have an attribute or be the endpoint. The other fields are those of a log's own span. */
static bool matches_any_span(join *j, const filter_term *term, const enclosed_row *row, const record *const *spans,
                             size_t count) {
    if (is_of_own_span(term)) count = count > 0 && span_id_equal(spans[0]->span, row->within) ? 1 : 0;
    for (size_t i = 0; i < count; i++) {
        if (match_term(&j->of_spans, term, &(match_item){.source = spans[i]->source, .record = spans[i]})) return true;
    }
    return false;
}

static bool filter_by_enclosing_spans(void *context, const enclosed_row *row, const record *const *spans, size_t count,
                                      error *err) {
    join *j = context;
    const held_report *held = &BUFFER_ITEMS(&j->held, held_report)[row->number];
    for (size_t i = 0; i < j->own.filter->term_count; i++) {
        j->verdicts[i] = held->verdicts[i];
        if (held->verdicts[i] == VERDICT_MAYBE)
            j->verdicts[i] =
                matches_any_span(j, j->scan->joined_terms[i], row, spans, count) ? VERDICT_YES : VERDICT_NO;
    }
    if (filter_evaluate(j->own.filter, look_up_verdict, j->verdicts) == VERDICT_NO) return true;
    return pass_on(j, &held->report, held->signal, err);
}

static bool run_join(report_scan *s, exception_sink *sink, error *err) {
    query *q = s->query;
    filter relaxed = *s->scan.filter;
    filter_node *root;
    if (!relax(s, relaxed.root, false, &root)) return query_no_memory(q, err);
    relaxed.root = root;
    reports_require_rows(&relaxed);
    require_entries(&relaxed);
    scan relaxed_scan = s->scan;
    relaxed_scan.filter = &relaxed;

    join j = {.scan_sink.add = filter_by_own_row, .scan = s, .relaxed_scan = &relaxed_scan, .sink = sink};
    j.held.account = j.rows.account = q->memory;
    matcher_init(&j.own, s->scan.filter, q->memory, q->cancel);
    matcher_init(&j.of_spans, s->joined, q->memory, q->cancel);
    table_init(&j.sources, sizeof(source), q->memory);
    table_init(&j.texts, 0, q->memory);
    bool ok = reports_scan_unjoined(q->engine, &relaxed_scan, REPORTS_REFINGERPRINTED, &j.scan_sink, err) &&
              query_enclosing_spans(q, BUFFER_ITEMS(&j.rows, enclosed_row), BUFFER_COUNT(&j.rows, enclosed_row),
                                    s->joined, filter_by_enclosing_spans, &j, err) &&
              matcher_ok(&j.own, err) && matcher_ok(&j.of_spans, err);
    matcher_free(&j.own);
    matcher_free(&j.of_spans);
    table_free(&j.sources);
    table_free(&j.texts);
    buffer_free(&j.held);
    buffer_free(&j.rows);
    return ok;
}

bool report_scan_run(report_scan *s, report_selection which, exception_sink *sink, error *err) {
    return s->joins ? run_join(s, sink, err) : reports_scan_unjoined(s->query->engine, &s->scan, which, sink, err);
}
