/* error.h: a kind for the program and a message for the person. Callers add context; the edge reports it once. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

typedef enum {
    ERR_INVALID = 1, /* The input is wrong. */
    ERR_UNSUPPORTED, /* The input is of a type, encoding or version that we do not take. */
    ERR_LIMIT,       /* The input is past a stated bound; trying again will not help. */
    ERR_BUSY,        /* There is no room now; trying again may help. */
    ERR_NOT_FOUND,
    ERR_TIMEOUT,
    ERR_CANCELLED,
    ERR_IO,
    ERR_CORRUPT, /* Stored bytes are not what we wrote. */
} error_kind;

typedef struct {
    error_kind kind;
    char message[508];
} error;

/* These fill in an error, or add to it. Most code uses the macros below, which also give false. */
void error_set(error *err, error_kind kind, const char *format, ...) PRINTF_LIKE(3);
void error_set_errno(error *err, const char *format, ...) PRINTF_LIKE(2);
void error_prefix(error *err, const char *format, ...) PRINTF_LIKE(2);

/* Each of these is false, so that `return error_fail(...)` reads as one step. They are macros so that analysers can see
 * as much. error_fail sets the kind and the message. */
#define error_fail(err, kind, ...) (error_set(err, kind, __VA_ARGS__), false)
/* Sets "message: strerror(errno)", as ERR_NOT_FOUND for ENOENT and as ERR_IO otherwise. */
#define error_errno(err, ...) (error_set_errno(err, __VA_ARGS__), false)
/* Puts "context: " before the message, and keeps the kind. */
#define error_wrap(err, ...) (error_prefix(err, __VA_ARGS__), false)
#define error_no_memory(err) error_fail(err, ERR_BUSY, "out of memory")
