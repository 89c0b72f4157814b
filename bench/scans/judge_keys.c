#include "scans/judge_keys.h"

#include "check/check.h"
#include "scans/figures.h"

/* A comparison lists a value only if it is in this many rows, and in this share of one side. */
#define LISTED_ROWS_MIN 2
#define LISTED_SHARE_MIN 0.01

static bool check_facet(const json_t *facet, const json_t *want, error *why) {
    const json_t *values = json_object_get(facet, "values");
    json_t *got = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        if (!figures_add(got, results_get(value, "count"), "%s", results_text(value, "value")))
            ok = error_no_memory(why);
    }
    ok = ok && figures_check_top(got, want, QUESTION_TOP, why);
    json_decref(got);
    return ok;
}

/* Returns the counts of the values of the key that an entry of the reply names, or NULL if no row has that key. */
static const json_t *values_of(const json_t *keys, const json_t *entry) {
    const char *key = results_text(entry, "key");
    if (slice_starts_with(slice_of(key), SLICE("resource."))) key += strlen("resource.");
    return json_object_get(keys, key);
}

static bool has_key(const json_t *entries, const char *key) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (strcmp(results_text(json_array_get(entries, i), "key"), key) == 0) return true;
    }
    return false;
}

bool judge_facets(const truth *want, const json_t *reply, error *why) {
    const json_t *facets = json_object_get(reply, "facets");
    if (!has_key(facets, "service")) return check_wrong(why, "the facet of the service is missing");
    for (size_t i = 0; i < json_array_size(facets); i++) {
        const json_t *facet = json_array_get(facets, i);
        if (!check_facet(facet, values_of(want->values, facet), why))
            return error_wrap(why, "%s", results_text(facet, "key"));
    }
    return check_count(reply, "total", want->total, why);
}

/* The counts of one key's values in the selection, or in the other rows. */
typedef struct {
    const json_t *counts;
    uint64_t rows;
} side;

/* Returns how many of the side's rows have the value, or lack the key if `value` is NULL. */
static uint64_t count_of(side s, const char *value) {
    if (value) return (uint64_t)json_number_value(json_object_get(s.counts, value));
    uint64_t lacking = s.rows;
    const char *each;
    json_t *count;
    json_object_foreach((json_t *)s.counts, each, count) lacking -= (uint64_t)json_number_value(count);
    return lacking;
}

static double share_of(side s, const char *value) { return (double)count_of(s, value) / (double)s.rows; }

static bool is_worth_listing(side selected, side other, const char *value) {
    double selected_share = share_of(selected, value), other_share = share_of(other, value);
    if (value && strcmp(value, TRUTH_ANY_TAG) == 0) return false;
    return islessgreater(selected_share, other_share) && fmax(selected_share, other_share) >= LISTED_SHARE_MIN &&
           count_of(selected, value) + count_of(other, value) >= LISTED_ROWS_MIN;
}

static bool check_value(const json_t *entry, side selected, side other, error *why) {
    const char *value = json_string_value(json_object_get(entry, "value"));
    bool right = check_count(entry, "selected", count_of(selected, value), why) &&
                 check_count(entry, "other", count_of(other, value), why) &&
                 check_number(entry, "selected_share", share_of(selected, value), why) &&
                 check_number(entry, "other_share", share_of(other, value), why);
    if (right && !is_worth_listing(selected, other, value)) right = check_wrong(why, "it should not be there");
    if (!right) return error_wrap(why, "%s", value ? value : "absent");
    return true;
}

/* Counts a key's values that are worth listing, and the lack of the key if that is. */
static size_t count_worth_listing(side selected, side other) {
    size_t count = is_worth_listing(selected, other, NULL);
    const char *value;
    json_t *unused;
    json_object_foreach((json_t *)selected.counts, value, unused) count += is_worth_listing(selected, other, value);
    json_object_foreach((json_t *)other.counts, value, unused) {
        count += !json_object_get(selected.counts, value) && is_worth_listing(selected, other, value);
    }
    return count;
}

static bool check_compared_key(const truth *want, const json_t *entry, error *why) {
    side selected = {values_of(want->values, entry), want->total};
    side other = {values_of(want->other_values, entry), want->others};
    const json_t *values = json_object_get(entry, "values");
    for (size_t i = 0; i < json_array_size(values); i++) {
        if (!check_value(json_array_get(values, i), selected, other, why)) return false;
    }
    size_t wanted = MIN(count_worth_listing(selected, other), QUESTION_TOP);
    if (json_array_size(values) == wanted) return true;
    return check_wrong(why, "it has %zu values, not %zu", json_array_size(values), wanted);
}

bool judge_comparison(const truth *want, const json_t *reply, error *why) {
    if (!check_count(reply, "selected", want->total, why) || !check_count(reply, "other", want->others, why))
        return false;
    const json_t *keys = json_object_get(reply, "keys");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_t *entry = json_array_get(keys, i);
        if (!check_compared_key(want, entry, why)) return error_wrap(why, "%s", results_text(entry, "key"));
        if (i && results_get(entry, "score") > results_get(json_array_get(keys, i - 1), "score"))
            return check_wrong(why, "%s is out of order", results_text(entry, "key"));
    }
    const char *key;
    json_t *counts;
    json_object_foreach(want->other_values, key, counts) {
        side selected = {json_object_get(want->values, key), want->total}, other = {counts, want->others};
        if (count_worth_listing(selected, other) && !has_key(keys, key)) return check_wrong(why, "%s is missing", key);
    }
    return true;
}
