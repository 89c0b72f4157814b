/* verify.h: checks that every blob of a part can be read. */
#pragma once

#include "store/sqlite/part/parts.h"

/* Fails with ERR_CORRUPT if the part is damaged. Whether it fails or not, it sets `*has_sound_rows` to whether the part
 * has rows and all of them decode, in which case its other blobs can be made again. A transaction must be open. */
bool part_verify(db *d, const part *p, bool *has_sound_rows, error *err);
