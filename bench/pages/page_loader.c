#include "pages/page_loader.h"

#include "harness/progress.h"
#include "results/results.h"

/* A page keeps the first of its worst verdicts, with the URL that earned it. */
static void record_verdict(page_loader *p, size_t page_index, const page_query *q, verdict v, const error *why) {
    page_outcome *outcome = &p->outcomes[page_index];
    if (verdict_worse(outcome->verdict, v) == outcome->verdict) return;
    buffer url = {0};
    page_query_put_url(q, p->acknowledged->workload, &url);
    outcome->verdict = v;
    error_set(&outcome->problem, why->kind, "%s (GET %.*s)", why->message, SLICE_ARGS(buffer_slice(&url)));
    buffer_free(&url);
}

static verdict parse_reply(const target_reply *reply, answer *a, error *why) {
    if (reply->status == 404 && a->query.kind == QUERY_TRACE) return VERDICT_RIGHT;
    verdict v = verdict_parse_reply(reply, &a->reply, why);
    /* A cursor holds the range, which would make the same answer look different each time. */
    json_object_del(a->reply, "next_cursor");
    return v;
}

/* Sends a query in what is left of the page's time, and adds to `*elapsed_ns`. If it sets `*v` to VERDICT_RIGHT, it has
 * kept the answer to be checked later. */
static bool send_query(page_loader *p, answer *a, int64_t *elapsed_ns, verdict *v, error *err) {
    buffer url = {0};
    page_query_put_url(&a->query, p->acknowledged->workload, &url);
    const char *path = buffer_c_string(&url);
    if (!path) {
        buffer_free(&url);
        return error_no_memory(err);
    }
    target_reply reply = {0};
    target_client *client = p->client ? p->client : p->target->client;
    bool answered = target_client_get(client, path, p->target->options->timeout_ns - *elapsed_ns, &reply, err);
    buffer_free(&url);
    *elapsed_ns += reply.elapsed_ns;
    if (answered) {
        *v = parse_reply(&reply, a, err);
    } else if (err->kind == ERR_TIMEOUT) {
        error_set(err, ERR_TIMEOUT, "no answer in time");
        *v = VERDICT_TIMEOUT;
    } else {
        return false;
    }
    record_verdict(p, a->page_index, &a->query, *v, err);
    if (*v != VERDICT_RIGHT) return true;
    if (BUFFER_PUSH(&p->answers, *a)) return true;
    json_decref(a->reply);
    return error_no_memory(err);
}

bool page_loader_load(page_loader *p, size_t page_index, double *elapsed_ms, error *err) {
    assert(page_index < p->list.count);
    const page *loaded = &p->list.pages[page_index];
    int64_t elapsed_ns = 0;
    verdict v = VERDICT_RIGHT;
    for (size_t i = 0; v == VERDICT_RIGHT && i < loaded->query_count; i++) {
        answer a = {.query = loaded->queries[i], .page_index = page_index, .query_index = i};
        /* No two loads have the same URL, so that no cache of results can stand in for a query. */
        a.query.to_ns += p->loads;
        if (!send_query(p, &a, &elapsed_ns, &v, err)) return false;
    }
    p->loads++;
    *elapsed_ms = (double)elapsed_ns / MILLISECOND_NS;
    return true;
}

static void forget_answers(page_loader *p) {
    for (size_t i = 0; i < BUFFER_COUNT(&p->answers, answer); i++)
        json_decref(BUFFER_ITEMS(&p->answers, answer)[i].reply);
    buffer_clear(&p->answers);
}

bool page_loader_verify(page_loader *p, error *err) {
    answer *answers = BUFFER_ITEMS(&p->answers, answer);
    size_t count = BUFFER_COUNT(&p->answers, answer);
    if (!verify_answers(p->acknowledged, answers, count, err)) return false;
    for (size_t i = 0; i < count; i++) {
        const answer *a = &answers[i];
        p->outcomes[a->page_index].matched_rows[a->query_index] = a->matched_rows;
        if (a->wrong) record_verdict(p, a->page_index, &a->query, VERDICT_WRONG, &a->why);
    }
    forget_answers(p);
    return true;
}

void page_loader_describe(const page_loader *p, size_t page_index, json_t *row) {
    const page_outcome *outcome = &p->outcomes[page_index];
    const page *described = &p->list.pages[page_index];
    json_object_set_new(row, "page", json_string(described->name));
    json_object_set_new(row, "published", json_boolean(page_index < PAGES_PUBLISHED));
    json_object_set_new(row, "verdict", json_string(verdict_name(outcome->verdict)));
    if (outcome->verdict == VERDICT_RIGHT) {
        /* The charts of a page show different rows, while a list and its total are about the same ones. */
        size_t counted_queries = described->queries[0].kind == QUERY_METRIC ? described->query_count : 1;
        uint64_t matched = 0;
        for (size_t i = 0; i < counted_queries; i++) matched += outcome->matched_rows[i];
        results_set(row, "matched_rows", (double)matched);
    } else {
        json_object_set_new(row, "problem", json_string(outcome->problem.message));
        progress_say("%s: %s: %s", described->name, verdict_name(outcome->verdict), outcome->problem.message);
    }
}

verdict page_loader_worst(const page_loader *p, size_t count) {
    verdict worst = VERDICT_RIGHT;
    for (size_t i = 0; i < count; i++) worst = verdict_worse(worst, p->outcomes[i].verdict);
    return worst;
}

void page_loader_free(page_loader *p) {
    forget_answers(p);
    buffer_free(&p->answers);
}

bool page_loader_check_empty(target *t, signal_kind signal, error *err) {
    if (!t->is_pintail)
        return error_fail(err, ERR_UNSUPPORTED, "%s is not a Pintail server, so it has no pages", t->url);
    target_usage usage;
    if (!target_measure(t, &usage, err)) return false;
    if (usage.rows[signal] != 0)
        return error_fail(err, ERR_INVALID,
                          "the store already holds %.0f rows of %s; answers can only be checked on an empty one",
                          usage.rows[signal], signal_name(signal));
    return true;
}
