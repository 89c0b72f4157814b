/* requests.h: requests to either server, which outlast its restart. Private to this folder. */
#pragma once

#include <jansson.h>

#include "cli/migrate/internal.h"

/* After every row. */
#define END_OF_TIME "9999999999"

/* To be called after each failure of one request, with `*since_ns` 0 at first. If trying again may help, it waits a
 * little and is true. Otherwise it says in `err` which server failed. */
bool calls_may_repeat(migration *m, client *server, int64_t *since_ns, error *err);

/* `*reply` lasts until that server's next request. */
bool calls_make(migration *m, client *server, client_request request, slice *reply, error *err);
/* The caller frees `*reply`. */
bool calls_json(migration *m, client *server, client_request request, json_t **reply, error *err);
/* For a reply that is not as expected. Always false. */
bool calls_fail_foreign(const migration *m, const client *server, error *err);

typedef struct {
    char text[48];
} rows_path;

/* Of the route that describes and takes a signal's rows, with `suffix` after it. */
const char *calls_path(rows_path *path, signal_kind signal, const char *suffix);

typedef struct {
    uint64_t count;
    int64_t takes_from_ns; /* Earlier rows are too old for it. */
    int64_t kept_from_ns;  /* By its retention. */
    int64_t summaries_kept_from_ns;
    int64_t whole_from_ns; /* No row has been removed from here on. */
} holdings;

/* The two servers' clocks differ, and each is asked at another moment. */
#define RETENTION_SLACK_NS (10 * MINUTE_NS)

static inline int64_t surely_kept_from_ns(int64_t kept_from_ns) {
    return kept_from_ns ? kept_from_ns + RETENTION_SLACK_NS : 0;
}

/* What a server has of the task's project and signal. `count` is for the range. */
bool calls_holdings(migration *m, client *server, const task *t, int64_t from_ns, int64_t to_ns, holdings *out,
                    error *err);
