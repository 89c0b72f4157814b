/* control.h: carries out `pintail user`, for whoever owns the data folder.
 *
 * A running server has the catalog to itself, so the command asks it, over a socket in Linux's abstract namespace that
 * is named after the folder. No file or secret is involved: each end has the kernel say who the other is. */
#pragma once

#include "accounts/accounts.h"

/* `order` has "action" (list, add, reset-password or remove) and what that takes of "email", "role" and "password".
 * Appends what to print to `out`. */
bool control_run(accounts *a, const json_t *order, buffer *out, error *err);

typedef struct control control;

/* Serves on a thread of its own. Call it with the folder locked. */
bool control_open(accounts *a, const char *data_dir, control **out, error *err);
/* Takes NULL. */
void control_close(control *c);

/* As control_run, but in the server that has the folder. */
bool control_send(const char *data_dir, const json_t *order, buffer *out, error *err);
