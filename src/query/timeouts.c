#include "query/timeouts.h"

bool timeout_after_first_scan(error *err, const char *doing) {
    if (err->kind != ERR_TIMEOUT) return false;
    return error_fail(err, ERR_TIMEOUT,
                      "the query passed its deadline after it had read its range once, while it %s; narrow the time "
                      "range to about half",
                      doing);
}
