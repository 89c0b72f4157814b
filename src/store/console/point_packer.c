#include "store/console/point_packer.h"

#include "store/console/members.h"

#define NO_ROW SIZE_MAX
/* The size of a message is worked out only once in so many rows. */
#define ROWS_BETWEEN_SIZES 16

void point_packer_init(point_packer *p, const view_request *request, account *memory) {
    *p = (point_packer){.request = request};
    rows_writer_init(&p->rows, request, memory);
    cell_scratch_init(&p->scratch, memory);
}

void point_packer_free(point_packer *p) {
    rows_writer_free(&p->rows);
    cell_scratch_free(&p->scratch);
}

/* Returns an earlier row of this message with the same id. If there is none, it returns NO_ROW, and remembers the
 * current one. */
static size_t find_earlier(const point_packer *p, packed_row *slots, hash128 id) {
    packed_row *slot = &slots[id.low % POINT_PACKER_SLOTS];
    uint64_t first = p->packed - p->rows.count;
    if (slot->row >= first && hash128_equal(slot->id, id)) return slot->row - first;
    *slot = (packed_row){.id = id, .row = p->packed};
    return NO_ROW;
}

static uint16_t add_cell(point_packer *p, size_t column, const point *row, column_writer *out) {
    cell_kind kind = sql_views[SIGNAL_METRICS].columns[column].kind;
    key_set keys = p->request->keys_of_column[column];
    if (keys) {
        const series *of = row->series;
        value_walk pairs = kind == CELL_RESOURCE ? source_attributes(of->source) : series_attributes(of);
        if (members_pack_pairs(&out->data, keys, p->request->keys, pairs)) return column_writer_end_text(out);
    }
    return column_writer_add(out, cell_of_point(kind, row, &p->scratch));
}

bool point_packer_add(point_packer *p, const point *row, uint64_t id, error *err) {
    p->packed++;
    size_t same_source = find_earlier(p, p->sources, row->series->source->id);
    size_t same_series = find_earlier(p, p->series, row->series->id);
    column_writer *out = p->rows.columns;
    for (uint64_t left = p->request->columns; left; left &= left - 1, out++) {
        size_t column = lowest_of_set(left);
        if (column == VIEW_ROW_ID) {
            BUFFER_PUSH(&out->data, id);
            continue;
        }
        cell_kind kind = sql_views[SIGNAL_METRICS].columns[column].kind;
        size_t same = cell_is_of_series(kind) ? same_series : NO_ROW;
        if (cell_is_of_source(kind)) same = same_source;
        uint16_t code = same == NO_ROW ? add_cell(p, column, row, out) : BUFFER_ITEMS(&out->codes, uint16_t)[same];
        if (!BUFFER_PUSH(&out->codes, code)) return buffer_ok(&out->codes, err);
    }
    p->rows.count++;
    return cell_scratch_ok(&p->scratch, err);
}

bool point_packer_is_full(const point_packer *p) {
    if (p->rows.count % ROWS_BETWEEN_SIZES != 0) return false;
    return p->rows.count == BLOCK_ROWS_MAX || rows_writer_size(&p->rows) >= ROWS_MESSAGE_BYTES;
}
