#include "store/console/packer.h"

void packer_init(packer *p, signal_kind signal, uint64_t columns, account *memory) {
    *p = (packer){.signal = signal, .cells.account = memory};
    cell_scratch_init(&p->scratch, memory);
    for (size_t i = 0; i < sql_views[signal].count; i++) {
        if (columns >> i & 1) p->kinds[p->kind_count++] = sql_views[signal].columns[i].kind;
    }
}

void packer_free(packer *p) {
    cell_scratch_free(&p->scratch);
    buffer_free(&p->cells);
}

/* Returns the tag that repeats the cell of an earlier row of this message with the same id. If there is no such row, it
 * returns 0, and remembers the current one. */
static uint64_t find_repeat(const packer *p, packer_seen *slots, hash128 id) {
    packer_seen *slot = &slots[id.low % PACKER_SEEN_SLOTS];
    uint64_t first = p->packed - p->count;
    if (slot->row >= first && hash128_equal(slot->id, id)) return CELL_AS_IN_ROW(slot->row - first);
    *slot = (packer_seen){.id = id, .row = p->packed};
    return 0;
}

static void put_cell(buffer *out, value cell) {
    if (cell.type == VALUE_EMPTY) {
        pb_write_varint(out, CELL_IS_NULL);
    } else if (cell.type == VALUE_STRING) {
        pb_write_varint(out, CELL_OF_SIZE(cell.size));
        buffer_append(out, value_data(cell));
    } else {
        pb_write_varint(out, CELL_OF_SIZE(sizeof cell.integer));
        BUFFER_PUSH(out, cell.integer);
    }
}

static void add_record(packer *p, const record *row) {
    uint64_t same_source = find_repeat(p, p->sources, row->source->id);
    for (size_t i = 0; i < p->kind_count; i++) {
        cell_kind kind = p->kinds[i];
        if (same_source && cell_is_of_source(kind)) {
            pb_write_varint(&p->cells, same_source);
        } else {
            put_cell(&p->cells, cell_of_record(kind, row, &p->scratch));
        }
    }
}

static void add_point(packer *p, const point *row) {
    uint64_t same_source = find_repeat(p, p->sources, row->series->source->id);
    uint64_t same_series = find_repeat(p, p->series, row->series->id);
    for (size_t i = 0; i < p->kind_count; i++) {
        cell_kind kind = p->kinds[i];
        uint64_t same = 0;
        if (cell_is_of_source(kind)) {
            same = same_source;
        } else if (cell_is_of_series(kind)) {
            same = same_series;
        }
        if (same) {
            pb_write_varint(&p->cells, same);
        } else {
            put_cell(&p->cells, cell_of_point(kind, row, &p->scratch));
        }
    }
}

void packer_add(packer *p, const void *row) {
    p->packed++;
    switch (p->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: add_record(p, row); break;
    case SIGNAL_METRICS: add_point(p, row); break;
    }
    p->count++;
}

bool packer_is_full(const packer *p) { return p->count == CHANNEL_BATCH_ROWS || p->cells.len >= CHANNEL_BATCH_BYTES; }

bool packer_flush(packer *p, rows_message header, console_channel *to, error *err) {
    if (!cell_scratch_ok(&p->scratch, err) || !buffer_ok(&p->cells, err)) return false;
    header.count = p->count;
    channel_put(to, MESSAGE_ROWS, SLICE_OF_OBJECT(header), buffer_slice(&p->cells));
    buffer_clear(&p->cells);
    p->count = 0;
    return buffer_ok(&to->out, err);
}
