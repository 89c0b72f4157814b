#include "scans/figures.h"

#include <stdarg.h>

#include "check/check.h"

bool figures_add(json_t *figures, double number, const char *label_format, ...) {
    char label[FIGURES_LABEL_MAX];
    va_list args;
    va_start(args, label_format);
    vsnprintf(label, sizeof label, label_format, args);
    va_end(args);
    double sum = json_object_get(figures, label) ? results_get(figures, label) + number : number;
    return json_object_set_new_nocheck(figures, label, isfinite(sum) ? json_real(sum) : json_null()) == 0;
}

static bool check_listed(const json_t *got, const json_t *want, double tolerance, error *why) {
    const char *label;
    json_t *unused;
    json_object_foreach((json_t *)got, label, unused) {
        double number = results_get(got, label), wanted = results_get(want, label);
        if (isnan(wanted)) return check_wrong(why, "\"%s\" should not be there", label);
        if (fabs(number - wanted) <= tolerance * wanted) continue;
        return check_wrong(why, "\"%s\" is %.12g, not %.12g", label, number, wanted);
    }
    return true;
}

/* Fails if `got` lacks a label whose number is above `least`. */
static bool check_missing(const json_t *got, const json_t *want, double least, error *why) {
    const char *label;
    json_t *number;
    json_object_foreach((json_t *)want, label, number) {
        if (json_number_value(number) > least && !json_object_get(got, label))
            return check_wrong(why, "\"%s\" is missing", label);
    }
    return true;
}

bool figures_check_all(const json_t *got, const json_t *want, double tolerance, error *why) {
    return check_listed(got, want, tolerance, why) && check_missing(got, want, -INFINITY, why);
}

bool figures_check_top(const json_t *got, const json_t *want, size_t count, error *why) {
    if (!check_listed(got, want, FIGURES_ROUNDING, why)) return false;
    size_t wanted = MIN(count, json_object_size(want));
    if (json_object_size(got) != wanted)
        return check_wrong(why, "the list has %zu entries, not %zu", json_object_size(got), wanted);
    double least = INFINITY;
    const char *label;
    json_t *unused;
    json_object_foreach((json_t *)got, label, unused) {
        if (results_get(want, label) > least) return check_wrong(why, "\"%s\" is out of order", label);
        least = results_get(want, label);
    }
    return check_missing(got, want, least, why);
}
