/* worker_main.h: how this program becomes the console's worker. */
#pragma once

#include "base/error.h"

/* The server starts the worker as the same program, with this as its first argument. */
#define CONSOLE_WORKER_COMMAND "sql-worker"

typedef enum { DIALECT_DUCKDB, DIALECT_SQLITE } console_dialect;
#define DIALECT_COUNT 2

typedef struct worker worker;

/* Starts a database, enters the sandbox, runs the query, and sends its columns and rows. It sets `*cut` if there were
 * more rows than the limit. */
typedef bool worker_answer(worker *w, bool *cut, error *err);
worker_answer worker_answer_in_duckdb, worker_answer_in_sqlite;

/* Answers one query from standard input. `answers` has NULL for each dialect that this build lacks. */
_Noreturn void console_worker_main(worker_answer *const answers[static DIALECT_COUNT]);
