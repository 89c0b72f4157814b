#include "store/sqlite/part/aggregate_summary.h"

#include "store/sqlite/part/record_rows.h"
#include "store/summary/aggregate_codec.h"

/* A level is kept if its cells stand for this many rows on average. */
#define ROWS_PER_CELL 8

/* A cell of a stored summary that is being merged into this one. */
typedef struct {
    int64_t last_ns;
    aggregate_cell cell;
} stored_cell;

/* A row, or a stored cell, as far as the summary needs it. */
typedef struct {
    uint32_t group_number; /* Groups count from 0. */
    bool failed, sampled;
    int64_t time_ns, duration_ns;
    uint64_t weight;
    const stored_cell *stored; /* Unless this is NULL, the sample stands for that and not for one row. */
} sample;

/* ---- Writing ---- */

void aggregate_summary_builder_init(aggregate_summary_builder *b, signal_kind signal, int64_t apdex_ns) {
    assert(signal != SIGNAL_METRICS);
    memset(b, 0, sizeof *b);
    b->signal = signal;
    b->apdex_ns = apdex_ns;
    for (size_t i = 0; i < AGGREGATE_DICTIONARIES; i++) part_dictionary_init(&b->dictionaries[i]);
}

void aggregate_summary_builder_free(aggregate_summary_builder *b) {
    for (size_t i = 0; i < AGGREGATE_DICTIONARIES; i++) part_dictionary_free(&b->dictionaries[i]);
    buffer_free(&b->samples);
    buffer_free(&b->levels);
}

/* Returns the number of the row's group, which it adds if it is new. */
static uint32_t group_of(aggregate_summary_builder *b, const record *row) {
    char entry[4 * PB_VARINT_MAX_BYTES];
    size_t size =
        pb_encode_varint(entry, part_dictionary_number(&b->dictionaries[AGGREGATE_SOURCES], &row->source->encoded));
    switch (b->signal) {
    case SIGNAL_SPANS:
        size += pb_encode_varint(entry + size, record_traits(row, SIGNAL_SPANS));
        size += pb_encode_varint(entry + size, part_dictionary_number(&b->dictionaries[AGGREGATE_NAMES], row->text));
        size += pb_encode_varint(entry + size, part_dictionary_number(&b->dictionaries[AGGREGATE_NAMES], row->entry));
        break;
    case SIGNAL_LOGS: size += pb_encode_varint(entry + size, row->severity); break;
    case SIGNAL_METRICS: UNREACHABLE();
    }
    return (uint32_t)part_dictionary_add(&b->dictionaries[AGGREGATE_GROUPS], NULL, (slice){entry, size}) - 1;
}

static sample sample_of_group(aggregate_summary_builder *b, const record *group_key, int64_t time_ns) {
    bool is_span = b->signal == SIGNAL_SPANS;
    return (sample){.group_number = group_of(b, group_key),
                    .failed = is_span && group_key->failed,
                    .sampled = is_span && group_key->marks & MARK_SAMPLED,
                    .time_ns = time_ns};
}

void aggregate_summary_builder_add(aggregate_summary_builder *b, const record *row) {
    for (size_t i = 0; i < row->attribute_count; i++)
        part_dictionary_number(&b->dictionaries[AGGREGATE_KEYS], &row->attributes[i]->key->name);
    sample one = sample_of_group(b, row, row->time_ns);
    if (b->signal == SIGNAL_SPANS) {
        one.duration_ns = span_duration_ns(row);
        one.weight = aggregate_weight_of(row);
    }
    BUFFER_PUSH(&b->samples, one);
}

/* Returns false if there is no memory. */
static bool add_cell(aggregate_summary_builder *b, const record *group_key, int64_t first_ns, stored_cell stored) {
    sample many = sample_of_group(b, group_key, first_ns);
    many.stored = arena_dup(&b->dictionaries[AGGREGATE_GROUPS].numbers.memory, &stored, sizeof stored);
    if (!many.stored) return false;
    return BUFFER_PUSH(&b->samples, many);
}

bool aggregate_summary_builder_add_history(aggregate_summary_builder *b, const history *page, error *err) {
    for (size_t i = 0; i < page->key_count; i++)
        part_dictionary_number(&b->dictionaries[AGGREGATE_KEYS], &page->keys[i]);
    for (const history_cell *cell = page->cells; cell < page->cells + page->cell_count; cell++) {
        stored_cell stored = {.last_ns = cell->last_ns, .cell = cell->stored};
        if (!add_cell(b, &cell->group_key, cell->group_key.time_ns, stored)) return error_no_memory(err);
    }
    return true;
}

bool aggregate_summary_builder_add_summary(aggregate_summary_builder *b, const aggregate_summary *s, error *err) {
    for (size_t i = 0; i < s->keys.count; i++)
        part_dictionary_number(&b->dictionaries[AGGREGATE_KEYS], &s->keys.items[i]);
    pb_reader levels = pb_open(s->levels), blocks = pb_open(pb_read_bytes(&levels));
    for (level_piece block; level_next_block(&blocks, &block);) {
        pb_reader cells = pb_open(block.cells);
        stored_cell next = {.last_ns = block.to_ns - 1};
        while (aggregate_decode(&cells, s->signal, s->group_count, &next.cell)) {
            if (!add_cell(b, &s->group_keys[next.cell.group_number], block.from_ns, next)) return error_no_memory(err);
        }
        if (cells.broken) return blob_malformed(err);
    }
    if (blocks.broken) return blob_malformed(err);
    return true;
}

static int by_group_and_time(const void *left, const void *right) {
    const sample *a = left, *b = right;
    if (a->group_number != b->group_number) return COMPARE(a->group_number, b->group_number);
    return COMPARE(a->time_ns, b->time_ns);
}

static void add_stored(const sample *s, aggregate *total, sketch_builder *durations) {
    const aggregate_cell *cell = &s->stored->cell;
    aggregate rows = {.count = cell->count};
    if (durations) sketch_builder_add_encoded(durations, aggregate_decode_latency(cell->latency, s->sampled, &rows));
    aggregate_add(total, &rows);
}

/* Writes one cell for the samples from `first` on that share its group and its block, and returns the sample after
 * them. `durations` is NULL for logs. */
static const sample *put_cell(aggregate_summary_builder *b, level_writer *level, const sample *first, const sample *end,
                              sketch_builder *durations) {
    int64_t end_ns = level_block_end(first->time_ns, level->width_ns), last_ns = 0;
    aggregate total = {0};
    const sample *s = first;
    do {
        last_ns = MAX(last_ns, s->stored ? s->stored->last_ns : s->time_ns);
        if (s->stored) {
            add_stored(s, &total, durations);
        } else if (durations) {
            aggregate_add_span(&total, s->duration_ns, s->failed, b->apdex_ns, s->weight);
            sketch_builder_add(durations, sketch_bucket(s->duration_ns), s->weight);
        } else {
            total.count++;
        }
        s++;
    } while (s < end && s->group_number == first->group_number && s->time_ns < end_ns);
    level_block *block = level_writer_block(level, first->time_ns, last_ns);
    if (block) aggregate_encode(block, first->group_number, &total, first->sampled, durations);
    b->levels.failed |= !block;
    return s;
}

void aggregate_summary_builder_finish(aggregate_summary_builder *b, bool hours_only,
                                      const buffer *sections[static AGGREGATE_SECTIONS]) {
    buffer_sort(&b->samples, sizeof(sample), by_group_and_time);
    const sample *samples = BUFFER_ITEMS(&b->samples, sample);
    size_t count = BUFFER_COUNT(&b->samples, sample);
    level_planner planner = {0};
    for (size_t i = 0; i < count; i++) {
        if (i && samples[i].group_number != samples[i - 1].group_number) level_planner_start_group(&planner);
        level_planner_count(&planner, samples[i].time_ns);
    }
    int64_t widths_ns[LEVEL_COUNT] = {HOUR_NS};
    size_t levels = hours_only ? 1 : level_planner_choose(&planner, ROWS_PER_CELL, widths_ns);

    sketch_builder durations = {0};
    pb_write_varint(&b->levels, (uint64_t)b->apdex_ns);
    for (size_t i = 0; count && i < levels; i++) {
        level_writer level;
        level_writer_init(&level, widths_ns[i]);
        for (const sample *s = samples; s < samples + count;)
            s = put_cell(b, &level, s, samples + count, b->signal == SIGNAL_SPANS ? &durations : NULL);
        part_levels_append(&level, &b->levels);
    }
    buffer_free(&durations.encoded);
    b->levels.failed |= b->samples.failed;
    for (size_t i = 0; i < AGGREGATE_DICTIONARIES; i++) sections[i] = &b->dictionaries[i].section;
    sections[AGGREGATE_LEVELS] = &b->levels;
}

/* ---- Reading ---- */

static bool read_groups(aggregate_summary *s, const slice *sections, arena *memory, error *err) {
    text_list names, groups;
    if (!text_list_read(sections[AGGREGATE_NAMES], memory, &names, err) ||
        !text_list_read(sections[AGGREGATE_GROUPS], memory, &groups, err))
        return false;
    s->group_keys = ARENA_ARRAY(memory, record, groups.count);
    if (!s->group_keys) return account_fail(memory->account, err);
    for (; s->group_count < groups.count; s->group_count++) {
        record *group_key = &s->group_keys[s->group_count];
        pb_reader r = pb_open(groups.items[s->group_count]);
        group_key->source = source_list_at(&s->sources, pb_read_varint(&r), &r);
        if (!record_set_traits(group_key, s->signal, pb_read_varint(&r))) pb_break(&r);
        if (s->signal == SIGNAL_SPANS) {
            group_key->text = text_list_at(&names, pb_read_varint(&r), &r);
            group_key->entry = text_list_at(&names, pb_read_varint(&r), &r);
        }
        if (r.broken) return blob_malformed(err);
    }
    return true;
}

bool aggregate_summary_read_outline(aggregate_summary *s, const part *p, blob_reader *blob, error *err) {
    *s = (aggregate_summary){.signal = (signal_kind)p->partition.signal};
    slice sources, keys;
    return blob_reader_section(blob, AGGREGATE_SOURCES, &sources, err) &&
           blob_reader_section(blob, AGGREGATE_KEYS, &keys, err) &&
           source_list_read(sources, blob->memory, &s->sources, err) &&
           text_list_read(keys, blob->memory, &s->keys, err);
}

bool aggregate_summary_read_rest(aggregate_summary *s, blob_reader *blob, error *err) {
    slice sections[AGGREGATE_SECTIONS];
    for (size_t i = 0; i < COUNT(sections); i++) {
        if (!blob_reader_section(blob, i, &sections[i], err)) return false;
    }
    pb_reader r = pb_open(sections[AGGREGATE_LEVELS]);
    s->apdex_ns = (int64_t)pb_read_varint(&r);
    s->levels = pb_read_raw(&r, pb_left(&r));
    return read_groups(s, sections, blob->memory, err);
}

bool aggregate_summary_open(aggregate_summary *s, db *d, const part *p, arena *memory, error *err) {
    blob_reader blob;
    bool ok = blob_reader_open(&blob, d, p->id, BLOB_SUMMARY, AGGREGATE_SECTIONS, memory, err) &&
              aggregate_summary_read_outline(s, p, &blob, err) && aggregate_summary_read_rest(s, &blob, err);
    blob_reader_close(&blob);
    return ok;
}

bool aggregate_summary_decides(const aggregate_summary *s, const part *p, const filter_term *term) {
    group_unknowns unknown = {.has_key = text_list_has_key(&s->keys, &s->sources, term),
                              .has_exceptions = p->exceptions_max_ns > 0};
    return summary_group_decides(term, s->signal, unknown);
}

verdict aggregate_summary_evaluate(const aggregate_summary *s, group_filter *groups, span_role role,
                                   verdict *group_verdicts) {
    bool has_terms = groups->matcher->filter->root != NULL;
    verdict overall = VERDICT_NO;
    for (size_t i = 0; i < s->group_count; i++) {
        const record *group_key = &s->group_keys[i];
        group_verdicts[i] = role == ROLE_NONE || span_role_of(group_key) == role ? VERDICT_YES : VERDICT_NO;
        if (has_terms) group_verdicts[i] = group_filter_evaluate(groups, group_key, role);
        overall = summary_combine_verdicts(overall, group_verdicts[i]);
    }
    return overall;
}

bool aggregate_summary_feed(aggregate_summary *s, slice level, const verdict *group_verdicts, scan_worker *w,
                            error *err) {
    bool wants_latency = s->signal == SIGNAL_SPANS && w->request->aggregates != AGGREGATES_COUNTS;
    pb_reader blocks = pb_open(level);
    for (level_piece block; level_next_block(&blocks, &block);) {
        if (!scan_covers(&w->scan, block.from_ns)) continue;
        pb_reader cells = pb_open(block.cells);
        for (aggregate_cell cell = {0}; aggregate_decode(&cells, s->signal, s->group_count, &cell);) {
            if (group_verdicts[cell.group_number] != VERDICT_YES) continue;
            record *group_key = &s->group_keys[cell.group_number];
            group_key->time_ns = block.from_ns;
            stored_aggregate stored = {.group_key = group_key,
                                       .lifetime = LASTS_BUT_FOR_ITS_TIME,
                                       .rows.count = cell.count,
                                       .apdex_ns = s->apdex_ns};
            if (wants_latency)
                stored.encoded_sketch =
                    aggregate_decode_latency(cell.latency, group_key->marks & MARK_SAMPLED, &stored.rows);
            if (!scan_worker_give_aggregate(w, &stored, err)) return false;
        }
        if (cells.broken) return blob_malformed(err);
    }
    if (blocks.broken) return blob_malformed(err);
    return true;
}
