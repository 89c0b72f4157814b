/* units.h: sizes, durations and times as people write them. Errors quote the text and show a right form. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

#define UNITS_TEXT_MAX 40

/* Parses a size such as "512MB", "1.5GiB" or "4096". Every prefix counts in powers of 1,024. */
bool units_parse_size(slice text, size_t *bytes, error *err);
/* Parses a count from 1 to `max`, such as "16384", "1.5k", "100M" or "1B". Suffixes count in powers of 1,000. */
bool units_parse_count(slice text, uint64_t max, uint64_t *count, error *err);
/* Parses a duration such as "500ms", "1.5s" or "1h30m", in ns, us, µs, ms, s, m, h, d and w. Zero needs no unit. */
bool units_parse_duration(slice text, int64_t *duration_ns, error *err);
/* Parses RFC 3339, Unix seconds with an optional fraction, "now", "now-15m" or "now+1h". A time before 1970 gives 0,
 * and one after 2262 gives INT64_MAX. A number that looks like a year, a date or milliseconds is refused. */
bool units_parse_time(slice text, int64_t now_ns, int64_t *time_ns, error *err);

/* The three formatting functions write into `text`, and return it. */
const char *units_format_size(char text[static UNITS_TEXT_MAX], size_t bytes);
const char *units_format_duration(char text[static UNITS_TEXT_MAX], int64_t duration_ns);
/* Writes RFC 3339 in UTC, with the fewest of 0, 3, 6 or 9 decimals that are exact. */
const char *units_format_time(char text[static UNITS_TEXT_MAX], int64_t time_ns);
