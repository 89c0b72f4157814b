#include "results/results.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/units.h"

#define DUMP_FLAGS (JSON_INDENT(2) | JSON_REAL_PRECISION(6))

static bool save(const results *r, error *err) {
    const char *path = r->options->output;
    if (!path) return true;
    if (strlen(path) > FS_DIR_MAX) return error_fail(err, ERR_LIMIT, "the path of --output is too long");
    const char *slash = strrchr(path, '/');
    fs_path dir = {"."};
    if (slash) snprintf(dir.text, sizeof dir.text, "%.*s", (int)MAX(slash - path, 1), path);
    char *text = json_dumps(r->root, DUMP_FLAGS);
    if (!text) return error_no_memory(err);
    bool ok = fs_replace_file(fs_posix(), dir.text, slash ? slash + 1 : path, slice_of(text), err);
    free(text);
    if (!ok) return error_wrap(err, "--output");
    return true;
}

static json_t *describe_machine(void) {
    buffer info = {0};
    error ignored;
    slice model = SLICE("unknown processor");
    fs_read_file("/proc/cpuinfo", 16 * MIB, &info, &ignored);
    for (slice rest = buffer_slice(&info), line, name; slice_next(&rest, '\n', &line);) {
        if (slice_next(&line, ':', &name) && slice_equal(slice_trim(name), SLICE("model name")))
            model = slice_trim(line);
    }
    char memory[UNITS_TEXT_MAX];
    units_format_size(memory, (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE));
    json_t *machine = json_sprintf("%.*s, %ld cores, %s", SLICE_ARGS(model), sysconf(_SC_NPROCESSORS_ONLN), memory);
    buffer_free(&info);
    return machine;
}

bool results_open(results *r, const options *o, const char *command_line, error *err) {
    char now[UNITS_TEXT_MAX];
    units_format_time(now, clock_wall_ns() / SECOND_NS * SECOND_NS);
    json_t *root =
        json_pack("{si ss so? ss so? sb}", "format", RESULTS_FORMAT, "version", PINTAIL_VERSION, "command",
                  json_string(command_line), "started", now, "machine", describe_machine(), "finished", false);
    *r = (results){.options = o, .root = root};
    if (!root) return error_no_memory(err);
    return save(r, err);
}

void results_free(results *r) { json_decref(r->root); }

json_t *results_row(const results *r, const char *backend, const char *signal) {
    return json_pack("{ss* ss ss}", "backend", backend, "shape", workload_shape_name(r->options->shape), "signal",
                     signal);
}

void results_set(json_t *row, const char *key, double value) {
    if (!isfinite(value)) {
        json_object_set_new(row, key, json_null());
    } else if (fabs(value) < 0x1p53 && value == trunc(value)) {
        json_object_set_new(row, key, json_integer((json_int_t)value));
    } else {
        json_object_set_new(row, key, json_real(value));
    }
}

double results_get(const json_t *row, const char *key) {
    const json_t *value = json_object_get(row, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *results_text(const json_t *row, const char *key) {
    const char *text = json_string_value(json_object_get(row, key));
    return text ? text : "";
}

bool results_add(results *r, const char *table_name, json_t *row, error *err) {
    if (!json_object_get(r->root, table_name)) json_object_set_new(r->root, table_name, json_array());
    if (json_array_append_new(json_object_get(r->root, table_name), row) != 0) return error_no_memory(err);
    return save(r, err);
}

bool results_finish(results *r, const error *failure, error *err) {
    json_object_set_new(r->root, "finished", json_boolean(!failure));
    if (failure) json_object_set_new(r->root, "error", json_string(failure->message));
    return save(r, err);
}

void results_print_json(const results *r, FILE *to) {
    json_dumpf(r->root, to, DUMP_FLAGS);
    fputc('\n', to);
}
