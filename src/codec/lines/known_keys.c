#include "codec/lines/known_keys.h"

#include "base/packed.h"

#define KEY_MAX_BYTES 32
#define SLOT_COUNT 512

/* The names are in lower case and without "_", "-" and "@", in order of rank. */
// clang-format off
#define NAMED(part, name) {SLICE_INIT(name), PART_##part}
static const struct {
    slice name;
    record_part part;
} names[] = {
    NAMED(TIME, "timestamp"), NAMED(TIME, "time"), NAMED(TIME, "ts"), NAMED(TIME, "timeunixnano"),
    NAMED(TIME, "datetime"), NAMED(TIME, "asctime"), NAMED(TIME, "timeiso8601"), NAMED(TIME, "timelocal"),
    NAMED(TIME, "timemillis"), NAMED(TIME, "eventtime"), NAMED(TIME, "logtime"), NAMED(TIME, "t.$date"),
    NAMED(TIME, "record.time.timestamp"), NAMED(TIME, "timestamp.seconds"), NAMED(TIME, "time.seconds"),
    NAMED(TIME, "instant.epochsecond"),
    NAMED(TIME_PERHAPS, "t"), NAMED(TIME_PERHAPS, "date"), NAMED(TIME_PERHAPS, "created"),
    NAMED(NANOSECONDS, "timestamp.nanos"), NAMED(NANOSECONDS, "time.nanos"), NAMED(NANOSECONDS, "instant.nanoofsecond"),
    NAMED(LEVEL, "levelname"), NAMED(LEVEL, "severitytext"), NAMED(LEVEL, "level"), NAMED(LEVEL, "severity"),
    NAMED(LEVEL, "log.level"), NAMED(LEVEL, "loglevel"), NAMED(LEVEL, "lvl"), NAMED(LEVEL, "record.level.name"),
    NAMED(LEVEL, "errorseverity"),
    NAMED(LEVEL_PERHAPS, "l"), NAMED(LEVEL_PERHAPS, "priority"),
    NAMED(MESSAGE, "msg"), NAMED(MESSAGE, "message"), NAMED(MESSAGE, "event"), NAMED(MESSAGE, "shortmessage"),
    NAMED(MESSAGE, "renderedmessage"), NAMED(MESSAGE, "fields.message"), NAMED(MESSAGE, "record.message"),
    NAMED(MESSAGE, "m"), NAMED(MESSAGE, "mt"), NAMED(MESSAGE, "messagetemplate"), NAMED(MESSAGE, "body"),
    NAMED(MESSAGE, "log"), NAMED(MESSAGE, "text"),
    NAMED(SERVICE, "service.name"), NAMED(SERVICE, "servicename"), NAMED(SERVICE, "service"),
    NAMED(TRACE_ID, "traceid"), NAMED(TRACE_ID, "trace.id"), NAMED(TRACE_ID, "oteltraceid"), NAMED(TRACE_ID, "tr"),
    NAMED(TRACE_ID, "mdc.traceid"), NAMED(TRACE_ID, "contextmap.traceid"), NAMED(TRACE_ID, "extra.traceid"),
    NAMED(TRACE_ID, "context.traceid"), NAMED(TRACE_ID, "properties.traceid"), NAMED(TRACE_ID, "span.traceid"),
    NAMED(TRACE_ID, "logging.googleapis.com/trace"),
    NAMED(SPAN_ID, "spanid"), NAMED(SPAN_ID, "span.id"), NAMED(SPAN_ID, "otelspanid"), NAMED(SPAN_ID, "sp"),
    NAMED(SPAN_ID, "mdc.spanid"), NAMED(SPAN_ID, "contextmap.spanid"), NAMED(SPAN_ID, "extra.spanid"),
    NAMED(SPAN_ID, "context.spanid"), NAMED(SPAN_ID, "properties.spanid"), NAMED(SPAN_ID, "span.spanid"),
    NAMED(SPAN_ID, "logging.googleapis.com/spanid"),
    NAMED(TRACE_FLAGS, "traceflags"), NAMED(TRACEPARENT, "traceparent"),
    NAMED(ERROR_TYPE, "err.type"), NAMED(ERROR_TYPE, "err.name"), NAMED(ERROR_TYPE, "error.type"),
    NAMED(ERROR_TYPE, "error.name"), NAMED(ERROR_TYPE, "error.kind"),
    NAMED(ERROR_MESSAGE, "err.message"), NAMED(ERROR_MESSAGE, "error.message"), NAMED(ERROR_MESSAGE, "error"),
    NAMED(ERROR_MESSAGE, "err"),
    NAMED(STACK, "err.stack"), NAMED(STACK, "error.stack"), NAMED(STACK, "error.stacktrace"), NAMED(STACK, "exception"),
    NAMED(STACK, "excinfo"), NAMED(STACK, "stacktrace"), NAMED(STACK, "stack"), NAMED(STACK, "x"),
    NAMED(STACK, "context.exception"),
};
// clang-format on

_Static_assert(COUNT(names) < UINT8_MAX && COUNT(names) < SLOT_COUNT / 4, "a slot holds a rank, and most are empty");

/* Each byte as it counts in a name, or 0 if it does not. */
static uint8_t folded[UINT8_MAX + 1];
/* A hash table with linear probing. A slot has a name's rank plus 1, or 0 if it is empty. */
static uint8_t slots[SLOT_COUNT];
/* By the first byte of a name, the bits of the bytes that may come second and last. Most keys fail this quick test. */
static struct { uint32_t second, last; } allowed[UINT8_MAX + 1];

static uint32_t bit_of(char c) { return 1U << folded[(uint8_t)c] % 32; }

/* The slot that has the name, or else the empty one where it belongs. The name is not empty. */
static inline uint8_t *slot_for(slice name) {
    size_t at = name.len * 61 + (size_t)(uint8_t)name.ptr[0] * 17 + (uint8_t)name.ptr[name.len - 1];
    while (slots[at % SLOT_COUNT] && !slice_equal(names[slots[at % SLOT_COUNT] - 1].name, name)) at++;
    return &slots[at % SLOT_COUNT];
}

__attribute__((constructor)) static void fill_tables(void) {
    for (size_t c = 0; c < COUNT(folded); c++)
        folded[c] = c == '_' || c == '-' || c == '@' ? 0 : (uint8_t)ascii_lower((char)c);
    allowed[0].second = allowed[0].last = UINT32_MAX;
    for (size_t rank = 0; rank < COUNT(names); rank++) {
        slice name = names[rank].name;
        uint8_t first = (uint8_t)name.ptr[0];
        *slot_for(name) = (uint8_t)(rank + 1);
        allowed[first].second |= bit_of('_') | bit_of(name.ptr[1]);
        allowed[first].last |= bit_of('_') | bit_of(name.ptr[name.len - 1]);
    }
}

static bool may_be_name(slice key) {
    if (key.len < 2) return key.len == 1;
    uint8_t first = folded[(uint8_t)key.ptr[0]];
    return key.len <= KEY_MAX_BYTES && (allowed[first].second & bit_of(key.ptr[1])) &&
           (allowed[first].last & bit_of(key.ptr[key.len - 1]));
}

__attribute__((noinline)) static key_meaning look_up(slice key) {
    const key_meaning none = {.part = PART_NONE};
    if (!may_be_name(key)) return none;
    char text[KEY_MAX_BYTES];
    size_t length = 0;
    for (size_t i = 0; i < key.len; i++) {
        text[length] = (char)folded[(uint8_t)key.ptr[i]];
        length += text[length] != 0;
    }
    uint8_t slot = length ? *slot_for((slice){text, length}) : 0;
    return slot ? (key_meaning){.part = (uint8_t)names[slot - 1].part, .rank = (uint8_t)(slot - 1)} : none;
}

/* A program writes the same few keys in every line. A zeroed entry is right for the empty key. */
static _Thread_local struct recent_key {
    packed_text text;
    uint8_t length;
    key_meaning meaning;
} recent[256];

key_meaning known_keys_look_up(slice key) {
    if (key.len > PACKED_MAX_BYTES) return look_up(key);
    packed_text text = packed_of(key);
    struct recent_key *known = &recent[packed_hash(text, key.len) % COUNT(recent)];
    if (UNLIKELY(known->length != key.len || !packed_equal(known->text, text)))
        *known = (struct recent_key){.text = text, .length = (uint8_t)key.len, .meaning = look_up(key)};
    return known->meaning;
}
