#include "cli/record_server/page.h"

#include <stdlib.h>

#include "base/json_writer.h"
#include "base/text.h"

typedef struct {
    size_t id_length, document_length;
    char bytes[]; /* The id, and then the document. */
} candidate;

typedef struct {
    size_t limit;
    slice after; /* The id from the cursor. The page starts after it. */
    char after_bytes[FLATFILE_ID_MAX_BYTES];
    buffer candidates;        /* An array of pointers. Up to two pages are collected, and then cut back to one. */
    size_t bytes;             /* The size of their documents. */
    candidate *first_dropped; /* Neither it nor any later id is on the page. */
} page;

static slice id_of(const candidate *c) { return (slice){c->bytes, c->id_length}; }

static int compare_candidates(const void *a, const void *b) {
    return slice_compare(id_of(*(candidate *const *)a), id_of(*(candidate *const *)b));
}

static void cut_back(page *p) {
    buffer_sort(&p->candidates, sizeof(candidate *), compare_candidates);
    candidate **all = BUFFER_ITEMS(&p->candidates, candidate *);
    size_t count = BUFFER_COUNT(&p->candidates, candidate *);
    while (count > p->limit || p->bytes > LISTING_MAX_BYTES) {
        free(p->first_dropped);
        p->first_dropped = all[--count];
        p->bytes -= p->first_dropped->document_length;
    }
    p->candidates.len = count * sizeof *all;
}

static bool consider(void *context, slice id, slice document, error *err) {
    page *p = context;
    if (slice_compare(id, p->after) <= 0 || (p->first_dropped && slice_compare(id, id_of(p->first_dropped)) > 0))
        return true;
    candidate *c = malloc(sizeof *c + id.len + document.len);
    if (!c || !BUFFER_PUSH(&p->candidates, c)) {
        free(c);
        return error_no_memory(err);
    }
    *c = (candidate){.id_length = id.len, .document_length = document.len};
    memcpy(c->bytes, id.ptr, id.len);
    memcpy(c->bytes + id.len, document.ptr, document.len);
    p->bytes += document.len;
    if (BUFFER_COUNT(&p->candidates, candidate *) > 2 * p->limit || p->bytes > 2 * LISTING_MAX_BYTES) cut_back(p);
    return true;
}

static bool read_parameters(slice query_string, page *p, error *err) {
    for (slice value, key; slice_next(&query_string, '&', &value);) {
        if (!slice_next(&value, '=', &key) || value.len == 0) continue;
        if (slice_equal(key, SLICE("limit"))) {
            if (!text_to_u64(value, &p->limit) || p->limit < 1 || p->limit > LISTING_LIMIT_MAX)
                return error_fail(err, ERR_INVALID, "limit: must be a whole number from 1 to %d", LISTING_LIMIT_MAX);
        } else if (slice_equal(key, SLICE("cursor"))) {
            p->after = (slice){p->after_bytes, value.len / 2};
            if (p->after.len > sizeof p->after_bytes || !text_from_hex(value, p->after_bytes, p->after.len))
                return error_fail(err, ERR_INVALID, "cursor: must be the next_cursor of an earlier page");
        } else { /* Passing over what looks like a filter would give a list that looks filtered. */
            return error_fail(err, ERR_INVALID, "a list takes only the parameters limit and cursor");
        }
    }
    return true;
}

static void write_json(const page *p, buffer *out) {
    candidate *const *all = BUFFER_ITEMS(&p->candidates, candidate *);
    size_t count = BUFFER_COUNT(&p->candidates, candidate *);
    json_writer w = {.out = out};
    jw_object(&w);
    jw_array(jw_key(&w, "records"));
    for (size_t i = 0; i < count; i++) jw_raw(&w, (slice){all[i]->bytes + all[i]->id_length, all[i]->document_length});
    jw_array_end(&w);
    jw_key(&w, "next_cursor");
    if (p->first_dropped && count) {
        jw_hex(&w, id_of(all[count - 1]));
    } else {
        jw_null(&w);
    }
    jw_object_end(&w);
}

bool listing_write(flatfile *store, const char *name, slice query_string, buffer *out, error *err) {
    page p = {.limit = LISTING_LIMIT_DEFAULT};
    bool ok = read_parameters(query_string, &p, err) && flatfile_list(store, name, consider, &p, err);
    if (ok) {
        cut_back(&p);
        write_json(&p, out);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&p.candidates, candidate *); i++)
        free(BUFFER_ITEMS(&p.candidates, candidate *)[i]);
    free(p.first_dropped);
    buffer_free(&p.candidates);
    return ok && buffer_ok(out, err);
}
