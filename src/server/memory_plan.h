/* memory_plan.h: divides --memory-limit among the kinds of work, so that none can starve another. */
#pragma once

#include "base/error.h"

#define MEMORY_LIMIT_MIN (256 * MIB)

typedef struct {
    size_t body_bytes;    /* Requests as they arrive, until they are durable. */
    size_t scratch_bytes; /* Inflated bodies, while they are decoded. */
    size_t row_bytes;     /* Decoded rows, until they are sealed. */
    size_t seal_bytes;
    size_t query_bytes;
    size_t sql_bytes;     /* The part of `query_bytes` that an SQL query takes while it runs. */
    size_t max_row_bytes; /* The largest row that can be sealed, and read again, within those shares. */
    size_t max_connections;
} memory_plan;

/* Fails with ERR_INVALID if the limit is below MEMORY_LIMIT_MIN. */
bool memory_plan_make(size_t limit_bytes, memory_plan *plan, error *err);
/* Returns the limit to use when none is given, for a process that can have `available_bytes`. */
size_t memory_plan_default_limit(size_t available_bytes);
