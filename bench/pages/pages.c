#include "pages/pages.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

#define PUBLISHED_STEP_NS (5 * MINUTE_NS)
/* Among this many of a fleet's rows there is one of each kind that a needle needs. */
#define SAMPLE_ROWS 8192

static const workload_row UNSENT = {.trace_id = {0xABCDEF, 0xFEDCBA}};

/* Adds pages over one range of time, with a suffix to their names. */
typedef struct {
    const workload *workload;
    page_list *list;
    int64_t from_ns, to_ns;
    const char *suffix;
} page_builder;

static void add_query(const page_builder *a, page_query q) {
    page *p = &a->list->pages[a->list->count - 1];
    assert(p->query_count < PAGE_QUERIES_MAX);
    q.from_ns = q.kind == QUERY_TRACE ? 0 : a->from_ns;
    q.to_ns = a->to_ns;
    p->queries[p->query_count++] = q;
}

static void add_page(const page_builder *a, const char *name, page_query first) {
    assert(a->list->count < PAGES_MAX);
    page *p = &a->list->pages[a->list->count++];
    *p = (page){0};
    snprintf(p->name, sizeof p->name, "%s%s", name, a->suffix);
    add_query(a, first);
}

/* NULL past the last one. */
static const workload_item *find_metric(const workload *w, size_t metric) {
    for (size_t i = 0; i < workload_item_count(w); i++) {
        if (workload_item_at(w, i)->metric == metric) return workload_item_at(w, i);
    }
    return NULL;
}

static void add_metric_pages(const page_builder *a) {
    static const char *const NAMES[PAGES_PUBLISHED] = {"metric charts 1", "metric charts 2", "metric charts 3"};
    for (size_t first = 0; first < PAGES_PUBLISHED; first++) {
        page_query q = {QUERY_METRIC, .step_ns = PUBLISHED_STEP_NS, .metric = find_metric(a->workload, first)};
        add_page(a, NAMES[first], q);
        for (size_t next = first; (q.metric = find_metric(a->workload, next += PAGES_PUBLISHED));) add_query(a, q);
    }
}

void pages_published(const workload *w, int64_t to_ns, page_list *out) {
    page_builder a = {w, out, to_ns - DAY_NS, to_ns, ""};
    out->count = 0;
    switch (workload_configuration(w)->signal) {
    case SIGNAL_SPANS:
        add_page(&a, "endpoints", (page_query){QUERY_ENDPOINTS});
        add_page(&a, "latency chart", (page_query){QUERY_LATENCY_CHART, .step_ns = PUBLISHED_STEP_NS});
        add_page(&a, "issues", (page_query){QUERY_ISSUES});
        break;
    case SIGNAL_LOGS:
        add_page(&a, "errors with total", (page_query){QUERY_NEWEST, WHERE_SEVERE});
        add_query(&a, (page_query){QUERY_LOG_CHART, WHERE_SEVERE, .step_ns = PUBLISHED_STEP_NS});
        add_page(&a, "absent word", (page_query){QUERY_NEWEST, WHERE_WORD, .word = "overflow"});
        add_page(&a, "absent trace id", (page_query){QUERY_NEWEST, WHERE_TRACE, .sample = UNSENT});
        break;
    case SIGNAL_METRICS: add_metric_pages(&a); break;
    }
}

void pages_slow(const request_list *logs, page_list *out) {
    out->count = 0;
    add_page(&(page_builder){logs->workload, out, logs->oldest_ns, logs->newest_ns + 1, ""}, "chart of a word",
             (page_query){QUERY_LOG_CHART, WHERE_WORD, .step_ns = PUBLISHED_STEP_NS, .word = "timeout"});
}

/* Rows from a third of the way into the data, which no "newest first" finds early. */
typedef struct {
    workload_row traced, with_id, rare_tag;
} needles;

static bool pick_needles(const request_list *l, needles *out, error *err) {
    const workload *w = l->workload;
    workload_request request =
        BUFFER_ITEMS(&l->entries, request_entry)[BUFFER_COUNT(&l->entries, request_entry) / 3].request;
    /* A fleet's rows do not depend on how they were split into requests. */
    if (workload_configuration(w)->shape == SHAPE_FLEET) {
        request.row_count = MIN(SAMPLE_ROWS, l->rows - request.first_row);
    }
    workload_row *rows = malloc(request.row_count * sizeof *rows);
    if (!rows) return error_no_memory(err);
    workload_generate(w, &request, rows);
    *out = (needles){.traced = UNSENT};
    for (size_t i = request.row_count; i-- > 0;) {
        if (workload_is_traced(&rows[i])) out->traced = rows[i];
        if (workload_item_at(w, rows[i].item)->has_id) out->with_id = rows[i];
        if (rows[i].tag > out->rare_tag.tag) out->rare_tag = rows[i];
    }
    free(rows);
    return true;
}

static void add_tag_needles(const page_builder *a, const needles *n) {
    page_query q = {QUERY_NEWEST, WHERE_TAG, .sample = n->rare_tag};
    add_page(a, "rare attribute value", q);
    q.sample.tag = ~q.sample.tag >> 1;
    add_page(a, "absent attribute value", q);
}

/* The forms that return rows where the published ones find none, and the searches for one row among all. */
static void add_searches(const page_builder *a, const needles *n) {
    const workload_config *config = workload_configuration(a->workload);
    if (config->signal == SIGNAL_SPANS) {
        add_page(a, "newest failures", (page_query){QUERY_NEWEST, WHERE_CODE, .sample.code = 500});
        add_page(a, "trace by id", (page_query){QUERY_TRACE, WHERE_TRACE, .sample = n->traced});
        if (config->shape == SHAPE_FLEET) add_tag_needles(a, n);
    } else if (config->signal == SIGNAL_LOGS) {
        add_page(a, "common word", (page_query){QUERY_NEWEST, WHERE_WORD, .word = "timeout"});
        add_page(a, "trace id", (page_query){QUERY_NEWEST, WHERE_TRACE, .sample = n->traced});
        add_tag_needles(a, n);
        if (config->shape == SHAPE_UNIFORM) return;
        add_page(a, "rare id", (page_query){QUERY_NEWEST, WHERE_ID, .sample = n->with_id});
        add_page(a, "absent id", (page_query){QUERY_NEWEST, WHERE_ID, .sample.detail = ~n->with_id.detail});
    }
}

/* The signal's main aggregate. */
static page_query overview(const workload *w) {
    static const page_query_kind KINDS[SIGNAL_COUNT] = {QUERY_ENDPOINTS, QUERY_LOG_CHART, QUERY_METRIC};
    return (page_query){KINDS[workload_configuration(w)->signal], .metric = find_metric(w, 0)};
}

static void add_dashboard(const page_builder *a) {
    switch (workload_configuration(a->workload)->signal) {
    case SIGNAL_SPANS:
        add_page(a, "endpoints", (page_query){QUERY_ENDPOINTS});
        add_page(a, "latency chart", (page_query){QUERY_LATENCY_CHART});
        add_page(a, "issues", (page_query){QUERY_ISSUES});
        break;
    case SIGNAL_LOGS:
        add_page(a, "log chart", (page_query){QUERY_LOG_CHART});
        add_page(a, "newest errors", (page_query){QUERY_NEWEST, WHERE_SEVERE});
        break;
    case SIGNAL_METRICS:
        add_page(a, "gauge by service",
                 (page_query){QUERY_METRIC, .metric = find_metric(a->workload, 0), .by_service = true});
        add_page(a, "counter rate", (page_query){QUERY_METRIC, .metric = find_metric(a->workload, 1)});
        break;
    }
}

/* A time some sevenths of the way through the rows, which is no boundary that a store might keep. The same share of the
 * time could fall in the pause between two fills, where a range would cut through nothing. */
static int64_t time_inside(const request_list *l, int64_t sevenths) {
    const request_entry *entry =
        BUFFER_ITEMS(&l->entries, request_entry) + BUFFER_COUNT(&l->entries, request_entry) * sevenths / 7;
    return entry->oldest_ns + (entry->newest_ns - entry->oldest_ns) / 7 * sevenths;
}

bool pages_all(const request_list *l, page_list *out, error *err) {
    static const uint16_t FILTER_CODES[SIGNAL_COUNT] = {500, 2, 0};
    const workload *w = l->workload;
    needles n;
    if (!pick_needles(l, &n, err)) return false;
    int64_t end_ns = l->newest_ns + 1;
    pages_published(w, end_ns, out);
    add_searches(&(page_builder){w, out, MIN(l->oldest_ns, end_ns - DAY_NS), end_ns, ""}, &n);

    int64_t from_ns = time_inside(l, 1), to_ns = time_inside(l, 5);
    page_builder inside = {w, out, MIN(from_ns, to_ns), MAX(from_ns, to_ns) + 1, ""};
    add_page(&inside, "unaligned range", overview(w));
    page_query filtered = overview(w);
    filtered.where = WHERE_CODE;
    filtered.sample.code = FILTER_CODES[workload_configuration(w)->signal];
    add_page(&(page_builder){w, out, end_ns - DAY_NS, end_ns, ""}, "attribute filter", filtered);

    if (workload_configuration(w)->shape == SHAPE_UNIFORM) return true;
    add_dashboard(&(page_builder){w, out, end_ns - HOUR_NS, end_ns, ", hour"});
    add_dashboard(&(page_builder){w, out, end_ns - DAY_NS, end_ns, ", day"});
    add_dashboard(&(page_builder){w, out, end_ns - 30 * DAY_NS, end_ns, ", month"});
    return true;
}
