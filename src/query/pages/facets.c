#include "query/pages/facets.h"

#include <stdlib.h>

#include "query/scan/frequent_values.h"
#include "query/scan/top_values.h"
#include "query/timeouts.h"

/* Where the caller names no keys, it gets at most CHOSEN_MAX facets, and none that has more than CHOSEN_VALUES_MAX
 * values. */
#define CHOSEN_MAX 12
#define CHOSEN_VALUES_MAX 200
_Static_assert(CHOSEN_VALUES_MAX < FREQUENT_VALUES_KEPT, "the values of a chosen key are not forgotten");

static key_type type_of(const census_key *key) {
    return key->places & PLACES_OF_ROWS ? KEY_IS_ATTRIBUTE : KEY_IS_RESOURCE;
}

/* ---- Keys ---- */

static bool find_keys(query *q, signal_kind signal, bool needs_counts, key_set *set, error *err) {
    census c;
    census_init(&c, q);
    census_plan plan = {.signal = signal, .finds_attributes = true, .only_lists_attributes = !needs_counts};
    bool ok = census_take(&c, plan, err);
    for (size_t i = 0; ok && i < census_key_count(&c); i++) {
        const census_key *key = census_key_at(&c, i);
        if (!key->is_listed) continue;
        bool is_member = !(key->places & ~(key_places)PLACES_IN_MAPS);
        key_set_add_name(set, key->name, type_of(key), is_member, (double)key->rows.selected);
    }
    census_free(&c);
    return ok;
}

bool query_keys(query *q, signal_kind signal, key_row **rows, size_t *count, error *err) {
    key_set set;
    key_set_init(&set, q, query_subject_of(signal));
    bool ok = find_keys(q, signal, false, &set, err);
    /* It matters how common the keys are only if they cannot all be listed. */
    if (ok && table_count(&set.keys) > SUGGESTED_KEYS_MAX) {
        key_set_free(&set);
        key_set_init(&set, q, query_subject_of(signal));
        ok = find_keys(q, signal, true, &set, err);
    }
    ok = ok && key_set_list(&set, rows, count, err);
    key_set_free(&set);
    return ok;
}

/* ---- Values ---- */

static bool has_listed_values(const filter_term *key) {
    term_field field = key->field;
    if (field == TERM_KIND || field == TERM_STATUS || field == TERM_SEVERITY) return true;
    return filter_takes_text(key) && field != TERM_ANY;
}

/* Fills in a list for each of the keys, and gives the number of all rows. */
static bool count_values(query *q, signal_kind signal, const filter_term *keys, size_t count,
                         top_values_request request, value_list *lists, uint64_t *total, error *err) {
    census c;
    census_init(&c, q);
    census_plan plan = {.signal = signal, .named = keys, .named_count = count};
    bool ok = top_values_count(&c, plan, request, lists, err);
    *total = c.total.selected;
    census_free(&c);
    return ok;
}

/* Builds a condition that lets the scan skip rows whose value cannot hold the text, or none if the key takes no
 * pattern. */
static const filter_node *build_sought(filter_builder *b, const filter_term *key, slice contains) {
    if (contains.len == 0 || !filter_takes_text(key)) return NULL;
    buffer pattern = {.account = b->memory->account};
    buffer_byte(&pattern, '*');
    buffer_append(&pattern, contains);
    buffer_byte(&pattern, '*');
    if (pattern.failed) filter_builder_fail(b);
    const filter_node *sought = filter_build_pattern(b, filter_key_of(key), buffer_slice(&pattern));
    buffer_free(&pattern);
    return sought;
}

bool query_values(query *q, signal_kind signal, slice key, slice contains, size_t limit, value_list *out, error *err) {
    filter_term term;
    if (!keys_parse_one(q, "key", key, query_subject_of(signal), &term, err)) return false;
    *out = (value_list){0};
    size_t count = has_listed_values(&term);
    filter_builder b = {.memory = &q->results};
    if (count && !query_narrow(q, &b, build_sought(&b, &term, contains), err)) return false;
    top_values_request request = {.contains = contains, .limit = limit};
    return count_values(q, signal, &term, count, request, out, &(uint64_t){0}, err);
}

/* ---- Choosing facets ----
 *
 * One scan counts the values of every attribute, and gives a key up once it has too many. A choice from fewer rows
 * would miss the key that is the same in all of them but for one burst. */

typedef struct {
    census_sink sink;
    query *query;
    census census;
    frequent_values values;
} facet_chooser;

/* A key that may become a facet. */
typedef struct {
    const census_key *key;
    slice written;
    value_list values; /* It has all of them, or else `more` is set. */
} candidate;

static bool add_attribute(census_sink *self, const census_entry *entry, error *err) {
    facet_chooser *c = CONTAINER_OF(self, facet_chooser, sink);
    if (!frequent_values_add(&c->values, entry, err)) return false;
    if (frequent_values_held(&c->values, entry) > CHOSEN_VALUES_MAX) entry->key->is_closed = true;
    return true;
}

static int commonest_first(const void *left, const void *right) {
    const census_key *a = *(census_key *const *)left, *b = *(census_key *const *)right;
    int order = COMPARE(b->rows.selected, a->rows.selected);
    return order ? order : slice_compare(a->name, b->name);
}

/* Whether the key would say something that the service does not, and may have few enough values. */
static bool is_worth_trying(const facet_chooser *c, const census_key *key) {
    if (!key->is_listed || key->is_closed) return false;
    if (slice_equal(key->name, SLICE("service.name")) || slice_starts_with(key->name, SLICE("telemetry.")))
        return false;
    size_t values = frequent_values_of(&c->values, key).count;
    return values > 0 && values <= CHOSEN_VALUES_MAX;
}

/* Whether the values both vary and repeat. */
static bool is_useful(const candidate *found, uint64_t total) {
    const value_list *values = &found->values;
    bool varies = values->count > 1 || (values->count == 1 && values->rows->count < 0.999 * (double)total);
    return varies && !values->more && found->key->rows.selected >= 2 * values->count;
}

/* Lists the values that the scan has counted for the key. They borrow their texts from the chooser. */
static bool list_counted(facet_chooser *c, candidate *found, error *err) {
    frequent_value_list counted = frequent_values_of(&c->values, found->key);
    value_row *rows = ARENA_ARRAY(&c->query->results, value_row, counted.count);
    if (!rows) return query_no_memory(c->query, err);
    for (size_t i = 0; i < counted.count; i++)
        rows[i] = (value_row){.text = counted.items[i]->text, .count = (double)counted.items[i]->rows.selected};
    qsort(rows, counted.count, sizeof *rows, value_row_compare);
    found->values = (value_list){.rows = rows, .count = counted.count};
    return census_spell_key(&c->census, found->key, &found->written, err);
}

/* Adds the first useful keys of one type to the candidates, until there are `most` of those. */
static bool take_useful(facet_chooser *c, const buffer *keys, key_type type, size_t most, candidate *out, size_t *count,
                        error *err) {
    for (size_t i = 0; *count < most && i < BUFFER_COUNT(keys, census_key *); i++) {
        candidate next = {.key = BUFFER_ITEMS(keys, census_key *)[i]};
        if (type_of(next.key) != type) continue;
        if (!list_counted(c, &next, err)) return false;
        if (is_useful(&next, c->census.total.selected)) out[(*count)++] = next;
    }
    return true;
}

/* Takes the `most` commonest useful keys: first those of rows, and then those of resources, which get at most half. */
static bool find_candidates(facet_chooser *c, size_t most, candidate *out, size_t *count, error *err) {
    buffer keys = {.account = c->query->memory};
    for (size_t i = 0; i < census_key_count(&c->census); i++) {
        const census_key *key = census_key_at(&c->census, i);
        if (is_worth_trying(c, key)) buffer_write(&keys, &key, sizeof(census_key *));
    }
    buffer_sort(&keys, sizeof(census_key *), commonest_first);
    candidate of_resources[CHOSEN_MAX];
    size_t resource_count = 0;
    *count = 0;
    bool ok = buffer_ok(&keys, err) &&
              take_useful(c, &keys, KEY_IS_RESOURCE, most / 2, of_resources, &resource_count, err) &&
              take_useful(c, &keys, KEY_IS_ATTRIBUTE, most - resource_count, out, count, err);
    for (size_t i = 0; i < resource_count; i++) out[(*count)++] = of_resources[i];
    buffer_free(&keys);
    return ok;
}

/* Counts those of the keys again by name for which the first scan's counts are not exact. */
static bool recount_inexact(facet_chooser *c, candidate *found, size_t count, error *err) {
    signal_kind signal = c->census.plan.signal;
    filter_term terms[CHOSEN_MAX];
    candidate *inexact[CHOSEN_MAX];
    size_t inexact_count = 0;
    for (candidate *each = found; each < found + count; each++) {
        if (!census_key_is_ambiguous(each->key) && frequent_values_of(&c->values, each->key).is_complete) continue;
        if (!keys_parse_one(c->query, "keys", each->written, query_subject_of(signal), &terms[inexact_count], err))
            return false;
        inexact[inexact_count++] = each;
    }
    if (inexact_count == 0) return true;
    value_list lists[CHOSEN_MAX];
    top_values_request all = {.limit = CHOSEN_VALUES_MAX};
    if (!count_values(c->query, signal, terms, inexact_count, all, lists, &(uint64_t){0}, err))
        return timeout_after_first_scan(err, "counted some values again");
    for (size_t i = 0; i < inexact_count; i++) inexact[i]->values = lists[i];
    return true;
}

static bool add_chosen(facet_chooser *c, size_t limit, facet *facets, size_t *count, error *err) {
    candidate found[CHOSEN_MAX];
    size_t found_count;
    if (!frequent_values_merge(&c->values, &c->census, err) ||
        !find_candidates(c, CHOSEN_MAX - *count, found, &found_count, err) ||
        !recount_inexact(c, found, found_count, err))
        return false;
    for (const candidate *each = found; each < found + found_count; each++) {
        if (!is_useful(each, c->census.total.selected)) continue;
        value_list shown = {
            .rows = each->values.rows, .count = MIN(each->values.count, limit), .more = each->values.count > limit};
        for (size_t i = 0; i < shown.count; i++) {
            if (!arena_keep(&c->query->results, &shown.rows[i].text)) return query_no_memory(c->query, err);
        }
        facets[(*count)++] = (facet){.key = each->written, .values = shown};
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

static bool choose_facets(query *q, signal_kind signal, size_t limit, facet *facets, size_t *count, uint64_t *total,
                          error *err) {
    key_list usual;
    if (!keys_parse(q, "keys", usual_keys(signal), query_subject_of(signal), &usual, err)) return false;
    facet_chooser c = {.sink.add = add_attribute, .query = q};
    census_init(&c.census, q);
    frequent_values_init(&c.values, q);
    census_plan plan = {
        .signal = signal, .named = usual.terms, .named_count = usual.count, .finds_attributes = true, .sink = &c.sink};
    value_list lists[KEYS_MAX];
    bool ok = top_values_count(&c.census, plan, (top_values_request){.limit = limit}, lists, err);
    for (*count = 0; ok && *count < usual.count; ++*count)
        facets[*count] = (facet){.key = usual.written[*count], .values = lists[*count]};
    ok = ok && add_chosen(&c, limit, facets, count, err);
    *total = c.census.total.selected;
    frequent_values_free(&c.values);
    census_free(&c.census);
    return ok;
}

/* ---- Facets ---- */

bool query_facets(query *q, signal_kind signal, slice keys, size_t limit, facet **facets, size_t *count,
                  uint64_t *total, error *err) {
    *facets = ARENA_ARRAY(&q->results, facet, MAX(KEYS_MAX, CHOSEN_MAX));
    if (!*facets) return query_no_memory(q, err);
    if (keys.len == 0) return choose_facets(q, signal, limit, *facets, count, total, err);

    key_list asked;
    if (!keys_parse(q, "keys", keys, query_subject_of(signal), &asked, err)) return false;
    filter_term counted[KEYS_MAX];
    size_t counted_count = 0;
    for (size_t i = 0; i < asked.count; i++) {
        if (has_listed_values(&asked.terms[i])) counted[counted_count++] = asked.terms[i];
    }
    value_list lists[KEYS_MAX], *next = lists;
    if (!count_values(q, signal, counted, counted_count, (top_values_request){.limit = limit}, lists, total, err))
        return false;
    for (*count = 0; *count < asked.count; ++*count) {
        (*facets)[*count].key = asked.written[*count];
        if (has_listed_values(&asked.terms[*count])) (*facets)[*count].values = *next++;
    }
    return true;
}
