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
    if (!c->state) return error_no_memory(why);
    return true;
}

static bool feed_issues(check *c, const workload_row *const *rows, size_t count, error *why) {
    (void)why;
    for (size_t i = 0; i < count; i++) {
        const workload_row *row = rows[i];
        issue *wanted =
            (issue *)c->state + workload_service_of(c->workload, row) * WORKLOAD_EXCEPTIONS + row->exception - 1;
        if (!wanted->count || row->time_ns < wanted->first_ns) wanted->first_ns = row->time_ns;
        wanted->count++;
        if (row->time_ns >= wanted->latest.time_ns) wanted->latest = *row;
    }
    return true;
}

static issue *find_unlisted(const check *c, const json_t *entry) {
    for (issue *wanted = c->state; wanted < (issue *)c->state + ISSUES_MAX; wanted++) {
        if (!wanted->count || wanted->listed) continue;
        const char *service = workload_service_name(c->workload, workload_service_of(c->workload, &wanted->latest));
        if (strcmp(results_text(entry, "service"), service) == 0 &&
            strcmp(results_text(entry, "type"), workload_exception_type(wanted->latest.exception)) == 0) {
            return wanted;
        }
    }
    return NULL;
}

static bool check_time(const json_t *entry, const char *key, int64_t want_ns, error *why) {
    char want[UNITS_TEXT_MAX];
    int64_t got_ns;
    if (units_parse_time(slice_of(results_text(entry, key)), 0, &got_ns, why) && got_ns == want_ns) return true;
    return check_wrong(why, "%s is \"%s\", not %s", key, results_text(entry, key), units_format_time(want, want_ns));
}

static bool check_entry(const check *c, const json_t *entry, error *why) {
    issue *wanted = find_unlisted(c, entry);
    if (!wanted) return check_wrong(why, "it is listed twice, or did not happen in the range");
    wanted->listed = true;
    for (const issue *other = c->state; other < (issue *)c->state + ISSUES_MAX; other++) {
        if (!other->listed && other->count > wanted->count) return check_wrong(why, "a larger issue should come first");
    }
    buffer message = {0};
    workload_put_text(c->workload, &wanted->latest, &message);
    bool ok = buffer_ok(&message, why) && check_count(entry, "count", wanted->count, why) &&
              check_time(entry, "first_seen", wanted->first_ns, why) &&
              check_time(entry, "last_seen", wanted->latest.time_ns, why) &&
              check_text(entry, "message", buffer_slice(&message), why);
    buffer_free(&message);
    return ok;
}

static bool finish_issues(check *c, error *why) {
    size_t issue_count = 0;
    for (size_t i = 0; i < ISSUES_MAX; i++) issue_count += ((issue *)c->state)[i].count > 0;
    if (!check_length(c, "issues", MIN(issue_count, PAGE_QUERY_LIMIT), why)) return false;
    const json_t *list = json_object_get(c->reply, "issues");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        if (check_entry(c, entry, why)) continue;
        return error_wrap(why, "%s in %s", results_text(entry, "type"), results_text(entry, "service"));
    }
    return true;
}

const check_ops CHECK_ISSUES = {.open = open_issues, .feed = feed_issues, .finish = finish_issues};
