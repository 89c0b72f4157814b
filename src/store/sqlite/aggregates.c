#include "store/sqlite/aggregates.h"

#include "store/sqlite/record_rows.h"
#include "store/summary/aggregate_codec.h"
#include "store/summary/judge.h"

/* A level is kept if its cells stand for this many rows on average. */
#define ROWS_PER_CELL 8

/* A cell of an earlier summary. */
typedef struct {
    int64_t last_ns;
    tally_cell cell;
} stored_cell;

typedef struct {
    uint32_t class_number; /* From 0. */
    bool failed, sampled;
    int64_t time_ns, duration_ns;
    uint64_t weight;
    const stored_cell *stored; /* Unless this is NULL, the sample stands for that and not for one row. */
} sample;

/* ---- Writing ---- */

void tallier_init(tallier *t, signal_kind signal, int64_t apdex_ns) {
    memset(t, 0, sizeof *t);
    t->signal = signal;
    t->apdex_ns = apdex_ns;
    for (size_t i = 0; i < TALLY_LISTS; i++) lexicon_init(&t->lists[i]);
}

void tallier_free(tallier *t) {
    for (size_t i = 0; i < TALLY_LISTS; i++) lexicon_free(&t->lists[i]);
    buffer_free(&t->samples);
    buffer_free(&t->levels);
}

static uint32_t class_of(tallier *t, const record *row) {
    char entry[4 * PB_VARINT_MAX_BYTES];
    size_t size = pb_encode_varint(entry, lexicon_number(&t->lists[TALLY_SOURCES], &row->source->encoded));
    size += pb_encode_varint(entry + size, t->signal == SIGNAL_SPANS ? record_traits(row, t->signal) : row->severity);
    if (t->signal == SIGNAL_SPANS) {
        size += pb_encode_varint(entry + size, lexicon_number(&t->lists[TALLY_NAMES], row->text));
        size += pb_encode_varint(entry + size, lexicon_number(&t->lists[TALLY_NAMES], row->entry));
    }
    return (uint32_t)lexicon_add(&t->lists[TALLY_CLASSES], NULL, (slice){entry, size}) - 1;
}

static sample sample_like(tallier *t, const record *like, int64_t time_ns) {
    bool span = t->signal == SIGNAL_SPANS;
    return (sample){.class_number = class_of(t, like),
                    .failed = span && like->failed,
                    .sampled = span && like->marks & MARK_SAMPLED,
                    .time_ns = time_ns};
}

void tallier_add(tallier *t, const record *row) {
    for (size_t i = 0; i < row->attribute_count; i++)
        lexicon_number(&t->lists[TALLY_KEYS], &row->attributes[i]->key->name);
    sample one = sample_like(t, row, row->time_ns);
    if (t->signal == SIGNAL_SPANS) {
        one.duration_ns = span_duration_ns(row);
        one.weight = tally_weight_of(row);
    }
    BUFFER_PUSH(&t->samples, one);
}

static bool add_cell(tallier *t, const record *like, int64_t first_ns, stored_cell stored) {
    sample many = sample_like(t, like, first_ns);
    many.stored = arena_dup(&t->lists[TALLY_CLASSES].numbers.memory, &stored, sizeof stored);
    return many.stored && BUFFER_PUSH(&t->samples, many);
}

bool tallier_add_history(tallier *t, const history *page, error *err) {
    for (size_t i = 0; i < page->key_count; i++) lexicon_number(&t->lists[TALLY_KEYS], &page->keys[i]);
    for (const history_cell *cell = page->cells; cell < page->cells + page->cell_count; cell++) {
        stored_cell stored = {.last_ns = cell->last_ns, .cell = cell->stored};
        if (!add_cell(t, &cell->like, cell->like.time_ns, stored)) return error_no_memory(err);
    }
    return true;
}

bool tallier_add_summary(tallier *t, const tally_summary *s, error *err) {
    for (size_t i = 0; i < s->keys.count; i++) lexicon_number(&t->lists[TALLY_KEYS], &s->keys.items[i]);
    pb_reader levels = pb_open(s->levels), blocks = pb_open(pb_read_bytes(&levels));
    for (level_piece block; level_next_block(&blocks, &block);) {
        pb_reader cells = pb_open(block.cells);
        for (stored_cell next = {block.to_ns - 1}; tally_decode(&cells, s->signal, s->class_count, &next.cell);) {
            if (!add_cell(t, &s->classes[next.cell.class_number], block.from_ns, next)) return error_no_memory(err);
        }
        if (cells.broken) return piece_malformed(err);
    }
    return !blocks.broken || piece_malformed(err);
}

static int by_class_and_time(const void *left, const void *right) {
    const sample *a = left, *b = right;
    return a->class_number != b->class_number ? COMPARE(a->class_number, b->class_number)
                                              : COMPARE(a->time_ns, b->time_ns);
}

static void add_stored(const sample *s, tally *total, sketch_builder *durations) {
    const tally_cell *cell = &s->stored->cell;
    tally rows = {.count = cell->count};
    if (durations) sketch_builder_add_encoded(durations, tally_decode_latency(cell->latency, s->sampled, &rows));
    tally_add(total, &rows);
}

/* Of the samples from `first` on that share its class and block. Returns the next. */
static const sample *put_cell(tallier *t, level_writer *level, const sample *first, const sample *end,
                              sketch_builder *durations) {
    int64_t end_ns = level_block_end(first->time_ns, level->width_ns), last_ns = 0;
    tally total = {0};
    const sample *s = first;
    do {
        last_ns = MAX(last_ns, s->stored ? s->stored->last_ns : s->time_ns);
        if (s->stored) {
            add_stored(s, &total, durations);
        } else if (durations) {
            tally_add_span(&total, s->duration_ns, s->failed, t->apdex_ns, s->weight);
            sketch_builder_add(durations, sketch_bucket(s->duration_ns), s->weight);
        } else {
            total.count++;
        }
    } while (++s < end && s->class_number == first->class_number && s->time_ns < end_ns);
    level_block *block = level_writer_block(level, first->time_ns, last_ns);
    if (block) tally_encode(block, first->class_number, &total, first->sampled, durations);
    t->levels.failed |= !block;
    return s;
}

void tallier_finish(tallier *t, bool hours_only, const buffer *sections[static TALLY_SECTIONS]) {
    buffer_sort(&t->samples, sizeof(sample), by_class_and_time);
    const sample *samples = BUFFER_ITEMS(&t->samples, sample);
    size_t count = BUFFER_COUNT(&t->samples, sample);
    level_census census = {0};
    for (size_t i = 0; i < count; i++) {
        if (i && samples[i].class_number != samples[i - 1].class_number) level_census_start_group(&census);
        level_census_count(&census, samples[i].time_ns);
    }
    int64_t widths_ns[LEVEL_COUNT] = {HOUR_NS};
    size_t levels = hours_only ? 1 : level_census_choose(&census, ROWS_PER_CELL, widths_ns);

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
    for (size_t i = 0; i < TALLY_LISTS; i++) sections[i] = &t->lists[i].listed;
    sections[TALLY_LEVELS] = &t->levels;
}

/* ---- Reading ---- */

static bool read_classes(tally_summary *s, const slice *sections, arena *memory, error *err) {
    text_list names, classes;
    if (!text_list_read(sections[TALLY_NAMES], memory, &names, err) ||
        !text_list_read(sections[TALLY_CLASSES], memory, &classes, err))
        return false;
    s->classes = ARENA_ARRAY(memory, record, classes.count);
    if (!s->classes) return account_fail(memory->account, err);
    for (; s->class_count < classes.count; s->class_count++) {
        record *like = &s->classes[s->class_count];
        pb_reader r = pb_open(classes.items[s->class_count]);
        like->source = source_list_at(&s->sources, pb_read_varint(&r), &r);
        if (!record_set_traits(like, s->signal, pb_read_varint(&r))) pb_break(&r);
        if (s->signal == SIGNAL_SPANS) {
            like->text = text_list_at(&names, pb_read_varint(&r), &r);
            like->entry = text_list_at(&names, pb_read_varint(&r), &r);
        }
        if (r.broken) return piece_malformed(err);
    }
    return true;
}

bool tally_summary_open(tally_summary *s, db *d, const part *p, arena *memory, error *err) {
    *s = (tally_summary){.signal = (signal_kind)p->lane.signal};
    slice sections[TALLY_SECTIONS];
    if (!piece_unpack(d, p->id, PIECE_SUMMARY, memory, sections, COUNT(sections), err)) return false;
    pb_reader r = pb_open(sections[TALLY_LEVELS]);
    s->apdex_ns = (int64_t)pb_read_varint(&r);
    s->levels = pb_read_raw(&r, pb_left(&r));
    return source_list_read(sections[TALLY_SOURCES], memory, &s->sources, err) &&
           text_list_read(sections[TALLY_KEYS], memory, &s->keys, err) && read_classes(s, sections, memory, err);
}

verdict tally_summary_judge(const tally_summary *s, const part *p, feed *f, span_role role, verdict *of_classes) {
    const filter *asked = f->scan->filter;
    class_judge judge = {.matcher = &f->matcher};
    for (size_t i = 0; i < asked->term_count; i++) {
        class_limits unknown = {text_list_has_key(&s->keys, &s->sources, asked->terms[i]), p->exceptions_max_ns > 0};
        judge.decided[i] = summary_class_decides(asked->terms[i], s->signal, unknown);
    }
    bool seen[VERDICT_YES + 1] = {0};
    for (size_t i = 0; i < s->class_count; i++) {
        of_classes[i] = summary_judge_class(&judge, &s->classes[i], role);
        seen[of_classes[i]] = true;
    }
    return seen[VERDICT_MAYBE] ? VERDICT_MAYBE : seen[VERDICT_YES] ? VERDICT_YES : VERDICT_NO;
}

bool tally_summary_feed(tally_summary *s, slice level, const verdict *of_classes, feed *f, tally_sink *sink,
                        error *err) {
    pb_reader blocks = pb_open(level);
    for (level_piece block; level_next_block(&blocks, &block);) {
        pb_reader cells = pb_open(scan_covers(f->scan, block.from_ns) ? block.cells : SLICE(""));
        for (tally_cell cell = {0}; tally_decode(&cells, s->signal, s->class_count, &cell);) {
            if (of_classes[cell.class_number] != VERDICT_YES) continue;
            record *like = &s->classes[cell.class_number];
            like->time_ns = block.from_ns;
            tally rows = {.count = cell.count};
            slice encoded_sketch =
                sink->role ? tally_decode_latency(cell.latency, like->marks & MARK_SAMPLED, &rows) : SLICE("");
            if (!feed_stored_tally(f, sink, like, rows, encoded_sketch, s->apdex_ns, err)) return false;
        }
        if (cells.broken) return piece_malformed(err);
    }
    return !blocks.broken || piece_malformed(err);
}
