#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"

#define QUOTED_MAX 64

typedef struct {
    slice name;
    int64_t size;
} unit;

static const unit duration_units[] = {
    {SLICE_INIT("d"), DAY_NS},
    {SLICE_INIT("h"), HOUR_NS},
    {SLICE_INIT("m"), MINUTE_NS},
    {SLICE_INIT("s"), SECOND_NS},
    {SLICE_INIT("ms"), MILLISECOND_NS},
    {SLICE_INIT("us"), MICROSECOND_NS},
    {SLICE_INIT("ns"), 1},
    {SLICE_INIT("\u00B5s"), MICROSECOND_NS}, /* The micro sign, and the Greek letter that looks the same. */
    {SLICE_INIT("\u03BCs"), MICROSECOND_NS},
    {SLICE_INIT("w"), 7 * DAY_NS},
};

static bool is_numeric(char c) { return ascii_is_digit(c) || c == '.'; }

static slice take_while(slice *text, bool (*test)(char), bool wanted) {
    size_t length = 0;
    while (length < text->len && test(text->ptr[length]) == wanted) length++;
    slice taken = slice_head(*text, length);
    *text = slice_tail(*text, length);
    return taken;
}

/* Multiplies a decimal `number` by `factor`, and rounds down. It works in integers, since a double cannot hold a time
 * in nanoseconds. */
static bool scale(slice number, int64_t factor, int64_t *out) {
    slice whole = take_while(&number, ascii_is_digit, true), fraction = slice_tail(number, 1);
    uint64_t units = 0;
    if (whole.len + fraction.len == 0 || (whole.len && !text_to_u64(whole, &units))) return false;
    unsigned __int128 numerator = 0, denominator = 1;
    for (size_t i = 0; i < fraction.len; i++) {
        if (!ascii_is_digit(fraction.ptr[i])) return false;
        if (i >= 18) continue;
        numerator = numerator * 10 + (unsigned)(fraction.ptr[i] - '0');
        denominator *= 10;
    }
    unsigned __int128 total = (unsigned __int128)units * (uint64_t)factor + numerator * (uint64_t)factor / denominator;
    *out = (int64_t)total;
    return total <= INT64_MAX;
}

bool units_parse_size(slice text, size_t *bytes, error *err) {
    slice suffix = slice_trim(text), number = take_while(&suffix, is_numeric, true);
    suffix = slice_trim(suffix);
    static const char prefixes[] = {'k', 'm', 'g', 't'};
    const char *prefix = suffix.len ? memchr(prefixes, ascii_lower(suffix.ptr[0]), sizeof prefixes) : NULL;
    if (prefix) suffix = slice_tail(suffix, 1);
    bool known = suffix.len == 0 || slice_equal_nocase(suffix, SLICE("b")) ||
                 (prefix && slice_equal_nocase(suffix, SLICE("ib")));
    int64_t size;
    if (!known || !scale(number, prefix ? INT64_C(1024) << 10 * (prefix - prefixes) : 1, &size)) {
        return error_fail(err, ERR_INVALID, "'%.*s' is not a size such as 512MB or 2GB",
                          SLICE_ARGS(slice_head(text, QUOTED_MAX)));
    }
    *bytes = (size_t)size;
    return true;
}

static bool parse_duration(slice text, int64_t *total) {
    *total = 0;
    if (slice_equal(text, SLICE("0"))) return true;
    do {
        slice number = take_while(&text, is_numeric, true), name = take_while(&text, is_numeric, false);
        size_t i = 0;
        while (i < COUNT(duration_units) && !slice_equal(name, duration_units[i].name)) i++;
        int64_t part;
        if (i == COUNT(duration_units) || !scale(number, duration_units[i].size, &part) ||
            __builtin_add_overflow(*total, part, total))
            return false;
    } while (text.len);
    return true;
}

bool units_parse_duration(slice text, int64_t *duration_ns, error *err) {
    if (!parse_duration(slice_trim(text), duration_ns))
        return error_fail(err, ERR_INVALID, "'%.*s' is not a duration such as 500ms, 15m or 30d",
                          SLICE_ARGS(slice_head(text, QUOTED_MAX)));
    return true;
}

/* Takes `digits` digits, and then one of the `separators` unless there are none. */
static bool take_field(slice *text, size_t digits, const char *separators, int *out) {
    uint64_t value;
    if (text->len < digits || !text_to_u64(slice_head(*text, digits), &value)) return false;
    *out = (int)value;
    *text = slice_tail(*text, digits);
    if (!*separators) return true;
    bool separated = text->len && text->ptr[0] && strchr(separators, text->ptr[0]);
    *text = slice_tail(*text, 1);
    return separated;
}

static bool parse_zone(slice text, int *offset_s) {
    *offset_s = 0;
    if (slice_equal_nocase(text, SLICE("z"))) return true;
    /* In a URL an unescaped "+" arrives as a space. */
    if (text.len != 6 || (text.ptr[0] != '+' && text.ptr[0] != '-' && text.ptr[0] != ' ')) return false;
    int sign = text.ptr[0] == '-' ? -1 : 1, hours, minutes;
    text = slice_tail(text, 1);
    if (!take_field(&text, 2, ":", &hours) || !take_field(&text, 2, "", &minutes)) return false;
    *offset_s = sign * (hours * 3600 + minutes * 60);
    return hours < 24 && minutes < 60;
}

static int64_t clamp_time(__int128 time_ns) { return (int64_t)CLAMP(time_ns, 0, INT64_MAX); }

static bool parse_rfc3339(slice text, int64_t *time_ns) {
    struct tm t = {0};
    int second, offset_s;
    if (!take_field(&text, 4, "-", &t.tm_year) || !take_field(&text, 2, "-", &t.tm_mon) ||
        !take_field(&text, 2, "Tt ", &t.tm_mday) || !take_field(&text, 2, ":", &t.tm_hour) ||
        !take_field(&text, 2, ":", &t.tm_min) || !take_field(&text, 2, "", &second) || second > 60)
        return false;
    int64_t fraction_ns = 0;
    if (slice_starts_with(text, SLICE(".")) && !scale(take_while(&text, is_numeric, true), SECOND_NS, &fraction_ns))
        return false;
    if (!parse_zone(text, &offset_s)) return false;

    t.tm_year -= 1900;
    t.tm_mon -= 1;
    struct tm normal = t;
    time_t minute_s = timegm(&normal);
    *time_ns = clamp_time((__int128)(minute_s + second - offset_s) * SECOND_NS + fraction_ns);
    /* timegm turns 30 February into a day in March. */
    return normal.tm_mon == t.tm_mon && normal.tm_mday == t.tm_mday && normal.tm_hour == t.tm_hour;
}

static bool parse_time(slice text, int64_t now_ns, int64_t *time_ns) {
    if (slice_starts_with(text, SLICE("now"))) {
        int64_t offset_ns = 0;
        char sign = text.len > 3 ? text.ptr[3] : '+';
        if (sign != '-' && sign != '+' && sign != ' ') return false;
        if (text.len > 3 && !parse_duration(slice_tail(text, 4), &offset_ns)) return false;
        *time_ns = clamp_time((__int128)now_ns + (sign == '-' ? -offset_ns : offset_ns));
        return true;
    }
    slice rest = text;
    slice number = take_while(&rest, is_numeric, true);
    if (rest.len) return parse_rfc3339(text, time_ns);
    if (scale(number, SECOND_NS, time_ns)) return true;
    /* 9999999999 is a usual way to say "for ever". */
    int64_t seconds;
    *time_ns = INT64_MAX;
    return scale(number, 1, &seconds);
}

/* Says what a number was probably meant as, if that is not Unix seconds. Otherwise it returns NULL. */
static const char *likelier_meaning(slice text) {
    slice rest = text;
    slice number = take_while(&rest, is_numeric, true);
    int64_t whole;
    if (rest.len || !scale(number, 1, &whole)) return NULL;
    if (whole >= INT64_C(100000000000)) return "milliseconds, or a date and a time";
    /* People write dates as 2026, 2026.01, 202601 or 20260131. A number with more decimals comes from a program. */
    slice digits = take_while(&number, ascii_is_digit, true);
    bool is_date_long = (digits.len == 4 || digits.len == 6 || digits.len == 8) && number.len <= strlen(".01");
    bool has_century = slice_starts_with(digits, SLICE("19")) || slice_starts_with(digits, SLICE("20"));
    return is_date_long && has_century ? "a year or a date" : NULL;
}

bool units_parse_time(slice text, int64_t now_ns, int64_t *time_ns, error *err) {
    const char *meaning = likelier_meaning(slice_trim(text));
    if (meaning) {
        return error_fail(err, ERR_INVALID,
                          "'%.*s' looks like %s, but a number is Unix seconds; write a time such as "
                          "2026-01-31T12:00:00Z or now-15m",
                          SLICE_ARGS(slice_head(text, QUOTED_MAX)), meaning);
    }
    if (!parse_time(slice_trim(text), now_ns, time_ns))
        return error_fail(err, ERR_INVALID,
                          "'%.*s' is not a time such as 2026-01-31T12:00:00Z, Unix seconds or now-15m",
                          SLICE_ARGS(slice_head(text, QUOTED_MAX)));
    return true;
}

const char *units_format_size(char text[static UNITS_TEXT_MAX], size_t bytes) {
    static const char *const names[] = {"B", "KB", "MB", "GB", "TB"};
    double size = (double)bytes;
    size_t i = 0;
    for (; size >= 1024 && i + 1 < COUNT(names); i++) size /= 1024;
    snprintf(text, UNITS_TEXT_MAX, "%.*f%s", size == (double)(size_t)size ? 0 : 1, size, names[i]);
    return text;
}

const char *units_format_duration(char text[static UNITS_TEXT_MAX], int64_t duration_ns) {
    const unit *largest = duration_units;
    while (duration_ns % largest->size) largest++; /* This ends at "ns" at the latest. */
    snprintf(text, UNITS_TEXT_MAX, "%" PRId64 "%s", duration_ns / largest->size, duration_ns ? largest->name.ptr : "s");
    return text;
}

const char *units_format_time(char text[static UNITS_TEXT_MAX], int64_t time_ns) {
    time_t seconds = time_ns / SECOND_NS;
    struct tm t;
    size_t length = strftime(text, UNITS_TEXT_MAX, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &t));
    int fraction = (int)(time_ns % SECOND_NS), digits = 9;
    for (; digits && fraction % 1000 == 0; digits -= 3) fraction /= 1000;
    snprintf(text + length, UNITS_TEXT_MAX - length, "%s%.*dZ", digits ? "." : "", digits, fraction);
    return text;
}

bool units_parse_count(slice text, uint64_t max, uint64_t *count, error *err) {
    const char *const suffixes = "kmb",
                      *suffix = text.len ? strchr(suffixes, ascii_lower(text.ptr[text.len - 1])) : NULL;
    double value = 0;
    bool ok = text_to_double(slice_head(text, text.len - (suffix != NULL)), &value);
    if (suffix) value *= pow(1000, (double)(suffix - suffixes + 1));
    if (!ok || value < 1 || value > (double)max || fabs(value - round(value)) > 1e-3) {
        return error_fail(err, ERR_INVALID, "\"%.*s\" is not a whole number from 1 to %" PRIu64 "%s", SLICE_ARGS(text),
                          max, max > 1000000 ? ", such as 5000, 20k or 100M" : "");
    }
    *count = (uint64_t)round(value);
    return true;
}
