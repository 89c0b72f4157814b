/* JSON Lines, so that an operator can read it: a header, a line for each segment and each gap, and a checksum. */
#include "store/native/manifest.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/json_reader.h"
#include "base/logger.h"
#include "base/text.h"

#define SPARE_NAME "manifest.spare.jsonl"
#define FILE_MAX_BYTES GIB
/* This is also the version of the folder as a whole, so it rises with that of any file in it. */
enum { VERSION_FIRST = 1, VERSION_LATEST = 4 };
#define CHECKSUM_LINE "{\"xxh3\":\"%016" PRIx64 "\"}\n"
#define CHECKSUM_LINE_BYTES (sizeof "{\"xxh3\":\"0123456789abcdef\"}\n" - 1)

typedef struct {
    int64_t version, next_id, sealed_seq[SIGNAL_COUNT], sealed_rows[SIGNAL_COUNT], purged_projects;
} header;

typedef struct {
    int64_t signal;
    segment_facts facts;
} listing;

/* A line is its members, which are all int64_t. The first says what kind of line it is. */
typedef struct {
    const char *name;
    size_t offset;
    const char *const *words; /* If not NULL, it is written as one of these, which end with NULL. */
    bool is_checksum;
} member;

static const char *const signal_words[] = {"spans", "logs", "metrics", NULL};
static const char *const holds_words[] = {"all", "kept", "summary", "rollup", NULL};
static const char *const cause_words[] = {"rows", "summaries", "damage", NULL};

static const member header_members[] = {
    {"pintail_manifest", offsetof(header, version)},
    {"next_segment", offsetof(header, next_id)},
    {"spans_sealed_seq", offsetof(header, sealed_seq[SIGNAL_SPANS])},
    {"logs_sealed_seq", offsetof(header, sealed_seq[SIGNAL_LOGS])},
    {"metrics_sealed_seq", offsetof(header, sealed_seq[SIGNAL_METRICS])},
    {"spans_sealed_rows", offsetof(header, sealed_rows[SIGNAL_SPANS])},
    {"logs_sealed_rows", offsetof(header, sealed_rows[SIGNAL_LOGS])},
    {"metrics_sealed_rows", offsetof(header, sealed_rows[SIGNAL_METRICS])},
    {"purged_projects", offsetof(header, purged_projects)},
    {NULL},
};

#define FACT(name) offsetof(listing, facts.name)

static const member segment_members[] = {
    {"segment", FACT(id)},
    {"signal", offsetof(listing, signal), signal_words},
    {"project", FACT(project)},
    {"holds", FACT(holds), holds_words},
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
    {NULL},
};

static const member gap_members[] = {
    {"gap", offsetof(gap, cause), cause_words},
    {"signal", offsetof(gap, signal), signal_words},
    {"project", offsetof(gap, project)},
    {"from_ns", offsetof(gap, from_ns)},
    {"to_ns", offsetof(gap, to_ns)},
    {"segment", offsetof(gap, segment)},
    {"rows", offsetof(gap, rows)},
    {NULL},
};

static void put_line(buffer *out, const member *members, const void *object) {
    for (const member *m = members; m->name; m++) {
        int64_t number = *(const int64_t *)(const void *)((const char *)object + m->offset);
        if (number == 0 && !m->words) continue;
        buffer_printf(out, "%c\"%s\":", m == members ? '{' : ',', m->name);
        if (m->words) {
            buffer_printf(out, "\"%s\"", m->words[number]);
        } else if (m->is_checksum) {
            buffer_printf(out, "\"%016" PRIx64 "\"", (uint64_t)number);
        } else {
            buffer_printf(out, "%" PRId64, number);
        }
    }
    buffer_text(out, "}\n");
}

void manifest_write(const manifest *m, buffer *out) {
    header head = {.version = VERSION_LATEST, .next_id = m->next_id, .purged_projects = m->purged_projects};
    memcpy(head.sealed_seq, m->sealed_seq, sizeof head.sealed_seq);
    memcpy(head.sealed_rows, m->sealed_rows, sizeof head.sealed_rows);
    put_line(out, header_members, &head);
    for (size_t i = 0; i < manifest_count(m); i++)
        put_line(out, segment_members, &(listing){manifest_at(m, i)->signal, manifest_at(m, i)->facts});
    for (size_t i = 0; i < manifest_gap_count(m); i++) put_line(out, gap_members, manifest_gap_at(m, i));
    buffer_printf(out, CHECKSUM_LINE, hash_bytes(buffer_slice(out)));
}

bool manifest_save(const manifest *m, fs *disk, const char *dir, error *err) {
    buffer text = {0};
    manifest_write(m, &text);
    bool ok = buffer_ok(&text, err) && fs_replace_file(disk, dir, MANIFEST_NAME, buffer_slice(&text), err) &&
              fs_replace_file(disk, dir, SPARE_NAME, buffer_slice(&text), err);
    buffer_free(&text);
    return ok;
}

static bool file_holds(const char *path, slice text) {
    buffer file = {0};
    bool same = fs_read_file(path, FILE_MAX_BYTES, &file, &(error){0}) && slice_equal(buffer_slice(&file), text);
    buffer_free(&file);
    return same;
}

bool manifest_settle(const manifest *m, fs *disk, const char *dir, error *err) {
    fs_path path, spare;
    buffer text = {0};
    manifest_write(m, &text);
    bool is_right = file_holds(fs_join(&path, dir, MANIFEST_NAME), buffer_slice(&text));
    bool spare_is_right = file_holds(fs_join(&spare, dir, SPARE_NAME), buffer_slice(&text));
    buffer_free(&text);
    /* A full disk must not keep the server from starting. */
    if (!(is_right && spare_is_right) && !manifest_save(m, disk, dir, err) && !spare_is_right &&
        !disk->remove(disk, spare.text, err))
        return false;
    return disk->sync_dir(disk, dir, err); /* A killed process can leave either name unsynced. */
}

static bool read_member(const member *m, slice text, int64_t *out) {
    if (m->is_checksum) {
        uint64_t big_endian;
        bool ok = text_from_hex(text, &big_endian, sizeof big_endian);
        if (ok) *out = (int64_t)__builtin_bswap64(big_endian);
        return ok;
    }
    if (!m->words) return jr_to_i64(text, out) && *out >= 0;
    for (*out = 0; m->words[*out]; ++*out) {
        if (slice_equal(text, slice_of(m->words[*out]))) return true;
    }
    return false;
}

/* False unless the line is of that kind. A member that is left out is 0, and one that we do not know is passed over. */
static bool read_line(slice line, const member *members, void *object) {
    jr_token top, key, item;
    json_reader r = jr_open(line, 8);
    if (!jr_read(&r, &top) || top.type != JR_OBJECT) return false;
    for (bool first = true; jr_pair(&r, &key, &item) && jr_skip(&r, item); first = false) {
        const member *m = members;
        while (m->name && !slice_equal(key.text, slice_of(m->name))) m++;
        if (first && m != members) return false;
        if (m->name && !read_member(m, item.text, (int64_t *)(void *)((char *)object + m->offset))) return false;
    }
    return jr_finish(&r, &(error){0});
}

#define malformed(err) error_fail(err, ERR_CORRUPT, "a line is malformed")

static bool add_line(slice line, const segment_dir *segments, manifest *out, error *err) {
    gap missing = {0};
    if (read_line(line, gap_members, &missing)) return BUFFER_PUSH(&out->gaps, missing) || error_no_memory(err);
    listing read = {0};
    if (!read_line(line, segment_members, &read) || read.facts.id == 0) return malformed(err);
    segment *listed = buffer_reserve(&out->segments, sizeof listed)
                          ? segment_create(segments, (signal_kind)read.signal, read.facts)
                          : NULL;
    return listed ? BUFFER_PUSH(&out->segments, listed) : error_no_memory(err);
}

static bool parse(slice file, const segment_dir *segments, manifest *out, error *err) {
    slice text = slice_head(file, file.len - MIN(file.len, CHECKSUM_LINE_BYTES)), rest = file, line = SLICE("");
    char checksum[CHECKSUM_LINE_BYTES + 1];
    snprintf(checksum, sizeof checksum, CHECKSUM_LINE, hash_bytes(text));
    header head = {0};
    bool has_header = slice_next(&rest, '\n', &line) && read_line(line, header_members, &head);
    if (head.version > VERSION_LATEST)
        return error_fail(err, ERR_UNSUPPORTED, "it is of format %" PRId64 ", from a newer Pintail", head.version);
    if (!slice_equal(slice_tail(file, text.len), slice_of(checksum)))
        return error_fail(err, ERR_CORRUPT, "bad checksum");
    if (!has_header || head.version < VERSION_FIRST) return malformed(err);

    out->next_id = head.next_id;
    out->purged_projects = head.purged_projects;
    memcpy(out->sealed_seq, head.sealed_seq, sizeof head.sealed_seq);
    /* Where no count was kept, its upper bound stands in, since too low a count would be taken for a loss. */
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        out->sealed_rows[signal] = head.sealed_rows[signal] ? head.sealed_rows[signal] : head.sealed_seq[signal];
    for (slice_next(&text, '\n', &line); slice_next(&text, '\n', &line);) {
        if (!add_line(line, segments, out, err)) return false;
    }
    return true;
}

static bool load_file(const char *dir, const char *name, const segment_dir *segments, manifest *out, error *err) {
    fs_path path;
    buffer file = {0};
    bool ok = fs_read_file(fs_join(&path, dir, "%s", name), FILE_MAX_BYTES, &file, err) &&
              (parse(buffer_slice(&file), segments, out, err) || error_wrap(err, "%s", path.text));
    buffer_free(&file);
    return ok;
}

bool manifest_load(const char *dir, const segment_dir *segments, manifest *out, error *err) {
    *out = (manifest){0};
    if (load_file(dir, MANIFEST_NAME, segments, out, err)) return true;
    if (err->kind != ERR_CORRUPT && err->kind != ERR_NOT_FOUND) return false;
    manifest_free(out);
    error spare_error;
    if (load_file(dir, SPARE_NAME, segments, out, &spare_error)) {
        log_error("%s; its spare copy is sound, and takes its place", err->message);
        return true;
    }
    if (err->kind == ERR_NOT_FOUND) *err = spare_error;
    return false;
}

bool manifest_copy(const manifest *m, manifest *out) {
    *out = *m;
    out->segments = out->gaps = (buffer){0};
    if (!buffer_append(&out->segments, buffer_slice(&m->segments))) return false;
    for (size_t i = 0; i < manifest_count(out); i++) segment_retain(manifest_at(out, i));
    return buffer_append(&out->gaps, buffer_slice(&m->gaps));
}

void manifest_free(manifest *m) {
    segments_free(&m->segments);
    buffer_free(&m->gaps);
}

size_t manifest_rollup_count(const manifest *m) {
    size_t count = 0;
    for (size_t i = 0; i < manifest_count(m); i++) count += segment_is_rollup(manifest_at(m, i));
    return count;
}

const gap *manifest_find_damage(const manifest *m, int64_t segment_id) {
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        if (manifest_gap_at(m, i)->segment == segment_id) return manifest_gap_at(m, i);
    }
    return NULL;
}

bool manifest_add_gap(manifest *m, gap added) {
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        gap *g = manifest_gap_at(m, i);
        if (g->cause != added.cause || g->signal != added.signal || g->project != added.project ||
            g->segment != added.segment)
            continue;
        g->from_ns = MIN(g->from_ns, added.from_ns);
        g->to_ns = MAX(g->to_ns, added.to_ns);
        return true;
    }
    return BUFFER_PUSH(&m->gaps, added);
}
