/* signal.h: the three kinds of telemetry, and the projects that own them. Stored formats hold these numbers. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

typedef enum { SIGNAL_SPANS = 0, SIGNAL_LOGS = 1, SIGNAL_METRICS = 2 } signal_kind;
#define SIGNAL_COUNT 3

static inline const char *signal_name(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: return "spans";
    case SIGNAL_LOGS: return "logs";
    case SIGNAL_METRICS: return "metrics";
    }
    UNREACHABLE();
}

typedef uint32_t project_id;
#define PROJECT_DEFAULT ((project_id)0)
