/* level.h: asks the questions of a store of one size, and adds what they cost to the results. */
#pragma once

#include "check/verdict.h"
#include "results/results.h"
#include "scans/questions.h"
#include "target/target.h"

/* Adds a row for each question to the table "scans", and one for each of their sets to "scan_sets". The server must be
 * idle, and hold exactly the workload's first `rows` rows. `*worst` becomes the worse of itself and each verdict. */
bool level_ask(target *t, const workload *w, uint64_t rows, const asking_list *list, results *r, verdict *worst,
               error *err);
