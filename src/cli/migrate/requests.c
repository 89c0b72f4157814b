#include "cli/migrate/requests.h"

#include <stdio.h>

#include "base/units.h"

#define PAUSE_NS (250 * MILLISECOND_NS)
#define STALL_NS (10 * MINUTE_NS)

static const char *name_of(const migration *m, const client *server) {
    return server == m->old_server ? "the old server" : "the new server";
}

bool requests_may_retry(migration *m, client *server, int64_t *since_ns, error *err) {
    if (err->kind == ERR_CANCELLED) return false;
    error_prefix(err, "%s", name_of(m, server));
    /* Until there are tasks, silence is more likely a wrong address than a restart. */
    if (!client_may_recover(err) || migration_task_count(m) == 0) return false;
    if (*since_ns == 0) {
        *since_ns = clock_steady_ns();
        progress_note(m, "%s; waiting", err->message);
    }
    if (clock_steady_ns() >= *since_ns + CLIENT_RETRY_FOR_NS) return false;
    return client_pause(server, PAUSE_NS, err);
}

bool requests_send(migration *m, client *server, client_request request, slice *reply, error *err) {
    request.stall_ns = STALL_NS;
    for (int64_t since_ns = 0; !client_call(server, &request, reply, err);) {
        if (!requests_may_retry(m, server, &since_ns, err)) return false;
    }
    return true;
}

bool requests_fail_unexpected(const migration *m, const client *server, error *err) {
    return error_fail(err, ERR_INVALID, "%s does not answer as this release of Pintail does", name_of(m, server));
}

bool requests_send_for_json(migration *m, client *server, client_request request, json_t **reply, error *err) {
    slice text;
    *reply = NULL;
    if (!requests_send(m, server, request, &text, err)) return false;
    *reply = json_loadb(text.ptr, text.len, 0, NULL);
    if (!*reply) return requests_fail_unexpected(m, server, err);
    return true;
}

const char *requests_path(rows_path *path, signal_kind signal, const char *suffix) {
    snprintf(path->text, sizeof path->text, "/api/v1/migration/%s%s", signal_name(signal), suffix);
    return path->text;
}

static bool read_time(const json_t *reply, const char *name, int64_t *time_ns) {
    const char *text = json_string_value(json_object_get(reply, name));
    return text && units_parse_time(slice_of(text), 0, time_ns, &(error){0});
}

bool requests_get_inventory(migration *m, client *server, const migration_task *t, int64_t from_ns, int64_t to_ns,
                            server_inventory *out, error *err) {
    rows_path path;
    char from[UNITS_TEXT_MAX], to[UNITS_TEXT_MAX];
    client_param params[] = {{"project", t->project},
                             {"from", units_format_time(from, from_ns)},
                             {"to", to_ns == NEVER_NS ? END_OF_TIME : units_format_time(to, MAX(from_ns, to_ns))}};
    client_request request = {
        .path = requests_path(&path, t->signal, ""), .params = params, .param_count = COUNT(params)};
    json_t *reply;
    if (!requests_send_for_json(m, server, request, &reply, err)) return false;
    json_int_t count = 0;
    bool ok = json_unpack(reply, "{s:I}", "count", &count) == 0 && read_time(reply, "kept_from", &out->kept_from_ns) &&
              read_time(reply, "summaries_kept_from", &out->summaries_kept_from_ns) &&
              read_time(reply, "takes_from", &out->takes_from_ns) &&
              read_time(reply, "whole_from", &out->whole_from_ns);
    out->count = (uint64_t)count;
    json_decref(reply);
    if (!ok) return requests_fail_unexpected(m, server, err);
    return true;
}

bool requests_get_inventories(migration *m, const migration_task *t, server_inventory *old, server_inventory *new,
                              error *err) {
    return requests_get_inventory(m, m->old_server, t, 0, 0, old, err) &&
           requests_get_inventory(m, m->new_server, t, 0, 0, new, err);
}
