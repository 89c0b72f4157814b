/* runtime_message.h: the messages in which a runtime says which name in the code failed. */
#pragma once

#include "model/exceptions/frame.h"

bool runtime_message_names_code(frame_language language, slice message);

/* Hashes such a message alike in every build and browser. The `place_is_known` if the stack trace names a function of
 * the application; then a property counts only if it is unlikely to be a key from the data. */
uint64_t runtime_message_hash(frame_language language, slice message, bool place_is_known, uint64_t seed);
