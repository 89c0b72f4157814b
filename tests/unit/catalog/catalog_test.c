#include "base/clock.h"
#include "catalog/projects.h"
#include "temp_dir.h"

static fs_path dir;
static catalog *settings;
static error err;

static void reopen(void) {
    catalog_close(settings);
    settings = NULL;
    check_ok(catalog_open(fs_posix(), dir.text, &settings, &err), &err);
}

static int start(void **state) {
    (void)state;
    temp_dir_create(&dir);
    reopen();
    return 0;
}

static int stop(void **state) {
    (void)state;
    catalog_close(settings);
    settings = NULL;
    temp_dir_remove(dir.text);
    return 0;
}

static void rewrite(const char *name, const char *contents) {
    catalog_close(settings);
    settings = NULL;
    fs_path path;
    check_ok(fs_write_file(fs_posix(), fs_join(&path, dir.text, "catalog/%s", name), slice_of(contents), &err), &err);
}

static project_id create(const char *name) {
    project p = {0};
    check_ok(project_set_name(&p, slice_of(name), &err) && projects_create(settings, &p, &err), &err);
    return p.id;
}

static catalog_collection notes_of(project_id id) { return (catalog_collection){settings, "notes", id}; }

static bool put(project_id owner, const char *id, const char *text) {
    json_t *record = json_pack("{s:s*,s:s}", "id", id, "text", text);
    bool ok = catalog_put(notes_of(owner), record, &err);
    json_decref(record);
    return ok;
}

static void check_list(project_id owner, const char *want) {
    json_t *list;
    check_ok(catalog_list(notes_of(owner), &list, &err), &err);
    char *text = json_dumps(list, JSON_COMPACT);
    check_text(slice_of(text), want);
    free(text);
    json_decref(list);
}

static void each_project_has_its_own_records(void **state) {
    (void)state;
    project_id shop = create("shop");
    check_ok(put(shop, "b", "first") && put(shop, "a", "shop's") && put(0, "a", "default's") && put(shop, "b", "last"),
             &err);
    reopen();
    check_list(shop, "[{\"id\":\"a\",\"text\":\"shop's\"},{\"id\":\"b\",\"text\":\"last\"}]");
    check_list(0, "[{\"id\":\"a\",\"text\":\"default's\"}]");

    json_t *record;
    assert_false(catalog_get(notes_of(0), SLICE("b"), &record, &err));
    assert_int_equal(err.kind, ERR_NOT_FOUND);
    assert_false(catalog_get(notes_of(CATALOG_SERVER_WIDE), SLICE("1/b"), &record, &err));
    assert_false(catalog_remove(notes_of(0), SLICE("b"), &err));
    assert_false(put(CATALOG_SERVER_WIDE, "1/b", "forged"));
    assert_int_equal(err.kind, ERR_INVALID);

    check_ok(catalog_remove(notes_of(shop), SLICE("a"), &err) && catalog_get(notes_of(0), SLICE("a"), &record, &err),
             &err);
    check_text(member_text(record, "text"), "default's");
    json_decref(record);
}

static void a_collection_is_bounded(void **state) {
    (void)state;
    static char text[CATALOG_DOCUMENT_MAX_BYTES + 1];
    memset(text, 'x', CATALOG_DOCUMENT_MAX_BYTES);
    assert_false(put(0, NULL, text));
    assert_int_equal(err.kind, ERR_LIMIT);

    text[CATALOG_DOCUMENT_MAX_BYTES - 100] = '\0';
    check_ok(put(0, "kept", text), &err);
    for (size_t i = 1; i < CATALOG_COLLECTION_MAX_BYTES / CATALOG_DOCUMENT_MAX_BYTES; i++)
        check_ok(put(0, NULL, text), &err);
    assert_false(put(0, NULL, text));
    assert_int_equal(err.kind, ERR_LIMIT);
    check_ok(put(0, "kept", text), &err);
}

static void describe(void *context, const project *all, size_t count) {
    for (const project *p = all; p < all + count; p++)
        buffer_printf(context, "%u%s%s%s ", p->id, p->name, p->retention_ns[SIGNAL_LOGS] == DAY_NS ? "+" : "",
                      p->deleted ? "!" : "");
    buffer_text(context, "| ");
}

static void an_id_is_never_given_twice(void **state) {
    (void)state;
    buffer told = {0};
    projects_watch(settings, describe, &told);
    project shop = {create("shop"), .retention_ns[SIGNAL_LOGS] = DAY_NS};
    check_ok(put(shop.id, "a", "gone") && projects_update(settings, &shop, &err), &err);
    check_ok(projects_delete(settings, shop.id, &err), &err);
    assert_false(put(shop.id, "b", "late"));
    assert_false(projects_delete(settings, PROJECT_DEFAULT, &err));
    check_list(shop.id, "[]");

    reopen();
    assert_false(projects_find(settings, SLICE("shop"), &shop));
    assert_int_equal(create("shop"), 2);
    projects_watch(settings, describe, &told);
    check_text(buffer_slice(&told), "0default | 0default 1shop | 0default 1shop+ | 0default 1shop+! | "
                                    "0default 1shop+! 2shop | ");
    buffer_free(&told);
}

static void a_deletion_that_was_cut_short_is_finished(void **state) {
    (void)state;
    check_ok(put(create("shop"), "a", "left behind"), &err);
    rewrite("projects.jsonl", "{\"id\":\"1\",\"name\":\"shop\",\"deleted\":true}\n");
    reopen();
    check_list(1, "[]");
}

static void what_makes_no_sense_is_refused(void **state) {
    (void)state;
    static const struct {
        const char *file, *contents, *message;
    } cases[] = {
        {"projects.jsonl", "{\"id\":\"01\",\"name\":\"shop\"}\n", "'01': the id must be"},
        {"projects.jsonl", "{\"id\":\"1\",\"name\":\"Shop\"}\n", "'1': a project's name"},
        {"projects.jsonl", "{\"id\":\"1\",\"name\":\"default\"}\n", "another has this name"},
        {"projects.jsonl", "{\"id\":\"0\",\"name\":\"shop\"}\n", "be named default"},
        {"projects.jsonl", "{\"id\":\"1\",\"name\":\"a\",\"retention\":{\"logs\":7}}\n", "retention.logs"},
        {"version", "two", "does not hold a version"},
        {"version", "\uFEFF2\r\n", "a newer Pintail"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        rewrite(cases[i].file, cases[i].contents);
        check(!catalog_open(fs_posix(), dir.text, &settings, &err), "%s was taken", cases[i].contents);
        check(strstr(err.message, cases[i].message), "%s: %s", cases[i].contents, err.message);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_project_has_its_own_records, start, stop),
        cmocka_unit_test_setup_teardown(a_collection_is_bounded, start, stop),
        cmocka_unit_test_setup_teardown(an_id_is_never_given_twice, start, stop),
        cmocka_unit_test_setup_teardown(a_deletion_that_was_cut_short_is_finished, start, stop),
        cmocka_unit_test_setup_teardown(what_makes_no_sense_is_refused, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
