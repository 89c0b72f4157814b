/* Turns DuckDB's errors, which it is set to report as JSON, into one line that says where the mistake is. */
#include "base/json_reader.h"
#include "store/console/duckdb/internal.h"
#include "store/console/spill_dir.h"

#define REPORT_DEPTH_MAX 4

typedef struct {
    slice type;
    buffer text;
    uint64_t position;
    bool has_position;
} parsed_report;

/* An exception's members start with "exception_", and those of json_serialize_sql with "error_". */
static bool is_member(jr_token key, slice name) {
    slice rest = key.text, prefix;
    return slice_next(&rest, '_', &prefix) && slice_equal(rest, name) &&
           (slice_equal(prefix, SLICE("exception")) || slice_equal(prefix, SLICE("error")));
}

static void read_report(slice json, parsed_report *out) {
    json_reader r = jr_open(json, REPORT_DEPTH_MAX);
    jr_token top, key, member;
    if (jr_read(&r, &top) && top.type == JR_OBJECT) {
        while (jr_pair(&r, &key, &member) && jr_skip(&r, member)) {
            if (is_member(key, SLICE("type"))) out->type = member.text;
            if (is_member(key, SLICE("message"))) jr_append(&out->text, member);
            if (slice_equal(key.text, SLICE("position"))) out->has_position = text_to_u64(member.text, &out->position);
        }
    }
    if (out->text.len == 0) buffer_append(&out->text, json);
}

static void join_lines(buffer *text) {
    size_t kept = 0;
    for (size_t i = 0; i < text->len; i++) {
        bool is_space = ascii_is_space(text->data[i]);
        if (!is_space || (kept && text->data[kept - 1] != ' ')) text->data[kept++] = is_space ? ' ' : text->data[i];
    }
    text->len = kept;
}

bool ddb_worker_fail_report(const worker *w, slice report, error *err) {
    if (w->scan_failure.kind) {
        *err = w->scan_failure;
        return false;
    }
    parsed_report r = {0};
    read_report(report, &r);
    join_lines(&r.text);
    slice text = slice_trim(buffer_slice(&r.text));
    if (text.len == 0 || spill_dir_is_full() || slice_equal(r.type, SLICE("Out of Memory")) ||
        slice_starts_with(text, SLICE("Out of Memory Error")) || slice_contains(text, SLICE("std::bad_alloc"))) {
        account_explain(NULL, err);
    } else {
        error_set(err, ERR_INVALID, "%.*s", SLICE_ARGS(slice_head(text, sizeof err->message)));
        /* The parser counts characters, and the rest of DuckDB counts bytes. */
        if (r.has_position) worker_wrap_position(w, r.position, slice_equal_nocase(r.type, SLICE("parser")), err);
    }
    buffer_free(&r.text);
    return false;
}

bool ddb_worker_fail(const worker *w, const char *report, error *err) {
    return ddb_worker_fail_report(w, slice_of(report ? report : ""), err);
}
