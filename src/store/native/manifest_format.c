/* Writes and parses the text of a manifest. It is JSON Lines, so that an operator can read it: a header, a line for
 * each segment and each gap, and a checksum. docs/formats/manifest.md */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/json_reader.h"
#include "base/text.h"
#include "store/native/manifest.h"

/* This is also the version of the folder as a whole, so it rises with that of any file in it. */
#define VERSION_FIRST 1
#define VERSION_LATEST 4

#define CHECKSUM_LINE "{\"xxh3\":\"%016" PRIx64 "\"}\n"
#define CHECKSUM_LINE_BYTES (sizeof "{\"xxh3\":\"0123456789abcdef\"}\n" - 1)
/* Our own members are flat, but an unknown one may be nested this deep. */
#define LINE_DEPTH_MAX 8

/* ---- The lines. Each is a struct of int64_t, and a table of its members, of which the first names the line. ---- */

typedef struct {
    int64_t version, next_id, sealed_seq[SIGNAL_COUNT], sealed_rows[SIGNAL_COUNT], purged_projects;
} header_line;

typedef struct {
    int64_t signal;
    segment_facts facts;
} segment_line;

/* The words by which the values of an enum are written. */
typedef struct {
    const char *const *words;
    size_t count;
} vocabulary;

typedef struct {
    const char *name; /* A table ends with a member that has none. */
    size_t offset;
    const vocabulary *as_word; /* It is NULL for a number or a checksum. */
    bool is_checksum;
} member;

static const char *const signal_words[SIGNAL_COUNT] = {
    [SIGNAL_SPANS] = "spans", [SIGNAL_LOGS] = "logs", [SIGNAL_METRICS] = "metrics"};
static const char *const kind_words[SEGMENT_KINDS] = {
    [SEGMENT_FULL] = "all", [SEGMENT_KEPT] = "kept", [SEGMENT_SUMMARY_ONLY] = "summary", [SEGMENT_ROLLUP] = "rollup"};
static const char *const cause_words[] = {
    [MANIFEST_GAP_ROWS] = "rows", [MANIFEST_GAP_SUMMARIES] = "summaries", [MANIFEST_GAP_DAMAGE] = "damage"};

static const vocabulary signals = {signal_words, COUNT(signal_words)};
static const vocabulary kinds = {kind_words, COUNT(kind_words)};
static const vocabulary causes = {cause_words, COUNT(cause_words)};

static const member header_members[] = {
    {"pintail_manifest", offsetof(header_line, version)},
    {"next_segment", offsetof(header_line, next_id)},
    {"spans_sealed_seq", offsetof(header_line, sealed_seq[SIGNAL_SPANS])},
    {"logs_sealed_seq", offsetof(header_line, sealed_seq[SIGNAL_LOGS])},
    {"metrics_sealed_seq", offsetof(header_line, sealed_seq[SIGNAL_METRICS])},
    {"spans_sealed_rows", offsetof(header_line, sealed_rows[SIGNAL_SPANS])},
    {"logs_sealed_rows", offsetof(header_line, sealed_rows[SIGNAL_LOGS])},
    {"metrics_sealed_rows", offsetof(header_line, sealed_rows[SIGNAL_METRICS])},
    {"purged_projects", offsetof(header_line, purged_projects)},
    {.name = NULL},
};

#define FACT(name) offsetof(segment_line, facts.name)

static const member segment_members[] = {
    {"segment", FACT(id)},
    {"signal", offsetof(segment_line, signal), .as_word = &signals},
    {"project", FACT(project)},
    {"holds", FACT(kind), .as_word = &kinds},
    {"revision", FACT(revision)},
    {"rows", FACT(rows)},
    {"bytes", FACT(bytes)},
    {"min_ns", FACT(min_ns)},
    {"max_ns", FACT(max_ns)},
    {"first_seq", FACT(first_seq)},
    {"end_seq", FACT(end_seq)},
    {"exceptions", FACT(exceptions)},
    {"exceptions_min_ns", FACT(exceptions_min_ns)},
    {"exceptions_max_ns", FACT(exceptions_max_ns)},
    {"apdex_ns", FACT(apdex_ns)},
    {"merge_bytes", FACT(merge_bytes)},
    {"last_covered", FACT(last_covered)},
    {"rows_xxh3", FACT(checksums[SEGMENT_FILE_ROWS]), .is_checksum = true},
    {"sources_xxh3", FACT(checksums[SEGMENT_FILE_SOURCES]), .is_checksum = true},
    {"series_xxh3", FACT(checksums[SEGMENT_FILE_SERIES]), .is_checksum = true},
    {"index_xxh3", FACT(checksums[SEGMENT_FILE_INDEX]), .is_checksum = true},
    {"summary_xxh3", FACT(checksums[SEGMENT_FILE_SUMMARY]), .is_checksum = true},
    {.name = NULL},
};

static const member gap_members[] = {
    {"gap", offsetof(manifest_gap, cause), .as_word = &causes},
    {"signal", offsetof(manifest_gap, signal), .as_word = &signals},
    {"project", offsetof(manifest_gap, project)},
    {"from_ns", offsetof(manifest_gap, from_ns)},
    {"to_ns", offsetof(manifest_gap, to_ns)},
    {"segment", offsetof(manifest_gap, segment)},
    {"rows", offsetof(manifest_gap, rows)},
    {.name = NULL},
};

/* ---- Writing ---- */

static void write_value(buffer *out, const member *m, int64_t number) {
    if (m->as_word) {
        assert((size_t)number < m->as_word->count);
        buffer_printf(out, "\"%s\"", m->as_word->words[number]);
    } else if (m->is_checksum) {
        buffer_printf(out, "\"%016" PRIx64 "\"", (uint64_t)number);
    } else {
        buffer_printf(out, "%" PRId64, number);
    }
}

/* A number that is 0 is left out. */
static void write_line(buffer *out, const member *members, const void *line) {
    for (const member *m = members; m->name; m++) {
        int64_t number;
        memcpy(&number, (const char *)line + m->offset, sizeof number);
        if (number == 0 && !m->as_word) {
            assert(m != members); /* Without its first member, the line could not be read. */
            continue;
        }
        buffer_printf(out, "%c\"%s\":", m == members ? '{' : ',', m->name);
        write_value(out, m, number);
    }
    buffer_text(out, "}\n");
}

void manifest_write(const manifest *m, buffer *out) {
    assert(out->len == 0); /* The checksum covers all of the buffer. */
    header_line header = {.version = VERSION_LATEST, .next_id = m->next_id, .purged_projects = m->purged_projects};
    memcpy(header.sealed_seq, m->sealed_seq, sizeof header.sealed_seq);
    memcpy(header.sealed_rows, m->sealed_rows, sizeof header.sealed_rows);
    write_line(out, header_members, &header);
    for (size_t i = 0; i < manifest_count(m); i++) {
        const segment *listed = manifest_at(m, i);
        write_line(out, segment_members, &(segment_line){.signal = listed->signal, .facts = listed->facts});
    }
    for (size_t i = 0; i < manifest_gap_count(m); i++) write_line(out, gap_members, manifest_gap_at(m, i));
    buffer_printf(out, CHECKSUM_LINE, hash_bytes(buffer_slice(out)));
}

/* ---- Parsing ---- */

static bool parse_checksum(slice text, int64_t *out) {
    uint64_t big_endian;
    if (!text_from_hex(text, &big_endian, sizeof big_endian)) return false;
    *out = (int64_t)__builtin_bswap64(big_endian);
    return true;
}

static bool parse_word(slice text, const vocabulary *known, int64_t *out) {
    for (size_t i = 0; i < known->count; i++) {
        if (!slice_equal(text, slice_of(known->words[i]))) continue;
        *out = (int64_t)i;
        return true;
    }
    return false;
}

static bool parse_value(slice text, const member *m, int64_t *out) {
    if (m->is_checksum) return parse_checksum(text, out);
    if (m->as_word) return parse_word(text, m->as_word, out);
    return jr_to_i64(text, out) && *out >= 0;
}

static const member *find_member(const member *members, slice name) {
    for (const member *m = members; m->name; m++) {
        if (slice_equal(name, slice_of(m->name))) return m;
    }
    return NULL;
}

/* Returns false unless the text is a line of the table's kind. `line` starts zeroed, so a member that is left out is 0.
 * One that we do not know is passed over. */
static bool parse_line(slice text, const member *members, void *line) {
    jr_token top, key, item;
    json_reader r = jr_open(text, LINE_DEPTH_MAX);
    if (!jr_read(&r, &top) || top.type != JR_OBJECT) return false;
    for (bool is_first = true; jr_pair(&r, &key, &item) && jr_skip(&r, item); is_first = false) {
        const member *m = find_member(members, key.text);
        if (is_first && m != members) return false;
        if (!m) continue;
        int64_t number;
        if (!parse_value(item.text, m, &number)) return false;
        memcpy((char *)line + m->offset, &number, sizeof number);
    }
    return jr_finish(&r, &(error){0});
}

static bool fail_malformed(error *err) { return error_fail(err, ERR_CORRUPT, "a line is malformed"); }

/* This appends to the lists directly, since the assertions of manifest.c must not depend on what a file says. */
static bool parse_segment_or_gap(slice text, const segment_dir *segments, manifest *out, error *err) {
    manifest_gap gap = {0};
    if (parse_line(text, gap_members, &gap)) {
        if (!BUFFER_PUSH(&out->gaps, gap)) return error_no_memory(err);
        return true;
    }
    segment_line line = {0};
    if (!parse_line(text, segment_members, &line) || line.facts.id == 0) return fail_malformed(err);
    if (!buffer_reserve(&out->segments, sizeof(segment *))) return error_no_memory(err);
    segment *listed = segment_create(segments, (signal_kind)line.signal, line.facts);
    if (!listed) return error_no_memory(err);
    BUFFER_PUSH(&out->segments, listed);
    return true;
}

static void apply_header(const header_line *header, manifest *out) {
    out->next_id = header->next_id;
    out->purged_projects = header->purged_projects;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        out->sealed_seq[signal] = header->sealed_seq[signal];
        out->sealed_rows[signal] = header->sealed_rows[signal];
        /* Where no count was kept, its upper bound stands in, since too low a count would be taken for a loss. */
        if (out->sealed_rows[signal] == 0) out->sealed_rows[signal] = header->sealed_seq[signal];
    }
}

static bool ends_with_checksum(slice file, slice covered) {
    char expected[CHECKSUM_LINE_BYTES + 1];
    snprintf(expected, sizeof expected, CHECKSUM_LINE, hash_bytes(covered));
    return slice_equal(slice_tail(file, covered.len), slice_of(expected));
}

bool manifest_parse(slice file, const segment_dir *segments, manifest *out, error *err) {
    /* The version is looked at before the checksum, which a newer release may write in another way. */
    header_line header = {0};
    slice rest = file, line = SLICE("");
    bool has_header = slice_next(&rest, '\n', &line) && parse_line(line, header_members, &header);
    if (header.version > VERSION_LATEST)
        return error_fail(err, ERR_UNSUPPORTED, "it is of format %" PRId64 ", from a newer Pintail", header.version);

    slice lines = slice_head(file, file.len - MIN(file.len, CHECKSUM_LINE_BYTES));
    if (!ends_with_checksum(file, lines)) return error_fail(err, ERR_CORRUPT, "bad checksum");
    if (!has_header || header.version < VERSION_FIRST) return fail_malformed(err);
    apply_header(&header, out);

    slice_next(&lines, '\n', &line); /* That is the header again. */
    while (slice_next(&lines, '\n', &line)) {
        if (!parse_segment_or_gap(line, segments, out, err)) return false;
    }
    return true;
}
