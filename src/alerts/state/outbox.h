/* outbox.h: the latest notices, which are the history, and how far each has come with each of its channels. It knows no
 * clock and no network. One thread at a time may use an outbox. */
#pragma once

#include "alerts/channels/channel.h"
#include "catalog/catalog.h"

#define OUTBOX_ENTRIES_MAX 2000
#define OUTBOX_MAX_BYTES (4 * MIB)
/* A delivery that fails is tried again until its notice is this old. */
#define OUTBOX_RETRY_FOR_NS (3 * DAY_NS)

/* A failed delivery can be tried again by hand. A cancelled one is never sent. */
typedef enum { DELIVERY_PENDING, DELIVERY_DELIVERED, DELIVERY_FAILED, DELIVERY_CANCELLED } delivery_state;

typedef struct {
    char channel[CATALOG_ID_MAX_BYTES + 1];
    delivery_state state;
    uint64_t attempts;
    int64_t tried_ns; /* 0 before the first attempt. */
    int64_t due_ns;   /* This is not stored, so a restart tries at once. */
    /* The alerts of which the channel may have heard something newer. Not stored: see outbox_restore_superseded. */
    notice_item_set superseded;
    char error[160]; /* Why the last attempt failed, or why there will be no other. */
} delivery;

/* Whether the delivery may still be made, by itself or by hand. */
static inline bool delivery_is_owed(const delivery *d) {
    return d->state == DELIVERY_PENDING || d->state == DELIVERY_FAILED;
}
void delivery_cancel(delivery *d, const char *reason);

typedef struct {
    uint64_t id;
    int64_t time_ns;
    char rule[CATALOG_ID_MAX_BYTES + 1];
    project_id project; /* It is CATALOG_SERVER_WIDE for a rule on the server. */
    bool silenced;
    bool is_redacted; /* redaction_run has dealt with it. This is not stored. */
    notice_status status;
    uint64_t alert_ids[NOTICE_ITEMS_MAX];
    size_t alert_count; /* How many of `alert_ids` are set. */
    bool lists_all;     /* If not, the notice is about more alerts than those. */
    slice members;      /* The notice, as notice_write gives it. */
    size_t delivery_count;
    delivery deliveries[];
} outbox_entry;

/* Zero is an empty outbox. */
typedef struct {
    buffer entries; /* Holds a pointer to each entry, oldest first. */
    size_t bytes;
} outbox;

static inline size_t outbox_count(const outbox *o) { return BUFFER_COUNT(&o->entries, outbox_entry *); }
static inline outbox_entry *outbox_at(const outbox *o, size_t i) {
    return BUFFER_ITEMS(&o->entries, outbox_entry *)[i];
}
void outbox_free(outbox *o);

/* Creates an entry with a pending delivery to each of `channels`, which are ids. Returns NULL if there is no memory.
 * The caller frees it, or gives it to outbox_add. */
outbox_entry *outbox_entry_create(const notice *n, project_id owner, bool silenced, word_list channels);
/* Takes the entry over. If the outbox is then too large, this drops the oldest entries that have no pending delivery,
 * or failing that the oldest of all. */
void outbox_add(outbox *o, outbox_entry *entry);
/* Frees the entry. Those after it move up. */
void outbox_remove(outbox *o, size_t index);
/* Replaces the text of an entry's notice. The entry moves in memory. */
bool outbox_replace_notice(outbox *o, size_t index, const notice *n, error *err);
/* These two functions return NULL if there is none. */
outbox_entry *outbox_find(const outbox *o, uint64_t id);
delivery *outbox_delivery_to(outbox_entry *entry, slice channel);

/* Returns the next delivery that is due to a channel that is not `busy`, and gives its entry. If none is due, it
 * returns NULL, and `*next_ns` is when one will be, or NEVER_NS. */
delivery *outbox_next(outbox *o, word_list busy, int64_t now_ns, outbox_entry **entry, int64_t *next_ns);
/* Call this before an attempt. From then on, the channel gets no older notice that says otherwise of the same alerts.
 */
void outbox_supersede(outbox *o, const outbox_entry *entry, const delivery *d);
/* Call this once the entries have been read. It calls outbox_supersede for each attempt that was made, and for each
 * resolved notice that is held back. */
void outbox_restore_superseded(outbox *o);
/* Call this for an outbox from a backup. What was pending is old news, so it is marked as failed and sent only if
 * someone asks. But a channel that has heard of an alert still gets its end. */
void outbox_hold_back(outbox *o);
/* Notes an attempt that began at `now_ns`, and schedules the next. `failure` is NULL for a success. */
void outbox_note_attempt(outbox *o, const outbox_entry *entry, delivery *d, const error *failure, retry_advice advice,
                         int64_t now_ns, int64_t took_ns);
/* Makes every pending delivery due. */
void outbox_make_all_due(outbox *o);
/* Whether a notice from before `before_ns` has reached no channel, and still could. */
bool outbox_is_stuck(const outbox *o, int64_t before_ns);

/* Writes the notice's members, with `silenced` and `deliveries`, but without the braces. */
void outbox_write_entry(const outbox_entry *entry, json_writer *w);
/* Writes a whole JSON object. */
void outbox_write_delivery(const delivery *d, json_writer *w);
bool outbox_read_entry(const json_t *object, project_id owner, outbox_entry **out, error *err);
bool outbox_read_delivery(const json_t *object, delivery *out, error *err);
