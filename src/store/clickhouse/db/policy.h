/* policy.h: the retention policy: how long each project's rows and summaries are kept.
 *
 * The primary publishes it in ClickHouse, as the view `retention`, so that followers can mark their answers by it. A
 * policy is a buffer with the bytes of that view's array, which docs/formats/clickhouse.md describes. An empty policy
 * keeps everything. */
#pragma once

#include "store/clickhouse/db/link.h"

/* Appends the policy that follows from the configuration and from the projects that have a retention of their own. */
bool ch_policy_build(const engine_config *config, const project_retention *projects, size_t count, buffer *out,
                     error *err);

/* Appends the policy that the node of `call` has on record. */
bool ch_policy_read(ch_link *link, ch_call call, buffer *out, error *err);

/* Puts a policy on record on the node of `call`, unless it is there already. */
bool ch_policy_publish(ch_link *link, ch_call call, const buffer *policy, error *err);

/* The first days, counted from 1970, of which rows and summaries are kept. */
typedef struct {
    uint64_t rows, summaries;
} ch_kept_days;

/* `project` and `signal` may be any numbers that ClickHouse reported. Of an unknown signal, everything is kept. */
ch_kept_days ch_policy_kept_days(const buffer *policy, int64_t now_ns, uint64_t project, uint64_t signal);
