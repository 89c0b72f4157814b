/* alerts.h: evaluates rules and delivers what they find. docs/alerts.md describes it for users.
 *
 *     settings     rules, channels and silences, from the catalog and the config file
 *     evaluate     each interval: measure -> rule state -> review -> announce                 the thread "alerts"
 *     journal      a rule's new state and its notices, in one write
 *     outbox       the history, and what each channel is still owed
 *     dispatcher      channel -> parcel, and the heartbeat                                  the thread "dispatcher",
 * and one for each receiver at work
 *
 * The threads sleep while they have nothing to do. */
#pragma once

#include "api/route.h"
#include "model/batch.h"

#define ALERTS_CAUSES_MAX 64

typedef struct alerts alerts;

/* A line `rule.NAME.FIELD = value` or `channel.NAME.FIELD = value` of the config file. */
typedef struct alert_setting alert_setting;

/* docs/configuration.md gives the meaning of each. */
typedef struct {
    int64_t interval_ns, delay_ns;
    const char *heartbeat_url; /* May be NULL. */
    const char *config_path;
    alert_setting *settings;
} alerts_config;

/* Keeps such a line in `memory`. ERR_NOT_FOUND if its name is of neither form. */
bool alerts_config_add(alerts_config *config, arena *memory, size_t line, slice name, slice text, error *err);
/* Finds the mistakes that need no data folder to be seen. */
bool alerts_config_check(const alerts_config *config, error *err);

typedef struct {
    alerts_config config;
    const char *data_dir;
    const char *base_url; /* Of the dashboard, for links. It is copied; all else is borrowed. */
    fs *disk;
    engine *engine;
    catalog *catalog;
    struct families *families; /* It may be NULL. */
    budget *query_memory;
    int64_t apdex_ns, query_timeout_ns;
    size_t disk_min_free_bytes;
    /* Gives the server's count of one cause of refusal, on any thread. False past the last. */
    bool (*refusals_at)(void *context, size_t index, const char **cause, uint64_t *count);
    /* The time before which a project's spans or logs are due to go, on any thread. Only alerts_start needs it. */
    int64_t (*rows_kept_from_ns)(void *context, project_id id);
    void *context;
} alerts_options;

/* Loads the settings and the journal. Nothing runs until alerts_start. */
bool alerts_open(const alerts_options *options, int64_t now_ns, alerts **out, error *err);
/* Starts the threads, which call the two functions below by the wall clock. */
bool alerts_start(alerts *a, error *err);
/* Takes NULL. No route may be running, and no project may change from here on. */
void alerts_close(alerts *a);

/* One round: evaluates every rule as of `now_ns`. One thread at a time. */
void alerts_evaluate(alerts *a, int64_t now_ns);
/* Starts one delivery that is due, and the heartbeat's ping, and waits for neither. Returns when it should next be
 * called, which may be `now_ns` or NEVER_NS. One thread at a time. */
int64_t alerts_deliver(alerts *a, int64_t now_ns);

/* For a backup: appends a catalog_file with the state and the history, if there is any. Its bytes are in `memory`. */
bool alerts_copy(alerts *a, arena *memory, buffer *files, error *err);

/* Tells of rows that queries can now see, from any thread. For rows that are on time it is one comparison. */
void alerts_note_rows(alerts *a, const batch *rows, int64_t arrived_ns);

/* Their state is the `alerts`. */
extern const route_table alert_rule_routes, alert_channel_routes, alert_history_routes;
