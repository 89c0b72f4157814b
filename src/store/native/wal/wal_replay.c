/* Reads the write-ahead log back at a start.
 *
 * A crash can leave the last group of entries torn in any way, and none of those was acknowledged. Bad bytes that a
 * later entry knows to have been synced are another matter: that is damage, and it is reported. Either way the search
 * goes on behind them, so one bad entry costs only itself. Where no later entry can tell the two apart, the watermark
 * does (wal_resolve_torn_files).
 *
 * The files may hold anything, so nothing is asserted about their contents. */
#include "base/logger.h"
#include "store/native/wal/wal_internal.h"
#include "store/native/wal/wal_reader.h"

typedef struct {
    wal *wal;
    wal_visitor *visit;
    void *context;
} replay;

static bool list_file(void *files, const char *name, error *err) {
    wal_file file = {.torn_at = WAL_NOT_TORN};
    if (!wal_parse_name(name, "", &file.first_seq)) return true;
    file.end_seq = file.first_seq;
    if (!BUFFER_PUSH((buffer *)files, file)) return error_no_memory(err);
    return true;
}

static int by_seq(const void *a, const void *b) {
    return COMPARE(((const wal_file *)a)->first_seq, ((const wal_file *)b)->first_seq);
}

/* `witness` is an entry that was received no earlier than what the damage cost. */
static void mark_damaged(wal *w, wal_file *file, const wal_entry *witness) {
    file->is_damaged = true;
    w->damaged_until_ns = MAX(w->damaged_until_ns, MAX(witness->payload.received_ns, 1));
}

static bool replay_entries(const replay *p, wal_reader *reader, wal_file *file, const char *path, error *err) {
    size_t offset = 0;
    while (offset < reader->bytes) {
        wal_header header;
        wal_entry entry;
        bool intact;
        if (!wal_reader_header(reader, offset, &header, &intact, err)) return false;
        if (intact && !wal_reader_entry(reader, offset, &header, &entry, &intact, err)) return false;
        if (!intact) {
            file->torn_at = MIN(file->torn_at, offset);
            if (!wal_reader_skip(reader, &offset, err)) return false;
            continue;
        }
        if (header.synced_bytes > file->torn_at) {
            log_error("%s is damaged at byte %zu, and the rows there are lost; the file will be kept as .damaged", path,
                      file->torn_at);
            mark_damaged(p->wal, file, &entry);
            file->torn_at = WAL_NOT_TORN;
        }
        wal_file_add_project(file, entry.payload.project);
        if (!p->visit(p->context, &entry, err)) {
            if (err->kind != ERR_CORRUPT) return false;
            log_error("%s, at byte %zu: %s; the file will be kept as .damaged", path, offset, err->message);
            mark_damaged(p->wal, file, &entry);
        } else if (receipt_is_set(&entry.receipt)) {
            BUFFER_PUSH(&file->receipts, entry.receipt);
        }
        file->end_seq = entry.first_seq + entry.rows;
        offset += wal_entry_size(&header);
    }
    return true;
}

static bool replay_file(const replay *p, wal_file *file, error *err) {
    wal *w = p->wal;
    fs_path path;
    wal_file_path(w, file, &path);
    /* After a kill the file may be only in the kernel's memory, and what a query has once seen should stay. */
    if (!w->disk->sync_path(w->disk, path.text, err)) return false;
    wal_reader reader;
    if (!wal_reader_open(&reader, path.text, file->first_seq, err)) return false;
    file->synced_bytes = reader.bytes;
    atomic_fetch_add(&w->bytes, file->synced_bytes);
    bool ok = replay_entries(p, &reader, file, path.text, err);
    wal_reader_close(&reader);
    if (!ok) return error_wrap(err, "replay %s", path.text);
    return true;
}

bool wal_replay(wal *w, uint64_t next_seq, wal_visitor *visit, void *context, error *err) {
    replay state = {.wal = w, .visit = visit, .context = context};
    buffer files = {0};
    bool ok = fs_list(w->dir.text, list_file, &files, err);
    buffer_sort(&files, sizeof(wal_file), by_seq);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&files, wal_file); i++) {
        wal_file *file = &BUFFER_ITEMS(&files, wal_file)[i];
        ok = replay_file(&state, file, err);
        next_seq = MAX(next_seq, MAX(file->end_seq, file->first_seq + 1)); /* No file's name is used again. */
    }
    mutex_lock(&w->lock);
    assert(!w->is_replayed && w->files.len == 0);
    w->files = files; /* They are listed only now, so that a seal during the replay drops none. */
    w->next_seq = next_seq;
    w->is_replayed = true;
    mutex_unlock(&w->lock);
    return ok;
}

void wal_resolve_torn_files(wal *w, bool rows_are_missing) {
    mutex_lock(&w->lock);
    assert(w->is_replayed && w->fd < 0);
    for (size_t i = 0; i < BUFFER_COUNT(&w->files, wal_file); i++) {
        wal_file *file = &BUFFER_ITEMS(&w->files, wal_file)[i];
        if (file->torn_at == WAL_NOT_TORN) continue;
        fs_path path;
        wal_file_path(w, file, &path);
        if (rows_are_missing) {
            log_error("%s is cut short or damaged at byte %zu; it will be kept as .damaged", path.text, file->torn_at);
            file->is_damaged = true;
        } else {
            log_info("%s ends in an unfinished write at byte %zu, which is left out", path.text, file->torn_at);
        }
    }
    mutex_unlock(&w->lock);
}

int64_t wal_damaged_until_ns(const wal *w) { return w->damaged_until_ns; }
