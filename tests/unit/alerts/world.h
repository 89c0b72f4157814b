/* world.h: a real engine and real alerts, on a clock that the test moves. Rounds are a minute apart, with the default
 * delay. The tests give their rules no channel, so nothing is sent, and they read the history instead. */
#pragma once

#include "alerts/alerts.h"
#include "alerts/runtime/runtime.h"
#include "fs_sim.h"
#include "temp_dir.h"

#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)

typedef struct {
    fs_path dir, engine_dir, alerts_dir;
    fs_sim *engine_disk, *alerts_disk;
    budget rows, scratch, queries;
    engine *engine;
    catalog *catalog;
    arena memory;
    alerts_config config;
    alerts *alerts;
    int64_t now_s;
    uint64_t sent, refusals;
    size_t heard;
    buffer news;
} world;

/* With no alerts running yet, so that there can be a past. */
world *world_create(void);
void world_destroy(world *w);
/* Starts the alerts with one rule named "r", from fields as "kind=p95;above=100", and makes the first round. */
void world_watch(world *w, const char *fields);
/* Ends the alerts as a power cut would, and starts them again after `down_s`. */
void world_restart(world *w, int64_t down_s);

typedef struct {
    const char *service, *name; /* "shop" and "GET /" if NULL. */
    const char *namespace;
    int count, failed;
    int64_t ms;    /* How long each takes. */
    int64_t ago_s; /* Since they began. */
    bool is_task;
} traffic;

void world_spans(world *w, traffic t);
void world_logs(world *w, const char *service, const char *body, int count, int64_t ago_s);
void world_exception(world *w, const char *type, int64_t ago_s);
/* A point of the gauge "heat", and one of the delta counter "jobs", with the attribute `room`. */
void world_point(world *w, const char *room, double number, int64_t ago_s);

/* For each minute, sends the traffic, if it has a count, and then makes a round. */
void world_pass(world *w, int64_t minutes, traffic each_minute);

/* These three look into the store. No other thread runs, so what they return stays valid without its lock. */
const outbox *world_outbox(const world *w);
const rule_state *world_rule_state(const world *w);
bool world_is_saved(const world *w);

/* The notices since the last call, as their titles and texts, a line each. */
const char *world_news(world *w);

#define check_quiet(w) check_text(slice_of(world_news(w)), "")
/* That there is just one new notice, and that it has these pieces. */
#define check_heard(w, ...) world_check_heard(w, (const char *[]){__VA_ARGS__, NULL}, __LINE__)
void world_check_heard(world *w, const char *const *pieces, int line);
