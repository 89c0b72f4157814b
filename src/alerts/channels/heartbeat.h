/* heartbeat.h: tells a service that complains when pings stop that Pintail is alive. */
#pragma once

#include "base/cancel.h"

/* Sends one ping, and blocks as outgoing_send does. Fails unless the service has counted the ping. */
bool heartbeat_send(const char *url, const cancel *stop, error *err);
