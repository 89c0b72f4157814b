#include "base/macros.h"

#include <stdio.h>
#include <stdlib.h>

void abort_unreachable(const char *file, int line) {
    fprintf(stderr, "%s:%d: Assertion failed: unreachable code was reached.\n", file, line);
    abort();
}
