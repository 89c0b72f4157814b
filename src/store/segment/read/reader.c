/* The life of a segment_reader, and the opening of each segment's summary and index when they are first needed. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/logger.h"
#include "store/segment/read/reader_internal.h"

segment_reader *segment_reader_create(const scan *s) {
    segment_reader *r = calloc(1, sizeof *r);
    if (!r) return NULL;
    r->summary_file.window.account = r->index_file.window.account = s->memory;
    r->pieces.account = r->scratch.account = r->memory.account = s->memory;
    row_file_init(&r->rows, s->memory);
    row_group_init(&r->group, s->memory);
    feed_init(&r->feed, s);
    return r;
}

bool segment_reader_finish(segment_reader *r, bool ok, error *err) {
    container_reader_free(&r->summary_file);
    container_reader_free(&r->index_file);
    reader_end_turn(r);
    row_file_free(&r->rows);
    buffer_free(&r->pieces);
    arena_free(&r->scratch);
    arena_free(&r->memory);
    level_cache_free(&r->levels);
    if (!ok && r->segment && (err->kind == ERR_CORRUPT || err->kind == ERR_IO))
        error_prefix(err, "read segment %" PRId64, r->segment->facts.id);
    ok = feed_finish(&r->feed, ok, err);
    free(r);
    return ok;
}

feed *segment_reader_feed(segment_reader *r) { return &r->feed; }

const summary *segment_reader_summary(const segment_reader *r) { return &r->summary; }

arena *segment_reader_memory(segment_reader *r) { return &r->memory; }

static void move_to(segment_reader *r, const segment *next) {
    container_close(&r->summary_file);
    container_close(&r->index_file);
    reader_end_turn(r);
    row_file_close(&r->rows);
    arena_reset(&r->memory);
    level_cache_free(&r->levels);
    r->segment = next;
    r->verdicts = NULL;
}

bool segment_reader_skip_damage(segment_reader *r, const error *err) {
    if (err->kind != ERR_CORRUPT || !r->segment) return false;
    if (!atomic_exchange(&r->segment->health->suspect, true))
        log_error("segment %" PRId64 " is damaged: %s", r->segment->facts.id, err->message);
    if (!segment_is_rollup(r->segment)) r->feed.scan->caveats->damaged_until_ns = INT64_MAX;
    move_to(r, NULL);
    return true;
}

bool segment_reader_select(segment_reader *r, const segment *next, error *err) {
    if (next != r->segment) move_to(r, next);
    return cancel_check(r->feed.scan->cancel, err);
}

void reader_miss_rows(const segment_reader *r) {
    int64_t *until_ns = &r->feed.scan->caveats->evicted_until_ns;
    *until_ns = MAX(*until_ns, segment_end_ns(r->segment));
}

bool reader_cover(segment_reader *r, slice levels, error *err) {
    const scan *s = r->feed.scan;
    bool has_rows = segment_has_rows(r->segment);
    if (!levels_cover(&r->summary_file, levels, s, has_rows, &r->memory, &r->pieces, err)) return false;
    for (size_t i = 0; !has_rows && i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        const level_piece *piece = &BUFFER_ITEMS(&r->pieces, level_piece)[i];
        if (piece->raw) return summary_malformed(err);
        if (!level_piece_fits(piece, s->from_ns, s->to_ns, s->step_ns))
            s->caveats->hourly_until_ns = MAX(s->caveats->hourly_until_ns, piece->to_ns);
    }
    return true;
}

static bool send_keys(const summary *s, summary_key_sink *sink, error *err) {
    for (size_t i = 0; i < s->key_count; i++) {
        if (!sink->add(sink, s->keys[i].key.name, err)) return false;
    }
    if (!s->more_keys) return true;
    return sink->add(sink, SCAN_ANY_KEY, err);
}

bool segment_reader_open_summary(segment_reader *r, error *err) {
    assert(r->segment);
    if (container_is_open(&r->summary_file)) return true;
    if (!summary_open(&r->summary, &r->summary_file, r->segment, &r->memory, err)) return false;
    const filter *f = r->feed.scan->filter;
    r->term_keys = ARENA_ARRAY(&r->memory, const summary_key *, f->term_count);
    if (!r->term_keys) return account_fail(r->memory.account, err);
    for (size_t i = 0; i < f->term_count; i++) r->term_keys[i] = prune_find_key(r, f->terms[i]);
    if (!r->feed.scan->keys) return true;
    return send_keys(&r->summary, r->feed.scan->keys, err);
}

bool segment_reader_open_groups(segment_reader *r, error *err) {
    return segment_reader_open_summary(r, err) &&
           summary_parse_groups(&r->summary, r->segment->signal, &r->memory, err);
}

bool reader_open_index(segment_reader *r, error *err) {
    assert(r->segment);
    if (container_is_open(&r->index_file)) return true;
    return index_open(&r->index, &r->index_file, r->segment, &r->memory, err);
}

bool segment_read_level(segment_reader *r, slice levels, int64_t widest_ns, arena *memory, const level_piece **blocks,
                        size_t *count, error *err) {
    assert(container_is_open(&r->summary_file));
    buffer_clear(&r->pieces);
    if (!levels_read(&r->summary_file, levels, widest_ns, memory, &r->pieces, err)) return false;
    *blocks = BUFFER_ITEMS(&r->pieces, level_piece);
    *count = BUFFER_COUNT(&r->pieces, level_piece);
    return true;
}

bool segment_read_part(segment_reader *r, extent where, slice *out, error *err) {
    assert(container_is_open(&r->summary_file));
    arena_reset(&r->scratch);
    return container_read_part(&r->summary_file, where, &r->scratch, out, err);
}

void segment_reader_free_scratch(segment_reader *r) { arena_free(&r->scratch); }
