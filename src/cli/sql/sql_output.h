/* sql_output.h: prints the reply of POST /api/v1/sql. In no format can a cell drive a terminal or a spreadsheet. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

typedef enum { SQL_AS_TABLE, SQL_AS_CSV, SQL_AS_JSON, SQL_AS_JSONL } sql_format;

/* Prints the result to `out`. If the reply is partial, it also prints why to `remarks`. */
bool sql_output_print(slice reply, sql_format format, FILE *out, FILE *remarks, error *err);
