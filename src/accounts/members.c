#include "accounts/members.h"

#include "base/units.h"

static bool is_listed(slice list, slice name) {
    for (slice item; slice_next(&list, ',', &item);) {
        if (slice_equal(slice_trim(item), name)) return true;
    }
    return false;
}

bool members_check_known(json_t *object, const char *known, error *err) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        if (!is_listed(slice_of(known), slice_of(key)))
            return error_fail(err, ERR_INVALID, "%.80s: this takes only %s", key, known);
    }
    return true;
}

bool member_string(const json_t *object, const char *key, slice *out, error *err) {
    *out = member_text(object, key);
    if (out->len == 0) return error_fail(err, ERR_INVALID, "%s: must be a text that is not empty", key);
    return true;
}

bool member_copy(const json_t *object, const char *key, char *text, size_t size, error *err) {
    slice given;
    if (!member_string(object, key, &given, err)) return false;
    if (given.len >= size) return error_fail(err, ERR_INVALID, "%s: must be at most %zu bytes", key, size - 1);
    memcpy(text, given.ptr, given.len + 1);
    return true;
}

bool member_role(const json_t *object, const char *key, access_level *role, error *err) {
    if (!role_parse(member_text(object, key), role, err)) return error_wrap(err, "%s", key);
    return true;
}

bool member_time(const json_t *object, const char *key, int64_t *time_ns, error *err) {
    if (!member_is_given(object, key)) return true;
    if (!units_parse_time(member_text(object, key), 0, time_ns, err)) return error_wrap(err, "%s", key);
    return true;
}

static const char *format_time(char text[static UNITS_TEXT_MAX], int64_t time_ns) {
    return units_format_time(text, time_ns - time_ns % MILLISECOND_NS);
}

json_t *time_json(int64_t time_ns) {
    char text[UNITS_TEXT_MAX];
    return time_ns == NEVER_NS ? json_null() : json_string(format_time(text, time_ns));
}

void jw_time_or_null(json_writer *w, int64_t time_ns) {
    char text[UNITS_TEXT_MAX];
    if (time_ns == NEVER_NS) {
        jw_null(w);
    } else {
        jw_text(w, format_time(text, time_ns));
    }
}

bool project_id_read(const json_t *number, project_id *id, error *err) {
    json_int_t given = json_is_integer(number) ? json_integer_value(number) : -1;
    if (given < 0 || given >= CATALOG_SERVER_WIDE) return error_fail(err, ERR_INVALID, "must be a project's number");
    *id = (project_id)given;
    return true;
}

const char *role_name(access_level role) {
    static const char *const names[] = {
        [ACCESS_PUBLIC] = "public",
        [ACCESS_VIEWER] = "viewer",
        [ACCESS_EDITOR] = "editor",
        [ACCESS_ADMIN] = "admin",
    };
    return names[role];
}

bool role_parse(slice text, access_level *role, error *err) {
    static const access_level roles[] = {ACCESS_VIEWER, ACCESS_EDITOR, ACCESS_ADMIN};
    for (size_t i = 0; i < COUNT(roles); i++) {
        if (!slice_equal(text, slice_of(role_name(roles[i])))) continue;
        *role = roles[i];
        return true;
    }
    return error_fail(err, ERR_INVALID, "must be viewer, editor or admin");
}
