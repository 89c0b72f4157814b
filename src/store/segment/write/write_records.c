/* Writes the rows and the index of a segment of spans or logs. The rows are visited twice, in order of time: once to
 * index them, group them and choose the columns, and once to write them. */
#include <stdlib.h>

#include "model/conventions.h"
#include "store/segment/write/exception_writer.h"
#include "store/segment/write/groups.h"
#include "store/segment/write/index_writer.h"
#include "store/segment/write/keys.h"

/* So many rows stay in the nearest cache while each column is taken from them. */
#define FILL_ROWS 128

typedef struct {
    parquet_table table;
    segment_builder *builder;
    column_set columns;
    key_planner keys;
    dimension_set dimensions;
    grouper groups;
    uint32_t *group_of;    /* The number of each row's group. */
    int64_t *durations_ns; /* Each span's duration. NULL for logs. */
    buffer overflow;       /* The attributes of one row that have no column. */
} record_file_writer;

/* A place past the end gives the last record, so that a prefetch need not check. */
static const record *record_at(const segment_builder *b, size_t i) {
    row_ref ref = b->rows[MIN(i, b->count - 1)];
    return &b->batches[ref.batch]->records[ref.row];
}

/* Each step follows a pointer that the step before has brought in. None branches, since rows differ unpredictably; and
 * none asks for NULL, which would cost a walk of the page tables. */
PREFETCHER prefetch(const segment_builder *b, size_t i) {
    static const attribute none, *const no_attributes[] = {&none};
    const char *far = (const char *)record_at(b, i + 3 * PREFETCH_ROWS);
    __builtin_prefetch(far);
    __builtin_prefetch(far + sizeof(record) - 1);

    const record *middle = record_at(b, i + 2 * PREFETCH_ROWS);
    const record *near = record_at(b, i + PREFETCH_ROWS);
    const attribute *const *list = middle->attribute_count ? middle->attributes : no_attributes;
    const char *text = middle->text ? (const char *)middle->text : far;
    __builtin_prefetch(list);
    __builtin_prefetch(list + middle->attribute_count);
    __builtin_prefetch(text);
    __builtin_prefetch(text + 63);

    list = near->attribute_count ? near->attributes : no_attributes;
    size_t last = near->attribute_count - (near->attribute_count > 0);
#pragma GCC unroll 6
    for (size_t k = 0; k < 6; k++) __builtin_prefetch(list[MIN(k, last)]);
}

/* Returns the optional columns that the row needs. */
static column_set columns_used(const record *row, signal_kind signal) {
    column_set used = (row->flags ? COLUMN(FLAGS) : 0) | (row->extra ? COLUMN(EXTRA) : 0) |
                      (trace_id_is_set(&row->trace) ? COLUMN(TRACE) : 0) |
                      (span_id_is_set(&row->span) ? COLUMN(SPAN) : 0);
    switch (signal) {
    case SIGNAL_SPANS:
        return used | (span_id_is_set(&row->parent) ? COLUMN(PARENT) : 0) | (row->entry ? COLUMN(ENTRY) : 0) |
               (row->status_code ? COLUMN(STATUS_CODE) : 0) | (row->marks ? COLUMN(MARKS) : 0);
    case SIGNAL_LOGS:
        return used | (row->observed_ns ? COLUMN(OBSERVED) : 0) | (row->severity_text ? COLUMN(SEVERITY_TEXT) : 0) |
               (row->severity_from_text ? COLUMN(SEVERITY_FROM_TEXT) : 0) | (row->event_name ? COLUMN(EVENT_NAME) : 0);
    case SIGNAL_METRICS: break;
    }
    __builtin_unreachable(); /* This runs for every row, so it does not check. */
}

/* Counts the uses of the row's keys, and adds its codes to `*codes`. Returns whether the row may report
 * an exception. */
static bool count_keys(record_file_writer *w, const record *row, signal_kind signal, dimension_codes *codes) {
    key_planner *keys = &w->keys;
    bool names_exception = false;
    for (size_t i = 0; i < row->attribute_count; i++) {
        const attribute *a = row->attributes[i];
        key_plan *plan = keys_plan(keys, a->key);
        plan->uses[a->value.type]++;
        *codes |= dimensions_code(&w->dimensions, plan, a);
        names_exception |= convention_is_exception(a->key->meaning);
    }
    if (signal == SIGNAL_LOGS || !row->extra) return names_exception;
    /* An issue is filtered by its event's attributes, so those keys are listed too. */
    value_walk events = value_walk_field(*row->extra, SPAN_EVENTS);
    for (slice event, key; value_next_message(&events, &event);) {
        value_walk pairs = value_walk_field(event, EVENT_ATTRIBUTES);
        for (value v; value_next_pair(&pairs, &key, &v);) keys_find(keys, key);
    }
    return true;
}

/* Takes at most FILL_ROWS rows through the first pass. Their groups are looked up in a loop of their own, by when the
 * memory that grouper_probe asked for has arrived. Returns false without memory. */
static bool analyze_rows(record_file_writer *w, size_t first, size_t count, index_writer *index,
                         exception_writer *exceptions) {
    const segment_builder *b = w->builder;
    group_probe probes[FILL_ROWS];
    bool may_be_exception[FILL_ROWS];
    for (size_t i = 0; i < count; i++) {
        prefetch(b, first + i);
        const record *row = record_at(b, first + i);
        dimension_codes codes = 0;
        may_be_exception[i] = count_keys(w, row, b->segment->signal, &codes);
        probes[i] = grouper_probe(&w->groups, row, codes);
        if (w->durations_ns) w->durations_ns[first + i] = span_duration_ns(row);
        w->columns |= columns_used(row, b->segment->signal);
        index_writer_add(index, row);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t *group = &w->group_of[first + i];
        if (!grouper_find(&w->groups, &probes[i], group)) return false;
        if (may_be_exception[i])
            exception_writer_add_record(exceptions, record_at(b, first + i), grouper_source(&w->groups, *group));
    }
    return true;
}

/* The first pass, which writes the index and lists the exceptions. */
static bool analyze(record_file_writer *w, error *err) {
    segment_builder *b = w->builder;
    index_writer *index = index_writer_create(b->segment->signal);
    if (!index) return error_no_memory(err);
    exception_writer exceptions = {.summary = &b->summary};
    bool ok = true;
    for (size_t i = 0; ok && i < b->count; i += FILL_ROWS)
        ok = analyze_rows(w, i, MIN(b->count - i, FILL_ROWS), index, &exceptions);
    exception_writer_finish(&exceptions);
    if (ok) {
        fs_path path;
        ok = index_writer_save(index, b->segment->dir->disk, segment_path(b->segment, SEGMENT_FILE_INDEX, &path), err);
    } else {
        ok = error_no_memory(err);
    }
    index_writer_destroy(index);
    return ok;
}

static void put_span_id(parquet_column *c, size_t i, const span_id *id) {
    if (span_id_is_set(id)) parquet_put(c, i, big_endian_load(id->bytes));
}

static void put_text(parquet_column *c, size_t i, const slice *text) {
    if (text) parquet_put_shared_text(c, i, *text);
}

#define EACH_ROW for (size_t i = 0; i < count; i++)

static void fill_numbers(const record_file_writer *w, column_id column, const record *const *rows, size_t first,
                         size_t count, uint64_t *out) {
    const row_ref *refs = w->builder->rows + first;
    switch (column) {
    case COLUMN_TIME: EACH_ROW out[i] = (uint64_t)refs[i].time_ns; break;
    case COLUMN_SEQ: EACH_ROW out[i] = batch_seq(w->builder->batches[refs[i].batch], refs[i].row); break;
    case COLUMN_SOURCE: EACH_ROW out[i] = grouper_source(&w->groups, w->group_of[first + i]); break;
    case COLUMN_FLAGS: EACH_ROW out[i] = rows[i]->flags; break;
    case COLUMN_DURATION: EACH_ROW out[i] = (uint64_t)rows[i]->duration_ns; break;
    case COLUMN_KIND: EACH_ROW out[i] = rows[i]->kind; break;
    case COLUMN_STATUS_CODE: EACH_ROW out[i] = rows[i]->status_code; break;
    case COLUMN_FAILED: EACH_ROW out[i] = rows[i]->failed; break;
    case COLUMN_MARKS: EACH_ROW out[i] = rows[i]->marks; break;
    case COLUMN_SEVERITY: EACH_ROW out[i] = rows[i]->severity; break;
    case COLUMN_SEVERITY_FROM_TEXT: EACH_ROW out[i] = rows[i]->severity_from_text; break;
    default: break;
    }
}

static void fill_nullable(column_id column, const record *const *rows, size_t count, parquet_column *c) {
    switch (column) {
    case COLUMN_TRACE:
        EACH_ROW {
            if (trace_id_is_set(&rows[i]->trace)) parquet_put_uuid(c, i, rows[i]->trace.bytes);
        }
        break;
    case COLUMN_SPAN: EACH_ROW put_span_id(c, i, &rows[i]->span); break;
    case COLUMN_PARENT: EACH_ROW put_span_id(c, i, &rows[i]->parent); break;
    case COLUMN_EXTRA: EACH_ROW put_text(c, i, rows[i]->extra); break;
    case COLUMN_NAME:
    case COLUMN_BODY: EACH_ROW put_text(c, i, rows[i]->text); break;
    case COLUMN_ENTRY: EACH_ROW put_text(c, i, rows[i]->entry); break;
    case COLUMN_OBSERVED:
        EACH_ROW {
            if (rows[i]->observed_ns) parquet_put(c, i, (uint64_t)rows[i]->observed_ns - (uint64_t)rows[i]->time_ns);
        }
        break;
    case COLUMN_SEVERITY_TEXT: EACH_ROW put_text(c, i, rows[i]->severity_text); break;
    case COLUMN_EVENT_NAME: EACH_ROW put_text(c, i, rows[i]->event_name); break;
    default: break; /* The overflow is filled with the attributes. */
    }
}

/* Puts the row's attributes into their columns, and returns how many bytes of text they have. */
static size_t fill_attributes(record_file_writer *w, const record *row, size_t i, parquet_column *out) {
    size_t bytes = 0;
    for (size_t k = 0; k < row->attribute_count; k++) {
        const attribute *a = row->attributes[k];
        size_t column = keys_plan(&w->keys, a->key)->column[a->value.type];
        bytes += a->value.size;
        if (column == 0) {
            value_put_pair(&w->overflow, 1, a->key->name, a->value);
        } else if (a->value.type == VALUE_STRING) {
            parquet_put_shared_text(&out[column], i, value_data(a->value));
        } else {
            parquet_put(&out[column], i, (uint64_t)a->value.integer); /* Or a double's bits. */
        }
    }
    slice overflow = buffer_slice(&w->overflow);
    if (overflow.len) parquet_put_text(&out[__builtin_popcountll(w->columns & (COLUMN(OVERFLOW) - 1))], i, overflow);
    buffer_clear(&w->overflow);
    return bytes + overflow.len;
}

static size_t fill(parquet_table *self, size_t first, size_t count, parquet_column *out) {
    record_file_writer *w = CONTAINER_OF(self, record_file_writer, table);
    const record *rows[FILL_ROWS];
    size_t taken = 0;
    for (size_t bytes = 0; taken < MIN(count, FILL_ROWS) && bytes < BUILDER_CHUNK_BYTES_MAX; taken++) {
        prefetch(w->builder, first + taken);
        const record *row = record_at(w->builder, first + taken);
        rows[taken] = row;
        bytes += fill_attributes(w, row, taken, out) + text_at(row->text).len + text_at(row->extra).len;
    }
    for (column_set left = w->columns; left; out++) {
        column_id column = columns_take(&left);
        if (column_definitions[column].nullable) {
            fill_nullable(column, rows, taken, out);
        } else {
            fill_numbers(w, column, rows, first, taken, parquet_extend(out, taken));
        }
    }
    return w->overflow.failed ? 0 : taken;
}

/* Returns the columns that a file has whatever its rows hold. */
static column_set required_columns(signal_kind signal) {
    column_set common = COLUMN(TIME) | COLUMN(SEQ) | COLUMN(SOURCE);
    switch (signal) {
    case SIGNAL_SPANS: return common | COLUMN(NAME) | COLUMN(DURATION) | COLUMN(KIND) | COLUMN(FAILED);
    case SIGNAL_LOGS: return common | COLUMN(BODY) | COLUMN(SEVERITY);
    case SIGNAL_METRICS: break;
    }
    UNREACHABLE();
}

static bool write_files(record_file_writer *w, error *err) {
    segment_builder *b = w->builder;
    w->table.row_count = b->count;
    w->table.fill = fill;
    w->columns = required_columns(b->segment->signal);
    _Static_assert(GROUPER_SCRATCH_PER_ROW + sizeof(int64_t) + sizeof(uint32_t) <= BUILDER_SPARE_PER_ROW,
                   "the spare memory holds all three arrays");
    int64_t *durations_ns = (int64_t *)b->spare + b->count * (GROUPER_SCRATCH_PER_ROW / sizeof(int64_t));
    w->durations_ns = b->segment->signal == SIGNAL_SPANS ? durations_ns : NULL;
    w->group_of = (uint32_t *)(durations_ns + b->count);

    dimensions_choose(&w->dimensions, b, &w->keys);
    if (!analyze(w, err)) return false;
    if (!grouper_write(&w->groups, w->group_of, w->durations_ns, b->spare, err)) return false;
    if (!keys_choose_columns(&w->keys, &w->columns, &w->table, &b->summary, err)) return false;
    dimensions_write(&w->dimensions, &b->summary, &w->groups.codes);
    pb_put_varint(&b->summary.root, SUMMARY_COLUMNS, w->columns);
    return builder_write_table(b, SEGMENT_FILE_ROWS, &w->table, BLOCK_ROWS, err);
}

bool builder_write_records(segment_builder *b, error *err) {
    record_file_writer *w = calloc(1, sizeof *w);
    if (!w) return error_no_memory(err);
    w->builder = b;
    keys_init(&w->keys);
    grouper_init(&w->groups, b);

    bool ok = write_files(w, err);

    dimensions_free(&w->dimensions);
    keys_free(&w->keys);
    grouper_free(&w->groups);
    buffer_free(&w->overflow);
    free(w);
    return ok;
}
