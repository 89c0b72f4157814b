#include "accounts/users.h"

#include <stdio.h>

#include "accounts/internal.h"
#include "accounts/members.h"
#include "base/utf8.h"

#define COLLECTION "users"

static catalog_collection collection_of(const accounts *a) { return catalog_server_wide(a->catalog, COLLECTION); }

bool user_set_email(user *u, slice email, error *err) {
    email = slice_trim(email);
    size_t at = slice_find(email, 0, SLICE("@"));
    bool plain = at != SLICE_NOT_FOUND && at > 0 && at + 1 < email.len && email.len <= CALLER_EMAIL_MAX &&
                 slice_find(email, at + 1, SLICE("@")) == SLICE_NOT_FOUND && utf8_valid(email);
    for (size_t i = 0; plain && i < email.len; i++) {
        plain = (unsigned char)email.ptr[i] > ' ' && email.ptr[i] != '\x7F';
        u->email[i] = ascii_lower(email.ptr[i]);
    }
    if (!plain) return error_fail(err, ERR_INVALID, "must be an email address, such as admin@example.com");
    u->email[email.len] = '\0';
    secret_digest digest = secret_digest_of(slice_of(u->email));
    snprintf(u->id, sizeof u->id, "%.*s", USER_ID_BYTES, digest.text);
    return true;
}

bool user_has_project(const user *u, project_id id) {
    for (size_t i = 0; i < u->project_count; i++) {
        if (u->projects[i] == id) return true;
    }
    return u->all_projects;
}

/* Documents */

static bool read_projects(const json_t *list, user *u, error *err) {
    u->all_projects = json_is_null(list) || u->role == ACCESS_ADMIN;
    if (u->all_projects) return true;
    if (!json_is_array(list) || json_array_size(list) > USER_PROJECTS_MAX)
        return error_fail(err, ERR_INVALID, "must be null, or a list of at most %d", USER_PROJECTS_MAX);
    for (; u->project_count < json_array_size(list); u->project_count++) {
        if (!project_id_read(json_array_get(list, u->project_count), &u->projects[u->project_count], err)) return false;
    }
    return true;
}

static bool read_members(const json_t *stored, user *u, error *err) {
    if (!user_set_email(u, member_text(stored, "email"), err)) return error_wrap(err, "email");
    if (!slice_equal(member_text(stored, "id"), slice_of(u->id)))
        return error_fail(err, ERR_INVALID, "this email has the id %s", u->id);
    if (!member_role(stored, "role", &u->role, err)) return false;
    if (!read_projects(json_object_get(stored, "projects"), u, err)) return error_wrap(err, "projects");
    if (member_is_given(stored, "password_hash")) {
        if (!member_copy(stored, "password_hash", u->password.text, sizeof u->password.text, err)) return false;
    }
    return member_time(stored, "created", &u->created_ns, err);
}

static bool read_document(const json_t *stored, user *u, error *err) {
    *u = (user){0};
    if (read_members(stored, u, err)) return true;
    err->kind = ERR_CORRUPT;
    return error_wrap(err, "users.jsonl, '%.*s'", SLICE_ARGS(member_text(stored, "id")));
}

bool users_check_document(const char *collection, const json_t *stored, error *err) {
    if (strcmp(collection, COLLECTION) != 0) return true;
    return read_document(stored, &(user){0}, err);
}

static bool write_document(accounts *a, user *u, error *err) {
    assert(catalog_is_locked(a->catalog));
    u->all_projects |= u->role == ACCESS_ADMIN;
    if (u->all_projects) u->project_count = 0;
    json_t *projects = u->all_projects ? json_null() : json_array();
    bool whole = true;
    for (size_t i = 0; i < u->project_count; i++)
        whole &= json_array_append_new(projects, json_integer(u->projects[i])) == 0;
    json_t *stored = json_pack("{s:s,s:s,s:s,s:o,s:s?,s:o}", "id", u->id, "email", u->email, "role", role_name(u->role),
                               "projects", projects, "password_hash", u->password.text[0] ? u->password.text : NULL,
                               "created", time_json(u->created_ns));
    bool ok;
    if (stored && whole) {
        ok = catalog_put(collection_of(a), stored, err);
    } else {
        ok = error_no_memory(err);
    }
    json_decref(stored);
    if (ok && u->role == ACCESS_ADMIN) atomic_store(&a->has_admin, true);
    return ok;
}

bool users_find(accounts *a, slice id, user *out, error *err) {
    json_t *stored;
    bool ok = catalog_get(collection_of(a), id, &stored, err) && read_document(stored, out, err);
    json_decref(stored);
    return ok;
}

static int compare_emails(const void *a, const void *b) {
    return strcmp(((const user *)a)->email, ((const user *)b)->email);
}

bool users_list(accounts *a, buffer *out, error *err) {
    json_t *list;
    bool ok = catalog_list(collection_of(a), &list, err);
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        user u;
        ok = read_document(json_array_get(list, i), &u, err);
        if (ok) BUFFER_PUSH(out, u);
    }
    json_decref(list);
    buffer_sort(out, sizeof(user), compare_emails);
    return ok && buffer_ok(out, err);
}

bool users_count(accounts *a, user_counts *out, error *err) {
    buffer all = {0};
    bool ok = users_list(a, &all, err);
    *out = (user_counts){.users = BUFFER_COUNT(&all, user)};
    for (size_t i = 0; i < out->users; i++) out->admins += BUFFER_ITEMS(&all, user)[i].role == ACCESS_ADMIN;
    buffer_free(&all);
    return ok;
}

/* Changes */

static bool revoke_kind(accounts *a, const user *u, credential_kind kind, const char *kept_digest, error *err) {
    credential pattern = {.kind = kind};
    memcpy(pattern.user_id, u->id, sizeof u->id);
    snprintf(pattern.digest.text, sizeof pattern.digest.text, "%s", kept_digest ? kept_digest : "");
    return credentials_revoke_alike(a->catalog, &pattern, err);
}

static bool revoke_all(accounts *a, const user *u, error *err) {
    return revoke_kind(a, u, CREDENTIAL_LOGIN, NULL, err) && revoke_kind(a, u, CREDENTIAL_API, NULL, err);
}

/* Without an admin the server would fall open, or refuse to start. */
static bool check_may_step_down(accounts *a, const user *u, error *err) {
    assert(catalog_is_locked(a->catalog));
    if (u->role != ACCESS_ADMIN) return true;
    user_counts counts;
    if (!users_count(a, &counts, err)) return false;
    if (counts.admins <= 1)
        return error_fail(err, ERR_INVALID, "%s is the only admin; make another one first", u->email);
    return true;
}

static bool add(accounts *a, user *u, error *err) {
    user other;
    user_counts counts;
    if (users_find(a, slice_of(u->id), &other, err))
        return error_fail(err, ERR_INVALID, "email: there is already a user %s", u->email);
    if (err->kind != ERR_NOT_FOUND || !users_count(a, &counts, err)) return false;
    if (counts.admins == 0 && u->role != ACCESS_ADMIN)
        return error_fail(err, ERR_INVALID, "the first user must be an admin");
    if (counts.users >= USERS_MAX) return error_fail(err, ERR_LIMIT, "there can be at most %d users", USERS_MAX);
    u->created_ns = clock_wall_ns();
    /* An earlier user with this address had the same id, and a crash may have left some of what was theirs. */
    return revoke_all(a, u, err) && write_document(a, u, err);
}

bool users_add(accounts *a, user *u, error *err) {
    catalog_lock(a->catalog);
    bool ok = add(a, u, err);
    catalog_unlock(a->catalog);
    if (ok) attempts_forget(&a->passwords.failures, u->id);
    return ok;
}

bool users_change(accounts *a, user *u, const char *kept_login, error *err) {
    user old;
    if (!users_find(a, slice_of(u->id), &old, err)) return false;
    if (u->role != ACCESS_ADMIN && !check_may_step_down(a, &old, err)) return false;
    if (strcmp(old.password.text, u->password.text) == 0) return write_document(a, u, err);
    /* In this order, no crash lets a login outlive the password that it was made with. */
    if (!revoke_kind(a, u, CREDENTIAL_LOGIN, kept_login, err) || !write_document(a, u, err)) return false;
    attempts_forget(&a->passwords.failures, u->id);
    return true;
}

bool users_remove(accounts *a, const user *u, error *err) {
    return check_may_step_down(a, u, err) && catalog_remove(collection_of(a), slice_of(u->id), err) &&
           revoke_all(a, u, err);
}
