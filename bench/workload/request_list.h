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
} ledger_entry;

typedef struct {
    const workload *workload;
    buffer entries;
    uint64_t rows;
    int64_t oldest_ns, newest_ns;
    mutex lock;
} ledger;

void ledger_init(ledger *l, const workload *w);
void ledger_free(ledger *l);

ledger_entry ledger_describe(const workload_request *request, const workload_row *rows);
bool ledger_record(ledger *l, const ledger_entry *entry, error *err);

/* Calls `visit` with the rows of each request in the order of their numbers, until it fails. */
typedef bool ledger_visit(void *context, const ledger_entry *entry, const workload_row *rows, error *err);
bool ledger_replay(ledger *l, ledger_visit *visit, void *context, error *err);
