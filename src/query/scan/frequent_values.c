#include "query/scan/frequent_values.h"

#include "query/scan/group_map.h"
#include "query/scan/partitions.h"
#include "query/suggestions.h"

/* A worker forgets nothing while it holds fewer values than this. They then stay in the cache. */
#define VALUES_BEFORE_FORGETTING 4096
/* A worker whose values take more than this share of the query's memory forgets among all keys. */
#define MEMORY_SHARE_DIVISOR 8
#define BYTES_PER_WORKER_MAX (8 * MIB)

typedef struct {
    row_counts rows, missed; /* As in frequent_value. */
} counted_value;

typedef struct counted_key {
    size_t held;  /* How many of its values are being counted. */
    size_t first; /* Once they are merged, this is where those start. */
    row_counts seen;
    row_counts forgotten; /* A value that is not being counted has had at most so many rows. */
} counted_key;

typedef struct value_counter {
    group_map values; /* A counted_value for each text, with its key's number for a tag. */
    group_map spare;  /* It is empty, and takes the values that are not forgotten. */
    buffer keys;      /* A counted_key for each key, by its number. */
    size_t forget_at; /* It next forgets when it has so many values. */
    value_texts texts;
} value_counter;

void frequent_values_init(frequent_values *f, query *q) {
    size_t share = query_memory_room(q) / MEMORY_SHARE_DIVISOR;
    *f = (frequent_values){.query = q, .bytes_per_worker = MIN(share, BYTES_PER_WORKER_MAX)};
    table_init(&f->merged, sizeof(frequent_value), q->memory);
}

static value_counter *new_counter(account *memory) {
    value_counter *counter = account_realloc(memory, NULL, 0, sizeof *counter);
    if (!counter) return NULL;
    *counter = (value_counter){.keys.account = memory, .forget_at = VALUES_BEFORE_FORGETTING};
    group_map_init(&counter->values, sizeof(counted_value), memory);
    group_map_init(&counter->spare, sizeof(counted_value), memory);
    value_texts_init(&counter->texts, memory);
    return counter;
}

static void free_counter(frequent_values *f, size_t worker) {
    value_counter *counter = f->workers[worker];
    if (!counter) return;
    group_map_free(&counter->values);
    group_map_free(&counter->spare);
    buffer_free(&counter->keys);
    value_texts_free(&counter->texts);
    account_free(f->query->memory, counter, sizeof *counter);
    f->workers[worker] = NULL;
}

void frequent_values_free(frequent_values *f) {
    for (size_t i = 0; i < COUNT(f->workers); i++) free_counter(f, i);
    table_free(&f->merged);
}

/* ---- Counting ---- */

static counted_key *keys_of(const value_counter *counter) { return BUFFER_ITEMS(&counter->keys, counted_key); }

/* Returns the key of this number, which starts as all zeros, or NULL if the memory is refused. */
static counted_key *find_key(value_counter *counter, size_t number) {
    if (number >= BUFFER_COUNT(&counter->keys, counted_key)) {
        size_t size = (number + 1) * sizeof(counted_key) - counter->keys.len;
        void *added = buffer_extend(&counter->keys, size);
        if (!added) return NULL;
        memset(added, 0, size);
    }
    return &keys_of(counter)[number];
}

static void raise_thresholds(value_counter *counter, row_counts all_rows, bool is_short_of_memory) {
    for (counted_key *key = keys_of(counter); key < BUFFER_END(&counter->keys, counted_key); key++) {
        if (key->held <= FREQUENT_VALUES_KEPT && !is_short_of_memory) continue;
        /* The key's own rows advance within a block too, so that even one block's values need not all fit. */
        row_counts rows = is_short_of_memory ? all_rows : key->seen;
        uint64_t selected = MIN(rows.selected, all_rows.selected) / FREQUENT_SHARE_DIVISOR;
        uint64_t other = MIN(rows.other, all_rows.other) / FREQUENT_SHARE_DIVISOR;
        key->forgotten.selected = MAX(key->forgotten.selected, selected);
        key->forgotten.other = MAX(key->forgotten.other, other);
    }
}

static bool forget_rare(const frequent_values *f, value_counter *counter, row_counts all_rows, error *err) {
    raise_thresholds(counter, all_rows, group_map_bytes(&counter->values) > f->bytes_per_worker);
    group_entry entry;
    for (size_t position = 0; group_map_next(&counter->values, &position, &entry);) {
        const counted_value *v = entry.state;
        counted_key *key = &keys_of(counter)[entry.key.tag];
        if (v->rows.selected + v->missed.selected <= key->forgotten.selected &&
            v->rows.other + v->missed.other <= key->forgotten.other) {
            key->held--;
            continue;
        }
        void *kept;
        if (!group_map_find(&counter->spare, &entry.key, 1, &kept, err)) return false;
        *(counted_value *)kept = *v;
    }
    SWAP(counter->values, counter->spare);
    group_map_clear(&counter->spare);
    counter->forget_at = 2 * counter->values.count + VALUES_BEFORE_FORGETTING;
    return true;
}

bool frequent_values_add(frequent_values *f, const census_entry *entry, error *err) {
    if (!f->workers[entry->worker]) f->workers[entry->worker] = new_counter(f->query->memory);
    value_counter *counter = f->workers[entry->worker];
    counted_key *key = counter ? find_key(counter, entry->key->number) : NULL;
    if (!key || !value_texts_of(&counter->texts, entry->value)) return query_no_memory(f->query, err);
    row_counts_add(&key->seen, entry->rows);
    for (size_t i = 0; i < counter->texts.count; i++) {
        group_key name = group_key_of(counter->texts.items[i], entry->key->number);
        void *state;
        if (!group_map_find(&counter->values, &name, 1, &state, err)) return false;
        counted_value *v = state;
        if (row_counts_are_none(v->rows)) {
            v->missed = key->forgotten;
            key->held++;
        }
        row_counts_add(&v->rows, entry->rows);
    }
    if (counter->values.count < counter->forget_at) return true;
    return forget_rare(f, counter, entry->worker_rows, err);
}

size_t frequent_values_held(const frequent_values *f, const census_entry *entry) {
    return keys_of(f->workers[entry->worker])[entry->key->number].held;
}

/* ---- Merging ---- */

/* The key of a merged value in its table. */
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

/* A merged value starts as if each worker had forgotten it, and this corrects that for the values of one worker. */
static bool merge_values(frequent_values *f, const value_counter *from, error *err) {
    group_entry entry;
    for (size_t position = 0; group_map_next(&from->values, &position, &entry);) {
        uint32_t key = entry.key.tag;
        value_name name;
        bool added;
        frequent_value *sum = table_upsert(&f->merged, name_value(&name, key, group_key_bytes(entry.key)), &added);
        if (!sum) return query_no_memory(f->query, err);
        if (added) {
            slice text = slice_tail(table_key(&f->merged, sum), offsetof(value_name, text));
            *sum = (frequent_value){.key = key, .text = text, .missed = f->keys[key].forgotten};
            f->keys[key].held++;
        }
        const counted_value *v = entry.state;
        row_counts assumed = keys_of(from)[key].forgotten;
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
    f->keys = ARENA_ARRAY(&f->merged.memory, counted_key, census_key_count(c));
    if (!f->keys) return query_no_memory(f->query, err);
    for (size_t i = 0; i < COUNT(f->workers); i++) {
        for (size_t key = 0; f->workers[i] && key < BUFFER_COUNT(&f->workers[i]->keys, counted_key); key++)
            row_counts_add(&f->keys[key].forgotten, keys_of(f->workers[i])[key].forgotten);
    }
    for (size_t i = 0; i < COUNT(f->workers); i++) {
        if (!f->workers[i]) continue;
        if (!cancel_check(f->query->cancel, err) || !merge_values(f, f->workers[i], err)) return false;
        free_counter(f, i);
    }
    table_sort(&f->merged, by_key);
    for (size_t key = 1; key < census_key_count(c); key++)
        f->keys[key].first = f->keys[key - 1].first + f->keys[key - 1].held;
    return true;
}

frequent_value_list frequent_values_of(const frequent_values *f, const census_key *key) {
    const counted_key *counted = &f->keys[key->number];
    frequent_value *const *all = BUFFER_ITEMS(&f->merged.entries, frequent_value *);
    return (frequent_value_list){.items = counted->held ? all + counted->first : NULL,
                                 .count = counted->held,
                                 .is_complete = row_counts_are_none(counted->forgotten)};
}

frequent_value *frequent_values_find(const frequent_values *f, uint32_t key, slice text) {
    value_name name;
    return table_find(&f->merged, name_value(&name, key, text));
}
