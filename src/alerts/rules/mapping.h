/* mapping.h: one table describes a struct's members, and both reads it from JSON and writes it as JSON.
 *
 * The same tables serve the API, the config file, the catalog and the journal. The config file has only text, so text
 * is taken for a number, a flag or a list too. No message quotes a value, since some are secrets. */
#pragma once

#include <jansson.h>

#include "base/json_writer.h"
#include "query/chart.h"

#define MAPPING_WORDS_MAX 50
#define MAPPING_ID_TEXT_MAX 17
/* A group is told from others by all of its labels, but only this much of each is remembered and shown. */
#define LABEL_MAX_BYTES 256

typedef struct {
    slice *items;
    size_t count;
} word_list;

typedef struct {
    chart_label *items;
    size_t count;
} label_set;

/* Text that was read has a NUL after it. What is marked "unless" is left out when it is written. */
typedef enum {
    MAPPING_LINE,     /* slice: trimmed, and without control characters; unless secret */
    MAPPING_TEXT,     /* slice: anything; unless empty */
    MAPPING_WORDS,    /* word_list: of lines */
    MAPPING_LABELS,   /* label_set */
    MAPPING_CHOICE,   /* an enum */
    MAPPING_FLAG,     /* bool */
    MAPPING_NUMBER,   /* double: finite; unless NaN */
    MAPPING_COUNT,    /* uint64_t */
    MAPPING_ID,       /* uint64_t: as 16 hex digits */
    MAPPING_DURATION, /* int64_t: as "5m" */
    MAPPING_TIME,     /* int64_t: as RFC 3339; unless 0 */
    MAPPING_LIST,     /* A struct of `items` and `count`, as those above are. */
} mapping_type;

typedef struct json_mapping json_mapping;

typedef struct {
    const char *name;
    mapping_type type;
    size_t offset;
    size_t max_bytes;           /* Of a line or a word. */
    unsigned only;              /* Unless it is 0: a bit for each variant of the struct that has this member. */
    const char *const *choices; /* Ends with NULL. */
    const json_mapping *of;     /* A list's items. */
    bool secret;
} mapping_field;

struct json_mapping {
    const mapping_field *fields;
    size_t count;
    size_t size;       /* Of the struct, for a list of them. */
    const void *blank; /* What a list's item is before it is read; NULL for zeros. */
    /* Members that only replies have, ending with NULL. They are ignored, so that what a GET gave can be sent back. */
    const char *const *reply_only;
};

typedef struct {
    arena *memory;
    int64_t now_ns; /* What "now" means in a time. */
    bool strict;    /* For what a person wrote: a member that the form lacks is then a mistake. */
} mapping_reader;

/* Sets the members that `object` has, and leaves the others, and those that are null, as they are. */
bool mapping_read(const json_mapping *f, unsigned variant, const json_t *object, const mapping_reader *r, void *into,
                  error *err);
/* Reads the one member that says which variant an object is. */
bool mapping_read_variant(const mapping_field *choice, const json_t *object, unsigned *variant, error *err);

/* Writes the members, without the braces. */
void mapping_write(const json_mapping *f, unsigned variant, const void *from, bool with_secrets, json_writer *w);

/* As MAPPING_ID writes it. Returns `text`. */
const char *mapping_format_id(char text[static MAPPING_ID_TEXT_MAX], uint64_t id);
bool mapping_parse_id(slice text, uint64_t *id);

void labels_write(label_set labels, json_writer *w);
/* Empty if the set lacks it. */
slice labels_find(label_set labels, slice key);
/* Replaces what the set borrows with copies, with no more than LABEL_MAX_BYTES of each value. */
bool labels_keep(label_set *labels, arena *memory);
