/* Decodes the rows and the summary of a part of metric points. */
#include "store/sqlite/part/points.h"
#include "store/summary/decimal.h"

_Static_assert(POINT_FORM_INT == DECIMALS_MAX + 1, "scaled doubles have the forms before it");

static bool read_series(series_list *list, const slice *sections, arena *memory, error *err) {
    source_list sources;
    text_list encoded;
    if (!source_list_read(sections[POINT_SOURCES], memory, &sources, err) ||
        !text_list_read(sections[POINT_METRICS], memory, &encoded, err))
        return false;
    pb_reader r = pb_open(sections[POINT_SERIES]);
    size_t count = pb_read_varint(&r);
    if (count > pb_left(&r)) return blob_malformed(err);
    metric *metrics = ARENA_ARRAY(memory, metric, encoded.count);
    list->items = ARENA_ARRAY(memory, series, count);
    list->totals = ARENA_ARRAY(memory, series_totals, count);
    list->count = count;
    if (!metrics || !list->items || !list->totals) return account_fail(memory->account, err);
    for (size_t i = 0; i < encoded.count; i++) metric_init(&metrics[i], encoded.items[i]);

    hash128 metric_id = {0};
    uint64_t arrival = 0;
    for (size_t i = 0; i < count; i++) {
        series *s = &list->items[i];
        s->source = source_list_at(&sources, pb_read_varint(&r), &r);
        uint64_t metric_index = pb_read_varint(&r) - 1;
        s->attributes = pb_read_bytes(&r);
        list->totals[i].points = pb_read_varint(&r);
        arrival += (uint64_t)pb_unzigzag(pb_read_varint(&r));
        list->totals[i].arrival = arrival;
        if (r.broken || !s->source || metric_index >= encoded.count) return blob_malformed(err);
        s->metric = &metrics[metric_index];
        if (i == 0 || s->source != s[-1].source || s->metric != s[-1].metric)
            metric_id = series_metric_id(s->source, s->metric);
        s->id = series_id(metric_id, s->attributes);
    }
    return true;
}

bool downsample_summary_open(series_list *list, slice *levels, db *d, const part *p, arena *memory, error *err) {
    slice sections[DOWNSAMPLE_SECTIONS];
    if (!blob_read_sections(d, p->id, BLOB_SUMMARY, memory, sections, COUNT(sections), err)) return false;
    *levels = sections[DOWNSAMPLE_LEVELS];
    return read_series(list, sections, memory, err);
}

bool point_cursor_open(point_cursor *c, db *d, int64_t part_id, arena *memory, error *err) {
    *c = (point_cursor){.number = SIZE_MAX}; /* The first step wraps this round to 0. */
    slice sections[POINT_SECTIONS];
    if (!blob_read_sections(d, part_id, BLOB_ROWS, memory, sections, COUNT(sections), err)) return false;
    for (size_t i = 0; i < POINT_FIELDS; i++) c->fields[i] = pb_open(sections[POINT_LISTS + i]);
    return read_series(&c->series, sections, memory, err);
}

static value get_value(point_cursor *c, uint64_t form) {
    if (form == POINT_FORM_DOUBLE) return value_of_double(pb_double(pb_read_fixed(&c->fields[POINT_DOUBLES], 8)));
    if (form > DECIMALS_MAX && form != POINT_FORM_INT) return (value){.type = VALUE_EMPTY};
    c->scaled = wrapping_add(c->scaled, pb_unzigzag(pb_read_varint(&c->fields[POINT_SCALED])));
    if (form == POINT_FORM_INT) return value_of_int(c->scaled);
    return value_of_double(decimal_unscale(c->scaled, (unsigned)form));
}

static bool is_sound(const point_cursor *c) {
    bool broken = false;
    for (size_t i = 0; i < POINT_FIELDS; i++) broken |= c->fields[i].broken;
    return !broken;
}

bool point_cursor_next(point_cursor *c) {
    while (c->left == 0) {
        if (c->number + 1 == c->series.count) return false;
        c->number++;
        c->left = c->series.totals[c->number].points;
        c->row.series = &c->series.items[c->number];
    }
    pb_reader *f = c->fields;
    c->row.time_ns = wrapping_add(c->row.time_ns, nanos_read(&f[POINT_TIMES]));
    c->row.start_ns = wrapping_add(c->row.start_ns, nanos_read(&f[POINT_STARTS]));
    uint64_t form = pb_read_varint(&f[POINT_FORMS]);
    c->row.value = get_value(c, form % POINT_FORM_HAS_EXTRA);
    c->row.extra = form & POINT_FORM_HAS_EXTRA ? &c->extra : NULL;
    if (c->row.extra) {
        c->extra.flags = (uint32_t)pb_read_varint(&f[POINT_EXTRAS]);
        c->extra.count = pb_read_varint(&f[POINT_EXTRAS]);
        c->extra.buckets = pb_read_bytes(&f[POINT_EXTRAS]);
        c->extra.exemplars = pb_read_bytes(&f[POINT_EXTRAS]);
    }
    if (c->row.time_ns <= 0 || (!c->row.extra && !metric_is_number(c->row.series->metric))) pb_break(&f[POINT_FORMS]);
    c->left--;
    c->count++;
    return is_sound(c);
}

bool point_cursor_ok(const point_cursor *c, error *err) {
    if (!is_sound(c)) return blob_malformed(err);
    return true;
}
