/* refusals.h: why telemetry was not taken: what the sender is told, and the counts and log lines for the operator. */
#pragma once

#include "accounts/credentials.h"
#include "codec/otlp/response.h"

/* Why a whole request was refused. */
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
#define REFUSAL_COUNT (REFUSED_STOPPING + 1)

typedef struct {
    const char *name;
    int http_status;
    rpc_code code;
    unsigned retry_seconds; /* 0 if trying again will not help. */
} refusal_traits;

const refusal_traits *refusal_describe(refusal cause);

typedef struct {
    _Atomic uint64_t count; /* Which any thread may read. */
    uint64_t unlogged;      /* Since the last log line. */
    int64_t quiet_until_ns; /* Steady time. */
} refusal_tally;

/* For a request that was refused before its project was known. */
#define REFUSAL_NO_PROJECT UINT32_MAX
#define REFUSAL_NOTES_MAX 128

/* Whose telemetry was refused. */
typedef struct {
    project_id owner;
    /* For a request that was turned away at its head, if its token is known. Otherwise these are empty. */
    char project_name[PROJECT_NAME_MAX + 1];
    char token_id[CATALOG_ID_MAX_BYTES + 1], token_name[CREDENTIAL_NAME_MAX_BYTES + 1];
} refusal_sender;

#define REFUSAL_UNKNOWN_SENDER (&(refusal_sender){.owner = REFUSAL_NO_PROJECT})

/* One cause for one sender, and the latest time that it happened. */
typedef struct {
    refusal_sender sender;
    const char *cause;
    bool of_rows;
    _Atomic uint64_t count; /* Which any thread may read. */
    int64_t last_ns;
    char peer[64], message[2 * sizeof(error)];
} refusal_note;

/* Zero is ready for use, by one thread; but any may copy the notes. */
typedef struct {
    refusal_tally requests[REFUSAL_COUNT];
    refusal_tally rows[OTLP_REFUSAL_COUNT];
    refusal_note notes[REFUSAL_NOTES_MAX]; /* When they are full, the one that has been quiet longest makes room. */
    size_t note_count;
} refusals;

/* Each counts, and logs unless it has lately logged the same cause. */
void refusals_add_request(refusals *r, const refusal_sender *sender, refusal cause, const char *peer,
                          const char *message);
void refusals_add_rows(refusals *r, project_id owner, const otlp_result *result, const char *peer);

/* The latest first. Returns how many they are. */
size_t refusals_copy_notes(const refusals *r, refusal_note out[static REFUSAL_NOTES_MAX]);

/* Both kinds as one list. */
#define REFUSALS_TOTAL_COUNT (REFUSAL_COUNT + OTLP_REFUSAL_COUNT)
uint64_t refusals_at(const refusals *r, size_t index, const char **name);
