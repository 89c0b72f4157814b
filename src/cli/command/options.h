/* options.h: one table describes a command's settings, and gives its flags, its environment variables, the names in its
 * config file and its help.
 *
 * A flag wins over the environment, that over the file, and that over the default. */
#pragma once

#include <stdio.h>

#include "base/arena.h"

#define OPTIONS_MAX 64

/* Checks the text of a setting, and stores its value in `field`. The text has a NUL after it, and lasts as long as the
 * settings do. An error need not name the setting. */
typedef bool option_parse(slice text, void *field, error *err);

typedef struct {
    const char *name;        /* "memory-limit" is --memory-limit and PINTAIL_MEMORY_LIMIT. */
    const char *placeholder; /* Stands for the value in the help. NULL for a switch, whose bare flag means "true". */
    option_parse *parse;
    size_t offset;        /* Where the field is in the command's settings. */
    const char *fallback; /* The default, or NULL to leave the field as it is. */
    const char *help;
    const char *other_variable; /* A variable that is read when the PINTAIL_ one is not set, or NULL. */
} option;

/* An option named "config" is the path of the config file. */
typedef struct {
    const char *command; /* The command as it is typed, such as "pintail serve". */
    const option *options;
    size_t count;
    /* Takes a line of the config file whose name has a dot, or fails with ERR_NOT_FOUND. May be NULL. */
    bool (*add_dotted)(void *settings, arena *memory, size_t line, slice name, slice value, error *err);
} option_table;

/* Fills the fields of `settings` that the table describes. `arguments` and `environment` each end with NULL, and must
 * outlive `settings`, as must `memory`. */
bool options_parse(const option_table *table, char *const *arguments, char *const *environment, arena *memory,
                   void *settings, error *err);
/* Works as options_parse does, for a command that takes more than flags. `*operands` gets the other arguments, and NULL
 * after them. One may start with a dash if it cannot be a flag, such as "-" or "-service:cart", or if it comes after
 * "--". */
bool options_parse_operands(const option_table *table, char *const *arguments, char *const *environment, arena *memory,
                            void *settings, char *const **operands, error *err);
/* Prints each flag with its help and its default. */
void options_print_help(const option_table *table, FILE *out);

/* Parsers for the usual types of field. */
option_parse option_text;                               /* const char *, which may not be empty. */
option_parse option_switch;                             /* bool */
option_parse option_size, option_positive_size;         /* size_t, in bytes. */
option_parse option_duration, option_positive_duration; /* int64_t, in nanoseconds. */

/* Helps to write a parser for an enum. It sets `*chosen` to the index of the name that the text is, in either case, or
 * fails with a list of the names. */
bool option_choose(slice text, const char *const *names, size_t count, unsigned *chosen, error *err);
