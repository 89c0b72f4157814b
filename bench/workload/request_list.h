/* request_list.h: the requests of one workload that a server has acknowledged.
 *
 * It holds no rows, since the workload can generate them again: 40 bytes a request are enough to answer any question
 * about a billion rows exactly. Threads may record at once, but not while the ledger is read. */
#pragma once

#include "base/mutex.h"
#include "workload/workload.h"

typedef struct {
    workload_request request;
    int64_t oldest_ns, newest_ns; /* Of its rows. */
} request_entry;

typedef struct {
    const workload *workload;
    buffer entries;
    uint64_t rows;
    int64_t oldest_ns, newest_ns;
    mutex lock;
} request_list;

void request_list_init(request_list *l, const workload *w);
void request_list_free(request_list *l);

request_entry request_entry_of(const workload_request *request, const workload_row *rows);
bool request_list_add(request_list *l, const request_entry *entry, error *err);

/* Calls `visit` with the rows of each request in the order of their numbers, until it fails. */
typedef bool request_list_visitor(void *context, const request_entry *entry, const workload_row *rows, error *err);
bool request_list_replay(request_list *l, request_list_visitor *visit, void *context, error *err);
