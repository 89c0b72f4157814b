/* key.h: which attributes a term's key stands for.
 *
 * A key names the attribute that has exactly that name, or the name that it had in earlier semantic conventions.
 * Failing that, it reaches into maps: "res.statusCode" is the member "statusCode" of the attribute "res". Code that
 * skips rows because none has a key must ask this module, and not compare names itself. */
#pragma once

#include "model/filter/filter.h"

/* If the term's attribute has two names, this puts the current one in `key` and the other in `former_key`. */
void key_set_names(filter_term *term);
/* The name that an attribute has today, which for most is `name` itself. */
slice key_current_name(slice name);

/* Whether the path is this name, a dot, and whatever follows. */
bool key_starts_path(slice name, slice path);

/* Whether the term looks among the attributes of a record, an event or a series. */
static inline bool key_is_of_attribute(const filter_term *term) {
    return term->field == TERM_ATTRIBUTE || term->field == TERM_RECORD_ATTRIBUTE;
}

/* Whether the term has the same value for all rows of one source. */
static inline bool key_is_of_source(const filter_term *term) {
    return term->field == TERM_SERVICE || term->field == TERM_SCOPE || term->field == TERM_RESOURCE_ATTRIBUTE;
}

/* Whether an attribute of this name is the one that the term asks for. */
bool key_is_named(const filter_term *term, slice name);
/* Whether a map of this name could hold the value that the term asks for. */
bool key_is_inside(const filter_term *term, slice name);
/* Whether the maps among the attributes of this source's records count for the term. They do not if the term would also
 * take the resource's attribute, and the resource has one of exactly that name. */
bool key_reaches_maps(const filter_term *term, const source *from);

/* These two find the attribute that has the term's name, among some pairs or among a record's attributes. */
bool key_find_named(const filter_term *term, value_walk pairs, value *out);
bool key_find_named_in_record(const filter_term *term, const record *r, value *out);

/* These two find the term's value inside the attributes that are maps. Of several maps that have it, the one with the
 * longest name wins. */
bool key_find_inside(const filter_term *term, value_walk pairs, value *out);
bool key_find_inside_record(const filter_term *term, const record *r, value *out);
