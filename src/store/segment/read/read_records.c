/* Rebuilds spans and logs from the chunks that DuckDB reads. They point into those chunks, so they last no longer. */
#include "model/conventions.h"
#include "model/filter/key.h"
#include "store/segment/read/reader_internal.h"

typedef struct {
    const attribute_key *key;
    value_type type;
} attribute_column;

/* The columns that a statement selects. In each chunk the fixed ones come first, and then those of attributes. */
typedef struct {
    segment_reader *reader;
    record_request *request;
    column_set columns;
    attribute_column attributes[ATTRIBUTE_COLUMNS_MAX];
    size_t attribute_count;
} projection;

static column_set columns_of_term(const filter_term *term, filter_subject subject) {
    switch (term->field) {
    case TERM_WORDS: return subject == FILTER_EXCEPTIONS ? 0 : COLUMN(NAME) | COLUMN(BODY) | COLUMN(EVENT_NAME);
    case TERM_ANY: return COLUMNS_ALL;
    case TERM_ISSUE: return subject == FILTER_LOGS ? COLUMN(OVERFLOW) | COLUMN(SEVERITY) : COLUMN(NAME) | COLUMN(EXTRA);
    case TERM_TEXT: return COLUMN(NAME) | COLUMN(BODY);
    case TERM_ENDPOINT: return COLUMN(ENTRY);
    case TERM_EVENT: return COLUMN(EVENT_NAME);
    case TERM_TRACE_ID: return COLUMN(TRACE);
    case TERM_SPAN_ID: return COLUMN(SPAN);
    case TERM_PARENT_ID: return COLUMN(PARENT);
    case TERM_KIND: return COLUMN(KIND);
    case TERM_STATUS: return COLUMN(STATUS_CODE) | COLUMN(FAILED);
    case TERM_DURATION: return COLUMN(DURATION);
    case TERM_SEVERITY: return COLUMN(SEVERITY);
    default: return 0;
    }
}

static bool filter_reads_key(const segment_reader *r, const summary_key *key) {
    const filter *f = r->feed.scan->filter;
    for (size_t i = 0; i < f->term_count; i++) {
        if (f->terms[i]->field == TERM_ANY || (r->term_keys[i] && key_is_named(f->terms[i], key->key.name)))
            return true;
        if (f->terms[i]->field == TERM_ISSUE && convention_is_exception(key->key.meaning)) return true;
    }
    return false;
}

/* Chooses the columns, and begins the statement with them. */
static void project(segment_reader *r, projection *p) {
    const summary *s = &r->summary;
    const filter *f = r->feed.scan->filter;
    p->columns = p->request->columns | (s->source_count > 1 ? COLUMN(SOURCE) : 0) |
                 (p->request->all_attributes ? COLUMN(OVERFLOW) : 0);
    for (size_t i = 0; i < f->term_count; i++) {
        p->columns |= columns_of_term(f->terms[i], f->subject);
        if (r->term_keys[i] && r->term_keys[i]->stored & STORED_IN_OVERFLOW) p->columns |= COLUMN(OVERFLOW);
    }
    p->columns &= s->columns;
    row_statement_begin(&r->statement, p->columns);

    for (const summary_key *key = s->keys; key < s->keys + s->key_count; key++) {
        if (!(key->stored & STORED_IN_COLUMNS) || !(p->request->all_attributes || filter_reads_key(r, key))) continue;
        for (size_t t = 0; t < ATTRIBUTE_COLUMN_TYPES; t++) {
            value_type type = attribute_column_types[t];
            if (!(key->stored >> type & 1)) continue;
            p->attributes[p->attribute_count++] = (attribute_column){&key->key, type};
            row_statement_add_attribute(&r->statement, key->key.name, type);
        }
    }
}

/* Points a field of each record at its text. `field` is that pointer's offset in a record. Returns false without
 * memory. */
static bool read_text(arena *memory, ddb_vector v, record *rows, size_t count, size_t field) {
    slice *texts = arena_alloc(memory, count * sizeof *texts);
    for (size_t i = 0; texts && i < count; i++) {
        if (!ddb_is_set(v, i)) continue;
        texts[i] = ddb_get_text(v, i);
        *(const slice **)(void *)((char *)&rows[i] + field) = &texts[i];
    }
    return texts != NULL;
}

#define EACH_SET                                                                                                       \
    for (size_t i = 0; i < count; i++)                                                                                 \
        if (ddb_is_set(v, i))

/* Copies a fixed column into the records. Returns false without memory. */
static bool read_column(segment_reader *r, column_id column, ddb_vector v, record *rows, size_t count) {
    switch (column) {
    case COLUMN_TIME: EACH_SET rows[i].time_ns = DDB_ITEMS(v, int64_t)[i]; break;
    case COLUMN_SOURCE:
        EACH_SET {
            uint32_t number = DDB_ITEMS(v, uint32_t)[i];
            if (number < r->summary.source_count) rows[i].source = &r->summary.sources[number];
        }
        break;
    case COLUMN_TRACE:
        EACH_SET {
            big_endian_store(rows[i].trace.bytes, DDB_ITEMS(v, duckdb_uhugeint)[i].upper ^ UUID_SIGN);
            big_endian_store(rows[i].trace.bytes + 8, DDB_ITEMS(v, duckdb_uhugeint)[i].lower);
        }
        break;
    case COLUMN_SPAN: EACH_SET big_endian_store(rows[i].span.bytes, DDB_ITEMS(v, uint64_t)[i]); break;
    case COLUMN_PARENT: EACH_SET big_endian_store(rows[i].parent.bytes, DDB_ITEMS(v, uint64_t)[i]); break;
    case COLUMN_FLAGS: EACH_SET rows[i].flags = DDB_ITEMS(v, uint32_t)[i]; break;
    case COLUMN_DURATION: EACH_SET rows[i].duration_ns = DDB_ITEMS(v, int64_t)[i]; break;
    case COLUMN_KIND: EACH_SET rows[i].kind = DDB_ITEMS(v, uint8_t)[i] & 7u; break;
    case COLUMN_STATUS_CODE: EACH_SET rows[i].status_code = DDB_ITEMS(v, uint8_t)[i] & 3u; break;
    case COLUMN_FAILED: EACH_SET rows[i].failed = DDB_ITEMS(v, bool)[i]; break;
    case COLUMN_MARKS: EACH_SET rows[i].marks = DDB_ITEMS(v, uint8_t)[i] & (unsigned)MARKS_ALL; break;
    case COLUMN_OBSERVED: EACH_SET rows[i].observed_ns = (int64_t)(DDB_ITEMS(v, uint64_t)[i] + rows[i].time_ns); break;
    case COLUMN_SEVERITY: EACH_SET rows[i].severity = MIN(DDB_ITEMS(v, uint8_t)[i], SEVERITY_MAX); break;
    case COLUMN_SEVERITY_FROM_TEXT: EACH_SET rows[i].severity_from_text = DDB_ITEMS(v, bool)[i]; break;
    case COLUMN_NAME:
    case COLUMN_BODY: return read_text(&r->scratch, v, rows, count, offsetof(record, text));
    case COLUMN_EXTRA: return read_text(&r->scratch, v, rows, count, offsetof(record, extra));
    case COLUMN_ENTRY: return read_text(&r->scratch, v, rows, count, offsetof(record, entry));
    case COLUMN_SEVERITY_TEXT: return read_text(&r->scratch, v, rows, count, offsetof(record, severity_text));
    case COLUMN_EVENT_NAME: return read_text(&r->scratch, v, rows, count, offsetof(record, event_name));
    default: break;
    }
    return true;
}

static value read_value(ddb_vector v, size_t i, value_type type) {
    if (type == VALUE_STRING) return value_of_string(ddb_get_text(v, i));
    return (value){
        .type = type, .size = 0, .integer = type == VALUE_BOOL ? DDB_ITEMS(v, bool)[i] : DDB_ITEMS(v, int64_t)[i]};
}

/* One row's attributes, which the next row's replace. */
typedef struct {
    buffer keys, items, pointers;
} attribute_buffers;

/* Gives row `i` its attributes, from their columns and from `overflow`. Returns false without memory. */
static bool read_attributes(const projection *p, const ddb_vector *columns, slice overflow, size_t i,
                            attribute_buffers *buffers, record *row) {
    size_t others = 0, count = 0;
    value_walk pairs = value_walk_field(overflow, 1);
    for (slice pair; value_next_message(&pairs, &pair);) others++;
    size_t most = p->attribute_count + others;
    if (!buffer_reserve(&buffers->keys, others * sizeof(attribute_key)) ||
        !buffer_reserve(&buffers->items, most * sizeof(attribute)) ||
        !buffer_reserve(&buffers->pointers, most * sizeof(void *)))
        return false;
    attribute *items = BUFFER_ITEMS(&buffers->items, attribute);
    for (size_t k = 0; k < p->attribute_count; k++) {
        if (ddb_is_set(columns[k], i))
            items[count++] = (attribute){p->attributes[k].key, read_value(columns[k], i, p->attributes[k].type)};
    }
    pairs = value_walk_field(overflow, 1);
    for (attribute_key *key = BUFFER_ITEMS(&buffers->keys, attribute_key); others--; key++, count++) {
        value_next_pair(&pairs, &key->name, &items[count].value);
        key->meaning = (uint8_t)convention_of_key(key->name);
        items[count].key = key;
    }
    const attribute **pointers = BUFFER_ITEMS(&buffers->pointers, const attribute *);
    for (size_t k = 0; k < count; k++) pointers[k] = &items[k];
    row->attributes = pointers;
    row->attribute_count = (uint16_t)count;
    return true;
}

static bool visit_rows(const projection *p, const ddb_vector *by_id, const ddb_vector *attributes, record *rows,
                       size_t count, error *err) {
    account *memory = p->reader->scratch.account;
    attribute_buffers buffers = {.keys.account = memory, .items.account = memory, .pointers.account = memory};
    const size_t *numbers = DDB_ITEMS(attributes[p->attribute_count], size_t);
    bool ok = true;
    bool has_overflow = p->columns & COLUMN(OVERFLOW);
    for (size_t i = 0; ok && i < count; i++) {
        ddb_vector overflow = by_id[COLUMN_OVERFLOW];
        slice others = has_overflow && ddb_is_set(overflow, i) ? ddb_get_text(overflow, i) : SLICE("");
        uint64_t seq = p->columns & COLUMN(SEQ) ? DDB_ITEMS(by_id[COLUMN_SEQ], uint64_t)[i] : 0;
        bool has_attributes = p->attribute_count || others.len;
        if (has_attributes && !read_attributes(p, attributes, others, i, &buffers, &rows[i])) {
            ok = account_fail(memory, err);
        } else if (!rows[i].source) {
            ok = error_fail(err, ERR_CORRUPT, "row %zu has an unknown source", numbers[i]);
        } else {
            ok = p->request->visit(p->request, &rows[i], seq, numbers[i], err);
        }
    }
    buffer_free(&buffers.keys);
    buffer_free(&buffers.items);
    buffer_free(&buffers.pointers);
    return ok;
}

static bool visit_chunk(void *context, const ddb_vector *vectors, size_t count, error *err) {
    const projection *p = context;
    segment_reader *r = p->reader;
    arena_reset(&r->scratch);
    record *rows = arena_alloc(&r->scratch, count * sizeof *rows);
    if (!rows) return account_fail(r->scratch.account, err);
    const record blank = {.time_ns = r->segment->facts.min_ns,
                          .source = r->summary.source_count > 1 ? NULL : r->summary.sources};
    for (size_t i = 0; i < count; i++) rows[i] = blank;
    ddb_vector by_id[COLUMN_COUNT] = {0};
    for (column_set left = p->columns; left; vectors++) {
        column_id column = columns_take(&left);
        by_id[column] = *vectors;
        if (!read_column(r, column, *vectors, rows, count)) return account_fail(r->scratch.account, err);
    }
    return visit_rows(p, by_id, vectors, rows, count, err);
}

void record_request_narrow(segment_reader *r, record_request *request, int64_t from_ns, int64_t to_ns) {
    request->condition.account = r->feed.scan->memory;
    buffer_clear(&request->condition);
    pushdown_filter(r, &request->condition);
    row_condition_put_times(&request->condition, r->segment, from_ns, to_ns);
}

bool segment_read_records(segment_reader *r, record_request *request, size_t first, size_t end, error *err) {
    projection p = {.reader = r, .request = request};
    project(r, &p);
    return buffer_ok(&request->condition, err) &&
           reader_run(r, first, end, buffer_slice(&request->condition), visit_chunk, &p, err);
}

bool segment_read_blocks(segment_reader *r, record_request *request, const block_set *blocks, error *err) {
    for (size_t first = 0, end; first < r->index.block_count; first = end + 1) {
        for (end = first; end < r->index.block_count && block_set_has(blocks, end);) end++;
        if (end > first && !segment_read_records(r, request, first * BLOCK_ROWS, end * BLOCK_ROWS, err)) return false;
    }
    return true;
}
