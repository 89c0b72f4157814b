#include "api/revision.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"

#define REVISION_TEXT_SIZE 17

/* Computes a revision, which is a hash of the thing's JSON. Returns false if there is no memory. */
static bool compute(const revision_kind *kind, const void *thing, char revision[static REVISION_TEXT_SIZE]) {
    buffer members = {0};
    json_writer w = {.out = &members};
    jw_object(&w);
    kind->write(thing, &w);
    jw_object_end(&w);
    bool ok = !members.failed;
    snprintf(revision, REVISION_TEXT_SIZE, "%016" PRIx64, hash_bytes(buffer_slice(&members)));
    buffer_free(&members);
    return ok;
}

void revision_put(route_call *call, const revision_kind *kind, const void *thing) {
    char revision[REVISION_TEXT_SIZE];
    if (!compute(kind, thing, revision)) call->out->failed = true;
    jw_text(jw_key(&call->json, "revision"), revision);
}

/* If-Match is "*" or a list of quoted tags (RFC 9110, 13.1.1). The quotes may be left out, as a shell tends to. */
static bool is_named(slice tags, slice revision) {
    for (slice tag; slice_next(&tags, ',', &tag);) {
        tag = slice_trim(tag);
        if (slice_equal(tag, SLICE("*"))) return true;
        if (tag.len >= 2 && tag.ptr[0] == '"' && tag.ptr[tag.len - 1] == '"')
            tag = slice_head(slice_tail(tag, 1), tag.len - 2);
        if (slice_equal(tag, revision)) return true;
    }
    return false;
}

bool revision_check(route_call *call, const revision_kind *kind, const void *thing, error *err) {
    slice tags = http_header(call->request, "if-match");
    if (tags.len == 0) return true;
    char revision[REVISION_TEXT_SIZE];
    if (!compute(kind, thing, revision)) return error_no_memory(err);
    if (is_named(tags, slice_of(revision))) return true;
    return route_fail(call, err, 412, "the %s has changed: its revision is not the one in If-Match; read it again",
                      kind->noun);
}
