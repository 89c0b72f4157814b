/* Removes what is left of a deleted project outside its segments, which expiry removes. Its rows may also be in the
 * WAL, and in files that were set aside as damaged. A file of the WAL goes once the other projects' rows in it are
 * sealed.
 *
 * Bytes whose project cannot be told go too, but only once for each deletion, so that damage which comes later is kept.
 * The manifest's `purged_projects` remembers whether that has been done. */
#include "store/native/maintenance.h"

typedef struct {
    fs *disk;
    const manifest *manifest;
    const buffer *projects;
    bool includes_unknown;
    fs_path folder;
} damaged_folder;

static bool must_go(const damaged_folder *f, const char *name) {
    int64_t project, segment_id;
    if (segment_parse_owner(name, &project)) return retention_is_deleted(f->projects, project);
    /* Earlier releases did not put the project into the name. */
    if (!f->includes_unknown || !segment_parse_name(name, &segment_id)) return false;
    const manifest_gap *damage = manifest_find_damage(f->manifest, segment_id);
    return !damage || retention_is_deleted(f->projects, damage->project);
}

static bool remove_if_deleted(void *context, const char *name, error *err) {
    const damaged_folder *f = context;
    if (!must_go(f, name)) return true;
    fs_path path;
    return f->disk->remove(f->disk, fs_join(&path, f->folder.text, "%s", name), err) &&
           f->disk->sync_dir(f->disk, f->folder.text, err);
}

static bool purge_damaged_segments(const native_store *s, bool includes_unknown, error *err) {
    damaged_folder f = {.disk = s->config.disk,
                        .manifest = segment_set_manifest(s->segments),
                        .projects = project_list_in_force(s->projects),
                        .includes_unknown = includes_unknown};
    fs_join(&f.folder, s->segment_dir.path.text, SEGMENT_DAMAGED_DIR);
    if (fs_list(f.folder.text, remove_if_deleted, &f, err)) return true;
    return err->kind == ERR_NOT_FOUND;
}

bool purge_step(native_store *s, error *err) {
    const buffer *projects = project_list_in_force(s->projects);
    int64_t deleted = (int64_t)retention_deleted_count(projects);
    if (deleted == 0) return true;
    bool is_new_deletion = deleted > segment_set_manifest(s->segments)->purged_projects;
    if (!purge_damaged_segments(s, is_new_deletion, err)) return error_wrap(err, "purge a deleted project");

    uint64_t end_seq;
    if (wal_retire_deleted(s->wal, projects, is_new_deletion, &end_seq)) {
        store_lock_acquire(&s->lock);
        schedule_request_seal(s->schedule, end_seq);
        store_lock_release(&s->lock);
        return true; /* Maintenance comes again after the seals. */
    }
    if (!is_new_deletion) return true;
    if (!wal_scrub_damaged(s->wal, projects, err)) return error_wrap(err, "purge a deleted project");
    change_manifest(s->change)->purged_projects = deleted;
    change_describe(s->change, LOGGER_DEBUG, "purged the write-ahead log of deleted projects");
    return true;
}
