#include "alerts/rules/rule.h"

#include <math.h>

#include "catalog/projects.h"
#include "query/metrics/grouping.h"

/* Long enough for a monthly task. */
#define WINDOW_MAX_DAYS 35
#define WAIT_MAX_DAYS 7

const char *const rule_kind_names[] = {"new_issue",   "error_rate",   "p95",       "apdex",  "traffic_drop",
                                       "task_failed", "task_overdue", "log_count", "metric", "no_data",
                                       "disk",        "refusals",     NULL};
const char *const metric_agg_names[] = {"avg",  "min", "max", "sum", "count", "last", "increase",
                                        "rate", "p50", "p90", "p95", "p99",   NULL};
static const char *const signal_names[] = {"spans", "logs", "metrics", "any", NULL};

#define KIND(name) (1u << RULE_##name)
#define ON_REQUESTS (KIND(ERROR_RATE) | KIND(P95) | KIND(APDEX) | KIND(TRAFFIC_DROP))
#define ON_TASKS (KIND(TASK_FAILED) | KIND(TASK_OVERDUE))
#define GROUPED (ON_REQUESTS | ON_TASKS | KIND(LOG_COUNT) | KIND(METRIC) | KIND(NO_DATA))
#define ON_TELEMETRY (GROUPED | KIND(NEW_ISSUE))
#define LASTING (~KIND(NEW_ISSUE))
#define WITH_BELOW (KIND(APDEX) | KIND(LOG_COUNT) | KIND(METRIC))
#define WITH_ABOVE (LASTING & ~(KIND(APDEX) | KIND(TASK_OVERDUE) | KIND(NO_DATA)))
#define AT(member) offsetof(alert_rule, member)

static const mapping_field fields[] = {
    {"kind", MAPPING_CHOICE, AT(kind), .choices = rule_kind_names},
    {"name", MAPPING_LINE, AT(name), ALERT_NAME_MAX_BYTES},
    {"enabled", MAPPING_FLAG, AT(enabled)},
    {"project", MAPPING_LINE, AT(project), PROJECT_NAME_MAX, ON_TELEMETRY},
    {"filter", MAPPING_LINE, AT(filter), FILTER_MAX_BYTES / 2, ON_TELEMETRY},
    {"by", MAPPING_LINE, AT(by), 512, GROUPED},
    {"metric", MAPPING_LINE, AT(metric), 1024, KIND(METRIC)},
    {"agg", MAPPING_CHOICE, AT(agg), .only = KIND(METRIC), .choices = metric_agg_names},
    {"signal", MAPPING_CHOICE, AT(signal), .only = KIND(NO_DATA), .choices = signal_names},
    {"above", MAPPING_NUMBER, AT(above), .only = WITH_ABOVE},
    {"below", MAPPING_NUMBER, AT(below), .only = WITH_BELOW},
    {"min_count", MAPPING_COUNT, AT(min_count), .only = ON_REQUESTS},
    {"window", MAPPING_DURATION, AT(window_ns), .only = GROUPED | KIND(REFUSALS)},
    {"steady", MAPPING_DURATION, AT(steady_ns), .only = KIND(NO_DATA)},
    {"for", MAPPING_DURATION, AT(for_ns), .only = LASTING},
    {"channels", MAPPING_WORDS, AT(channels), ALERT_NAME_MAX_BYTES},
    {"send_resolved", MAPPING_FLAG, AT(send_resolved), .only = LASTING},
};
static const char *const reply_only[] = {"id", "revision", "source", "status", NULL};
static const json_mapping rule_mapping = {fields, COUNT(fields), .reply_only = reply_only};

/* What a rule has unless it says otherwise, and what its bounds may be. */
static const struct {
    const char *by;
    int64_t window_ns;
    double above;
    double bound_min, bound_max;
    const char *bound;
} traits[] = {
    [RULE_NEW_ISSUE] = {"", 0, NAN},
    [RULE_ERROR_RATE] = {"service", 5 * MINUTE_NS, 5, 0, 100, "a percentage, at least 0 and less than 100"},
    [RULE_P95] = {"service", 5 * MINUTE_NS, NAN, 0, INFINITY, "a number of milliseconds"},
    [RULE_APDEX] = {"service", 5 * MINUTE_NS, NAN, 0, 1, "a score above 0 and at most 1"},
    [RULE_TRAFFIC_DROP] = {"service", 10 * MINUTE_NS, 50, 0, 100, "a percentage, at least 0 and less than 100"},
    [RULE_TASK_FAILED] = {"service,name", 5 * MINUTE_NS, 0, 0, INFINITY, "a number of runs"},
    [RULE_TASK_OVERDUE] = {"service,name", 0, NAN},
    [RULE_LOG_COUNT] = {"", 5 * MINUTE_NS, NAN, 0, INFINITY, "a number of logs that the count can pass"},
    [RULE_METRIC] = {"", 5 * MINUTE_NS, NAN, -INFINITY, INFINITY, "a number"},
    [RULE_NO_DATA] = {"service", 15 * MINUTE_NS, NAN},
    [RULE_DISK] = {"", 0, 90, 0, 100, "a percentage, at least 0 and less than 100"},
    [RULE_REFUSALS] = {"", 5 * MINUTE_NS, 0, 0, INFINITY, "a number of refusals"},
};

static bool has(const alert_rule *rule, unsigned kinds) { return kinds >> rule->kind & 1; }

static bool check_bounds(const alert_rule *rule, error *err) {
    double least = traits[rule->kind].bound_min, most = traits[rule->kind].bound_max;
    const char *bound = traits[rule->kind].bound;
    if (!bound) return true;
    if (isnan(rule->above) && isnan(rule->below)) {
        const char *names = !has(rule, WITH_BELOW) ? "above" : has(rule, WITH_ABOVE) ? "above or below" : "below";
        return error_fail(err, ERR_INVALID, "%s: is needed, and is %s", names, bound);
    }
    if (rule->above < least || rule->above >= most) return error_fail(err, ERR_INVALID, "above: must be %s", bound);
    if (rule->below <= least || rule->below > most) return error_fail(err, ERR_INVALID, "below: must be %s", bound);
    if (rule->kind == RULE_LOG_COUNT && !isnan(rule->above) && !isnan(rule->below))
        return error_fail(err, ERR_INVALID, "below: cannot go with above for a count; make two rules");
    return !(rule->below > rule->above) ||
           error_fail(err, ERR_INVALID, "below: is more than above, so that every value would be bad");
}

static bool check_times(const alert_rule *rule, error *err) {
    if (has(rule, GROUPED | KIND(REFUSALS)) &&
        (rule->window_ns < SECOND_NS || rule->window_ns > WINDOW_MAX_DAYS * DAY_NS))
        return error_fail(err, ERR_INVALID, "window: must be from 1s to %dd", WINDOW_MAX_DAYS);
    if (rule->for_ns > WAIT_MAX_DAYS * DAY_NS)
        return error_fail(err, ERR_INVALID, "for: must be at most %dd", WAIT_MAX_DAYS);
    return rule->steady_ns <= WAIT_MAX_DAYS * DAY_NS ||
           error_fail(err, ERR_INVALID, "steady: must be at most %dd", WAIT_MAX_DAYS);
}

/* Also spells `by` in its one way. */
static bool check_grouping(alert_rule *rule, query *q, error *err) {
    if (rule->kind == RULE_METRIC) {
        line_grouping lines;
        bool ok = grouping_init(&lines, q, rule->by, err);
        grouping_clear(&lines);
        return ok;
    }
    bool may_name = has(rule, ON_REQUESTS | ON_TASKS);
    if (may_name && slice_equal(rule->by, SLICE("service, name"))) rule->by = SLICE("service,name");
    return rule->by.len == 0 || slice_equal(rule->by, SLICE("service")) ||
           (may_name && slice_equal(rule->by, SLICE("service,name"))) ||
           error_fail(err, ERR_INVALID, "by: must be service%s or empty", may_name ? ", or service,name," : "");
}

static filter_subject subject_of(const alert_rule *rule) {
    static const filter_subject by_signal[] = {FILTER_SPANS, FILTER_LOGS, FILTER_SERIES, FILTER_SPANS};
    switch (rule->kind) {
    case RULE_NEW_ISSUE: return FILTER_EXCEPTIONS;
    case RULE_LOG_COUNT: return FILTER_LOGS;
    case RULE_METRIC: return FILTER_SERIES;
    case RULE_NO_DATA: return by_signal[rule->signal];
    default: return FILTER_SPANS;
    }
}

/* For a row of any service but the one that `context` names. */
static verdict judge_other_service(void *context, const filter_term *term) {
    const filter_term *named = context;
    bool is_same = term->field == TERM_SERVICE && term->test == TEST_EQUAL && slice_equal(term->text, named->text);
    return is_same ? VERDICT_NO : VERDICT_MAYBE;
}

/* `f` may be NULL. A name with a slash may hold a namespace, and so is not known for sure. */
static slice only_service_of(const filter *f) {
    for (size_t i = 0; f && i < f->term_count; i++) {
        const filter_term *term = f->terms[i];
        bool is_name =
            term->field == TERM_SERVICE && term->test == TEST_EQUAL && !slice_contains(term->text, SLICE("/"));
        if (is_name && filter_evaluate(f, judge_other_service, (void *)term) == VERDICT_NO) return term->text;
    }
    return SLICE("");
}

static bool check_selection(alert_rule *rule, arena *memory, error *err) {
    if (rule->kind == RULE_METRIC && rule->metric.len == 0)
        return error_fail(err, ERR_INVALID, "metric: say which metric");
    if (!slice_equal(rule->project, SLICE(RULE_ALL_PROJECTS)) && !project_set_name(&(project){0}, rule->project, err))
        return error_wrap(err, "project");
    query q = {.filter = rule->filter, .filter_is_shared = rule->kind == RULE_NO_DATA};
    scan rows = {0};
    bool ok = (query_scan(&q, SIGNAL_SPANS, subject_of(rule), &rows, err) || error_wrap(err, "filter")) &&
              check_grouping(rule, &q, err);
    if (ok) rule->service = only_service_of(rows.filter);
    ok = ok && (arena_keep(memory, &rule->service) || account_fail(memory->account, err));
    arena_free(&q.results);
    return ok;
}

bool rule_read_kind(const json_t *object, unsigned *kind, error *err) {
    return mapping_read_variant(&fields[0], object, kind, err);
}

bool rule_read(const json_t *object, const mapping_reader *r, alert_rule *out, error *err) {
    unsigned kind;
    if (!rule_read_kind(object, &kind, err)) return false;
    *out = (alert_rule){
        .kind = kind,
        .enabled = true,
        .project = kind >= RULE_DISK ? SLICE("") : SLICE(PROJECT_DEFAULT_NAME),
        .by = slice_of(traits[kind].by),
        .signal = RULE_ANY_SIGNAL,
        .window_ns = traits[kind].window_ns,
        .above = traits[kind].above,
        .below = NAN,
        .min_count = 1,
        .send_resolved = true,
    };
    if (!mapping_read(&rule_mapping, kind, object, r, out, err)) return false;
    if (out->name.len == 0) return error_fail(err, ERR_INVALID, "name: is needed");
    return check_bounds(out, err) && check_times(out, err) &&
           (rule_is_on_server(out) || check_selection(out, r->memory, err));
}

void rule_write(const alert_rule *rule, json_writer *w) {
    jw_string(jw_key(w, "id"), rule->id);
    mapping_write(&rule_mapping, rule->kind, rule, false, w);
}

bool rule_counts(const alert_rule *rule) {
    if (rule->kind == RULE_METRIC) return rule->agg == AGG_COUNT || rule->agg == AGG_INCREASE || rule->agg == AGG_RATE;
    return has(rule, KIND(TRAFFIC_DROP) | KIND(TASK_OVERDUE) | KIND(LOG_COUNT) | KIND(NO_DATA) | KIND(REFUSALS));
}

bool rule_detects_absence(const alert_rule *rule) {
    return has(rule, KIND(TRAFFIC_DROP) | KIND(TASK_OVERDUE) | KIND(NO_DATA)) || (rule_counts(rule) && rule->below > 0);
}

static slice label_keys_of(const alert_rule *rule) {
    switch (rule->kind) {
    case RULE_NEW_ISSUE: return SLICE("service,type,issue,event");
    case RULE_DISK: return SLICE("problem");
    case RULE_REFUSALS: return SLICE("cause");
    default: return rule->by;
    }
}

bool rule_has_label(const alert_rule *rule, slice key) {
    bool is_namespace = rule->kind != RULE_NEW_ISSUE && slice_equal(key, SLICE(SERVICE_NAMESPACE_KEY));
    for (slice rest = label_keys_of(rule), listed; keys_next(&rest, &listed);) {
        if (slice_equal(listed, key) || (is_namespace && slice_equal(listed, SLICE("service")))) return true;
    }
    return false;
}

uint64_t rule_shape(const alert_rule *rule) {
    uint32_t choices[] = {rule->kind, rule->agg, rule->signal, rule_detects_absence(rule)};
    return hash_seeded(rule->filter,
                       hash_seeded(rule->by, hash_seeded(rule->metric, hash_bytes(SLICE_OF_OBJECT(choices)))));
}

/* Each is set so that it is rarely sent for nothing. A burst of errors leaves a five-minute window before `for` has
 * passed, and a service that is quiet at night, or that a developer ran once, is never steady for a day. */
const char rule_defaults[] =
    "[{\"id\":\"default-new-issues\",\"name\":\"New issues\",\"kind\":\"new_issue\",\"project\":\"*\"},"
    "{\"id\":\"default-error-rate\",\"name\":\"Error rate\",\"kind\":\"error_rate\",\"project\":\"*\","
    "\"above\":5,\"min_count\":20,\"window\":\"5m\",\"for\":\"6m\"},"
    "{\"id\":\"default-silent-service\",\"name\":\"Silent service\",\"kind\":\"no_data\",\"project\":\"*\","
    "\"window\":\"15m\",\"steady\":\"1d\"},"
    "{\"id\":\"default-disk\",\"name\":\"Disk\",\"kind\":\"disk\",\"above\":90}]";
