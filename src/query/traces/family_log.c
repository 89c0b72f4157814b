#include "query/traces/family_log.h"

#include "base/pb.h"

/* ---- Records. Each is this header and two varints: the duration, and the weight with WEIGHT_OF_ONE as 0. ---- */

typedef struct {
    uint8_t size; /* The bytes of the whole record. */
    uint8_t member, flags, traits;
    uint16_t class, service;
    uint64_t family;
} member_header;

bool family_log_write(partitions *log, const query *q, unsigned worker, family_member member, const call_span *span,
                      error *err) {
    char bytes[sizeof(member_header) + 2 * (size_t)PB_VARINT_MAX_BYTES];
    size_t size = sizeof(member_header);
    size += pb_encode_varint(bytes + size, (uint64_t)span->duration_ns);
    size += pb_encode_varint(bytes + size, span->weight ^ WEIGHT_OF_ONE);
    member_header header = {.size = (uint8_t)size,
                            .member = (uint8_t)member,
                            .flags = span->flags,
                            .traits = span->class.traits,
                            .class = span->class.number,
                            .service = span->class.service,
                            .family = member == MEMBER_PARENT ? span->hash : span->parent};
    memcpy(bytes, &header, sizeof header);

    partition_writer *writer = partitions_writer(log, worker);
    if (!writer) return query_no_memory(q, err);
    bool ok = partitions_write(writer, partition_of_hash(header.family), (slice){bytes, size}, err);
    if (LIKELY(partitions_end(log) == PARTITION_COUNT)) return ok;
    /* Another pass might be given other blocks, and so other orphans. The caller must start again instead. */
    if (q->memory) q->memory->too_large = true;
    return query_no_memory(q, err);
}

typedef struct {
    const query *query;
    bool of_orphans;
    family_visitor *visit;
    void *context;
} log_reader;

static bool take_records(void *context, slice *bytes, error *err) {
    const log_reader *r = context;
    while (bytes->len >= sizeof(member_header)) {
        member_header header;
        memcpy(&header, bytes->ptr, sizeof header);
        if (header.size < sizeof header) return error_fail(err, ERR_CORRUPT, "a temporary file is damaged");
        if (header.size > bytes->len) break;
        pb_reader rest = pb_open((slice){bytes->ptr + sizeof header, header.size - sizeof header});
        *bytes = slice_tail(*bytes, header.size);
        if ((header.member == MEMBER_ORPHAN) != r->of_orphans) continue;

        int64_t duration_ns = (int64_t)pb_read_varint(&rest);
        uint64_t weight = pb_read_varint(&rest) ^ WEIGHT_OF_ONE;
        call_span span = {.hash = header.family,
                          .parent = header.family,
                          .duration_ns = duration_ns,
                          .weight = weight,
                          .class = {.number = header.class, .service = header.service, .traits = header.traits},
                          .flags = header.flags};
        if (!r->visit(r->context, header.member, &span)) return query_no_memory(r->query, err);
    }
    return true;
}

bool family_log_read(const partitions *log, const query *q, unsigned partition, bool of_orphans, family_visitor *visit,
                     void *context, error *err) {
    log_reader r = {.query = q, .of_orphans = of_orphans, .visit = visit, .context = context};
    return partitions_read(log, partition, take_records, &r, err);
}

/* ---- The join of one partition. Only families are kept, since one parent may have millions of orphans. ---- */

typedef struct {
    bool has_parent;
    span_class parent;
    call_sum own;                     /* The calls that the first scan counted for the parent and any copies of it. */
    uint64_t queries, orphan_queries; /* How many of its selected children call a database. */
} family;

typedef struct {
    uint64_t family, service;
} request_key;

typedef struct {
    table families;
    table requests; /* It has the request_key of each child that counts a request. */
    call_tally *tally;
} partition_join;

static bool add_relative(void *context, family_member member, const call_span *span) {
    partition_join *j = context;
    if (member == MEMBER_CHILD && span->flags & CALL_COUNTS_REQUEST) {
        request_key key = {.family = span->parent, .service = span->class.service};
        return table_upsert(&j->requests, SLICE_OF_OBJECT(key), NULL) != NULL;
    }
    family *f = table_upsert(&j->families, SLICE_OF_OBJECT(span->hash), NULL);
    if (!f) return false;
    if (member == MEMBER_CHILD) {
        f->queries++;
        return true;
    }
    if (!f->has_parent) f->parent = span->class;
    f->has_parent = true;
    if (f->parent.number == span->class.number) call_sum_add(&f->own, call_span_sum(span));
    return true;
}

/* Nested server spans are both the caller's children if each reads its context from the headers. */
static bool is_counted_by_sibling(const partition_join *j, const call_span *span) {
    request_key key = {.family = span->parent, .service = span->class.service};
    return call_span_is_nested(span) && table_find(&j->requests, SLICE_OF_OBJECT(key));
}

static bool add_orphan(void *context, family_member member, const call_span *span) {
    (void)member;
    partition_join *j = context;
    family *f = table_find(&j->families, SLICE_OF_OBJECT(span->parent));
    if (!f || !f->has_parent) return true;
    if (span->class.traits & CLASS_QUERIES) f->orphan_queries++;
    if (call_span_crosses(span, f->parent) && !is_counted_by_sibling(j, span))
        call_tally_add_child(j->tally, span, f->parent);
    return true;
}

/* If some of a wrapper's queries were no orphans, those have withdrawn its call already. */
static void withdraw_wrappers(const partition_join *j) {
    for (size_t i = 0; i < table_count(&j->families); i++) {
        const family *f = table_at(&j->families, i);
        if (f->parent.traits & CLASS_QUERIES && f->orphan_queries > 0 && f->queries <= f->orphan_queries)
            call_tally_withdraw(j->tally, f->parent, f->own);
    }
}

static bool join_partition(partition_join *j, const partitions *log, const query *q, unsigned partition, error *err) {
    if (!family_log_read(log, q, partition, false, add_relative, j, err)) return false;
    if (table_count(&j->families) == 0) return true;
    if (!family_log_read(log, q, partition, true, add_orphan, j, err)) return false;
    withdraw_wrappers(j);
    return call_tally_ok(j->tally, err);
}

bool family_log_join(const partitions *log, const query *q, call_tally *tally, error *err) {
    bool ok = true;
    for (unsigned partition = 0; ok && partition < PARTITION_COUNT; partition++) {
        partition_join j = {.tally = tally};
        table_init(&j.families, sizeof(family), q->memory);
        table_init(&j.requests, sizeof(uint64_t), q->memory);
        ok = join_partition(&j, log, q, partition, err);
        table_free(&j.families);
        table_free(&j.requests);
    }
    return ok;
}
