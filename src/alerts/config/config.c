#include "alerts/config/config.h"

#include "base/utf8.h"

#define SECTION_MAX_BYTES 64

struct alert_setting {
    const char *prefix, *section, *field;
    slice text;
    size_t line;
    alert_setting *next;
};

static bool is_name(slice text) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (!ascii_is_alphanumeric(c) && c != '-' && c != '_') return false;
    }
    return text.len > 0 && text.len <= SECTION_MAX_BYTES;
}

static char *keep_string(arena *memory, slice text) {
    char *copy = arena_calloc(memory, text.len + 1, 1);
    return copy ? memcpy(copy, text.ptr, text.len) : NULL;
}

static bool is_in(const alert_setting *s, const char *prefix, const char *section) {
    return strcmp(s->prefix, prefix) == 0 && strcmp(s->section, section) == 0;
}

bool alerts_config_add(alerts_config *config, arena *memory, size_t line, slice name, slice text, error *err) {
    slice first = {0}, section = {0};
    slice_next(&name, '.', &first);
    const char *prefix = NULL;
    if (slice_equal_nocase(first, SLICE("rule"))) prefix = "rule";
    if (slice_equal_nocase(first, SLICE("channel"))) prefix = "channel";
    if (!prefix) return error_fail(err, ERR_NOT_FOUND, "it is no rule or channel");
    if (!slice_next(&name, '.', &section) || !is_name(section) || !is_name(name))
        return error_fail(err, ERR_INVALID, "expected %s.NAME.FIELD, with a NAME of letters, digits, - and _", prefix);
    if (!utf8_valid(text)) return error_fail(err, ERR_INVALID, "the value is not UTF-8; save the file as UTF-8");

    char *field = keep_string(memory, name);
    alert_setting *added = ARENA_NEW(memory, alert_setting);
    if (!field || !added || !arena_keep(memory, &text)) return error_no_memory(err);
    for (char *c = field; *c; c++) *c = *c == '-' ? '_' : ascii_lower(*c);
    *added = (alert_setting){
        .prefix = prefix, .section = keep_string(memory, section), .field = field, .text = text, .line = line};
    if (!added->section) return error_no_memory(err);

    alert_setting **end = &config->settings;
    for (; *end; end = &(*end)->next) {
        if (is_in(*end, prefix, added->section) && strcmp((*end)->field, field) == 0)
            return error_fail(err, ERR_INVALID, "%s.%s.%s is already set on line %zu", prefix, added->section, field,
                              (*end)->line);
    }
    *end = added;
    return true;
}

json_t *alerts_config_sections(const alerts_config *config, const char *prefix) {
    json_t *sections = json_object();
    for (const alert_setting *s = config->settings; s && sections; s = s->next) {
        if (strcmp(s->prefix, prefix) != 0) continue;
        if (!json_object_get(sections, s->section))
            json_object_set_new(sections, s->section, json_pack("{ss}", "name", s->section));
        if (json_object_set_new(json_object_get(sections, s->section), s->field,
                                json_stringn(s->text.ptr, s->text.len))) {
            json_decref(sections);
            return NULL;
        }
    }
    return sections;
}

bool alerts_config_locate_error(const alerts_config *config, const char *prefix, const char *section, error *err) {
    slice named = {err->message, strcspn(err->message, ":")};
    size_t line = 0;
    for (const alert_setting *s = config->settings; s; s = s->next) {
        if (is_in(s, prefix, section) && (!line || slice_equal(named, slice_of(s->field)))) line = s->line;
    }
    return error_wrap(err, "%s:%zu: %s.%s", config->config_path, line, prefix, section);
}
