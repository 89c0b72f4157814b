/* Encodes the rows and the summary of a part of metric points. */
#include "store/sqlite/part/points.h"
#include "store/summary/decimal.h"
#include "store/summary/downsample_builder.h"

/* A level is kept if its downsamples stand for this many points on average. */
#define POINTS_PER_DOWNSAMPLE 12
/* About what a point's numbers take, and what a reader keeps for each series. */
#define POINT_WEIGHT 16
#define SERIES_WEIGHT (sizeof(series) + sizeof(series_totals))

typedef struct encoder_series {
    const series *last;      /* The series as the point that arrived last described it. */
    uint64_t number;         /* Its index in the encoder's table. */
    uint64_t source, metric; /* These are numbers in the dictionaries. */
    uint64_t points, arrival;
    uint64_t decimals; /* How many its values need. It is past DECIMALS_MAX if they are not short decimals. */
} encoder_series;

/* A point, or a downsample of a stored summary. */
typedef struct {
    uint32_t series;
    uint32_t order; /* Its place among the items as they were added, which makes the sort stable. */
    point point;
    const downsample *stored; /* Unless this is NULL, the item stands for that, and `point` is its first. */
} item;

void point_encoder_init(point_encoder *e) {
    memset(e, 0, sizeof *e);
    part_dictionary_init(&e->sources);
    part_dictionary_init(&e->metrics);
    table_init(&e->series, sizeof(encoder_series), NULL);
}

void point_encoder_free(point_encoder *e) {
    part_dictionary_free(&e->sources);
    part_dictionary_free(&e->metrics);
    table_free(&e->series);
    buffer_free(&e->items);
    buffer_free(&e->series_section);
    for (size_t i = 0; i < POINT_FIELDS; i++) buffer_free(&e->fields[i]);
    buffer_free(&e->levels);
}

/* Returns NULL, and marks the encoder as failed, if there is no memory. */
static encoder_series *find_or_add_series(point_encoder *e, const series *of, uint64_t arrival) {
    encoder_series *entry = e->recent;
    if (!entry || entry->last != of) {
        bool added;
        entry = table_upsert(&e->series, SLICE_OF_OBJECT(of->id), &added);
        e->recent = entry;
        e->items.failed |= !entry;
        if (!entry) return NULL;
        if (added) {
            entry->number = table_count(&e->series) - 1;
            entry->source = part_dictionary_number(&e->sources, &of->source->encoded);
            entry->decimals = metric_is_number(of->metric) ? 0 : DECIMALS_MAX + 1;
            e->weight += SERIES_WEIGHT + of->attributes.len;
        }
        if (arrival >= entry->arrival) {
            entry->last = of;
            entry->metric = part_dictionary_number(&e->metrics, &of->metric->encoded);
        }
    }
    entry->arrival = MAX(entry->arrival, arrival);
    return entry;
}

static void widen_decimals(encoder_series *entry, double number) {
    int64_t scaled;
    while (entry->decimals <= DECIMALS_MAX && !decimal_scale(number, (unsigned)entry->decimals, &scaled))
        entry->decimals++;
}

static void push_item(point_encoder *e, const encoder_series *entry, point p, const downsample *stored) {
    item next = {
        .series = (uint32_t)entry->number,
        .order = (uint32_t)BUFFER_COUNT(&e->items, item),
        .point = p,
        .stored = stored,
    };
    BUFFER_PUSH(&e->items, next);
}

void point_encoder_add(point_encoder *e, const point *p, uint64_t arrival) {
    encoder_series *entry = find_or_add_series(e, p->series, arrival);
    if (!entry) return;
    entry->points++;
    if (p->value.type == VALUE_DOUBLE) widen_decimals(entry, p->value.real);
    point copy = *p;
    e->weight += POINT_WEIGHT;
    if (p->extra) {
        copy.extra = arena_dup(&e->series.memory, p->extra, sizeof *p->extra);
        e->items.failed |= !copy.extra;
        e->weight += p->extra->buckets.len + p->extra->exemplars.len;
    }
    push_item(e, entry, copy, NULL);
}

/* Copies a downsample that a decoder has just given. Returns false if there is no memory. */
static bool add_downsample(point_encoder *e, const series *of, downsample *d) {
    encoder_series *entry = find_or_add_series(e, of, 0);
    if (!entry || !downsample_keep(&e->series.memory, d)) return false;
    const downsample *copy = arena_dup(&e->series.memory, d, sizeof *d);
    if (!copy) return false;
    if (!downsample_is_markers(d)) {
        const double numbers[] = {point_number(&d->first), point_number(&d->last), d->min, d->max, d->sum};
        for (size_t i = 0; i < COUNT(numbers); i++) widen_decimals(entry, numbers[i]);
    }
    push_item(e, entry, d->first, copy);
    return true;
}

static bool add_downsamples(point_encoder *e, const series_list *list, slice cells, error *err) {
    downsample_decoder decoder = downsample_decoder_open(cells, NULL);
    bool ok = true;
    size_t number;
    for (downsample d; ok && downsample_decode(&decoder, list->items, list->count, &number, &d);)
        ok = add_downsample(e, &list->items[number], &d);
    if (!downsample_decoder_close(&decoder, err)) return false;
    if (!ok) return error_no_memory(err);
    return true;
}

/* Adds the downsamples of the first of the levels. */
static bool add_level(point_encoder *e, const series_list *list, slice levels, error *err) {
    pb_reader all = pb_open(levels), blocks = pb_open(pb_read_bytes(&all));
    for (level_piece block; level_next_block(&blocks, &block);) {
        if (!add_downsamples(e, list, block.cells, err)) return false;
    }
    if (blocks.broken) return blob_malformed(err);
    return true;
}

bool point_encoder_add_summary(point_encoder *e, const series_list *list, slice levels, error *err) {
    for (size_t i = 0; i < list->count; i++) {
        encoder_series *entry = find_or_add_series(e, &list->items[i], list->totals[i].arrival);
        if (entry) entry->points += list->totals[i].points;
    }
    return add_level(e, list, levels, err);
}

bool point_encoder_add_history(point_encoder *e, const history *page, const history_downsample *added, error *err) {
    encoder_series *entry = find_or_add_series(e, added->series, 0);
    if (entry) entry->points += history_downsample_points(added);
    return add_downsamples(e, &(series_list){.items = page->series, .count = page->series_count}, added->encoded, err);
}

size_t point_encoder_weight(const point_encoder *e) {
    return e->weight + e->sources.section.len + e->metrics.section.len;
}

static int by_series_and_time(const void *left, const void *right) {
    const item *a = left, *b = right;
    if (a->series != b->series) return COMPARE(a->series, b->series);
    if (a->point.time_ns != b->point.time_ns) return COMPARE(a->point.time_ns, b->point.time_ns);
    return COMPARE(a->order, b->order);
}

void point_encoder_finish(point_encoder *e) {
    buffer_sort(&e->items, sizeof(item), by_series_and_time);
    pb_write_varint(&e->series_section, table_count(&e->series));
    uint64_t arrival = 0;
    for (size_t i = 0; i < table_count(&e->series); i++) {
        const encoder_series *entry = table_at(&e->series, i);
        pb_write_varint(&e->series_section, entry->source);
        pb_write_varint(&e->series_section, entry->metric);
        pb_write_bytes(&e->series_section, entry->last->attributes);
        pb_write_varint(&e->series_section, entry->points);
        pb_write_varint(&e->series_section, pb_zigzag((int64_t)(entry->arrival - arrival)));
        arrival = entry->arrival;
    }
    e->series_section.failed |= e->items.failed;
}

static void list_sections(const point_encoder *e, const buffer **sections) {
    sections[POINT_SOURCES] = &e->sources.section;
    sections[POINT_METRICS] = &e->metrics.section;
    sections[POINT_SERIES] = &e->series_section;
}

/* Writes a value, and returns its form. */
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

void point_encoder_rows(point_encoder *e, const buffer *sections[static POINT_SECTIONS]) {
    buffer *f = e->fields;
    int64_t time_ns = 0, start_ns = 0, scaled = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&e->items, item); i++) {
        const item *next = &BUFFER_ITEMS(&e->items, item)[i];
        const point *p = &next->point;
        const encoder_series *entry = table_at(&e->series, next->series);
        nanos_write(&f[POINT_TIMES], p->time_ns - time_ns);
        nanos_write(&f[POINT_STARTS], wrapping_subtract(p->start_ns, start_ns));
        time_ns = p->time_ns;
        start_ns = p->start_ns;
        unsigned form = put_value(f, p->value, (unsigned)entry->decimals, &scaled);
        pb_write_varint(&f[POINT_FORMS], form | (p->extra ? POINT_FORM_HAS_EXTRA : 0));
        if (!p->extra) continue;
        pb_write_varint(&f[POINT_EXTRAS], p->extra->flags);
        pb_write_varint(&f[POINT_EXTRAS], p->extra->count);
        pb_write_bytes(&f[POINT_EXTRAS], p->extra->buckets);
        pb_write_bytes(&f[POINT_EXTRAS], p->extra->exemplars);
    }
    list_sections(e, sections);
    for (size_t i = 0; i < POINT_FIELDS; i++) sections[POINT_LISTS + i] = &f[i];
}

/* Appends a level that is made of the stored downsamples if `of_downsamples` is set, and otherwise of the points. */
static void write_level(const point_encoder *e, int64_t width_ns, bool of_downsamples, buffer *levels) {
    const item *items = BUFFER_ITEMS(&e->items, item);
    downsample_builder b = {.absorbs = of_downsamples};
    level_writer_init(&b.level, width_ns);
    for (size_t i = 0, count = BUFFER_COUNT(&e->items, item); i < count; i++) {
        b.number = items[i].series;
        b.decimals = (unsigned)((const encoder_series *)table_at(&e->series, b.number))->decimals;
        if (of_downsamples && items[i].stored) downsample_builder_add(&b, items[i].stored);
        if (!of_downsamples && !items[i].stored) downsample_builder_add_point(&b, &items[i].point);
        if (i + 1 == count || items[i + 1].series != items[i].series) downsample_builder_end_series(&b);
    }
    part_levels_append(&b.level, levels);
    levels->failed |= b.failed || b.scratch.failed;
    buffer_free(&b.scratch);
}

/* The points become downsamples before they are joined with the stored ones. If they were joined one by one, a reset
 * of a counter among them could be hidden. */
static void write_hours(point_encoder *e) {
    size_t count = table_count(&e->series);
    series_list own = {.items = ARENA_ARRAY(&e->series.memory, series, count), .count = count};
    if (!own.items) {
        e->levels.failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const encoder_series *entry = table_at(&e->series, i);
        own.items[i] = *entry->last;
    }
    buffer fresh = {0};
    write_level(e, HOUR_NS, false, &fresh);
    if (fresh.failed || !add_level(e, &own, buffer_slice(&fresh), &(error){0})) e->levels.failed = true;
    buffer_sort(&e->items, sizeof(item), by_series_and_time);
    write_level(e, HOUR_NS, true, &e->levels);
    e->levels.failed |= e->items.failed;
    buffer_free(&fresh);
}

static void write_levels_that_pay(point_encoder *e) {
    const item *items = BUFFER_ITEMS(&e->items, item);
    level_planner planner = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&e->items, item); i++) {
        if (i && items[i].series != items[i - 1].series) level_planner_start_group(&planner);
        level_planner_count(&planner, items[i].point.time_ns);
    }
    /* Where even the level of hours would not pay, the rows are as quick to read. */
    if (planner.cells[LEVEL_OF_HOURS] * POINTS_PER_DOWNSAMPLE > planner.rows) return;
    int64_t widths_ns[LEVEL_COUNT];
    size_t levels = level_planner_choose(&planner, POINTS_PER_DOWNSAMPLE, widths_ns);
    for (size_t i = 0; i < levels; i++) write_level(e, widths_ns[i], false, &e->levels);
}

void point_encoder_summary(point_encoder *e, bool hours_only, const buffer *sections[static DOWNSAMPLE_SECTIONS]) {
    if (hours_only) {
        write_hours(e);
    } else {
        write_levels_that_pay(e);
    }
    list_sections(e, sections);
    sections[DOWNSAMPLE_LEVELS] = &e->levels;
}
