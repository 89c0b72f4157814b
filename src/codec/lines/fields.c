#include "codec/lines/fields.h"

#include "base/json_reader.h"
#include "base/scanning.h"
#include "codec/lines/limits.h"

field_list fields_charging(account *memory) {
    return (field_list){
        .items.account = memory, .memory.account = memory, .scratch.account = memory, .nested.account = memory};
}

void fields_clear(field_list *l) {
    fields_truncate(l, 0);
    l->key_bits = 0;
    l->is_wide = false;
    arena_reset(&l->memory);
}

void fields_free(field_list *l) {
    buffer_free(&l->items);
    buffer_free(&l->scratch);
    buffer_free(&l->nested);
    arena_free(&l->memory);
}

void fields_truncate(field_list *l, size_t count) {
    l->items.len = count * sizeof(line_field);
    l->is_cut = false;
}

slice fields_keep(field_list *l, slice text) {
    if (arena_keep(&l->memory, &text)) return text;
    l->failed = true;
    return SLICE("");
}

slice fields_keep_scratch(field_list *l) {
    l->failed |= l->scratch.failed;
    return fields_keep(l, buffer_slice(&l->scratch));
}

static inline void push(field_list *l, slice key, value v, slice text, key_meaning meaning) {
    line_field *f = buffer_extend(&l->items, sizeof *f);
    if (!f) {
        l->failed = true;
        return;
    }
    *f = (line_field){.key = key, .value = v, .text = text, .meaning = meaning};
    l->key_bits |= fields_key_bit(key);
}

static inline void add(field_list *l, slice key, value v, slice text) {
    key_meaning meaning = known_keys_look_up(key);
    size_t count = fields_count(l);
    if (count < LINE_FIELDS_MAX || (meaning.part != PART_NONE && count < LINE_FIELDS_MAX + LINE_PARTS_MAX)) {
        push(l, key, v, text, meaning);
    } else {
        l->is_cut = true;
    }
}

void fields_add_text(field_list *l, slice key, slice text) {
    if (text.len) push(l, key, value_of_string(text), text, known_keys_look_up(key));
}

void fields_add_number(field_list *l, slice key, slice text) {
    int64_t integer;
    if (text_to_i64(text, &integer)) {
        push(l, key, value_of_int(integer), text, known_keys_look_up(key));
    } else {
        fields_add_text(l, key, text);
    }
}

void fields_rename(field_list *l, line_field *f, slice key) {
    f->key = key;
    f->meaning = known_keys_look_up(key);
    l->key_bits |= fields_key_bit(key);
}

/* Nested objects. One is flattened on trial, and becomes a map after all if that gives no fields or too many. */

static inline slice join_key(field_list *l, const slice *parent, slice name) {
    if (!parent) return name;
    size_t length = parent->len + strlen(".") + name.len;
    char *key = arena_alloc(&l->memory, length);
    if (!key) {
        l->failed = true;
        return name;
    }
    if (parent->len) memcpy(key, parent->ptr, parent->len);
    key[parent->len] = '.';
    if (name.len) memcpy(key + parent->len + 1, name.ptr, name.len);
    return (slice){key, length};
}

static bool may_flatten(const field_list *l, slice key) {
    return !l->is_wide && fields_count(l) < LINE_FLAT_FIELDS_MAX && key.len <= LINE_FLAT_KEY_MAX_BYTES;
}

static bool is_trial_over(const field_list *l, const slice *parent) {
    return parent && fields_count(l) > LINE_FLAT_FIELDS_MAX;
}

/* False if the object must be added as a map. Too many fields are taken back only at the top, and only once, so no
 * part of a line is read more than twice. */
static bool keep_trial(field_list *l, const slice *parent, size_t count_before) {
    if (fields_count(l) <= LINE_FLAT_FIELDS_MAX || parent) return fields_count(l) > count_before;
    fields_truncate(l, count_before);
    l->is_wide = true;
    return false;
}

/* Maps */

slice fields_spell_number(field_list *l, value v) {
    buffer_clear(&l->scratch);
    if (v.type == VALUE_INT || v.type == VALUE_DOUBLE) value_write_text(&l->scratch, v);
    return fields_keep_scratch(l);
}

static void add_map_members(field_list *l, value map, const slice *parent);

static void add_map_member(field_list *l, const slice *parent, slice name, value v) {
    slice key = join_key(l, parent, name);
    if (v.type == VALUE_MAP && may_flatten(l, key)) {
        size_t before = fields_count(l);
        add_map_members(l, v, &key);
        if (keep_trial(l, parent, before)) return;
    }
    /* Writing a number is slow, and only the text of a part is ever read. */
    bool needs_spelling = !value_has_data(v) && known_keys_look_up(key).part != PART_NONE;
    add(l, key, v, needs_spelling ? fields_spell_number(l, v) : value_string(v));
}

static void add_map_members(field_list *l, value map, const slice *parent) {
    value_walk members = value_walk_inside(map);
    slice name;
    for (value v; !is_trial_over(l, parent) && value_next_pair(&members, &name, &v);)
        add_map_member(l, parent, name, v);
}

void fields_add_members(field_list *l, value map) { add_map_members(l, map, NULL); }
void fields_add_value(field_list *l, slice key, value v) { add_map_member(l, NULL, key, v); }

/* JSON. Tokens go by address, since a processor stalls on copying whole what was just written in parts. */

static inline slice text_of_token(field_list *l, const jr_token *token) {
    if (!token->escaped) return token->text;
    buffer_clear(&l->scratch);
    jr_append(&l->scratch, *token);
    return fields_keep_scratch(l);
}

/* An integer too large for 64 bits stays text, since it is more often an id than an amount. */
static value number_value(slice text) {
    int64_t integer;
    if (text_to_i64(text, &integer)) return value_of_int(integer);
    double real;
    slice rest = text;
    take_any(&rest, "-");
    take_all(&rest, ascii_is_digit);
    return rest.len && text_to_double(text, &real) ? value_of_double(real) : value_of_string(text);
}

static inline value read_scalar(field_list *l, const jr_token *token) {
    switch (token->type) {
    case JR_STRING: return value_of_string(text_of_token(l, token));
    case JR_NUMBER: return number_value(token->text);
    case JR_FALSE:
    case JR_TRUE: return (value){.type = VALUE_BOOL, .integer = token->type == JR_TRUE};
    default: return (value){.type = VALUE_EMPTY};
    }
}

static bool is_container(const jr_token *token) { return token->type == JR_ARRAY || token->type == JR_OBJECT; }
static value_type container_type(const jr_token *token) { return token->type == JR_ARRAY ? VALUE_ARRAY : VALUE_MAP; }

static void put_contents(field_list *l, json_reader *r, const jr_token *begun);

/* Writes an AnyValue to `nested`. */
static void put_value(field_list *l, json_reader *r, uint32_t number, const jr_token *token) {
    if (!is_container(token)) {
        value_put(&l->nested, number, read_scalar(l, token));
        return;
    }
    size_t outer = pb_begin(&l->nested, number), inner = pb_begin(&l->nested, container_type(token));
    put_contents(l, r, token);
    pb_end(&l->nested, inner);
    pb_end(&l->nested, outer);
}

static void put_contents(field_list *l, json_reader *r, const jr_token *begun) {
    jr_token key, item;
    while (begun->type == JR_ARRAY && jr_item(r) && jr_read(r, &item)) put_value(l, r, 1, &item);
    while (begun->type == JR_OBJECT && jr_pair(r, &key, &item)) {
        size_t pair = pb_begin(&l->nested, 1);
        pb_put_bytes(&l->nested, PAIR_KEY, text_of_token(l, &key));
        put_value(l, r, PAIR_VALUE, &item);
        pb_end(&l->nested, pair);
    }
}

static value read_container(field_list *l, json_reader *r, const jr_token *begun) {
    buffer_clear(&l->nested);
    put_contents(l, r, begun);
    l->failed |= l->nested.failed;
    return value_of_data(container_type(begun), fields_keep(l, buffer_slice(&l->nested)));
}

static void add_json_members(field_list *l, json_reader *r, const slice *parent) {
    for (jr_token name, item; !is_trial_over(l, parent) && jr_pair(r, &name, &item);) {
        slice key = join_key(l, parent, text_of_token(l, &name));
        if (item.type == JR_OBJECT && may_flatten(l, key)) {
            size_t before = fields_count(l);
            json_reader inside = *r;
            add_json_members(l, r, &key);
            if (keep_trial(l, parent, before)) continue;
            *r = inside;
        }
        value v = is_container(&item) ? read_container(l, r, &item) : read_scalar(l, &item);
        /* A value that reaches the end of the text may have been cut. */
        if (!r->fault && r->at < r->end) add(l, key, v, item.type == JR_NUMBER ? item.text : value_string(v));
    }
}

/* The longest token that a cut can make malformed is an escape such as \u00e9. */
static bool was_cut_for_length(const json_reader *r) {
    return r->depth > 0 && (size_t)(r->end - r->start) >= LINE_CUT_MIN_BYTES && r->end - r->at < 6;
}

static fields_outcome add_strict_json(field_list *l, slice object, error *err) {
    size_t before = fields_count(l);
    json_reader r = jr_open(object, LINE_DEPTH_MAX);
    jr_token top;
    if (jr_read(&r, &top) && top.type != JR_OBJECT) {
        error_set(err, ERR_INVALID, "expected a JSON object");
        return FIELDS_NONE;
    }
    add_json_members(l, &r, NULL);
    if (jr_finish(&r, err)) return FIELDS_WHOLE;
    if (err->kind == ERR_LIMIT || was_cut_for_length(&r)) {
        l->is_cut = true;
        return FIELDS_START;
    }
    fields_truncate(l, before);
    return FIELDS_NONE;
}

/* False if there was nothing to quote. */
static bool quote_non_numbers(slice json, buffer *out) {
    bool any = false;
    while (json.len) {
        slice before = json, contents;
        bool is_odd = take_prefix(&json, SLICE("NaN")) || take_prefix(&json, SLICE("Infinity")) ||
                      take_prefix(&json, SLICE("-Infinity"));
        if (!is_odd) json = slice_tail(json, 1);
        if (before.ptr[0] == '"') take_string(&json, &contents);
        if (is_odd) buffer_byte(out, '"');
        buffer_write(out, before.ptr, before.len - json.len);
        if (is_odd) buffer_byte(out, '"');
        any |= is_odd;
    }
    return any;
}

fields_outcome fields_add_json(field_list *l, slice object, error *err) {
    fields_outcome outcome = add_strict_json(l, object, err);
    if (outcome != FIELDS_NONE) return outcome;
    buffer_clear(&l->scratch);
    if (!quote_non_numbers(object, &l->scratch)) return FIELDS_NONE;
    return add_strict_json(l, fields_keep_scratch(l), &(error){0});
}

/* logfmt */

static bool is_key_byte(char c) { return is_name_byte(c) || c == '.' || c == '-' || c == '@' || c == '/'; }
static bool is_bare_byte(char c) { return !ascii_is_blank(c) && c != '\n'; }

/* Go's own escapes, such as \x1b, are not JSON's; a value with one keeps its backslashes. */
static slice unquote(field_list *l, slice contents) {
    json_reader r = jr_open((slice){contents.ptr - 1, contents.len + 2}, 0);
    jr_token token;
    return jr_read(&r, &token) ? text_of_token(l, &token) : contents;
}

static bool add_pair(field_list *l, slice *text) {
    slice key = take_all(text, is_key_byte), contents;
    if (key.len == 0 || !take_any(text, "=")) return false;
    if (!take_any(text, "\"")) {
        contents = take_all(text, is_bare_byte);
    } else if (take_string(text, &contents)) {
        contents = unquote(l, contents);
    } else {
        return false;
    }
    add(l, key, value_of_string(contents), contents);
    return take_spaces(text) || text->len == 0;
}

bool fields_add_logfmt(field_list *l, slice text) {
    size_t before = fields_count(l);
    bool ok = true;
    while (ok && text.len) ok = add_pair(l, &text);
    ok = ok && fields_count(l) >= before + 2;
    if (!ok) fields_truncate(l, before);
    return ok;
}
