/* The envelope that all three signals share: resources, which hold scopes, which hold the rows. */
#include "codec/otlp/canonical.h"
#include "codec/otlp/fragments.h"
#include "codec/otlp/inflate.h"
#include "codec/otlp/intern.h"
#include "codec/otlp/json.h"
#include "model/limits.h"

/* Values hold 32-bit sizes, and repairing text can make it three times as long. */
#define MESSAGE_MAX_BYTES GIB

static const message_shape entity_shape = {
    "an entity",
    {{PB_LEN(1), FIELD_TEXT}, {PB_LEN(2), FIELD_TEXT}, {PB_LEN(3), FIELD_TEXTS}, {PB_LEN(4), FIELD_TEXTS}}};

static const message_shape resource_shape = {
    "a resource",
    {{PB_LEN(1), FIELD_IDENTITY}, {PB_VARINT(2), FIELD_PLAIN}, {PB_LEN(3), FIELD_MESSAGES, &entity_shape}}};

static const message_shape scope_shape = {
    "a scope",
    {{PB_LEN(1), FIELD_TEXT}, {PB_LEN(2), FIELD_TEXT}, {PB_LEN(3), FIELD_IDENTITY}, {PB_VARINT(4), FIELD_PLAIN}}};

/* A block that holds a merged message, with room to spare: copying it for each further part would take memory and time
 * by the square of their number. */
typedef struct {
    size_t used, capacity;
} merge_block;

bool decoder_merge(decoder *d, slice *message, slice more) {
    if (LIKELY(message->len == 0)) {
        *message = more;
        return true;
    }
    if (more.len == 0) return true;
    size_t size = message->len + more.len;
    merge_block *block = table_find(&d->merges, SLICE_OF_OBJECT(message->ptr));
    if (!block || block->used != message->len || block->capacity < size) {
        size_t capacity = size + message->len;
        if (d->scratch.size + capacity > MESSAGE_MAX_BYTES)
            return error_fail(d->err, ERR_LIMIT, "merging the request's repeated messages takes more than 1GB");
        char *copy = arena_alloc(&d->scratch, capacity);
        block = copy ? table_upsert(&d->merges, SLICE_OF_OBJECT(copy), NULL) : NULL;
        if (!block) return decoder_no_scratch(d);
        block->capacity = capacity;
        message->ptr = memcpy(copy, message->ptr, message->len);
    }
    memcpy((char *)message->ptr + message->len, more.ptr, more.len);
    message->len = block->used = size;
    return true;
}

/* A resource or a scope, which may come after the items that it describes. */
typedef struct {
    slice message, schema_url;
} group_head;

typedef struct {
    hash128 resource_hash; /* Of its wire bytes. */
    group_head resource, scope;
    slice items;
} scope_group;

static bool take_head(decoder *d, const pb_field *f, group_head *head) {
    if (f->tag == PB_LEN(GROUP_SCHEMA_URL)) head->schema_url = f->bytes;
    return f->tag != PB_LEN(GROUP_HEAD) || decoder_merge(d, &head->message, f->bytes);
}

static hash128 hash_head(const group_head *head) {
    hash128 parts[] = {hash_wide(head->message), hash_wide(head->schema_url)};
    return hash_wide(SLICE_OF_OBJECT(parts));
}

/* Where a record ends depends on the one before, and a request is larger than the nearest caches. */
PREFETCHER prefetch_ahead(slice item) {
    for (size_t line = 0; line < 4; line++) __builtin_prefetch(item.ptr + KIB + 64 * line);
}

static bool survey_scope(decoder *d, slice message, size_t *count) {
    scope_group group = {.items = message};
    size_t before = *count;
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag != PB_LEN(GROUP_ITEMS)) {
            if (!take_head(d, &f, &group.scope)) return false;
        } else if (d->payload->signal != SIGNAL_METRICS) {
            ++*count;
            prefetch_ahead(f.bytes);
        } else if (!decode_metric_count(d, f.bytes, count)) {
            return false;
        }
    }
    if (r.broken) return decoder_malformed(d, "the request");
    return *count == before || BUFFER_PUSH(&d->groups, group) || decoder_no_scratch(d);
}

static bool survey_resource(decoder *d, slice message, size_t *count) {
    group_head resource = {0};
    size_t first = BUFFER_COUNT(&d->groups, scope_group);
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (!(f.tag == PB_LEN(GROUP_ITEMS) ? survey_scope(d, f.bytes, count) : take_head(d, &f, &resource)))
            return false;
    }
    hash128 hash = hash_head(&resource);
    for (size_t i = first; i < BUFFER_COUNT(&d->groups, scope_group); i++) {
        BUFFER_ITEMS(&d->groups, scope_group)[i].resource = resource;
        BUFFER_ITEMS(&d->groups, scope_group)[i].resource_hash = hash;
    }
    return !r.broken || decoder_malformed(d, "the request");
}

/* Lists the scopes that have rows, and counts those. It skips from length to length, which costs little and lets the
 * batch be one array of the right size. */
static bool survey(decoder *d, slice request, size_t *count) {
    value_walk resources = value_walk_field(request, REQUEST_RESOURCES);
    for (slice resource; value_next_message(&resources, &resource);) {
        if (!survey_resource(d, resource, count)) return false;
        if (*count > LIMIT_ROWS)
            return error_fail(d->err, ERR_LIMIT, "the request has more rows than the limit of %d", LIMIT_ROWS);
    }
    return !resources.reader.broken || decoder_malformed(d, "the request");
}

/* The schema URL is the field after the message's. */
static bool put_head(decoder *d, const group_head *head, uint32_t number, const message_shape *shape) {
    if (!canonical_message(d, number, head->message, shape)) return false;
    canonical_text(d, number + 1, head->schema_url);
    return true;
}

/* A resource can be far longer on the wire than in canonical form, so its further scopes start from that. */
static group_head resource_of(const decoder *d, const scope_group *group) {
    if (!d->source || !hash128_equal(group[-1].resource_hash, group->resource_hash)) return group->resource;
    return (group_head){d->source->resource, value_field(d->source->encoded, PB_LEN(SOURCE_RESOURCE_SCHEMA_URL)).bytes};
}

static bool choose_source(decoder *d, const scope_group *group) {
    hash128 key[] = {group->resource_hash, hash_head(&group->scope)};
    dictionary_entry *entry = dictionary_find(d->known, NULL, SLICE_OF_OBJECT(key));
    if (!entry) return decoder_no_pool_memory(d);
    if (!entry->item) {
        slice encoded;
        group_head resource = resource_of(d, group);
        if (!put_head(d, &resource, SOURCE_RESOURCE, &resource_shape) ||
            !put_head(d, &group->scope, SOURCE_SCOPE, &scope_shape) ||
            !canonical_keep(d, &d->known->pool->memory, &encoded))
            return false;
        entry->item = ARENA_NEW(&d->known->pool->memory, source);
        if (!entry->item) return decoder_no_pool_memory(d);
        source_init(entry->item, encoded);
    }
    d->source = entry->item;
    return true;
}

/* A batch's memory was last used a seal ago. */
PREFETCHER prefetch_room(const batch *rows) {
    if (rows->signal == SIGNAL_METRICS || !rows->memory.next) return;
    for (size_t line = 0; line < 2; line++) {
        __builtin_prefetch((const char *)(rows->records + rows->count) + KIB + 64 * line, 1);
        __builtin_prefetch(rows->memory.next + KIB + 64 * line, 1);
    }
}

static bool decode_scope(decoder *d, const scope_group *group) {
    static bool (*const decode_item[SIGNAL_COUNT])(decoder *, slice) = {decode_span, decode_log, decode_metric};
    if (!choose_source(d, group)) return false;
    intern_start_scope(d);
    pb_reader r = pb_open(group->items);
    for (pb_field f; pb_next(&r, &f);) {
        prefetch_room(d->rows);
        if (f.tag == PB_LEN(GROUP_ITEMS) && !decode_item[d->payload->signal](d, f.bytes)) return false;
    }
    return true;
}

static bool decode_request(decoder *d, slice request) {
    size_t count = 0;
    if (!decoder_screen(d, request) || !survey(d, request, &count)) return false;
    if (count == 0) return true;

    batch *rows = d->rows;
    bool points = rows->signal == SIGNAL_METRICS;
    rows->records = arena_alloc(&rows->memory, count * (points ? sizeof(point) : sizeof(record)));
    if (!rows->records) return decoder_no_rows_memory(d);
    if (!points && !intern_init(d, request.len)) return false;
    decoder_start_replay(d);

    rows->shared = pool_retain(d->known->pool);
    size_t shared_before = rows->shared->memory.size;
    for (size_t i = 0; i < BUFFER_COUNT(&d->groups, scope_group); i++) {
        if (!decode_scope(d, &BUFFER_ITEMS(&d->groups, scope_group)[i])) return false;
    }
    rows->shared_bytes = rows->shared->memory.size - shared_before;
    d->result->refused_rows = buffer_slice(&d->refused);
    return arena_keep(&rows->memory, &d->result->refused_rows) || decoder_no_rows_memory(d);
}

/* The batch and the pool draw on one budget. A request that needs more than that for the two is not worth a retry. */
static void check_could_fit(decoder *d, size_t known_before) {
    account *rows = &d->rows->account;
    const account *known = &d->known->pool->account;
    if (!rows->from || known->held + known->refused + rows->refused <= known_before + account_room(rows)) return;
    rows->too_large = true;
    account_explain(rows, d->err);
}

static bool decode_protobuf(const otlp_payload *payload, const otlp_options *options, slice request, account *scratch,
                            otlp_result *result, bool *has_pieces, error *err) {
    if (request.len > MESSAGE_MAX_BYTES) return error_fail(err, ERR_LIMIT, "the request is larger than 1GB");
    batch *rows = batch_create(payload->signal, payload->project, options->row_memory, options->deadline_ns, err);
    if (!rows) return false;
    decoder d = {.payload = payload, .options = options, .result = result, .err = err, .rows = rows};
    buffer *buffers[] = {&d.refused, &d.attributes, &d.pairs, &d.encoded, &d.groups, &d.counts, &d.bounds};
    for (size_t i = 0; i < COUNT(buffers); i++) buffers[i]->account = scratch;
    d.scratch.account = scratch;
    d.outer_line.fields = d.inner_line.fields = fields_charging(scratch);
    table_init(&d.merges, sizeof(merge_block), scratch);
    d.report = (series_report){payload->project, payload->received_ns, options->deadline_ns};
    d.report_stamp = options->series_limit ? series_report_stamp(&d.report) : 0;
    d.known = dictionary_take(options, payload->signal);

    size_t known_before = d.known ? d.known->pool->account.held : 0;
    bool ok = d.known ? decode_request(&d, request) : error_no_memory(err);
    if (!ok && d.known && err->kind == ERR_BUSY) check_could_fit(&d, known_before);
    *has_pieces = ok && payload->signal == SIGNAL_LOGS && d.ordinal > 1 && pieces_were_met(&d);

    dictionary_put_back(d.known, options, payload->signal, ok);
    for (size_t i = 0; i < COUNT(buffers); i++) buffer_free(buffers[i]);
    arena_free(&d.scratch);
    log_builder_free(&d.outer_line);
    log_builder_free(&d.inner_line);
    table_free(&d.merges);
    if (ok) {
        result->rows = rows;
    } else {
        batch_release(rows);
    }
    return ok;
}

bool otlp_decode(const otlp_payload *payload, const otlp_options *options, otlp_result *result, error *err) {
    *result = (otlp_result){0};
    account own = {.from = options->scratch_memory, .deadline_ns = options->deadline_ns};
    account *scratch = own.from ? &own : NULL;
    buffer inflated = {.account = scratch}, rewritten = {.account = scratch};
    slice request = payload->body;
    bool ok = true;

    if (payload->compression != OTLP_PLAIN) {
        ok = otlp_inflate(payload->compression, request, options->max_inflated_bytes, &inflated, err);
        request = buffer_slice(&inflated);
    } else if (request.len > options->max_inflated_bytes) {
        ok = error_fail(err, ERR_LIMIT, "the request is larger than the limit of %zu bytes",
                        options->max_inflated_bytes);
    }
    if (ok && payload->format == OTLP_JSON) {
        ok = otlp_json_to_protobuf(payload->signal, request, &rewritten, err);
        request = buffer_slice(&rewritten);
        buffer_free(&inflated);
    }
    bool has_pieces = false;
    ok = ok && decode_protobuf(payload, options, request, scratch, result, &has_pieces, err);
    /* Pieces are rare, so it is cheaper to decode their request twice than to search every request for them. */
    if (has_pieces && options->joined && pieces_join(request, scratch, options->joined)) {
        batch_release(result->rows);
        *result = (otlp_result){0};
        ok = decode_protobuf(payload, options, buffer_slice(options->joined), scratch, result, &has_pieces, err);
    } else if (has_pieces && options->joined) {
        buffer_free(options->joined);
    }

    buffer_free(&inflated);
    buffer_free(&rewritten);
    return ok;
}
