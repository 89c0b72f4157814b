/* Downloads a snapshot of a running server into an archive. */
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
    backup_progress *progress;
    char path[sizeof SNAPSHOTS_PATH + ID_MAX_BYTES + 1]; /* The snapshot's route, or empty if there is none yet. */
    bool verifies;
    table verified; /* Maps the path of a file in the archive to whether its checksum is right. */
} download;

static bool start_snapshot(download *d, error *err) {
    client_request request = {.path = SNAPSHOTS_PATH, .method = "POST", .stall_ns = STALL_NS};
    slice reply;
    if (!client_call(d->server, &request, &reply, err)) return false;
    json_t *snapshot = json_loadb(reply.ptr, reply.len, 0, NULL);
    const char *id = json_string_value(json_object_get(snapshot, "id"));
    bool ok;
    if (id && strlen(id) <= ID_MAX_BYTES && strspn(id, "0123456789abcdef-") == strlen(id)) {
        snprintf(d->path, sizeof d->path, SNAPSHOTS_PATH "/%s", id);
        ok = archive_set_files(d->archive, json_object_get(snapshot, "files"), err);
    } else {
        ok = error_fail(err, ERR_INVALID, "the answer is not a snapshot; is --url that of a Pintail?");
    }
    json_decref(snapshot);
    return ok;
}

static bool has_file(download *d, const archive_file *file) {
    fs_path path;
    size_t size;
    uint64_t checksum;
    slice key = slice_of(archive_path(d->archive, file, &path));
    if (!fs_file_size(path.text, &size, &(error){0}) || size != file->size) return false;
    if (!d->verifies) return true;
    bool added;
    bool *is_intact = table_upsert(&d->verified, key, &added);
    if (is_intact && added)
        *is_intact = fs_checksum_file(path.text, &checksum, NULL, &(error){0}) && checksum == file->checksum;
    return is_intact && *is_intact;
}

static bool fetch_piece(download *d, size_t number, archive_copy *copy, error *err) {
    char path[sizeof d->path + 32], offset[32];
    snprintf(path, sizeof path, "%s/files/%zu", d->path, number);
    snprintf(offset, sizeof offset, "%zu", copy->size);
    client_param param = {"offset", offset};
    client_request request = {.path = path, .params = &param, .param_count = 1, .stall_ns = STALL_NS};
    slice piece;
    if (!client_call(d->server, &request, &piece, err)) return false;
    if (piece.len == 0) return error_fail(err, ERR_IO, "%s ends too soon", copy->file->name);
    d->progress->copied_bytes += piece.len;
    d->progress->show(d->progress);
    return archive_copy_add(copy, piece, err);
}

static bool fetch_file(download *d, size_t number, error *err) {
    const archive_file *file = archive_at(d->archive, number);
    archive_copy copy;
    fs_path path;
    if (!archive_copy_begin(&copy, file, archive_path(d->archive, file, &path), err)) return false;
    bool ok = true;
    while (ok && copy.size < file->size) ok = fetch_piece(d, number, &copy, err);
    if (archive_copy_end(&copy, ok, err)) {
        d->progress->copied_files++;
        return true;
    }
    if (ok && err->kind == ERR_CORRUPT)
        error_prefix(
            err, "the server's data is damaged, so stop it and run `pintail check`; any earlier backup is unchanged");
    return false;
}

static bool fetch_missing(download *d, error *err) {
    buffer missing = {0};
    backup_progress *progress = d->progress;
    bool ok = true;
    for (size_t i = 0; ok && i < archive_count(d->archive); i++) {
        const archive_file *file = archive_at(d->archive, i);
        progress->total_files++;
        progress->total_bytes += file->size;
        if (has_file(d, file)) continue;
        progress->files++;
        progress->bytes += file->size;
        if (!BUFFER_PUSH(&missing, i)) ok = error_no_memory(err);
    }
    for (size_t i = 0; ok && i < progress->files; i++) ok = fetch_file(d, BUFFER_ITEMS(&missing, size_t)[i], err);
    buffer_free(&missing);
    return ok;
}

/* Returns the checksum of the file that identifies the data folder, or 0. */
static uint64_t data_folder_id(const archive *a) {
    for (size_t i = 0; i < archive_count(a); i++) {
        if (strcmp(archive_at(a, i)->name, FOLDER_ID_NAME) == 0) return archive_at(a, i)->checksum;
    }
    return 0;
}

/* A server that has lost its disk comes back empty, and that night's backup must not wipe the only copy. */
static bool check_folder(const archive *a, uint64_t earlier, error *err) {
    if (earlier == 0 || earlier == data_folder_id(a)) return true;
    return error_fail(err, ERR_INVALID,
                      "%s holds the backup of another data folder than this server's, and is unchanged; restore it if "
                      "the server has lost its data, or else give another folder or pass --replace",
                      a->dir);
}

bool backup_take(client *from, archive *into, backup_options options, backup_progress *progress, error *err) {
    download d = {.server = from, .archive = into, .progress = progress, .verifies = options.verify};
    table_init(&d.verified, sizeof(bool), NULL);
    /* Verifying can take longer than a snapshot waits, so it comes before there is one. */
    for (size_t i = 0; d.verifies && i < archive_count(into); i++) has_file(&d, archive_at(into, i));
    uint64_t earlier = options.replace ? 0 : data_folder_id(into);
    bool ok = start_snapshot(&d, err) && check_folder(into, earlier, err) && fetch_missing(&d, err) &&
              archive_commit(into, err);
    table_free(&d.verified);
    /* If this fails, the snapshot ends by itself. */
    if (d.path[0])
        client_call(from, &(client_request){.path = d.path, .method = "DELETE", .stall_ns = STALL_NS}, NULL,
                    &(error){0});
    return ok;
}
