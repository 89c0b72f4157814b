/* protocol.h: what a follower and its primary say to each other (docs/formats/cluster.md). Private to this folder. */
#pragma once

#include "api/route.h"

#define CLUSTER_SETTINGS_PATH API_PREFIX "cluster/settings"
/* The longest that the primary holds a request for settings that have not changed. */
#define CLUSTER_SETTINGS_HOLD_NS (10 * SECOND_NS)

#define CLUSTER_HEADER_SECRET "Pintail-Cluster-Secret"
#define CLUSTER_HEADER_REVISION "Pintail-Revision"
/* These two, and GUARD_USER_HEADER, are only in requests that a follower forwards for a client. */
#define CLUSTER_HEADER_CLIENT "Pintail-Client"
#define CLUSTER_HEADER_SCHEME "Pintail-Scheme"
