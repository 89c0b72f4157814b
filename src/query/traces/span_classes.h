/* span_classes.h: numbers the pairs of a service and a peer that spans have, so that the map can count by numbers.
 *
 * Spans of one *class* are of the same service and say the same of their peer. A service's *plain* class is that of its
 * spans without a peer, and its number is the service's too.
 *
 * A crawler may call millions of hosts, so only so many classes name their peer. Later peers are named SCAN_OTHER. */
#pragma once

#include "base/table.h"
#include "query/traces/peers.h"

enum {
    CLASS_QUERIES = 1,        /* They are client spans that call a database. */
    CLASS_TAKES_MESSAGES = 2, /* They receive, process or settle a message, so their parent did not call them. */
    CLASS_CALLS_EXTERNAL = 4, /* They call a server by a name that may turn out to be a service's. */
};

typedef struct {
    uint16_t number, service;
    uint8_t traits;
} span_class;

typedef struct {
    span_class id;
    slice service; /* Its id: see service_names.h. */
    peer other;
} described_class;

typedef struct {
    mutex lock;
    table by_key;      /* Each described_class, in the order of their numbers. */
    size_t named_left; /* How many more classes with a peer may be added for selected spans. */
    size_t spare_left; /* The same for other spans, which so cannot use up that allowance. */
    bool folded;       /* Some peer was named SCAN_OTHER. */
} span_classes;

void span_classes_init(span_classes *c, account *memory);
void span_classes_free(span_classes *c);

/* Sets the class of each of the rows in `of_row`, by its number in the block. The scan must have asked for the kind and
 * for the keys of FOR_PEER. Several workers may call this at once. */
bool span_classes_of_rows(span_classes *c, column_block *b, row_selection rows, bool are_selected, span_class *of_row,
                          error *err);

/* Call these two only while no scan runs. */
static inline size_t span_classes_count(const span_classes *c) { return table_count(&c->by_key); }
static inline const described_class *span_classes_at(const span_classes *c, size_t number) {
    return table_at(&c->by_key, number);
}
