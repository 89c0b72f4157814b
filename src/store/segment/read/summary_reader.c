#include "store/segment/read/summary_reader.h"

#include "model/conventions.h"
#include "store/scan.h"

typedef struct {
    summary *out;
    slice root;
    arena *memory;
    error *err;
} root_parser;

static size_t count_messages(slice root, uint32_t number) {
    size_t count = 0;
    value_walk walk = value_walk_field(root, number);
    for (slice message; value_next_message(&walk, &message);) count++;
    return count;
}

/* Opens a list that starts with its length, and returns an array for its items, or NULL after a failure. */
static void *open_list(root_parser *p, uint32_t number, size_t item_size, pb_reader *r, size_t *count) {
    *r = pb_open(value_field(p->root, PB_LEN(number)).bytes);
    *count = pb_read_varint(r);
    if (r->broken || *count > pb_left(r)) {
        (void)summary_malformed(p->err);
        return NULL;
    }
    void *items = arena_calloc(p->memory, *count, item_size);
    if (!items) account_explain(p->memory->account, p->err);
    return items;
}

static bool parse_sources(root_parser *p) {
    summary *s = p->out;
    s->sources = ARENA_ARRAY(p->memory, source, count_messages(p->root, SUMMARY_SOURCE));
    if (!s->sources) return account_fail(p->memory->account, p->err);
    value_walk walk = value_walk_field(p->root, SUMMARY_SOURCE);
    for (slice encoded; value_next_message(&walk, &encoded);) source_init(&s->sources[s->source_count++], encoded);
    if (walk.reader.broken || s->source_count == 0) return summary_malformed(p->err);
    return true;
}

/* Reads a number that must be below `count`. If it is not, the reader is broken and the result is 0. */
static size_t read_index(pb_reader *r, size_t count) {
    uint64_t index = pb_read_varint(r);
    if (index >= count) pb_break(r);
    return r->broken ? 0 : index;
}

static bool parse_keys(root_parser *p) {
    summary *s = p->out;
    pb_reader r;
    s->keys = open_list(p, SUMMARY_KEYS, sizeof *s->keys, &r, &s->key_count);
    if (!s->keys) return false;
    size_t columns = 0;
    for (summary_key *k = s->keys; k < s->keys + s->key_count; k++) {
        slice name = pb_read_bytes(&r);
        k->key = (attribute_key){name, (uint8_t)convention_of_key(name)};
        k->stored = (unsigned)read_index(&r, STORED_ANYWHERE + 1);
        columns += (size_t)__builtin_popcount(k->stored & ~STORED_IN_OVERFLOW);
    }
    if (r.broken || columns > ATTRIBUTE_COLUMNS_MAX) return summary_malformed(p->err);
    return true;
}

static void parse_log_group(pb_reader *r, summary_group *group) {
    group->traits = read_index(r, SEVERITY_MAX + 1);
    group->group_key.severity = (uint8_t)group->traits;
}

static void parse_span_group(pb_reader *r, summary_group *group) {
    group->traits = read_index(r, (MARKS_ALL + 1) << TRAIT_MARKS_SHIFT);
    group->name = pb_read_bytes(r);
    group->entry = pb_read_bytes(r);
    if (group->traits & TRAIT_NAME_FOLDED) group->name = SLICE(SCAN_OTHER);
    if (group->traits & TRAIT_ENTRY_FOLDED) group->entry = SLICE(SCAN_OTHER);
    group->group_key.kind = group->traits & TRAIT_KIND_MASK;
    group->group_key.status_code = group->traits >> TRAIT_STATUS_SHIFT & TRAIT_STATUS_MASK;
    group->group_key.failed = (group->traits & TRAIT_FAILED) != 0;
    group->group_key.marks = group->traits >> TRAIT_MARKS_SHIFT & MARKS_ALL;
    group->group_key.text = &group->name;
    group->group_key.entry = group->traits & TRAIT_ENTRY ? &group->entry : NULL;
}

static bool parse_groups(root_parser *p, signal_kind signal) {
    summary *s = p->out;
    pb_reader r;
    s->groups = open_list(p, SUMMARY_GROUPS, sizeof *s->groups, &r, &s->group_count);
    if (!s->groups) return false;
    for (summary_group *group = s->groups; group < s->groups + s->group_count; group++) {
        group->group_key.source = &s->sources[read_index(&r, s->source_count)];
        switch (signal) {
        case SIGNAL_SPANS: parse_span_group(&r, group); break;
        case SIGNAL_LOGS: parse_log_group(&r, group); break;
        case SIGNAL_METRICS: UNREACHABLE();
        }
    }
    if (r.broken) return summary_malformed(p->err);
    return true;
}

static bool parse_streams(root_parser *p) {
    summary *s = p->out;
    metric *metrics = ARENA_ARRAY(p->memory, metric, count_messages(p->root, SUMMARY_METRIC));
    if (!metrics) return account_fail(p->memory->account, p->err);
    size_t metric_count = 0;
    value_walk walk = value_walk_field(p->root, SUMMARY_METRIC);
    for (slice encoded; value_next_message(&walk, &encoded);) metric_init(&metrics[metric_count++], encoded);

    pb_reader r;
    s->streams = open_list(p, SUMMARY_STREAMS, sizeof *s->streams, &r, &s->stream_count);
    if (!s->streams) return false;
    for (summary_stream *stream = s->streams; stream < s->streams + s->stream_count; stream++) {
        stream->source = &s->sources[read_index(&r, s->source_count)];
        stream->metric = &metrics[read_index(&r, metric_count)];
        stream->series_count = read_index(&r, UINT32_MAX);
        stream->points = read_index(&r, UINT32_MAX);
    }
    if (r.broken) return summary_malformed(p->err);
    return true;
}

static bool parse_families(root_parser *p) {
    summary *s = p->out;
    pb_reader r;
    s->families = open_list(p, SUMMARY_FAMILIES, sizeof *s->families, &r, &s->family_count);
    if (!s->families) return false;
    uint64_t stream = 0, row = 0;
    for (summary_family *f = s->families; f < s->families + s->family_count; f++) {
        *f = (summary_family){.streams = &s->streams[stream], .first_series = s->series_count, .first_row = row};
        f->stream_count = read_index(&r, s->stream_count - stream + 1);
        if (f->stream_count == 0) return summary_malformed(p->err);
        for (size_t i = 0; i < f->stream_count; i++) {
            f->series_count += f->streams[i].series_count;
            f->rows += f->streams[i].points;
        }
        f->series = extent_read(&r);
        f->levels = pb_read_bytes(&r);
        stream += f->stream_count;
        row += f->rows;
        s->series_count += f->series_count;
    }
    if (r.broken) return summary_malformed(p->err);
    return true;
}

bool summary_open(summary *out, container_reader *file, const segment *from, arena *memory, error *err) {
    root_parser p = {.out = out, .memory = memory, .err = err};
    if (!container_open(file, from, SEGMENT_FILE_SUMMARY, SUMMARY_FORMAT, memory, &p.root, err)) return false;
    *out = (summary){.root = p.root};
    pb_reader r = pb_open(p.root);
    for (pb_field f; pb_next(&r, &f);) {
        switch (f.tag) {
        case PB_VARINT(SUMMARY_COLUMNS): out->columns = f.number & COLUMNS_ALL; break;
        case PB_VARINT(SUMMARY_MORE_KEYS): out->more_keys = f.number; break;
        case PB_LEN(SUMMARY_LEVELS): out->levels = f.bytes; break;
        case PB_VARINT(SUMMARY_APDEX): out->apdex_ns = (int64_t)f.number; break;
        case PB_LEN(SUMMARY_EXCEPTIONS): out->exceptions = f.bytes; break;
        case PB_LEN(SUMMARY_ISSUES): out->issues = f.bytes; break;
        case PB_VARINT(SUMMARY_EXCEPTIONS_CUT): out->exceptions_cut = f.number; break;
        case PB_VARINT(SUMMARY_FINGERPRINT_VERSION): out->fingerprint_version = f.number; break;
        case PB_LEN(SUMMARY_ROW_GROUPS): out->row_groups = f.bytes; break;
        default: break;
        }
    }
    if (!parse_sources(&p)) return false;
    switch (from->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return parse_keys(&p);
    case SIGNAL_METRICS: return parse_streams(&p) && parse_families(&p);
    }
    UNREACHABLE();
}

bool summary_parse_groups(summary *s, signal_kind signal, arena *memory, error *err) {
    if (s->groups) return true;
    if (parse_groups(&(root_parser){.out = s, .root = s->root, .memory = memory, .err = err}, signal)) return true;
    s->groups = NULL;
    s->group_count = 0;
    return false;
}

const summary_key *summary_find_key(const summary *s, slice name) {
    static const summary_key unlisted = {.stored = STORED_IN_OVERFLOW};
    for (size_t i = 0; i < s->key_count; i++) {
        if (slice_equal(s->keys[i].key.name, name)) return &s->keys[i];
    }
    return s->more_keys ? &unlisted : NULL;
}

static bool parse_dimension(const summary *s, slice part, const attribute_key *key, arena *memory,
                            summary_dimension *out, error *err) {
    attribute *values = ARENA_ARRAY(memory, attribute, DIMENSION_UNKNOWN);
    if (!values) return account_fail(memory->account, err);
    size_t count = 1;
    value_walk walk = value_walk_field(slice_tail(part, s->group_count), 1);
    while (count < DIMENSION_UNKNOWN && value_next_item(&walk, &values[count].value)) values[count++].key = key;
    if (part.len < s->group_count) return summary_malformed(err);
    *out = (summary_dimension){(const uint8_t *)part.ptr, values};
    for (size_t i = 0; i < s->group_count; i++) {
        if (out->codes[i] >= count && out->codes[i] != DIMENSION_UNKNOWN) return summary_malformed(err);
    }
    return true;
}

static bool find_dimension(const summary *s, const summary_key *key, extent *where) {
    value_walk dimensions = value_walk_field(s->root, SUMMARY_DIMENSION);
    for (slice listed; key->key.name.ptr && value_next_message(&dimensions, &listed);) {
        pb_reader r = pb_open(listed);
        if (!slice_equal(pb_read_bytes(&r), key->key.name)) continue;
        *where = extent_read(&r);
        return true;
    }
    return false;
}

bool summary_has_dimension(const summary *s, const summary_key *key) { return find_dimension(s, key, &(extent){0}); }

bool summary_read_dimension(const summary *s, container_reader *file, const summary_key *key, arena *memory,
                            summary_dimension *out, error *err) {
    assert(s->groups);
    *out = (summary_dimension){0};
    extent where;
    if (!find_dimension(s, key, &where)) return true;
    slice part;
    return container_read_part(file, where, memory, &part, err) &&
           parse_dimension(s, part, &key->key, memory, out, err);
}
