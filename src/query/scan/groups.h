/* groups.h: answers a question about groups of spans or logs, as a list or as charts. docs/groups.md
 *
 * The groups of a page are exact, however many there are in all. */
#pragma once

#include "query/chart.h"
#include "query/scan/numbers.h"
#include "query/scan/question.h"

typedef struct {
    chart_label *labels; /* There is one for each key of the question, */
    figure *figures;     /* and one of these for each of its statistics. */
} listed_group;

typedef struct {
    listed_group *groups;
    size_t count;
    uint64_t rows; /* How many stored rows all groups have, and not only those of the page. */
} group_list;

/* Lists one page of the groups, in the question's order. */
bool query_groups(const group_question *asked, query_page *page, group_list *out, error *err);

typedef struct {
    size_t statistic_count; /* So many of the question's statistics are charted. Any others only give the order. */
    bool wants_rest;        /* One more series is to stand for all the groups after the page. */
} group_chart_options;

/* Fills `charts[i]` for statistic number `i`, with a series for each group of the page. */
bool query_group_charts(const group_question *asked, group_chart_options options, query_page *page, chart *charts,
                        uint64_t *rows, error *err);
