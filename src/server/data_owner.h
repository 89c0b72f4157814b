/* data_owner.h: keeps a data folder to the engine that wrote it. Another would start empty there, as if all data were
 * lost. */
#pragma once

#include "base/error.h"

/* Fails if an engine of another name has written to the folder, even one that this build lacks. */
bool data_owner_check(const char *dir, const char *engine_name, error *err);
