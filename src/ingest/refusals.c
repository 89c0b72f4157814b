#include "ingest/refusals.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logger.h"
#include "base/mutex.h"

#define LOG_INTERVAL_NS (10 * SECOND_NS)

static const refusal_traits traits[REFUSAL_COUNT] = {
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
    [REFUSED_TOO_SLOW] = {"too_slow", 503, RPC_UNAVAILABLE, 1}, /* OTLP's senders would drop what gets 408. */
    [REFUSED_INCOMPLETE] = {"incomplete", 400, RPC_CANCELLED},
    /* SDKs give up after 10 s in all, so a long pause would cost the data. */
    [REFUSED_OVERLOADED] = {"overloaded", 503, RPC_UNAVAILABLE, 1},
    [REFUSED_STORAGE] = {"storage", 503, RPC_UNAVAILABLE, 3},
    [REFUSED_STOPPING] = {"stopping", 503, RPC_UNAVAILABLE, 3},
};

const refusal_traits *refusal_describe(refusal cause) { return &traits[cause]; }

static void add(refusal_tally *into, size_t count, const char *unit, const char *cause, const char *peer,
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

static mutex notes_lock = MUTEX_INITIALIZER;

static bool is_same_sender(const refusal_sender *a, const refusal_sender *b) {
    return a->owner == b->owner && strcmp(a->token_id, b->token_id) == 0;
}

static refusal_note *find_note(refusals *r, const refusal_sender *sender, const char *cause, bool of_rows) {
    refusal_note *oldest = r->notes;
    for (refusal_note *note = r->notes; note < r->notes + r->note_count; note++) {
        if (note->cause == cause && note->of_rows == of_rows && is_same_sender(&note->sender, sender)) return note;
        if (note->last_ns < oldest->last_ns) oldest = note;
    }
    refusal_note *made = r->note_count < REFUSAL_NOTES_MAX ? &r->notes[r->note_count++] : oldest;
    *made = (refusal_note){.sender = *sender, .cause = cause, .of_rows = of_rows};
    return made;
}

static void add_note(refusals *r, const refusal_sender *sender, const char *cause, bool of_rows, size_t count,
                     const char *peer, const char *message) {
    mutex_lock(&notes_lock);
    refusal_note *note = find_note(r, sender, cause, of_rows);
    note->count += count;
    note->last_ns = clock_wall_ns();
    snprintf(note->peer, sizeof note->peer, "%s", peer);
    snprintf(note->message, sizeof note->message, "%s", message);
    mutex_unlock(&notes_lock);
}

static int latest_first(const void *a, const void *b) {
    return COMPARE(((const refusal_note *)b)->last_ns, ((const refusal_note *)a)->last_ns);
}

size_t refusals_copy_notes(const refusals *r, refusal_note out[static REFUSAL_NOTES_MAX]) {
    mutex_lock(&notes_lock);
    size_t count = r->note_count;
    memcpy(out, r->notes, count * sizeof *out);
    mutex_unlock(&notes_lock);
    qsort(out, count, sizeof *out, latest_first);
    return count;
}

void refusals_add_request(refusals *r, const refusal_sender *sender, refusal cause, const char *peer,
                          const char *message) {
    add_note(r, sender, traits[cause].name, false, 1, peer, message);
    char origin[sizeof *sender + 128];
    if (sender->token_id[0]) {
        snprintf(origin, sizeof origin, "%s with the token %s for the project %s", peer, sender->token_id,
                 sender->project_name);
    } else {
        snprintf(origin, sizeof origin, "%s", peer);
    }
    add(&r->requests[cause], 1, "request", traits[cause].name, origin, message);
}

void refusals_add_rows(refusals *r, project_id owner, const otlp_result *result, const char *peer) {
    for (otlp_refusal cause = 0; cause < OTLP_REFUSAL_COUNT; cause++) {
        size_t count = result->refused[cause];
        if (count == 0) continue;
        add_note(r, &(refusal_sender){.owner = owner}, otlp_refusal_name(cause), true, count, peer, result->message);
        add(&r->rows[cause], count, "row", otlp_refusal_name(cause), peer, result->message);
    }
}

uint64_t refusals_at(const refusals *r, size_t index, const char **name) {
    if (index < REFUSAL_COUNT) {
        *name = traits[index].name;
        return r->requests[index].count;
    }
    *name = otlp_refusal_name((otlp_refusal)(index - REFUSAL_COUNT));
    return r->rows[index - REFUSAL_COUNT].count;
}
