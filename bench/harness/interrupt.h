/* interrupt.h: turns SIGINT, SIGTERM and SIGHUP into an error that unwinds the run, so that the run stops its server
 * and keeps its results. Any thread may check for an interrupt. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* Installs the signal handlers, and ignores SIGPIPE. */
void interrupt_install(void);
/* Returns how many interrupts have arrived. */
int interrupt_count(void);
/* Fails with ERR_CANCELLED once an interrupt has arrived. */
bool interrupt_check(error *err);
/* Sleeps for `duration_ns`, if that is positive. It fails with ERR_CANCELLED within 100 ms of an interrupt. */
bool interrupt_sleep(int64_t duration_ns, error *err);
