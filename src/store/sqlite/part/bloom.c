#include "store/sqlite/part/bloom.h"

#include <stdlib.h>

#include "model/words.h"
#include "store/sqlite/part/coding.h"

/* About one key in 700 that was not added then passes. */
#define KEYS_PER_LINE 16
/* More words of a phrase would rule out little more. */
#define WORDS_PROBED_MAX 8

/* A key sets one bit in each word of one line. Lines are read one at a time, so each has its own checksum. */
typedef struct {
    uint32_t words[8];
    uint32_t checksum;
} line;

static size_t line_of(uint64_t key, size_t line_count) { return (size_t)((key >> 32) * line_count >> 32); }
static uint32_t checksum_of(const line *l) { return (uint32_t)hash_bytes(SLICE_OF_OBJECT(l->words)); }

static uint32_t bit_of(uint64_t key, size_t word) {
    return UINT32_C(1) << (key * UINT64_C(0x9E3779B97F4A7C15) >> (24 + 5 * word) & 31);
}

void part_bloom_add_values(buffer *keys, value_walk pairs) {
    slice key;
    for (value v; value_next_pair(&pairs, &key, &v);) words_hash_value(keys, v);
}

/* A little too few, where keys collide. */
static bool count_distinct(const uint64_t *keys, size_t count, size_t *distinct) {
    size_t size = count / 4 + 1;
    uint64_t *seen = calloc(size, sizeof *seen);
    if (!seen) return false;
    *distinct = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t *word = &seen[line_of(keys[i], size)], bit = UINT64_C(1) << keys[i] % 64;
        *distinct += !(*word & bit);
        *word |= bit;
    }
    free(seen);
    return true;
}

bool part_bloom_build(const buffer *keys, buffer *out, error *err) {
    const uint64_t *key = BUFFER_ITEMS(keys, uint64_t);
    size_t count = BUFFER_COUNT(keys, uint64_t), distinct;
    if (keys->failed || !count_distinct(key, count, &distinct)) return error_no_memory(err);
    size_t line_count = distinct / KEYS_PER_LINE + 1;
    buffer_clear(out);
    line *lines = buffer_extend(out, line_count * sizeof *lines + 1);
    if (!lines) return error_no_memory(err);
    memset(lines, 0, out->len);
    for (size_t i = 0; i < count; i++) {
        line *l = &lines[line_of(key[i], line_count)];
        for (size_t word = 0; word < COUNT(l->words); word++) l->words[word] |= bit_of(key[i], word);
    }
    for (size_t i = 0; i < line_count; i++) lines[i].checksum = checksum_of(&lines[i]);
    out->data[out->len - 1] = WORDS_VERSION;
    return true;
}

typedef struct {
    db *db;
    const part *part;
    buffer *keys;
    sqlite3_blob *blob; /* Opened when first needed. */
    size_t line_count;
    unsigned words_version;
    error *err;
    bool failed;
} probe;

/* A byte after the lines has the version of the words, unless that is 1. */
static bool read_layout(probe *p) {
    size_t size = (size_t)sqlite3_blob_bytes(p->blob), after_lines = size % sizeof(line);
    p->line_count = size / sizeof(line);
    if (p->line_count == 0 || after_lines > 1) return blob_malformed(p->err);
    uint8_t version = 1;
    if (after_lines && sqlite3_blob_read(p->blob, &version, 1, (int)size - 1) != SQLITE_OK)
        return db_fail(p->db, p->err);
    p->words_version = version;
    return !after_lines || version == WORDS_VERSION || blob_malformed(p->err);
}

static bool probe_open(probe *p) {
    if (!p->blob && !p->failed)
        p->failed = !blob_open(p->db, p->part->id, BLOB_BLOOM, &p->blob, p->err) || !read_layout(p);
    return !p->failed;
}

static bool read_line(probe *p, size_t number, line *out) {
    bool ok = sqlite3_blob_read(p->blob, out, sizeof *out, (int)(number * sizeof *out)) == SQLITE_OK
                  ? out->checksum == checksum_of(out) || blob_malformed(p->err)
                  : db_fail(p->db, p->err);
    p->failed = !ok;
    return ok;
}

static bool may_have(probe *p, uint64_t key) {
    line l;
    if (!probe_open(p) || !read_line(p, line_of(key, p->line_count), &l)) return true;
    for (size_t word = 0; word < COUNT(l.words); word++) {
        if (!(l.words[word] & bit_of(key, word))) return false;
    }
    return true;
}

static bool may_have_words(probe *p, slice text, words_fit fit) {
    if (!probe_open(p)) return true;
    buffer_clear(p->keys);
    words_hash_required(p->keys, text, fit, p->words_version);
    for (size_t i = 0; i < MIN(BUFFER_COUNT(p->keys, uint64_t), WORDS_PROBED_MAX); i++) {
        if (!may_have(p, BUFFER_ITEMS(p->keys, uint64_t)[i])) return false;
    }
    return true;
}

static bool may_have_trace(probe *p, const filter_term *term) {
    return may_have(p, hash_bytes((slice){(const char *)term->id, term->id_size}));
}

static bool may_have_text(probe *p, const filter_term *term) {
    words_fit fit = filter_term_fit(term);
    /* Only pairs of characters rule out a pattern, and the sieve is not worth opening for one that has none. */
    return (fit == WORDS_FIT_ANYWHERE && words_are_plain(term->text)) || may_have_words(p, term->text, fit);
}

/* A number matches however it is written, and the sieve knows it as an integer or a double prints. */
static bool may_have_value(probe *p, const filter_term *term) {
    char scratch[TEXT_NUMBER_MAX];
    if (may_have_text(p, term)) return true;
    if (!term->is_number) return false;
    bool in_range = term->number >= (long double)INT64_MIN && term->number <= (long double)INT64_MAX;
    return (in_range && may_have_words(p, text_from_i64(scratch, (int64_t)term->number), WORDS_FIT_EXACTLY)) ||
           may_have_words(p, text_from_double(scratch, (double)term->number), WORDS_FIT_EXACTLY);
}

static bool may_have_any_trace(probe *p, const filter_term *term) {
    for (size_t i = 0; i < term->trace_count; i++) {
        if (may_have(p, hash_bytes(SLICE_OF_OBJECT(term->traces[i])))) return true;
    }
    return false;
}

static bool may_match_term(probe *p, const filter_term *term) {
    switch (term->field) {
    case TERM_TRACE_ID:
        if (term->test == TEST_AMONG) return may_have_any_trace(p, term);
        return term->test != TEST_EQUAL || may_have_trace(p, term);
    case TERM_ANY:
        return term->id_size == sizeof(span_id) || (term->id_size && may_have_trace(p, term)) || may_have_text(p, term);
    case TERM_WORDS:
    case TERM_TEXT:
    case TERM_ENDPOINT:
    case TERM_EVENT: return may_have_text(p, term);
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE:
    case TERM_RESOURCE_ATTRIBUTE: return may_have_value(p, term);
    case TERM_ISSUE: return p->part->exceptions_max_ns > 0;
    default: return true;
    }
}

static verdict judge_term(void *context, const filter_term *term) {
    return may_match_term(context, term) ? VERDICT_MAYBE : VERDICT_NO;
}

bool part_bloom_may_match(db *d, const part *p, const filter *f, buffer *keys, bool *may_match, error *err) {
    probe asking = {d, p, keys, .err = err};
    if (part_has(p, BLOB_BLOOM) && filter_evaluate(f, judge_term, &asking) == VERDICT_NO) *may_match = false;
    sqlite3_blob_close(asking.blob);
    return !asking.failed && buffer_ok(keys, err);
}

bool part_bloom_verify(db *d, const part *p, error *err) {
    probe all = {d, p, .err = err};
    bool ok = probe_open(&all);
    for (size_t i = 0; ok && i < all.line_count; i++) ok = read_line(&all, i, &(line){0});
    sqlite3_blob_close(all.blob);
    return ok;
}
