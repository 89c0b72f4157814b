#include "codec/lines/calendar.h"

#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/hash.h"

#define DAY_S 86400
#define YEAR_MIN 1971
#define YEAR_MAX 2261
/* Of the two moments that an hour's repeat offers, one is taken if the line before was written this near to it. */
#define NEIGHBOUR_MAX_NS (20 * MINUTE_NS)

#define fail_time(err, t, why)                                                                                         \
    error_fail(err, ERR_INVALID, "the time '%.*s' " why, SLICE_ARGS(slice_head((t)->text, 80)))
/* Fails for a time that a setting from the user would make clear. */
#define fail_unset(c, err, t, why) ((c)->lacked_setting = true, fail_time(err, t, "is ambiguous: " why))

bool time_zone_parse(slice text, time_zone *out, error *err) {
    *out = (time_zone){.kind = ZONE_FIXED};
    if (slice_equal_nocase(text, SLICE("utc")) || slice_equal_nocase(text, SLICE("z")) ||
        timestamp_parse_offset(text, &out->offset_s))
        return true;
    out->kind = ZONE_LOCAL;
    if (slice_equal_nocase(text, SLICE("local"))) return true;

    if (!zone_exists(text))
        return error_fail(err, ERR_INVALID,
                          "'%.*s' is not UTC, local, an offset such as +02:00, or a zone that this machine's tzdata "
                          "has, such as Europe/Berlin",
                          SLICE_ARGS(slice_head(text, ZONE_NAME_MAX_BYTES)));
    memcpy(out->region, text.ptr, text.len);
    return true;
}

static bool is_real(const timestamp *t) {
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap = t->year % 4 == 0 && (t->year % 100 != 0 || t->year % 400 == 0);
    return t->month >= 1 && t->month <= 12 && t->day >= 1 &&
           t->day <= days[t->month - 1] + (t->month == 2 && is_leap) && t->hour < 24 && t->minute < 60 &&
           t->second <= 60;
}

/* What the clock on the wall showed, as if it were in UTC. */
static time_t wall_seconds(const timestamp *t) {
    return timegm(&(struct tm){.tm_year = t->year - 1900,
                               .tm_mon = t->month - 1,
                               .tm_mday = t->day,
                               .tm_hour = t->hour,
                               .tm_min = t->minute,
                               .tm_sec = t->second});
}

static void choose_year(calendar *c, timestamp *t) {
    enum { LEAP_GAP_MAX = 8 };
    time_t latest = (c->newest_ns ? c->newest_ns : clock_wall_ns()) / SECOND_NS + 2 * DAY_S;
    struct tm then;
    t->year = gmtime_r(&latest, &then)->tm_year + 1900;
    for (int i = 0; i < LEAP_GAP_MAX && (!is_real(t) || wall_seconds(t) > latest); i++) t->year--;
    c->assumed_year = true;
}

static bool order_year_last(calendar *c, timestamp *t, error *err) {
    date_order order = c->order == ORDER_YMD ? ORDER_UNKNOWN : c->order;
    if (!order && (t->month > 12) != (t->day > 12)) {
        order = t->month > 12 ? ORDER_DMY : ORDER_MDY;
        c->orders_differ |= c->seen_order && c->seen_order != order;
        c->seen_order = order;
    }
    if (!order && !c->orders_differ) order = c->seen_order;
    if (!order && t->month != t->day && t->month <= 12)
        return fail_unset(c, err, t, "its day or its month may come first; say which with --date-order dmy or mdy");
    if (order == ORDER_DMY) SWAP(t->month, t->day);
    return true;
}

static bool order_short_year(calendar *c, timestamp *t, error *err) {
    if (!c->order)
        return fail_unset(c, err, t, "its year has two digits; give the order with --date-order dmy, mdy or ymd");
    if (c->order == ORDER_YMD) SWAP(t->month, t->year);
    if (c->order != ORDER_MDY) SWAP(t->month, t->day);
    t->year += 2000;
    return true;
}

static bool is_near_previous(const calendar *c, time_t moment) {
    return llabs(moment * SECOND_NS - c->previous_ns) <= NEIGHBOUR_MAX_NS;
}

/* An empty region is this machine's zone. Reading a zone's rules is slow, so the last answer is kept. */
static bool look_up_offsets(calendar *c, slice region, time_t wall, zone_offsets *out) {
    uint64_t question = hash_seeded(region, (uint64_t)wall / 60) | 1;
    if (question != c->asked && !zone_find_offsets(region, wall, &c->answer)) return false;
    c->asked = question;
    *out = c->answer;
    return true;
}

static bool choose_offset(const calendar *c, zone_offsets offsets, timestamp *t, error *err) {
    if (offsets.count == 0 && t->region.len) return fail_time(err, t, "was skipped when the clocks went forward");
    if (offsets.count == 0) return fail_time(err, t, "was skipped when the clocks went forward; check --timezone");
    t->offset_s = offsets.seconds[0];
    if (offsets.count == 1) return true;

    time_t wall = wall_seconds(t);
    bool first_fits = is_near_previous(c, wall - offsets.seconds[0]);
    bool second_fits = is_near_previous(c, wall - offsets.seconds[1]);
    if (second_fits) t->offset_s = offsets.seconds[1];
    if (first_fits != second_fits) return true;
    t->offset_s = c->zone.offset_s;
    bool is_given =
        c->zone.kind == ZONE_FIXED && (t->offset_s == offsets.seconds[0] || t->offset_s == offsets.seconds[1]);
    if (!is_given)
        return fail_time(err, t, "is ambiguous: it came twice when the clocks went back; give --timezone as an offset");
    return true;
}

/* A zone that the time names comes first, and then the user's. A time without either is most likely in UTC or in this
 * machine's zone, so it is taken where those agree. */
static bool find_offset(calendar *c, timestamp *t, error *err) {
    time_t wall = wall_seconds(t);
    zone_offsets offsets;
    if (t->region.len) {
        if (look_up_offsets(c, t->region, wall, &offsets)) return choose_offset(c, offsets, t, err);
        c->lacked_setting = true;
        return fail_time(err, t, "names a zone that this machine does not know; install or update tzdata");
    }
    t->offset_s = c->zone.offset_s;
    if (c->zone.kind == ZONE_FIXED) return true;
    if (!look_up_offsets(c, slice_of(c->zone.region), wall, &offsets))
        return fail_time(err, t, "is in a zone whose rules cannot be read");
    if (c->zone.kind == ZONE_LOCAL) return choose_offset(c, offsets, t, err);
    if (t->has_vague_zone) return fail_unset(c, err, t, "what may be its zone gives no sure offset; give --timezone");
    if (offsets.count != 1 || offsets.seconds[0] != 0)
        return fail_unset(c, err, t, "it names no zone; give --timezone local, UTC or a name such as Europe/Berlin");
    c->assumed_utc = true;
    return true;
}

bool calendar_resolve(calendar *c, const timestamp *written, int64_t *time_ns, error *err) {
    timestamp t = *written;
    if (t.form != TIMESTAMP_EPOCH) {
        if (t.form == TIMESTAMP_NO_YEAR) choose_year(c, &t);
        if (t.form == TIMESTAMP_YEAR_LAST && !order_year_last(c, &t, err)) return false;
        if (t.form == TIMESTAMP_SHORT_YEAR && !order_short_year(c, &t, err)) return false;
        if (!is_real(&t)) return fail_time(err, &t, "is on no calendar or clock");
        if (t.year < YEAR_MIN || t.year > YEAR_MAX) return fail_time(err, &t, "is not in the years 1971 to 2261");
        if (!t.has_offset && !find_offset(c, &t, err)) return false;
        t.epoch_ns = (wall_seconds(&t) - t.offset_s) * SECOND_NS + t.fraction_ns;
    }
    *time_ns = t.epoch_ns;
    c->previous_ns = t.epoch_ns;
    return true;
}
