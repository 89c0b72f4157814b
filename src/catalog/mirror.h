/* mirror.h: keeps a follower's catalog a copy of its primary's.
 *
 * A primary's catalog has a random identity, which its copies share. Settings are never replaced by settings with
 * another identity, so a wrong address, or a primary that has lost its folder, destroys nothing. */
#pragma once

#include "catalog/dump.h"

/* Gives a primary's catalog an identity, unless it has one. */
bool mirror_create_identity(catalog *c, error *err);

/* Makes the catalog a mirror, which nothing but mirror_apply may change. Call this before other threads use the
 * catalog. */
void mirror_begin(catalog *c);
/* Whether mirror_begin has been called. */
bool mirror_has_begun(const catalog *c);
/* Whether the catalog has an identity, which a mirror gets when its first copy is complete. */
bool mirror_is_complete(catalog *c);
/* Makes the catalog the same as the dump, durably, and notifies the projects' watchers. After a failure or a crash,
 * each document is either as it was or as it should be. */
bool mirror_apply(catalog *c, const catalog_dump *d, error *err);
