#include "workload/request_list.h"

void request_list_init(request_list *l, const workload *w) {
    *l = (request_list){.workload = w, .oldest_ns = INT64_MAX};
    mutex_init(&l->lock);
}

void request_list_free(request_list *l) {
    buffer_free(&l->entries);
    mutex_destroy(&l->lock);
}

request_entry request_entry_of(const workload_request *request, const workload_row *rows) {
    request_entry entry = {.request = *request, .oldest_ns = INT64_MAX};
    for (size_t i = 0; i < request->row_count; i++) {
        entry.oldest_ns = MIN(entry.oldest_ns, rows[i].time_ns);
        entry.newest_ns = MAX(entry.newest_ns, rows[i].time_ns);
    }
    return entry;
}

bool request_list_add(request_list *l, const request_entry *entry, error *err) {
    mutex_lock(&l->lock);
    bool ok = BUFFER_PUSH(&l->entries, *entry);
    if (ok) {
        l->rows += entry->request.row_count;
        l->oldest_ns = MIN(l->oldest_ns, entry->oldest_ns);
        l->newest_ns = MAX(l->newest_ns, entry->newest_ns);
    }
    mutex_unlock(&l->lock);
    if (!ok) return error_no_memory(err);
    return true;
}

static int compare_entries(const void *a, const void *b) {
    return COMPARE(((const request_entry *)a)->request.first_row, ((const request_entry *)b)->request.first_row);
}

bool request_list_replay(request_list *l, request_list_visitor *visit, void *context, error *err) {
    buffer_sort(&l->entries, sizeof(request_entry), compare_entries);
    buffer scratch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < BUFFER_COUNT(&l->entries, request_entry); i++) {
        const request_entry *entry = &BUFFER_ITEMS(&l->entries, request_entry)[i];
        buffer_clear(&scratch);
        workload_row *rows = buffer_extend(&scratch, entry->request.row_count * sizeof *rows);
        if (!rows) {
            ok = error_no_memory(err);
            break;
        }
        workload_generate(l->workload, &entry->request, rows);
        ok = visit(context, entry, rows, err);
    }
    buffer_free(&scratch);
    return ok;
}
