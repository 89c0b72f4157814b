/* The command `report` joins the results of several runs into one Markdown report, with the backends side by side. */
#include <math.h>

#include "base/fs.h"
#include "commands/commands.h"
#include "results/bar_chart.h"
#include "results/tables.h"

#define FILE_MAX_BYTES (64 * MIB)
#define DAY_SECONDS 86400.0

static const bar_chart CHARTS[] = {
    {.file = "ingest-cpu.svg",
     .title = "Server CPU seconds per million rows (less is better)",
     .table = "fills",
     .figure = "cpu_per_million",
     .detail = "rows"},
    {.file = "bytes-per-row.svg",
     .title = "Bytes on disk per row (less is better)",
     .table = "fills",
     .figure = "bytes_per_row",
     .detail = "rows"},
    {.file = "throughput.svg",
     .title = "Rows a second (more is better)",
     .table = "ramps",
     .figure = "rows_per_second",
     .detail = "ramp"},
    {.file = "read-ladder.svg",
     .title = "Median page, in milliseconds (less is better)",
     .table = "levels",
     .figure = "median_ms",
     .detail = "level"},
};

static bool read_results(const char *path, json_t **out, error *err) {
    buffer text = {0};
    bool ok = fs_read_file(path, FILE_MAX_BYTES, &text, err);
    *out = ok && text.len ? json_loadb(text.data, text.len, 0, NULL) : NULL;
    buffer_free(&text);
    if (!ok) return false;
    if (results_get(*out, "format") != RESULTS_FORMAT)
        return error_fail(err, ERR_INVALID, "%s does not hold results of this version of pintail-bench", path);
    return true;
}

/* Returns whether two rows agree in all of `keys`, which ends with NULL. */
static bool same_in(const json_t *a, const json_t *b, const char *const *keys) {
    for (; *keys; keys++) {
        const json_t *left = json_object_get(a, *keys), *right = json_object_get(b, *keys);
        if (left != right && !json_equal(left, right)) return false;
    }
    return true;
}

/* Puts a row after the last one that measured the same thing, or else at the end. */
static void insert_beside(json_t *rows, json_t *row) {
    static const char *const SUBJECT[] = {"shape", "signal", "rows", "level", "page", "set", "question", "ramp", NULL};
    size_t at = json_array_size(rows);
    while (at && !same_in(json_array_get(rows, at - 1), row, SUBJECT)) at--;
    json_array_insert(rows, at ? at : json_array_size(rows), row);
}

static void merge_tables(json_t *report, json_t *run) {
    const char *name;
    json_t *rows;
    json_object_foreach(run, name, rows) {
        if (!json_is_array(rows)) continue;
        if (!json_object_get(report, name)) json_object_set_new(report, name, json_array());
        for (size_t i = 0; i < json_array_size(rows); i++)
            insert_beside(json_object_get(report, name), json_array_get(rows, i));
    }
}

/* Rows that agree in these columns measured the same store. */
static const char *const STORE[] = {"backend", "shape", NULL};

/* Returns the largest fill of a signal that has the backend and shape of `store_row`, or NULL if there is none. */
static const json_t *largest_fill(const json_t *fills, const json_t *store_row, signal_kind signal) {
    const json_t *largest = NULL;
    for (size_t i = 0; i < json_array_size(fills); i++) {
        const json_t *fill = json_array_get(fills, i);
        if (!same_in(fill, store_row, STORE) || strcmp(results_text(fill, "signal"), signal_name(signal)) != 0)
            continue;
        if (!largest || results_get(fill, "rows") > results_get(largest, "rows")) largest = fill;
    }
    return largest;
}

typedef struct {
    double rows_per_second, capacity_percent, core_percent, bytes_per_day;
} demand;

static json_t *add_demand(json_t *sizing, const json_t *store_row, const char *signal, demand d) {
    json_t *row = json_pack("{ss ss ss}", "backend", results_text(store_row, "backend"), "shape",
                            results_text(store_row, "shape"), "signal", signal);
    results_set(row, "fleet_rows_per_second", d.rows_per_second);
    results_set(row, "capacity_percent", d.capacity_percent);
    results_set(row, "core_percent", d.core_percent);
    results_set(row, "bytes_per_day", d.bytes_per_day);
    return json_array_append_new(sizing, row) == 0 ? row : NULL;
}

static void size_store(const options *o, const json_t *fills, const json_t *store_row, json_t *sizing) {
    demand all = {0};
    size_t measured = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        const json_t *fill = largest_fill(fills, store_row, signal);
        if (!fill) continue;
        double rate = (double)o->fleet[signal];
        demand d = {
            .rows_per_second = rate,
            .capacity_percent = 100 * rate / results_get(fill, "rows_per_second"),
            .core_percent = 100 * rate * results_get(fill, "cpu_per_million") / 1e6,
            .bytes_per_day = rate * DAY_SECONDS * results_get(fill, "bytes_per_row"),
        };
        add_demand(sizing, store_row, signal_name(signal), d);
        all.rows_per_second += d.rows_per_second;
        all.capacity_percent += d.capacity_percent;
        all.core_percent += d.core_percent;
        all.bytes_per_day += d.bytes_per_day;
        measured++;
    }
    json_t *total = add_demand(sizing, store_row, measured == SIGNAL_COUNT ? "all" : "those above", all);
    results_set(total, "disk_bytes", (double)o->disk_bytes);
    results_set(total, "days", (double)o->disk_bytes / all.bytes_per_day);
}

static void add_sizing(const options *o, json_t *report) {
    const json_t *fills = json_object_get(report, "fills");
    json_t *sizing = json_array();
    for (size_t i = 0; i < json_array_size(fills); i++) {
        size_t first = 0;
        while (!same_in(json_array_get(fills, first), json_array_get(fills, i), STORE)) first++;
        if (first == i) size_store(o, fills, json_array_get(fills, i), sizing);
    }
    json_object_set_new(report, "sizing", sizing);
}

static bool write_charts(const char *dir, const json_t *report, error *err) {
    if (strlen(dir) > FS_DIR_MAX) return error_fail(err, ERR_LIMIT, "the path of --charts is too long");
    bool ok = fs_make_dirs(fs_posix(), dir, err);
    for (const bar_chart *c = CHARTS; ok && c < CHARTS + COUNT(CHARTS); c++) {
        buffer svg = {0};
        if (bar_chart_draw(c, json_object_get(report, c->table), &svg)) {
            ok = buffer_ok(&svg, err) && fs_replace_file(fs_posix(), dir, c->file, buffer_slice(&svg), err);
            if (ok) printf("\n![%s](<%s/%s>)\n", c->title, dir, c->file);
        }
        buffer_free(&svg);
    }
    return ok;
}

static void describe_run(const json_t *run, buffer *out) {
    buffer_printf(out, "- `%s`: version %s, %s, on %s", results_text(run, "command"), results_text(run, "version"),
                  results_text(run, "started"), results_text(run, "machine"));
    const char *failure = results_text(run, "error");
    if (!json_is_true(json_object_get(run, "finished"))) buffer_printf(out, " (%s)", *failure ? failure : "unfinished");
    buffer_byte(out, '\n');
}

bool command_report(const options *o, error *err) {
    json_t *report = json_object();
    buffer runs = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < o->operand_count; i++) {
        json_t *run;
        ok = read_results(o->operands[i], &run, err);
        if (ok) {
            merge_tables(report, run);
            describe_run(run, &runs);
        }
        json_decref(run);
    }
    if (ok) {
        printf("# Benchmark results\n\n%.*s", SLICE_ARGS(buffer_slice(&runs)));
        add_sizing(o, report);
        tables_print(report, stdout);
        if (o->charts) ok = write_charts(o->charts, report, err);
    }
    buffer_free(&runs);
    json_decref(report);
    return ok;
}
