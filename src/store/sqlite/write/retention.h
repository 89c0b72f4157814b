/* retention.h: removes data for its age, which is expiry, and for the disk limit, which is eviction.
 *
 * store/retention.h decides what leaves and what stays of it. This module finds those parts and removes them. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Returns NULL if there is no memory. */
struct sqlite_retention *sqlite_retention_create(void);
void sqlite_retention_destroy(struct sqlite_retention *r); /* Accepts NULL. */

/* Takes ownership of a list that retention_list_copy made, and makes expiry due, since anything may have changed. */
void sqlite_retention_set_projects(sqlite_writer *w, buffer projects);
/* Whether there has been such a list. Nothing may be removed until there has. */
bool sqlite_retention_has_projects(const sqlite_writer *w);
/* Returns the list, which is empty before the first, and is valid until the next. */
const buffer *sqlite_retention_projects(const sqlite_writer *w);

/* Returns a time, by retention_now_ns, before which nothing expires. It may be NEVER_NS. */
int64_t sqlite_retention_next_expiry_ns(const sqlite_writer *w);
/* Replaces that time. It may be too early but not too late, so 0 is always safe. */
void sqlite_retention_set_next_expiry(sqlite_writer *w, int64_t expiry_ns);
/* Call this for each part that is stored, since it may be the next to expire. */
void sqlite_retention_note_part(sqlite_writer *w, const part *stored);

bool sqlite_retention_expiry_is_due(const sqlite_writer *w);
/* Removes some parts that have expired, or else works out when the next will. A transaction must be open. */
bool sqlite_retention_expire_step(sqlite_writer *w, error *err);

/* Whether the parts take so much of their allowance that some must be evicted. */
bool sqlite_retention_is_over_limit(const sqlite_writer *w);
/* Evicts the part that is next to go. A transaction must be open. */
bool sqlite_retention_evict_step(sqlite_writer *w, error *err);

/* Fills in `bytes_per_day` and `settled_bytes` of statistics that are zero. */
bool sqlite_retention_forecast(sqlite_writer *w, engine_stats *out, error *err);
