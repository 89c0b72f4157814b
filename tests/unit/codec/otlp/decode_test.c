#include "unit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/utf8.h"
#include "codec/otlp/dictionary.h"
#include "model/limits.h"
#include "model/severity.h"
#include "wire.h"

#define RECEIVED_NS 777
#define TRACE_HEX "0102030405060708090a0b0c0d0e0f10"
#define SPAN_HEX "1112131415161718"
#define IDS "1x" TRACE_HEX " 2x" SPAN_HEX " "
#define CUT_SHORT "x0a05" /* A field that claims more bytes than follow. */

static const otlp_options anything = {.max_inflated_bytes = GIB, .newest_ns = INT64_MAX};

/* Where a case goes in a request, in the notation of wire.h. */
typedef struct {
    signal_kind signal;
    const char *before, *after;
} setting;

static const setting in_request = {SIGNAL_LOGS, "", ""};
static const setting in_spans = {SIGNAL_SPANS, "1{2{", "}}"};
static const setting in_span = {SIGNAL_SPANS, "1{2{2{" IDS "7q5 8q5 ", "}}}"};
static const setting in_logs = {SIGNAL_LOGS, "1{2{", "}}"};
static const setting in_log = {SIGNAL_LOGS, "1{2{2{1q5 ", "}}}"};
static const setting in_metric = {SIGNAL_METRICS, "1{2{2{1'm' ", "}}}"};
static const setting in_gauge = {SIGNAL_METRICS, "1{2{2{1'm' 5{1{3q5 ", "}}}}}"};
static const setting in_histogram = {SIGNAL_METRICS, "1{2{2{1'm' 9{2v1 1{3q5 ", "}}}}}"};
static const setting in_exponential = {SIGNAL_METRICS, "1{2{2{1'm' 10{2v1 1{3q5 ", "}}}}}"};

static buffer request_of(const setting *where, const char *part) {
    buffer request = {0};
    wire_put(&request, "%s%s%s", where->before, part, where->after);
    return request;
}

/* From a block of its own size that is then freed, so that AddressSanitizer sees any use of the body beyond the call.
 */
static bool decode_bytes(signal_kind signal, slice body, const otlp_options *options, otlp_result *result, error *err) {
    char *exact = malloc(MAX(body.len, 1));
    check(exact, "out of memory");
    if (body.len) memcpy(exact, body.ptr, body.len);
    otlp_payload payload = {.signal = signal, .received_ns = RECEIVED_NS, .body = {exact, body.len}};
    bool ok = otlp_decode(&payload, options, result, err);
    free(exact);
    return ok;
}

static bool decode(const setting *where, const char *part, const otlp_options *options, otlp_result *result,
                   error *err) {
    buffer request = request_of(where, part);
    bool ok = decode_bytes(where->signal, buffer_slice(&request), options, result, err);
    buffer_free(&request);
    return ok;
}

/* A batch as text, without what is zero or empty, and beside it the parts that stay protobuf. */
typedef struct {
    buffer text, nested;
} picture;

static void show_number(picture *p, const char *label, int64_t number) {
    if (number) buffer_printf(&p->text, " %s=%" PRId64, label, number);
}

static void show_text(picture *p, const char *label, slice text) {
    if (text.len == 0) return;
    buffer_printf(&p->text, " %s=", label);
    buffer_append(&p->text, text);
}

static void show_pairs(picture *p, const char *label, value_walk pairs) {
    slice key;
    for (value v; value_next_pair(&pairs, &key, &v);) {
        buffer_printf(&p->text, " %s%.*s:", label, SLICE_ARGS(key));
        value_write_json(&(json_writer){.out = &p->text}, v);
    }
}

static void show_source(picture *p, const source *s) {
    if (!slice_equal(s->service, SLICE("unknown_service"))) show_text(p, "service", s->service);
    show_pairs(p, "@", source_attributes(s));
    show_text(p, "scope", value_field(s->scope, PB_LEN(1)).bytes);
}

static void show_record(picture *p, signal_kind signal, const record *r) {
    show_source(p, r->source);
    if (r->text && (r->text->len || signal == SIGNAL_LOGS)) {
        buffer_text(&p->text, " ");
        jw_string(&(json_writer){.out = &p->text}, *r->text);
        check(utf8_valid(*r->text), "a record's text is not UTF-8");
    }
    show_number(p, "flags", r->flags);
    if (signal == SIGNAL_SPANS) {
        show_number(p, "kind", r->kind);
        show_number(p, "status", r->status_code);
        show_number(p, "duration", span_duration_ns(r));
        show_number(p, "parent", span_id_is_set(&r->parent));
    } else {
        show_number(p, "observed", r->observed_ns);
        show_number(p, "severity", r->severity);
        show_text(p, "level", text_at(r->severity_text));
        show_text(p, "event", text_at(r->event_name));
        show_number(p, "trace", r->trace.bytes[15]);
        show_number(p, "span", r->span.bytes[7]);
    }
    for (size_t i = 0; i < r->attribute_count; i++) {
        buffer_printf(&p->text, " %.*s:", SLICE_ARGS(r->attributes[i]->key->name));
        value_write_json(&(json_writer){.out = &p->text}, r->attributes[i]->value);
    }
    buffer_append(&p->nested, text_at(r->extra));
}

static void show_point(picture *p, const point *sample) {
    const metric *m = sample->series->metric;
    show_source(p, sample->series->source);
    buffer_printf(&p->text, " %.*s/%d ", SLICE_ARGS(m->name), m->type);
    value_write_json(&(json_writer){.out = &p->text}, sample->value);
    show_text(p, "unit", m->unit);
    show_number(p, "temporality", m->temporality);
    show_number(p, "monotonic", m->monotonic);
    show_number(p, "start", sample->start_ns);
    show_number(p, "gap", point_is_gap(sample));
    show_pairs(p, "", series_attributes(sample->series));
    if (!sample->extra) return;
    show_number(p, "count", (int64_t)sample->extra->count);
    buffer_append(&p->nested, sample->extra->buckets);
    buffer_append(&p->nested, sample->extra->exemplars);
}

/* Takes the caller's reference. Rows are parted by ";". */
static picture picture_of(batch *rows) {
    picture p = {0};
    for (size_t i = 0; i < rows->count; i++) {
        int64_t time_ns = batch_time_ns(rows, i);
        check(time_ns > 0 && time_ns >= rows->min_time_ns && time_ns <= rows->max_time_ns, "the time of row %zu", i);
        buffer_printf(&p.text, "%s%" PRId64, i ? "; " : "", time_ns);
        if (rows->signal == SIGNAL_METRICS) {
            show_point(&p, &rows->points[i]);
        } else {
            show_record(&p, rows->signal, &rows->records[i]);
        }
    }
    batch_release(rows);
    return p;
}

static void picture_free(picture *p) {
    buffer_free(&p->text);
    buffer_free(&p->nested);
}

static const struct {
    const char *name;
    const setting *where;
    const char *wire, *rows, *nested;
} accepted[] = {
    {"no bytes", &in_request, "", ""},
    {"empty envelopes", &in_request, "1{} 1{1{} 2{} 2{1{}}}", ""},
    {"heads after their rows, values before their keys", &in_request,
     "1{2{2{1q5} 1{1's'}} 1{1{2{1'shop'} 1'service.name'}}}", "5 service=shop @service.name:\"shop\" scope=s"},
    {"heads in parts", &in_request, "1{1{1{1'b' 2{3v1}}} 2{1{1'x'} 2{1q5} 1{1'y'}} 1{1{1'a' 2{3v2}} 1{1'b' 2{3v3}}}}",
     "5 @a:2 @b:3 scope=y"},
    {"nothing carries over", &in_request,
     "1{1{1{1'r' 2{}}} 2{1{1's'} 2{1q5 2v9 3'I' 5{1'b'} 6{1'k'} 8w1 12'e'} 2{1q6}} 2{2{1q7}}} 1{2{2{1q8}}}",
     "5 @r:null scope=s \"b\" flags=1 severity=9 level=I event=e k:null; 6 @r:null scope=s; 7 @r:null; 8"},

    {"a whole span", &in_span, "16w257 4x" SPAN_HEX " 5'n' 6v3 8q12 15{3v2} 9{1'k' 2{1'v'}}",
     "5 \"n\" flags=257 kind=3 status=2 duration=7 parent=1 k:\"v\""},
    {"unknown fields of every wire type", &in_span, "90v1 91q1 92'x' 93w1 xa306 5'inner' xa406 5'n'", "5 \"n\""},
    {"known fields of the wrong wire type", &in_span, "5v1 6'x' 9q1 15w1 11v1", "5"},
    {"unknown enum values", &in_span, "6v6 15{3v3}", "5"},
    {"the last scalar wins", &in_span, "5'a' 6v1 5'b' 6v4 3'x' 3'y'", "5 \"b\" kind=4", "3'y'"},
    {"a status in parts", &in_span, "15{2'm'} 15{3v1}", "5 status=1", "15{2'm'}"},
    {"a parent of zeros", &in_span, "4x0000000000000000", "5"},
    {"an end before the start", &in_span, "8q4", "5"},
    {"no end", &in_span, "8q0", "5"},
    {"interleaved lists", &in_span, "13{6w1 2x" SPAN_HEX "} 9{1'b'} 11{2'x' 1q6} 9{1'a'} 14v3 11{3{1'k' 2{2v0}}} 10v0",
     "5 b:null a:null", "11{1q6 2'x'} 11{3{1'k' 2{2v0}}} 13{2x" SPAN_HEX " 6w1} 14v3"},

    {"zeros are values", &in_log,
     "6{1's' 2{1''}} 6{1'b' 2{2v0}} 6{1'i' 2{3v0}} 6{1'd' 2{4d0}} 6{1'y' 2{7''}} 6{1'e' 2{}}",
     "5 s:\"\" b:false i:0 d:0 y:\"\" e:null"},
    {"wide numbers", &in_log, "6{1'i' 2{3v-1}} 6{1'b' 2{2v256}} 6{1'd' 2{4dnan}}", "5 i:-1 b:true d:\"NaN\""},
    {"the last of a oneof wins", &in_log, "6{1'k' 2{1'a' 3v1}} 6{1'l' 2{5{1{3v1}} 1'x' 5{1{3v2}}}}", "5 k:1 l:[2]"},
    {"values in parts", &in_log, "6{1'k' 2{5{1{3v1}}} 2{5{1{3v2}} 5{1{}}}}", "5 k:[1,2,null]"},
    {"profiles' fields", &in_log, "6{1'k' 3v7 2{1'v' 8v7}}", "5 k:\"v\""},
    {"the last of a key wins", &in_log, "6{1'k' 2{3v1}} 6{1'K' 2{6{1{1'a' 2{3v1}} 1{1'a' 2{3v2}}}}} 6{1'k' 2{1'x'}}",
     "5 k:\"x\" K:{\"a\":2}"},
    {"NUL and broken UTF-8", &in_log, "5{1x6100ff} 3xc3 6{1xfe 2{5{1{1xff}}}} 6{1'y' 2{7xff}}",
     "5 \"a\\u0000\uFFFD\" level=\uFFFD \uFFFD:[\"\uFFFD\"] y:\"/w==\""},
    {"a body in parts", &in_log, "5{6{1{1'b' 2{3v1}}}} 7v2 5{6{1{1'a' 2{2v1}}}}",
     "5 \"{\\\"b\\\":1,\\\"a\\\":true}\" b:1 a:true", "5{6{1{1'b' 2{3v1}} 1{1'a' 2{2v1}}}} 7v2"},
    {"an empty body and none", &in_logs, "2{1q5 5{1''}} 2{1q6 5{}}", "5 \"\"; 6"},
    {"a log's times", &in_logs, "2{1q5 11q6} 2{11q6} 2{}", "5 observed=6; 6 observed=6; 777"},
    {"severities", &in_logs, "2{1q5 2v24 3'info'} 2{1q6 3'WARNING'} 2{1q7 2v25}",
     "5 severity=24 level=info; 6 severity=13 level=WARNING; 7"},
    {"a log's ids", &in_logs, "2{1q5 9x" TRACE_HEX " 10x" SPAN_HEX "} 2{1q6 9x" SPAN_HEX " 10x" TRACE_HEX "}",
     "5 trace=16 span=24; 6"},

    {"a metric without data", &in_metric, "", ""},
    {"a sum in parts, described last", &in_metric, "7{1{3q5 2q1 6q-3}} 7{3v1 1{3q6 4d0} 2v2} 3's'",
     "5 m/7 -3 unit=s temporality=2 monotonic=1 start=1; 6 m/7 0 unit=s temporality=2 monotonic=1"},
    {"the last kind of data wins", &in_metric, "7{2v1 1{3q5 6q1}} 5{1{3q6 6q2}}", "6 m/5 2"},
    {"the last kind of number wins", &in_gauge, "6q1 4d2.5", "5 m/5 2.5"},
    {"a point's attributes are sorted", &in_gauge, "7{1'b' 2{3v1}} 6q1 7{1'a' 2{3v2}}", "5 m/5 1 a:2 b:1"},
    {"no recorded value", &in_gauge, "8v1", "5 m/5 null gap=1"},
    {"NaN", &in_gauge, "4dnan", "5 m/5 \"NaN\" gap=1"},
    {"exemplars", &in_gauge, "6q1 5{7{1'k' 2{}} 6q0 2q4} 5{3d0 4x" SPAN_HEX "}", "5 m/5 1",
     "1{2q4 6q0 7{1'k' 2{}}} 1{3d0 4x" SPAN_HEX "}"},
    {"the last kind of exemplar wins", &in_gauge, "6q1 5{3d1 6q2} 5{6q3 3d4}", "5 m/5 1", "1{6q2} 1{3d4}"},
    {"a bare histogram", &in_histogram, "4q3", "5 m/9 null temporality=1 count=3"},
    {"packed, unpacked and in runs", &in_histogram, "6{q1 q2} 7d1 6q3 12d0 7{d2} 5d0 7{} 11d0 4q6",
     "5 m/9 0 temporality=1 count=6", "6{q1 q2 q3} 7{d1 d2} 11d0 12d0"},
    {"a gap's buckets do not matter", &in_histogram, "10v1 6{q1 q2}", "5 m/9 null temporality=1 gap=1"},
    {"exponential buckets", &in_exponential, "9{2v7} 8{2{v300 v0}} 6z-2 8{2v1 1z-5 2{v0 v0}} 7q4 14d0.5",
     "5 m/10 null temporality=1", "6z-2 7q4 14d0.5 8{1z-5 2{v300 v0 v1}} 9{2{v7}}"},
    {"a summary", &in_metric, "11{1{3q5 4q2 6{2d3} 6{2d9 1d1}}}", "5 m/11 0 count=2", "6{2d3} 6{1d1 2d9}"},
};

static void follows_protobufs_rules(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(accepted); i++) {
        const char *name = accepted[i].name;
        otlp_result result;
        error err;
        check(decode(accepted[i].where, accepted[i].wire, &anything, &result, &err), "%s: %s", name, err.message);
        check(result.refused_total == 0 && !result.message[0], "%s: %s", name, result.message);
        picture got = picture_of(result.rows);
        buffer nested = {0};
        wire_put(&nested, "%s", accepted[i].nested ? accepted[i].nested : "");
        check(slice_equal(buffer_slice(&got.text), slice_of(accepted[i].rows)), "%s: got %.*s", name,
              SLICE_ARGS(buffer_slice(&got.text)));
        check(slice_equal(buffer_slice(&got.nested), buffer_slice(&nested)), "%s: wrong nested messages", name);
        buffer_free(&nested);
        picture_free(&got);
    }
}

static hash128 series_of(const char *request) {
    otlp_result result;
    error err;
    check_ok(decode(&(setting){SIGNAL_METRICS, "", ""}, request, &anything, &result, &err), &err);
    check(result.rows->count == 1, "%s: %s", request, result.message);
    hash128 id = result.rows->points[0].series->id;
    batch_release(result.rows);
    return id;
}

static void a_series_is_named_by_its_content(void **state) {
    (void)state;
    static const char *const different[] = {
        "1{1{1{1'r'} 1{1's'}} 2{2{1'm' 7{2v1 1{3q5 6q1 7{1'a' 2{3v1}} 7{1'b'}}}}}}",
        "1{1{1{1'r'}} 2{2{1'm' 7{2v1 1{3q5 6q1 7{1'a' 2{3v1}} 7{1'b'}}}}}}",
        "1{1{1{1'r'}} 2{1{1's'} 2{1'm' 7{2v1 1{3q5 6q1 7{1'a' 2{3v1}} 7{1'b'}}}}}}",
        "1{2{2{1'm' 7{2v1 1{3q5 6q1 7{1'a' 2{3v1}}}}}}}",
        "1{2{2{1'm' 7{2v1 1{3q5 6q1 7{1'a' 2{1'1'}}}}}}}",
        "1{2{2{1'm' 7{2v1 1{3q5 6q1}}}}}",
        "1{2{2{1'n' 7{2v1 1{3q5 6q1}}}}}",
        "1{2{2{1'm' 3's' 7{2v1 1{3q5 6q1}}}}}",
        "1{2{2{1'm' 7{2v2 1{3q5 6q1}}}}}",
        "1{2{2{1'm' 7{2v1 3v1 1{3q5 6q1}}}}}",
        "1{2{2{1'm' 5{1{3q5 6q1}}}}}",
    };
    for (size_t i = 0; i < COUNT(different); i++) {
        for (size_t j = 0; j < i; j++)
            check(!hash128_equal(series_of(different[i]), series_of(different[j])), "%zu, %zu", i, j);
    }
    const char *same = "1{2{1{} 2{7{1{7{1'b' 2{}} 4d2 3q9 7{2{3v1} 1'a'}} 2v1} 2'about' 1'm'}} 1{2v0 1{1's'} 1{1'r'}}}";
    assert_true(hash128_equal(series_of(different[0]), series_of(same)));
}

/* Each case spoils a record that stands between two good ones. */
static void one_bad_row_costs_only_itself(void **state) {
    (void)state;
    static const setting span = {SIGNAL_SPANS, "1{2{2{" IDS "7q15} 2{" IDS "7q15 5'bad' 9{1'k'} 11{} ",
                                 "} 2{" IDS "7q16}}}"};
    static const setting log = {SIGNAL_LOGS, "1{2{2{1q15} 2{5{1'bad'} 6{1'k'} ", "} 2{1q16}}}"};
    static const setting points = {SIGNAL_METRICS, "1{2{2{1'm' 5{1{3q15 6q1}}} 2{1'bad' ",
                                   "} 2{1'm' 5{1{3q16 6q1}}}}}"};
    static const struct {
        const setting *where;
        const char *wire;
        otlp_refusal cause;
        const char *problem;
    } cases[] = {
        {&span, "1''", OTLP_BAD_ID, "trace id is not 16 bytes"},
        {&span, "1x" TRACE_HEX "00", OTLP_BAD_ID, "trace id is not 16 bytes"},
        {&span, "1{q0 q0}", OTLP_BAD_ID, "trace id is all zeros"},
        {&span, "2x01020304050607", OTLP_BAD_ID, "span id is not 8 bytes"},
        {&span, "2{q0}", OTLP_BAD_ID, "span id is all zeros"},
        {&span, "4'?'", OTLP_BAD_ID, "parent span id"},
        {&span, "7q0", OTLP_NO_TIME, "no start time"},
        {&span, "7q9", OTLP_TOO_OLD, "--retention"},
        {&span, "7q21", OTLP_TOO_NEW, "future"},
        {&log, "1q-1", OTLP_TOO_NEW, "future"},
        {&log, "11q9", OTLP_TOO_OLD, "--retention"},
        {&points, "5{1{6q1}}", OTLP_NO_TIME, "no time"},
        {&points, "5{1{3q15}}", OTLP_BAD_POINT, "no value"},
        {&points, "7{1{3q15 6q1}}", OTLP_BAD_POINT, "temporality"},
        {&points, "10{2v3 1{3q15}}", OTLP_BAD_POINT, "temporality"},
        {&points, "9{2v1 1{3q15 6{q1} 7{d1}}}", OTLP_BAD_POINT, "one more bucket count"},
        {&points, "9{2v1 1{3q15 7{d1}}}", OTLP_BAD_POINT, "one more bucket count"},
        {&points, "9{2v1 1{3q15 6{q1 q1 q1} 7{d1 d1}}}", OTLP_BAD_POINT, "do not increase"},
        {&points, "9{2v1 1{3q15 6{q1 q1} 7{dnan}}}", OTLP_BAD_POINT, "do not increase"},
    };
    const otlp_options window = {.max_inflated_bytes = MIB, .oldest_ns = 10, .newest_ns = 20};
    for (size_t i = 0; i < COUNT(cases); i++) {
        otlp_result result;
        error err;
        check_ok(decode(cases[i].where, cases[i].wire, &window, &result, &err), &err);
        check(result.refused_total == 1 && result.refused[cases[i].cause] == 1, "%s: %s", cases[i].wire,
              result.message);
        check(strstr(result.message, "\"bad\" (number 2") && strstr(result.message, cases[i].problem), "%s",
              result.message);
        assert_true(result.rows->min_time_ns == 15 && result.rows->max_time_ns == 16);
        picture got = picture_of(result.rows);
        check_text(buffer_slice(&got.text), cases[i].where == &points ? "15 m/5 1; 16 m/5 1" : "15; 16");
        assert_int_equal(got.nested.len, 0);
        picture_free(&got);
    }
}

/* By the time of a replay the window has moved; the list of refused rows must decide instead. */
static void a_replay_keeps_the_same_rows(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++) {
        rng random = {seed};
        buffer spans = {0}, want = {0};
        for (int i = 0; i < 300; i++) {
            bool odd = rng_below(&random, 1 + seed * seed / 8) == 0, has_id = !odd || rng_below(&random, 3);
            int time_ns = odd ? (int)rng_below(&random, 30) : 10 + i % 11;
            buffer_printf(&spans, "2{%s 7q%d 5'%d'}", has_id ? IDS : "", time_ns, i);
            if (has_id && time_ns >= 10 && time_ns <= 20)
                buffer_printf(&want, "%s%d \"%d\"", want.len ? "; " : "", time_ns, i);
        }
        otlp_options options = {.max_inflated_bytes = MIB, .oldest_ns = 10, .newest_ns = 20};
        otlp_result results[2];
        error err;
        check_ok(decode(&in_spans, buffer_c_string(&spans), &options, &results[0], &err), &err);
        options = (otlp_options){
            .max_inflated_bytes = MIB, .oldest_ns = 25, .newest_ns = 26, .refused_rows = &results[0].refused_rows};
        check_ok(decode(&in_spans, buffer_c_string(&spans), &options, &results[1], &err), &err);
        for (size_t i = 0; i < COUNT(results); i++) {
            assert_int_equal(results[i].rows->count + results[i].refused_total, 300);
            picture got = picture_of(results[i].rows);
            check_text(buffer_slice(&got.text), buffer_c_string(&want));
            picture_free(&got);
        }
        buffer_free(&spans);
        buffer_free(&want);
    }
}

static void malformed_bytes_fail_the_request(void **state) {
    (void)state;
    static const struct {
        const setting *where;
        const char *wire;
    } cases[] = {
        {&in_request, CUT_SHORT},
        {&in_request, "'{\"resourceLogs\":[]}'"},
        {&in_request, "1{2{2{}} " CUT_SHORT "}"},
        {&in_request, "1{1{" CUT_SHORT "} 2{2{}}}"},
        {&in_request, "1{1{3{" CUT_SHORT "}} 2{2{}}}"},
        {&in_logs, "2{} 1{3{" CUT_SHORT "}}"},
        {&in_logs, "2{} x00"},
        {&in_span, "x3901"},
        {&in_span, "15{x1880}"},
        {&in_span, "11{3{2{" CUT_SHORT "}}}"},
        {&in_span, "13{x0e}"},
        {&in_log, "5{5{" CUT_SHORT "}}"},
        {&in_log, "6{2{6{1{" CUT_SHORT "}}}}"},
        {&in_metric, "5{" CUT_SHORT "}"},
        {&in_gauge, "6q1 7{" CUT_SHORT "}"},
        {&in_gauge, "6q1 5{" CUT_SHORT "}"},
        {&in_histogram, "6{q1 w1}"},
        {&in_exponential, "8{2{x80}}"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        otlp_result result;
        error err;
        check(!decode(cases[i].where, cases[i].wire, &anything, &result, &err), "%s was accepted", cases[i].wire);
        check(err.kind == ERR_INVALID && strstr(err.message, "malformed"), "%s: %s", cases[i].wire, err.message);
    }
}

/* `head`, then `count` times `open` with a number for its "#", then as often `close`, and `tail`. */
typedef struct {
    const setting *where;
    const char *head, *open, *close, *tail;
    int limit;
} repetition;

static bool decode_repeated(const repetition *r, int count, const otlp_options *options, error *err) {
    buffer part = {0};
    size_t cut = strcspn(r->open, "#");
    buffer_text(&part, r->head);
    for (int i = 0; i < count; i++) {
        buffer_write(&part, r->open, cut);
        if (r->open[cut]) buffer_printf(&part, "%d%s", i, r->open + cut + 1);
    }
    for (int i = 0; i < count; i++) buffer_text(&part, r->close);
    buffer_text(&part, r->tail);
    otlp_result result;
    bool ok = decode(r->where, buffer_c_string(&part), options, &result, err);
    if (ok) check(result.rows->count == 1, "%s: %s", r->open, result.message);
    if (ok) batch_release(result.rows);
    buffer_free(&part);
    return ok;
}

static void each_limit_is_exact_and_named(void **state) {
    (void)state;
    static const repetition cases[] = {
        {&in_log, "6{2{", "5{1{", "}}", "}}", LIMIT_VALUE_DEPTH},
        {&in_log, "5{", "6{1{2{", "}}}", "}", LIMIT_VALUE_DEPTH},
        {&in_span, "11{3{2{", "5{1{", "}}", "}}}", LIMIT_VALUE_DEPTH},
        {&in_request, "1{2{2{}} 1{1{2{", "6{1{2{", "}}}", "}}}}", LIMIT_VALUE_DEPTH},
        {&in_span, "", "9{1'#'}", "", "", LIMIT_ATTRIBUTES},
        {&in_span, "13{", "4{1'#'}", "", "}", LIMIT_ATTRIBUTES},
        {&in_logs, "2{} 1{", "3{1'#'}", "", "}", LIMIT_ATTRIBUTES},
        {&in_gauge, "6q1 ", "7{1'#'}", "", "", LIMIT_ATTRIBUTES},
        {&in_exponential, "8{2{", "v1 ", "", "}}", LIMIT_BUCKETS},
        {&in_histogram, "10v1 ", "6q1 ", "", "", LIMIT_BUCKETS},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char digits[TEXT_NUMBER_MAX];
        error err;
        check(decode_repeated(&cases[i], cases[i].limit, &anything, &err), "case %zu: %s", i, err.message);
        check(!decode_repeated(&cases[i], cases[i].limit + 1, &anything, &err), "case %zu has no limit", i);
        check(err.kind == ERR_LIMIT && slice_contains(slice_of(err.message), text_from_i64(digits, cases[i].limit)),
              "case %zu: %s", i, err.message);
    }
}

/* With too little memory for the rows, so that the message alone tells which bound was met. */
static void rows_and_bytes_are_bounded(void **state) {
    (void)state;
    budget rows;
    budget_init(&rows, "tests", MIB);
    for (int past = 0; past <= 1; past++) {
        buffer request = {0};
        size_t resource = pb_begin(&request, 1), scope = pb_begin(&request, 2);
        for (int i = 0; i < LIMIT_ROWS + past; i++) buffer_append(&request, SLICE("\x12\x00"));
        pb_end(&request, scope);
        pb_end(&request, resource);
        otlp_options options = {.max_inflated_bytes = request.len, .row_memory = &rows};
        otlp_result result;
        error err;
        assert_false(decode_bytes(SIGNAL_LOGS, buffer_slice(&request), &options, &result, &err));
        check(err.kind == ERR_LIMIT && strstr(err.message, past ? "rows" : "--memory-limit"), "%s", err.message);
        options.max_inflated_bytes--;
        assert_false(decode_bytes(SIGNAL_LOGS, buffer_slice(&request), &options, &result, &err));
        check(err.kind == ERR_LIMIT && strstr(err.message, "larger than"), "%s", err.message);
        buffer_free(&request);
    }
    budget_destroy(&rows);
}

/* Each log has the level error, and forty fields in its body or forty attributes. The last has a stack instead. */
static void put_logs_with_keys(buffer *request, int logs, bool in_body, bool are_ids) {
    size_t resource = pb_begin(request, 1), scope = pb_begin(request, 2);
    for (int row = 1; row < logs; row++) {
        buffer json = {0};
        size_t log = pb_begin(request, 2);
        for (int i = 0; i < 40; i++) {
            int key = are_ids ? row * 40 + i : i;
            if (in_body) buffer_printf(&json, ",\"%d\":%d", key, row);
            if (!in_body) wire_put(request, "6{1'%d' 2{3v1}}", key);
        }
        wire_put(request, "1q5 5{1'{\"l\":\"error\"%.*s}'}", SLICE_ARGS(buffer_slice(&json)));
        pb_end(request, log);
        buffer_free(&json);
    }
    wire_put(request, "2{1q5 5{1'TypeError: no crate\n    at pick (/app/a.js:1:1)'}}");
    pb_end(request, scope);
    pb_end(request, resource);
}

static void fields_never_keep_a_request_from_being_stored(void **state) {
    (void)state;
    enum { LOGS = 2000 };
    budget rows;
    budget_init(&rows, "tests", 4 * MIB);
    for (int are_ids = 0; are_ids <= 1; are_ids++) {
        buffer request = {0};
        put_logs_with_keys(&request, LOGS, true, are_ids);
        static otlp_cache cache;
        otlp_options options = anything;
        options.row_memory = &rows;
        options.cache = &cache;
        size_t attributes[2] = {0};
        for (size_t round = 0; round < COUNT(attributes); round++) {
            otlp_result result;
            error err;
            check_ok(decode_bytes(SIGNAL_LOGS, buffer_slice(&request), &options, &result, &err), &err);
            const record *logs = result.rows->records;
            assert_int_equal(result.rows->count, LOGS);
            assert_int_equal(logs[0].attribute_count, 40);
            assert_int_equal(logs[LOGS - 2].severity, SEVERITY_ERROR);
            assert_true(record_find_attribute(&logs[LOGS - 1], SLICE("exception.stacktrace"), &(value){0}));
            for (size_t i = 0; i < LOGS; i++) attributes[round] += logs[i].attribute_count;
            batch_release(result.rows);
        }
        assert_true(attributes[0] < (size_t)LOGS * 40);
        assert_int_equal(attributes[1], attributes[0]);
        otlp_cache_clear(&cache);
        buffer_free(&request);
    }
    budget_destroy(&rows);
}

/* Keys are charged to the dictionary and rows to the batch, and neither alone is past the budget. */
static void attributes_that_can_never_fit_are_not_worth_a_retry(void **state) {
    (void)state;
    budget rows;
    budget_init(&rows, "tests", 4 * MIB);
    buffer request = {0};
    put_logs_with_keys(&request, 1000, false, true);
    otlp_options options = anything;
    options.row_memory = &rows;
    otlp_result result;
    error err;
    assert_false(decode_bytes(SIGNAL_LOGS, buffer_slice(&request), &options, &result, &err));
    check(err.kind == ERR_LIMIT && strstr(err.message, "needs more than"), "%s", err.message);
    buffer_free(&request);
    budget_destroy(&rows);
}

static void a_message_in_many_parts_takes_little_memory(void **state) {
    (void)state;
    static const repetition cases[] = {
        {&in_log, "", "5{5{1{3v#}}}", "", ""},
        {&in_log, "", "5{5{1{3v#}}} 6{1'k' 2{5{1{}} 5{1{}}}}", "", ""},
        {&in_metric, "7{1{3q5 6q1}} ", "7{2v1}", "", ""},
        {&in_request, "1{2{2{}} ", "1{2v#}", "", "}"},
    };
    budget scratch;
    budget_init(&scratch, "tests", 4 * MIB);
    otlp_options options = anything;
    options.scratch_memory = &scratch;
    for (size_t i = 0; i < COUNT(cases); i++) {
        error err;
        check(decode_repeated(&cases[i], 20000, &options, &err), "case %zu: %s", i, err.message);
    }
    budget_destroy(&scratch);
}

/* Reading the resource again for each scope would take many minutes. */
static void many_scopes_share_one_reading_of_their_resource(void **state) {
    (void)state;
    enum { SCOPES = 50000, UNKNOWN_FIELDS = 4000000 };
    static const char attributes[] = "1{1'b' 2{3v1}} 1{1'a' 2{1'x'}}";
    buffer long_form = {0}, alone = {0};
    size_t group = pb_begin(&long_form, 1), resource = pb_begin(&long_form, 1);
    wire_put(&long_form, "%s", attributes);
    for (int i = 0; i < UNKNOWN_FIELDS; i++) pb_put_varint(&long_form, 15, 0);
    pb_end(&long_form, resource);
    wire_put(&long_form, "3'url'");
    for (int i = 1; i <= SCOPES; i++) wire_put(&long_form, "2{1{1'%d'} 2{1q5}}", i);
    pb_end(&long_form, group);
    wire_put(&alone, "1{1{%s} 3'url' 2{1{1'%d'} 2{1q5}}}", attributes, SCOPES);

    otlp_result many, one;
    error err;
    check_ok(decode_bytes(SIGNAL_LOGS, buffer_slice(&long_form), &anything, &many, &err), &err);
    check_ok(decode_bytes(SIGNAL_LOGS, buffer_slice(&alone), &anything, &one, &err), &err);
    assert_int_equal(many.rows->count, SCOPES);
    assert_true(slice_equal(many.rows->records[SCOPES - 1].source->encoded, one.rows->records[0].source->encoded));
    batch_release(many.rows);
    batch_release(one.rows);
    buffer_free(&long_form);
    buffer_free(&alone);
}

/* Another request holds all but `room` bytes of one budget. budget_destroy asserts that everything was given back. */
static bool decode_with_room(size_t which, size_t room, bool of_rows) {
    budget shared;
    budget_init(&shared, "tests", MIB);
    assert_true(budget_acquire(&shared, MIB - room, 0));
    otlp_options options = anything;
    *(of_rows ? &options.row_memory : &options.scratch_memory) = &shared;
    otlp_result result;
    error err;
    bool ok = decode(accepted[which].where, accepted[which].wire, &options, &result, &err);
    check(ok || err.kind == ERR_BUSY, "%s: %s", accepted[which].name, err.message);
    if (ok) {
        picture got = picture_of(result.rows);
        check_text(buffer_slice(&got.text), accepted[which].rows);
        picture_free(&got);
    }
    budget_release(&shared, MIB - room);
    budget_destroy(&shared);
    return ok;
}

static void want_of_memory_is_busy_at_every_step(void **state) {
    (void)state;
    for (size_t i = 0; i < 2 * COUNT(accepted); i++) {
        for (size_t room = 0; !decode_with_room(i / 2, room, i % 2); room += 32)
            assert_true(room < 64 * KIB + sizeof(dictionary_recent));
    }
}

static void mutate(buffer *request, rng *random) {
    size_t at = rng_below(random, request->len), from = rng_below(random, request->len);
    switch (rng_below(random, 4)) {
    case 0: request->data[at] = (char)rng_next(random); break;
    case 1: request->data[at] = (char)(request->data[at] ^ 1 << rng_below(random, 8)); break;
    case 2: request->data[at] = (char)(request->data[at] + 8); break; /* Of a tag, the next field number. */
    default: memmove(request->data + at, request->data + from, MIN(8, request->len - MAX(at, from)));
    }
}

static void damaged_requests_fail_or_give_sound_rows(void **state) {
    (void)state;
    enum { ROUNDS = 60000 };
    size_t survivors = 0;
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        rng random = {seed};
        size_t which = rng_below(&random, COUNT(accepted));
        buffer request = request_of(accepted[which].where, accepted[which].wire);
        for (uint64_t left = 1 + seed % 3; left && request.len; left--) mutate(&request, &random);
        signal_kind signal = seed % 8 ? accepted[which].where->signal : (signal_kind)rng_below(&random, SIGNAL_COUNT);
        otlp_result result;
        error err;
        if (decode_bytes(signal, buffer_slice(&request), &anything, &result, &err)) {
            survivors += result.rows->count > 0;
            picture got = picture_of(result.rows);
            check(utf8_valid(buffer_slice(&got.text)) && utf8_valid(slice_of(result.message)), "seed %" PRIu64, seed);
            picture_free(&got);
        } else {
            check(err.kind == ERR_INVALID, "seed %" PRIu64 ": %s", seed, err.message);
        }
        buffer_free(&request);
    }
    assert_in_range(survivors, ROUNDS / 10, ROUNDS * 9 / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_protobufs_rules),
        cmocka_unit_test(a_series_is_named_by_its_content),
        cmocka_unit_test(one_bad_row_costs_only_itself),
        cmocka_unit_test(a_replay_keeps_the_same_rows),
        cmocka_unit_test(malformed_bytes_fail_the_request),
        cmocka_unit_test(each_limit_is_exact_and_named),
        cmocka_unit_test(rows_and_bytes_are_bounded),
        cmocka_unit_test(fields_never_keep_a_request_from_being_stored),
        cmocka_unit_test(attributes_that_can_never_fit_are_not_worth_a_retry),
        cmocka_unit_test(a_message_in_many_parts_takes_little_memory),
        cmocka_unit_test(many_scopes_share_one_reading_of_their_resource),
        cmocka_unit_test(want_of_memory_is_busy_at_every_step),
        cmocka_unit_test(damaged_requests_fail_or_give_sound_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
