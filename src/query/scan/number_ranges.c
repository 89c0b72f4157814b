#include "query/scan/number_ranges.h"

#include <math.h>

/* The positive edges are 0.000001, 0.0000011 and so on up to 9.9e14, below which every integer is a double too. */
#define LOWEST_DECADE (-6)
#define DECADES 21
#define EDGES_PER_DECADE 90
#define POSITIVE_EDGES (DECADES * EDGES_PER_DECADE)
#define EDGES (2 * POSITIVE_EDGES + 1)

/* A bucket's number is that of the edges at or below its numbers. */
#define BUCKETS (EDGES + 1)
#define PAGE_BUCKETS 32
#define PAGES ((BUCKETS + PAGE_BUCKETS - 1) / PAGE_BUCKETS)
/* A key that has had an array for a value has a page of this number. */
#define ARRAY_PAGE PAGES

/* Among all ranges, one differs by this many standard units only once in a hundred times by chance (Kuiper's test). */
#define CHANCE_DIFFERENCE 2.0
/* A range with two ends is harder to read, so it must tell this much better than one with one. */
#define SECOND_END_GAIN 1.1

static double edges[EDGES];

__attribute__((constructor)) static void fill_edges(void) {
    for (int i = 0; i < POSITIVE_EDGES; i++) {
        /* The digits and the power are both exact, so the edge is the double that its decimal is read as. */
        int digits = 10 + i % EDGES_PER_DECADE, exponent = LOWEST_DECADE - 1 + i / EDGES_PER_DECADE;
        double power = 1;
        for (int left = exponent < 0 ? -exponent : exponent; left > 0; left--) power *= 10;
        double edge = exponent < 0 ? digits / power : digits * power;
        edges[POSITIVE_EDGES + 1 + i] = edge;
        edges[POSITIVE_EDGES - 1 - i] = -edge;
    }
}

static size_t bucket_of(double number) {
    const double *first = edges;
    for (size_t count = EDGES; count > 1; count -= count / 2) first += first[count / 2] <= number ? count / 2 : 0;
    return (size_t)(first - edges) + (*first <= number);
}

/* ---- Counting ---- */

typedef struct {
    uint32_t key, page;
} page_name;

void number_ranges_init(number_ranges *r, query *q) {
    r->query = q;
    for (size_t i = 0; i < COUNT(r->workers); i++)
        table_init(&r->workers[i], PAGE_BUCKETS * sizeof(row_counts), q->memory);
}

void number_ranges_free(number_ranges *r) {
    for (size_t i = 0; i < COUNT(r->workers); i++) table_free(&r->workers[i]);
}

/* Reads a value as a comparison in a filter does. */
static bool read_number(value v, double *out) {
    if (v.type == VALUE_STRING) return text_to_double(value_data(v), out);
    if (v.type != VALUE_INT && v.type != VALUE_DOUBLE) return false;
    *out = v.type == VALUE_INT ? (double)v.integer : v.real;
    return !isnan(*out);
}

bool number_ranges_add(number_ranges *r, const census_entry *entry, error *err) {
    size_t bucket = (size_t)ARRAY_PAGE * PAGE_BUCKETS;
    if (entry->value.type != VALUE_ARRAY) {
        double number;
        if (!read_number(entry->value, &number)) return true;
        bucket = bucket_of(number);
    }
    page_name name = {.key = entry->key->number, .page = (uint32_t)(bucket / PAGE_BUCKETS)};
    row_counts *page = table_upsert(&r->workers[entry->worker], SLICE_OF_OBJECT(name), NULL);
    if (!page) return query_no_memory(r->query, err);
    row_counts_add(&page[bucket % PAGE_BUCKETS], entry->rows);
    return true;
}

/* ---- Finding a range ---- */

/* Adds up the workers' buckets of a key. Returns false if it has had an array. */
static bool gather(const number_ranges *r, uint32_t key, row_counts buckets[static PAGES * PAGE_BUCKETS]) {
    for (const table *pages = r->workers; pages < r->workers + COUNT(r->workers); pages++) {
        for (page_name name = {.key = key}; table_count(pages) && name.page <= ARRAY_PAGE; name.page++) {
            const row_counts *page = table_find(pages, SLICE_OF_OBJECT(name));
            if (!page) continue;
            if (name.page == ARRAY_PAGE) return false;
            for (size_t i = 0; i < PAGE_BUCKETS; i++)
                row_counts_add(&buckets[(size_t)name.page * PAGE_BUCKETS + i], page[i]);
        }
    }
    return true;
}

/* The buckets from `first` to before `end`, and by how much their share of the selected numbers is the larger one. */
typedef struct {
    size_t first, end;
    double lead;
} bucket_run;

static void keep_better(bucket_run *best, bucket_run run) {
    if (run.lead > best->lead) *best = run;
}

/* The lead of a run is that of the buckets before its end, less that of those before its start. */
static bucket_run find_run(const row_counts *buckets, row_counts all) {
    bucket_run with_one_end = {0}, with_two_ends = {0};
    row_counts before = {0};
    size_t lowest_at = 0;
    double lowest = 0;
    for (size_t i = 0; i < BUCKETS; i++) {
        double at_start = (double)before.selected / (double)all.selected - (double)before.other / (double)all.other;
        row_counts_add(&before, buckets[i]);
        if (!buckets[i].selected) continue; /* The best run starts and ends with selected rows. */
        double at_end = (double)before.selected / (double)all.selected - (double)before.other / (double)all.other;
        if (at_start < lowest) {
            lowest = at_start;
            lowest_at = i;
        }
        keep_better(&with_one_end, (bucket_run){.first = 0, .end = i + 1, .lead = at_end});
        keep_better(&with_one_end, (bucket_run){.first = i, .end = BUCKETS, .lead = -at_start});
        keep_better(&with_two_ends, (bucket_run){.first = lowest_at, .end = i + 1, .lead = at_end - lowest});
    }
    return with_two_ends.lead > SECOND_END_GAIN * with_one_end.lead ? with_two_ends : with_one_end;
}

bool number_ranges_find(const number_ranges *r, const census_key *key, number_range *out) {
    row_counts buckets[PAGES * PAGE_BUCKETS] = {0}, all = {0};
    if (!gather(r, key->number, buckets)) return false;
    for (size_t i = 0; i < BUCKETS; i++) row_counts_add(&all, buckets[i]);
    if (!all.selected || !all.other) return false;
    bucket_run best = find_run(buckets, all);
    if (best.lead <= CHANCE_DIFFERENCE * sqrt(1 / (double)all.selected + 1 / (double)all.other)) return false;
    *out = (number_range){.from = best.first > 0 ? edges[best.first - 1] : -INFINITY,
                          .to = best.end < BUCKETS ? edges[best.end - 1] : INFINITY};
    for (size_t i = best.first; i < best.end; i++) row_counts_add(&out->rows, buckets[i]);
    return true;
}
