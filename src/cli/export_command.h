/* export_command.h: `pintail export`, which writes a server's telemetry out as OTLP/JSON. */
#pragma once

#include "cli/command/command.h"

extern const command export_command;
