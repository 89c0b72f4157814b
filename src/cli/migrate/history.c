/* Copies the history of one task. The hours before those whose rows the new server has whole go there as pages of
 * history, a day at a time. It stores only what it does not count yet, so this comes after the rows, and needs no place
 * in the state file. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/migrate/requests.h"
#include "query/export/history.h"

typedef struct {
    int64_t from_ns, to_ns;
} hours;

/* Finds the hours whose history is to be copied. They go an hour past the rows that are gone, since an exception may be
 * later than the start of its span. */
static bool find_hours(migration *m, const migration_task *t, hours *out, error *err) {
    server_inventory old, new;
    if (!requests_get_inventories(m, t, &old, &new, err)) return false;
    int64_t rows_from_ns = MAX(old.whole_from_ns, surely_kept_from_ns(new.kept_from_ns));
    out->from_ns = clock_round_up(MAX(m->options->from_ns, surely_kept_from_ns(new.summaries_kept_from_ns)), HOUR_NS);
    out->to_ns = rows_from_ns ? clock_round_up(rows_from_ns, HOUR_NS) + HOUR_NS : 0;
    return true;
}

/* Appends each day's start to `starts`, unless that is NULL, and adds the days' counts to `*count`. */
static bool list_days(migration *m, client *server, const migration_task *t, hours range, buffer *starts,
                      uint64_t *count, error *err) {
    if (range.from_ns >= range.to_ns) return true;
    rows_path path;
    char from[UNITS_TEXT_MAX], to[UNITS_TEXT_MAX];
    client_param params[] = {{"project", t->project},
                             {"from", units_format_time(from, range.from_ns)},
                             {"to", units_format_time(to, range.to_ns)}};
    client_request request = {
        .path = requests_path(&path, t->signal, "/days"), .params = params, .param_count = COUNT(params)};
    json_t *reply;
    if (!requests_send_for_json(m, server, request, &reply, err)) return false;
    json_t *days = json_object_get(reply, "days");
    bool ok = json_is_array(days);
    for (size_t i = 0; ok && i < json_array_size(days); i++) {
        const char *start;
        json_int_t rows = 0;
        int64_t start_ns;
        ok = json_unpack(json_array_get(days, i), "{s:s,s:I}", "from", &start, "count", &rows) == 0 &&
             units_parse_time(slice_of(start), 0, &start_ns, err);
        *count += (uint64_t)rows;
        if (ok && starts) BUFFER_PUSH(starts, start_ns);
    }
    json_decref(reply);
    if (!ok) return requests_fail_unexpected(m, server, err);
    if (starts) return buffer_ok(starts, err);
    return true;
}

bool history_plan(migration *m, migration_task *t, error *err) {
    server_inventory old, new;
    if (m->options->from_ns >= 0) return true;
    if (!requests_get_inventories(m, t, &old, &new, err)) return false;
    hours unkept = {.from_ns = clock_round_up(surely_kept_from_ns(old.summaries_kept_from_ns), HOUR_NS),
                    .to_ns = new.summaries_kept_from_ns - new.summaries_kept_from_ns % HOUR_NS};
    uint64_t count = 0;
    char time[UNITS_TEXT_MAX];
    if (!list_days(m, m->old_server, t, unkept, NULL, &count, err)) return false;
    if (count == 0) return true;
    return error_fail(err, ERR_INVALID,
                      "the new server keeps summaries of the %s of %s only from %s on, and the old one's count %" PRIu64
                      " from before. Raise its --retention-summaries, or pass --from to leave those behind",
                      signal_name(t->signal), t->project, units_format_time(time, unkept.to_ns), count);
}

static bool copy_page(migration *m, migration_task *t, hours range, history_share share, error *err) {
    rows_path path;
    char from[UNITS_TEXT_MAX], to[UNITS_TEXT_MAX], number[TEXT_NUMBER_MAX], count[TEXT_NUMBER_MAX];
    snprintf(number, sizeof number, "%" PRIu64, share.number);
    snprintf(count, sizeof count, "%" PRIu64, share.count);
    client_param params[] = {{"project", t->project},
                             {"from", units_format_time(from, range.from_ns)},
                             {"to", units_format_time(to, range.to_ns)},
                             {"share", number},
                             {"shares", count}};
    client_request request = {
        .path = requests_path(&path, t->signal, "/history"), .params = params, .param_count = COUNT(params)};
    slice page;
    if (!requests_send(m, m->old_server, request, &page, err)) return false;
    request.content_type = "application/x-protobuf";
    request.body = page;
    json_t *reply;
    if (!requests_send_for_json(m, m->new_server, request, &reply, err)) return false;
    json_int_t stored = 0, left_out = 0;
    bool ok = json_unpack(reply, "{s:I,s:I}", "stored", &stored, "left_out", &left_out) == 0;
    json_decref(reply);
    t->history.stored += (uint64_t)stored;
    t->history.left_out += (uint64_t)left_out;
    if (!ok) return requests_fail_unexpected(m, m->new_server, err);
    return true;
}

/* A share that is too much for either server is halved. `*finest` rises to the most shares that this took. */
static bool copy_share(migration *m, migration_task *t, hours range, history_share share, uint64_t *finest,
                       error *err) {
    *finest = MAX(*finest, share.count);
    if (copy_page(m, t, range, share, err)) return true;
    if (err->kind != ERR_LIMIT || share.count == HISTORY_SHARES_MAX) return false;
    history_share half = {.number = share.number, .count = 2 * share.count};
    if (!copy_share(m, t, range, half, finest, err)) return false;
    half.number += share.count;
    return copy_share(m, t, range, half, finest, err);
}

/* Days are mostly alike, so each starts with half the shares that the one before took. */
static bool copy_days(migration *m, migration_task *t, hours all, const buffer *starts, error *err) {
    uint64_t finest = 1;
    for (size_t i = 0; i < BUFFER_COUNT(starts, int64_t); i++) {
        int64_t start_ns = BUFFER_ITEMS(starts, int64_t)[i];
        hours day = {.from_ns = MAX(all.from_ns, start_ns), .to_ns = MIN(all.to_ns - DAY_NS, start_ns) + DAY_NS};
        history_share share = {.count = MAX(finest / 2, 1)};
        for (finest = 1; share.number < share.count; share.number++) {
            if (!copy_share(m, t, day, share, &finest, err)) return false;
        }
        progress_show_history(m, t, i + 1, BUFFER_COUNT(starts, int64_t));
    }
    return true;
}

bool history_copy(migration *m, migration_task *t, error *err) {
    hours range;
    buffer starts = {0};
    bool ok = find_hours(m, t, &range, err) && list_days(m, m->old_server, t, range, &starts, &(uint64_t){0}, err) &&
              copy_days(m, t, range, &starts, err);
    buffer_free(&starts);
    if (!ok) return error_wrap(err, "the history of the %s of %s", signal_name(t->signal), t->project);

    /* The oldest hour may have expired meanwhile. */
    hours kept;
    if (!find_hours(m, t, &kept, err)) return false;
    range.from_ns = kept.from_ns;
    return list_days(m, m->old_server, t, range, NULL, &t->history.old, err) &&
           list_days(m, m->new_server, t, range, NULL, &t->history.new, err);
}
