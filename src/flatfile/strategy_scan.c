/* The `scan` strategy keeps nothing, and searches the file on every lookup.
 *
 * The last line with an id is the one that counts, so the search runs from the end and stops at the first that it
 * finds. It looks for the id's bytes as grep would, and reads as JSON only the lines that have them. */
#include "base/table.h"
#include "flatfile/strategy.h"

#define WINDOW_BYTES (64 * KIB)

typedef struct {
    flatfile_view base;
    _Atomic size_t size;
    bool has_hidden_ids; /* Some id is written with escapes, so that its line does not have its bytes. */
} scan_view;

static bool note_line(void *context, const document_line *line, error *err) {
    (void)err;
    scan_view *s = context;
    if (!slice_contains(line->text, line->id)) s->has_hidden_ids = true;
    return true;
}

static bool scan_open(flatfile_view *view, size_t size, error *err) {
    ((scan_view *)view)->size = size;
    return lines_read(view->file, 0, size, note_line, view, err);
}

static void scan_close(flatfile_view *view) { (void)view; }

static bool scan_apply(flatfile_view *view, const document_line *lines, size_t count, size_t size, error *err) {
    pthread_rwlock_wrlock(view->lock);
    for (size_t i = 0; i < count; i++) note_line(view, &lines[i], err);
    ((scan_view *)view)->size = size;
    pthread_rwlock_unlock(view->lock);
    return true;
}

typedef struct {
    slice id;
    buffer window, scratch;
    slice lines;        /* The whole ones in the window, */
    size_t offset;      /* and where they lie in the file. */
    document_line last; /* Of those that have the id. Its text is empty if none has. */
} search;

/* Reads some whole lines that end at `end`. */
static bool read_before(line_file file, size_t end, search *s, error *err) {
    for (size_t wanted = WINDOW_BYTES;; wanted *= 2) { /* Ends at the start of the file, if not sooner. */
        size_t size = MIN(wanted, end);
        buffer_clear(&s->window);
        if (!buffer_extend(&s->window, size)) return error_no_memory(err);
        if (!fs_read_at(file.fd, s->window.data, size, end - size, err)) return error_wrap(err, "%s", file.path);
        s->lines = buffer_slice(&s->window);
        slice cut;
        if (size < end) slice_next(&s->lines, '\n', &cut);
        s->offset = end - s->lines.len;
        if (s->lines.len) return true;
    }
}

static void try_lines_with(search *s, slice clue) {
    const char *at = s->lines.ptr, *end = at + s->lines.len;
    for (const char *hit; (hit = memmem(at, (size_t)(end - at), clue.ptr, clue.len));) {
        const char *before = memrchr(at, '\n', (size_t)(hit - at)), *after = memchr(hit, '\n', (size_t)(end - hit));
        const char *start = before ? before + 1 : at;
        size_t offset = s->offset + (size_t)(start - s->lines.ptr);
        slice text = lines_trim((slice){start, (size_t)((after ? after : end) - start)}, &offset);
        if (offset >= s->last.offset && slice_equal(line_id(text, &s->scratch), s->id))
            s->last = (document_line){.text = text, .offset = offset};
        at = after ? after + 1 : end;
    }
}

static bool find_last(const scan_view *view, search *s, error *err) {
    for (size_t end = view->size; end && !s->last.text.len; end = s->offset) {
        if (!read_before(view->base.file, end, s, err)) return false;
        try_lines_with(s, s->id);
        if (view->has_hidden_ids) try_lines_with(s, SLICE("\\"));
    }
    return buffer_ok(&s->scratch, err);
}

static bool scan_find(flatfile_view *view, slice id, buffer *out, line_position *place, error *err) {
    search s = {.id = id};
    document_line line = {.deleted = true};
    bool ok = find_last((scan_view *)view, &s, err);
    if (ok && s.last.text.len && !line_parse(s.last.text, &s.scratch, &line, err))
        ok = lines_report_damage(view->file, s.last.offset, err);
    *place = (line_position){s.last.offset, line.deleted ? 0 : line.text.len};
    if (ok && !line.deleted) {
        buffer_append(out, line.text);
        ok = buffer_ok(out, err);
    }
    buffer_free(&s.window);
    buffer_free(&s.scratch);
    return ok;
}

/* A list reads the file twice, and remembers every id in between. */
typedef struct {
    table last_offsets;
    flatfile_visitor *visit;
    void *context;
} listing;

static bool note_offset(void *context, const document_line *line, error *err) {
    size_t *offset = table_upsert(&((listing *)context)->last_offsets, line->id, NULL);
    if (!offset) return error_no_memory(err);
    *offset = line->offset;
    return true;
}

static bool visit_if_last(void *context, const document_line *line, error *err) {
    const listing *l = context;
    const size_t *last = table_find(&l->last_offsets, line->id);
    if (line->deleted || !last || *last != line->offset) return true;
    return l->visit(l->context, line->id, line->text, err);
}

static bool scan_list(flatfile_view *view, flatfile_visitor *visit, void *context, error *err) {
    size_t size = ((scan_view *)view)->size;
    listing l = {.visit = visit, .context = context};
    table_init(&l.last_offsets, sizeof(size_t), NULL);
    bool ok = lines_read(view->file, 0, size, note_offset, &l, err) &&
              lines_read(view->file, 0, size, visit_if_last, &l, err);
    table_free(&l.last_offsets);
    return ok;
}

const flatfile_strategy flatfile_scan = {
    .name = "scan",
    .view_bytes = sizeof(scan_view),
    .open = scan_open,
    .close = scan_close,
    .find = scan_find,
    .list = scan_list,
    .apply = scan_apply,
};
