/* Each kind of rule through the minutes of an incident, with late rows, floods, restarts and a failing disk. */
#include "alerts/world.h"
#include "api/issue_lineage.h"
#include "api/issue_upgrade.h"
#include "base/logger.h"

static const traffic nothing, healthy = {.count = 20, .ms = 10}, broken = {.count = 20, .failed = 20, .ms = 10};

static int set_up(void **state) {
    *state = world_create();
    return 0;
}

static int tear_down(void **state) {
    world_destroy(*state);
    return 0;
}

static size_t count_news(world *w) {
    size_t before = w->heard;
    world_news(w);
    return w->heard - before;
}

static void an_error_rate_fires_after_for_and_resolves(void **state) {
    world *w = *state;
    world_watch(w, "kind=error_rate;above=5;for=6m;min_count=20");
    world_pass(w, 5, healthy);
    world_pass(w, 1, broken);
    world_pass(w, 10, healthy);
    check_quiet(w);

    world_pass(w, 6, broken);
    check_quiet(w);
    world_pass(w, 1, broken);
    check_heard(w, "[Firing] r: shop", "100% of 100 requests failed in 5m (above 5%).",
                "GET / failed after 10ms: it broke", "http://pintail.test/endpoints?from=", "q=service%3A%22shop%22");
    world_pass(w, 30, broken);
    world_pass(w, 6, healthy);
    check_quiet(w);
    world_pass(w, 1, healthy);
    check_heard(w, "[Resolved] r: shop", "0% of 100 requests");
}

static void too_few_requests_start_nothing_and_end_nothing(void **state) {
    world *w = *state;
    world_watch(w, "kind=error_rate;min_count=20");
    world_pass(w, 10, (traffic){.count = 1, .failed = 1});
    check_quiet(w);
    world_pass(w, 1, broken);
    check_heard(w, "[Firing]");
    world_pass(w, 90, (traffic){.count = 1, .failed = 1});
    world_pass(w, 60, nothing);
    check_quiet(w);
    world_pass(w, 5, nothing);
    check_heard(w, "[Resolved]", "No longer watched");
}

static void a_slow_endpoint_fires_alone(void **state) {
    world *w = *state;
    world_watch(w, "kind=p95;above=1000;by=service,name");
    world_spans(w, (traffic){.name = "GET /slow", .count = 3, .ms = 2500});
    world_pass(w, 1, healthy);
    check_heard(w, "[Firing] r: shop GET /slow |", "P95 was 2500 ms over 3 requests in 5m (above 1000 ms)",
                "GET /slow took 2500ms");
}

static void apdex_fires_below_its_bound(void **state) {
    world *w = *state;
    world_watch(w, "kind=apdex;below=0.8;window=1m");
    world_pass(w, 2, healthy);
    check_quiet(w);
    world_pass(w, 1, (traffic){.count = 20, .ms = 900});
    check_heard(w, "Apdex was 0.5 over 20 requests in 1m (below 0.8)", "took 900ms");
}

static void a_drop_in_traffic_does_not_become_the_usual(void **state) {
    world *w = *state;
    world_watch(w, "kind=traffic_drop;min_count=50");
    world_pass(w, 60, healthy);
    world_pass(w, 5, (traffic){.count = 300}); /* The end of a burst is no drop. */
    world_pass(w, 20, healthy);
    world_pass(w, 5, nothing);
    check_quiet(w);
    world_pass(w, 1, nothing);
    check_heard(w, "[Firing] r: shop", "80 requests in 10m, down 60% from the usual 200 (above 50%)");
    world_pass(w, 180, nothing);
    check_quiet(w);
    world_pass(w, 8, healthy);
    check_heard(w, "[Resolved] r: shop");
}

static void the_servers_own_downtime_is_no_drop(void **state) {
    world *w = *state;
    world_watch(w, "kind=traffic_drop");
    world_pass(w, 60, healthy);
    world_restart(w, 8 * MINUTE);
    world_pass(w, 30, healthy);
    check_quiet(w);
}

static void a_failed_task_fires_until_it_succeeds(void **state) {
    world *w = *state;
    world_watch(w, "kind=task_failed");
    world_pass(w, 1, broken); /* Requests are no tasks. */
    check_quiet(w);
    world_pass(w, 1, (traffic){.name = "backup", .count = 1, .failed = 1, .is_task = true});
    check_heard(w, "[Firing] r: shop backup", "1 of 1 run failed", "it broke", "/tasks?");
    world_pass(w, 180, nothing);
    check_quiet(w);
    world_pass(w, 1, (traffic){.name = "backup", .count = 1, .is_task = true});
    world_pass(w, 2, nothing);
    check_heard(w, "[Resolved] r: shop backup");
}

static void a_long_task_is_judged_though_its_span_comes_hours_after_its_start(void **state) {
    world *w = *state;
    traffic job = {
        .name = "backup", .count = 1, .failed = 1, .ms = 2 * HOUR * 1000, .ago_s = 2 * HOUR, .is_task = true};
    world_watch(w, "kind=task_failed");
    world_pass(w, 1, job);
    check_heard(w, "[Firing] r: shop backup", "failed after 2h", "That was at 2024-03-10T10:05:00Z");
    world_pass(w, 240, nothing);
    check_quiet(w);
    job.failed = 0;
    world_pass(w, 1, job);
    world_pass(w, 2, nothing);
    check_heard(w, "[Resolved] r: shop backup", "Ran without failing");
}

static void a_task_is_overdue_only_once_its_span_should_have_come(void **state) {
    world *w = *state;
    traffic job = {.name = "report", .count = 1, .ms = 30 * MINUTE * 1000, .ago_s = 30 * MINUTE, .is_task = true};
    world_spans(w, job);
    world_watch(w, "kind=task_overdue;window=65m");
    for (int hour = 0; hour < 3; hour++) {
        world_pass(w, 60, nothing);
        world_spans(w, job);
    }
    world_pass(w, 64, nothing);
    check_quiet(w);
    world_pass(w, 3, nothing);
    check_heard(w, "[Firing] r: shop report", "Has not run for more than 65m");
    world_pass(w, 3, job);
    check_heard(w, "[Resolved] r: shop report");
}

static void logs_are_counted_by_their_own_time_however_late_they_come(void **state) {
    world *w = *state;
    world_watch(w, "kind=log_count;filter=timeout;above=10");
    world_pass(w, 120, nothing);
    /* An hour's backlog at once, at a rate that is fine. */
    for (int64_t ago = 60; ago > 0; ago--) world_logs(w, "shop", "a timeout", 2, ago * MINUTE);
    world_logs(w, "shop", "something else", 50, 0);
    world_pass(w, 2, nothing);
    check_quiet(w);

    world_logs(w, "shop", "the last timeout", 1, 40 * MINUTE - 1);
    world_pass(w, 1, nothing);
    check_heard(w, "[Firing] r |", "11 matching logs in 5m (above 10).", "[error] shop: ", "timeout", "/logs?",
                "q=timeout");
    world_pass(w, 3, nothing);
    check_heard(w, "[Resolved] r");

    /* Neither more rows for that incident, nor a restart, nor an import of last week announces it again. */
    world_logs(w, "shop", "a timeout", 5, 44 * MINUTE);
    world_logs(w, "shop", "a timeout", 50, 7 * 24 * HOUR);
    world_pass(w, 2, nothing);
    world_restart(w, MINUTE);
    world_pass(w, 2, nothing);
    check_quiet(w);
}

static void a_group_is_never_given_the_evidence_of_another(void **state) {
    world *w = *state;
    char name[LABEL_MAX_BYTES + 50] = "";
    memset(name, 'x', sizeof name - 1);
    world_watch(w, "kind=log_count;by=service;above=1");
    world_logs(w, name, "its own", 2, 1);
    world_logs(w, "shop", "another's", 1, 0);
    world_pass(w, 1, nothing);
    const char *news = world_news(w);
    check(strstr(news, "2 matching logs") && !strstr(news, "another's"), "%s", news);
}

static void a_restart_does_not_hide_a_missing_daily_log_for_a_day(void **state) {
    world *w = *state;
    world_logs(w, "shop", "backup done", 1, 24 * HOUR);
    world_watch(w, "kind=log_count;filter=backup;below=1;window=25h");
    world_pass(w, 60, nothing);
    check_quiet(w);
    world_pass(w, 1, nothing);
    check_heard(w, "0 matching logs in 25h (below 1).");
}

static void late_rows_count_towards_for(void **state) {
    world *w = *state;
    world_watch(w, "kind=log_count;above=0;window=1m;for=5m");
    world_pass(w, 60, nothing);
    for (int64_t ago = 30; ago > 27; ago--) world_logs(w, "shop", "x", 1, ago * MINUTE);
    world_pass(w, 1, nothing);
    for (int64_t ago = 28; ago > 26; ago--) world_logs(w, "shop", "x", 1, ago * MINUTE);
    world_pass(w, 1, nothing);
    check_quiet(w); /* Five windows span four minutes. */
    world_logs(w, "shop", "x", 1, 27 * MINUTE);
    world_pass(w, 1, nothing);
    check_heard(w, "[Firing]");
}

static void late_rows_show_that_what_is_pending_began_sooner(void **state) {
    world *w = *state;
    world_watch(w, "kind=log_count;above=0;window=1m;for=5m");
    world_pass(w, 10, nothing);
    for (int64_t ago = 3; ago >= 0; ago--) world_logs(w, "shop", "x", 1, ago * MINUTE);
    for (int minute = 0; minute < 2; minute++) {
        world_pass(w, 1, nothing);
        world_logs(w, "shop", "x", 1, 0);
    }
    check_quiet(w);
    world_pass(w, 1, nothing);
    check_heard(w, "[Firing]");
}

static void rows_between_two_rounds_are_seen_by_a_short_window(void **state) {
    world *w = *state;
    world_watch(w, "kind=log_count;above=0;window=10s");
    world_logs(w, "shop", "x", 1, 0);
    world_pass(w, 1, nothing);
    check_heard(w, "[Firing]");
}

static void late_rows_that_a_crash_left_unjudged_are_found(void **state) {
    world *w = *state;
    world_watch(w, "kind=log_count;above=0");
    world_pass(w, 40, nothing);
    world_logs(w, "shop", "x", 1, 20 * MINUTE);
    world_restart(w, MINUTE);
    check_heard(w, "[Firing]");
}

static void a_metric_fires_by_group_on_either_side(void **state) {
    world *w = *state;
    world_watch(w, "kind=metric;metric=heat;agg=max;by=room;above=30;below=5");
    world_point(w, "hall", 20, 0);
    world_point(w, "attic", 31.5, 0);
    world_point(w, "cellar", -2, 0);
    world_pass(w, 1, nothing);
    check_heard(w, "r: room=attic and 1 more", "room=attic: max of heat was 31.5 over 5m (above 30).",
                "room=cellar: max of heat was -2 over 5m (below 5).");
}

static void a_rate_is_over_the_window_and_is_zero_without_points(void **state) {
    world *w = *state;
    world_watch(w, "kind=metric;metric=jobs;agg=rate;below=0.9");
    for (int i = 0; i < 10; i++) {
        world_point(w, "hall", 60, 0);
        world_pass(w, 1, nothing);
    }
    check_quiet(w);
    world_pass(w, 1, nothing);
    check_quiet(w); /* The next point is not overdue yet. */
    world_pass(w, 1, nothing);
    check_heard(w, "rate of jobs was 0.5/s over 5m (below 0.9/s)", "/metrics/explore?", "name=jobs&agg=rate");
    world_pass(w, 120, nothing);
    check_quiet(w);
}

static void only_a_steady_service_is_missed(void **state) {
    world *w = *state;
    world_pass(w, 130, healthy);
    world_watch(w, "kind=no_data;window=15m;steady=2h");
    world_logs(w, "laptop", "once", 1, 0);
    world_pass(w, 14, nothing);
    check_quiet(w);
    world_pass(w, 2, nothing);
    check_heard(w, "[Firing] r: shop |", "No data for more than 15m");
    world_pass(w, 60, nothing);
    world_logs(w, "shop", "back", 1, 0);
    world_pass(w, 3, nothing);
    check_heard(w, "[Resolved] r: shop");
}

static void a_service_that_lags_or_outlives_a_restart_is_not_silent(void **state) {
    world *w = *state;
    world_watch(w, "kind=no_data;window=10m");
    world_pass(w, 15, healthy);
    world_pass(w, 40, (traffic){.count = 1, .ago_s = 20 * MINUTE});
    world_restart(w, HOUR);
    world_pass(w, 5, nothing);
    world_pass(w, 5, healthy);
    check_quiet(w);

    world_restart(w, HOUR); /* This time it died meanwhile. */
    world_pass(w, 10, nothing);
    check_quiet(w);
    world_pass(w, 1, nothing);
    check_heard(w, "[Firing] r: shop");
    world_restart(w, 8 * 24 * HOUR);
    check_heard(w, "[Resolved] r: shop", "No longer watched");
}

static void services_are_watched_by_their_namespaces(void **state) {
    world *w = *state;
    const traffic north = {.namespace = "north", .count = 1}, south = {.namespace = "south", .count = 1};
    world_watch(w, "kind=no_data;window=10m");
    world_pass(w, 15, healthy);
    world_pass(w, 30, north); /* It is the same service, so none has gone silent. */
    for (int minute = 0; minute < 15; minute++) {
        world_spans(w, south);
        world_pass(w, 1, north);
    }
    check_quiet(w);
    world_pass(w, 15, south);
    check_heard(w, "[Firing] r: shop in north");
    world_spans(w, south);
    world_pass(w, 5, north);
    check_heard(w, "[Resolved] r: shop in north");
}

static void an_alert_ends_under_its_first_id_though_its_service_has_gained_a_namespace(void **state) {
    world *w = *state;
    world_watch(w, "kind=no_data;window=10m");
    world_pass(w, 15, healthy);
    world_pass(w, 15, nothing);
    check_heard(w, "[Firing] r: shop |");
    char id[TEXT_ID_SIZE];
    text_from_id(id, rule_state_alert_at(world_rule_state(w), 0)->id);
    world_pass(w, 1, (traffic){.namespace = "north", .count = 1});
    world_restart(w, 0);
    world_pass(w, 5, (traffic){.namespace = "north", .count = 1});
    check_heard(w, "[Resolved] r: shop in north");
    for (size_t i = 0; i < 2; i++)
        check(slice_contains(outbox_at(world_outbox(w), i)->members, slice_of(id)), "notice %zu lacks %s", i, id);
}

static void an_issue_is_new_once_however_late(void **state) {
    world *w = *state;
    world_exception(w, "OldError", 20 * 24 * HOUR);
    world_watch(w, "kind=new_issue");
    world_exception(w, "OldError", 0);
    world_pass(w, 2, nothing);
    check_quiet(w);

    world_exception(w, "LateError", 3 * HOUR);
    world_pass(w, 1, nothing);
    check_heard(w, "[Firing] r: LateError in shop", "New: LateError", "at pay (/app/pay.js:1:2)", "/issues/");
    world_restart(w, MINUTE);
    world_exception(w, "LateError", 0);
    world_pass(w, 10, nothing);
    check_quiet(w);
}

/* An engine whose exceptions take as long to read as the test likes. It has one at most. */
typedef struct {
    engine engine;
    atomic_bool is_held;
    exception report;
} slow_engine;

static bool scan_slowly(engine *e, const scan *s, exception_spec *spec, error *err) {
    slow_engine *slow = CONTAINER_OF(e, slow_engine, engine);
    while (slow->is_held) {
        if (!cancel_check(s->cancel, err)) return false;
        sched_yield();
    }
    return !slow->report.time_ns || spec->sink->add(spec->sink, &slow->report, err);
}

/* It would get the id and the state of the old issue whose frames it has, and never be announced. */
static void a_fault_from_between_two_attempts_at_an_upgrade_is_no_old_one(void **state) {
    world *w = *state;
    slow_engine slow = {{&(engine_ops){.scan_exceptions = scan_slowly}}, true};
    error err;
    check_ok(issue_upgrade_begin(w->catalog, &slow.engine, &w->queries, &err), &err);
    issue_upgrade_stop();

    slow.report = (exception){.time_ns = clock_wall_ns(), .fingerprint = 2, .fingerprint_v1 = 1};
    slow.is_held = false;
    check_ok(issue_upgrade_begin(w->catalog, &slow.engine, &w->queries, &err), &err);
    while (issue_upgrade_is_running()) sched_yield();
    query q = {0};
    check_ok(issue_lineage_load(w->catalog, &q, &err), &err);
    check(!issue_lineage_is_due(w->catalog) && !q.lineage, "it is tied to an old issue");
}

static void new_issues_wait_for_an_upgrade_however_long_it_takes(void **state) {
    world *w = *state;
    slow_engine slow = {{&(engine_ops){.scan_exceptions = scan_slowly}}, true};
    error err;
    world_exception(w, "OldError", HOUR);
    check_ok(issue_upgrade_begin(w->catalog, &slow.engine, &w->queries, &err), &err);
    issue_upgrade_stop();
    check(issue_lineage_is_due(w->catalog), "an upgrade that was stopped counts as done");

    check_ok(issue_upgrade_begin(w->catalog, &slow.engine, &w->queries, &err), &err);
    world_watch(w, "kind=new_issue");
    world_pass(w, 1, nothing);
    world_exception(w, "OldError", 0);
    world_exception(w, "FreshError", 0);
    world_pass(w, 10, nothing);
    check_quiet(w);

    slow.is_held = false;
    while (issue_upgrade_is_running()) sched_yield();
    check(!issue_lineage_is_due(w->catalog), "the upgrade failed");
    world_pass(w, 1, nothing);
    check_heard(w, "[Firing] r: FreshError in shop");
}

static void a_flood_of_issues_is_a_trickle_of_messages_that_counts_them_all(void **state) {
    world *w = *state;
    world_watch(w, "kind=new_issue");
    char type[32];
    for (int i = 0; i < 60 * 10; i++) {
        snprintf(type, sizeof type, "%c%cError", 'A' + i / 26, 'a' + i % 26);
        world_exception(w, type, 0);
        if (i % 10 == 9) world_pass(w, 1, nothing);
    }
    world_pass(w, 10, nothing);
    int64_t announced = 0;
    const char *news = world_news(w);
    for (const char *at = news; (at = strstr(at, "shop and ")); at++) announced += 1 + strtol(at + 9, NULL, 10);
    check(w->heard == 5 + 6 && announced == 600, "%zu notices of %d issues", w->heard, (int)announced);
}

static void more_groups_than_fit_are_one_message(void **state) {
    world *w = *state;
    world_watch(w, "kind=error_rate;by=service,name");
    char name[32];
    for (int i = 0; i < RULE_STATE_GROUPS_MAX + 100; i++) {
        snprintf(name, sizeof name, "GET /%d", i);
        world_spans(w, (traffic){.name = name, .count = 1, .failed = 1});
    }
    world_pass(w, 3, nothing);
    check_heard(w, "and 2099 more", "And 2092 more.", "/alerts/history");
}

static const char *lack_of(const world *w) { return world_rule_state(w)->no_data; }

static void a_daily_task_is_data_between_its_runs_and_across_a_restart(void **state) {
    world *w = *state;
    world_watch(w, "kind=task_failed");
    check_text(slice_of(lack_of(w)), "No tasks have been seen.");
    world_pass(w, 5, nothing);
    world_spans(w, (traffic){.count = 1, .is_task = true, .ago_s = 2 * HOUR});
    world_pass(w, 2, nothing);
    check_text(slice_of(lack_of(w)), "");
    world_restart(w, 20 * HOUR);
    check_text(slice_of(lack_of(w)), "");
    world_restart(w, 36 * 24 * HOUR);
    check_text(slice_of(lack_of(w)), "No tasks have been seen.");
}

static void refusals_are_counted_by_cause(void **state) {
    world *w = *state;
    w->refusals = 1000; /* From before the rule. */
    world_watch(w, "kind=refusals;above=10");
    w->refusals += 10;
    world_pass(w, 2, nothing);
    check_quiet(w);
    w->refusals++;
    world_pass(w, 1, nothing);
    check_heard(w, "[Firing] r: too_old", "11 refusals in 5m (above 10)", "/status");
    world_pass(w, 5, nothing);
    check_heard(w, "[Resolved] r: too_old");
}

static void a_rule_that_cannot_be_evaluated_says_so_and_then_catches_up(void **state) {
    world *w = *state;
    world_watch(w, "kind=error_rate");
    size_t limit = w->queries.limit;
    w->queries.limit = 1;
    world_pass(w, 1, broken);
    world_pass(w, 3, healthy);
    check_quiet(w);
    world_pass(w, 10, healthy);
    check_heard(w, "[Firing] r: cannot be evaluated", "--memory-limit");
    w->queries.limit = limit;
    world_pass(w, 1, healthy);
    const char *news = world_news(w);
    check(strstr(news, "[Firing] r: shop") && strstr(news, "can be evaluated again"), "%s", news);
}

static void for_and_firing_survive_a_power_cut(void **state) {
    world *w = *state;
    world_watch(w, "kind=error_rate;for=10m");
    world_pass(w, 8, broken);
    world_restart(w, 0);
    world_pass(w, 2, broken);
    check_quiet(w);
    world_pass(w, 1, broken);
    check_heard(w, "[Firing]");
    world_restart(w, 0);
    world_pass(w, 5, broken);
    check_quiet(w);
    world_pass(w, 8, healthy);
    check_heard(w, "[Resolved]");
}

/* Fails each call to the disk in turn. The notice is made whatever the disk does, and after a power cut it is there
 * once: either it was saved with the state that it came from, or both were lost and it is made again. */
static void a_notice_is_neither_held_back_nor_lost_by_a_failing_disk(void **state) {
    world *w = *state;
    world_watch(w, "kind=log_count;above=0;window=1m");
    for (fault_span span = FAULT_ONCE; span <= FAULT_FOR_GOOD; span++) {
        for (size_t call = 1, reached = 1; reached; call++) {
            world_restart(w, HOUR);
            fs_sim_fail(w->alerts_disk, call, span);
            world_logs(w, "shop", "x", 1, 0);
            world_pass(w, 1, nothing);
            check(outbox_count(world_outbox(w)) == w->heard + 1, "call %zu held the notice back", call);
            uint64_t id = outbox_at(world_outbox(w), w->heard)->id;
            bool was_saved = world_is_saved(w);
            reached = fs_sim_has_failed(w->alerts_disk);

            world_restart(w, 0);
            check(!was_saved || outbox_find(world_outbox(w), id), "call %zu lost a saved notice", call);
            check_heard(w, "[Firing]");
            world_pass(w, 3, nothing);
            check(count_news(w) == 1, "call %zu: it was not resolved once", call);
        }
    }
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    logger_set_level(LOGGER_ERROR);
    const struct CMUnitTest tests[] = {
        TEST(an_error_rate_fires_after_for_and_resolves),
        TEST(too_few_requests_start_nothing_and_end_nothing),
        TEST(a_slow_endpoint_fires_alone),
        TEST(apdex_fires_below_its_bound),
        TEST(a_drop_in_traffic_does_not_become_the_usual),
        TEST(the_servers_own_downtime_is_no_drop),
        TEST(a_failed_task_fires_until_it_succeeds),
        TEST(a_long_task_is_judged_though_its_span_comes_hours_after_its_start),
        TEST(a_task_is_overdue_only_once_its_span_should_have_come),
        TEST(logs_are_counted_by_their_own_time_however_late_they_come),
        TEST(a_group_is_never_given_the_evidence_of_another),
        TEST(a_restart_does_not_hide_a_missing_daily_log_for_a_day),
        TEST(late_rows_count_towards_for),
        TEST(late_rows_show_that_what_is_pending_began_sooner),
        TEST(rows_between_two_rounds_are_seen_by_a_short_window),
        TEST(late_rows_that_a_crash_left_unjudged_are_found),
        TEST(a_metric_fires_by_group_on_either_side),
        TEST(a_rate_is_over_the_window_and_is_zero_without_points),
        TEST(only_a_steady_service_is_missed),
        TEST(a_service_that_lags_or_outlives_a_restart_is_not_silent),
        TEST(services_are_watched_by_their_namespaces),
        TEST(an_alert_ends_under_its_first_id_though_its_service_has_gained_a_namespace),
        TEST(an_issue_is_new_once_however_late),
        TEST(a_fault_from_between_two_attempts_at_an_upgrade_is_no_old_one),
        TEST(new_issues_wait_for_an_upgrade_however_long_it_takes),
        TEST(a_flood_of_issues_is_a_trickle_of_messages_that_counts_them_all),
        TEST(more_groups_than_fit_are_one_message),
        TEST(a_daily_task_is_data_between_its_runs_and_across_a_restart),
        TEST(refusals_are_counted_by_cause),
        TEST(a_rule_that_cannot_be_evaluated_says_so_and_then_catches_up),
        TEST(for_and_firing_survive_a_power_cut),
        TEST(a_notice_is_neither_held_back_nor_lost_by_a_failing_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
