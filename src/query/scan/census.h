/* census.h: counts the rows that have each value of many keys, in one scan of spans or logs.
 *
 * The caller may name keys, and may have the census find the attributes of the rows and of their resources, with the
 * members of their maps. It may also select some of the rows, and then gets every count for those and for the others.
 * The census keeps how many rows have each key. The values go to a sink, which decides how many of them to keep. */
#pragma once

#include "base/parallel.h"
#include "base/table.h"
#include "query/query.h"

/* Maps that have ids for keys would fill any memory. Keys beyond these bounds are left out, and the query says so. */
#define CENSUS_KEYS_MAX 20000
#define CENSUS_MEMBERS_MAX 2000

/* Without a selection, all rows are selected. */
typedef struct {
    uint64_t selected, other;
} row_counts;

static inline void row_counts_add(row_counts *to, row_counts more) {
    to->selected += more.selected;
    to->other += more.other;
}

static inline bool row_counts_are_none(row_counts rows) { return !rows.selected && !rows.other; }

/* A set of the places in which a key was found. */
typedef unsigned key_places;
enum {
    PLACE_ROW = 1 << 0,
    PLACE_ROW_BY_FORMER_NAME = 1 << 1,
    PLACE_ROW_MAP = 1 << 2,
    PLACE_RESOURCE = 1 << 3,
    PLACE_RESOURCE_BY_FORMER_NAME = 1 << 4,
    PLACE_RESOURCE_MAP = 1 << 5,
    PLACE_SECOND_MAP = 1 << 6, /* Two paths through maps spell the key. */

    PLACES_OF_ROWS = PLACE_ROW | PLACE_ROW_BY_FORMER_NAME | PLACE_ROW_MAP,
    PLACES_IN_MAPS = PLACE_ROW_MAP | PLACE_RESOURCE_MAP | PLACE_SECOND_MAP,
};

typedef struct census_key {
    uint32_t number;       /* The named keys come first, in their order. */
    atomic_bool is_closed; /* A sink may set this once it has no use for the key, whose counts then mean nothing. */
    row_counts rows;       /* How many rows have it. This and the members below are valid once the census is over. */

    /* Only a key that the census found has these. */
    slice name; /* If the key has two names, this is the current one, unless all rows have the former. */
    key_places places;
    bool is_listed;                   /* Some row has it, and as more than a map inside another. */
    size_t members;                   /* How many of the keys were found inside it. */
    const struct census_key *earlier; /* The same key in the plan's `earlier` census, if there is one. */
} census_key;

/* Whether a row may have been counted more than once for a key that the census found, since it was in several places.
 * To count only the value that a filter would see, name the key in another census. */
static inline bool census_key_is_ambiguous(const census_key *key) { return key->places & (key->places - 1); }

/* Some rows that have one value for a key. The same value may come any number of times. */
typedef struct {
    unsigned worker; /* As in block_sink. */
    census_key *key;
    value value; /* It is borrowed for the call. */
    row_counts rows;
    row_counts worker_rows; /* All the rows that this worker has been given so far. */
} census_entry;

typedef struct census_sink census_sink;
struct census_sink {
    bool (*add)(census_sink *self, const census_entry *entry, error *err);
};

/* The rows from `from_ns` to before `to_ns` that match the filter. */
typedef struct {
    const filter *filter;
    int64_t from_ns, to_ns;
} census_selection;

typedef struct {
    signal_kind signal;
    const filter_term *named; /* The keys to count in any case. */
    size_t named_count;
    bool finds_attributes;
    /* It is enough to know which attributes there are. That spares reading their columns more than once, and leaves
     * their counts too low. */
    bool only_lists_attributes;
    /* Unless it is NULL, only those attributes count that this census found and that are not closed there. */
    const struct census *earlier;
    const census_selection *selection; /* It may be NULL. If so, rows that only summaries still hold count too. */
    census_sink *sink;                 /* It may be NULL. */
} census_plan;

typedef struct census {
    row_counts total;

    query *query;
    census_plan plan;
    mutex lock;  /* It guards the next three members. */
    buffer keys; /* A pointer to each census_key, by its number. */
    table found; /* The census_key of each attribute, by its current name. */
    bool is_cut; /* Some keys were left out. */
    struct census_worker *workers[PARALLEL_WORKERS_MAX];
} census;

void census_init(census *c, query *q);
void census_free(census *c);

/* Counts the query's rows, and may be called once. The census borrows what the plan points to. */
bool census_take(census *c, census_plan plan, error *err);

static inline size_t census_key_count(const census *c) { return BUFFER_COUNT(&c->keys, census_key *); }
static inline census_key *census_key_at(const census *c, size_t number) {
    return BUFFER_ITEMS(&c->keys, census_key *)[number];
}

/* Gives the spelling in a filter of a key that the census found. That lives in the query's results. */
bool census_spell_key(const census *c, const census_key *key, slice *written, error *err);
