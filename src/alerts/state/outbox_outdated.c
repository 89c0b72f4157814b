/* Keeps outdated notices from a channel. Pending notices go out in order, but one that has failed is overtaken by later
 * ones, and may then be tried again by hand; and a backup may be restored long after it was taken. */
#include "alerts/state/outbox.h"

static notice_item_set all_alerts(const outbox_entry *entry) { return ((notice_item_set)1 << entry->alert_count) - 1; }

/* Returns those of the entry's alerts that the other lists too. */
static notice_item_set shared_alerts(const outbox_entry *entry, const outbox_entry *other) {
    notice_item_set shared = 0;
    for (size_t i = 0; i < entry->alert_count; i++) {
        for (size_t j = 0; j < other->alert_count; j++) {
            if (entry->alert_ids[i] == other->alert_ids[j]) shared |= (notice_item_set)1 << i;
        }
    }
    return shared;
}

/* Returns the older entry's delivery to the same channel as `d`, if it is of the same rule and has the other status. */
static delivery *opposite_in(outbox_entry *older, const outbox_entry *entry, const delivery *d) {
    if (older->status == entry->status || older->project != entry->project || strcmp(older->rule, entry->rule) != 0)
        return NULL;
    return outbox_delivery_to(older, slice_of(d->channel));
}

void outbox_supersede(outbox *o, const outbox_entry *entry, const delivery *d) {
    for (size_t i = 0; outbox_at(o, i) != entry; i++) {
        outbox_entry *older = outbox_at(o, i);
        delivery *passed = opposite_in(older, entry, d);
        if (!passed || !delivery_is_owed(passed)) continue;
        /* A notice that does not list all of its alerts may be about any. */
        passed->superseded |= entry->lists_all ? shared_alerts(older, entry) : all_alerts(older);
        if (passed->superseded == all_alerts(older)) delivery_cancel(passed, "a later message has taken its place");
    }
}

void outbox_restore_superseded(outbox *o) {
    for (size_t i = 0; i < outbox_count(o); i++) {
        const outbox_entry *entry = outbox_at(o, i);
        for (const delivery *d = entry->deliveries; d < entry->deliveries + entry->delivery_count; d++) {
            bool is_held_end = d->state == DELIVERY_FAILED && entry->status == NOTICE_RESOLVED;
            if (d->attempts > 0 || is_held_end) outbox_supersede(o, entry, d);
        }
    }
}

/* Whether it resolves any alert whose firing is not still waiting for the same channel. */
static bool resolves_known_alert(const outbox *o, const outbox_entry *entry, const delivery *d) {
    if (entry->status != NOTICE_RESOLVED) return false;
    notice_item_set unsent = 0;
    for (size_t i = 0; outbox_at(o, i) != entry; i++) {
        const delivery *firing = opposite_in(outbox_at(o, i), entry, d);
        if (firing && firing->state == DELIVERY_PENDING) unsent |= shared_alerts(entry, outbox_at(o, i));
    }
    return unsent != all_alerts(entry) || !entry->lists_all;
}

/* This starts from the newest entry, so that each is decided while those before it are still as they were. */
void outbox_hold_back(outbox *o) {
    for (size_t i = outbox_count(o); i-- > 0;) {
        outbox_entry *entry = outbox_at(o, i);
        for (delivery *d = entry->deliveries; d < entry->deliveries + entry->delivery_count; d++) {
            if (d->state != DELIVERY_PENDING || resolves_known_alert(o, entry, d)) continue;
            d->state = DELIVERY_FAILED;
            snprintf(d->error, sizeof d->error,
                     "it was still waiting in the backup that this server was restored from");
        }
    }
}
