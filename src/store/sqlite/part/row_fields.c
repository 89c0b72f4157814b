#include "store/sqlite/part/row_fields.h"

#include "model/limits.h"

/* Returns an array with room for an item of this size for each row, or NULL. */
static void *for_each_row(const row_fields *f, size_t item_size, error *err) {
    void *items = arena_alloc(f->blob->memory, f->rows * item_size);
    if (!items) account_explain(f->blob->memory->account, err);
    return items;
}

/* Does the same, and opens a field's section to fill the array from. */
static void *open_field(const row_fields *f, size_t field, size_t item_size, pb_reader *r, error *err) {
    slice section;
    if (!blob_reader_section(f->blob, RECORD_DICTIONARIES + field, &section, err)) return NULL;
    *r = pb_open(section);
    return for_each_row(f, item_size, err);
}

/* Fails unless the section had just what the rows needed, and `are_valid` is set. */
static bool close_field(pb_reader r, bool are_valid, error *err) {
    if (r.broken || pb_more(&r) || !are_valid) return blob_malformed(err);
    return true;
}

/* ---- Traits ---- */

bool row_fields_read_traits(row_fields *f, error *err) {
    if (f->traits) return true;
    pb_reader r;
    void *numbers = open_field(f, FIELD_TRAITS, sizeof(row_traits), &r, err);
    if (!numbers) return false;
    varints_read(&r, numbers, f->rows * (sizeof(row_traits) / sizeof(uint32_t)));
    const row_traits *traits = numbers;
    uint32_t most_attributes = 0, highest_severity = 0;
    for (size_t row = 0; !r.broken && row < f->rows; row++) {
        most_attributes = MAX(most_attributes, traits[row].attribute_count);
        highest_severity = MAX(highest_severity, traits[row].packed & TRAITS_SEVERITY_MASK);
    }
    bool has_valid_severities = f->signal != SIGNAL_LOGS || highest_severity <= SEVERITY_MAX;
    if (!close_field(r, most_attributes <= LIMIT_ATTRIBUTES && has_valid_severities, err)) return false;
    f->traits = traits;
    return true;
}

bool row_fields_trait(row_fields *f, unsigned shift, unsigned mask, const uint8_t **out, error *err) {
    uint8_t *bits = for_each_row(f, sizeof *bits, err);
    if (!bits || !row_fields_read_traits(f, err)) return false;
    const row_traits *traits = f->traits;
    for (size_t row = 0, rows = f->rows; row < rows; row++) bits[row] = (uint8_t)(traits[row].packed >> shift & mask);
    *out = bits;
    return true;
}

bool row_fields_attribute_counts(row_fields *f, const uint16_t **out, error *err) {
    if (!f->attribute_counts) {
        uint16_t *counts = for_each_row(f, sizeof *counts, err);
        if (!counts || !row_fields_read_traits(f, err)) return false;
        for (size_t row = 0; row < f->rows; row++) counts[row] = (uint16_t)f->traits[row].attribute_count;
        f->attribute_counts = counts;
    }
    *out = f->attribute_counts;
    return true;
}

/* ---- Times and other numbers ---- */

bool row_fields_times(row_fields *f, int64_t min_ns, int64_t max_ns, const int64_t **out, error *err) {
    pb_reader r;
    int64_t *times_ns = open_field(f, FIELD_TIME, sizeof *times_ns, &r, err);
    if (!times_ns) return false;
    nanos_read_many(&r, times_ns, f->rows);
    int64_t time_ns = 0;
    bool are_within = min_ns > 0;
    for (size_t row = 0, rows = f->rows; row < rows; row++) {
        time_ns = wrapping_add(time_ns, times_ns[row]);
        times_ns[row] = time_ns;
        are_within &= (time_ns >= min_ns) & (time_ns <= max_ns);
    }
    *out = times_ns;
    return close_field(r, are_within, err);
}

bool row_fields_read_second_times(row_fields *f, error *err) {
    if (f->second_times_ns) return true;
    pb_reader r;
    int64_t *times_ns = open_field(f, FIELD_SECOND_TIME, sizeof *times_ns, &r, err);
    if (!times_ns) return false;
    if (f->signal == SIGNAL_SPANS) {
        nanos_read_many(&r, times_ns, f->rows);
    } else {
        if (!row_fields_read_traits(f, err)) return false;
        for (size_t row = 0; row < f->rows; row++)
            times_ns[row] = f->traits[row].has & HAS_OBSERVED ? nanos_read(&r) : 0;
    }
    if (!close_field(r, true, err)) return false;
    f->second_times_ns = times_ns;
    return true;
}

bool row_fields_durations(row_fields *f, const int64_t **out, error *err) {
    if (!row_fields_read_second_times(f, err)) return false;
    const int64_t *sent_ns = f->second_times_ns;
    int64_t signs = 0;
    for (size_t row = 0; row < f->rows; row++) signs |= sent_ns[row];
    *out = sent_ns;
    if (signs >= 0) return true;
    int64_t *durations_ns = for_each_row(f, sizeof *durations_ns, err);
    if (!durations_ns) return false;
    for (size_t row = 0; row < f->rows; row++) durations_ns[row] = MAX(sent_ns[row], 0);
    *out = durations_ns;
    return true;
}

bool row_fields_seqs(row_fields *f, const uint64_t **out, error *err) {
    pb_reader r;
    uint64_t *seqs = open_field(f, FIELD_SEQ, sizeof *seqs, &r, err), seq = 0;
    if (!seqs) return false;
    for (size_t row = 0, rows = f->rows; row < rows; row++) {
        seq += (uint64_t)pb_unzigzag(pb_read_varint(&r));
        seqs[row] = seq;
    }
    *out = seqs;
    return close_field(r, true, err);
}

bool row_fields_source_codes(row_fields *f, size_t source_count, const uint16_t **out, error *err) {
    pb_reader r;
    uint32_t *references = open_field(f, FIELD_SOURCE, sizeof *references, &r, err);
    uint16_t *codes = references ? for_each_row(f, sizeof *codes, err) : NULL;
    if (!codes) return false;
    varints_read(&r, references, f->rows);
    uint32_t used = 0, highest_index = 0;
    for (size_t row = 0, rows = r.broken ? 0 : f->rows; row < rows; row++) {
        uint32_t number = record_resolve_reference(references[row], &used);
        highest_index = MAX(highest_index, number - 1);
        codes[row] = (uint16_t)number;
    }
    *out = codes;
    return close_field(r, highest_index < source_count, err);
}

/* ---- Ids ---- */

bool row_fields_traces(row_fields *f, const trace_id **out, error *err) {
    pb_reader r;
    trace_id *ids = open_field(f, FIELD_TRACE, sizeof *ids, &r, err), id = {0};
    if (!ids || !row_fields_read_traits(f, err)) return false;
    for (size_t row = 0; row < f->rows; row++) {
        unsigned has = f->traits[row].has;
        if (!(has & SAME_TRACE)) record_read_id(&r, has & HAS_TRACE, &id, sizeof id);
        ids[row] = id;
    }
    *out = ids;
    return close_field(r, true, err);
}

bool row_fields_span_ids(row_fields *f, unsigned which, const span_id **out, error *err) {
    pb_reader r;
    span_id *ids = open_field(f, FIELD_SPANS, sizeof *ids, &r, err);
    if (!ids || !row_fields_read_traits(f, err)) return false;
    for (size_t row = 0; row < f->rows; row++) {
        unsigned has = f->traits[row].has;
        span_id own, parent;
        record_read_id(&r, has & HAS_SPAN, &own, sizeof own);
        record_read_id(&r, has & HAS_PARENT, &parent, sizeof parent);
        ids[row] = which == HAS_SPAN ? own : parent;
    }
    *out = ids;
    return close_field(r, true, err);
}
