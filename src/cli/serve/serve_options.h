/* serve_options.h: the settings of `pintail serve`. */
#pragma once

#include "base/logger.h"
#include "cli/command/options.h"
#include "server/server.h"

typedef struct {
    server_config server;
    logger_level log_level;
    int64_t retention_ns; /* The retention of each signal that has none of its own. */
    const char *config_path;
    bool demo;
} serve_settings;

extern const option_table serve_options;

/* Works as options_parse does. It then checks that the settings go together, and fills in the defaults that depend on
 * other settings or on the machine. */
bool serve_options_parse(char *const *arguments, char *const *environment, arena *memory, serve_settings *settings,
                         error *err);
