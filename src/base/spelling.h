/* spelling.h: guesses which name someone meant to type. */
#pragma once

#include "base/slice.h"

/* Start with `{.typed = text}`, call spelling_consider with each known name, and then read `nearest`. */
typedef struct {
    slice typed;
    const char *nearest; /* NULL while no name is close. */
    size_t distance;
} spelling;

void spelling_consider(spelling *s, const char *name);
