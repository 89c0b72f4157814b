#include "server/memory_plan.h"

#include "base/units.h"

/* This much is set aside for code, stacks, connections and the allocator's slack. */
#define PROCESS_BYTES (48 * MIB)
#define DEFAULT_LIMIT_MAX (4 * GIB)
/* An idle connection takes about 1 KiB, and a paused one about 17. */
#define LIMIT_BYTES_PER_CONNECTION (128 * KIB)
/* A row cannot be written in pieces, and there are about this many copies of it on the way to Parquet. */
#define SEALED_ROW_COPIES 4

bool memory_plan_make(size_t limit_bytes, memory_plan *plan, error *err) {
    if (limit_bytes < MEMORY_LIMIT_MIN) {
        char given[UNITS_TEXT_MAX];
        return error_fail(err, ERR_INVALID, "must be at least %zuMB, not %s", MEMORY_LIMIT_MIN / MIB,
                          units_format_size(given, limit_bytes));
    }
    size_t percent = (limit_bytes - PROCESS_BYTES) / 100;
    *plan = (memory_plan){
        .body_bytes = 13 * percent,
        .scratch_bytes = 17 * percent,
        .row_bytes = 35 * percent,
        .seal_bytes = 15 * percent,
        .query_bytes = 20 * percent,
        .sql_bytes = 10 * percent / MIB * MIB,
        .max_row_bytes = 15 * percent / SEALED_ROW_COPIES / MIB * MIB,
        .max_connections = limit_bytes / LIMIT_BYTES_PER_CONNECTION,
    };
    return true;
}

size_t memory_plan_default_limit(size_t available_bytes) {
    return CLAMP(available_bytes / 2, MEMORY_LIMIT_MIN, DEFAULT_LIMIT_MAX);
}
