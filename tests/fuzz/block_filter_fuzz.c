/* The first line is a filter, and each other line is the body of a log and its attribute. A block of those rows must
 * keep the ones that match by themselves. So this also holds prefilters to the matcher, and to RE2. */
#include "../unit/model/block/filter_trial.h"
#include "base/utf8.h"
#include "fuzz.h"

/* So many make a column worth searching as one text. Lines are repeated to fill them. */
#define ROWS 40
#define LINES_MAX 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    slice rest = {(const char *)data, size}, text, lines[LINES_MAX];
    if (!utf8_valid(rest) || !slice_next(&rest, '\n', &text)) return 0;
    size_t line_count = 0;
    while (line_count < LINES_MAX && slice_next(&rest, '\n', &lines[line_count])) line_count++;
    if (line_count == 0) return 0;

    source from;
    source_init(&from, SLICE(""));
    attribute attributes[ROWS];
    const attribute *own[ROWS];
    record rows[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        const slice *line = &lines[i % line_count];
        attributes[i] = (attribute){.key = &trial_keys[TRIAL_KEY_S], .value = value_of_string(*line)};
        own[i] = &attributes[i];
        rows[i] = (record){.time_ns = 1, .source = &from, .text = line, .attributes = &own[i], .attribute_count = 1};
    }

    arena memory = {0};
    filter f;
    error err;
    size_t matched = 0;
    if (filter_parse(text, FILTER_LOGS, &memory, &f, &err)) {
        require_ok(filter_trial(&f, rows, ROWS, selection_of_all(ROWS), LAID_OUT_FLAT, &matched, &err), &err);
    } else {
        require_refusal(&err);
    }
    arena_free(&memory);
    return 0;
}
