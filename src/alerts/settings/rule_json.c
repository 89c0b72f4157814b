#include "alerts/settings/rule_json.h"

#include <math.h>

#include "alerts/kinds/kinds.h"
#include "catalog/projects.h"
#include "query/metrics/grouping.h"
#include "query/scan/question.h"

/* This is long enough for a monthly task. */
#define WINDOW_MAX_DAYS 35
#define WAIT_MAX_DAYS 7

static const char *const signal_names[] = {
    [RULE_SPANS] = "spans",
    [RULE_LOGS] = "logs",
    [RULE_METRICS] = "metrics",
    [RULE_ANY_SIGNAL] = "any",
};

#define AT(member) offsetof(alert_rule, member)

static const mapping_field fields[] = {
    {"kind", MAPPING_CUSTOM, AT(kind), .custom = &rule_kind_mapping},
    {"name", MAPPING_LINE, AT(name), .max_bytes = ALERT_NAME_MAX_BYTES},
    {"enabled", MAPPING_FLAG, AT(enabled)},
    {"project", MAPPING_LINE, AT(project), .max_bytes = PROJECT_NAME_MAX, .only = RULE_HAS_FILTER},
    {"filter", MAPPING_LINE, AT(filter), .max_bytes = FILTER_MAX_BYTES / 2, .only = RULE_HAS_FILTER},
    {"by", MAPPING_LINE, AT(by), .max_bytes = 512, .only = RULE_HAS_BY},
    {"metric", MAPPING_LINE, AT(metric), .max_bytes = 1024, .only = RULE_HAS_METRIC},
    {"agg", MAPPING_CHOICE, AT(agg), .only = RULE_HAS_METRIC, MAPPING_CHOICES(metric_agg_names)},
    {"signal", MAPPING_CHOICE, AT(signal), .only = RULE_HAS_SIGNAL, MAPPING_CHOICES(signal_names)},
    {"above", MAPPING_NUMBER, AT(above), .only = RULE_HAS_ABOVE},
    {"below", MAPPING_NUMBER, AT(below), .only = RULE_HAS_BELOW},
    {"min_count", MAPPING_COUNT, AT(min_count), .only = RULE_HAS_MIN_COUNT},
    {"window", MAPPING_DURATION, AT(window_ns), .only = RULE_HAS_WINDOW},
    {"steady", MAPPING_DURATION, AT(steady_ns), .only = RULE_HAS_STEADY},
    {"for", MAPPING_DURATION, AT(for_ns), .only = RULE_HAS_FOR},
    {"channels", MAPPING_WORDS, AT(channels), .max_bytes = ALERT_NAME_MAX_BYTES},
    {"send_resolved", MAPPING_FLAG, AT(send_resolved), .only = RULE_HAS_FOR},
};
static const char *const reply_only[] = {"id", "revision", "source", "status", NULL};
static const json_mapping rule_mapping = {.fields = fields, .count = COUNT(fields), .reply_only = reply_only};

static const char *bound_fields_of(const alert_rule *rule) {
    if (!rule_has(rule, RULE_HAS_BELOW)) return "above";
    return rule_has(rule, RULE_HAS_ABOVE) ? "above or below" : "below";
}

/* A bound that is not set is NaN, and so passes every comparison here. */
static bool check_bounds(const alert_rule *rule, error *err) {
    double least = rule->kind->bounds.min, most = rule->kind->bounds.max;
    const char *meaning = rule->kind->bounds.meaning;
    if (!meaning) return true;
    if (isnan(rule->above) && isnan(rule->below))
        return error_fail(err, ERR_INVALID, "%s: is needed, and is %s", bound_fields_of(rule), meaning);
    if (rule->above < least || rule->above >= most) return error_fail(err, ERR_INVALID, "above: must be %s", meaning);
    if (rule->below <= least || rule->below > most) return error_fail(err, ERR_INVALID, "below: must be %s", meaning);
    if (rule->kind->bounds.only_one && !isnan(rule->above) && !isnan(rule->below))
        return error_fail(err, ERR_INVALID, "below: cannot go with above for a count; make two rules");
    if (rule->below > rule->above)
        return error_fail(err, ERR_INVALID, "below: is more than above, so that every value would be bad");
    return true;
}

static bool check_times(const alert_rule *rule, error *err) {
    if (rule_has(rule, RULE_HAS_WINDOW) && (rule->window_ns < SECOND_NS || rule->window_ns > WINDOW_MAX_DAYS * DAY_NS))
        return error_fail(err, ERR_INVALID, "window: must be from 1s to %dd", WINDOW_MAX_DAYS);
    if (rule->for_ns > WAIT_MAX_DAYS * DAY_NS)
        return error_fail(err, ERR_INVALID, "for: must be at most %dd", WAIT_MAX_DAYS);
    if (rule->steady_ns > WAIT_MAX_DAYS * DAY_NS)
        return error_fail(err, ERR_INVALID, "steady: must be at most %dd", WAIT_MAX_DAYS);
    return true;
}

/* Checks `by`, and gives it its canonical spelling. */
static bool check_grouping(alert_rule *rule, query *q, error *err) {
    if (rule_is_on_metric(rule)) {
        line_grouping lines;
        bool ok = grouping_init(&lines, q, rule->by, err);
        grouping_clear(&lines);
        return ok;
    }
    if (rule->kind->source == RULE_ON_REQUESTS || rule->kind->source == RULE_ON_TASKS) {
        if (slice_equal(rule->by, SLICE("service, name"))) rule->by = SLICE("service,name");
        group_question asked;
        if (!question_start(&asked, q, SIGNAL_SPANS, ROLE_NONE, SLICE(""), err) ||
            !question_group_by(&asked, rule->by, err))
            return false;
        if (asked.by_count == 0) rule->by = SLICE("");
        return true;
    }
    if (rule->by.len == 0 || slice_equal(rule->by, SLICE("service"))) return true;
    return error_fail(err, ERR_INVALID, "by: must be service or empty");
}

static filter_subject subject_of(const alert_rule *rule) {
    static const filter_subject by_signal[] = {
        [RULE_SPANS] = FILTER_SPANS,
        [RULE_LOGS] = FILTER_LOGS,
        [RULE_METRICS] = FILTER_SERIES,
        [RULE_ANY_SIGNAL] = FILTER_SPANS,
    };
    switch (rule->kind->source) {
    case RULE_ON_EXCEPTIONS: return FILTER_EXCEPTIONS;
    case RULE_ON_REQUESTS:
    case RULE_ON_TASKS: return FILTER_SPANS;
    case RULE_ON_LOGS: return FILTER_LOGS;
    case RULE_ON_METRIC: return FILTER_SERIES;
    case RULE_ON_SERVICES: return by_signal[rule->signal];
    case RULE_ON_SERVER: break; /* It has no filter. */
    }
    UNREACHABLE();
}

/* Evaluates a term for a row of any service but the one that the term in `context` names. */
static verdict test_other_service(void *context, const filter_term *term) {
    const filter_term *named = context;
    bool is_same = term->field == TERM_SERVICE && term->test == TEST_EQUAL && slice_equal(term->text, named->text);
    return is_same ? VERDICT_NO : VERDICT_MAYBE;
}

/* Returns the one service that the filter lets in, or an empty slice. `f` may be NULL. A name with a slash may hold a
 * namespace, and so does not count. */
static slice only_service_of(const filter *f) {
    for (size_t i = 0; f && i < f->term_count; i++) {
        const filter_term *term = f->terms[i];
        bool is_name =
            term->field == TERM_SERVICE && term->test == TEST_EQUAL && !slice_contains(term->text, SLICE("/"));
        if (is_name && filter_evaluate(f, test_other_service, (void *)term) == VERDICT_NO) return term->text;
    }
    return SLICE("");
}

static bool check_filter_and_grouping(alert_rule *rule, query *q, arena *memory, error *err) {
    scan rows = {0};
    if (!query_scan(q, SIGNAL_SPANS, subject_of(rule), &rows, err)) return error_wrap(err, "filter");
    if (!check_grouping(rule, q, err)) return false;
    rule->service = only_service_of(rows.filter);
    if (!arena_keep(memory, &rule->service)) return account_fail(memory->account, err);
    return true;
}

static bool check_selection(alert_rule *rule, arena *memory, error *err) {
    if (rule_is_on_metric(rule) && rule->metric.len == 0)
        return error_fail(err, ERR_INVALID, "metric: say which metric");
    if (!slice_equal(rule->project, SLICE(RULE_ALL_PROJECTS))) {
        if (!project_set_name(&(project){0}, rule->project, err)) return error_wrap(err, "project");
    }
    query q = {.filter = rule->filter, .filter_is_shared = rule->kind->source == RULE_ON_SERVICES};
    bool ok = check_filter_and_grouping(rule, &q, memory, err);
    arena_free(&q.results);
    return ok;
}

bool rule_read_kind(const json_t *object, const rule_kind **kind, error *err) {
    if (!rule_kind_mapping.read(json_object_get(object, "kind"), kind, err)) return error_wrap(err, "kind");
    return true;
}

bool rule_read(const json_t *object, const mapping_reader *r, alert_rule *out, error *err) {
    const rule_kind *kind;
    if (!rule_read_kind(object, &kind, err)) return false;
    *out = (alert_rule){
        .kind = kind,
        .enabled = true,
        .project = kind->source == RULE_ON_SERVER ? SLICE("") : SLICE(PROJECT_DEFAULT_NAME),
        .by = slice_of(kind->defaults.by),
        .signal = RULE_ANY_SIGNAL,
        .window_ns = kind->defaults.window_ns,
        .above = kind->defaults.above,
        .below = NAN,
        .min_count = 1,
        .send_resolved = true,
    };
    if (!mapping_read(&rule_mapping, kind->fields, object, r, out, err)) return false;
    if (out->name.len == 0) return error_fail(err, ERR_INVALID, "name: is needed");
    if (!check_bounds(out, err) || !check_times(out, err)) return false;
    if (rule_is_on_server(out)) return true;
    return check_selection(out, r->memory, err);
}

void rule_write(const alert_rule *rule, json_writer *w) {
    jw_string(jw_key(w, "id"), rule->id);
    mapping_write(&rule_mapping, rule->kind->fields, rule, false, w);
}
