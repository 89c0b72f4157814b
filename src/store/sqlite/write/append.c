/* Sorts the rows of some requests into lanes, and writes each lane's as few parts. */
#include "store/sqlite/db/receipt_table.h"
#include "store/sqlite/write/writer_internal.h"

/* Neighbouring rows of a batch that have the same lane. */
typedef struct {
    const batch *rows;
    const slice *name;
    int64_t day;
    uint32_t first, end;
} stretch;

static void list_stretches(const batch *b, buffer *out) {
    static const slice no_name = SLICE_INIT("");
    stretch open = {0};
    for (uint32_t i = 0; i < b->count; i++) {
        const slice *name = b->signal == SIGNAL_METRICS ? &b->points[i].series->metric->name : &no_name;
        int64_t day = batch_time_ns(b, i) / DAY_NS;
        if (i && (name != open.name || day != open.day)) BUFFER_PUSH(out, open);
        if (i == 0 || name != open.name || day != open.day) open = (stretch){b, name, day, i};
        open.end = i + 1;
    }
    BUFFER_PUSH(out, open);
}

static int compare_lanes(const stretch *a, const stretch *b) {
    if (a->rows->project != b->rows->project) return COMPARE(a->rows->project, b->rows->project);
    if (a->rows->signal != b->rows->signal) return COMPARE(a->rows->signal, b->rows->signal);
    return a->day != b->day ? COMPARE(a->day, b->day) : slice_compare(*a->name, *b->name);
}

static int by_lane_and_arrival(const void *left, const void *right) {
    const stretch *a = left, *b = right;
    int order = compare_lanes(a, b);
    return order ? order : COMPARE(a->rows->first_seq + a->first, b->rows->first_seq + b->first);
}

static bool write_stretches(sqlite_store *d, const stretch *all, size_t count, error *err) {
    size_t max_weight = depot_step_bytes(d); /* Eviction writes what it keeps of a part in one step. */
    bool begun = false;
    for (const stretch *s = all; s < all + count; s++) {
        const batch *b = s->rows;
        bool ends_lane = s + 1 == all + count || compare_lanes(s, s + 1) != 0;
        for (size_t i = s->first; i < s->end; i++) {
            if (!begun)
                part_writer_begin(d->writer, &(partition_key){b->project, b->signal, s->day, PART_ROWS, *s->name});
            const void *row = b->signal == SIGNAL_METRICS ? (const void *)&b->points[i] : &b->records[i];
            part_writer_add(d->writer, row, b->first_seq + i);
            begun = !part_writer_is_full(d->writer, max_weight) && !(ends_lane && i + 1 == s->end);
            if (!begun && !depot_end_part(d, err)) return false;
        }
    }
    return true;
}

bool depot_store(sqlite_store *d, engine_write *group, error *err) {
    buffer stretches = {0};
    int64_t first_seq = d->next_seq;
    /* Numbers are not used again after a failure, which a crash could yet turn into a success. */
    for (engine_write *w = group; w; w = w->next) {
        w->rows->first_seq = (uint64_t)d->next_seq;
        d->next_seq += (int64_t)w->rows->count;
        list_stretches(w->rows, &stretches);
    }
    buffer_sort(&stretches, sizeof(stretch), by_lane_and_arrival);
    bool ok = buffer_ok(&stretches, err) && depot_begin(d, err) &&
              write_stretches(d, BUFFER_ITEMS(&stretches, stretch), BUFFER_COUNT(&stretches, stretch), err) &&
              receipt_table_add(d->db, group, err) &&
              db_run(DB_QUERY(d->db, "UPDATE counters SET next_seq = ?", d->next_seq), err);
    buffer_free(&stretches);
    if (!depot_end(d, ok, err)) return false;
    watermark_advance(&d->acknowledged, group);
    d->unsealed_rows += (uint64_t)(d->next_seq - first_seq);
    d->seal_ns = MIN(d->seal_ns, retention_time_after(clock_steady_ns(), d->config.seal_interval_ns));
    return true;
}
