/* One scan counts every key, but keeps only the frequent values of those that have very many. That is exact for nearly
 * every value that can be listed. A key for which it is not, or which the census found in several places, is counted
 * again in a second scan, which looks only for the values that were kept. */
#include "query/pages/compare.h"

#include "model/filter/key.h"
#include "query/suggestions.h"
#include "query/timeouts.h"

typedef struct {
    query *query;
    signal_kind signal;
    census_selection selection;
    key_list fields;
    frequent_values values;
    number_ranges ranges;

    census_sink first_sink, second_sink;
    census first, second;
    /* For each key that the second scan names, these have a pointer to the first scan's census_key, and a filter_term.
     */
    buffer named_keys, named_terms;
    bool finds_again; /* The second scan also counts the attributes that are not closed in the first. */
    value_texts texts[PARALLEL_WORKERS_MAX];

    size_t limit;
    buffer keys; /* A compared_key for each of the most telling keys so far, and for some others. */
} comparer;

static slice compared_fields(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: return SLICE("service,name,kind,status,@endpoint,@scope");
    case SIGNAL_LOGS: return SLICE("service,severity,@event,@scope");
    case SIGNAL_METRICS: break;
    }
    UNREACHABLE();
}

static bool is_field(const comparer *c, const census_key *key) { return key->number < c->fields.count; }

/* ---- The list of keys ---- */

static bool is_in_selection(const comparer *c, const census_key *key) {
    const filter *f = c->selection.filter;
    for (size_t i = 0; i < f->term_count; i++) {
        const filter_term *term = f->terms[i];
        term_field field = term->field == TERM_WORDS ? TERM_TEXT : term->field;
        bool is_of_attribute = key_is_of_attribute(term) || field == TERM_RESOURCE_ATTRIBUTE;
        bool is_named = is_field(c, key) ? field == c->fields.terms[key->number].field
                                         : is_of_attribute && key_is_named(term, key->name);
        if (is_named) return true;
    }
    return false;
}

static int most_telling_first(const void *left, const void *right) {
    const compared_key *a = left, *b = right;
    int order = COMPARE(a->is_in_selection, b->is_in_selection);
    if (!order) order = contrast_compare(a->values, b->values);
    return order ? order : slice_compare(a->written, b->written);
}

static bool spell(const comparer *c, const census_key *key, slice *written, error *err) {
    if (!is_field(c, key)) return census_spell_key(&c->first, key, written, err);
    *written = c->fields.written[key->number];
    return true;
}

/* Lists a key of the first scan, unless none of its values tells anything. `counted` is that key in the scan `from`. */
static bool list_key(comparer *c, const census_key *key, const census *from, const census_key *counted, error *err) {
    if (!cancel_check(c->query->cancel, err)) return false;
    contrast_counts counts = {
        .total = from->total, .key = counted, .values = frequent_values_of(&c->values, key), .ranges = &c->ranges};
    contrast_value best[CONTRAST_VALUES_MAX];
    size_t count = contrast_rank(&counts, best);
    if (count == 0) return true;
    compared_key listed = {.is_in_selection = is_in_selection(c, key),
                           .values = arena_dup(&c->query->results, best, count * sizeof *best),
                           .value_count = count};
    if (!spell(c, key, &listed.written, err)) return false;
    if (!listed.values || !BUFFER_PUSH(&c->keys, listed)) return query_no_memory(c->query, err);
    return true;
}

static bool finish_list(comparer *c, comparison *out, error *err) {
    buffer_sort(&c->keys, sizeof(compared_key), most_telling_first);
    size_t found = BUFFER_COUNT(&c->keys, compared_key), count = MIN(found, c->limit);
    *out = (comparison){.total = c->first.total,
                        .keys = arena_dup(&c->query->results, c->keys.data, count * sizeof(compared_key)),
                        .count = count,
                        .more = found > count};
    if (!out->keys) return query_no_memory(c->query, err);
    for (const compared_key *key = out->keys; key < out->keys + count; key++) {
        for (size_t i = 0; i < key->value_count; i++) {
            if (!contrast_describe(c->query, key->written, &key->values[i], err)) return false;
        }
    }
    return true;
}

/* ---- The first scan ---- */

static bool count_first(census_sink *self, const census_entry *entry, error *err) {
    comparer *c = CONTAINER_OF(self, comparer, first_sink);
    if (!frequent_values_add(&c->values, entry, err)) return false;
    bool takes_ranges = !is_field(c, entry->key) || filter_takes_text(&c->fields.terms[entry->key->number]);
    return takes_ranges ? number_ranges_add(&c->ranges, entry, err) : true;
}

static bool is_compared(const comparer *c, const census_key *key) {
    if (is_field(c, key)) return true;
    return key->is_listed && (key->places & PLACES_OF_ROWS || !slice_equal(key->name, SLICE("service.name")));
}

static bool needs_recount(const comparer *c, const census_key *key) {
    if (census_key_is_ambiguous(key)) return true;
    frequent_value_list values = frequent_values_of(&c->values, key);
    for (size_t i = 0; i < values.count; i++) {
        const frequent_value *v = values.items[i];
        row_counts most = v->rows;
        row_counts_add(&most, v->missed);
        if (!row_counts_are_none(v->missed) && contrast_is_common(most, c->first.total)) return true;
    }
    return false;
}

static bool plan_recount(comparer *c, census_key *key, error *err) {
    frequent_value_list values = frequent_values_of(&c->values, key);
    for (size_t i = 0; i < values.count; i++) values.items[i]->rows = (row_counts){0};
    /* Finding keys takes one walk through the attributes that have no column, and naming them takes one for each. */
    if (!is_field(c, key) && !census_key_is_ambiguous(key)) {
        key->is_closed = false;
        c->finds_again = true;
        return true;
    }
    slice written;
    filter_term term;
    if (!spell(c, key, &written, err) ||
        !keys_parse_one(c->query, "key", written, query_subject_of(c->signal), &term, err))
        return false;
    if (!buffer_write(&c->named_keys, &key, sizeof(census_key *)) || !BUFFER_PUSH(&c->named_terms, term))
        return query_no_memory(c->query, err);
    return true;
}

static bool scan_first(comparer *c, error *err) {
    census_plan plan = {.signal = c->signal,
                        .named = c->fields.terms,
                        .named_count = c->fields.count,
                        .finds_attributes = true,
                        .selection = &c->selection,
                        .sink = &c->first_sink};
    if (!census_take(&c->first, plan, err)) return false;
    if (!c->first.total.selected || !c->first.total.other) return true;
    if (!frequent_values_merge(&c->values, &c->first, err)) return false;
    for (size_t i = 0; i < census_key_count(&c->first); i++) {
        census_key *key = census_key_at(&c->first, i);
        key->is_closed = true;
        if (!is_compared(c, key)) continue;
        bool ok = needs_recount(c, key) ? plan_recount(c, key, err) : list_key(c, key, &c->first, key, err);
        if (!ok) return false;
    }
    return true;
}

/* ---- The second scan ---- */

/* Returns the first scan's key for one of the second's that is not closed. */
static const census_key *first_key_of(const comparer *c, const census_key *key) {
    return key->earlier ? key->earlier : BUFFER_ITEMS(&c->named_keys, census_key *)[key->number];
}

static bool count_second(census_sink *self, const census_entry *entry, error *err) {
    comparer *c = CONTAINER_OF(self, comparer, second_sink);
    const census_key *key = first_key_of(c, entry->key);
    value_texts *texts = &c->texts[entry->worker];
    if (!value_texts_of(texts, entry->value)) return query_no_memory(c->query, err);
    for (size_t i = 0; i < texts->count; i++) {
        frequent_value *v = frequent_values_find(&c->values, key->number, texts->items[i]);
        if (!v) continue;
        __atomic_fetch_add(&v->rows.selected, entry->rows.selected, __ATOMIC_RELAXED);
        __atomic_fetch_add(&v->rows.other, entry->rows.other, __ATOMIC_RELAXED);
    }
    return number_ranges_add(&c->ranges, entry, err);
}

static bool scan_second(comparer *c, error *err) {
    if (!c->named_keys.len && !c->finds_again) return true;
    number_ranges_free(&c->ranges);
    number_ranges_init(&c->ranges, c->query);
    census_plan plan = {.signal = c->signal,
                        .named = BUFFER_ITEMS(&c->named_terms, filter_term),
                        .named_count = BUFFER_COUNT(&c->named_terms, filter_term),
                        .finds_attributes = c->finds_again,
                        .earlier = &c->first,
                        .selection = &c->selection,
                        .sink = &c->second_sink};
    if (!census_take(&c->second, plan, err)) return timeout_after_first_scan(err, "counted some values again");
    for (size_t i = 0; i < census_key_count(&c->second); i++) {
        const census_key *key = census_key_at(&c->second, i);
        if (!key->is_closed && !list_key(c, first_key_of(c, key), &c->second, key, err)) return false;
    }
    return true;
}

/* ---- The comparison ---- */

static bool read_selection(comparer *c, compared_selection selection, error *err) {
    query *q = c->query;
    filter *parsed = ARENA_NEW(&q->results, filter);
    if (!parsed) return query_no_memory(q, err);
    if (!filter_parse(selection.filter, query_subject_of(c->signal), &q->results, parsed, err))
        return error_wrap(err, "selection");
    parsed->lineage = q->lineage;
    c->selection = (census_selection){.filter = parsed, .from_ns = selection.from_ns, .to_ns = selection.to_ns};
    return true;
}

bool query_compare(query *q, signal_kind signal, compared_selection selection, size_t limit, comparison *out,
                   error *err) {
    comparer c = {.query = q,
                  .signal = signal,
                  .first_sink.add = count_first,
                  .second_sink.add = count_second,
                  .named_keys.account = q->memory,
                  .named_terms.account = q->memory,
                  .limit = limit,
                  .keys.account = q->memory};
    if (!read_selection(&c, selection, err) ||
        !keys_parse(q, "keys", compared_fields(signal), query_subject_of(signal), &c.fields, err))
        return false;
    frequent_values_init(&c.values, q);
    number_ranges_init(&c.ranges, q);
    census_init(&c.first, q);
    census_init(&c.second, q);
    for (size_t i = 0; i < COUNT(c.texts); i++) value_texts_init(&c.texts[i], q->memory);

    bool ok = scan_first(&c, err) && scan_second(&c, err) && finish_list(&c, out, err);

    for (size_t i = 0; i < COUNT(c.texts); i++) value_texts_free(&c.texts[i]);
    buffer_free(&c.keys);
    buffer_free(&c.named_terms);
    buffer_free(&c.named_keys);
    census_free(&c.second);
    census_free(&c.first);
    number_ranges_free(&c.ranges);
    frequent_values_free(&c.values);
    return ok;
}
