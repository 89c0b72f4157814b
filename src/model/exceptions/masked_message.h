/* masked_message.h: what a summary keeps of an exception's message once its row is gone.
 *
 * No rule can tell every name, address or secret by its form. So only the words that programmers commonly write into
 * errors stay, and all else gives way to a placeholder: no account for <…>. docs/formats/model.md has the bytes. */
#pragma once

#include "model/exceptions/exception.h"

/* Replaces what `out` held with the stored form of the report's masked message, of at most EXCEPTION_TEXT_MAX bytes,
 * and returns that. A message that is masked already stays as it is. */
slice masked_message_encode(const exception *report, buffer *out);

/* Sets the report's `message` and `whole_message_hash` from a stored message, which may be masked or whole. */
void masked_message_decode(exception *report, slice stored);
