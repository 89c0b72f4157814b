#include "store/segment/write/exception_writer.h"

#include "model/exceptions/masked_message.h"

#define PART_BYTES (256 * KIB)
#define GROUPS_MAX 16384

typedef struct {
    int64_t first_ns, last_ns;
} group_ends;

static void note_group(occurrence_writer *w, const exception *e) {
    if (w->groups_lost) return;
    if (table_count(&w->groups) == 0) table_init(&w->groups, sizeof(group_ends), NULL);
    bool added;
    group_ends *ends = table_upsert(&w->groups, SLICE_OF_OBJECT(e->group), &added);
    w->groups_lost = !ends || table_count(&w->groups) > GROUPS_MAX;
    if (ends)
        *ends = (group_ends){added ? e->time_ns : MIN(ends->first_ns, e->time_ns), MAX(ends->last_ns, e->time_ns)};
}

static void write_groups(occurrence_writer *w) {
    for (size_t i = 0; i < table_count(&w->groups); i++) {
        const group_ends *ends = table_at(&w->groups, i);
        buffer_append(&w->part, table_key(&w->groups, ends));
        pb_write_varint(&w->part, (uint64_t)ends->first_ns);
        pb_write_varint(&w->part, (uint64_t)(ends->last_ns - ends->first_ns));
    }
    buffer_clear(&w->scratch);
    extent_write(&w->scratch, container_flush_part(&w->draft->summary, &w->part));
    pb_put_bytes(&w->draft->root, SUMMARY_EXCEPTION_GROUPS, buffer_slice(&w->scratch));
}

static void flush(occurrence_writer *w) {
    if (w->part.len == 0) return;
    segment_facts *facts = &w->draft->segment->facts;
    facts->exceptions_min_ns = w->parts.len ? MIN(facts->exceptions_min_ns, w->min_ns) : w->min_ns;
    facts->exceptions_max_ns = MAX(facts->exceptions_max_ns, w->max_ns);
    pb_write_varint(&w->parts, (uint64_t)w->min_ns);
    pb_write_varint(&w->parts, (uint64_t)w->max_ns);
    extent_write(&w->parts, container_flush_part(&w->draft->summary, &w->part));
    w->max_ns = w->previous_ns = 0;
}

void occurrences_put(occurrence_writer *w, const exception *e, uint32_t source_number) {
    note_group(w, e);
    w->min_ns = w->part.len ? MIN(w->min_ns, e->time_ns) : e->time_ns;
    w->max_ns = MAX(w->max_ns, e->time_ns);
    pb_write_varint(&w->part, pb_zigzag(e->time_ns - w->previous_ns));
    w->previous_ns = e->time_ns;
    BUFFER_PUSH(&w->part, e->occurrence);
    pb_write_varint(&w->part, source_number);
    BUFFER_PUSH(&w->part, e->group);
    pb_write_bytes(&w->part, e->type);
    pb_write_bytes(&w->part, segment_has_rows(w->draft->segment) ? e->message : masked_message_encode(e, &w->scratch));
    char room[EXCEPTION_PARTICULARS_BYTES];
    pb_write_bytes(&w->part, exception_encode_particulars(e, room));
    w->draft->segment->facts.exceptions++;
    if (w->part.len >= PART_BYTES) flush(w);
}

void occurrences_add(occurrence_writer *w, const record *row, uint32_t source_number) {
    exception_walk walk = exception_walk_record(row, w->draft->segment->signal);
    for (exception e; exception_next(&walk, &e);) {
        w->cut |= e.type.len > EXCEPTION_TEXT_MAX || e.message.len > EXCEPTION_TEXT_MAX;
        exception_identify(&walk, &e, &w->scratch);
        occurrences_put(w, &e, source_number);
    }
}

void occurrences_finish(occurrence_writer *w) {
    flush(w);
    buffer *root = &w->draft->root;
    pb_put_bytes(root, SUMMARY_EXCEPTIONS, buffer_slice(&w->parts));
    pb_put_varint(root, SUMMARY_EXCEPTIONS_CUT, w->cut);
    pb_put_varint(root, SUMMARY_FINGERPRINT_VERSION, FINGERPRINT_VERSION);
    if (table_count(&w->groups) && !w->groups_lost) write_groups(w);
    table_free(&w->groups);
    root->failed |= w->part.failed || w->parts.failed || w->scratch.failed;
    buffer_free(&w->part);
    buffer_free(&w->parts);
    buffer_free(&w->scratch);
}

bool occurrences_next_part(pb_reader *list, occurrence_part *out) {
    if (!pb_more(list)) return false;
    out->min_ns = (int64_t)pb_read_varint(list);
    out->max_ns = (int64_t)pb_read_varint(list);
    out->where = extent_read(list);
    return true;
}

bool occurrences_next(pb_reader *r, const summary *s, exception *out) {
    if (!pb_more(r)) return false;
    out->time_ns = (int64_t)((uint64_t)out->time_ns + (uint64_t)pb_unzigzag(pb_read_varint(r)));
    out->occurrence = pb_read_fixed(r, 8);
    uint64_t source_number = pb_read_varint(r);
    out->group = pb_read_fixed(r, 8);
    out->type = pb_read_bytes(r);
    masked_message_decode(out, pb_read_bytes(r));
    slice particulars = s->fingerprint_version > 1 ? pb_read_bytes(r) : SLICE("");
    if (!exception_decode_particulars(out, particulars) || source_number >= s->source_count) pb_break(r);
    if (!r->broken) out->source = &s->sources[source_number];
    return !r->broken;
}
