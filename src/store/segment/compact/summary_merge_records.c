/* Aggregates add up, so a digest's are as exact as those of its inputs. */
#include "store/segment/compact/summary_merge.h"
#include "store/segment/levels.h"
#include "store/segment/write/exception_writer.h"
#include "store/segment/write/groups.h"
#include "store/segment/write/keys.h"
#include "store/summary/aggregate_codec.h"

/* A query holds a record for each class. */
#define WEIGHT_PER_CLASS 1024
/* A rollup takes no more inputs once they hold this share of its memory, since their cells take more when listed. */
#define INPUT_SHARES 8

/* One of an input's cells. */
typedef struct {
    const level_piece *block;
    uint64_t count;
    const char *latency;
    uint32_t latency_size;
    uint32_t group_number : 31, sampled : 1;
} share;

typedef struct {
    digest *digest;
    signal_kind signal;
    bool rolls_up;
    table classes; /* The number of each. */
    buffer key, listed;
    buffer shares;
    key_planner keys;
    occurrence_writer exceptions;
    sketch_builder durations;
} record_digest;

static bool number_source(record_digest *r, const source *from, uint32_t *number) {
    const draft_source *listed = draft_add_source(&r->digest->draft, from);
    if (listed) *number = listed->number;
    return listed != NULL;
}

static bool number_class(record_digest *r, const summary_group *c, uint32_t *number) {
    uint32_t from;
    if (!number_source(r, c->group_key.source, &from)) return false;
    bool added;
    slice key = class_encode(&r->key, r->signal, from, c->traits, c->name, c->entry);
    uint32_t *listed = table_upsert(&r->classes, key, &added);
    if (!listed || r->key.failed) return false;
    if (added) {
        *listed = (uint32_t)table_count(&r->classes) - 1;
        buffer_append(&r->listed, key);
    }
    *number = *listed;
    return true;
}

static void push_share(record_digest *r, const level_piece *block, const aggregate_cell *cell, uint32_t group_number,
                       uint64_t traits) {
    share next = {.block = block,
                  .count = cell->count,
                  .latency = cell->latency.ptr,
                  .latency_size = (uint32_t)cell->latency.len,
                  .group_number = group_number & INT32_MAX,
                  .sampled = (traits & TRAIT_SAMPLED) != 0};
    BUFFER_PUSH(&r->shares, next);
}

static bool take_cells(record_digest *r, segment_reader *input, error *err) {
    const summary *s = &input->summary;
    uint32_t *numbers = ARENA_ARRAY(&input->memory, uint32_t, s->group_count);
    if (!numbers) return error_no_memory(err);
    for (size_t i = 0; i < s->group_count; i++) {
        if (!number_class(r, &s->classes[i], &numbers[i])) return error_no_memory(err);
    }
    int64_t widest_ns = r->rolls_up ? DAY_NS : HOUR_NS;
    if (!levels_read(&input->summary_file, s->levels, widest_ns, &input->memory, &input->pieces, err)) return false;
    size_t before = r->shares.len;
    for (size_t i = 0; i < BUFFER_COUNT(&input->pieces, level_piece); i++) {
        const level_piece *block = &BUFFER_ITEMS(&input->pieces, level_piece)[i];
        pb_reader cells = pb_open(block->cells);
        for (aggregate_cell cell = {0}; aggregate_decode(&cells, r->signal, s->group_count, &cell);) {
            push_share(r, block, &cell, numbers[cell.group_number], s->classes[cell.group_number].traits);
        }
        if (cells.broken) return summary_malformed(err);
    }
    bool has_any =
        r->shares.len > before || input->segment->facts.exceptions; /* A page of history may have just those. */
    return buffer_ok(&r->shares, err) && (has_any || summary_malformed(err));
}

static bool take_exceptions(record_digest *r, segment_reader *input, error *err) {
    r->exceptions.cut |= input->summary.exceptions_cut;
    occurrence_part part;
    for (pb_reader parts = pb_open(input->summary.exceptions); occurrences_next_part(&parts, &part);) {
        slice contents;
        arena_reset(&input->chunk);
        if (!container_read_part(&input->summary_file, part.where, &input->chunk, &contents, err)) return false;
        pb_reader reports = pb_open(contents);
        for (exception e = {0}; occurrences_next(&reports, &input->summary, &e);) {
            uint32_t from;
            if (!number_source(r, e.source, &from)) return error_no_memory(err);
            occurrences_put(&r->exceptions, &e, from);
        }
        if (reports.broken) return summary_malformed(err);
    }
    arena_free(&input->chunk);
    return true;
}

/* A filter on a key that no record had can still be answered. */
static void take_keys(record_digest *r, const summary *s) {
    for (size_t i = 0; i < s->key_count; i++) keys_find(&r->keys, s->keys[i].key.name);
    r->keys.has_unlisted |= s->more_keys;
}

static int by_class(const void *left, const void *right) {
    const share *a = left, *b = right;
    return a->group_number != b->group_number ? COMPARE(a->group_number, b->group_number)
                                              : COMPARE(a->block->from_ns, b->block->from_ns);
}

static void add_share(record_digest *r, const share *s, aggregate *total) {
    aggregate rows = {.count = s->count};
    slice latency = {s->latency, s->latency_size};
    if (r->signal == SIGNAL_SPANS)
        sketch_builder_add_encoded(&r->durations, aggregate_decode_latency(latency, s->sampled, &rows));
    aggregate_add(total, &rows);
}

static bool write_level(record_digest *r, int64_t width_ns) {
    draft *d = &r->digest->draft;
    level_writer level;
    level_writer_init(&level, width_ns);
    const share *next = BUFFER_ITEMS(&r->shares, share), *end = BUFFER_END(&r->shares, share);
    bool ok = true;
    while (ok && next < end) {
        const share *first = next;
        int64_t end_ns = level_block_end(first->block->from_ns, width_ns), to_ns = 0;
        aggregate total = {0};
        for (; next < end && next->group_number == first->group_number && next->block->from_ns < end_ns; next++) {
            add_share(r, next, &total);
            to_ns = MAX(to_ns, next->block->to_ns);
        }
        level_block *block = level_writer_block(&level, first->block->from_ns, to_ns - 1);
        ok = block != NULL;
        if (ok)
            aggregate_encode(block, first->group_number, &total, first->sampled,
                             r->signal == SIGNAL_SPANS ? &r->durations : NULL);
    }
    level_writer_finish(&level, &d->summary, r->rolls_up ? PACK_QUICK : PACK_SMALL, &d->root);
    return ok;
}

static bool write_levels(record_digest *r) {
    buffer_sort(&r->shares, sizeof(share), by_class);
    const share *shares = BUFFER_ITEMS(&r->shares, share);
    level_planner census = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&r->shares, share); i++) {
        if (i && shares[i].group_number != shares[i - 1].group_number) level_planner_start_group(&census);
        level_planner_count(&census, shares[i].block->from_ns);
    }
    r->digest->weight = census.cells[LEVEL_OF_HOURS] * 2 * sizeof(share) + table_count(&r->classes) * WEIGHT_PER_CLASS;
    int64_t widths_ns[LEVEL_COUNT] = {DAY_NS};
    size_t levels = r->rolls_up ? 1 : level_planner_choose(&census, LEVELS_FROM_HOURS, widths_ns);
    buffer *root = &r->digest->draft.root;
    size_t begun = pb_begin(root, SUMMARY_LEVELS);
    bool ok = true;
    for (size_t i = 0; ok && i < levels; i++) ok = write_level(r, widths_ns[i]);
    pb_end(root, begun);
    return ok;
}

static bool take_inputs(record_digest *r, error *err) {
    digest *d = r->digest;
    size_t held_bytes = 0;
    for (size_t i = 0; i < d->count; i++) {
        segment_reader *input = d->reading = &d->inputs[i];
        if (!reader_need_summary(input, err) || !take_cells(r, input, err) ||
            (!r->rolls_up && !take_exceptions(r, input, err)))
            return false;
        take_keys(r, &input->summary);
        held_bytes += input->memory.size;
        if (!r->rolls_up) continue;
        size_t memory_bytes = d->draft.writer->memory_bytes;
        if (i == 0 && held_bytes > memory_bytes / 2) return error_fail(err, ERR_LIMIT, "two summaries would not fit");
        if (i > 0 && held_bytes > memory_bytes / INPUT_SHARES) d->count = i + 1;
    }
    return true;
}

static bool take_page_cell(record_digest *r, const history_cell *cell) {
    summary_group c = {.group_key = cell->group_key,
                       .name = cell->name,
                       .entry = cell->entry,
                       .traits = class_traits(&cell->group_key, r->signal)};
    if (scan_is_other(cell->group_key.text)) c.traits |= TRAIT_NAME_FOLDED;
    if (scan_is_other(cell->group_key.entry)) c.traits |= TRAIT_ENTRY_FOLDED;
    level_piece *block = ARENA_NEW(&r->classes.memory, level_piece);
    uint32_t number;
    if (!block || !number_class(r, &c, &number)) return false;
    *block = (level_piece){.from_ns = cell->group_key.time_ns, .to_ns = cell->last_ns + 1};
    push_share(r, block, &cell->stored, number, c.traits);
    return true;
}

static bool take_page(record_digest *r, const history *page, error *err) {
    for (size_t i = 0; i < page->cell_count; i++) {
        if (!take_page_cell(r, &page->cells[i])) return error_no_memory(err);
    }
    for (size_t i = 0; i < page->report_count; i++) {
        uint32_t from;
        if (!number_source(r, page->reports[i].source, &from)) return error_no_memory(err);
        occurrences_put(&r->exceptions, &page->reports[i], from);
    }
    for (size_t i = 0; i < page->key_count; i++) {
        if (slice_equal(page->keys[i], SCAN_ANY_KEY)) {
            r->keys.has_unlisted = true;
        } else {
            keys_find(&r->keys, page->keys[i]);
        }
    }
    return buffer_ok(&r->shares, err);
}

bool digest_records(digest *d, error *err) {
    draft *into = &d->draft;
    record_digest r = {d, into->segment->signal, segment_is_rollup(into->segment), .exceptions.draft = into};
    table_init(&r.classes, sizeof(uint32_t), NULL);
    keys_init(&r.keys);
    bool ok = d->page ? take_page(&r, d->page, err) : take_inputs(&r, err);
    occurrences_finish(&r.exceptions);
    keys_list(&r.keys, &into->root);
    draft_put_list(into, SUMMARY_GROUPS, table_count(&r.classes), &r.listed);
    if (r.signal == SIGNAL_SPANS) pb_put_varint(&into->root, SUMMARY_APDEX, (uint64_t)into->segment->facts.apdex_ns);
    ok = ok && ((!r.keys.failed && write_levels(&r)) || error_no_memory(err));
    table_free(&r.classes);
    keys_free(&r.keys);
    buffer_free(&r.key);
    buffer_free(&r.shares);
    buffer_free(&r.durations.encoded);
    return ok;
}
