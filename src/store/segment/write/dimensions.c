#include "store/segment/write/dimensions.h"

#include <stdlib.h>

/* A segment with fewer rows gets no dimensions, since its rows are read quickly anyway. */
#define SAMPLE_MIN ((size_t)1024)
#define SAMPLE_MAX ((size_t)16384)
#define ROWS_PER_SAMPLE 64
#define CANDIDATES_MAX 64
#define VALUE_MAX_BYTES 256
/* So many groups cost a query nothing. */
#define GROUPS_FREE ((size_t)256)

typedef struct dimension {
    slice key;
    table values;    /* The code of each, by its encoding as a field. */
    uint8_t *sample; /* Each sampled row's code. */
    size_t present;  /* How many of those have the key. */
    bool unknown;    /* Whether any is DIMENSION_UNKNOWN. */
} dimension;

/* Returns the value's code, which it assigns if the value is new. */
static uint8_t code_of(dimension_set *s, dimension *by, value v) {
    if (!attribute_type_has_column(v.type) || (v.type == VALUE_STRING && v.size > VALUE_MAX_BYTES))
        return DIMENSION_UNKNOWN;
    buffer_clear(&s->encoded);
    value_put(&s->encoded, 1, v);
    if (s->encoded.failed) return DIMENSION_UNKNOWN;
    slice encoded = buffer_slice(&s->encoded);
    bool added = false;
    bool may_add = table_count(&by->values) + 1 < DIMENSION_UNKNOWN;
    uint8_t *code = may_add ? table_upsert(&by->values, encoded, &added) : table_find(&by->values, encoded);
    if (code && added) *code = (uint8_t)table_count(&by->values);
    return code ? *code : DIMENSION_UNKNOWN;
}

dimension_codes dimensions_find_code(dimension_set *s, size_t number, value v) {
    return (dimension_codes)code_of(s, s->chosen[number], v) << 8 * number;
}

/* Finds or adds the key's candidate. Returns NULL if it cannot have one. */
static dimension *candidate_for(dimension_set *s, slice key, size_t sample_size) {
    dimension *found = table_find(&s->candidates, key);
    if (found || table_count(&s->candidates) == CANDIDATES_MAX || key.len > ATTRIBUTE_COLUMN_KEY_MAX) return found;
    uint8_t *sample = arena_calloc(&s->candidates.memory, sample_size, 1);
    found = sample ? table_upsert(&s->candidates, key, NULL) : NULL;
    if (!found) return NULL;
    *found = (dimension){.key = key, .sample = sample};
    table_init(&found->values, sizeof(uint8_t), NULL);
    return found;
}

static uint64_t hash_of_group(const record *row, signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: {
        uint64_t traits = row->kind | row->status_code << TRAIT_STATUS_SHIFT | row->failed * TRAIT_FAILED;
        return hash_seeded(text_at(row->entry), hash_seeded(text_at(row->text), row->source->id.low + traits));
    }
    case SIGNAL_LOGS: return row->source->id.low + row->severity;
    case SIGNAL_METRICS: break;
    }
    UNREACHABLE();
}

/* Picks `size` rows, and sets the hash of each one's group and its code for each candidate. */
static void take_sample(dimension_set *s, const segment_builder *b, uint64_t *groups, size_t size) {
    size_t stride = b->count / size;
    for (size_t i = 0; i < size; i++) {
        /* The steps are uneven, since even ones could keep in time with the senders. */
        row_ref ref = b->rows[i * stride + hash_bytes(SLICE_OF_OBJECT(i)) % stride];
        const record *row = &b->batches[ref.batch]->records[ref.row];
        groups[i] = hash_of_group(row, b->segment->signal);
        for (size_t k = 0; k < row->attribute_count; k++) {
            dimension *by = candidate_for(s, row->attributes[k]->key->name, size);
            if (!by || by->unknown) continue;
            by->sample[i] = code_of(s, by, row->attributes[k]->value);
            by->unknown = by->sample[i] == DIMENSION_UNKNOWN;
            by->present++;
        }
    }
}

static uint64_t with_code(uint64_t group, uint8_t code) { return hash_seeded(SLICE_OF_OBJECT(group), code); }

/* Returns how many groups the sample would have if they differed by `codes` too, which may be NULL. `slots` is scratch
 * memory of twice the sample's size. */
static size_t count_groups(const uint64_t *groups, const uint8_t *codes, size_t size, uint64_t *slots) {
    memset(slots, 0, 2 * size * sizeof *slots);
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t hash = with_code(groups[i], codes ? codes[i] : 0) | 1;
        size_t slot = (size_t)((hash >> 32) * 2 * size >> 32);
        while (slots[slot] && slots[slot] != hash) slot = slot + 1 < 2 * size ? slot + 1 : 0;
        count += !slots[slot];
        slots[slot] = hash;
    }
    return count;
}

/* Orders candidates by their count of values. One with a single value wraps around to the end: few would filter
 * by it. */
static int by_usefulness(const void *left, const void *right) {
    const dimension *a = *(dimension *const *)left, *b = *(dimension *const *)right;
    int order = COMPARE(table_count(&a->values) - 2, table_count(&b->values) - 2);
    return order ? order : slice_compare(a->key, b->key);
}

static void choose(dimension_set *s, uint64_t *groups, size_t size, key_planner *keys) {
    uint64_t *slots = groups + size;
    size_t base = count_groups(groups, NULL, size, slots);
    /* In a sample that has few rows for each group, growth is much larger than it looks. */
    size_t most = MAX(base + base / 8, MIN(MAX(base + base / 2, GROUPS_FREE), size / 8));
    table_sort(&s->candidates, by_usefulness);
    for (size_t i = 0; i < table_count(&s->candidates) && s->count < DIMENSIONS_MAX && base <= size / 2; i++) {
        dimension *by = table_at(&s->candidates, i);
        bool repeats = by->present >= 4 * table_count(&by->values);
        if (by->unknown || !repeats || count_groups(groups, by->sample, size, slots) > most) continue;
        key_plan *plan = keys_find(keys, by->key);
        if (plan == &keys->unlisted) return;
        for (size_t row = 0; row < size; row++) groups[row] = with_code(groups[row], by->sample[row]);
        s->chosen[s->count++] = by;
        plan->dimension = (uint8_t)s->count;
    }
}

void dimensions_choose(dimension_set *s, const segment_builder *b, key_planner *keys) {
    table_init(&s->candidates, sizeof(dimension), NULL);
    size_t size = CLAMP(b->count / ROWS_PER_SAMPLE, SAMPLE_MIN, SAMPLE_MAX);
    uint64_t *groups = b->count >= size ? malloc(3 * size * sizeof *groups) : NULL;
    if (!groups) return;
    take_sample(s, b, groups, size);
    choose(s, groups, size, keys);
    free(groups);
}

void dimensions_free(dimension_set *s) {
    for (size_t i = 0; i < table_count(&s->candidates); i++)
        table_free(&((dimension *)table_at(&s->candidates, i))->values);
    table_free(&s->candidates);
    buffer_free(&s->encoded);
}

void dimensions_write(const dimension_set *s, summary_writer *to, const buffer *codes) {
    assert(s->count <= DIMENSIONS_MAX);
    buffer part = {.failed = codes->failed};
    for (size_t i = 0; i < s->count; i++) {
        const table *values = &s->chosen[i]->values;
        assert(table_count(values) < DIMENSION_UNKNOWN);
        for (size_t group = 0; group < BUFFER_COUNT(codes, dimension_codes); group++)
            buffer_byte(&part, (char)(BUFFER_ITEMS(codes, dimension_codes)[group] >> 8 * i));
        for (size_t code = 0; code < table_count(values); code++)
            buffer_append(&part, table_key(values, table_at(values, code)));
        size_t begun = pb_begin(&to->root, SUMMARY_DIMENSION);
        pb_write_bytes(&to->root, s->chosen[i]->key);
        extent_write(&to->root, container_flush_part(&to->file, &part));
        pb_end(&to->root, begun);
    }
    buffer_free(&part);
}
