/* commands.h: the commands of pintail-bench, which docs/benchmarking.md describes. Each of those that measure adds rows
 * to the results as it goes, so the results are worth printing even if it fails. */
#pragma once

#include "results/results.h"

bool command_floor(const options *o, results *r, error *err);
bool command_fill(const options *o, results *r, error *err);
bool command_reads(const options *o, results *r, error *err);
bool command_scans(const options *o, results *r, error *err);
bool command_throughput(const options *o, results *r, error *err);
bool command_mixed(const options *o, results *r, error *err);
bool command_records(const options *o, results *r, error *err);
/* Prints a report of saved results to standard output. */
bool command_report(const options *o, error *err);
