/* remote.h: what the commands that talk to a running server have in common. */
#pragma once

#include "base/units.h"
#include "cli/client/client.h"
#include "cli/command/options.h"

/* The rows of an option table for --url, --token and --project. The settings are a `type`, whose member `field` is a
 * client_config. */
// NOLINTBEGIN(bugprone-macro-parentheses): a member designator can have none.
// clang-format off
#define REMOTE_OPTIONS(type, field)                                                                                    \
    {"url", "URL", option_text, offsetof(type, field.url), .fallback = "http://127.0.0.1:4318",                        \
     .help = "The server's address. Also PINTAIL_URL."},                                                               \
    {"token", "TOKEN", option_text, offsetof(type, field.token),                                                       \
     .help = "Needed once the server has an admin. Also PINTAIL_TOKEN, which other users cannot see."},                \
    {"project", "NAME", option_text, offsetof(type, field.project),                                                    \
     .help = "The project, unless it is the default one or the token's own. Also PINTAIL_PROJECT."}
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

/* Works as options_parse_operands does, but reads only the variables for --url, --token, --project, --new-url and
 * --new-token. A flag such as --format means something else to each command. */
bool remote_parse(const option_table *table, char *const *arguments, arena *memory, void *settings,
                  char *const **operands, error *err);

/* Works as remote_parse does, for a command whose operands are the terms of a filter. They are joined by spaces, in
 * `memory`. */
bool remote_parse_with_filter(const option_table *table, char *const *arguments, arena *memory, void *settings,
                              const char **filter, error *err);

/* A time as the API takes it, but with "now" fixed, so that it is the same in each of a command's requests. */
typedef struct {
    char text[UNITS_TEXT_MAX];
} remote_time;

/* Parses a flag into a remote_time. */
option_parse remote_parse_time;
static inline bool remote_time_is_given(const remote_time *t) { return t->text[0] != '\0'; }
/* These return the parameters `from` and `to`. Unlike the API, a command looks at all time unless it is told otherwise.
 */
static inline const char *remote_from(const remote_time *t) { return remote_time_is_given(t) ? t->text : "0"; }
static inline const char *remote_to(const remote_time *t) { return remote_time_is_given(t) ? t->text : "9999999999"; }

/* From now on the first SIGINT or SIGTERM only sets the flag that is returned, and the second ends the process. */
const volatile sig_atomic_t *remote_catch_interrupts(void);
