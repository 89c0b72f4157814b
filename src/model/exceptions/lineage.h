/* lineage.h: how the issues that were made by the fingerprint's version 1 go on under today's.
 *
 * An issue's id is usually its fingerprint. But an issue that was there at the upgrade keeps its id, unless it is
 * split. Where several merge, one id is kept. The others, and those of issues that were split, lead to their heirs. */
#pragma once

#include "model/exceptions/exception.h"

/* Says that some reports of an old issue now belong to `issue`. The stored form is these 32 bytes. */
typedef struct {
    uint64_t old_id;
    uint64_t message;     /* Their lineage_message, or only its lineage_keywords, or 0 if they may have any. */
    uint64_t fingerprint; /* It is 0 if no row was left to work it out from. */
    uint64_t issue;
} lineage_link;

typedef struct {
    const lineage_link *items;
    size_t count;
} lineage_links;

/* A function that takes a `const lineage *` also takes NULL, which has no links. */
typedef struct {
    lineage_links by_old_id, by_fingerprint;
} lineage;

/* Sorts the links and borrows them. Returns false if `memory` refuses. */
bool lineage_init(lineage *l, lineage_link *links, size_t count, arena *memory);

/* Hashes a report's message. The upper half is a hash of its keywords, and the lower half one of all its masked words.
 * Neither half is 0. */
uint64_t lineage_message(const exception *report);
static inline uint64_t lineage_keywords(uint64_t message) { return message >> 32 << 32; }

/* Returns the id of the issue that a report belongs to. */
uint64_t lineage_issue_of(const lineage *l, const exception *report);

/* Returns the links of an old issue. There are none if the id is not an old issue's. */
lineage_links lineage_of_old_id(const lineage *l, uint64_t id);
/* Returns the links of a fingerprint, which all have the same `issue`. There are none unless its fault is an old one.
 */
lineage_links lineage_of_fingerprint(const lineage *l, uint64_t fingerprint);
/* Returns the links of a number from a summary, which may be an old id or a fingerprint. */
lineage_links lineage_of_either(const lineage *l, uint64_t fingerprint);

/* Whether the reports of an old issue go to several issues, by their messages. */
bool lineage_is_split(const lineage *l, uint64_t old_id);
/* Whether the id is that of an old issue, and no longer any issue's own. */
bool lineage_is_retired(const lineage *l, uint64_t id);
/* Whether the id is that issue's, or that of an old issue whose heir it is. */
bool lineage_leads_to(const lineage *l, uint64_t id, uint64_t issue);
/* Whether the filter @issue:ID finds the report. */
bool lineage_finds(const lineage *l, uint64_t id, const exception *report);
