/* path_template.h: makes one name of the paths that differ only by ids, such as /orders/{id} of /orders/42. */
#pragma once

#include "base/buffer.h"

#define PATH_PLACEHOLDER "{id}"
/* What stands for the rest of a path that is too long. */
#define PATH_REST "*"

/* Returns the path of a URL or of a request's target, without its query and fragment. It is empty if the text is
 * neither. */
slice path_of_url(slice url);

/* Whether a path is a route already: it has a parameter in the syntax of some router. */
bool path_has_parameters(slice path);

/* Appends the template of a path, which starts with a slash. It judges each segment by its looks alone, so a slug or a
 * user's name stays; ingest/name_limit.h deals with those. */
void path_template(buffer *out, slice path);
