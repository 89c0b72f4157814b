#include "store/sqlite/part/row_texts.h"

#define SHARED_ENTRIES_MAX 1024

#define no_memory(t, err) account_fail((t)->blob->memory->account, err)

static size_t texts_per_row(const row_texts *t) {
    return t->signal == SIGNAL_SPANS ? TEXT_ENTRY + 1 : TEXT_EVENT_NAME + 1;
}

static bool read_numbers(row_texts *t, error *err) {
    if (t->numbers) return true;
    slice section;
    if (!blob_reader_section(t->blob, RECORD_DICTIONARIES + FIELD_TEXTS, &section, err)) return false;
    size_t per_row = texts_per_row(t), count = t->rows * per_row;
    uint32_t *numbers = arena_alloc(t->blob->memory, count * sizeof *numbers);
    if (!numbers) return no_memory(t, err);
    pb_reader r = pb_open(section);
    varints_read(&r, numbers, count);
    if (r.broken || pb_more(&r)) return blob_malformed(err);
    uint32_t texts_used = 0, extras_used = 0;
    for (uint32_t *of_row = numbers; of_row < numbers + count; of_row += per_row) {
        of_row[TEXT_MAIN] = record_resolve_reference(of_row[TEXT_MAIN], &texts_used);
        of_row[TEXT_EXTRA] = record_resolve_reference(of_row[TEXT_EXTRA], &extras_used);
        for (size_t place = TEXT_EXTRA + 1; place < per_row; place++)
            of_row[place] = record_resolve_reference(of_row[place], &texts_used);
    }
    t->numbers = numbers;
    return true;
}

/* Moves a dictionary's entries together over their lengths, so that they are those of a column without a copy. */
static bool read_dictionary(const row_texts *t, size_t number, value_column *out, error *err) {
    if (out->ends) return true;
    slice section;
    if (!blob_reader_section(t->blob, number, &section, err)) return false;
    size_t count = 1;
    pb_reader r = pb_open(section);
    for (; pb_more(&r); count++) pb_read_bytes(&r);
    if (r.broken) return blob_malformed(err);
    uint32_t *ends = arena_alloc(t->blob->memory, count * sizeof *ends);
    if (!ends) return no_memory(t, err);
    char *bytes = (char *)section.ptr;
    ends[CODE_ABSENT] = 0;
    r = pb_open(section);
    for (size_t code = 1; code < count; code++) {
        slice entry = pb_read_bytes(&r);
        memmove(bytes + ends[code - 1], entry.ptr, entry.len);
        ends[code] = ends[code - 1] + (uint32_t)entry.len;
    }
    *out = (value_column){.entry_count = count, .layout = ENTRIES_TEXTS, .bytes = bytes, .ends = ends};
    return true;
}

/* Makes a column of only those of a dictionary's entries that the rows have in this place. */
static bool pick_entries(const row_texts *t, size_t place, const value_column *dictionary, uint16_t *codes,
                         value_column *out, error *err) {
    uint16_t *code_of_number = ARENA_ARRAY(t->blob->memory, uint16_t, dictionary->entry_count);
    value *values = ARENA_ARRAY(t->blob->memory, value, MIN(dictionary->entry_count, t->rows + 1));
    if (!code_of_number || !values) return no_memory(t, err);
    size_t count = 1, per_row = texts_per_row(t);
    for (size_t row = 0; row < t->rows; row++) {
        uint32_t number = t->numbers[row * per_row + place];
        if (UNLIKELY((code_of_number[number] == CODE_ABSENT) & (number != 0))) {
            values[count] = column_entry(dictionary, number);
            code_of_number[number] = (uint16_t)count++;
        }
        codes[row] = code_of_number[number];
    }
    *out = (value_column){.codes = codes, .entry_count = count, .layout = ENTRIES_VALUES, .values = values};
    return true;
}

bool row_texts_column(row_texts *t, size_t place, value_column *out, error *err) {
    if (!read_numbers(t, err)) return false;
    uint16_t *codes = arena_alloc(t->blob->memory, t->rows * sizeof *codes);
    if (!codes) return no_memory(t, err);
    uint32_t highest = 0;
    for (size_t row = 0, per_row = texts_per_row(t); row < t->rows; row++) {
        uint32_t number = t->numbers[row * per_row + place];
        highest = MAX(highest, number);
        codes[row] = (uint16_t)number;
    }
    if (highest == 0) {
        *out = column_of_nothing();
        return true;
    }

    value_column *dictionary = place == TEXT_EXTRA ? &t->extras : &t->texts;
    if (!read_dictionary(t, place == TEXT_EXTRA ? LIST_EXTRAS : LIST_TEXTS, dictionary, err)) return false;
    if (highest >= dictionary->entry_count) return blob_malformed(err);
    /* The dictionary serves as it is, unless the column would then have many entries that are of another place. */
    size_t entries_max = place == TEXT_MAIN || place == TEXT_EXTRA ? BLOCK_ROWS_MAX : SHARED_ENTRIES_MAX;
    if (highest > entries_max) return pick_entries(t, place, dictionary, codes, out, err);
    *out = *dictionary;
    out->codes = codes;
    out->entry_count = highest + 1;
    return true;
}
