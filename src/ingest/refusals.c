#include "ingest/refusals.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logger.h"
#include "base/mutex.h"

#define LOG_INTERVAL_NS (10 * SECOND_NS)

typedef struct {
    _Atomic uint64_t count; /* Any thread may read this. */
    uint64_t unlogged;      /* How many have been counted since the last log line. */
    int64_t quiet_until_ns; /* Steady time. */
} refusal_counter;

struct refusals {
    refusal_counter requests[REFUSAL_COUNT];
    refusal_counter rows[OTLP_REFUSAL_COUNT];

    mutex lock; /* Guards the rest. */
    recent_refusal recent[REFUSALS_RECENT_MAX];
    size_t recent_count;
};

static const refusal_traits traits[] = {
    [REFUSED_INVALID] = {"invalid", 400, RPC_INVALID_ARGUMENT},
    [REFUSED_TOO_LARGE] = {"too_large", 413, RPC_RESOURCE_EXHAUSTED},
    [REFUSED_UNSUPPORTED] = {"unsupported", 415, RPC_UNIMPLEMENTED},
    [REFUSED_UNAUTHENTICATED] = {"unauthenticated", 401, RPC_UNAUTHENTICATED},
    [REFUSED_FORBIDDEN] = {"forbidden", 403, RPC_PERMISSION_DENIED},
    [REFUSED_WRONG_PATH] = {"wrong_path", 404, RPC_UNIMPLEMENTED},
    [REFUSED_WRONG_METHOD] = {"wrong_method", 405, RPC_UNIMPLEMENTED},
    [REFUSED_WRONG_PROTOCOL] = {"wrong_protocol", 400, RPC_UNIMPLEMENTED},
    [REFUSED_WRONG_ORIGIN] = {"wrong_origin", 403, RPC_PERMISSION_DENIED},
    [REFUSED_TLS] = {"tls"}, /* There is no request to answer. */
    [REFUSED_MALFORMED_HTTP] = {"malformed_http", 400, RPC_INVALID_ARGUMENT},
    [REFUSED_TOO_SLOW] = {"too_slow", 503, RPC_UNAVAILABLE,
                          .retry_seconds = 1}, /* OTLP's senders would drop what gets 408. */
    [REFUSED_INCOMPLETE] = {"incomplete", 400, RPC_CANCELLED},
    /* SDKs give up after 10 s in all, so a long pause would cost the data. */
    [REFUSED_OVERLOADED] = {"overloaded", 503, RPC_UNAVAILABLE, .retry_seconds = 1},
    [REFUSED_STORAGE] = {"storage", 503, RPC_UNAVAILABLE, .retry_seconds = 3},
    [REFUSED_STOPPING] = {"stopping", 503, RPC_UNAVAILABLE, .retry_seconds = 3},
};

_Static_assert(COUNT(traits) == REFUSAL_COUNT, "every cause has its traits and a counter");

const refusal_traits *refusal_describe(refusal cause) { return &traits[cause]; }

refusals *refusals_create(void) {
    refusals *r = calloc(1, sizeof *r);
    if (r) mutex_init(&r->lock);
    return r;
}

void refusals_destroy(refusals *r) {
    if (!r) return;
    mutex_destroy(&r->lock);
    free(r);
}

static void count_and_log(refusal_counter *into, size_t count, const char *unit, const char *cause, const char *peer,
                          const char *message) {
    into->count += count;
    int64_t now_ns = clock_steady_ns();
    if (now_ns < into->quiet_until_ns) {
        into->unlogged += count;
        return;
    }
    char earlier[64] = "";
    if (into->unlogged)
        snprintf(earlier, sizeof earlier, "; %" PRIu64 " more since the last such line", into->unlogged);
    log_warn("refused %zu %s%s from %s (%s%s): %s", count, unit, count == 1 ? "" : "s", peer, cause, earlier, message);
    into->unlogged = 0;
    into->quiet_until_ns = now_ns + LOG_INTERVAL_NS;
}

static bool is_same_sender(const refusal_sender *a, const refusal_sender *b) {
    return a->owner == b->owner && strcmp(a->token_id, b->token_id) == 0;
}

/* Returns the entry for this sender and cause, and makes one if there is none. */
static recent_refusal *find_recent(refusals *r, const refusal_sender *sender, const char *cause, bool of_rows) {
    assert(mutex_is_held(&r->lock));
    recent_refusal *oldest = r->recent;
    for (recent_refusal *found = r->recent; found < r->recent + r->recent_count; found++) {
        if (found->cause == cause && found->of_rows == of_rows && is_same_sender(&found->sender, sender)) return found;
        if (found->last_ns < oldest->last_ns) oldest = found;
    }
    recent_refusal *made = r->recent_count < REFUSALS_RECENT_MAX ? &r->recent[r->recent_count++] : oldest;
    *made = (recent_refusal){.sender = *sender, .cause = cause, .of_rows = of_rows};
    return made;
}

static void add_recent(refusals *r, const refusal_sender *sender, const char *cause, bool of_rows, size_t count,
                       const char *peer, const char *message) {
    mutex_lock(&r->lock);
    recent_refusal *found = find_recent(r, sender, cause, of_rows);
    found->count += count;
    found->last_ns = clock_wall_ns();
    snprintf(found->peer, sizeof found->peer, "%s", peer);
    snprintf(found->message, sizeof found->message, "%s", message);
    mutex_unlock(&r->lock);
}

static int latest_first(const void *a, const void *b) {
    return COMPARE(((const recent_refusal *)b)->last_ns, ((const recent_refusal *)a)->last_ns);
}

size_t refusals_copy_recent(refusals *r, recent_refusal out[static REFUSALS_RECENT_MAX]) {
    mutex_lock(&r->lock);
    size_t count = r->recent_count;
    memcpy(out, r->recent, count * sizeof *out);
    mutex_unlock(&r->lock);
    qsort(out, count, sizeof *out, latest_first);
    return count;
}

void refusals_add_request(refusals *r, const refusal_sender *sender, refusal cause, const char *peer,
                          const char *message) {
    add_recent(r, sender, traits[cause].name, false, 1, peer, message);
    char origin[sizeof *sender + 128];
    if (sender->token_id[0]) {
        snprintf(origin, sizeof origin, "%s with the token %s for the project %s", peer, sender->token_id,
                 sender->project_name);
    } else {
        snprintf(origin, sizeof origin, "%s", peer);
    }
    count_and_log(&r->requests[cause], 1, "request", traits[cause].name, origin, message);
}

void refusals_add_rows(refusals *r, project_id owner, const otlp_result *result, const char *peer) {
    for (otlp_refusal cause = 0; cause < OTLP_REFUSAL_COUNT; cause++) {
        size_t count = result->refused[cause];
        if (count == 0) continue;
        add_recent(r, &(refusal_sender){.owner = owner}, otlp_refusal_name(cause), true, count, peer, result->message);
        count_and_log(&r->rows[cause], count, "row", otlp_refusal_name(cause), peer, result->message);
    }
}

bool refusals_total_at(const refusals *r, size_t index, const char **cause, uint64_t *count) {
    if (index >= REFUSALS_CAUSE_COUNT) return false;
    if (index < COUNT(r->requests)) {
        *cause = traits[index].name;
        *count = r->requests[index].count;
    } else {
        otlp_refusal of_rows = (otlp_refusal)(index - COUNT(r->requests));
        *cause = otlp_refusal_name(of_rows);
        *count = r->rows[of_rows].count;
    }
    return true;
}
