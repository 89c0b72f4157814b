#include "store/segment/write/groups.h"

#include <stdlib.h>

#include "store/segment/levels.h"
#include "store/segment/summary.h"
#include "store/summary/aggregate_codec.h"

/* Names with ids in them would give every row a class of its own. Past these bounds new names are counted together.
 * The first is for each service, so that one such service does not cost the others their names. */
#define NAMES_PER_SERVICE_MAX 5000
#define CLASSES_MAX 100000
/* Nor may splits use those up: past this many, a new class stands for any values. */
#define SPLIT_CLASSES_MAX 20000
#define NAME_MAX_BYTES 1024

/* A level is kept if its cells stand for this many rows on average. */
#define ROWS_PER_CELL 6

typedef struct {
    int64_t time_ns;
    union {
        int64_t duration_ns;
        const record *span; /* In a class of sampled spans, whose weights are needed too. */
    };
} sample;

_Static_assert(sizeof(sample) == CLASSIFIER_ROOM_PER_ROW, "samples go into the room that the caller gives");

void classifier_init(classifier *c, draft *d) {
    memset(c, 0, sizeof *c);
    c->draft = d;
    table_init(&c->classes, sizeof(draft_class), NULL);
    table_init(&c->names, 0, NULL);
    table_init(&c->quotas, sizeof(size_t), NULL);
}

void classifier_free(classifier *c) {
    table_free(&c->classes);
    table_free(&c->names);
    table_free(&c->quotas);
    buffer_free(&c->key);
    buffer_free(&c->listed);
    buffer_free(&c->codes);
    buffer_free(&c->sources);
}

slice class_encode(buffer *out, signal_kind signal, uint32_t source_number, uint64_t traits, slice name, slice entry) {
    buffer_clear(out);
    pb_write_varint(out, source_number);
    pb_write_varint(out, traits);
    if (signal == SIGNAL_SPANS) {
        pb_write_bytes(out, traits & TRAIT_NAME_FOLDED ? SLICE("") : name);
        pb_write_bytes(out, traits & TRAIT_ENTRY_FOLDED ? SLICE("") : entry);
    }
    return buffer_slice(out);
}

static slice class_key(classifier *c, uint32_t source_number, uint32_t traits, const class_like *group_key,
                       split_codes codes) {
    class_encode(&c->key, c->draft->segment->signal, source_number, traits, text_at(group_key->name),
                 text_at(group_key->entry));
    BUFFER_PUSH(&c->key, codes);
    return buffer_slice(&c->key);
}

/* Names of spans and of entries have a quota each, since a route is often sound where the span's name is not. */
static bool may_keep_name(classifier *c, const source *from, bool is_entry, slice name) {
    if (name.len > NAME_MAX_BYTES || table_count(&c->classes) >= (size_t)CLASSES_MAX << is_entry) return false;
    buffer_clear(&c->key);
    buffer_byte(&c->key, (char)is_entry);
    pb_write_bytes(&c->key, from->service);
    size_t *used = table_upsert(&c->quotas, buffer_slice(&c->key), NULL);
    buffer_append(&c->key, name);
    if (!used || *used == NAMES_PER_SERVICE_MAX) return table_find(&c->names, buffer_slice(&c->key)) != NULL;
    bool added = false, kept = table_upsert(&c->names, buffer_slice(&c->key), &added) != NULL;
    *used += added;
    return kept;
}

static draft_class *find_class(classifier *c, const class_like *group_key) {
    const draft_source *from = draft_add_source(c->draft, group_key->source);
    if (!from) return NULL;
    uint32_t traits = group_key->traits;
    draft_class *found = table_find(&c->classes, class_key(c, from->number, traits, group_key, group_key->codes));
    if (!found) found = table_find(&c->classes, class_key(c, from->number, traits, group_key, SPLIT_CODES_UNKNOWN));
    if (found) return c->key.failed ? NULL : found;

    if (group_key->name && !may_keep_name(c, group_key->source, false, *group_key->name)) traits |= TRAIT_NAME_FOLDED;
    if (group_key->entry && !may_keep_name(c, group_key->source, true, *group_key->entry)) traits |= TRAIT_ENTRY_FOLDED;
    bool added;
    split_codes codes = table_count(&c->classes) < SPLIT_CLASSES_MAX ? group_key->codes : SPLIT_CODES_UNKNOWN;
    found = table_upsert(&c->classes, class_key(c, from->number, traits, group_key, codes), &added);
    if (!found || c->key.failed) return NULL;
    if (added) {
        *found = (draft_class){(uint32_t)table_count(&c->classes) - 1, traits};
        buffer_write(&c->listed, c->key.data, c->key.len - sizeof codes);
        BUFFER_PUSH(&c->codes, codes);
        BUFFER_PUSH(&c->sources, from->number);
    }
    return c->sources.failed ? NULL : found;
}

class_like classifier_ask(const classifier *c, const record *row, split_codes codes) {
    signal_kind signal = c->draft->segment->signal;
    class_like group_key = {.source = row->source, .codes = codes, .traits = class_traits(row, signal)};
    if (signal == SIGNAL_SPANS) {
        group_key.name = row->text;
        group_key.entry = row->entry;
    }
    uintptr_t mixed = (uintptr_t)group_key.source * 31 + (uintptr_t)group_key.name * 3 + (uintptr_t)group_key.entry +
                      group_key.traits + codes * 8191;
    group_key.number = (uint32_t)(mixed * UINT64_C(0x9E3779B97F4A7C15) >> (64 - CLASS_CACHE_BITS));
    __builtin_prefetch(c->cache[group_key.number]);
    __builtin_prefetch(&c->cache[group_key.number][1].number);
    return group_key;
}

static bool are_alike(const class_like *a, const class_like *b) {
    return memcmp(a, b, offsetof(class_like, number)) == 0;
}

bool classifier_find(classifier *c, const class_like *group_key, uint32_t *number) {
    class_like *pair = c->cache[group_key->number], *slot = &pair[are_alike(&pair[1], group_key)];
    if (UNLIKELY(!are_alike(slot, group_key))) {
        const draft_class *found = find_class(c, group_key);
        if (!found) return false;
        pair[1] = pair[0];
        pair[0] = *group_key;
        pair[0].number = found->number;
    }
    *number = slot->number;
    return true;
}

/* Some samples, with the sketch's bucket of each. */
typedef struct {
    const sample *rows;
    const int64_t *buckets; /* NULL for logs. */
} sample_list;

static void put_cell(const classifier *c, level_block *block, const draft_class *class, sample_list all, size_t first,
                     size_t end, sketch_builder *builder) {
    int64_t apdex_ns = c->draft->writer->apdex_ns;
    bool failed = class->traits & TRAIT_FAILED, sampled = class->traits & TRAIT_SAMPLED;
    aggregate total = {0};
    if (!all.buckets) {
        total.count = end - first;
    } else if (sampled) {
        for (size_t i = first; i < end; i++) {
            uint64_t weight = sampling_weight(all.rows[i].span);
            aggregate_add_span(&total, span_duration_ns(all.rows[i].span), failed, apdex_ns, weight);
            sketch_builder_add(builder, (uint16_t)all.buckets[i], weight);
        }
    } else {
        for (size_t i = first; i < end; i++) {
            aggregate_add_span(&total, all.rows[i].duration_ns, failed, apdex_ns, 1);
            sketch_builder_add(builder, (uint16_t)all.buckets[i], 1);
        }
    }
    aggregate_encode(block, class->number, &total, sampled, all.buckets ? builder : NULL);
}

static bool write_level(classifier *c, sample_list all, int64_t width_ns, container_packing how, buffer *levels) {
    level_writer level;
    level_writer_init(&level, width_ns);
    sketch_builder builder = {0};
    const sample *rows = all.rows;
    bool ok = true;
    for (size_t i = 0, start = 0; ok && i < table_count(&c->classes); i++) {
        const draft_class *class = table_at(&c->classes, i);
        for (size_t class_end = start + class->rows, end; ok && start < class_end; start = end) {
            int64_t end_ns = level_block_end(rows[start].time_ns, width_ns);
            for (end = start; end < class_end && rows[end].time_ns < end_ns;) end++;
            level_block *block = level_writer_block(&level, rows[start].time_ns, rows[end - 1].time_ns);
            ok = block != NULL;
            if (ok) put_cell(c, block, class, all, start, end, &builder);
        }
    }
    buffer_free(&builder.encoded);
    level_writer_finish(&level, &c->draft->summary, how, levels);
    return ok;
}

/* Class by class, each in order of time. */
static bool gather_samples(classifier *c, const uint32_t *class_of, const int64_t *durations_ns, sample *out,
                           level_planner *census) {
    const draft *d = c->draft;
    size_t classes = table_count(&c->classes);
    uint32_t *next = calloc(classes + 1, sizeof *next);
    if (!next) return false;
    for (size_t i = 0; i < d->count; i++) next[class_of[i] + 1]++;
    bool any_sampled = false;
    for (size_t i = 0; i < classes; i++) {
        draft_class *class = table_at(&c->classes, i);
        any_sampled |= (class->traits & TRAIT_SAMPLED) != 0;
        class->rows = next[i + 1];
        next[i + 1] += next[i];
    }
    for (size_t i = 0; i < d->count; i++) {
        row_ref ref = d->rows[i];
        sample *taken = &out[next[class_of[i]]++];
        *taken = (sample){.time_ns = ref.time_ns, .duration_ns = durations_ns ? durations_ns[i] : 0};
        if (any_sampled && ((draft_class *)table_at(&c->classes, class_of[i]))->traits & TRAIT_SAMPLED)
            taken->span = &d->batches[ref.batch]->records[ref.row];
    }
    for (size_t i = 0, row = 0; i < classes; i++) {
        level_planner_start_group(census);
        for (; row < next[i]; row++) level_planner_count(census, out[row].time_ns);
    }
    free(next);
    return true;
}

/* A logarithm is slow, so it is taken once for all levels. */
static void find_buckets(const classifier *c, const sample *rows, int64_t *buckets) {
    for (size_t i = 0; i < table_count(&c->classes); i++) {
        const draft_class *class = table_at(&c->classes, i);
        bool sampled = class->traits & TRAIT_SAMPLED;
        for (const sample *end = rows + class->rows; rows < end; rows++)
            *buckets++ = sketch_bucket(sampled ? rows->span->duration_ns : rows->duration_ns);
    }
}

bool classifier_write(classifier *c, const uint32_t *class_of, int64_t *durations_ns, void *room, error *err) {
    draft *d = c->draft;
    draft_put_list(d, SUMMARY_GROUPS, table_count(&c->classes), &c->listed);
    if (durations_ns) pb_put_varint(&d->root, SUMMARY_APDEX, (uint64_t)d->writer->apdex_ns);

    sample *samples = room;
    level_planner census = {0};
    bool ok = gather_samples(c, class_of, durations_ns, samples, &census);
    int64_t *buckets = durations_ns; /* The samples have the durations now. */
    if (ok && buckets) find_buckets(c, samples, buckets);
    int64_t widths_ns[LEVEL_COUNT];
    size_t levels = level_planner_choose(&census, ROWS_PER_CELL, widths_ns);
    size_t begun = pb_begin(&d->root, SUMMARY_LEVELS);
    /* A long range reads the coarsest level of every segment in it. The finer ones are large enough that, from a cold
     * disk, more bytes would cost more than quicker unpacking saves. */
    for (size_t i = 0; ok && i < levels; i++)
        ok = write_level(c, (sample_list){samples, buckets}, widths_ns[i], i == 0 ? PACK_QUICK : PACK_SMALL, &d->root);
    pb_end(&d->root, begun);
    return ok || error_no_memory(err);
}
