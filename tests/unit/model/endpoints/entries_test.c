/* The rules that look at one text: templates of paths, and sampling thresholds. */
#include "unit.h"

#include "model/endpoints/path_template.h"
#include "model/sampling.h"

static void check_template(const char *path, const char *want) {
    buffer got = {0};
    path_template(&got, path_of_url(slice_of(path)));
    check(slice_equal(buffer_slice(&got), slice_of(want)), "%s gives %.*s", path, SLICE_ARGS(buffer_slice(&got)));
    buffer_free(&got);
}

static void ids_become_placeholders(void **state) {
    (void)state;
    static const char *const ids[] = {
        "/7",
        "/-12",
        "/3f2504e0-4f89-41d3-9a0c-0305e82c3301",
        "/507f1f77bcf86cd799439011",
        "/deadbeefcafe",
        "/a1b2c3d",
        "/01ARZ3NDEKTSV4RRFFQ69G5FAV",
        "/cjld2cjxh0000qzrmn831i7rn",
        "/V1StGXR8_Z5jdHi6B-myT",
        "/dQw4w9WgXcQ",
        "/cus_NffrFeUfNV2Hib",
        "/ORD-2026-17",
        "/SKU99X",
        "/my-post-123",
        "/ann@example.com",
        "/ann%40example.com",
        "/2026-01-31",
        "/2026-01-31T10:00:00Z",
        "/192.168.0.17",
        "/42?tab=log/1#top",
        "/42;jsessionid=ABC",
        "https://shop.example/42",
    };
    for (size_t i = 0; i < COUNT(ids); i++) check_template(ids[i], "/{id}");
    check_template("/users/7/orders/8/", "/users/{id}/orders/{id}/");
    check_template("/orders/42.json", "/orders/{id}.json");
    check_template("/v1/jobs/42:cancel", "/v1/jobs/{id}:cancel");
    check_template("/static/main.3f2a9c1b.chunk.js", "/static/main.{id}.chunk.js");
    check_template("/assets/index-BxK3_9aZ.js", "/assets/index-{id}.js");
    check_template("/assets/index-Cq-kzwPa.css", "/assets/index-{id}.css");
    check_template("/a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p/q/r", "/a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p/*");
}

static void words_stay(void **state) {
    (void)state;
    static const char *const paths[] = {
        "/",
        "//a//",
        "/api/v2/oauth2/getUserById",
        "/apis/v1beta1/sha256/base64/i18n/s3/2fa",
        "/api/2.0/feed/decade/facade",
        "/.well-known/openid-configuration",
        "/favicon.ico",
        "/assets/app-settings.js",
        "/shop.Cart/AddItem",
        "/%E5%81%A5%E5%BA%B7",
        "/健康",
        "/trailing.",
    };
    for (size_t i = 0; i < COUNT(paths); i++) check_template(paths[i], paths[i]);
}

static void reads_thresholds(void **state) {
    (void)state;
    static const struct {
        const char *trace_state;
        double adjusted_count;
    } cases[] = {
        {"", 1},
        {"ot=th:0", 1},
        {"ot=th:8", 2},
        {"ot=th:4", 4.0 / 3},
        {"ot=th:08", 32.0 / 31},
        {"ot=th:e6666666666666", 10},
        {"a=b, ot=rv:ffffffffffffff;th:c ,c=d", 4},
        {"ot=th:ffffffffffffff", ADJUSTED_COUNT_MAX},
        {"ot=th:c00000000000000", 1},
        {"ot=th:cg", 1},
        {"ot=nth:c", 1},
        {"pot=th:c", 1},
        {"ot=p:2,other=th:c", 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        uint64_t want = (uint64_t)(cases[i].adjusted_count * WEIGHT_OF_ONE + 0.5);
        check(sampling_weight_of_state(slice_of(cases[i].trace_state)) == want, "%s", cases[i].trace_state);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_become_placeholders),
        cmocka_unit_test(words_stay),
        cmocka_unit_test(reads_thresholds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
