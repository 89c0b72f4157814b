#include "store/console/cell_json.h"

#include <math.h>

#include "base/json_reader.h"
#include "base/text.h"

/* JSON in a cell that nests deeper than this is given as a string. */
#define CELL_DEPTH_MAX 128

/* An integer that does not fit in 64 bits is given as a string. */
static void put_integer(json_writer *w, slice digits) {
    int64_t number;
    if (text_to_i64(digits, &number)) {
        jw_int(w, number);
    } else {
        jw_string(w, digits);
    }
}

static double parse_real(slice text) {
    double number;
    if (text_to_double(text, &number)) return number;
    if (slice_equal(text, SLICE("inf"))) return INFINITY;
    if (slice_equal(text, SLICE("-inf"))) return -INFINITY;
    return NAN;
}

/* Writes a time as in RFC 3339. What that cannot express, such as "infinity", is left as it is. */
static void put_timestamp(json_writer *w, slice text, buffer *scratch) {
    const size_t date_size = sizeof "2000-01-01" - 1;
    if (text.len > date_size && text.ptr[date_size] == ' ' && ascii_is_digit(text.ptr[date_size + 1])) {
        /* As elsewhere in the API, there are 0, 3, 6 or 9 decimals. */
        size_t decimals = slice_tail(text, sizeof "2000-01-01 00:00:00." - 1).len;
        buffer_clear(scratch);
        buffer_printf(scratch, "%.*sT%.*s%.*sZ", SLICE_ARGS(slice_head(text, date_size)),
                      SLICE_ARGS(slice_tail(text, date_size + 1)), (int)((3 - decimals % 3) % 3), "00");
        text = buffer_slice(scratch);
    }
    jw_string(w, text);
}

static bool is_whole(slice number) {
    size_t i = 1; /* The first character is a sign or a digit. */
    while (i < number.len && ascii_is_digit(number.ptr[i])) i++;
    return i == number.len;
}

static void copy_json(json_reader *r, json_writer *w, buffer *scratch) {
    jr_token token, key;
    if (!jr_read(r, &token)) return;
    if (token.type == JR_ARRAY) {
        jw_array(w);
        while (jr_item(r)) copy_json(r, w, scratch);
        jw_array_end(w);
    } else if (token.type == JR_OBJECT) {
        jw_object(w);
        while (jr_member(r, &key)) {
            jw_key_slice(w, jr_text(key, scratch));
            copy_json(r, w, scratch);
        }
        jw_object_end(w);
    } else if (token.type == JR_STRING) {
        jw_string(w, jr_text(token, scratch));
    } else if (token.type == JR_NUMBER && is_whole(token.text)) {
        put_integer(w, token.text);
    } else {
        jw_raw(w, token.text);
    }
}

/* DuckDB's JSON may have NaN in it, and is then given as the text that it is. */
static void put_json(json_writer *w, slice text, buffer *scratch) {
    json_writer before = *w;
    size_t start = w->out->len;
    json_reader r = jr_open(text, CELL_DEPTH_MAX);
    copy_json(&r, w, scratch);
    if (jr_finish(&r, &(error){0})) return;
    *w = before;
    w->out->len = start;
    jw_string(w, text);
}

void cell_json_write(json_writer *w, sql_type type, slice text, buffer *scratch) {
    switch (type) {
    case SQL_TEXT: jw_string(w, text); break;
    case SQL_INTEGER: put_integer(w, text); break;
    case SQL_REAL: jw_double(w, parse_real(text)); break;
    case SQL_BOOLEAN: jw_bool(w, slice_equal(text, SLICE("true"))); break;
    case SQL_TIMESTAMP: put_timestamp(w, text, scratch); break;
    case SQL_JSON: put_json(w, text, scratch); break;
    }
}
