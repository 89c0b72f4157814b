/* Files as people, crashes and failing disks leave them, under every strategy. */
#include "fixture.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs_sim.h"

#define A "{\"id\":\"a\"}"
#define B "{\"id\":\"b\"}"
#define C "{\"id\":\"c\"}"
#define MARK "\xEF\xBB\xBF"

static void loads_what_an_editor_saves(void **state) {
    static const struct {
        slice text;
        const char *a;
    } cases[] = {
        {SLICE_INIT(A "\r\n" B "\r\n"), A},
        {SLICE_INIT("\n\r\n" A "\n \t\n\n" B "\n\n "), A},
        {SLICE_INIT(MARK A "\n" MARK B "\n"), A},
        {SLICE_INIT(A "\n" B), A},
        {SLICE_INIT(MARK "\r\n  " A "\t\r\n" B "\r"), A},
        {SLICE_INIT("{ \"n\": \"b\", \"id\": \"\\u0061\" }\n" B "\n"), "{ \"n\": \"b\", \"id\": \"\\u0061\" }"},
        {SLICE_INIT("{\"id\":\"a\",\"old\":1}\n" C "\n" A "\n{\"$deleted\":true,\"id\":\"c\"}\n" B "\n"), A},
    };
    fixture *f = *state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_file(f, "users.jsonl", cases[i].text);
        reopen(f);
        check(slice_equal(read_file(f, "users.jsonl"), cases[i].text), "case %zu: loading changed the file", i);
        check_text(get(f, "c"), "");
        put(f, "c", "{}");
        char all[128];
        snprintf(all, sizeof all, "%s\n" B "\n" C "\n", cases[i].a);
        for (int life = 0; life < 2; life++, reopen(f)) {
            check_text(get(f, "a"), cases[i].a);
            check_text(get(f, "b"), B);
            check_text(get(f, "c"), C);
            check_text(export_all(f), all);
        }
    }
}

static void check_refused(fixture *f, slice text, error_kind kind, int line, const char *why) {
    write_file(f, "users.jsonl", text);
    char where[sizeof f->file.text + 32];
    snprintf(where, sizeof where, "%s, line %d: ", f->file.text, line);
    check(!try_open(f), "loaded, in spite of: %s", why);
    check(f->err.kind == kind && strstr(f->err.message, where) && strstr(f->err.message, why), "%s", f->err.message);
    check(slice_equal(read_file(f, "users.jsonl"), text), "%s: the file has changed", why);
}

static void reports_damage_and_changes_nothing(void **state) {
    static const struct {
        slice text;
        int line;
        const char *why;
    } cases[] = {
        {SLICE_INIT(A "\n{\"id\":\"b\n" C "\n"), 2, "ends early"},
        {SLICE_INIT(A "\n\r\n{\"id\":\"b\"\n"), 3, "ends early"},
        {SLICE_INIT(A "\n\0\0\0\n" C "\n{\"id"), 2, "malformed"},
        {SLICE_INIT(A "\n{\"id\":\"b\",}"), 2, "a key in double quotes"},
        {SLICE_INIT(A B "\n"), 1, "the end of the document"},
        {SLICE_INIT(A "\r" B "\r"), 1, "the end of the document"},
        {SLICE_INIT("[" A ","), 1, "JSON object"},
        {SLICE_INIT(A "\n{\"name\":\"b\"}"), 2, "no \"id\""},
        {SLICE_INIT(A "\n{\"id\":\"caf\xE9\"}\n"), 2, "not UTF-8"},
        {SLICE_INIT("\xFF\xFE{\0}\0"), 1, "not UTF-8"},
        {SLICE_INIT(A "\n{\"id\":\"a\",\"$deleted\":false}\n"), 2, "can only be true"},
    };
    fixture *f = *state;
    write_file(f, "users.jsonl", SLICE(A));
    reopen(f); /* So that an index covers the start of each case. */
    for (size_t i = 0; i < COUNT(cases); i++) check_refused(f, cases[i].text, ERR_CORRUPT, cases[i].line, cases[i].why);
    check_refused(f, SLICE("{\"$format\":2}\n"), ERR_UNSUPPORTED, 1, "newer version");

    buffer endless = {0};
    buffer_printf(&endless, A "\n{\"id\":\"b\",\"text\":\"%*s", (int)(3 * FLATFILE_DOCUMENT_MAX_BYTES), "");
    check_refused(f, buffer_slice(&endless), ERR_CORRUPT, 2, "longer than 1 MiB");
    buffer_free(&endless);
}

static void sets_aside_a_line_torn_at_any_byte(void **state) {
    const slice whole = SLICE("{\"id\":\"b\",\"v\":[true,false,null,-1.5e+3,\"\\u00e9\\né\"]}");
    fixture *f = *state;
    buffer text = {0}, kept = {0};
    for (size_t length = 0; length < whole.len; length++) {
        buffer_clear(&text);
        buffer_printf(&text, A "\n%.*s", (int)length, whole.ptr);
        for (size_t zeros = length % 2 ? 0 : 5000; zeros; zeros--) buffer_byte(&text, '\0');
        write_file(f, "users.jsonl", buffer_slice(&text));
        reopen(f);
        put(f, "c", "{}");
        check_text(get(f, "b"), "");
        check_text(read_file(f, "users.jsonl"), A "\n" C "\n");
        buffer_printf(&kept, "%.*s\n", (int)length, whole.ptr);
    }
    check_text(read_file(f, "users.torn"), buffer_c_string(&kept));
    buffer_free(&text);
    buffer_free(&kept);
}

static void notices_an_edit_that_keeps_size_and_time(void **state) {
    fixture *f = *state;
    write_file(f, "users.jsonl", SLICE(A "\n" B "\n"));
    reopen(f);
    struct stat before;
    assert_int_equal(stat(f->file.text, &before), 0);
    write_file(f, "users.jsonl", SLICE(C "\n" B "\n"));
    assert_int_equal(utimensat(AT_FDCWD, f->file.text, (struct timespec[]){before.st_atim, before.st_mtim}, 0), 0);
    reopen(f);
    check_text(get(f, "a"), "");
    check_text(get(f, "c"), C);

    write_file(f, "users.jsonl", SLICE(""));
    reopen(f);
    check_text(get(f, "b"), "");
}

static void makes_damaged_indexes_again(void **state) {
    fixture *f = *state;
    const char *name = f->options.strategy == &flatfile_sqlite ? "users.sqlite" : "users.index";
    write_file(f, name,
               SLICE("Not at all what it should be, though long enough to be taken for a header of some kind"));
    write_file(f, "users.jsonl", SLICE(A "\n" B "\n"));
    for (size_t damage = 0; damage < 4; damage++) {
        reopen(f);
        check_text(get(f, "a"), A);
        check_text(export_all(f), A "\n" B "\n");
        close_store(f);
        slice bytes = read_file(f, name);
        if (damage < 2) memset(f->scratch.data + damage * bytes.len / 3, 0x55, 8);
        write_file(f, name, damage < 2 ? bytes : slice_head(bytes, bytes.len / 2));
    }
}

static void refuses_to_write_over_an_edit(void **state) {
    fixture *f = *state;
    for (int replaces = 0; replaces < 2; replaces++) {
        write_file(f, "users.jsonl", SLICE(A "\n"));
        reopen(f);
        if (replaces) assert_int_equal(unlink(f->file.text), 0);
        FILE *editor = fopen(f->file.text, "a");
        check(editor && fputs(B "\n", editor) >= 0 && fclose(editor) == 0, "cannot edit");
        assert_false(flatfile_put(f->store, "users", SLICE("c"), SLICE("{}"), &f->err));
        check(strstr(f->err.message, "another program"), "%s", f->err.message);
        assert_false(flatfile_compact(f->store, "users", &f->err));
        reopen(f);
        check_text(export_all(f), replaces ? B "\n" : A "\n" B "\n");
    }
}

/* Writes version n of record n % 3, for each n in turn, and deletes it where n is a multiple of 5. */
enum { TRIAL_IDS = 3, TRIAL_WRITES = 9 };

static const char *version_text(char text[static 48], int n) {
    snprintf(text, 48, "{\"id\":\"%d\",\"n\":%d}", n % TRIAL_IDS, n);
    return n % 5 ? text : "";
}

static void write_versions(fixture *f, int acknowledged[static TRIAL_IDS]) {
    for (int n = 1; f->store && n <= TRIAL_WRITES; n++) {
        char text[48], id = (char)('0' + n % TRIAL_IDS);
        flatfile_change change = {n % 5 ? FLATFILE_PUT : FLATFILE_DELETE, {&id, 1}, slice_of(version_text(text, n))};
        if (flatfile_write(f->store, "users", &change, 1, &f->err)) acknowledged[n % TRIAL_IDS] = n;
    }
}

static void check_versions(fixture *f, const int acknowledged[static TRIAL_IDS], size_t call) {
    for (int k = 0; k < TRIAL_IDS; k++) {
        char text[48];
        slice got = get(f, (char[]){(char)('0' + k), '\0'});
        bool fits = !acknowledged[k] && got.len == 0;
        for (int n = acknowledged[k] ? acknowledged[k] : k; n <= TRIAL_WRITES; n += TRIAL_IDS)
            fits |= slice_equal(got, slice_of(version_text(text, n)));
        check(fits, "call %zu: \"%.*s\" is older than version %d", call, SLICE_ARGS(got), acknowledged[k]);
    }
}

/* True if the call was reached. */
static bool run_trial(fixture *f, size_t call, fault_span span) {
    fs_path root, dir;
    fs_join(&root, f->dir.text, "%zu-%d", call, span);
    check_ok(fs_posix()->make_dir(fs_posix(), root.text, &f->err), &f->err);
    fs_sim *sim = fs_sim_create(root.text, 2 * call + span);
    f->options.dir = fs_join(&dir, root.text, "store");
    f->options.disk = fs_sim_disk(sim);
    fs_sim_fail(sim, call, span);

    int acknowledged[TRIAL_IDS] = {0};
    try_open(f);
    write_versions(f, acknowledged);
    bool reached = fs_sim_has_failed(sim);
    if (f->store) check_versions(f, acknowledged, call);
    fs_sim_heal(sim);
    if (f->store && span == FAULT_ONCE) put(f, "later", "{}");
    bool has_later = f->store && span == FAULT_ONCE;
    close_store(f);

    fs_sim_power_cut(sim);
    /* SQLite syncs its own files, which the simulated disk does not know. */
    fs_path database;
    unlink(fs_join(&database, dir.text, "users.sqlite"));
    if (try_open(f)) {
        check_versions(f, acknowledged, call);
        check(!has_later || get(f, "later").len, "call %zu: lost the write after the failure", call);
    } else {
        /* A hole in the unsynced line, with more of it behind, cannot be told from damage to an acknowledged one. */
        check(span == FAULT_FOR_GOOD && f->err.kind == ERR_CORRUPT, "call %zu: %s", call, f->err.message);
    }
    close_store(f);
    fs_sim_destroy(sim);
    return reached;
}

static void keeps_acknowledged_writes_on_a_failing_disk(void **state) {
    fixture *f = *state;
    f->options.compact_min_bytes = 1;
    f->options.buffer_lines = 2;
    /* SQLite's own syncs are real and slow, and it makes the same calls to this disk as `memory` does. */
    size_t call = 1, stride = f->options.strategy == &flatfile_sqlite ? 5 : 1;
    while (run_trial(f, call, FAULT_ONCE) && run_trial(f, call, FAULT_FOR_GOOD)) call += stride;
    check(call > 2 * TRIAL_WRITES, "only %zu calls were tried", call);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_what_an_editor_saves),
        cmocka_unit_test(reports_damage_and_changes_nothing),
        cmocka_unit_test(sets_aside_a_line_torn_at_any_byte),
        cmocka_unit_test(notices_an_edit_that_keeps_size_and_time),
        cmocka_unit_test(makes_damaged_indexes_again),
        cmocka_unit_test(refuses_to_write_over_an_edit),
        cmocka_unit_test(keeps_acknowledged_writes_on_a_failing_disk),
    };
    return run_under_each_strategy(tests, COUNT(tests));
}
