#include "store/console/condition.h"

void condition_put_test(buffer *out, const condition_test *test) {
    condition_put(out, CONDITION_TEST);
    pb_write_varint(out, test->column);
    pb_write_bytes(out, test->key);
    pb_write_varint(out, test->operation);
    pb_write_varint(out, test->constant.type);
    if (test->constant.type == VALUE_STRING) {
        pb_write_bytes(out, value_data(test->constant));
    } else {
        pb_write_varint(out, (uint64_t)test->constant.integer);
    }
}

bool condition_read_test(pb_reader *r, const sql_view *view, condition_test *out) {
    out->column = pb_read_varint(r);
    out->key = pb_read_bytes(r);
    uint64_t operation = pb_read_varint(r);
    uint64_t type = pb_read_varint(r);
    if (out->column >= view->count || operation >= SQL_OPERATOR_COUNT) return false;
    out->operation = (sql_operator)operation;
    if (type == VALUE_STRING) {
        out->constant = value_of_string(pb_read_bytes(r));
    } else if (type == VALUE_EMPTY || type == VALUE_INT || type == VALUE_DOUBLE) {
        out->constant = (value){.type = (value_type)type, .integer = (int64_t)pb_read_varint(r)};
    } else {
        return false;
    }
    return !r->broken;
}
