#include "wire.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/pb.h"
#include "base/text.h"
#include "unit.h"

static char *put_fields(buffer *out, char *at);

/* Each of these returns where its part of the notation ends. */
static char *put_contents(buffer *out, char type, char *at) {
    if (type == 'x') {
        for (char byte; text_hex_digit(*at) >= 0 && text_from_hex((slice){at, 2}, &byte, 1); at += 2)
            buffer_byte(out, byte);
        return at;
    }
    char *end = type == '{' ? put_fields(out, at) : strchrnul(at, '\'');
    check(*end, "%c%s is not closed", type, at);
    if (type == '\'') buffer_write(out, at, (size_t)(end - at));
    return end + 1;
}

static char *put_number(buffer *out, uint32_t number, char type, char *at) {
    check(type && strchr("vzqwd", type), "no type before %s", at);
    uint64_t bits = type == 'd' ? pb_double_bits(strtod(at, &at)) : strtoull(at, &at, 10);
    if (type == 'v' || type == 'z') {
        if (number) pb_write_varint(out, PB_VARINT(number));
        pb_write_varint(out, type == 'z' ? pb_zigzag((int64_t)bits) : bits);
    } else {
        if (number) pb_write_varint(out, type == 'w' ? PB_FIXED32(number) : PB_FIXED64(number));
        buffer_write(out, &bits, type == 'w' ? 4 : 8);
    }
    return at;
}

static char *put_fields(buffer *out, char *at) {
    for (;;) {
        at += strspn(at, " ");
        if (*at == '\0' || *at == '}') return at;
        uint32_t number = 0;
        while (ascii_is_digit(*at)) number = number * 10 + (uint32_t)(*at++ - '0');
        char type = *at++;
        if (type == '{' || type == '\'' || type == 'x') {
            size_t begun = number ? pb_begin(out, number) : 0;
            at = put_contents(out, type, at);
            if (number) pb_end(out, begun);
        } else {
            at = put_number(out, number, type, at);
        }
    }
}

void wire_put(buffer *out, const char *format, ...) {
    char *notation;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&notation, format, args);
    va_end(args);
    check(length >= 0, "out of memory");
    check(*put_fields(out, notation) == '\0', "%s closes more than it opens", notation);
    free(notation);
}
