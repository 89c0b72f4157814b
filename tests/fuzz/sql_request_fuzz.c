/* A request for rows, as the SQL worker sends it. Whatever it says, it can only narrow the scan of its view. */
#include "fuzz.h"
#include "model/filter/match.h"
#include "store/console/cell_sources.h"

#define FROM_NS 1000
#define TO_NS 2000000

static bool matches(const filter *f, const char *service) {
    source from = {.id.low = 4, .service = slice_of(service)};
    record row = {.time_ns = FROM_NS, .source = &from, .text = &SLICE("a timeout")};
    matcher m;
    error err;
    matcher_init(&m, f, NULL, NULL);
    bool matched = match_record(&m, &row);
    require_ok(matcher_ok(&m, &err), &err);
    matcher_free(&m);
    return matched;
}

static void check_request(const view_request *request, const scan *narrowed) {
    require(narrowed->signal == request->signal && narrowed->project == 7, "it names another view");
    require(narrowed->from_ns == narrowed->to_ns ||
                (narrowed->from_ns >= FROM_NS && narrowed->to_ns <= TO_NS && narrowed->from_ns < narrowed->to_ns),
            "it widens the range");
    matches(narrowed->filter, "shop");
    require(!matches(narrowed->filter, "other"), "it widens the filter");
    if (request->signal == SIGNAL_METRICS) return;
    static block_layout layout;
    block_layout_init(&layout, request);
    require(!(layout.needs.fields & ~block_fields_of_signal(request->signal)), "it needs a field that no row has");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const filter_subject subjects[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = FILTER_SPANS, [SIGNAL_LOGS] = FILTER_LOGS, [SIGNAL_METRICS] = FILTER_SERIES};
    arena memory = {0};
    filter filters[SIGNAL_COUNT];
    scan views[SIGNAL_COUNT], narrowed;
    error err;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        require_ok(filter_parse(SLICE("service:shop"), subjects[signal], &memory, &filters[signal], &err), &err);
        views[signal] =
            (scan){.project = 7, .signal = signal, .from_ns = FROM_NS, .to_ns = TO_NS, .filter = &filters[signal]};
    }
    view_request request;
    slice bytes = {(const char *)data, size};
    if (view_request_read(bytes, views, &memory, &request, &narrowed, &err)) {
        check_request(&request, &narrowed);
    } else {
        require(err.kind == ERR_INVALID && strstr(err.message, "malformed"), "a sound request fails: %s", err.message);
    }
    arena_free(&memory);
    return 0;
}
