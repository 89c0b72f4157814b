#include "results/tables.h"

#include <math.h>

#include "base/units.h"
#include "harness/progress.h"

#define COLUMNS_MAX 20
#define CELL_MAX 96

/* An AMOUNT is shown as 1.5M, and a SIZE in units of bytes. */
typedef enum { PLAIN, AMOUNT, SIZE } cell_style;

typedef struct {
    const char *key, *title;
    cell_style style;
} column;

#define IDENTITY                                                                                                       \
    {"backend", "backend"}, {"shape", "shape"}, { "signal", "signal" }
#define COST                                                                                                           \
    {"cpu_per_million", "CPU s/M"}, {"floor_per_million", "floor s/M"}, { "floor_ratio", "x floor" }

static const struct {
    const char *key, *title;
    column columns[COLUMNS_MAX];
} TABLES[] = {
    {"floors",
     "Floor",
     {IDENTITY,
      {"batch", "batch"},
      {"compression", "compression"},
      {"floor_per_million", "floor s/M"},
      {"inflate_per_million", "inflating s/M"},
      {"generator_per_million", "generator s/M"},
      {"wire_bytes_per_row", "sent B/row"},
      {"plain_bytes_per_row", "inflated B/row"}}},
    {"fills",
     "Fills",
     {IDENTITY,
      {"rows", "rows", AMOUNT},
      {"batch", "batch"},
      {"rows_per_second", "rows/s", AMOUNT},
      COST,
      {"peak_memory_bytes", "peak memory", SIZE},
      {"bytes_per_row", "B/row"},
      {"digest_seconds", "digest s"},
      {"refused", "503s"},
      {"restarts", "restarts"}}},
    {"fill_medians",
     "Fills, median of the repeats",
     {IDENTITY,
      {"rows", "rows", AMOUNT},
      {"batch", "batch"},
      {"rows_per_second", "rows/s", AMOUNT},
      COST,
      {"cpu_per_million_min", "least s/M"},
      {"cpu_per_million_max", "most s/M"},
      {"peak_memory_bytes", "peak memory", SIZE},
      {"bytes_per_row", "B/row"}}},
    {"pages",
     "Pages",
     {IDENTITY,
      {"level", "rows", AMOUNT},
      {"page", "page"},
      {"cold_ms", "cold ms"},
      {"median_ms", "warm ms"},
      {"min_ms", "least"},
      {"max_ms", "most"},
      {"baseline_ms", "baseline ms"},
      {"speedup", "x faster"},
      {"matched_rows", "matched", AMOUNT},
      {"verdict", "answer"}}},
    {"levels",
     "Levels",
     {IDENTITY,
      {"level", "rows", AMOUNT},
      {"median_ms", "median ms"},
      {"slowest_ms", "slowest ms"},
      {"segments", "segments"},
      {"peak_memory_bytes", "peak memory", SIZE},
      {"passed", "passed"}}},
    {"cliffs",
     "Read cliff",
     {IDENTITY, {"level", "last level passed", AMOUNT}, {"failed_level", "first failed", AMOUNT}}},
    {"scans",
     "Scans",
     {{"backend", "backend"},
      {"level", "rows", AMOUNT},
      {"question", "question"},
      {"key_values", "values", AMOUNT},
      {"wall_ms", "wall ms"},
      {"cpu_ms", "CPU ms"},
      {"wall_ratio", "wall / CPU"},
      {"cpu_ns_per_row", "ns/row"},
      {"duckdb_ns_per_row", "DuckDB"},
      {"duckdb_ratio", "x DuckDB"},
      {"floor_ns_per_row", "floor"},
      {"floor_ratio", "x floor"},
      {"read_bytes_per_row", "read B/row"},
      {"peak_memory_bytes", "peak memory", SIZE},
      {"sql_peak_memory_bytes", "SQL's", SIZE},
      {"verdict", "answer"}}},
    {"scan_sets",
     "Scans, by set",
     {{"backend", "backend"},
      {"level", "rows", AMOUNT},
      {"signal", "signal"},
      {"set", "set"},
      {"questions", "questions"},
      {"right", "right"},
      {"duckdb_ratio_mean", "x DuckDB, mean"},
      {"duckdb_ratio_max", "most"},
      {"floor_ratio_max", "x floor, most"},
      {"wall_ratio_max", "wall / CPU, most"},
      {"wall_ms_max", "slowest ms"},
      {"wall_ms", "all, ms"},
      {"peak_memory_bytes", "peak memory", SIZE}}},
    {"steps",
     "Throughput steps",
     {IDENTITY,
      {"ramp", "ramp"},
      {"batch", "batch"},
      {"target_rows_per_second", "offered/s", AMOUNT},
      {"rows_per_second", "rows/s", AMOUNT},
      {"p50_ms", "p50 ms"},
      {"p99_ms", "p99 ms"},
      {"refused", "503s"},
      {"failed", "errors"},
      {"restarts", "restarts"},
      {"cpu_per_million", "CPU s/M"},
      {"passed", "passed"}}},
    {"ramps",
     "Throughput",
     {IDENTITY,
      {"ramp", "ramp"},
      {"batch", "batch"},
      {"rows_per_second", "best rows/s", AMOUNT},
      {"p50_ms", "p50 ms"},
      COST,
      {"failing_rows_per_second", "fails at", AMOUNT},
      {"peak_memory_bytes", "peak memory", SIZE}}},
    {"overloads",
     "Offered twice the capacity",
     {IDENTITY,
      {"target_rows_per_second", "offered/s", AMOUNT},
      {"rows_per_second", "rows/s", AMOUNT},
      {"peak_percent", "% of peak"},
      {"p99_ms", "p99 ms"},
      {"refused", "503s"},
      {"failed", "errors"},
      {"restarts", "restarts"},
      {"peak_memory_bytes", "peak memory", SIZE}}},
    {"mixed_writes",
     "Mixed load: writes",
     {IDENTITY,
      {"capacity_rows_per_second", "capacity/s", AMOUNT},
      {"target_rows_per_second", "offered/s", AMOUNT},
      {"rows_per_second", "rows/s", AMOUNT},
      {"p50_ms", "p50 ms"},
      {"p99_ms", "p99 ms"},
      {"refused", "503s"},
      {"restarts", "restarts"},
      {"peak_memory_bytes", "peak memory", SIZE}}},
    {"mixed_pages",
     "Mixed load: pages",
     {IDENTITY,
      {"page", "page"},
      {"idle_ms", "idle ms"},
      {"loads", "loads"},
      {"median_ms", "p50 ms"},
      {"p95_ms", "p95 ms"},
      {"slowdown", "p95 / idle"},
      {"crowded_p95_ms", "p95 beside slow ones"},
      {"slow_query_ms", "a slow one, ms"},
      {"verdict", "answer"}}},
    {"idle",
     "Idle",
     {{"backend", "backend"}, {"when", "when"}, {"core_percent", "% of a core"}, {"memory_bytes", "memory", SIZE}}},
    {"lookups",
     "Record lookups",
     {{"level", "records", AMOUNT},
      {"backend", "strategy"},
      {"requests_per_second", "requests/s"},
      {"spread_percent", "spread %"},
      {"p50_ms", "p50 ms"},
      {"p99_ms", "p99 ms"},
      {"cpu_us", "CPU us"},
      {"resident_bytes", "memory", SIZE},
      {"private_bytes", "without code", SIZE},
      {"daily_users", "daily users", AMOUNT}}},
    {"lookup_ratios", "Record lookups compared", {{"comparison", "comparison"}, {"ratio", "ratio"}}},
    {"sizing",
     "Sizing",
     {IDENTITY,
      {"fleet_rows_per_second", "fleet rows/s", AMOUNT},
      {"capacity_percent", "% of capacity"},
      {"core_percent", "% of a core"},
      {"bytes_per_day", "disk a day", SIZE},
      {"disk_bytes", "disk", SIZE},
      {"days", "days that fit"}}},
};

static const char *format_number(char text[static CELL_MAX], const json_t *value, cell_style style) {
    double number = json_number_value(value);
    if (style == AMOUNT) return progress_count(text, number);
    if (style == SIZE) return units_format_size(text, (size_t)CLAMP(number, 0, 0x1p62));
    snprintf(text, CELL_MAX, json_is_integer(value) || fabs(number) >= 100 ? "%.0f" : "%.3g", number);
    return text;
}

static const char *format_cell(char text[static CELL_MAX], const json_t *row, const column *c) {
    const json_t *value = json_object_get(row, c->key);
    if (json_is_number(value)) return format_number(text, value, c->style);
    if (json_is_boolean(value)) return json_is_true(value) ? "yes" : "no";
    if (!json_is_string(value)) return "";
    snprintf(text, CELL_MAX, "%s", json_string_value(value));
    for (char *at = text; *at; at++) {
        if (*at == '|' || (uint8_t)*at < ' ') *at = ' ';
    }
    return text;
}

typedef struct {
    const column *column;
    int width;
    bool numeric;
} layout;

/* Leaves out the columns that no row fills, and returns the count of the others. */
static size_t lay_out(const column *columns, const json_t *rows, layout *out) {
    size_t count = 0;
    char text[CELL_MAX];
    for (const column *c = columns; c < columns + COLUMNS_MAX && c->key; c++) {
        layout l = {.column = c};
        for (size_t i = 0; i < json_array_size(rows); i++) {
            int width = (int)strlen(format_cell(text, json_array_get(rows, i), c));
            l.width = MAX(l.width, width);
            l.numeric |= json_is_number(json_object_get(json_array_get(rows, i), c->key));
        }
        if (!l.width) continue;
        l.width = MAX(l.width, (int)strlen(c->title));
        out[count++] = l;
    }
    return count;
}

/* Prints a row, or the columns' titles if `row` is NULL. */
static void print_row(const layout *columns, size_t count, const json_t *row, FILE *to) {
    char text[CELL_MAX];
    for (const layout *l = columns; l < columns + count; l++) {
        fprintf(to, "| %*s ", l->numeric ? l->width : -l->width,
                row ? format_cell(text, row, l->column) : l->column->title);
    }
    fputs("|\n", to);
}

static void print_rule(const layout *columns, size_t count, FILE *to) {
    for (const layout *l = columns; l < columns + count; l++) {
        fputc('|', to);
        for (int i = 0; i <= l->width; i++) fputc('-', to);
        fputc(l->numeric ? ':' : '-', to);
    }
    fputs("|\n", to);
}

void tables_print(const json_t *root, FILE *to) {
    for (size_t t = 0; t < COUNT(TABLES); t++) {
        const json_t *rows = json_object_get(root, TABLES[t].key);
        layout columns[COLUMNS_MAX];
        size_t count = lay_out(TABLES[t].columns, rows, columns);
        if (!count) continue;
        fprintf(to, "\n## %s\n\n", TABLES[t].title);
        print_row(columns, count, NULL, to);
        print_rule(columns, count, to);
        for (size_t i = 0; i < json_array_size(rows); i++) print_row(columns, count, json_array_get(rows, i), to);
    }
}
