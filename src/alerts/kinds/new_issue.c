/* An issue is new if the watch has never seen it, and has returned if it occurs after someone resolved it. A watch from
 * before the fingerprint's version 2 knows issues by their old ids. */
#include "alerts/evaluation/evaluation.h"
#include "api/issue_lineage.h"
#include "api/issue_marks.h"
#include "api/issue_upgrade.h"
#include "query/issues/discovery.h"

typedef struct {
    discovery_sink announcing;
    exception_sink learning;
    evaluation *in;
    const lineage *lineage;
    table marks; /* Of issue_mark, by id. */
} lookout;

static void raise_alert(const evaluation *in, uint64_t issue, const exception *report, const char *event) {
    char id[FORM_ID_TEXT_MAX];
    chart_label items[] = {
        {SLICE("service"), report->source->service},
        {SLICE("type"), report->type},
        {SLICE("issue"), slice_of(form_format_id(id, issue))},
        {SLICE("event"), slice_of(event)},
    };
    watch *w = in->watch;
    label_set labels = {items, COUNT(items)};
    alert *a = watch_add(w, watch_id_of(w, labels), labels);
    if (!a) {
        w->unlisted++;
        return;
    }
    a->state = ALERT_FIRING;
    a->since_ns = a->bad_ns = report->time_ns;
    watch_set_detail(w, a, report->message);
}

/* What the watch knows of the report's issue, under its own id or an old one; or NULL. */
static const known_issue *recall(const lookout *l, uint64_t issue, const exception *report) {
    const table *known = &l->in->watch->issues;
    const known_issue *found = table_find(known, SLICE_OF_OBJECT(issue));
    if (found) return found;
    lineage_links links = lineage_of_group(l->lineage, report->group);
    for (size_t i = 0; !found && i < links.count; i++)
        found = table_find(known, SLICE_OF_OBJECT(links.items[i].old_id));
    /* A watch may remember an issue of which nothing was stored any more at the upgrade. */
    if (!found && report->group_v1 && lineage_of_old_id(l->lineage, report->group_v1).count == 0)
        found = table_find(known, SLICE_OF_OBJECT(report->group_v1));
    return found;
}

static bool has_returned(const lookout *l, const issue_mark *mark, const known_issue *known, int64_t time_ns) {
    /* A report that is dated ahead may have been there when the issue was resolved. */
    return mark && mark->state == ISSUE_RESOLVED && (!known || known->returned_ns != mark->changed_ns) &&
           time_ns > mark->changed_ns && time_ns <= l->in->now_ns;
}

static bool is_notable(discovery_sink *self, const exception *report) {
    const lookout *l = CONTAINER_OF(self, lookout, announcing);
    uint64_t issue = lineage_issue_of(l->lineage, report);
    const known_issue *known = recall(l, issue, report);
    return !known || has_returned(l, table_find(&l->marks, SLICE_OF_OBJECT(issue)), known, report->time_ns);
}

static bool note(lookout *l, uint64_t issue, const exception *report, bool announces, error *err) {
    watch *w = l->in->watch;
    slice key = SLICE_OF_OBJECT(issue);
    const known_issue *recalled = recall(l, issue, report);
    const issue_mark *mark = table_find(&l->marks, key);
    bool returned = has_returned(l, mark, recalled, report->time_ns);
    known_issue *known = table_find(&w->issues, key);
    if (!known) {
        if (table_count(&w->issues) >= (size_t)2 * WATCH_ISSUES_MAX) return true;
        known = table_upsert(&w->issues, key, NULL);
        if (!known) return error_no_memory(err);
        *known = recalled ? *recalled : (known_issue){.first_ns = report->time_ns};
        known->id = issue;
        w->changed = true;
    }
    known->first_ns = MIN(known->first_ns, report->time_ns);
    known->last_ns = MAX(known->last_ns, report->time_ns);
    if (returned) known->returned_ns = mark->changed_ns;
    w->changed |= returned;
    if (announces && (returned || (!recalled && !mark)))
        raise_alert(l->in, issue, report, returned ? "returned" : "new");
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
    if (!issue_marks_load(l->in->server->catalog, q->project, &q->results, &asked, err)) return false;
    for (size_t i = 0; i < asked.mark_count; i++) {
        issue_mark *mark = table_upsert(&l->marks, SLICE_OF_OBJECT(asked.marks[i].id), NULL);
        if (!mark) return query_no_memory(q, err);
        *mark = asked.marks[i];
    }
    return true;
}

bool new_issues_find(evaluation *in, stretch range, bool announces, error *err) {
    const alerts_options *server = in->server;
    lookout l = {
        .announcing = {.is_notable = is_notable,
                       .add = announce_report,
                       .waits_from_ns = in->moment.end_ns,
                       .waits_to_ns = in->now_ns},
        .learning.add = learn_report,
        .in = in,
    };
    table_init(&l.marks, sizeof(issue_mark), in->memory);
    query q = evaluation_query(in, range);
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
