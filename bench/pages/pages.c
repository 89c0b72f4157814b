#include "pages/pages.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

#define PUBLISHED_STEP_NS (5 * MINUTE_NS)
/* This many of a fleet's rows are enough to hold one of each kind that the searches look for. */
#define SAMPLE_ROWS 8192

/* No row that was sent has this trace id. */
static const workload_row UNSENT = {.trace_id = {0xABCDEF, 0xFEDCBA}};

/* A builder adds pages over one range of time, with a suffix to their names. */
typedef struct {
    const workload *workload;
    page_list *list;
    int64_t from_ns, to_ns;
    const char *suffix;
} page_builder;

static page_builder over_range(const workload *w, page_list *list, int64_t from_ns, int64_t to_ns) {
    return (page_builder){.workload = w, .list = list, .from_ns = from_ns, .to_ns = to_ns, .suffix = ""};
}

/* Adds a query to the page that was added last. */
static void add_query(const page_builder *b, page_query q) {
    page *p = &b->list->pages[b->list->count - 1];
    assert(p->query_count < PAGE_QUERIES_MAX);
    q.from_ns = q.kind == QUERY_TRACE ? 0 : b->from_ns;
    q.to_ns = b->to_ns;
    p->queries[p->query_count++] = q;
}

static void add_page(const page_builder *b, const char *name, page_query first) {
    assert(b->list->count < PAGES_MAX);
    page *p = &b->list->pages[b->list->count++];
    *p = (page){0};
    snprintf(p->name, sizeof p->name, "%s%s", name, b->suffix);
    add_query(b, first);
}

/* Returns the first series of the metric with this number, or NULL if there is no such metric. */
static const workload_item *find_metric(const workload *w, size_t metric) {
    for (size_t i = 0; i < workload_item_count(w); i++) {
        if (workload_item_at(w, i)->metric == metric) return workload_item_at(w, i);
    }
    return NULL;
}

/* Deals all the metrics out to the three published pages. */
static void add_metric_pages(const page_builder *b) {
    static const char *const NAMES[PAGES_PUBLISHED] = {"metric charts 1", "metric charts 2", "metric charts 3"};
    for (size_t first = 0; first < PAGES_PUBLISHED; first++) {
        page_query q = {.kind = QUERY_METRIC, .step_ns = PUBLISHED_STEP_NS, .metric = find_metric(b->workload, first)};
        add_page(b, NAMES[first], q);
        for (size_t metric = first + PAGES_PUBLISHED;; metric += PAGES_PUBLISHED) {
            q.metric = find_metric(b->workload, metric);
            if (!q.metric) break;
            add_query(b, q);
        }
    }
}

void pages_published(const workload *w, int64_t to_ns, page_list *out) {
    page_builder b = over_range(w, out, to_ns - DAY_NS, to_ns);
    out->count = 0;
    switch (workload_configuration(w)->signal) {
    case SIGNAL_SPANS:
        add_page(&b, "endpoints", (page_query){.kind = QUERY_ENDPOINTS});
        add_page(&b, "latency chart", (page_query){.kind = QUERY_LATENCY_CHART, .step_ns = PUBLISHED_STEP_NS});
        add_page(&b, "issues", (page_query){.kind = QUERY_ISSUES});
        break;
    case SIGNAL_LOGS:
        add_page(&b, "errors with total", (page_query){.kind = QUERY_NEWEST, .where = WHERE_SEVERE});
        add_query(&b, (page_query){.kind = QUERY_LOG_CHART, .where = WHERE_SEVERE, .step_ns = PUBLISHED_STEP_NS});
        add_page(&b, "absent word", (page_query){.kind = QUERY_NEWEST, .where = WHERE_WORD, .word = "overflow"});
        add_page(&b, "absent trace id", (page_query){.kind = QUERY_NEWEST, .where = WHERE_TRACE, .sample = UNSENT});
        break;
    case SIGNAL_METRICS: add_metric_pages(&b); break;
    }
}

void pages_slow(const request_list *logs, page_list *out) {
    out->count = 0;
    page_builder b = over_range(logs->workload, out, logs->oldest_ns, logs->newest_ns + 1);
    add_page(
        &b, "chart of a pattern",
        (page_query){.kind = QUERY_LOG_CHART, .where = WHERE_TAG_PART, .step_ns = PUBLISHED_STEP_NS, .word = "77"});
}

/* The rows that the searches look for. They lie a third of the way into the data, so a scan that starts at the newest
 * rows does not find them early. */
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

static void add_tag_needles(const page_builder *b, const needles *n) {
    page_query q = {.kind = QUERY_NEWEST, .where = WHERE_TAG, .sample = n->rare_tag};
    add_page(b, "rare attribute value", q);
    q.sample.tag = ~q.sample.tag >> 1;
    add_page(b, "absent attribute value", q);
}

/* Adds the searches that return rows where the published ones find none, and the searches for one row among all. */
static void add_searches(const page_builder *b, const needles *n) {
    const workload_config *config = workload_configuration(b->workload);
    switch (config->signal) {
    case SIGNAL_SPANS:
        add_page(b, "newest failures", (page_query){.kind = QUERY_NEWEST, .where = WHERE_CODE, .sample.code = 500});
        add_page(b, "trace by id", (page_query){.kind = QUERY_TRACE, .where = WHERE_TRACE, .sample = n->traced});
        if (config->shape == SHAPE_FLEET) add_tag_needles(b, n);
        break;
    case SIGNAL_LOGS:
        add_page(b, "common word", (page_query){.kind = QUERY_NEWEST, .where = WHERE_WORD, .word = "timeout"});
        add_page(b, "trace id", (page_query){.kind = QUERY_NEWEST, .where = WHERE_TRACE, .sample = n->traced});
        add_tag_needles(b, n);
        if (config->shape == SHAPE_UNIFORM) break;
        add_page(b, "rare id", (page_query){.kind = QUERY_NEWEST, .where = WHERE_ID, .sample = n->with_id});
        add_page(b, "absent id",
                 (page_query){.kind = QUERY_NEWEST, .where = WHERE_ID, .sample.detail = ~n->with_id.detail});
        break;
    case SIGNAL_METRICS: break;
    }
}

/* Returns the query for the signal's main aggregate. */
static page_query overview(const workload *w) {
    static const page_query_kind KINDS[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = QUERY_ENDPOINTS,
        [SIGNAL_LOGS] = QUERY_LOG_CHART,
        [SIGNAL_METRICS] = QUERY_METRIC,
    };
    return (page_query){.kind = KINDS[workload_configuration(w)->signal], .metric = find_metric(w, 0)};
}

static void add_dashboard(const page_builder *b) {
    switch (workload_configuration(b->workload)->signal) {
    case SIGNAL_SPANS:
        add_page(b, "endpoints", (page_query){.kind = QUERY_ENDPOINTS});
        add_page(b, "latency chart", (page_query){.kind = QUERY_LATENCY_CHART});
        add_page(b, "issues", (page_query){.kind = QUERY_ISSUES});
        break;
    case SIGNAL_LOGS:
        add_page(b, "log chart", (page_query){.kind = QUERY_LOG_CHART});
        add_page(b, "newest errors", (page_query){.kind = QUERY_NEWEST, .where = WHERE_SEVERE});
        break;
    case SIGNAL_METRICS:
        add_page(b, "gauge by service",
                 (page_query){.kind = QUERY_METRIC, .metric = find_metric(b->workload, 0), .by_service = true});
        add_page(b, "counter rate", (page_query){.kind = QUERY_METRIC, .metric = find_metric(b->workload, 1)});
        break;
    }
}

/* Returns a time that lies some sevenths of the way through the rows, and so on no boundary that a store might keep.
 * The same share of the elapsed time could fall in the pause between two fills, where a range would cut through
 * nothing. */
static int64_t time_inside(const request_list *l, int64_t sevenths) {
    const request_entry *entry =
        BUFFER_ITEMS(&l->entries, request_entry) + BUFFER_COUNT(&l->entries, request_entry) * sevenths / 7;
    return entry->oldest_ns + (entry->newest_ns - entry->oldest_ns) / 7 * sevenths;
}

bool pages_all(const request_list *l, page_list *out, error *err) {
    static const uint16_t FILTER_CODES[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = 500,
        [SIGNAL_LOGS] = 2,
        [SIGNAL_METRICS] = 0,
    };
    const workload *w = l->workload;
    assert(l->rows > 0);
    needles n;
    if (!pick_needles(l, &n, err)) return false;
    int64_t end_ns = l->newest_ns + 1;
    pages_published(w, end_ns, out);
    page_builder everything = over_range(w, out, MIN(l->oldest_ns, end_ns - DAY_NS), end_ns);
    add_searches(&everything, &n);

    int64_t from_ns = time_inside(l, 1), to_ns = time_inside(l, 5);
    page_builder inside = over_range(w, out, MIN(from_ns, to_ns), MAX(from_ns, to_ns) + 1);
    add_page(&inside, "unaligned range", overview(w));
    page_query filtered = overview(w);
    filtered.where = WHERE_CODE;
    filtered.sample.code = FILTER_CODES[workload_configuration(w)->signal];
    page_builder last_day = over_range(w, out, end_ns - DAY_NS, end_ns);
    add_page(&last_day, "attribute filter", filtered);

    if (workload_configuration(w)->shape == SHAPE_UNIFORM) return true;
    static const struct {
        const char *suffix;
        int64_t length_ns;
    } RANGES[] = {{", hour", HOUR_NS}, {", day", DAY_NS}, {", month", 30 * DAY_NS}};
    for (size_t i = 0; i < COUNT(RANGES); i++) {
        page_builder recent = over_range(w, out, end_ns - RANGES[i].length_ns, end_ns);
        recent.suffix = RANGES[i].suffix;
        add_dashboard(&recent);
    }
    return true;
}
