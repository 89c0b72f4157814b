/* results.h: what a run has measured: a JSON object that describes the run and holds tables, each an array of flat
 * rows. It is saved whenever a row is added, so that a run which fails or is interrupted loses nothing. */
#pragma once

#include <jansson.h>

#include "harness/options.h"

#define RESULTS_FORMAT 1

typedef struct {
    const options *options;
    json_t *root;
} results;

/* Free the results whether or not they open. */
bool results_open(results *r, const options *o, const char *command_line, error *err);
void results_free(results *r);

/* A new row that says what was measured. `backend` may be NULL. */
json_t *results_row(const results *r, const char *backend, const char *signal);
/* A figure that is not finite is unknown, and becomes null. */
void results_set(json_t *row, const char *key, double value);
/* NaN if it is unknown. */
double results_get(const json_t *row, const char *key);
/* Empty if it is unknown. */
const char *results_text(const json_t *row, const char *key);

/* Takes the row. */
bool results_add(results *r, const char *table_name, json_t *row, error *err);
/* Records how the run ended: `failure` is NULL if all went well. */
bool results_finish(results *r, const error *failure, error *err);
void results_print_json(const results *r, FILE *to);
