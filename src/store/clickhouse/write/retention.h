/* retention.h: drops what has expired.
 *
 * A day's rows expire together, once the end of that day is older than their retention, and go with their partition.
 * TTLs would do that by ClickHouse's clock, of which one wrong step deletes everything. So the primary drops the
 * partitions itself. Each round goes by the partitions that are there, and so may be cut short anywhere. */
#pragma once

#include "store/clickhouse/db/link.h"

/* Inserts wait while a round runs, so a round drops partitions for only this long. */
#define CH_RETENTION_ROUND_NS (500 * MILLISECOND_NS)

/* Runs one round: publishes the policy (policy.h) on each node, and drops the partitions that have expired at `now_ns`.
 * It sets `*unfinished` if its time ran out first. A node that fails does not hold up the others, but fails the call.
 */
bool ch_retention_run(ch_link *link, ch_call base, const buffer *policy, int64_t now_ns, bool *unfinished, error *err);
