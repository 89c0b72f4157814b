/* sqlite_engine.h: the engine that keeps all telemetry in one SQLite file, for the smallest machines.
 *
 * db/ has the connection and the schema. part/ encodes rows, by the thousand, as parts. write/ is the one thread that
 * commits and maintains them. This folder has the scans, each of which is a read transaction on a connection of its
 * own. docs/formats/sqlite.md */
#pragma once

#include "store/engine.h"

extern const engine_ops sqlite_engine;
