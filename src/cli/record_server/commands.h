/* commands.h: the commands of `pintail-records`. They take flags only: the PINTAIL_ variables are meant for `pintail`.
 */
#pragma once

#include "cli/command/command.h"

#define NO_ENVIRONMENT ((char *[]){NULL})
#define RECORDS_DIR_DEFAULT "./records"

extern const command records_serve_command, records_seed_command;
