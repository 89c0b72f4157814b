/* cell_json.h: writes the cells of a query's result as JSON, by the API's conventions. */
#pragma once

#include "base/json_writer.h"
#include "model/views/views.h"

/* Writes a cell that is not NULL, given as the database prints it. The contents of `scratch` are overwritten. */
void cell_json_write(json_writer *w, sql_type type, slice text, buffer *scratch);
