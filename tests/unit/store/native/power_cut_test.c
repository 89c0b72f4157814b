/* The promise behind a 200, on a disk that fails and loses power at every possible step.
 *
 * A trial runs the real engine through several lives on one simulated disk, and notes what became of each request. Each
 * row carries its own number, so scans can show that an acknowledged request is there exactly once, and that any other
 * is there whole or not at all. Set PINTAIL_TEST_SEEDS for a longer search. */
#include "unit.h"

#include <inttypes.h>
#include <semaphore.h>
#include <unistd.h>

#include "base/logger.h"
#include "base/pb.h"
#include "base/random.h"
#include "fs_sim.h"
#include "store/native/native_engine.h"
#include "temp_dir.h"

#define ROWS_PER_REQUEST 3
#define REQUESTS_MAX 1024
#define MEMORY_BYTES (128 * MIB)
#define PATIENCE_NS MINUTE_NS /* Only a test that fails waits this long. */

/* Each life starts DuckDB, which sanitizers make so slow that they get only a sample of the calls. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define STRIDE 5
#else
#define STRIDE 1
#endif

#define FIRST_ROW_NS (1796126400 * SECOND_NS)

typedef struct {
    engine_write write;
    buffer body;
    sem_t finished;
    bool acknowledged;
    unsigned seen[ROWS_PER_REQUEST];
} request;

typedef struct {
    char name[96];
    rng random;
    fs_path dir;
    fs_sim *sim;
    budget rows, scratch;
    engine *engine; /* NULL between lives. */
    request requests[REQUESTS_MAX];
    size_t sent, finished;
} trial;

static signal_kind signal_of(size_t request_number) { return (signal_kind)(request_number % SIGNAL_COUNT); }

/* Requests. */

static void put_row(buffer *out, signal_kind signal, uint64_t number, int64_t time_ns) {
    size_t row = pb_begin(out, signal == SIGNAL_METRICS ? 1 : 2);
    if (signal == SIGNAL_SPANS) {
        uint64_t id[2] = {number + 1, 1};
        pb_put_bytes(out, 1, SLICE_OF_OBJECT(id));
        pb_put_bytes(out, 2, SLICE_OF_OBJECT(id[0]));
        pb_put_bytes(out, 5, SLICE("work"));
        pb_put_fixed64(out, 7, (uint64_t)time_ns);
        pb_put_fixed64(out, 8, (uint64_t)time_ns + 1000);
        value_put_pair(out, 9, SLICE("number"), value_of_int((int64_t)number));
    } else if (signal == SIGNAL_LOGS) {
        pb_put_fixed64(out, 1, (uint64_t)time_ns);
        value_put(out, 5, value_of_string(SLICE("something happened")));
        value_put_pair(out, 6, SLICE("number"), value_of_int((int64_t)number));
    } else {
        pb_put_fixed64(out, 3, (uint64_t)time_ns);
        pb_put_fixed64(out, 6, number);
    }
    pb_end(out, row);
}

/* It starts with a row that is refused for its age, which a replay must not bring back. */
static void put_request(buffer *out, size_t number) {
    signal_kind signal = signal_of(number);
    size_t open[4] = {0}, depth = 0;
    open[depth++] = pb_begin(out, 1);
    open[depth++] = pb_begin(out, 2);
    if (signal == SIGNAL_METRICS) {
        open[depth++] = pb_begin(out, 2);
        pb_put_bytes(out, METRIC_NAME, SLICE("number"));
        open[depth++] = pb_begin(out, METRIC_GAUGE);
    }
    put_row(out, signal, UINT32_MAX, FIRST_ROW_NS - 1);
    for (size_t row = number * ROWS_PER_REQUEST; row < (number + 1) * ROWS_PER_REQUEST; row++)
        put_row(out, signal, row, FIRST_ROW_NS + (int64_t)row * MILLISECOND_NS);
    while (depth) pb_end(out, open[--depth]);
}

static void on_done(engine_write *write, const error *failure) {
    request *r = CONTAINER_OF(write, request, write);
    r->acknowledged = !failure;
    sem_post(&r->finished);
}

static void send_request(trial *t) {
    check(t->sent < REQUESTS_MAX, "%s: too many requests", t->name);
    request *r = &t->requests[t->sent];
    put_request(&r->body, t->sent);
    otlp_payload payload = {
        .signal = signal_of(t->sent++), .received_ns = FIRST_ROW_NS, .body = buffer_slice(&r->body)};
    otlp_options options = {.max_inflated_bytes = MIB,
                            .oldest_ns = FIRST_ROW_NS,
                            .newest_ns = INT64_MAX,
                            .scratch_memory = &t->scratch,
                            .row_memory = &t->rows};
    otlp_result result;
    error err;
    check_ok(otlp_decode(&payload, &options, &result, &err), &err);
    check(result.rows->count == ROWS_PER_REQUEST && result.refused_total == 1, "%s", result.message);
    sem_init(&r->finished, 0, 0);
    r->write =
        (engine_write){.payload = payload, .rows = result.rows, .refused_rows = result.refused_rows, .done = on_done};
    t->engine->ops->append(t->engine, &r->write);
}

/* Sends several at once, so that they may share a sync. True if all were acknowledged. */
static bool write_requests(trial *t, size_t count) {
    while (count--) send_request(t);
    bool acknowledged = true;
    for (; t->finished < t->sent; t->finished++) {
        request *r = &t->requests[t->finished];
        struct timespec deadline = {(clock_wall_ns() + PATIENCE_NS) / SECOND_NS, 0};
        check(sem_timedwait(&r->finished, &deadline) == 0, "%s: request %zu got no answer", t->name, t->finished);
        acknowledged &= r->acknowledged;
        sem_destroy(&r->finished);
        batch_release(r->write.rows);
        buffer_free(&r->body);
    }
    return acknowledged;
}

/* Reading back. The sinks may run on any thread, so they only count. */

typedef struct {
    trial *trial;
    signal_kind signal;
    uint64_t counted; /* By the summaries. */
    record_sink records;
    aggregate_sink aggregates;
    downsample_sink downsamples;
    point_count_sink point_counts;
} audit;

static bool note_row(audit *a, value number, error *err) {
    size_t row = (size_t)number.integer, of = row / ROWS_PER_REQUEST;
    if (number.type != VALUE_INT || of >= a->trial->sent || signal_of(of) != a->signal)
        return error_fail(err, ERR_INVALID, "row %zu was never accepted", row);
    a->trial->requests[of].seen[row % ROWS_PER_REQUEST]++;
    return true;
}

static bool add_record(record_sink *self, const record *row, row_position position, error *err) {
    (void)position;
    value number = {0};
    record_find_attribute(row, SLICE("number"), &number);
    return note_row(CONTAINER_OF(self, audit, records), number, err);
}

static bool open_series(downsample_sink *self, const series *s, void **handle, error *err) {
    (void)s;
    (void)err;
    *handle = self;
    return true;
}

static bool add_downsample(downsample_sink *self, void *handle, const downsample *points, uint64_t arrival,
                           error *err) {
    (void)handle;
    (void)arrival;
    return note_row(CONTAINER_OF(self, audit, downsamples), points->first.value, err);
}

static bool add_aggregate(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                          error *err) {
    (void)group_key;
    (void)encoded_sketch;
    (void)err;
    CONTAINER_OF(self, audit, aggregates)->counted += rows->count;
    return true;
}

static bool add_point_count(point_count_sink *self, const source *from, const metric *m, uint64_t points,
                            uint64_t arrival, error *err) {
    (void)from;
    (void)m;
    (void)arrival;
    (void)err;
    CONTAINER_OF(self, audit, point_counts)->counted += points;
    return true;
}

static bool scan_signal(audit *a, error *err) {
    static const filter_subject subjects[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = FILTER_SPANS, [SIGNAL_LOGS] = FILTER_LOGS, [SIGNAL_METRICS] = FILTER_SERIES};
    engine *e = a->trial->engine;
    filter everything = {subjects[a->signal]};
    cancel patience = {clock_steady_ns() + PATIENCE_NS};
    scan_caveats caveats = {0};
    scan all = {.signal = a->signal,
                .to_ns = 2 * FIRST_ROW_NS,
                .filter = &everything,
                .cancel = &patience,
                .caveats = &caveats};
    a->records = (record_sink){add_record};
    row_position last = {INT64_MAX, UINT64_MAX};
    size_t limit = (size_t)2 * REQUESTS_MAX * ROWS_PER_REQUEST;
    a->aggregates = (aggregate_sink){.add = add_aggregate};
    a->downsamples =
        (downsample_sink){.name = SLICE("number"), .wants_points = true, .open = open_series, .add = add_downsample};
    a->point_counts = (point_count_sink){add_point_count};
    switch (a->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS:
        if (!engine_scan_newest(e, &all, last, limit, &a->records, err)) return false;
        if (!engine_count_rows(e, &all, &a->aggregates, err)) return false;
        break;
    case SIGNAL_METRICS:
        if (!engine_scan_downsamples(e, &all, &a->downsamples, err)) return false;
        if (!engine_count_points(e, &all, &a->point_counts, err)) return false;
        break;
    }
    if (caveats.damaged_until_ns) return error_fail(err, ERR_CORRUPT, "some data is damaged");
    return true;
}

static void check_rows(trial *t) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        audit a = {.trial = t, .signal = signal};
        error err;
        check(scan_signal(&a, &err), "%s: scan %s: %s", t->name, signal_name(signal), err.message);
        uint64_t rows = 0;
        for (size_t i = signal; i < t->sent; i += SIGNAL_COUNT) {
            request *r = &t->requests[i];
            unsigned want = r->acknowledged || r->seen[0];
            for (size_t row = 0; row < ROWS_PER_REQUEST; row++) {
                check(r->seen[row] == want, "%s: row %zu of %sacknowledged request %zu is there %u times", t->name, row,
                      r->acknowledged ? "" : "un", i, r->seen[row]);
                rows += r->seen[row];
                r->seen[row] = 0;
            }
        }
        check(a.counted == rows, "%s: %" PRIu64 " %s are counted, of %" PRIu64, t->name, a.counted, signal_name(signal),
              rows);
    }
}

/* Lives. */

static bool start(trial *t, error *err) {
    engine_config config = {
        .dir = t->dir.text,
        .disk = fs_sim_disk(t->sim),
        .row_memory = &t->rows,
        .seal_memory_bytes = MEMORY_BYTES,
        .checkpoint_bytes = 1500,
        .seal_interval_ns = HOUR_NS,
        .apdex_ns = SECOND_NS,
        .retention_ns = {NEVER_NS, NEVER_NS, NEVER_NS},
        .disk_limit_bytes = ENGINE_NO_LIMIT,
    };
    if (native_engine.open(&config, &t->engine, err)) return t->engine->ops->retain(t->engine, NULL, 0, err);
    t->engine = NULL;
    return false;
}

static bool stop(trial *t, error *err) {
    if (!t->engine) return true;
    bool ok = t->engine->ops->close(t->engine, err);
    t->engine = NULL;
    return ok;
}

/* The process dies here: nothing that closing tries reaches the disk. */
static void kill_engine(trial *t) {
    error ignored;
    fs_sim_fail(t->sim, 1, FAULT_FOR_GOOD);
    stop(t, &ignored);
    fs_sim_heal(t->sim);
}

/* Until the engine is at rest, or the disk has failed. */
static void await_rest(trial *t) {
    engine_stats stats = {.digesting = true};
    for (int64_t deadline_ns = clock_steady_ns() + PATIENCE_NS; !fs_sim_has_failed(t->sim); usleep(200)) {
        t->engine->ops->stats(t->engine, &stats);
        if (!stats.digesting) return;
        check(clock_steady_ns() < deadline_ns, "%s: the engine never comes to rest", t->name);
    }
}

static void seal_while_writing(trial *t) {
    t->engine->ops->seal(t->engine);
    write_requests(t, 1);
}

static void write_several(trial *t) { write_requests(t, SIGNAL_COUNT); }
static void write_one(trial *t) { write_requests(t, 1); }

/* The first steps of a script, or fewer if the disk fails. The third passes the checkpoint. */
#define STEPS 5
static void work(trial *t, size_t steps) {
    static void (*const script[STEPS])(trial *) = {write_one, write_several, write_several, seal_while_writing,
                                                   write_one};
    for (size_t i = 0; i < steps && !fs_sim_has_failed(t->sim); i++) {
        script[i](t);
        await_rest(t);
    }
}

/* One life, from opening to closing, on a disk that dies at a given call. False if it made fewer calls. */
static bool live_until(trial *t, size_t call, size_t steps) {
    error err;
    fs_sim_fail(t->sim, call, FAULT_FOR_GOOD);
    bool ok = start(t, &err);
    if (ok) {
        work(t, steps);
        ok = stop(t, &err);
    }
    bool died = fs_sim_has_failed(t->sim);
    check(ok || died, "%s: %s", t->name, err.message);
    fs_sim_heal(t->sim);
    return died;
}

static void recover_and_check(trial *t) {
    error err;
    fs_sim_power_cut(t->sim);
    check(start(t, &err), "%s: recovery: %s", t->name, err.message);
    check(write_requests(t, 1), "%s: no writes after recovery", t->name);
    check_rows(t);
    kill_engine(t);
}

/* The first death is a power cut or only a kill, and the second comes during recovery or soon after it. */
static bool die_twice(trial *t, size_t call) {
    bool died = live_until(t, call, STEPS);
    if (rng_below(&t->random, 3)) fs_sim_power_cut(t->sim);
    uint64_t second = rng_below(&t->random, 3);
    if (second == 1) live_until(t, 1 + rng_below(&t->random, 16), 1);
    if (second == 2) {
        t->rows.limit = 4 * KIB; /* So little that the replay has to seal as it goes. */
        live_until(t, 1 + rng_below(&t->random, 24), 0);
        t->rows.limit = MEMORY_BYTES;
    }
    recover_and_check(t);
    return died;
}

static void await_writes(trial *t) {
    int64_t pause_us = 100;
    for (int64_t deadline_ns = clock_steady_ns() + PATIENCE_NS; !write_requests(t, 1); pause_us += pause_us / 4) {
        check(clock_steady_ns() < deadline_ns, "%s: writing never resumed", t->name);
        usleep((useconds_t)MIN(pause_us, 200000));
    }
}

/* One call fails. The engine must go on by itself, and what it acknowledges then must be as safe as ever. */
static bool stumble(trial *t, size_t call) {
    error err;
    fs_sim_fail(t->sim, call, FAULT_ONCE);
    if (!start(t, &err)) check(fs_sim_has_failed(t->sim) && start(t, &err), "%s: %s", t->name, err.message);
    work(t, STEPS);
    bool failed = fs_sim_has_failed(t->sim);
    fs_sim_heal(t->sim);
    await_writes(t);
    work(t, rng_below(&t->random, 3));
    check_rows(t);
    kill_engine(t);
    recover_and_check(t);
    return failed;
}

/* Returns whether the call was reached. */
static bool run_trial(bool (*story)(trial *, size_t), uint64_t seed, size_t call) {
    trial *t = calloc(1, sizeof *t);
    check(t, "out of memory");
    snprintf(t->name, sizeof t->name, "seed %" PRIu64 ", call %zu", seed, call);
    t->random.state = seed << 32 | call;
    t->sim = fs_sim_create(temp_dir_create(&t->dir), rng_next(&t->random));
    budget_init(&t->rows, "rows", MEMORY_BYTES);
    budget_init(&t->scratch, "decoding", MEMORY_BYTES);
    bool reached = story(t, call);
    budget_destroy(&t->rows);
    budget_destroy(&t->scratch);
    fs_sim_destroy(t->sim);
    temp_dir_remove(t->dir.text);
    free(t);
    return reached;
}

static uint64_t seed_count(void) {
    const char *text = getenv("PINTAIL_TEST_SEEDS");
    uint64_t count = 2;
    check(!text || text_to_u64(slice_of(text), &count), "PINTAIL_TEST_SEEDS is not a number");
    return count;
}

static void at_every_call(bool (*story)(trial *, size_t)) {
    for (uint64_t seed = 1; seed <= seed_count(); seed++) {
        size_t call = 1 + seed * STRIDE / 3 % STRIDE;
        while (run_trial(story, seed, call)) call += STRIDE;
        print_error("seed %" PRIu64 ": fewer than %zu calls\n", seed, call);
        assert_true(call > 50);
    }
}

static void survives_power_cuts(void **state) {
    (void)state;
    at_every_call(die_twice);
}

static void resumes_after_a_passing_fault(void **state) {
    (void)state;
    at_every_call(stumble);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(survives_power_cuts),
        cmocka_unit_test(resumes_after_a_passing_fault),
    };
    logger_set_level(LOGGER_ERROR);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
