#include "store/segment/write/exception_writer.h"

#include "model/exceptions/masked_message.h"

#define PART_BYTES (256 * KIB)
#define ISSUES_MAX 16384

typedef struct {
    int64_t first_ns, last_ns;
} issue_times;

static void update_issue(exception_writer *w, const exception *e) {
    if (w->issues_unlisted) return;
    if (table_count(&w->issues) == 0) table_init(&w->issues, sizeof(issue_times), NULL);
    bool added;
    issue_times *times = table_upsert(&w->issues, SLICE_OF_OBJECT(e->fingerprint), &added);
    w->issues_unlisted = !times || table_count(&w->issues) > ISSUES_MAX;
    if (times)
        *times = (issue_times){added ? e->time_ns : MIN(times->first_ns, e->time_ns), MAX(times->last_ns, e->time_ns)};
}

static void write_issues(exception_writer *w) {
    for (size_t i = 0; i < table_count(&w->issues); i++) {
        const issue_times *times = table_at(&w->issues, i);
        buffer_append(&w->part, table_key(&w->issues, times));
        pb_write_varint(&w->part, (uint64_t)times->first_ns);
        pb_write_varint(&w->part, (uint64_t)(times->last_ns - times->first_ns));
    }
    buffer_clear(&w->scratch);
    extent_write(&w->scratch, container_flush_part(&w->summary->file, &w->part));
    pb_put_bytes(&w->summary->root, SUMMARY_ISSUES, buffer_slice(&w->scratch));
}

static void flush_part(exception_writer *w) {
    if (w->part.len == 0) return;
    assert(w->part.failed || w->min_ns <= w->max_ns);
    segment_facts *facts = &w->summary->segment->facts;
    facts->exceptions_min_ns = w->parts.len ? MIN(facts->exceptions_min_ns, w->min_ns) : w->min_ns;
    facts->exceptions_max_ns = MAX(facts->exceptions_max_ns, w->max_ns);
    pb_write_varint(&w->parts, (uint64_t)w->min_ns);
    pb_write_varint(&w->parts, (uint64_t)w->max_ns);
    extent_write(&w->parts, container_flush_part(&w->summary->file, &w->part));
    w->max_ns = w->previous_ns = 0;
}

void exception_writer_add(exception_writer *w, const exception *e, uint32_t source_number) {
    update_issue(w, e);
    w->min_ns = w->part.len ? MIN(w->min_ns, e->time_ns) : e->time_ns;
    w->max_ns = MAX(w->max_ns, e->time_ns);
    pb_write_varint(&w->part, pb_zigzag(e->time_ns - w->previous_ns));
    w->previous_ns = e->time_ns;
    BUFFER_PUSH(&w->part, e->occurrence);
    pb_write_varint(&w->part, source_number);
    BUFFER_PUSH(&w->part, e->fingerprint);
    pb_write_bytes(&w->part, e->type);
    pb_write_bytes(&w->part,
                   segment_has_rows(w->summary->segment) ? e->message : masked_message_encode(e, &w->scratch));
    char particulars[EXCEPTION_PARTICULARS_BYTES];
    pb_write_bytes(&w->part, exception_encode_particulars(e, particulars));
    w->summary->segment->facts.exceptions++;
    if (w->part.len >= PART_BYTES) flush_part(w);
}

void exception_writer_add_record(exception_writer *w, const record *row, uint32_t source_number) {
    exception_walk walk = exception_walk_record(row, w->summary->segment->signal);
    for (exception e; exception_next(&walk, &e);) {
        w->cut |= e.type.len > EXCEPTION_TEXT_MAX || e.message.len > EXCEPTION_TEXT_MAX;
        exception_identify(&walk, &e, &w->scratch);
        exception_writer_add(w, &e, source_number);
    }
}

void exception_writer_finish(exception_writer *w) {
    flush_part(w);
    buffer *root = &w->summary->root;
    pb_put_bytes(root, SUMMARY_EXCEPTIONS, buffer_slice(&w->parts));
    pb_put_varint(root, SUMMARY_EXCEPTIONS_CUT, w->cut);
    pb_put_varint(root, SUMMARY_FINGERPRINT_VERSION, FINGERPRINT_VERSION);
    if (table_count(&w->issues) && !w->issues_unlisted) write_issues(w);
    table_free(&w->issues);
    root->failed |= w->part.failed || w->parts.failed || w->scratch.failed;
    buffer_free(&w->part);
    buffer_free(&w->parts);
    buffer_free(&w->scratch);
}
