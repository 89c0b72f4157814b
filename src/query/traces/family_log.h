/* family_log.h: what is known of some parents and their children, in partitions by the parent's hash.
 *
 * A *family* is a parent's hash with all that has been written under it. */
#pragma once

#include "query/scan/partitions.h"
#include "query/traces/call_tally.h"

typedef enum {
    MEMBER_ORPHAN, /* A child that has yet to be counted together with its parent. */
    MEMBER_PARENT,
    MEMBER_CHILD, /* A selected child that the second scan found, whether it is an orphan or not. */
} family_member;

/* Writes a span under its own hash if it is a parent, and otherwise under its parent's. Each worker uses its own
 * number. If there is no room, it fails as if the query's memory were too small. */
bool family_log_write(partitions *log, const query *q, unsigned worker, family_member member, const call_span *span,
                      error *err);

/* Takes a span that has its family's hash in both `hash` and `parent`. Returns false if the memory is refused. */
typedef bool family_visitor(void *context, family_member member, const call_span *span);

/* Gives the visitor either the orphans of a partition, or all its other members. */
bool family_log_read(const partitions *log, const query *q, unsigned partition, bool of_orphans, family_visitor *visit,
                     void *context, error *err);

/* Counts what each orphan shows together with its parent, if the log has that. */
bool family_log_join(const partitions *log, const query *q, call_tally *tally, error *err);
