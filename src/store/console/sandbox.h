/* sandbox.h: what the kernel enforces on the worker, should a query get past the database's own settings. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* A sanitizer's own memory would count against the limit, so under one there is none. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANDBOX_CAPS_MEMORY false
#else
#define SANDBOX_CAPS_MEMORY true
#endif

/* Has this process killed when the server ends, and puts it last for the CPU and first for the OOM killer. */
void sandbox_lower_priority(void);
/* Whether the kernel can stop system calls, as the folder of spill_dir.h needs. */
bool sandbox_can_spill(void);
/* Limits this process, for good, to `memory_bytes` in all, and to system calls that reach nothing but its open
 * descriptors. It sets `*left_bytes` to how much of that memory is still free. Unless `spill_bytes` is 0, the
 * process then has the folder of spill_dir.h, with so much space. */
bool sandbox_enter(size_t memory_bytes, size_t spill_bytes, size_t *left_bytes, error *err);
