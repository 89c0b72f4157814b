/* A file of its own, so that a program which names one strategy is not linked with the others, and with SQLite. */
#include "flatfile/strategy.h"

bool flatfile_strategy_named(slice name, const flatfile_strategy **out, error *err) {
    static const flatfile_strategy *const all[] = {&flatfile_scan, &flatfile_memory, &flatfile_sorted,
                                                   &flatfile_sqlite};
    for (size_t i = 0; i < COUNT(all); i++) {
        if (!slice_equal(name, slice_of(all[i]->name))) continue;
        *out = all[i];
        return true;
    }
    return error_fail(err, ERR_INVALID, "'%.*s' is not scan, memory, sorted or sqlite",
                      SLICE_ARGS(slice_head(name, 80)));
}
