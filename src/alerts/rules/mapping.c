#include "alerts/rules/mapping.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"

typedef struct {
    char *items;
    size_t count;
} any_list;

static bool applies(const mapping_field *field, unsigned variant) { return !field->only || field->only & variant; }

static slice string_of(const json_t *given) {
    return json_is_string(given) ? (slice){json_string_value(given), json_string_length(given)} : SLICE("");
}

static bool is_among(const char *const *words, slice word) {
    for (; words && *words; words++) {
        if (slice_equal_nocase(word, slice_of(*words))) return true;
    }
    return false;
}

/* Reading */

static bool keep_text(slice text, arena *memory, slice *out, error *err) {
    char *copy = arena_calloc(memory, text.len + 1, 1);
    if (!copy) return account_fail(memory->account, err);
    if (text.len) memcpy(copy, text.ptr, text.len);
    *out = (slice){copy, text.len};
    return true;
}

static bool keep_line(slice text, size_t max_bytes, arena *memory, slice *out, error *err) {
    text = slice_trim(text);
    if (text.len > max_bytes) return error_fail(err, ERR_INVALID, "must be at most %zu bytes", max_bytes);
    for (size_t i = 0; i < text.len; i++) {
        if ((uint8_t)text.ptr[i] < ' ' || text.ptr[i] == '\x7F')
            return error_fail(err, ERR_INVALID, "must be one line, without control characters");
    }
    return keep_text(text, memory, out, err);
}

static bool add_word(word_list *list, slice word, const mapping_field *field, arena *memory, error *err) {
    if (slice_trim(word).len == 0) return true;
    if (list->count == MAPPING_WORDS_MAX) return error_fail(err, ERR_INVALID, "may list at most %d", MAPPING_WORDS_MAX);
    return keep_line(word, field->max_bytes, memory, &list->items[list->count++], err);
}

static bool read_words(const mapping_field *field, const json_t *given, arena *memory, word_list *out, error *err) {
    slice words[MAPPING_WORDS_MAX];
    word_list list = {.items = words};
    bool is_text = json_is_string(given) || json_is_array(given);
    for (slice rest = string_of(given), word; slice_next(&rest, ',', &word);) {
        if (!add_word(&list, word, field, memory, err)) return false;
    }
    for (size_t i = 0; i < json_array_size(given); i++) {
        is_text &= json_is_string(json_array_get(given, i));
        if (!add_word(&list, string_of(json_array_get(given, i)), field, memory, err)) return false;
    }
    if (!is_text) return error_fail(err, ERR_INVALID, "must be a list of strings");
    *out = (word_list){arena_dup(memory, words, list.count * sizeof *words), list.count};
    if (!out->items) return account_fail(memory->account, err);
    return true;
}

static bool read_labels(const json_t *given, arena *memory, label_set *out, error *err) {
    if (!json_is_object(given)) return error_fail(err, ERR_INVALID, "must be an object of strings");
    *out = (label_set){ARENA_ARRAY(memory, chart_label, json_object_size(given))};
    if (!out->items) return account_fail(memory->account, err);
    const char *key;
    json_t *member;
    json_object_foreach((json_t *)given, key, member) {
        chart_label *label = &out->items[out->count++];
        if (!json_is_string(member)) return error_fail(err, ERR_INVALID, "must be an object of strings");
        if (!keep_text(slice_of(key), memory, &label->key, err) ||
            !keep_text(string_of(member), memory, &label->value, err))
            return false;
    }
    return true;
}

bool mapping_read_choice(mapping_choices choices, const json_t *given, unsigned *out, error *err) {
    slice word = slice_trim(string_of(given));
    for (unsigned i = 0; i < choices.count; i++) {
        if (!slice_equal_nocase(word, slice_of(choices.names[i]))) continue;
        *out = i;
        return true;
    }
    buffer listed = {0};
    for (size_t i = 0; i < choices.count; i++) buffer_printf(&listed, "%s%s", i ? ", " : "", choices.names[i]);
    error_set(err, ERR_INVALID, "must be one of %.*s", SLICE_ARGS(buffer_slice(&listed)));
    buffer_free(&listed);
    return false;
}

static bool read_flag(const json_t *given, bool *out, error *err) {
    static const char *const true_words[] = {"true", "yes", "on", "1", NULL};
    static const char *const false_words[] = {"false", "no", "off", "0", NULL};
    bool is_true = json_is_true(given) || is_among(true_words, string_of(given));
    bool is_false = json_is_false(given) || is_among(false_words, string_of(given));
    if (!is_true && !is_false) return error_fail(err, ERR_INVALID, "must be true or false");
    *out = is_true;
    return true;
}

static bool read_number(const json_t *given, double *out, error *err) {
    if (json_is_number(given)) {
        *out = json_number_value(given);
        return true;
    }
    if (text_to_double(slice_trim(string_of(given)), out) && isfinite(*out)) return true;
    return error_fail(err, ERR_INVALID, "must be a number such as 5 or 0.8, without a unit");
}

static bool read_count(const json_t *given, uint64_t *out, error *err) {
    if (json_is_integer(given) && json_integer_value(given) >= 0) {
        *out = (uint64_t)json_integer_value(given);
        return true;
    }
    if (text_to_u64(string_of(given), out)) return true;
    return error_fail(err, ERR_INVALID, "must be a whole number, 0 or more");
}

static bool read_id(const json_t *given, uint64_t *out, error *err) {
    if (!text_to_id(string_of(given), out)) return error_fail(err, ERR_INVALID, "must be 16 hex digits");
    return true;
}

static bool read_duration(const json_t *given, int64_t *out, error *err) {
    bool is_zero = json_is_integer(given) && json_integer_value(given) == 0;
    if (units_parse_duration(is_zero ? SLICE("0") : string_of(given), out, err)) return true;
    return error_fail(err, ERR_INVALID, "must be a duration with a unit, such as 90s, 5m or 1d");
}

static bool read_time(const json_t *given, int64_t now_ns, int64_t *out, error *err) {
    if (!json_is_string(given))
        return error_fail(err, ERR_INVALID, "must be a time such as 2026-01-31T12:00:00Z or now+2h");
    return units_parse_time(string_of(given), now_ns, out, err);
}

static bool read_list(const json_mapping *f, const json_t *given, const mapping_reader *r, void *out, error *err) {
    if (!json_is_array(given)) return error_fail(err, ERR_INVALID, "must be a list");
    any_list list = {arena_calloc(r->memory, json_array_size(given), f->size), json_array_size(given)};
    if (!list.items) return account_fail(r->memory->account, err);
    for (size_t i = 0; i < list.count; i++) {
        if (f->blank) memcpy(list.items + i * f->size, f->blank, f->size);
        if (!mapping_read(f, 0, json_array_get(given, i), r, list.items + i * f->size, err)) return false;
    }
    memcpy(out, &list, sizeof list);
    return true;
}

static bool read_member(const mapping_field *field, const json_t *given, const mapping_reader *r, void *out,
                        error *err) {
    if ((field->type == MAPPING_LINE || field->type == MAPPING_TEXT) && !json_is_string(given))
        return error_fail(err, ERR_INVALID, "must be a string");
    switch (field->type) {
    case MAPPING_LINE: return keep_line(string_of(given), field->max_bytes, r->memory, out, err);
    case MAPPING_TEXT: return keep_text(string_of(given), r->memory, out, err);
    case MAPPING_WORDS: return read_words(field, given, r->memory, out, err);
    case MAPPING_LABELS: return read_labels(given, r->memory, out, err);
    case MAPPING_CHOICE: return mapping_read_choice(field->choices, given, out, err);
    case MAPPING_FLAG: return read_flag(given, out, err);
    case MAPPING_NUMBER: return read_number(given, out, err);
    case MAPPING_COUNT: return read_count(given, out, err);
    case MAPPING_ID: return read_id(given, out, err);
    case MAPPING_DURATION: return read_duration(given, out, err);
    case MAPPING_TIME: return read_time(given, r->now_ns, out, err);
    case MAPPING_LIST: return read_list(field->of, given, r, out, err);
    case MAPPING_CUSTOM: return field->custom->read(given, out, err);
    }
    UNREACHABLE();
}

static const mapping_field *find_field(const json_mapping *f, unsigned variant, const char *name) {
    for (const mapping_field *field = f->fields; field < f->fields + f->count; field++) {
        if (applies(field, variant) && strcmp(field->name, name) == 0) return field;
    }
    return NULL;
}

static bool fail_unknown(const json_mapping *f, unsigned variant, const char *name, error *err) {
    buffer listed = {0};
    for (const mapping_field *field = f->fields; field < f->fields + f->count; field++) {
        if (applies(field, variant)) buffer_printf(&listed, "%s%s", listed.len ? ", " : "", field->name);
    }
    error_set(err, ERR_INVALID, "%.*s: is not a field here; there are %.*s",
              SLICE_ARGS(utf8_truncate(slice_of(name), 64)), SLICE_ARGS(buffer_slice(&listed)));
    buffer_free(&listed);
    return false;
}

bool mapping_read(const json_mapping *f, unsigned variant, const json_t *object, const mapping_reader *r, void *into,
                  error *err) {
    if (!json_is_object(object)) return error_fail(err, ERR_INVALID, "must be an object");
    const char *name;
    json_t *given;
    json_object_foreach((json_t *)object, name, given) {
        const mapping_field *field = find_field(f, variant, name);
        if (json_is_null(given)) continue;
        if (field) {
            if (!read_member(field, given, r, (char *)into + field->offset, err)) return error_wrap(err, "%s", name);
        } else if (r->strict && !is_among(f->reply_only, slice_of(name))) {
            return fail_unknown(f, variant, name, err);
        }
    }
    return true;
}

/* Writing */

static void write_words(const word_list *list, json_writer *w) {
    jw_array(w);
    for (size_t i = 0; i < list->count; i++) jw_string(w, list->items[i]);
    jw_array_end(w);
}

static void write_list(const json_mapping *f, const void *from, json_writer *w) {
    any_list list;
    memcpy(&list, from, sizeof list);
    jw_array(w);
    for (size_t i = 0; i < list.count; i++) {
        jw_object(w);
        mapping_write(f, 0, list.items + i * f->size, false, w);
        jw_object_end(w);
    }
    jw_array_end(w);
}

static void write_member(const mapping_field *field, const void *from, json_writer *w) {
    char text[UNITS_TEXT_MAX];
    switch (field->type) {
    case MAPPING_LINE:
    case MAPPING_TEXT: jw_string(w, *(const slice *)from); break;
    case MAPPING_WORDS: write_words(from, w); break;
    case MAPPING_LABELS: labels_write(*(const label_set *)from, w); break;
    case MAPPING_CHOICE:
        assert(*(const unsigned *)from < field->choices.count);
        jw_text(w, field->choices.names[*(const unsigned *)from]);
        break;
    case MAPPING_FLAG: jw_bool(w, *(const bool *)from); break;
    case MAPPING_NUMBER: jw_double(w, *(const double *)from); break;
    case MAPPING_COUNT: jw_count(w, *(const uint64_t *)from); break;
    case MAPPING_ID: jw_text(w, text_from_id(text, *(const uint64_t *)from)); break;
    case MAPPING_DURATION: jw_text(w, units_format_duration(text, *(const int64_t *)from)); break;
    case MAPPING_TIME: jw_text(w, units_format_time(text, *(const int64_t *)from)); break;
    case MAPPING_LIST: write_list(field->of, from, w); break;
    case MAPPING_CUSTOM: field->custom->write(from, w); break;
    }
}

static bool is_absent(const mapping_field *field, const void *from) {
    switch (field->type) {
    case MAPPING_TEXT: return ((const slice *)from)->len == 0;
    case MAPPING_NUMBER: return isnan(*(const double *)from);
    case MAPPING_TIME: return *(const int64_t *)from == 0;
    default: return false;
    }
}

void mapping_write(const json_mapping *f, unsigned variant, const void *from, bool with_secrets, json_writer *w) {
    for (const mapping_field *field = f->fields; field < f->fields + f->count; field++) {
        const char *member = (const char *)from + field->offset;
        if (applies(field, variant) && (with_secrets || !field->secret) && !is_absent(field, member))
            write_member(field, member, jw_key(w, field->name));
    }
}
