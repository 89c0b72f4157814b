#include "scans/timing.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "check/page_query.h"
#include "scans/body_pages.h"
#include "scans/judge.h"

/* A run this long varies little, and at the highest levels more of them would take many minutes. */
#define REPEAT_UNTIL_SECONDS 5
#define CHART_POINTS_MAX 300
#define STEP_UNIT_NS (5 * MINUTE_NS)
/* A span starts at most this long after its trace. */
#define TRACE_LENGTH_MAX_NS MINUTE_NS

static bool is_worth_repeating(const options *o, size_t runs, double spent_seconds) {
    return runs < o->repeats && !(spent_seconds >= REPEAT_UNTIL_SECONDS);
}

static int64_t range_length_ns(const workload *w, uint64_t rows) {
    return (int64_t)((double)rows * workload_configuration(w)->row_ns) + TRACE_LENGTH_MAX_NS;
}

int64_t timing_step_ns(const workload *w, uint64_t rows) {
    return clock_round_up(range_length_ns(w, rows) / (CHART_POINTS_MAX - 1), STEP_UNIT_NS);
}

static void put_route(const question *q, int64_t step_ns, buffer *out) {
    const char *signal = signal_name(q->signal);
    long long step_s = step_ns / SECOND_NS;
    switch (q->kind) {
    case ASK_COUNT:
    case ASK_P95: buffer_printf(out, "%s/groups?stat=%s&", signal, question_statistic(q)); break;
    case ASK_TOP: buffer_printf(out, "%s/groups?stat=count&limit=%d&", signal, QUESTION_TOP); break;
    case ASK_CHART: buffer_printf(out, "%s/chart?step=%llds&", signal, step_s); break;
    case ASK_FACETS: buffer_printf(out, "%s/facets?", signal); break;
    case ASK_COMPARE: buffer_printf(out, "%s/compare?", signal); break;
    case ASK_HEATMAP: buffer_printf(out, "%s/heatmap?step=%llds&", signal, step_s); break;
    case ASK_SLOWEST: buffer_printf(out, "spans?sort=duration&limit=%d&", QUESTION_TOP); break;
    case ASK_MAP: buffer_text(out, "services/map?"); break;
    }
    if (q->is_grouped) buffer_printf(out, "by=%s&", q->key->name);
    if (!q->filter) return;
    buffer_text(out, q->kind == ASK_COMPARE ? "selection=" : "q=");
    page_query_put_escaped(out, slice_of(q->filter));
    buffer_byte(out, '&');
}

/* The range has all the rows. No two requests have the same one, so that no cache of results can stand in for a scan.
 */
static const char *next_url(timed_store *store, const asking *a, buffer *out) {
    const truth_subject *s = &store->subject;
    buffer_text(out, "/api/v1/");
    if (a->in_sql) {
        buffer_text(out, "sql?");
    } else {
        put_route(a->question, s->step_ns, out);
    }
    int64_t from_ns = workload_configuration(s->workload)->origin_ns;
    int64_t to_ns = from_ns + range_length_ns(s->workload, s->rows) + store->requests++;
    char from[UNITS_TEXT_MAX], to[UNITS_TEXT_MAX];
    buffer_printf(out, "from=%s&to=%s", units_format_time(from, from_ns), units_format_time(to, to_ns));
    return buffer_c_string(out);
}

static bool send_question(const target *t, const asking *a, const char *url, target_reply *reply, error *err) {
    if (!a->in_sql) return target_client_get(t->client, url, t->options->timeout_ns, reply, err);
    json_t *request = json_pack("{ss}", "sql", a->question->sql);
    char *body = json_dumps(request, 0);
    json_decref(request);
    if (!body) return error_no_memory(err);
    bool ok = target_client_post_json(t->client, url, slice_of(body), t->options->timeout_ns, reply, err);
    free(body);
    return ok;
}

static bool judge(const asking *a, const truth *want, const target_reply *reply, timing *out, error *err) {
    json_t *json = NULL;
    out->verdict = verdict_parse_reply(reply, &json, &out->problem);
    if (out->verdict != VERDICT_RIGHT) return true;
    bool right = (a->in_sql ? judge_rows : judge_reply)(a->question, want, json, &out->problem);
    json_decref(json);
    if (right) return true;
    out->verdict = VERDICT_WRONG;
    if (out->problem.kind == ERR_INVALID) return true;
    *err = out->problem;
    return false;
}

static bool run_once(target *t, const asking *a, const truth *want, const char *url, timing *out, error *err) {
    meter m;
    if (!meter_start(&m, t, a->in_sql, err)) return false;
    target_reply reply = {0};
    bool answered = send_question(t, a, url, &reply, &out->problem);
    out->wall_seconds = (double)reply.elapsed_ns / SECOND_NS;
    if (!answered && out->problem.kind == ERR_TIMEOUT) {
        error_set(&out->problem, ERR_TIMEOUT, "no answer in time");
        out->verdict = VERDICT_TIMEOUT;
        return meter_stop(&m, &out->used, err);
    }
    /* The reply is judged first because stopping the meter may reuse the connection. */
    if (!answered) *err = out->problem;
    bool ok = answered && judge(a, want, &reply, out, err);
    error later;
    return meter_stop(&m, &out->used, ok ? err : &later) && ok;
}

static void keep_best(timing *best, const timing *run) {
    best->wall_seconds = fmin(best->wall_seconds, run->wall_seconds);
    best->used.cpu_seconds = fmin(best->used.cpu_seconds, run->used.cpu_seconds);
    best->used.read_bytes = fmin(best->used.read_bytes, run->used.read_bytes);
    best->used.peak_bytes = fmax(best->used.peak_bytes, run->used.peak_bytes);
    best->used.child_peak_bytes = fmax(best->used.child_peak_bytes, run->used.child_peak_bytes);
}

bool timing_of_server(timed_store *store, const asking *a, const truth *want, timing *out, error *err) {
    const timing unmeasured = {.verdict = VERDICT_RIGHT, .wall_seconds = NAN, .used = METER_UNKNOWN};
    *out = unmeasured;
    double spent_seconds = 0;
    buffer text = {0};
    bool ok = true;
    for (size_t runs = 0; is_worth_repeating(store->target->options, runs, spent_seconds); runs++) {
        buffer_clear(&text);
        const char *url = next_url(store, a, &text);
        timing run = unmeasured;
        ok = buffer_ok(&text, err) && run_once(store->target, a, want, url, &run, err);
        if (!ok) break;
        if (run.verdict != VERDICT_RIGHT) {
            *out = unmeasured;
            out->verdict = run.verdict;
            error_set(&out->problem, run.problem.kind, "%s (%s %s)", run.problem.message, a->in_sql ? "POST" : "GET",
                      url);
            break;
        }
        keep_best(out, &run);
        spent_seconds += run.wall_seconds;
    }
    buffer_free(&text);
    return ok;
}

static bool ask_peer(peer *p, const question *q, const truth *want, double *cpu_seconds, error *err) {
    json_t *reply;
    bool ok = peer_ask(p, q->duckdb, &reply, cpu_seconds, err);
    if (ok && !judge_rows(q, want, reply, err)) {
        if (err->kind == ERR_INVALID) err->kind = ERR_CORRUPT;
        ok = error_wrap(err, "DuckDB's answer to %s from the segment files is not what was sent", q->name);
    }
    json_decref(reply);
    return ok;
}

bool timing_of_peer(const options *o, peer *p, const question *q, const truth *want, double *cpu_seconds, error *err) {
    *cpu_seconds = NAN;
    double spent_seconds = 0, seconds;
    for (size_t runs = 0; is_worth_repeating(o, runs, spent_seconds); runs++) {
        if (!ask_peer(p, q, want, &seconds, err)) return false;
        *cpu_seconds = fmin(*cpu_seconds, seconds);
        spent_seconds += seconds;
    }
    return true;
}

bool timing_of_floor(const options *o, const segment_files *files, double *cpu_seconds, error *err) {
    *cpu_seconds = NAN;
    double spent_seconds = 0, seconds;
    for (size_t runs = 0; is_worth_repeating(o, runs, spent_seconds); runs++) {
        if (!body_pages_inflate(files, &seconds, err)) return false;
        *cpu_seconds = fmin(*cpu_seconds, seconds);
        spent_seconds += seconds;
    }
    return true;
}
