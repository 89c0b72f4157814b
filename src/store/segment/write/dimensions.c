#include "store/segment/write/dimensions.h"

#include <stdlib.h>

/* Fewer rows are read quickly anyway. */
#define SAMPLE_MIN ((size_t)1024)
#define SAMPLE_MAX ((size_t)16384)
#define ROWS_PER_SAMPLE 64
#define CANDIDATES_MAX 64
#define VALUE_MAX_BYTES 256
/* So many classes cost a query nothing. */
#define CLASSES_FREE ((size_t)256)

typedef struct split {
    slice key;
    table values;    /* The code of each, by its encoding as a field. */
    uint8_t *sample; /* Each sampled row's code. */
    size_t present;  /* How many of those have the key. */
    bool unknown;    /* Whether any is DIMENSION_UNKNOWN. */
} split;

static uint8_t code_of(splitter *s, split *by, value v) {
    if (!type_has_column(v.type) || (v.type == VALUE_STRING && v.size > VALUE_MAX_BYTES)) return DIMENSION_UNKNOWN;
    buffer_clear(&s->encoded);
    value_put(&s->encoded, 1, v);
    if (s->encoded.failed) return DIMENSION_UNKNOWN;
    slice encoded = buffer_slice(&s->encoded);
    bool added = false, has_room = table_count(&by->values) + 1 < DIMENSION_UNKNOWN;
    uint8_t *code = has_room ? table_upsert(&by->values, encoded, &added) : table_find(&by->values, encoded);
    if (code && added) *code = (uint8_t)table_count(&by->values);
    return code ? *code : DIMENSION_UNKNOWN;
}

split_codes splits_find_code(splitter *s, size_t split_number, value v) {
    return (split_codes)code_of(s, s->chosen[split_number], v) << 8 * split_number;
}

static split *candidate_for(splitter *s, slice key, size_t sample_size) {
    split *found = table_find(&s->candidates, key);
    if (found || table_count(&s->candidates) == CANDIDATES_MAX || key.len > ATTRIBUTE_COLUMN_KEY_MAX) return found;
    uint8_t *sample = arena_calloc(&s->candidates.memory, sample_size, 1);
    found = sample ? table_upsert(&s->candidates, key, NULL) : NULL;
    if (!found) return NULL;
    *found = (split){.key = key, .sample = sample};
    table_init(&found->values, sizeof(uint8_t), NULL);
    return found;
}

static uint64_t hash_of_class(const record *row, signal_kind signal) {
    if (signal == SIGNAL_LOGS) return row->source->id.low + row->severity;
    uint64_t traits = row->kind | row->status_code << 3 | row->failed * TRAIT_FAILED;
    return hash_seeded(text_at(row->entry), hash_seeded(text_at(row->text), row->source->id.low + traits));
}

/* Gives each sampled row's class a hash. */
static void take_sample(splitter *s, const draft *d, uint64_t *classes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        size_t stride = d->count / size; /* Not at even steps, which could keep in time with the senders. */
        row_ref ref = d->rows[i * stride + hash_bytes(SLICE_OF_OBJECT(i)) % stride];
        const record *row = &d->batches[ref.batch]->records[ref.row];
        classes[i] = hash_of_class(row, d->segment->signal);
        for (size_t k = 0; k < row->attribute_count; k++) {
            split *by = candidate_for(s, row->attributes[k]->key->name, size);
            if (!by || by->unknown) continue;
            by->sample[i] = code_of(s, by, row->attributes[k]->value);
            by->unknown = by->sample[i] == DIMENSION_UNKNOWN;
            by->present++;
        }
    }
}

static uint64_t with_code(uint64_t class, uint8_t code) { return hash_seeded(SLICE_OF_OBJECT(class), code); }

/* How many classes the sample would have. `slots` has twice its size. */
static size_t count_classes(const uint64_t *classes, const uint8_t *codes, size_t size, uint64_t *slots) {
    memset(slots, 0, 2 * size * sizeof *slots);
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t hash = with_code(classes[i], codes ? codes[i] : 0) | 1;
        size_t slot = (size_t)((hash >> 32) * 2 * size >> 32);
        while (slots[slot] && slots[slot] != hash) slot = slot + 1 < 2 * size ? slot + 1 : 0;
        count += !slots[slot];
        slots[slot] = hash;
    }
    return count;
}

/* The fewest values first, but one with only one value last: few would filter by it. */
static int by_promise(const void *left, const void *right) {
    const split *a = *(split *const *)left, *b = *(split *const *)right;
    int order = COMPARE(table_count(&a->values) - 2, table_count(&b->values) - 2);
    return order ? order : slice_compare(a->key, b->key);
}

static void choose(splitter *s, uint64_t *classes, size_t size, key_planner *keys) {
    uint64_t *slots = classes + size;
    size_t base = count_classes(classes, NULL, size, slots);
    /* In a sample that has few rows for each class, growth is much larger than it looks. */
    size_t most = MAX(base + base / 8, MIN(MAX(base + base / 2, CLASSES_FREE), size / 8));
    table_sort(&s->candidates, by_promise);
    for (size_t i = 0; i < table_count(&s->candidates) && s->count < DIMENSIONS_MAX && base <= size / 2; i++) {
        split *by = table_at(&s->candidates, i);
        bool repeats = by->present >= 4 * table_count(&by->values);
        if (by->unknown || !repeats || count_classes(classes, by->sample, size, slots) > most) continue;
        key_plan *plan = keys_find(keys, by->key);
        if (plan == &keys->unlisted) return;
        for (size_t row = 0; row < size; row++) classes[row] = with_code(classes[row], by->sample[row]);
        s->chosen[s->count++] = by;
        plan->split = (uint8_t)s->count;
    }
}

void splits_choose(splitter *s, const draft *d, key_planner *keys) {
    table_init(&s->candidates, sizeof(split), NULL);
    size_t size = CLAMP(d->count / ROWS_PER_SAMPLE, SAMPLE_MIN, SAMPLE_MAX);
    uint64_t *classes = d->count >= size ? malloc(3 * size * sizeof *classes) : NULL;
    if (!classes) return;
    take_sample(s, d, classes, size);
    choose(s, classes, size, keys);
    free(classes);
}

void splits_free(splitter *s) {
    for (size_t i = 0; i < table_count(&s->candidates); i++)
        table_free(&((split *)table_at(&s->candidates, i))->values);
    table_free(&s->candidates);
    buffer_free(&s->encoded);
}

void splits_write(const splitter *s, draft *d, const buffer *codes) {
    buffer part = {.failed = codes->failed};
    for (size_t i = 0; i < s->count; i++) {
        const table *values = &s->chosen[i]->values;
        for (size_t class = 0; class < BUFFER_COUNT(codes, split_codes); class ++)
            buffer_byte(&part, (char)(BUFFER_ITEMS(codes, split_codes)[class] >> 8 * i));
        for (size_t code = 0; code < table_count(values); code++)
            buffer_append(&part, table_key(values, table_at(values, code)));
        size_t begun = pb_begin(&d->root, SUMMARY_DIMENSION);
        pb_write_bytes(&d->root, s->chosen[i]->key);
        extent_write(&d->root, container_flush_part(&d->summary, &part));
        pb_end(&d->root, begun);
    }
    buffer_free(&part);
}
