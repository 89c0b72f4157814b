/* user_command.h: `pintail user`, which manages users. It works on the data folder, and so needs no login. */
#pragma once

#include "cli/command/command.h"

extern const command user_command;
