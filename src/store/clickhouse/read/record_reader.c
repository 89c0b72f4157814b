#include "store/clickhouse/read/record_reader.h"

#include "model/conventions.h"
#include "model/limits.h"

/* ---- Sources ---- */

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

/* ---- Records ---- */

typedef struct {
    attribute attribute;
    attribute_key key;
} read_attribute;

ch_record_reader ch_record_reader_for(ch_scan_state *state, block_fields fields, bool takes_named) {
    return (ch_record_reader){
        .state = state,
        .fields = (fields | BLOCK_SOURCE) & block_fields_of_signal(state->scan->signal),
        .named_count = takes_named && !(fields & BLOCK_OTHER_ATTRIBUTES) ? table_count(&state->used_names) : 0,
        .attributes.account = state->scan->memory,
        .pointers.account = state->scan->memory};
}

void ch_record_reader_free(ch_record_reader *reader) {
    buffer_free(&reader->attributes);
    buffer_free(&reader->pointers);
}

#define FIELDS_IN_HAS (BLOCK_TEXT | BLOCK_ENTRY | BLOCK_EVENT_NAME | BLOCK_MARKS | BLOCK_REST)
#define FIELDS_IN_LABEL (BLOCK_ENTRY | BLOCK_EVENT_NAME)

/* How a column takes part in a grouping of rows. */
typedef enum {
    KEY_OF_NUMBER,
    KEY_OF_TEXT, /* The key is a hash of all of these, since ClickHouse groups much faster by a key of fixed width. */
    NO_KEY,
} column_role;

/* The columns that any of the fields need, in the order in which ch_read_record reads them. */
static const struct {
    const char *name;
    block_fields fields;
    column_role role;
    bool only_of_logs;
} columns[] = {
    {.name = "source", .fields = BLOCK_SOURCE, .role = KEY_OF_NUMBER},
    {.name = "kind", .fields = BLOCK_KIND, .role = KEY_OF_NUMBER},
    {.name = "status_code", .fields = BLOCK_STATUS_CODE, .role = KEY_OF_NUMBER},
    {.name = "failed", .fields = BLOCK_FAILED, .role = KEY_OF_NUMBER},
    {.name = "severity", .fields = BLOCK_SEVERITY, .role = KEY_OF_NUMBER},
    {.name = "has", .fields = FIELDS_IN_HAS, .role = KEY_OF_NUMBER},
    {.name = "text", .fields = BLOCK_TEXT, .role = KEY_OF_TEXT},
    {.name = "label", .fields = FIELDS_IN_LABEL, .role = KEY_OF_TEXT},
    {.name = "duration_ns", .fields = BLOCK_DURATION, .role = NO_KEY},
    {.name = "trace_id", .fields = BLOCK_TRACE, .role = NO_KEY},
    {.name = "span_id", .fields = BLOCK_SPAN, .role = NO_KEY},
    {.name = "parent_id", .fields = BLOCK_PARENT, .role = NO_KEY},
    {.name = "extra", .fields = BLOCK_EXTRA, .role = NO_KEY},
    {.name = "flags", .fields = BLOCK_REST, .role = NO_KEY},
    {.name = "observed_ns", .fields = BLOCK_REST, .role = NO_KEY, .only_of_logs = true},
    {.name = "severity_from_text", .fields = BLOCK_REST, .role = NO_KEY, .only_of_logs = true},
    {.name = "severity_text", .fields = BLOCK_REST, .role = NO_KEY, .only_of_logs = true},
    {.name = "attributes", .fields = BLOCK_OTHER_ATTRIBUTES, .role = NO_KEY},
};

static bool reads_column(const ch_record_reader *reader, size_t column) {
    if (columns[column].only_of_logs && reader->state->scan->signal != SIGNAL_LOGS) return false;
    return reader->fields & columns[column].fields;
}

static slice name_at(const ch_record_reader *reader, size_t index) {
    return table_key(&reader->state->used_names, table_at(&reader->state->used_names, index));
}

void ch_put_record_columns(const ch_record_reader *reader, ch_statement *s, ch_record_origin origin) {
    for (size_t i = 0; i < COUNT(columns); i++) {
        bool takes_any = origin == CH_OF_GROUP && columns[i].role != KEY_OF_NUMBER;
        if (reads_column(reader, i)) ch_sql(s, takes_any ? ", any(%s)" : ", %s", columns[i].name);
    }
    for (size_t i = 0; i < reader->named_count; i++) {
        ch_sql(s, origin == CH_OF_GROUP ? ", any(" : ", (");
        ch_put_attribute(s, name_at(reader, i), reader->named_from);
        ch_sql(s, " AS named_%zu)", i);
    }
}

void ch_put_group_keys(const ch_record_reader *reader, ch_statement *s) {
    for (size_t i = 0; i < COUNT(columns); i++) {
        if (reads_column(reader, i) && columns[i].role == KEY_OF_NUMBER) ch_sql(s, ", %s", columns[i].name);
    }
    /* The inner hash of a LowCardinality column is worked out only once for each of its values. */
    size_t hashed = 0;
    for (size_t i = 0; i < COUNT(columns); i++) {
        if (reads_column(reader, i) && columns[i].role == KEY_OF_TEXT)
            ch_sql(s, "%sxxh3(%s)", hashed++ ? ", " : ", xxh3(", columns[i].name);
    }
    const char *inner = reader->named_from == CH_IN_DIMENSIONS ? "xxh3" : "";
    for (size_t i = 0; i < reader->named_count; i++)
        ch_sql(s, "%s%s(named_%zu)", hashed++ ? ", " : ", xxh3(", inner, i);
    if (hashed) ch_sql(s, ")");
}

/* An empty `stored` means that the record has no such key. */
static void add_attribute(ch_record_reader *reader, slice key, slice stored) {
    if (stored.len == 0) return;
    if ((uint8_t)stored.ptr[0] == CH_LEFT_OUT) {
        reader->has_left_out = true;
        return;
    }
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
    buffer_clear(&reader->attributes);
    buffer_clear(&reader->pointers);
    reader->has_left_out = false;
    uint64_t in_map = 0;
    if (reader->fields & BLOCK_OTHER_ATTRIBUTES) in_map = pb_read_varint(from);
    for (uint64_t left = in_map; left && !from->broken; left--) {
        slice key = pb_read_bytes(from);
        add_attribute(reader, key, pb_read_bytes(from));
    }
    for (size_t i = 0; i < reader->named_count; i++) add_attribute(reader, name_at(reader, i), pb_read_bytes(from));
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
    if (reader->state->scan->signal == SIGNAL_SPANS) return;
    row->observed_ns = ch_i64(from);
    row->severity_from_text = ch_u8(from);
    row->severity_text = read_text(from, &reader->severity_text, has & CH_HAS_SEVERITY_TEXT);
}

/* Returns the column `has`. */
static unsigned read_traits(ch_record_reader *reader, pb_reader *from) {
    block_fields fields = reader->fields;
    record *row = &reader->row;
    if (fields & BLOCK_KIND) row->kind = pb_read_fixed(from, 1) & 7;
    if (fields & BLOCK_STATUS_CODE) row->status_code = pb_read_fixed(from, 1) & 3;
    if (fields & BLOCK_FAILED) row->failed = ch_u8(from) != 0;
    if (fields & BLOCK_SEVERITY) {
        uint8_t severity = ch_u8(from);
        row->severity = MIN(severity, SEVERITY_MAX);
    }
    unsigned has = fields & FIELDS_IN_HAS ? ch_u8(from) : 0;
    if (fields & BLOCK_MARKS) row->marks = has >> CH_HAS_MARKS_SHIFT & MARKS_ALL;
    return has;
}

bool ch_read_record(ch_record_reader *reader, pb_reader *from, error *err) {
    block_fields fields = reader->fields;
    record *row = &reader->row;
    uint64_t id = ch_u64(from);
    memset(row, 0, sizeof *row);
    row->source = table_find(&reader->state->sources, SLICE_OF_OBJECT(id));
    unsigned has = read_traits(reader, from);
    if (fields & BLOCK_TEXT) row->text = read_text(from, &reader->text, has & CH_HAS_TEXT);
    if (fields & BLOCK_ENTRY) row->entry = read_text(from, &reader->label, has & CH_HAS_LABEL);
    if (fields & BLOCK_EVENT_NAME) row->event_name = read_text(from, &reader->label, has & CH_HAS_LABEL);
    if (fields & BLOCK_DURATION) row->duration_ns = ch_i64(from);
    if (fields & BLOCK_TRACE) ch_copy(from, &row->trace, sizeof row->trace);
    if (fields & BLOCK_SPAN) ch_copy(from, &row->span, sizeof row->span);
    if (fields & BLOCK_PARENT) ch_copy(from, &row->parent, sizeof row->parent);
    if (fields & BLOCK_EXTRA) {
        reader->extra = pb_read_bytes(from);
        row->extra = reader->extra.len ? &reader->extra : NULL;
    }
    if (fields & BLOCK_REST) read_rest(reader, from, has);
    return read_attributes(reader, from, err);
}
