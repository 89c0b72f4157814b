#include "api/params.h"

#include <stdio.h>

#include "base/units.h"
#include "base/utf8.h"

#define SHOWN(text) SLICE_ARGS(utf8_truncate(text, 64))
#define BUCKETS_WANTED 100

static const char *const names[PARAM_COUNT] = {
    "from", "to",   "q",        "step",   "limit",   "cursor",  "stat",      "name",           "agg",
    "by",   "sort", "order",    "rest",   "extract", "include", "position",  "state",          "new",
    "key",  "keys", "contains", "format", "columns", "ids",     "selection", "selection_from", "selection_to"};

bool params_read(route_call *call, unsigned wanted, params *out, error *err) {
    *out = (params){0};
    for (param_name name = 0; name < PARAM_COUNT; name++) {
        if (wanted & PARAM_BIT(name) && !route_param(call, names[name], &out->of[name], err)) return false;
    }
    call->knows_all_params = true;
    return true;
}

bool params_time(const params *p, param_name name, int64_t now_ns, int64_t *time_ns, error *err) {
    if (p->of[name].len == 0) return true;
    if (!units_parse_time(p->of[name], now_ns, time_ns, err)) return error_wrap(err, "%s", names[name]);
    return true;
}

bool params_range(const params *p, int64_t now_ns, query *q, error *err) {
    q->filter = p->of[PARAM_Q];
    q->to_ns = now_ns;
    if (!params_time(p, PARAM_TO, now_ns, &q->to_ns, err)) return false;
    q->from_ns = MAX(q->to_ns - HOUR_NS, 0);
    if (!params_time(p, PARAM_FROM, now_ns, &q->from_ns, err)) return false;
    char from[UNITS_TEXT_MAX], to[UNITS_TEXT_MAX];
    if (q->from_ns <= q->to_ns) return true;
    return error_fail(err, ERR_INVALID, "from (%s) is after to (%s)", units_format_time(from, q->from_ns),
                      units_format_time(to, q->to_ns));
}

bool params_step(const params *p, query *q, error *err) {
    slice text = p->of[PARAM_STEP];
    q->step_ns = query_round_step_ns(q->to_ns - q->from_ns, BUCKETS_WANTED);
    if (text.len == 0) return true;
    uint64_t seconds;
    if (text_to_u64(text, &seconds) && seconds <= INT64_MAX / SECOND_NS) {
        q->step_ns = (int64_t)seconds * SECOND_NS;
    } else if (!units_parse_duration(text, &q->step_ns, err)) {
        return error_wrap(err, "step");
    }
    if (q->step_ns == 0 || q->step_ns % SECOND_NS)
        return error_fail(err, ERR_INVALID, "step: '%.*s' is not one or more whole seconds", SHOWN(text));
    if ((q->to_ns - q->from_ns) / q->step_ns <= PARAMS_BUCKETS_MAX) return true;
    return error_fail(err, ERR_INVALID, "step: '%.*s' gives more than %d buckets in this range", SHOWN(text),
                      PARAMS_BUCKETS_MAX);
}

bool params_metric(const params *p, slice *name, error *err) {
    *name = p->of[PARAM_NAME];
    if (!name->len) return error_fail(err, ERR_INVALID, "name: say which metric");
    return true;
}

bool params_limit(const params *p, size_t max, size_t *limit, error *err) {
    slice text = p->of[PARAM_LIMIT];
    uint64_t number = *limit;
    if (text.len && (!text_to_u64(text, &number) || number < 1 || number > max))
        return error_fail(err, ERR_INVALID, "limit: '%.*s' is not a number from 1 to %zu", SHOWN(text), max);
    *limit = number;
    return true;
}

bool params_choose(const char *name, slice text, const char *const *choices, size_t count, unsigned *index,
                   error *err) {
    buffer listed = {0};
    for (*index = 0; *index < count && !slice_equal(text, slice_of(choices[*index])); ++*index)
        buffer_printf(&listed, "%s%s", *index ? ", " : "", choices[*index]);
    if (*index == count)
        error_set(err, ERR_INVALID, "%s: '%.*s' is not one of %.*s", name, SHOWN(text),
                  SLICE_ARGS(buffer_slice(&listed)));
    buffer_free(&listed);
    return *index < count;
}

bool params_choice(const params *p, param_name name, const char *const *choices, size_t count, unsigned *index,
                   error *err) {
    if (p->of[name].len == 0) return true;
    return params_choose(names[name], p->of[name], choices, count, index, err);
}

bool params_flag(const params *p, param_name name, bool *flag, error *err) {
    static const char *const choices[] = {"false", "true"};
    unsigned index = *flag;
    if (!params_choice(p, name, choices, COUNT(choices), &index, err)) return false;
    *flag = index;
    return true;
}

bool params_set(const params *p, param_name name, const char *const *choices, size_t count, unsigned *bits,
                error *err) {
    if (p->of[name].len) *bits = 0;
    unsigned index;
    for (slice list = p->of[name], item; slice_next(&list, ',', &item); *bits |= 1u << index) {
        if (!params_choose(names[name], slice_trim(item), choices, count, &index, err)) return false;
    }
    return true;
}

/* ---- Positions and cursors ---- */

bool params_position(const params *p, row_position *out, error *err) {
    uint64_t words[2] = {0};
    bool is_hex = text_from_hex(p->of[PARAM_POSITION], words, sizeof words);
    *out = (row_position){(int64_t)__builtin_bswap64(words[0]), __builtin_bswap64(words[1])};
    if (is_hex && out->time_ns >= 0 && out->seq < INT64_MAX) return true;
    return error_fail(err, ERR_INVALID, "position: '%.*s' is not a log's position", SHOWN(p->of[PARAM_POSITION]));
}

void position_write(json_writer *w, row_position position) {
    uint64_t words[] = {__builtin_bswap64((uint64_t)position.time_ns), __builtin_bswap64(position.seq)};
    jw_hex(w, SLICE_OF_OBJECT(words));
}

/* A kind's number seeds the check, so cursors that clients hold depend on it. */
typedef enum { CURSOR_OF_OFFSET = 0, CURSOR_OF_POSITION = 1, CURSOR_OF_TAIL = 2, CURSOR_OF_DURATION = 3 } cursor_kind;

/* A cursor is these bytes in hexadecimal. The check catches a cursor that was cut or changed; it is no secret, and need
 * not be. */
typedef struct {
    int64_t from, to; /* Times, or a tail's sequence numbers. */
    int64_t time_ns;
    uint64_t number;
    uint64_t check;
    int64_t duration_ns; /* Only CURSOR_OF_DURATION has these bytes. */
} cursor_bytes;

static size_t cursor_size(cursor_kind kind) {
    return kind == CURSOR_OF_DURATION ? sizeof(cursor_bytes) : offsetof(cursor_bytes, duration_ns);
}

static uint64_t cursor_check(const cursor_bytes *bytes, cursor_kind kind) {
    uint64_t check = hash_seeded((slice){(const char *)bytes, offsetof(cursor_bytes, check)}, kind);
    return kind == CURSOR_OF_DURATION ? hash_seeded(SLICE_OF_OBJECT(bytes->duration_ns), check) : check;
}

static cursor_kind kind_of_cursor(const cursor *c) {
    if (c->by_duration) return CURSOR_OF_DURATION;
    return c->by_position ? CURSOR_OF_POSITION : CURSOR_OF_OFFSET;
}

static bool decode_cursor(const params *p, cursor_kind kind, cursor_bytes *bytes, error *err) {
    bool ok = text_from_hex(p->of[PARAM_CURSOR], bytes, cursor_size(kind)) &&
              bytes->check == cursor_check(bytes, kind) && bytes->from >= 0 &&
              (bytes->from <= bytes->to || (kind == CURSOR_OF_TAIL && bytes->to == 0)) &&
              (kind != CURSOR_OF_OFFSET || bytes->number <= UINT32_MAX) &&
              (kind != CURSOR_OF_DURATION || bytes->duration_ns >= 0);
    if (!ok) return error_fail(err, ERR_INVALID, "cursor: this is not a next_cursor of this route");
    return true;
}

static const char *encode_cursor(char text[static CURSOR_TEXT_SIZE], cursor_kind kind, cursor_bytes bytes) {
    _Static_assert(CURSOR_TEXT_SIZE == 2 * sizeof bytes + 1, "two digits for each byte");
    bytes.check = cursor_check(&bytes, kind);
    for (size_t i = 0; i < cursor_size(kind); i++) snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)&bytes)[i]);
    return text;
}

bool params_cursor(const params *p, bool by_position, query *q, cursor *out, error *err) {
    *out = (cursor){.by_position = by_position,
                    .by_duration = by_position && slice_equal(p->of[PARAM_SORT], SLICE("duration"))};
    cursor_bytes bytes = {.from = q->from_ns, .to = q->to_ns, .time_ns = INT64_MAX, .duration_ns = INT64_MAX};
    if (p->of[PARAM_CURSOR].len && !decode_cursor(p, kind_of_cursor(out), &bytes, err)) return false;
    q->from_ns = bytes.from;
    q->to_ns = bytes.to;
    out->from_ns = bytes.from;
    out->to_ns = bytes.to;
    out->before = (row_position){.time_ns = bytes.time_ns, .seq = bytes.number};
    out->offset = bytes.number;
    out->duration_ns = bytes.duration_ns;
    return true;
}

const char *cursor_format(char text[static CURSOR_TEXT_SIZE], const cursor *c) {
    cursor_bytes bytes = {.from = c->from_ns,
                          .to = c->to_ns,
                          .time_ns = c->before.time_ns,
                          .number = c->by_position ? c->before.seq : c->offset,
                          .duration_ns = c->duration_ns};
    return encode_cursor(text, kind_of_cursor(c), bytes);
}

void cursor_write(json_writer *w, const cursor *c) {
    char text[CURSOR_TEXT_SIZE];
    jw_text(w, cursor_format(text, c));
}

bool params_tail_cursor(const params *p, tail_cursor *out, error *err) {
    cursor_bytes bytes;
    if (!decode_cursor(p, CURSOR_OF_TAIL, &bytes, err)) return false;
    *out = (tail_cursor){
        .first_seq = (uint64_t)bytes.from, .end_seq = (uint64_t)bytes.to, .after = {bytes.time_ns, bytes.number}};
    return true;
}

void tail_cursor_write(json_writer *w, const tail_cursor *place) {
    char text[CURSOR_TEXT_SIZE];
    cursor_bytes bytes = {.from = (int64_t)place->first_seq,
                          .to = (int64_t)place->end_seq,
                          .time_ns = place->after.time_ns,
                          .number = place->after.seq};
    jw_text(w, encode_cursor(text, CURSOR_OF_TAIL, bytes));
}
