/* The command `scans` times the questions that no summary was made for. For each level of a ladder of sizes, it fills
 * the store to that level, unless an earlier run has, and then asks the questions. */
#include <inttypes.h>
#include <math.h>

#include "commands/commands.h"
#include "harness/progress.h"
#include "load/fill.h"
#include "scans/kept_store.h"
#include "scans/level.h"

typedef struct {
    const options *options;
    results *results;
    kept_store store; /* This says what the store holds, even if it is not to be kept. */
    stream stream;
    target target;
    verdict worst;
} ladder;

/* Goes on with the rows of a kept store if there is one, or else plans new ones. */
static bool plan_rows(ladder *l, signal_kind signal, error *err) {
    const options *o = l->options;
    uint64_t highest = o->levels[o->level_count - 1];
    l->store = (kept_store){.config = stream_plan(o, signal, highest), .planned_rows = highest};
    if (!o->data) return true;
    if (!kept_store_read(o->data, signal, &l->store, err)) return err->kind == ERR_NOT_FOUND;
    if (l->store.config.seed != o->seed)
        return error_fail(err, ERR_INVALID, "%s was filled with --seed %" PRIu64, o->data, l->store.config.seed);
    if (highest >= l->store.rows && highest <= l->store.planned_rows) return true;
    return error_fail(err, ERR_INVALID,
                      "%s holds %" PRIu64 " rows of %s, and its dates leave room for %" PRIu64
                      ": the highest of --levels must be in that range",
                      o->data, l->store.rows, signal_name(signal), l->store.planned_rows);
}

static bool check_store(ladder *l, error *err) {
    target *t = &l->target;
    target_usage usage;
    if (!t->is_pintail) return error_fail(err, ERR_UNSUPPORTED, "%s is not a Pintail server", t->url);
    if (!target_measure(t, &usage, err)) return false;
    double held = usage.rows[l->stream.signal];
    if (held == (double)l->store.rows) return true;
    return error_fail(err, ERR_INVALID,
                      "the store holds %.0f rows of %s, and this command knows of %" PRIu64
                      "; answers can only be checked on a store that it filled",
                      held, signal_name(l->stream.signal), l->store.rows);
}

static bool fill_to(ladder *l, uint64_t rows, error *err) {
    if (!fill_run(&l->stream, &l->target, rows - l->store.rows, NAN, l->results, err)) return false;
    l->store.rows = rows;
    if (l->options->data && !kept_store_write(l->options->data, &l->store, err)) return false;
    /* A new process holds none of the memory that the fill used. */
    return !target_is_ours(&l->target) || target_restart(&l->target, false, err);
}

static bool climb(ladder *l, error *err) {
    const options *o = l->options;
    signal_kind signal = l->stream.signal;
    asking_list list; /* SQLite's dialect has neither these regular expressions nor percentiles. */
    questions_choose(o, signal, strcmp(l->target.engine, "sqlite") != 0, &list);
    if (!list.count) return error_fail(err, ERR_UNSUPPORTED, "the questions in SQL cannot be asked of SQLite");
    for (const uint64_t *rows = o->levels; rows < o->levels + o->level_count; rows++) {
        if (*rows < l->store.rows) {
            char count[PROGRESS_COUNT_MAX];
            progress_say("%s: the store is past the level of %s", signal_name(signal),
                         progress_count(count, (double)*rows));
            continue;
        }
        target_usage usage;
        int64_t waited_ns;
        if (*rows > l->store.rows && !fill_to(l, *rows, err)) return false;
        if (!target_wait_until_idle(&l->target, &usage, &waited_ns, err) ||
            !level_ask(&l->target, l->stream.workload, *rows, &list, l->results, &l->worst, err)) {
            return false;
        }
    }
    return true;
}

static bool run_signal(ladder *l, signal_kind signal, error *err) {
    if (!plan_rows(l, signal, err)) return false;
    bool ok = stream_open_planned(&l->stream, &l->store.config, err);
    l->stream.next_row = l->store.rows;
    if (ok) {
        ok = target_open(&l->target, l->options, err) && check_store(l, err) && climb(l, err);
        ok = target_close(&l->target, ok, err);
    }
    stream_close(&l->stream);
    return ok;
}

bool command_scans(const options *o, results *r, error *err) {
    ladder l = {.options = o, .results = r, .worst = VERDICT_RIGHT};
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        asking_list picked;
        questions_choose(o, signal, true, &picked);
        if (picked.count && !run_signal(&l, signal, err)) return false;
    }
    return verdict_check(l.worst, err);
}
