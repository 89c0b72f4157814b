#include "api/sql_hints.h"

#include "base/utf8.h"
#include "query/metrics/labels.h"
#include "query/pages/facets.h"
#include "query/records.h"

/* The engine's message is cut to this size, so that a hint fits after it. */
#define CAUSE_MAX_BYTES 280
#define NAME_MAX_BYTES 80
/* At most this many of the query's names are considered as the cause of an error. */
#define SUSPECTS_MAX 16
#define HINTING_ROWS 2000

typedef enum { MISSING_TABLE, MISSING_COLUMN, BAD_SYNTAX } mistake_kind;

/* The words that come before the name at fault in an engine's message. The dots in an attribute's key make DuckDB see a
 * table, a struct or a keyword in it. */
static const struct {
    slice words;
    mistake_kind kind;
} complaints[] = {
    {SLICE_INIT("Table with name "), MISSING_TABLE},
    {SLICE_INIT("Referenced column \""), MISSING_COLUMN},
    {SLICE_INIT("Referenced table \""), MISSING_COLUMN},
    {SLICE_INIT("does not have a column named \""), MISSING_COLUMN},
    {SLICE_INIT("from expression \""), MISSING_COLUMN},
    /* SQLite says these. */
    {SLICE_INIT("no such table: "), MISSING_TABLE},
    {SLICE_INIT("no such column: "), MISSING_COLUMN},
    /* Both engines say this. */
    {SLICE_INIT("near \""), BAD_SYNTAX},
};

static bool is_of_name(char c) { return ascii_is_alphanumeric(c) || c == '_' || c == '.' || (unsigned char)c >= 0x80; }

/* Takes the next name, with its dots, off the text, and skips string literals. Returns false at the end of the text. */
static bool take_name(slice *text, slice *name) {
    size_t start = 0;
    for (bool in_string = false; start < text->len && (in_string || !is_of_name(text->ptr[start])); start++)
        in_string ^= text->ptr[start] == '\'';
    size_t end = start;
    while (end < text->len && is_of_name(text->ptr[end])) end++;
    *name = slice_tail(slice_head(*text, end), start);
    *text = slice_tail(*text, end);
    return name->len > 0;
}

/* Whether a name in SQL may be meant as `key`. SQL ignores case, and people write http_route for http.route. */
static bool spells(slice name, slice key) {
    if (name.len != key.len) return false;
    for (size_t i = 0; i < key.len; i++) {
        if (ascii_lower(name.ptr[i]) != ascii_lower(key.ptr[i]) && !(name.ptr[i] == '_' && key.ptr[i] == '.'))
            return false;
    }
    return true;
}

static bool mentions(slice sql, slice wanted) {
    for (slice name; take_name(&sql, &name);) {
        if (slice_equal_nocase(name, wanted)) return true;
    }
    return false;
}

/* Returns the key that a name in SQL spells, or NULL. The name may start with that of its table. */
static const key_row *find_key(const key_row *keys, size_t count, slice name) {
    slice unqualified = name, qualifier;
    slice_next(&unqualified, '.', &qualifier);
    const key_row *found = NULL;
    for (const key_row *key = keys; key < keys + count; key++) {
        if (key->type == KEY_IS_FIELD) continue;
        if (spells(name, key->written)) return key;
        if (spells(unqualified, key->written)) found = key;
    }
    return found;
}

static bool list_keys(query *q, signal_kind signal, key_row **keys, size_t *count, error *err) {
    if (signal == SIGNAL_METRICS) return query_all_metric_keys(q, keys, count, err);
    /* An error must come at once, so this looks only as far back as the newest rows reach. */
    record_list newest;
    int64_t from_ns = q->from_ns;
    if (!query_records(q, signal, POSITION_LAST, HINTING_ROWS, &newest, err)) return false;
    if (newest.more) q->from_ns = newest.items[newest.count - 1].row.time_ns;
    bool ok = query_keys(q, signal, keys, count, err);
    q->from_ns = from_ns;
    return ok;
}

/* Returns the attribute that the query probably meant, or NULL. An engine may blame only one piece of a dotted name, so
 * every name in the query that contains `blamed` is tried. */
static const key_row *find_attribute(query *q, slice sql, slice blamed, mistake_kind kind) {
    slice suspects[SUSPECTS_MAX];
    size_t suspect_count = 0;
    for (slice rest = sql, name; suspect_count < SUSPECTS_MAX && take_name(&rest, &name);) {
        bool may_break_syntax = slice_contains(name, SLICE("."));
        if (name.len <= NAME_MAX_BYTES && slice_contains(name, blamed) && (kind != BAD_SYNTAX || may_break_syntax))
            suspects[suspect_count++] = name;
    }
    for (signal_kind signal = 0; suspect_count && signal < SIGNAL_COUNT; signal++) {
        key_row *keys;
        size_t count;
        if (!mentions(sql, slice_of(signal_name(signal)))) continue;
        if (!list_keys(q, signal, &keys, &count, &(error){0})) continue; /* The query's own error matters more. */
        for (size_t i = 0; i < suspect_count; i++) {
            const key_row *key = find_key(keys, count, suspects[i]);
            if (key) return key;
        }
    }
    return NULL;
}

static void write_hint(query *q, slice sql, slice blamed, mistake_kind kind, buffer *out) {
    if (kind == MISSING_TABLE) {
        buffer_text(out, "the tables are spans, logs and metrics; traces, requests and tasks are rows of spans");
        return;
    }
    const key_row *key = find_attribute(q, sql, blamed, kind);
    if (key) {
        buffer_printf(out, "this is an attribute, so write attr(%s, '%.*s'), or attr_number for a number",
                      key->type == KEY_IS_RESOURCE ? "resource" : "attributes", SLICE_ARGS(key->written));
    } else if (kind == MISSING_COLUMN) {
        buffer_text(out, "for an attribute, write attr(attributes, 'KEY') or attr(resource, 'KEY')");
    }
}

void sql_hints_add(query *q, slice sql, error *err) {
    const error said = *err;
    slice cause = slice_of(said.message);
    size_t which = 0;
    while (which < COUNT(complaints) && !slice_contains(cause, complaints[which].words)) which++;
    if (which == COUNT(complaints)) return;

    slice words = complaints[which].words, rest = slice_tail(cause, slice_find(cause, 0, words) + words.len), blamed;
    if (!take_name(&rest, &blamed)) return;
    /* DuckDB's own suggestion is dropped. It goes by spelling, and offers "metrics" for "traces". */
    if (complaints[which].kind == MISSING_TABLE)
        cause = slice_head(cause, slice_find(cause, 0, SLICE(" Did you mean")));
    buffer hint = {0};
    write_hint(q, sql, blamed, complaints[which].kind, &hint);
    if (hint.len && !hint.failed) {
        error_set(err, said.kind, "%.*s (hint: %.*s)", SLICE_ARGS(utf8_truncate(cause, CAUSE_MAX_BYTES)),
                  SLICE_ARGS(buffer_slice(&hint)));
    }
    buffer_free(&hint);
}
