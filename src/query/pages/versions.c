#include "query/pages/versions.h"

#include "base/table.h"
#include "query/records.h"
#include "query/service_names.h"

typedef struct {
    aggregate_sink sink;
    query *query;
    signal_kind signal;
    bool is_complete; /* It has all versions of the range, and takes no more. */
    table sources;    /* The version_row of each, or NULL if it has none. */
    table versions;
    buffer key;
} version_list;

/* False without memory. */
static bool find_version(version_list *list, const source *from, version_row **out) {
    value version;
    if (!value_find(source_attributes(from), SLICE("service.version"), &version)) return true;
    buffer_clear(&list->key);
    service_id_write(&list->key, from);
    size_t service_size = list->key.len;
    value_write_text(&list->key, version);
    size_t version_size = list->key.len - service_size;
    BUFFER_PUSH(&list->key, service_size);
    if (list->key.failed) return false;
    if (list->is_complete) {
        *out = table_find(&list->versions, buffer_slice(&list->key));
        return true;
    }
    bool added;
    *out = table_upsert(&list->versions, buffer_slice(&list->key), &added);
    if (!*out || !added) return *out != NULL;
    slice kept = table_key(&list->versions, *out);
    **out = (version_row){
        .service = slice_head(kept, service_size),
        .version = slice_head(slice_tail(kept, service_size), version_size),
        .first_ns = INT64_MAX,
        .deployed = true,
    };
    return true;
}

static bool add_rows(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                     error *err) {
    (void)encoded_sketch;
    version_list *list = CONTAINER_OF(self, version_list, sink);
    bool added;
    version_row **known = table_upsert(&list->sources, SLICE_OF_OBJECT(group_key->source->id), &added);
    if (!known || (added && !find_version(list, group_key->source, known))) return query_no_memory(list->query, err);
    version_row *row = *known;
    if (!row) return true;
    if (list->is_complete) {
        row->deployed = false;
        return true;
    }
    int64_t step_start_ns = group_key->time_ns - group_key->time_ns % list->query->step_ns;
    row->first_ns = MIN(row->first_ns, step_start_ns);
    row->last_ns = MAX(row->last_ns, step_start_ns);
    row->rows[list->signal] += rows->count;
    return true;
}

static bool scan_both(version_list *list, query *q, error *err) {
    q->filter_is_shared = true;
    for (list->signal = SIGNAL_SPANS; list->signal <= SIGNAL_LOGS; list->signal++) {
        scan s;
        if (!query_scan(q, list->signal, query_subject_of(list->signal), &s, err)) return false;
        s.step_ns = list->is_complete ? 0 : q->step_ns;
        if (!engine_count_rows(q->engine, &s, &list->sink, err)) return false;
    }
    return true;
}

static int by_first_step(const void *left, const void *right) {
    const version_row *a = *(version_row *const *)left, *b = *(version_row *const *)right;
    int order = COMPARE(a->first_ns, b->first_ns);
    if (!order) order = slice_compare(a->service, b->service);
    return order ? order : slice_compare(a->version, b->version);
}

/* Of one service. */
typedef struct {
    version_row *row;
    bool is_tied; /* Another of its versions has rows in the same last step. */
} latest_version;

/* The service's newest row in that step decides. If the rows are gone, the choice stays as it is. */
static bool break_tie(version_list *list, latest_version *latest, error *err) {
    query *q = list->query;
    int64_t step_start_ns = latest->row->last_ns;
    query part =
        query_subquery(q, MAX(step_start_ns, q->from_ns), step_start_ns + MIN(q->step_ns, q->to_ns - step_start_ns));
    filter_builder b = {.memory = &part.results};
    filter_key version = {.field = TERM_RESOURCE_ATTRIBUTE, .name = SLICE("service.version")};
    const filter_node *of_service = service_id_build_filter(&b, latest->row->service);
    bool ok = query_narrow(&part, &b, filter_build_and(&b, of_service, filter_build_exists(&b, version)), err);
    int64_t newest_ns = 0;
    for (signal_kind signal = SIGNAL_SPANS; ok && signal <= SIGNAL_LOGS; signal++) {
        record_list newest;
        ok = query_records(&part, signal, POSITION_LAST, 1, &newest, err);
        if (!ok || newest.count == 0 || newest.items->row.time_ns <= newest_ns) continue;
        newest_ns = newest.items->row.time_ns;
        version_row *found = NULL;
        ok = find_version(list, newest.items->row.source, &found) || query_no_memory(q, err);
        if (found) latest->row = found;
    }
    arena_free(&part.results);
    return ok;
}

/* The versions are in order of their first step. */
static bool mark_current(version_list *list, table *services, error *err) {
    for (size_t i = 0; i < table_count(&list->versions); i++) {
        version_row *row = table_at(&list->versions, i);
        latest_version *latest = table_upsert(services, row->service, NULL);
        if (!latest) return query_no_memory(list->query, err);
        if (latest->row && latest->row->last_ns > row->last_ns) continue;
        *latest = (latest_version){.row = row, .is_tied = latest->row && latest->row->last_ns == row->last_ns};
    }
    for (size_t i = 0; i < table_count(services); i++) {
        latest_version *latest = table_at(services, i);
        if (latest->is_tied && !break_tie(list, latest, err)) return false;
        latest->row->current = true;
    }
    return true;
}

static bool name_services(version_list *list, error *err) {
    service_names names;
    service_names_init(&names, list->query);
    for (size_t i = 0; i < table_count(&list->versions); i++)
        service_names_add(&names, &((version_row *)table_at(&list->versions, i))->service);
    return service_names_finish(&names, err);
}

static bool list_rows(version_list *list, query_page *page, version_row **rows, size_t *count, error *err) {
    query *q = list->query;
    table services;
    table_init(&services, sizeof(latest_version), q->memory);
    table_sort(&list->versions, by_first_step);
    bool ok = mark_current(list, &services, err) && name_services(list, err);
    table_free(&services);
    if (!ok) return false;

    table_sort(&list->versions, by_first_step); /* Now by the names that are shown. */
    *count = query_page_size(page, table_count(&list->versions));
    *rows = ARENA_ARRAY(&q->results, version_row, *count);
    if (!*rows) return query_no_memory(q, err);
    for (size_t i = 0; i < *count; i++) {
        version_row *row = &(*rows)[i];
        *row = *(version_row *)table_at(&list->versions, page->offset + i);
        if (!arena_keep(&q->results, &row->version)) return query_no_memory(q, err);
    }
    return true;
}

/* From a whole hour, which summaries can answer for. */
static bool look_back(version_list *list, error *err) {
    query *q = list->query;
    int64_t from_ns = MAX(q->from_ns - VERSIONS_LOOKBACK_NS, 0);
    query before = query_subquery(q, from_ns - from_ns % HOUR_NS, q->from_ns);
    bool ok = scan_both(list, &before, err);
    arena_free(&before.results);
    return ok;
}

bool query_versions(query *q, query_page *page, version_row **rows, size_t *count, error *err) {
    version_list list = {.sink.add = add_rows, .query = q, .key.account = q->memory};
    table_init(&list.sources, sizeof(version_row *), q->memory);
    table_init(&list.versions, sizeof(version_row), q->memory);
    bool ok = scan_both(&list, q, err);
    list.is_complete = true;
    ok = ok && (table_count(&list.versions) == 0 || look_back(&list, err)) && list_rows(&list, page, rows, count, err);
    table_free(&list.sources);
    table_free(&list.versions);
    buffer_free(&list.key);
    return ok;
}
