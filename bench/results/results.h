/* results.h: what a run has measured.
 *
 * The results are a JSON object that describes the run and holds tables, each of which is an array of flat rows. With
 * --output they are saved whenever a row is added, so that a run which fails or is interrupted loses nothing. */
#pragma once

#include <jansson.h>

#include "harness/options.h"

/* Saved results hold this version, and `report` refuses any other. */
#define RESULTS_FORMAT 1

typedef struct {
    const options *options;
    json_t *root;
} results;

/* Starts the results of a run and saves them. Call results_free whether or not this succeeds. */
bool results_open(results *r, const options *o, const char *command_line, error *err);
void results_free(results *r);

/* Returns a new row that names the backend, the shape and the signal. `backend` may be NULL. */
json_t *results_row(const results *r, const char *backend, const char *signal);
/* Sets a number. A value that is not finite stands for an unknown figure, and becomes null. */
void results_set(json_t *row, const char *key, double value);
/* Returns a number from any JSON object, or NaN if the object is NULL or has no such number. */
double results_get(const json_t *row, const char *key);
/* Returns a string from any JSON object, or "" if the object is NULL or has no such string. */
const char *results_text(const json_t *row, const char *key);

/* Appends a row to a table and saves the results. It takes ownership of the row, even if it fails. */
bool results_add(results *r, const char *table_name, json_t *row, error *err);
/* Records how the run ended and saves the results. `failure` is NULL if all went well. */
bool results_finish(results *r, const error *failure, error *err);
void results_print_json(const results *r, FILE *to);
