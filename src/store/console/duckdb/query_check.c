/* Looks at the query as DuckDB's own parser sees it, before anything is bound: binding a table function can already do
 * its work, and some of them change settings or write logs from within a SELECT. */
#include "base/json_reader.h"
#include "store/console/duckdb/internal.h"

/* DuckDB stops at expressions 1,000 deep, and takes a few levels of JSON for each. */
#define TREE_DEPTH_MAX 8192

static const char *const harmless_functions[] = {
    "generate_series", "json_each",        "json_tree",       "range",
    "unnest",          "duckdb_functions", "duckdb_keywords", "pg_timezone_names",
};

typedef struct {
    json_reader json;
    size_t statements;
    bool is_not_select;
    bool has_syntax_error;
    slice refused_function, internal_function;
} tree_walk;

static bool is_harmless(slice name) {
    for (size_t i = 0; i < COUNT(harmless_functions); i++) {
        if (slice_equal_nocase(name, slice_of(harmless_functions[i]))) return true;
    }
    return false;
}

/* Passes over the value that has just begun. Returns its "function_name", if it is an object with one. */
static slice walk(tree_walk *t, jr_token begun) {
    jr_token key, inner;
    slice own_name = {0}, called = SLICE("?");
    bool is_table_function = false;
    if (begun.type == JR_ARRAY) {
        while (jr_item(&t->json) && jr_read(&t->json, &inner)) walk(t, inner);
    }
    if (begun.type != JR_OBJECT) return own_name;
    while (jr_pair(&t->json, &key, &inner)) {
        slice inner_name = walk(t, inner);
        if (slice_equal(key.text, SLICE("function_name"))) own_name = inner.text;
        if (slice_equal(key.text, SLICE("function")) && inner_name.len) called = inner_name;
        if (slice_equal(key.text, SLICE("type"))) is_table_function = slice_equal(inner.text, SLICE("TABLE_FUNCTION"));
    }
    if (slice_equal_nocase(slice_head(own_name, strlen(PLAN_OWN_PREFIX)), SLICE(PLAN_OWN_PREFIX)))
        t->internal_function = own_name;
    if (is_table_function && !is_harmless(called)) t->refused_function = called;
    return own_name;
}

static bool walk_tree(tree_walk *t, error *err) {
    jr_token top, key, member, statement;
    jr_read(&t->json, &top);
    while (jr_pair(&t->json, &key, &member)) {
        if (slice_equal(key.text, SLICE("error"))) t->is_not_select = member.type == JR_TRUE;
        if (slice_equal(key.text, SLICE("error_type"))) t->has_syntax_error = slice_equal(member.text, SLICE("parser"));
        if (!slice_equal(key.text, SLICE("statements"))) {
            jr_skip(&t->json, member);
            continue;
        }
        for (; jr_item(&t->json) && jr_read(&t->json, &statement); t->statements++) walk(t, statement);
    }
    if (jr_finish(&t->json, err)) return true;
    return error_fail(err, ERR_INVALID, "the query nests too deeply, or has a number too large for a double");
}

static bool check_tree(const worker *w, slice tree, error *err) {
    tree_walk t = {.json = jr_open(tree, TREE_DEPTH_MAX)};
    if (!walk_tree(&t, err)) return false;
    if (t.has_syntax_error) return ddb_worker_fail_report(w, tree, err);
    if (t.is_not_select) {
        return error_fail(err, ERR_INVALID,
                          "SQL is read-only here: only SELECT, DESCRIBE, SHOW and SUMMARIZE are allowed, and PIVOT if "
                          "it lists its values with IN");
    }
    if (t.statements != 1) return error_fail(err, ERR_INVALID, "give one statement, not %zu", t.statements);
    if (t.refused_function.len == 0 && t.internal_function.len) {
        return error_fail(err, ERR_INVALID, "the function %.*s is internal",
                          SLICE_ARGS(slice_head(t.internal_function, 80)));
    }
    if (t.refused_function.len == 0) return true;
    return error_fail(err, ERR_INVALID, "the table function %.*s is not allowed; the views are spans, logs and metrics",
                      SLICE_ARGS(slice_head(t.refused_function, 80)));
}

bool ddb_worker_check_query(worker *w, error *err) {
    static const char sql[] = "SELECT json_serialize_sql($1::VARCHAR, skip_null := true, skip_empty := true)";
    duckdb_result result;
    duckdb_data_chunk chunk = NULL;
    slice tree;
    bool ok = ddb_worker_execute(w, sql, w->sql, &result, err) && ddb_worker_fetch_text(result, &chunk, &tree, err) &&
              check_tree(w, tree, err);
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_result(&result);
    return ok;
}
