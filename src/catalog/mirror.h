/* mirror.h: a catalog that is a copy of another server's.
 *
 * A primary's catalog has a random identity, and so have its copies. No settings are ever replaced by those with
 * another, so a wrong address, or a primary that has lost its folder, destroys nothing. */
#pragma once

#include "catalog/dump.h"

/* For a primary: gives the catalog an identity, unless it has one. */
bool mirror_create_identity(catalog *c, error *err);

/* From now on nothing changes the catalog but mirror_apply. Call it before other threads use the catalog. */
void mirror_begin(catalog *c);
bool mirror_has_begun(const catalog *c);
/* Whether it has ever been a whole copy. */
bool mirror_is_complete(catalog *c);
/* Makes it the same as the document, durably, and tells the projects' watchers. After a failure or a crash, each record
 * is either as it was or as it should be. */
bool mirror_apply(catalog *c, const catalog_dump *d, error *err);
