/* refusals.h: why telemetry was not stored: what the sender is told, and the counts and log lines for the operator. */
#pragma once

#include "accounts/credentials.h"
#include "codec/otlp/response.h"

/* Why a whole request was refused. An otlp_refusal says why a single row was. */
typedef enum {
    REFUSED_INVALID,
    REFUSED_TOO_LARGE,
    REFUSED_UNSUPPORTED,
    REFUSED_UNAUTHENTICATED,
    REFUSED_FORBIDDEN,
    REFUSED_WRONG_PATH,
    REFUSED_WRONG_METHOD,
    REFUSED_WRONG_PROTOCOL,
    REFUSED_WRONG_ORIGIN,
    REFUSED_TLS,
    REFUSED_MALFORMED_HTTP,
    REFUSED_TOO_SLOW,
    REFUSED_INCOMPLETE,
    REFUSED_OVERLOADED,
    REFUSED_STORAGE,
    REFUSED_STOPPING,
} refusal;
#define REFUSAL_COUNT 16

/* How a cause is named and answered. */
typedef struct {
    const char *name;
    int http_status;
    rpc_code code;
    unsigned retry_seconds; /* It is 0 if trying again will not help. */
} refusal_traits;

const refusal_traits *refusal_describe(refusal cause);

/* Stands for the project of a request that was refused before its project was known. */
#define REFUSAL_NO_PROJECT UINT32_MAX

/* Whose telemetry was refused. */
typedef struct {
    project_id owner;
    /* These are set for a request that was refused by its head, if its token is known. Otherwise they are empty. */
    char project_name[PROJECT_NAME_MAX + 1];
    char token_id[CATALOG_ID_MAX_BYTES + 1], token_name[CREDENTIAL_NAME_MAX_BYTES + 1];
} refusal_sender;

#define REFUSAL_UNKNOWN_SENDER (&(refusal_sender){.owner = REFUSAL_NO_PROJECT})

/* How often one sender was refused for one cause, with the time, peer and message of the latest case. */
typedef struct {
    refusal_sender sender;
    const char *cause;
    bool of_rows; /* Whether `count` is a number of rows, and not of requests. */
    uint64_t count;
    int64_t last_ns; /* Wall time. */
    char peer[64], message[2 * sizeof(error)];
} recent_refusal;

/* Past this many recent refusals, the one that has been quiet longest is dropped. */
#define REFUSALS_RECENT_MAX 128

/* The counts of one server. Only the event loop's thread adds to them, but any thread may read them. */
typedef struct refusals refusals;

/* Returns NULL without memory. */
refusals *refusals_create(void);
/* Accepts NULL. */
void refusals_destroy(refusals *r);

/* Each of these two counts a refusal, and logs it unless the same cause was logged in the last few seconds. */
void refusals_add_request(refusals *r, const refusal_sender *sender, refusal cause, const char *peer,
                          const char *message);
void refusals_add_rows(refusals *r, project_id owner, const otlp_result *result, const char *peer);

/* Copies the recent refusals into `out`, the latest first, and returns their number. */
size_t refusals_copy_recent(refusals *r, recent_refusal out[static REFUSALS_RECENT_MAX]);

/* The causes for requests and those for rows, as one list. */
#define REFUSALS_CAUSE_COUNT (REFUSAL_COUNT + OTLP_REFUSAL_COUNT)
/* Gives the name of the cause at `index` in that list, and its count since the start. Returns false past the last. */
bool refusals_total_at(const refusals *r, size_t index, const char **cause, uint64_t *count);
