/* Finds the attributes of a census. Each place in which a key can be is counted by itself, and without regard to the
 * others, so that a column is counted by its codes and a resource once for all of its rows. */
#include "model/filter/key.h"
#include "model/limits.h"
#include "query/scan/census_internal.h"
#include "query/suggestions.h"

/* A worker counts the attributes of the sources that it has noted once those take this much memory. */
#define NOTED_SOURCES_BYTES MIB
/* Members stop being admitted earlier than attributes, so that they crowd out none. */
#define KEYS_MAX_FOR_MEMBERS (CENSUS_KEYS_MAX * 4 / 5)
#define ROWS_BETWEEN_CHECKS 256
/* The slot of a recent attribute depends on this many bytes from the end of its value. */
#define HASHED_BYTES 32

#define no_memory(w, err) query_no_memory((w)->census->query, err)

/* The places of the attributes of rows, or those of resources. */
typedef struct {
    key_places by_name, by_former_name, in_map;
} place_kinds;

static const place_kinds of_rows = {
    .by_name = PLACE_ROW, .by_former_name = PLACE_ROW_BY_FORMER_NAME, .in_map = PLACE_ROW_MAP};
static const place_kinds of_resources = {
    .by_name = PLACE_RESOURCE, .by_former_name = PLACE_RESOURCE_BY_FORMER_NAME, .in_map = PLACE_RESOURCE_MAP};

/* ---- Keys ---- */

/* Gives the key that all workers share, or NULL if it is one too many. Returns false if the memory is refused. */
static bool admit_key(census *c, slice name, census_key *map, census_key **out) {
    assert(mutex_is_held(&c->lock));
    *out = table_find(&c->found, key_current_name(name));
    if (*out) return true;
    size_t count = table_count(&c->found);
    if (map ? count >= KEYS_MAX_FOR_MEMBERS || map->members == CENSUS_MEMBERS_MAX : count == CENSUS_KEYS_MAX) {
        c->is_cut = true;
        return true;
    }
    if (!buffer_reserve(&c->keys, sizeof(census_key *)) || !arena_keep(&c->found.memory, &name)) return false;
    *out = table_upsert(&c->found, key_current_name(name), NULL);
    if (!*out) return false;
    **out = (census_key){.number = (uint32_t)census_key_count(c), .name = name};
    if (c->plan.earlier) {
        (*out)->earlier = table_find(&c->plan.earlier->found, key_current_name(name));
        (*out)->is_closed = !(*out)->earlier || (*out)->earlier->is_closed;
    }
    if (map) map->members++;
    return buffer_write(&c->keys, out, sizeof(census_key *));
}

/* Gives the worker's tally of an attribute, or of a member of `map`. It gives NULL for a key that is left out. */
static bool find_tally(census_worker *w, slice name, census_key *map, key_tally **out, error *err) {
    *out = table_find(&w->found, key_current_name(name));
    if (*out || name.len > SUGGESTION_MAX_BYTES) return true;
    census_key *key;
    mutex_lock(&w->census->lock);
    bool ok = admit_key(w->census, name, map, &key);
    mutex_unlock(&w->census->lock);
    if (!ok) return no_memory(w, err);
    if (!key) return true;
    *out = table_upsert(&w->found, key_current_name(name), NULL);
    if (!*out) return no_memory(w, err);
    (*out)->key = key;
    return true;
}

static bool is_current(slice name) { return key_current_name(name).len == name.len; }

static key_places place_of(slice name, const place_kinds *kinds) {
    return is_current(name) ? kinds->by_name : kinds->by_former_name;
}

static void note_attribute(key_tally *tally, slice name, const place_kinds *kinds) {
    tally->places |= place_of(name, kinds);
    tally->has_current_name |= is_current(name);
    tally->is_listed = true;
}

/* ---- Attributes and their members ---- */

/* An attribute that is a map, and the rows that have it. */
typedef struct {
    census_key *key;
    size_t name_length;
    key_places place;
    row_counts rows;
} counted_map;

static bool count_member(census_worker *w, const counted_map *map, value v, error *err) {
    slice path = buffer_slice(&w->path);
    key_tally *tally;
    if (!find_tally(w, path, map->key, &tally, err)) return false;
    if (!tally) return true;
    if (!tally->last_map) tally->map_name_length = map->name_length;
    if (tally->last_map == w->maps_walked || tally->map_name_length != map->name_length)
        tally->places |= PLACE_SECOND_MAP;
    tally->last_map = w->maps_walked;
    tally->places |= map->place;
    tally->has_current_name |= is_current(path);
    tally->is_listed |= v.type != VALUE_MAP;
    return census_count_value(w, tally, v, map->rows, err);
}

/* The worker's path must be the key of `inner`, and is so again afterwards. */
static bool count_members(census_worker *w, const counted_map *map, value inner, unsigned depth, error *err) {
    size_t length = w->path.len;
    value_walk members = value_walk_inside(inner);
    slice name;
    for (value v; depth < LIMIT_VALUE_DEPTH && value_next_pair(&members, &name, &v); w->path.len = length) {
        if (length + 1 + name.len > SUGGESTION_MAX_BYTES) continue;
        if (!buffer_byte(&w->path, '.') || !buffer_append(&w->path, name)) return no_memory(w, err);
        if (!count_member(w, map, v, err)) return false;
        if (v.type == VALUE_MAP && !count_members(w, map, v, depth + 1, err)) return false;
    }
    return true;
}

static bool count_attribute(census_worker *w, slice name, value v, const place_kinds *kinds, row_counts rows,
                            error *err) {
    key_tally *tally;
    if (!find_tally(w, name, NULL, &tally, err)) return false;
    if (!tally) return true;
    note_attribute(tally, name, kinds);
    if (!census_count_value(w, tally, v, rows, err)) return false;
    if (v.type != VALUE_MAP) return true;

    counted_map map = {.key = tally->key, .name_length = name.len, .place = kinds->in_map, .rows = rows};
    w->maps_walked++;
    buffer_clear(&w->path);
    if (!buffer_append(&w->path, name)) return no_memory(w, err);
    return count_members(w, &map, v, 0, err);
}

/* ---- The attributes of rows ---- */

static bool count_attribute_column(census_worker *w, const divided_block *rows, size_t index, error *err) {
    slice name = rows->block->attribute_keys[index]->name;
    key_tally *tally;
    if (!find_tally(w, name, NULL, &tally, err)) return false;
    if (!tally || tally->key->is_closed) return true;
    if (w->census->plan.only_lists_attributes && tally->places & place_of(name, &of_rows)) return true;

    value_column column;
    uint64_t before = tally->rows.selected + tally->rows.other;
    arena_reset(&w->scratch);
    if (!block_load_attribute(rows->block, index, &column, err) || !census_count_column(w, tally, rows, &column, err))
        return false;
    if (tally->rows.selected + tally->rows.other > before) note_attribute(tally, name, &of_rows);
    return true;
}

static bool flush_recent(census_worker *w, recent_attribute *recent, error *err) {
    row_counts rows = recent->rows;
    if (row_counts_are_none(rows)) return true;
    recent->rows = (row_counts){0};
    return count_attribute(w, recent->name, recent->value, &of_rows, rows, err);
}

static bool is_same_text(slice a, slice b) { return a.len == b.len && (a.ptr == b.ptr || slice_equal(a, b)); }

static bool is_recent(const recent_attribute *recent, slice name, value v) {
    if (row_counts_are_none(recent->rows) || recent->value.type != v.type) return false;
    if (!is_same_text(recent->name, name)) return false;
    return value_has_data(v) ? is_same_text(value_data(recent->value), value_data(v))
                             : recent->value.integer == v.integer;
}

static size_t slot_of(slice name, value v) {
    uint64_t bits = (uint64_t)v.integer;
    if (value_has_data(v)) bits = hash_bytes(slice_tail(value_data(v), v.size - MIN(v.size, HASHED_BYTES)));
    return (size_t)((bits + hash_bytes(name)) * UINT64_C(0x9E3779B97F4A7C15) >> (64 - RECENT_ATTRIBUTE_BITS));
}

static bool count_records(census_worker *w, column_block *b, row_selection rows, row_counts each, error *err) {
    bool needs_values = w->census->plan.sink != NULL;
    for (size_t i = 0; i < rows.count; i++) {
        if (i % ROWS_BETWEEN_CHECKS == 0 && !cancel_check(w->census->query->cancel, err)) return false;
        const record *row = block_record(b, rows.rows[i]);
        if (!row) return no_memory(w, err);
        for (size_t j = 0; j < row->attribute_count; j++) {
            slice name = row->attributes[j]->key->name;
            value v = row->attributes[j]->value;
            if (!needs_values && v.type != VALUE_MAP) v = (value){0};
            recent_attribute *recent = &w->recent[slot_of(name, v)];
            if (!is_recent(recent, name, v)) {
                if (!flush_recent(w, recent, err)) return false;
                recent->name = name;
                recent->value = v;
            }
            row_counts_add(&recent->rows, each);
        }
    }
    return true;
}

bool census_count_attributes(census_worker *w, const divided_block *rows, error *err) {
    column_block *b = rows->block;
    assert(!b->aggregates);
    for (size_t i = 0; i < b->attribute_count; i++) {
        if (!count_attribute_column(w, rows, i, err)) return false;
    }
    if (!block_may_have_other(b, NULL)) return true;
    if (!block_open_records(b, BLOCK_OTHER_ATTRIBUTES, 0, err) ||
        !count_records(w, b, rows->selected, (row_counts){.selected = 1}, err) ||
        !count_records(w, b, rows->other, (row_counts){.other = 1}, err))
        return false;
    for (size_t i = 0; i < COUNT(w->recent); i++) {
        if (!flush_recent(w, &w->recent[i], err)) return false;
    }
    return true;
}

/* ---- The attributes of resources ---- */

typedef struct {
    slice resource;
    row_counts rows;
} noted_source;

void census_sources_init(census_worker *w) { table_init(&w->sources, sizeof(noted_source), w->census->query->memory); }

bool census_note_sources(census_worker *w, const divided_block *rows, error *err) {
    column_block *b = rows->block;
    if (!block_load(b, BLOCK_SOURCE, err)) return false;
    arena_reset(&w->scratch);
    const row_counts *counts = census_count_codes(w, rows, b->source_codes, b->source_count, err);
    if (!counts) return false;
    for (size_t code = CODE_ABSENT + 1; code < b->source_count; code++) {
        if (row_counts_are_none(counts[code])) continue;
        bool added;
        noted_source *noted = table_upsert(&w->sources, SLICE_OF_OBJECT(b->sources[code]->id), &added);
        if (!noted) return no_memory(w, err);
        if (added) {
            noted->resource = b->sources[code]->resource;
            if (!arena_keep(&w->sources.memory, &noted->resource)) return no_memory(w, err);
        }
        row_counts_add(&noted->rows, counts[code]);
        if (w->sources.memory.size >= NOTED_SOURCES_BYTES && !census_count_sources(w, err)) return false;
    }
    return true;
}

bool census_count_sources(census_worker *w, error *err) {
    for (size_t i = 0; i < table_count(&w->sources); i++) {
        const noted_source *noted = table_at(&w->sources, i);
        value_walk pairs = source_attributes(&(source){.resource = noted->resource});
        slice name;
        for (value v; value_next_pair(&pairs, &name, &v);) {
            if (!count_attribute(w, name, v, &of_resources, noted->rows, err)) return false;
        }
    }
    table_free(&w->sources);
    return true;
}
