/* verdict.h: how well a server answered a request. */
#pragma once

#include <jansson.h>

#include "target/client.h"

typedef enum { VERDICT_RIGHT, VERDICT_TIMEOUT, VERDICT_FAILED, VERDICT_WRONG } verdict;

/* Returns the word for a verdict in the results. */
const char *verdict_name(verdict v);
/* Returns the worse of two verdicts. From best to worst, an answer is right, timed out, failed or wrong. */
verdict verdict_worse(verdict a, verdict b);
/* Returns whether a verdict fails the run. A slow answer is a result, but a wrong or failed one is an error. */
bool verdict_is_error(verdict v);
/* Fails if the verdict is an error. */
bool verdict_check(verdict worst, error *err);

/* Judges a reply by its status and its syntax alone. With VERDICT_RIGHT the caller owns `*json`, and has yet to check
 * what it says. With any other verdict, `why` gives the reason. */
verdict verdict_parse_reply(const target_reply *reply, json_t **json, error *why);
