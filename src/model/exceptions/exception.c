#include "model/exceptions/exception.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "model/conventions.h"
#include "model/exceptions/fingerprint_v1.h"
#include "model/exceptions/masking.h"

/* This is the severity number of INFO. */
#define LEAST_SEVERITY 9

static void take_attribute(exception *e, convention_key key, value v) {
    if (key == KEY_EXCEPTION_TYPE) e->type = value_string(v);
    if (key == KEY_EXCEPTION_MESSAGE) e->message = value_string(v);
    if (key == KEY_EXCEPTION_STACK) e->stack = value_string(v);
}

static bool from_log(const record *row, exception *out) {
    if (row->severity && row->severity < LEAST_SEVERITY) return false;
    *out = (exception){.time_ns = row->time_ns, .source = row->source, .row = row};
    for (size_t i = 0; i < row->attribute_count; i++)
        take_attribute(out, row->attributes[i]->key->meaning, row->attributes[i]->value);
    return out->type.len || out->message.len;
}

static bool from_event(const record *row, slice event, exception *out) {
    if (!slice_equal(value_field(event, PB_LEN(EVENT_NAME)).bytes, SLICE("exception"))) return false;
    uint64_t time_ns = value_field(event, PB_FIXED64(EVENT_TIME)).number;
    *out = (exception){.time_ns = time_ns && time_ns < INT64_MAX ? (int64_t)time_ns : row->time_ns,
                       .source = row->source,
                       .event = event,
                       .row = row};
    value_walk attributes = value_walk_field(event, EVENT_ATTRIBUTES);
    slice key;
    for (value v; value_next_pair(&attributes, &key, &v);) take_attribute(out, convention_of_key(key), v);
    return out->type.len || out->message.len;
}

bool exception_next(exception_walk *walk, exception *out) {
    if (walk->signal == SIGNAL_LOGS) {
        bool first = !walk->finished;
        walk->finished = true;
        return first && from_log(walk->row, out);
    }
    for (slice event; value_next_message(&walk->events, &event);) {
        if (from_event(walk->row, event, out)) return true;
    }
    return false;
}

void exception_restore_texts(exception *e) {
    exception whole = *e;
    if (e->event.len) {
        from_event(e->row, e->event, &whole);
    } else {
        from_log(e->row, &whole);
    }
    e->type = whole.type;
    e->message = whole.message;
}

/* ---- Identity ---- */

static uint32_t hash_span_id(const span_id *id) {
    return span_id_is_set(id) ? (uint32_t)hash_bytes(SLICE_OF_OBJECT(*id)) | 1 : 0;
}

static uint16_t saturated_ms(int64_t duration_ns) {
    return (uint16_t)CLAMP(duration_ns / MILLISECOND_NS, 0, UINT16_MAX);
}

static exception_origin origin_of_event(const exception *e) {
    const record *span = e->row;
    int64_t since_start_ns = MAX(e->time_ns - span->time_ns, 0);
    return (exception_origin){
        .span = hash_span_id(&span->span),
        .parent = hash_span_id(&span->parent),
        .since_start_ms = saturated_ms(since_start_ns),
        .until_end_ms = saturated_ms(span_duration_ns(span) - since_start_ns),
        .span_name = (uint16_t)hash_bytes(text_at(span->text)),
        .reporter = (uint16_t)hash_bytes(e->stack),
    };
}

static exception_origin origin_of_log(const exception *e) {
    const record *log = e->row;
    uint64_t content = hash_bytes(text_at(log->text));
    /* The hashes are added up, since a stored row may give its attributes in another order. */
    for (size_t i = 0; i < log->attribute_count; i++) {
        const attribute *a = log->attributes[i];
        if (a->value.type == VALUE_EMPTY) continue;
        slice data = value_has_data(a->value) ? value_data(a->value) : SLICE_OF_OBJECT(a->value.integer);
        content += hash_seeded(data, hash_bytes(a->key->name));
    }
    /* The statement that logged it is identified by its line, or else by the words of its message. */
    value line;
    uint64_t reporter = hash_bytes(e->stack);
    bool has_line = record_find_attribute(log, SLICE("code.line.number"), &line) ||
                    record_find_attribute(log, SLICE("code.lineno"), &line);
    if (has_line && line.type == VALUE_INT) {
        reporter = hash_seeded(SLICE_OF_OBJECT(line.integer), reporter);
    } else {
        reporter = masking_hash(text_at(log->text), false, reporter);
    }
    return (exception_origin){
        .span = hash_span_id(&log->span), .content = (uint32_t)content, .reporter = (uint16_t)reporter};
}

/* Sets the exception's `occurrence` and `root`. `id` is that of the trace, or else of the span. */
static void set_occurrence(exception *e, slice id, const exception_identity *print) {
    const uint64_t error_bits = ((UINT64_C(1) << EXCEPTION_ROOT_BITS) - 1) << 1;
    uint64_t own = hash_seeded(id, print->error);
    e->occurrence = (hash_bytes(id) & ~error_bits) | (own & error_bits) | 1;
    e->root = (uint32_t)((own ^ hash_seeded(id, print->root_error)) & error_bits) >> 1;
}

bool exception_identify(const exception_walk *walk, exception *e, buffer *scratch) {
    const record *row = walk->row;
    bool of_span = walk->signal == SIGNAL_SPANS;
    slice span_name = of_span ? slice_head(text_at(row->text), EXCEPTION_TEXT_MAX) : SLICE("");
    e->fingerprint_v1 = fingerprint_v1(row->source->service, e->type, e->message, e->stack, span_name, scratch);

    exception_identity print = fingerprint_of(row->source, e->type, e->message, e->stack, span_name);
    bool of_call = of_span && (row->kind == KIND_CLIENT || row->kind == KIND_PRODUCER);
    e->fingerprint = print.fingerprint;
    e->traits =
        (uint8_t)(print.detail | print.depth * EXCEPTION_DEPTH_UNIT | (print.by_message ? EXCEPTION_BY_MESSAGE : 0) |
                  (print.trace_grows ? EXCEPTION_TRACE_GROWS : 0) | (of_call ? EXCEPTION_OF_CALL : 0));
    if (trace_id_is_set(&row->trace) || span_id_is_set(&row->span)) {
        slice id = trace_id_is_set(&row->trace) ? SLICE_OF_OBJECT(row->trace) : SLICE_OF_OBJECT(row->span);
        set_occurrence(e, id, &print);
        e->origin = of_span ? origin_of_event(e) : origin_of_log(e);
    }
    e->type = utf8_truncate(e->type, EXCEPTION_TEXT_MAX);
    e->message = utf8_truncate(e->message, EXCEPTION_TEXT_MAX);
    return !scratch->failed;
}

/* ---- The stored form ---- */

#define ROOT_OFFSET (1 + sizeof(uint64_t) + sizeof(exception_origin))

_Static_assert(ROOT_OFFSET + sizeof(uint32_t) == EXCEPTION_PARTICULARS_BYTES, "it has no padding");

slice exception_encode_particulars(const exception *e, char encoded[static EXCEPTION_PARTICULARS_BYTES]) {
    if (e->traits & EXCEPTION_OF_VERSION_1) return SLICE("");
    encoded[0] = (char)e->traits;
    memcpy(mempcpy(encoded + 1, &e->fingerprint_v1, sizeof e->fingerprint_v1), &e->origin, sizeof e->origin);
    memcpy(encoded + ROOT_OFFSET, &e->root, sizeof e->root);
    return (slice){encoded, e->root ? EXCEPTION_PARTICULARS_BYTES : ROOT_OFFSET};
}

bool exception_decode_particulars(exception *e, slice encoded) {
    e->root = 0;
    if (encoded.len == EXCEPTION_PARTICULARS_BYTES) {
        memcpy(&e->root, encoded.ptr + ROOT_OFFSET, sizeof e->root);
    } else if (encoded.len != ROOT_OFFSET) {
        e->traits = EXCEPTION_OF_VERSION_1;
        e->fingerprint_v1 = e->fingerprint;
        e->origin = (exception_origin){0};
        return encoded.len == 0;
    }
    e->traits = (uint8_t)encoded.ptr[0];
    memcpy(&e->fingerprint_v1, encoded.ptr + 1, sizeof e->fingerprint_v1);
    memcpy(&e->origin, encoded.ptr + 1 + sizeof e->fingerprint_v1, sizeof e->origin);
    return e->root >> EXCEPTION_ROOT_BITS == 0;
}
