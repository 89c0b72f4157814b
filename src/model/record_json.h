/* record_json.h: the nested parts of rows as JSON, which replies and SQL's views show alike. */
#pragma once

#include "model/record.h"

/* Writes an id in hexadecimal. It writes null if the id is all zeros or not of `size` bytes, which can happen because
 * links and exemplars keep their ids as they were sent. */
void record_json_id(json_writer *w, slice id, size_t size);
/* Writes a time as a string of nanoseconds. OTLP's times are unsigned. */
void record_json_time(json_writer *w, uint64_t time_ns);

void record_json_scope(json_writer *w, const source *from);
void record_json_events(json_writer *w, const record *span);
void record_json_links(json_writer *w, const record *span);
