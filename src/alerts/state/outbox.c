#include "alerts/state/outbox.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/logger.h"
#include "base/trusted_clock.h"
#include "base/utf8.h"

#define BACKOFF_MAX_NS (5 * MINUTE_NS)
/* A failure also holds back the channel's other notices, but not for long: the fault may lie with that one notice. */
#define CHANNEL_PAUSE_MAX_NS (30 * SECOND_NS)

static size_t size_of(size_t delivery_count, size_t member_bytes) {
    return sizeof(outbox_entry) + delivery_count * sizeof(delivery) + member_bytes;
}

outbox_entry *outbox_entry_create(const notice *n, project_id owner, bool silenced, word_list channels) {
    buffer members = {0};
    notice_write(n, &(json_writer){.out = &members});
    outbox_entry *entry = members.failed ? NULL : calloc(1, size_of(channels.count, members.len));
    if (entry) {
        *entry = (outbox_entry){
            .id = n->id,
            .time_ns = n->time_ns,
            .project = owner,
            .silenced = silenced,
            .status = n->status,
            .alert_count = MIN(n->alerts.count, NOTICE_ITEMS_MAX),
            .lists_all = n->count <= n->alerts.count,
            .delivery_count = channels.count,
        };
        for (size_t i = 0; i < entry->alert_count; i++) entry->alert_ids[i] = n->alerts.items[i].id;
        entry->members = (slice){memcpy(entry->deliveries + channels.count, members.data, members.len), members.len};
        utf8_copy(entry->rule, sizeof entry->rule, n->rule);
        for (size_t i = 0; i < channels.count; i++)
            utf8_copy(entry->deliveries[i].channel, sizeof entry->deliveries[i].channel, channels.items[i]);
    }
    buffer_free(&members);
    return entry;
}

void outbox_free(outbox *o) {
    for (size_t i = 0; i < outbox_count(o); i++) free(outbox_at(o, i));
    buffer_free(&o->entries);
}

static bool has_delivery(const outbox_entry *entry, delivery_state state) {
    for (size_t i = 0; i < entry->delivery_count; i++) {
        if (entry->deliveries[i].state == state) return true;
    }
    return false;
}

void outbox_remove(outbox *o, size_t index) {
    assert(index < outbox_count(o));
    outbox_entry **entries = BUFFER_ITEMS(&o->entries, outbox_entry *);
    o->bytes -= size_of(entries[index]->delivery_count, entries[index]->members.len);
    free(entries[index]);
    buffer_remove(&o->entries, index * sizeof *entries, sizeof *entries);
}

/* The newest entry is no candidate, or it would be dropped at once if all before it were pending. */
static void drop_one(outbox *o) {
    size_t last = outbox_count(o) - 1, i = 0;
    while (i < last && has_delivery(outbox_at(o, i), DELIVERY_PENDING)) i++;
    if (i == last) {
        i = 0;
        log_error("the outbox is full, so notice %016" PRIx64 " is dropped undelivered", outbox_at(o, i)->id);
    }
    outbox_remove(o, i);
}

void outbox_add(outbox *o, outbox_entry *entry) {
    if (!BUFFER_PUSH(&o->entries, entry)) {
        log_error("notice %016" PRIx64 " is dropped: out of memory", entry->id);
        o->entries.failed = false;
        free(entry);
        return;
    }
    o->bytes += size_of(entry->delivery_count, entry->members.len);
    while (outbox_count(o) > OUTBOX_ENTRIES_MAX || (o->bytes > OUTBOX_MAX_BYTES && outbox_count(o) > 1)) drop_one(o);
}

bool outbox_replace_notice(outbox *o, size_t index, const notice *n, error *err) {
    outbox_entry *old = outbox_at(o, index);
    buffer members = {0};
    notice_write(n, &(json_writer){.out = &members});
    outbox_entry *entry = members.failed ? NULL : malloc(size_of(old->delivery_count, members.len));
    if (entry) {
        memcpy(entry, old, size_of(old->delivery_count, 0));
        entry->members =
            (slice){memcpy(entry->deliveries + old->delivery_count, members.data, members.len), members.len};
        o->bytes = o->bytes - old->members.len + members.len;
        BUFFER_ITEMS(&o->entries, outbox_entry *)[index] = entry;
        free(old);
    }
    buffer_free(&members);
    if (!entry) return error_no_memory(err);
    return true;
}

outbox_entry *outbox_find(const outbox *o, uint64_t id) {
    for (size_t i = outbox_count(o); i-- > 0;) {
        if (outbox_at(o, i)->id == id) return outbox_at(o, i);
    }
    return NULL;
}

delivery *outbox_delivery_to(outbox_entry *entry, slice channel) {
    for (size_t i = 0; i < entry->delivery_count; i++) {
        if (slice_equal(slice_of(entry->deliveries[i].channel), channel)) return &entry->deliveries[i];
    }
    return NULL;
}

void delivery_cancel(delivery *d, const char *reason) {
    d->state = DELIVERY_CANCELLED;
    utf8_copy(d->error, sizeof d->error, slice_of(reason));
}

static bool is_among(word_list channels, const delivery *d) {
    for (size_t i = 0; i < channels.count; i++) {
        if (slice_equal(channels.items[i], slice_of(d->channel))) return true;
    }
    return false;
}

/* A channel gets one rule's notices in order, so that "resolved" never overtakes "firing". Between rules, the notice
 * that has been tried least goes first, so that one which always fails holds up no others. */
delivery *outbox_next(outbox *o, word_list busy, int64_t now_ns, outbox_entry **entry, int64_t *next_ns) {
    table queues;
    table_init(&queues, 0, NULL);
    delivery *best = NULL;
    *next_ns = NEVER_NS;
    for (size_t i = 0; i < outbox_count(o); i++) {
        outbox_entry *next = outbox_at(o, i);
        for (delivery *d = next->deliveries; d < next->deliveries + next->delivery_count; d++) {
            if (d->state != DELIVERY_PENDING || is_among(busy, d)) continue;
            uint64_t queue = hash_seeded(slice_of(d->channel), hash_seeded(slice_of(next->rule), next->project));
            bool is_first;
            if (table_upsert(&queues, SLICE_OF_OBJECT(queue), &is_first) && !is_first) continue;
            if (d->tried_ns > now_ns) d->due_ns = 0; /* The clock was set back. */
            *next_ns = MIN(*next_ns, d->due_ns);
            if (d->due_ns > now_ns || (best && best->attempts <= d->attempts)) continue;
            best = d;
            *entry = next;
        }
    }
    table_free(&queues);
    return best;
}

void outbox_note_attempt(outbox *o, const outbox_entry *entry, delivery *d, const error *failure, retry_advice advice,
                         int64_t now_ns, int64_t took_ns) {
    d->attempts++;
    d->tried_ns = now_ns;
    utf8_copy(d->error, sizeof d->error, failure ? slice_of(failure->message) : SLICE(""));
    if (!failure) {
        d->state = DELIVERY_DELIVERED;
        return;
    }
    bool is_final = advice.refused || now_ns - trusted_clock_lag_ns() - entry->time_ns > OUTBOX_RETRY_FOR_NS;
    d->state = is_final ? DELIVERY_FAILED : DELIVERY_PENDING;
    if (advice.refused) return;

    int64_t backoff_ns = MIN(SECOND_NS << MIN(d->attempts - 1, 10), BACKOFF_MAX_NS);
    int64_t pause_ns = MAX(MIN(backoff_ns, CHANNEL_PAUSE_MAX_NS), advice.retry_after_ns);
    d->due_ns = now_ns + took_ns + backoff_ns;
    for (size_t i = 0; i < outbox_count(o); i++) {
        delivery *other = outbox_delivery_to(outbox_at(o, i), slice_of(d->channel));
        if (other) other->due_ns = MAX(other->due_ns, now_ns + took_ns + pause_ns);
    }
}

void outbox_make_all_due(outbox *o) {
    for (size_t i = 0; i < outbox_count(o); i++) {
        for (size_t j = 0; j < outbox_at(o, i)->delivery_count; j++) outbox_at(o, i)->deliveries[j].due_ns = 0;
    }
}

bool outbox_is_stuck(const outbox *o, int64_t before_ns) {
    for (size_t i = 0; i < outbox_count(o) && outbox_at(o, i)->time_ns < before_ns; i++) {
        if (has_delivery(outbox_at(o, i), DELIVERY_PENDING) && !has_delivery(outbox_at(o, i), DELIVERY_DELIVERED))
            return true;
    }
    return false;
}
