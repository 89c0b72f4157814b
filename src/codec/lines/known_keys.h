/* known_keys.h: the keys under which loggers write the parts of a log record. */
#pragma once

#include "base/slice.h"

typedef enum {
    PART_NONE,
    PART_TIME,
    PART_TIME_PERHAPS, /* Its name is too common for a value that is no time to be a mistake. */
    PART_NANOSECONDS,  /* Beside a time in whole seconds. */
    PART_LEVEL,
    PART_LEVEL_PERHAPS, /* It is a level only if it is one that we know. */
    PART_MESSAGE,
    PART_SERVICE,
    PART_TRACE_ID,
    PART_SPAN_ID,
    PART_TRACE_FLAGS,
    PART_TRACEPARENT,
    PART_ERROR_TYPE,
    PART_ERROR_MESSAGE,
    PART_STACK,
} record_part;

typedef struct {
    uint8_t part; /* A record_part. */
    uint8_t rank; /* Of two keys for one part, the one with the lower rank wins. */
} key_meaning;

/* Returns which part of a record a key stands for, if any. Case, "_", "-" and "@" do not count in the key. Any thread
 * may call this. */
key_meaning known_keys_look_up(slice key);
