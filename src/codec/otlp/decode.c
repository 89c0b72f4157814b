/* Decodes the envelope that all three signals share: resources, which hold scopes, which hold the rows. A first pass
 * finds the scopes and counts their rows, and a second hands each row to spans.c, logs.c or metrics.c. */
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
    {{PB_LEN(1), FIELD_IDENTITY}, {PB_VARINT(2), FIELD_PLAIN}, {PB_LEN(3), FIELD_MESSAGES, .inner = &entity_shape}}};

static const message_shape scope_shape = {
    "a scope",
    {{PB_LEN(1), FIELD_TEXT}, {PB_LEN(2), FIELD_TEXT}, {PB_LEN(3), FIELD_IDENTITY}, {PB_VARINT(4), FIELD_PLAIN}}};

/* A block that holds a merged message, with capacity to spare: copying it for each further part would take memory and
 * time by the square of their number. */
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
} scope_or_resource;

typedef struct {
    hash128 resource_hash; /* The hash of the resource's wire bytes. */
    scope_or_resource resource, scope;
    slice items;
} indexed_scope;

static bool read_head_field(decoder *d, const pb_field *f, scope_or_resource *head) {
    if (f->tag == PB_LEN(GROUP_SCHEMA_URL)) head->schema_url = f->bytes;
    if (f->tag != PB_LEN(GROUP_HEAD)) return true;
    return decoder_merge(d, &head->message, f->bytes);
}

static hash128 hash_head(const scope_or_resource *head) {
    hash128 parts[] = {hash_wide(head->message), hash_wide(head->schema_url)};
    return hash_wide(SLICE_OF_OBJECT(parts));
}

/* The processor cannot guess where the next record starts, and a request is larger than its nearest caches. */
PREFETCHER prefetch_ahead(slice item) {
    for (size_t line = 0; line < 4; line++) __builtin_prefetch(item.ptr + KIB + 64 * line);
}

static bool index_scope(decoder *d, slice message, size_t *count) {
    indexed_scope indexed = {.items = message};
    size_t before = *count;
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag != PB_LEN(GROUP_ITEMS)) {
            if (!read_head_field(d, &f, &indexed.scope)) return false;
        } else if (d->payload->signal != SIGNAL_METRICS) {
            ++*count;
            prefetch_ahead(f.bytes);
        } else if (!decode_metric_count(d, f.bytes, count)) {
            return false;
        }
    }
    if (r.broken) return decoder_malformed(d, "the request");
    if (*count == before) return true;
    if (!BUFFER_PUSH(&d->scopes, indexed)) return decoder_no_scratch(d);
    return true;
}

static bool index_resource(decoder *d, slice message, size_t *count) {
    scope_or_resource resource = {0};
    size_t first = BUFFER_COUNT(&d->scopes, indexed_scope);
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_LEN(GROUP_ITEMS)) {
            if (!index_scope(d, f.bytes, count)) return false;
        } else if (!read_head_field(d, &f, &resource)) {
            return false;
        }
    }
    hash128 hash = hash_head(&resource);
    for (size_t i = first; i < BUFFER_COUNT(&d->scopes, indexed_scope); i++) {
        BUFFER_ITEMS(&d->scopes, indexed_scope)[i].resource = resource;
        BUFFER_ITEMS(&d->scopes, indexed_scope)[i].resource_hash = hash;
    }
    if (r.broken) return decoder_malformed(d, "the request");
    return true;
}

/* Lists the scopes that have rows, and counts those. It skips from length to length, which costs little and lets the
 * batch be one array of the right size. */
static bool index_request(decoder *d, slice request, size_t *count) {
    value_walk resources = value_walk_field(request, REQUEST_RESOURCES);
    for (slice resource; value_next_message(&resources, &resource);) {
        if (!index_resource(d, resource, count)) return false;
        if (*count > LIMIT_ROWS)
            return error_fail(d->err, ERR_LIMIT, "the request has more rows than the limit of %d", LIMIT_ROWS);
    }
    if (resources.reader.broken) return decoder_malformed(d, "the request");
    return true;
}

/* The schema URL is the field after the message's. */
static bool put_head(decoder *d, const scope_or_resource *head, uint32_t number, const message_shape *shape) {
    if (!canonical_message(d, number, head->message, shape)) return false;
    canonical_text(d, number + 1, head->schema_url);
    return true;
}

/* A resource can be far longer on the wire than in canonical form, so its further scopes start from that. */
static scope_or_resource resource_of(const decoder *d, const indexed_scope *indexed) {
    if (!d->source || !hash128_equal(indexed[-1].resource_hash, indexed->resource_hash)) return indexed->resource;
    return (scope_or_resource){d->source->resource,
                               value_field(d->source->encoded, PB_LEN(SOURCE_RESOURCE_SCHEMA_URL)).bytes};
}

static bool choose_source(decoder *d, const indexed_scope *indexed) {
    hash128 key[] = {indexed->resource_hash, hash_head(&indexed->scope)};
    dictionary_entry *entry = dictionary_find(d->known, NULL, SLICE_OF_OBJECT(key));
    if (!entry) return decoder_no_pool_memory(d);
    if (!entry->item) {
        slice encoded;
        scope_or_resource resource = resource_of(d, indexed);
        if (!put_head(d, &resource, SOURCE_RESOURCE, &resource_shape) ||
            !put_head(d, &indexed->scope, SOURCE_SCOPE, &scope_shape) ||
            !canonical_keep(d, &d->known->pool->memory, &encoded))
            return false;
        entry->item = ARENA_NEW(&d->known->pool->memory, source);
        if (!entry->item) return decoder_no_pool_memory(d);
        source_init(entry->item, encoded);
    }
    d->source = entry->item;
    return true;
}

/* A batch's memory was last used before the previous seal, and so is in no cache. */
PREFETCHER prefetch_output(const batch *rows) {
    if (rows->signal == SIGNAL_METRICS || !rows->memory.next) return;
    for (size_t line = 0; line < 2; line++) {
        __builtin_prefetch((const char *)(rows->records + rows->count) + KIB + 64 * line, 1);
        __builtin_prefetch(rows->memory.next + KIB + 64 * line, 1);
    }
}

static bool decode_scope(decoder *d, const indexed_scope *indexed) {
    static bool (*const decode_item[SIGNAL_COUNT])(decoder *, slice) = {
        [SIGNAL_SPANS] = decode_span, [SIGNAL_LOGS] = decode_log, [SIGNAL_METRICS] = decode_metric};
    if (!choose_source(d, indexed)) return false;
    intern_start_scope(d);
    pb_reader r = pb_open(indexed->items);
    for (pb_field f; pb_next(&r, &f);) {
        prefetch_output(d->rows);
        if (f.tag == PB_LEN(GROUP_ITEMS) && !decode_item[d->payload->signal](d, f.bytes)) return false;
    }
    return true;
}

static bool decode_request(decoder *d, slice request) {
    size_t count = 0;
    if (!decoder_precheck(d, request) || !index_request(d, request, &count)) return false;
    if (count == 0) return true;

    batch *rows = d->rows;
    bool points = rows->signal == SIGNAL_METRICS;
    rows->records = arena_alloc(&rows->memory, count * (points ? sizeof(point) : sizeof(record)));
    if (!rows->records) return decoder_no_rows_memory(d);
    if (!points && !intern_init(d, request.len)) return false;
    decoder_start_replay(d);

    rows->shared = pool_retain(d->known->pool);
    size_t shared_before = rows->shared->memory.size;
    for (size_t i = 0; i < BUFFER_COUNT(&d->scopes, indexed_scope); i++) {
        if (!decode_scope(d, &BUFFER_ITEMS(&d->scopes, indexed_scope)[i])) return false;
    }
    /* The first pass counted the rows that the second has now kept or refused, and sized the array by that. */
    assert(d->ordinal == count && rows->count + d->result->refused_total == count);
    rows->shared_bytes = rows->shared->memory.size - shared_before;
    d->result->refused_rows = buffer_slice(&d->refused);
    if (!arena_keep(&rows->memory, &d->result->refused_rows)) return decoder_no_rows_memory(d);
    return true;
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
                            otlp_result *result, bool *has_fragments, error *err) {
    if (request.len > MESSAGE_MAX_BYTES) return error_fail(err, ERR_LIMIT, "the request is larger than 1GB");
    batch *rows = batch_create(payload->signal, payload->project, options->row_memory, options->deadline_ns, err);
    if (!rows) return false;
    decoder d = {.payload = payload, .options = options, .result = result, .err = err, .rows = rows};
    buffer *buffers[] = {&d.refused, &d.attributes, &d.pairs, &d.encoded, &d.scopes, &d.counts, &d.bounds};
    for (size_t i = 0; i < COUNT(buffers); i++) buffers[i]->account = scratch;
    d.scratch.account = scratch;
    d.outer_line.fields = d.inner_line.fields = fields_charging(scratch);
    table_init(&d.merges, sizeof(merge_block), scratch);
    d.report = (series_report){
        .project = payload->project, .now_ns = payload->received_ns, .deadline_ns = options->deadline_ns};
    d.report_key = options->series_limit ? series_report_key(&d.report) : 0;
    d.known = dictionary_acquire(options, payload->signal);

    bool ok;
    if (d.known) {
        size_t known_before = d.known->pool->account.held;
        ok = decode_request(&d, request);
        if (!ok && err->kind == ERR_BUSY) check_could_fit(&d, known_before);
    } else {
        ok = error_no_memory(err);
    }
    *has_fragments = ok && payload->signal == SIGNAL_LOGS && d.ordinal > 1 && fragments_were_seen(&d);

    dictionary_release(d.known, options, payload->signal, ok);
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
    bool has_fragments = false;
    ok = ok && decode_protobuf(payload, options, request, scratch, result, &has_fragments, err);
    /* Fragments are rare, so it is cheaper to decode their request twice than to search every request for them. */
    if (has_fragments && options->joined && fragments_join(request, scratch, options->joined)) {
        batch_release(result->rows);
        *result = (otlp_result){0};
        ok = decode_protobuf(payload, options, buffer_slice(options->joined), scratch, result, &has_fragments, err);
    } else if (has_fragments && options->joined) {
        buffer_free(options->joined);
    }

    buffer_free(&inflated);
    buffer_free(&rewritten);
    return ok;
}
