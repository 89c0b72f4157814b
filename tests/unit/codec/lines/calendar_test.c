#include <stdlib.h>
#include <time.h>

#include "base/units.h"
#include "codec/lines/calendar.h"
#include "unit.h"

#define NOON "2026-01-31T12:00:00Z"
/* Berlin's rules, spelled out as TZ may have them. */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

static void set_machine_zone(const char *zone) {
    setenv("TZ", zone, true);
    tzset();
}

/* `want` is the time in UTC, or a part of the error. */
static void check_time(calendar *c, const char *text, const char *want) {
    timestamp written;
    int64_t time_ns;
    error err = {.message = "unknown"};
    char formatted[UNITS_TEXT_MAX];
    bool ok = timestamp_parse(slice_of(text), &written) && calendar_resolve(c, &written, &time_ns, &err);
    const char *got = ok ? units_format_time(formatted, time_ns) : err.message;
    check(ok ? strcmp(got, want) == 0 : strstr(got, want) != NULL, "%s: got %s, want %s", text, got, want);
}

static void reads_each_form(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {NOON, NOON},
        {"2026-01-31t12:00:00z", NOON},
        {"2026-01-31 12:00:00", NOON},
        {"2026-01-31T12:00Z", NOON},
        {"2026-01-31 12:00.07", "2026-01-31T12:00:07Z"},
        {"2026-01-31 12:00:00,25", "2026-01-31T12:00:00.250Z"},
        {"2026-01-31T12:00:00.1234567891Z", "2026-01-31T12:00:00.123456789Z"},
        {"2026-01-31T17:30:00+05:30", NOON},
        {"2026-01-31T07:00:00-0500", NOON},
        {"2026-01-31 14:00:00+02", NOON},
        {"2026-01-31 13:00:00 +0100 CET", NOON},
        {"2026-01-31T13:00:00+01:00[Europe/Paris]", NOON},
        {"2026-01-31 04:00:00 PST", NOON},
        {"2026-01-31 15:00:00 EAT", NOON},
        {"2026-01-31 09:00:00 -03", NOON},
        {"Sat Jan 31 16:00:00 +04 2026", NOON},
        {"2026-01-31 13:00:00 +0100 CET m=+0.001", NOON},
        {"Sat Jan 31 2026 13:00:00 GMT+0100 (Central European Standard Time)", NOON},
        {"2026/1/31 12:00:00", NOON},
        {"20260131T120000Z", NOON},
        {"2026年1月31日 12:00:00", NOON},
        {"2026年01月31日午後9:00:00 JST", NOON},
        {"2026년 1월 31일 12:00:00", NOON},
        {"2026. 1. 31. 오전 12:00:00", "2026-01-31T00:00:00Z"},
        {"2026/1/31 下午 1:00:00", "2026-01-31T13:00:00Z"},
        {"31/Jan/2026:13:00:00 +0100", NOON},
        {"Sat, 31 Jan 2026 12:00:00 GMT", NOON},
        {"Sat Jan 31 2026 13:00:00 GMT+0100", NOON},
        {"Sat Jan 31 12:00:00 UTC 2026", NOON},
        {"January 31, 2026 12:00:00 PM", NOON},
        {"Jan 31, 2026, 12:00:00\xE2\x80\xAF"
         "AM",
         "2026-01-31T00:00:00Z"},
        {"01.02.2026 12:00:00", "2026-02-01T12:00:00Z"},
        {"31/01/2026 12:00:00", NOON},
        {"1/31/2026 12:00", NOON},
        {"02/02/2026 12:00", "2026-02-02T12:00:00Z"},
        {"Jan 31 12:00:00", NOON},
        {"Dec 31 23:59:59", "2025-12-31T23:59:59Z"},
        {"Feb 29 00:00:00", "2024-02-29T00:00:00Z"},
        {"1769860800", NOON},
        {"1769860800.000000001", "2026-01-31T12:00:00.000000001Z"},
        {"1769860800123", "2026-01-31T12:00:00.123Z"},
        {"1769860800123.5", "2026-01-31T12:00:00.123500Z"},
        {"1769860800123456", "2026-01-31T12:00:00.123456Z"},
        {"1769860800123456789", "2026-01-31T12:00:00.123456789Z"},
        {"1.769860800123E+12", "2026-01-31T12:00:00.123Z"},
        {"999999999", "2001-09-09T01:46:39Z"},

        {"01/02/2026 12:00:00", "--date-order"},
        {"01/02/26 12:00:00", "--date-order"},
        {"2026-01-31 12:00:00 IST", "--timezone"},
        {"31-Jan-2026 12:00:00 Europe/Atlantis", "tzdata"},
        {"2026-02-29 12:00:00", "no calendar"},
        {"2026-01-31 24:00:00", "no calendar"},
        {"13/13/2026 12:00:00", "no calendar"},
        {"0001-01-01T00:00:00Z", "1971"},
        {"2026-01-31", "unknown"},
        {"12:00:00", "unknown"},
        {"2026-01-31T12:00:00+25:00", "unknown"},
        {"2026-01-31 12:00:00 (Berlin)", "unknown"},
        {"12345", "unknown"},
        {"17698608001", "unknown"},
        {"20260131120000", "unknown"},
        {"202601311200", "unknown"},
        {"9999999999999999999", "unknown"},
        {"-1769860800", "unknown"},
    };
    set_machine_zone("UTC0");
    for (size_t i = 0; i < COUNT(cases); i++)
        check_time(&(calendar){.newest_ns = INT64_C(1769860800) * SECOND_NS}, cases[i][0], cases[i][1]);
}

static void takes_the_order_from_the_user_or_from_earlier_dates(void **state) {
    (void)state;
    set_machine_zone("UTC0");
    check_time(&(calendar){.order = ORDER_DMY}, "01/02/2026 12:00", "2026-02-01T12:00:00Z");
    check_time(&(calendar){.order = ORDER_MDY}, "01/02/2026 12:00", "2026-01-02T12:00:00Z");
    check_time(&(calendar){.order = ORDER_MDY}, "31/01/2026 12:00", "no calendar");
    check_time(&(calendar){.order = ORDER_DMY}, "03/02/25 12:00", "2025-02-03T12:00:00Z");
    check_time(&(calendar){.order = ORDER_MDY}, "03/02/25 12:00", "2025-03-02T12:00:00Z");
    check_time(&(calendar){.order = ORDER_YMD}, "03/02/25 12:00", "2003-02-25T12:00:00Z");

    calendar c = {0};
    check_time(&c, "31/01/2026 12:00", NOON);
    check_time(&c, "01/02/2026 12:00", "2026-02-01T12:00:00Z");
    check_time(&c, "01/31/2026 12:00", NOON);
    check_time(&c, "01/02/2026 12:00", "--date-order");
}

static void goes_by_the_zone_that_a_time_names(void **state) {
    (void)state;
    set_machine_zone("EST5");
    calendar c = {.zone = {.kind = ZONE_LOCAL}};
    check_time(&c, "31-Jan-2026 13:00:00 Europe/Berlin", NOON);
    check_time(&c, "31-Jan-2026 13:00:00 America/Argentina/Buenos_Aires", "2026-01-31T16:00:00Z");
    check_time(&c, "01-Jul-2026 14:00:00 Europe/Berlin", "2026-07-01T12:00:00Z");
    check_time(&c, "31-Jan-2026 07:00:00", NOON);
    check_time(&c, "25-Oct-2026 02:30:00 Europe/Berlin", "came twice");

    c = (calendar){.zone = {.kind = ZONE_FIXED, .offset_s = 3600}};
    check_time(&c, "31-Jan-2026 17:30:00 Asia/Kolkata", NOON);
    check_time(&c, "25-Oct-2026 02:30:00 Europe/Berlin", "2026-10-25T01:30:00Z");
}

static void never_guesses_a_zone(void **state) {
    (void)state;
    set_machine_zone(BERLIN);
    check_time(&(calendar){0}, "2026-01-31 13:00:00", "--timezone");
    check_time(&(calendar){{ZONE_FIXED, -3600}}, "2026-01-31 11:00:00 IST", NOON);

    calendar c = {{ZONE_LOCAL}};
    check_time(&c, "2026-01-31 13:00:00", NOON);
    check_time(&c, "2026-07-01 14:00:00", "2026-07-01T12:00:00Z");
    check_time(&c, "2026-03-29 02:30:00", "went forward");
    check_time(&c, "2026-03-29 03:00:00", "2026-03-29T01:00:00Z");
    check_time(&c, "2026-10-25 02:30:00", "came twice");

    check_time(&c, "2026-10-25 01:59:00", "2026-10-24T23:59:00Z");
    static const char *const through_the_repeat[][2] = {
        {"2026-10-25 02:15:00", "2026-10-25T00:15:00Z"}, {"2026-10-25 02:35:00", "2026-10-25T00:35:00Z"},
        {"2026-10-25 02:55:00", "2026-10-25T00:55:00Z"}, {"2026-10-25 02:05:00", "2026-10-25T01:05:00Z"},
        {"2026-10-25 03:00:00", "2026-10-25T02:00:00Z"},
    };
    for (size_t i = 0; i < COUNT(through_the_repeat); i++)
        check_time(&c, through_the_repeat[i][0], through_the_repeat[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_form),
        cmocka_unit_test(takes_the_order_from_the_user_or_from_earlier_dates),
        cmocka_unit_test(goes_by_the_zone_that_a_time_names),
        cmocka_unit_test(never_guesses_a_zone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
