/* refusal.h: turns a reply outside 2xx into an error. */
#pragma once

#include "base/buffer.h"

/* Sets `err` from a reply whose body may be the API's error, OTLP's Status in either format, or a proxy's page.
 * `location` is the value of that header, and `flag_prefix` is that of client_config; each may be NULL. */
void client_explain_refusal(int status, slice body, const char *location, const char *flag_prefix, error *err);
