/* declarations.h: the admin, projects and tokens that the settings name.
 *
 * The admin and the projects are made if they are missing. The tokens are never stored, so taking one out of the
 * settings revokes it. No message quotes a secret. */
#pragma once

#include "accounts/accounts.h"

/* This is as long as the output of `openssl rand -hex 8`. */
#define DECLARED_TOKEN_MIN_BYTES 16

/* These three functions check the syntax of a list that is separated by commas. Its items are NAME, PROJECT:TOKEN and
 * ROLE:TOKEN respectively. */
bool declarations_check_projects(slice list, error *err);
bool declarations_check_ingest_tokens(slice list, error *err);
bool declarations_check_api_tokens(slice list, error *err);
/* Checks that a token, or anything else that is used like one, is long enough and is printable ASCII. */
bool declarations_check_secret(slice secret, error *err);
/* Checks that the settings fit each other. */
bool declarations_check(const accounts_settings *settings, error *err);
