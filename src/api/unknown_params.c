#include "api/unknown_params.h"

#include "base/spelling.h"
#include "base/utf8.h"

/* At most this many unknown parameters are named, so that all warnings fit into one header. */
#define NAMED_MAX 5
#define NAME_MAX_BYTES 40

/* This one is never reported: clients add it to every request, even where a route is not about one project. */
#define PROJECT_PARAM "project"

typedef struct {
    slice names[NAMED_MAX]; /* As they are written in the URL, and so fit for a header. */
    size_t count;
    bool more;
} unknown_params;

static bool is_known(const route_call *call, slice name) {
    for (size_t i = 0; i < call->known_param_count; i++) {
        if (slice_equal(name, slice_of(call->known_params[i]))) return true;
    }
    return slice_equal(name, SLICE(PROJECT_PARAM));
}

static bool is_listed(const unknown_params *found, slice name) {
    for (size_t i = 0; i < found->count; i++) {
        if (slice_equal(name, found->names[i])) return true;
    }
    return false;
}

static unknown_params find_unknown(route_call *call) {
    unknown_params found = {0};
    for (slice rest = call->request->query, pair, written; !found.more && slice_next(&rest, '&', &pair);) {
        if (!slice_next(&pair, '=', &written) || written.len == 0) continue;
        slice name = written;
        if (slice_contains(written, SLICE("%")) && !route_decode(written, true, &call->head_memory, &name)) break;
        if (is_known(call, name) || is_listed(&found, written)) continue;
        found.more = found.count == NAMED_MAX;
        if (!found.more) found.names[found.count++] = written;
    }
    return found;
}

static void write_warning(const route_call *call, slice name, buffer *out) {
    buffer_printf(out, "the unknown parameter '%.*s' was ignored", SLICE_ARGS(utf8_truncate(name, NAME_MAX_BYTES)));
    spelling meant = {.typed = name};
    for (size_t i = 0; i < call->known_param_count; i++) spelling_consider(&meant, call->known_params[i]);
    if (meant.nearest) {
        buffer_printf(out, ": did you mean '%s'?", meant.nearest);
        return;
    }
    for (size_t i = 0; i < call->known_param_count; i++)
        buffer_printf(out, "%s%s", i ? ", " : ": this route takes ", call->known_params[i]);
}

/* Each warning ends with a line feed, which a request's target cannot hold. */
static void write_warnings(route_call *call, buffer *out) {
    unknown_params found = find_unknown(call);
    for (size_t i = 0; i < found.count; i++) {
        write_warning(call, found.names[i], out);
        buffer_byte(out, '\n');
    }
    if (found.more) buffer_text(out, "more unknown parameters were ignored\n");
}

static void add_header(route_call *call, slice warnings, buffer *joined) {
    for (slice warning; slice_next(&warnings, '\n', &warning);)
        buffer_printf(joined, "%s%.*s", joined->len ? "; " : "", SLICE_ARGS(warning));
    route_add_header(call, ROUTE_WARNING_HEADER, "%.*s", SLICE_ARGS(buffer_slice(joined)));
}

static void add_member(route_call *call, slice warnings) {
    slice answer = slice_trim(buffer_slice(call->out));
    if (strcmp(call->content_type, ROUTE_JSON) != 0 || !slice_ends_with(answer, SLICE("}"))) return;
    call->out->len = (size_t)(answer.ptr - call->out->data) + answer.len - 1;
    json_writer w = {.out = call->out, .after_value = !slice_equal(answer, SLICE("{}"))};
    jw_array(jw_key(&w, ROUTE_WARNINGS_MEMBER));
    for (slice warning; slice_next(&warnings, '\n', &warning);) jw_string(&w, warning);
    jw_array_end(&w);
    jw_object_end(&w);
}

void unknown_params_warn(route_call *call) {
    buffer warnings = {0}, joined = {0};
    write_warnings(call, &warnings);
    if (warnings.len) {
        add_header(call, buffer_slice(&warnings), &joined);
        add_member(call, buffer_slice(&warnings));
    }
    buffer_free(&warnings);
    buffer_free(&joined);
}

void unknown_params_explain_failure(route_call *call, error *err) {
    if (!call->knows_all_params) return;
    buffer warnings = {0}, joined = {0};
    write_warnings(call, &warnings);
    if (warnings.len) {
        const error cause = *err;
        add_header(call, buffer_slice(&warnings), &joined);
        error_set(err, cause.kind, "%s; %.*s", cause.message, SLICE_ARGS(buffer_slice(&joined)));
    }
    buffer_free(&warnings);
    buffer_free(&joined);
}
