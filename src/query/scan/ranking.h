/* ranking.h: keeps the groups that come first in a question's order, out of any number that workers offer it. */
#pragma once

#include "query/chart.h"
#include "query/scan/grouper.h"

typedef struct {
    double rank, fine_rank; /* The lowest comes first. `fine_rank` tells apart integers that round to one double. */
    slice key;              /* It is as the grouper made it. */
    slice labels;           /* This is the key with the services' names in place of their ids. */
    slice sorted_label;     /* In an order by a key, this is the label for that. It is a part of `labels`. */
    figure *figures;        /* There is one for each of the question's statistics that is kept, by its place. */
} ranked_group;

typedef struct {
    buffer groups; /* Each is a ranked_group, whose parts are in `memory`. */
    arena memory;
    bool is_cut; /* Groups have been dropped, so one is only wanted if it comes before `last`. */
    ranked_group last;
    uint64_t offered;
    buffer text;
    char padding[64]; /* This keeps two workers off one cache line. */
} ranking_worker;

typedef struct {
    const accumulators *state;
    size_t wanted;       /* How many groups it keeps. */
    size_t figure_count; /* It keeps the figures of so many statistics. */
    group_totals totals;
    bool has_namespaces; /* Some service's name differs from its id. */
    ranking_worker workers[PARALLEL_WORKERS_MAX];
} ranking;

/* It keeps the groups up to the end of the page. With `keeps_figures` the state must serve all statistics. */
void ranking_init(ranking *r, const accumulators *state, const query_page *page, bool keeps_figures);
void ranking_free(ranking *r);

/* Scans as grouper_scan does, and takes the totals. It must come before the offers of the groups that it finds. */
bool ranking_scan(ranking *r, const accumulators *state, bool by_step, group_destination *to, error *err);

/* Offers a whole group. Several workers may call it at once. */
bool ranking_offer(ranking *r, unsigned worker, slice key, void *state, error *err);

/* Gives the groups that it kept, in order, which last as long as it does. It sets the page's `more` and `total`. */
bool ranking_finish(ranking *r, query_page *page, const ranked_group **groups, size_t *count, error *err);

/* Returns a group's labels, one for each key, in the query's results. Returns NULL if the memory is refused. */
chart_label *ranking_keep_labels(const ranking *r, const ranked_group *group);
