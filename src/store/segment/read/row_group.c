#include "store/segment/read/row_group.h"

_Static_assert(BLOCK_ROWS_MAX <= PARQUET_CODED_ROWS_MAX && COLUMN_PADDING <= PARQUET_PADDING && CODE_ABSENT == 0,
               "coded values serve as a block's columns");
_Static_assert(sizeof(trace_id) == PARQUET_UUID_BYTES && sizeof(span_id) == sizeof(uint64_t), "ids are not copied");

#define no_memory(g, err) account_fail((g)->memory.account, err)

void row_group_init(row_group *g, account *memory) {
    *g = (row_group){.memory.account = memory, .records = {.items.account = memory, .pointers.account = memory}};
    g->columns = &g->memory;
}

void row_group_close(row_group *g) {
    arena_free(&g->memory);
    arena_free(&g->uncharged);
    buffer_free(&g->records.items);
    buffer_free(&g->records.pointers);
}

/* ---- Chunks ---- */

static parquet_arenas arenas_of(row_group *g) {
    return (parquet_arenas){.memory = g->columns, .scratch = &g->file->table.scratch};
}

/* If no row has a value, this reads nothing, and sets only the `chunk` of the pages. */
static bool read_pages(row_group *g, size_t place, parquet_pages *out, error *err) {
    parquet_chunk chunk;
    if (!row_file_chunk(g->file, g->number, place, &chunk, err)) return false;
    if (chunk.count > 0) return table_reader_load(&g->file->table, g->number, &chunk, g->columns, out, err);
    out->chunk = chunk;
    return true;
}

/* Returns an item of zeros for each row, or NULL. */
static void *zeros(row_group *g, size_t item_size, error *err) {
    void *items = arena_calloc(&g->memory, g->block.rows, item_size);
    if (!items) account_explain(g->memory.account, err);
    return items;
}

bool row_group_load_column(row_group *g, size_t place, value_column *out, error *err) {
    static const value booleans[] = {
        {0}, {.type = VALUE_BOOL, .integer = false}, {.type = VALUE_BOOL, .integer = true}};
    parquet_pages pages;
    if (!read_pages(g, place, &pages, err)) return false;
    *out = column_of_nothing();
    if (pages.chunk.count == 0) return true;
    parquet_coded coded;
    if (!parquet_decode_coded(&pages, arenas_of(g), &coded, err)) return false;
    out->codes = coded.codes ? coded.codes : column_flat_codes();
    out->entry_count = coded.entry_count;
    parquet_type type = pages.chunk.field->type;
    if (parquet_storage_of[type].is_byte_array) {
        out->layout = ENTRIES_TEXTS;
        out->bytes = coded.bytes;
        out->ends = coded.ends;
    } else if (type == PARQUET_BOOL) {
        out->values = booleans;
    } else if (type == PARQUET_DOUBLE) {
        out->layout = ENTRIES_DOUBLES;
        out->doubles = (const void *)coded.numbers;
    } else {
        out->layout = ENTRIES_INTEGERS;
        out->integers = (const int64_t *)coded.numbers;
    }
    return true;
}

/* This and the next function return a value for each row, or NULL. */
static uint64_t *load_numbers(row_group *g, column_id column, error *err) {
    parquet_pages pages;
    if (!read_pages(g, g->file->places[column], &pages, err)) return NULL;
    if (pages.chunk.count == 0) return zeros(g, sizeof(uint64_t), err);
    uint64_t *numbers;
    return parquet_decode_numbers(&pages, arenas_of(g), &numbers, err) ? numbers : NULL;
}

static uint8_t *load_bytes(row_group *g, column_id column, uint8_t most, error *err) {
    parquet_pages pages;
    if (!read_pages(g, g->file->places[column], &pages, err)) return NULL;
    if (pages.chunk.count == 0) return zeros(g, sizeof(uint8_t), err);
    uint8_t *bytes;
    return parquet_decode_bytes(&pages, most, arenas_of(g), &bytes, err) ? bytes : NULL;
}

/* ---- Fields ---- */

static bool load_trait(row_group *g, column_id column, uint8_t most, const uint8_t **out, error *err) {
    *out = load_bytes(g, column, most, err);
    return *out != NULL;
}

/* Those who use the block rely on its bounds, so the times are held to them. */
static bool load_times(row_group *g, error *err) {
    column_block *b = &g->block;
    const uint64_t *times_ns = load_numbers(g, COLUMN_TIME, err);
    if (!times_ns) return false;
    uint64_t min_ns = (uint64_t)b->min_ns, max_ns = (uint64_t)b->max_ns, signs = 0;
    for (size_t row = 0, rows = b->rows; row < rows; row++)
        signs |= (times_ns[row] - min_ns) | (max_ns - times_ns[row]);
    if (signs >> 63) return error_fail(err, ERR_CORRUPT, "a row's time is outside those of its row group");
    b->time_ns = (const int64_t *)times_ns;
    return true;
}

/* With one result for each of eight places, no instruction waits for the one before. */
static bool has_negative(const int64_t *numbers, size_t count) {
    int64_t signs[8] = {0}, all = 0;
    size_t done = 0;
    for (; done + COUNT(signs) <= count; done += COUNT(signs)) {
#pragma GCC unroll 8
        for (size_t i = 0; i < COUNT(signs); i++) signs[i] |= numbers[done + i];
    }
    for (; done < count; done++) all |= numbers[done];
    for (size_t i = 0; i < COUNT(signs); i++) all |= signs[i];
    return all < 0;
}

static bool load_durations(row_group *g, error *err) {
    column_block *b = &g->block;
    const int64_t *sent_ns = (const int64_t *)load_numbers(g, COLUMN_DURATION, err);
    if (!sent_ns) return false;
    g->sent_duration_ns = b->duration_ns = sent_ns;
    if (!has_negative(sent_ns, b->rows)) return true;
    int64_t *counted_ns = zeros(g, sizeof *counted_ns, err);
    if (!counted_ns) return false;
    for (size_t row = 0; row < b->rows; row++) counted_ns[row] = MAX(sent_ns[row], 0);
    b->duration_ns = counted_ns;
    return true;
}

static bool load_span_ids(row_group *g, column_id column, const span_id **out, error *err) {
    uint64_t *numbers = load_numbers(g, column, err);
    if (!numbers) return false;
    span_id *ids = (span_id *)numbers;
    for (size_t row = 0, rows = g->block.rows; row < rows; row++) big_endian_store(ids[row].bytes, numbers[row]);
    *out = ids;
    return true;
}

static bool load_trace_ids(row_group *g, error *err) {
    parquet_pages pages;
    if (!read_pages(g, g->file->places[COLUMN_TRACE], &pages, err)) return false;
    uint8_t *ids = NULL;
    if (pages.chunk.count == 0) {
        ids = zeros(g, sizeof(trace_id), err);
    } else if (!parquet_decode_uuids(&pages, arenas_of(g), &ids, err)) {
        return false;
    }
    g->block.trace = (const trace_id *)ids;
    return ids != NULL;
}

/* Gives the rows of a column without a dictionary one entry for each source, as those of a dictionary have. */
static bool merge_equal_sources(row_group *g, value_column *numbers, error *err) {
    size_t rows = g->block.rows, count = 1;
    uint16_t *codes = arena_alloc(&g->memory, rows * sizeof *codes);
    int64_t *entries = arena_alloc(&g->memory, (rows + 1) * sizeof *entries);
    uint16_t *code_of = ARENA_ARRAY(&g->memory, uint16_t, g->file->summary->source_count);
    if (!codes || !entries || !code_of) return no_memory(g, err);
    for (size_t row = 0; row < rows; row++) {
        int64_t number = numbers->integers[row + 1];
        if (code_of[number] == CODE_ABSENT) {
            entries[count] = number;
            code_of[number] = (uint16_t)count++;
        }
        codes[row] = code_of[number];
    }
    *numbers = (value_column){.codes = codes, .entry_count = count, .layout = ENTRIES_INTEGERS, .integers = entries};
    return true;
}

static bool load_sources(row_group *g, error *err) {
    static const int64_t only_the_first[] = {0, 0};
    const summary *s = g->file->summary;
    value_column numbers = {
        .codes = column_constant_codes(), .entry_count = 2, .layout = ENTRIES_INTEGERS, .integers = only_the_first};
    if (s->source_count != 1 && !row_group_load_column(g, g->file->places[COLUMN_SOURCE], &numbers, err)) return false;
    for (size_t code = 1; code < numbers.entry_count; code++) {
        if ((uint64_t)numbers.integers[code] >= s->source_count)
            return error_fail(err, ERR_CORRUPT, "a row has an unknown source");
    }
    if (numbers.codes == column_flat_codes() && !merge_equal_sources(g, &numbers, err)) return false;
    const source **sources = ARENA_ARRAY(&g->memory, const source *, numbers.entry_count);
    if (!sources) return no_memory(g, err);
    for (size_t code = 1; code < numbers.entry_count; code++) sources[code] = &s->sources[numbers.integers[code]];
    g->block.source_codes = numbers.codes;
    g->block.sources = sources;
    g->block.source_count = numbers.entry_count;
    return true;
}

static bool load(column_block *b, block_fields field, error *err) {
    row_group *g = row_group_of(b);
    const size_t *places = g->file->places;
    switch (field) {
    case BLOCK_TIME: return load_times(g, err);
    case BLOCK_SEQ: b->seq = load_numbers(g, COLUMN_SEQ, err); return b->seq != NULL;
    case BLOCK_SOURCE: return load_sources(g, err);
    case BLOCK_TRACE: return load_trace_ids(g, err);
    case BLOCK_SPAN: return load_span_ids(g, COLUMN_SPAN, &b->span, err);
    case BLOCK_TEXT:
        return row_group_load_column(g, places[b->signal == SIGNAL_SPANS ? COLUMN_NAME : COLUMN_BODY], &b->text, err);
    case BLOCK_EXTRA: return row_group_load_column(g, places[COLUMN_EXTRA], &b->extra, err);
    case BLOCK_PARENT: return load_span_ids(g, COLUMN_PARENT, &b->parent, err);
    case BLOCK_DURATION: return load_durations(g, err);
    case BLOCK_KIND: return load_trait(g, COLUMN_KIND, TRAIT_KIND_MASK, &b->kind, err);
    case BLOCK_STATUS_CODE: return load_trait(g, COLUMN_STATUS_CODE, TRAIT_STATUS_MASK, &b->status_code, err);
    case BLOCK_FAILED: return load_trait(g, COLUMN_FAILED, true, &b->failed, err);
    case BLOCK_MARKS: return load_trait(g, COLUMN_MARKS, MARKS_ALL, &b->marks, err);
    case BLOCK_ENTRY: return row_group_load_column(g, places[COLUMN_ENTRY], &b->entry, err);
    case BLOCK_SEVERITY: return load_trait(g, COLUMN_SEVERITY, SEVERITY_MAX, &b->severity, err);
    case BLOCK_EVENT_NAME: return row_group_load_column(g, places[COLUMN_EVENT_NAME], &b->event_name, err);
    default: UNREACHABLE();
    }
}

/* ---- Attributes ---- */

static bool load_attribute(column_block *b, size_t index, value_column *out, error *err) {
    row_group *g = row_group_of(b);
    attribute_set bit = (attribute_set)1 << index;
    if (!(g->loaded_attributes & bit) &&
        !row_group_load_column(g, g->file->attribute_places[index], &g->attributes[index], err))
        return false;
    g->loaded_attributes |= bit;
    *out = g->attributes[index];
    return true;
}

/* The next two take a malformed chunk for one that may have anything, and leave it to loading to fail. */

static bool may_have_other(const column_block *b, const filter_term *key) {
    const row_group *g = row_group_of(b);
    if (key && !row_file_find_key(g->file, key).in_overflow) return false;
    parquet_chunk overflow;
    error ignored;
    return !row_file_chunk(g->file, g->number, g->file->places[COLUMN_OVERFLOW], &overflow, &ignored) || overflow.count;
}

static int64_t longest_ns(const column_block *b) {
    const row_group *g = row_group_of(b);
    parquet_chunk durations;
    error ignored;
    if (!row_file_chunk(g->file, g->number, g->file->places[COLUMN_DURATION], &durations, &ignored)) return INT64_MAX;
    return durations.has_bounds ? MAX((int64_t)durations.most, 0) : INT64_MAX;
}

static bool may_have_in_source(const column_block *b, const filter_term *key) {
    return row_file_find_key(row_group_of(b)->file, key).in_sources;
}

bool row_group_open(row_group *g, row_file *file, size_t number, error *err) {
    static const block_ops ops = {.load = load,
                                  .load_attribute = load_attribute,
                                  .may_have_other = may_have_other,
                                  .may_have_in_source = may_have_in_source,
                                  .open_records = row_group_open_records,
                                  .record = row_group_record,
                                  .load_others = row_group_load_others,
                                  .longest_ns = longest_ns};
    assert(number < file->table.footer.group_count);
    const segment *from = file->table.input.segment;
    const parquet_group *listed = &file->table.footer.groups[number];
    assert(g->memory.size == 0);
    g->file = file;
    g->number = number;
    g->first_row = listed->first_row;
    g->loaded_attributes = 0;
    g->records.has_overflow = g->records.has_rest = false;
    g->block = (column_block){.ops = &ops,
                              .signal = from->signal,
                              .rows = listed->rows,
                              .end_seq = (uint64_t)from->facts.end_seq,
                              .memory = &g->memory,
                              .attribute_keys = file->attribute_keys,
                              .attribute_count = file->attribute_count};
    return row_file_times(file, number, &g->block.min_ns, &g->block.max_ns, err);
}
