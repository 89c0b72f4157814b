#include "fixture.h"

#include "base/logger.h"
#include "flatfile/strategy.h"
#include "temp_dir.h"

const flatfile_strategy *const strategies[STRATEGY_COUNT] = {&flatfile_scan, &flatfile_memory, &flatfile_sorted,
                                                             &flatfile_sqlite};

/* The real disk, but for the time that syncs take. What they are for is tested on the simulated one. */
static bool skip_sync(fs *self, int fd, error *err) {
    (void)self, (void)fd, (void)err;
    return true;
}

static bool skip_sync_dir(fs *self, const char *path, error *err) {
    (void)path;
    return skip_sync(self, -1, err);
}

static int set_up(void **state) {
    fixture *f = calloc(1, sizeof *f);
    check(f, "out of memory");
    f->options = (flatfile_options){.dir = temp_dir_create(&f->dir), .strategy = *state, .buffer_lines = 7};
    f->disk = *fs_posix();
    f->disk.sync = skip_sync;
    f->disk.sync_dir = skip_sync_dir;
    f->options.disk = &f->disk;
    fs_join(&f->file, f->dir.text, "users.jsonl");
    *state = f;
    return 0;
}

static int tear_down(void **state) {
    fixture *f = *state;
    close_store(f);
    temp_dir_remove(f->dir.text);
    buffer_free(&f->scratch);
    free(f);
    return 0;
}

int run_under_each_strategy(const struct CMUnitTest *tests, size_t count) {
    logger_set_level(LOGGER_ERROR);
    int failed = 0;
    for (size_t s = 0; s < STRATEGY_COUNT; s++) {
        for (size_t t = 0; t < count; t++) {
            char name[128];
            snprintf(name, sizeof name, "%s: %s", strategies[s]->name, tests[t].name);
            const struct CMUnitTest one[] = {{name, tests[t].test_func, set_up, tear_down, (void *)strategies[s]}};
            failed += cmocka_run_group_tests(one, NULL, NULL);
        }
    }
    return failed;
}

void close_store(fixture *f) {
    flatfile_close(f->store);
    f->store = NULL;
}

bool try_open(fixture *f) {
    close_store(f);
    return flatfile_open(&f->options, &f->store, &f->err);
}

void reopen(fixture *f) { check_ok(try_open(f), &f->err); }

void put(fixture *f, const char *id, const char *object) {
    check_ok(flatfile_put(f->store, "users", slice_of(id), slice_of(object), &f->err), &f->err);
}

slice get(fixture *f, const char *id) {
    buffer_clear(&f->scratch);
    check_ok(flatfile_get(f->store, "users", slice_of(id), &f->scratch, &f->err) || f->err.kind == ERR_NOT_FOUND,
             &f->err);
    return buffer_slice(&f->scratch);
}

static bool append_line(void *out, slice id, slice document, error *err) {
    (void)id;
    buffer_append(out, document);
    buffer_byte(out, '\n');
    return buffer_ok(out, err);
}

slice export_all(fixture *f) {
    buffer_clear(&f->scratch);
    check_ok(flatfile_list(f->store, "users", append_line, &f->scratch, &f->err), &f->err);
    return buffer_slice(&f->scratch);
}

slice read_file(fixture *f, const char *name) {
    fs_path path;
    buffer_clear(&f->scratch);
    check_ok(fs_read_file(fs_join(&path, f->dir.text, "%s", name), GIB, &f->scratch, &f->err), &f->err);
    return buffer_slice(&f->scratch);
}

void write_file(fixture *f, const char *name, slice contents) {
    close_store(f);
    fs_path path;
    FILE *file = fopen(fs_join(&path, f->dir.text, "%s", name), "w");
    check(file && fwrite(contents.ptr, 1, contents.len, file) == contents.len && fclose(file) == 0, "cannot write");
}
