/* adopt.h: adds another server's settings to a catalog that may be in use. */
#pragma once

#include "catalog/dump.h"

/* Fails unless a record, with the id that catalog_get would give it, may be stored in the collection. */
typedef bool adopt_check(const char *collection, const json_t *stored, error *err);

typedef struct {
    size_t added;
    size_t kept; /* Records that the catalog has its own version of. */
} adopt_counts;

/* Projects are matched by name, and every mention of one gets the number that it has here. A record is considered only
 * once in the catalog's life, so what has been removed or revoked here does not come back when this is repeated. It
 * tells the projects' watchers. After a failure or a crash, repeating it adds the rest. */
bool adopt_settings(catalog *c, const catalog_dump *d, adopt_check *check, adopt_counts *out, error *err);
