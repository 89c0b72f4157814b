/* Evidence is worth a moment, but an alert is never held back for it: a search that fails finds nothing. */
#include <math.h>

#include "alerts/evaluation/evaluation.h"
#include "api/issue_lineage.h"
#include "base/text.h"
#include "base/units.h"
#include "query/issues/occurrences.h"
#include "query/records.h"

#define SEARCH_TIME_NS (3 * SECOND_NS)
#define STACK_LINES 8
/* More than any notice shows. */
#define PIECE_MAX_BYTES (2 * NOTICE_EVIDENCE_MAX_BYTES)

static void put_piece(buffer *out, slice text) { buffer_append(out, slice_head(text, PIECE_MAX_BYTES)); }

/* The frames nearest to the fault, which Python prints last. */
static void put_stack(buffer *out, slice stack) {
    stack = slice_trim(stack);
    size_t lines = 0, at = 0;
    if (slice_starts_with(stack, SLICE("Traceback (most recent call last)"))) {
        for (at = stack.len; at > 0 && (stack.ptr[at - 1] != '\n' || ++lines < STACK_LINES);) at--;
        put_piece(out, slice_tail(stack, at));
    } else {
        while (at < stack.len && (stack.ptr[at] != '\n' || ++lines < STACK_LINES)) at++;
        put_piece(out, slice_head(stack, at));
    }
}

static void put_exception(buffer *out, const record *row, signal_kind signal) {
    exception_walk walk = exception_walk_record(row, signal);
    exception e;
    if (!exception_next(&walk, &e)) return;
    buffer_byte(out, '\n');
    if (e.stack.len) {
        put_stack(out, e.stack);
    } else {
        put_piece(out, e.type);
        if (e.type.len && e.message.len) buffer_text(out, ": ");
        put_piece(out, e.message);
    }
}

static void put_span(buffer *out, const record *span) {
    char time[UNITS_TEXT_MAX];
    int64_t duration_ns = span_duration_ns(span);
    slice status = value_field(text_at(span->extra), PB_LEN(SPAN_STATUS)).bytes;
    slice message = value_field(status, PB_LEN(STATUS_MESSAGE)).bytes;
    put_piece(out, text_at(span->entry ? span->entry : span->text));
    buffer_printf(out, " %s %s", span->failed ? "failed after" : "took",
                  units_format_duration(time, duration_ns - duration_ns % MILLISECOND_NS));
    if (message.len) buffer_text(out, ": ");
    put_piece(out, message);
    buffer_text(out, "\nTrace ");
    text_put_hex(out, SLICE_OF_OBJECT(span->trace));
    put_exception(out, span, SIGNAL_SPANS);
}

static void put_log(buffer *out, const record *log) {
    if (log->severity) buffer_printf(out, "[%s] ", severity_level_name(severity_level(log->severity)));
    buffer_printf(out, "%.*s: ", SLICE_ARGS(log->source->service));
    put_piece(out, log_searched_text(log));
    put_exception(out, log, SIGNAL_LOGS);
}

/* Builds the condition that makes a span an example of the alert. */
static const filter_node *build_examples(filter_builder *b, const evaluation *ev, const alert *a) {
    const filter_node *bad = filter_build_compare(b, TERM_STATUS, TEST_EQUAL, STATUS_ERROR);
    if (ev->rule->kind == RULE_P95) {
        double least_ns = round(a->value * 0.98 * 1000) * MICROSECOND_NS;
        bad = filter_build_compare(b, TERM_DURATION, TEST_AT_LEAST, least_ns < 0x1p63 ? (int64_t)least_ns : INT64_MAX);
    } else if (ev->rule->kind == RULE_APDEX) {
        bad = filter_build_or(b, bad, filter_build_compare(b, TERM_DURATION, TEST_GREATER, ev->server->apdex_ns));
    }
    span_role role = ev->rule->kind == RULE_TASK_FAILED ? ROLE_TASK : ROLE_ENDPOINT;
    return filter_build_and(b, query_build_role(b, role), bad);
}

/* Narrows the query to the examples among the rows of the alert's group. Returns false if that cannot be done. */
static bool narrow_to_examples(query *q, const evaluation *ev, const alert *a, signal_kind signal) {
    filter_builder b = {.memory = &q->results};
    const filter_node *wanted = NULL;
    error err;
    for (size_t i = 0; i < a->labels.count; i++) {
        const chart_label *label = &a->labels.items[i];
        slice written;
        filter_term key;
        if (!describe_label_key(ev->rule, label, &written) ||
            !filter_parse_key(written, query_subject_of(signal), &q->results, &key, &err))
            return false;
        wanted = filter_build_and(&b, wanted, filter_build_equal(&b, filter_key_of(&key), label->value));
    }
    if (signal == SIGNAL_SPANS) wanted = filter_build_and(&b, wanted, build_examples(&b, ev, a));
    return query_narrow(q, &b, wanted, &err);
}

/* A stream is no example of slowness, so one is sought among this many of the newest. */
#define LATENCY_CANDIDATES 64

static void find_row(const evaluation *ev, const alert *a, signal_kind signal, buffer *out) {
    query q = evaluation_query(ev, (period){a->bad_ns - ev->rule->window_ns, a->bad_ns});
    bool of_latency = ev->rule->kind == RULE_P95 || ev->rule->kind == RULE_APDEX;
    size_t limit = of_latency ? LATENCY_CANDIDATES : 1;
    record_list found;
    bool ok =
        narrow_to_examples(&q, ev, a, signal) && query_records(&q, signal, POSITION_LAST, limit, &found, &(error){0});
    for (size_t i = 0; ok && i < found.count; i++) {
        if (of_latency && !span_is_timed(&found.items[i].row)) continue;
        (signal == SIGNAL_SPANS ? put_span : put_log)(out, &found.items[i].row);
        break;
    }
    arena_free(&q.results);
}

static void find_stack(const evaluation *ev, const alert *a, buffer *out) {
    uint64_t id;
    if (!mapping_parse_id(labels_find(a->labels, SLICE("issue")), &id)) return;
    query q = evaluation_query(ev, (period){a->bad_ns, a->bad_ns + 1});
    occurrence_row *found;
    size_t count;
    if (issue_lineage_load(ev->server->catalog, &q, &(error){0}) &&
        query_occurrences(&q, id, &(query_page){.limit = 1}, &found, &count, &(error){0}) && count)
        put_stack(out, found->exception.stack);
    arena_free(&q.results);
}

static void put_disk(const server_health *v, buffer *out) {
    char available[UNITS_TEXT_MAX], total[UNITS_TEXT_MAX], reserved[UNITS_TEXT_MAX];
    if (!v->writable) buffer_printf(out, "Telemetry is being refused: %s\n", v->problem.message);
    buffer_printf(out, "%s of %s is free, and ingest stops at %s.", units_format_size(available, v->free_bytes),
                  units_format_size(total, v->disk_bytes), units_format_size(reserved, v->reserved_bytes));
}

void evidence_find(const evaluation *ev, const alert *a, buffer *out) {
    int64_t deadline_ns = ev->cancel->deadline_ns;
    ev->cancel->deadline_ns = clock_steady_ns() + SEARCH_TIME_NS;
    switch (ev->rule->kind) {
    case RULE_NEW_ISSUE: find_stack(ev, a, out); break;
    case RULE_ERROR_RATE:
    case RULE_P95:
    case RULE_APDEX:
    case RULE_TASK_FAILED: find_row(ev, a, SIGNAL_SPANS, out); break;
    case RULE_LOG_COUNT: find_row(ev, a, SIGNAL_LOGS, out); break;
    case RULE_DISK:
        if (!rule_means_damage(ev->rule, a->labels)) put_disk(ev->health, out);
        break;
    default: break;
    }
    ev->cancel->deadline_ns = deadline_ns;
}
