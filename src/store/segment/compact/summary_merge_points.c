/* One metric name at a time, its inputs' runs are joined into runs of hours and days. A run in memory is twenty times
 * its size in a summary, so where a name has too many, its series are taken in several passes. */
#include "store/segment/compact/summary_merge.h"
#include "store/segment/levels.h"
#include "store/segment/write/families.h"
#include "store/summary/downsample_builder.h"

typedef struct {
    draft_series listed;
    size_t weight; /* Of its runs. */
} weighed_series;

typedef struct {
    segment_reader *input;
    slice cells;
    const series *series; /* The family's, as the input numbers them, */
    size_t series_count;
    draft_series *const *listed; /* and as we do. */
} input_block;

/* One of an input's runs. */
typedef struct {
    downsample downsample;
    const draft_series *of;
    size_t order; /* Of arrival. */
} held_downsample;

typedef struct {
    digest *digest;
    table metrics;
    family_list list;
    size_t *next_family; /* For each input. Families are in order of their names. */

    /* Of one name. */
    table series; /* A weighed_series for each id. */
    arena memory;
    buffer blocks;
    size_t downsamples_weight;

    /* Of one pass. */
    size_t first, end; /* Its series. */
    buffer downsamples;
    arena extras;
} point_digest;

static void note_decimals(draft_series *s, double number) {
    int64_t scaled;
    while (s->decimals <= DECIMALS_MAX && !decimal_scale(number, s->decimals, &scaled)) s->decimals++;
}

static size_t downsample_weight(const downsample *r) {
    if (metric_is_number(r->first.series->metric)) return sizeof(held_downsample);
    return sizeof(held_downsample) + 2 * sizeof(point_extra) +
           (r->observed ? sizeof *r->observed + r->observed->buckets.len : 0);
}

static bool survey_downsample(point_digest *p, const downsample *r, draft_series *of) {
    if (!metric_is_number(r->first.series->metric)) {
        of->decimals = DECIMALS_MAX + 1;
    } else if (!downsample_is_markers(r)) {
        const double numbers[] = {point_number(&r->first), point_number(&r->last), r->min, r->max, r->sum};
        for (size_t i = 0; i < COUNT(numbers); i++) note_decimals(of, numbers[i]);
    }
    CONTAINER_OF(of, weighed_series, listed)->weight += downsample_weight(r);
    p->downsamples_weight += downsample_weight(r);
    return true;
}

static bool hold_downsample(point_digest *p, const downsample *r, draft_series *of) {
    if (of->number < p->first || of->number >= p->end) return true;
    held_downsample held = {*r, of, BUFFER_COUNT(&p->downsamples, held_downsample)};
    return downsample_keep(&p->extras, &held.downsample) && BUFFER_PUSH(&p->downsamples, held);
}

/* `visit` fails only without memory. */
static bool each_downsample(point_digest *p, bool (*visit)(point_digest *p, const downsample *r, draft_series *of),
                            error *err) {
    for (size_t i = 0; i < BUFFER_COUNT(&p->blocks, input_block); i++) {
        const input_block *block = &BUFFER_ITEMS(&p->blocks, input_block)[i];
        p->digest->reading = block->input;
        downsample_decoder d = downsample_decoder_open(block->cells, NULL);
        bool ok = true;
        size_t number;
        for (downsample r; ok && downsample_decode(&d, block->series, block->series_count, &number, &r);)
            ok = visit(p, &r, block->listed[number]);
        if (!downsample_decoder_close(&d, err)) return false;
        if (!ok) return error_no_memory(err);
    }
    return true;
}

static bool take_family(point_digest *p, segment_reader *input, const summary_family *family, error *err) {
    family_members members;
    if (!read_family(input, family, &p->memory, &members, err)) return false;
    draft_series **listed = ARENA_ARRAY(&p->memory, draft_series *, family->series_count);
    if (!listed) return error_no_memory(err);
    for (size_t i = 0; i < family->series_count; i++) {
        listed[i] = families_list_series(&p->digest->draft, &p->series, &p->metrics, &members.series[i]);
        if (!listed[i]) return error_no_memory(err);
        listed[i]->points += (uint32_t)members.points[i];
    }
    buffer_clear(&input->pieces);
    if (!levels_read(&input->summary_file, family->levels, HOUR_NS, &p->memory, &input->pieces, err)) return false;
    for (size_t i = 0; i < BUFFER_COUNT(&input->pieces, level_piece); i++) {
        slice cells = BUFFER_ITEMS(&input->pieces, level_piece)[i].cells;
        input_block block = {input, cells, members.series, family->series_count, listed};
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

/* Takes as many of the next series as memory allows into each level. */
static bool make_pass(point_digest *p, downsample_builder *hours, error *err) {
    size_t most = p->digest->draft.writer->memory_bytes / 2;
    p->first = p->end;
    for (size_t weight = 0; p->end < table_count(&p->series) && weight < most; p->end++)
        weight += ((const weighed_series *)table_at(&p->series, p->end))->weight;
    bool ok = each_downsample(p, hold_downsample, err);
    buffer_sort(&p->downsamples, sizeof(held_downsample), by_series);
    if (ok)
        build(hours, BUFFER_ITEMS(&p->downsamples, held_downsample), BUFFER_COUNT(&p->downsamples, held_downsample));
    buffer_clear(&p->downsamples);
    arena_free(&p->extras);
    return ok;
}

static bool write_family(point_digest *p, error *err) {
    draft *d = &p->digest->draft;
    families_sort(&p->series);
    for (uint32_t i = 0; i < table_count(&p->series); i++) ((draft_series *)table_at(&p->series, i))->number = i;
    p->downsamples_weight = p->end = 0;
    bool ok = each_downsample(p, survey_downsample, err);
    p->digest->weight = MAX(p->digest->weight, p->downsamples_weight + 2 * p->memory.size + p->series.memory.size);

    downsample_builder builders[2] = {0}, *days = &builders[0], *hours = &builders[1];
    level_writer_init(&days->level, DAY_NS);
    level_writer_init(&hours->level, HOUR_NS);
    hours->absorbs = true;
    hours->coarser = days;
    while (ok && p->end < table_count(&p->series)) ok = make_pass(p, hours, err);
    buffer levels = {0};
    for (downsample_builder *b = builders; b < builders + COUNT(builders); b++) {
        level_writer_finish(&b->level, &d->summary, PACK_SMALL, &levels);
        ok = ok && (!(b->failed || b->scratch.failed) || error_no_memory(err));
        buffer_free(&b->scratch);
    }
    family_list_add(&p->list, d, &p->series, 0, table_count(&p->series), &levels);
    return ok;
}

/* NULL once the input has no more. */
static const summary_family *next_family(const point_digest *p, size_t input) {
    const summary *s = &p->digest->inputs[input].summary;
    return p->next_family[input] < s->family_count ? &s->families[p->next_family[input]] : NULL;
}

static const slice *next_name(const point_digest *p) {
    const slice *least = NULL;
    for (size_t i = 0; i < p->digest->count; i++) {
        const summary_family *family = next_family(p, i);
        if (family && (!least || slice_compare(family->streams->metric->name, *least) < 0))
            least = &family->streams->metric->name;
    }
    return least;
}

static void forget_name(point_digest *p) {
    table_free(&p->series);
    arena_free(&p->memory);
    buffer_free(&p->blocks);
    buffer_free(&p->downsamples);
}

static bool digest_name(point_digest *p, slice name, error *err) {
    digest *d = p->digest;
    table_init(&p->series, sizeof(weighed_series), NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < d->count; i++) {
        const summary_family *family = next_family(p, i);
        if (!family || !slice_equal(family->streams->metric->name, name)) continue;
        p->next_family[i]++;
        d->reading = &d->inputs[i];
        ok = take_family(p, d->reading, family, err);
    }
    ok = ok && write_family(p, err);
    forget_name(p);
    return ok;
}

/* `listed` has a place for each of the page's series. */
static bool take_page_downsample(point_digest *p, const history_downsample *r, draft_series **listed) {
    const history *page = p->digest->page;
    draft_series *of = families_list_series(&p->digest->draft, &p->series, &p->metrics, r->series);
    if (!of) return false;
    of->points += (uint32_t)history_downsample_points(r);
    listed[r->series - page->series] = of;
    input_block block = {
        .cells = r->encoded, .series = page->series, .series_count = page->series_count, .listed = listed};
    return BUFFER_PUSH(&p->blocks, block);
}

static bool digest_page(point_digest *p, const history *page, error *err) {
    draft_series **listed = ARENA_ARRAY(&p->metrics.memory, draft_series *, page->series_count);
    bool ok = listed || error_no_memory(err);
    for (size_t next = 0; ok && next < page->downsample_count;) {
        table_init(&p->series, sizeof(weighed_series), NULL);
        for (size_t end = history_name_end(page, next); ok && next < end; next++)
            ok = take_page_downsample(p, &page->downsamples[next], listed) || error_no_memory(err);
        ok = ok && write_family(p, err);
        forget_name(p);
    }
    return ok;
}

bool digest_points(digest *d, error *err) {
    for (size_t i = 0; i < d->count; i++) {
        d->reading = &d->inputs[i];
        if (!reader_need_summary(d->reading, err)) return false;
    }
    d->reading = NULL;
    point_digest p = {.digest = d};
    table_init(&p.metrics, sizeof(uint32_t), NULL);
    p.next_family = ARENA_ARRAY(&p.metrics.memory, size_t, d->count);
    bool ok = p.next_family || error_no_memory(err);
    for (const slice *name; ok && (name = next_name(&p));) ok = digest_name(&p, *name, err);
    if (ok && d->page) ok = digest_page(&p, d->page, err);
    family_list_finish(&p.list, &d->draft);
    table_free(&p.metrics);
    return ok;
}
