/* requests.h: requests to either server, which are retried while it restarts. Private to this folder. */
#pragma once

#include <jansson.h>

#include "cli/migrate/internal.h"

/* A value for the parameter `to` that is after every row. */
#define END_OF_TIME "9999999999"

/* Call this after each failure of one request, with `*since_ns` 0 at first. If trying again may help, it waits a little
 * and returns true. Otherwise it says in `err` which server failed. */
bool requests_may_retry(migration *m, client *server, int64_t *since_ns, error *err);

/* Sends a request, with retries. `*reply` lasts until that server's next request. */
bool requests_send(migration *m, client *server, client_request request, slice *reply, error *err);
/* Sends a request as requests_send does, and parses the reply. The caller frees `*reply`. */
bool requests_send_for_json(migration *m, client *server, client_request request, json_t **reply, error *err);
/* Sets the error for a reply that is not as expected, and returns false. */
bool requests_fail_unexpected(const migration *m, const client *server, error *err);

typedef struct {
    char text[48];
} rows_path;

/* Writes and returns the path of the route that describes and takes a signal's rows, with `suffix` after it. */
const char *requests_path(rows_path *path, signal_kind signal, const char *suffix);

/* What one server has, and would keep, of one project and signal. */
typedef struct {
    uint64_t count;                 /* The rows in the range that was asked for. */
    int64_t takes_from_ns;          /* It refuses earlier rows as too old. */
    int64_t kept_from_ns;           /* Its retention removes earlier rows. */
    int64_t summaries_kept_from_ns; /* Its retention removes earlier summaries. */
    int64_t whole_from_ns;          /* No row has been removed from here on. */
} server_inventory;

/* Gets a server's inventory of the task's project and signal. `to_ns` may be NEVER_NS. */
bool requests_get_inventory(migration *m, client *server, const migration_task *t, int64_t from_ns, int64_t to_ns,
                            server_inventory *out, error *err);
/* Gets the inventories of both servers, for their times alone: the counts are of an empty range. */
bool requests_get_inventories(migration *m, const migration_task *t, server_inventory *old, server_inventory *new,
                              error *err);

/* The two servers' clocks differ, and each is asked at another moment. */
#define RETENTION_SLACK_NS (10 * MINUTE_NS)

/* Returns a time from which a server keeps data even with that slack. 0, for a server that keeps all, stays 0. */
static inline int64_t surely_kept_from_ns(int64_t kept_from_ns) {
    return kept_from_ns ? kept_from_ns + RETENTION_SLACK_NS : 0;
}
