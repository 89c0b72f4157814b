/* cluster_options.h: the flags of `pintail serve` for several servers on one store. */
#pragma once

#include "cli/command/options.h"
#include "server/server.h"

option_parse option_cluster_secret;

/* Call this once all flags are read. It checks that they go together, and takes the slash off the primary's address. */
bool cluster_options_resolve(server_config *config, arena *memory, error *err);
