#include "store/retention.h"

#include <stdlib.h>

#include "base/trusted_clock.h"
#include "base/units.h"

bool disk_limit_check_min_free(const engine_config *config, error *err) {
    size_t total, available;
    char have[UNITS_TEXT_MAX], want[UNITS_TEXT_MAX];
    if (config->disk_min_free_bytes == 0) return true;
    return fs_space(config->dir, &total, &available, err) &&
           (available >= config->disk_min_free_bytes ||
            error_fail(err, ERR_IO, "the disk has %s free, less than --disk-min-free %s",
                       units_format_size(have, available), units_format_size(want, config->disk_min_free_bytes)));
}

static bool is_held(const engine_config *config) {
    return config->retention_held && atomic_load(config->retention_held);
}

int64_t retention_now_ns(const engine_config *config) { return is_held(config) ? 0 : trusted_clock_ns(); }

size_t disk_limit_in_force(const engine_config *config) {
    return is_held(config) ? ENGINE_NO_LIMIT : config->disk_limit_bytes;
}

static int by_project(const void *a, const void *b) {
    return COMPARE(((const project_retention *)a)->project, ((const project_retention *)b)->project);
}

bool retention_list_copy(const project_retention *projects, size_t count, buffer *list, error *err) {
    if (!buffer_write(list, projects, count * sizeof *projects)) return error_no_memory(err);
    buffer_sort(list, sizeof *projects, by_project);
    return true;
}

static int compare_project(const void *id, const void *listed) {
    return COMPARE(*(const int64_t *)id, (int64_t)((const project_retention *)listed)->project);
}

static const project_retention *find_project(const buffer *list, int64_t id) {
    static const project_retention unlisted = {0};
    size_t count = BUFFER_COUNT(list, project_retention);
    const project_retention *found = count ? bsearch(&id, list->data, count, sizeof *found, compare_project) : NULL;
    return found ? found : &unlisted;
}

bool retention_is_deleted(const buffer *list, int64_t project) { return find_project(list, project)->deleted; }

size_t retention_deleted_count(const buffer *list) {
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(list, project_retention); i++)
        count += BUFFER_ITEMS(list, project_retention)[i].deleted;
    return count;
}

int64_t retention_of_rows(const engine_config *config, const buffer *list, int64_t project, int64_t signal) {
    int64_t own_ns = find_project(list, project)->retention_ns[signal];
    return own_ns ? own_ns : config->retention_ns[signal];
}

int64_t retention_of_summaries(const engine_config *config, const buffer *list, int64_t project, int64_t signal) {
    int64_t own_ns = find_project(list, project)->summary_retention_ns;
    return MAX(retention_of_rows(config, list, project, signal), own_ns ? own_ns : config->summary_retention_ns);
}
