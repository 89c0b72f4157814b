/* routes.h: the tables of the alerts' routes. The server lists each with the `alerts` as its state. */
#pragma once

#include "api/route.h"

extern const route_table alert_rule_routes, alert_silence_routes, alert_channel_routes, alert_history_routes;
