/* Each function takes its part off the text, and may leave the text anywhere if it fails. The forms:
 *
 *     2026-01-31T12:00:00.123+01:00     2026/01/31 12:00:00           20260131T120000Z
 *     31/Jan/2026:12:00:00 +0100        Sat, 31 Jan 2026 12:00:00 GMT 31.01.2026 12:00:00,123
 *     Jan 31 12:00:00                   Sat Jan 31 12:00:00 UTC 2026  Jan 31, 2026 1:00:00 PM
 *     01/31/2026 12:00                  01/31/26 12:00
 *     2026年1月31日 12:00:00             2026. 1. 31. 오후 12:00:00 */
#include "codec/lines/timestamp.h"

#include "base/lanes.h"
#include "base/scanning.h"
#include "base/text.h"

#define FRACTION_DIGITS 9
#define OFFSET_MAX_HOURS 14
#define NAME_BYTES sizeof "september"
#define VAGUE 1 /* In place of an offset in minutes. */

/* Takes all the digits that are there, which must be from `fewest` to `most`. */
static inline bool take_number(slice *text, size_t fewest, size_t most, int *out) {
    size_t length = 0;
    int number = 0;
    for (; length < text->len && ascii_is_digit(text->ptr[length]); length++) {
        if (length == most) return false;
        number = number * 10 + (text->ptr[length] - '0');
    }
    if (length < fewest) return false;
    *out = number;
    take_bytes(text, length);
    return true;
}

/* A name in full or by its first three letters. Gives its number from 1. */
static inline bool take_named(slice *text, const char (*names)[NAME_BYTES], size_t count, int *out) {
    if (text->len < 3) return false;
    const char start[] = {ascii_lower(text->ptr[0]), ascii_lower(text->ptr[1]), ascii_lower(text->ptr[2])};
    size_t i = 0;
    while (i < count && memcmp(names[i], start, sizeof start) != 0) i++;
    if (i == count) return false;
    slice rest = *text, word = take_all(&rest, ascii_is_letter);
    if (word.len > 3 && !slice_equal_nocase(word, slice_head(slice_of(names[i]), word.len))) return false;
    *out = (int)i + 1;
    *text = rest;
    return true;
}

static bool take_month(slice *text, int *month) {
    static const char names[][NAME_BYTES] = {"january", "february", "march",     "april",   "may",      "june",
                                             "july",    "august",   "september", "october", "november", "december"};
    return take_named(text, names, COUNT(names), month);
}

static void skip_weekday(slice *text) {
    static const char names[][NAME_BYTES] = {"monday", "tuesday",  "wednesday", "thursday",
                                             "friday", "saturday", "sunday"};
    if (!take_named(text, names, COUNT(names), &(int){0})) return;
    take_any(text, ",");
    take_spaces(text);
}

static int billionths(slice digits) {
    static const int scales[FRACTION_DIGITS + 1] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    digits = slice_head(digits, FRACTION_DIGITS);
    int value = 0;
    for (size_t i = 0; i < digits.len; i++) value = value * 10 + (digits.ptr[i] - '0');
    return value * scales[digits.len];
}

static void take_fraction(slice *text, timestamp *t) {
    slice rest = *text;
    bool after_colon = next_is_one_of(rest, ":");
    slice digits = take_any(&rest, ".,:") ? take_all(&rest, ascii_is_digit) : SLICE("");
    if (digits.len == 0 || (after_colon && digits.len != 3)) return;
    t->fraction_ns = billionths(digits);
    *text = rest;
}

static void set_half_of_day(timestamp *t, bool is_pm) { t->hour = t->hour % 12 + (is_pm ? 12 : 0); }

static void take_half_of_day(slice *text, timestamp *t) {
    slice rest = *text;
    take_spaces(&rest);
    if (!next_is_one_of(rest, "APap")) return;
    slice word = take_all(&rest, ascii_is_alphanumeric);
    bool is_pm = slice_equal_nocase(word, SLICE("pm"));
    if ((!is_pm && !slice_equal_nocase(word, SLICE("am"))) || t->hour > 12) return;
    set_half_of_day(t, is_pm);
    *text = rest;
}

static bool take_clock(slice *text, timestamp *t) {
    if (!take_number(text, 1, 2, &t->hour) || !take_any(text, ":") || !take_number(text, 2, 2, &t->minute))
        return false;
    slice rest = *text;
    /* structlog used to put a dot before the seconds. */
    if (take_any(&rest, ":.") && take_number(&rest, 2, 2, &t->second)) {
        *text = rest;
        take_fraction(text, t);
    }
    take_half_of_day(text, t);
    return true;
}

/* `allows_bare_hours` allows +02. After a space, that would as likely be the start of the message. */
static bool take_offset(slice *text, bool allows_bare_hours, int *offset_s) {
    slice rest = *text;
    int sign = next_is_one_of(rest, "-") ? -1 : 1, hours, minutes = 0;
    if (!take_any(&rest, "+-")) return false;
    if (take_number(&rest, 4, 4, &hours)) {
        minutes = hours % 100;
        hours /= 100;
    } else if (!take_number(&rest, allows_bare_hours ? 1 : 2, 2, &hours)) {
        return false;
    } else {
        slice after = rest;
        bool has_minutes = take_any(&after, ":") && take_number(&after, 2, 2, &minutes);
        if (has_minutes) rest = after;
        if (!has_minutes && !allows_bare_hours) return false;
    }
    if (hours > OFFSET_MAX_HOURS || minutes > 45 || minutes % 15) return false;
    *offset_s = sign * (hours * 3600 + minutes * 60);
    *text = rest;
    return true;
}

bool timestamp_parse_offset(slice text, int *offset_s) { return take_offset(&text, true, offset_s) && text.len == 0; }

static bool take_zone_name(slice *text, int *minutes) {
    static const struct {
        char name[5];
        int16_t minutes;
    } zones[] = {
        {"UTC", 0},     {"GMT", 0},     {"WET", 0},     {"WEST", 60},   {"CET", 60},    {"CEST", 120},  {"EET", 120},
        {"EEST", 180},  {"MSK", 180},   {"SAST", 120},  {"HKT", 480},   {"SGT", 480},   {"JST", 540},   {"KST", 540},
        {"AWST", 480},  {"ACST", 570},  {"ACDT", 630},  {"AEST", 600},  {"AEDT", 660},  {"NZST", 720},  {"NZDT", 780},
        {"EST", -300},  {"EDT", -240},  {"CDT", -300},  {"MST", -420},  {"MDT", -360},  {"PST", -480},  {"PDT", -420},
        {"HST", -600},  {"AKST", -540}, {"AKDT", -480}, {"BRT", -180},  {"WIB", 420},   {"PKT", 300},   {"WITA", 480},
        {"WIT", 540},   {"WAT", 60},    {"CAT", 120},   {"EAT", 180},   {"IDT", 180},   {"ICT", 420},   {"MET", 60},
        {"MEST", 120},  {"NST", -210},  {"NDT", -150},  {"HDT", -540},  {"ChST", 600},  {"SST", VAGUE}, {"CST", VAGUE},
        {"IST", VAGUE}, {"BST", VAGUE}, {"AST", VAGUE}, {"ADT", VAGUE}, {"GST", VAGUE},
    };
    slice rest = *text, word = take_all(&rest, ascii_is_alphanumeric);
    if (word.len != 3 && word.len != 4) return false;
    const char name[] = {word.ptr[0], word.ptr[1], word.ptr[2], word.len == 4 ? word.ptr[3] : '\0'};
    for (size_t i = 0; i < COUNT(zones); i++) {
        if (memcmp(name, zones[i].name, sizeof name) != 0) continue;
        *minutes = zones[i].minutes;
        *text = rest;
        return true;
    }
    return false;
}

static bool is_region_byte(char c) { return is_name_byte(c) || c == '/' || c == '-' || c == '+'; }

/* Such as Europe/Berlin. */
static bool take_region(slice *text, slice *region) {
    if (!next_is_one_of(*text, "AEIPUC") ||
        !STARTS_WITH(*text, "Africa/", "America/", "Antarctica/", "Arctic/", "Asia/", "Atlantic/", "Australia/",
                     "Europe/", "Indian/", "Pacific/", "Etc/", "US/", "Canada/"))
        return false;
    *region = take_all(text, is_region_byte);
    return true;
}

/* Go repeats an offset as a name, and Java as a region in brackets. */
static void skip_zone_again(slice *text) {
    slice rest = *text;
    if (take_any(&rest, " ") && take_zone_name(&rest, &(int){0})) *text = rest;
    rest = *text;
    if (take_any(&rest, "[") && (take_region(&rest, &(slice){0}) || take_zone_name(&rest, &(int){0})) &&
        take_any(&rest, "]"))
        *text = rest;
}

/* Many zones have no name but their hours, which PostgreSQL and date(1) put after a space: "-03 [77] LOG", "+04 2026".
 * Before anything else, such a number may as well start the message. */
static bool take_hours_as_name(slice *text, timestamp *t) {
    slice rest = *text;
    if (!take_offset(&rest, true, &t->offset_s) || text->len - rest.len != strlen("+00")) return false;
    slice after = rest;
    if (after.len && !take_spaces(&after) && !next_is_one_of(after, "]:,")) return false;
    t->has_offset = after.len == 0 || next_is_one_of(after, "[]") || take_number(&after, 4, 4, &(int){0});
    t->has_vague_zone = !t->has_offset;
    if (t->has_offset) *text = rest;
    return t->has_offset;
}

static void take_zone(slice *text, timestamp *t) {
    slice rest = *text;
    bool spaced = take_any(&rest, " ") || take_prefix(&rest, SLICE("\xC2\xA0"));
    int minutes;
    if ((!spaced && take_any(&rest, "Zz")) || take_offset(&rest, !spaced, &t->offset_s)) {
        t->has_offset = true;
        skip_zone_again(&rest);
    } else if (take_zone_name(&rest, &minutes)) {
        t->has_vague_zone = minutes == VAGUE;
        t->has_offset = !t->has_vague_zone;
        t->offset_s = minutes * 60;
        if (minutes == 0) take_offset(&rest, true, &t->offset_s);
    } else if (!take_region(&rest, &t->region) && !take_hours_as_name(&rest, t)) {
        return;
    }
    *text = rest;
}

static inline bool take_either(slice *text, slice one, slice another, slice third) {
    return take_prefix(text, one) || take_prefix(text, another) || take_prefix(text, third);
}

/* Chinese, Japanese and Korean name the half of the day before the clock. */
static bool take_clock_and_zone(slice *text, timestamp *t) {
    bool is_am = take_either(text, SLICE("上午"), SLICE("午前"), SLICE("오전"));
    bool is_pm = !is_am && take_either(text, SLICE("下午"), SLICE("午後"), SLICE("오후"));
    if (is_am || is_pm) take_spaces(text);
    if (!take_clock(text, t)) return false;
    if ((is_am || is_pm) && t->hour <= 12) set_half_of_day(t, is_pm);
    take_zone(text, t);
    return true;
}

static bool take_time_of_day(slice *text, timestamp *t) {
    bool comma = take_any(text, ",");
    if (!take_prefix(text, SLICE(" - ")) && !take_any(text, "Tt_:-") && !take_spaces(text) && !comma) return false;
    return take_clock_and_zone(text, t);
}

/* Chinese, Japanese and Korean name each unit after its number, for which Korean may write a dot and a space. */
static bool take_after_named_year(slice *text, timestamp *t) {
    take_spaces(text);
    if (!take_number(text, 1, 2, &t->month) || !take_either(text, SLICE("月"), SLICE("월"), SLICE(". "))) return false;
    take_spaces(text);
    if (!take_number(text, 1, 2, &t->day) || !take_either(text, SLICE("日"), SLICE("일"), SLICE(". "))) return false;
    take_spaces(text);
    return take_clock_and_zone(text, t);
}

static bool take_month_first(slice *text, timestamp *t) {
    if (!take_spaces(text) || !take_number(text, 1, 2, &t->day)) return false;
    take_any(text, ",");
    slice rest = *text;
    if (take_spaces(&rest) && take_number(&rest, 4, 4, &t->year)) {
        *text = rest;
        return take_time_of_day(text, t);
    }
    if (!take_time_of_day(text, t)) return false;
    rest = *text;
    /* Any other number is a host's name or the start of the message. */
    if (take_any(&rest, " ") && take_number(&rest, 4, 4, &t->year) && t->year / 100 == 20 &&
        !next_is_one_of(rest, "-./:")) {
        *text = rest;
    } else {
        t->form = TIMESTAMP_NO_YEAR;
    }
    return true;
}

static bool take_compact(slice *text, int date, timestamp *t) {
    int clock;
    if (!take_any(text, "T") || !take_number(text, 6, 6, &clock)) return false;
    *t = (timestamp){.form = TIMESTAMP_DATE,
                     .year = date / 10000,
                     .month = date / 100 % 100,
                     .day = date % 100,
                     .hour = clock / 10000,
                     .minute = clock / 100 % 100,
                     .second = clock % 100};
    take_fraction(text, t);
    take_zone(text, t);
    return true;
}

static bool take_year_last(slice *text, int first, timestamp *t) {
    bool dotted = next_is_one_of(*text, "."), spaced = next_is_one_of(*text, " ");
    if (!take_any(text, "-/. ")) return false;
    if (take_month(text, &t->month)) {
        t->day = first;
        return take_any(text, "-/. ") && take_number(text, 4, 4, &t->year);
    }
    t->month = first;
    if (spaced || !take_number(text, 1, 2, &t->day) || !take_any(text, "-/.")) return false;
    if (!take_number(text, 4, 4, &t->year)) {
        t->form = TIMESTAMP_SHORT_YEAR;
        return take_number(text, 2, 2, &t->year);
    }
    /* Nobody who writes dots puts the month first. */
    if (dotted) SWAP(t->month, t->day);
    t->form = dotted ? TIMESTAMP_DATE : TIMESTAMP_YEAR_LAST;
    return true;
}

static inline int two_digits(const char *digits) { return (digits[0] - '0') * 10 + (digits[1] - '0'); }

/* A short cut for the form that most programs write. */
static bool take_iso_8601(slice *text, timestamp *t) {
    static const char form[] = "0000-00-00T00:00:00";
    const char *at = text->ptr;
    if (text->len < strlen(form)) return false;
    lanes bytes = lanes_load(at), wanted = lanes_load(form);
    lanes fits =
        (bytes == wanted) | (lanes_between(bytes, '0', '9') & (wanted == '0')) | ((bytes == ' ') & (wanted == 'T'));
    slice rest = slice_tail(*text, LANES);
    if (lanes_any(~fits) || !take_any(&rest, ":") || !take_number(&rest, 2, 2, &t->second)) return false;
    t->year = two_digits(at) * 100 + two_digits(at + strlen("00"));
    t->month = two_digits(at + strlen("0000-"));
    t->day = two_digits(at + strlen("0000-00-"));
    t->hour = two_digits(at + strlen("0000-00-00T"));
    t->minute = two_digits(at + strlen("0000-00-00T00:"));
    *text = rest;
    take_fraction(text, t);
    take_half_of_day(text, t);
    take_zone(text, t);
    return true;
}

static bool take_any_form(slice *text, timestamp *t) {
    int first;
    if (take_iso_8601(text, t)) return true;
    if (!ascii_is_digit(text->ptr[0])) {
        skip_weekday(text);
        if (take_month(text, &t->month)) return take_month_first(text, t);
    }
    if (take_number(text, 8, 8, &first)) return take_compact(text, first, t);
    if (take_number(text, 4, 4, &t->year)) {
        if (take_either(text, SLICE("年"), SLICE("년"), SLICE(". "))) return take_after_named_year(text, t);
        return take_any(text, "-/.") && (take_number(text, 1, 2, &t->month) || take_month(text, &t->month)) &&
               take_any(text, "-/.") && take_number(text, 1, 2, &t->day) && take_time_of_day(text, t);
    }
    return take_number(text, 1, 2, &first) && take_year_last(text, first, t) && take_time_of_day(text, t);
}

/* Most text is turned away here: every form starts with a date, in digits or with a name. */
static bool may_be_timestamp(slice text) {
    if (text.len < strlen("1/1/26 1:00")) return false;
    if (ascii_is_digit(text.ptr[0])) return text.ptr[1] != ':' && text.ptr[2] != ':';
    return ascii_is_letter(text.ptr[0]) && ascii_is_letter(text.ptr[1]) && ascii_is_letter(text.ptr[2]);
}

bool timestamp_take(slice *text, timestamp *out) {
    slice rest = *text;
    *out = (timestamp){.form = TIMESTAMP_DATE};
    if (!may_be_timestamp(rest) || !take_any_form(&rest, out)) return false;
    out->text = slice_head(*text, text->len - rest.len);
    *text = rest;
    return true;
}

bool timestamp_take_month_and_day(slice *text, timestamp *out) {
    slice rest = *text;
    int date;
    *out = (timestamp){.form = TIMESTAMP_NO_YEAR};
    if (!take_number(&rest, 4, 4, &date) || !take_any(&rest, " ") || !take_clock(&rest, out)) return false;
    out->month = date / 100;
    out->day = date % 100;
    out->text = slice_head(*text, text->len - rest.len);
    *text = rest;
    return true;
}

bool timestamp_from_number(slice text, timestamp *out) {
    enum { SECONDS_DIGITS = 10, NANOSECONDS_DIGITS = 19, EXPONENT_MAX_DIGITS = 2 };
    *out = (timestamp){.text = text, .form = TIMESTAMP_EPOCH};
    slice whole = take_all(&text, ascii_is_digit);
    slice fraction = SLICE("");
    if (take_any(&text, ".")) fraction = take_all(&text, ascii_is_digit);
    int exponent = 0;
    if (take_any(&text, "eE")) {
        take_any(&text, "+");
        if (!take_number(&text, 1, EXPONENT_MAX_DIGITS, &exponent)) return false;
    }
    /* The digits are moved and never multiplied, so that none is lost to rounding. Before September 2001 each unit has
     * one fewer. */
    size_t size = whole.len + (size_t)exponent, missing = size % 3 == 0;
    if (text.len || whole.len == 0 || whole.ptr[0] == '0' || size % 3 == 2 || size + missing < SECONDS_DIGITS ||
        size > NANOSECONDS_DIGITS)
        return false;
    size_t places = NANOSECONDS_DIGITS - missing;
    fraction = slice_head(fraction, places - whole.len);
    uint64_t time_ns = 0;
    for (size_t i = 0; i < whole.len; i++) time_ns = time_ns * 10 + (uint64_t)(whole.ptr[i] - '0');
    for (size_t i = 0; i < fraction.len; i++) time_ns = time_ns * 10 + (uint64_t)(fraction.ptr[i] - '0');
    for (size_t i = whole.len + fraction.len; i < places; i++) time_ns *= 10;
    out->epoch_ns = (int64_t)time_ns;
    /* 202601311200 is a date with its separators left out, and not a day in 1976. */
    return time_ns <= INT64_MAX && !(size == 12 && slice_starts_with(whole, SLICE("20")));
}

/* JavaScript spells the zone out in brackets after its offset, and Go adds the reading of its monotonic clock. */
static bool is_remark(slice text) {
    return (slice_starts_with(text, SLICE(" (")) && slice_ends_with(text, SLICE(")"))) ||
           slice_starts_with(text, SLICE(" m="));
}

bool timestamp_parse(slice text, timestamp *out) {
    text = slice_trim(text);
    if (timestamp_from_number(text, out)) return true;
    if (!timestamp_take(&text, out)) return false;
    return text.len == 0 || (out->has_offset && is_remark(text));
}
