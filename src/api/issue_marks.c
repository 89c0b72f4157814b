#include "api/issue_marks.h"

#include "base/units.h"

static catalog_collection collection_of(catalog *c, project_id owner) {
    return (catalog_collection){.catalog = c, .collection = "issue_states", .project = owner};
}

/* Returns false for a document that this release cannot read, which leaves its issue open. */
static bool read_mark(const json_t *stored, issue_mark *out) {
    slice state = member_text(stored, "state");
    out->state = slice_equal(state, SLICE("resolved")) ? ISSUE_RESOLVED : ISSUE_IGNORED;
    return slice_equal(state, slice_of(issue_state_names[out->state])) &&
           text_to_id(member_text(stored, "id"), &out->id) &&
           units_parse_time(member_text(stored, "changed"), 0, &out->changed_ns, &(error){0});
}

bool issue_marks_load(catalog *c, project_id owner, arena *memory, issue_options *into, error *err) {
    json_t *stored;
    if (!catalog_list(collection_of(c, owner), &stored, err)) return false;
    issue_mark *marks = ARENA_ARRAY(memory, issue_mark, json_array_size(stored));
    into->marks = marks;
    into->mark_count = 0;
    for (size_t i = 0; marks && i < json_array_size(stored); i++)
        into->mark_count += read_mark(json_array_get(stored, i), &marks[into->mark_count]);
    json_decref(stored);
    if (!marks) return account_fail(memory->account, err);
    return true;
}

bool issue_marks_set(catalog *c, project_id owner, issue_mark mark, error *err) {
    char id[TEXT_ID_SIZE], changed[UNITS_TEXT_MAX];
    text_from_id(id, mark.id);
    if (mark.state == ISSUE_OPEN) {
        if (catalog_remove(collection_of(c, owner), slice_of(id), err)) return true;
        return err->kind == ERR_NOT_FOUND;
    }
    json_t *stored = json_pack("{ssssss}", "id", id, "state", issue_state_names[mark.state], "changed",
                               units_format_time(changed, mark.changed_ns));
    bool ok = stored ? catalog_put(collection_of(c, owner), stored, err) : error_no_memory(err);
    json_decref(stored);
    return ok;
}
