#include "store/console/view_request.h"

#include "base/utf8.h"

void view_request_write(buffer *out, const view_request *request) {
    pb_write_varint(out, request->signal);
    pb_write_varint(out, request->columns);
    key_set all = 0;
    for (uint64_t left = request->columns; left; left &= left - 1) {
        pb_write_varint(out, request->keys_of_column[lowest_of_set(left)]);
        all |= request->keys_of_column[lowest_of_set(left)];
    }
    for (; all; all &= all - 1) pb_write_bytes(out, request->keys[lowest_of_set(all)]);
    buffer_append(out, request->condition);
}

static bool read_request(pb_reader *r, view_request *request) {
    uint64_t signal = pb_read_varint(r);
    if (signal >= SIGNAL_COUNT) return false;
    *request = (view_request){.signal = (signal_kind)signal, .columns = pb_read_varint(r)};
    const sql_view *view = &sql_views[signal];
    key_set all = 0;
    for (uint64_t left = request->columns; left; left &= left - 1) {
        size_t column = lowest_of_set(left);
        if (column >= view->count && column != VIEW_ROW_ID) return false;
        key_set keys = pb_read_varint(r);
        if (keys && (column == VIEW_ROW_ID || !cell_has_attributes(view->columns[column].kind))) return false;
        request->keys_of_column[column] = keys;
        all |= keys;
    }
    for (; all; all &= all - 1) {
        slice key = pb_read_bytes(r);
        if (key.len == 0 || key.len > VIEW_KEY_MAX_BYTES || !utf8_valid(key)) return false;
        request->keys[lowest_of_set(all)] = key;
    }
    request->condition = pb_read_raw(r, pb_left(r));
    return !r->broken;
}

bool view_request_read(slice bytes, const scan views[static SIGNAL_COUNT], arena *memory, view_request *request,
                       scan *narrowed, error *err) {
    pb_reader r = pb_open(bytes);
    if (!read_request(&r, request)) return error_fail(err, ERR_INVALID, "a request for rows is malformed");
    pruning pruned;
    if (!pruning_of_condition(request->condition, request->signal, memory, &pruned, err)) return false;
    *narrowed = views[request->signal];
    narrowed->from_ns = MAX(narrowed->from_ns, pruned.from_ns);
    narrowed->to_ns = MAX(MIN(narrowed->to_ns, pruned.to_ns), narrowed->from_ns);
    filter *own = arena_dup(memory, narrowed->filter, sizeof *own);
    if (!own) return account_fail(memory->account, err);
    narrowed->filter = own;
    return filter_narrow(own, pruned.filter, memory, err);
}
