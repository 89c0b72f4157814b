#include "store/clickhouse/write/maintenance.h"

#include <stdlib.h>

#include "base/logger.h"
#include "store/clickhouse/db/arrivals.h"
#include "store/clickhouse/db/policy.h"
#include "store/clickhouse/db/schema_setup.h"
#include "store/clickhouse/write/message_masker.h"
#include "store/clickhouse/write/retention.h"
#include "store/retention.h"

/* No longer than this passes without a refresh, or without a round of retention. */
#define INTERVAL_NS HOUR_NS
#define RETENTION_RETRY_NS (10 * SECOND_NS)

struct ch_maintenance {
    const engine_config *config;
    ch_link *link;
    ch_inventory *inventory;
    ch_message_masker *masker;

    /* It guards all that follows; the times are steady. It is taken after the writer's lock, and before the inventory's
     * and the masker's. */
    mutex lock;
    bool has_refreshed, refresh_due;
    int64_t refreshed_ns; /* When the last refresh ended, whether or not it succeeded. */
    bool has_policy, retention_due, retention_running;
    int64_t retention_began_ns;
    int64_t retention_paused_until_ns;
};

bool ch_maintenance_open(const engine_config *config, ch_link *link, ch_inventory *inventory, ch_maintenance **out,
                         error *err) {
    ch_maintenance *m = malloc(sizeof *m);
    if (!m) return error_no_memory(err);
    *m = (ch_maintenance){.config = config, .link = link, .inventory = inventory, .lock = MUTEX_INITIALIZER};
    if (!ch_message_masker_open(link, &m->masker, err)) {
        free(m);
        return false;
    }
    *out = m;
    return true;
}

void ch_maintenance_close(ch_maintenance *m) {
    if (!m) return;
    ch_message_masker_close(m->masker);
    mutex_destroy(&m->lock);
    free(m);
}

/* ---- What is due ---- */

bool ch_maintenance_request_refresh(ch_maintenance *m, int64_t max_age_ns) {
    mutex_lock(&m->lock);
    bool is_stale = clock_steady_ns() - m->refreshed_ns >= max_age_ns;
    if (is_stale) m->refresh_due = true;
    mutex_unlock(&m->lock);
    return is_stale;
}

bool ch_maintenance_set_retention(ch_maintenance *m, const project_retention *projects, size_t count, error *err) {
    assert(!m->config->follower);
    buffer policy = {0};
    bool ok = ch_policy_build(m->config, projects, count, &policy, err);
    if (ok) {
        mutex_lock(&m->lock);
        ch_inventory_swap_policy(m->inventory, &policy);
        m->has_policy = true;
        m->retention_due = true;
        mutex_unlock(&m->lock);
    }
    buffer_free(&policy);
    return ok;
}

bool ch_maintenance_has_refreshed(ch_maintenance *m) {
    mutex_lock(&m->lock);
    bool has_refreshed = m->has_refreshed;
    mutex_unlock(&m->lock);
    return has_refreshed;
}

/* Retention hands over to the masker under the lock, so there is no moment between the two at which this is false. */
bool ch_maintenance_is_busy(ch_maintenance *m) {
    mutex_lock(&m->lock);
    bool busy = m->retention_due || m->retention_running || ch_message_masker_is_busy(m->masker) ||
                ch_inventory_has_expired(m->inventory);
    mutex_unlock(&m->lock);
    return busy;
}

ch_due_work ch_maintenance_due(ch_maintenance *m) {
    mutex_lock(&m->lock);
    int64_t now_ns = clock_steady_ns();
    ch_due_work due = {
        .refresh = m->refresh_due || now_ns - m->refreshed_ns >= INTERVAL_NS,
        .retention = m->retention_due && now_ns >= m->retention_paused_until_ns,
        .next_ns = m->retention_due ? m->retention_paused_until_ns : m->refreshed_ns + INTERVAL_NS,
    };
    mutex_unlock(&m->lock);
    return due;
}

/* ---- The work ---- */

/* This also waits for the inserts that are running. They may be those of a server that was killed, which ClickHouse
 * goes on with. */
static bool prepare_schema(ch_link *link, ch_call base, error *err) {
    return ch_schema_prepare(link, base, err) && ch_arrivals_await(link, base, &(uint64_t){0}, err);
}

bool ch_maintenance_refresh(ch_maintenance *m, ch_call base, bool check_schema, error *err) {
    assert(check_schema || ch_maintenance_has_refreshed(m));
    bool ok = true;
    if (check_schema) ok = prepare_schema(m->link, base, err);
    if (ok) ok = ch_inventory_refresh(m->inventory, m->link, base, err);

    mutex_lock(&m->lock);
    m->refresh_due = false;
    m->refreshed_ns = clock_steady_ns();
    if (ok) {
        m->has_refreshed = true;
        /* The inventory does not tell the age of every table's partitions, so a round is also due now and then. */
        bool is_time = m->has_policy && m->refreshed_ns - m->retention_began_ns >= INTERVAL_NS;
        if (is_time || ch_inventory_has_expired(m->inventory)) m->retention_due = true;
    }
    mutex_unlock(&m->lock);
    return ok;
}

/* Whether another round would find just what the one with `policy` has dropped. Replicas drop partitions in the
 * background, so the refresh after a round may still have seen them. */
static bool would_repeat(ch_maintenance *m, const buffer *policy) {
    assert(mutex_is_held(&m->lock));
    if (!ch_inventory_has_expired(m->inventory)) return false;
    buffer current = {0};
    ch_inventory_copy_policy(m->inventory, &current);
    bool same = slice_equal(buffer_slice(&current), buffer_slice(policy));
    buffer_free(&current);
    return same;
}

void ch_maintenance_run_retention(ch_maintenance *m, ch_call base) {
    buffer policy = {0};
    mutex_lock(&m->lock);
    assert(m->has_policy && !m->retention_running);
    ch_inventory_copy_policy(m->inventory, &policy);
    m->retention_due = false;
    m->retention_running = true;
    m->retention_began_ns = clock_steady_ns();
    mutex_unlock(&m->lock);

    error err;
    bool unfinished = false;
    bool ok = buffer_ok(&policy, &err) &&
              ch_retention_run(m->link, base, &policy, retention_now_ns(m->config), &unfinished, &err) &&
              ch_maintenance_refresh(m, base, false, &err);
    if (!ok) log_warn("cannot apply the retention yet: %s", err.message);

    mutex_lock(&m->lock);
    m->retention_running = false;
    if (ok) ch_message_masker_request(m->masker);
    if (!ok || unfinished) m->retention_due = true;
    if (ok && unfinished) {
        m->retention_paused_until_ns = clock_steady_ns() + CH_RETENTION_ROUND_NS;
    } else if (!ok || would_repeat(m, &policy)) {
        m->retention_paused_until_ns = clock_steady_ns() + RETENTION_RETRY_NS;
    }
    mutex_unlock(&m->lock);
    buffer_free(&policy);
}
