/* A filter, parsed for each subject and tried on a row of each. A filter and its negation must disagree. */
#include "base/utf8.h"
#include "codec/otlp/otlp.h"
#include "fuzz.h"
#include "model/filter/match.h"

#define RESOURCE "\"resource\":{\"attributes\":[{\"key\":\"service.name\",\"value\":{\"stringValue\":\"shop\"}}]}"
#define ATTRIBUTES                                                                                                     \
    "\"attributes\":[{\"key\":\"a\",\"value\":{\"stringValue\":\"Connection reset: \\u732b Stra\\u00dfe\"}},"          \
    "{\"key\":\"n\",\"value\":{\"intValue\":42}},{\"key\":\"d\",\"value\":{\"doubleValue\":0.5}},"                     \
    "{\"key\":\"l\",\"value\":{\"arrayValue\":{\"values\":[{\"boolValue\":true},{\"bytesValue\":\"AP8=\"}]}}},"        \
    "{\"key\":\"m\",\"value\":{\"kvlistValue\":{\"values\":[{\"key\":\"k\",\"value\":{}}]}}}]"
#define IDS "\"traceId\":\"5b8efff798038103d269b633813fc60c\",\"spanId\":\"eee19b7ec3c1b174\""

static const char *const requests[SIGNAL_COUNT] = {
    "{\"resourceSpans\":[{" RESOURCE ",\"scopeSpans\":[{\"spans\":[{" IDS ",\"name\":\"GET /a\",\"kind\":2,"
    "\"startTimeUnixNano\":1,\"endTimeUnixNano\":900000000," ATTRIBUTES "}]}]}]}",
    "{\"resourceLogs\":[{" RESOURCE ",\"scopeLogs\":[{\"logRecords\":[{" IDS ",\"severityNumber\":17,"
    "\"body\":{\"stringValue\":\"a timeout, and a retry\"}," ATTRIBUTES "}]}]}]}",
    "{\"resourceMetrics\":[{" RESOURCE ",\"scopeMetrics\":[{\"metrics\":[{\"name\":\"m\",\"gauge\":{\"dataPoints\":[{"
    "\"timeUnixNano\":1,\"asInt\":1," ATTRIBUTES "}]}}]}]}]}",
};

static batch *rows[SIGNAL_COUNT];

int LLVMFuzzerInitialize(int *argc, char ***argv) { /* NOLINT(readability-non-const-parameter) */
    (void)argc;
    (void)argv;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        otlp_payload payload = {
            .signal = signal, .format = OTLP_JSON, .received_ns = 1, .body = slice_of(requests[signal])};
        otlp_result result;
        error err;
        require_ok(otlp_decode(&payload, &(otlp_options){MIB, .newest_ns = INT64_MAX}, &result, &err), &err);
        require(result.rows->count == 1, "%s", result.message);
        rows[signal] = result.rows;
    }
    return 0;
}

static match_item item_of(filter_subject subject) {
    static const exception thrown = {.type = SLICE_INIT("KeyError"), .message = SLICE_INIT("no such key")};
    const series *s = rows[SIGNAL_METRICS]->points->series;
    if (subject == FILTER_SERIES) return (match_item){.source = s->source, .series = s};
    const record *r = rows[subject == FILTER_SPANS ? SIGNAL_SPANS : SIGNAL_LOGS]->records;
    return (match_item){.source = r->source, .record = r, .exception = subject == FILTER_EXCEPTIONS ? &thrown : NULL};
}

static bool matches(const filter *f) {
    matcher m;
    match_item item = item_of(f->subject);
    error err;
    matcher_init(&m, f, NULL, NULL);
    bool matched = !f->root || match_filter(&m, &item);
    require_ok(matcher_ok(&m, &err), &err);
    matcher_free(&m);
    return matched;
}

static void try_filter(slice text, filter_subject subject, arena *memory) {
    filter f, negated;
    error err;
    filter_term key;
    if (!filter_parse_key(text, subject, memory, &key, &err)) require_refusal(&err);
    if (filter_parse_shared(text, subject, memory, &f, &err)) matches(&f);
    if (!filter_parse(text, subject, memory, &f, &err)) {
        require_refusal(&err);
        return;
    }
    buffer opposite = {0};
    buffer_text(&opposite, "-(");
    buffer_append(&opposite, text);
    buffer_text(&opposite, " )");
    if (f.root && filter_parse(buffer_slice(&opposite), subject, memory, &negated, &err))
        require(matches(&f) != matches(&negated), "a filter and its negation agree");
    buffer_free(&opposite);
}

/* The dashboard makes filters of users' values in this way. */
static void try_quoting(slice text, arena *memory) {
    buffer written = {0};
    buffer_text(&written, "attr.key:");
    filter_write_quoted(&written, text);
    filter f;
    error err;
    if (written.len <= FILTER_MAX_BYTES) {
        require_ok(filter_parse(buffer_slice(&written), FILTER_LOGS, memory, &f, &err), &err);
        require(f.term_count == 1 && f.terms[0]->test == TEST_EQUAL && slice_equal(f.terms[0]->text, text),
                "%.*s means something else", SLICE_ARGS(buffer_slice(&written)));
    }
    buffer_free(&written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    slice text = {(const char *)data, size};
    arena memory = {0};
    static const filter_subject subjects[] = {FILTER_SPANS, FILTER_LOGS, FILTER_SERIES, FILTER_EXCEPTIONS};
    for (size_t i = 0; i < COUNT(subjects); i++) try_filter(text, subjects[i], &memory);
    if (utf8_valid(text)) try_quoting(text, &memory);
    arena_free(&memory);
    return 0;
}
