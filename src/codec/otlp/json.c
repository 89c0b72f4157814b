/* One pass, led by the schema: each JSON member becomes a protobuf field at once, in the order in which it came.
 *
 * A value of the wrong type makes the request undecodable, as it would in protobuf. Whether a record makes sense is
 * left to the decoder, which can refuse one and keep the others. */
#include "codec/otlp/json.h"

#include <math.h>

#include "base/json_reader.h"
#include "base/pb.h"
#include "base/text.h"
#include "base/utf8.h"
#include "codec/otlp/schema.h"
#include "model/limits.h"

/* A map inside a map takes four levels of JSON, and the deepest attribute, an exemplar's, starts within sixteen. */
#define DEPTH_MAX (4 * LIMIT_VALUE_DEPTH + 16)

/* These are bounded so that an error has space left for its reason. */
#define PATH_MAX_STEPS 10
#define QUOTE_MAX_BYTES 48

#define NOT_IN_ARRAY SIZE_MAX

/* The value being read, as a chain of stack frames up to the top. */
typedef struct json_path {
    const struct json_path *parent;
    const schema_message *message;
    const schema_field *field;
    size_t index;
} json_path;

typedef struct {
    json_reader in;
    buffer *out;
    buffer scratch; /* For one token's text. */
    error *err;
} converter;

/* Returns the number of steps. */
static size_t write_path(buffer *out, const json_path *at) {
    size_t before = at->parent ? write_path(out, at->parent) : 0;
    if (before == PATH_MAX_STEPS) buffer_text(out, "...");
    if (before < PATH_MAX_STEPS) {
        buffer_printf(out, "%s%.*s", before ? "." : "", SLICE_ARGS(at->field->name));
        if (at->index != NOT_IN_ARRAY) buffer_printf(out, "[%zu]", at->index);
    }
    return before + 1;
}

static bool fail_at(converter *c, const json_path *at) {
    buffer path = {0};
    if (at) write_path(&path, at);
    if (path.len) error_prefix(c->err, "%.*s", SLICE_ARGS(buffer_slice(&path)));
    buffer_free(&path);
    return false;
}

static bool check_syntax(converter *c, const json_path *at) {
    if (LIKELY(!c->in.fault)) return true;
    if (jr_ok(&c->in, c->err)) return true;
    if (c->err->kind == ERR_LIMIT)
        error_prefix(c->err, "a value nests deeper than %d arrays and maps", LIMIT_VALUE_DEPTH);
    return fail_at(c, at);
}

static bool read_token(converter *c, const json_path *at, jr_token *token) {
    if (LIKELY(jr_read(&c->in, token))) return true;
    check_syntax(c, at);
    return false;
}

static bool mismatch(converter *c, const json_path *at, const char *expected, jr_token found) {
    const char *quote = found.type == JR_STRING ? "\"" : "";
    slice text = found.text;
    if (found.type == JR_ARRAY) text = SLICE("an array");
    if (found.type == JR_OBJECT) text = SLICE("an object");
    error_set(c->err, ERR_INVALID, "expected %s, found %s%.*s%s%s", expected, quote,
              SLICE_ARGS(utf8_truncate(text, QUOTE_MAX_BYTES)), text.len > QUOTE_MAX_BYTES ? "..." : "", quote);
    return fail_at(c, at);
}

/* Numbers. */

typedef struct {
    uint32_t wire_type;
    int64_t min;
    uint64_t max;
    const char *description;
} number_type;

static const number_type number_types[] = {
    [SCHEMA_BOOL] = {PB_VARINT(0), .description = "true or false"},
    [SCHEMA_DOUBLE] = {PB_FIXED64(0), .description = "a number"},
    [SCHEMA_ENUM] = {PB_VARINT(0), .min = INT32_MIN, .max = INT32_MAX,
                     .description = "the number or the name of an enum value"},
    [SCHEMA_INT64] = {PB_VARINT(0), .min = INT64_MIN, .max = INT64_MAX, .description = "an integer"},
    [SCHEMA_SFIXED64] = {PB_FIXED64(0), .min = INT64_MIN, .max = INT64_MAX, .description = "an integer"},
    [SCHEMA_SINT32] = {PB_VARINT(0), .min = INT32_MIN, .max = INT32_MAX, .description = "a signed 32-bit integer"},
    [SCHEMA_UINT32] = {PB_VARINT(0), .min = 0, .max = UINT32_MAX, .description = "an unsigned 32-bit integer"},
    [SCHEMA_UINT64] = {PB_VARINT(0), .min = 0, .max = UINT64_MAX, .description = "an unsigned 64-bit integer"},
    [SCHEMA_FIXED32] = {PB_FIXED32(0), .min = 0, .max = UINT32_MAX, .description = "an unsigned 32-bit integer"},
    [SCHEMA_FIXED64] = {PB_FIXED64(0), .min = 0, .max = UINT64_MAX, .description = "an unsigned 64-bit integer"},
};

static bool is_number(schema_type type) { return number_types[type].description != NULL; }

static bool parse_integer(const number_type *type, slice text, uint64_t *bits) {
    if (type->min == 0) return jr_to_u64(text, bits) && *bits <= type->max;
    int64_t number;
    if (!jr_to_i64(text, &number)) return false;
    *bits = (uint64_t)number;
    return number >= type->min && number <= (int64_t)type->max;
}

static bool parse_double(slice text, uint64_t *bits) {
    double number;
    if (slice_equal(text, SLICE("NaN"))) {
        number = NAN;
    } else if (slice_equal(text, SLICE("Infinity"))) {
        number = INFINITY;
    } else if (slice_equal(text, SLICE("-Infinity"))) {
        number = -INFINITY;
    } else if (!text_to_double(text, &number)) {
        return false;
    }
    *bits = pb_double_bits(number);
    return true;
}

/* "SPAN_KIND_SERVER", or just "server". */
static bool parse_enum_name(const schema_enum *type, slice text, uint64_t *bits) {
    slice prefix = slice_of(type->prefix);
    if (slice_equal_nocase(slice_head(text, prefix.len), prefix)) text = slice_tail(text, prefix.len);
    for (*bits = 0; *bits < type->count; ++*bits) {
        if (slice_equal_nocase(text, slice_of(type->names[*bits]))) return true;
    }
    return false;
}

static bool parse_number(converter *c, const schema_field *field, jr_token token, uint64_t *bits) {
    if (field->type == SCHEMA_BOOL) {
        *bits = token.type == JR_TRUE;
        return token.type == JR_TRUE || token.type == JR_FALSE;
    }
    if (field->type == SCHEMA_DOUBLE && token.type == JR_NULL) return parse_double(SLICE("NaN"), bits);
    if (token.type != JR_NUMBER && token.type != JR_STRING) return false;
    slice text = jr_text(token, &c->scratch);
    if (field->type == SCHEMA_DOUBLE) return parse_double(text, bits);
    if (parse_integer(&number_types[field->type], text, bits)) return true;
    return field->type == SCHEMA_ENUM && parse_enum_name(field->enumeration, text, bits);
}

static void write_number(buffer *out, schema_type type, uint64_t bits) {
    switch (number_types[type].wire_type) {
    case PB_FIXED64(0): buffer_write(out, &bits, sizeof(uint64_t)); break;
    case PB_FIXED32(0): buffer_write(out, &bits, sizeof(uint32_t)); break;
    default: pb_write_varint(out, type == SCHEMA_SINT32 ? pb_zigzag((int64_t)bits) : bits);
    }
}

/* Returns the field doubleValue for intValue, asDouble for asInt, and otherwise NULL. */
static const schema_field *double_alternative(const json_path *at) {
    if (at->field->label != SCHEMA_ONEOF || at->field->type == SCHEMA_BOOL) return NULL;
    for (size_t i = 0; i < at->message->count; i++) {
        const schema_field *other = &at->message->fields[i];
        if (other->label == SCHEMA_ONEOF && other->type == SCHEMA_DOUBLE) return other;
    }
    return NULL;
}

static bool convert_number(converter *c, const json_path *at, jr_token token) {
    const schema_field *field = at->field;
    uint64_t bits;
    if (!parse_number(c, field, token, &bits)) {
        field = double_alternative(at); /* JavaScript calls 1e21 an integer. */
        if (!field || !parse_number(c, field, token, &bits))
            return mismatch(c, at, number_types[at->field->type].description, token);
    }
    if (field->label != SCHEMA_REPEATED)
        pb_write_varint(c->out, field->number << 3 | number_types[field->type].wire_type);
    write_number(c->out, field->type, bits);
    return true;
}

/* Bytes. */

static bool append_hex(buffer *out, slice text) {
    char *bytes = buffer_extend(out, text.len / 2);
    return bytes && text_from_hex(text, bytes, text.len / 2);
}

/* Base64 is taken only with its padding. Without that, a hexadecimal id of the wrong length would pass for base64. */
static bool append_base64_id(buffer *out, slice text, size_t size) {
    size_t start = out->len;
    return text.len == (size + 2) / 3 * 4 && text_from_base64(text, out) && out->len - start == size;
}

/* What cannot be read becomes one byte, which is no id, so that the decoder deals with that record alone. */
static bool append_id(converter *c, const json_path *at, jr_token token) {
    enum { TRACE_ID_SIZE = 16, SPAN_ID_SIZE = 8 };
    size_t start = c->out->len;
    if (token.type == JR_STRING) {
        slice text = jr_text(token, &c->scratch);
        if (append_hex(c->out, text)) return true;
        c->out->len = start;
        if (append_base64_id(c->out, text, at->field->type == SCHEMA_TRACE_ID ? TRACE_ID_SIZE : SPAN_ID_SIZE))
            return true;
        c->out->len = start;
    }
    buffer_byte(c->out, '?');
    if (jr_skip(&c->in, token)) return true;
    return check_syntax(c, at);
}

/* Messages. */

static bool convert_members(converter *c, const schema_message *message, const json_path *parent);

/* The contents of a length-delimited field. */
static bool append_contents(converter *c, const json_path *at, jr_token token) {
    switch (at->field->type) {
    case SCHEMA_MESSAGE:
        if (token.type == JR_OBJECT) return convert_members(c, at->field->message, at);
        if (token.type == JR_NULL) return true;
        return mismatch(c, at, "an object", token);
    case SCHEMA_STRING:
        if (token.type != JR_STRING) return mismatch(c, at, "a string", token);
        jr_append(c->out, token);
        return true;
    case SCHEMA_BYTES:
        if (token.type == JR_STRING && text_from_base64(jr_text(token, &c->scratch), c->out)) return true;
        return mismatch(c, at, "a string in base64", token);
    default: return append_id(c, at, token);
    }
}

static bool convert_one(converter *c, const json_path *at, jr_token token) {
    if (is_number(at->field->type)) return convert_number(c, at, token);
    size_t begun = pb_begin(c->out, at->field->number);
    if (!append_contents(c, at, token)) return false;
    pb_end(c->out, begun);
    return true;
}

static bool convert_list(converter *c, const json_path *list, jr_token token) {
    if (token.type != JR_ARRAY) return mismatch(c, list, "an array", token);
    bool packed = is_number(list->field->type);
    /* Where positions matter a null cannot be left out. It is an empty value, or JavaScript's NaN. */
    bool keeps_nulls = packed || list->field->message == &schema_any_value;
    size_t begun = packed ? pb_begin(c->out, list->field->number) : 0;
    json_path at = *list;
    for (at.index = 0; jr_item(&c->in); at.index++) {
        if (!read_token(c, &at, &token)) return false;
        if ((token.type != JR_NULL || keeps_nulls) && !convert_one(c, &at, token)) return false;
    }
    if (packed) pb_end(c->out, begun);
    return check_syntax(c, list);
}

static bool is_snake_case_of(slice key, slice name) {
    size_t matched = 0;
    for (size_t i = 0; i < name.len; i++) {
        char lower = ascii_lower(name.ptr[i]);
        if (lower != name.ptr[i] && (matched == key.len || key.ptr[matched++] != '_')) return false;
        if (matched == key.len || key.ptr[matched++] != lower) return false;
    }
    return matched == key.len;
}

static const schema_field *find_field(const schema_message *message, slice key) {
    for (size_t i = 0; i < message->count; i++) {
        if (slice_equal(key, message->fields[i].name)) return &message->fields[i];
    }
    for (size_t i = 0; i < message->count; i++) {
        if (is_snake_case_of(key, message->fields[i].name)) return &message->fields[i];
    }
    return NULL;
}

static bool convert_members(converter *c, const schema_message *message, const json_path *parent) {
    const schema_field *null_measurement = NULL;
    bool has_choice = false;
    for (jr_token key, token; jr_member(&c->in, &key);) {
        json_path at = {.parent = parent,
                        .message = message,
                        .field = find_field(message, jr_text(key, &c->scratch)),
                        .index = NOT_IN_ARRAY};
        if (!read_token(c, at.field ? &at : parent, &token)) return false;
        if (!at.field) {
            jr_skip(&c->in, token);
        } else if (token.type == JR_NULL) {
            if (slice_equal(at.field->name, SLICE("asDouble"))) null_measurement = at.field;
        } else {
            has_choice |= at.field->label == SCHEMA_ONEOF;
            if (at.field->label == SCHEMA_REPEATED) {
                if (!convert_list(c, &at, token)) return false;
            } else if (!convert_one(c, &at, token)) {
                return false;
            }
        }
    }
    /* JavaScript writes NaN as null. Beside an asInt, a null is only a default that was spelled out. */
    if (null_measurement && !has_choice) pb_put_double(c->out, null_measurement->number, NAN);
    return check_syntax(c, parent);
}

/* The request. Unknown keys are skipped here too, but not when that would turn a sender's mistake into a success. */

static bool find_signal(slice key, signal_kind *signal) {
    for (*signal = 0; *signal < SIGNAL_COUNT; ++*signal) {
        if (find_field(schema_request(*signal), key)) return true;
    }
    return false;
}

static bool wrong_signal(converter *c, signal_kind found, signal_kind expected) {
    return error_fail(c->err, ERR_INVALID, "the body holds \"%.*s\", which belongs at %s, but it was sent to %s",
                      SLICE_ARGS(schema_request(found)->fields->name), otlp_path(found), otlp_path(expected));
}

static bool is_empty_list(json_reader ahead, jr_token begun) {
    return begun.type == JR_NULL || (begun.type == JR_ARRAY && !jr_item(&ahead));
}

static bool convert_request(converter *c, signal_kind signal) {
    const schema_message *request = schema_request(signal);
    const json_path at = {.message = request, .field = request->fields, .index = NOT_IN_ARRAY};
    jr_token key, token;
    if (!read_token(c, NULL, &token)) return false;
    if (token.type != JR_OBJECT) return mismatch(c, NULL, "the body to be a JSON object", token);

    bool has_keys = false, has_own_key = false;
    signal_kind stray = signal;
    for (; jr_pair(&c->in, &key, &token); has_keys = true) {
        signal_kind found;
        if (!find_signal(jr_text(key, &c->scratch), &found)) {
            jr_skip(&c->in, token);
        } else if (found == signal) {
            has_own_key = true;
            if (token.type != JR_NULL && !convert_list(c, &at, token)) return false;
        } else {
            if (!is_empty_list(c->in, token)) return wrong_signal(c, found, signal);
            stray = found;
            jr_skip(&c->in, token);
        }
    }
    if (!jr_finish(&c->in, c->err)) return false;
    if (has_own_key || !has_keys) return true;
    if (stray != signal) return wrong_signal(c, stray, signal);
    return error_fail(c->err, ERR_INVALID, "the body is not an OTLP export request: it has no \"%.*s\" at the top",
                      SLICE_ARGS(at.field->name));
}

bool otlp_json_to_protobuf(signal_kind signal, slice json, buffer *out, error *err) {
    if (slice_trim(json).len == 0) return true;
    converter c = {.in = jr_open(json, DEPTH_MAX), .out = out, .scratch.account = out->account, .err = err};
    bool converted = convert_request(&c, signal);
    /* A lack of memory is reported first, since it can make good input look bad. */
    bool ok = buffer_ok(&c.scratch, err) && buffer_ok(out, err) && converted;
    buffer_free(&c.scratch);
    return ok;
}
