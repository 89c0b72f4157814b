/* demo.h: gives a server the telemetry of a made-up web shop: first a day of history, and then more as time passes. */
#pragma once

#include "server/server.h"

typedef struct demo demo;

/* Returns once the history is stored. The server need not be running yet. */
bool demo_start(server *s, demo **out, error *err);
/* Before the server is closed. Takes NULL. */
void demo_stop(demo *d);
