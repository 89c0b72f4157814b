/* needle.h: finds a short run of bytes in a long text, with the widest vectors that the processor has.
 *
 * Each place of a needle takes a class of bytes, such as a letter in both cases, or any digit. A search tests the three
 * places that are rarest in the text at every offset, and the whole needle only where those three fit. */
#pragma once

#include "base/lanes.h"
#include "base/slice.h"

#define NEEDLE_LENGTH_MAX LANES

/* The bytes that are from `low` to `low + span` once the bits of `blind` are set in them. */
typedef struct {
    uint8_t blind, low, span;
} byte_class;

static inline bool byte_class_has(byte_class c, char byte) {
    return (uint8_t)(((uint8_t)byte | c.blind) - c.low) <= c.span;
}

/* Returns a number of bytes that the class does not exceed. */
static inline unsigned byte_class_size(byte_class c) { return (c.span + 1U) << __builtin_popcount(c.blind); }

/* Returns a small class that has all of these bytes, of which there is at least one. It may have others too. */
byte_class byte_class_around(slice members);

/* A needle of all zeros is empty, and so are the places past its length. */
typedef struct {
    uint8_t blind[NEEDLE_LENGTH_MAX], low[NEEDLE_LENGTH_MAX], span[NEEDLE_LENGTH_MAX];
    uint8_t length;
} needle;

static inline byte_class needle_class(const needle *n, size_t place) {
    return (byte_class){.blind = n->blind[place], .low = n->low[place], .span = n->span[place]};
}

/* These add to the end of a needle, which must have room. */
void needle_append(needle *n, byte_class c);
void needle_extend(needle *n, const needle *tail);
/* Returns the needle that takes just these bytes. */
needle needle_of(slice bytes);

/* Whether the needle's places from `first` on take these bytes. It must have that many. */
bool needle_takes(const needle *n, size_t first, slice bytes);
/* Returns a bit for each place that takes the byte. */
unsigned needle_places_taking(const needle *n, char byte);

/* ---- Searching. Each function may read NEEDLE_PADDING bytes past the end of its text. ---- */

#define NEEDLE_PADDING 64
#define NEEDLE_PROBES 3
/* One call of needle_find covers at most this many offsets. */
#define NEEDLE_STRETCH_BYTES (16 * KIB)

typedef enum { VECTORS_BASIC, VECTORS_AVX2, VECTORS_AVX512 } vector_kind;

/* Whether this processor has the vectors. All have the basic ones, which are those of lanes.h. */
bool needle_can_use(vector_kind vectors);

typedef struct {
    needle sought;
    uint8_t probes[NEEDLE_PROBES]; /* The places that are tested first. */
    vector_kind vectors;
} needle_search;

/* Prepares to search a text, of which it takes a sample, for a needle that is not empty. */
void needle_search_init(needle_search *s, const needle *sought, slice text);

/* Finds where the needle starts among the `count` offsets of the text from `from` on. It writes those in rising order,
 * less `from`, to `found`, which has room for `count` + 1. Returns how many there are. */
size_t needle_find(const needle_search *s, slice text, size_t from, size_t count, uint16_t *found);
