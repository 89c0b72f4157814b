/* exception.h: finds the exceptions in a span's events or in a log record. Each is a *report*, and an exception that is
 * thrown once may have several. */
#pragma once

#include "model/exceptions/fingerprint.h"
#include "model/record.h"

/* An issue shows this much of a type or a message, and summaries keep no more. */
#define EXCEPTION_TEXT_MAX 1024

/* Where in its trace a report was made. Each id or text is kept as a short hash, which is 0 if there is none. */
typedef struct {
    uint32_t span;
    union {
        uint32_t parent;  /* For an event: the id of its span's parent. */
        uint32_t content; /* For a log: its body and attributes. */
    };
    uint16_t since_start_ms, until_end_ms; /* Where an event lies in its span. UINT16_MAX stands for longer. */
    uint16_t span_name;
    uint16_t reporter; /* Equal for reports that one statement made of one stack trace. */
} exception_origin;

/* The bits of `traits`. */
enum {
    EXCEPTION_DETAIL = 3, /* These two bits hold a fingerprint_detail. */
    EXCEPTION_BY_MESSAGE = 4,
    EXCEPTION_TRACE_GROWS = 8,
    EXCEPTION_OF_CALL = 16, /* Its span is a client's or a producer's. */
    /* It is from a summary of version 1. So its `fingerprint` is its `fingerprint_v1`, it has no origin, and all
     * reports with its `occurrence` are one. */
    EXCEPTION_OF_VERSION_1 = 32,
    EXCEPTION_DEPTH_UNIT = 64, /* The two highest bits hold the fingerprint's `depth`. */
};

static inline unsigned exception_depth(uint8_t traits) { return traits / EXCEPTION_DEPTH_UNIT; }

/* Ranks the reports of one thrown exception: the highest tells most. A wrapper's stack trace includes its cause's. */
static inline unsigned exception_rank(uint8_t traits) {
    return exception_depth(traits) * (EXCEPTION_DETAIL + 1) + (traits & EXCEPTION_DETAIL);
}

/* The occurrences of one trace differ only in this many bits, above the lowest. */
#define EXCEPTION_ROOT_BITS 23

/* Returns the occurrence that a report of this exception's root cause would have. */
static inline uint64_t exception_root_occurrence(uint64_t occurrence, uint32_t root) { return occurrence ^ root << 1; }

typedef struct {
    int64_t time_ns;
    const source *source;
    uint64_t fingerprint, fingerprint_v1; /* See fingerprint.h and fingerprint_v1.h. */
    uint64_t occurrence;     /* Equal for reports of one error in one trace; 0 if there is no id to tell by. */
    exception_origin origin; /* All zeros unless there is an `occurrence`. */
    uint32_t root;           /* For exception_root_occurrence. 0 unless the report names a cause. */
    uint8_t traits;
    slice type, message;
    uint64_t whole_message_hash; /* Its lineage_message, if masking has taken something out of `message`; else 0. */
    slice stack, event; /* Empty when the exception comes from a summary; `event` also when it is a log record. */
    const record *row;  /* NULL when it comes from a summary. */
} exception;

typedef struct {
    const record *row;
    signal_kind signal;
    value_walk events;
    bool finished;
} exception_walk;

static inline exception_walk exception_walk_record(const record *row, signal_kind signal) {
    return (exception_walk){.row = row, .signal = signal, .events = value_walk_field(text_at(row->extra), SPAN_EVENTS)};
}

/* Finds a record's next exception, which borrows from the record, and returns false if there is none. A log below INFO
 * has none. The fingerprints, occurrence, origin, root and traits are left 0, because they are the costly part. */
bool exception_next(exception_walk *walk, exception *out);

/* Works out what exception_next left 0, and shortens the texts to EXCEPTION_TEXT_MAX. Returns false if `scratch` could
 * not grow. */
bool exception_identify(const exception_walk *walk, exception *e, buffer *scratch);

/* Undoes the shortening of the texts. The exception must have been identified, and must have its row. */
void exception_restore_texts(exception *e);

/* A summary stores `fingerprint_v1`, `origin`, `traits` and `root` as one string of at most this length
 * (docs/formats/model.md). */
#define EXCEPTION_PARTICULARS_BYTES 29

/* Encodes that string in `encoded`. It is empty for a report of version 1. */
slice exception_encode_particulars(const exception *e, char encoded[static EXCEPTION_PARTICULARS_BYTES]);
/* Decodes that string into an exception whose fingerprint is set already. Returns false if it is malformed. */
bool exception_decode_particulars(exception *e, slice encoded);
