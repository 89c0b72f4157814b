/* judge_keys.h: the checks of judge.h for the replies in which the server chooses the keys. */
#pragma once

#include "scans/truth.h"

bool judge_facets(const truth *want, const json_t *reply, error *why);
bool judge_comparison(const truth *want, const json_t *reply, error *why);
