#include "store/clickhouse/read/attribute_names.h"

#include "model/block/key_column.h"
#include "model/filter/key.h"

typedef struct {
    ch_scan_state *state;
    const filter_term *const *keys; /* The request's. */
    size_t key_count;
} name_search;

/* Whether a record's attribute of this name can decide the term. */
static bool uses_name(const ch_scan_state *state, const filter_term *term, slice name) {
    if (!key_is_of_attribute(term)) return false;
    if (key_is_named(term, name)) return true;
    if (!key_is_inside(term, name)) return false;
    for (size_t i = 0; i < table_count(&state->sources); i++) {
        if (key_reaches_maps(term, table_at(&state->sources, i))) return true;
    }
    return false;
}

static bool take_name(void *context, pb_reader *row, error *err) {
    const name_search *search = context;
    ch_scan_state *state = search->state;
    const filter *f = state->scan->filter;
    slice name = pb_read_bytes(row);
    if (row->broken) return true;
    if (state->scan->keys && !state->scan->keys->add(state->scan->keys, name, err)) return false;
    bool is_used = false;
    for (size_t i = 0; i < f->term_count; i++) {
        if (!uses_name(state, f->terms[i], name)) continue;
        state->key_unused[i] = false;
        is_used = true;
    }
    for (size_t i = 0; i < search->key_count; i++) is_used |= uses_name(state, search->keys[i], name);
    if (is_used && !table_upsert(&state->used_names, name, NULL)) return account_fail(state->scan->memory, err);
    return true;
}

bool ch_find_used_names(ch_scan_state *state, const block_request *request, error *err) {
    const scan *asked = state->scan;
    name_search search = {.state = state};
    if (request) search = (name_search){.state = state, .keys = request->keys, .key_count = request->key_count};
    bool needs_names = asked->keys != NULL;
    for (size_t i = 0; i < asked->filter->term_count; i++) {
        state->key_unused[i] = key_is_of_attribute(asked->filter->terms[i]); /* Until take_name finds otherwise. */
        needs_names |= state->key_unused[i];
    }
    for (size_t i = 0; i < search.key_count; i++) needs_names |= key_is_of_attribute(search.keys[i]);
    state->knows_names = true;
    if (!needs_names) return true;
    ch_statement s = ch_select(state);
    ch_sql(&s, "arrayJoin(keys) AS key");
    ch_put_from(state, &s, ch_summary_table(asked->signal));
    ch_put_range(&s, "start_ns", asked->from_ns - asked->from_ns % HOUR_NS, asked->to_ns);
    ch_sql(&s, " AND width_s = 3600 GROUP BY key");
    return ch_fetch(state, &s, take_name, &search, err);
}

bool ch_filter_uses_names(const ch_scan_state *state) {
    assert(state->knows_names);
    const filter *f = state->scan->filter;
    for (size_t i = 0; i < f->term_count; i++) {
        if (key_is_of_attribute(f->terms[i]) && !state->key_unused[i]) return true;
    }
    return false;
}

block_fields ch_fields_of_terms(const filter_term *const *terms, size_t count) {
    block_fields fields = 0;
    for (size_t i = 0; i < count; i++) {
        if (!key_is_of_attribute(terms[i])) fields |= key_column_fields(terms[i]);
    }
    return fields;
}

/* A block of attributes is best small enough for the processor's cache. One of dimensions is best large, since the work
 * on its dictionary is done again for each. */
ch_statement ch_select_many_rows(const ch_scan_state *state, ch_attribute_column column) {
    static const char *const settings[] = {
        [CH_IN_ATTRIBUTES] = "&max_block_size=8192",
        [CH_IN_DIMENSIONS] = "&max_block_size=262144&preferred_block_size_bytes=33554432",
    };
    ch_statement s = ch_select(state);
    buffer_text(&s.settings, settings[column]);
    return s;
}

void ch_put_attribute(ch_statement *s, slice name, ch_attribute_column column) {
    if (column == CH_IN_ATTRIBUTES) { /* This is quicker than `attributes[name]`. */
        ch_sql(s, "attributes.values[indexOf(attributes.keys, ");
        ch_bind(s, name);
        ch_sql(s, ")]");
        return;
    }
    /* Each function takes the column only once, so that ClickHouse applies it to the dictionary and not to the rows.
     * The first member with the key counts: the row's own, or else an empty one in the place of the closing brace, or
     * else the one that is appended. Only an empty text, which leaves out every value, gets as far as that. */
    char tag[CH_DIMENSION_TAG_BYTES + 1] = "";
    ch_dimension_tag(name, tag);
    ch_sql(s, "unhex(simpleJSONExtractString(replaceOne(concat(dimensions, '\"%s\":\"%02x\"'), ", tag, CH_LEFT_OUT);
    ch_sql(s, "'}', '\"%s\":\"\"'), '%s'))", tag, tag);
}

void ch_put_left_out(const ch_scan_state *state, ch_statement *s) {
    const table *names = &state->used_names;
    for (size_t i = 0; i < table_count(names); i++) {
        ch_sql(s, i ? " OR ascii(" : " AND (ascii(");
        ch_put_attribute(s, table_key(names, table_at(names, i)), CH_IN_DIMENSIONS);
        ch_sql(s, ") = %d", CH_LEFT_OUT);
    }
    ch_sql(s, ")");
}
