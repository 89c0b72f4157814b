#include "scans/level.h"

#include <math.h>

#include "harness/folder.h"
#include "harness/progress.h"
#include "scans/timing.h"

typedef struct {
    timed_store store;
    const asking_list *list;
    results *results;
    truth truths[QUESTIONS_MAX];
    /* Only a native store that the benchmark started has files that it can read, and so a peer and a floor. */
    segment_files files;
    peer *peer;
    double floor_seconds;               /* This is NaN until a question needs it. */
    double peer_seconds[QUESTIONS_MAX]; /* This has one for each item of the list that has been asked. */
} level;

/* The figures of a set of questions so far. Those that none of its questions has are NaN. */
typedef struct {
    size_t questions, right, compared;
    double log_ratio_sum, ratio_max, floor_ratio_max, wall_ratio_max, wall_ms, wall_ms_max, peak_bytes;
} set_figures;

static const set_figures EMPTY_SET = {
    .ratio_max = NAN, .floor_ratio_max = NAN, .wall_ratio_max = NAN, .wall_ms_max = NAN, .peak_bytes = NAN};

static bool time_peer(level *l, size_t index, error *err) {
    const question *q = l->list->items[index].question;
    l->peer_seconds[index] = NAN;
    if (!l->peer || !q->duckdb) return true;
    for (size_t earlier = 0; earlier < index; earlier++) {
        if (l->list->items[earlier].question != q) continue;
        l->peer_seconds[index] = l->peer_seconds[earlier];
        return true;
    }
    return timing_of_peer(l->store.target->options, l->peer, q, &l->truths[index], &l->peer_seconds[index], err);
}

static json_t *level_row(const level *l, const asking *a) {
    json_t *row = results_row(l->results, l->store.target->label, signal_name(a->question->signal));
    results_set(row, "level", (double)l->store.subject.rows);
    json_object_set_new(row, "set", json_string(a->set));
    return row;
}

static json_t *describe_question(const level *l, size_t index, const timing *t, double floor_seconds) {
    const asking *a = &l->list->items[index];
    double rows = (double)l->store.subject.rows, cpu_seconds = t->used.cpu_seconds;
    json_t *row = level_row(l, a);
    json_object_set_new(row, "question", json_string(a->name));
    json_object_set_new(row, "verdict", json_string(verdict_name(t->verdict)));
    if (t->verdict != VERDICT_RIGHT) json_object_set_new(row, "problem", json_string(t->problem.message));
    results_set(row, "matched_rows", (double)l->truths[index].total);
    results_set(row, "key_values", l->truths[index].key_values);
    results_set(row, "wall_ms", t->wall_seconds * 1000);
    results_set(row, "cpu_ms", cpu_seconds * 1000);
    results_set(row, "wall_ratio", t->wall_seconds / cpu_seconds);
    results_set(row, "cpu_ns_per_row", cpu_seconds * SECOND_NS / rows);
    results_set(row, "duckdb_ns_per_row", l->peer_seconds[index] * SECOND_NS / rows);
    results_set(row, "duckdb_ratio", cpu_seconds / l->peer_seconds[index]);
    results_set(row, "floor_ns_per_row", floor_seconds * SECOND_NS / rows);
    results_set(row, "floor_ratio", cpu_seconds / floor_seconds);
    results_set(row, "read_bytes_per_row", t->used.read_bytes / rows);
    results_set(row, "peak_memory_bytes", t->used.peak_bytes);
    results_set(row, "sql_peak_memory_bytes", t->used.child_peak_bytes);
    return row;
}

static void add_to_set(set_figures *set, verdict v, const json_t *row) {
    double ratio = results_get(row, "duckdb_ratio");
    set->questions++;
    set->right += v == VERDICT_RIGHT;
    set->compared += !isnan(ratio);
    if (!isnan(ratio)) set->log_ratio_sum += log(ratio);
    set->ratio_max = fmax(set->ratio_max, ratio);
    set->floor_ratio_max = fmax(set->floor_ratio_max, results_get(row, "floor_ratio"));
    set->wall_ratio_max = fmax(set->wall_ratio_max, results_get(row, "wall_ratio"));
    set->wall_ms += results_get(row, "wall_ms");
    set->wall_ms_max = fmax(set->wall_ms_max, results_get(row, "wall_ms"));
    set->peak_bytes = fmax(set->peak_bytes, results_get(row, "peak_memory_bytes"));
}

static bool report_set(const level *l, const asking *last, const set_figures *set, error *err) {
    json_t *row = level_row(l, last);
    results_set(row, "questions", (double)set->questions);
    results_set(row, "right", (double)set->right);
    /* A mean that left out the questions without an answer would flatter the server. */
    bool is_whole = set->compared == set->questions;
    results_set(row, "duckdb_ratio_mean", is_whole ? exp(set->log_ratio_sum / (double)set->compared) : NAN);
    results_set(row, "duckdb_ratio_max", set->ratio_max);
    results_set(row, "floor_ratio_max", set->floor_ratio_max);
    results_set(row, "wall_ratio_max", set->wall_ratio_max);
    results_set(row, "wall_ms_max", set->wall_ms_max);
    results_set(row, "wall_ms", set->wall_ms);
    results_set(row, "peak_memory_bytes", set->peak_bytes);
    return results_add(l->results, "scan_sets", row, err);
}

static bool ask_question(level *l, size_t index, set_figures *set, verdict *worst, error *err) {
    const asking *a = &l->list->items[index];
    bool has_floor = l->peer && a->question->searches_bodies && !a->in_sql;
    timing t;
    if (!timing_of_server(&l->store, a, &l->truths[index], &t, err) || !time_peer(l, index, err)) return false;
    if (has_floor && isnan(l->floor_seconds)) {
        if (!timing_of_floor(l->store.target->options, &l->files, &l->floor_seconds, err)) return false;
    }
    if (t.verdict == VERDICT_RIGHT) {
        progress_say("%s: %.0f ms", a->name, t.wall_seconds * 1000);
    } else {
        progress_say("%s: %s: %s", a->name, verdict_name(t.verdict), t.problem.message);
    }
    *worst = verdict_worse(*worst, t.verdict);
    json_t *row = describe_question(l, index, &t, has_floor ? l->floor_seconds : NAN);
    add_to_set(set, t.verdict, row);
    return results_add(l->results, "scans", row, err);
}

static bool ask_questions(level *l, verdict *worst, error *err) {
    set_figures set = EMPTY_SET;
    for (size_t i = 0; i < l->list->count; i++) {
        const asking *a = &l->list->items[i];
        if (!ask_question(l, i, &set, worst, err)) return false;
        if (i + 1 < l->list->count && strcmp(a->set, a[1].set) == 0) continue;
        if (!report_set(l, a, &set, err)) return false;
        set = EMPTY_SET;
    }
    return true;
}

static bool open_files(level *l, error *err) {
    const target *t = l->store.target;
    signal_kind signal = workload_configuration(l->store.subject.workload)->signal;
    if (!target_is_ours(t)) return true;
    folder_warm(&t->data_dir);
    if (strcmp(t->engine, "duckdb") != 0) return true;
    return segment_files_list(&l->files, &t->data_dir, signal, err) && peer_open(&l->peer, &l->files, signal, err);
}

bool level_ask(target *t, const workload *w, uint64_t rows, const asking_list *list, results *r, verdict *worst,
               error *err) {
    level l = {
        .store = {.target = t, .subject = {.workload = w, .rows = rows, .step_ns = timing_step_ns(w, rows)}},
        .list = list,
        .results = r,
        .floor_seconds = NAN,
    };
    bool ok =
        truth_work_out(&l.store.subject, list, l.truths, err) && open_files(&l, err) && ask_questions(&l, worst, err);
    peer_close(l.peer);
    segment_files_free(&l.files);
    for (size_t i = 0; i < list->count; i++) truth_free(&l.truths[i]);
    return ok;
}
