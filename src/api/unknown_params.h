/* unknown_params.h: tells a client which of its parameters the route ignored. A route knows those that it has asked
 * route_param for, so no list of them can fall out of date. */
#pragma once

#include "api/route.h"

/* Call this after a route has answered. It names each ignored parameter in a header, and in the member "warnings" if
 * the answer is a JSON object. */
void unknown_params_warn(route_call *call);
/* Call this after a route has failed, perhaps for want of a parameter that was misspelt. It names each ignored
 * parameter in a header, and in the message. */
void unknown_params_explain_failure(route_call *call, error *err);
