/* Checks a list of spans or logs: the newest that match, or a whole trace.
 *
 * The order in which concurrent requests arrived is not known, so rows of the same time may come in any order, and any
 * of those that tie for the last place may be the one shown. */
#include "base/text.h"
#include "base/units.h"
#include "check/check.h"

typedef struct {
    const json_t *entry;
    int64_t time_ns;
    bool found;
} listed;

typedef struct {
    const char *key;
    listed *entries;
    size_t count, matched;
    int64_t cutoff_ns; /* Every row that is newer must be listed. */
} record_state;

static bool is_spans(const check *c) {
    switch (workload_configuration(c->workload)->signal) {
    case SIGNAL_SPANS: return true;
    case SIGNAL_LOGS: return false;
    case SIGNAL_METRICS: break; /* No page lists metric points. */
    }
    UNREACHABLE();
}

static bool open_records(check *c, error *why) {
    record_state *s = ARENA_NEW(c->memory, record_state);
    c->state = s;
    if (!s) return error_no_memory(why);
    s->key = is_spans(c) ? "spans" : "logs";
    const json_t *list = json_object_get(c->reply, s->key);
    s->count = json_array_size(list);
    s->entries = ARENA_ARRAY(c->memory, listed, s->count + 1);
    if (!s->entries) return error_no_memory(why);

    bool newest_first = c->query->kind == QUERY_NEWEST;
    for (size_t i = 0; i < s->count; i++) {
        listed *l = &s->entries[i];
        l->entry = json_array_get(list, i);
        const char *time = results_text(l->entry, is_spans(c) ? "start_unix_nano" : "time_unix_nano");
        if (!text_to_i64(slice_of(time), &l->time_ns)) return check_wrong(why, "entry %zu has no time", i + 1);
        if (i && (newest_first ? l->time_ns > l[-1].time_ns : l->time_ns < l[-1].time_ns)) {
            return check_wrong(why, "entry %zu is out of order", i + 1);
        }
    }
    if (newest_first && s->count >= PAGE_QUERY_LIMIT) s->cutoff_ns = s->entries[s->count - 1].time_ns;
    return true;
}

/* Checks a field against what `text` holds, and empties that. */
static bool check_written(const json_t *object, const char *key, buffer *text, error *why) {
    bool ok = buffer_ok(text, why) && check_text(object, key, buffer_slice(text), why);
    buffer_clear(text);
    return ok;
}

static bool check_id(const json_t *entry, const char *key, const uint64_t *id, size_t size, buffer *text, error *why) {
    if (*id) text_put_hex(text, (slice){(const char *)id, size});
    return check_written(entry, key, text, why);
}

static bool check_attributes(const workload *w, const json_t *entry, const workload_row *row, buffer *text,
                             error *why) {
    const json_t *attributes = json_object_get(entry, "attributes");
    if (!check_count(attributes, workload_code_key(w), row->code, why)) return false;
    if (!workload_tag_key(w)) return true;
    workload_put_tag(w, row, text);
    return check_written(attributes, workload_tag_key(w), text, why);
}

static bool check_record(const check *c, const json_t *entry, const workload_row *row, buffer *text, error *why) {
    const workload *w = c->workload;
    const workload_item *item = workload_item_at(w, row->item);
    if (!check_id(entry, "span_id", &row->span_id, sizeof row->span_id, text, why) ||
        !check_id(entry, "trace_id", row->trace_id, sizeof row->trace_id, text, why) ||
        !check_text(entry, "service", slice_of(workload_service_name(w, workload_service_of(w, row))), why)) {
        return false;
    }
    if (!is_spans(c)) {
        workload_put_text(w, row, text);
        return check_written(entry, "body", text, why) && check_count(entry, "severity_number", row->severity, why) &&
               check_attributes(w, entry, row, text, why);
    }
    if (!check_id(entry, "parent_span_id", &row->parent_id, sizeof row->parent_id, text, why) ||
        !check_text(entry, "name", slice_of(item->name), why) ||
        !check_number(entry, "duration_ms", (double)row->duration_ns / MILLISECOND_NS, why)) {
        return false;
    }
    size_t events = json_array_size(json_object_get(entry, "events"));
    if (events != (row->exception ? 1 : 0)) return check_wrong(why, "it has %zu events", events);
    if (!item->is_endpoint) return true;
    return check_attributes(w, entry, row, text, why);
}

/* Marks the entry that shows `row`, or says in `why` how the last one of the same time differs. */
static bool find_entry(const check *c, const workload_row *row, error *why) {
    const record_state *s = c->state;
    buffer text = {0};
    bool found = check_wrong(why, "it is missing");
    for (listed *l = s->entries; !found && l < s->entries + s->count; l++) {
        if (l->found || l->time_ns != row->time_ns) continue;
        found = check_record(c, l->entry, row, &text, why);
        l->found = found;
    }
    buffer_free(&text);
    return found;
}

static bool feed_records(check *c, const workload_row *const *rows, size_t count, error *why) {
    record_state *s = c->state;
    s->matched += count;
    for (size_t i = 0; i < count; i++) {
        if (rows[i]->time_ns < s->cutoff_ns) continue;
        if (find_entry(c, rows[i], why)) continue;
        if (rows[i]->time_ns == s->cutoff_ns) continue; /* It ties for the last place, and another was shown. */
        char time[UNITS_TEXT_MAX];
        return error_wrap(why, "the row of %s", units_format_time(time, rows[i]->time_ns));
    }
    return true;
}

static bool finish_records(check *c, error *why) {
    const record_state *s = c->state;
    size_t want = c->query->kind == QUERY_NEWEST ? MIN(s->matched, PAGE_QUERY_LIMIT) : s->matched;
    if (!check_length(c, s->key, want, why)) return false;
    for (size_t i = 0; i < s->count; i++) {
        if (!s->entries[i].found) return check_wrong(why, "entry %zu is none of the rows that match", i + 1);
    }
    return true;
}

const check_ops CHECK_RECORDS = {.open = open_records, .feed = feed_records, .finish = finish_records};
