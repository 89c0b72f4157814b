/* escapes.h: what a text says once its terminal codes and JSON escapes are taken away.
 *
 * Nothing tells whether a backslash starts an escape, as in "try\ntimeout", or is meant as it stands, as in
 * "C:\new\table", and JSON may be nested in JSON. So a text is unescaped one layer at a time, and a search looks at
 * the text itself and at what each layer leaves. docs/formats/index.md defines the layers, and
 * model/prefilter/escaped_needle.c relies on how escapes and codes begin. */
#pragma once

#include "base/buffer.h"

#define ASCII_ESC '\x1B'
/* Colour codes take at most two layers and each nesting of JSON one. Real logs nest JSON three deep at most. */
#define ESCAPE_LAYERS_MAX 7

typedef struct {
    slice text; /* The text without the layers so far. It lasts until the next layer is removed. */
    unsigned layers;
    buffer rooms[2];
} unescaper;

static inline unescaper unescaper_open(slice text, account *memory) {
    return (unescaper){.text = text, .rooms = {{.account = memory}, {.account = memory}}};
}

/* Removes one layer from `text`. Returns false if there is none left, or if memory is refused. */
bool unescaper_next(unescaper *u);
/* Returns false if memory was refused. */
bool unescaper_close(unescaper *u);

/* Reads a UTF-16 code unit that is written as a backslash, "u" and four hex digits. */
bool escape_read_unit(slice text, uint32_t *unit);
