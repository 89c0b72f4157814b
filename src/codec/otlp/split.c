#include "codec/otlp/split.h"

#include "codec/otlp/levels.h"

/* Divides the message's items, or if it has only one, what is inside that. Both halves get its other fields. */
static bool split(slice message, request_level level, request_level deepest, buffer halves[static 2]) {
    size_t count = 0, seen = 0;
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) count += level_leads_to_rows(level, f.tag);
    if (count == 0 || (count == 1 && level == deepest)) return false;

    r = pb_open(message);
    const uint8_t *start = r.at;
    for (pb_field f; pb_next(&r, &f); start = r.at) {
        slice field = {(const char *)start, (size_t)(r.at - start)};
        if (!level_leads_to_rows(level, f.tag)) {
            buffer_append(&halves[0], field);
            buffer_append(&halves[1], field);
        } else if (count > 1) {
            buffer_append(&halves[seen < count / 2 ? 0 : 1], field);
            seen++;
        } else {
            size_t begun[2] = {pb_begin(&halves[0], f.tag >> 3), pb_begin(&halves[1], f.tag >> 3)};
            if (!split(f.bytes, level_below(level), deepest, halves)) return false;
            pb_end(&halves[0], begun[0]);
            pb_end(&halves[1], begun[1]);
        }
    }
    return true;
}

bool otlp_split(signal_kind signal, slice request, buffer halves[static 2]) {
    return split(request, IN_REQUEST, level_of_rows(signal), halves);
}
