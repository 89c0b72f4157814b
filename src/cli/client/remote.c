#include "cli/client/remote.h"

#include <unistd.h>

bool remote_parse(const option_table *table, char *const *arguments, arena *memory, void *settings,
                  char *const **operands, error *err) {
    static const slice wanted[] = {SLICE_INIT("PINTAIL_URL="), SLICE_INIT("PINTAIL_TOKEN="),
                                   SLICE_INIT("PINTAIL_PROJECT="), SLICE_INIT("PINTAIL_NEW_URL="),
                                   SLICE_INIT("PINTAIL_NEW_TOKEN=")};
    char *environment[COUNT(wanted) + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT(wanted); i++) {
        char **entry = environ;
        while (*entry && !slice_starts_with(slice_of(*entry), wanted[i])) entry++;
        if (*entry) environment[count++] = *entry;
    }
    return options_parse_operands(table, arguments, environment, memory, settings, operands, err);
}

bool remote_parse_with_filter(const option_table *table, char *const *arguments, arena *memory, void *settings,
                              const char **filter, error *err) {
    char *const *terms;
    if (!remote_parse(table, arguments, memory, settings, &terms, err)) return false;
    buffer joined = {0};
    for (; *terms; terms++) buffer_printf(&joined, "%s%s", *terms, terms[1] ? " " : "");
    *filter = buffer_c_string(&joined) ? arena_dup(memory, joined.data, joined.len + 1) : NULL;
    buffer_free(&joined);
    if (!*filter) return error_no_memory(err);
    return true;
}

bool remote_parse_time(slice text, void *field, error *err) {
    int64_t time_ns;
    if (!units_parse_time(text, clock_wall_ns(), &time_ns, err)) return false;
    units_format_time(((remote_time *)field)->text, time_ns);
    return true;
}

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number) { interrupted = number; }

const volatile sig_atomic_t *remote_catch_interrupts(void) {
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    return &interrupted;
}
