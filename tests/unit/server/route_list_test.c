/* The test of access is driven by docs/openapi.json, so a route that the document lacks would escape it. */
#include "server/route_list.h"
#include "unit.h"

static const route_states no_states;

static json_t *load_document(void) {
    json_error_t why;
    json_t *document = json_load_file(PINTAIL_ROOT "/docs/openapi.json", JSON_REJECT_DUPLICATES, &why);
    check(document, "openapi.json:%d: %s", why.line, why.text);
    return document;
}

static void check_documented(const json_t *document, const route *r) {
    static const char *const levels[] = {
        [ACCESS_PUBLIC] = "public", [ACCESS_VIEWER] = "viewer", [ACCESS_EDITOR] = "editor", [ACCESS_ADMIN] = "admin"};
    static const char *const scopes[] = {
        [SCOPE_PROJECT] = "project", [SCOPE_SERVER] = "server", [SCOPE_CALLER] = "caller"};
    char method[16] = "";
    for (size_t i = 0; r->method[i]; i++) method[i] = ascii_lower(r->method[i]);
    const json_t *operation = json_object_get(json_object_get(json_object_get(document, "paths"), r->path), method);
    check(slice_equal(member_text(operation, "x-access"), slice_of(levels[r->access])) &&
              slice_equal(member_text(operation, "x-scope"), slice_of(scopes[r->scope])),
          "openapi.json must have %s %s, with \"x-access\": \"%s\" and \"x-scope\": \"%s\"", r->method, r->path,
          levels[r->access], scopes[r->scope]);
}

static void every_route_is_documented_with_its_access(void **state) {
    (void)state;
    json_t *document = load_document();
    listed_routes listed;
    for (size_t i = 0; route_list_at(&no_states, i, &listed); i++) {
        for (const route *r = listed.table->routes; r < listed.table->routes + listed.table->count; r++) {
            check_documented(document, r);
            check(route_list_find(&no_states, slice_of(r->method), slice_of(r->path)).route == r,
                  "another route hides %s %s", r->method, r->path);
            check(r->access != ACCESS_PUBLIC || r->scope == SCOPE_CALLER, "%s is public, and has a scope", r->path);
        }
    }
    json_decref(document);
}

static void a_parameter_is_one_whole_segment(void **state) {
    (void)state;
    static const struct {
        const char *path, *first, *second;
    } cases[] = {
        {"/a/1/b/x%2Fy", "1", "x%2Fy"}, {"/a//b/2"}, {"/a/1/b/"}, {"/a/1/b/2/"}, {"/a/1/2/b/3"}, {"/a/1/b"}, {""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        slice args[ROUTE_ARGS_MAX];
        size_t count;
        bool matches = route_matches(&(route){.path = "/a/{one}/b/{two}"}, slice_of(cases[i].path), args, &count);
        check(matches == (cases[i].first != NULL), "%s", cases[i].path);
        if (!matches) continue;
        check_text(args[0], cases[i].first);
        check_text(args[1], cases[i].second);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_route_is_documented_with_its_access),
        cmocka_unit_test(a_parameter_is_one_whole_segment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
