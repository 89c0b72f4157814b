#include <stdio.h>

#include "base/table.h"
#include "cli/backup/backup.h"

#define STALL_NS (2 * MINUTE_NS)
#define SNAPSHOTS_PATH "/api/v1/snapshots"
#define ID_MAX_BYTES 64
#define FOLDER_ID_NAME "id"

typedef struct {
    client *server;
    archive *archive;
    transfer *transfer;
    char path[sizeof SNAPSHOTS_PATH + ID_MAX_BYTES + 1]; /* The snapshot's; empty until there is one. */
    bool verifies;
    table verified; /* By its path, whether a file of the archive is sound. */
} taking;

static bool start_snapshot(taking *t, error *err) {
    slice reply;
    if (!client_call(t->server, &(client_request){SNAPSHOTS_PATH, .method = "POST", .stall_ns = STALL_NS}, &reply, err))
        return false;
    json_t *snapshot = json_loadb(reply.ptr, reply.len, 0, NULL);
    const char *id = json_string_value(json_object_get(snapshot, "id"));
    bool ok = (id && strlen(id) <= ID_MAX_BYTES && strspn(id, "0123456789abcdef-") == strlen(id)) ||
              error_fail(err, ERR_INVALID, "the answer is not a snapshot; is --url that of a Pintail?");
    if (ok) snprintf(t->path, sizeof t->path, SNAPSHOTS_PATH "/%s", id);
    ok = ok && archive_list(t->archive, json_object_get(snapshot, "files"), err);
    json_decref(snapshot);
    return ok;
}

static bool has_file(taking *t, const archive_file *file) {
    fs_path path;
    size_t size;
    uint64_t checksum;
    slice key = slice_of(archive_path(t->archive, file, &path));
    if (!fs_file_size(path.text, &size, &(error){0}) || size != file->size) return false;
    if (!t->verifies) return true;
    bool added, *sound = table_upsert(&t->verified, key, &added);
    if (sound && added)
        *sound = fs_checksum_file(path.text, &checksum, NULL, &(error){0}) && checksum == file->checksum;
    return sound && *sound;
}

static bool fetch_piece(taking *t, size_t number, archive_copy *copy, error *err) {
    char path[sizeof t->path + 32], offset[32];
    snprintf(path, sizeof path, "%s/files/%zu", t->path, number);
    snprintf(offset, sizeof offset, "%zu", copy->size);
    client_request request = {path, &(client_param){"offset", offset}, 1, .stall_ns = STALL_NS};
    slice piece;
    if (!client_call(t->server, &request, &piece, err)) return false;
    if (piece.len == 0) return error_fail(err, ERR_IO, "%s ends too soon", copy->file->name);
    t->transfer->copied_bytes += piece.len;
    t->transfer->show(t->transfer);
    return archive_copy_add(copy, piece, err);
}

static bool fetch_file(taking *t, size_t number, error *err) {
    const archive_file *file = archive_at(t->archive, number);
    archive_copy copy;
    fs_path path;
    if (!archive_copy_begin(&copy, file, archive_path(t->archive, file, &path), err)) return false;
    bool ok = true;
    while (ok && copy.size < file->size) ok = fetch_piece(t, number, &copy, err);
    if (archive_copy_end(&copy, ok, err)) return ++t->transfer->copied_files;
    return ok && err->kind == ERR_CORRUPT ? error_wrap(err, "the server's data is damaged, so stop it and run `pintail "
                                                            "check`; any earlier backup is unchanged")
                                          : false;
}

static bool fetch_missing(taking *t, error *err) {
    buffer missing = {0};
    transfer *count = t->transfer;
    bool ok = true;
    for (size_t i = 0; ok && i < archive_count(t->archive); i++) {
        const archive_file *file = archive_at(t->archive, i);
        count->total_files++;
        count->total_bytes += file->size;
        if (has_file(t, file)) continue;
        count->files++;
        count->bytes += file->size;
        ok = BUFFER_PUSH(&missing, i) || error_no_memory(err);
    }
    for (size_t i = 0; ok && i < count->files; i++) ok = fetch_file(t, BUFFER_ITEMS(&missing, size_t)[i], err);
    buffer_free(&missing);
    return ok;
}

/* The checksum of the file that names the data folder, or 0. */
static uint64_t folder_of(const archive *a) {
    for (size_t i = 0; i < archive_count(a); i++) {
        if (strcmp(archive_at(a, i)->name, FOLDER_ID_NAME) == 0) return archive_at(a, i)->checksum;
    }
    return 0;
}

/* A server that has lost its disk comes back empty, and that night's backup must not wipe the only copy. */
static bool check_folder(const archive *a, uint64_t earlier, error *err) {
    return earlier == 0 || earlier == folder_of(a) ||
           error_fail(err, ERR_INVALID,
                      "%s holds the backup of another data folder than this server's, and is unchanged; restore it if "
                      "the server has lost its data, or else give another folder or pass --replace",
                      a->dir);
}

bool backup_take(client *from, archive *into, backup_choices choices, transfer *progress, error *err) {
    taking t = {from, into, progress, .verifies = choices.verify};
    table_init(&t.verified, sizeof(bool), NULL);
    /* Verifying can take longer than a snapshot waits, so it comes before there is one. */
    for (size_t i = 0; t.verifies && i < archive_count(into); i++) has_file(&t, archive_at(into, i));
    uint64_t earlier = choices.replace ? 0 : folder_of(into);
    bool ok = start_snapshot(&t, err) && check_folder(into, earlier, err) && fetch_missing(&t, err) &&
              archive_commit(into, err);
    table_free(&t.verified);
    /* If this fails, the snapshot ends by itself. */
    if (t.path[0])
        client_call(from, &(client_request){t.path, .method = "DELETE", .stall_ns = STALL_NS}, NULL, &(error){0});
    return ok;
}
