#include "store/console/packer.h"

void packer_init(packer *p, signal_kind signal, uint64_t columns, account *memory) {
    *p = (packer){.signal = signal, .cells.account = memory};
    cell_scratch_init(&p->room, memory);
    for (size_t i = 0; i < sql_views[signal].count; i++) {
        if (columns >> i & 1) p->kinds[p->kind_count++] = sql_views[signal].columns[i].kind;
    }
}

void packer_free(packer *p) {
    cell_scratch_free(&p->room);
    buffer_free(&p->cells);
}

/* The tag that repeats an earlier row's cell for this id. If there is no such row it is 0, and this row becomes it. */
static uint64_t recall(const packer *p, packer_seen *slots, hash128 id) {
    packer_seen *slot = &slots[id.low % PACKER_SEEN_SLOTS];
    uint64_t first = p->packed - p->count;
    if (slot->row >= first && hash128_equal(slot->id, id)) return CELL_AS_IN_ROW(slot->row - first);
    *slot = (packer_seen){id, p->packed};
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

void packer_add(packer *p, const void *row) {
    const series *of = p->signal == SIGNAL_METRICS ? ((const point *)row)->series : NULL;
    p->packed++;
    uint64_t same_source = recall(p, p->sources, (of ? of->source : ((const record *)row)->source)->id);
    uint64_t same_series = of ? recall(p, p->series, of->id) : 0;
    for (size_t i = 0; i < p->kind_count; i++) {
        cell_kind kind = p->kinds[i];
        uint64_t same = cell_is_of_source(kind) ? same_source : cell_is_of_series(kind) ? same_series : 0;
        if (same) {
            pb_write_varint(&p->cells, same);
        } else {
            put_cell(&p->cells, of ? cell_of_point(kind, row, &p->room) : cell_of_record(kind, row, &p->room));
        }
    }
    p->count++;
}

bool packer_is_full(const packer *p) { return p->count == CHANNEL_BATCH_ROWS || p->cells.len >= CHANNEL_BATCH_BYTES; }

bool packer_ship(packer *p, rows_message header, channel *to, error *err) {
    if (!cell_scratch_ok(&p->room, err) || !buffer_ok(&p->cells, err)) return false;
    header.count = p->count;
    channel_put(to, MESSAGE_ROWS, SLICE_OF_OBJECT(header), buffer_slice(&p->cells));
    buffer_clear(&p->cells);
    p->count = 0;
    return buffer_ok(&to->out, err);
}
