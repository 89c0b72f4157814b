#include "store/clickhouse/record_reader.h"

#include "model/conventions.h"
#include "model/filter/key.h"
#include "model/limits.h"
#include "store/clickhouse/condition.h"
#include "store/clickhouse/scan_history.h"

/* How much more a search asks for each time that the filter has turned down some of what it got. */
#define SEARCH_GROWTH 16

/* ---- Before the rows ---- */

static bool take_source(void *context, pb_reader *row, error *err) {
    ch_reading *r = context;
    uint64_t id = ch_u64(row);
    slice encoded = pb_read_bytes(row);
    if (row->broken) return true;
    source *kept = table_upsert(&r->sources, SLICE_OF_OBJECT(id), NULL);
    if (!kept || !arena_keep(&r->sources.memory, &encoded)) return account_fail(r->scan->memory, err);
    source_init(kept, encoded);
    return true;
}

bool ch_load_sources(ch_reading *r, bool of_exceptions, error *err) {
    ch_statement s = ch_select(r);
    ch_sql(&s, "source, any(source_bytes)");
    ch_put_from(r, &s, TABLE_SOURCES);
    if (of_exceptions && r->scan->signal == SIGNAL_SPANS) { /* An event has its own time. */
        ch_sql(&s, " AND source GLOBAL IN (SELECT DISTINCT source");
        ch_put_from(r, &s, TABLE_EXCEPTIONS);
        ch_put_range(&s, "reported_ns", r->scan->from_ns, r->scan->to_ns);
        ch_sql(&s, ")");
    } else {
        ch_put_days(r, &s);
    }
    ch_sql(&s, " GROUP BY source");
    return ch_fetch(r, &s, take_source, r, err);
}

/* Whether a record's attribute of this name can decide the term. */
static bool uses_name(const ch_reading *r, const filter_term *term, slice name) {
    if (!key_is_of_attribute(term)) return false;
    if (key_is_named(term, name)) return true;
    if (!key_is_inside(term, name)) return false;
    for (size_t i = 0; i < table_count(&r->sources); i++) {
        if (key_reaches_maps(term, table_at(&r->sources, i))) return true;
    }
    return false;
}

static bool take_key(void *context, pb_reader *row, error *err) {
    ch_reading *r = context;
    const filter *f = r->scan->filter;
    slice name = pb_read_bytes(row);
    if (row->broken) return true;
    if (r->scan->keys && !r->scan->keys->add(r->scan->keys, name, err)) return false;
    for (size_t i = 0; i < f->term_count; i++) {
        if (!uses_name(r, f->terms[i], name)) continue;
        r->key_unused[i] = false;
        if (!table_upsert(&r->used_names, name, NULL)) return account_fail(r->scan->memory, err);
    }
    return true;
}

bool ch_find_unused_keys(ch_reading *r, error *err) {
    const scan *asked = r->scan;
    bool any = asked->keys != NULL;
    for (size_t i = 0; i < asked->filter->term_count; i++)
        any |= r->key_unused[i] = key_is_of_attribute(asked->filter->terms[i]);
    if (!any) return true;
    ch_statement s = ch_select(r);
    ch_sql(&s, "arrayJoin(keys) AS key");
    ch_put_from(r, &s, TABLE_SUMMARY + asked->signal);
    ch_put_range(&s, "start_ns", asked->from_ns - asked->from_ns % HOUR_NS, asked->to_ns);
    ch_sql(&s, " AND width_s = 3600 GROUP BY key");
    return ch_fetch(r, &s, take_key, r, err);
}

static bool needs_attribute(const ch_reading *r, const filter_term *term) {
    return key_is_of_attribute(term) && !r->key_unused[term->index];
}

unsigned ch_filter_parts(const ch_reading *r) {
    static const unsigned parts_of[TERM_SEVERITY + 1] = {
        [TERM_WORDS] = PART_TEXT | PART_LABEL,
        [TERM_ANY] = PARTS_ALL,
        [TERM_ISSUE] = PARTS_ALL,
        [TERM_TEXT] = PART_TEXT,
        [TERM_ENDPOINT] = PART_LABEL,
        [TERM_EVENT] = PART_LABEL,
        [TERM_TRACE_ID] = PART_IDS,
        [TERM_SPAN_ID] = PART_IDS,
        [TERM_PARENT_ID] = PART_IDS,
        [TERM_DURATION] = PART_DURATION,
    };
    const filter *f = r->scan->filter;
    unsigned parts = 0, attributes = table_count(&r->used_names) ? PART_NAMED_ATTRIBUTES : PART_ATTRIBUTES;
    for (size_t i = 0; i < f->term_count; i++)
        parts |= needs_attribute(r, f->terms[i]) ? attributes : parts_of[f->terms[i]->field];
    return parts;
}

/* ---- Records ---- */

typedef struct {
    attribute attribute;
    attribute_key key;
} read_attribute;

ch_record_reader ch_record_reader_for(ch_reading *r, unsigned parts) {
    if (parts & PART_ATTRIBUTES) parts &= ~(unsigned)PART_NAMED_ATTRIBUTES;
    if (r->scan->signal == SIGNAL_LOGS) parts &= ~(unsigned)PART_DURATION;
    return (ch_record_reader){r, parts, .attributes = {r->scan->memory}, .pointers = {r->scan->memory}};
}

void ch_record_reader_free(ch_record_reader *reader) {
    buffer_free(&reader->attributes);
    buffer_free(&reader->pointers);
}

void ch_put_record_columns(const ch_record_reader *reader, ch_statement *s) {
    const table *names = &reader->reading->used_names;
    bool spans = reader->reading->scan->signal == SIGNAL_SPANS;
    unsigned parts = reader->parts;
    ch_sql(s, spans ? "source, kind, status_code, failed" : "source, severity");
    if (parts & (PART_TEXT | PART_LABEL | PART_REST)) ch_sql(s, ", has");
    if (parts & PART_TEXT) ch_sql(s, ", text");
    if (parts & PART_LABEL) ch_sql(s, ", label");
    if (parts & PART_DURATION) ch_sql(s, ", duration_ns");
    if (parts & PART_IDS) ch_sql(s, spans ? ", trace_id, span_id, parent_id" : ", trace_id, span_id");
    if (parts & PART_REST)
        ch_sql(s, spans ? ", flags, extra" : ", flags, extra, observed_ns, severity_from_text, severity_text");
    if (parts & PART_ATTRIBUTES) ch_sql(s, ", attributes");
    for (size_t i = 0; parts & PART_NAMED_ATTRIBUTES && i < table_count(names); i++) {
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
    const table *names = &reader->reading->used_names;
    buffer_clear(&reader->attributes);
    buffer_clear(&reader->pointers);
    for (uint64_t left = reader->parts & PART_ATTRIBUTES ? pb_read_varint(from) : 0; left && !from->broken; left--) {
        slice key = pb_read_bytes(from);
        add_attribute(reader, key, pb_read_bytes(from));
    }
    for (size_t i = 0; reader->parts & PART_NAMED_ATTRIBUTES && i < table_count(names); i++)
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

static const slice *read_text(pb_reader *from, slice *room, bool present) {
    *room = pb_read_bytes(from);
    return present ? room : NULL;
}

static void read_rest(ch_record_reader *reader, pb_reader *from, unsigned has) {
    record *row = &reader->row;
    row->flags = ch_u32(from);
    reader->extra = pb_read_bytes(from);
    row->extra = reader->extra.len ? &reader->extra : NULL;
    if (reader->reading->scan->signal == SIGNAL_SPANS) return;
    row->observed_ns = ch_i64(from);
    row->severity_from_text = ch_u8(from);
    row->severity_text = read_text(from, &reader->severity_text, has & HAS_SEVERITY_TEXT);
}

bool ch_read_record(ch_record_reader *reader, pb_reader *from, error *err) {
    bool spans = reader->reading->scan->signal == SIGNAL_SPANS;
    unsigned parts = reader->parts;
    record *row = &reader->row;
    uint64_t id = ch_u64(from);
    memset(row, 0, sizeof *row);
    row->source = table_find(&reader->reading->sources, SLICE_OF_OBJECT(id));
    if (spans) {
        unsigned kind = ch_u8(from), status_code = ch_u8(from);
        row->kind = kind & 7;
        row->status_code = status_code & 3;
        row->failed = ch_u8(from) != 0;
    } else {
        uint8_t severity = ch_u8(from);
        row->severity = MIN(severity, SEVERITY_MAX);
    }
    unsigned has = parts & (PART_TEXT | PART_LABEL | PART_REST) ? ch_u8(from) : 0;
    if (spans) row->marks = has >> HAS_MARKS_SHIFT & MARKS_ALL;
    if (parts & PART_TEXT) row->text = read_text(from, &reader->text, has & HAS_TEXT);
    if (parts & PART_LABEL)
        *(spans ? &row->entry : &row->event_name) = read_text(from, &reader->label, has & HAS_LABEL);
    if (parts & PART_DURATION) row->duration_ns = ch_i64(from);
    if (parts & PART_IDS) {
        ch_copy(from, &row->trace, sizeof row->trace);
        ch_copy(from, &row->span, sizeof row->span);
        if (spans) ch_copy(from, &row->parent, sizeof row->parent);
    }
    if (parts & PART_REST) read_rest(reader, from, has);
    return read_attributes(reader, from, err);
}

/* ---- Searching ---- */

typedef struct {
    ch_record_reader reader;
    record_spec *spec;
    record_spec rest; /* What is still to be found. */
    size_t received;
} search;

static bool take_found(void *context, pb_reader *from, error *err) {
    search *s = context;
    if (s->rest.limit == 0) return error_fail(err, ERR_CANCELLED, "no more rows are needed");
    row_position position;
    position.time_ns = ch_i64(from);
    position.seq = ch_u64(from);
    if (!ch_read_record(&s->reader, from, err)) return false;
    if (from->broken) return true;
    record *row = &s->reader.row;
    row->time_ns = position.time_ns;
    s->rest.start = position;
    s->received++;
    if (!row->source || !match_record(&s->reader.reading->feed.matcher, row)) return true;
    if (!s->spec->sink->add(s->spec->sink, row, position, err)) return false;
    s->rest.limit--;
    return true;
}

bool ch_search(ch_reading *r, record_spec *spec, unsigned parts, error *err) {
    ch_need_rows(r);
    ch_miss_history(r);
    if (!ch_load_sources(r, false, err)) return false;
    search s = {ch_record_reader_for(r, parts | ch_filter_parts(r)), spec, *spec};
    bool ok = true, more = table_count(&r->sources) > 0;
    for (size_t asked = spec->limit; ok && more && s.rest.limit; asked = MIN(asked, UINT32_MAX) * SEARCH_GROWTH) {
        ch_statement select = ch_select(r);
        ch_sql(&select, "time_ns, seq, ");
        ch_put_record_columns(&s.reader, &select);
        ch_put_from(r, &select, TABLE_ROWS + r->scan->signal);
        ch_put_range(&select, "time_ns", r->scan->from_ns, r->scan->to_ns);
        ch_put_condition(r, &select, false);
        ch_put_window(&select, &s.rest);
        if (asked != SIZE_MAX) ch_sql(&select, " LIMIT %zu", asked);
        s.received = 0;
        ok = ch_fetch(r, &select, take_found, &s, err) || s.rest.limit == 0;
        more = s.received == asked;
    }
    ch_record_reader_free(&s.reader);
    return ok;
}

ch_statement ch_select_records(ch_record_reader *reader) {
    ch_statement s = ch_select(reader->reading);
    ch_sql(&s, "time_ns, ");
    ch_put_record_columns(reader, &s);
    ch_put_from(reader->reading, &s, TABLE_ROWS + reader->reading->scan->signal);
    ch_put_condition(reader->reading, &s, false);
    return s;
}
