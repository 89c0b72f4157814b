/* truth.h: works out the right answer to each question, in one pass over the rows that were sent. */
#pragma once

#include "scans/questions.h"

/* The right answer to a question. It owns its JSON. A member that the question does not need is 0 or NULL. */
typedef struct {
    uint64_t total;    /* This many rows match the question's filter. */
    uint64_t groups;   /* They are in this many groups. */
    uint64_t others;   /* For a comparison, this many do not. */
    double key_values; /* The question's key has this many values among all rows. It is NaN if there is no key. */
    /* This object gives the number that belongs to each label. For a list of the commonest or the slowest, it has only
     * the labels that tie with the list's last or beat it. For facets and comparisons, it has such an object for each
     * key. For a heatmap it is an array of cells, each [a duration in ms, the step's start in seconds, a count], which
     * are so narrow that no bucket's edge divides one. */
    json_t *values;
    json_t *other_values; /* For a comparison, this is `values` for the rows that do not pass the test. */
} truth;

typedef struct {
    const workload *workload;
    uint64_t rows;
    int64_t step_ns; /* Charts and heatmaps have steps of this width. */
} truth_subject;

/* Sets a truth for each item of the list. Call truth_free on each whether or not this succeeds. */
bool truth_work_out(const truth_subject *subject, const asking_list *list, truth *out, error *err);
void truth_free(truth *t);

/* These write labels as truths have them: of a chart's point, of a figure of the map's edge, and of one of its node. */
#define TRUTH_POINT_LABEL "%s at %.0f"
#define TRUTH_EDGE_LABEL "%s of %s to %s"
#define TRUTH_NODE_LABEL "%s of %s"
/* Paths and user ids are too rare for a facet or a comparison to list them, so there all of them have this one label.
 */
#define TRUTH_ANY_TAG "any value"
