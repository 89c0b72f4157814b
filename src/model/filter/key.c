#include "model/filter/key.h"

#include "model/limits.h"

#define ENVIRONMENT SLICE("deployment.environment.name")
#define FORMER_ENVIRONMENT SLICE("deployment.environment")

slice key_current_name(slice name) { return slice_equal(name, FORMER_ENVIRONMENT) ? ENVIRONMENT : name; }

void key_set_names(filter_term *term) {
    term->key = key_current_name(term->key);
    if (slice_equal(term->key, ENVIRONMENT)) term->former_key = FORMER_ENVIRONMENT;
}

bool key_is_named(const filter_term *term, slice name) {
    return slice_equal(name, term->key) || (term->former_key.len && slice_equal(name, term->former_key));
}

bool key_starts_path(slice name, slice path) {
    return name.len < path.len && path.ptr[name.len] == '.' && slice_starts_with(path, name);
}

bool key_is_inside(const filter_term *term, slice name) {
    return key_starts_path(name, term->key) || key_starts_path(name, term->former_key);
}

bool key_reaches_maps(const filter_term *term, const source *from) {
    return term->field == TERM_RECORD_ATTRIBUTE || !key_find_named(term, source_attributes(from), &(value){0});
}

bool key_find_named(const filter_term *term, value_walk pairs, value *out) {
    return value_find(pairs, term->key, out) || (term->former_key.len && value_find(pairs, term->former_key, out));
}

bool key_find_named_in_record(const filter_term *term, const record *r, value *out) {
    return record_find_attribute(r, term->key, out) ||
           (term->former_key.len && record_find_attribute(r, term->former_key, out));
}

/* A search for a path among the members of one map. No map is entered twice, so it takes linear time. */
typedef struct {
    slice path;
    unsigned depth;
    size_t matched; /* The length of the name that led to `found`, with its dot. It is 0 while nothing is found. */
    value found;
} path_search;

static bool find_member(value map, slice path, unsigned depth, value *out);

static void try_map(path_search *s, slice name, value v) {
    if (v.type != VALUE_MAP || name.len < s->matched || !key_starts_path(name, s->path)) return;
    value member;
    if (!find_member(v, slice_tail(s->path, name.len + 1), s->depth + 1, &member)) return;
    s->matched = name.len + 1;
    s->found = member;
}

static bool find_in_maps(value_walk pairs, slice path, unsigned depth, value *out) {
    path_search s = {.path = path, .depth = depth};
    slice name;
    for (value v; value_next_pair(&pairs, &name, &v);) try_map(&s, name, v);
    *out = s.found;
    return s.matched > 0;
}

static bool find_member(value map, slice path, unsigned depth, value *out) {
    if (depth > LIMIT_VALUE_DEPTH) return false; /* Only a damaged file nests deeper. */
    return value_find(value_walk_inside(map), path, out) || find_in_maps(value_walk_inside(map), path, depth, out);
}

static bool find_in_maps_of_record(const record *r, slice path, value *out) {
    path_search s = {.path = path};
    for (size_t i = 0; i < r->attribute_count; i++) {
        const attribute *a = r->attributes[i];
        if (a->value.type == VALUE_MAP) try_map(&s, a->key->name, a->value);
    }
    *out = s.found;
    return s.matched > 0;
}

bool key_find_inside(const filter_term *term, value_walk pairs, value *out) {
    return find_in_maps(pairs, term->key, 0, out) ||
           (term->former_key.len && find_in_maps(pairs, term->former_key, 0, out));
}

bool key_find_inside_record(const filter_term *term, const record *r, value *out) {
    return find_in_maps_of_record(r, term->key, out) ||
           (term->former_key.len && find_in_maps_of_record(r, term->former_key, out));
}
