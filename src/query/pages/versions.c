#include "query/pages/versions.h"

#include "base/table.h"
#include "query/records.h"
#include "query/service_names.h"

typedef struct {
    aggregate_sink sink;
    query *query;
    signal_kind signal;
    bool is_complete; /* The range has been scanned. A version that is found now was there before it. */
    table sources;    /* A pointer to each source's version_row, or NULL if it has none, by its id. */
    table versions;   /* Each version_row, by its service and version. */
    buffer key;
} version_list;

/* Finds the row for the source's version, or adds it until the list is complete. It leaves `*out` alone if the source
 * has no version. Returns false if the memory is refused. */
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
    if (!known) return query_no_memory(list->query, err);
    if (added && !find_version(list, group_key->source, known)) return query_no_memory(list->query, err);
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
    for (size_t i = 0; i < COUNT(query_record_signals); i++) {
        list->signal = query_record_signals[i];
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

/* The version of one service that has the latest step. */
typedef struct {
    version_row *row;
    bool is_tied; /* Another of its versions has rows in the same last step. */
} latest_version;

/* The service's newest row in that step decides. If the rows are gone, the choice stays as it is. */
static bool break_tie(version_list *list, latest_version *latest, error *err) {
    query *q = list->query;
    int64_t step_start_ns = latest->row->last_ns;
    query sub =
        query_subquery(q, MAX(step_start_ns, q->from_ns), step_start_ns + MIN(q->step_ns, q->to_ns - step_start_ns));
    filter_builder b = {.memory = &sub.results};
    filter_key version = {.field = TERM_RESOURCE_ATTRIBUTE, .name = SLICE("service.version")};
    const filter_node *of_service = service_id_build_filter(&b, latest->row->service);
    bool ok = query_narrow(&sub, &b, filter_build_and(&b, of_service, filter_build_exists(&b, version)), err);
    int64_t newest_ns = 0;
    for (size_t i = 0; ok && i < COUNT(query_record_signals); i++) {
        record_list newest;
        ok = query_records(&sub, query_record_signals[i], POSITION_LAST, 1, &newest, err);
        if (!ok || newest.count == 0 || newest.items->row.time_ns <= newest_ns) continue;
        newest_ns = newest.items->row.time_ns;
        version_row *found = NULL;
        if (!find_version(list, newest.items->row.source, &found)) ok = query_no_memory(q, err);
        if (found) latest->row = found;
    }
    arena_free(&sub.results);
    return ok;
}

/* Marks each service's current version. The versions must be in order of their first step. */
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

static bool list_rows(version_list *list, query_page *page, version_row **rows, size_t *count, error *err) {
    query *q = list->query;
    table services;
    table_init(&services, sizeof(latest_version), q->memory);
    table_sort(&list->versions, by_first_step);
    bool ok = mark_current(list, &services, err) &&
              service_names_replace_in_table(q, &list->versions, offsetof(version_row, service), err);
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

/* Finds the versions that were there before the range. It starts at a whole hour, so that summaries can answer. */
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
    if (ok && table_count(&list.versions)) ok = look_back(&list, err);
    if (ok) ok = list_rows(&list, page, rows, count, err);
    table_free(&list.sources);
    table_free(&list.versions);
    buffer_free(&list.key);
    return ok;
}
