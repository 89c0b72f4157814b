/* access_log.h: the common and combined log formats of nginx, Apache and the many servers that copy them. */
#pragma once

#include "codec/lines/fields.h"
#include "codec/lines/timestamp.h"

/* If the line is a request, gives its time and adds its fields under the names of OpenTelemetry's HTTP conventions. */
bool access_log_read(slice line, field_list *fields, stamp *time);
/* The same for uvicorn's form, which has a level in the place of a time. Any other line adds nothing. */
void access_log_read_uvicorn(slice line, field_list *fields);
