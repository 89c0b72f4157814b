/* The forms of a URL that the callers of the HTTP client rely on. */
#include "http/client/url.h"
#include "unit.h"

static void credentials_can_be_left_out(void **state) {
    (void)state;
    http_url url;
    check(http_url_parse("HTTPS://ann:hunter2@db.example.com:8443", false, &url), "it is refused");
    check_text(slice_of(url.whole), "https://ann:hunter2@db.example.com:8443/");
    check_text(slice_of(url.without_password), "https://ann@db.example.com:8443/");
    check_text(slice_of(url.without_credentials), "https://db.example.com:8443/");
    check_text(slice_of(url.host), "db.example.com");
    http_url_free(&url);
}

static void urls_are_classified(void **state) {
    (void)state;
    static const struct {
        const char *text;
        bool guesses_scheme, is_valid, is_http, has_query_or_fragment;
    } cases[] = {
        {"http://host/base", .is_valid = true, .is_http = true},
        {"http://host/?a=1", .is_valid = true, .is_http = true, .has_query_or_fragment = true},
        {"http://host/#top", .is_valid = true, .is_http = true, .has_query_or_fragment = true},
        {"smtp://host", .is_valid = true},
        {"host:4318", .guesses_scheme = true, .is_valid = true, .is_http = true},
        {"host:4318"},
        {"http://host/a b"},
        {""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        http_url url;
        bool is_valid = http_url_parse(cases[i].text, cases[i].guesses_scheme, &url);
        check(is_valid == cases[i].is_valid && url.is_http == cases[i].is_http &&
                  url.has_query_or_fragment == cases[i].has_query_or_fragment,
              "'%s'", cases[i].text);
        http_url_free(&url);
    }
}

static void values_are_escaped(void **state) {
    (void)state;
    buffer out = {0};
    http_url_put_escaped(&out, SLICE("aZ09-._~ &=+%\0\xC3\xA9"));
    check_text(buffer_slice(&out), "aZ09-._~%20%26%3D%2B%25%00%C3%A9");
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(credentials_can_be_left_out),
        cmocka_unit_test(urls_are_classified),
        cmocka_unit_test(values_are_escaped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
