#include "scans/kept_store.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fs.h"
#include "base/hash.h"
#include "base/text.h"

#define NOTE_NAME "bench-%s.json"
#define NOTE_FORMAT "{sI sI sf sI sI ss}"
#define NOTE_MAX_BYTES (64 * KIB)
#define FINGERPRINT_ROWS 1000

/* Hashes the first rows as they are sent, which tells apart the generators of different versions. */
static bool fingerprint(const workload_config *config, char text[static TEXT_ID_SIZE], error *err) {
    workload *w;
    if (!workload_create(config, &w, err)) return false;
    workload_row rows[FINGERPRINT_ROWS];
    workload_generate(w, &(workload_request){.row_count = COUNT(rows)}, rows);
    buffer request = {0};
    bool ok = workload_encode(w, rows, COUNT(rows), &request, err);
    text_from_id(text, hash_bytes(buffer_slice(&request)));
    buffer_free(&request);
    workload_destroy(w);
    return ok;
}

static bool parse_note(json_t *note, signal_kind signal, kept_store *out, error *err) {
    json_int_t seed, origin_ns, planned_rows, rows;
    double row_ns;
    const char *noted;
    if (json_unpack(note, NOTE_FORMAT, "seed", &seed, "origin_ns", &origin_ns, "row_ns", &row_ns, "planned_rows",
                    &planned_rows, "rows", &rows, "fingerprint", &noted) != 0 ||
        rows < 1 || rows > planned_rows) {
        return error_fail(err, ERR_INVALID, "it is damaged");
    }
    *out = (kept_store){
        .config =
            {.shape = SHAPE_FLEET, .signal = signal, .seed = (uint64_t)seed, .origin_ns = origin_ns, .row_ns = row_ns},
        .planned_rows = (uint64_t)planned_rows,
        .rows = (uint64_t)rows,
    };
    char generated[TEXT_ID_SIZE];
    if (!fingerprint(&out->config, generated, err)) return false;
    if (strcmp(generated, noted) == 0) return true;
    return error_fail(err, ERR_INVALID, "this version of pintail-bench generates other rows; fill a new store");
}

bool kept_store_read(const char *dir, signal_kind signal, kept_store *out, error *err) {
    fs_path path;
    buffer text = {0};
    bool ok = fs_read_file(fs_join(&path, dir, NOTE_NAME, signal_name(signal)), NOTE_MAX_BYTES, &text, err);
    json_t *note = ok ? json_loadb(buffer_slice(&text).ptr, text.len, 0, NULL) : NULL;
    if (ok && !parse_note(note, signal, out, err)) ok = error_wrap(err, "%s", path.text);
    json_decref(note);
    buffer_free(&text);
    return ok;
}

bool kept_store_write(const char *dir, const kept_store *kept, error *err) {
    const workload_config *config = &kept->config;
    char generated[TEXT_ID_SIZE], name[32];
    if (!fingerprint(config, generated, err)) return false;
    json_t *note = json_pack(NOTE_FORMAT, "seed", (json_int_t)config->seed, "origin_ns", (json_int_t)config->origin_ns,
                             "row_ns", config->row_ns, "planned_rows", (json_int_t)kept->planned_rows, "rows",
                             (json_int_t)kept->rows, "fingerprint", generated);
    char *text = json_dumps(note, 0);
    json_decref(note);
    if (!text) return error_no_memory(err);
    snprintf(name, sizeof name, NOTE_NAME, signal_name(config->signal));
    bool ok = fs_replace_file(fs_posix(), dir, name, slice_of(text), err);
    free(text);
    return ok;
}
