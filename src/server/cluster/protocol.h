/* protocol.h: what a follower and its primary say to each other (docs/formats/cluster.md). Private to this folder. */
#pragma once

#include "api/route.h"

#define SETTINGS_PATH API_PREFIX "cluster/settings"
/* The longest that the primary holds a request for settings that have not changed. */
#define SETTINGS_HOLD_NS (10 * SECOND_NS)

#define HEADER_SECRET "Pintail-Cluster-Secret"
#define HEADER_REVISION "Pintail-Revision"
/* Only in requests that are forwarded. So is GUARD_USER_HEADER. */
#define HEADER_CLIENT "Pintail-Client"
#define HEADER_SCHEME "Pintail-Scheme"
