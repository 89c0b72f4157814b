/* check_command.h: `pintail check`, which verifies and repairs the data folder of a stopped server. */
#pragma once

#include "cli/command/command.h"

extern const command check_command;
