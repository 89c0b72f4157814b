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
    bool declared; /* To this process. */
    bool is_restored, is_notable;
} entry;

struct families {
    mutex lock;     /* Guards all that follows. */
    account memory; /* It never waits: a sender says the same again. */
    table entries;  /* By project and name. */
    size_t news_count;
};

families *families_create(budget *memory) {
    families *f = malloc(sizeof *f);
    if (!f) return NULL;
    *f = (families){.memory.from = memory};
    mutex_init(&f->lock);
    table_init(&f->entries, sizeof(entry), &f->memory);
    return f;
}

void families_destroy(families *f) {
    if (!f) return;
    table_free(&f->entries);
    mutex_destroy(&f->lock);
    free(f);
}

static bool has_room(const families *f) { return f->memory.held < f->memory.from->limit / MEMORY_SHARE; }

/* NULL if there is none, and with `create` if there is no room. */
static entry *entry_of(families *f, project_id project, slice name, bool create) {
    char bytes[sizeof project + LIMIT_METRIC_NAME_BYTES];
    if (name.len == 0 || name.len > LIMIT_METRIC_NAME_BYTES) return NULL;
    memcpy(bytes, &project, sizeof project);
    memcpy(bytes + sizeof project, name.ptr, name.len);
    slice key = {bytes, sizeof project + name.len};
    return create && has_room(f) ? table_upsert(&f->entries, key, NULL) : table_find(&f->entries, key);
}

family families_find(families *f, project_id project, slice name) {
    mutex_lock(&f->lock);
    const entry *found = entry_of(f, project, name, false);
    family known = found ? found->family : (family){0};
    mutex_unlock(&f->lock);
    return known;
}

static void revise_text(families *f, entry *e, slice *held, slice text) {
    if (text.len == 0 || slice_equal(*held, text) || e->revisions == REVISIONS_MAX || !has_room(f)) return;
    if (!arena_keep(&f->entries.memory, &text)) return;
    *held = text;
    e->revisions++;
}

static void revise(families *f, entry *e, family said) {
    if (said.type != FAMILY_UNKNOWN) {
        e->family.type = said.type;
        e->family.is_declared = said.is_declared;
    }
    revise_text(f, e, &e->family.help, utf8_truncate(said.help, HELP_MAX_BYTES));
    revise_text(f, e, &e->family.unit, utf8_truncate(said.unit, UNIT_MAX_BYTES));
}

void families_declare(families *f, project_id project, slice name, family said) {
    mutex_lock(&f->lock);
    entry *e = entry_of(f, project, name, true);
    if (e) {
        bool is_notable = said.type != FAMILY_UNKNOWN && (!e->declared || said.type != e->family.type);
        f->news_count += is_notable && !e->is_notable;
        e->is_notable |= is_notable;
        said.is_declared = true;
        revise(f, e, said);
        e->declared |= said.type != FAMILY_UNKNOWN;
    }
    mutex_unlock(&f->lock);
}

void families_infer(families *f, project_id project, slice name, family_type type) {
    mutex_lock(&f->lock);
    entry *e = entry_of(f, project, name, true);
    if (e && e->family.type == FAMILY_UNKNOWN) e->family.type = type;
    mutex_unlock(&f->lock);
}

void families_restore(families *f, project_id project, slice name, family_type type) {
    mutex_lock(&f->lock);
    entry *e = entry_of(f, project, name, true);
    if (e) {
        revise(f, e, (family){.type = type, .is_declared = true});
        e->is_restored = true;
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
    entry *e = entry_of(f, project, stored->name, true);
    if (e && !e->declared &&
        (stored->description.len || e->family.type == FAMILY_UNKNOWN ||
         (e->family.type == FAMILY_GAUGE && e->family.help.len == 0)))
        revise(f, e,
               (family){.type = e->is_restored ? FAMILY_UNKNOWN : type_of(stored),
                        .help = stored->description,
                        .unit = stored->unit,
                        .is_declared = stored->description.len > 0});
    mutex_unlock(&f->lock);
}

bool families_have_changes(families *f) {
    mutex_lock(&f->lock);
    bool any = f->news_count > 0;
    mutex_unlock(&f->lock);
    return any;
}

void families_drain_changes(families *f, project_id project, family_visitor *take, void *context) {
    mutex_lock(&f->lock);
    for (size_t i = 0; i < table_count(&f->entries); i++) {
        entry *e = table_at(&f->entries, i);
        slice key = table_key(&f->entries, e);
        if (!e->is_notable || !slice_starts_with(key, SLICE_OF_OBJECT(project))) continue;
        e->is_notable = false;
        f->news_count--;
        take(context, slice_tail(key, sizeof project), e->family.type);
    }
    mutex_unlock(&f->lock);
}
