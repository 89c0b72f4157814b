/* encoding.h: turns the bytes of a user's file into UTF-8. Nothing is guessed: they are UTF-8 already unless a byte
 * order mark or the user says otherwise. */
#pragma once

#include <iconv.h>

#include "base/buffer.h"

#define ENCODING_UTF8_MARK "\xEF\xBB\xBF"

/* An encoding of all zeros is not open, and may be closed. */
typedef struct {
    const char *name;
    size_t unit_bytes; /* The size of a code unit, and so of a line feed. */
    bool big_endian;
    iconv_t converter; /* NULL for UTF-8. */
} encoding;

/* Checks that an encoding whose name the user gave can be read. */
bool encoding_check_name(const char *name, error *err);
/* Tells whether a file that starts with these bytes has a byte order mark. */
bool encoding_is_marked(slice start);

/* Chooses the encoding by the byte order mark at the start of a file, or else by `name`. That is borrowed, and NULL
 * stands for UTF-8. */
bool encoding_open(encoding *e, slice start, const char *name, error *err);
void encoding_close(encoding *e);

/* Sets `*text` to the bytes as UTF-8, which lies in `scratch` if it had to be converted. A byte order mark stays in it.
 * If some bytes are not in the encoding, or `scratch` has failed, it returns false, and `*text` is what came before. */
bool encoding_decode(const encoding *e, slice bytes, buffer *scratch, slice *text);

/* Returns the code unit that starts at `bytes`. */
static inline uint32_t encoding_unit(const encoding *e, const char *bytes) {
    uint32_t unit = 0;
    for (size_t i = 0; i < e->unit_bytes; i++)
        unit = unit << 8 | (uint8_t)bytes[e->big_endian ? i : e->unit_bytes - 1 - i];
    return unit;
}
