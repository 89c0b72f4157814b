#include "cli/command/program.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/spelling.h"

static void print_help(const program *p, FILE *out) {
    fprintf(out, "%s\n\nUsage: %s COMMAND [FLAGS]\n\n", p->summary, p->name);
    for (size_t i = 0; i < p->command_count; i++)
        fprintf(out, "  %-12s%s\n", p->commands[i]->name, p->commands[i]->summary);
    fputs("\n  --help      Show this, or after a command, its flags\n"
          "  --version   Show the version\n",
          out);
}

static bool has_argument(char *const *arguments, const char *wanted) {
    while (*arguments && strcmp(*arguments, wanted) != 0) arguments++;
    return *arguments != NULL;
}

static const command *find_command(const program *p, const char *name, error *err) {
    spelling guess = {.typed = slice_of(name)};
    for (size_t i = 0; i < p->command_count; i++) {
        if (strcmp(name, p->commands[i]->name) == 0) return p->commands[i];
        spelling_consider(&guess, p->commands[i]->name);
    }
    spelling_consider(&guess, "--help");
    spelling_consider(&guess, "--version");
    if (guess.nearest) {
        error_set(err, ERR_INVALID, "unknown command '%.80s'; did you mean %s?", name, guess.nearest);
    } else if (name[0] == '-') {
        error_set(err, ERR_INVALID, "'%.80s' is not a command; flags go after one, as in: %s serve %.80s", name,
                  p->name, name);
    } else {
        error_set(err, ERR_INVALID, "unknown command '%.80s'; see %s --help", name, p->name);
    }
    return NULL;
}

static int run(const program *p, char *const *arguments, error *err) {
    if (has_argument(arguments, "--version")) {
        printf("%s " PINTAIL_VERSION "\n", p->name);
        return EXIT_SUCCESS;
    }
    bool wants_help = has_argument(arguments, "--help") || has_argument(arguments, "-h");
    if (strcmp(arguments[0], "help") == 0) {
        wants_help = true;
        arguments++;
    }
    if (!arguments[0] || (wants_help && arguments[0][0] == '-')) {
        print_help(p, stdout);
        return EXIT_SUCCESS;
    }
    const command *chosen = find_command(p, arguments[0], err);
    if (!chosen) return EXIT_USAGE;
    if (!wants_help) return chosen->run(arguments + 1, err);
    chosen->print_help();
    return EXIT_SUCCESS;
}

int program_run(const program *p, int argc, char **argv) {
    if (argc < 2) {
        print_help(p, stderr);
        return EXIT_USAGE;
    }
    error err;
    int status = run(p, argv + 1, &err);
    if (status != EXIT_SUCCESS) fprintf(stderr, "%s: %s\n", p->name, err.message);
    return status;
}
