/* An issue is new if the rule state has never seen it, and has returned if it occurs after someone resolved it. A rule
 * state from before the fingerprint's version 2 knows issues by their old ids. */
#include "alerts/evaluation/evaluation.h"
#include "api/issue_lineage.h"
#include "api/issue_marks.h"
#include "api/issue_upgrade.h"
#include "query/issues/discovery.h"

typedef struct {
    discovery_sink announcing;
    exception_sink learning;
    evaluation *ev;
    const lineage *lineage;
    table marks; /* Of issue_mark, by id. */
} lookout;

static void raise_alert(const evaluation *ev, uint64_t issue, const exception *report, const char *event) {
    char id[MAPPING_ID_TEXT_MAX];
    chart_label items[] = {
        {SLICE("service"), report->source->service},
        {SLICE("type"), report->type},
        {SLICE("issue"), slice_of(mapping_format_id(id, issue))},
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

/* What the rule state knows of the report's issue, under its own id or an old one; or NULL. */
static const known_issue *recall(const lookout *l, uint64_t issue, const exception *report) {
    const table *known = &l->ev->rule_state->issues;
    const known_issue *found = table_find(known, SLICE_OF_OBJECT(issue));
    if (found) return found;
    lineage_links links = lineage_of_group(l->lineage, report->group);
    for (size_t i = 0; !found && i < links.count; i++)
        found = table_find(known, SLICE_OF_OBJECT(links.items[i].old_id));
    /* A rule state may remember an issue of which nothing was stored any more at the upgrade. */
    if (!found && report->group_v1 && lineage_of_old_id(l->lineage, report->group_v1).count == 0)
        found = table_find(known, SLICE_OF_OBJECT(report->group_v1));
    return found;
}

static bool has_returned(const lookout *l, const issue_mark *mark, const known_issue *known, int64_t time_ns) {
    /* A report that is dated ahead may have been there when the issue was resolved. */
    return mark && mark->state == ISSUE_RESOLVED && (!known || known->returned_ns != mark->changed_ns) &&
           time_ns > mark->changed_ns && time_ns <= l->ev->now_ns;
}

static bool is_notable(discovery_sink *self, const exception *report) {
    const lookout *l = CONTAINER_OF(self, lookout, announcing);
    uint64_t issue = lineage_issue_of(l->lineage, report);
    const known_issue *known = recall(l, issue, report);
    return !known || has_returned(l, table_find(&l->marks, SLICE_OF_OBJECT(issue)), known, report->time_ns);
}

static bool note(lookout *l, uint64_t issue, const exception *report, bool announces, error *err) {
    rule_state *rs = l->ev->rule_state;
    slice key = SLICE_OF_OBJECT(issue);
    const known_issue *recalled = recall(l, issue, report);
    const issue_mark *mark = table_find(&l->marks, key);
    bool returned = has_returned(l, mark, recalled, report->time_ns);
    known_issue *known = table_find(&rs->issues, key);
    if (!known) {
        if (table_count(&rs->issues) >= (size_t)2 * RULE_STATE_ISSUES_MAX) return true;
        known = table_upsert(&rs->issues, key, NULL);
        if (!known) return error_no_memory(err);
        *known = recalled ? *recalled : (known_issue){.first_ns = report->time_ns};
        known->id = issue;
        rs->changed = true;
    }
    known->first_ns = MIN(known->first_ns, report->time_ns);
    known->last_ns = MAX(known->last_ns, report->time_ns);
    if (returned) known->returned_ns = mark->changed_ns;
    rs->changed |= returned;
    if (announces && (returned || (!recalled && !mark)))
        raise_alert(l->ev, issue, report, returned ? "returned" : "new");
    return true;
}

static bool announce_report(discovery_sink *self, const exception *report, error *err) {
    lookout *l = CONTAINER_OF(self, lookout, announcing);
    return note(l, lineage_issue_of(l->lineage, report), report, true, err);
}

/* Only the report's time and group are known, so an old issue stands for each of its heirs. */
static bool learn_report(exception_sink *self, const exception *report, error *err) {
    lookout *l = CONTAINER_OF(self, lookout, learning);
    lineage_links links = lineage_of_either(l->lineage, report->group);
    for (size_t i = 0; i < links.count; i++) {
        if (!note(l, links.items[i].issue, report, false, err)) return false;
    }
    return links.count > 0 || note(l, report->group, report, false, err);
}

static bool load_marks(lookout *l, query *q, error *err) {
    issue_options asked = {0};
    if (!issue_marks_load(l->ev->server->catalog, q->project, &q->results, &asked, err)) return false;
    for (size_t i = 0; i < asked.mark_count; i++) {
        issue_mark *mark = table_upsert(&l->marks, SLICE_OF_OBJECT(asked.marks[i].id), NULL);
        if (!mark) return query_no_memory(q, err);
        *mark = asked.marks[i];
    }
    return true;
}

bool new_issues_find(evaluation *ev, period range, bool announces, error *err) {
    const alerts_options *server = ev->server;
    lookout l = {
        .announcing = {.is_notable = is_notable,
                       .add = announce_report,
                       .waits_from_ns = ev->time.end_ns,
                       .waits_to_ns = ev->now_ns},
        .learning.add = learn_report,
        .ev = ev,
    };
    table_init(&l.marks, sizeof(issue_mark), ev->memory);
    query q = evaluation_query(ev, range);
    /* The start may have failed to establish the lineage, and without it old faults would seem new. */
    bool ok = issue_upgrade_await(server->catalog, server->engine, server->query_memory, err) &&
              issue_lineage_load(server->catalog, &q, err) && load_marks(&l, &q, err);
    l.lineage = q.lineage;
    ok = ok && (announces ? query_discover_issues(&q, &l.announcing, err)
                          : query_first_and_last_reports(&q, &l.learning, err));
    table_free(&l.marks);
    arena_free(&q.results);
    return ok;
}
