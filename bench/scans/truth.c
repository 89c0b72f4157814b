#include "scans/truth.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "results/results.h"
#include "scans/figures.h"

#define TALLIES_PER_QUESTION 4
#define HEATMAP_BUCKETS_PER_DOUBLING 8

typedef struct {
    const truth_subject *subject;
    tally tallies[QUESTIONS_MAX * (TALLIES_PER_QUESTION + 1)];
    size_t tally_count;
} oracle;

/* The tallies that a question needs. Questions that need the same one share it. */
typedef struct {
    const tally *of[TALLIES_PER_QUESTION];
    const tally *key;
} plan;

/* These decide every value of a row but its address, its tag, its ids and its text. */
static uint64_t by_traits(const sent_row *r) {
    const workload_row *row = r->row;
    return (uint64_t)row->item << 32 | (uint64_t)row->code << 16 | (uint64_t)row->resource << 8 |
           workload_has_failed(row);
}

static uint64_t each_alone(const sent_row *r) { return r->number; }

static uint64_t by_duration(const sent_row *r) {
    if (!r->row->duration_ns) return 0;
    return 1 + (uint64_t)(log2((double)r->row->duration_ns) * HEATMAP_BUCKETS_PER_DOUBLING);
}

/* The service map counts a request for its service, and as a call if it comes from another. A query is a call to the
 * database. The caller is in the top bits, where add_to_map finds it. */
enum { CALLER_SHIFT = 16 };
static uint64_t by_call(const sent_row *r) {
    if (!r->item->is_endpoint && !r->item->is_query) return NO_GROUP;
    return (uint64_t)r->caller << CALLER_SHIFT | (uint64_t)r->service << 8 | (uint64_t)r->item->is_query << 1 |
           workload_has_failed(r->row);
}

static const tally *want_tally(oracle *o, tally_spec spec) {
    for (size_t i = 0; i < o->tally_count; i++) {
        if (tally_spec_equal(&o->tallies[i].spec, &spec)) return &o->tallies[i];
    }
    assert(o->tally_count < COUNT(o->tallies));
    o->tallies[o->tally_count].spec = spec;
    return &o->tallies[o->tally_count++];
}

static plan plan_question(oracle *o, const question *q) {
    plan p = {0};
    tally_spec spec = {.test = q->test, .grouping = q->is_grouped ? q->key->grouping : NULL};
    switch (q->kind) {
    case ASK_COUNT:
    case ASK_TOP: break;
    case ASK_P95: spec.keeps_durations = true; break;
    case ASK_CHART: spec.step_ns = o->subject->step_ns; break;
    case ASK_FACETS:
    case ASK_COMPARE:
        /* A few rows may have so few addresses that they are listed too. */
        spec.grouping = by_traits;
        p.of[1] = want_tally(o, (tally_spec){.test = q->test, .grouping = KEY_ADDRESS.grouping});
        if (q->kind == ASK_FACETS) break;
        p.of[2] = want_tally(o, (tally_spec){.test = q->test, .negated = true, .grouping = by_traits});
        p.of[3] = want_tally(o, (tally_spec){.test = q->test, .negated = true, .grouping = KEY_ADDRESS.grouping});
        break;
    case ASK_HEATMAP:
        spec.step_ns = o->subject->step_ns;
        spec.grouping = by_duration;
        break;
    case ASK_SLOWEST: spec.grouping = each_alone; break;
    case ASK_MAP: spec.grouping = by_call; break;
    }
    p.of[0] = want_tally(o, spec);
    if (q->key) p.key = want_tally(o, (tally_spec){.grouping = q->key->grouping});
    return p;
}

static bool count_rows(void *context, const sent_row *rows, size_t count, error *err) {
    oracle *o = context;
    for (size_t i = 0; i < o->tally_count; i++) {
        if (!tally_add(&o->tallies[i], rows, count, err)) return false;
    }
    return true;
}

/* A group, while its figures are added to a truth. */
typedef struct {
    const oracle *oracle;
    const question *question;
    const tally *tally;
    const tally_group *group;
    workload_row row; /* This is the group's first row. */
    json_t *values;   /* These are that row's. */
} labelled_group;

/* These add a group to a truth's `values`, and return false if memory runs out. */
typedef bool group_adder(const labelled_group *g, json_t *out);

static const char *key_label(const labelled_group *g) {
    return g->question->is_grouped ? results_text(g->values, g->question->key->name) : "";
}

static double step_seconds(const labelled_group *g) {
    int64_t start_s = (g->row.time_ns - g->row.time_ns % g->tally->spec.step_ns) / SECOND_NS;
    return (double)start_s;
}

static bool add_count(const labelled_group *g, json_t *out) {
    return figures_add(out, (double)g->group->count, "%s", key_label(g));
}

static bool add_p95(const labelled_group *g, json_t *out) {
    size_t index = (size_t)(g->group - BUFFER_ITEMS(&g->tally->groups, tally_group));
    return figures_add(out, tally_percentile_ns(g->tally, index, 95) / MILLISECOND_NS, "%s", key_label(g));
}

static bool add_point(const labelled_group *g, json_t *out) {
    return figures_add(out, (double)g->group->count, TRUTH_POINT_LABEL, key_label(g), step_seconds(g));
}

static bool add_cell(const labelled_group *g, json_t *out) {
    double ms = (double)g->row.duration_ns / MILLISECOND_NS;
    return json_array_append_new(out, json_pack("[fff]", ms, step_seconds(g), (double)g->group->count)) == 0;
}

static bool add_span(const labelled_group *g, json_t *out) {
    buffer id = {0};
    text_put_hex(&id, SLICE_OF_OBJECT(g->row.span_id));
    bool ok =
        !id.failed && figures_add(out, g->group->duration_ns / MILLISECOND_NS, "%.*s", SLICE_ARGS(buffer_slice(&id)));
    buffer_free(&id);
    return ok;
}

/* Counts the group under each key whose value is the same in all its rows. */
static bool add_to_keys(const labelled_group *g, json_t *out) {
    bool is_by_address = g->tally->spec.grouping == KEY_ADDRESS.grouping;
    const char *key;
    json_t *value;
    json_object_foreach(g->values, key, value) {
        if ((strcmp(key, KEY_ADDRESS.name) == 0) != is_by_address) continue;
        bool is_tag = strcmp(key, workload_tag_key(g->oracle->subject->workload)) == 0;
        const char *label = is_tag ? TRUTH_ANY_TAG : json_string_value(value);
        if (!json_object_get(out, key) && json_object_set_new(out, key, json_object()) != 0) return false;
        if (!figures_add(json_object_get(out, key), (double)g->group->count, "%s", label)) return false;
    }
    return true;
}

static bool add_to_map(const labelled_group *g, json_t *out) {
    const char *caller = workload_service_name(g->oracle->subject->workload, (uint8_t)(g->group->code >> CALLER_SHIFT));
    const char *service = json_string_value(json_object_get(g->values, "service"));
    const char *database = json_string_value(json_object_get(g->values, "db.system.name"));
    double count = (double)g->group->count, errors = workload_has_failed(&g->row) ? count : 0;
    if (!database) {
        if (!figures_add(out, count, TRUTH_NODE_LABEL, "requests", service) ||
            !figures_add(out, errors, TRUTH_NODE_LABEL, "errors", service)) {
            return false;
        }
        if (strcmp(caller, service) == 0) return true;
    }
    const char *callee = database ? database : service;
    return figures_add(out, count, TRUTH_EDGE_LABEL, "calls", caller, callee) &&
           figures_add(out, errors, TRUTH_EDGE_LABEL, "errors", caller, callee) &&
           figures_add(out, g->group->duration_ns / MILLISECOND_NS, TRUTH_EDGE_LABEL, "ms", caller, callee);
}

/* Returns what a list of the commonest or the slowest is sorted by. Other questions need all groups, so those tie. */
static double rank_of(const question *q, const tally_group *group) {
    if (q->kind == ASK_TOP) return (double)group->count;
    return q->kind == ASK_SLOWEST ? group->duration_ns : 0;
}

/* Returns the rank of the last entry of the question's list, or 0 if all groups are listed. */
static double least_listed_rank(const question *q, const tally *t) {
    double best[QUESTION_TOP] = {0};
    for (const tally_group *g = BUFFER_ITEMS(&t->groups, tally_group); g < BUFFER_END(&t->groups, tally_group); g++) {
        double rank = rank_of(q, g);
        if (rank <= best[QUESTION_TOP - 1]) continue;
        size_t place = QUESTION_TOP - 1;
        for (; place && best[place - 1] < rank; place--) best[place] = best[place - 1];
        best[place] = rank;
    }
    return best[QUESTION_TOP - 1];
}

static bool add_groups(const oracle *o, const question *q, const tally *t, group_adder *add, json_t *out) {
    if (!t) return true;
    double least = least_listed_rank(q, t);
    for (const tally_group *g = BUFFER_ITEMS(&t->groups, tally_group); g < BUFFER_END(&t->groups, tally_group); g++) {
        if (rank_of(q, g) < least) continue;
        labelled_group labelled = {.oracle = o, .question = q, .tally = t, .group = g};
        labelled.row = sent_row_at(o->subject->workload, g->first_row);
        labelled.values = sent_row_values(o->subject->workload, &labelled.row);
        bool ok = labelled.values && add(&labelled, out);
        json_decref(labelled.values);
        if (!ok) return false;
    }
    return true;
}

static group_adder *adder_of(question_kind kind) {
    switch (kind) {
    case ASK_COUNT:
    case ASK_TOP: return add_count;
    case ASK_P95: return add_p95;
    case ASK_CHART: return add_point;
    case ASK_FACETS:
    case ASK_COMPARE: return add_to_keys;
    case ASK_HEATMAP: return add_cell;
    case ASK_SLOWEST: return add_span;
    case ASK_MAP: return add_to_map;
    }
    UNREACHABLE();
}

static bool make_truth(const oracle *o, const question *q, const plan *p, truth *out) {
    *out = (truth){
        .total = p->of[0]->total,
        .groups = tally_group_count(p->of[0]),
        .others = o->subject->rows - p->of[0]->total,
        .key_values = p->key ? (double)tally_group_count(p->key) : NAN,
        .values = q->kind == ASK_HEATMAP ? json_array() : json_object(),
        .other_values = json_object(),
    };
    group_adder *add = adder_of(q->kind);
    return out->values && out->other_values && add_groups(o, q, p->of[0], add, out->values) &&
           add_groups(o, q, p->of[1], add, out->values) && add_groups(o, q, p->of[2], add, out->other_values) &&
           add_groups(o, q, p->of[3], add, out->other_values);
}

bool truth_work_out(const truth_subject *subject, const asking_list *list, truth *out, error *err) {
    memset(out, 0, list->count * sizeof *out);
    oracle *o = calloc(1, sizeof *o);
    if (!o) return error_no_memory(err);
    o->subject = subject;
    plan plans[QUESTIONS_MAX];
    bool with_bodies = false;
    for (size_t i = 0; i < list->count; i++) {
        plans[i] = plan_question(o, list->items[i].question);
        with_bodies |= list->items[i].question->searches_bodies;
    }
    bool ok = sent_rows_replay(subject->workload, subject->rows, with_bodies, count_rows, o, err);
    for (size_t i = 0; ok && i < list->count; i++) {
        if (!make_truth(o, list->items[i].question, &plans[i], &out[i])) ok = error_no_memory(err);
    }
    for (size_t i = 0; i < o->tally_count; i++) tally_free(&o->tallies[i]);
    free(o);
    return ok;
}

void truth_free(truth *t) {
    json_decref(t->values);
    json_decref(t->other_values);
}
