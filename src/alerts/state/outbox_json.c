/* Entries and deliveries as JSON, which the API and the journal share. */
#include <stdlib.h>

#include "alerts/state/outbox.h"
#include "base/utf8.h"

typedef struct {
    slice channel, error;
    delivery_state state;
    uint64_t attempts;
    int64_t tried_ns;
} delivery_view;

static const char *const state_names[] = {
    [DELIVERY_PENDING] = "pending",
    [DELIVERY_DELIVERED] = "delivered",
    [DELIVERY_FAILED] = "failed",
    [DELIVERY_CANCELLED] = "cancelled",
};
static const mapping_field delivery_fields[] = {
    {"channel", MAPPING_TEXT, offsetof(delivery_view, channel)},
    {"state", MAPPING_CHOICE, offsetof(delivery_view, state), MAPPING_CHOICES(state_names)},
    {"attempts", MAPPING_COUNT, offsetof(delivery_view, attempts)},
    {"tried", MAPPING_TIME, offsetof(delivery_view, tried_ns)},
    {"error", MAPPING_TEXT, offsetof(delivery_view, error)},
};
static const json_mapping delivery_mapping = {.fields = delivery_fields, .count = COUNT(delivery_fields)};

void outbox_write_delivery(const delivery *d, json_writer *w) {
    delivery_view view = {
        .channel = slice_of(d->channel),
        .error = slice_of(d->error),
        .state = d->state,
        .attempts = d->attempts,
        .tried_ns = d->tried_ns,
    };
    jw_object(w);
    mapping_write(&delivery_mapping, 0, &view, false, w);
    jw_object_end(w);
}

bool outbox_read_delivery(const json_t *object, delivery *out, error *err) {
    arena scratch = {0};
    delivery_view view = {0};
    bool ok = mapping_read(&delivery_mapping, 0, object, &(mapping_reader){.memory = &scratch}, &view, err);
    *out = (delivery){.state = view.state, .attempts = view.attempts, .tried_ns = view.tried_ns};
    utf8_copy(out->channel, sizeof out->channel, view.channel);
    utf8_copy(out->error, sizeof out->error, view.error);
    arena_free(&scratch);
    return ok;
}

void outbox_write_entry(const outbox_entry *entry, json_writer *w) {
    jw_raw(w, entry->members);
    jw_bool(jw_key(w, "silenced"), entry->silenced);
    jw_array(jw_key(w, "deliveries"));
    for (size_t i = 0; i < entry->delivery_count; i++) outbox_write_delivery(&entry->deliveries[i], w);
    jw_array_end(w);
}

static bool create_entry(const json_t *object, project_id owner, size_t delivery_count, arena *scratch,
                         outbox_entry **out, error *err) {
    notice n;
    if (!notice_read(object, scratch, &n, err)) return false;
    word_list unnamed = {.items = ARENA_ARRAY(scratch, slice, delivery_count), .count = delivery_count};
    if (!unnamed.items) return error_no_memory(err);
    *out = outbox_entry_create(&n, owner, json_is_true(json_object_get(object, "silenced")), unnamed);
    if (!*out) return error_no_memory(err);
    return true;
}

bool outbox_read_entry(const json_t *object, project_id owner, outbox_entry **out, error *err) {
    const json_t *deliveries = json_object_get(object, "deliveries");
    arena scratch = {0};
    bool created = create_entry(object, owner, json_array_size(deliveries), &scratch, out, err);
    arena_free(&scratch);
    if (!created) return false;
    for (size_t i = 0; i < json_array_size(deliveries); i++) {
        if (outbox_read_delivery(json_array_get(deliveries, i), &(*out)->deliveries[i], err)) continue;
        free(*out);
        return false;
    }
    return true;
}
