/* Spans and logs are visited twice, in order of time: once to index them, class them and choose the columns, and once
 * to write them. */
#include <stdlib.h>

#include "model/conventions.h"
#include "store/segment/index.h"
#include "store/segment/write/exception_writer.h"
#include "store/segment/write/groups.h"
#include "store/segment/write/keys.h"

/* So many rows stay in the nearest cache while each column is taken from them. */
#define FILL_ROWS 128

typedef struct {
    parquet_table table;
    draft *draft;
    column_set columns;
    key_planner keys;
    splitter splits;
    classifier classes;
    uint32_t *class_of;
    int64_t *durations_ns;
    buffer overflow; /* One row's. */
} record_writer;

static const record *record_at(const draft *d, size_t i) {
    row_ref ref = d->rows[MIN(i, d->count - 1)];
    return &d->batches[ref.batch]->records[ref.row];
}

/* Each step follows a pointer that the step before has brought in. None branches, since rows differ unpredictably; and
 * none asks for NULL, which would cost a walk of the page tables. */
PREFETCHER prefetch(const draft *d, size_t i) {
    static const attribute none, *const no_attributes[] = {&none};
    const char *far = (const char *)record_at(d, i + 3 * PREFETCH_ROWS);
    __builtin_prefetch(far);
    __builtin_prefetch(far + sizeof(record) - 1);

    const record *middle = record_at(d, i + 2 * PREFETCH_ROWS), *near = record_at(d, i + PREFETCH_ROWS);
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

static column_set columns_used(const record *row, signal_kind signal) {
    column_set used = (row->flags ? COLUMN(FLAGS) : 0) | (row->extra ? COLUMN(EXTRA) : 0) |
                      (trace_id_is_set(&row->trace) ? COLUMN(TRACE) : 0) |
                      (span_id_is_set(&row->span) ? COLUMN(SPAN) : 0);
    if (signal == SIGNAL_SPANS) {
        return used | (span_id_is_set(&row->parent) ? COLUMN(PARENT) : 0) | (row->entry ? COLUMN(ENTRY) : 0) |
               (row->status_code ? COLUMN(STATUS_CODE) : 0) | (row->marks ? COLUMN(MARKS) : 0);
    }
    return used | (row->observed_ns ? COLUMN(OBSERVED) : 0) | (row->severity_text ? COLUMN(SEVERITY_TEXT) : 0) |
           (row->severity_from_text ? COLUMN(SEVERITY_FROM_TEXT) : 0) | (row->event_name ? COLUMN(EVENT_NAME) : 0);
}

/* Returns whether the row may be an exception. */
static bool count_keys(record_writer *w, const record *row, signal_kind signal, split_codes *codes) {
    key_planner *keys = &w->keys;
    bool names_exception = false;
    for (size_t i = 0; i < row->attribute_count; i++) {
        const attribute *a = row->attributes[i];
        key_plan *plan = keys_plan(keys, a->key);
        plan->uses[a->value.type]++;
        *codes |= splits_code(&w->splits, plan, a);
        names_exception |= a->key->meaning >= KEY_EXCEPTION_TYPE;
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

/* A row's class is looked up some rows after it is asked for, when the answer is in the cache. */
static bool survey_rows(record_writer *w, size_t first, size_t count, index_writer *index, occurrence_writer *found) {
    const draft *d = w->draft;
    class_like likes[FILL_ROWS];
    bool may_be_exception[FILL_ROWS];
    for (size_t i = 0; i < count; i++) {
        prefetch(d, first + i);
        const record *row = record_at(d, first + i);
        split_codes codes = 0;
        may_be_exception[i] = count_keys(w, row, d->segment->signal, &codes);
        likes[i] = classifier_ask(&w->classes, row, codes);
        if (w->durations_ns) w->durations_ns[first + i] = span_duration_ns(row);
        w->columns |= columns_used(row, d->segment->signal);
        index_writer_add(index, row);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t *class = &w->class_of[first + i];
        if (!classifier_find(&w->classes, &likes[i], class)) return false;
        if (may_be_exception[i])
            occurrences_add(found, record_at(d, first + i), classifier_source(&w->classes, *class));
    }
    return true;
}

static bool survey(record_writer *w, error *err) {
    draft *d = w->draft;
    index_writer *index = index_writer_create(d->segment->signal);
    occurrence_writer exceptions = {.draft = d};
    bool ok = index != NULL;
    for (size_t i = 0; ok && i < d->count; i += FILL_ROWS)
        ok = survey_rows(w, i, MIN(d->count - i, FILL_ROWS), index, &exceptions);
    occurrences_finish(&exceptions);
    fs_path path;
    ok = ok ? index_writer_save(index, d->writer->dir->disk, segment_path(d->segment, SEGMENT_FILE_INDEX, &path), err)
            : error_no_memory(err);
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

static void fill_numbers(const record_writer *w, column_id column, const record *const *rows, size_t first,
                         size_t count, uint64_t *out) {
    const row_ref *refs = w->draft->rows + first;
    switch (column) {
    case COLUMN_TIME: EACH_ROW out[i] = (uint64_t)refs[i].time_ns; break;
    case COLUMN_SEQ: EACH_ROW out[i] = batch_seq(w->draft->batches[refs[i].batch], refs[i].row); break;
    case COLUMN_SOURCE: EACH_ROW out[i] = classifier_source(&w->classes, w->class_of[first + i]); break;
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

/* Returns the bytes of their text. */
static size_t fill_attributes(record_writer *w, const record *row, size_t i, parquet_column *out) {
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
    record_writer *w = CONTAINER_OF(self, record_writer, table);
    const record *rows[FILL_ROWS];
    size_t taken = 0;
    for (size_t bytes = 0; taken < MIN(count, FILL_ROWS) && bytes < DRAFT_CHUNK_BYTES_MAX; taken++) {
        prefetch(w->draft, first + taken);
        const record *row = rows[taken] = record_at(w->draft, first + taken);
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

static bool write_records(record_writer *w, error *err) {
    draft *d = w->draft;
    bool spans = d->segment->signal == SIGNAL_SPANS;
    w->table.row_count = d->count;
    w->table.fill = fill;
    w->columns =
        COLUMN(TIME) | COLUMN(SEQ) | COLUMN(SOURCE) |
        (spans ? COLUMN(NAME) | COLUMN(DURATION) | COLUMN(KIND) | COLUMN(FAILED) : COLUMN(BODY) | COLUMN(SEVERITY));
    _Static_assert(CLASSIFIER_ROOM_PER_ROW + sizeof(int64_t) + sizeof(uint32_t) <= DRAFT_SPARE_PER_ROW,
                   "room for all three");
    int64_t *durations_ns = (int64_t *)d->spare + d->count * (CLASSIFIER_ROOM_PER_ROW / sizeof(int64_t));
    w->durations_ns = spans ? durations_ns : NULL;
    w->class_of = (uint32_t *)(durations_ns + d->count);

    splits_choose(&w->splits, d, &w->keys);
    if (!survey(w, err) || !classifier_write(&w->classes, w->class_of, w->durations_ns, d->spare, err) ||
        !keys_choose(&w->keys, &w->columns, &w->table, &d->root, err))
        return false;
    splits_write(&w->splits, d, &w->classes.codes);
    pb_put_varint(&d->root, SUMMARY_COLUMNS, w->columns);
    return draft_write_table(d, SEGMENT_FILE_ROWS, &w->table, BLOCK_ROWS, err);
}

bool draft_write_records(draft *d, error *err) {
    record_writer *w = calloc(1, sizeof *w);
    if (!w) return error_no_memory(err);
    w->draft = d;
    keys_init(&w->keys);
    classifier_init(&w->classes, d);

    bool ok = write_records(w, err);

    splits_free(&w->splits);
    keys_free(&w->keys);
    classifier_free(&w->classes);
    buffer_free(&w->overflow);
    free(w);
    return ok;
}
