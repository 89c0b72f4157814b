/* suggestions.h: counts the keys of some rows, or their values for one key, and lists the commonest. The lists are what
 * the dashboard suggests while someone types a filter, and what facets show. */
#pragma once

#include "base/table.h"
#include "query/keys.h"

/* Longer keys and values are left out: nobody picks them from a list. */
#define SUGGESTION_MAX_BYTES 512
/* Bytes are longer as text, which is base64. */
#define SUGGESTION_TEXT_MAX_BYTES ((SUGGESTION_MAX_BYTES + 2) / 3 * 4)
#define SUGGESTED_KEYS_MAX 1000

/* ---- Keys ---- */

/* A key is a built-in field, an attribute of rows, or an attribute of their resources. */
typedef enum { KEY_IS_FIELD, KEY_IS_ATTRIBUTE, KEY_IS_RESOURCE } key_type;

typedef struct {
    slice written; /* The key as a filter spells it. */
    key_type type;
    double count;   /* How many rows have it. */
    bool is_member; /* It was found only inside maps. */
} key_row;

typedef struct {
    query *query;
    filter_subject subject;
    table keys; /* The key_row of each key, by its current name. */
    buffer scratch;
    bool failed;
} key_set;

void key_set_init(key_set *s, query *q, filter_subject subject);
void key_set_free(key_set *s);
/* Counts a key for `count` rows. A key that both a record and a resource have is listed as an attribute. The members of
 * a map are added too, by their dotted keys. If memory runs out, key_set_list reports it. */
void key_set_add(key_set *s, slice key, value v, key_type type, double count);
void key_set_add_pairs(key_set *s, value_walk pairs, key_type type, double count);
/* Counts just one key, which may be the dotted key of a member. */
void key_set_add_name(key_set *s, slice key, key_type type, bool is_member, double count);
/* Lists the built-in fields, and then the SUGGESTED_KEYS_MAX commonest keys in order of their names. */
bool key_set_list(key_set *s, key_row **rows, size_t *count, error *err);

/* ---- Values ---- */

/* The texts by which a filter can name a value: that of a scalar, or the different ones of all scalars in an array. */
typedef struct {
    const slice *items;
    size_t count;
    slice only;
    buffer list, bytes;
} value_texts;

void value_texts_init(value_texts *t, account *memory);
void value_texts_free(value_texts *t);
/* Finds the texts, which may borrow from the value, and last until the next call. Returns false without memory. */
bool value_texts_of(value_texts *t, value v);

/* Whether the text holds another that words_fold has folded. The answer means nothing if `scratch` has failed. */
bool value_text_holds(slice text, slice folded, buffer *scratch);

typedef struct {
    slice text;
    double count;
} value_row;

/* Orders value_rows for qsort: the commonest first, and then by their texts. */
int value_row_compare(const void *left, const void *right);

typedef struct {
    value_row *rows; /* The commonest comes first. */
    size_t count;
    bool more;
} value_list;

typedef struct {
    query *query;
    table values; /* The value_row of each value, by its text. */
    value_texts texts;
    buffer sought, folded;
    bool failed;
} value_set;

/* The set will take only the values that hold the text `contains`, in upper or lower case. */
void value_set_init(value_set *s, query *q, slice contains);
void value_set_free(value_set *s);
/* Counts each of the value's texts. If the memory is refused, value_set_list reports that later. */
void value_set_add(value_set *s, value v, double count);
/* Lists the `limit` commonest values. */
bool value_set_list(value_set *s, size_t limit, value_list *out, error *err);
