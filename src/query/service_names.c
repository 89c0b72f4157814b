#include "query/service_names.h"

/* Stored text is valid UTF-8, which never has this byte. */
#define SEPARATOR "\xFF"

void service_id_write(buffer *out, const source *from) {
    buffer_append(out, from->service);
    if (from->service_namespace.len == 0) return;
    buffer_text(out, SEPARATOR);
    buffer_append(out, from->service_namespace);
}

slice service_id_name(slice id) {
    size_t end = slice_find(id, 0, SLICE(SEPARATOR));
    return end == SLICE_NOT_FOUND ? id : slice_head(id, end);
}

slice service_id_namespace(slice id) { return slice_tail(id, service_id_name(id).len + 1); }

static void write_qualified(buffer *out, slice id) {
    buffer_append(out, service_id_namespace(id));
    buffer_byte(out, '/');
    buffer_append(out, service_id_name(id));
}

const filter_node *service_id_build_filter(filter_builder *b, slice id) {
    buffer qualified = {.account = b->memory->account};
    write_qualified(&qualified, id);
    if (qualified.failed) filter_builder_fail(b);
    const filter_node *condition = filter_build_equal(b, filter_field(TERM_SERVICE), buffer_slice(&qualified));
    buffer_free(&qualified);
    return condition;
}

/* What an answer has of one name. */
typedef struct {
    slice first_id;
    bool is_shared; /* Another id has this name too. */
    bool is_kept;   /* The name is not shared, and `shown` is its copy in the results. */
    slice shown;
} name_use;

void service_names_init(service_names *names, query *q) {
    *names = (service_names){.query = q, .places.account = q->memory};
    table_init(&names->by_name, sizeof(name_use), q->memory);
}

void service_names_add(service_names *names, slice *id) {
    bool added;
    name_use *use = table_upsert(&names->by_name, service_id_name(*id), &added);
    if (!use) {
        names->places.failed = true;
        return;
    }
    if (added) use->first_id = *id;
    use->is_shared |= !slice_equal(use->first_id, *id);
    BUFFER_PUSH(&names->places, id);
}

void service_names_add_labels(service_names *names, const key_list *keys, chart_label *labels) {
    for (size_t i = 0; i < keys->count; i++) {
        if (keys->terms[i].field == TERM_SERVICE) service_names_add(names, &labels[i].value);
    }
}

bool service_names_has(const service_names *names, slice name) { return table_find(&names->by_name, name) != NULL; }

/* Returns false if the memory is refused. */
static bool replace_id(service_names *names, slice *id) {
    query *q = names->query;
    name_use *use = table_find(&names->by_name, service_id_name(*id));
    assert(use);
    if (use->is_kept) {
        *id = use->shown;
        return true;
    }
    buffer qualified = {.account = q->memory};
    if (!q->wants_service_ids) {
        if (use->is_shared) write_qualified(&qualified, *id);
        *id = use->is_shared ? buffer_slice(&qualified) : service_id_name(*id);
    }
    bool ok = !qualified.failed && arena_keep(&q->results, id);
    buffer_free(&qualified);
    use->shown = *id;
    use->is_kept = ok && !use->is_shared;
    return ok;
}

bool service_names_finish(service_names *names, error *err) {
    bool ok = !names->places.failed;
    for (size_t i = 0; ok && i < BUFFER_COUNT(&names->places, slice *); i++)
        ok = replace_id(names, BUFFER_ITEMS(&names->places, slice *)[i]);
    table_free(&names->by_name);
    buffer_free(&names->places);
    if (!ok) return query_no_memory(names->query, err);
    return true;
}

bool service_names_replace_in_table(query *q, const table *rows, size_t id_offset, error *err) {
    service_names names;
    service_names_init(&names, q);
    for (size_t i = 0; i < table_count(rows); i++)
        service_names_add(&names, (void *)((char *)table_at(rows, i) + id_offset));
    return service_names_finish(&names, err);
}
