#include "store/segment/read/checksums.h"

typedef struct {
    extent where;
    uint64_t checksum;
} listed_range;

/* Returns the entry with this number, or the last one if there are fewer. */
static listed_range find_entry(slice list, size_t number) {
    listed_range entry = {0};
    pb_reader r = pb_open(list);
    for (size_t i = 0; i <= number && pb_more(&r); i++) {
        pb_read_varint(&r); /* Skips the count of rows. */
        entry.where = (extent){entry.where.offset + entry.where.size, pb_read_varint(&r)};
        entry.checksum = pb_read_fixed(&r, sizeof entry.checksum);
    }
    return entry;
}

static bool verify_range(const segment_input *in, listed_range listed, error *err) {
    uint64_t checksum;
    if (!segment_input_checksum(in, listed.where, &checksum, err)) return false;
    if (checksum != listed.checksum)
        return error_fail(err, ERR_CORRUPT, "bad checksum from byte %zu", (size_t)listed.where.offset);
    return true;
}

bool checksums_verify_file(const segment *s, segment_file file, error *err) {
    segment_input in = {0};
    if (!segment_input_open(&in, s, file, err)) return false;
    bool ok = verify_range(&in, (listed_range){{0, in.size}, (uint64_t)s->facts.checksums[file]}, err);
    if (!ok) ok = segment_input_wrap(&in, err);
    segment_input_close(&in);
    return ok;
}

bool checksums_verify_footer_place(slice list, extent where, error *err) {
    extent listed = find_entry(list, SIZE_MAX).where;
    if (listed.offset != where.offset || listed.size != where.size) return error_fail(err, ERR_CORRUPT, "wrong size");
    return true;
}

bool checksums_verify_footer(slice list, slice footer, error *err) {
    if (hash_bytes(footer) != find_entry(list, SIZE_MAX).checksum)
        return error_fail(err, ERR_CORRUPT, "the footer has a bad checksum");
    return true;
}

bool checksums_verify_row_group(const segment_input *rows, slice list, size_t number, error *err) {
    segment_health *health = rows->segment->health;
    int64_t changed_ns;
    if (!segment_input_changed_ns(rows, &changed_ns, err)) return false;
    if (atomic_load(&health->sound_at_ns) != changed_ns) {
        for (size_t i = 0; i < COUNT(health->sound); i++) atomic_store(&health->sound[i], 0);
        atomic_store(&health->sound_at_ns, changed_ns);
    }
    bool is_remembered = number < SEGMENT_VERIFIED_ROW_GROUPS;
    uint64_t bit = UINT64_C(1) << number % 64;
    if (is_remembered && atomic_load(&health->sound[number / 64]) & bit) return true;
    if (!verify_range(rows, find_entry(list, number), err)) return false;
    if (is_remembered) atomic_fetch_or(&health->sound[number / 64], bit);
    return true;
}
