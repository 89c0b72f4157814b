#include "query/scan/frequent_values.h"

#include "query/scan/partitions.h"
#include "query/suggestions.h"

/* A worker forgets nothing while it holds fewer values than this. They then stay in the cache. */
#define VALUES_BEFORE_FORGETTING 4096
/* A worker whose values take more than this share of the query's memory forgets among all keys. */
#define MEMORY_SHARE_DIVISOR 8
#define BYTES_PER_WORKER_MAX (8 * MIB)

typedef struct {
    size_t held;  /* How many of its values are in the table. */
    size_t first; /* Once they are merged, this is where those start. */
    row_counts seen;
    row_counts forgotten; /* A value that is not in the table has had at most so many rows. */
} counted_key;

typedef struct value_counter {
    table values;     /* A frequent_value for each value, by its key's number and its text. */
    buffer keys;      /* A counted_key for each key, by its number. */
    size_t forget_at; /* It next forgets when the table has so many values. */
    value_texts texts;
} value_counter;

/* The key of a value in a table. */
typedef struct {
    uint32_t key;
    char text[SUGGESTION_TEXT_MAX_BYTES];
} value_name;

static slice name_value(value_name *name, uint32_t key, slice text) {
    assert(text.len <= sizeof name->text);
    name->key = key;
    if (text.len) memcpy(name->text, text.ptr, text.len);
    return (slice){(const char *)name, offsetof(value_name, text) + text.len};
}

void frequent_values_init(frequent_values *f, query *q) {
    size_t share = query_memory_room(q) / MEMORY_SHARE_DIVISOR;
    *f = (frequent_values){.query = q, .bytes_per_worker = MIN(share, BYTES_PER_WORKER_MAX)};
}

static value_counter *new_counter(account *memory) {
    value_counter *counter = account_realloc(memory, NULL, 0, sizeof *counter);
    if (!counter) return NULL;
    *counter = (value_counter){.keys.account = memory, .forget_at = VALUES_BEFORE_FORGETTING};
    value_texts_init(&counter->texts, memory);
    table_init(&counter->values, sizeof(frequent_value), memory);
    return counter;
}

static void free_counter(value_counter **counter) {
    if (!*counter) return;
    table_free(&(*counter)->values);
    buffer_free(&(*counter)->keys);
    value_texts_free(&(*counter)->texts);
    account_free((*counter)->keys.account, *counter, sizeof **counter);
    *counter = NULL;
}

void frequent_values_free(frequent_values *f) {
    for (size_t i = 0; i < COUNT(f->workers); i++) free_counter(&f->workers[i]);
    free_counter(&f->merged);
}

static counted_key *keys_of(const value_counter *counter) { return BUFFER_ITEMS(&counter->keys, counted_key); }

/* Makes room for the keys whose numbers are below `count`. Returns false if the memory is refused. */
static bool reach_keys(value_counter *counter, size_t count) {
    if (count <= BUFFER_COUNT(&counter->keys, counted_key)) return true;
    size_t size = count * sizeof(counted_key) - counter->keys.len;
    void *added = buffer_extend(&counter->keys, size);
    if (added) memset(added, 0, size);
    return added != NULL;
}

/* Returns a value, which may have missed all that its key has forgotten if it is new, or NULL without memory. */
static frequent_value *find_or_add(value_counter *counter, uint32_t key, slice name) {
    bool added;
    frequent_value *v = table_upsert(&counter->values, name, &added);
    if (!v || !added) return v;
    v->key = key;
    v->text = slice_tail(table_key(&counter->values, v), offsetof(value_name, text));
    v->missed = keys_of(counter)[key].forgotten;
    keys_of(counter)[key].held++;
    return v;
}

/* ---- Counting ---- */

static void raise_thresholds(value_counter *counter, row_counts all_rows, bool is_short_of_memory) {
    for (counted_key *key = keys_of(counter); key < BUFFER_END(&counter->keys, counted_key); key++) {
        if (key->held > FREQUENT_VALUES_KEPT || is_short_of_memory) {
            /* The key's own rows advance within a block too, so that even one block's values need not all fit. */
            row_counts rows = is_short_of_memory ? all_rows : key->seen;
            uint64_t selected = MIN(rows.selected, all_rows.selected) / FREQUENT_SHARE_DIVISOR;
            uint64_t other = MIN(rows.other, all_rows.other) / FREQUENT_SHARE_DIVISOR;
            key->forgotten.selected = MAX(key->forgotten.selected, selected);
            key->forgotten.other = MAX(key->forgotten.other, other);
        }
        key->held = 0;
    }
}

static bool forget_rare(const frequent_values *f, value_counter *counter, row_counts all_rows) {
    table old = counter->values;
    raise_thresholds(counter, all_rows, old.memory.size > f->bytes_per_worker);
    table_init(&counter->values, sizeof(frequent_value), f->query->memory);
    bool ok = true;
    for (size_t i = 0; ok && i < table_count(&old); i++) {
        const frequent_value *v = table_at(&old, i);
        row_counts most = v->rows, threshold = keys_of(counter)[v->key].forgotten;
        row_counts_add(&most, v->missed);
        if (most.selected <= threshold.selected && most.other <= threshold.other) continue;
        frequent_value *kept = find_or_add(counter, v->key, table_key(&old, v));
        ok = kept != NULL;
        if (!ok) break;
        kept->rows = v->rows;
        kept->missed = v->missed;
    }
    table_free(&old);
    counter->forget_at = 2 * table_count(&counter->values) + VALUES_BEFORE_FORGETTING;
    return ok;
}

bool frequent_values_add(frequent_values *f, const census_entry *entry, error *err) {
    if (!f->workers[entry->worker]) f->workers[entry->worker] = new_counter(f->query->memory);
    value_counter *counter = f->workers[entry->worker];
    uint32_t key = entry->key->number;
    if (!counter || !reach_keys(counter, (size_t)key + 1) || !value_texts_of(&counter->texts, entry->value))
        return query_no_memory(f->query, err);
    row_counts_add(&keys_of(counter)[key].seen, entry->rows);
    for (size_t i = 0; i < counter->texts.count; i++) {
        value_name name;
        frequent_value *v = find_or_add(counter, key, name_value(&name, key, counter->texts.items[i]));
        if (!v) return query_no_memory(f->query, err);
        row_counts_add(&v->rows, entry->rows);
    }
    if (table_count(&counter->values) < counter->forget_at) return true;
    if (!forget_rare(f, counter, entry->worker_rows)) return query_no_memory(f->query, err);
    return true;
}

size_t frequent_values_held(const frequent_values *f, const census_entry *entry) {
    return keys_of(f->workers[entry->worker])[entry->key->number].held;
}

/* ---- Merging ---- */

/* A merged value starts as if each worker had forgotten it, and this corrects that for the values of one worker. */
static bool merge_values(value_counter *merged, const value_counter *from) {
    for (size_t i = 0; i < table_count(&from->values); i++) {
        const frequent_value *v = table_at(&from->values, i);
        frequent_value *sum = find_or_add(merged, v->key, table_key(&from->values, v));
        if (!sum) return false;
        row_counts assumed = keys_of(from)[v->key].forgotten;
        row_counts_add(&sum->rows, v->rows);
        sum->missed.selected -= assumed.selected - v->missed.selected;
        sum->missed.other -= assumed.other - v->missed.other;
    }
    return true;
}

static int by_key(const void *left, const void *right) {
    return COMPARE((*(frequent_value *const *)left)->key, (*(frequent_value *const *)right)->key);
}

bool frequent_values_merge(frequent_values *f, const census *c, error *err) {
    value_counter *merged = f->merged = new_counter(f->query->memory);
    if (!merged || !reach_keys(merged, census_key_count(c))) return query_no_memory(f->query, err);
    for (size_t i = 0; i < COUNT(f->workers); i++) {
        for (size_t key = 0; f->workers[i] && key < BUFFER_COUNT(&f->workers[i]->keys, counted_key); key++)
            row_counts_add(&keys_of(merged)[key].forgotten, keys_of(f->workers[i])[key].forgotten);
    }
    for (size_t i = 0; i < COUNT(f->workers); i++) {
        if (!f->workers[i]) continue;
        if (!cancel_check(f->query->cancel, err)) return false;
        if (!merge_values(merged, f->workers[i])) return query_no_memory(f->query, err);
        free_counter(&f->workers[i]);
    }
    table_sort(&merged->values, by_key);
    for (size_t key = 1; key < census_key_count(c); key++)
        keys_of(merged)[key].first = keys_of(merged)[key - 1].first + keys_of(merged)[key - 1].held;
    return true;
}

frequent_value_list frequent_values_of(const frequent_values *f, const census_key *key) {
    const counted_key *counted = &keys_of(f->merged)[key->number];
    frequent_value *const *all = BUFFER_ITEMS(&f->merged->values.entries, frequent_value *);
    return (frequent_value_list){.items = counted->held ? all + counted->first : NULL,
                                 .count = counted->held,
                                 .is_complete = !counted->forgotten.selected && !counted->forgotten.other};
}

frequent_value *frequent_values_find(const frequent_values *f, uint32_t key, slice text) {
    value_name name;
    return table_find(&f->merged->values, name_value(&name, key, text));
}
