#include "workload/request_list.h"

void ledger_init(ledger *l, const workload *w) {
    *l = (ledger){.workload = w, .oldest_ns = INT64_MAX};
    mutex_init(&l->lock);
}

void ledger_free(ledger *l) {
    buffer_free(&l->entries);
    mutex_destroy(&l->lock);
}

ledger_entry ledger_describe(const workload_request *request, const workload_row *rows) {
    ledger_entry entry = {.request = *request, .oldest_ns = INT64_MAX};
    for (size_t i = 0; i < request->row_count; i++) {
        entry.oldest_ns = MIN(entry.oldest_ns, rows[i].time_ns);
        entry.newest_ns = MAX(entry.newest_ns, rows[i].time_ns);
    }
    return entry;
}

bool ledger_record(ledger *l, const ledger_entry *entry, error *err) {
    mutex_lock(&l->lock);
    bool ok = BUFFER_PUSH(&l->entries, *entry);
    if (ok) {
        l->rows += entry->request.row_count;
        l->oldest_ns = MIN(l->oldest_ns, entry->oldest_ns);
        l->newest_ns = MAX(l->newest_ns, entry->newest_ns);
    }
    mutex_unlock(&l->lock);
    return ok || error_no_memory(err);
}

static int compare_entries(const void *a, const void *b) {
    return COMPARE(((const ledger_entry *)a)->request.first_row, ((const ledger_entry *)b)->request.first_row);
}

bool ledger_replay(ledger *l, ledger_visit *visit, void *context, error *err) {
    buffer_sort(&l->entries, sizeof(ledger_entry), compare_entries);
    buffer scratch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < BUFFER_COUNT(&l->entries, ledger_entry); i++) {
        const ledger_entry *entry = &BUFFER_ITEMS(&l->entries, ledger_entry)[i];
        buffer_clear(&scratch);
        workload_row *rows = buffer_extend(&scratch, entry->request.row_count * sizeof *rows);
        if (rows) workload_generate(l->workload, &entry->request, rows);
        ok = rows ? visit(context, entry, rows, err) : error_no_memory(err);
    }
    buffer_free(&scratch);
    return ok;
}
