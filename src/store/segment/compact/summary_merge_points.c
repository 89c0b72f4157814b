/* Merges the summaries of metrics. One metric name at a time, the inputs' downsamples are joined into downsamples of
 * hours and of days. A downsample in memory is twenty times its size in a summary, so where a name has too many, its
 * series are taken in several passes. */
#include "store/segment/compact/summary_merge.h"
#include "store/segment/write/families.h"
#include "store/segment/write/levels.h"
#include "store/summary/downsample_builder.h"

typedef struct {
    listed_series listed;
    size_t bytes; /* The memory that its downsamples take. */
} merged_series;

/* One block of an input's level, or one downsample of a page. */
typedef struct {
    segment_reader *input; /* NULL for a page. */
    slice cells;
    const series *series; /* The series that its cells refer to by number. */
    size_t series_count;
    listed_series *const *listed; /* What each of those is in the result. */
} input_block;

typedef struct {
    downsample downsample;
    const listed_series *of;
    size_t order; /* Its place in the order of arrival. */
} held_downsample;

typedef struct {
    summary_merge *merge;
    table metrics; /* The number of each encoded metric. */
    family_list list;
    size_t *next_family; /* How far each input has been merged. Its families are in order of their names. */

    /* The family that is being merged. */
    table series; /* A merged_series for each id. */
    arena memory;
    buffer blocks;
    size_t downsample_bytes;

    /* The current pass over it. */
    size_t first, end; /* The numbers of the series that the pass takes. */
    buffer downsamples;
    arena extras;
} point_merge;

static void widen_decimals(listed_series *s, double number) {
    int64_t scaled;
    while (s->decimals <= DECIMALS_MAX && !decimal_scale(number, s->decimals, &scaled)) s->decimals++;
}

static size_t held_bytes(const downsample *next) {
    if (metric_is_number(next->first.series->metric)) return sizeof(held_downsample);
    return sizeof(held_downsample) + 2 * sizeof(point_extra) +
           (next->observed ? sizeof *next->observed + next->observed->buckets.len : 0);
}

/* Finds the decimals that a series needs, and the memory that its downsamples will take. */
static bool measure_downsample(point_merge *p, const downsample *next, listed_series *of) {
    if (!metric_is_number(next->first.series->metric)) {
        of->decimals = DECIMALS_MAX + 1;
    } else if (!downsample_is_markers(next)) {
        const double numbers[] = {point_number(&next->first), point_number(&next->last), next->min, next->max,
                                  next->sum};
        for (size_t i = 0; i < COUNT(numbers); i++) widen_decimals(of, numbers[i]);
    }
    CONTAINER_OF(of, merged_series, listed)->bytes += held_bytes(next);
    p->downsample_bytes += held_bytes(next);
    return true;
}

static bool hold_downsample(point_merge *p, const downsample *next, listed_series *of) {
    if (of->number < p->first || of->number >= p->end) return true;
    held_downsample held = {.downsample = *next, .of = of, .order = BUFFER_COUNT(&p->downsamples, held_downsample)};
    return downsample_keep(&p->extras, &held.downsample) && BUFFER_PUSH(&p->downsamples, held);
}

/* Decodes all of the family's blocks. `visit` fails only without memory. */
static bool each_downsample(point_merge *p, bool (*visit)(point_merge *p, const downsample *next, listed_series *of),
                            error *err) {
    for (size_t i = 0; i < BUFFER_COUNT(&p->blocks, input_block); i++) {
        const input_block *block = &BUFFER_ITEMS(&p->blocks, input_block)[i];
        p->merge->current = block->input;
        downsample_decoder d = downsample_decoder_open(block->cells, NULL);
        bool ok = true;
        size_t number;
        for (downsample next; ok && downsample_decode(&d, block->series, block->series_count, &number, &next);)
            ok = visit(p, &next, block->listed[number]);
        if (!downsample_decoder_close(&d, err)) return false;
        if (!ok) return error_no_memory(err);
    }
    return true;
}

static bool add_family(point_merge *p, segment_reader *input, const summary_family *family, error *err) {
    family_members members;
    if (!segment_read_family(input, family, &p->memory, &members, err)) return false;
    listed_series **listed = ARENA_ARRAY(&p->memory, listed_series *, family->series_count);
    if (!listed) return error_no_memory(err);
    for (size_t i = 0; i < family->series_count; i++) {
        listed[i] = families_list_series(&p->merge->summary, &p->series, &p->metrics, &members.series[i]);
        if (!listed[i]) return error_no_memory(err);
        listed[i]->points += (uint32_t)members.points[i];
    }
    const level_piece *pieces;
    size_t count;
    if (!segment_read_level(input, family->levels, HOUR_NS, &p->memory, &pieces, &count, err)) return false;
    for (size_t i = 0; i < count; i++) {
        input_block block = {.input = input,
                             .cells = pieces[i].cells,
                             .series = members.series,
                             .series_count = family->series_count,
                             .listed = listed};
        BUFFER_PUSH(&p->blocks, block);
    }
    return buffer_ok(&p->blocks, err);
}

static int by_series(const void *left, const void *right) {
    const held_downsample *a = left, *b = right;
    if (a->of != b->of) return COMPARE(a->of->number, b->of->number);
    int order = COMPARE(a->downsample.first.time_ns, b->downsample.first.time_ns);
    return order ? order : COMPARE(a->order, b->order);
}

/* Adds downsamples that are sorted by series and time to the level of hours, which passes them on to that of days. */
static void build(downsample_builder *hours, const held_downsample *downsamples, size_t count) {
    downsample_builder *days = hours->coarser;
    for (size_t i = 0; i < count; i++) {
        days->number = hours->number = downsamples[i].of->number;
        days->decimals = hours->decimals = downsamples[i].of->decimals;
        downsample_builder_add(hours, &downsamples[i].downsample);
        if (i + 1 < count && downsamples[i + 1].of == downsamples[i].of) continue;
        downsample_builder_end_series(hours);
        downsample_builder_end_series(days);
    }
}

/* Adds as many of the next series to both levels as memory allows. */
static bool make_pass(point_merge *p, downsample_builder *hours, error *err) {
    size_t most = p->merge->memory_bytes / 2;
    p->first = p->end;
    for (size_t bytes = 0; p->end < table_count(&p->series) && bytes < most; p->end++)
        bytes += ((const merged_series *)table_at(&p->series, p->end))->bytes;
    bool ok = each_downsample(p, hold_downsample, err);
    buffer_sort(&p->downsamples, sizeof(held_downsample), by_series);
    if (ok)
        build(hours, BUFFER_ITEMS(&p->downsamples, held_downsample), BUFFER_COUNT(&p->downsamples, held_downsample));
    buffer_clear(&p->downsamples);
    arena_free(&p->extras);
    return ok;
}

static bool write_family(point_merge *p, error *err) {
    summary_writer *to = &p->merge->summary;
    families_sort(&p->series);
    for (uint32_t i = 0; i < table_count(&p->series); i++) ((listed_series *)table_at(&p->series, i))->number = i;
    p->downsample_bytes = p->end = 0;
    bool ok = each_downsample(p, measure_downsample, err);
    p->merge->merge_bytes =
        MAX(p->merge->merge_bytes, p->downsample_bytes + 2 * p->memory.size + p->series.memory.size);

    downsample_builder builders[2] = {0};
    downsample_builder *days = &builders[0], *hours = &builders[1];
    level_writer_init(&days->level, DAY_NS);
    level_writer_init(&hours->level, HOUR_NS);
    hours->absorbs = true;
    hours->coarser = days;
    while (ok && p->end < table_count(&p->series)) ok = make_pass(p, hours, err);
    buffer levels = {0};
    for (downsample_builder *b = builders; b < builders + COUNT(builders); b++) {
        levels_put(to, &b->level, PACK_SMALL, &levels);
        if (ok && (b->failed || b->scratch.failed)) ok = error_no_memory(err);
        buffer_free(&b->scratch);
    }
    family_list_add(&p->list, to, &p->series, 0, table_count(&p->series), &levels);
    return ok;
}

/* Returns NULL once the input has no more. */
static const summary_family *next_family(const point_merge *p, size_t input) {
    const summary *s = segment_reader_summary(p->merge->readers[input]);
    return p->next_family[input] < s->family_count ? &s->families[p->next_family[input]] : NULL;
}

/* Returns the first name that any input has left, or NULL. */
static const slice *next_name(const point_merge *p) {
    const slice *least = NULL;
    for (size_t i = 0; i < p->merge->count; i++) {
        const summary_family *family = next_family(p, i);
        if (family && (!least || slice_compare(family->streams->metric->name, *least) < 0))
            least = &family->streams->metric->name;
    }
    return least;
}

static void free_family(point_merge *p) {
    table_free(&p->series);
    arena_free(&p->memory);
    buffer_free(&p->blocks);
    buffer_free(&p->downsamples);
}

static bool merge_family(point_merge *p, slice name, error *err) {
    summary_merge *m = p->merge;
    table_init(&p->series, sizeof(merged_series), NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < m->count; i++) {
        const summary_family *family = next_family(p, i);
        if (!family || !slice_equal(family->streams->metric->name, name)) continue;
        p->next_family[i]++;
        m->current = m->readers[i];
        ok = add_family(p, m->current, family, err);
    }
    if (ok) ok = write_family(p, err);
    free_family(p);
    return ok;
}

static bool merge_inputs(point_merge *p, error *err) {
    summary_merge *m = p->merge;
    for (size_t i = 0; i < m->count; i++) {
        m->current = m->readers[i];
        if (!segment_reader_open_summary(m->current, err)) return false;
    }
    m->current = NULL;
    p->next_family = ARENA_ARRAY(&p->metrics.memory, size_t, m->count);
    if (!p->next_family) return error_no_memory(err);
    for (const slice *name = next_name(p); name; name = next_name(p)) {
        if (!merge_family(p, *name, err)) return false;
    }
    return true;
}

/* `listed` has a place for each of the page's series. */
static bool add_page_downsample(point_merge *p, const history_downsample *next, listed_series **listed) {
    const history *page = p->merge->page;
    listed_series *of = families_list_series(&p->merge->summary, &p->series, &p->metrics, next->series);
    if (!of) return false;
    of->points += (uint32_t)history_downsample_points(next);
    listed[next->series - page->series] = of;
    input_block block = {
        .cells = next->encoded, .series = page->series, .series_count = page->series_count, .listed = listed};
    return BUFFER_PUSH(&p->blocks, block);
}

/* Writes the family that has the page's downsamples from `first` to `end`. */
static bool merge_page_family(point_merge *p, size_t first, size_t end, listed_series **listed, error *err) {
    for (size_t i = first; i < end; i++) {
        if (!add_page_downsample(p, &p->merge->page->downsamples[i], listed)) return error_no_memory(err);
    }
    return write_family(p, err);
}

static bool merge_page(point_merge *p, const history *page, error *err) {
    listed_series **listed = ARENA_ARRAY(&p->metrics.memory, listed_series *, page->series_count);
    if (!listed) return error_no_memory(err);
    for (size_t first = 0, end; first < page->downsample_count; first = end) {
        end = history_name_end(page, first);
        table_init(&p->series, sizeof(merged_series), NULL);
        bool ok = merge_page_family(p, first, end, listed, err);
        free_family(p);
        if (!ok) return false;
    }
    return true;
}

bool summary_merge_points(summary_merge *m, error *err) {
    point_merge p = {.merge = m};
    table_init(&p.metrics, sizeof(uint32_t), NULL);
    bool ok = m->page ? merge_page(&p, m->page, err) : merge_inputs(&p, err);
    family_list_finish(&p.list, &m->summary);
    table_free(&p.metrics);
    return ok;
}
