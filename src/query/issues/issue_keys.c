#include "query/issues/issue_keys.h"

#include "query/issues/enclosing.h"
#include "query/records.h"

/* The sample has this many spans, and as many logs. */
#define SAMPLE_ROWS 256

typedef struct item_sink item_sink;
struct item_sink {
    /* Takes an exception with its row, or else an enclosing span. `is_own_span` marks the span that a log was written
     * in. */
    void (*add)(item_sink *self, const match_item *item, bool is_own_span);
    const signal_kind *signals; /* The signal of each sampled row, by its number. */
};

static bool add_enclosing_spans(void *context, const enclosed_row *row, const record *const *spans, size_t count,
                                error *err) {
    (void)err;
    item_sink *sink = context;
    for (size_t i = 0; i < count; i++) {
        bool is_own = sink->signals[row->number] == SIGNAL_LOGS && span_id_equal(spans[i]->span, row->within);
        sink->add(sink, &(match_item){.source = spans[i]->source, .record = spans[i]}, is_own);
    }
    return true;
}

static bool scan_sample(query *q, item_sink *sink, error *err) {
    query sub = query_subquery(q, q->from_ns, q->to_ns);
    sub.filter = SLICE("@issue:*");
    enclosed_row enclosed[2 * SAMPLE_ROWS];
    signal_kind signals[2 * SAMPLE_ROWS];
    size_t count = 0;
    bool ok = true;
    for (size_t k = 0; ok && k < COUNT(query_record_signals); k++) {
        signal_kind signal = query_record_signals[k];
        record_list rows;
        ok = query_records(&sub, signal, POSITION_LAST, SAMPLE_ROWS, &rows, err);
        for (size_t i = 0; ok && i < rows.count; i++) {
            const record *row = &rows.items[i].row;
            exception_walk walk = exception_walk_record(row, signal);
            for (exception e; exception_next(&walk, &e);)
                sink->add(sink, &(match_item){.source = row->source, .record = row, .exception = &e}, false);
            if (!enclosing_span_may_exist(row, signal)) continue;
            signals[count] = signal;
            enclosed[count] = enclosed_row_of(row, signal, count);
            count++;
        }
    }
    sink->signals = signals;
    if (ok) ok = query_enclosing_spans(q, enclosed, count, NULL, add_enclosing_spans, sink, err);
    sink->signals = NULL;
    return query_subquery_end(q, &sub, ok);
}

/* ---- Keys ---- */

typedef struct {
    item_sink sink;
    key_set set;
} key_sink;

static void add_keys(item_sink *self, const match_item *item, bool is_own_span) {
    (void)is_own_span;
    key_set *set = &CONTAINER_OF(self, key_sink, sink)->set;
    for (size_t i = 0; i < item->record->attribute_count; i++) {
        const attribute *a = item->record->attributes[i];
        key_set_add(set, a->key->name, a->value, KEY_IS_ATTRIBUTE, 1);
    }
    if (!item->exception) return;
    key_set_add_pairs(set, value_walk_field(item->exception->event, EVENT_ATTRIBUTES), KEY_IS_ATTRIBUTE, 1);
    key_set_add_pairs(set, source_attributes(item->source), KEY_IS_RESOURCE, 1);
}

bool query_issue_keys(query *q, key_row **rows, size_t *count, error *err) {
    key_sink keys = {.sink.add = add_keys};
    key_set_init(&keys.set, q, FILTER_EXCEPTIONS);
    bool ok = scan_sample(q, &keys.sink, err) && key_set_list(&keys.set, rows, count, err);
    key_set_free(&keys.set);
    return ok;
}

/* ---- Values ---- */

typedef struct {
    item_sink sink;
    filter_term key;
    value_set set;
} value_sink;

static void add_value(item_sink *self, const match_item *item, bool is_own_span) {
    value_sink *values = CONTAINER_OF(self, value_sink, sink);
    const filter_term *key = &values->key;
    /* A field of spans is that of the exception's own span, except for the endpoint, which is its request's. */
    bool is_span = !item->exception || item->exception->event.len;
    bool is_own = item->exception || is_own_span;
    if (filter_is_of_span(key) && (!is_span || (!is_own && key->field != TERM_ENDPOINT))) return;
    value found;
    if (match_find_value(key, item, &found)) value_set_add(&values->set, found, 1);
}

bool query_issue_values(query *q, slice key, slice contains, size_t limit, value_list *out, error *err) {
    value_sink values = {.sink.add = add_value};
    if (!keys_parse_one(q, "key", key, FILTER_EXCEPTIONS, &values.key, err)) return false;
    value_set_init(&values.set, q, contains);
    bool ok = scan_sample(q, &values.sink, err) && value_set_list(&values.set, limit, out, err);
    value_set_free(&values.set);
    return ok;
}
