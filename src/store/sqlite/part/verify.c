#include "store/sqlite/part/verify.h"

#include "store/sqlite/part/aggregate_summary.h"
#include "store/sqlite/part/bloom.h"
#include "store/sqlite/part/exception_list.h"
#include "store/sqlite/part/points.h"
#include "store/sqlite/part/record_rows.h"

static bool count_points(db *d, const part *p, arena *memory, size_t *count, error *err) {
    point_cursor c;
    if (!point_cursor_open(&c, d, p->id, memory, err)) return false;
    while (point_cursor_next(&c)) {
    }
    *count = c.count;
    return point_cursor_ok(&c, err);
}

/* Clears `*has_true_times` if a row is outside the times that the table `parts` has for it. */
static bool count_records(db *d, const part *p, arena *memory, size_t *count, bool *has_true_times, error *err) {
    record_cursor c;
    if (!record_cursor_open(&c, d, p->id, (signal_kind)p->partition.signal, memory, err)) return false;
    while (record_cursor_next(&c)) *has_true_times &= c.row.time_ns >= p->min_ns && c.row.time_ns <= p->max_ns;
    *count = c.count;
    return record_cursor_ok(&c, err);
}

static bool verify_rows(db *d, const part *p, arena *memory, bool *has_sound_rows, error *err) {
    size_t count;
    bool has_true_times = true;
    if (p->partition.signal == SIGNAL_METRICS) {
        if (!count_points(d, p, memory, &count, err)) return false;
    } else {
        if (!count_records(d, p, memory, &count, &has_true_times, err)) return false;
    }
    if (count != (size_t)p->rows) return blob_malformed(err);
    *has_sound_rows = true;
    if (!has_true_times) return error_fail(err, ERR_CORRUPT, "its rows are not of the times that are listed for it");
    return true;
}

/* Checks the checksum and the framing of a blob, if the part has it. */
static bool verify_sections(db *d, const part *p, blob_kind kind, size_t count, arena *memory, error *err) {
    slice sections[BLOB_SECTIONS_MAX];
    assert(count <= COUNT(sections));
    if (!part_has(p, kind)) return true;
    return blob_read_sections(d, p->id, kind, memory, sections, count, err);
}

static bool verify_blobs(db *d, const part *p, arena *memory, bool *has_sound_rows, error *err) {
    if (p->partition.content != PART_SUMMARY && !verify_rows(d, p, memory, has_sound_rows, err)) return false;
    size_t summary_sections = p->partition.signal == SIGNAL_METRICS ? DOWNSAMPLE_SECTIONS : AGGREGATE_SECTIONS;
    if (!verify_sections(d, p, BLOB_SUMMARY, summary_sections, memory, err)) return false;
    if (!verify_sections(d, p, BLOB_EXCEPTIONS, EXCEPTION_LIST_SECTIONS, memory, err)) return false;
    if (!verify_sections(d, p, BLOB_NOTABLE_TRACES, 1, memory, err)) return false;
    if (part_has(p, BLOB_BLOOM)) return part_bloom_verify(d, p, err);
    return true;
}

bool part_verify(db *d, const part *p, bool *has_sound_rows, error *err) {
    arena memory = {0};
    *has_sound_rows = false;
    bool ok = verify_blobs(d, p, &memory, has_sound_rows, err);
    arena_free(&memory);
    return ok;
}
