/* Expiry removes a deleted project's segments. Its rows may also be in the log, and in files that were set aside as
 * damaged. A file of the log goes once the other projects' rows in it are sealed. */
#include "store/native/native_store.h"

/* Bytes whose owner cannot be told go too, but only for a project that was deleted after they were written. */
typedef struct {
    store *store;
    bool takes_unknown;
    fs_path folder;
} purge;

static bool must_go(const purge *p, const char *name) {
    int64_t number;
    if (segment_parse_owner(name, &number)) return retention_is_deleted(&p->store->projects, number);
    /* Earlier releases did not put the owner into the name. */
    if (!p->takes_unknown || !segment_parse_name(name, &number)) return false;
    const gap *damage = manifest_find_damage(&p->store->manifest, number);
    return !damage || retention_is_deleted(&p->store->projects, damage->project);
}

static bool remove_if_deleted(void *context, const char *name, error *err) {
    const purge *p = context;
    if (!must_go(p, name)) return true;
    fs *disk = p->store->config.disk;
    fs_path path;
    return disk->remove(disk, fs_join(&path, p->folder.text, "%s", name), err) &&
           disk->sync_dir(disk, p->folder.text, err);
}

static bool purge_damaged_segments(store *s, bool takes_unknown, error *err) {
    purge p = {.store = s, .takes_unknown = takes_unknown};
    fs_join(&p.folder, s->segments.path.text, SEGMENT_DAMAGED_DIR);
    return fs_list(p.folder.text, remove_if_deleted, &p, err) || err->kind == ERR_NOT_FOUND;
}

bool purge_step(store *s, error *err) {
    int64_t deleted = (int64_t)retention_deleted_count(&s->projects);
    if (deleted == 0) return true;
    bool is_new = deleted > s->manifest.purged_projects;
    if (!purge_damaged_segments(s, is_new, err)) return error_wrap(err, "purge a deleted project");

    uint64_t end_seq;
    if (wal_retire_deleted(&s->log, &s->projects, is_new, &end_seq)) {
        mutex_lock(&s->lock);
        s->seal_before_seq = MAX(s->seal_before_seq, end_seq);
        mutex_unlock(&s->lock);
        return true; /* Upkeep comes again after the seals. */
    }
    if (!is_new) return true;
    if (!wal_scrub_damaged(&s->log, &s->projects, err)) return error_wrap(err, "purge a deleted project");
    s->pending.next.purged_projects = deleted;
    change_note(&s->pending, LOGGER_DEBUG, "purged the log of deleted projects");
    return true;
}
