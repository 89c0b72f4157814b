/* Spill files get only what the engine can do without, and so never make it evict. */
#include "store/disk_limit.h"

#include "unit.h"

static void spills_leave_the_engine_its_working_space(void **state) {
    (void)state;
    static const struct {
        const char *name;
        size_t used_mib, room_mib;
        bool is_waived;
    } cases[] = {
        {"an empty store", 0, 25 + 150, false},
        {"a full allowance", 300, 25, false},
        {"some of the working space in use", 310, 15, false},
        {"a compaction under way", 360, 0, false},
        {"past the limit", 500, 0, false},
        {"a limit that is waived", 0, 0, true},
    };
    spill_space space = {.used_bytes = 20 * MIB};
    engine_config config = {.disk_limit_bytes = 400 * MIB, .spill = &space};
    disk_limit_state limit = disk_limit_divide(&config, GIB);
    for (size_t i = 0; i < COUNT(cases); i++) {
        limit.is_waived = cases[i].is_waived;
        disk_limit_offer_to_spills(&limit, cases[i].used_mib * MIB);
        check(space.room_bytes == cases[i].room_mib * MIB, "%s: %zu MiB", cases[i].name, space.room_bytes / MIB);
    }
    check(disk_limit_allowance(&limit, 0, true) == 300 * MIB, "spill files lower the allowance");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(spills_leave_the_engine_its_working_space)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
