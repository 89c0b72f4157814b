#include "query/pages/contrast.h"

#include <math.h>

/* A value is listed if it has at least one in so many of the selected or of the other rows. */
#define COMMON_SHARE_DIVISOR 100
_Static_assert(COMMON_SHARE_DIVISOR < FREQUENT_SHARE_DIVISOR, "no common value is forgotten");
/* A key with no more values than this is told by those, and not by a range. */
#define FEW_VALUES 20
/* A normal variable is within so many standard deviations of its mean 99% of the time. */
#define CONFIDENCE_Z 2.576

bool contrast_is_common(row_counts rows, row_counts total) {
    if (rows.selected + rows.other < 2) return false;
    return rows.selected * COMMON_SHARE_DIVISOR >= total.selected || rows.other * COMMON_SHARE_DIVISOR >= total.other;
}

/* ---- Scores ---- */

typedef struct {
    double share, low, high;
} share_interval;

/* Wilson's interval, which unlike the normal approximation holds for few rows and for shares near 0 or 1. */
static share_interval interval_of(uint64_t part, uint64_t all) {
    double n = (double)all, share = (double)part / n, spread = CONFIDENCE_Z * CONFIDENCE_Z / n;
    double middle = (share + spread / 2) / (1 + spread);
    double radius = sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread);
    return (share_interval){.share = share, .low = middle - radius, .high = middle + radius};
}

/* The lower end of Newcombe's interval for the difference of two shares, or 0 if that is negative. */
static double least_difference(share_interval larger, share_interval smaller) {
    double doubt = hypot(larger.share - larger.low, smaller.high - smaller.share);
    return fmax(larger.share - smaller.share - doubt, 0);
}

static void set_score(contrast_value *v, row_counts total) {
    share_interval selected = interval_of(v->rows.selected, total.selected);
    share_interval other = interval_of(v->rows.other, total.other);
    v->selected_share = selected.share;
    v->other_share = other.share;
    v->score = selected.share > other.share ? least_difference(selected, other) : least_difference(other, selected) / 2;
}

static double plain_difference(const contrast_value *v) {
    double difference = v->selected_share - v->other_share;
    return difference > 0 ? difference : -difference / 2;
}

int contrast_compare(const contrast_value *a, const contrast_value *b) {
    int order = COMPARE(b->score, a->score);
    return order ? order : COMPARE(plain_difference(b), plain_difference(a));
}

/* ---- Ranking ---- */

typedef struct {
    row_counts total;
    contrast_value *best;
    size_t count;
} ranking;

static bool precedes(const contrast_value *a, const contrast_value *b) {
    int order = contrast_compare(a, b);
    if (!order) order = COMPARE(a->kind == CONTRAST_ABSENCE, b->kind == CONTRAST_ABSENCE);
    return (order ? order : slice_compare(a->text, b->text)) < 0;
}

static void offer(ranking *r, contrast_value v) {
    if (!contrast_is_common(v.rows, r->total)) return;
    set_score(&v, r->total);
    if (v.selected_share == v.other_share) return;
    if (v.kind == CONTRAST_RANGE && r->count && v.score <= r->best->score) return;
    size_t place = r->count;
    while (place > 0 && precedes(&v, &r->best[place - 1])) place--;
    if (place == CONTRAST_VALUES_MAX) return;
    r->count = MIN(r->count + 1, CONTRAST_VALUES_MAX);
    memmove(r->best + place + 1, r->best + place, (r->count - 1 - place) * sizeof v);
    r->best[place] = v;
}

size_t contrast_rank(const contrast_counts *counts, contrast_value best[static CONTRAST_VALUES_MAX]) {
    row_counts total = counts->total;
    if (!total.selected || !total.other) return 0;
    ranking r = {.total = total, .best = best};
    for (size_t i = 0; i < counts->values.count; i++) {
        const frequent_value *v = counts->values.items[i];
        offer(&r, (contrast_value){.kind = CONTRAST_VALUE, .text = v->text, .rows = v->rows});
    }
    row_counts without = {.selected = total.selected - MIN(counts->key->rows.selected, total.selected),
                          .other = total.other - MIN(counts->key->rows.other, total.other)};
    if (contrast_is_common(counts->key->rows, total))
        offer(&r, (contrast_value){.kind = CONTRAST_ABSENCE, .text = SLICE(""), .rows = without});

    number_range range;
    bool has_many = counts->values.count > FEW_VALUES || !counts->values.is_complete;
    if (has_many && number_ranges_find(counts->ranges, counts->key, &range)) {
        offer(&r,
              (contrast_value){
                  .kind = CONTRAST_RANGE, .text = SLICE(""), .from = range.from, .to = range.to, .rows = range.rows});
    }
    return r.count;
}

/* ---- Describing ---- */

/* Writes a term, or only what follows its colon if the key is empty. */
static void write_comparison(buffer *out, slice key, const char *sign, double bound) {
    char number[TEXT_NUMBER_MAX];
    buffer_append(out, key);
    if (key.len) buffer_byte(out, ':');
    buffer_text(out, sign);
    buffer_append(out, text_from_double(number, bound));
}

static void write_range(buffer *out, slice key, const contrast_value *v) {
    if (isfinite(v->from)) write_comparison(out, key, ">=", v->from);
    if (isfinite(v->from) && isfinite(v->to)) buffer_byte(out, ' ');
    if (isfinite(v->to)) write_comparison(out, key, "<", v->to);
}

static void write_filter(buffer *out, slice key, const contrast_value *v) {
    bool has_two_terms = v->kind == CONTRAST_RANGE && isfinite(v->from) && isfinite(v->to);
    switch (v->kind) {
    case CONTRAST_VALUE:
        buffer_append(out, key);
        buffer_byte(out, ':');
        filter_write_quoted(out, v->text);
        break;
    case CONTRAST_ABSENCE:
        buffer_byte(out, '-');
        buffer_append(out, key);
        buffer_text(out, ":*");
        break;
    case CONTRAST_RANGE:
        if (has_two_terms) buffer_byte(out, '(');
        write_range(out, key, v);
        if (has_two_terms) buffer_byte(out, ')');
        break;
    }
}

bool contrast_describe(query *q, slice key, contrast_value *v, error *err) {
    buffer both = {.account = q->memory};
    write_filter(&both, key, v);
    size_t filter_length = both.len;
    if (v->kind == CONTRAST_RANGE) {
        write_range(&both, SLICE(""), v);
    } else {
        buffer_append(&both, v->text);
    }
    slice kept = buffer_slice(&both);
    bool ok = !both.failed && arena_keep(&q->results, &kept);
    buffer_free(&both);
    if (!ok) return query_no_memory(q, err);
    v->filter = slice_head(kept, filter_length);
    v->text = slice_tail(kept, filter_length);
    return true;
}
