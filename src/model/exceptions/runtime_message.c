#include "model/exceptions/runtime_message.h"

#include "base/hash.h"
#include "base/scanning.h"
#include "model/exceptions/masking.h"
#include "model/exceptions/vocabulary.h"

/* Whether JavaScript says that it met null or undefined in place of an object, and which property was wanted. */
static bool find_property(slice message, slice *property) {
    if (STARTS_WITH(message, "Cannot read propert", "Cannot set propert", "Cannot destructure ")) {
        *property = text_before(text_after(message, SLICE("'")), SLICE("'"));
    } else if (take_prefix(&message, SLICE("can't access property "))) { /* Firefox. */
        *property = text_before(text_after(message, SLICE("\"")), SLICE("\""));
    } else if (STARTS_WITH(message, "undefined is not an object", "null is not an object")) { /* Safari. */
        slice expression = text_before(text_after(message, SLICE("'")), SLICE("'"));
        *property = last_part(slice_trim(text_before(expression, SLICE("="))), ".");
    } else {
        return false;
    }
    return true;
}

/* Safari adds a full stop, and it and V8 may add a remark in brackets. */
static slice without_remark(slice message) {
    message = text_before(message, SLICE(" ("));
    take_suffix(&message, SLICE("."));
    return message;
}

bool runtime_message_names_code(frame_language language, slice message) {
    message = slice_head(message, MASKING_MAX_BYTES);
    if (language == LANGUAGE_JAVASCRIPT) {
        slice property, claim = without_remark(message);
        return find_property(message, &property) || slice_ends_with(claim, SLICE(" is not a function")) ||
               slice_ends_with(claim, SLICE(" is not iterable")) ||
               slice_ends_with(claim, SLICE(" is not a constructor"));
    }
    return STARTS_WITH(message, "Cannot invoke \"", "Cannot read field \"", "undefined method ",
                       "Call to a member function ", "Call to undefined ", "called `") ||
           (language == LANGUAGE_PYTHON && slice_contains(message, SLICE("' object has no attribute '")));
}

/* Whether a property is probably a name in the code, and not data. A message has the value of the key for
 * `stock[product]` where it has the name for `cart.total`. */
static bool is_spelled_in_code(slice property, bool place_is_known) {
    bool is_camel_case = false;
    for (size_t i = 0; i < property.len; i++) {
        char c = property.ptr[i];
        if (!ascii_is_lower(c) && !is_one_of(c, "_$") && (i == 0 || !ascii_is_upper(c))) return false;
        is_camel_case |= ascii_is_upper(c);
    }
    return !place_is_known || is_camel_case || vocabulary_category(property) != WORD_UNKNOWN;
}

uint64_t runtime_message_hash(frame_language language, slice message, bool place_is_known, uint64_t seed) {
    if (language != LANGUAGE_JAVASCRIPT) return masking_hash(message, false, seed);
    message = slice_head(message, MASKING_MAX_BYTES);
    slice property;
    /* A frame does not always show that a minifier chose the variables' names. */
    if (!find_property(message, &property)) return masking_hash(without_remark(message), true, seed);
    return hash_seeded(is_spelled_in_code(property, place_is_known) ? property : SLICE(""), seed);
}
