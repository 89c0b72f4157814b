/* worker_main.h: how this program becomes the console's worker. */
#pragma once

#include "base/error.h"

/* Its first argument then. */
#define CONSOLE_WORKER_COMMAND "sql-worker"

typedef enum { DIALECT_DUCKDB, DIALECT_SQLITE, DIALECT_COUNT } console_dialect;

/* Starts a database, enters the sandbox, runs the query and sends its columns and rows. */
typedef struct worker worker;
typedef bool worker_answer(worker *w, bool *cut, error *err);
worker_answer worker_answer_in_duckdb, worker_answer_in_sqlite;

/* It has NULL for each dialect that this build lacks. */
_Noreturn void console_worker_main(worker_answer *const answers[static DIALECT_COUNT]);
