/* Generates a fleet's spans. Rows come in blocks of 15, each holding two traces of 3 to 12 spans, so that any row can
 * be generated from its block's number alone. A trace may therefore straddle two requests, as in real life. */
#include "workload/generator.h"

enum { BLOCK_ROWS = WORKLOAD_TRACE_BLOCK_ROWS, TRACE_MIN = 3, TRACE_MAX = 12 };
/* These are counts of items. The items are the endpoints, by service, then the statements, then the internal
 * operations. */
enum { ENDPOINTS = 200, STATEMENTS = 40, INTERNALS = 20, SERVICE_ENDPOINTS = ENDPOINTS / WORKLOAD_SERVICES };

static const char *const NOUNS[] = {"orders",   "users",   "items",    "invoices", "addresses",
                                    "sessions", "coupons", "messages", "parcels",  "ratings"};

static const struct {
    const char *type, *message;
} EXCEPTIONS[WORKLOAD_EXCEPTIONS] = {
    {"java.net.SocketTimeoutException", "Read timed out after {n} ms"},
    {"java.net.ConnectException", "Connection refused: {ip}"},
    {"java.lang.NullPointerException", "Cannot invoke getId() because the customer is null"},
    {"java.lang.IllegalStateException", "Order {id} is already closed"},
    {"java.lang.IllegalArgumentException", "Quantity {n} is out of range"},
    {"java.sql.SQLTransientConnectionException", "Connection is not available after {n} ms"},
    {"java.io.IOException", "Broken pipe"},
    {"java.util.NoSuchElementException", "No entry for key {id}"},
    {"java.util.ConcurrentModificationException", "The cart changed while it was priced"},
    {"java.util.concurrent.RejectedExecutionException", "The queue holds {n} tasks"},
    {"com.shop.PaymentDeclinedException", "Charge {id} was declined"},
    {"com.shop.OutOfStockException", "Only {n} left"},
};

const char *workload_exception_type(uint8_t exception) { return EXCEPTIONS[exception - 1].type; }
const char *generator_exception_message(uint8_t exception) { return EXCEPTIONS[exception - 1].message; }

static bool describe_endpoint(workload *w, size_t index, generator_item *item, buffer *fields) {
    item->info.is_endpoint = true;
    item->info.service = (uint8_t)(index / SERVICE_ENDPOINTS);
    bool writes = index % SERVICE_ENDPOINTS >= COUNT(NOUNS);
    const char *method = writes ? "POST" : "GET", *noun = NOUNS[index % COUNT(NOUNS)];
    const char *service = workload_service_name(w, item->info.service);
    item->path = generator_printf(w, "/%s/%s/%s/", service, writes ? "v2" : "v1", noun);
    const char *route = item->path ? generator_printf(w, "%s{id}", item->path) : NULL;
    if (!route) return false;
    item->info.name = generator_printf(w, "%s %s", method, route);
    item->scale = (double)(8 + index * 37 % 240) * MILLISECOND_NS;
    pb_put_varint(fields, SPAN_KIND, KIND_SERVER);
    synth_put_string(fields, SPAN_ATTRIBUTE, "http.request.method", method);
    synth_put_string(fields, SPAN_ATTRIBUTE, "http.route", route);
    return true;
}

static bool describe_statement(workload *w, size_t index, generator_item *item, buffer *fields) {
    static const struct {
        const char *verb, *before, *after;
    } FORMS[STATEMENTS / COUNT(NOUNS)] = {
        {"SELECT", "id, owner_id, state, updated_at FROM", "WHERE id = $1"},
        {"INSERT", "INTO", "(id, owner_id, state, created_at) VALUES ($1, $2, $3, now())"},
        {"UPDATE", "ONLY", "SET state = $2, updated_at = now() WHERE id = $1"},
        {"DELETE", "FROM", "WHERE owner_id = $1 AND expires_at < now()"},
    };
    const char *noun = NOUNS[index % COUNT(NOUNS)];
    size_t form = index / COUNT(NOUNS);
    const char *text =
        generator_printf(w, "%s %s %s %s", FORMS[form].verb, FORMS[form].before, noun, FORMS[form].after);
    if (!text) return false;
    item->info.name = generator_printf(w, "%s %s", FORMS[form].verb, noun);
    item->info.is_query = true;
    item->scale = (double)(1 + index % 7) * MILLISECOND_NS;
    pb_put_varint(fields, SPAN_KIND, KIND_CLIENT);
    synth_put_string(fields, SPAN_ATTRIBUTE, "db.system.name", "postgresql");
    synth_put_string(fields, SPAN_ATTRIBUTE, "db.query.text", text);
    return true;
}

static bool describe_internal(workload *w, size_t index, generator_item *item, buffer *fields) {
    const char *verb = index < COUNT(NOUNS) ? "validate" : "render";
    item->info.name = generator_printf(w, "%s %s", verb, NOUNS[index % COUNT(NOUNS)]);
    item->scale = (double)(200 + index * 90) * MICROSECOND_NS;
    pb_put_varint(fields, SPAN_KIND, KIND_INTERNAL);
    return true;
}

static bool describe(workload *w, size_t index, generator_item *item, buffer *fields) {
    bool ok;
    if (index < ENDPOINTS) {
        ok = describe_endpoint(w, index, item, fields);
    } else if (index < ENDPOINTS + STATEMENTS) {
        ok = describe_statement(w, index - ENDPOINTS, item, fields);
    } else {
        ok = describe_internal(w, index - ENDPOINTS - STATEMENTS, item, fields);
    }
    if (!ok || !item->info.name) return false;
    pb_put_bytes(fields, SPAN_NAME, slice_of(item->info.name));
    return true;
}

/* `parent` is the server span that this one runs in, or NULL for a trace's root. */
static void draw_span(const workload *w, rng *r, const workload_row *parent, workload_row *row) {
    uint64_t percent = parent ? rng_below(r, 100) : 0;
    *row = (workload_row){.span_id = rng_next(r)};
    row->detail = rng_next(r);
    if (rng_below(r, 100) == 0) row->exception = (uint8_t)(1 + rng_below(r, WORKLOAD_EXCEPTIONS));
    if (!parent || percent < 25) {
        /* Within a service, a few endpoints get most of the requests. */
        double skewed = rng_unit(r);
        row->resource = (uint8_t)rng_below(r, FLEET_RESOURCES);
        row->item = (uint16_t)(row->resource / FLEET_INSTANCES * SERVICE_ENDPOINTS +
                               (int)(skewed * skewed * SERVICE_ENDPOINTS));
        if (row->exception) {
            row->code = 500;
        } else {
            row->code = rng_below(r, 100) < 3 ? 404 : 200;
        }
        row->tag = rng_below(r, 10000000);
    } else {
        row->resource = parent->resource;
        row->item =
            (uint16_t)(ENDPOINTS + (percent < 65 ? rng_below(r, STATEMENTS) : STATEMENTS + rng_below(r, INTERNALS)));
    }
    row->duration_ns = fleet_log_normal(r, w->items[row->item].scale, 0.8);
    if (!parent) return;
    if (row->duration_ns > parent->duration_ns) row->duration_ns = (int64_t)rng_below(r, parent->duration_ns);
    row->time_ns = parent->time_ns + (int64_t)rng_below(r, parent->duration_ns - row->duration_ns);
    row->parent_id = parent->span_id;
    memcpy(row->trace_id, parent->trace_id, sizeof row->trace_id);
}

static void draw_trace(const workload *w, rng *r, uint64_t first_row, size_t count, workload_row *rows) {
    draw_span(w, r, NULL, rows);
    rows->time_ns = generator_row_time(w, (double)first_row + rng_unit(r));
    rows->trace_id[0] = rng_next(r);
    rows->trace_id[1] = rng_next(r);
    const workload_row *latest_server = rows;
    for (workload_row *row = rows + 1; row < rows + count; row++) {
        draw_span(w, r, rng_below(r, 3) ? latest_server : rows, row);
        if (row->item < ENDPOINTS) latest_server = row;
    }
    /* A trace throws each exception at most once. The server could count two spans with the same exception as one throw
     * that propagates, while the check of issues counts every span. */
    bool is_thrown[WORKLOAD_EXCEPTIONS + 1] = {0};
    for (workload_row *row = rows; row < rows + count; row++) {
        if (is_thrown[row->exception]) row->exception = 0;
        is_thrown[row->exception] = true;
    }
}

static void generate(const workload *w, const workload_request *request, workload_row *rows) {
    for (size_t done = 0; done < request->row_count;) {
        uint64_t skipped = (request->first_row + done) % BLOCK_ROWS, start = request->first_row + done - skipped;
        workload_row block[BLOCK_ROWS];
        rng r = generator_rng(w, start);
        size_t first_trace_rows = TRACE_MIN + rng_below(&r, TRACE_MAX - TRACE_MIN + 1);
        draw_trace(w, &r, start, first_trace_rows, block);
        draw_trace(w, &r, start + first_trace_rows, BLOCK_ROWS - first_trace_rows, block + first_trace_rows);
        size_t taken = MIN(BLOCK_ROWS - skipped, request->row_count - done);
        memcpy(rows + done, block + skipped, taken * sizeof *rows);
        done += taken;
    }
}

static void put_path(const workload *w, const workload_row *row, buffer *out) {
    buffer_text(out, w->items[row->item].path);
    synth_put_number(row->tag, out);
}

void workload_put_address(const workload_row *row, buffer *out) { fleet_put_template("{ip}", row->detail, out); }

/* The frames depend only on the exception's type, which makes one issue of each type in each service. */
static void put_stack(const workload *w, const workload_row *row, buffer *out) {
    buffer_text(out, workload_exception_type(row->exception));
    buffer_text(out, ": ");
    workload_put_text(w, row, out);
    fleet_put_frames(row->exception, 11 + row->exception, out);
}

static void put_failure(const workload *w, const workload_row *row, buffer *out) {
    size_t event = pb_begin(out, SPAN_EVENT);
    pb_put_fixed64(out, EVENT_TIME, (uint64_t)row->time_ns);
    pb_put_bytes(out, EVENT_NAME, SLICE("exception"));
    synth_put_string(out, EVENT_ATTRIBUTE, "exception.type", workload_exception_type(row->exception));
    synth_string text = synth_begin_string(out, EVENT_ATTRIBUTE, "exception.message");
    workload_put_text(w, row, out);
    synth_end_string(out, text);
    text = synth_begin_string(out, EVENT_ATTRIBUTE, "exception.stacktrace");
    put_stack(w, row, out);
    synth_end_string(out, text);
    pb_end(out, event);

    size_t status = pb_begin(out, SPAN_STATUS);
    pb_put_varint(out, STATUS_CODE, STATUS_ERROR);
    pb_end(out, status);
}

static void encode(const workload *w, const workload_row *row, buffer *out) {
    generator_put_span(row, out);
    buffer_append(out, w->items[row->item].fields);
    if (row->item < ENDPOINTS) {
        synth_string text = synth_begin_string(out, SPAN_ATTRIBUTE, w->generator->tag_key);
        put_path(w, row, out);
        synth_end_string(out, text);
        synth_put_int(out, SPAN_ATTRIBUTE, w->generator->code_key, row->code);
        text = synth_begin_string(out, SPAN_ATTRIBUTE, "client.address");
        workload_put_address(row, out);
        synth_end_string(out, text);
    }
    if (row->exception) put_failure(w, row, out);
}

const generator FLEET_SPANS = {
    .item_count = ENDPOINTS + STATEMENTS + INTERNALS,
    .code_key = "http.response.status_code",
    .tag_key = "url.path",
    .describe = describe,
    .generate = generate,
    .encode = encode,
    .put_tag = put_path,
};
