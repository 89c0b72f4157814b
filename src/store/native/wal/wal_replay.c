/* A crash can leave the last group of records torn in any way, and none of those was acknowledged. Bad bytes that a
 * later record knows to have been synced are another matter: that is damage, and it is reported. Either way the search
 * goes on behind them, so one bad record costs only itself. What no later record can vouch for, the watermark does. */
#include "base/logger.h"
#include "store/native/wal/wal_reader.h"

typedef struct {
    wal *log;
    wal_visitor *visit;
    void *context;
} replay;

static bool list_file(void *files, const char *name, error *err) {
    wal_file file = {.torn_at = SIZE_MAX};
    if (!wal_parse_name(name, "", &file.first_seq)) return true;
    file.end_seq = file.first_seq;
    return BUFFER_PUSH((buffer *)files, file) || error_no_memory(err);
}

static int by_seq(const void *a, const void *b) {
    return COMPARE(((const wal_file *)a)->first_seq, ((const wal_file *)b)->first_seq);
}

static void note_damage(wal *w, wal_file *file, const wal_entry *at) {
    file->damaged = true;
    w->damaged_until_ns = MAX(w->damaged_until_ns, MAX(at->payload.received_ns, 1));
}

static bool replay_records(const replay *p, wal_reader *r, wal_file *file, const char *path, error *err) {
    for (size_t offset = 0; offset < r->bytes;) {
        wal_header h;
        wal_entry found;
        bool whole;
        if (!wal_reader_header(r, offset, &h, &whole, err)) return false;
        if (whole && !wal_reader_entry(r, offset, &h, &found, &whole, err)) return false;
        if (!whole) {
            file->torn_at = MIN(file->torn_at, offset);
            if (!wal_reader_skip(r, &offset, err)) return false;
            continue;
        }
        if (h.synced > file->torn_at) {
            log_error("%s is damaged at byte %zu, and the rows there are lost; the file will be kept as .damaged", path,
                      file->torn_at);
            note_damage(p->log, file, &found);
            file->torn_at = SIZE_MAX;
        }
        wal_note_project(file, found.payload.project);
        if (!p->visit(p->context, &found, err)) {
            if (err->kind != ERR_CORRUPT) return false;
            log_error("%s, at byte %zu: %s; the file will be kept as .damaged", path, offset, err->message);
            note_damage(p->log, file, &found);
        } else if (receipt_is_set(&found.receipt)) {
            BUFFER_PUSH(&file->receipts, found.receipt);
        }
        file->end_seq = found.first_seq + found.rows;
        offset += wal_entry_size(&h);
    }
    return true;
}

static bool replay_file(const replay *p, wal_file *file, error *err) {
    wal *w = p->log;
    fs_path path;
    wal_reader r;
    fs_join(&path, w->dir.text, WAL_NAME_FORMAT, file->first_seq);
    /* After a kill the file may be only in the kernel's memory, and what a query has once seen should stay. */
    if (!w->disk->sync_path(w->disk, path.text, err) || !wal_reader_open(&r, path.text, file->first_seq, err))
        return false;
    file->bytes = r.bytes;
    atomic_fetch_add(&w->bytes, file->bytes);
    bool ok = replay_records(p, &r, file, path.text, err);
    wal_reader_close(&r);
    return ok || error_wrap(err, "replay %s", path.text);
}

bool wal_replay(wal *w, uint64_t next_seq, wal_visitor *visit, void *context, error *err) {
    replay state = {.log = w, .visit = visit, .context = context};
    buffer files = {0};
    bool ok = fs_list(w->dir.text, list_file, &files, err);
    buffer_sort(&files, sizeof(wal_file), by_seq);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&files, wal_file); i++) {
        wal_file *file = &BUFFER_ITEMS(&files, wal_file)[i];
        ok = replay_file(&state, file, err);
        next_seq = MAX(next_seq, MAX(file->end_seq, file->first_seq + 1)); /* Never reuse a file's name. */
    }
    w->files = files; /* Only now, so that a seal on the way drops nothing. */
    w->next_seq = next_seq;
    return ok;
}

void wal_judge_torn_files(wal *w, bool rows_are_missing) {
    for (size_t i = 0; i < BUFFER_COUNT(&w->files, wal_file); i++) {
        wal_file *file = &BUFFER_ITEMS(&w->files, wal_file)[i];
        if (file->torn_at == SIZE_MAX) continue;
        fs_path path;
        fs_join(&path, w->dir.text, WAL_NAME_FORMAT, file->first_seq);
        if (rows_are_missing) {
            log_error("%s is cut short or damaged at byte %zu; it will be kept as .damaged", path.text, file->torn_at);
            file->damaged = true;
        } else {
            log_info("%s ends in an unfinished write at byte %zu, which is left out", path.text, file->torn_at);
        }
    }
}
