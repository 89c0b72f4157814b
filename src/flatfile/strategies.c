/* A file of its own, so that a program which names one strategy is not linked with the others, and with SQLite. */
#include "flatfile/strategy.h"

bool records_strategy_named(slice name, const records_strategy **out, error *err) {
    static const records_strategy *const all[] = {&records_scan, &records_memory, &records_sorted, &records_sqlite};
    for (size_t i = 0; i < COUNT(all); i++) {
        if (!slice_equal(name, slice_of(all[i]->name))) continue;
        *out = all[i];
        return true;
    }
    return error_fail(err, ERR_INVALID, "'%.*s' is not scan, memory, sorted or sqlite",
                      SLICE_ARGS(slice_head(name, 80)));
}
