#include <stdio.h>
#include <stdlib.h>

#include "base/fs.h"
#include "server/memory_plan.h"
#include "server/process.h"
#include "unit.h"

static void the_shares_stay_under_the_limit(void **state) {
    (void)state;
    memory_plan plan;
    error err;
    assert_false(memory_plan_make(MEMORY_LIMIT_MIN - 1, &plan, &err));
    assert_non_null(strstr(err.message, "at least 256MB"));
    for (size_t limit = MEMORY_LIMIT_MIN; limit < 1024 * GIB; limit *= 3) {
        check_ok(memory_plan_make(limit, &plan, &err), &err);
        size_t total = plan.body_bytes + plan.scratch_bytes + plan.row_bytes + plan.seal_bytes + plan.query_bytes;
        assert_in_range(total, limit / 2, limit - 16 * MIB);
    }
}

static void the_default_is_half_within_bounds(void **state) {
    (void)state;
    assert_int_equal(memory_plan_default_limit(300 * MIB), MEMORY_LIMIT_MIN);
    assert_int_equal(memory_plan_default_limit(2 * GIB), GIB);
    assert_int_equal(memory_plan_default_limit(64 * GIB), 4 * GIB);
}

static void finds_the_tightest_cgroup_limit(void **state) {
    (void)state;
    static const struct {
        const char *name, *contents; /* A folder if it has none. */
    } tree[] = {
        {"memory.max", "9000\n"},
        {"a"},
        {"a/memory.max", "5000\n"},
        {"a/b"},
        {"a/b/memory.max", "max\n"},
        {"memory"},
        {"memory/memory.limit_in_bytes", "7000\n"},
    };
    static const struct {
        const char *membership;
        size_t want;
    } cases[] = {
        {"0::/\n", 9000},
        {"0::/a/b\n", 5000},
        {"0::/not/mounted/here\n", 9000},
        {"5:cpu:/a\n4:memory:/docker/id\n", 7000},
        {"5:cpu:/a\n", SIZE_MAX},
        {"", SIZE_MAX},
    };
    char root[] = "/tmp/pintail-cgroup-XXXXXX";
    check(mkdtemp(root), "no folder");
    fs_path path;
    error err;
    for (size_t i = 0; i < COUNT(tree); i++) {
        fs_join(&path, root, "%s", tree[i].name);
        check_ok(tree[i].contents ? fs_write_file(fs_posix(), path.text, slice_of(tree[i].contents), &err)
                                  : fs_make_dirs(fs_posix(), path.text, &err),
                 &err);
    }
    for (size_t i = 0; i < COUNT(cases); i++)
        check(process_cgroup_limit(root, slice_of(cases[i].membership)) == cases[i].want, "%s", cases[i].membership);
    for (size_t i = COUNT(tree); i--;) assert_int_equal(remove(fs_join(&path, root, "%s", tree[i].name)), 0);
    assert_int_equal(remove(root), 0);
}

static void measures_resident_memory(void **state) {
    (void)state;
    process_usage before = process_measure();
    volatile char *block = malloc(32 * MIB);
    check(block, "out of memory");
    for (size_t i = 0; i < 32 * MIB; i += KIB) block[i] = 1;
    process_usage after = process_measure();
    free((void *)block);
    assert_true(after.resident_bytes >= before.resident_bytes + 30 * MIB);
    assert_true(after.peak_resident_bytes >= after.resident_bytes);
    assert_true(after.cpu_seconds > before.cpu_seconds);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shares_stay_under_the_limit),
        cmocka_unit_test(the_default_is_half_within_bounds),
        cmocka_unit_test(finds_the_tightest_cgroup_limit),
        cmocka_unit_test(measures_resident_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
