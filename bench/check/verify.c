#include "check/verify.h"

#include "check/check.h"
#include "harness/interrupt.h"
#include "harness/progress.h"

static const check_ops *const OPS[] = {
    [QUERY_ENDPOINTS] = &CHECK_ENDPOINTS, [QUERY_LATENCY_CHART] = &CHECK_LATENCY_CHART,
    [QUERY_ISSUES] = &CHECK_ISSUES,       [QUERY_NEWEST] = &CHECK_RECORDS,
    [QUERY_TRACE] = &CHECK_RECORDS,       [QUERY_LOG_CHART] = &CHECK_LOG_CHART,
    [QUERY_METRIC] = &CHECK_METRIC,
};

typedef struct {
    answer *answer;
    const answer *twin; /* An earlier answer whose verdict is this one's too. */
    check check;
    bool *item_matches;
} evaluation;

typedef struct {
    evaluation *inquiries;
    size_t count;
    buffer selected;
    progress bar;
    uint64_t rows;
} verifier;

/* Repeats differ only in where their range ends, which changes nothing beyond the newest row. */
static bool are_twins(const answer *a, const answer *b, const request_list *l) {
    const page_query *p = &a->query, *q = &b->query;
    return a->page_index == b->page_index && a->query_index == b->query_index && p->from_ns == q->from_ns &&
           MIN(p->to_ns, q->to_ns) > l->newest_ns && json_equal(a->reply, b->reply);
}

static bool is_open(const evaluation *q) { return !q->twin && !q->answer->wrong; }

/* Takes the outcome of one of a check's steps, which fail for a wrong answer and for trouble of our own. */
static bool note(evaluation *q, bool passed, error *err) {
    q->answer->wrong = !passed;
    if (passed || q->answer->why.kind == ERR_INVALID) return true;
    *err = q->answer->why;
    return false;
}

static bool open_inquiry(evaluation *q, const workload *w, arena *memory, error *err) {
    answer *a = q->answer;
    q->check = (check){w, &a->query, a->reply, memory};
    q->item_matches = ARENA_ARRAY(memory, bool, workload_item_count(w));
    if (!q->item_matches) return error_no_memory(err);
    for (size_t i = 0; i < workload_item_count(w); i++) {
        q->item_matches[i] = page_query_matches_item(&a->query, workload_item_at(w, i));
    }
    const char *partial = results_text(a->reply, "partial");
    if (*partial) return note(q, check_wrong(&a->why, "the reply is partial: %s", partial), err);
    return note(q, OPS[a->query.kind]->open(&q->check, &a->why), err);
}

static bool feed_inquiry(evaluation *q, const request_entry *entry, const workload_row *rows,
                         const workload_row **selected, error *err) {
    const page_query asked = q->answer->query;
    int64_t from_ns = asked.from_ns - q->check.lookback_ns, to_ns = asked.to_ns + q->check.lookahead_ns;
    if (entry->newest_ns < from_ns || entry->oldest_ns >= to_ns) return true;
    size_t count = 0, in_range = 0;
    for (const workload_row *row = rows; row < rows + entry->request.row_count; row++) {
        bool taken = q->item_matches[row->item] & page_query_matches_row(&asked, row) & (row->time_ns < to_ns);
        selected[count] = row;
        count += taken & (row->time_ns >= from_ns);
        in_range += taken & (row->time_ns >= asked.from_ns) & (row->time_ns < asked.to_ns);
    }
    q->answer->matched_rows += in_range;
    return note(q, OPS[asked.kind]->feed(&q->check, selected, count, &q->answer->why), err);
}

static bool visit(void *context, const request_entry *entry, const workload_row *rows, error *err) {
    verifier *a = context;
    if (!buffer_reserve(&a->selected, entry->request.row_count * sizeof rows)) return error_no_memory(err);
    for (evaluation *q = a->inquiries; q < a->inquiries + a->count; q++) {
        if (is_open(q) && !feed_inquiry(q, entry, rows, BUFFER_ITEMS(&a->selected, const workload_row *), err))
            return false;
    }
    progress_update(&a->bar, a->rows += entry->request.row_count);
    return interrupt_check(err);
}

static bool judge_inquiry(evaluation *q, error *err) {
    answer *a = q->answer;
    if (is_open(q)) return note(q, OPS[a->query.kind]->finish(&q->check, &a->why), err);
    if (!q->twin) return true;
    a->wrong = q->twin->wrong;
    a->why = q->twin->why;
    a->matched_rows = q->twin->matched_rows;
    return true;
}

bool verify_answers(request_list *l, answer *answers, size_t count, error *err) {
    arena memory = {0};
    verifier a = {ARENA_ARRAY(&memory, evaluation, count + 1), count,
                  .bar = progress_start("checking answers", l->rows)};
    bool ok = a.inquiries || error_no_memory(err);
    for (size_t i = 0; ok && i < count; i++) {
        evaluation *q = &a.inquiries[i];
        q->answer = &answers[i];
        for (size_t j = 0; !q->twin && j < i; j++) q->twin = are_twins(&answers[j], q->answer, l) ? &answers[j] : NULL;
        ok = q->twin || open_inquiry(q, l->workload, &memory, err);
    }
    ok = ok && request_list_replay(l, visit, &a, err);
    progress_end();
    for (size_t i = 0; ok && i < count; i++) ok = judge_inquiry(&a.inquiries[i], err);
    buffer_free(&a.selected);
    arena_free(&memory);
    return ok;
}
