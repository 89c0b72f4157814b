/* libraries.h: whose code a frame is in. A path tells where there is one; the JVM and .NET print none, so there it goes
 * by well-known namespaces. A library that is not known counts as the application, which at worst splits an issue. */
#pragma once

#include "model/exceptions/frame.h"

typedef enum {
    OWNER_APPLICATION,
    OWNER_LIBRARY,
    OWNER_RUNTIME, /* The language's own library, generated code, and agents that watch the program. */
} frame_owner;

frame_owner libraries_owner(const frame *f);

/* Whether the frame is a Node.js web framework's. What lies beyond is the middleware that ran before, not a caller. */
bool libraries_dispatches(const frame *f);
