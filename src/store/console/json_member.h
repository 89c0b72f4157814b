/* json_member.h: finds what SQL's attr() gives. A dotted key reaches into objects as it does in a filter. */
#pragma once

#include "base/buffer.h"

/* Gives a string without its quotes and escapes, and any other value as its JSON. `out` may point into `scratch`.
 * Returns false if there is no such member, if it is null, or if the text is no JSON object. */
bool json_member_find(slice object, slice key, buffer *scratch, slice *out);
