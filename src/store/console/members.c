#include "store/console/members.h"

#include <math.h>

#include "model/filter/key.h"

/* DuckDB reads and prints again what attr() takes from JSON. It changes no double that we print without an exponent. */
static bool is_printed_alike(value v) {
    if (v.type != VALUE_DOUBLE) return v.type != VALUE_ARRAY && v.type != VALUE_MAP;
    return v.integer == 0 || (fabs(v.real) >= 1e-4 && fabs(v.real) < 1e15);
}

static void put_text(buffer *out, value v) {
    char digits[TEXT_NUMBER_MAX];
    if (v.type == VALUE_STRING) {
        pb_write_bytes(out, value_data(v));
    } else if (v.type == VALUE_INT) {
        pb_write_bytes(out, text_from_i64(digits, v.integer));
    } else if (v.type == VALUE_DOUBLE) {
        pb_write_bytes(out, text_from_double(digits, v.real));
    } else if (v.type == VALUE_BOOL) {
        pb_write_bytes(out, v.integer ? SLICE("true") : SLICE("false"));
    } else {
        pb_write_varint(out, ((size_t)v.size + 2) / 3 * 4);
        text_put_base64(out, value_data(v));
    }
}

bool members_pack(buffer *out, key_set keys, const value values[static VIEW_KEYS_MAX]) {
    size_t start = out->len;
    buffer_byte(out, MEMBERS_MARK);
    for (; keys; keys &= keys - 1) {
        size_t key = lowest_of_set(keys);
        if (values[key].type == VALUE_EMPTY) continue;
        if (!is_printed_alike(values[key])) {
            out->len = start;
            return false;
        }
        buffer_byte(out, (char)key);
        put_text(out, values[key]);
    }
    return true;
}

bool members_pack_pairs(buffer *out, key_set keys, const slice names[static VIEW_KEYS_MAX], value_walk pairs) {
    value values[VIEW_KEYS_MAX];
    for (key_set left = keys; left; left &= left - 1) {
        filter_term key = {.key = names[lowest_of_set(left)]};
        value *found = &values[lowest_of_set(left)];
        if (!key_find_named(&key, pairs, found) && !key_find_inside(&key, pairs, found)) *found = (value){0};
    }
    return members_pack(out, keys, values);
}
