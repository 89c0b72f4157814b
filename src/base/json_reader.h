/* json_reader.h: a pull parser for JSON (RFC 8259) that allocates nothing and keeps numbers as they were written.
 *
 *     json_reader r = jr_open(text, 16);
 *     jr_token top, key, item;
 *     if (jr_read(&r, &top) && top.type == JR_OBJECT) {
 *         while (jr_pair(&r, &key, &item)) jr_skip(&r, item);
 *     }
 *     if (!jr_finish(&r, err)) ...
 *
 * The first fault stops the reader and every later call is false, so a caller checks once, at the end. Bytes that are
 * not UTF-8 pass through strings unchanged, for the caller to refuse or repair. */
#pragma once

#include "base/buffer.h"

typedef struct {
    const char *start, *at, *end;
    unsigned depth, max_depth;
    bool just_opened;  /* No comma comes before the next member or item. */
    const char *fault; /* What should have been at `at`; NULL while all is well. */
} json_reader;

typedef enum { JR_NULL, JR_FALSE, JR_TRUE, JR_NUMBER, JR_STRING, JR_ARRAY, JR_OBJECT } jr_type;

typedef struct {
    jr_type type;
    bool escaped; /* A string whose `text` has escapes in it; see jr_append. */
    slice text;   /* The token as written, without a string's quotes. An array or object has only its bracket. */
} jr_token;

/* Starts to read `text`, past a byte order mark. At most `max_depth` arrays and objects may be open at once. */
json_reader jr_open(slice text, unsigned max_depth);

/* Reads a scalar, or enters an array or object. */
bool jr_read(json_reader *r, jr_token *token);
/* Reads the next key of an object, whose value must be read next. Returns false once the object has ended. */
bool jr_member(json_reader *r, jr_token *key);
/* Does what jr_member and then jr_read would, but is quicker. */
bool jr_pair(json_reader *r, jr_token *key, jr_token *item);
/* Tells whether another item of an array follows, which must then be read. */
bool jr_item(json_reader *r);
/* Checks and passes over the rest of the value that jr_read has just begun. */
bool jr_skip(json_reader *r, jr_token begun);

/* Returns true unless there was a fault. The error gives its byte offset, and is ERR_LIMIT for too deep a nesting and
 * ERR_INVALID for anything else. */
bool jr_ok(const json_reader *r, error *err);
/* Checks as jr_ok does, and also that only white space is left. */
bool jr_finish(json_reader *r, error *err);

/* Appends a token's text with its escapes decoded. Half of a surrogate pair becomes U+FFFD. */
void jr_append(buffer *out, jr_token token);
/* Returns a token's text with its escapes decoded. It uses `scratch` only if there are any, and is empty if that fails.
 */
slice jr_text(jr_token token, buffer *scratch);

/* These give the exact value of a number in any notation, such as 1.5e3. They fail unless it is whole and in range. */
bool jr_to_u64(slice number, uint64_t *out);
bool jr_to_i64(slice number, int64_t *out);
