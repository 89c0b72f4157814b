/* list_engine.h: an engine that holds a list of spans and gives them in that order, and a query of it. */
#pragma once

#include "query/query.h"

#define LIST_START_NS (1000 * DAY_NS)

enum { WEB, API, SERVICES };

typedef struct {
    engine engine;
    record *spans;
    size_t count, capacity;
    size_t scans_with_parents;
    size_t most_spilled_bytes;
    size_t scans, scans_in_time; /* Unless the second is 0, any further scan passes its deadline. */
    query query;                 /* It is of the hour from LIST_START_NS. */

    buffer encoded[SERVICES];
    source sources[SERVICES];
    atomic_size_t next;
    budget limit;
    account memory;
    cancel never;
} list_engine;

void list_engine_init(list_engine *l, size_t capacity, size_t memory_bytes);
/* It also checks that the query has given back all of its memory. */
void list_engine_free(list_engine *l);

/* Returns a parent that is never sent, for the root of the trace with this number. */
record list_engine_trace(uint64_t number);

/* Adds a span that starts with its parent. Its id is the next of `id_count` ids, which come round again. */
record *list_engine_add(list_engine *l, const record *parent, size_t service, span_kind kind, size_t id_count);
