/* users.h: the people who may log in.
 *
 * A user's id is a hash of their email address. So no two can have one address, and either finds them at once. */
#pragma once

#include "accounts/accounts.h"
#include "accounts/passwords.h"

#define USERS_MAX 1000
/* For one who does not have them all. */
#define USER_PROJECTS_MAX 256

typedef struct {
    char id[USER_ID_BYTES + 1];
    char email[CALLER_EMAIL_MAX + 1];
    access_level role;
    bool all_projects; /* Later ones too. An admin has them all. */
    project_id projects[USER_PROJECTS_MAX];
    size_t project_count;
    password_hash password;
    int64_t created_ns;
} user;

/* Sets the id too. Case, and space around the address, do not count. */
bool user_set_email(user *u, slice email, error *err);
bool user_has_project(const user *u, project_id id);

/* Never waits for the disk. ERR_NOT_FOUND if there is none. */
bool users_find(accounts *a, slice id, user *out, error *err);
/* Appends each `user`, by email address. */
bool users_list(accounts *a, buffer *out, error *err);

typedef struct {
    size_t users, admins;
} user_counts;

bool users_count(accounts *a, user_counts *out, error *err);

/* These fail with ERR_INVALID where the change does not fit what is there: the address is taken, the first user is no
 * admin, or no admin would be left. Lock the catalog from finding a user to changing them. */
bool users_add(accounts *a, user *u, error *err);
/* A new password ends the user's logins, but for that with the digest `kept_login`, which may be NULL. */
bool users_change(accounts *a, user *u, const char *kept_login, error *err);
/* With their logins and API tokens. */
bool users_remove(accounts *a, const user *u, error *err);

/* See accounts_check_document. */
bool users_check_document(const char *collection, const json_t *stored, error *err);
