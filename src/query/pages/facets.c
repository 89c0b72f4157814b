#include "query/pages/facets.h"

#include <stdlib.h>

#include "model/filter/key.h"
#include "query/pages/sample.h"

#define SAMPLE_ROWS 2048
#define SOUGHT_ROWS 1024
/* Where the caller names no keys, it gets at most CHOSEN_MAX facets, and none that has more than CHOSEN_VALUES_MAX
 * values. */
#define CHOSEN_MAX 12
#define CHOSEN_VALUES_MAX 200

/* ---- Keys ---- */

static bool list_keys(query *q, signal_kind signal, const sample *rows, key_row **keys, size_t *count, error *err) {
    key_set set;
    key_set_init(&set, q, query_subject_of(signal));
    for (const source_count *from = rows->sources; from < rows->sources + rows->source_count; from++)
        key_set_add_pairs(&set, source_attributes(from->source), KEY_IS_RESOURCE, (double)from->rows);
    for (const sample_window *w = rows->windows; w < rows->windows + rows->window_count; w++) {
        for (const listed_record *item = w->rows.items; item < w->rows.items + w->rows.count; item++) {
            for (size_t i = 0; i < item->row.attribute_count; i++) {
                const attribute *a = item->row.attributes[i];
                key_set_add(&set, a->key->name, a->value, KEY_IS_ATTRIBUTE, sample_weight(w));
            }
        }
    }
    bool ok = key_set_list(&set, keys, count, err);
    key_set_free(&set);
    return ok;
}

bool query_keys(query *q, signal_kind signal, key_row **rows, size_t *count, error *err) {
    sample taken;
    bool ok = sample_take(q, (sample_plan){.signal = signal, .rows = SAMPLE_ROWS}, &taken, err) &&
              list_keys(q, signal, &taken, rows, count, err);
    sample_free(&taken);
    return ok;
}

/* ---- Values ---- */

/* Whether aggregates count the key's values exactly, so that it needs no sample. */
static bool is_aggregated(const filter_term *key) { return key_is_of_source(key) || key->field == TERM_SEVERITY; }

static bool some_record_has(const sample *rows, const filter_term *key) {
    value found;
    for (const sample_window *w = rows->windows; w < rows->windows + rows->window_count; w++) {
        for (size_t i = 0; i < w->rows.count; i++) {
            const record *row = &w->rows.items[i].row;
            if (key_find_named_in_record(key, row, &found) || key_find_inside_record(key, row, &found)) return true;
        }
    }
    return false;
}

static void count_values(value_set *set, const sample *rows, const filter_term *key) {
    value found;
    if (key->field == TERM_SEVERITY) {
        for (unsigned level = 0; level < SEVERITY_LEVELS; level++) {
            found = value_of_string(slice_of(severity_level_name(level)));
            if (rows->severities[level]) value_set_add(set, found, (double)rows->severities[level]);
        }
    } else if (key_is_of_source(key) || (key->field == TERM_ATTRIBUTE && !some_record_has(rows, key))) {
        for (const source_count *from = rows->sources; from < rows->sources + rows->source_count; from++) {
            if (match_find_value(key, &(match_item){.source = from->source}, &found))
                value_set_add(set, found, (double)from->rows);
        }
    } else {
        for (const sample_window *w = rows->windows; w < rows->windows + rows->window_count; w++) {
            for (const listed_record *item = w->rows.items; item < w->rows.items + w->rows.count; item++) {
                if (match_find_value(key, &(match_item){.source = item->row.source, .record = &item->row}, &found))
                    value_set_add(set, found, sample_weight(w));
            }
        }
    }
}

static bool list_values(query *q, const sample *rows, const filter_term *key, slice contains, size_t limit,
                        value_list *out, error *err) {
    value_set set;
    value_set_init(&set, q, contains);
    count_values(&set, rows, key);
    bool ok = value_set_list(&set, limit, out, err);
    value_set_free(&set);
    return ok;
}

/* Builds the condition for the rows whose value may hold the text, or none if the key takes no pattern. A space, a
 * quote or a bracket in the text stands for anything, as it must in a pattern that someone types. */
static const filter_node *build_sought(filter_builder *b, const filter_term *key, slice contains) {
    if (is_aggregated(key) || !filter_takes_text(key)) return NULL;
    buffer pattern = {.account = b->memory->account};
    buffer_byte(&pattern, '*');
    for (size_t i = 0; i < contains.len; i++) {
        char c = contains.ptr[i];
        buffer_byte(&pattern, ascii_is_space(c) || c == '"' || c == '(' || c == ')' ? '*' : c);
    }
    if (contains.len) buffer_byte(&pattern, '*');
    if (pattern.failed) filter_builder_fail(b);
    const filter_node *sought = filter_build_pattern(b, filter_key_of(key), buffer_slice(&pattern));
    buffer_free(&pattern);
    return sought;
}

bool query_values(query *q, signal_kind signal, slice key, slice contains, size_t limit, value_list *out, error *err) {
    filter_term term;
    if (!keys_parse_one(q, "key", key, query_subject_of(signal), &term, err)) return false;
    filter_builder b = {.memory = &q->results};
    sample_plan plan = {
        .signal = signal, .rows = is_aggregated(&term) ? 0 : SOUGHT_ROWS, .sought = build_sought(&b, &term, contains)};
    if (!filter_builder_ok(&b, err)) return false;

    sample taken;
    bool ok = sample_take(q, plan, &taken, err) && list_values(q, &taken, &term, contains, limit, out, err);
    q->sampled_rows = q->sampled_of = 0; /* Suggestions promise no counts. */
    sample_free(&taken);
    return ok;
}

/* ---- Facets ---- */

static bool make_facet(query *q, const sample *rows, slice written, const filter_term *key, size_t limit, facet *out,
                       error *err) {
    *out = (facet){.key = written, .exact = is_aggregated(key) || q->sampled_rows == q->sampled_of};
    return list_values(q, rows, key, SLICE(""), limit, &out->values, err);
}

/* The attributes of rows come before those of resources. */
static int commonest_first(const void *left, const void *right) {
    const key_row *a = left, *b = right;
    int order = COMPARE(a->type == KEY_IS_RESOURCE, b->type == KEY_IS_RESOURCE);
    if (!order) order = COMPARE(b->count, a->count);
    return order ? order : slice_compare(a->written, b->written);
}

/* Whether a facet would say something that the service's does not, and has values that repeat. */
static bool is_useful(const key_row *key, const value_list *values, const sample *rows) {
    return !slice_equal(key->written, SLICE("service.name")) && !slice_starts_with(key->written, SLICE("telemetry.")) &&
           !values->more &&
           (values->count > 1 || (values->count == 1 && values->rows->count < 0.999 * (double)rows->total)) &&
           key->count >= 2 * (double)values->count;
}

/* Adds facets for the commonest useful attributes, up to as many of rows as of resources. */
static bool choose_facets(query *q, signal_kind signal, const sample *rows, size_t limit, facet *facets, size_t *count,
                          error *err) {
    key_row *keys;
    size_t key_count;
    if (!list_keys(q, signal, rows, &keys, &key_count, err)) return false;
    qsort(keys, key_count, sizeof *keys, commonest_first);
    size_t of_rows = 0, of_resources = 0, most_of_each = (CHOSEN_MAX - *count) / 2;
    for (const key_row *key = keys; key < keys + key_count; key++) {
        filter_term term;
        facet *next = &facets[*count];
        size_t *chosen = key->type == KEY_IS_RESOURCE ? &of_resources : &of_rows;
        if (key->type == KEY_IS_FIELD || *chosen == most_of_each) continue;
        if (!cancel_check(q->cancel, err) ||
            !keys_parse_one(q, "keys", key->written, query_subject_of(signal), &term, err) ||
            !make_facet(q, rows, key->written, &term, CHOSEN_VALUES_MAX, next, err))
            return false;
        if (!is_useful(key, &next->values, rows)) continue;
        next->values.more = next->values.count > limit;
        next->values.count = MIN(next->values.count, limit);
        ++*chosen;
        ++*count;
    }
    return true;
}

static slice usual_keys(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: return SLICE("service,kind,status,name");
    case SIGNAL_LOGS: return SLICE("service,severity");
    case SIGNAL_METRICS: break;
    }
    UNREACHABLE();
}

bool query_facets(query *q, signal_kind signal, slice keys, size_t limit, facet **facets, size_t *count,
                  uint64_t *total, error *err) {

    key_list asked;
    if (!keys_parse(q, "keys", keys.len ? keys : usual_keys(signal), query_subject_of(signal), &asked, err))
        return false;
    *facets = ARENA_ARRAY(&q->results, facet, MAX(asked.count, CHOSEN_MAX));
    if (!*facets) return query_no_memory(q, err);
    bool all_aggregated = keys.len > 0;
    for (size_t i = 0; i < asked.count; i++) all_aggregated &= is_aggregated(&asked.terms[i]);

    sample taken;
    bool ok = sample_take(q, (sample_plan){.signal = signal, .rows = all_aggregated ? 0 : SAMPLE_ROWS}, &taken, err);
    for (*count = 0; ok && *count < asked.count; ++*count)
        ok = make_facet(q, &taken, asked.written[*count], &asked.terms[*count], limit, &(*facets)[*count], err);
    if (ok && keys.len == 0) ok = choose_facets(q, signal, &taken, limit, *facets, count, err);
    *total = taken.total;
    sample_free(&taken);
    return ok;
}
