/* access_log.h: the common and combined log formats of nginx, Apache and the many servers that copy them. */
#pragma once

#include "codec/lines/fields.h"
#include "codec/lines/timestamp.h"

/* If the line is a request, gives its time and adds its fields under the names of OpenTelemetry's HTTP conventions.
 * Returns whether it is one. */
bool access_log_read(slice line, field_list *fields, timestamp *time);
/* Adds those fields for a request in uvicorn's form, which has a level in place of a time. Other lines add nothing. */
void access_log_read_uvicorn(slice line, field_list *fields);
