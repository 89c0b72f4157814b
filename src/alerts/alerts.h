/* alerts.h: evaluates rules and delivers what they find. docs/alerts.md describes this for users.
 *
 * Each folder includes only those above it:
 *
 *     config       the flags, the config file's lines, and what the server provides
 *     rules        what a rule, a kind of rule and a silence are
 *     channels     a notice, and how each type of channel formats and sends it
 *     evaluation   measures a rule's windows, moves its alerts between states, and puts them into words
 *     kinds        the kinds of rule
 *     settings     a snapshot of all rules, channels and silences
 *     state        the rule states and the outbox, under one lock and in one journal
 *     runtime      the evaluator's thread, and the dispatcher's with one more for each delivery under way
 *     routes       the API
 *
 * The threads sleep while they have nothing to do. */
#pragma once

#include "alerts/config/options.h"
#include "alerts/routes/routes.h"
#include "model/batch.h"

typedef struct alerts alerts;

/* Finds the mistakes in the flags and in the config file that can be seen without a data folder. */
bool alerts_config_check(const alerts_config *config, error *err);

/* Loads the settings and the journal. Nothing runs until alerts_start. */
bool alerts_open(const alerts_options *options, int64_t now_ns, alerts **out, error *err);
/* Starts the threads. */
bool alerts_start(alerts *a, error *err);
/* Stops the threads. No route may be running, and no project may change from here on. Does nothing if `a` is NULL. */
void alerts_close(alerts *a);

/* Appends a catalog_file with the journal, for a backup, unless that would be empty. Its bytes are in `memory`. */
bool alerts_copy(alerts *a, arena *memory, buffer *files, error *err);

/* Tells the alerts of rows that queries can now see. Any thread may call this. For rows that are on time, it costs one
 * comparison. */
void alerts_note_rows(alerts *a, const batch *rows, int64_t arrived_ns);
