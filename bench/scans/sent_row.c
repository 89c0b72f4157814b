#include "scans/sent_row.h"

#include <stdlib.h>

#include "base/text.h"
#include "check/check.h"
#include "cli/synthetic/writer.h"
#include "harness/interrupt.h"
#include "harness/progress.h"

/* No trace straddles a multiple of this, so each span's parent is in the same batch. */
#define BATCH_ROWS (64 * WORKLOAD_TRACE_BLOCK_ROWS)

typedef struct {
    workload_row rows[BATCH_ROWS];
    sent_row sent[BATCH_ROWS];
    buffer text;
} row_batch;

static uint32_t address_of(const workload_row *row, buffer *scratch) {
    buffer_clear(scratch);
    workload_put_address(row, scratch);
    uint32_t address = 0, part = 0;
    for (size_t i = 0; i < scratch->len; i++) {
        if (scratch->data[i] == '.') {
            address = address << 8 | part;
            part = 0;
        } else {
            part = part * 10 + (uint32_t)(scratch->data[i] - '0');
        }
    }
    return address << 8 | part;
}

static void describe_spans(row_batch *b, size_t count) {
    for (sent_row *span = b->sent; span < b->sent + count; span++) {
        if (span->item->is_endpoint) span->address = address_of(span->row, &b->text);
        if (!span->row->parent_id) continue;
        const sent_row *parent = span;
        do {
            assert(parent > b->sent);
            parent--;
        } while (parent->row->span_id != span->row->parent_id);
        span->caller = parent->service;
    }
}

static void write_bodies(const workload *w, row_batch *b, size_t count) {
    buffer_clear(&b->text);
    for (size_t i = 0; i < count; i++) {
        size_t start = b->text.len;
        workload_put_text(w, &b->rows[i], &b->text);
        b->sent[i].body.len = b->text.len - start;
    }
    const char *next = b->text.data; /* The text has stopped moving. */
    for (size_t i = 0; i < count && !b->text.failed; i++) {
        b->sent[i].body.ptr = next;
        next += b->sent[i].body.len;
    }
}

bool sent_rows_replay(const workload *w, uint64_t row_count, bool with_bodies, sent_rows_visitor *visit, void *context,
                      error *err) {
    assert(workload_configuration(w)->shape == SHAPE_FLEET);
    row_batch *b = calloc(1, sizeof *b);
    if (!b) return error_no_memory(err);
    progress bar = progress_start("working out the answers", row_count);
    bool ok = true;
    for (uint64_t first = 0; ok && first < row_count; first += BATCH_ROWS) {
        size_t count = MIN(BATCH_ROWS, row_count - first);
        workload_generate(w, &(workload_request){.first_row = first, .row_count = count}, b->rows);
        for (size_t i = 0; i < count; i++) {
            const workload_row *row = &b->rows[i];
            uint8_t service = workload_service_of(w, row);
            b->sent[i] = (sent_row){
                .number = first + i,
                .row = row,
                .item = workload_item_at(w, row->item),
                .service = service,
                .caller = service,
                .address = 0,
                .body = {NULL, 0},
            };
        }
        if (workload_configuration(w)->signal == SIGNAL_SPANS) describe_spans(b, count);
        if (with_bodies) write_bodies(w, b, count);
        ok = buffer_ok(&b->text, err) && visit(context, b->sent, count, err) && interrupt_check(err);
        progress_update(&bar, first + count);
    }
    progress_end();
    buffer_free(&b->text);
    free(b);
    return ok;
}

workload_row sent_row_at(const workload *w, uint64_t number) {
    workload_row row;
    workload_generate(w, &(workload_request){.first_row = number, .row_count = 1}, &row);
    return row;
}

/* Returns the first field of a message that has this tag, or zeros. */
static pb_field find_field(slice message, uint32_t tag) {
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == tag) return f;
    }
    return (pb_field){0};
}

static bool set_text(json_t *values, slice key, slice text) {
    return json_object_setn_new(values, key.ptr, key.len, json_stringn(text.ptr, text.len)) == 0;
}

/* A fleet's attributes are strings and integers. */
static bool add_attributes(json_t *values, slice message, uint32_t field) {
    enum { PAIR_KEY = 1, PAIR_VALUE = 2 };
    pb_reader r = pb_open(message);
    for (pb_field pair; pb_next(&r, &pair);) {
        if (pair.tag != PB_LEN(field)) continue;
        slice value = find_field(pair.bytes, PB_LEN(PAIR_VALUE)).bytes;
        slice text = find_field(value, PB_LEN(VALUE_STRING)).bytes;
        char digits[TEXT_NUMBER_MAX];
        if (!text.ptr) text = text_from_i64(digits, (int64_t)find_field(value, PB_VARINT(VALUE_INT)).number);
        if (!set_text(values, find_field(pair.bytes, PB_LEN(PAIR_KEY)).bytes, text)) return false;
    }
    return true;
}

static bool add_span(json_t *values, const workload_item *item, const workload_row *row, slice span) {
    static const char *const KINDS[] = {
        [KIND_INTERNAL] = "internal", [KIND_SERVER] = "server", [KIND_CLIENT] = "client"};
    if (item->is_endpoint && !set_text(values, SLICE("@endpoint"), slice_of(item->name))) return false;
    return set_text(values, SLICE("name"), slice_of(item->name)) &&
           set_text(values, SLICE("kind"), slice_of(KINDS[find_field(span, PB_VARINT(SPAN_KIND)).number])) &&
           set_text(values, SLICE("status"), slice_of(workload_has_failed(row) ? "error" : "unset")) &&
           add_attributes(values, span, SPAN_ATTRIBUTE);
}

static bool add_log(json_t *values, const workload_row *row, slice log) {
    return set_text(values, SLICE("severity"), slice_of(CHECK_LEVELS[check_level_of(row)])) &&
           add_attributes(values, log, LOG_ATTRIBUTE);
}

static bool add_request(json_t *values, const workload *w, const workload_row *row, slice request) {
    slice group = find_field(request, PB_LEN(REQUEST_GROUP)).bytes;
    slice record = find_field(find_field(group, PB_LEN(GROUP_SCOPE)).bytes, PB_LEN(SCOPE_RECORD)).bytes;
    if (!add_attributes(values, find_field(group, PB_LEN(GROUP_RESOURCE)).bytes, RESOURCE_ATTRIBUTE)) return false;
    if (json_object_set(values, "service", json_object_get(values, "service.name")) != 0) return false;
    json_object_del(values, "service.name");
    if (workload_configuration(w)->signal == SIGNAL_LOGS) return add_log(values, row, record);
    return add_span(values, workload_item_at(w, row->item), row, record);
}

json_t *sent_row_values(const workload *w, const workload_row *row) {
    json_t *values = json_object();
    buffer request = {0};
    error ignored;
    bool ok = workload_encode(w, row, 1, &request, &ignored) && add_request(values, w, row, buffer_slice(&request));
    buffer_free(&request);
    if (ok) return values;
    json_decref(values);
    return NULL;
}
