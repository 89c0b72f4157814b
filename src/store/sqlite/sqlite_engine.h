/* sqlite_engine.h: all telemetry in one SQLite file, for the smallest machines. */
#pragma once

#include "store/engine.h"

extern const engine_ops sqlite_engine;
