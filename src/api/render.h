/* render.h: spans, logs and charts as the API's JSON. */
#pragma once

#include "query/chart.h"
#include "query/records.h"

/* Writes a time in RFC 3339. */
void render_time(json_writer *w, int64_t time_ns);
/* Writes a number, or null for NaN. */
void render_optional(json_writer *w, double number);

void render_attributes(json_writer *w, const record *row);
void render_span(json_writer *w, const record *span);
/* Writes a log, with its position unless that is NULL. */
void render_log(json_writer *w, const record *log, const row_position *position);
/* Writes the member "spans" or "logs". Only logs can have positions. */
bool render_records(json_writer *w, const query *q, signal_kind signal, const record_list *list, bool with_positions,
                    error *err);

/* Writes the member "step". */
void render_step(json_writer *w, const query *q);
/* Writes each label as a member of the object that is open. */
void render_labels(json_writer *w, const chart_label *labels, size_t count);
void render_points(json_writer *w, const chart_series *line);
/* Writes a series, unless it has no points. `more` is one further label, or NULL. */
void render_series(json_writer *w, const chart_series *line, const chart_label *more);
/* Writes the members "step" and "series". */
void render_chart(json_writer *w, const query *q, const chart *c);
