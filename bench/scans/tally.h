/* tally.h: counts the sent rows that pass a test, by group. It shares no code with the server's grouping. */
#pragma once

#include "scans/sent_row.h"

typedef bool row_test(const sent_row *r);
/* Returns a number that is the same for all rows of a group, or NO_GROUP for a row that lacks the key. */
typedef uint64_t row_grouping(const sent_row *r);
#define NO_GROUP UINT64_MAX

typedef struct {
    row_test *test;         /* With NULL, every row passes. */
    bool negated;           /* The rows that fail the test are counted instead. */
    row_grouping *grouping; /* With NULL, there is one group. */
    /* Unless this is 0, each step has groups of its own, whose numbers must fit in 32 bits. NO_GROUP is then a group
     * too, as a chart has a series for the rows that lack its key. */
    int64_t step_ns;
    bool keeps_durations;
} tally_spec;

typedef struct {
    uint64_t code, count;
    uint64_t first_row; /* This row's values give the group its labels. */
    double duration_ns; /* This is the sum of the rows' durations. */
} tally_group;

/* Set `spec`, and leave the other members zero. */
typedef struct {
    tally_spec spec;
    uint64_t total;   /* This many rows were counted. */
    buffer groups;    /* This is an array of tally_group. */
    buffer durations; /* If they are kept, this has a buffer of doubles for each group. */
    uint32_t *slots;  /* This hash table holds one more than a group's index, or 0. */
    unsigned slot_bits;
} tally;

bool tally_spec_equal(const tally_spec *a, const tally_spec *b);
/* Counts more rows. It fails if memory runs out, or beyond two billion groups. */
bool tally_add(tally *t, const sent_row *rows, size_t count, error *err);
static inline size_t tally_group_count(const tally *t) { return BUFFER_COUNT(&t->groups, tally_group); }
/* Returns a percentile, by nearest rank, of the durations of the group with this index. */
double tally_percentile_ns(const tally *t, size_t group, size_t percent);
void tally_free(tally *t);
