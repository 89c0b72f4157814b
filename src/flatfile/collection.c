/* One thread at a time has the turn to change a collection. Writers queue their requests, and whichever of them gets
 * the turn commits the whole queue with one sync: the slower the disk, the larger the groups. Readers take no turn.
 * They share `view_lock`, which a writer holds only to show them what is durable already. */
#include "flatfile/collection.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/logger.h"
#include "base/mutex.h"
#include "base/table.h"
#include "flatfile/journal.h"
#include "flatfile/strategy.h"

typedef struct request {
    struct request *next;
    flatfile_change *changes;
    size_t count;
    slice text;
    error *err;
    bool done, ok;
} request;

struct collection {
    const flatfile_options *options;
    char name[FLATFILE_NAME_MAX_BYTES + 1];

    pthread_rwlock_t view_lock;
    flatfile_view *view;

    mutex lock; /* It guards the queue and the turn. */
    pthread_cond_t changed;
    request *queue, **queue_end;
    bool turn_taken;
    unsigned turn_waiters; /* Those with no request. They go first, or a stream of writes would shut them out. */

    /* These belong to whoever has the turn. */
    journal journal;
    bool view_is_behind;     /* It has the acknowledged documents, but does not match the file. */
    size_t compact_again_at; /* After a failure: the size that the file must reach before another try. */
};

/* Views. */

static void release_view(flatfile_view *view) {
    if (!view || atomic_fetch_sub(&view->holders, 1) > 1) return;
    view->options->strategy->close(view);
    close(view->file.fd);
    free(view);
}

static bool replace_view(collection *c, error *err) {
    const flatfile_strategy *strategy = c->options->strategy;
    line_file file = {c->journal.path.text};
    if (!fs_open_read(file.path, &file.fd, NULL, err)) return false;
    flatfile_view *view = calloc(1, strategy->view_bytes);
    if (!view) {
        close(file.fd);
        return error_no_memory(err);
    }
    *view = (flatfile_view){.options = c->options,
                            .name = c->name,
                            .file = file,
                            .lock = &c->view_lock,
                            .live_bytes = LIVE_BYTES_UNKNOWN,
                            .holders = 1};
    bool ok = strategy->open(view, c->journal.size, err);
    if (ok) {
        pthread_rwlock_wrlock(&c->view_lock);
        SWAP(c->view, view);
        pthread_rwlock_unlock(&c->view_lock);
        c->view_is_behind = false;
    }
    release_view(view);
    return ok;
}

static bool catch_up(collection *c, error *err) {
    if (!c->view_is_behind) return true;
    return replace_view(c, err);
}

static bool find(collection *c, slice id, buffer *out, line_position *place, error *err) {
    pthread_rwlock_rdlock(&c->view_lock);
    bool ok = c->options->strategy->find(c->view, id, out, place, err);
    pthread_rwlock_unlock(&c->view_lock);
    return ok;
}

bool collection_get(collection *c, slice id, buffer *out, bool *found, error *err) {
    line_position place;
    if (!find(c, id, out, &place, err)) return false;
    *found = place.length > 0;
    return true;
}

/* Opening. */

bool collection_open(const flatfile_options *options, const char *name, collection **out, error *err) {
    collection *c = malloc(sizeof *c);
    if (!c) return error_no_memory(err);
    *c = (collection){
        .options = options,
        .view_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
        .lock = MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .queue_end = &c->queue,
    };
    snprintf(c->name, sizeof c->name, "%s", name);
    if (!journal_open(&c->journal, options->disk, options->dir, c->name, err) || !replace_view(c, err) ||
        !journal_repair(&c->journal, err)) {
        collection_close(c);
        return false;
    }
    *out = c;
    return true;
}

void collection_close(collection *c) {
    release_view(c->view);
    journal_close(&c->journal);
    free(c);
}

const char *collection_name(const collection *c) { return c->name; }

/* Turns. */

static void take_turn(collection *c) {
    mutex_lock(&c->lock);
    c->turn_waiters++;
    while (c->turn_taken) mutex_wait(&c->lock, &c->changed);
    c->turn_waiters--;
    c->turn_taken = true;
    mutex_unlock(&c->lock);
}

static void end_turn(collection *c) {
    mutex_lock(&c->lock);
    assert(c->turn_taken);
    c->turn_taken = false;
    pthread_cond_broadcast(&c->changed);
    mutex_unlock(&c->lock);
}

/* Listing. */

typedef struct {
    collection *of;
    flatfile_visitor *visit;
    void *context;
    buffer scratch;
} listing;

static bool visit_if_live(void *context, const document_line *line, error *err) {
    listing *l = context;
    line_position newest;
    buffer_clear(&l->scratch);
    if (!find(l->of, line->id, &l->scratch, &newest, err)) return false;
    if (!newest.length || newest.offset != line->offset) return true;
    return l->visit(l->context, line->id, line->text, err);
}

static bool list_in_turn(collection *c, flatfile_visitor *visit, void *context, error *err) {
    if (!catch_up(c, err)) return false;
    if (c->options->strategy->list) return c->options->strategy->list(c->view, visit, context, err);
    listing l = {.of = c, .visit = visit, .context = context};
    bool ok = lines_read(c->view->file, 0, c->journal.size, visit_if_live, &l, err);
    buffer_free(&l.scratch);
    return ok;
}

bool collection_list(collection *c, flatfile_visitor *visit, void *context, error *err) {
    if (!c->options->strategy->list) {
        take_turn(c);
        bool ok = list_in_turn(c, visit, context, err);
        end_turn(c);
        return ok;
    }
    pthread_rwlock_rdlock(&c->view_lock);
    flatfile_view *view = c->view;
    view->holders++;
    pthread_rwlock_unlock(&c->view_lock);
    bool ok = c->options->strategy->list(view, visit, context, err);
    release_view(view);
    return ok;
}

/* Compaction. */

static bool compact_in_turn(collection *c, error *err) {
    journal_rewrite rewrite;
    if (!journal_rewrite_begin(&c->journal, &rewrite, err)) return false;
    bool ok = list_in_turn(c, journal_rewrite_add, &rewrite, err) && journal_rewrite_commit(&rewrite, err);
    journal_rewrite_end(&rewrite);
    if (!ok) return error_wrap(err, "compact %s", c->journal.path.text);
    c->compact_again_at = 0;
    c->view_is_behind = true;
    if (!catch_up(c, err)) return false;
    c->view->live_bytes = c->journal.size;
    return true;
}

bool collection_compact(collection *c, error *err) {
    take_turn(c);
    bool ok = compact_in_turn(c, err);
    end_turn(c);
    return ok;
}

static bool add_length(void *context, slice id, slice document, error *err) {
    (void)id;
    (void)err;
    *(size_t *)context += document.len + 1;
    return true;
}

static bool compact_if_due(collection *c, error *err) {
    size_t size = journal_end(&c->journal), least = c->options->compact_min_bytes;
    if (size < least || size < c->compact_again_at) return true;
    if (c->view->live_bytes == LIVE_BYTES_UNKNOWN) {
        size_t sum = 0;
        if (!list_in_turn(c, add_length, &sum, err)) return false;
        c->view->live_bytes = sum;
    }
    size_t live = MIN(c->view->live_bytes, size);
    if (size - live < MAX(live, least)) return true;
    c->compact_again_at = size + MAX(least, size / 8);
    return compact_in_turn(c, err);
}

/* Writing. */

/* The requests of one commit. */
typedef struct {
    size_t offset;  /* Where `text` will lie in the file. */
    buffer text;    /* Their lines, but for the deletions of what does not exist. */
    buffer lines;   /* A document_line for each, which points into its request. */
    table lengths;  /* By id, the length of the document after the changes so far; zero if there is none. */
    buffer scratch; /* For lookups. */
    size_t added_bytes, ended_bytes;
} group;

static bool add_change(collection *c, group *g, flatfile_change *change, slice text, error *err) {
    bool is_first, deletes = change->action == FLATFILE_DELETE;
    size_t *length = table_upsert(&g->lengths, change->id, &is_first);
    if (!length) return error_no_memory(err);
    if (is_first && change->action != FLATFILE_ADD) {
        line_position place;
        buffer_clear(&g->scratch);
        if (!find(c, change->id, &g->scratch, &place, err)) return false;
        *length = place.length;
    }
    change->existed = *length > 0;
    if (deletes && !change->existed) return true;
    if (change->existed) g->ended_bytes += *length + 1;
    if (!deletes) g->added_bytes += text.len + 1;
    *length = deletes ? 0 : text.len;

    document_line line = {.id = change->id, .text = text, .offset = g->offset + g->text.len, .deleted = deletes};
    if (!BUFFER_PUSH(&g->lines, line) || !buffer_append(&g->text, text) || !buffer_byte(&g->text, '\n'))
        return error_no_memory(err);
    return true;
}

static bool commit(collection *c, const request *first, group *g, error *err) {
    if (!catch_up(c, err)) return false;
    g->offset = journal_end(&c->journal);
    for (const request *r = first; r; r = r->next) {
        slice rest = r->text, text;
        for (size_t i = 0; i < r->count && slice_next(&rest, '\n', &text); i++) {
            if (!add_change(c, g, &r->changes[i], text, err)) return false;
        }
    }
    if (g->text.len == 0) return true;
    if (!journal_append(&c->journal, buffer_slice(&g->text), err)) return false;
    assert(c->journal.size == g->offset + g->text.len);
    flatfile_view *view = c->view;
    if (view->live_bytes != LIVE_BYTES_UNKNOWN) view->live_bytes += g->added_bytes - g->ended_bytes;
    c->view_is_behind = !c->options->strategy->apply(view, BUFFER_ITEMS(&g->lines, document_line),
                                                     BUFFER_COUNT(&g->lines, document_line), c->journal.size, err);
    return !c->view_is_behind;
}

static void acknowledge(collection *c, request *first, bool ok, const error *err) {
    mutex_lock(&c->lock);
    for (request *r = first; r; r = r->next) {
        if (!ok) *r->err = *err;
        r->ok = ok;
        r->done = true;
    }
    pthread_cond_broadcast(&c->changed);
    mutex_unlock(&c->lock);
}

/* Commits a list of requests, on behalf of all their writers. The caller has the turn. */
static void commit_group(collection *c, request *first) {
    group g = {0};
    table_init(&g.lengths, sizeof(size_t), NULL);
    error err;
    bool ok = commit(c, first, &g, &err);
    acknowledge(c, first, ok, &err);
    buffer_free(&g.text);
    buffer_free(&g.lines);
    buffer_free(&g.scratch);
    table_free(&g.lengths);
    if (!ok) return;

    /* The writes stand whatever comes of this, so a failure is only worth a warning. */
    const flatfile_strategy *strategy = c->options->strategy;
    if (g.ended_bytes && !compact_if_due(c, &err)) log_warn("%s", err.message);
    if (strategy->maintain && !c->view_is_behind && !strategy->maintain(c->view, &err)) log_warn("%s", err.message);
}

bool collection_write(collection *c, flatfile_change *changes, size_t count, slice text, error *err) {
    request own = {.changes = changes, .count = count, .text = text, .err = err};
    mutex_lock(&c->lock);
    *c->queue_end = &own;
    c->queue_end = &own.next;
    while (!own.done && (c->turn_taken || c->turn_waiters)) mutex_wait(&c->lock, &c->changed);
    request *first = own.done ? NULL : c->queue;
    if (first) {
        c->turn_taken = true;
        c->queue = NULL;
        c->queue_end = &c->queue;
    }
    mutex_unlock(&c->lock);
    if (first) {
        commit_group(c, first);
        end_turn(c);
    }
    return own.ok;
}
