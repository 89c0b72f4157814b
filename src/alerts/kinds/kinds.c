#include "alerts/kinds/kinds.h"

/* An error lists the kinds in this order. */
static const rule_kind *const kinds[] = {
    &new_issue_rule,    &error_rate_rule, &p95_rule,    &apdex_rule,   &traffic_drop_rule, &task_failed_rule,
    &task_overdue_rule, &log_count_rule,  &metric_rule, &no_data_rule, &disk_rule,         &refusals_rule,
};

static bool read_kind(const json_t *given, void *member, error *err) {
    const char *names[COUNT(kinds)];
    for (size_t i = 0; i < COUNT(kinds); i++) names[i] = kinds[i]->name;
    unsigned index;
    if (!mapping_read_choice((mapping_choices){.names = names, .count = COUNT(names)}, given, &index, err))
        return false;
    const rule_kind **kind = member;
    *kind = kinds[index];
    return true;
}

static void write_kind(const void *member, json_writer *w) {
    const rule_kind *const *kind = member;
    jw_text(w, (*kind)->name);
}

const mapping_custom rule_kind_mapping = {.read = read_kind, .write = write_kind};
