#include "server/route_list.h"

#include <stdio.h>

#include "accounts/routes.h"
#include "api/export_routes.h"
#include "api/read_routes.h"
#include "server/cluster/primary.h"

bool route_list_at(const route_states *states, size_t index, listed_routes *out) {
    // clang-format off
    const listed_routes list[] = {
        {&health_routes, states->health},
        {&status_routes, states->status},
        {&service_routes},
        {&endpoint_routes},
        {&record_routes},
        {&group_routes},
        {&download_routes},
        {&facet_routes},
        {&explore_routes},
        {&issue_routes},
        {&metric_routes},
        {&dashboard_routes},
        {&export_routes},
        {&sql_routes, states->sql, .forwarding = FORWARD_NONE},
        {&snapshot_routes, states->snapshots, .forwarding = FORWARD_ALL},
        {&migration_routes, states->migration},
        {&retention_routes, states->retention},
        {&primary_routes},
        {&session_routes, states->accounts},
        {&user_routes, states->accounts},
        {&project_routes, states->accounts},
        {&token_routes, states->accounts},
        {&alert_rule_routes, states->alerts, .forwarding = FORWARD_ALL},
        {&alert_silence_routes, states->alerts, .forwarding = FORWARD_ALL},
        {&alert_channel_routes, states->alerts, .forwarding = FORWARD_ALL},
        {&alert_history_routes, states->alerts, .forwarding = FORWARD_ALL},
    };
    // clang-format on
    if (index >= COUNT(list)) return false;
    *out = list[index];
    return true;
}

static void add_method(route_match *match, const char *method) {
    size_t length = strlen(match->methods);
    snprintf(match->methods + length, sizeof match->methods - length, "%s%s%s", length ? ", " : "", method,
             strcmp(method, "GET") == 0 ? ", HEAD" : "");
}

route_match route_list_find(const route_states *states, slice method, slice path) {
    if (slice_equal(method, SLICE("HEAD"))) method = SLICE("GET");
    route_match best = {.arg_count = SIZE_MAX};
    listed_routes listed;
    for (size_t i = 0; route_list_at(states, i, &listed); i++) {
        for (const route *r = listed.table->routes; r < listed.table->routes + listed.table->count; r++) {
            slice args[ROUTE_ARGS_MAX];
            size_t arg_count;
            if (!route_matches(r, path, args, &arg_count) || arg_count > best.arg_count) continue;
            if (arg_count < best.arg_count) best = (route_match){.arg_count = arg_count};
            add_method(&best, r->method);
            if (!slice_equal(method, slice_of(r->method))) continue;
            best.route = r;
            best.state = listed.state;
            best.for_primary = listed.forwarding == FORWARD_ALL ||
                               (listed.forwarding == FORWARD_CHANGES && strcmp(r->method, "GET") != 0);
            memcpy(best.args, args, arg_count * sizeof *args);
        }
    }
    return best;
}
