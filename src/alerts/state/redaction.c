#include "alerts/state/redaction.h"

#include "alerts/kinds/kinds.h"
#include "base/logger.h"
#include "base/scanning.h"

/* A new issue's summary is "New: TYPE in SERVICE: MESSAGE". */
static slice without_message(slice summary) {
    slice rest = text_after(summary, SLICE(": "));
    return slice_head(summary, summary.len - rest.len + text_before(rest, SLICE(": ")).len);
}

/* Returns whether there was anything to take out. */
static bool take_out_quotes(notice *n) {
    bool changed = false;
    for (notice_item *item = n->alerts.items; item < n->alerts.items + n->alerts.count; item++) {
        bool is_issue =
            slice_equal(n->kind, slice_of(new_issue_rule.name)) && labels_find(item->labels, SLICE("issue")).len;
        slice summary = is_issue ? without_message(item->summary) : item->summary;
        changed |= item->evidence.len > 0 || summary.len < item->summary.len;
        item->summary = summary;
        item->evidence = SLICE("");
    }
    return changed;
}

static bool redact(outbox *history, size_t index, bool *changed, error *err) {
    arena memory = {0};
    notice n;
    bool ok = notice_parse_members(outbox_at(history, index)->members, &memory, &n, err);
    if (ok && take_out_quotes(&n)) {
        ok = outbox_replace_notice(history, index, &n, err);
        *changed |= ok;
    }
    arena_free(&memory);
    return ok;
}

bool redaction_run(alert_store *store, const alerts_options *options) {
    outbox *history = alert_store_outbox(store);
    bool changed = false, has_more = false;
    for (size_t i = 0; i < outbox_count(history); i++) {
        const outbox_entry *entry = outbox_at(history, i);
        if (entry->is_redacted || entry->project == CATALOG_SERVER_WIDE) continue;
        if (entry->time_ns >= options->rows_kept_from_ns(options->context, entry->project)) {
            has_more = true;
            continue;
        }
        error err;
        bool ok = redact(history, i, &changed, &err);
        if (!ok) log_warn("cannot take the quotes out of an old notice: %s", err.message);
        outbox_at(history, i)->is_redacted = ok;
        has_more |= !ok;
    }
    if (changed) alert_store_save_all(store);
    return has_more;
}
