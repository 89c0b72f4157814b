#include "codec/lines/zone.h"

#include <stdlib.h>

#include "base/fs.h"

#define DAY_S 86400

/* The C library takes a name that it does not know for UTC, so the file is looked at first. */
static bool find_rules(slice region, fs_path *path) {
    if (region.len > ZONE_NAME_MAX_BYTES) return false;
    const char *folder = getenv("TZDIR");
    fs_join(path, folder && *folder ? folder : "/usr/share/zoneinfo", "%.*s", SLICE_ARGS(region));
    buffer rules = {0};
    bool found =
        fs_read_file(path->text, MIB, &rules, &(error){0}) && slice_starts_with(buffer_slice(&rules), SLICE("TZif"));
    buffer_free(&rules);
    return found;
}

bool zone_exists(slice region) { return find_rules(region, &(fs_path){0}); }

static int offset_at(time_t moment) {
    struct tm local;
    return localtime_r(&moment, &local) ? (int)local.tm_gmtoff : 0;
}

static zone_offsets find_local_offsets(time_t wall) {
    int before = offset_at(wall - DAY_S), after = offset_at(wall + DAY_S);
    zone_offsets found = {0};
    if (before == after || offset_at(wall - before) == before) found.seconds[found.count++] = before;
    if (before != after && offset_at(wall - after) == after) found.seconds[found.count++] = after;
    return found;
}

/* NULL stands for the system's own zone. */
static bool use_zone(const char *name) {
    bool ok = (name ? setenv("TZ", name, true) : unsetenv("TZ")) == 0;
    tzset();
    return ok;
}

bool zone_find_offsets(slice region, time_t wall, zone_offsets *out) {
    if (region.len == 0) {
        *out = find_local_offsets(wall);
        return true;
    }
    fs_path path;
    if (!find_rules(region, &path)) return false;
    const char *own = getenv("TZ");
    char *saved = own ? strdup(own) : NULL;
    if (own && !saved) return false;
    bool switched = use_zone(path.text);
    *out = find_local_offsets(wall);
    bool restored = use_zone(saved);
    free(saved);
    return switched && restored;
}
