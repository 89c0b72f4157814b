#include "store/segment/write/groups.h"

#include <stdlib.h>

#include "store/segment/write/group_entry.h"
#include "store/segment/write/levels.h"
#include "store/summary/aggregate_codec.h"

/* Names with ids in them would give every row a group of its own. Past these bounds new names are counted together.
 * The first is for each service, so that one such service does not cost the others their names. */
#define NAMES_PER_SERVICE_MAX 5000
#define GROUPS_MAX 100000
/* Dimensions must not use those groups up. Past this many groups, a new one stands for any values of them. */
#define GROUPS_BY_DIMENSION_MAX 20000
#define NAME_MAX_BYTES 1024

/* A level is kept if its cells stand for this many rows on average. */
#define ROWS_PER_CELL 6

typedef struct {
    uint32_t number;
    uint32_t traits;
    uint32_t rows;
} listed_group;

/* What the levels need of one row. */
typedef struct {
    int64_t time_ns;
    union {
        int64_t duration_ns;
        const record *span; /* In a group of sampled spans, whose weights are needed too. */
    };
} grouped_row;

_Static_assert(sizeof(grouped_row) == GROUPER_SCRATCH_PER_ROW, "they go into the caller's scratch memory");

void grouper_init(grouper *g, segment_builder *b) {
    memset(g, 0, sizeof *g);
    g->builder = b;
    table_init(&g->groups, sizeof(listed_group), NULL);
    table_init(&g->names, 0, NULL);
    table_init(&g->quotas, sizeof(size_t), NULL);
}

void grouper_free(grouper *g) {
    table_free(&g->groups);
    table_free(&g->names);
    table_free(&g->quotas);
    buffer_free(&g->key);
    buffer_free(&g->listed);
    buffer_free(&g->codes);
    buffer_free(&g->sources);
}

static slice encode_key(grouper *g, uint32_t source_number, uint32_t traits, const group_probe *probe,
                        dimension_codes codes) {
    group_encode(&g->key, g->builder->segment->signal, source_number, traits, text_at(probe->name),
                 text_at(probe->entry));
    BUFFER_PUSH(&g->key, codes);
    return buffer_slice(&g->key);
}

/* Names of spans and of entries have a quota each, since a route is often sound where the span's name is not. */
static bool may_keep_name(grouper *g, const source *from, bool is_entry, slice name) {
    size_t groups_max = is_entry ? 2 * GROUPS_MAX : GROUPS_MAX;
    if (name.len > NAME_MAX_BYTES || table_count(&g->groups) >= groups_max) return false;
    buffer_clear(&g->key);
    buffer_byte(&g->key, (char)is_entry);
    pb_write_bytes(&g->key, from->service);
    size_t *used = table_upsert(&g->quotas, buffer_slice(&g->key), NULL);
    buffer_append(&g->key, name);
    if (!used || *used == NAMES_PER_SERVICE_MAX) return table_find(&g->names, buffer_slice(&g->key)) != NULL;
    bool added = false;
    bool kept = table_upsert(&g->names, buffer_slice(&g->key), &added) != NULL;
    *used += added;
    return kept;
}

/* Finds or adds the group without the cache's help. Returns NULL without memory. */
static listed_group *find_group(grouper *g, const group_probe *probe) {
    const listed_source *from = summary_writer_add_source(&g->builder->summary, probe->source);
    if (!from) return NULL;
    uint32_t traits = probe->traits;
    listed_group *found = table_find(&g->groups, encode_key(g, from->number, traits, probe, probe->codes));
    if (!found) found = table_find(&g->groups, encode_key(g, from->number, traits, probe, DIMENSION_CODES_UNKNOWN));
    if (found) return g->key.failed ? NULL : found;

    if (probe->name && !may_keep_name(g, probe->source, false, *probe->name)) traits |= TRAIT_NAME_FOLDED;
    if (probe->entry && !may_keep_name(g, probe->source, true, *probe->entry)) traits |= TRAIT_ENTRY_FOLDED;
    bool added;
    dimension_codes codes = table_count(&g->groups) < GROUPS_BY_DIMENSION_MAX ? probe->codes : DIMENSION_CODES_UNKNOWN;
    found = table_upsert(&g->groups, encode_key(g, from->number, traits, probe, codes), &added);
    if (!found || g->key.failed) return NULL;
    if (added) {
        *found = (listed_group){.number = (uint32_t)table_count(&g->groups) - 1, .traits = traits};
        buffer_write(&g->listed, g->key.data, g->key.len - sizeof codes);
        BUFFER_PUSH(&g->codes, codes);
        BUFFER_PUSH(&g->sources, from->number);
    }
    return g->sources.failed ? NULL : found;
}

group_probe grouper_probe(const grouper *g, const record *row, dimension_codes codes) {
    signal_kind signal = g->builder->segment->signal;
    group_probe probe = {.source = row->source, .codes = codes, .traits = group_traits(row, signal)};
    if (signal == SIGNAL_SPANS) {
        probe.name = row->text;
        probe.entry = row->entry;
    }
    uintptr_t mixed =
        (uintptr_t)probe.source * 31 + (uintptr_t)probe.name * 3 + (uintptr_t)probe.entry + probe.traits + codes * 8191;
    probe.number = (uint32_t)(mixed * UINT64_C(0x9E3779B97F4A7C15) >> (64 - GROUP_CACHE_BITS));
    __builtin_prefetch(g->cache[probe.number]);
    __builtin_prefetch(&g->cache[probe.number][1].number);
    return probe;
}

static bool probes_equal(const group_probe *a, const group_probe *b) {
    return memcmp(a, b, offsetof(group_probe, number)) == 0;
}

bool grouper_find(grouper *g, const group_probe *probe, uint32_t *number) {
    group_probe *pair = g->cache[probe->number];
    group_probe *slot = &pair[probes_equal(&pair[1], probe)];
    if (UNLIKELY(!probes_equal(slot, probe))) {
        const listed_group *found = find_group(g, probe);
        if (!found) return false;
        pair[1] = pair[0];
        pair[0] = *probe;
        pair[0].number = found->number;
    }
    *number = slot->number;
    return true;
}

/* All rows, group after group, with the bucket of the sketch that each one's duration is in. */
typedef struct {
    const grouped_row *rows;
    const int64_t *buckets; /* NULL for logs. */
} grouped_rows;

static void put_cell(const grouper *g, level_block *block, const listed_group *group, grouped_rows all, size_t first,
                     size_t end, sketch_builder *durations) {
    int64_t apdex_ns = g->builder->segment->facts.apdex_ns;
    bool failed = group->traits & TRAIT_FAILED;
    bool sampled = group->traits & TRAIT_SAMPLED;
    aggregate total = {0};
    if (!all.buckets) {
        total.count = end - first;
    } else if (sampled) {
        for (size_t i = first; i < end; i++) {
            uint64_t weight = sampling_weight(all.rows[i].span);
            aggregate_add_span(&total, span_duration_ns(all.rows[i].span), failed, apdex_ns, weight);
            sketch_builder_add(durations, (uint16_t)all.buckets[i], weight);
        }
    } else {
        for (size_t i = first; i < end; i++) {
            aggregate_add_span(&total, all.rows[i].duration_ns, failed, apdex_ns, 1);
            sketch_builder_add(durations, (uint16_t)all.buckets[i], 1);
        }
    }
    aggregate_encode(block, group->number, &total, sampled, all.buckets ? durations : NULL);
}

static bool write_level(grouper *g, grouped_rows all, int64_t width_ns, container_packing how, buffer *levels) {
    level_writer level;
    level_writer_init(&level, width_ns);
    sketch_builder durations = {0};
    const grouped_row *rows = all.rows;
    bool ok = true;
    size_t start = 0;
    for (size_t i = 0; ok && i < table_count(&g->groups); i++) {
        const listed_group *group = table_at(&g->groups, i);
        for (size_t group_end = start + group->rows, end; ok && start < group_end; start = end) {
            int64_t end_ns = level_block_end(rows[start].time_ns, width_ns);
            for (end = start; end < group_end && rows[end].time_ns < end_ns;) end++;
            level_block *block = level_writer_block(&level, rows[start].time_ns, rows[end - 1].time_ns);
            ok = block != NULL;
            if (ok) put_cell(g, block, group, all, start, end, &durations);
        }
    }
    assert(!ok || start == g->builder->count); /* Each level covers all the rows. */
    buffer_free(&durations.encoded);
    levels_put(&g->builder->summary, &level, how, levels);
    return ok;
}

/* Copies the rows to `out`, group after group and each group's in order of time, and counts them for the planner.
 * Returns false without memory. */
static bool sort_by_group(grouper *g, const uint32_t *group_of, const int64_t *durations_ns, grouped_row *out,
                          level_planner *planner) {
    const segment_builder *b = g->builder;
    size_t groups = table_count(&g->groups);
    uint32_t *next = calloc(groups + 1, sizeof *next);
    if (!next) return false;
    for (size_t i = 0; i < b->count; i++) next[group_of[i] + 1]++;
    bool any_sampled = false;
    for (size_t i = 0; i < groups; i++) {
        listed_group *group = table_at(&g->groups, i);
        any_sampled |= (group->traits & TRAIT_SAMPLED) != 0;
        group->rows = next[i + 1];
        next[i + 1] += next[i];
    }
    for (size_t i = 0; i < b->count; i++) {
        row_ref ref = b->rows[i];
        grouped_row *taken = &out[next[group_of[i]]++];
        *taken = (grouped_row){.time_ns = ref.time_ns, .duration_ns = durations_ns ? durations_ns[i] : 0};
        if (any_sampled && ((listed_group *)table_at(&g->groups, group_of[i]))->traits & TRAIT_SAMPLED)
            taken->span = &b->batches[ref.batch]->records[ref.row];
    }
    for (size_t i = 0, row = 0; i < groups; i++) {
        level_planner_start_group(planner);
        for (; row < next[i]; row++) level_planner_count(planner, out[row].time_ns);
    }
    assert(planner->rows == b->count);
    free(next);
    return true;
}

/* A logarithm is slow, so it is taken once for all levels. */
static void find_buckets(const grouper *g, const grouped_row *rows, int64_t *buckets) {
    for (size_t i = 0; i < table_count(&g->groups); i++) {
        const listed_group *group = table_at(&g->groups, i);
        bool sampled = group->traits & TRAIT_SAMPLED;
        for (const grouped_row *end = rows + group->rows; rows < end; rows++)
            *buckets++ = sketch_bucket(sampled ? rows->span->duration_ns : rows->duration_ns);
    }
}

bool grouper_write(grouper *g, const uint32_t *group_of, int64_t *durations_ns, void *scratch, error *err) {
    summary_writer *summary = &g->builder->summary;
    assert((durations_ns != NULL) == (summary->segment->signal == SIGNAL_SPANS));
    assert(g->codes.failed || BUFFER_COUNT(&g->codes, dimension_codes) == table_count(&g->groups));
    summary_writer_put_list(summary, SUMMARY_GROUPS, table_count(&g->groups), &g->listed);
    summary_writer_put_apdex(summary);

    grouped_row *rows = scratch;
    level_planner planner = {0};
    if (!sort_by_group(g, group_of, durations_ns, rows, &planner)) return error_no_memory(err);
    int64_t *buckets = durations_ns; /* `rows` has the durations now, so their array is free. */
    if (buckets) find_buckets(g, rows, buckets);

    int64_t widths_ns[LEVEL_COUNT];
    size_t count = level_planner_choose(&planner, ROWS_PER_CELL, widths_ns);
    buffer levels = {0};
    bool ok = true;
    /* A long range reads the coarsest level of every segment in it. The finer ones are large enough that, from a cold
     * disk, more bytes would cost more than quicker unpacking saves. */
    for (size_t i = 0; ok && i < count; i++)
        ok = write_level(g, (grouped_rows){rows, buckets}, widths_ns[i], i == 0 ? PACK_QUICK : PACK_SMALL, &levels);
    summary_writer_put_levels(summary, &levels);
    if (!ok) return error_no_memory(err);
    return true;
}
