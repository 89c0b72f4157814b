#include "store/native/maintenance.h"

#include "store/segment/compact/compact.h"

/* A query reads a summary whole, whatever the memory limit is by then. */
#define SUMMARY_MEMORY_MAX (192 * MIB)

static const struct {
    bool (*run)(native_store *s, error *err);
    bool needs_ample_space; /* It could also wait, and so must not take the space that the others need. */
} steps[] = {
    {.run = repair_step},
    {.run = purge_step},
    {.run = expiry_step},
    {.run = eviction_step},
    {.run = compaction_step, .needs_ample_space = true},
    {.run = rollup_step, .needs_ample_space = true},
    {.run = upgrade_step, .needs_ample_space = true},
};

/* Such steps take space before they free any, both within the disk limit and on the file system. */
static bool has_ample_space(const native_store *s) {
    return disk_space_is_ample(s->space) && disk_limit_check_min_free(&s->config, &(error){0});
}

bool maintenance_run(native_store *s, error *err) {
    change *c = s->change;
    if (change_is_unsaved(c)) return change_commit(c, err);
    bool has_failed = false;
    for (size_t i = 0; i < COUNT(steps); i++) {
        if (steps[i].needs_ample_space && !has_ample_space(s)) continue;
        error later_failure;
        error *failure = has_failed ? &later_failure : err; /* The first failure is the one to report. */
        if (!change_begin(c, failure)) {
            has_failed = true;
            continue;
        }
        bool ok = steps[i].run(s, failure);
        if (ok && change_is_described(c)) return change_commit(c, err);
        change_abandon(c);
        if (!ok) has_failed = true;
    }
    return !has_failed;
}

bool maintenance_rewrite(native_store *s, segment *const *inputs, size_t count, error *err) {
    assert(count > 0 && !segment_is_rollup(inputs[0]));
    buffer *written = change_new_segments(s->change);
    if (segment_has_rows(inputs[0])) {
        if (!compact_merge_rows(&s->compactor, inputs, count, written, err)) return false;
    } else {
        if (!compact_merge_summaries(&s->compactor, inputs, count, written, err)) return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!change_remove(s->change, inputs[i], err)) return false;
    }
    return true;
}

/* A segment's merge_bytes is an estimate, so a quarter of the writer's memory is left over. */
size_t maintenance_rows_memory_max(const native_store *s) { return s->compactor.memory_bytes / 4 * 3; }

size_t maintenance_summary_memory_max(const native_store *s) {
    return MIN(maintenance_rows_memory_max(s), SUMMARY_MEMORY_MAX);
}
