/* options.h: one table describes a command's settings, and gives its flags, its environment variables, the names in its
 * config file and its help.
 *
 * A flag wins over the environment, that over the file, and that over the default. */
#pragma once

#include <stdio.h>

#include "base/arena.h"

#define OPTIONS_MAX 64

/* `text` has a NUL after it, and may be kept. */
typedef bool option_parse(slice text, void *field, error *err);

typedef struct {
    const char *name;        /* "memory-limit" is --memory-limit and PINTAIL_MEMORY_LIMIT. */
    const char *placeholder; /* For the value, in the help. NULL for a switch, whose bare flag means "true". */
    option_parse *parse;
    size_t offset;        /* Of the field, in the command's settings. */
    const char *fallback; /* The default, or NULL to leave the field as it is. */
    const char *help;
    const char *other_variable; /* May be NULL. Read when the PINTAIL_ one is not set. */
} option;

/* An option named "config" is the path of the config file. */
typedef struct {
    const char *command; /* As it is typed: "pintail serve". */
    const option *options;
    size_t count;
    /* Takes a line of the config file whose name has a dot, or fails with ERR_NOT_FOUND. May be NULL. */
    bool (*take_dotted)(void *settings, arena *memory, size_t line, slice name, slice value, error *err);
} option_table;

/* `arguments` and `environment` each end with NULL, and must outlive `settings`, as must `memory`. */
bool options_parse(const option_table *table, char *const *arguments, char *const *environment, arena *memory,
                   void *settings, error *err);
/* The same for a command that takes more than flags. `*operands` gets the other arguments, and NULL after them. One may
 * start with a dash if it cannot be a flag, such as "-" or "-service:cart", or if it comes after "--". */
bool options_parse_operands(const option_table *table, char *const *arguments, char *const *environment, arena *memory,
                            void *settings, char *const **operands, error *err);
void options_print_help(const option_table *table, FILE *out);

/* Of fields of these types: const char *, bool, size_t, size_t, int64_t, int64_t. */
option_parse option_text, option_switch, option_size, option_positive_size, option_duration, option_positive_duration;
/* For an option_parse of one's own: which of the names the text is, in either case. */
bool option_choose(slice text, const char *const *names, size_t count, unsigned *chosen, error *err);
