/* One project's name and retention, and their JSON form. */
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "catalog/internal.h"

/* This keeps a time minus a retention far from overflow. */
#define RETENTION_MAX_YEARS 100

bool project_set_name(project *p, slice name, error *err) {
    bool plain = name.len > 0 && name.len <= PROJECT_NAME_MAX;
    for (size_t i = 0; plain && i < name.len; i++) {
        char c = name.ptr[i];
        plain = ascii_is_lower(c) || ascii_is_digit(c) || (i > 0 && (c == '-' || c == '_' || c == '.'));
    }
    if (!plain)
        return error_fail(err, ERR_INVALID,
                          "a project's name is 1 to %d lower-case letters, digits, '-', '_' and '.', and starts with a "
                          "letter or a digit",
                          PROJECT_NAME_MAX);
    snprintf(p->name, sizeof p->name, "%.*s", SLICE_ARGS(name));
    return true;
}

static bool read_duration(const json_t *given, int64_t *duration_ns, error *err) {
    slice text = {json_string_value(given), json_string_length(given)};
    *duration_ns = json_is_null(given) ? 0 : NEVER_NS;
    if (json_is_null(given) || slice_equal_nocase(text, SLICE("off"))) return true;
    if (!json_is_string(given)) return error_fail(err, ERR_INVALID, "must be a time such as \"7d\", \"off\" or null");
    if (!units_parse_duration(text, duration_ns, err)) return false;
    if (*duration_ns <= 0 || *duration_ns % SECOND_NS != 0 || *duration_ns > DAY_NS * 366 * RETENTION_MAX_YEARS)
        return error_fail(err, ERR_INVALID, "must be whole seconds, from 1s to %d years; to keep everything, say off",
                          RETENTION_MAX_YEARS);
    return true;
}

/* Adds 1 to `*found` if `retention` has the member. */
static bool read_member(const json_t *retention, const char *name, int64_t *duration_ns, size_t *found, error *err) {
    const json_t *given = json_object_get(retention, name);
    if (!given) return true;
    ++*found;
    if (!read_duration(given, duration_ns, err)) return error_wrap(err, "retention.%s", name);
    return true;
}

bool project_read_retention(project *p, const json_t *retention, error *err) {
    size_t found = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!read_member(retention, signal_name(signal), &p->retention_ns[signal], &found, err)) return false;
    }
    if (!read_member(retention, "summaries", &p->summary_retention_ns, &found, err)) return false;
    if (retention && (!json_is_object(retention) || json_object_size(retention) != found))
        return error_fail(err, ERR_INVALID,
                          "retention: must be an object with any of spans, logs, metrics and summaries");
    return true;
}

static json_t *duration_json(int64_t duration_ns) {
    char text[UNITS_TEXT_MAX];
    if (duration_ns == 0) return json_null();
    return json_string(duration_ns == NEVER_NS ? "off" : units_format_duration(text, duration_ns));
}

json_t *project_retention_json(const project *p) {
    return json_pack("{s:o,s:o,s:o,s:o}", "spans", duration_json(p->retention_ns[SIGNAL_SPANS]), "logs",
                     duration_json(p->retention_ns[SIGNAL_LOGS]), "metrics",
                     duration_json(p->retention_ns[SIGNAL_METRICS]), "summaries",
                     duration_json(p->summary_retention_ns));
}

bool project_read_document(const json_t *document, project *out, error *err) {
    uint64_t id;
    *out = (project){.deleted = json_is_true(json_object_get(document, "deleted"))};
    slice id_text = member_text(document, "id");
    if (!text_to_u64(id_text, &id) || id >= CATALOG_SERVER_WIDE || (id_text.len > 1 && id_text.ptr[0] == '0'))
        return error_fail(err, ERR_INVALID, "the id must be a plain number");
    out->id = (project_id)id;
    return project_set_name(out, member_text(document, "name"), err) &&
           project_read_retention(out, json_object_get(document, "retention"), err);
}

json_t *project_document(const project *p) {
    char scratch[TEXT_NUMBER_MAX];
    slice id = text_from_i64(scratch, p->id);
    return json_pack("{s:s%,s:s,s:o,s:b}", "id", id.ptr, id.len, "name", p->name, "retention",
                     project_retention_json(p), "deleted", p->deleted);
}
