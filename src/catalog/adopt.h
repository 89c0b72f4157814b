/* adopt.h: merges another server's settings into a catalog that may be in use. A migration does this. */
#pragma once

#include "catalog/dump.h"

/* Fails unless the document may be stored in the collection. `stored` has the id that catalog_get would give it. */
typedef bool adopt_check(const char *collection, const json_t *stored, error *err);

typedef struct {
    size_t added;
    size_t kept; /* How many were left out because the catalog has a different version of its own. */
} adopt_counts;

/* Adds the documents that the catalog lacks, and notifies the projects' watchers. Projects are matched by name, and
 * every reference to one is rewritten to the id that it has here. Each document is considered only once in the
 * catalog's life, so a repeated call does not bring back what has since been removed or revoked here. After a failure
 * or a crash, a repeated call adds the rest. */
bool adopt_settings(catalog *c, const catalog_dump *d, adopt_check *check, adopt_counts *out, error *err);
