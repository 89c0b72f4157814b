#include "store/clickhouse/read/record_reader.h"

#include "model/conventions.h"
#include "model/filter/key.h"
#include "model/limits.h"
#include "store/clickhouse/read/condition.h"

/* ---- Before the rows ---- */

static bool take_source(void *context, pb_reader *row, error *err) {
    ch_scan_state *state = context;
    uint64_t id = ch_u64(row);
    slice encoded = pb_read_bytes(row);
    if (row->broken) return true;
    source *kept = table_upsert(&state->sources, SLICE_OF_OBJECT(id), NULL);
    if (!kept || !arena_keep(&state->sources.memory, &encoded)) return account_fail(state->scan->memory, err);
    source_init(kept, encoded);
    return true;
}

bool ch_load_sources(ch_scan_state *state, bool of_exceptions, error *err) {
    ch_statement s = ch_select(state);
    ch_sql(&s, "source, any(source_bytes)");
    ch_put_from(state, &s, CH_TABLE_SOURCES);
    if (of_exceptions && state->scan->signal == SIGNAL_SPANS) { /* An event has its own time. */
        ch_sql(&s, " AND source GLOBAL IN (SELECT DISTINCT source");
        ch_put_from(state, &s, CH_TABLE_EXCEPTIONS);
        ch_put_range(&s, "reported_ns", state->scan->from_ns, state->scan->to_ns);
        ch_sql(&s, ")");
    } else {
        ch_put_days(state, &s);
    }
    ch_sql(&s, " GROUP BY source");
    return ch_fetch(state, &s, take_source, state, err);
}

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

static bool take_key(void *context, pb_reader *row, error *err) {
    ch_scan_state *state = context;
    const filter *f = state->scan->filter;
    slice name = pb_read_bytes(row);
    if (row->broken) return true;
    if (state->scan->keys && !state->scan->keys->add(state->scan->keys, name, err)) return false;
    for (size_t i = 0; i < f->term_count; i++) {
        if (!uses_name(state, f->terms[i], name)) continue;
        state->key_unused[i] = false;
        if (!table_upsert(&state->used_names, name, NULL)) return account_fail(state->scan->memory, err);
    }
    return true;
}

bool ch_find_unused_keys(ch_scan_state *state, error *err) {
    const scan *asked = state->scan;
    bool any = asked->keys != NULL;
    for (size_t i = 0; i < asked->filter->term_count; i++) {
        state->key_unused[i] = key_is_of_attribute(asked->filter->terms[i]); /* Until take_key finds otherwise. */
        any |= state->key_unused[i];
    }
    if (!any) return true;
    ch_statement s = ch_select(state);
    ch_sql(&s, "arrayJoin(keys) AS key");
    ch_put_from(state, &s, ch_summary_table(asked->signal));
    ch_put_range(&s, "start_ns", asked->from_ns - asked->from_ns % HOUR_NS, asked->to_ns);
    ch_sql(&s, " AND width_s = 3600 GROUP BY key");
    return ch_fetch(state, &s, take_key, state, err);
}

static unsigned fields_of_term(const ch_scan_state *state, const filter_term *term) {
    if (key_is_of_attribute(term) && !state->key_unused[term->index])
        return table_count(&state->used_names) ? CH_FIELD_NAMED_ATTRIBUTES : CH_FIELD_ATTRIBUTES;
    switch (term->field) {
    case TERM_WORDS: return CH_FIELD_TEXT | CH_FIELD_LABEL;
    case TERM_ANY:
    case TERM_ISSUE: return CH_FIELDS_ALL;
    case TERM_TEXT: return CH_FIELD_TEXT;
    case TERM_ENDPOINT:
    case TERM_EVENT: return CH_FIELD_LABEL;
    case TERM_TRACE_ID:
    case TERM_SPAN_ID:
    case TERM_PARENT_ID: return CH_FIELD_IDS;
    case TERM_DURATION: return CH_FIELD_DURATION;
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE:
    case TERM_RESOURCE_ATTRIBUTE:
    case TERM_SERVICE:
    case TERM_SCOPE:
    case TERM_KIND:
    case TERM_STATUS:
    case TERM_SEVERITY: return 0;
    }
    UNREACHABLE();
}

unsigned ch_filter_fields(const ch_scan_state *state) {
    const filter *f = state->scan->filter;
    unsigned fields = 0;
    for (size_t i = 0; i < f->term_count; i++) fields |= fields_of_term(state, f->terms[i]);
    return fields;
}

/* ---- Records ---- */

typedef struct {
    attribute attribute;
    attribute_key key;
} read_attribute;

ch_record_reader ch_record_reader_for(ch_scan_state *state, unsigned fields) {
    assert(state->scan->signal == SIGNAL_SPANS || state->scan->signal == SIGNAL_LOGS);
    if (fields & CH_FIELD_ATTRIBUTES) fields &= ~(unsigned)CH_FIELD_NAMED_ATTRIBUTES;
    if (state->scan->signal == SIGNAL_LOGS) fields &= ~(unsigned)CH_FIELD_DURATION;
    return (ch_record_reader){
        .state = state, .fields = fields, .attributes = {state->scan->memory}, .pointers = {state->scan->memory}};
}

void ch_record_reader_free(ch_record_reader *reader) {
    buffer_free(&reader->attributes);
    buffer_free(&reader->pointers);
}

void ch_put_record_columns(const ch_record_reader *reader, ch_statement *s) {
    const table *names = &reader->state->used_names;
    bool spans = reader->state->scan->signal == SIGNAL_SPANS;
    unsigned fields = reader->fields;
    ch_sql(s, spans ? "source, kind, status_code, failed" : "source, severity");
    if (fields & (CH_FIELD_TEXT | CH_FIELD_LABEL | CH_FIELD_REST)) ch_sql(s, ", has");
    if (fields & CH_FIELD_TEXT) ch_sql(s, ", text");
    if (fields & CH_FIELD_LABEL) ch_sql(s, ", label");
    if (fields & CH_FIELD_DURATION) ch_sql(s, ", duration_ns");
    if (fields & CH_FIELD_IDS) ch_sql(s, spans ? ", trace_id, span_id, parent_id" : ", trace_id, span_id");
    if (fields & CH_FIELD_REST)
        ch_sql(s, spans ? ", flags, extra" : ", flags, extra, observed_ns, severity_from_text, severity_text");
    if (fields & CH_FIELD_ATTRIBUTES) ch_sql(s, ", attributes");
    for (size_t i = 0; fields & CH_FIELD_NAMED_ATTRIBUTES && i < table_count(names); i++) {
        ch_sql(s, ", attributes[");
        ch_bind(s, table_key(names, table_at(names, i)));
        ch_sql(s, "] AS named_%zu", i);
    }
}

/* An empty `stored` means that the record has no such key. */
static void add_attribute(ch_record_reader *reader, slice key, slice stored) {
    if (stored.len == 0) return;
    read_attribute a = {.attribute.value.type = (uint8_t)stored.ptr[0] & 7,
                        .key = {key, (uint8_t)convention_of_key(key)}};
    slice data = slice_tail(stored, 1);
    if (value_has_data(a.attribute.value)) {
        a.attribute.value = value_of_data(a.attribute.value.type, data);
    } else {
        memcpy(&a.attribute.value.integer, data.ptr, MIN(data.len, sizeof a.attribute.value.integer));
    }
    BUFFER_PUSH(&reader->attributes, a);
}

static bool read_attributes(ch_record_reader *reader, pb_reader *from, error *err) {
    const table *names = &reader->state->used_names;
    buffer_clear(&reader->attributes);
    buffer_clear(&reader->pointers);
    uint64_t in_map = 0;
    if (reader->fields & CH_FIELD_ATTRIBUTES) in_map = pb_read_varint(from);
    for (uint64_t left = in_map; left && !from->broken; left--) {
        slice key = pb_read_bytes(from);
        add_attribute(reader, key, pb_read_bytes(from));
    }
    for (size_t i = 0; reader->fields & CH_FIELD_NAMED_ATTRIBUTES && i < table_count(names); i++)
        add_attribute(reader, table_key(names, table_at(names, i)), pb_read_bytes(from));
    size_t count = MIN(BUFFER_COUNT(&reader->attributes, read_attribute), LIMIT_ATTRIBUTES);
    for (size_t i = 0; i < count; i++) {
        read_attribute *a = &BUFFER_ITEMS(&reader->attributes, read_attribute)[i];
        a->attribute.key = &a->key;
        BUFFER_PUSH(&reader->pointers, (const attribute *){&a->attribute});
    }
    reader->row.attributes = BUFFER_ITEMS(&reader->pointers, const attribute *);
    reader->row.attribute_count = (uint16_t)count;
    return buffer_ok(&reader->attributes, err) && buffer_ok(&reader->pointers, err);
}

static const slice *read_text(pb_reader *from, slice *text, bool present) {
    *text = pb_read_bytes(from);
    return present ? text : NULL;
}

static void read_rest(ch_record_reader *reader, pb_reader *from, unsigned has) {
    record *row = &reader->row;
    row->flags = ch_u32(from);
    reader->extra = pb_read_bytes(from);
    row->extra = reader->extra.len ? &reader->extra : NULL;
    if (reader->state->scan->signal == SIGNAL_SPANS) return;
    row->observed_ns = ch_i64(from);
    row->severity_from_text = ch_u8(from);
    row->severity_text = read_text(from, &reader->severity_text, has & CH_HAS_SEVERITY_TEXT);
}

bool ch_read_record(ch_record_reader *reader, pb_reader *from, error *err) {
    bool spans = reader->state->scan->signal == SIGNAL_SPANS;
    unsigned fields = reader->fields;
    record *row = &reader->row;
    uint64_t id = ch_u64(from);
    memset(row, 0, sizeof *row);
    row->source = table_find(&reader->state->sources, SLICE_OF_OBJECT(id));
    if (spans) {
        unsigned kind = ch_u8(from), status_code = ch_u8(from);
        row->kind = kind & 7;
        row->status_code = status_code & 3;
        row->failed = ch_u8(from) != 0;
    } else {
        uint8_t severity = ch_u8(from);
        row->severity = MIN(severity, SEVERITY_MAX);
    }
    unsigned has = 0;
    if (fields & (CH_FIELD_TEXT | CH_FIELD_LABEL | CH_FIELD_REST)) has = ch_u8(from);
    if (spans) row->marks = has >> CH_HAS_MARKS_SHIFT & MARKS_ALL;
    if (fields & CH_FIELD_TEXT) row->text = read_text(from, &reader->text, has & CH_HAS_TEXT);
    if (fields & CH_FIELD_LABEL) {
        const slice *label = read_text(from, &reader->label, has & CH_HAS_LABEL);
        if (spans) {
            row->entry = label;
        } else {
            row->event_name = label;
        }
    }
    if (fields & CH_FIELD_DURATION) row->duration_ns = ch_i64(from);
    if (fields & CH_FIELD_IDS) {
        ch_copy(from, &row->trace, sizeof row->trace);
        ch_copy(from, &row->span, sizeof row->span);
        if (spans) ch_copy(from, &row->parent, sizeof row->parent);
    }
    if (fields & CH_FIELD_REST) read_rest(reader, from, has);
    return read_attributes(reader, from, err);
}

ch_statement ch_select_records(ch_record_reader *reader) {
    ch_statement s = ch_select(reader->state);
    ch_sql(&s, "time_ns, ");
    ch_put_record_columns(reader, &s);
    ch_put_from(reader->state, &s, ch_rows_table(reader->state->scan->signal));
    ch_put_condition(reader->state, &s, CH_FROM_ROWS);
    return s;
}
