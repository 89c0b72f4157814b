/* runtime_message.h: the messages in which a runtime says which name in the code failed. */
#pragma once

#include "model/exceptions/frame.h"

bool runtime_message_names_code(frame_language language, slice message);

/* Hashes such a message so that it is the same in every build and browser. `place_is_known` says that the stack trace
 * names a function of the application. A property then counts only if it is unlikely to be a key from the data. */
uint64_t runtime_message_hash(frame_language language, slice message, bool place_is_known, uint64_t seed);
