/* logs_command.h: `pintail logs`, which searches and follows a server's logs. */
#pragma once

#include "cli/command/command.h"

extern const command logs_command;
