/* The command `records` times lookups by id in the flat-file store.
 *
 * Every strategy serves every level at once, each from a folder of its own, and wrk visits the servers in turn. A slow
 * minute of the machine therefore spoils one run of each figure, and not all the runs of one. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/random.h"
#include "commands/commands.h"
#include "flatfile/line_file.h"
#include "harness/folder.h"
#include "harness/progress.h"
#include "harness/samples.h"
#include "load/wrk.h"
#include "target/child.h"
#include "target/client.h"
#include "target/process.h"

#define SERVER_TIMEOUT_NS MINUTE_NS
#define CHECKED_DOCUMENTS 20
#define FULL_SCANS 9
/* This covers four copies, an index, and a SQLite database with its write-ahead log. */
#define DISK_BYTES_PER_DOCUMENT 1200
/* The published table assumes that a tenth of the daily users come in the busiest hour, and look up ten records each.
 */
#define DAILY_USERS_PER_REQUEST_A_SECOND (3600 / (0.10 * 10))

/* A subject is what wrk times: a strategy, or the empty route of the `memory` server. */
typedef enum { SCAN, SQLITE, SORTED, MEMORY, EMPTY, SUBJECT_COUNT } subject_kind;
static const char *const NAMES[SUBJECT_COUNT] = {
    [SCAN] = "scan", [SQLITE] = "sqlite", [SORTED] = "sorted", [MEMORY] = "memory", [EMPTY] = "empty route",
};

static subject_kind server_of(subject_kind kind) { return kind == EMPTY ? MEMORY : kind; }

typedef struct {
    buffer rates, p50_ms, p99_ms, cpu_us; /* Each holds a sample from each run. */
    process_usage usage;
} subject;

typedef struct {
    uint64_t count;
    fs_path file, ids;
    buffer checked;               /* These lines of the file are fetched and compared after each run. */
    child servers[SUBJECT_COUNT]; /* Only a subject that is its own server_of has one. */
    subject subjects[SUBJECT_COUNT];
} level;

typedef struct {
    const options *o;
    fs_path program, temporary, script;
    const char *dir;
    level levels[OPTIONS_LEVELS_MAX];
} bench;

/* Preparing. */

typedef struct {
    level *level;
    buffer ids;
} id_scan;

static bool collect_document(void *context, const document_line *line, error *err) {
    id_scan *s = context;
    if (line->id.len != FLATFILE_UUID_BYTES) return error_fail(err, ERR_INVALID, "it has an id that is not a UUID");
    if (s->ids.len / FLATFILE_UUID_BYTES % MAX(s->level->count / CHECKED_DOCUMENTS, 1) == 0)
        buffer_printf(&s->level->checked, "%.*s\n", SLICE_ARGS(line->text));
    if (!buffer_append(&s->ids, line->id) || s->level->checked.failed) return error_no_memory(err);
    return true;
}

/* Writes the file of ids that wrk requests. Every level gets equally many, drawn at random, so that no level is served
 * from the processor's cache more than it should be. */
static bool draw_ids(const bench *b, level *l, error *err) {
    line_file file = {l->file.text};
    size_t size;
    if (!fs_open_read(file.path, &file.fd, &size, err)) return false;
    id_scan s = {.level = l};
    bool ok = lines_read(file, 0, size, collect_document, &s, err);
    if (ok && s.ids.len != l->count * FLATFILE_UUID_BYTES)
        ok = error_fail(err, ERR_INVALID, "it does not have %" PRIu64 " records", l->count);
    close(file.fd);
    buffer drawn = {0};
    rng random = {l->count};
    for (uint64_t i = 0; ok && i < b->o->levels[b->o->level_count - 1]; i++)
        buffer_write(&drawn, s.ids.data + rng_below(&random, l->count) * FLATFILE_UUID_BYTES, FLATFILE_UUID_BYTES);
    fs_join(&l->ids, b->temporary.text, "ids-%" PRIu64, l->count);
    ok = ok && buffer_ok(&drawn, err) && fs_write_file(fs_posix(), l->ids.text, buffer_slice(&drawn), err);
    buffer_free(&drawn);
    buffer_free(&s.ids);
    if (!ok) return error_wrap(err, "%s", file.path);
    return true;
}

static const char *folder_of(const bench *b, const level *l, subject_kind kind, fs_path *path) {
    return fs_join(path, b->dir, "%" PRIu64 "-%s", l->count, NAMES[kind]);
}

static bool run_quietly(const char *const *argv, int last_good_status, error *err) {
    buffer output = {0};
    bool ok = child_run(argv, last_good_status, &output, err);
    buffer_free(&output);
    return ok;
}

static bool seed(const bench *b, level *l, error *err) {
    fs_path dir;
    fs_join(&l->file, folder_of(b, l, SCAN, &dir), "users.jsonl");
    if (access(l->file.text, F_OK) == 0) return true;
    char count[32];
    snprintf(count, sizeof count, "%" PRIu64, l->count);
    const char *argv[] = {b->program.text, "seed", "--dir", dir.text, "--collections", "users", "--count", count, NULL};
    return fs_make_dirs(fs_posix(), dir.text, err) &&
           folder_check_disk_space(&dir, (double)l->count * DISK_BYTES_PER_DOCUMENT, err) && run_quietly(argv, 0, err);
}

static bool start_server(const bench *b, level *l, subject_kind kind, error *err) {
    fs_path dir, file;
    fs_join(&file, folder_of(b, l, kind, &dir), "users.jsonl");
    const char *copy[] = {"cp", "--", l->file.text, file.text, NULL};
    const char *serve[] = {b->program.text, "serve",    "--dir",       dir.text, "--strategy",
                           NAMES[kind],     "--listen", "127.0.0.1:0", NULL};
    if (!fs_make_dirs(fs_posix(), dir.text, err)) return false;
    if (access(file.text, F_OK) != 0 && !run_quietly(copy, 0, err)) return false;
    return child_serve(&l->servers[kind], serve, err);
}

/* Fetches a document, and fails unless the answer is `want`. If `want` is empty, the answer must be a 404. */
static bool expect(target_client *c, slice id, slice want, target_reply *reply, error *err) {
    char path[64];
    snprintf(path, sizeof path, "/users/%.*s", SLICE_ARGS(id));
    if (!target_client_get(c, path, SERVER_TIMEOUT_NS, reply, err)) return false;
    bool right = want.len ? reply->status == 200 && slice_equal(reply->body, want) : reply->status == 404;
    if (right) return true;
    return error_fail(err, ERR_CORRUPT, "the server gave a wrong answer to GET %s", path);
}

/* Checks some documents, since wrk sees only statuses. This also waits out the requests that a run has left queued. */
static bool check_answers(const level *l, subject_kind kind, error *err) {
    target_client *c;
    if (!target_client_open(l->servers[kind].url, (extra_headers){0}, COMPRESS_NONE, &c, err)) return false;
    bool ok = true;
    buffer scratch = {0};
    target_reply reply;
    for (slice rest = buffer_slice(&l->checked), line; ok && slice_next(&rest, '\n', &line);)
        ok = expect(c, line_id(line, &scratch), line, &reply, err);
    buffer_free(&scratch);
    target_client_close(c);
    return ok;
}

static bool prepare(bench *b, error *err) {
    if (!child_find_program(b->o, "pintail-records", &b->program, err) || !folder_make_temporary(&b->temporary, err))
        return false;
    b->dir = b->o->data ? b->o->data : b->temporary.text;
    if (strlen(b->dir) > FS_DIR_MAX / 2) return error_fail(err, ERR_LIMIT, "the path of --data is too long");
    /* wrk exits with status 1 after it shows its version. */
    bool ok =
        run_quietly((const char *[]){"wrk", "--version", NULL}, 1, err) &&
        fs_write_file(fs_posix(), fs_join(&b->script, b->temporary.text, "lookups.lua"), slice_of(WRK_SCRIPT), err);
    for (size_t i = 0; ok && i < b->o->level_count; i++) {
        level *l = &b->levels[i];
        l->count = b->o->levels[i];
        progress_say("preparing %" PRIu64 " records", l->count);
        ok = seed(b, l, err) && draw_ids(b, l, err);
        for (subject_kind kind = 0; ok && kind < SUBJECT_COUNT; kind++) {
            if (server_of(kind) == kind) ok = start_server(b, l, kind, err);
        }
    }
    return ok;
}

/* Measuring. */

static bool run_once(const bench *b, level *l, subject_kind kind, error *err) {
    subject *s = &l->subjects[kind];
    subject_kind served_by = server_of(kind);
    const child *server = &l->servers[served_by];
    wrk_load load = {
        .script = b->script.text,
        .ids = l->ids.text,
        .url = server->url,
        .prefix = kind == EMPTY ? "/?user=" : "/users/",
    };
    process_usage before;
    wrk_result run;
    if (!process_measure(server->pid, &before, err) || !wrk_run(b->o, &load, &run, err) ||
        !process_measure(server->pid, &s->usage, err) || !check_answers(l, served_by, err))
        return error_wrap(err, "%s with %" PRIu64 " records", NAMES[kind], l->count);
    samples_add(&s->rates, run.requests / run.seconds);
    samples_add(&s->p50_ms, run.p50_ms);
    samples_add(&s->p99_ms, run.p99_ms);
    samples_add(&s->cpu_us, 1e6 * (s->usage.cpu_seconds - before.cpu_seconds) / run.requests);
    progress_say("%" PRIu64 " records, %s: %.0f requests/s", l->count, NAMES[kind], run.requests / run.seconds);
    return true;
}

static double rate_of(level *l, subject_kind kind) { return samples_percentile(&l->subjects[kind].rates, 50); }

static bool add_row(results *r, level *l, subject_kind kind, error *err) {
    subject *s = &l->subjects[kind];
    double rate = rate_of(l, kind);
    json_t *row = json_pack("{ss}", "backend", NAMES[kind]);
    results_set(row, "level", (double)l->count);
    results_set(row, "requests_per_second", rate);
    results_set(row, "spread_percent",
                100 * (samples_percentile(&s->rates, 100) - samples_percentile(&s->rates, 0)) / rate);
    results_set(row, "p50_ms", samples_percentile(&s->p50_ms, 50));
    results_set(row, "p99_ms", samples_percentile(&s->p99_ms, 50));
    results_set(row, "cpu_us", samples_percentile(&s->cpu_us, 50));
    if (kind != EMPTY) {
        results_set(row, "resident_bytes", s->usage.resident_bytes);
        results_set(row, "private_bytes", s->usage.private_bytes);
        results_set(row, "daily_users", rate * DAILY_USERS_PER_REQUEST_A_SECOND);
    }
    return results_add(r, "lookups", row, err);
}

/* Compares the speed of `scan` with that of grep. Both look through the whole file, on one core, for an id that it does
 * not have. */
static bool compare_with_grep(const level *l, double *speed_ratio, error *err) {
    target_client *c;
    if (!target_client_open(l->servers[SCAN].url, (extra_headers){0}, COMPRESS_NONE, &c, err)) return false;
    buffer scan_ns = {0}, grep_ns = {0};
    bool ok = true;
    for (int i = 0; ok && i < FULL_SCANS; i++) {
        char id[FLATFILE_UUID_BYTES + 1];
        target_reply reply = {0};
        ok = expect(c, flatfile_new_id(id), SLICE(""), &reply, err);
        samples_add(&scan_ns, (double)reply.elapsed_ns);
        int64_t start_ns = clock_steady_ns();
        ok = ok && run_quietly((const char *[]){"grep", "-c", "--", id, l->file.text, NULL}, 1, err);
        samples_add(&grep_ns, (double)(clock_steady_ns() - start_ns));
    }
    *speed_ratio = samples_percentile(&grep_ns, 50) / samples_percentile(&scan_ns, 50);
    buffer_free(&scan_ns);
    buffer_free(&grep_ns);
    target_client_close(c);
    return ok;
}

static bool add_ratios(bench *b, results *r, error *err) {
    level *first = b->levels, *last = &b->levels[b->o->level_count - 1];
    double scan_to_grep;
    if (!compare_with_grep(last, &scan_to_grep, err)) return false;
    const struct {
        const char *comparison;
        double ratio;
    } ratios[] = {
        {"memory / empty route, at the last level", rate_of(last, MEMORY) / rate_of(last, EMPTY)},
        {"sorted / sqlite, at the last level", rate_of(last, SORTED) / rate_of(last, SQLITE)},
        {"sorted, last level / first", rate_of(last, SORTED) / rate_of(first, SORTED)},
        {"memory of sorted, last level / first",
         last->subjects[SORTED].usage.private_bytes / first->subjects[SORTED].usage.private_bytes},
        {"speed through the last file, scan / grep -c", scan_to_grep},
    };
    for (size_t i = 0; i < COUNT(ratios); i++) {
        json_t *row = json_pack("{ss}", "comparison", ratios[i].comparison);
        results_set(row, "ratio", ratios[i].ratio);
        if (!results_add(r, "lookup_ratios", row, err)) return false;
    }
    return true;
}

static bool measure(bench *b, results *r, error *err) {
    for (uint64_t round = 1; round <= b->o->repeats; round++) {
        for (level *l = b->levels; l < b->levels + b->o->level_count; l++) {
            for (subject_kind kind = 0; kind < SUBJECT_COUNT; kind++) {
                if (!run_once(b, l, kind, err)) return false;
                if (round == b->o->repeats && !add_row(r, l, kind, err)) return false;
            }
        }
    }
    return add_ratios(b, r, err);
}

static bool close_level(level *l, bool ok, error *err) {
    error ignored;
    for (subject_kind kind = 0; kind < SUBJECT_COUNT; kind++) {
        if (!child_stop(&l->servers[kind], ok ? err : &ignored)) ok = false;
    }
    for (subject *s = l->subjects; s < l->subjects + SUBJECT_COUNT; s++) {
        buffer_free(&s->rates);
        buffer_free(&s->p50_ms);
        buffer_free(&s->p99_ms);
        buffer_free(&s->cpu_us);
    }
    buffer_free(&l->checked);
    return ok;
}

bool command_records(const options *o, results *r, error *err) {
    bench *b = calloc(1, sizeof *b);
    if (!b) return error_no_memory(err);
    b->o = o;
    bool ok = prepare(b, err) && measure(b, r, err);
    for (size_t i = 0; i < o->level_count; i++) ok = close_level(&b->levels[i], ok, err);
    folder_remove(&b->temporary);
    free(b);
    return ok;
}
