/* sql_command.h: `pintail sql`, which has a server run one query and prints the result. */
#pragma once

#include "cli/command/command.h"

extern const command sql_command;
