#include "store/console/json_member.h"

#include "base/json_reader.h"
#include "model/filter/key.h"

#define DEPTH_MAX 256

typedef struct {
    jr_token token;
    slice json;
} member;

/* A member of exactly that name wins, and then the object with the longest name that has the rest of the path. */
static bool find_path(slice object, slice path, buffer *scratch, member *out) {
    json_reader r = jr_open(object, DEPTH_MAX);
    jr_token top, key, begun;
    if (!jr_read(&r, &top) || top.type != JR_OBJECT) return false;
    size_t taken = 0; /* How much of the path has led to `out`, counting a dot after it. */
    while (jr_member(&r, &key)) {
        const char *start = r.at;
        if (!jr_read(&r, &begun) || !jr_skip(&r, begun)) return false;
        member next = {.token = begun, .json = slice_trim((slice){start, (size_t)(r.at - start)})};
        slice name = jr_text(key, scratch);
        if (name.len + 1 < taken) continue;
        if (!slice_equal(name, path)) {
            if (begun.type != JR_OBJECT || !key_starts_path(name, path)) continue;
            if (!find_path(next.json, slice_tail(path, name.len + 1), scratch, &next)) continue;
        }
        *out = next;
        taken = name.len + 1;
    }
    return jr_finish(&r, &(error){0}) && taken > 0;
}

bool json_member_find(slice object, slice key, buffer *scratch, slice *out) {
    member found;
    if (!find_path(object, key, scratch, &found) || found.token.type == JR_NULL) return false;
    *out = found.token.type == JR_STRING ? jr_text(found.token, scratch) : found.json;
    return true;
}
