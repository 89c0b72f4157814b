/* The actions of `pintail user`. */
#include "accounts/control.h"

#include "accounts/internal.h"
#include "accounts/members.h"

static bool list(accounts *a, buffer *out, error *err) {
    buffer all = {0};
    bool ok = users_list(a, &all, err);
    for (size_t i = 0; i < BUFFER_COUNT(&all, user); i++) {
        const user *u = &BUFFER_ITEMS(&all, user)[i];
        buffer_printf(out, "%-8s%s\n", role_name(u->role), u->email);
    }
    buffer_free(&all);
    return ok;
}

static bool add(accounts *a, const json_t *command, user *u, buffer *out, error *err) {
    u->all_projects = true;
    if (!member_role(command, "role", &u->role, err) || !users_add(a, u, err)) return false;
    buffer_printf(out, "Added the %s %s.\n", role_name(u->role), u->email);
    return true;
}

static bool find(accounts *a, const user *named, user *out, error *err) {
    if (users_find(a, slice_of(named->id), out, err)) return true;
    if (err->kind == ERR_NOT_FOUND)
        error_set(err, ERR_NOT_FOUND, "there is no user %s; `pintail user list` shows who there is", named->email);
    return false;
}

static bool reset_password(accounts *a, const user *named, buffer *out, error *err) {
    user u;
    if (!find(a, named, &u, err)) return false;
    u.password = named->password;
    if (!users_change(a, &u, NULL, err)) return false;
    buffer_printf(out, "Set the password of %s, and ended their logins.\n", u.email);
    return true;
}

static bool remove_user(accounts *a, const user *named, buffer *out, error *err) {
    user u;
    if (!find(a, named, &u, err) || !users_remove(a, &u, err)) return false;
    buffer_printf(out, "Removed the %s %s.\n", role_name(u.role), u.email);
    return true;
}

bool control_run(accounts *a, const json_t *command, buffer *out, error *err) {
    slice action = member_text(command, "action");
    if (slice_equal(action, SLICE("list"))) return list(a, out, err) && buffer_ok(out, err);
    bool adds = slice_equal(action, SLICE("add"));
    bool removes = slice_equal(action, SLICE("remove"));
    if (!adds && !removes && !slice_equal(action, SLICE("reset-password")))
        return error_fail(err, ERR_UNSUPPORTED, "the running server is of a version that cannot do this");

    user named = {0};
    if (!user_set_email(&named, member_text(command, "email"), err)) return error_wrap(err, "the user");
    if (!removes) {
        if (!passwords_hash(&a->passwords, member_text(command, "password"), &named.password, err)) return false;
    }
    catalog_lock(a->catalog);
    bool ok;
    if (adds) {
        ok = add(a, command, &named, out, err);
    } else if (removes) {
        ok = remove_user(a, &named, out, err);
    } else {
        ok = reset_password(a, &named, out, err);
    }
    catalog_unlock(a->catalog);
    return ok && buffer_ok(out, err);
}
