/* A simulator that is too kind lets every test pass, so each case lists all that a power cut may leave, and must leave.
 */
#include "unit.h"

#include "fs_sim.h"
#include "temp_dir.h"

#define SEEDS 150
#define GONE "(gone)"

typedef struct {
    fs_sim *sim;
    fs *disk;
    fs_path dir, file;
    int fd;
    error err;
} scene;

static bool append(scene *s, const char *text) {
    return s->disk->append(s->disk, s->fd, &(struct iovec){(void *)text, strlen(text)}, 1, &s->err);
}

static bool sync_file(scene *s) { return s->disk->sync(s->disk, s->fd, &s->err); }
static bool sync_dir(scene *s) { return s->disk->sync_dir(s->disk, s->dir.text, &s->err); }

/* Each case starts with the file open, and durable with "a" in it. */

static bool appends(scene *s) { return append(s, "bc"); }
static bool appends_and_syncs(scene *s) { return append(s, "bc") && sync_file(s); }
static bool truncates(scene *s) { return s->disk->truncate(s->disk, s->fd, 0, &s->err); }
static bool removes(scene *s) { return s->disk->remove(s->disk, s->file.text, &s->err); }
static bool removes_and_syncs(scene *s) { return removes(s) && sync_dir(s); }
static bool replaces(scene *s) { return fs_replace_file(s->disk, s->dir.text, "file", SLICE("b"), &s->err); }

static bool replaces_but_for_the_last_sync(scene *s) {
    fs_sim_fail(s->sim, 5, FAULT_FOR_GOOD);
    return !replaces(s) && fs_sim_has_failed(s->sim) && !sync_dir(s);
}

static bool fails_to_append(scene *s) {
    fs_sim_fail(s->sim, 1, FAULT_ONCE);
    return !append(s, "bc") && sync_file(s);
}

static bool syncs_again_after_a_failure(scene *s) {
    fs_sim_fail(s->sim, 2, FAULT_ONCE);
    return append(s, "b") && !sync_file(s) && append(s, "c") && sync_file(s);
}

static bool writes_unseen(scene *s) {
    if (!removes_and_syncs(s)) return false;
    FILE *stream = fopen(s->file.text, "w");
    if (!stream) return false;
    bool is_written = fputs("b", stream) >= 0;
    bool is_closed = fclose(stream) == 0;
    return is_written && is_closed;
}

static bool syncs_what_was_unseen(scene *s) {
    return writes_unseen(s) && s->disk->sync_path(s->disk, s->file.text, &s->err);
}

static bool writes_in_an_unsynced_folder(scene *s) {
    fs_path outer = s->dir;
    fs_join(&s->file, fs_join(&s->dir, outer.text, "inner"), "file");
    return s->disk->make_dir(s->disk, s->dir.text, &s->err) && replaces(s);
}

/* What the file holds after the case and a power cut, with '0' for a zero. */
static void play(bool (*act)(scene *), uint64_t seed, buffer *left) {
    fs_path root;
    scene s = {.sim = fs_sim_create(temp_dir_create(&root), seed), .dir = root};
    s.disk = fs_sim_disk(s.sim);
    check_ok(s.disk->create(s.disk, fs_join(&s.file, root.text, "file"), &s.fd, &s.err), &s.err);
    check_ok(append(&s, "a") && sync_file(&s) && sync_dir(&s) && act(&s), &s.err);
    s.disk->close(s.disk, s.fd);
    fs_sim_power_cut(s.sim);
    fs_sim_power_cut(s.sim);
    if (!fs_read_file(s.file.text, KIB, left, &s.err)) buffer_text(left, GONE);
    for (size_t i = 0; i < left->len; i++) left->data[i] = left->data[i] ? left->data[i] : '0';
    fs_sim_destroy(s.sim);
    temp_dir_remove(root.text);
}

static void leaves_all_that_a_disk_might_and_no_more(void **state) {
    (void)state;
    static const struct {
        bool (*act)(scene *);
        const char *outcomes[5];
    } cases[] = {
        {appends, {"a", "ab", "abc", "a00"}},
        {appends_and_syncs, {"abc"}},
        {truncates, {"a", ""}},
        {removes, {"a", GONE}},
        {removes_and_syncs, {GONE}},
        {replaces, {"b"}},
        {replaces_but_for_the_last_sync, {"a", "b"}},
        {fails_to_append, {"a", "ab", "abc"}},
        {syncs_again_after_a_failure, {"abc", "a0c"}},
        {writes_unseen, {GONE, "", "0", "b"}},
        {syncs_what_was_unseen, {GONE, "b"}},
        {writes_in_an_unsynced_folder, {GONE, "b"}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *const *outcomes = cases[i].outcomes;
        bool seen[COUNT(cases[i].outcomes)] = {0};
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            buffer left = {0};
            play(cases[i].act, seed, &left);
            size_t which = 0;
            while (outcomes[which] && !slice_equal(buffer_slice(&left), slice_of(outcomes[which]))) which++;
            check(outcomes[which], "case %zu left \"%.*s\"", i, SLICE_ARGS(buffer_slice(&left)));
            seen[which] = true;
            buffer_free(&left);
        }
        for (size_t which = 0; outcomes[which]; which++)
            check(seen[which], "case %zu never left \"%s\"", i, outcomes[which]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(leaves_all_that_a_disk_might_and_no_more)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
