#include "store/sqlite/part/points.h"
#include "store/summary/decimal.h"
#include "store/summary/downsample_builder.h"

/* A level is kept if its runs stand for this many points on average. */
#define POINTS_PER_DOWNSAMPLE 12
/* About what a point's numbers take, and what a reader keeps for each series. */
#define POINT_WEIGHT 16
#define SERIES_WEIGHT (sizeof(series) + sizeof(struct series_totals))

typedef struct encoder_series {
    const series *last; /* As its last point described it. */
    uint64_t number, source, metric;
    uint64_t points, arrival;
    uint64_t decimals; /* Past DECIMALS_MAX if its values are no short decimals. */
} encoder_series;

typedef struct {
    uint32_t series, order;
    point point;
    const downsample *stored; /* Unless this is NULL, the item stands for that, which starts with the point. */
} item;

void point_encoder_init(point_encoder *s) {
    memset(s, 0, sizeof *s);
    part_dictionary_init(&s->sources);
    part_dictionary_init(&s->metrics);
    table_init(&s->series, sizeof(encoder_series), NULL);
}

void point_encoder_free(point_encoder *s) {
    part_dictionary_free(&s->sources);
    part_dictionary_free(&s->metrics);
    table_free(&s->series);
    buffer_free(&s->items);
    buffer_free(&s->listed);
    for (size_t i = 0; i < POINT_FIELDS; i++) buffer_free(&s->fields[i]);
    buffer_free(&s->levels);
}

static encoder_series *gather(point_encoder *s, const series *of, uint64_t arrival) {
    encoder_series *g = s->recent;
    if (!g || g->last != of) {
        bool added;
        g = s->recent = table_upsert(&s->series, SLICE_OF_OBJECT(of->id), &added);
        s->items.failed |= !g;
        if (!g) return NULL;
        if (added) {
            g->number = table_count(&s->series) - 1;
            g->source = part_dictionary_number(&s->sources, &of->source->encoded);
            g->decimals = metric_is_number(of->metric) ? 0 : DECIMALS_MAX + 1;
            s->weight += SERIES_WEIGHT + of->attributes.len;
        }
        if (arrival >= g->arrival) {
            g->last = of;
            g->metric = part_dictionary_number(&s->metrics, &of->metric->encoded);
        }
    }
    g->arrival = MAX(g->arrival, arrival);
    return g;
}

static void note_decimals(encoder_series *g, double number) {
    int64_t scaled;
    while (g->decimals <= DECIMALS_MAX && !decimal_scale(number, (unsigned)g->decimals, &scaled)) g->decimals++;
}

static void push_item(point_encoder *s, const encoder_series *g, point p, const downsample *stored) {
    item next = {(uint32_t)g->number, (uint32_t)BUFFER_COUNT(&s->items, item), p, stored};
    BUFFER_PUSH(&s->items, next);
}

void point_encoder_add(point_encoder *s, const point *p, uint64_t arrival) {
    encoder_series *g = gather(s, p->series, arrival);
    if (!g) return;
    g->points++;
    if (p->value.type == VALUE_DOUBLE) note_decimals(g, p->value.real);
    point copy = *p;
    s->weight += POINT_WEIGHT;
    if (p->extra) {
        copy.extra = arena_dup(&s->series.memory, p->extra, sizeof *p->extra);
        s->items.failed |= !copy.extra;
        s->weight += p->extra->buckets.len + p->extra->exemplars.len;
    }
    push_item(s, g, copy, NULL);
}

static bool add_downsamples(point_encoder *s, const series_list *list, slice cells, error *err) {
    downsample_decoder d = downsample_decoder_open(cells, NULL);
    bool ok = true;
    size_t number;
    for (downsample r; ok && downsample_decode(&d, list->items, list->count, &number, &r);) {
        encoder_series *g = gather(s, &list->items[number], 0);
        const downsample *kept =
            g && downsample_keep(&s->series.memory, &r) ? arena_dup(&s->series.memory, &r, sizeof r) : NULL;
        ok = kept != NULL;
        const double numbers[] = {point_number(&r.first), point_number(&r.last), r.min, r.max, r.sum};
        for (size_t i = 0; ok && !downsample_is_markers(&r) && i < COUNT(numbers); i++) note_decimals(g, numbers[i]);
        if (ok) push_item(s, g, r.first, kept);
    }
    return downsample_decoder_close(&d, err) && (ok || error_no_memory(err));
}

/* The first of the levels. */
static bool add_level(point_encoder *s, const series_list *list, slice levels, error *err) {
    pb_reader all = pb_open(levels), blocks = pb_open(pb_read_bytes(&all));
    for (level_piece block; level_next_block(&blocks, &block);) {
        if (!add_downsamples(s, list, block.cells, err)) return false;
    }
    return !blocks.broken || blob_malformed(err);
}

bool point_encoder_add_summary(point_encoder *s, const series_list *list, slice levels, error *err) {
    for (size_t i = 0; i < list->count; i++) {
        encoder_series *g = gather(s, &list->items[i], list->facts[i].arrival);
        if (g) g->points += list->facts[i].points;
    }
    return add_level(s, list, levels, err);
}

bool point_encoder_add_history(point_encoder *s, const history *page, const history_downsample *r, error *err) {
    encoder_series *g = gather(s, r->series, 0);
    if (g) g->points += history_downsample_points(r);
    return add_downsamples(s, &(series_list){.items = page->series, .count = page->series_count}, r->encoded, err);
}

size_t point_encoder_weight(const point_encoder *s) {
    return s->weight + s->sources.listed.len + s->metrics.listed.len;
}

static int by_series_and_time(const void *left, const void *right) {
    const item *a = left, *b = right;
    if (a->series != b->series) return COMPARE(a->series, b->series);
    return a->point.time_ns != b->point.time_ns ? COMPARE(a->point.time_ns, b->point.time_ns)
                                                : COMPARE(a->order, b->order);
}

void point_encoder_finish(point_encoder *s) {
    buffer_sort(&s->items, sizeof(item), by_series_and_time);
    pb_write_varint(&s->listed, table_count(&s->series));
    uint64_t arrival = 0;
    for (size_t i = 0; i < table_count(&s->series); i++) {
        const encoder_series *g = table_at(&s->series, i);
        pb_write_varint(&s->listed, g->source);
        pb_write_varint(&s->listed, g->metric);
        pb_write_bytes(&s->listed, g->last->attributes);
        pb_write_varint(&s->listed, g->points);
        pb_write_varint(&s->listed, pb_zigzag((int64_t)(g->arrival - arrival)));
        arrival = g->arrival;
    }
    s->listed.failed |= s->items.failed;
}

static void give_lists(const point_encoder *s, const buffer **sections) {
    sections[POINT_SOURCES] = &s->sources.listed;
    sections[POINT_METRICS] = &s->metrics.listed;
    sections[POINT_SERIES] = &s->listed;
}

/* Returns its form. */
static unsigned put_value(buffer *fields, value v, unsigned decimals, int64_t *previous) {
    int64_t scaled = v.integer;
    if (v.type == VALUE_EMPTY) return POINT_FORM_EMPTY;
    if (v.type == VALUE_DOUBLE && (decimals > DECIMALS_MAX || !decimal_scale(v.real, decimals, &scaled))) {
        BUFFER_PUSH(&fields[POINT_DOUBLES], v.real);
        return POINT_FORM_DOUBLE;
    }
    pb_write_varint(&fields[POINT_SCALED], pb_zigzag(wrapping_subtract(scaled, *previous)));
    *previous = scaled;
    return v.type == VALUE_INT ? POINT_FORM_INT : decimals;
}

void point_encoder_rows(point_encoder *s, const buffer *sections[static POINT_SECTIONS]) {
    buffer *f = s->fields;
    int64_t time_ns = 0, start_ns = 0, scaled = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&s->items, item); i++) {
        const item *next = &BUFFER_ITEMS(&s->items, item)[i];
        const point *p = &next->point;
        const encoder_series *g = table_at(&s->series, next->series);
        nanos_write(&f[POINT_TIMES], p->time_ns - time_ns);
        nanos_write(&f[POINT_STARTS], wrapping_subtract(p->start_ns, start_ns));
        time_ns = p->time_ns;
        start_ns = p->start_ns;
        unsigned form = put_value(f, p->value, (unsigned)g->decimals, &scaled);
        pb_write_varint(&f[POINT_FORMS], form | (p->extra ? POINT_FORM_HAS_EXTRA : 0));
        if (!p->extra) continue;
        pb_write_varint(&f[POINT_EXTRAS], p->extra->flags);
        pb_write_varint(&f[POINT_EXTRAS], p->extra->count);
        pb_write_bytes(&f[POINT_EXTRAS], p->extra->buckets);
        pb_write_bytes(&f[POINT_EXTRAS], p->extra->exemplars);
    }
    give_lists(s, sections);
    for (size_t i = 0; i < POINT_FIELDS; i++) sections[POINT_LISTS + i] = &f[i];
}

/* Of the points, or else of the stored runs. */
static void write_level(const point_encoder *s, int64_t width_ns, bool of_downsamples, buffer *levels) {
    const item *items = BUFFER_ITEMS(&s->items, item);
    downsample_builder b = {.absorbs = of_downsamples};
    level_writer_init(&b.level, width_ns);
    for (size_t i = 0, count = BUFFER_COUNT(&s->items, item); i < count; i++) {
        b.number = items[i].series;
        b.decimals = (unsigned)((const encoder_series *)table_at(&s->series, b.number))->decimals;
        if (of_downsamples && items[i].stored) downsample_builder_add(&b, items[i].stored);
        if (!of_downsamples && !items[i].stored) downsample_builder_add_point(&b, &items[i].point);
        if (i + 1 == count || items[i + 1].series != items[i].series) downsample_builder_end_series(&b);
    }
    level_append(&b.level, levels);
    levels->failed |= b.failed || b.scratch.failed;
    buffer_free(&b.scratch);
}

/* The points become runs before they meet the stored ones. Joined one by one, they could hide a reset among them. */
static void write_hours(point_encoder *s) {
    series_list own = {ARENA_ARRAY(&s->series.memory, series, table_count(&s->series)), NULL, table_count(&s->series)};
    for (size_t i = 0; own.items && i < own.count; i++)
        own.items[i] = *((encoder_series *)table_at(&s->series, i))->last;
    buffer fresh = {0};
    write_level(s, HOUR_NS, false, &fresh);
    s->levels.failed |= !own.items || fresh.failed || !add_level(s, &own, buffer_slice(&fresh), &(error){0});
    buffer_sort(&s->items, sizeof(item), by_series_and_time);
    write_level(s, HOUR_NS, true, &s->levels);
    s->levels.failed |= s->items.failed;
    buffer_free(&fresh);
}

void point_encoder_summary(point_encoder *s, bool hours_only, const buffer *sections[static DOWNSAMPLE_SECTIONS]) {
    const item *items = BUFFER_ITEMS(&s->items, item);
    level_planner census = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&s->items, item); i++) {
        if (i && items[i].series != items[i - 1].series) level_planner_start_group(&census);
        level_planner_count(&census, items[i].point.time_ns);
    }
    /* Where even the coarsest level would not pay, the rows are as quick to read. */
    int64_t widths_ns[LEVEL_COUNT];
    bool pays = !hours_only && census.cells[LEVEL_OF_HOURS] * POINTS_PER_DOWNSAMPLE <= census.rows;
    size_t levels = pays ? level_planner_choose(&census, POINTS_PER_DOWNSAMPLE, widths_ns) : 0;
    for (size_t i = 0; i < levels; i++) write_level(s, widths_ns[i], false, &s->levels);
    if (hours_only) write_hours(s);
    give_lists(s, sections);
    sections[DOWNSAMPLE_LEVELS] = &s->levels;
}
