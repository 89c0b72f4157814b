/* members.h: reads and checks the members of the accounts' JSON objects, whether stored or sent. An error names its
 * member. */
#pragma once

#include "api/route.h"

/* Fails if the object has a member that is not in `known`, a list of names separated by ", ". A misspelt restriction
 * must not be ignored. */
bool members_check_known(json_t *object, const char *known, error *err);

/* Whether the member is there and is not null. */
static inline bool member_is_given(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return member && !json_is_null(member);
}

/* These three functions fail if the member is missing or empty. */
bool member_string(const json_t *object, const char *key, slice *out, error *err);
bool member_copy(const json_t *object, const char *key, char *text, size_t size, error *err);
bool member_role(const json_t *object, const char *key, access_level *role, error *err);

/* Reads a time, or leaves `*time_ns` as it is if the member is not given. */
bool member_time(const json_t *object, const char *key, int64_t *time_ns, error *err);
/* Returns the time in RFC 3339, or JSON's null for NEVER_NS. Returns NULL if there is no memory. */
json_t *time_json(int64_t time_ns);
/* Writes what time_json would return. */
void jw_time_or_null(json_writer *w, int64_t time_ns);

bool project_id_read(const json_t *number, project_id *id, error *err);

const char *role_name(access_level role);
/* Reads a role that a user or a token can have, which ACCESS_PUBLIC is not. */
bool role_parse(slice text, access_level *role, error *err);
/* Returns the one of two roles that may do less. */
static inline access_level role_lesser(access_level a, access_level b) { return access_allows(a, b) ? b : a; }
