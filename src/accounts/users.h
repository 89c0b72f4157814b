/* users.h: the people who may log in.
 *
 * A user's id is a hash of their email address. So no two can have one address, and either finds them at once. */
#pragma once

#include "accounts/accounts.h"
#include "accounts/passwords.h"

#define USERS_MAX 1000
/* A user who does not have all projects may have this many. */
#define USER_PROJECTS_MAX 256

typedef struct {
    char id[USER_ID_BYTES + 1];
    char email[CALLER_EMAIL_MAX + 1];
    access_level role;
    bool all_projects; /* This includes projects that are made later. It is set for every admin. */
    project_id projects[USER_PROJECTS_MAX];
    size_t project_count;
    password_hash password;
    int64_t created_ns;
} user;

/* Sets the user's address and id. Case does not count, nor does space around the address. */
bool user_set_email(user *u, slice email, error *err);
bool user_has_project(const user *u, project_id id);

/* Finds a user without waiting for the disk. Fails with ERR_NOT_FOUND if there is none. */
bool users_find(accounts *a, slice id, user *out, error *err);
/* Appends each `user`, sorted by email address. */
bool users_list(accounts *a, buffer *out, error *err);

typedef struct {
    size_t users, admins;
} user_counts;

bool users_count(accounts *a, user_counts *out, error *err);

/* Stores a new user. Fails with ERR_INVALID if the address is taken, or if the first user is no admin. */
bool users_add(accounts *a, user *u, error *err);
/* Stores a change to a user. A new password ends their logins, except the one with the digest `kept_login`, which may
 * be NULL. Fails with ERR_INVALID if no admin would be left. Hold the catalog's lock from finding the user until this
 * returns. */
bool users_change(accounts *a, user *u, const char *kept_login, error *err);
/* Removes a user with their logins and API tokens. It fails, and needs the lock, as users_change does. */
bool users_remove(accounts *a, const user *u, error *err);

/* Fails if the collection is that of the users and this document of it cannot be read. */
bool users_check_document(const char *collection, const json_t *stored, error *err);
