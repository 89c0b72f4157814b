/* interrupt.h: SIGINT, SIGTERM and SIGHUP become an error that unwinds the run, so that it stops its server and keeps
 * its results. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

void interrupt_install(void);
/* How many have arrived. */
int interrupt_count(void);
/* Each is false, with ERR_CANCELLED, once one has arrived. */
bool interrupt_check(error *err);
bool interrupt_sleep(int64_t duration_ns, error *err);
