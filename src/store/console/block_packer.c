/* Most cells follow from a code that the block has for each row: that of a text, of a source or of an attribute. Such a
 * cell is made once in a message, for the first row that has the code, and the other rows cost a lookup each. */
#include "store/console/block_packer.h"

#include "base/clock.h"
#include "model/filter/key.h"
#include "store/console/members.h"

#define FIRST_MESSAGE_ROWS 1024
#define NOT_SENT UINT16_MAX

void block_packer_init(block_packer *p, const block_layout *layout, account *memory) {
    *p = (block_packer){.layout = layout, .rows_per_message = FIRST_MESSAGE_ROWS, .sent_codes.account = memory};
    rows_writer_init(&p->rows, layout->request, memory);
    cell_scratch_init(&p->scratch, memory);
}

void block_packer_free(block_packer *p) {
    rows_writer_free(&p->rows);
    cell_scratch_free(&p->scratch);
    buffer_free(&p->sent_codes);
}

bool block_packer_open(block_packer *p, column_block *b, row_selection rows, error *err) {
    p->block = b;
    return cell_sources_open(p->layout, b, rows, &p->sources, err);
}

/* ---- Packing one column. A column of texts takes fewer rows than it is offered once it has filled a message. ---- */

static void pack_numbers(const column_block *b, cell_kind kind, row_selection rows, column_writer *out) {
    int64_t *cells = buffer_extend(&out->data, rows.count * sizeof *cells);
    if (!cells) return;
    const uint16_t *row = rows.rows;
    if (kind == CELL_TIME) {
        for (size_t i = 0; i < rows.count; i++) cells[i] = b->time_ns[row[i]] / MICROSECOND_NS;
    } else if (kind == CELL_DURATION_MS) {
        for (size_t i = 0; i < rows.count; i++)
            cells[i] = (int64_t)pb_double_bits((double)b->duration_ns[row[i]] / (double)MILLISECOND_NS);
    } else if (kind == CELL_SEVERITY_NUMBER) {
        for (size_t i = 0; i < rows.count; i++) cells[i] = b->severity[row[i]];
    } else {
        const int64_t *all = (const int64_t *)b->seq;
        if (kind != CELL_KINDS) all = kind == CELL_TIME_NS ? b->time_ns : b->duration_ns;
        for (size_t i = 0; i < rows.count; i++) cells[i] = all[row[i]];
    }
}

static uint16_t add_id(const column_block *b, cell_kind kind, size_t row, column_writer *out) {
    if (kind == CELL_TRACE_ID) {
        if (!trace_id_is_set(&b->trace[row])) return CODE_ABSENT;
        text_put_hex(&out->data, SLICE_OF_OBJECT(b->trace[row]));
    } else {
        const span_id *id = kind == CELL_SPAN_ID ? &b->span[row] : &b->parent[row];
        if (!span_id_is_set(id)) return CODE_ABSENT;
        text_put_hex(&out->data, SLICE_OF_OBJECT(*id));
    }
    return column_writer_end_text(out);
}

static value value_at(const value_column *c, size_t row) {
    return c->codes[row] == CODE_ABSENT ? (value){0} : column_entry(c, c->codes[row]);
}

static value cell_of_value(const cell_source *s, size_t row) {
    value found = value_at(&s->values, row);
    if (s->kind == CELL_SPAN_NAME) return value_of_string(value_string(found));
    return s->kind == CELL_EVENT_NAME && found.size == 0 ? (value){0} : found;
}

static uint16_t add_of_source(block_packer *p, const cell_source *s, size_t row, column_writer *out) {
    const source *from = p->block->sources[p->block->source_codes[row]];
    if (s->keys && members_pack_pairs(&out->data, s->keys, p->layout->request->keys, source_attributes(from)))
        return column_writer_end_text(out);
    return column_writer_add(out, cell_of_source(s->kind, from, &p->scratch));
}

static uint16_t add_members(const cell_source *s, size_t row, column_writer *out) {
    value values[VIEW_KEYS_MAX];
    for (key_set left = s->keys; left; left &= left - 1)
        values[lowest_of_set(left)] = value_at(&s->members[lowest_of_set(left)], row);
    return members_pack(&out->data, s->keys, values) ? column_writer_end_text(out) : NOT_SENT;
}

/* Returns NOT_SENT for a cell that takes the row's record. */
static uint16_t add_of_columns(block_packer *p, const cell_source *s, size_t row, column_writer *out) {
    switch (s->origin) {
    case FROM_IDS: return add_id(p->block, s->kind, row, out);
    case FROM_VALUES: return column_writer_add(out, cell_of_value(s, row));
    case FROM_SOURCES: return add_of_source(p, s, row, out);
    case FROM_MEMBERS: return add_members(s, row, out);
    case FROM_RECORDS:
    case FROM_NUMBERS: return NOT_SENT;
    }
    UNREACHABLE();
}

/* JSON that stands in for packed members needs to have only those. */
static bool open_records(const block_packer *p, const cell_source *s, error *err) {
    column_block *b = p->block;
    attribute_set named = s->kind == CELL_RECORD_ATTRIBUTES && !s->keys ? ATTRIBUTES_ALL : 0;
    for (key_set left = s->keys; left; left &= left - 1) {
        const filter_term *key = &p->layout->keys[lowest_of_set(left)];
        for (size_t i = 0; i < b->attribute_count; i++)
            named |= (attribute_set)key_is_named(key, b->attribute_keys[i]->name) << i;
    }
    return block_open_records(b, s->fields, named, err);
}

static bool pack_cells(block_packer *p, const cell_source *s, row_selection *rows, column_writer *out, error *err) {
    const uint16_t *shared = s->values.codes ? s->values.codes : column_flat_codes();
    size_t sent_bytes = (s->values.codes ? s->values.entry_count : p->block->rows + 1) * sizeof(uint16_t);
    buffer_clear(&p->sent_codes);
    uint16_t *sent = buffer_extend(&p->sent_codes, sent_bytes);
    uint16_t *codes = buffer_extend(&out->codes, rows->count * sizeof *codes);
    if (!sent || !codes) return account_fail(out->codes.account, err);
    memset(sent, UINT8_MAX, sent_bytes);
    const uint16_t *row = rows->rows;
    bool has_records = false;
    for (size_t i = 0, count = rows->count; i < count; i++) {
        uint16_t *known = &sent[shared[row[i]]];
        codes[i] = *known;
        if (*known != NOT_SENT) continue;
        if (out->data.len >= ROWS_MESSAGE_BYTES) {
            rows->count = i;
            break;
        }
        *known = add_of_columns(p, s, row[i], out);
        codes[i] = *known;
        if (*known != NOT_SENT) continue;

        if (!has_records && !open_records(p, s, err)) return false;
        has_records = true;
        const record *whole = block_record(p->block, row[i]);
        if (!whole) return account_fail(p->block->memory->account, err);
        codes[i] = column_writer_add(out, cell_of_record(s->kind, whole, &p->scratch));
        /* Equal members need not have equal JSON: one may be inside a map, and DuckDB then prints it otherwise. */
        if (s->origin == FROM_RECORDS) *known = codes[i];
    }
    return true;
}

static bool pack_column(block_packer *p, const cell_source *s, row_selection *rows, column_writer *out, error *err) {
    if (s->origin == FROM_NUMBERS) {
        pack_numbers(p->block, s->kind, *rows, out);
        return true;
    }
    return pack_cells(p, s, rows, out, err);
}

bool block_packer_next(block_packer *p, row_selection *left, error *err) {
    row_selection rows = {.rows = left->rows, .count = MIN(left->count, p->rows_per_message)};
    rows_writer_clear(&p->rows);
    for (size_t i = 0; i < p->rows.column_count; i++) {
        if (!pack_column(p, &p->sources[i], &rows, &p->rows.columns[i], err)) return false;
    }
    if (!cell_scratch_ok(&p->scratch, err) || !rows_writer_ok(&p->rows, err)) return false;
    p->rows.count = rows.count;
    p->rows_per_message = CLAMP(rows.count * ROWS_MESSAGE_BYTES / rows_writer_size(&p->rows), 1, BLOCK_ROWS_MAX);
    *left = (row_selection){.rows = left->rows + rows.count, .count = left->count - rows.count};
    return true;
}
