/* structured.h: finds the parts of a log record among a line's fields, under the names that loggers give them. */
#pragma once

#include "codec/lines/log_builder.h"

/* Sets the log's time, level, message, service, ids and exception by the fields from `first` on. `line` is the message
 * if none of them is one. */
void structured_read(log_builder *b, size_t first, calendar *dates, slice line);
/* Reads fields that a sender has made into attributes. It finds only a level that is known, the ids and an exception.
 */
void structured_read_attributes(log_builder *b);
/* Returns whether any of the fields from `first` on has the name of a time, a level or a message. */
bool structured_has_known_key(const field_list *fields, size_t first);
