/* The map is the same in whatever order the spans come, and however little room there is for those that wait. */
#include "query/traces/service_map.h"

#include "base/random.h"
#include "list_engine.h"
#include "store/spill_file.h"
#include "temp_dir.h"

#define REQUESTS 12000
#define SPANS_PER_REQUEST_MAX 8

typedef struct {
    uint64_t calls, errors;
    int64_t total_ns;
} expected_edge;

typedef struct {
    list_engine list;
    expected_edge to_api, to_database;
} fleet;

/* Every trace uses the same few span ids. */
static record *add_span(fleet *f, rng *r, const record *parent, size_t service, span_kind kind) {
    record *span = list_engine_add(&f->list, parent, service, kind, SPANS_PER_REQUEST_MAX);
    span->failed = rng_below(r, 10) == 0;
    span->duration_ns = (int64_t)rng_below(r, 100) * MILLISECOND_NS;
    return span;
}

static void expect_call(expected_edge *edge, const record *span) {
    edge->calls++;
    edge->errors += span->failed;
    edge->total_ns += span->duration_ns;
}

/* The root's own parent is never sent. */
static void add_request(fleet *f, rng *r, uint64_t number) {
    static const slice entry = SLICE_INIT("GET /");
    static const attribute_key address_key = {.name = SLICE_INIT("server.address")};
    static const attribute_key system_key = {.name = SLICE_INIT("db.system.name")};
    static attribute address, system;
    static const attribute *const of_call[] = {&address}, *const of_query[] = {&system};
    address = (attribute){.key = &address_key, .value = value_of_string(SLICE("api.internal"))};
    system = (attribute){.key = &system_key, .value = value_of_string(SLICE("mysql"))};

    record browser = list_engine_trace(number);
    record *root = add_span(f, r, &browser, WEB, KIND_SERVER);
    record *call = add_span(f, r, root, WEB, KIND_CLIENT);
    record *answer = add_span(f, r, call, API, KIND_SERVER);
    root->entry = answer->entry = &entry;
    call->attributes = of_call;
    call->attribute_count = 1;
    expect_call(&f->to_api, answer);
    if (rng_below(r, 4) == 0) add_span(f, r, call, API, KIND_SERVER); /* Its sibling counts its request. */

    record *outer = add_span(f, r, answer, API, KIND_CLIENT);
    outer->attributes = of_query;
    outer->attribute_count = 1;
    uint64_t inner_count = rng_below(r, 4);
    if (inner_count == 0) expect_call(&f->to_database, outer);
    for (uint64_t i = 0; i < inner_count; i++) {
        record *inner = add_span(f, r, outer, API, KIND_CLIENT);
        inner->attributes = of_query;
        inner->attribute_count = 1;
        expect_call(&f->to_database, inner);
    }
}

/* Each span may move by about `disorder` places. */
static void make_fleet(fleet *f, size_t disorder, size_t memory_bytes) {
    *f = (fleet){0};
    list_engine_init(&f->list, (size_t)REQUESTS * SPANS_PER_REQUEST_MAX, memory_bytes);
    rng r = {7};
    for (uint64_t number = 0; number < REQUESTS; number++) add_request(f, &r, number);
    for (size_t i = 1; disorder && i < f->list.count; i++) {
        size_t other = i - rng_below(&r, MIN(disorder, i + 1));
        SWAP(f->list.spans[i], f->list.spans[other]);
    }
}

static void check_edge(const char *name, const service_map *map, size_t index, const char *to, expected_edge want) {
    const map_edge *got = &map->edges[index];
    check_text(map->nodes[got->to].name, to);
    double mean_ms = (double)want.total_ns / (double)want.calls / MILLISECOND_NS;
    check(got->calls == (double)want.calls && got->errors == (double)want.errors && got->mean_ms > mean_ms - 1e-6 &&
              got->mean_ms < mean_ms + 1e-6,
          "%s: %s has %g calls, %g errors and %f ms, not %g, %g and %f", name, to, got->calls, got->errors,
          got->mean_ms, (double)want.calls, (double)want.errors, mean_ms);
}

static void test_orders_and_limits(void **state) {
    (void)state;
    static const struct {
        const char *name;
        size_t disorder, memory_bytes;
        bool has_disk, must_spill, must_share;
    } cases[] = {
        {.name = "in order", .memory_bytes = 64 * MIB},
        {.name = "shuffled, on several cores", .disorder = SIZE_MAX, .memory_bytes = 64 * MIB},
        {.name = "some near and some far",
         .disorder = 3000,
         .memory_bytes = 3 * MIB,
         .has_disk = true,
         .must_spill = true},
        {.name = "shuffled, without a disk", .disorder = SIZE_MAX, .memory_bytes = 3 * MIB, .must_share = true},
    };
    fs_path dir;
    temp_dir_create(&dir);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *name = cases[i].name;
        fleet f;
        make_fleet(&f, cases[i].disorder, cases[i].memory_bytes);
        spill_space disk = {.dir = dir.text, .room_bytes = GIB};
        if (cases[i].has_disk) f.list.engine.spill = &disk;
        service_map map;
        error err;
        check(query_service_map(&f.list.query, &map, &err), "%s: %s", name, err.message);
        check(map.node_count == 3 && map.edge_count == 2, "%s: %zu nodes and %zu edges", name, map.node_count,
              map.edge_count);
        check_edge(name, &map, 0, "mysql", f.to_database);
        check_edge(name, &map, 1, "api", f.to_api);
        check((f.list.most_spilled_bytes > 0) == cases[i].must_spill, "%s: spilled %zu bytes", name,
              f.list.most_spilled_bytes);
        check((f.list.scans_with_parents > 2) == cases[i].must_share, "%s: %zu scans", name, f.list.scans_with_parents);
        list_engine_free(&f.list);
    }
    temp_dir_remove(dir.text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_orders_and_limits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
