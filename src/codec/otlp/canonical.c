#include "codec/otlp/canonical.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "model/limits.h"

typedef struct {
    slice key;
    value value;
    size_t position;
} pair;

bool canonical_repair(decoder *d, slice *text) {
    if (LIKELY(utf8_valid(*text))) return true;
    buffer repaired = {.account = d->scratch.account};
    utf8_repair(&repaired, *text);
    *text = buffer_slice(&repaired);
    bool ok = !repaired.failed && arena_keep(&d->scratch, text);
    buffer_free(&repaired);
    if (!ok) return decoder_no_scratch(d);
    return true;
}

/* Continues from what `out` holds, because a message may come in several parts. */
static inline bool read_value(decoder *d, slice message, value *out) {
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (UNLIKELY(f.tag == PB_LEN(out->type) && (out->type == VALUE_ARRAY || out->type == VALUE_MAP))) {
            slice merged = value_data(*out);
            if (!decoder_merge(d, &merged, f.bytes)) return false;
            f.bytes = merged;
        }
        if (f.tag == PB_LEN(VALUE_STRING) && !canonical_repair(d, &f.bytes)) return false;
        value_take_field(&f, out);
    }
    if (r.broken) return decoder_malformed(d, "a value");
    return true;
}

bool canonical_read_value(decoder *d, slice message, value *out) {
    *out = (value){0};
    return read_value(d, message, out);
}

bool canonical_read_pair(decoder *d, slice message, slice *key, value *out) {
    *key = SLICE("");
    *out = (value){0};
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_LEN(PAIR_KEY)) *key = f.bytes;
        if (f.tag == PB_LEN(PAIR_VALUE) && !read_value(d, f.bytes, out)) return false;
    }
    if (r.broken) return decoder_malformed(d, "an attribute");
    return canonical_repair(d, key);
}

static int by_key(const void *left, const void *right) {
    const pair *a = left, *b = right;
    int order = slice_compare(a->key, b->key);
    return order ? order : COMPARE(a->position, b->position);
}

static int by_position(const void *a, const void *b) {
    return COMPARE(((const pair *)a)->position, ((const pair *)b)->position);
}

/* Every new series comes through here with a handful of pairs, too few to be worth qsort's calls. */
static void sort_by_key(pair *pairs, size_t count) {
    enum { INSERTION_SORT_MAX = 12 };
    if (count > INSERTION_SORT_MAX) {
        qsort(pairs, count, sizeof *pairs, by_key);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        pair moved = pairs[i];
        size_t at = i;
        for (; at > 0 && slice_compare(pairs[at - 1].key, moved.key) > 0; at--) pairs[at] = pairs[at - 1];
        pairs[at] = moved;
    }
}

/* Keeps the last pair of each key, and returns how many those are. */
static size_t remove_duplicate_keys(pair *pairs, size_t count, bool sorted) {
    sort_by_key(pairs, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || !slice_equal(pairs[i].key, pairs[i + 1].key)) pairs[kept++] = pairs[i];
    }
    if (!sorted) qsort(pairs, kept, sizeof *pairs, by_position);
    return kept;
}

static bool put_contents(decoder *d, value v, bool sorted, unsigned depth);

static bool put_value(decoder *d, uint32_t number, value v, bool sorted, unsigned depth) {
    if (v.type != VALUE_ARRAY && v.type != VALUE_MAP) {
        value_put(&d->encoded, number, v);
        return true;
    }
    size_t outer = pb_begin(&d->encoded, number), inner = pb_begin(&d->encoded, v.type);
    if (!put_contents(d, v, sorted, depth + 1)) return false;
    pb_end(&d->encoded, inner);
    pb_end(&d->encoded, outer);
    return true;
}

static bool put_pairs(decoder *d, slice message, uint32_t from, uint32_t to, bool sorted, unsigned depth) {
    size_t base = BUFFER_COUNT(&d->pairs, pair), count = 0;
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag != PB_LEN(from)) continue;
        if (depth == 0 && count == LIMIT_ATTRIBUTES)
            return error_fail(d->err, ERR_LIMIT, "more than %d attributes in one list", LIMIT_ATTRIBUTES);
        pair *p = buffer_extend(&d->pairs, sizeof *p);
        if (!p) return decoder_no_scratch(d);
        p->position = count++;
        if (!canonical_read_pair(d, f.bytes, &p->key, &p->value)) return false;
    }
    if (r.broken) return decoder_malformed(d, "a list of attributes");
    if (count > 1) count = remove_duplicate_keys(BUFFER_ITEMS(&d->pairs, pair) + base, count, sorted);
    for (size_t i = 0; i < count; i++) {
        pair p = BUFFER_ITEMS(&d->pairs, pair)[base + i]; /* It is copied, since a nested map can move the stack. */
        size_t begun = pb_begin(&d->encoded, to);
        pb_put_bytes(&d->encoded, PAIR_KEY, p.key);
        if (!put_value(d, PAIR_VALUE, p.value, sorted, depth)) return false;
        pb_end(&d->encoded, begun);
    }
    d->pairs.len = base * sizeof(pair);
    return true;
}

static bool put_contents(decoder *d, value v, bool sorted, unsigned depth) {
    if (depth > LIMIT_VALUE_DEPTH)
        return error_fail(d->err, ERR_LIMIT, "a value is past the nesting depth limit of %d", LIMIT_VALUE_DEPTH);
    if (v.type == VALUE_MAP) return put_pairs(d, value_data(v), 1, 1, sorted, depth);
    value_walk items = value_walk_inside(v);
    for (slice message; value_next_message(&items, &message);) {
        value item;
        if (!canonical_read_value(d, message, &item) || !put_value(d, 1, item, sorted, depth)) return false;
    }
    if (items.reader.broken) return decoder_malformed(d, "an array");
    return true;
}

bool canonical_contents(decoder *d, value v) { return put_contents(d, v, false, 1); }

bool canonical_pairs(decoder *d, slice message, uint32_t from, uint32_t to, bool sorted) {
    return put_pairs(d, message, from, to, sorted, 0);
}

static void put_text(buffer *out, uint32_t number, slice text) {
    size_t begun = pb_begin(out, number);
    utf8_repair(out, text);
    pb_end(out, begun);
}

void canonical_text(decoder *d, uint32_t number, slice text) {
    if (text.len) put_text(&d->encoded, number, text);
}

static void put_field(buffer *out, const pb_field *f) {
    uint32_t number = f->tag >> 3;
    if (f->tag == PB_LEN(number)) pb_put_bytes(out, number, f->bytes);
    if (f->tag == PB_VARINT(number)) pb_put_varint(out, number, f->number);
    if (f->tag == PB_FIXED64(number)) pb_put_fixed64(out, number, f->number);
    if (f->tag == PB_FIXED32(number)) pb_put_fixed32(out, number, (uint32_t)f->number);
}

static bool is_choice(const message_shape *shape, uint32_t tag) {
    for (size_t i = 0; i < COUNT(shape->fields); i++) {
        if (shape->fields[i].tag == tag) return shape->fields[i].kind == FIELD_CHOICE;
    }
    return false;
}

bool canonical_fields(decoder *d, slice message, const message_shape *shape) {
    for (size_t i = 0; i < COUNT(shape->fields) && shape->fields[i].tag; i++) {
        uint32_t tag = shape->fields[i].tag, number = tag >> 3;
        field_kind kind = shape->fields[i].kind;
        if (kind == FIELD_ATTRIBUTES || kind == FIELD_IDENTITY) {
            if (!canonical_pairs(d, message, number, number, kind == FIELD_IDENTITY)) return false;
            continue;
        }
        pb_field last = {0};
        pb_reader r = pb_open(message);
        for (pb_field f; pb_next(&r, &f);) {
            if (kind == FIELD_CHOICE && is_choice(shape, f.tag)) last = (pb_field){0};
            if (f.tag != tag) continue;
            last = f;
            if (kind == FIELD_TEXTS) put_text(&d->encoded, number, f.bytes);
            if (kind == FIELD_MESSAGES && !canonical_message(d, number, f.bytes, shape->fields[i].inner)) return false;
        }
        if (r.broken) return decoder_malformed(d, shape->name);
        if (kind == FIELD_TEXT) canonical_text(d, number, last.bytes);
        bool keeps_zero = kind == FIELD_PRESENT || kind == FIELD_CHOICE;
        if (keeps_zero ? last.tag != 0 : kind == FIELD_PLAIN && (last.number || last.bytes.len))
            put_field(&d->encoded, &last);
    }
    return true;
}

bool canonical_message(decoder *d, uint32_t number, slice message, const message_shape *shape) {
    size_t begun = pb_begin(&d->encoded, number);
    if (!canonical_fields(d, message, shape)) return false;
    pb_end(&d->encoded, begun);
    return true;
}

bool canonical_keep(decoder *d, arena *memory, slice *out) {
    if (d->encoded.failed) return decoder_no_scratch(d);
    *out = buffer_slice(&d->encoded);
    buffer_clear(&d->encoded);
    if (!arena_keep(memory, out)) return account_fail(memory->account, d->err);
    return true;
}
