/* The kind of rule on new issues. An issue is new if the rule state has never seen it, and has returned if it occurs
 * after someone resolved it. A rule state from before version 2 of the fingerprint knows issues by their old ids. */
#include <math.h>

#include "alerts/evaluation/backfill.h"
#include "alerts/evaluation/describe.h"
#include "alerts/evaluation/evidence.h"
#include "alerts/kinds/kinds.h"
#include "api/issue_lineage.h"
#include "api/issue_marks.h"
#include "api/issue_upgrade.h"
#include "query/issues/discovery.h"
#include "query/issues/occurrences.h"

typedef struct {
    discovery_sink alerting;
    exception_sink learning;
    evaluation *ev;
    const lineage *lineage;
    table marks; /* Holds each issue_mark, by id. */
} issue_search;

static void raise_alert(const evaluation *ev, uint64_t issue, const exception *report, const char *event) {
    char id[TEXT_ID_SIZE];
    chart_label items[] = {
        {SLICE("service"), report->source->service},
        {SLICE("type"), report->type},
        {SLICE("issue"), slice_of(text_from_id(id, issue))},
        {SLICE("event"), slice_of(event)},
    };
    rule_state *rs = ev->rule_state;
    label_set labels = {items, COUNT(items)};
    alert *a = rule_state_add(rs, rule_state_id_of(rs, labels), labels);
    if (!a) {
        rs->unlisted++;
        return;
    }
    a->state = ALERT_FIRING;
    a->since_ns = a->bad_ns = report->time_ns;
    rule_state_set_detail(rs, a, report->message);
}

/* Returns what the rule state knows of the report's issue, under its own id or an old one, or NULL. */
static const known_issue *find_known(const issue_search *search, uint64_t issue, const exception *report) {
    const table *known = &search->ev->rule_state->issues;
    const known_issue *found = table_find(known, SLICE_OF_OBJECT(issue));
    if (found) return found;
    lineage_links links = lineage_of_fingerprint(search->lineage, report->fingerprint);
    for (size_t i = 0; !found && i < links.count; i++)
        found = table_find(known, SLICE_OF_OBJECT(links.items[i].old_id));
    /* A rule state may remember an issue of which nothing was stored any more at the upgrade. */
    if (!found && report->fingerprint_v1 && lineage_of_old_id(search->lineage, report->fingerprint_v1).count == 0)
        found = table_find(known, SLICE_OF_OBJECT(report->fingerprint_v1));
    return found;
}

static bool has_returned(const issue_search *search, const issue_mark *mark, const known_issue *known,
                         int64_t time_ns) {
    /* A report that is dated ahead may have been there when the issue was resolved. */
    return mark && mark->state == ISSUE_RESOLVED && (!known || known->returned_ns != mark->changed_ns) &&
           time_ns > mark->changed_ns && time_ns <= search->ev->now_ns;
}

static bool is_notable(discovery_sink *self, const exception *report) {
    const issue_search *search = CONTAINER_OF(self, issue_search, alerting);
    uint64_t issue = lineage_issue_of(search->lineage, report);
    const known_issue *known = find_known(search, issue, report);
    return !known || has_returned(search, table_find(&search->marks, SLICE_OF_OBJECT(issue)), known, report->time_ns);
}

static bool note_report(issue_search *search, uint64_t issue, const exception *report, bool raises_alerts, error *err) {
    rule_state *rs = search->ev->rule_state;
    slice key = SLICE_OF_OBJECT(issue);
    const known_issue *remembered = find_known(search, issue, report);
    const issue_mark *mark = table_find(&search->marks, key);
    bool returned = has_returned(search, mark, remembered, report->time_ns);
    known_issue *known = table_find(&rs->issues, key);
    if (!known) {
        if (table_count(&rs->issues) >= (size_t)2 * RULE_STATE_ISSUES_MAX) return true;
        known = table_upsert(&rs->issues, key, NULL);
        if (!known) return error_no_memory(err);
        *known = remembered ? *remembered : (known_issue){.first_ns = report->time_ns};
        known->id = issue;
        rs->changed = true;
    }
    known->first_ns = MIN(known->first_ns, report->time_ns);
    known->last_ns = MAX(known->last_ns, report->time_ns);
    if (returned) known->returned_ns = mark->changed_ns;
    rs->changed |= returned;
    if (raises_alerts && (returned || (!remembered && !mark)))
        raise_alert(search->ev, issue, report, returned ? "returned" : "new");
    return true;
}

static bool alert_on_report(discovery_sink *self, const exception *report, error *err) {
    issue_search *search = CONTAINER_OF(self, issue_search, alerting);
    return note_report(search, lineage_issue_of(search->lineage, report), report, true, err);
}

/* Only the report's time and group are known, so an old issue stands for each issue that it has become. */
static bool learn_report(exception_sink *self, const exception *report, error *err) {
    issue_search *search = CONTAINER_OF(self, issue_search, learning);
    lineage_links links = lineage_of_either(search->lineage, report->fingerprint);
    for (size_t i = 0; i < links.count; i++) {
        if (!note_report(search, links.items[i].issue, report, false, err)) return false;
    }
    if (links.count > 0) return true;
    return note_report(search, report->fingerprint, report, false, err);
}

static bool load_marks(issue_search *search, query *q, error *err) {
    issue_options asked = {0};
    if (!issue_marks_load(search->ev->server->catalog, q->project, &q->results, &asked, err)) return false;
    for (size_t i = 0; i < asked.mark_count; i++) {
        issue_mark *mark = table_upsert(&search->marks, SLICE_OF_OBJECT(asked.marks[i].id), NULL);
        if (!mark) return query_no_memory(q, err);
        *mark = asked.marks[i];
    }
    return true;
}

/* Notes the issues in `range` as known. With `raises_alerts`, it adds an alert for each that is new or has returned. */
static bool find_issues(evaluation *ev, period range, bool raises_alerts, error *err) {
    const alerts_options *server = ev->server;
    issue_search search = {
        .alerting = {.is_notable = is_notable,
                     .add = alert_on_report,
                     .waits_from_ns = ev->time.end_ns,
                     .waits_to_ns = ev->now_ns},
        .learning.add = learn_report,
        .ev = ev,
    };
    table_init(&search.marks, sizeof(issue_mark), ev->memory);
    query q = evaluation_query(ev, range);
    /* The start may have failed to establish the lineage, and without it old faults would seem new. */
    bool ok = issue_upgrade_await(server->catalog, server->engine, server->query_memory, err) &&
              issue_lineage_load(server->catalog, &q, err) && load_marks(&search, &q, err);
    search.lineage = q.lineage;
    if (ok && raises_alerts) {
        ok = query_discover_issues(&q, &search.alerting, err);
    } else if (ok) {
        ok = query_first_and_last_reports(&q, &search.learning, err);
    }
    table_free(&search.marks);
    arena_free(&q.results);
    return ok;
}

/* Learns the issues from before the rule: those of all time, or, if that takes too long, those of the last two days. */
static bool learn_issues(evaluation *ev, error *err) {
    int64_t started_ns = ev->rule_state->started_ns;
    int64_t deadline_ns = ev->cancel->deadline_ns;
    ev->cancel->deadline_ns -= (deadline_ns - clock_steady_ns()) / 2;
    bool ok = find_issues(ev, (period){.from_ns = 0, .to_ns = started_ns}, false, err);
    ev->cancel->deadline_ns = deadline_ns;
    if (ok) return true;
    if (err->kind != ERR_TIMEOUT) return false;
    return find_issues(ev, (period){.from_ns = started_ns - 2 * LATE_MAX_NS, .to_ns = started_ns}, false, err);
}

/* An issue is new however late it comes, so this needs no windows: it looks from the oldest row not yet seen. */
static bool evaluate_issues(evaluation *ev, const late_minutes *late, error *err) {
    rule_state *rs = ev->rule_state;
    evaluation_defer_late(ev, late);
    /* The first round after an upgrade looks back to where the last one before it ended. */
    if (issue_upgrade_is_running()) return true;

    if (!rs->learned) {
        if (!learn_issues(ev, err)) return false;
    }
    period unseen = {.from_ns = rs->end_ns ? rs->end_ns : ev->time.end_ns - LATE_MAX_NS, .to_ns = INT64_MAX};
    period_widen(&unseen, rs->backlog);
    rs->backlog = (period){0};
    if (!find_issues(ev, unseen, true, err)) return false;
    evaluation_finish(ev);
    return true;
}

/* redaction.c relies on the form "New: TYPE in SERVICE: MESSAGE". */
static bool describe_issue(const alert_rule *rule, const alert *a, buffer *out) {
    buffer_text(out, slice_equal(labels_find(a->labels, SLICE("event")), SLICE("new")) ? "New: " : "Returned: ");
    describe_subject(rule, a->labels, out);
    if (a->detail.len) buffer_printf(out, ": %.*s", SLICE_ARGS(a->detail));
    return true;
}

static void find_stack(const evaluation *ev, const alert *a, buffer *out) {
    uint64_t id;
    if (!text_to_id(labels_find(a->labels, SLICE("issue")), &id)) return;
    query q = evaluation_query(ev, (period){a->bad_ns, a->bad_ns + 1});
    occurrence_row *found;
    size_t count;
    if (issue_lineage_load(ev->server->catalog, &q, &(error){0}) &&
        query_occurrences(&q, id, &(query_page){.limit = 1}, &found, &count, &(error){0}) && count)
        evidence_put_stack(out, found->exception.stack);
    arena_free(&q.results);
}

const rule_kind new_issue_rule = {
    .name = "new_issue",
    .number = 0,
    .source = RULE_ON_EXCEPTIONS,
    .fields = RULE_HAS_FILTER,
    .defaults = {.by = "", .above = NAN},
    .page = "issues/",
    .label_keys = "service,type,issue,event",
    .is_event = true,
    .evaluate = evaluate_issues,
    .describe_whole = describe_issue,
    .find_evidence = find_stack,
};
