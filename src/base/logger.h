/* logger.h: the program's messages to its operator, one line for each on standard error. Any thread may write one. */
#pragma once

#include "base/slice.h"

typedef enum { LOGGER_DEBUG, LOGGER_INFO, LOGGER_WARN, LOGGER_ERROR } logger_level;

bool logger_parse_level(slice name, logger_level *level);
/* Sets the least severe level that is written, which is LOGGER_INFO at first. Call it before other threads start. */
void logger_set_level(logger_level level);
/* Writes nothing from now on. This is for fuzzers, which would drown their findings in reports of damage. */
void logger_silence(void);

/* Writes one line. Control characters become spaces, so that a sender's text cannot forge a line or drive a terminal.
 */
void logger_write(logger_level level, const char *format, ...) PRINTF_LIKE(2);

#define log_debug(...) logger_write(LOGGER_DEBUG, __VA_ARGS__)
#define log_info(...) logger_write(LOGGER_INFO, __VA_ARGS__)
#define log_warn(...) logger_write(LOGGER_WARN, __VA_ARGS__)
#define log_error(...) logger_write(LOGGER_ERROR, __VA_ARGS__)
