#include "store/sqlite/part/aggregate_summary.h"

#include "store/sqlite/part/record_rows.h"
#include "store/summary/aggregate_codec.h"
#include "store/summary/judge.h"

/* A level is kept if its cells stand for this many rows on average. */
#define ROWS_PER_CELL 8

/* A cell of an earlier summary. */
typedef struct {
    int64_t last_ns;
    aggregate_cell cell;
} stored_cell;

typedef struct {
    uint32_t group_number; /* From 0. */
    bool failed, sampled;
    int64_t time_ns, duration_ns;
    uint64_t weight;
    const stored_cell *stored; /* Unless this is NULL, the sample stands for that and not for one row. */
} sample;

/* ---- Writing ---- */

void aggregate_summary_builder_init(aggregate_summary_builder *t, signal_kind signal, int64_t apdex_ns) {
    memset(t, 0, sizeof *t);
    t->signal = signal;
    t->apdex_ns = apdex_ns;
    for (size_t i = 0; i < AGGREGATE_LISTS; i++) part_dictionary_init(&t->lists[i]);
}

void aggregate_summary_builder_free(aggregate_summary_builder *t) {
    for (size_t i = 0; i < AGGREGATE_LISTS; i++) part_dictionary_free(&t->lists[i]);
    buffer_free(&t->samples);
    buffer_free(&t->levels);
}

static uint32_t class_of(aggregate_summary_builder *t, const record *row) {
    char entry[4 * PB_VARINT_MAX_BYTES];
    size_t size = pb_encode_varint(entry, part_dictionary_number(&t->lists[AGGREGATE_SOURCES], &row->source->encoded));
    size += pb_encode_varint(entry + size, t->signal == SIGNAL_SPANS ? record_traits(row, t->signal) : row->severity);
    if (t->signal == SIGNAL_SPANS) {
        size += pb_encode_varint(entry + size, part_dictionary_number(&t->lists[AGGREGATE_NAMES], row->text));
        size += pb_encode_varint(entry + size, part_dictionary_number(&t->lists[AGGREGATE_NAMES], row->entry));
    }
    return (uint32_t)part_dictionary_add(&t->lists[AGGREGATE_GROUPS], NULL, (slice){entry, size}) - 1;
}

static sample sample_like(aggregate_summary_builder *t, const record *group_key, int64_t time_ns) {
    bool span = t->signal == SIGNAL_SPANS;
    return (sample){.group_number = class_of(t, group_key),
                    .failed = span && group_key->failed,
                    .sampled = span && group_key->marks & MARK_SAMPLED,
                    .time_ns = time_ns};
}

void aggregate_summary_builder_add(aggregate_summary_builder *t, const record *row) {
    for (size_t i = 0; i < row->attribute_count; i++)
        part_dictionary_number(&t->lists[AGGREGATE_KEYS], &row->attributes[i]->key->name);
    sample one = sample_like(t, row, row->time_ns);
    if (t->signal == SIGNAL_SPANS) {
        one.duration_ns = span_duration_ns(row);
        one.weight = aggregate_weight_of(row);
    }
    BUFFER_PUSH(&t->samples, one);
}

static bool add_cell(aggregate_summary_builder *t, const record *group_key, int64_t first_ns, stored_cell stored) {
    sample many = sample_like(t, group_key, first_ns);
    many.stored = arena_dup(&t->lists[AGGREGATE_GROUPS].numbers.memory, &stored, sizeof stored);
    return many.stored && BUFFER_PUSH(&t->samples, many);
}

bool aggregate_summary_builder_add_history(aggregate_summary_builder *t, const history *page, error *err) {
    for (size_t i = 0; i < page->key_count; i++) part_dictionary_number(&t->lists[AGGREGATE_KEYS], &page->keys[i]);
    for (const history_cell *cell = page->cells; cell < page->cells + page->cell_count; cell++) {
        stored_cell stored = {.last_ns = cell->last_ns, .cell = cell->stored};
        if (!add_cell(t, &cell->group_key, cell->group_key.time_ns, stored)) return error_no_memory(err);
    }
    return true;
}

bool aggregate_summary_builder_add_summary(aggregate_summary_builder *t, const aggregate_summary *s, error *err) {
    for (size_t i = 0; i < s->keys.count; i++) part_dictionary_number(&t->lists[AGGREGATE_KEYS], &s->keys.items[i]);
    pb_reader levels = pb_open(s->levels), blocks = pb_open(pb_read_bytes(&levels));
    for (level_piece block; level_next_block(&blocks, &block);) {
        pb_reader cells = pb_open(block.cells);
        for (stored_cell next = {block.to_ns - 1}; aggregate_decode(&cells, s->signal, s->group_count, &next.cell);) {
            if (!add_cell(t, &s->classes[next.cell.group_number], block.from_ns, next)) return error_no_memory(err);
        }
        if (cells.broken) return blob_malformed(err);
    }
    return !blocks.broken || blob_malformed(err);
}

static int by_class_and_time(const void *left, const void *right) {
    const sample *a = left, *b = right;
    return a->group_number != b->group_number ? COMPARE(a->group_number, b->group_number)
                                              : COMPARE(a->time_ns, b->time_ns);
}

static void add_stored(const sample *s, aggregate *total, sketch_builder *durations) {
    const aggregate_cell *cell = &s->stored->cell;
    aggregate rows = {.count = cell->count};
    if (durations) sketch_builder_add_encoded(durations, aggregate_decode_latency(cell->latency, s->sampled, &rows));
    aggregate_add(total, &rows);
}

/* Of the samples from `first` on that share its class and block. Returns the next. */
static const sample *put_cell(aggregate_summary_builder *t, level_writer *level, const sample *first, const sample *end,
                              sketch_builder *durations) {
    int64_t end_ns = level_block_end(first->time_ns, level->width_ns), last_ns = 0;
    aggregate total = {0};
    const sample *s = first;
    do {
        last_ns = MAX(last_ns, s->stored ? s->stored->last_ns : s->time_ns);
        if (s->stored) {
            add_stored(s, &total, durations);
        } else if (durations) {
            aggregate_add_span(&total, s->duration_ns, s->failed, t->apdex_ns, s->weight);
            sketch_builder_add(durations, sketch_bucket(s->duration_ns), s->weight);
        } else {
            total.count++;
        }
    } while (++s < end && s->group_number == first->group_number && s->time_ns < end_ns);
    level_block *block = level_writer_block(level, first->time_ns, last_ns);
    if (block) aggregate_encode(block, first->group_number, &total, first->sampled, durations);
    t->levels.failed |= !block;
    return s;
}

void aggregate_summary_builder_finish(aggregate_summary_builder *t, bool hours_only,
                                      const buffer *sections[static AGGREGATE_SECTIONS]) {
    buffer_sort(&t->samples, sizeof(sample), by_class_and_time);
    const sample *samples = BUFFER_ITEMS(&t->samples, sample);
    size_t count = BUFFER_COUNT(&t->samples, sample);
    level_planner census = {0};
    for (size_t i = 0; i < count; i++) {
        if (i && samples[i].group_number != samples[i - 1].group_number) level_planner_start_group(&census);
        level_planner_count(&census, samples[i].time_ns);
    }
    int64_t widths_ns[LEVEL_COUNT] = {HOUR_NS};
    size_t levels = hours_only ? 1 : level_planner_choose(&census, ROWS_PER_CELL, widths_ns);

    sketch_builder durations = {0};
    pb_write_varint(&t->levels, (uint64_t)t->apdex_ns);
    for (size_t i = 0; count && i < levels; i++) {
        level_writer level;
        level_writer_init(&level, widths_ns[i]);
        for (const sample *s = samples; s < samples + count;)
            s = put_cell(t, &level, s, samples + count, t->signal == SIGNAL_SPANS ? &durations : NULL);
        level_append(&level, &t->levels);
    }
    buffer_free(&durations.encoded);
    t->levels.failed |= t->samples.failed;
    for (size_t i = 0; i < AGGREGATE_LISTS; i++) sections[i] = &t->lists[i].listed;
    sections[AGGREGATE_LEVELS] = &t->levels;
}

/* ---- Reading ---- */

static bool read_classes(aggregate_summary *s, const slice *sections, arena *memory, error *err) {
    text_list names, classes;
    if (!text_list_read(sections[AGGREGATE_NAMES], memory, &names, err) ||
        !text_list_read(sections[AGGREGATE_GROUPS], memory, &classes, err))
        return false;
    s->classes = ARENA_ARRAY(memory, record, classes.count);
    if (!s->classes) return account_fail(memory->account, err);
    for (; s->group_count < classes.count; s->group_count++) {
        record *group_key = &s->classes[s->group_count];
        pb_reader r = pb_open(classes.items[s->group_count]);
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

bool aggregate_summary_open(aggregate_summary *s, db *d, const part *p, arena *memory, error *err) {
    *s = (aggregate_summary){.signal = (signal_kind)p->partition.signal};
    slice sections[AGGREGATE_SECTIONS];
    if (!blob_read_sections(d, p->id, BLOB_SUMMARY, memory, sections, COUNT(sections), err)) return false;
    pb_reader r = pb_open(sections[AGGREGATE_LEVELS]);
    s->apdex_ns = (int64_t)pb_read_varint(&r);
    s->levels = pb_read_raw(&r, pb_left(&r));
    return source_list_read(sections[AGGREGATE_SOURCES], memory, &s->sources, err) &&
           text_list_read(sections[AGGREGATE_KEYS], memory, &s->keys, err) && read_classes(s, sections, memory, err);
}

verdict aggregate_summary_judge(const aggregate_summary *s, const part *p, feed *f, span_role role,
                                verdict *group_verdicts) {
    const filter *asked = f->scan->filter;
    group_judge judge = {.matcher = &f->matcher};
    for (size_t i = 0; i < asked->term_count; i++) {
        group_unknowns unknown = {text_list_has_key(&s->keys, &s->sources, asked->terms[i]), p->exceptions_max_ns > 0};
        judge.decided[i] = summary_group_decides(asked->terms[i], s->signal, unknown);
    }
    bool seen[VERDICT_YES + 1] = {0};
    for (size_t i = 0; i < s->group_count; i++) {
        group_verdicts[i] = summary_judge_group(&judge, &s->classes[i], role);
        seen[group_verdicts[i]] = true;
    }
    return seen[VERDICT_MAYBE] ? VERDICT_MAYBE : seen[VERDICT_YES] ? VERDICT_YES : VERDICT_NO;
}

bool aggregate_summary_feed(aggregate_summary *s, slice level, const verdict *group_verdicts, feed *f,
                            aggregate_spec *spec, error *err) {
    pb_reader blocks = pb_open(level);
    for (level_piece block; level_next_block(&blocks, &block);) {
        pb_reader cells = pb_open(scan_covers(f->scan, block.from_ns) ? block.cells : SLICE(""));
        for (aggregate_cell cell = {0}; aggregate_decode(&cells, s->signal, s->group_count, &cell);) {
            if (group_verdicts[cell.group_number] != VERDICT_YES) continue;
            record *group_key = &s->classes[cell.group_number];
            group_key->time_ns = block.from_ns;
            aggregate rows = {.count = cell.count};
            slice encoded_sketch =
                spec->role ? aggregate_decode_latency(cell.latency, group_key->marks & MARK_SAMPLED, &rows) : SLICE("");
            if (!feed_stored_aggregate(f, spec, group_key, rows, encoded_sketch, s->apdex_ns, err)) return false;
        }
        if (cells.broken) return blob_malformed(err);
    }
    return !blocks.broken || blob_malformed(err);
}
