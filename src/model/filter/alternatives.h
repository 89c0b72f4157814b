/* alternatives.h: other filters that someone may have meant by one that finds nothing. They follow from the text alone,
 * so the caller should check that one finds something before it offers it. docs/filters.md lists them. */
#pragma once

#include "model/filter/filter.h"

#define ALTERNATIVES_MAX 16

typedef struct {
    slice text;
    slice title; /* This says what it does differently, as a short command. */
} filter_alternative;

typedef struct {
    filter_alternative items[ALTERNATIVES_MAX]; /* The closest to the original come first. Each is valid. */
    size_t count;
} filter_alternatives;

/* The alternatives live in `memory`. It fails as filter_parse does. */
bool filter_list_alternatives(slice text, filter_subject subject, arena *memory, filter_alternatives *out, error *err);
