#include "codec/prometheus/families.h"

#include <stdlib.h>

#include "base/mutex.h"
#include "base/table.h"
#include "base/utf8.h"
#include "model/classic.h"
#include "model/limits.h"

#define MEMORY_SHARE 16
/* Every request that has the metric repeats these. */
#define HELP_MAX_BYTES 1024
#define UNIT_MAX_BYTES 63
/* Old texts are never freed, and two targets may disagree for ever. */
#define REVISIONS_MAX 8

typedef struct {
    family family;
    unsigned revisions;
    bool declared;    /* Whether a sender has declared the type since this process started. */
    bool is_restored; /* Whether the type was declared before this process started. */
    bool has_changed; /* Whether families_drain_changes has yet to report the type. */
} family_slot;

struct families {
    mutex lock;     /* Guards all that follows. */
    account memory; /* It never waits, since a sender will say the same again. */
    table slots;    /* A family_slot by project and name. */
    size_t changed_count;
};

families *families_create(budget *memory) {
    families *f = malloc(sizeof *f);
    if (!f) return NULL;
    *f = (families){.memory.from = memory};
    mutex_init(&f->lock);
    table_init(&f->slots, sizeof(family_slot), &f->memory);
    return f;
}

void families_destroy(families *f) {
    if (!f) return;
    table_free(&f->slots);
    mutex_destroy(&f->lock);
    free(f);
}

static bool has_memory(const families *f) { return f->memory.held < f->memory.from->limit / MEMORY_SHARE; }

/* Returns NULL if the name has no slot, unless `create` is set and there is memory for one. */
static family_slot *slot_of(families *f, project_id project, slice name, bool create) {
    assert(mutex_is_held(&f->lock));
    char bytes[sizeof project + LIMIT_METRIC_NAME_BYTES];
    if (name.len == 0 || name.len > LIMIT_METRIC_NAME_BYTES) return NULL;
    memcpy(bytes, &project, sizeof project);
    memcpy(bytes + sizeof project, name.ptr, name.len);
    slice key = {bytes, sizeof project + name.len};
    if (create && has_memory(f)) return table_upsert(&f->slots, key, NULL);
    return table_find(&f->slots, key);
}

family families_find(families *f, project_id project, slice name) {
    mutex_lock(&f->lock);
    const family_slot *found = slot_of(f, project, name, false);
    family known = found ? found->family : (family){0};
    mutex_unlock(&f->lock);
    return known;
}

static void revise_text(families *f, family_slot *slot, slice *held, slice text) {
    if (text.len == 0 || slice_equal(*held, text) || slot->revisions == REVISIONS_MAX || !has_memory(f)) return;
    if (!arena_keep(&f->slots.memory, &text)) return;
    *held = text;
    slot->revisions++;
}

static void revise(families *f, family_slot *slot, family declaration) {
    if (declaration.type != FAMILY_UNKNOWN) {
        slot->family.type = declaration.type;
        slot->family.is_declared = declaration.is_declared;
    }
    revise_text(f, slot, &slot->family.help, utf8_truncate(declaration.help, HELP_MAX_BYTES));
    revise_text(f, slot, &slot->family.unit, utf8_truncate(declaration.unit, UNIT_MAX_BYTES));
}

void families_declare(families *f, project_id project, slice name, family declaration) {
    mutex_lock(&f->lock);
    family_slot *slot = slot_of(f, project, name, true);
    if (slot) {
        bool has_changed =
            declaration.type != FAMILY_UNKNOWN && (!slot->declared || declaration.type != slot->family.type);
        if (has_changed && !slot->has_changed) {
            slot->has_changed = true;
            f->changed_count++;
        }
        declaration.is_declared = true;
        revise(f, slot, declaration);
        slot->declared |= declaration.type != FAMILY_UNKNOWN;
    }
    mutex_unlock(&f->lock);
}

void families_infer(families *f, project_id project, slice name, family_type type) {
    mutex_lock(&f->lock);
    family_slot *slot = slot_of(f, project, name, true);
    if (slot && slot->family.type == FAMILY_UNKNOWN) slot->family.type = type;
    mutex_unlock(&f->lock);
}

void families_restore(families *f, project_id project, slice name, family_type type) {
    mutex_lock(&f->lock);
    family_slot *slot = slot_of(f, project, name, true);
    if (slot) {
        revise(f, slot, (family){.type = type, .is_declared = true});
        slot->is_restored = true;
    }
    mutex_unlock(&f->lock);
}

static family_type type_of(const metric *stored) {
    switch (stored->type) {
    case METRIC_SUM: return FAMILY_COUNTER;
    case METRIC_GAUGE: return classic_is_untyped(stored) ? FAMILY_UNKNOWN : FAMILY_GAUGE;
    case METRIC_SUMMARY: return FAMILY_SUMMARY;
    default: return FAMILY_HISTOGRAM;
    }
}

/* A name may be stored with the type that was guessed and with the one that was declared later. The second came with
 * help; failing that, it is the one that is not the usual guess. */
void families_warm_up(families *f, project_id project, const metric *stored) {
    mutex_lock(&f->lock);
    family_slot *slot = slot_of(f, project, stored->name, true);
    if (slot && !slot->declared &&
        (stored->description.len || slot->family.type == FAMILY_UNKNOWN ||
         (slot->family.type == FAMILY_GAUGE && slot->family.help.len == 0)))
        revise(f, slot,
               (family){.type = slot->is_restored ? FAMILY_UNKNOWN : type_of(stored),
                        .help = stored->description,
                        .unit = stored->unit,
                        .is_declared = stored->description.len > 0});
    mutex_unlock(&f->lock);
}

bool families_have_changes(families *f) {
    mutex_lock(&f->lock);
    bool any = f->changed_count > 0;
    mutex_unlock(&f->lock);
    return any;
}

void families_drain_changes(families *f, project_id project, family_visitor *visit, void *context) {
    mutex_lock(&f->lock);
    for (size_t i = 0; i < table_count(&f->slots); i++) {
        family_slot *slot = table_at(&f->slots, i);
        slice key = table_key(&f->slots, slot);
        if (!slot->has_changed || !slice_starts_with(key, SLICE_OF_OBJECT(project))) continue;
        slot->has_changed = false;
        f->changed_count--;
        visit(context, slice_tail(key, sizeof project), slot->family.type);
    }
    mutex_unlock(&f->lock);
}
