#include "codec/lines/envelope.h"

#include "base/hash.h"
#include "base/scanning.h"

#define DOCKER_FRAGMENT_BYTES (16 * KIB)
#define PRIORITY_ERR 3
#define PRIORITY_INFO 6

static inline slice text_of(const field_list *fields, const char *key) {
    const line_field *f = fields_find(fields, slice_of(key));
    return f ? f->text : SLICE("");
}

static bool take_time(log_builder *b, calendar *dates, line_field *f) {
    timestamp written;
    if (!f || !timestamp_parse(f->text, &written) || !timestamp_is_absolute(&written)) return false;
    if (dates && !calendar_resolve(dates, &written, &b->time_ns, &(error){0})) return false;
    f->taken = true;
    return true;
}

static bool open_docker(log_builder *b, calendar *dates, envelope *out) {
    line_field *log = fields_find(&b->fields, SLICE("log"));
    if (!log || log->value.type != VALUE_STRING) return false;
    slice stream = text_of(&b->fields, "stream");
    if (stream.len == 0 || !take_time(b, dates, fields_find(&b->fields, SLICE("time")))) return false;
    log->taken = true;
    *out = (envelope){.text = log->text, .writer = hash_bytes(stream) | 1};
    /* A shipper such as Fluent Bit passes on the tag of a CRI line, and drops the line's end. */
    slice tag = text_of(&b->fields, "logtag");
    bool lacks_end = log->text.len >= DOCKER_FRAGMENT_BYTES && !slice_ends_with(log->text, SLICE("\n"));
    out->is_partial = tag.len ? next_is_one_of(tag, "P") : lacks_end;
    return true;
}

static bool is_under_log(const line_field *f) {
    slice key = f->key;
    return take_prefix(&key, SLICE("log."));
}

/* A shipper that parses a program's JSON may leave the object under "log". ECS has "log.level" too, but beside a
 * message of the line's own. */
static bool wraps_object(const field_list *fields) {
    bool has_inner = false, has_message = false;
    for (size_t i = 0; i < fields_count(fields); i++) {
        const line_field *f = fields_at(fields, i);
        if (f->meaning.part == PART_MESSAGE) return false;
        if (!is_under_log(f)) continue;
        has_inner = true;
        has_message |= known_keys_look_up(slice_tail(f->key, strlen("log."))).part == PART_MESSAGE;
    }
    return has_message || (has_inner && fields_find(fields, SLICE("stream")));
}

void envelope_lift_object(log_builder *b, calendar *dates) {
    if (!wraps_object(&b->fields)) return;
    take_time(b, dates, fields_find(&b->fields, SLICE("time")));
    for (size_t i = 0; i < fields_count(&b->fields); i++) {
        line_field *f = fields_at(&b->fields, i);
        if (!is_under_log(f)) continue;
        fields_rename(&b->fields, f, slice_tail(f->key, strlen("log.")));
        if (f->meaning.part != PART_NONE && f->text.len == 0) f->text = fields_spell_number(&b->fields, f->value);
    }
}

/* A value with a control character or malformed UTF-8 is an array of its bytes, and a field that is there more than
 * once an array of its values. The Collector makes every number a double. */
static void put_journal_value(buffer *out, value v) {
    if (v.type == VALUE_INT) buffer_byte(out, (char)v.integer);
    if (v.type == VALUE_DOUBLE && v.real >= 0 && v.real <= UINT8_MAX) buffer_byte(out, (char)(uint8_t)v.real);
    if (v.type == VALUE_STRING) buffer_append(out, value_data(v));
    if (v.type != VALUE_ARRAY) return;
    value_walk items = value_walk_inside(v);
    for (value item; value_next_item(&items, &item);) {
        if (value_has_data(item) && out->len) buffer_byte(out, '\n');
        put_journal_value(out, item);
    }
}

static slice journal_service(const log_builder *b) {
    static const char *const keys[] = {"CONTAINER_NAME", "SYSLOG_IDENTIFIER", "_SYSTEMD_UNIT", "_COMM"};
    slice name = SLICE("");
    for (size_t i = 0; name.len == 0 && i < COUNT(keys); i++) name = text_of(&b->fields, keys[i]);
    return slice_ends_with(name, SLICE(".service")) ? slice_head(name, name.len - strlen(".service")) : name;
}

bool envelope_is_from_container(const field_list *fields) {
    return fields_find(fields, SLICE("CONTAINER_ID")) || fields_find(fields, SLICE("CONTAINER_ID_FULL")) ||
           fields_find(fields, SLICE("CONTAINER_NAME"));
}

/* Docker and Podman give whatever a container prints the priority info, or err if it went to standard error. */
static void read_priority(log_builder *b, envelope *out) {
    line_field *priority = fields_find(&b->fields, SLICE("PRIORITY"));
    uint64_t number;
    if (!priority || !text_to_u64(priority->text, &number) || number > 7) return;
    priority->taken = true;
    if (envelope_is_from_container(&b->fields) && (number == PRIORITY_ERR || number == PRIORITY_INFO)) {
        slice stream = number == PRIORITY_ERR ? SLICE("stderr") : SLICE("stdout");
        fields_add_text(&b->fields, SLICE("stream"), stream);
        out->writer = hash_seeded(stream, out->writer) | 1;
        return;
    }
    log_builder_set_priority(b, (unsigned)number);
    out->level_is_firm = number != PRIORITY_INFO;
}

/* Docker marks all but the last fragment of a long line. The journal itself cuts a service's line, and says so. */
static bool is_cut(const field_list *fields) {
    return slice_equal(text_of(fields, JOURNAL_DOCKER_MARK), SLICE("true")) ||
           slice_equal(text_of(fields, JOURNAL_OWN_MARK), SLICE("line-max"));
}

bool envelope_is_fragment_mark(slice key) { return STARTS_WITH(key, "CONTAINER_PARTIAL_", JOURNAL_OWN_MARK); }

static slice journal_text(field_list *fields, const line_field *message) {
    if (message->value.type != VALUE_ARRAY) return message->text;
    buffer_clear(&fields->scratch);
    put_journal_value(&fields->scratch, message->value);
    return fields_keep_scratch(fields);
}

bool envelope_read_fragment(field_list *fields, envelope *out) {
    static const char *const keys[] = {"CONTAINER_ID", "CONTAINER_NAME", "CONTAINER_PARTIAL_ID", "_PID", "_STREAM_ID"};
    const line_field *message = fields_find(fields, SLICE(JOURNAL_MESSAGE));
    if (!message || (message->value.type != VALUE_STRING && message->value.type != VALUE_ARRAY)) return false;
    *out = (envelope){.writer = hash_bytes(text_of(fields, "PRIORITY")), .is_partial = is_cut(fields)};
    bool is_named = false;
    for (size_t i = 0; i < COUNT(keys); i++) {
        slice name = text_of(fields, keys[i]);
        out->writer = hash_seeded(name, out->writer);
        is_named |= name.len > 0;
    }
    out->text = journal_text(fields, message);
    return is_named;
}

static bool open_journal(log_builder *b, calendar *dates, envelope *out) {
    /* The Collector's journald receiver takes the time out, and leaves the cursor. */
    if (!take_time(b, dates, fields_find(&b->fields, SLICE("__REALTIME_TIMESTAMP"))) &&
        !fields_find(&b->fields, SLICE("__CURSOR")))
        return false;
    b->service = journal_service(b);
    uint64_t process = hash_seeded(text_of(&b->fields, "_PID"), hash_bytes(b->service));
    *out = (envelope){.text = SLICE(""), .writer = hash_seeded(text_of(&b->fields, "CONTAINER_ID"), process) | 1};
    read_priority(b, out);
    out->is_partial = is_cut(&b->fields);

    line_field *message = fields_find(&b->fields, SLICE(JOURNAL_MESSAGE));
    if (!message) return true;
    message->taken = true;
    out->is_missing = message->value.type == VALUE_EMPTY;
    out->text = journal_text(&b->fields, message);
    return true;
}

bool envelope_open_fields(log_builder *b, calendar *dates, envelope *out) {
    return open_docker(b, dates, out) || open_journal(b, dates, out);
}
