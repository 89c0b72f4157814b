#include "cli/import/otlp_request.h"

#include "base/json_reader.h"
#include "codec/lines/limits.h"
#include "codec/otlp/encode.h"

#define SERVICE_KEY "service.name"
enum { RESOURCE_ATTRIBUTES = 1 };

bool otlp_request_find_signal(slice object, signal_kind *signal) {
    static const slice keys[SIGNAL_COUNT][2] = {
        [SIGNAL_SPANS] = {SLICE_INIT("resourceSpans"), SLICE_INIT("resource_spans")},
        [SIGNAL_LOGS] = {SLICE_INIT("resourceLogs"), SLICE_INIT("resource_logs")},
        [SIGNAL_METRICS] = {SLICE_INIT("resourceMetrics"), SLICE_INIT("resource_metrics")},
    };
    if (!slice_contains(object, SLICE("\"resource"))) return false;
    json_reader r = jr_open(object, LINE_DEPTH_MAX);
    jr_token key, item;
    bool found = false;
    for (jr_read(&r, &item); jr_pair(&r, &key, &item); jr_skip(&r, item)) {
        for (signal_kind s = 0; item.type != JR_NUMBER && item.type != JR_STRING && s < SIGNAL_COUNT; s++) {
            if (!slice_equal(key.text, keys[s][0]) && !slice_equal(key.text, keys[s][1])) continue;
            *signal = s;
            found = true;
            /* Some writers spell out the empty lists of the other signals. */
            json_reader ahead = r;
            if (item.type == JR_ARRAY && jr_item(&ahead)) return true;
        }
    }
    return found;
}

void otlp_request_name_service(buffer *out, slice request, slice service) {
    value_walk groups = value_walk_field(request, REQUEST_RESOURCES);
    for (slice group; value_next_message(&groups, &group);) {
        slice resource = value_field(group, PB_LEN(GROUP_HEAD)).bytes;
        size_t begun = pb_begin(out, REQUEST_RESOURCES);
        size_t head = pb_begin(out, GROUP_HEAD);
        buffer_append(out, resource);
        if (!value_find(value_walk_field(resource, RESOURCE_ATTRIBUTES), SLICE(SERVICE_KEY), &(value){0}))
            value_put_pair(out, RESOURCE_ATTRIBUTES, SLICE(SERVICE_KEY), value_of_string(service));
        pb_end(out, head);
        otlp_put_fields_except(out, group, PB_LEN(GROUP_HEAD));
        pb_end(out, begun);
    }
}
