/* The `memory` strategy: a hash table from each id to its newest version.
 *
 * Versions are chained in the order of the file and freed only with the view, which compaction replaces; so the dead
 * ones take no more room here than there. Each knows the line that ended it, which lets a list walk the chain as it was
 * at one moment with no lock and no copy.
 *
 * In a large collection a lookup is all cache misses, so there are only two: a slot, and a version that has its id and
 * its text in one piece. Both lie in huge pages where the system has them. */
#include <stdlib.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "flatfile/strategy.h"

#define HUGE_PAGE_BYTES (2 * MIB)
#define BLOCK_MIN_BYTES (4 * KIB)
#define SLOTS_MIN 16
#define ALIVE SIZE_MAX

typedef struct version {
    struct version *_Atomic next;
    _Atomic size_t ended_at; /* The offset of the line that replaced or deleted it, or ALIVE. */
    size_t offset;
    uint32_t length;
    uint32_t id_start : 22, id_length : 10; /* In `text`, or after it if that has the id only with escapes. */
    char text[];
} version;
_Static_assert(FLATFILE_DOCUMENT_MAX_BYTES < 1 << 22 && FLATFILE_ID_MAX_BYTES < 1 << 10,
               "a version says where its id is");

typedef struct {
    uint64_t hash;
    version *newest; /* NULL in a free slot. A deleted document keeps its last version. */
} slot;

typedef struct {
    flatfile_view base;
    uint64_t seed; /* Clients choose the ids, so they must not be able to predict the slots. */
    slot *slots;
    size_t slot_count, used_slots;

    buffer blocks; /* Of pointers to the memory that holds the versions. */
    char *spare;
    size_t spare_bytes, block_bytes;

    version *_Atomic first;
    version *_Atomic *end;
    _Atomic size_t size; /* Of the file, as far as it has been taken in. */
} memory_view;

/* `size` is a power of two. */
static void *allocate(size_t size) {
    if (size < HUGE_PAGE_BYTES) return malloc(size);
    void *block = aligned_alloc(HUGE_PAGE_BYTES, size);
    if (block) madvise(block, size, MADV_HUGEPAGE);
    return block;
}

static version *allocate_version(memory_view *m, size_t text_bytes) {
    size_t size = (sizeof(version) + text_bytes + _Alignof(version) - 1) & ~(_Alignof(version) - 1);
    if (size > m->spare_bytes) {
        do m->block_bytes = CLAMP(2 * m->block_bytes, BLOCK_MIN_BYTES, 4 * HUGE_PAGE_BYTES);
        while (m->block_bytes < size);
        char *block = allocate(m->block_bytes);
        if (!block || !BUFFER_PUSH(&m->blocks, block)) {
            free(block);
            return NULL;
        }
        m->spare = block;
        m->spare_bytes = m->block_bytes;
    }
    m->spare += size;
    m->spare_bytes -= size;
    return (version *)(void *)(m->spare - size);
}

static slice id_of(const version *v) { return (slice){v->text + v->id_start, v->id_length}; }

/* The id's slot, or the free one where it belongs. */
static slot *probe(const memory_view *m, slice id, uint64_t hash) {
    for (size_t i = hash;; i++) { /* Ends: some slots are always free. */
        slot *s = &m->slots[i & (m->slot_count - 1)];
        if (!s->newest) return s;
        if (s->hash != hash) continue;
        __builtin_prefetch(s->newest->text + 64);
        __builtin_prefetch(s->newest->text + 128);
        if (slice_equal(id_of(s->newest), id)) return s;
    }
}

/* Readers go on with the old slots until the new ones are ready. */
static bool make_room(memory_view *m, size_t more, error *err) {
    size_t count = MAX(m->slot_count, SLOTS_MIN);
    while (m->used_slots + more > count / 4 * 3) count *= 2;
    if (count == m->slot_count) return true;
    slot *slots = allocate(count * sizeof *slots);
    if (!slots) return error_no_memory(err);
    memset(slots, 0, count * sizeof *slots);
    for (size_t old = 0; old < m->slot_count; old++) {
        if (!m->slots[old].newest) continue;
        size_t i = m->slots[old].hash & (count - 1);
        while (slots[i].newest) i = (i + 1) & (count - 1);
        slots[i] = m->slots[old];
    }
    pthread_rwlock_wrlock(m->base.lock);
    SWAP(m->slots, slots);
    m->slot_count = count;
    pthread_rwlock_unlock(m->base.lock);
    free(slots);
    return true;
}

static version *add_version(memory_view *m, const document_line *line) {
    size_t length = line->text.len, id_start = MIN(slice_find(line->text, 0, line->id), length);
    version *v = allocate_version(m, MAX(length, id_start + line->id.len));
    if (!v) return NULL;
    *v = (version){.ended_at = ALIVE,
                   .offset = line->offset,
                   .length = (uint32_t)length,
                   .id_start = id_start & 0x3FFFFF,
                   .id_length = line->id.len & 0x3FF};
    memcpy(v->text, line->text.ptr, length);
    memcpy(v->text + id_start, line->id.ptr, line->id.len);
    *m->end = v;
    m->end = &v->next;
    return v;
}

static bool take_line(memory_view *m, const document_line *line, error *err) {
    uint64_t hash = hash_seeded(line->id, m->seed);
    slot *s = probe(m, line->id, hash);
    version *added = line->deleted ? NULL : add_version(m, line);
    if (!line->deleted && !added) return error_no_memory(err);
    if (s->newest && s->newest->ended_at == ALIVE) s->newest->ended_at = line->offset;
    if (added) {
        m->used_slots += !s->newest;
        *s = (slot){hash, added};
    }
    return true;
}

static bool load_line(void *context, const document_line *line, error *err) {
    return make_room(context, 1, err) && take_line(context, line, err);
}

static bool memory_open(flatfile_view *view, size_t size, error *err) {
    memory_view *m = (memory_view *)view;
    m->seed = hash_bytes(flatfile_new_id((char[FLATFILE_UUID_BYTES + 1]){0}));
    m->end = &m->first;
    m->size = size;
    if (!make_room(m, 0, err) || !lines_read(view->file, 0, size, load_line, m, err)) return false;
    view->live_bytes = 0;
    for (const version *v = m->first; v; v = v->next) {
        if (v->ended_at == ALIVE) view->live_bytes += v->length + 1;
    }
    return true;
}

static void memory_close(flatfile_view *view) {
    memory_view *m = (memory_view *)view;
    for (size_t i = 0; i < BUFFER_COUNT(&m->blocks, char *); i++) free(BUFFER_ITEMS(&m->blocks, char *)[i]);
    buffer_free(&m->blocks);
    free(m->slots);
}

static bool memory_find(flatfile_view *view, slice id, buffer *out, line_position *place, error *err) {
    const memory_view *m = (memory_view *)view;
    const version *v = probe(m, id, hash_seeded(id, m->seed))->newest;
    *place = (line_position){0};
    if (!v || v->ended_at != ALIVE) return true;
    *place = (line_position){v->offset, v->length};
    if (buffer_write(out, v->text, v->length)) return true;
    return buffer_ok(out, err);
}

static bool memory_list(flatfile_view *view, flatfile_visitor *visit, void *context, error *err) {
    memory_view *m = (memory_view *)view;
    size_t size = m->size;
    for (const version *v = m->first; v && v->offset < size; v = v->next) {
        if (v->ended_at >= size && !visit(context, id_of(v), (slice){v->text, v->length}, err)) return false;
    }
    return true;
}

static bool memory_apply(flatfile_view *view, const document_line *lines, size_t count, size_t size, error *err) {
    memory_view *m = (memory_view *)view;
    bool ok = make_room(m, count, err);
    pthread_rwlock_wrlock(view->lock);
    for (size_t i = 0; ok && i < count; i++) ok = take_line(m, &lines[i], err);
    if (ok) m->size = size;
    pthread_rwlock_unlock(view->lock);
    return ok;
}

const flatfile_strategy flatfile_memory = {
    .name = "memory",
    .view_bytes = sizeof(memory_view),
    .open = memory_open,
    .close = memory_close,
    .find = memory_find,
    .list = memory_list,
    .apply = memory_apply,
};
