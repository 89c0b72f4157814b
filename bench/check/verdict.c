#include "check/verdict.h"

const char *verdict_name(verdict v) {
    switch (v) {
    case VERDICT_RIGHT: return "right";
    case VERDICT_TIMEOUT: return "timeout";
    case VERDICT_FAILED: return "failed";
    case VERDICT_WRONG: return "wrong";
    }
    UNREACHABLE();
}

static int severity_of(verdict v) {
    switch (v) {
    case VERDICT_RIGHT: return 0;
    case VERDICT_TIMEOUT: return 1;
    case VERDICT_FAILED: return 2;
    case VERDICT_WRONG: return 3;
    }
    UNREACHABLE();
}

verdict verdict_worse(verdict a, verdict b) { return severity_of(b) > severity_of(a) ? b : a; }

bool verdict_is_error(verdict v) { return v == VERDICT_FAILED || v == VERDICT_WRONG; }

bool verdict_check(verdict worst, error *err) {
    if (!verdict_is_error(worst)) return true;
    if (worst == VERDICT_WRONG) return error_fail(err, ERR_CORRUPT, "the server gave a wrong answer");
    return error_fail(err, ERR_IO, "the server failed to answer a query");
}

verdict verdict_parse_reply(const target_reply *reply, json_t **json, error *why) {
    if (reply->status != 200) {
        target_reply_fail(reply, why);
        return reply->status == 504 ? VERDICT_TIMEOUT : VERDICT_FAILED;
    }
    json_error_t problem;
    *json = json_loadb(reply->body.len ? reply->body.ptr : "", reply->body.len, JSON_REJECT_DUPLICATES, &problem);
    if (*json) return VERDICT_RIGHT;
    error_set(why, ERR_INVALID, "the reply is not JSON: %s", problem.text);
    return VERDICT_WRONG;
}
