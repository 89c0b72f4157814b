/* serve_command.h: `pintail serve`, which runs the server. */
#pragma once

#include "cli/command/command.h"

extern const command serve_command;
