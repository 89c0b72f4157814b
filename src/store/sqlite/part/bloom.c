#include "store/sqlite/part/bloom.h"

#include <stdlib.h>

#include "store/sqlite/part/blob.h"

/* With this many, about one in 700 of the keys that were not added passes. */
#define KEYS_PER_LINE 16
/* Looking up more words of a phrase would rule out little more. */
#define WORDS_PROBED_MAX 8

/* A key sets one bit in each word of one line. Lines are read one at a time, so each has its own checksum. */
typedef struct {
    uint32_t words[8];
    uint32_t checksum;
} line;
_Static_assert(sizeof(line) == 36, "lines are stored as they lie in memory");

static size_t line_of(uint64_t key, size_t line_count) { return (size_t)((key >> 32) * line_count >> 32); }
static uint32_t checksum_of(const line *l) { return (uint32_t)hash_bytes(SLICE_OF_OBJECT(l->words)); }

static uint32_t bit_of(uint64_t key, size_t word) {
    return UINT32_C(1) << (key * UINT64_C(0x9E3779B97F4A7C15) >> (24 + 5 * word) & 31);
}

/* ---- Building ---- */

/* Counts the distinct keys by the bits that they set in a table, which gives a little too few where they collide.
 * Returns false if there is no memory. */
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

/* ---- Reading lines ---- */

typedef struct {
    db *db;
    const part *part;
    sqlite3_blob *blob; /* It is NULL until the reader has been opened. */
    size_t line_count;
    unsigned words_version;
} line_reader;

/* The caller closes `r->blob`, even if this fails. */
static bool open_lines(line_reader *r, error *err) {
    if (!blob_open(r->db, r->part->id, BLOB_BLOOM, &r->blob, err)) return false;
    size_t size = (size_t)sqlite3_blob_bytes(r->blob), after_lines = size % sizeof(line);
    r->line_count = size / sizeof(line);
    if (r->line_count == 0 || after_lines > 1) return blob_malformed(err);
    /* A byte after the lines has the version of the tokens, unless that is 1. */
    r->words_version = 1;
    if (after_lines == 0) return true;
    uint8_t version;
    if (sqlite3_blob_read(r->blob, &version, 1, (int)size - 1) != SQLITE_OK) return db_fail(r->db, err);
    if (version != WORDS_VERSION) return blob_malformed(err);
    r->words_version = version;
    return true;
}

static bool read_line(const line_reader *r, size_t number, line *out, error *err) {
    if (sqlite3_blob_read(r->blob, out, sizeof *out, (int)(number * sizeof *out)) != SQLITE_OK)
        return db_fail(r->db, err);
    if (out->checksum != checksum_of(out)) return blob_malformed(err);
    return true;
}

bool part_bloom_verify(db *d, const part *p, error *err) {
    assert(part_has(p, BLOB_BLOOM));
    line_reader r = {.db = d, .part = p};
    bool ok = open_lines(&r, err);
    for (size_t i = 0; ok && i < r.line_count; i++) ok = read_line(&r, i, &(line){0}, err);
    sqlite3_blob_close(r.blob);
    return ok;
}

/* ---- Searching ---- */

/* One filter's search of one part. Once it has failed, every key counts as present. */
typedef struct {
    line_reader lines; /* It is opened when it is first needed. */
    filter_subject subject;
    buffer *keys;
    bool failed;
    error *err;
} probe;

static bool ensure_open(probe *p) {
    if (!p->lines.blob && !p->failed) p->failed = !open_lines(&p->lines, p->err);
    return !p->failed;
}

static bool may_have_key(probe *p, uint64_t key) {
    if (!ensure_open(p)) return true;
    line l;
    p->failed = !read_line(&p->lines, line_of(key, p->lines.line_count), &l, p->err);
    if (p->failed) return true;
    for (size_t word = 0; word < COUNT(l.words); word++) {
        if (!(l.words[word] & bit_of(key, word))) return false;
    }
    return true;
}

static bool may_have_phrase(probe *p, index_phrase phrase) {
    /* Only pairs of characters rule out a pattern, and the filter is not worth opening for one that has none. */
    if (phrase.fit == WORDS_FIT_ANYWHERE && words_are_plain(phrase.text)) return true;
    if (!ensure_open(p)) return true;
    buffer_clear(p->keys);
    words_hash_required(p->keys, phrase.text, phrase.fit, p->lines.words_version);
    for (size_t i = 0; i < MIN(BUFFER_COUNT(p->keys, uint64_t), WORDS_PROBED_MAX); i++) {
        if (!may_have_key(p, BUFFER_ITEMS(p->keys, uint64_t)[i])) return false;
    }
    return true;
}

static verdict evaluate_term(void *context, const filter_term *term) {
    probe *p = context;
    if (term->field == TERM_ISSUE) return p->lines.part->exceptions_max_ns > 0 ? VERDICT_MAYBE : VERDICT_NO;
    index_lookup lookup;
    index_lookup_init(&lookup, term, p->subject);
    if (lookup.scope == INDEX_IN_NOTHING) return VERDICT_MAYBE; /* The one filter covers every other scope. */
    for (size_t i = 0; i < lookup.trace_count; i++) {
        if (may_have_key(p, index_trace_key(&lookup.traces[i]))) return VERDICT_MAYBE;
    }
    for (size_t i = 0; i < lookup.phrase_count; i++) {
        if (may_have_phrase(p, lookup.phrases[i])) return VERDICT_MAYBE;
    }
    return VERDICT_NO;
}

bool part_bloom_may_match(db *d, const part *p, const filter *f, buffer *scratch, bool *may_match, error *err) {
    *may_match = true;
    if (!part_has(p, BLOB_BLOOM) || !f->root) return true;
    probe search = {.lines = {.db = d, .part = p}, .subject = f->subject, .keys = scratch, .err = err};
    db_lock(d);
    verdict result = filter_evaluate(f, evaluate_term, &search);
    sqlite3_blob_close(search.lines.blob);
    db_unlock(d);
    if (search.failed || !buffer_ok(scratch, err)) return false;
    *may_match = result != VERDICT_NO;
    return true;
}
