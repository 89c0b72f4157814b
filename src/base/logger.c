#include "base/logger.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/units.h"

static const struct {
    const char *name;
    int severity; /* On OpenTelemetry's scale. */
} levels[] = {
    [LOGGER_DEBUG] = {.name = "DEBUG", .severity = 5},
    [LOGGER_INFO] = {.name = "INFO", .severity = 9},
    [LOGGER_WARN] = {.name = "WARN", .severity = 13},
    [LOGGER_ERROR] = {.name = "ERROR", .severity = 17},
};

static logger_level threshold = LOGGER_INFO;
static bool is_silent;

bool logger_parse_level(slice name, logger_level *level) {
    for (size_t i = 0; i < COUNT(levels); i++) {
        if (!slice_equal_nocase(name, slice_of(levels[i].name))) continue;
        *level = (logger_level)i;
        return true;
    }
    return false;
}

void logger_set_level(logger_level level) { threshold = level; }
void logger_silence(void) { is_silent = true; }

void logger_write(logger_level level, const char *format, ...) {
    if (is_silent || levels[level].severity < levels[threshold].severity) return;
    char message[1024], now[UNITS_TEXT_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    for (char *c = message; *c; c++) {
        if ((uint8_t)*c < 0x20 || *c == 0x7F) *c = ' ';
    }
    units_format_time(now, clock_wall_ns() / SECOND_NS * SECOND_NS);
    fprintf(stderr, "%s %-5s %s\n", now, levels[level].name, message);
}
