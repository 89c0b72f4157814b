#include "alerts/evaluation/compose.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/random.h>

#include "alerts/evaluation/describe.h"
#include "alerts/evaluation/evidence.h"
#include "base/units.h"

static const char *const headings[] = {
    [NOTICE_FIRING] = "Firing",
    [NOTICE_RESOLVED] = "Resolved",
    [NOTICE_TEST] = "Test",
};

/* Moves the scratch text, made plain, to `memory`. */
static bool keep_plain(buffer *scratch, size_t max_bytes, bool lines, arena *memory, slice *out) {
    buffer plain = {0};
    notice_put_plain(&plain, buffer_slice(scratch), max_bytes, lines);
    *out = buffer_slice(&plain);
    bool ok = !scratch->failed && !plain.failed && arena_keep(memory, out);
    buffer_free(&plain);
    buffer_clear(scratch);
    return ok;
}

static bool keep_link(const evaluation *ev, const alert *a, buffer *scratch, arena *memory, slice *out) {
    describe_link(ev, a, scratch);
    return keep_plain(scratch, NOTICE_LINK_MAX_BYTES, false, memory, out);
}

static bool compose_item(const evaluation *ev, const alert *a, size_t evidence_bytes, buffer *scratch, arena *memory,
                         notice_item *out) {
    *out = (notice_item){
        .id = a->notified_id ? a->notified_id : a->id, .labels = a->labels, .value = a->value, .since_ns = a->since_ns};
    describe_alert(ev->rule, ev->rule_state, a, scratch);
    char time[UNITS_TEXT_MAX];
    if (a->state != ALERT_OK && a->bad_ns && a->bad_ns < ev->time.end_ns - MINUTE_NS && ev->rule->window_ns)
        buffer_printf(scratch, " That was at %s.", units_format_time(time, a->bad_ns - a->bad_ns % SECOND_NS));
    if (!keep_plain(scratch, NOTICE_SUMMARY_MAX_BYTES, false, memory, &out->summary)) return false;
    if (evidence_bytes && a->state != ALERT_OK && !a->is_failure) evidence_find(ev, a, scratch);
    return keep_plain(scratch, evidence_bytes, true, memory, &out->evidence) &&
           keep_link(ev, a, scratch, memory, &out->link) && labels_keep(&out->labels, memory);
}

static void put_heading(const evaluation *ev, const notice *n, const alert *first, buffer *out) {
    buffer_printf(out, "[%s] %.*s", headings[n->status], SLICE_ARGS(ev->rule->name));
    if (ev->project.id != PROJECT_DEFAULT && ev->project.name[0]) buffer_printf(out, " (%s)", ev->project.name);
    if (first->labels.count) {
        buffer_text(out, ": ");
        if (first->is_failure) {
            buffer_text(out, "cannot be evaluated");
        } else {
            describe_subject(ev->rule, first->labels, out);
        }
    }
}

/* However long the rest of the title is, it says how many alerts there are. */
static void put_title(const evaluation *ev, const notice *n, const alert *first, buffer *out) {
    char more[40] = "";
    if (n->count > 1) snprintf(more, sizeof more, " and %" PRIu64 " more", n->count - 1);
    buffer heading = {0};
    put_heading(ev, n, first, &heading);
    notice_put_plain(out, buffer_slice(&heading), NOTICE_TITLE_MAX_BYTES - strlen(more), false);
    buffer_text(out, more);
    buffer_free(&heading);
}

/* The alert that is furthest past its bound comes first. */
static int by_severity(const void *left, const void *right, void *rule) {
    const alert *a = *(const alert *const *)left, *b = *(const alert *const *)right;
    double sign = isnan(((const alert_rule *)rule)->above) ? 1 : -1;
    int order = COMPARE(isnan(a->value) ? INFINITY : sign * a->value, isnan(b->value) ? INFINITY : sign * b->value);
    if (!order) order = COMPARE(b->count, a->count);
    return order ? order : COMPARE(a->id, b->id);
}

static bool begin_notice(const evaluation *ev, notice_status status, size_t listed, arena *memory, notice *out) {
    *out =
        (notice){.time_ns = ev->now_ns, .status = status, .alerts = {ARENA_ARRAY(memory, notice_item, listed), listed}};
    return out->alerts.items && getrandom(&out->id, sizeof out->id, 0) == sizeof out->id;
}

bool compose_notice(const evaluation *ev, notice_status status, const alert **list, size_t count, arena *memory,
                    notice *out, error *err) {
    assert(count > 0);
    qsort_r(list, count, sizeof *list, by_severity, (void *)ev->rule);
    if (!begin_notice(ev, status, MIN(count, NOTICE_ITEMS_MAX), memory, out)) return error_no_memory(err);
    out->rule = ev->rule->id;
    out->rule_name = ev->rule->name;
    out->kind = slice_of(ev->rule->kind->name);
    out->project = slice_of(ev->project.name);
    out->count = count + (status == NOTICE_RESOLVED ? 0 : ev->rule_state->unlisted);
    /* The notice outlives the evaluation. */
    if (!arena_keep(memory, &out->rule) || !arena_keep(memory, &out->rule_name) || !arena_keep(memory, &out->project))
        return error_no_memory(err);

    buffer scratch = {0};
    put_title(ev, out, list[0], &scratch);
    bool ok = keep_plain(&scratch, NOTICE_TITLE_MAX_BYTES, false, memory, &out->title) &&
              keep_link(ev, out->count == 1 ? list[0] : NULL, &scratch, memory, &out->link);
    size_t evidenced = MIN(count, NOTICE_EVIDENCED_MAX);
    for (size_t i = 0; ok && i < out->alerts.count; i++) {
        size_t evidence_bytes = i < evidenced ? NOTICE_EVIDENCE_MAX_BYTES / evidenced : 0;
        ok = compose_item(ev, list[i], evidence_bytes, &scratch, memory, &out->alerts.items[i]);
    }
    buffer_free(&scratch);
    if (!ok) return error_no_memory(err);
    return true;
}

bool compose_test_notice(const evaluation *ev, arena *memory, notice *out, error *err) {
    buffer scratch = {0};
    slice name = ev->rule ? ev->rule->name : SLICE("Pintail can reach this channel");
    buffer_printf(&scratch, "[%s] %.*s", headings[NOTICE_TEST], SLICE_ARGS(name));
    bool ok = begin_notice(ev, NOTICE_TEST, 1, memory, out) &&
              keep_plain(&scratch, NOTICE_TITLE_MAX_BYTES, false, memory, &out->title) &&
              keep_link(ev, NULL, &scratch, memory, &out->link);
    buffer_free(&scratch);
    if (!ok) return error_no_memory(err);
    out->count = 1;
    out->alerts.items[0] = (notice_item){
        .id = out->id,
        .value = NAN,
        .since_ns = ev->now_ns,
        .summary = SLICE("This is a test. A real alert says here what went wrong."),
        .evidence = SLICE("The log line or the top of the stack comes here."),
        .link = out->link,
    };
    return true;
}
