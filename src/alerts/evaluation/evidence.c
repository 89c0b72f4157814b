#include "alerts/evaluation/evidence.h"

#include "alerts/channels/notice.h"
#include "alerts/evaluation/describe.h"
#include "base/text.h"
#include "base/units.h"
#include "query/records.h"

#define SEARCH_TIME_NS (3 * SECOND_NS)
#define STACK_LINES 8
/* This is more than any notice shows. */
#define PIECE_MAX_BYTES (2 * NOTICE_EVIDENCE_MAX_BYTES)

static void put_piece(buffer *out, slice text) { buffer_append(out, slice_head(text, PIECE_MAX_BYTES)); }

void evidence_put_stack(buffer *out, slice stack) {
    stack = slice_trim(stack);
    size_t line_ends = 0;
    /* Python prints the frames that are nearest to the fault last, and other languages print them first. */
    if (slice_starts_with(stack, SLICE("Traceback (most recent call last)"))) {
        size_t start = stack.len;
        for (; start > 0; start--) {
            line_ends += stack.ptr[start - 1] == '\n';
            if (line_ends == STACK_LINES) break;
        }
        put_piece(out, slice_tail(stack, start));
    } else {
        size_t end = 0;
        for (; end < stack.len; end++) {
            line_ends += stack.ptr[end] == '\n';
            if (line_ends == STACK_LINES) break;
        }
        put_piece(out, slice_head(stack, end));
    }
}

static void put_exception(buffer *out, const record *row, signal_kind signal) {
    exception_walk walk = exception_walk_record(row, signal);
    exception e;
    if (!exception_next(&walk, &e)) return;
    buffer_byte(out, '\n');
    if (e.stack.len) {
        evidence_put_stack(out, e.stack);
    } else {
        put_piece(out, e.type);
        if (e.type.len && e.message.len) buffer_text(out, ": ");
        put_piece(out, e.message);
    }
}

void evidence_put_span(buffer *out, const record *span) {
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

void evidence_put_log(buffer *out, const record *log) {
    if (log->severity) buffer_printf(out, "[%s] ", severity_level_name(severity_level(log->severity)));
    buffer_printf(out, "%.*s: ", SLICE_ARGS(log->source->service));
    put_piece(out, log_searched_text(log));
    put_exception(out, log, SIGNAL_LOGS);
}

query evidence_query(const evaluation *ev, const alert *a) {
    return evaluation_query(ev, (period){.from_ns = a->bad_ns - ev->rule->window_ns, .to_ns = a->bad_ns});
}

bool evidence_narrow(query *q, const evaluation *ev, const alert *a, signal_kind signal, filter_builder *b,
                     const filter_node *example) {
    const filter_node *wanted = NULL;
    error err;
    for (size_t i = 0; i < a->labels.count; i++) {
        const chart_label *label = &a->labels.items[i];
        slice written;
        filter_term key;
        if (!describe_label_key(ev->rule, label, &written)) return false;
        if (!filter_parse_key(written, query_subject_of(signal), &q->results, &key, &err)) return false;
        wanted = filter_build_and(b, wanted, filter_build_equal(b, filter_key_of(&key), label->value));
    }
    if (example) wanted = filter_build_and(b, wanted, example);
    return query_narrow(q, b, wanted, &err);
}

void evidence_find(const evaluation *ev, const alert *a, buffer *out) {
    if (!ev->rule->kind->find_evidence) return;
    int64_t deadline_ns = ev->cancel->deadline_ns;
    ev->cancel->deadline_ns = clock_steady_ns() + SEARCH_TIME_NS;
    ev->rule->kind->find_evidence(ev, a, out);
    ev->cancel->deadline_ns = deadline_ns;
}
