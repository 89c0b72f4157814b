#include "store/sqlite/write/write_queue.h"

#include <stdlib.h>

#include "base/mutex.h"
#include "store/summary/history_handoff.h"

struct write_queue {
    mutex lock; /* It guards all other fields. */
    pthread_cond_t arrived;
    bool has_news; /* Something has arrived since the writer last waited. */
    bool is_stopping;
    engine_write *writes, **writes_end;
    history_handoff import;
    write_requests requests;
    engine_stats stats;
    int64_t unwritable_until_ns;
};

write_queue *write_queue_create(void) {
    write_queue *q = calloc(1, sizeof *q);
    if (!q) return NULL;
    mutex_init(&q->lock);
    pthread_cond_init(&q->arrived, NULL);
    history_handoff_init(&q->import, &q->lock);
    q->writes_end = &q->writes;
    return q;
}

void write_queue_destroy(write_queue *q) {
    if (!q) return;
    assert(!q->writes);
    buffer_free(&q->requests.projects);
    pthread_cond_destroy(&q->arrived);
    history_handoff_destroy(&q->import);
    mutex_destroy(&q->lock);
    free(q);
}

static void wake_writer(write_queue *q) {
    assert(mutex_is_held(&q->lock));
    q->has_news = true;
    pthread_cond_signal(&q->arrived);
}

/* Call this after changing `requests`. */
static void announce_request(write_queue *q) {
    assert(mutex_is_held(&q->lock));
    q->stats.digesting = true;
    wake_writer(q);
}

void write_queue_append(write_queue *q, engine_write *write) {
    assert(!write->next);
    mutex_lock(&q->lock);
    *q->writes_end = write;
    q->writes_end = &write->next;
    q->has_news = true;
    mutex_unlock(&q->lock);
    /* This is the busy path, so the writer is woken only once it can have the lock. */
    pthread_cond_signal(&q->arrived);
}

void write_queue_request_seal(write_queue *q) {
    mutex_lock(&q->lock);
    q->requests.wants_seal = true;
    announce_request(q);
    mutex_unlock(&q->lock);
}

void write_queue_set_projects(write_queue *q, buffer projects) {
    mutex_lock(&q->lock);
    buffer superseded = q->requests.projects;
    q->requests.projects = projects;
    q->requests.has_projects = true;
    announce_request(q);
    mutex_unlock(&q->lock);
    buffer_free(&superseded);
}

bool write_queue_report_damage(write_queue *q, int64_t part_id, const error *err) {
    if (err->kind != ERR_CORRUPT) return false;
    mutex_lock(&q->lock);
    q->requests.damaged_part_id = part_id;
    announce_request(q);
    mutex_unlock(&q->lock);
    return true;
}

void write_queue_import(write_queue *q, history_import *import) {
    mutex_lock(&q->lock);
    wake_writer(q);
    history_handoff_submit(&q->import, import);
    mutex_unlock(&q->lock);
}

void write_queue_stop(write_queue *q) {
    mutex_lock(&q->lock);
    q->is_stopping = true;
    wake_writer(q);
    mutex_unlock(&q->lock);
}

void write_queue_read_stats(write_queue *q, engine_stats *out) {
    mutex_lock(&q->lock);
    *out = q->stats;
    int64_t unwritable_until_ns = q->unwritable_until_ns;
    mutex_unlock(&q->lock);
    out->writable = clock_steady_ns() >= unwritable_until_ns;
}

write_requests write_queue_take_requests(write_queue *q, bool can_repair) {
    mutex_lock(&q->lock);
    write_requests taken = q->requests;
    q->requests = (write_requests){0};
    if (!can_repair) {
        q->requests.damaged_part_id = taken.damaged_part_id;
        taken.damaged_part_id = 0;
    }
    mutex_unlock(&q->lock);
    return taken;
}

engine_write *write_queue_take_writes(write_queue *q, size_t max_bytes) {
    mutex_lock(&q->lock);
    engine_write *taken = q->writes, **end = &taken;
    for (size_t bytes = 0; *end; end = &(*end)->next) {
        bytes += batch_bytes((*end)->rows);
        /* A large write goes alone, since it may be refused for its size, and would take the others with it. */
        if (bytes > max_bytes && end != &taken) break;
    }
    q->writes = *end;
    if (!q->writes) q->writes_end = &q->writes;
    *end = NULL;
    mutex_unlock(&q->lock);
    return taken;
}

history_import *write_queue_peek_import(write_queue *q) {
    mutex_lock(&q->lock);
    history_import *import = history_handoff_waiting(&q->import);
    mutex_unlock(&q->lock);
    return import;
}

void write_queue_finish_import(write_queue *q, bool ok) {
    mutex_lock(&q->lock);
    history_handoff_finish(&q->import, ok);
    mutex_unlock(&q->lock);
}

void write_queue_publish(write_queue *q, const engine_stats *stats, int64_t unwritable_until_ns) {
    mutex_lock(&q->lock);
    const write_requests *waiting = &q->requests;
    q->stats = *stats;
    if (waiting->wants_seal || waiting->has_projects || waiting->damaged_part_id) q->stats.digesting = true;
    q->unwritable_until_ns = unwritable_until_ns;
    mutex_unlock(&q->lock);
}

bool write_queue_is_drained(write_queue *q) {
    mutex_lock(&q->lock);
    bool is_drained = q->is_stopping && !q->writes;
    mutex_unlock(&q->lock);
    return is_drained;
}

void write_queue_wait(write_queue *q, int64_t deadline_ns) {
    mutex_lock(&q->lock);
    if (!q->has_news) mutex_wait_until(&q->lock, &q->arrived, deadline_ns);
    q->has_news = false;
    mutex_unlock(&q->lock);
}
