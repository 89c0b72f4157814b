/* sql_routes.h: POST /api/v1/sql. */
#pragma once

#include "api/route.h"
#include "store/sql.h"

/* The table's state. */
typedef struct {
    int64_t timeout_ns;
    size_t memory_bytes;          /* What a query takes of the share for queries while it runs. Only one such fits. */
    budget *lenders[SQL_LENDERS]; /* A query that needs more borrows from these. */
    atomic_uint calls;            /* Running or waiting. */
} sql_console;

extern const route_table sql_routes;
