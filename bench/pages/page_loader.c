#include "pages/page_loader.h"

#include "harness/progress.h"
#include "results/results.h"

static void record(prober *p, size_t page_index, const question *q, verdict v, const error *why) {
    probe_finding *finding = &p->findings[page_index];
    if (v <= finding->verdict) return;
    buffer url = {0};
    question_put_url(q, p->ledger->workload, &url);
    finding->verdict = v;
    error_set(&finding->problem, why->kind, "%s (GET %.*s)", why->message, SLICE_ARGS(buffer_slice(&url)));
    buffer_free(&url);
}

static verdict parse_reply(const client_reply *reply, answer *a, error *why) {
    if (reply->status == 404 && a->question.kind == ASK_TRACE) return VERDICT_RIGHT;
    if (reply->status != 200) {
        client_fail(reply, why);
        return reply->status == 504 ? VERDICT_TIMEOUT : VERDICT_FAILED;
    }
    json_error_t problem;
    a->reply = json_loadb(reply->body.len ? reply->body.ptr : "", reply->body.len, JSON_REJECT_DUPLICATES, &problem);
    /* A cursor holds the range, which would make the same answer look different each time. */
    json_object_del(a->reply, "next_cursor");
    if (a->reply) return VERDICT_RIGHT;
    error_set(why, ERR_INVALID, "the reply is not JSON: %s", problem.text);
    return VERDICT_WRONG;
}

/* `*v` says whether there is an answer to check. */
static bool ask(prober *p, answer *a, int64_t *elapsed_ns, verdict *v, error *err) {
    buffer url = {0};
    question_put_url(&a->question, p->ledger->workload, &url);
    const char *path = buffer_c_string(&url);
    client_reply reply = {0};
    client *by = p->client ? p->client : p->target->client;
    bool answered =
        path ? client_get(by, path, p->target->options->timeout_ns - *elapsed_ns, &reply, err) : error_no_memory(err);
    buffer_free(&url);
    *elapsed_ns += reply.elapsed_ns;
    if (!answered && err->kind != ERR_TIMEOUT) return false;
    if (!answered) error_set(err, ERR_TIMEOUT, "no answer in time");
    *v = answered ? parse_reply(&reply, a, err) : VERDICT_TIMEOUT;
    record(p, a->owner, &a->question, *v, err);
    if (*v != VERDICT_RIGHT || BUFFER_PUSH(&p->answers, *a)) return true;
    json_decref(a->reply);
    return error_no_memory(err);
}

bool probe_load(prober *p, size_t page_index, double *elapsed_ms, error *err) {
    const page *loaded = &p->list.pages[page_index];
    int64_t elapsed_ns = 0;
    verdict v = VERDICT_RIGHT;
    for (size_t i = 0; v == VERDICT_RIGHT && i < loaded->question_count; i++) {
        answer a = {.question = loaded->questions[i], .owner = page_index, .part = i};
        /* No two loads have the same URL, so that no cache of results can stand in for a query. */
        a.question.to_ns += p->loads;
        if (!ask(p, &a, &elapsed_ns, &v, err)) return false;
    }
    p->loads++;
    *elapsed_ms = (double)elapsed_ns / MILLISECOND_NS;
    return true;
}

static void forget_answers(prober *p) {
    for (size_t i = 0; i < BUFFER_COUNT(&p->answers, answer); i++)
        json_decref(BUFFER_ITEMS(&p->answers, answer)[i].reply);
    buffer_clear(&p->answers);
}

bool probe_audit(prober *p, error *err) {
    answer *answers = BUFFER_ITEMS(&p->answers, answer);
    size_t count = BUFFER_COUNT(&p->answers, answer);
    if (!audit_answers(p->ledger, answers, count, err)) return false;
    for (size_t i = 0; i < count; i++) {
        const answer *a = &answers[i];
        p->findings[a->owner].matched_rows[a->part] = a->matched_rows;
        if (a->wrong) record(p, a->owner, &a->question, VERDICT_WRONG, &a->why);
    }
    forget_answers(p);
    return true;
}

void probe_describe(const prober *p, size_t page_index, json_t *row) {
    static const char *const VERDICTS[] = {"right", "timeout", "failed", "wrong"};
    const probe_finding *finding = &p->findings[page_index];
    const page *described = &p->list.pages[page_index];
    json_object_set_new(row, "page", json_string(described->name));
    json_object_set_new(row, "published", json_boolean(page_index < PAGES_PUBLISHED));
    json_object_set_new(row, "verdict", json_string(VERDICTS[finding->verdict]));
    if (finding->verdict == VERDICT_RIGHT) {
        /* The charts of a page show different rows, while a list and its total are about the same ones. */
        size_t parts = described->questions[0].kind == ASK_METRIC ? described->question_count : 1;
        uint64_t matched = 0;
        for (size_t i = 0; i < parts; i++) matched += finding->matched_rows[i];
        results_set(row, "matched_rows", (double)matched);
    } else {
        json_object_set_new(row, "problem", json_string(finding->problem.message));
        progress_say("%s: %s: %s", described->name, VERDICTS[finding->verdict], finding->problem.message);
    }
}

verdict probe_worst(const prober *p, size_t count) {
    verdict worst = VERDICT_RIGHT;
    for (size_t i = 0; i < count; i++) worst = MAX(worst, p->findings[i].verdict);
    return worst;
}

void probe_free(prober *p) {
    forget_answers(p);
    buffer_free(&p->answers);
}

bool probe_check_empty(target *t, signal_kind signal, error *err) {
    if (!t->is_pintail)
        return error_fail(err, ERR_UNSUPPORTED, "%s is not a Pintail server, so it has no pages", t->url);
    target_usage usage;
    if (!target_measure(t, &usage, err)) return false;
    return usage.rows[signal] == 0 ||
           error_fail(err, ERR_INVALID,
                      "the store already holds %.0f rows of %s; answers can only be checked on an empty one",
                      usage.rows[signal], signal_name(signal));
}

bool probe_check_verdict(verdict worst, error *err) {
    if (worst == VERDICT_WRONG) return error_fail(err, ERR_CORRUPT, "the server gave a wrong answer");
    return worst != VERDICT_FAILED || error_fail(err, ERR_IO, "the server failed to answer a page");
}
