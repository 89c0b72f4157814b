/* import_command.h: `pintail import`, which sends log files and OTLP/JSON to a server. */
#pragma once

#include "cli/command/command.h"

extern const command import_command;
