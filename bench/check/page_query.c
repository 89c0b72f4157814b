#include "check/page_query.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"

void page_query_put_escaped(buffer *out, slice text) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i], lower = ascii_lower(c);
        if ((lower >= 'a' && lower <= 'z') || ascii_is_digit(c) || (c && strchr("-._:", c))) {
            buffer_byte(out, c);
        } else {
            buffer_printf(out, "%%%02X", (uint8_t)c);
        }
    }
}

static void put_filter(const page_query *q, const workload *w, buffer *out) {
    switch (q->where) {
    case WHERE_ANY: break;
    case WHERE_SEVERE: buffer_text(out, "severity:>=error"); break;
    case WHERE_WORD: buffer_text(out, q->word); break;
    case WHERE_TAG_PART: buffer_printf(out, "%s:*%s*", workload_tag_key(w), q->word); break;
    case WHERE_CODE: buffer_printf(out, "%s:%u", workload_code_key(w), q->sample.code); break;
    case WHERE_ID: workload_put_id(workload_id(&q->sample), out); break;
    case WHERE_TAG:
        buffer_printf(out, "%s:\"", workload_tag_key(w));
        workload_put_tag(w, &q->sample, out);
        buffer_byte(out, '"');
        break;
    case WHERE_TRACE:
        buffer_text(out, "trace_id:");
        text_put_hex(out, SLICE_OF_OBJECT(q->sample.trace_id));
        break;
    }
}

static void put_route(const page_query *q, const workload *w, buffer *out) {
    switch (q->kind) {
    case QUERY_ENDPOINTS: buffer_text(out, "endpoints?"); break;
    case QUERY_LATENCY_CHART: buffer_text(out, "endpoints/chart?stat=p95&"); break;
    case QUERY_ISSUES: buffer_text(out, "issues?"); break;
    case QUERY_NEWEST: buffer_printf(out, "%s?", signal_name(workload_configuration(w)->signal)); break;
    case QUERY_LOG_CHART: buffer_text(out, "logs/chart?"); break;
    case QUERY_METRIC:
        buffer_printf(out, "metrics/query?name=%s&agg=%s&%s", q->metric->name, q->metric->is_counter ? "rate" : "avg",
                      q->by_service ? "by=service&" : "");
        break;
    case QUERY_TRACE:
        buffer_text(out, "traces/");
        text_put_hex(out, SLICE_OF_OBJECT(q->sample.trace_id));
        break;
    }
}

void page_query_put_url(const page_query *q, const workload *w, buffer *out) {
    buffer_text(out, "/api/v1/");
    put_route(q, w, out);
    if (q->kind == QUERY_TRACE) return;
    char from[UNITS_TEXT_MAX], to[UNITS_TEXT_MAX];
    buffer_printf(out, "from=%s&to=%s", units_format_time(from, q->from_ns), units_format_time(to, q->to_ns));
    if (q->step_ns) buffer_printf(out, "&step=%llds", (long long)(q->step_ns / SECOND_NS));
    if (q->where == WHERE_ANY) return;
    buffer filter = {0};
    put_filter(q, w, &filter);
    buffer_text(out, "&q=");
    page_query_put_escaped(out, buffer_slice(&filter));
    out->failed |= filter.failed;
    buffer_free(&filter);
}

/* The workloads' fixed texts are lower-case ASCII wherever a word is looked for. */
static bool has_word(const char *text, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; (at = strstr(at, word)); at++) {
        if ((at == text || !isalnum((uint8_t)at[-1])) && !isalnum((uint8_t)at[length])) return true;
    }
    return false;
}

bool page_query_matches_item(const page_query *q, const workload_item *item) {
    if (q->kind == QUERY_ENDPOINTS || q->kind == QUERY_LATENCY_CHART) return item->is_endpoint;
    if (q->kind == QUERY_METRIC) return item->metric == q->metric->metric;
    if (q->where == WHERE_WORD) return has_word(item->name, q->word);
    return q->where != WHERE_ID || item->has_id;
}

bool page_query_matches_tag_part(const page_query *q, const workload *w, const workload_row *row, buffer *scratch) {
    buffer_clear(scratch);
    workload_put_tag(w, row, scratch);
    return slice_contains(buffer_slice(scratch), slice_of(q->word));
}
