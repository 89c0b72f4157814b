#include "query/keys.h"

#include "base/utf8.h"
#include "query/service_names.h"

/* Returns the length of the first key of the list. */
static size_t key_length(slice list) {
    size_t length = 0;
    for (bool quoted = false; length < list.len && (quoted || list.ptr[length] != ','); length++) {
        if (list.ptr[length] == '"') quoted = !quoted;
        if (quoted && list.ptr[length] == '\\') length++;
    }
    return length;
}

bool keys_next(slice *list, slice *written) {
    for (*written = SLICE(""); list->len && written->len == 0;) {
        size_t length = key_length(*list);
        *written = slice_trim(slice_head(*list, length));
        *list = slice_tail(*list, length + 1);
    }
    return written->len > 0;
}

bool keys_parse_one(query *q, const char *parameter, slice written, filter_subject subject, filter_term *out,
                    error *err) {
    if (filter_parse_key(written, subject, &q->results, out, err)) return true;
    if (err->kind != ERR_INVALID) return false;
    if (slice_equal(written, SLICE("any")))
        return error_fail(err, ERR_INVALID, "%s: any can only filter; for an attribute write attr.any", parameter);
    return error_fail(err, ERR_INVALID, "%s: '%.*s' is not a key; quote one that has spaces or colons", parameter,
                      SLICE_ARGS(utf8_truncate(written, 64)));
}

static bool is_listed(const key_list *keys, slice written) {
    for (size_t i = 0; i < keys->count; i++) {
        if (slice_equal(keys->written[i], written)) return true;
    }
    return false;
}

static bool is_namespace(const filter_term *key) {
    return (key->field == TERM_ATTRIBUTE || key->field == TERM_RESOURCE_ATTRIBUTE) &&
           slice_equal(key->key, SLICE(SERVICE_NAMESPACE_KEY));
}

bool keys_parse(query *q, const char *parameter, slice list, filter_subject subject, key_list *out, error *err) {
    out->count = 0;
    out->has_namespace = false;
    for (slice written; keys_next(&list, &written);) {
        if (is_listed(out, written)) continue;
        if (out->count == KEYS_MAX) return error_fail(err, ERR_INVALID, "%s: more than %d keys", parameter, KEYS_MAX);
        if (!keys_parse_one(q, parameter, written, subject, &out->terms[out->count], err)) return false;
        out->has_namespace |= is_namespace(&out->terms[out->count]);
        out->written[out->count] = written;
        out->count++;
    }
    return true;
}

bool keys_value_text(const filter_term *key, const match_item *item, buffer *out) {
    value found;
    buffer_clear(out);
    if (!match_find_value(key, item, &found)) return false;
    value_write_text(out, found);
    return true;
}

void keys_group_value(const key_list *keys, size_t index, const match_item *item, buffer *out) {
    if (keys->terms[index].field == TERM_SERVICE && !keys->has_namespace) {
        buffer_clear(out);
        service_id_write(out, item->source);
    } else {
        keys_value_text(&keys->terms[index], item, out);
    }
}
