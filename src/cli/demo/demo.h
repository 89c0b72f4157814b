/* demo.h: gives a server the telemetry of a made-up web shop: first a day of history, and then more as time passes. */
#pragma once

#include "server/server.h"

typedef struct demo demo;

/* Stores the history, and then starts a thread that sends more every second. The server need not be running yet. */
bool demo_start(server *s, demo **out, error *err);
/* Stops the thread and frees the demo, which may be NULL. Call it before the server is closed. */
void demo_stop(demo *d);
