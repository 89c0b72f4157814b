#include "unit.h"

#include <inttypes.h>

#include "base/pb.h"
#include "base/random.h"
#include "codec/otlp/json.h"
#include "model/limits.h"
#include "wire.h"

/* Where a case goes: between the two halves of a request, in JSON with ' for " and in the notation of wire.h. */
typedef struct {
    signal_kind signal;
    const char *json[2], *wire[2];
} setting;

#define METRIC_JSON "{'resourceMetrics':[{'scopeMetrics':[{'metrics':[{"

static const setting top = {SIGNAL_SPANS, {"", ""}, {"", ""}};
static const setting in_span = {
    SIGNAL_SPANS, {"{'resourceSpans':[{'scopeSpans':[{'spans':[{", "}]}]}]}"}, {"1{2{2{", "}}}"}};
static const setting in_log = {
    SIGNAL_LOGS, {"{'resourceLogs':[{'scopeLogs':[{'logRecords':[{", "}]}]}]}"}, {"1{2{2{", "}}}"}};
static const setting in_body = {
    SIGNAL_LOGS, {"{'resourceLogs':[{'scopeLogs':[{'logRecords':[{'body':{", "}}]}]}]}"}, {"1{2{2{5{", "}}}}"}};
static const setting in_metric = {SIGNAL_METRICS, {METRIC_JSON, "}]}]}]}"}, {"1{2{2{", "}}}"}};
static const setting in_point = {
    SIGNAL_METRICS, {METRIC_JSON "'gauge':{'dataPoints':[{", "}]}}]}]}]}"}, {"1{2{2{5{1{", "}}}}}"}};

static buffer json_of(const setting *where, const char *part) {
    buffer json = {0};
    buffer_printf(&json, "%s%s%s", where->json[0], part, where->json[1]);
    for (size_t i = 0; i < json.len; i++) {
        if (json.data[i] == '\'') json.data[i] = '"';
    }
    return json;
}

static bool convert(const setting *where, const char *part, buffer *out, error *err) {
    buffer json = json_of(where, part);
    bool ok = otlp_json_to_protobuf(where->signal, buffer_slice(&json), out, err);
    buffer_free(&json);
    return ok;
}

static const struct {
    const setting *where;
    const char *json, *wire;
} accepted[] = {
    {&top, "", ""},
    {&top, " \r\n", ""},
    {&top, "\xEF\xBB\xBF { }\n", ""},
    {&top, "{'resourceSpans':null,'resourceLogs':[],'resourceMetrics':null,'other':[1,{'a':[]}]}", ""},
    {&top, "{'resource_spans':[null,{'scope_spans':[{}],'schema_url':'u'}]}", "1{2{} 3'u'}"},
    {&top,
     "{'resourceSpans':[{'resource':{'attributes':[{'value':{},'key':'k'}],'droppedAttributesCount':1,'entityRefs':[{"
     "'schemaUrl':'u','type':'t','idKeys':['a','b'],'descriptionKeys':['c']}]},'scopeSpans':[{'schemaUrl':'s','scope':{"
     "'name':'n','version':'v','attributes':[{}],'droppedAttributesCount':2}}]}]}",
     "1{1{1{2{} 1'k'} 2v1 3{1'u' 2't' 3'a' 3'b' 4'c'}} 2{3's' 1{1'n' 2'v' 3{} 4v2}}}"},

    {&in_span,
     "'traceId':'000102030405060708090a0B0C0d0e0f','spanId':'0102030405060708','traceState':'a=b','parentSpanId':'',"
     "'name':'n','kind':2,'startTimeUnixNano':'18446744073709551615','endTimeUnixNano':1796126400000000001,"
     "'attributes':[{'key':'k'}],'droppedAttributesCount':1,'droppedEventsCount':'2','droppedLinksCount':3e0,"
     "'status':{'message':'m','code':2},'flags':257",
     "1x000102030405060708090a0b0c0d0e0f 2x0102030405060708 3'a=b' 4'' 5'n' 6v2 7q-1 8q1796126400000000001 9{1'k'} "
     "10v1 12v2 14v3 15{2'm' 3v2} 16w257"},
    {&in_span,
     "'events':[{'timeUnixNano':1.7961264e18,'name':'e','attributes':[{}],'droppedAttributesCount':1}],'links':[{"
     "'traceId':'01','spanId':'02','traceState':'s','attributes':[{}],'droppedAttributesCount':4294967295,'flags':1}]",
     "11{1q1796126400000000000 2'e' 3{} 4v1} 13{1x01 2x02 3's' 4{} 5v4294967295 6w1}"},
    {&in_span, "'kind':'SPAN_KIND_CONSUMER','status':{'code':'STATUS_CODE_ERROR'}", "6v5 15{3v2}"},
    {&in_span, "'kind':'server','kind':'3','kind':99,'kind':-1", "6v2 6v3 6v99 6v-1"},
    {&in_span, "'name':null,'status':null,'events':null,'links':[],'kind':null,'traceId':null", ""},
    {&in_span, "'n\\u0061me':'a','future':{'name':'b'},'start_time_unix_nano':1,'name_':'c','trace_':''", "5'a' 7q1"},
    {&in_span, "'traceId':'AAECAwQFBgcICQoLDA0ODw==','spanId':'-_8AAAAAAAE='",
     "1x000102030405060708090a0b0c0d0e0f 2xfbff000000000001"},
    {&in_span, "'spanId':'010203040506070g','spanId':'123','spanId':7,'spanId':[{}],'spanId':'not-a-hex-id'",
     "2'?' 2'?' 2'?' 2'?' 2'?'"},
    {&in_span, "'traceId':'0102030405060708090a0b','spanId':'01020304050'", "1x0102030405060708090a0b 2'?'"},

    {&in_log,
     "'timeUnixNano':'1','severityNumber':'SEVERITY_NUMBER_FATAL4','severityText':'F','body':{},'attributes':[{}],"
     "'droppedAttributesCount':2,'flags':1,'traceId':'0a','spanId':'0b','observedTimeUnixNano':3,'eventName':'e'",
     "1q1 2v24 3'F' 5{} 6{} 7v2 8w1 9x0a 10x0b 11q3 12'e'"},
    {&in_body, "'stringValue':'a\\n\\u00e9\\ud83d\\ude00\\ud83d'", "1'a\n\u00e9\U0001F600\uFFFD'"},
    {&in_body, "'stringValue':'','boolValue':false,'boolValue':true,'intValue':0", "1'' 2v0 2v1 3v0"},
    {&in_body, "'intValue':'-9223372036854775808','intValue':9007199254740993",
     "3v-9223372036854775808 3v9007199254740993"},
    {&in_body, "'intValue':1e+21,'intValue':'9223372036854775808','intValue':1.5",
     "4d1e21 4d9223372036854775808 4d1.5"},
    {&in_body, "'doubleValue':1,'doubleValue':'-2.5','doubleValue':'NaN','doubleValue':'-Infinity'",
     "4d1 4d-2.5 4dnan 4d-inf"},
    {&in_body, "'doubleValue':null", ""},
    {&in_body, "'bytesValue':'+\\/8=','bytesValue':'-_8','bytesValue':''", "7xfbff 7xfbff 7''"},
    {&in_body, "'arrayValue':{'values':[null,{'kvlistValue':{'values':[{'key':'k'}]}}]}", "5{1{} 1{6{1{1'k'}}}}"},

    {&in_metric,
     "'name':'n','description':'d','unit':'s','metadata':[{}],'sum':{'dataPoints':[{}],'isMonotonic':true,"
     "'aggregationTemporality':'AGGREGATION_TEMPORALITY_DELTA'}",
     "1'n' 2'd' 3's' 12{} 7{1{} 3v1 2v1}"},
    {&in_metric,
     "'histogram':{'aggregationTemporality':2,'dataPoints':[{'startTimeUnixNano':1,'timeUnixNano':2,'count':3,'sum':4,"
     "'bucketCounts':[1,'2',0e3],'explicitBounds':['Infinity',null],'exemplars':[{}],'attributes':[{}],'flags':1,"
     "'min':0,'max':5}]}",
     "9{2v2 1{2q1 3q2 4q3 5d4 6{q1 q2 q0} 7{dinf dnan} 8{} 9{} 10v1 11d0 12d5}}"},
    {&in_metric,
     "'exponentialHistogram':{'aggregationTemporality':1,'dataPoints':[{'attributes':[{}],'startTimeUnixNano':1,"
     "'timeUnixNano':2,'count':3,'sum':4,'scale':-2,'zeroCount':5,'positive':{'offset':-2147483648,'bucketCounts':[300,"
     "'1']},'negative':{'offset':1},'flags':1,'exemplars':[{}],'min':6,'max':7,'zeroThreshold':8}]}",
     "10{2v1 1{1{} 2q1 3q2 4q3 5d4 6z-2 7q5 8{1z-2147483648 2{v300 v1}} 9{1z1} 10v1 11{} 12d6 13d7 14d8}}"},
    {&in_metric,
     "'summary':{'dataPoints':[{'startTimeUnixNano':1,'timeUnixNano':2,'count':3,'sum':4,'quantileValues':[{"
     "'quantile':0.5,'value':6}],'attributes':[{}],'flags':1}]}",
     "11{1{2q1 3q2 4q3 5d4 6{1d0.5 2d6} 7{} 8v1}}"},
    {&in_point,
     "'startTimeUnixNano':1,'timeUnixNano':2,'asInt':-3,'attributes':[{}],'flags':1,'exemplars':[{'timeUnixNano':4,"
     "'asDouble':5,'spanId':'0a','traceId':'0b','asInt':6,'filteredAttributes':[{}]}]",
     "2q1 3q2 6q-3 7{} 8v1 5{2q4 3d5 4x0a 5x0b 6q6 7{}}"},
    {&in_point, "'asDouble':null", "4dnan"},
    {&in_point, "'asInt':'1','asDouble':null", "6q1"},
    {&in_point, "'asDouble':null,'asInt':1", "6q1"},
    {&in_point, "'asInt':1e21", "4d1e21"},
};

static void rewrites_requests(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(accepted); i++) {
        const setting *where = accepted[i].where;
        buffer got = {0}, want = {0};
        error err;
        check(convert(where, accepted[i].json, &got, &err), "%s: %s", accepted[i].json, err.message);
        wire_put(&want, "%s%s%s", where->wire[0], accepted[i].wire, where->wire[1]);
        check(slice_equal(buffer_slice(&got), buffer_slice(&want)), "%s is not %s", accepted[i].json, accepted[i].wire);
        buffer_free(&got);
        buffer_free(&want);
    }
}

static void says_where_and_why(void **state) {
    (void)state;
    static const struct {
        const setting *where;
        const char *json, *message;
    } cases[] = {
        {&in_span, "},{},{},{'kind':'sideways'",
         "resourceSpans[0].scopeSpans[0].spans[3].kind: expected the number or the name of an enum value, found "
         "\"sideways\""},
        {&in_span, "'name':5", "spans[0].name: expected a string, found 5"},
        {&in_span, "'flags':4294967296", "flags: expected an unsigned 32-bit integer, found 4294967296"},
        {&in_span, "'endTimeUnixNano':'18446744073709551616'", "endTimeUnixNano: expected an unsigned 64-bit integer"},
        {&in_span, "'endTimeUnixNano':-1", "found -1"},
        {&in_span, "'endTimeUnixNano':1.5", "found 1.5"},
        {&in_span, "'kind':2147483648", "kind: expected"},
        {&in_span, "'attributes':{'a':1}", "attributes: expected an array, found an object"},
        {&in_span, "'attributes':[{'value':'x'}]", "attributes[0].value: expected an object, found \"x\""},
        {&in_span, "'name':'a' 'kind':1", "spans[0]: the JSON is malformed at byte 55: expected ',' or '}'"},
        {&in_span, "'future':[1,]", "spans[0]: the JSON is malformed at byte 56: expected a value"},
        {&in_body, "'boolValue':1", "boolValue: expected true or false"},
        {&in_body, "'intValue':'ten'", "intValue: expected an integer, found \"ten\""},
        {&in_body, "'doubleValue':[]", "doubleValue: expected a number, found an array"},
        {&in_body, "'bytesValue':'a b'", "bytesValue: expected a string in base64"},
        {&in_metric, "'histogram':{'dataPoints':[{'bucketCounts':[1,null]}]}", "bucketCounts[1]: expected an unsigned"},
        {&top, "[]", "expected the body to be a JSON object, found an array"},
        {&top, "{'resourceSpans':[{", "resourceSpans[0]: the JSON ends early at byte 19"},
        {&top, "{}\n{}", "at byte 3: expected the end of the document"},
        {&top, "{'resourceLogs':[{}]}", "\"resourceLogs\", which belongs at /v1/logs, but it was sent to /v1/traces"},
        {&top, "{'resourceSpans':[],'resource_metrics':[{}]}", "belongs at /v1/metrics"},
        {&top, "{'resourceLogs':[]}", "belongs at /v1/logs"},
        {&top, "{'spans':[{}]}", "it has no \"resourceSpans\" at the top"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        buffer out = {0};
        error err;
        check(!convert(cases[i].where, cases[i].json, &out, &err), "%s was accepted", cases[i].json);
        check(err.kind == ERR_INVALID && strstr(err.message, cases[i].message), "%s: %s", cases[i].json, err.message);
        buffer_free(&out);
    }
}

static bool convert_nested_maps(int depth, error *err) {
    buffer part = {0}, out = {0};
    buffer_text(&part, "'exemplars':[{'filteredAttributes':[{'value':{");
    for (int i = 0; i < depth; i++) buffer_text(&part, "'kvlistValue':{'values':[{'value':{");
    for (int i = 0; i < depth; i++) buffer_text(&part, "}}]}");
    buffer_text(&part, "}}]}]");
    bool ok = convert(&in_point, buffer_c_string(&part), &out, err);
    buffer_free(&part);
    buffer_free(&out);
    return ok;
}

static void allows_the_deepest_value_and_no_more(void **state) {
    (void)state;
    error err;
    check_ok(convert_nested_maps(LIMIT_VALUE_DEPTH, &err), &err);
    assert_false(convert_nested_maps(LIMIT_VALUE_DEPTH + 1, &err));
    assert_int_equal(err.kind, ERR_LIMIT);
    assert_non_null(strstr(err.message, "exemplars[0].filteredAttributes[0].value.kvlistValue.values[0]...: "));
    assert_non_null(strstr(err.message, "a value nests deeper than 64"));
}

static void want_of_memory_is_never_blamed_on_the_syntax(void **state) {
    (void)state;
    for (size_t i = 0; i < 8 * COUNT(accepted); i++) {
        budget small;
        budget_init(&small, "tests", i % 8 * 24);
        account mine = {.from = &small};
        buffer out = {.account = &mine};
        error err;
        bool ok = convert(accepted[i / 8].where, accepted[i / 8].json, &out, &err);
        check(ok ? !out.failed : err.kind == ERR_LIMIT, "%s within %zu bytes", accepted[i / 8].json, small.limit);
        buffer_free(&out);
        budget_destroy(&small);
    }
}

static void damaged_requests_fail_or_give_valid_protobuf(void **state) {
    (void)state;
    static const char noise[] = "{}[]\",:\\-.e019u \xFF";
    rng random = {1};
    for (int round = 0; round < 20000; round++) {
        size_t which = rng_below(&random, COUNT(accepted) - 1) + 1;
        buffer json = json_of(accepted[which].where, accepted[which].json), out = {0};
        json.data[rng_below(&random, json.len)] = noise[rng_below(&random, sizeof noise)];
        if (round % 8 == 0) json.len = rng_below(&random, json.len);
        error err;
        if (otlp_json_to_protobuf(accepted[which].where->signal, buffer_slice(&json), &out, &err)) {
            pb_reader r = pb_open(buffer_slice(&out));
            for (pb_field f; pb_next(&r, &f);) check(f.tag == PB_LEN(1), "round %d: tag %" PRIu32, round, f.tag);
            check(!r.broken, "round %d: malformed protobuf", round);
        } else {
            check(err.kind == ERR_INVALID, "round %d: %s", round, err.message);
        }
        buffer_free(&json);
        buffer_free(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rewrites_requests),
        cmocka_unit_test(says_where_and_why),
        cmocka_unit_test(allows_the_deepest_value_and_no_more),
        cmocka_unit_test(want_of_memory_is_never_blamed_on_the_syntax),
        cmocka_unit_test(damaged_requests_fail_or_give_valid_protobuf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
