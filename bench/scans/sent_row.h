/* sent_row.h: the spans or logs of a fleet, generated again, as the questions see them. */
#pragma once

#include <jansson.h>

#include "workload/workload.h"

typedef struct {
    uint64_t number;
    const workload_row *row;
    const workload_item *item;
    uint8_t service;
    uint8_t caller;   /* This is the service of a span's parent, or the span's own if it has none. */
    uint32_t address; /* This is a server span's `client.address` as a number, and 0 for any other row. */
    slice body;       /* Only a log has a body, and only if sent_rows_replay was asked for it. */
} sent_row;

#define SENT_ADDRESS(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

typedef bool sent_rows_visitor(void *context, const sent_row *rows, size_t count, error *err);

/* Calls `visit` with the first `row_count` rows of a fleet, in order and some at a time. They last only for that call.
 * It stops at the first call that fails, and after an interrupt. */
bool sent_rows_replay(const workload *w, uint64_t row_count, bool with_bodies, sent_rows_visitor *visit, void *context,
                      error *err);

/* Generates one row of a fleet. */
workload_row sent_row_at(const workload *w, uint64_t number);
/* Returns a new object from each key that a row has in the filter language to its value as text, or NULL if memory runs
 * out. It leaves out the body, ids, times and `service.name`. The attributes are read back from the row's encoding. */
json_t *sent_row_values(const workload *w, const workload_row *row);
