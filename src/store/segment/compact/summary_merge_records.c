/* Merges the summaries of spans or logs. Aggregates add up, so those of the result are as exact as those of
 * the inputs. */
#include "store/segment/compact/summary_merge.h"
#include "store/segment/read/exception_reader.h"
#include "store/segment/write/exception_writer.h"
#include "store/segment/write/group_entry.h"
#include "store/segment/write/keys.h"
#include "store/segment/write/levels.h"
#include "store/summary/aggregate_codec.h"

/* A query holds a record for each group. */
#define MEMORY_PER_GROUP 1024
/* A rollup takes no more inputs once they hold this share of its memory, since their cells take more when listed. */
#define ROLLUP_INPUT_SHARE 8

/* A cell of an input. It is kept small, since all of them are held at once. */
typedef struct {
    const level_piece *block;
    uint64_t count;
    const char *latency;
    uint32_t latency_size;
    uint32_t group_number : 31; /* In the result. */
    uint32_t sampled : 1;
} input_cell;

typedef struct {
    summary_merge *merge;
    signal_kind signal;
    bool rolls_up;
    table groups;  /* The number of each group, by its entry. */
    buffer key;    /* Scratch memory for an entry. */
    buffer listed; /* The entries of all groups. */
    buffer cells;  /* An input_cell for each cell of the inputs. */
    key_planner keys;
    exception_writer exceptions;
    sketch_builder durations;
} record_merge;

/* This and number_group find or add an item of the result, and set its number. They return false without memory. */
static bool number_source(record_merge *r, const source *from, uint32_t *number) {
    const listed_source *listed = summary_writer_add_source(&r->merge->summary, from);
    if (listed) *number = listed->number;
    return listed != NULL;
}

static bool number_group(record_merge *r, const summary_group *group, uint32_t *number) {
    uint32_t from;
    if (!number_source(r, group->group_key.source, &from)) return false;
    bool added;
    slice key = group_encode(&r->key, r->signal, from, group->traits, group->name, group->entry);
    uint32_t *listed = table_upsert(&r->groups, key, &added);
    if (!listed || r->key.failed) return false;
    if (added) {
        *listed = (uint32_t)table_count(&r->groups) - 1;
        buffer_append(&r->listed, key);
    }
    *number = *listed;
    return true;
}

static void add_cell(record_merge *r, const level_piece *block, const aggregate_cell *cell, uint32_t group_number,
                     uint64_t traits) {
    input_cell next = {.block = block,
                       .count = cell->count,
                       .latency = cell->latency.ptr,
                       .latency_size = (uint32_t)cell->latency.len,
                       .group_number = group_number & INT32_MAX,
                       .sampled = (traits & TRAIT_SAMPLED) != 0};
    BUFFER_PUSH(&r->cells, next);
}

static bool add_cells(record_merge *r, segment_reader *reader, const segment *input, error *err) {
    const summary *s = segment_reader_summary(reader);
    arena *memory = segment_reader_memory(reader);
    uint32_t *numbers = ARENA_ARRAY(memory, uint32_t, s->group_count);
    if (!numbers) return error_no_memory(err);
    for (size_t i = 0; i < s->group_count; i++) {
        if (!number_group(r, &s->groups[i], &numbers[i])) return error_no_memory(err);
    }
    const level_piece *blocks;
    size_t count;
    if (!segment_read_level(reader, s->levels, r->rolls_up ? DAY_NS : HOUR_NS, memory, &blocks, &count, err))
        return false;
    size_t before = r->cells.len;
    for (size_t i = 0; i < count; i++) {
        pb_reader cells = pb_open(blocks[i].cells);
        for (aggregate_cell cell = {0}; aggregate_decode(&cells, r->signal, s->group_count, &cell);)
            add_cell(r, &blocks[i], &cell, numbers[cell.group_number], s->groups[cell.group_number].traits);
        if (cells.broken) return summary_malformed(err);
    }
    if (!buffer_ok(&r->cells, err)) return false;
    /* A summary that was made from a page of history may have only exceptions. */
    if (r->cells.len == before && !input->facts.exceptions) return summary_malformed(err);
    return true;
}

static bool add_exceptions(record_merge *r, segment_reader *reader, error *err) {
    const summary *s = segment_reader_summary(reader);
    r->exceptions.cut |= s->exceptions_cut;
    exception_part part;
    for (pb_reader parts = pb_open(s->exceptions); exception_reader_next_part(&parts, &part);) {
        slice contents;
        if (!segment_read_part(reader, part.where, &contents, err)) return false;
        pb_reader reports = pb_open(contents);
        for (exception e = {0}; exception_reader_next(&reports, s, &e);) {
            uint32_t from;
            if (!number_source(r, e.source, &from)) return error_no_memory(err);
            exception_writer_add(&r->exceptions, &e, from);
        }
        if (reports.broken) return summary_malformed(err);
    }
    segment_reader_free_scratch(reader);
    return true;
}

/* The keys are listed so that a filter on a key that no record had can still be answered. */
static void add_keys(record_merge *r, const summary *s) {
    for (size_t i = 0; i < s->key_count; i++) keys_find(&r->keys, s->keys[i].key.name);
    r->keys.has_unlisted |= s->more_keys;
}

static int by_group(const void *left, const void *right) {
    const input_cell *a = left, *b = right;
    return a->group_number != b->group_number ? COMPARE(a->group_number, b->group_number)
                                              : COMPARE(a->block->from_ns, b->block->from_ns);
}

static void add_to_total(record_merge *r, const input_cell *s, aggregate *total) {
    aggregate rows = {.count = s->count};
    slice latency = {s->latency, s->latency_size};
    if (r->signal == SIGNAL_SPANS)
        sketch_builder_add_encoded(&r->durations, aggregate_decode_latency(latency, s->sampled, &rows));
    aggregate_add(total, &rows);
}

/* Adds up the sorted cells of each group and block. Returns false without memory. */
static bool write_level(record_merge *r, int64_t width_ns, buffer *levels) {
    level_writer level;
    level_writer_init(&level, width_ns);
    const input_cell *next = BUFFER_ITEMS(&r->cells, input_cell);
    const input_cell *end = BUFFER_END(&r->cells, input_cell);
    bool ok = true;
    while (ok && next < end) {
        const input_cell *first = next;
        int64_t end_ns = level_block_end(first->block->from_ns, width_ns);
        int64_t to_ns = 0;
        aggregate total = {0};
        for (; next < end && next->group_number == first->group_number && next->block->from_ns < end_ns; next++) {
            add_to_total(r, next, &total);
            to_ns = MAX(to_ns, next->block->to_ns);
        }
        level_block *block = level_writer_block(&level, first->block->from_ns, to_ns - 1);
        ok = block != NULL;
        if (ok)
            aggregate_encode(block, first->group_number, &total, first->sampled,
                             r->signal == SIGNAL_SPANS ? &r->durations : NULL);
    }
    levels_put(&r->merge->summary, &level, r->rolls_up ? PACK_QUICK : PACK_SMALL, levels);
    return ok;
}

static bool write_levels(record_merge *r) {
    buffer_sort(&r->cells, sizeof(input_cell), by_group);
    const input_cell *cells = BUFFER_ITEMS(&r->cells, input_cell);
    level_planner planner = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&r->cells, input_cell); i++) {
        if (i && cells[i].group_number != cells[i - 1].group_number) level_planner_start_group(&planner);
        level_planner_count(&planner, cells[i].block->from_ns);
    }
    r->merge->merge_bytes =
        planner.cells[LEVEL_OF_HOURS] * 2 * sizeof(input_cell) + table_count(&r->groups) * MEMORY_PER_GROUP;
    int64_t widths_ns[LEVEL_COUNT] = {DAY_NS};
    size_t count = r->rolls_up ? 1 : level_planner_choose(&planner, LEVELS_FROM_HOURS, widths_ns);
    buffer levels = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) ok = write_level(r, widths_ns[i], &levels);
    summary_writer_put_levels(&r->merge->summary, &levels);
    return ok;
}

static bool add_inputs(record_merge *r, error *err) {
    summary_merge *m = r->merge;
    size_t held_bytes = 0;
    for (size_t i = 0; i < m->count; i++) {
        segment_reader *reader = m->readers[i];
        m->current = reader;
        if (!segment_reader_open_groups(reader, err) || !add_cells(r, reader, m->inputs[i], err)) return false;
        if (!r->rolls_up && !add_exceptions(r, reader, err)) return false;
        add_keys(r, segment_reader_summary(reader));
        held_bytes += segment_reader_memory(reader)->size;
        if (!r->rolls_up) continue;
        if (i == 0 && held_bytes > m->memory_bytes / 2)
            return error_fail(err, ERR_LIMIT, "two summaries would not fit");
        if (i > 0 && held_bytes > m->memory_bytes / ROLLUP_INPUT_SHARE) m->count = i + 1;
    }
    return true;
}

static bool add_page_cell(record_merge *r, const history_cell *cell) {
    summary_group group = {.group_key = cell->group_key,
                           .name = cell->name,
                           .entry = cell->entry,
                           .traits = group_traits(&cell->group_key, r->signal)};
    if (scan_is_other(cell->group_key.text)) group.traits |= TRAIT_NAME_FOLDED;
    if (scan_is_other(cell->group_key.entry)) group.traits |= TRAIT_ENTRY_FOLDED;
    level_piece *block = ARENA_NEW(&r->groups.memory, level_piece);
    uint32_t number;
    if (!block || !number_group(r, &group, &number)) return false;
    *block = (level_piece){.from_ns = cell->group_key.time_ns, .to_ns = cell->last_ns + 1};
    add_cell(r, block, &cell->stored, number, group.traits);
    return true;
}

static bool add_page(record_merge *r, const history *page, error *err) {
    for (size_t i = 0; i < page->cell_count; i++) {
        if (!add_page_cell(r, &page->cells[i])) return error_no_memory(err);
    }
    for (size_t i = 0; i < page->report_count; i++) {
        uint32_t from;
        if (!number_source(r, page->reports[i].source, &from)) return error_no_memory(err);
        exception_writer_add(&r->exceptions, &page->reports[i], from);
    }
    for (size_t i = 0; i < page->key_count; i++) {
        if (slice_equal(page->keys[i], SCAN_ANY_KEY)) {
            r->keys.has_unlisted = true;
        } else {
            keys_find(&r->keys, page->keys[i]);
        }
    }
    return buffer_ok(&r->cells, err);
}

bool summary_merge_records(summary_merge *m, error *err) {
    record_merge r = {.merge = m,
                      .signal = m->result->signal,
                      .rolls_up = segment_is_rollup(m->result),
                      .exceptions.summary = &m->summary};
    table_init(&r.groups, sizeof(uint32_t), NULL);
    keys_init(&r.keys);
    bool ok = m->page ? add_page(&r, m->page, err) : add_inputs(&r, err);
    exception_writer_finish(&r.exceptions);
    keys_list(&r.keys, &m->summary);
    summary_writer_put_list(&m->summary, SUMMARY_GROUPS, table_count(&r.groups), &r.listed);
    summary_writer_put_apdex(&m->summary);
    if (ok && (r.keys.failed || !write_levels(&r))) ok = error_no_memory(err);
    table_free(&r.groups);
    keys_free(&r.keys);
    buffer_free(&r.key);
    buffer_free(&r.cells);
    buffer_free(&r.durations.encoded);
    return ok;
}
