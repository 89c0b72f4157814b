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
    const answer *duplicate_of; /* If this earlier answer is set, its verdict is copied, and no check is run. */
    check check;
    bool *item_matches; /* This holds page_query_matches_item for each of the workload's items. */
} verification;

typedef struct {
    verification *verifications;
    size_t count;
    buffer selected; /* This is scratch space for pointers to the rows of one request that match a query. */
    buffer text;     /* This is scratch space for page_query_matches_row. */
    progress bar;
    uint64_t rows;
} verifier;

/* Returns whether two answers must have the same verdict. Repeated loads of a page differ only in where their range
 * ends, which makes no difference if both end after the newest row. */
static bool are_duplicates(const answer *a, const answer *b, const request_list *l) {
    const page_query *p = &a->query, *q = &b->query;
    return a->page_index == b->page_index && a->query_index == b->query_index && p->from_ns == q->from_ns &&
           MIN(p->to_ns, q->to_ns) > l->newest_ns && json_equal(a->reply, b->reply);
}

static bool is_open(const verification *v) { return !v->duplicate_of && !v->answer->wrong; }

/* Records the outcome of one of a check's steps. A step fails both for a wrong answer and for trouble of our own, and
 * this fails only for the second. */
static bool record_step(verification *v, bool passed, error *err) {
    v->answer->wrong = !passed;
    if (passed || v->answer->why.kind == ERR_INVALID) return true;
    *err = v->answer->why;
    return false;
}

static bool open_check(verification *v, const workload *w, arena *memory, error *err) {
    answer *a = v->answer;
    v->check = (check){.workload = w, .query = &a->query, .reply = a->reply, .memory = memory};
    v->item_matches = ARENA_ARRAY(memory, bool, workload_item_count(w));
    if (!v->item_matches) return error_no_memory(err);
    for (size_t i = 0; i < workload_item_count(w); i++) {
        v->item_matches[i] = page_query_matches_item(&a->query, workload_item_at(w, i));
    }
    const char *partial = results_text(a->reply, "partial");
    if (*partial) return record_step(v, check_wrong(&a->why, "the reply is partial: %s", partial), err);
    return record_step(v, OPS[a->query.kind]->open(&v->check, &a->why), err);
}

static bool feed_check(verifier *a, verification *v, const request_entry *entry, const workload_row *rows, error *err) {
    const workload_row **selected = BUFFER_ITEMS(&a->selected, const workload_row *);
    const page_query query = v->answer->query;
    int64_t from_ns = query.from_ns - v->check.lookback_ns, to_ns = query.to_ns + v->check.lookahead_ns;
    if (entry->newest_ns < from_ns || entry->oldest_ns >= to_ns) return true;
    size_t count = 0, in_range = 0;
    /* This loop runs for every row and every answer, so it selects rows without a branch. */
    for (const workload_row *row = rows; row < rows + entry->request.row_count; row++) {
        bool taken = v->item_matches[row->item] & page_query_matches_row(&query, v->check.workload, row, &a->text) &
                     (row->time_ns < to_ns);
        selected[count] = row;
        count += taken & (row->time_ns >= from_ns);
        in_range += taken & (row->time_ns >= query.from_ns) & (row->time_ns < query.to_ns);
    }
    v->answer->matched_rows += in_range;
    return record_step(v, OPS[query.kind]->feed(&v->check, selected, count, &v->answer->why), err);
}

static bool visit(void *context, const request_entry *entry, const workload_row *rows, error *err) {
    verifier *a = context;
    if (!buffer_reserve(&a->selected, entry->request.row_count * sizeof rows)) return error_no_memory(err);
    for (verification *v = a->verifications; v < a->verifications + a->count; v++) {
        if (!is_open(v)) continue;
        if (!feed_check(a, v, entry, rows, err)) return false;
    }
    a->rows += entry->request.row_count;
    progress_update(&a->bar, a->rows);
    return buffer_ok(&a->text, err) && interrupt_check(err);
}

static bool finish_check(verification *v, error *err) {
    answer *a = v->answer;
    if (is_open(v)) return record_step(v, OPS[a->query.kind]->finish(&v->check, &a->why), err);
    if (!v->duplicate_of) return true;
    a->wrong = v->duplicate_of->wrong;
    a->why = v->duplicate_of->why;
    a->matched_rows = v->duplicate_of->matched_rows;
    return true;
}

bool verify_answers(request_list *l, answer *answers, size_t count, error *err) {
    arena memory = {0};
    verifier a = {
        .verifications = ARENA_ARRAY(&memory, verification, count + 1),
        .count = count,
        .bar = progress_start("checking answers", l->rows),
    };
    bool ok = true;
    if (!a.verifications) ok = error_no_memory(err);
    for (size_t i = 0; ok && i < count; i++) {
        verification *v = &a.verifications[i];
        v->answer = &answers[i];
        for (size_t j = 0; !v->duplicate_of && j < i; j++) {
            if (are_duplicates(&answers[j], v->answer, l)) v->duplicate_of = &answers[j];
        }
        if (!v->duplicate_of) ok = open_check(v, l->workload, &memory, err);
    }
    ok = ok && request_list_replay(l, visit, &a, err);
    progress_end();
    for (size_t i = 0; ok && i < count; i++) ok = finish_check(&a.verifications[i], err);
    buffer_free(&a.selected);
    buffer_free(&a.text);
    arena_free(&memory);
    return ok;
}
