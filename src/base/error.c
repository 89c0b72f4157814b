#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Sets the message to the formatted text and then the cause. It goes through a copy, because the cause or an argument
 * may be the old message. */
__attribute__((format(printf, 2, 0))) static void format_with_cause(error *err, const char *format, va_list args,
                                                                    const char *cause) {
    char text[sizeof err->message];
    vsnprintf(text, sizeof text, format, args);
    size_t used = strlen(text);
    if (*cause) snprintf(text + used, sizeof text - used, ": %s", cause);
    memcpy(err->message, text, strlen(text) + 1);
}

void error_set(error *err, error_kind kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    format_with_cause(err, format, args, "");
    va_end(args);
    err->kind = kind;
}

void error_set_errno(error *err, const char *format, ...) {
    int cause = errno;
    char scratch[128];
    va_list args;
    va_start(args, format);
    format_with_cause(err, format, args, strerror_r(cause, scratch, sizeof scratch));
    va_end(args);
    err->kind = cause == ENOENT ? ERR_NOT_FOUND : ERR_IO;
}

void error_prefix(error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    format_with_cause(err, format, args, err->message);
    va_end(args);
}
