#include <fcntl.h>
#include <stdio.h>

#include "base/logger.h"
#include "store/native/wal/receipt_files.h"
#include "store/native/wal/wal_format.h"
#include "store/retention.h"

/* So many records go into one system call. */
#define RECORDS_PER_WRITE 128

bool wal_open(wal *w, fs *disk, const char *dir, size_t file_bytes, error *err) {
    *w = (wal){.disk = disk, .file_bytes = file_bytes, .fd = -1};
    snprintf(w->data_dir.text, sizeof w->data_dir.text, "%s", dir);
    mutex_init(&w->lock);
    return fs_make_dirs(disk, fs_join(&w->dir, dir, WAL_DIR), err);
}

static void close_file(wal *w) {
    if (w->fd >= 0) w->disk->close(w->disk, w->fd);
    w->fd = -1;
}

static void free_file(wal_file *file) {
    buffer_free(&file->receipts);
    buffer_free(&file->projects);
}

void wal_close(wal *w) {
    if (!w->disk) return;
    close_file(w);
    for (size_t i = 0; i < BUFFER_COUNT(&w->files, wal_file); i++) free_file(&BUFFER_ITEMS(&w->files, wal_file)[i]);
    buffer_free(&w->files);
    mutex_destroy(&w->lock);
}

static bool start_file(wal *w, error *err) {
    fs_path path;
    wal_file file = {.first_seq = w->next_seq, .end_seq = w->next_seq, .torn_at = SIZE_MAX};
    if (!buffer_reserve(&w->files, sizeof file)) return error_no_memory(err);
    if (!fs_make_dirs(w->disk, w->dir.text, err)) return false; /* Someone may have removed it to make room. */
    if (!w->disk->create(w->disk, fs_join(&path, w->dir.text, WAL_NAME_FORMAT, file.first_seq), &w->fd, err)) {
        w->fd = -1;
        return false;
    }
    /* Until its folder is synced, a power cut can erase the file and all that we acknowledged in it. */
    if (w->disk->sync_dir(w->disk, w->dir.text, err)) return BUFFER_PUSH(&w->files, file);
    close_file(w);
    return false;
}

static wal_header make_header(const engine_write *write, const wal_file *file, size_t offset) {
    const otlp_payload *p = &write->payload;
    wal_header h = {
        .magic = WAL_MAGIC,
        .version = WAL_VERSION,
        .checksum = wal_checksum(write->refused_rows, p->body),
        .first_seq = write->rows->first_seq,
        .received_ns = p->received_ns,
        .synced = file->bytes,
        .project = p->project,
        .rows = (uint32_t)write->rows->count,
        .refused_size = (uint32_t)write->refused_rows.len,
        .body_size = (uint32_t)p->body.len,
        .signal = (uint8_t)p->signal,
        .format = (uint8_t)p->format,
        .compression = (uint8_t)p->compression,
        .receipt = write->receipt,
    };
    h.header_checksum = wal_header_checksum(&h, file->first_seq, offset);
    return h;
}

size_t wal_bytes_of(const engine_write *write) {
    return sizeof(wal_header) + write->refused_rows.len + write->payload.body.len;
}

static bool write_records(wal *w, const wal_file *file, engine_write *list, size_t *end, error *err) {
    while (list) {
        wal_header headers[RECORDS_PER_WRITE];
        struct iovec parts[3 * RECORDS_PER_WRITE], *part = parts;
        for (wal_header *h = headers; list && h < headers + RECORDS_PER_WRITE; list = list->next, h++) {
            list->rows->first_seq = w->next_seq;
            w->next_seq += list->rows->count;
            *h = make_header(list, file, *end);
            *part++ = (struct iovec){h, sizeof *h};
            if (h->refused_size) *part++ = (struct iovec){(void *)list->refused_rows.ptr, h->refused_size};
            *part++ = (struct iovec){(void *)list->payload.body.ptr, h->body_size};
            *end += wal_entry_size(h);
        }
        if (!w->disk->append(w->disk, w->fd, parts, (size_t)(part - parts), err)) return false;
    }
    return true;
}

/* The senders will be told that nothing was stored and will send again, so a restart had better not find it. */
static void take_back(wal *w, wal_file *file) {
    error ignored;
    fs_path path;
    if (w->disk->truncate(w->disk, w->fd, file->bytes, &ignored)) w->disk->sync(w->disk, w->fd, &ignored);
    close_file(w);
    if (file->bytes == 0 &&
        w->disk->remove(w->disk, fs_join(&path, w->dir.text, WAL_NAME_FORMAT, file->first_seq), &ignored)) {
        free_file(file);
        w->files.len -= sizeof *file;
    }
}

void wal_note_project(wal_file *file, project_id project) {
    for (size_t i = 0; i < BUFFER_COUNT(&file->projects, project_id); i++) {
        if (BUFFER_ITEMS(&file->projects, project_id)[i] == project) return;
    }
    BUFFER_PUSH(&file->projects, project);
}

static bool append(wal *w, engine_write *list, error *err) {
    if (w->fd < 0 && !start_file(w, err)) return false;
    wal_file *file = &BUFFER_ITEMS(&w->files, wal_file)[BUFFER_COUNT(&w->files, wal_file) - 1];
    size_t end = file->bytes;
    for (const engine_write *write = list; write; write = write->next) wal_note_project(file, write->payload.project);
    if (!write_records(w, file, list, &end, err) || !w->disk->sync(w->disk, w->fd, err)) {
        take_back(w, file);
        return false;
    }
    /* Only a restart reads the log, so it should not push segments out of the kernel's cache. */
    if (end / MIB != file->bytes / MIB) posix_fadvise(w->fd, 0, (off_t)(end / MIB * MIB), POSIX_FADV_DONTNEED);
    atomic_fetch_add(&w->bytes, end - file->bytes);
    file->bytes = end;
    file->end_seq = w->next_seq;
    for (; list; list = list->next) {
        if (receipt_is_set(&list->receipt)) BUFFER_PUSH(&file->receipts, list->receipt);
    }
    if (end >= w->file_bytes) close_file(w);
    return true;
}

bool wal_append(wal *w, engine_write *list, error *err) {
    mutex_lock(&w->lock);
    bool ok = append(w, list, err);
    mutex_unlock(&w->lock);
    return ok || error_wrap(err, "append to the log");
}

static bool take_oldest(wal *w, uint64_t seq, wal_file *out) {
    mutex_lock(&w->lock);
    bool taken = w->files.len && BUFFER_ITEMS(&w->files, wal_file)->end_seq <= seq;
    if (taken) {
        *out = *BUFFER_ITEMS(&w->files, wal_file);
        w->files.len -= sizeof *out;
        memmove(w->files.data, w->files.data + sizeof *out, w->files.len);
        if (w->files.len == 0) close_file(w);
    }
    mutex_unlock(&w->lock);
    return taken;
}

void wal_drop_before(wal *w, uint64_t seq, size_t receipts_max_bytes) {
    for (wal_file file; take_oldest(w, seq, &file);) { /* Removing a large file is slow, so appends go on meanwhile. */
        receipt_files_save(w->disk, w->data_dir.text, file.first_seq, buffer_slice(&file.receipts), receipts_max_bytes);
        free_file(&file);
        fs_path path, aside;
        error err;
        fs_join(&path, w->dir.text, WAL_NAME_FORMAT, file.first_seq);
        fs_join(&aside, w->dir.text, WAL_NAME_FORMAT WAL_DAMAGED_SUFFIX, file.first_seq);
        if (!(file.damaged ? w->disk->rename(w->disk, path.text, aside.text, &err)
                           : w->disk->remove(w->disk, path.text, &err)))
            log_warn("%s; the next start will try again", err.message);
        atomic_fetch_sub(&w->bytes, file.bytes);
    }
}

static bool holds_deleted(const wal_file *file, const buffer *projects, bool takes_unknown) {
    bool has_unknown = file->damaged || file->torn_at != SIZE_MAX || file->projects.failed;
    if (takes_unknown && has_unknown) return true;
    for (size_t i = 0; i < BUFFER_COUNT(&file->projects, project_id); i++) {
        if (retention_is_deleted(projects, BUFFER_ITEMS(&file->projects, project_id)[i])) return true;
    }
    return false;
}

bool wal_retire_deleted(wal *w, const buffer *projects, bool takes_unknown, uint64_t *end_seq) {
    mutex_lock(&w->lock);
    const wal_file *files = BUFFER_ITEMS(&w->files, wal_file);
    size_t count = BUFFER_COUNT(&w->files, wal_file), end = count;
    while (end > 0 && !holds_deleted(&files[end - 1], projects, takes_unknown)) end--;
    if (end > 0) *end_seq = files[end - 1].end_seq;
    if (end == count) close_file(w);
    mutex_unlock(&w->lock);
    return end > 0;
}

bool wal_open_files(wal *w, buffer *out, error *err) {
    mutex_lock(&w->lock);
    size_t count = BUFFER_COUNT(&w->files, wal_file);
    bool ok = buffer_reserve(out, count * sizeof(wal_opened)) || error_no_memory(err);
    for (size_t i = 0; ok && i < count; i++) {
        const wal_file *file = &BUFFER_ITEMS(&w->files, wal_file)[i];
        wal_opened opened = {file->first_seq, file->bytes};
        fs_path path;
        ok = fs_open_read(fs_join(&path, w->dir.text, WAL_NAME_FORMAT, file->first_seq), &opened.fd, NULL, err) &&
             BUFFER_PUSH(out, opened);
    }
    mutex_unlock(&w->lock);
    return ok;
}
