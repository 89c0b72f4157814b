/* backup_command.h: `pintail backup` and `pintail restore`. */
#pragma once

#include "cli/command/command.h"

extern const command backup_command, restore_command;
