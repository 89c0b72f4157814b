/* commands.h: the commands of pintail-bench. Each adds what it measures to the results, as it goes. */
#pragma once

#include "results/results.h"

bool command_floor(const options *o, results *r, error *err);
bool command_fill(const options *o, results *r, error *err);
bool command_reads(const options *o, results *r, error *err);
bool command_throughput(const options *o, results *r, error *err);
bool command_mixed(const options *o, results *r, error *err);
bool command_records(const options *o, results *r, error *err);
bool command_report(const options *o, error *err);
