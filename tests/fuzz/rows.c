#include "rows.h"

#include "base/json_reader.h"
#include "base/utf8.h"
#include "codec/otlp/encode.h"
#include "fuzz.h"
#include "model/downsample.h"
#include "model/exceptions/exception.h"
#include "model/limits.h"
#include "model/row_identity.h"
#include "model/words.h"

/* Small, so that an input can reach what lies past each of them. */
#define INFLATED_MAX_BYTES MIB
#define MEMORY_BYTES (16 * MIB)
#define SERIES_MAX 4
#define OLDEST_NS 100

/* Each describes its part in `out`, as JSON, so that two decodings can be compared. */

static void describe_text(json_writer *out, slice text) {
    require(utf8_valid(text), "a text is not UTF-8");
    jw_string(out, text);
}

static void describe_source(json_writer *out, const source *from) {
    describe_text(out, from->service);
    jw_hex(out, from->encoded);
    value_write_pairs_json(out, source_attributes(from));
}

static void describe_record(json_writer *out, const record *r, signal_kind signal, buffer *scratch) {
    describe_source(out, r->source);
    jw_hex(out, SLICE_OF_OBJECT(r->trace));
    jw_hex(out, text_at(r->extra));
    describe_text(out, text_at(r->text));
    describe_text(out, text_at(signal == SIGNAL_SPANS ? r->entry : r->severity_text));
    words_hash(scratch, text_at(r->text));
    for (size_t i = 0; i < r->attribute_count; i++) {
        const attribute *a = r->attributes[i];
        describe_text(out, a->key->name);
        describe_text(out, value_string(a->value));
        value_write_json(out, a->value);
        words_hash_value(scratch, a->value);
        for (size_t k = 0; k < i; k++)
            require(!slice_equal(r->attributes[k]->key->name, a->key->name), "a key repeats");
    }
    exception_walk walk = exception_walk_record(r, signal);
    for (exception e; exception_next(&walk, &e);) {
        buffer_clear(scratch);
        require(exception_identify(&walk, &e, scratch), "out of memory");
        describe_text(out, e.type);
        describe_text(out, e.message);
        jw_count(out, e.fingerprint);
    }
}

static void describe_point(json_writer *out, const point *before, const point *p, buffer *scratch) {
    const series *s = p->series;
    describe_source(out, s->source);
    describe_text(out, s->metric->name);
    jw_hex(out, SLICE_OF_OBJECT(s->id));
    value_write_pairs_json(out, series_attributes(s));
    value_write_json(out, p->value);
    if (p->extra) jw_hex(out, p->extra->exemplars);
    if (point_is_gap(p)) return;

    if (before && (point_is_gap(before) || !hash128_equal(before->series->id, s->id))) before = NULL;
    downsample one = downsample_of_point(p);
    if (metric_is_number(s->metric)) {
        jw_double(out, downsample_increase((downsample_origin){.before = before}, &one));
    } else {
        observations observed = {0};
        require(histogram_observe(&observed, before, p, scratch), "out of memory");
        jw_double(out, observations_percentile(&observed, 95));
        observations_free(&observed);
    }
    if (!before) return;
    downsample joined = downsample_of_point(before);
    jw_bool(out, downsample_extend(&joined, &one, scratch));
}

static void describe_rows(buffer *text, const batch *rows) {
    json_writer out = {.out = text};
    buffer scratch = {0};
    jw_array(&out);
    for (size_t i = 0; i < rows->count; i++) {
        int64_t time_ns = batch_time_ns(rows, i);
        require(time_ns >= MAX(rows->min_time_ns, OLDEST_NS) && time_ns <= rows->max_time_ns, "a time is out of range");
        jw_int(&out, time_ns);
        buffer_clear(&scratch);
        if (rows->signal == SIGNAL_METRICS) {
            describe_point(&out, i ? &rows->points[i - 1] : NULL, &rows->points[i], &scratch);
        } else {
            describe_record(&out, &rows->records[i], rows->signal, &scratch);
        }
    }
    jw_array_end(&out);
    buffer_free(&scratch);
}

static void require_json(slice text) {
    json_reader r = jr_open(text, LIMIT_VALUE_DEPTH + 2);
    jr_token top;
    error err;
    if (jr_read(&r, &top)) jr_skip(&r, top);
    require_ok(jr_finish(&r, &err), &err);
}

static void compare_with_replay(const otlp_payload *payload, const otlp_result *first) {
    otlp_options options = {.max_inflated_bytes = GIB, .refused_rows = &first->refused_rows};
    otlp_result again;
    error err;
    require_ok(otlp_decode(payload, &options, &again, &err), &err);
    buffer one = {0}, other = {0};
    describe_rows(&one, first->rows);
    describe_rows(&other, again.rows);
    require(slice_equal(buffer_slice(&one), buffer_slice(&other)), "a replay gives other rows");
    require(utf8_valid(buffer_slice(&one)), "a value is not written as UTF-8");
    require_json(buffer_slice(&one));
    buffer_free(&one);
    buffer_free(&other);
    batch_release(again.rows);
}

/* The decoder reads fields out of a log's body, and must find no more in what an export makes of the row. */
static void compare_with_export(const otlp_payload *payload, const batch *rows) {
    buffer request = {0};
    for (size_t i = 0; i < rows->count; i++) {
        otlp_open_messages begun = otlp_begin_source(&request, rows->records[i].source);
        otlp_put_log(&request, &rows->records[i]);
        otlp_end(&request, begun);
    }
    otlp_payload exported = {
        .signal = SIGNAL_LOGS, .received_ns = payload->received_ns, .body = buffer_slice(&request)};
    otlp_result again;
    error err;
    require_ok(otlp_decode(&exported, &(otlp_options){.max_inflated_bytes = GIB, .newest_ns = INT64_MAX}, &again, &err),
               &err);
    require(again.rows->count == rows->count, "an export gives another number of logs");
    for (size_t i = 0; i < rows->count; i++) {
        require(hash128_equal(row_identity_in_batch(rows, i), row_identity_in_batch(again.rows, i)),
                "an export gives another log");
    }
    batch_release(again.rows);
    buffer_free(&request);
}

bool rows_examine(const otlp_payload *payload, error *err) {
    budget memory;
    budget_init(&memory, "fuzzing", MEMORY_BYTES);
    buffer joined = {0};
    otlp_options options = {
        .joined = &joined,
        .max_inflated_bytes = INFLATED_MAX_BYTES,
        .oldest_ns = OLDEST_NS,
        .newest_ns = INT64_MAX,
        .scratch_memory = &memory,
        .row_memory = &memory,
        .series_limit = series_limit_create((series_bounds){SERIES_MAX, SERIES_MAX}, &memory),
    };
    otlp_result result;
    bool ok = otlp_decode(payload, &options, &result, err);
    otlp_payload logged = *payload;
    if (joined.len) otlp_replace_body(&logged, buffer_slice(&joined));
    if (ok && result.rows->count) compare_with_replay(&logged, &result);
    buffer_free(&joined);
    if (ok && payload->signal == SIGNAL_LOGS) compare_with_export(payload, result.rows);
    if (ok) batch_release(result.rows);
    if (!ok && err->kind == ERR_BUSY) err->kind = ERR_LIMIT; /* Here it can only have waited for itself. */
    if (!ok) require_refusal(err);
    series_limit_destroy(options.series_limit);
    require(budget_used(&memory) == 0, "%zu bytes are still charged", budget_used(&memory));
    budget_destroy(&memory);
    return ok;
}
