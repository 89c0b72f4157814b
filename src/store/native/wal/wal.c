#include "store/native/wal/wal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/logger.h"
#include "store/native/wal/receipt_files.h"
#include "store/native/wal/wal_internal.h"
#include "store/native/wal/wal_reader.h"
#include "store/retention.h"

/* So many entries go into one system call. Each has up to three pieces: its header, its refused rows and its body. */
#define ENTRIES_PER_WRITE 128
#define PIECES_PER_ENTRY 3

static size_t file_count(const wal *w) {
    assert(mutex_is_held(&w->lock));
    return BUFFER_COUNT(&w->files, wal_file);
}

static wal_file *file_at(const wal *w, size_t i) {
    assert(i < file_count(w));
    return &BUFFER_ITEMS(&w->files, wal_file)[i];
}

static wal_file *last_file(const wal *w) { return file_at(w, file_count(w) - 1); }

static void close_last_file(wal *w) {
    assert(mutex_is_held(&w->lock));
    if (w->fd >= 0) w->disk->close(w->disk, w->fd);
    w->fd = -1;
}

static void free_file(wal_file *file) {
    buffer_free(&file->receipts);
    buffer_free(&file->projects);
}

void wal_file_add_project(wal_file *file, project_id project) {
    for (size_t i = 0; i < BUFFER_COUNT(&file->projects, project_id); i++) {
        if (BUFFER_ITEMS(&file->projects, project_id)[i] == project) return;
    }
    BUFFER_PUSH(&file->projects, project); /* If this fails, the file counts as having bytes of unknown projects. */
}

wal *wal_create(fs *disk, const char *data_dir, size_t file_bytes) {
    wal *w = malloc(sizeof *w);
    if (!w) return NULL;
    *w = (wal){.disk = disk, .file_bytes = file_bytes, .fd = -1};
    snprintf(w->data_dir.text, sizeof w->data_dir.text, "%s", data_dir);
    fs_join(&w->dir, data_dir, WAL_DIR);
    mutex_init(&w->lock);
    return w;
}

bool wal_make_dir(wal *w, error *err) { return fs_make_dirs(w->disk, w->dir.text, err); }

void wal_destroy(wal *w) {
    if (!w) return;
    mutex_lock(&w->lock);
    close_last_file(w);
    for (size_t i = 0; i < file_count(w); i++) free_file(file_at(w, i));
    buffer_free(&w->files);
    mutex_unlock(&w->lock);
    mutex_destroy(&w->lock);
    free(w);
}

/* ---- Sizes and positions ---- */

const char *wal_dir(const wal *w) { return w->dir.text; }

size_t wal_bytes(const wal *w) { return atomic_load(&w->bytes); }

static bool is_damaged_file(const char *name) { return wal_parse_name(name, WAL_DAMAGED_SUFFIX, &(uint64_t){0}); }

size_t wal_measure_leftovers(const wal *w) {
    return receipt_files_measure(w->data_dir.text) + fs_folder_bytes(w->dir.text, is_damaged_file);
}

uint64_t wal_next_seq(wal *w) {
    mutex_lock(&w->lock);
    assert(w->is_replayed);
    uint64_t next_seq = w->next_seq;
    mutex_unlock(&w->lock);
    return next_seq;
}

/* ---- Appending ---- */

static bool start_file(wal *w, error *err) {
    assert(w->fd < 0);
    /* Creating a file empties any that has its name, so no number may name two. */
    assert(file_count(w) == 0 || last_file(w)->first_seq < w->next_seq);
    wal_file file = {.first_seq = w->next_seq, .end_seq = w->next_seq, .torn_at = WAL_NOT_TORN};
    if (!buffer_reserve(&w->files, sizeof file)) return error_no_memory(err);
    if (!wal_make_dir(w, err)) return false; /* Someone may have removed it to free space. */
    fs_path path;
    int fd;
    if (!w->disk->create(w->disk, wal_file_path(w, &file, &path), &fd, err)) return false;
    /* Until its folder is synced, a power cut can erase the file and all that we acknowledged in it. */
    if (!w->disk->sync_dir(w->disk, w->dir.text, err)) {
        w->disk->close(w->disk, fd);
        return false;
    }
    BUFFER_PUSH(&w->files, file);
    w->fd = fd;
    return true;
}

size_t wal_bytes_of(const engine_write *write) {
    return sizeof(wal_header) + write->refused_rows.len + write->payload.body.len;
}

static wal_header make_header(const engine_write *write, const wal_file *file, size_t offset) {
    /* A replay takes bad bytes for damage if a later entry says that they were synced, so this must not say more. */
    assert(file->synced_bytes <= offset);
    const otlp_payload *payload = &write->payload;
    wal_header h = {
        .magic = WAL_MAGIC,
        .version = WAL_VERSION,
        .checksum = wal_checksum(write->refused_rows, payload->body),
        .first_seq = write->rows->first_seq,
        .received_ns = payload->received_ns,
        .synced_bytes = file->synced_bytes,
        .project = payload->project,
        .rows = (uint32_t)write->rows->count,
        .refused_size = (uint32_t)write->refused_rows.len,
        .body_size = (uint32_t)payload->body.len,
        .signal = (uint8_t)payload->signal,
        .format = (uint8_t)payload->format,
        .compression = (uint8_t)payload->compression,
        .receipt = write->receipt,
    };
    assert(h.rows == write->rows->count && wal_entry_size(&h) == wal_bytes_of(write)); /* No count was truncated. */
    h.header_checksum = wal_header_checksum(&h, file->first_seq, offset);
    return h;
}

/* The numbers stay used even if the append fails, since its entries may have reached the disk. */
static void number_rows(wal *w, batch *rows) {
    assert(rows->count > 0);
    rows->first_seq = w->next_seq;
    w->next_seq += rows->count;
}

/* Writes an entry for each write of the list at `*end`, and moves that past them. */
static bool write_entries(wal *w, const wal_file *file, engine_write *list, size_t *end, error *err) {
    while (list) {
        wal_header headers[ENTRIES_PER_WRITE];
        struct iovec pieces[PIECES_PER_ENTRY * ENTRIES_PER_WRITE];
        size_t count = 0;
        for (wal_header *h = headers; list && h < headers + ENTRIES_PER_WRITE; list = list->next, h++) {
            number_rows(w, list->rows);
            *h = make_header(list, file, *end);
            pieces[count++] = (struct iovec){h, sizeof *h};
            if (h->refused_size) pieces[count++] = (struct iovec){(void *)list->refused_rows.ptr, h->refused_size};
            pieces[count++] = (struct iovec){(void *)list->payload.body.ptr, h->body_size};
            *end += wal_entry_size(h);
        }
        if (!w->disk->append(w->disk, w->fd, pieces, count, err)) return false;
    }
    return true;
}

/* The senders will be told that nothing was stored and will send again, so a restart had better not find it. */
static void undo_append(wal *w) {
    wal_file *file = last_file(w);
    error ignored;
    if (w->disk->truncate(w->disk, w->fd, file->synced_bytes, &ignored)) w->disk->sync(w->disk, w->fd, &ignored);
    close_last_file(w);
    if (file->synced_bytes > 0) return;
    fs_path path;
    if (!w->disk->remove(w->disk, wal_file_path(w, file, &path), &ignored)) return;
    free_file(file);
    w->files.len -= sizeof *file;
}

static bool append(wal *w, engine_write *list, error *err) {
    if (w->fd < 0 && !start_file(w, err)) return false;
    wal_file *file = last_file(w);
    /* Only a file that this process has written without a failure is appended to, so its rows have no gaps. */
    assert(file->end_seq == w->next_seq);
    assert(!file->is_damaged && file->torn_at == WAL_NOT_TORN);

    for (const engine_write *write = list; write; write = write->next)
        wal_file_add_project(file, write->payload.project);
    size_t start = file->synced_bytes, end = start;
    if (!write_entries(w, file, list, &end, err) || !w->disk->sync(w->disk, w->fd, err)) {
        undo_append(w);
        return false;
    }
    /* Only a restart reads the WAL, so it should not push segments out of the kernel's cache. */
    if (end / MIB != start / MIB) posix_fadvise(w->fd, 0, (off_t)(end / MIB * MIB), POSIX_FADV_DONTNEED);

    assert(list->rows->first_seq == file->end_seq && end > start);
    atomic_fetch_add(&w->bytes, end - start);
    file->synced_bytes = end;
    file->end_seq = w->next_seq;
    for (const engine_write *write = list; write; write = write->next) {
        if (receipt_is_set(&write->receipt)) BUFFER_PUSH(&file->receipts, write->receipt);
    }
    if (end >= w->file_bytes) close_last_file(w);
    return true;
}

bool wal_append(wal *w, engine_write *list, error *err) {
    assert(list);
    mutex_lock(&w->lock);
    assert(w->is_replayed);
    bool ok = append(w, list, err);
    mutex_unlock(&w->lock);
    if (!ok) return error_wrap(err, "append to the write-ahead log");
    return true;
}

/* ---- Dropping ---- */

/* Moves the oldest file out of the list and into `out`, if its rows all come before `seq`. */
static bool detach_oldest(wal *w, uint64_t seq, wal_file *out) {
    mutex_lock(&w->lock);
    bool is_obsolete = file_count(w) > 0 && file_at(w, 0)->end_seq <= seq;
    if (is_obsolete) {
        *out = *file_at(w, 0);
        buffer_remove(&w->files, 0, sizeof *out);
        if (file_count(w) == 0) close_last_file(w);
    }
    mutex_unlock(&w->lock);
    return is_obsolete;
}

static bool dispose(const wal *w, const wal_file *file, error *err) {
    fs_path path, aside;
    wal_file_path(w, file, &path);
    if (!file->is_damaged) return w->disk->remove(w->disk, path.text, err);
    fs_join(&aside, w->dir.text, WAL_NAME_FORMAT WAL_DAMAGED_SUFFIX, file->first_seq);
    return w->disk->rename(w->disk, path.text, aside.text, err);
}

/* Removing a large file is slow, so it happens without the lock, and appends go on meanwhile. */
void wal_drop_before(wal *w, uint64_t seq, size_t receipts_max_bytes) {
    wal_file file;
    while (detach_oldest(w, seq, &file)) {
        receipt_files_save(w->disk, w->data_dir.text, file.first_seq, buffer_slice(&file.receipts), receipts_max_bytes);
        error err;
        if (!dispose(w, &file, &err)) log_warn("%s; the next start will try again", err.message);
        size_t bytes_before = atomic_fetch_sub(&w->bytes, file.synced_bytes);
        assert(bytes_before >= file.synced_bytes);
        free_file(&file);
    }
}

/* ---- Deleted projects ---- */

static bool holds_deleted(const wal_file *file, const buffer *projects, bool includes_unknown) {
    bool has_unknown = file->is_damaged || file->torn_at != WAL_NOT_TORN || file->projects.failed;
    if (includes_unknown && has_unknown) return true;
    for (size_t i = 0; i < BUFFER_COUNT(&file->projects, project_id); i++) {
        if (retention_is_deleted(projects, BUFFER_ITEMS(&file->projects, project_id)[i])) return true;
    }
    return false;
}

bool wal_retire_deleted(wal *w, const buffer *projects, bool includes_unknown, uint64_t *end_seq) {
    mutex_lock(&w->lock);
    size_t retired = file_count(w); /* Files are dropped in order, so all before the last such file go too. */
    while (retired > 0 && !holds_deleted(file_at(w, retired - 1), projects, includes_unknown)) retired--;
    if (retired > 0) *end_seq = file_at(w, retired - 1)->end_seq;
    if (retired == file_count(w)) close_last_file(w);
    mutex_unlock(&w->lock);
    return retired > 0;
}

/* ---- Snapshots ---- */

static bool open_files(const wal *w, buffer *out, error *err) {
    if (!buffer_reserve(out, file_count(w) * sizeof(wal_open_file))) return error_no_memory(err);
    for (size_t i = 0; i < file_count(w); i++) {
        const wal_file *file = file_at(w, i);
        wal_open_file opened = {.bytes = file->synced_bytes};
        snprintf(opened.name, sizeof opened.name, WAL_DIR "/" WAL_NAME_FORMAT, file->first_seq);
        fs_path path;
        if (!fs_open_read(wal_file_path(w, file, &path), &opened.fd, NULL, err)) return false;
        BUFFER_PUSH(out, opened);
    }
    return true;
}

bool wal_open_files(wal *w, buffer *out, error *err) {
    mutex_lock(&w->lock);
    bool ok = open_files(w, out, err);
    mutex_unlock(&w->lock);
    return ok;
}
