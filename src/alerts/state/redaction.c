/* A notice quotes spans, logs and exceptions, and the history may keep it for much longer than retention keeps those.
 * So the quotes are taken out when the rows of the notice's time are due to go. */
#include "alerts/runtime/runtime.h"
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
        bool is_issue = slice_equal(n->kind, slice_of(rule_kind_names[RULE_NEW_ISSUE])) &&
                        labels_find(item->labels, SLICE("issue")).len;
        slice summary = is_issue ? without_message(item->summary) : item->summary;
        changed |= item->evidence.len > 0 || summary.len < item->summary.len;
        item->summary = summary;
        item->evidence = SLICE("");
    }
    return changed;
}

static bool redact(alerts *a, size_t index, bool *changed, error *err) {
    buffer text = {0};
    buffer_printf(&text, "{%.*s}", SLICE_ARGS(outbox_at(&a->outbox, index)->members));
    json_t *object = text.failed ? NULL : json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL);
    buffer_free(&text);
    if (!object) return error_no_memory(err);
    arena memory = {0};
    notice n;
    bool ok = notice_read(object, &memory, &n, err);
    if (ok && take_out_quotes(&n)) {
        ok = outbox_replace_notice(&a->outbox, index, &n, err);
        *changed |= ok;
    }
    arena_free(&memory);
    json_decref(object);
    return ok;
}

bool redaction_run(alerts *a) {
    bool changed = false, has_more = false;
    for (size_t i = 0; i < outbox_count(&a->outbox); i++) {
        const outbox_entry *entry = outbox_at(&a->outbox, i);
        if (entry->is_redacted || entry->project == CATALOG_SERVER_WIDE) continue;
        if (entry->time_ns >= a->options.rows_kept_from_ns(a->options.context, entry->project)) {
            has_more = true;
            continue;
        }
        error err;
        bool ok = redact(a, i, &changed, &err);
        if (!ok) log_warn("cannot take the quotes out of an old notice: %s", err.message);
        outbox_at(&a->outbox, i)->is_redacted = ok;
        has_more |= !ok;
    }
    if (changed) alert_journal_rewrite(&a->journal);
    return has_more;
}
