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
} author;

static void add_question(const author *a, question q) {
    page *p = &a->list->pages[a->list->count - 1];
    assert(p->question_count < PAGE_QUESTIONS_MAX);
    q.from_ns = q.kind == ASK_TRACE ? 0 : a->from_ns;
    q.to_ns = a->to_ns;
    p->questions[p->question_count++] = q;
}

static void add_page(const author *a, const char *name, question first) {
    assert(a->list->count < PAGES_MAX);
    page *p = &a->list->pages[a->list->count++];
    *p = (page){0};
    snprintf(p->name, sizeof p->name, "%s%s", name, a->suffix);
    add_question(a, first);
}

/* NULL past the last one. */
static const workload_item *find_metric(const workload *w, size_t metric) {
    for (size_t i = 0; i < workload_item_count(w); i++) {
        if (workload_item_at(w, i)->metric == metric) return workload_item_at(w, i);
    }
    return NULL;
}

static void add_metric_pages(const author *a) {
    static const char *const NAMES[PAGES_PUBLISHED] = {"metric charts 1", "metric charts 2", "metric charts 3"};
    for (size_t first = 0; first < PAGES_PUBLISHED; first++) {
        question q = {ASK_METRIC, .step_ns = PUBLISHED_STEP_NS, .metric = find_metric(a->workload, first)};
        add_page(a, NAMES[first], q);
        for (size_t next = first; (q.metric = find_metric(a->workload, next += PAGES_PUBLISHED));) add_question(a, q);
    }
}

void pages_published(const workload *w, int64_t to_ns, page_list *out) {
    author a = {w, out, to_ns - DAY_NS, to_ns, ""};
    out->count = 0;
    switch (workload_configuration(w)->signal) {
    case SIGNAL_SPANS:
        add_page(&a, "endpoints", (question){ASK_ENDPOINTS});
        add_page(&a, "latency chart", (question){ASK_LATENCY_CHART, .step_ns = PUBLISHED_STEP_NS});
        add_page(&a, "issues", (question){ASK_ISSUES});
        break;
    case SIGNAL_LOGS:
        add_page(&a, "errors with total", (question){ASK_NEWEST, WHERE_SEVERE});
        add_question(&a, (question){ASK_LOG_CHART, WHERE_SEVERE, .step_ns = PUBLISHED_STEP_NS});
        add_page(&a, "absent word", (question){ASK_NEWEST, WHERE_WORD, .word = "overflow"});
        add_page(&a, "absent trace id", (question){ASK_NEWEST, WHERE_TRACE, .sample = UNSENT});
        break;
    case SIGNAL_METRICS: add_metric_pages(&a); break;
    }
}

void pages_slow(const ledger *logs, page_list *out) {
    out->count = 0;
    add_page(&(author){logs->workload, out, logs->oldest_ns, logs->newest_ns + 1, ""}, "chart of a word",
             (question){ASK_LOG_CHART, WHERE_WORD, .step_ns = PUBLISHED_STEP_NS, .word = "timeout"});
}

/* Rows from a third of the way into the data, which no "newest first" finds early. */
typedef struct {
    workload_row traced, with_id, rare_tag;
} needles;

static bool pick_needles(const ledger *l, needles *out, error *err) {
    const workload *w = l->workload;
    workload_request request =
        BUFFER_ITEMS(&l->entries, ledger_entry)[BUFFER_COUNT(&l->entries, ledger_entry) / 3].request;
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

static void add_tag_needles(const author *a, const needles *n) {
    question q = {ASK_NEWEST, WHERE_TAG, .sample = n->rare_tag};
    add_page(a, "rare attribute value", q);
    q.sample.tag = ~q.sample.tag >> 1;
    add_page(a, "absent attribute value", q);
}

/* The forms that return rows where the published ones find none, and the searches for one row among all. */
static void add_searches(const author *a, const needles *n) {
    const workload_config *config = workload_configuration(a->workload);
    if (config->signal == SIGNAL_SPANS) {
        add_page(a, "newest failures", (question){ASK_NEWEST, WHERE_CODE, .sample.code = 500});
        add_page(a, "trace by id", (question){ASK_TRACE, WHERE_TRACE, .sample = n->traced});
        if (config->shape == SHAPE_FLEET) add_tag_needles(a, n);
    } else if (config->signal == SIGNAL_LOGS) {
        add_page(a, "common word", (question){ASK_NEWEST, WHERE_WORD, .word = "timeout"});
        add_page(a, "trace id", (question){ASK_NEWEST, WHERE_TRACE, .sample = n->traced});
        add_tag_needles(a, n);
        if (config->shape == SHAPE_UNIFORM) return;
        add_page(a, "rare id", (question){ASK_NEWEST, WHERE_ID, .sample = n->with_id});
        add_page(a, "absent id", (question){ASK_NEWEST, WHERE_ID, .sample.detail = ~n->with_id.detail});
    }
}

/* The signal's main aggregate. */
static question overview(const workload *w) {
    static const question_kind KINDS[SIGNAL_COUNT] = {ASK_ENDPOINTS, ASK_LOG_CHART, ASK_METRIC};
    return (question){KINDS[workload_configuration(w)->signal], .metric = find_metric(w, 0)};
}

static void add_dashboard(const author *a) {
    switch (workload_configuration(a->workload)->signal) {
    case SIGNAL_SPANS:
        add_page(a, "endpoints", (question){ASK_ENDPOINTS});
        add_page(a, "latency chart", (question){ASK_LATENCY_CHART});
        add_page(a, "issues", (question){ASK_ISSUES});
        break;
    case SIGNAL_LOGS:
        add_page(a, "log chart", (question){ASK_LOG_CHART});
        add_page(a, "newest errors", (question){ASK_NEWEST, WHERE_SEVERE});
        break;
    case SIGNAL_METRICS:
        add_page(a, "gauge by service",
                 (question){ASK_METRIC, .metric = find_metric(a->workload, 0), .by_service = true});
        add_page(a, "counter rate", (question){ASK_METRIC, .metric = find_metric(a->workload, 1)});
        break;
    }
}

/* A time some sevenths of the way through the rows, which is no boundary that a store might keep. The same share of the
 * time could fall in the pause between two fills, where a range would cut through nothing. */
static int64_t time_inside(const ledger *l, int64_t sevenths) {
    const ledger_entry *entry =
        BUFFER_ITEMS(&l->entries, ledger_entry) + BUFFER_COUNT(&l->entries, ledger_entry) * sevenths / 7;
    return entry->oldest_ns + (entry->newest_ns - entry->oldest_ns) / 7 * sevenths;
}

bool pages_all(const ledger *l, page_list *out, error *err) {
    static const uint16_t FILTER_CODES[SIGNAL_COUNT] = {500, 2, 0};
    const workload *w = l->workload;
    needles n;
    if (!pick_needles(l, &n, err)) return false;
    int64_t end_ns = l->newest_ns + 1;
    pages_published(w, end_ns, out);
    add_searches(&(author){w, out, MIN(l->oldest_ns, end_ns - DAY_NS), end_ns, ""}, &n);

    int64_t from_ns = time_inside(l, 1), to_ns = time_inside(l, 5);
    author inside = {w, out, MIN(from_ns, to_ns), MAX(from_ns, to_ns) + 1, ""};
    add_page(&inside, "unaligned range", overview(w));
    question filtered = overview(w);
    filtered.where = WHERE_CODE;
    filtered.sample.code = FILTER_CODES[workload_configuration(w)->signal];
    add_page(&(author){w, out, end_ns - DAY_NS, end_ns, ""}, "attribute filter", filtered);

    if (workload_configuration(w)->shape == SHAPE_UNIFORM) return true;
    add_dashboard(&(author){w, out, end_ns - HOUR_NS, end_ns, ", hour"});
    add_dashboard(&(author){w, out, end_ns - DAY_NS, end_ns, ", day"});
    add_dashboard(&(author){w, out, end_ns - 30 * DAY_NS, end_ns, ", month"});
    return true;
}
