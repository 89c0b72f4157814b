#include "model/record.h"

#include "base/utf8.h"

void source_init(source *s, slice encoded) {
    *s = (source){
        .id = hash_wide(encoded),
        .encoded = encoded,
        .resource = value_field(encoded, PB_LEN(SOURCE_RESOURCE)).bytes,
        .scope = value_field(encoded, PB_LEN(SOURCE_SCOPE)).bytes,
    };
    value name;
    value_find(source_attributes(s), SLICE("service.name"), &name);
    s->service =
        value_string(name).len ? utf8_truncate(value_string(name), SERVICE_MAX_BYTES) : SLICE("unknown_service");
    value namespace;
    value_find(source_attributes(s), SLICE(SERVICE_NAMESPACE_KEY), &namespace);
    s->service_namespace = utf8_truncate(value_string(namespace), SERVICE_MAX_BYTES);
}

const char *span_kind_name(span_kind kind) {
    static const char *const names[] = {
        [KIND_UNSPECIFIED] = "internal", [KIND_INTERNAL] = "internal", [KIND_SERVER] = "server",
        [KIND_CLIENT] = "client",        [KIND_PRODUCER] = "producer", [KIND_CONSUMER] = "consumer",
    };
    return names[kind < COUNT(names) ? kind : KIND_UNSPECIFIED];
}

const char *span_status_name(span_status status) {
    if (status == STATUS_ERROR) return "error";
    return status == STATUS_OK ? "ok" : "unset";
}

const char *severity_level_name(unsigned level) {
    static const char *const names[SEVERITY_LEVELS] = {"unspecified", "trace", "debug", "info",
                                                       "warn",        "error", "fatal"};
    return names[level < SEVERITY_LEVELS ? level : 0];
}

bool record_find_attribute(const record *r, slice key, value *out) {
    for (size_t i = 0; i < r->attribute_count; i++) {
        if (!slice_equal(r->attributes[i]->key->name, key)) continue;
        *out = r->attributes[i]->value;
        return true;
    }
    return false;
}

static bool keep_text(arena *memory, const slice **text) {
    if (!*text) return true;
    slice *copy = arena_dup(memory, *text, sizeof **text);
    *text = copy;
    return copy && arena_keep(memory, copy);
}

static const attribute *copy_attribute(arena *memory, const attribute *original) {
    attribute *copy = arena_dup(memory, original, sizeof *original);
    attribute_key *key = arena_dup(memory, original->key, sizeof *key);
    if (!copy || !key || !arena_keep(memory, &key->name)) return NULL;
    copy->key = key;
    if (value_has_data(copy->value)) {
        copy->value.data = arena_dup(memory, copy->value.data, copy->value.size);
        if (!copy->value.data) return NULL;
    }
    return copy;
}

bool record_keep(record *r, signal_kind signal, arena *memory) {
    const attribute **attributes = ARENA_ARRAY(memory, const attribute *, r->attribute_count);
    if (!attributes) return false;
    for (size_t i = 0; i < r->attribute_count; i++) {
        attributes[i] = copy_attribute(memory, r->attributes[i]);
        if (!attributes[i]) return false;
    }
    r->attributes = attributes;
    if (!keep_text(memory, &r->text) || !keep_text(memory, &r->extra)) return false;
    if (signal == SIGNAL_SPANS) return keep_text(memory, &r->entry);
    return keep_text(memory, &r->severity_text) && keep_text(memory, &r->event_name);
}
