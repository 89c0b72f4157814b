#include "cli/migrate/migrate.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "cli/migrate/requests.h"

#define SETTINGS_PATH "/api/v1/migration/settings"

static bool copy_settings(migration *m, error *err) {
    slice settings;
    json_t *reply;
    if (!requests_send(m, m->old_server, (client_request){.path = SETTINGS_PATH}, &settings, err)) return false;
    client_request request = {.path = SETTINGS_PATH, .content_type = "application/json", .body = settings};
    if (!requests_send_for_json(m, m->new_server, request, &reply, err)) return false;
    printf("Settings: %" JSON_INTEGER_FORMAT " copied", json_integer_value(json_object_get(reply, "added")));
    json_int_t kept = json_integer_value(json_object_get(reply, "kept"));
    if (kept) printf(", and %" JSON_INTEGER_FORMAT " left as the new server has them", kept);
    puts(".");
    fflush(stdout);
    json_decref(reply);
    return true;
}

/* Planning */

static const char *name_at(const json_t *reply, size_t index) {
    return json_string_value(json_object_get(json_array_get(json_object_get(reply, "projects"), index), "name"));
}

static bool has_project(const json_t *reply, const char *name) {
    for (size_t i = 0; name_at(reply, i); i++) {
        if (strcmp(name_at(reply, i), name) == 0) return true;
    }
    return false;
}

static bool add_tasks(migration *m, const json_t *old_projects, const json_t *new_projects, error *err) {
    const char *only = m->options->project;
    if (only && !(has_project(old_projects, only) && has_project(new_projects, only)))
        return error_fail(err, ERR_NOT_FOUND, "--only-project: the %s server has none named '%.80s'",
                          has_project(old_projects, only) ? "new" : "old", only);
    for (size_t i = 0; name_at(old_projects, i); i++) {
        migration_task t = {0};
        snprintf(t.project, sizeof t.project, "%s", name_at(old_projects, i));
        if (only && strcmp(t.project, only) != 0) continue;
        if (!has_project(new_projects, t.project)) {
            progress_note(m, "the project %s has been deleted on the new server, and is left out", t.project);
            continue;
        }
        for (t.signal = 0; t.signal < SIGNAL_COUNT; t.signal++) BUFFER_PUSH(&m->tasks, t);
    }
    return buffer_ok(&m->tasks, err);
}

static bool list_tasks(migration *m, error *err) {
    client_request request = {.path = "/api/v1/projects"};
    json_t *old_projects = NULL, *new_projects = NULL;
    bool ok = requests_send_for_json(m, m->old_server, request, &old_projects, err) &&
              requests_send_for_json(m, m->new_server, request, &new_projects, err) &&
              add_tasks(m, old_projects, new_projects, err);
    json_decref(old_projects);
    json_decref(new_projects);
    return ok;
}

/* Rows that the old server would keep are left behind only if the user has said so. */
static bool plan_task(migration *m, migration_task *t, error *err) {
    int64_t asked_ns = MAX(m->options->from_ns, 0);
    server_inventory old, new, unkept;
    if (!requests_get_inventories(m, t, &old, &new, err)) return false;
    t->position = (task_position){.from_ns = asked_ns, .counted_from_ns = MAX(asked_ns, old.whole_from_ns)};

    char time[UNITS_TEXT_MAX];
    int64_t wanted_from_ns = MAX(t->position.counted_from_ns, old.kept_from_ns);
    if (m->options->from_ns >= 0 || new.kept_from_ns <= wanted_from_ns + RETENTION_SLACK_NS) return true;
    if (!requests_get_inventory(m, m->old_server, t, wanted_from_ns, new.kept_from_ns, &unkept, err)) return false;
    if (unkept.count == 0) return true;
    return error_fail(err, ERR_INVALID,
                      "the new server keeps the %s of %s only from %s on, and the old one has %" PRIu64
                      " from before. Raise the new server's --retention, or pass --from to leave older rows behind",
                      signal_name(t->signal), t->project, units_format_time(time, new.kept_from_ns), unkept.count);
}

static bool count_expected_rows(migration *m, migration_task *t, error *err) {
    server_inventory old;
    if (!requests_get_inventory(m, m->old_server, t, t->position.counted_from_ns, NEVER_NS, &old, err)) return false;
    t->expected = old.count;
    return true;
}

static bool for_each_task(migration *m, bool (*step)(migration *m, migration_task *t, error *err), error *err) {
    for (size_t i = 0; i < migration_task_count(m); i++) {
        if (!step(m, migration_task_at(m, i), err)) return false;
    }
    return true;
}

/* Checking */

typedef struct {
    uint64_t unread;   /* Rows of the old server that the copy did not read. */
    uint64_t old, new; /* What each has, in the times that were copied and that both should have whole. */
} task_counts;

static bool count_task(migration *m, const migration_task *t, task_counts *out, error *err) {
    const task_position *position = &t->position;
    server_inventory old, new;
    if (!requests_get_inventories(m, t, &old, &new, err)) return false;
    int64_t from_ns = MAX(position->counted_from_ns, old.whole_from_ns);
    if (!requests_get_inventory(m, m->old_server, t, from_ns, NEVER_NS, &old, err)) return false;
    out->unread = old.count - MIN(old.count, position->counted);

    /* What the new server has evicted counts as missing, though its summaries may still count it. */
    from_ns = MAX(from_ns, surely_kept_from_ns(new.takes_from_ns));
    int64_t to_ns = position->last_ns == NEVER_NS ? NEVER_NS : position->last_ns + 1;
    if (!requests_get_inventory(m, m->old_server, t, from_ns, to_ns, &old, err) ||
        !requests_get_inventory(m, m->new_server, t, MAX(from_ns, new.whole_from_ns), to_ns, &new, err))
        return false;
    out->old = old.count;
    out->new = new.count;
    return true;
}

#define TABLE_HEAD "%-20s %-10s %12s %12s %12s %12s %12s\n"
#define COLUMN " %12" PRIu64
#define TABLE_ROW "%-20s %-10s" COLUMN COLUMN COLUMN COLUMN COLUMN "\n"

static bool fail_counts(error *err) {
    return error_fail(err, ERR_INVALID, "the counts differ; run this again to copy what is missing");
}

/* A task whose counts are wrong starts anew in the next run. */
static bool check_task(migration *m, migration_task *t, bool *counts_agree, error *err) {
    task_counts counts;
    if (!count_task(m, t, &counts, err)) return false;
    if (t->position.read || counts.unread)
        printf(TABLE_ROW, t->project, signal_name(t->signal), t->stored,
               t->position.read - MIN(t->position.read, t->stored + t->too_old), t->too_old, counts.old, counts.new);
    fflush(stdout);
    if (counts.unread)
        progress_note(m, "the old server got %" PRIu64 " more %s of %s meanwhile; send everything to the new one",
                      counts.unread, signal_name(t->signal), t->project);
    if (counts.new < counts.old)
        progress_note(m, "the new server lacks %" PRIu64 " %s of %s; check its --disk-limit", counts.old - counts.new,
                      signal_name(t->signal), t->project);
    if (counts.unread || counts.new < counts.old) {
        *counts_agree = false;
        t->position.last_ns = 0;
    }
    return true;
}

static bool check_tasks(migration *m, error *err) {
    bool counts_agree = true;
    printf(TABLE_HEAD, "project", "signal", "copied", "was there", "too old", "old count", "new count");
    for (size_t i = 0; i < migration_task_count(m); i++) {
        if (!check_task(m, migration_task_at(m, i), &counts_agree, err)) return false;
    }
    if (!counts_agree) return fail_counts(err);
    return true;
}

static bool check_history(migration *m, error *err) {
    bool counts_agree = true, has_head = false;
    for (size_t i = 0; i < migration_task_count(m); i++) {
        const migration_task *t = migration_task_at(m, i);
        uint64_t lacking = t->history.old - MIN(t->history.old, t->history.new + t->history.left_out);
        if (t->history.old == 0) continue;
        if (!has_head)
            printf(TABLE_HEAD, "project", "history", "copied", "was there", "left out", "old count", "new count");
        has_head = true;
        char name[32];
        snprintf(name, sizeof name, "of %s", signal_name(t->signal));
        printf(TABLE_ROW, t->project, name, t->history.stored,
               t->history.old - MIN(t->history.old, t->history.stored + t->history.left_out), t->history.left_out,
               t->history.old, t->history.new);
        fflush(stdout);
        if (t->history.left_out)
            progress_note(
                m, "%" PRIu64 " points of %s are left out, since the new server has others of the same series and hour",
                t->history.left_out, t->project);
        if (lacking)
            progress_note(m, "the new server's history lacks %" PRIu64 " %s of %s; check its --disk-limit", lacking,
                          signal_name(t->signal), t->project);
        if (lacking) counts_agree = false;
    }
    if (!counts_agree) return fail_counts(err);
    return true;
}

static bool copy_telemetry(migration *m, error *err) {
    if (!list_tasks(m, err) || !for_each_task(m, plan_task, err) || !for_each_task(m, history_plan, err) ||
        !state_load(m, err) || !state_save(m, err))
        return false;
    bool ok = for_each_task(m, count_expected_rows, err) && for_each_task(m, task_copy, err);
    progress_clear(m);
    ok = ok && check_tasks(m, err) && state_save(m, err) && for_each_task(m, history_copy, err);
    progress_clear(m);
    if (ok && check_history(m, err)) {
        puts("The counts agree.");
        return state_remove(m, err);
    }
    state_save(m, &(error){0}); /* Failing that, the next run has more to read. */
    return false;
}

bool migrate_run(const migrate_options *options, client *old_server, client *new_server, error *err) {
    migration m = {.options = options, .old_server = old_server, .new_server = new_server};
    bool ok = copy_settings(&m, err);
    if (ok && !options->settings_only) ok = copy_telemetry(&m, err);
    for (size_t i = 0; i < migration_task_count(&m); i++) buffer_free(&migration_task_at(&m, i)->position.cursor);
    buffer_free(&m.tasks);
    return ok;
}
