/* The interface, as every strategy must keep it. */
#include "fixture.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"

static void stores_replaces_and_deletes(void **state) {
    fixture *f = *state;
    reopen(f);
    check_text(get(f, "a"), "");
    assert_false(flatfile_delete(f->store, "users", SLICE("a"), &f->err));
    assert_int_equal(f->err.kind, ERR_NOT_FOUND);
    check(access(f->file.text, F_OK) != 0, "only a put makes a file");

    put(f, "a", "{\"friend\":\"b\"}");
    put(f, "b", "{}");
    put(f, "c", "{\"inner\":{\"id\":\"a\"}}");
    put(f, "a", "{\"n\":2}");
    check_ok(flatfile_delete(f->store, "users", SLICE("b"), &f->err), &f->err);
    check_ok(flatfile_put(f->store, "orders", SLICE("b"), SLICE("{}"), &f->err), &f->err);
    for (int life = 0; life < 2; life++, reopen(f)) {
        check_text(get(f, "a"), "{\"id\":\"a\",\"n\":2}");
        check_text(get(f, "b"), "");
        check_text(get(f, "id"), "");
        check_text(export_all(f), "{\"id\":\"c\",\"inner\":{\"id\":\"a\"}}\n{\"id\":\"a\",\"n\":2}\n");
    }
    buffer names = {0};
    check_ok(flatfile_names(f->store, &names, &f->err), &f->err);
    assert_int_equal(BUFFER_COUNT(&names, char *), 2);
    assert_string_equal(BUFFER_ITEMS(&names, char *)[0], "orders");
    buffer_free(&names);
}

static void keeps_what_it_is_given(void **state) {
    static const struct {
        const char *id, *object, *want;
    } cases[] = {
        {"pretty", "\xEF\xBB\xBF {\r\n \"a b\" : [ 1 ,\t\"\\\" \\\\\" ]\n}\n",
         "{\"id\":\"pretty\",\"a b\":[1,\"\\\" \\\\\"]}"},
        {"empty", "{ }", "{\"id\":\"empty\"}"},
        {"own", "{\"n\":1,\"id\":\"own\"}", "{\"n\":1,\"id\":\"own\"}"},
        {"42", "{\"id\":42}", "{\"id\":42}"},
        {"é", "{\"\\u0069d\":\"\\u00e9\"}", "{\"\\u0069d\":\"\\u00e9\"}"},
        {"q\"\\/", "{}", "{\"id\":\"q\\\"\\\\/\"}"},
        {"big", "{\"n\":12345678901234567890.10,\"$ref\":1}",
         "{\"id\":\"big\",\"n\":12345678901234567890.10,\"$ref\":1}"},
    };
    fixture *f = *state;
    reopen(f);
    for (size_t i = 0; i < COUNT(cases); i++) put(f, cases[i].id, cases[i].object);
    for (int life = 0; life < 2; life++, reopen(f)) {
        for (size_t i = 0; i < COUNT(cases); i++) check_text(get(f, cases[i].id), cases[i].want);
    }
}

static void refuses_what_it_could_not_load(void **state) {
    static const struct {
        const char *name, *id, *object, *why;
    } cases[] = {
        {"users", "a", "", "ends early"},
        {"users", "a", "[]", "JSON object"},
        {"users", "a", "{\"n\":}", "byte 5"},
        {"users", "a", "{}{}", "byte 2"},
        {"users", "a", "{\"n\":\"\xFF\"}", "UTF-8"},
        {"users", "a", "{\"id\":\"b\"}", "own \"id\""},
        {"users", "a", "{\"id\":null}", "string or a number"},
        {"users", "a", "{\"id\":\"a\",\"id\":\"b\"}", "more than one"},
        {"users", "a", "{\"$deleted\":true}", "reserved"},
        {"users", "a", "{\"\\u0024format\":2}", "reserved"},
        {"users", "", "{}", "empty"},
        {"users", "a\n", "{}", "control character"},
        {"users", "\xC3", "{}", "UTF-8"},
        {"", "a", "{}", "plain word"},
        {"../users", "a", "{}", "plain word"},
        {"-rf", "a", "{}", "plain word"},
    };
    fixture *f = *state;
    reopen(f);
    for (size_t i = 0; i < COUNT(cases); i++) {
        flatfile_change changes[] = {{FLATFILE_PUT, SLICE("good"), SLICE("{}")},
                                     {FLATFILE_PUT, slice_of(cases[i].id), slice_of(cases[i].object)}};
        check(!flatfile_write(f->store, cases[i].name, changes, 2, &f->err), "case %zu was taken", i);
        check(f->err.kind == ERR_INVALID && strstr(f->err.message, cases[i].why), "case %zu: %s", i, f->err.message);
    }
    check_text(export_all(f), "");
}

static void takes_records_up_to_the_bound(void **state) {
    fixture *f = *state;
    char id[FLATFILE_ID_MAX_BYTES + 2] = {0};
    memset(id, 'x', FLATFILE_ID_MAX_BYTES);
    int padding = (int)(FLATFILE_DOCUMENT_MAX_BYTES - FLATFILE_ID_MAX_BYTES - strlen("{\"id\":\"\",\"p\":\"\"}"));
    buffer object = {0};
    buffer_printf(&object, "{\"p\":\"%*s\"}", padding, "");
    reopen(f);
    put(f, "before", "{}");
    put(f, id, buffer_c_string(&object));
    put(f, "after", "{}");
    reopen(f);
    assert_int_equal(get(f, id).len, FLATFILE_DOCUMENT_MAX_BYTES);
    check_text(get(f, "before"), "{\"id\":\"before\"}");

    buffer_clear(&object);
    buffer_printf(&object, "{\"p\":\"%*s\"}", padding + 1, "");
    assert_false(flatfile_put(f->store, "users", slice_of(id), buffer_slice(&object), &f->err));
    assert_int_equal(f->err.kind, ERR_LIMIT);
    id[FLATFILE_ID_MAX_BYTES] = 'x';
    assert_false(flatfile_put(f->store, "users", slice_of(id), SLICE("{}"), &f->err));
    buffer_free(&object);
}

static bool check_private(void *context, const char *name, error *err) {
    fs_path path;
    struct stat status;
    return (stat(fs_join(&path, context, "%s", name), &status) == 0 && !(status.st_mode & 077)) ||
           error_fail(err, ERR_IO, "others can read %s", name);
}

static void keeps_others_out(void **state) {
    fixture *f = *state;
    write_file(f, "users.jsonl", SLICE("{\"id\":\"a\"}\n{\"id"));
    assert_int_equal(chmod(f->file.text, 0644), 0);
    reopen(f);
    put(f, "b", "{}");
    check_ok(fs_list(f->dir.text, check_private, f->dir.text, &f->err), &f->err);

    flatfile *second;
    assert_false(flatfile_open(&f->options, &second, &f->err));
    assert_int_equal(f->err.kind, ERR_BUSY);
}

/* Random changes, with restarts under other strategies, beside an array that says what there should be. */
static void agrees_with_a_model(void **state) {
    enum { IDS = 40, STEPS = 150 };
    fixture *f = *state;
    const flatfile_strategy *own = f->options.strategy;
    f->options.compact_min_bytes = 512;
    reopen(f);
    rng random = {1};
    char ids[IDS][16], want[IDS][48] = {0};
    for (int i = 0; i < IDS; i++) snprintf(ids[i], sizeof ids[i], "%d", i);
    for (int step = 0; step < STEPS; step++) {
        flatfile_change changes[6];
        char objects[COUNT(changes)][48];
        bool existed[COUNT(changes)];
        size_t count = 1 + rng_below(&random, COUNT(changes)), live_bytes = 0;
        for (size_t i = 0; i < count; i++) {
            size_t k = rng_below(&random, IDS);
            bool deletes = rng_below(&random, 4) == 0;
            snprintf(objects[i], sizeof objects[i], "{\"id\":\"%zu\",\"step\":%d}", k, step);
            changes[i] =
                (flatfile_change){deletes ? FLATFILE_DELETE : FLATFILE_PUT, slice_of(ids[k]), slice_of(objects[i])};
            existed[i] = want[k][0];
            snprintf(want[k], sizeof want[k], "%s", deletes ? "" : objects[i]);
        }
        check_ok(flatfile_write(f->store, "users", changes, count, &f->err), &f->err);
        for (size_t i = 0; i < count; i++) assert_int_equal(changes[i].existed, existed[i]);
        if (step % 10 == 9) {
            f->options.strategy = step % 20 == 9 ? strategies[step / 20 % STRATEGY_COUNT] : own;
            reopen(f);
        }
        for (int k = 0; k < IDS; k++) {
            check_text(get(f, ids[k]), want[k]);
            check(slice_contains(export_all(f), slice_of(want[k])), "step %d: %s is not listed", step, want[k]);
            if (want[k][0]) live_bytes += strlen(want[k]) + 1;
        }
        assert_int_equal(export_all(f).len, live_bytes);
        check(read_file(f, "users.jsonl").len <= 2 * live_bytes + 512, "step %d: dead lines pile up", step);
    }
}

/* Enough for several runs in the making of an index, and for one id's entries to fill more than one read of it. */
static void finds_every_line_of_a_large_file(void **state) {
    enum { LINES = 140000 };
    fixture *f = *state;
    buffer text = {0};
    for (int i = 0; i < LINES; i++) buffer_printf(&text, "{\"id\":\"k%d\",\"n\":%d}\n", i % 100 == 1 ? 1 : i, i);
    write_file(f, "users.jsonl", buffer_slice(&text));
    buffer_free(&text);
    reopen(f);
    for (int i = 0; i < LINES; i += f->options.strategy == &flatfile_scan ? 2999 : 7) {
        char id[16], want[48];
        snprintf(id, sizeof id, "k%d", i);
        snprintf(want, sizeof want, "{\"id\":\"k%d\",\"n\":%d}", i, i);
        check_text(get(f, id), i % 100 == 1 ? "" : want);
    }
    check_text(get(f, "k1"), "{\"id\":\"k1\",\"n\":139901}");
}

/* A disk whose syncs can be counted, and one of them held up. */
static struct {
    atomic_int syncs;
    atomic_bool holds_next;
    sem_t held, released;
} watch;

static bool watched_sync(fs *self, int fd, error *err) {
    watch.syncs++;
    if (atomic_exchange(&watch.holds_next, false)) {
        sem_post(&watch.held);
        sem_wait(&watch.released);
    }
    return fs_posix()->sync(self, fd, err);
}

typedef struct {
    pthread_t thread;
    flatfile *store;
    char id[16];
    int writes;
    bool ok;
} writer;

static void *write_records(void *context) {
    writer *w = context;
    error err;
    w->ok = true;
    for (int i = 1; i <= w->writes; i++) {
        char object[32];
        snprintf(object, sizeof object, "{\"n\":%d}", i);
        w->ok &= flatfile_put(w->store, "users", slice_of(w->id), slice_of(object), &err);
    }
    return NULL;
}

static void start_writer(writer *w, fixture *f, int number, int writes) {
    *w = (writer){.store = f->store, .writes = writes};
    snprintf(w->id, sizeof w->id, "w%d", number);
    assert_int_equal(pthread_create(&w->thread, NULL, write_records, w), 0);
}

static void join_writer(writer *w) { check(pthread_join(w->thread, NULL) == 0 && w->ok, "%s failed", w->id); }

/* Whether every thread but this one sleeps. */
static bool thread_sleeps(void *context, const char *name, error *err) {
    (void)context;
    fs_path path;
    buffer text = {0};
    bool sleeps = strtol(name, NULL, 10) == gettid() ||
                  (fs_read_file(fs_join(&path, "/proc/self/task", "%s/stat", name), MIB, &text, err) &&
                   slice_contains(buffer_slice(&text), SLICE(") S ")));
    buffer_free(&text);
    return sleeps;
}

static void reads_during_a_sync_and_groups_the_next(void **state) {
    fixture *f = *state;
    f->disk.sync = watched_sync;
    reopen(f);
    put(f, "w0", "{}");
    sem_init(&watch.held, 0, 0);
    sem_init(&watch.released, 0, 0);
    watch.syncs = 0;
    watch.holds_next = true;

    writer writers[16];
    start_writer(&writers[0], f, 0, 1);
    sem_wait(&watch.held);
    check_text(get(f, "w0"), "{\"id\":\"w0\"}");
    if (f->options.strategy == &flatfile_memory) check_text(export_all(f), "{\"id\":\"w0\"}\n");
    for (int i = 1; i < (int)COUNT(writers); i++) start_writer(&writers[i], f, i, 1);
    while (!fs_list("/proc/self/task", thread_sleeps, NULL, &f->err)) sched_yield();
    sem_post(&watch.released);
    for (size_t i = 0; i < COUNT(writers); i++) join_writer(&writers[i]);
    assert_in_range(watch.syncs, 2, COUNT(writers) / 2);
    check_text(get(f, "w15"), "{\"id\":\"w15\",\"n\":1}");
}

static bool count_and_get(void *context, slice id, slice record, error *err) {
    (void)record;
    fixture *f = context;
    buffer now = {0};
    bool ok = flatfile_get(f->store, "users", id, &now, err);
    buffer_free(&now);
    return ok && buffer_byte(&f->scratch, '.');
}

static void reads_while_others_write_and_compact(void **state) {
    fixture *f = *state;
    f->options.compact_min_bytes = 256;
    reopen(f);
    writer writers[4];
    for (int i = 0; i < (int)COUNT(writers); i++) {
        start_writer(&writers[i], f, i, 1);
        join_writer(&writers[i]);
    }
    for (int i = 0; i < (int)COUNT(writers); i++) start_writer(&writers[i], f, i, 50);
    for (long seen = 0; seen < 50;) {
        slice record = get(f, "w0");
        check(slice_starts_with(record, SLICE("{\"id\":\"w0\",\"n\":")), "got \"%.*s\"", SLICE_ARGS(record));
        long n = strtol(record.ptr + strlen("{\"id\":\"w0\",\"n\":"), NULL, 10);
        check(n >= seen, "went back from %ld to %ld", seen, n);
        seen = n;
        buffer_clear(&f->scratch);
        check_ok(flatfile_list(f->store, "users", count_and_get, f, &f->err), &f->err);
        assert_int_equal(f->scratch.len, COUNT(writers));
        sched_yield();
    }
    for (size_t i = 0; i < COUNT(writers); i++) join_writer(&writers[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stores_replaces_and_deletes),
        cmocka_unit_test(keeps_what_it_is_given),
        cmocka_unit_test(refuses_what_it_could_not_load),
        cmocka_unit_test(takes_records_up_to_the_bound),
        cmocka_unit_test(keeps_others_out),
        cmocka_unit_test(agrees_with_a_model),
        cmocka_unit_test(finds_every_line_of_a_large_file),
        cmocka_unit_test(reads_during_a_sync_and_groups_the_next),
        cmocka_unit_test(reads_while_others_write_and_compact),
    };
    return run_under_each_strategy(tests, COUNT(tests));
}
