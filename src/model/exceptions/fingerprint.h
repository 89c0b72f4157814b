/* fingerprint.h: which exceptions are one fault. docs/issues.md states the rules.
 *
 * A fingerprint is an issue's id and summaries store it, so any change to these rules needs a new version. */
#pragma once

#include "model/record.h"

#define FINGERPRINT_VERSION 2
#define FINGERPRINT_DEPTH_MAX 3

/* How much a report tells about its fault. The numbers are stored, and a larger one tells more. */
typedef enum {
    DETAIL_MESSAGE = 0, /* It has no frames. */
    DETAIL_PARTIAL = 1, /* Another report of the same exception may well get another fingerprint. */
    DETAIL_FULL = 2,    /* Only the report of an exception that wraps it can tell more. */
    DETAIL_FINAL = 3,   /* The same, in a language in which a wrapper is not known for one. */
} fingerprint_detail;

typedef struct {
    uint64_t fingerprint;
    /* A hash of the service, the type and the message that is the same however a span or a log spells them. */
    uint64_t error;
    uint64_t root_error; /* The same hash of its root cause, or `error` if it names none. */
    unsigned depth;      /* How many exceptions it wraps, one in another, up to FINGERPRINT_DEPTH_MAX. */
    fingerprint_detail detail;
    bool by_message;  /* The stack trace says too little, so all of the message counts, not only its keywords. */
    bool trace_grows; /* Its stack trace gets longer as the exception passes up. */
} exception_identity;

/* Works out the fingerprint of an exception. `span_name` is empty for a log, and counts only if the exception has
 * neither frames nor a message. */
exception_identity fingerprint_of(const source *from, slice type, slice message, slice stack, slice span_name);
