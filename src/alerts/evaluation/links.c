/* Links into the dashboard. Each has a fixed range of time, so that it shows the same next week. */
#include <inttypes.h>

#include "alerts/channels/notice.h"
#include "alerts/evaluation/describe.h"

/* A chart needs some time on both sides to make sense. */
#define BEFORE_MIN_NS HOUR_NS
#define AFTER_NS (30 * MINUTE_NS)

typedef struct {
    buffer *out;
    char separator;
} url_writer;

static void put_param(url_writer *w, const char *name, slice text) {
    if (text.len == 0) return;
    buffer_printf(w->out, "%c%s=", w->separator, name);
    w->separator = '&';
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        bool is_plain = ascii_is_alphanumeric(c) || c == '-' || c == '.' || c == '_';
        buffer_printf(w->out, is_plain ? "%c" : "%%%02X", (uint8_t)c);
    }
}

static void put_range(url_writer *w, const evaluation *ev, const alert *a) {
    int64_t last_ns = a->state == ALERT_OK ? ev->now_ns : a->bad_ns;
    int64_t first_ns = a->since_ns - MAX(2 * ev->rule->window_ns, BEFORE_MIN_NS);
    buffer_printf(w->out, "%cfrom=%" PRId64 "&to=%" PRId64, w->separator, MAX(first_ns, 0) / SECOND_NS,
                  (last_ns + AFTER_NS) / SECOND_NS);
    w->separator = '&';
}

static void put_selection(url_writer *w, const evaluation *ev, const alert *a) {
    const alert_rule *rule = ev->rule;
    put_range(w, ev, a);
    if (rule->kind->source == RULE_ON_EXCEPTIONS || rule->kind->source == RULE_ON_SERVICES)
        return; /* Their pages take no filter. */
    if (rule_is_on_metric(rule)) {
        put_param(w, "name", rule->metric);
        put_param(w, "agg", slice_of(metric_agg_names[rule->agg]));
        put_param(w, "by", rule->by);
    }
    buffer terms = {0};
    if (rule->filter.len) buffer_printf(&terms, a->labels.count ? "(%.*s)" : "%.*s", SLICE_ARGS(rule->filter));
    describe_group(rule, a->labels, &terms);
    put_param(w, "q", buffer_slice(&terms));
    buffer_free(&terms);
}

void describe_link(const evaluation *ev, const alert *a, buffer *out) {
    if (a && (a->is_failure || a->dropped_because)) a = NULL; /* No page shows these. */
    size_t start = out->len;
    url_writer w = {out, '?'};
    buffer_printf(out, "%s/%s", ev->server->base_url, a ? ev->rule->kind->page : "alerts/history");
    if (a && ev->rule->kind->source == RULE_ON_EXCEPTIONS) buffer_append(out, labels_find(a->labels, SLICE("issue")));
    if (ev->project.id != PROJECT_DEFAULT) put_param(&w, "project", slice_of(ev->project.name));
    if (a && !rule_is_on_server(ev->rule)) put_selection(&w, ev, a);
    if (!a || out->len - start <= NOTICE_LINK_MAX_BYTES) return;
    /* The link is too long for a notice. */
    out->len = start;
    describe_link(ev, NULL, out);
}
