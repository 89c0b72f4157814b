/* Loads a manifest, as it is and with the checksum that would make it pass. Whatever loads must be written as a text
 * that loads, and is written, the same again. */
#include <inttypes.h>

#include "base/hash.h"
#include "fuzz.h"
#include "store/native/manifest.h"
#include "stored.h"

static const char *folder;
static segment_dir segments;

static void add_segment(manifest *m, signal_kind signal, segment_facts facts) {
    segment *s = segment_create(&segments, signal, facts);
    require(s && segments_add(&m->segments, s), "out of memory");
    segment_release(s);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) { /* NOLINT(readability-non-const-parameter) */
    (void)argc;
    error err;
    folder = stored_start();
    require_ok(segment_dir_open(&segments, stored_disk(), folder, &err), &err);
    manifest m = {.next_id = 3, .sealed_seq = {10, 20, 30}};
    segment_facts with_every_member = {.id = 1,
                                       .project = 1,
                                       .kind = SEGMENT_KEPT,
                                       .revision = SEGMENT_REVISION,
                                       .rows = 5,
                                       .bytes = 6,
                                       .min_ns = 7,
                                       .max_ns = 8,
                                       .first_seq = 9,
                                       .end_seq = 10,
                                       .exceptions = 1,
                                       .exceptions_min_ns = 7,
                                       .exceptions_max_ns = 8,
                                       .apdex_ns = 9,
                                       .merge_bytes = 9,
                                       .last_covered = 1,
                                       .checksums = {1, 2, 3, 4, -5}};
    add_segment(&m, SIGNAL_SPANS, with_every_member);
    add_segment(&m, SIGNAL_METRICS, (segment_facts){.id = 2, .kind = SEGMENT_SUMMARY_ONLY});
    manifest_gap gap = {.cause = MANIFEST_GAP_DAMAGE,
                        .signal = SIGNAL_LOGS,
                        .project = 1,
                        .from_ns = 2,
                        .to_ns = 3,
                        .segment = 4,
                        .rows = 5};
    require_ok(manifest_add_gap(&m, gap, &err), &err);
    buffer text = {0};
    manifest_write(&m, &text);
    stored_add_seed(*argv, slice_head(buffer_slice(&text), slice_find(buffer_slice(&text), 0, SLICE("{\"xxh3\""))));
    buffer_free(&text);
    manifest_free(&m);
    return 0;
}

/* Appends what the text is saved as, unless it is refused. */
static bool load_and_write(slice text, buffer *out, error *err) {
    fs_path path;
    manifest m;
    stored_write(fs_join(&path, folder, MANIFEST_NAME), text);
    bool ok = manifest_load(folder, &segments, &m, err);
    require(ok || err->kind == ERR_CORRUPT || err->kind == ERR_UNSUPPORTED, "%s", err->message);
    if (ok) manifest_write(&m, out);
    manifest_free(&m);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    buffer text = {0}, first = {0}, second = {0};
    error err;
    buffer_write(&text, data, size);
    if (!load_and_write(buffer_slice(&text), &first, &err))
        buffer_printf(&text, "{\"xxh3\":\"%016" PRIx64 "\"}\n", hash_bytes(buffer_slice(&text)));
    if (first.len == 0) load_and_write(buffer_slice(&text), &first, &err);
    if (first.len > 0) {
        require_ok(load_and_write(buffer_slice(&first), &second, &err), &err);
        require(slice_equal(buffer_slice(&first), buffer_slice(&second)), "it changes each time that it is saved");
    }
    buffer_free(&text);
    buffer_free(&first);
    buffer_free(&second);
    return 0;
}
