/* request_list.h: the requests of one workload that a server has acknowledged.
 *
 * The list holds no rows, since the workload can generate them again. At 40 bytes a request, it is enough to answer any
 * query about a billion rows exactly. Several threads may add to it at once, but none may add while another reads or
 * replays it. */
#pragma once

#include "base/mutex.h"
#include "workload/workload.h"

typedef struct {
    workload_request request;
    int64_t oldest_ns, newest_ns; /* These are the times of the request's oldest and newest rows. */
} request_entry;

typedef struct {
    const workload *workload;
    buffer entries; /* This is an array of request_entry. */
    uint64_t rows;  /* The count and the two times cover all entries. */
    int64_t oldest_ns, newest_ns;
    mutex lock; /* Only request_list_add takes it. */
} request_list;

/* Makes an empty list, which borrows the workload. */
void request_list_init(request_list *l, const workload *w);
void request_list_free(request_list *l);

/* Returns the entry for a request, given the rows that it generated. */
request_entry request_entry_of(const workload_request *request, const workload_row *rows);
/* Adds a copy of the entry. It fails only if memory runs out. */
bool request_list_add(request_list *l, const request_entry *entry, error *err);

typedef bool request_list_visitor(void *context, const request_entry *entry, const workload_row *rows, error *err);

/* Sorts the list by row number, generates the rows of each request again, and calls `visit` with them. The rows last
 * only for that call. It stops at the first call that fails. */
bool request_list_replay(request_list *l, request_list_visitor *visit, void *context, error *err);
