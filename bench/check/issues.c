/* Checks the list of issues. A workload has one for each type of exception in each service. */
#include "base/units.h"
#include "check/check.h"

enum { ISSUES_MAX = WORKLOAD_SERVICES * WORKLOAD_EXCEPTIONS };

typedef struct {
    uint64_t count;
    int64_t first_ns;
    workload_row latest;
    bool listed;
} issue;

static bool open_issues(check *c, error *why) {
    c->state = ARENA_ARRAY(c->memory, issue, ISSUES_MAX);
    return c->state || error_no_memory(why);
}

static bool feed_issues(check *c, const workload_row *const *rows, size_t count, error *why) {
    (void)why;
    for (size_t i = 0; i < count; i++) {
        const workload_row *row = rows[i];
        issue *group =
            (issue *)c->state + workload_service_of(c->workload, row) * WORKLOAD_EXCEPTIONS + row->exception - 1;
        if (!group->count++ || row->time_ns < group->first_ns) group->first_ns = row->time_ns;
        if (row->time_ns >= group->latest.time_ns) group->latest = *row;
    }
    return true;
}

static issue *find_unlisted(const check *c, const json_t *entry) {
    for (issue *group = c->state; group < (issue *)c->state + ISSUES_MAX; group++) {
        if (!group->count || group->listed) continue;
        const char *service = workload_service_name(c->workload, workload_service_of(c->workload, &group->latest));
        if (strcmp(results_text(entry, "service"), service) == 0 &&
            strcmp(results_text(entry, "type"), workload_exception_type(group->latest.exception)) == 0) {
            return group;
        }
    }
    return NULL;
}

static bool check_time(const json_t *entry, const char *key, int64_t want_ns, error *why) {
    char want[UNITS_TEXT_MAX];
    int64_t got_ns;
    return (units_parse_time(slice_of(results_text(entry, key)), 0, &got_ns, why) && got_ns == want_ns) ||
           check_wrong(why, "%s is \"%s\", not %s", key, results_text(entry, key), units_format_time(want, want_ns));
}

static bool check_entry(const check *c, const json_t *entry, error *why) {
    issue *group = find_unlisted(c, entry);
    if (!group) return check_wrong(why, "it is listed twice, or did not happen in the range");
    group->listed = true;
    for (const issue *other = c->state; other < (issue *)c->state + ISSUES_MAX; other++) {
        if (!other->listed && other->count > group->count) return check_wrong(why, "a larger issue should come first");
    }
    buffer message = {0};
    workload_put_text(c->workload, &group->latest, &message);
    bool ok = buffer_ok(&message, why) && check_count(entry, "count", group->count, why) &&
              check_time(entry, "first_seen", group->first_ns, why) &&
              check_time(entry, "last_seen", group->latest.time_ns, why) &&
              check_text(entry, "message", buffer_slice(&message), why);
    buffer_free(&message);
    return ok;
}

static bool finish_issues(check *c, error *why) {
    size_t groups = 0;
    for (size_t i = 0; i < ISSUES_MAX; i++) groups += ((issue *)c->state)[i].count > 0;
    if (!check_length(c, "issues", MIN(groups, PAGE_QUERY_LIMIT), why)) return false;
    const json_t *list = json_object_get(c->reply, "issues");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        if (check_entry(c, entry, why)) continue;
        return error_wrap(why, "%s in %s", results_text(entry, "type"), results_text(entry, "service"));
    }
    return true;
}

const check_ops CHECK_ISSUES = {open_issues, feed_issues, finish_issues};
