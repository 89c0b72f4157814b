/* control.h: carries out `pintail user`, for whoever owns the data folder.
 *
 * A running server has the catalog to itself, so the command is sent to it, over a socket in Linux's abstract namespace
 * that is named after the folder. No file or secret is involved: each end has the kernel say who the other is. */
#pragma once

#include "accounts/accounts.h"

/* Runs a command in this process, and appends the text to print to `out`. `command` has an "action" (list, add,
 * reset-password or remove), and those of "email", "role" and "password" that the action needs. */
bool control_run(accounts *a, const json_t *command, buffer *out, error *err);

typedef struct control control;

/* Starts a thread that runs the commands that arrive on the socket. This process must hold the folder's lock. */
bool control_open(accounts *a, const char *data_dir, control **out, error *err);
/* Waits for the command that is running, if any. Does nothing if `c` is NULL. */
void control_close(control *c);

/* Has the server that holds the folder call control_run, and gives its result. */
bool control_send(const char *data_dir, const json_t *command, buffer *out, error *err);
