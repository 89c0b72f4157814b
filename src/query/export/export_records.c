/* Exports spans and logs. OTLP lists rows under their source, so a page groups them by source as far as their order
 * allows. */
#include <stdlib.h>

#include "base/table.h"
#include "codec/otlp/encode.h"
#include "query/export/export.h"
#include "query/records.h"

typedef struct {
    size_t group; /* The rows of one group are written under one copy of their source. */
    size_t index; /* The row's place in the list. */
} placement;

static int by_group(const void *left, const void *right) {
    const placement *a = left, *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->index, b->index);
}

/* Sorts the rows into groups. A row joins the latest group of its source, unless that would put it before an earlier
 * row of the same time. Returns false if the memory is refused. */
static bool place_rows(query *q, const record_list *list, placement *places) {
    table latest_groups;
    table_init(&latest_groups, sizeof(size_t), q->memory);
    size_t i = 0;
    for (size_t groups = 0; i < list->count; i++) {
        const record *row = &list->items[i].row;
        size_t *latest = table_upsert(&latest_groups, SLICE_OF_OBJECT(row->source->id), NULL);
        if (!latest) break;
        bool is_tie = i > 0 && list->items[i - 1].row.time_ns == row->time_ns;
        if (*latest == 0 || (is_tie && *latest < places[i - 1].group)) *latest = ++groups;
        places[i] = (placement){.group = *latest, .index = i};
    }
    table_free(&latest_groups);
    qsort(places, i, sizeof *places, by_group);
    return i == list->count;
}

static void put_row(buffer *out, signal_kind signal, const record *row) {
    switch (signal) {
    case SIGNAL_SPANS: otlp_put_span(out, row); return;
    case SIGNAL_LOGS: otlp_put_log(out, row); return;
    case SIGNAL_METRICS: break;
    }
    UNREACHABLE();
}

bool query_export_records(query *q, signal_kind signal, export_page *page, error *err) {
    record_list list;
    if (!query_oldest_records(q, signal, page->position.row, page->limit, &list, err)) return false;
    placement *places = ARENA_ARRAY(&q->results, placement, list.count);
    if (!places || !place_rows(q, &list, places)) return query_no_memory(q, err);

    for (size_t first = 0, end; first < list.count; first = end) {
        otlp_open_messages begun = otlp_begin_source(&page->request, list.items[places[first].index].row.source);
        for (end = first; end < list.count && places[end].group == places[first].group; end++)
            put_row(&page->request, signal, &list.items[places[end].index].row);
        otlp_end(&page->request, begun);
    }
    page->count = list.count;
    page->more = list.more;
    if (list.count) page->position.row = list.items[list.count - 1].position;
    return buffer_ok(&page->request, err);
}
