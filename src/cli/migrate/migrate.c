#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "cli/migrate/requests.h"

#define SETTINGS_PATH "/api/v1/migration/settings"

static bool copy_settings(migration *m, error *err) {
    slice settings;
    json_t *reply;
    if (!calls_make(m, m->old_server, (client_request){SETTINGS_PATH}, &settings, err) ||
        !calls_json(m, m->new_server,
                    (client_request){SETTINGS_PATH, .content_type = "application/json", .body = settings}, &reply, err))
        return false;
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
        task t = {0};
        snprintf(t.project, sizeof t.project, "%s", name_at(old_projects, i));
        if (only && strcmp(t.project, only) != 0) continue;
        if (!has_project(new_projects, t.project)) {
            progress_note(m, "the project %s has been deleted on the new server, and is left out", t.project);
            continue;
        }
        for (; t.signal < SIGNAL_COUNT; t.signal++) BUFFER_PUSH(&m->tasks, t);
    }
    return buffer_ok(&m->tasks, err);
}

static bool list_tasks(migration *m, error *err) {
    client_request request = {"/api/v1/projects"};
    json_t *old_projects = NULL, *new_projects = NULL;
    bool ok = calls_json(m, m->old_server, request, &old_projects, err) &&
              calls_json(m, m->new_server, request, &new_projects, err) &&
              add_tasks(m, old_projects, new_projects, err);
    json_decref(old_projects);
    json_decref(new_projects);
    return ok;
}

/* Rows that the old server would keep are left behind only if the person has said so. */
static bool plan_task(migration *m, task *t, error *err) {
    int64_t asked_ns = MAX(m->options->from_ns, 0);
    holdings old, new, unkept;
    if (!calls_holdings(m, m->old_server, t, 0, 0, &old, err) || !calls_holdings(m, m->new_server, t, 0, 0, &new, err))
        return false;
    t->place = (task_place){asked_ns, MAX(asked_ns, old.whole_from_ns)};

    char time[UNITS_TEXT_MAX];
    int64_t wanted_from_ns = MAX(t->place.counted_from_ns, old.kept_from_ns);
    if (m->options->from_ns >= 0 || new.kept_from_ns <= wanted_from_ns + RETENTION_SLACK_NS) return true;
    return calls_holdings(m, m->old_server, t, wanted_from_ns, new.kept_from_ns, &unkept, err) &&
           (unkept.count == 0 ||
            error_fail(err, ERR_INVALID,
                       "the new server keeps the %s of %s only from %s on, and the old one has %" PRIu64
                       " from before. Raise the new server's --retention, or pass --from to leave older rows behind",
                       signal_name(t->signal), t->project, units_format_time(time, new.kept_from_ns), unkept.count));
}

static bool measure_task(migration *m, task *t, error *err) {
    holdings old;
    if (!calls_holdings(m, m->old_server, t, t->place.counted_from_ns, NEVER_NS, &old, err)) return false;
    t->expected = old.count;
    return true;
}

static bool for_each_task(migration *m, bool (*step)(migration *m, task *t, error *err), error *err) {
    for (size_t i = 0; i < migration_task_count(m); i++) {
        if (!step(m, migration_task(m, i), err)) return false;
    }
    return true;
}

/* Checking */

typedef struct {
    uint64_t unread;   /* Rows of the old server that the copy did not meet. */
    uint64_t old, new; /* What each has, in the times that were copied and that both should have whole. */
} task_counts;

static bool count_task(migration *m, const task *t, task_counts *out, error *err) {
    const task_place *place = &t->place;
    holdings old, new;
    if (!calls_holdings(m, m->old_server, t, 0, 0, &old, err) || !calls_holdings(m, m->new_server, t, 0, 0, &new, err))
        return false;
    int64_t from_ns = MAX(place->counted_from_ns, old.whole_from_ns);
    if (!calls_holdings(m, m->old_server, t, from_ns, NEVER_NS, &old, err)) return false;
    out->unread = old.count - MIN(old.count, place->counted);

    /* What the new server has evicted counts as missing, though its summaries may still count it. */
    from_ns = MAX(from_ns, surely_kept_from_ns(new.takes_from_ns));
    int64_t to_ns = place->last_ns + (place->last_ns < NEVER_NS);
    if (!calls_holdings(m, m->old_server, t, from_ns, to_ns, &old, err) ||
        !calls_holdings(m, m->new_server, t, MAX(from_ns, new.whole_from_ns), to_ns, &new, err))
        return false;
    out->old = old.count;
    out->new = new.count;
    return true;
}

#define TABLE_HEAD "%-20s %-10s %12s %12s %12s %12s %12s\n"
#define COLUMN " %12" PRIu64
#define TABLE_ROW "%-20s %-10s" COLUMN COLUMN COLUMN COLUMN COLUMN "\n"

#define fail_counts(err) error_fail(err, ERR_INVALID, "the counts differ; run this again to copy what is missing")

/* A task whose counts are wrong starts anew in the next run. */
static bool check_task(migration *m, task *t, bool *sound, error *err) {
    task_counts counts;
    if (!count_task(m, t, &counts, err)) return false;
    if (t->place.read || counts.unread)
        printf(TABLE_ROW, t->project, signal_name(t->signal), t->stored,
               t->place.read - MIN(t->place.read, t->stored + t->too_old), t->too_old, counts.old, counts.new);
    fflush(stdout);
    if (counts.unread)
        progress_note(m, "the old server got %" PRIu64 " more %s of %s meanwhile; send everything to the new one",
                      counts.unread, signal_name(t->signal), t->project);
    if (counts.new < counts.old)
        progress_note(m, "the new server lacks %" PRIu64 " %s of %s; check its --disk-limit", counts.old - counts.new,
                      signal_name(t->signal), t->project);
    if (counts.unread || counts.new < counts.old) {
        *sound = false;
        t->place.last_ns = 0;
    }
    return true;
}

static bool check_tasks(migration *m, error *err) {
    bool sound = true;
    printf(TABLE_HEAD, "project", "signal", "copied", "was there", "too old", "old count", "new count");
    for (size_t i = 0; i < migration_task_count(m); i++) {
        if (!check_task(m, migration_task(m, i), &sound, err)) return false;
    }
    return sound || fail_counts(err);
}

static bool check_history(migration *m, error *err) {
    bool sound = true, has_head = false;
    for (size_t i = 0; i < migration_task_count(m); i++) {
        const task *t = migration_task(m, i);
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
        sound &= lacking == 0;
    }
    return sound || fail_counts(err);
}

static bool copy_telemetry(migration *m, error *err) {
    if (!list_tasks(m, err) || !for_each_task(m, plan_task, err) || !for_each_task(m, history_plan, err) ||
        !state_load(m, err) || !state_save(m, err))
        return false;
    bool ok = for_each_task(m, measure_task, err) && for_each_task(m, task_copy, err);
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
    migration m = {options, old_server, new_server};
    bool ok = copy_settings(&m, err) && (options->settings_only || copy_telemetry(&m, err));
    for (size_t i = 0; i < migration_task_count(&m); i++) buffer_free(&migration_task(&m, i)->place.cursor);
    buffer_free(&m.tasks);
    return ok;
}
