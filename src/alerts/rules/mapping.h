/* mapping.h: reads a struct from a JSON object, and writes it as one, by one table that describes its members.
 *
 * The same tables serve the API, the config file, the catalog and the journal. The config file has only text, so text
 * is accepted for a number, a flag or a list too. No error quotes a value, since some values are secrets. */
#pragma once

#include <jansson.h>

#include "alerts/rules/labels.h"

#define MAPPING_WORDS_MAX 50

typedef struct {
    slice *items;
    size_t count;
} word_list;

/* Each comment gives the member's C type. A text that has been read has a NUL after it. */
typedef enum {
    MAPPING_LINE,     /* slice, trimmed and without control characters */
    MAPPING_TEXT,     /* slice, with any content; it is not written if it is empty */
    MAPPING_WORDS,    /* word_list, whose items are like MAPPING_LINE */
    MAPPING_LABELS,   /* label_set */
    MAPPING_CHOICE,   /* an enum, written as the name of its value */
    MAPPING_FLAG,     /* bool */
    MAPPING_NUMBER,   /* double, read only if it is finite; it is not written if it is NaN */
    MAPPING_COUNT,    /* uint64_t */
    MAPPING_ID,       /* uint64_t, written as 16 hex digits */
    MAPPING_DURATION, /* int64_t, written like "5m" */
    MAPPING_TIME,     /* int64_t, written in RFC 3339; it is not written if it is 0 */
    MAPPING_LIST,     /* a struct of `items` and `count`, laid out like word_list */
    MAPPING_CUSTOM,   /* whatever the field's `custom` functions take */
} mapping_type;

typedef struct json_mapping json_mapping;

/* The names of an enum's values, indexed by value. */
typedef struct {
    const char *const *names;
    size_t count;
} mapping_choices;

#define MAPPING_CHOICES(array) .choices = {.names = (array), .count = COUNT(array)}

typedef struct {
    bool (*read)(const json_t *given, void *member, error *err);
    void (*write)(const void *member, json_writer *w);
} mapping_custom;

typedef struct {
    const char *name;
    mapping_type type;
    size_t offset;
    size_t max_bytes; /* The limit of a line, or of each word. */
    unsigned only;    /* Unless this is 0, the field applies only to a `variant` that has one of these bits. */
    mapping_choices choices;
    const json_mapping *of; /* The mapping of a list's items. */
    const mapping_custom *custom;
    bool secret; /* It is written only on request. */
} mapping_field;

struct json_mapping {
    const mapping_field *fields;
    size_t count;
    size_t size;       /* The size of the struct. Only a list's items need it. */
    const void *blank; /* What a list's item holds before it is read. NULL means zeros. */
    /* The members that only replies have, ending with NULL. They are ignored, so that what a GET gave can be sent back.
     */
    const char *const *reply_only;
};

typedef struct {
    arena *memory;  /* Takes a copy of every text, so the JSON need not outlive the struct. */
    int64_t now_ns; /* What "now" means in a time. */
    bool strict;    /* Makes an unknown member an error. It is set for what a person wrote. */
} mapping_reader;

/* Sets the members that `object` has. Those that it lacks, or has as null, stay as they are. */
bool mapping_read(const json_mapping *f, unsigned variant, const json_t *object, const mapping_reader *r, void *into,
                  error *err);
/* Gives the index of the name that `given` holds, in any case. The error lists the names. */
bool mapping_read_choice(mapping_choices choices, const json_t *given, unsigned *out, error *err);

/* Writes the members, without the braces. */
void mapping_write(const json_mapping *f, unsigned variant, const void *from, bool with_secrets, json_writer *w);
