/* migrate_command.h: `pintail migrate`, which copies everything from one server to another. */
#pragma once

#include "cli/command/command.h"

extern const command migrate_command;
