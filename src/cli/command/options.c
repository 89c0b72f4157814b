#include "cli/command/options.h"

#include <assert.h>

#include "base/spelling.h"
#include "base/units.h"
#include "cli/command/config_file.h"

#define NAME_MAX_BYTES 64
#define VARIABLE_PREFIX "PINTAIL_"
#define HELP_COLUMN 32
#define HELP_WIDTH 100
/* Keeps sums of a duration and a clock's reading far from overflow. */
#define DURATION_MAX_YEARS 100

typedef enum { FROM_DEFAULT, FROM_FILE, FROM_ENVIRONMENT, FROM_FLAG } source;

/* The text that an option will be given, and where that is from. */
typedef struct {
    const char *text; /* NULL if no source has given any. */
    source source;
    const char *variable; /* The whole "NAME=text", if it is from the environment. */
    size_t line;          /* The line of the config file that names this option, or 0. */
} choice;

typedef struct {
    const option_table *table;
    arena *memory;
    void *settings;
    const char *config_path;
    choice choices[OPTIONS_MAX];
} parser;

static const option *find(const option_table *table, slice name) {
    for (size_t i = 0; i < table->count; i++) {
        if (slice_equal(name, slice_of(table->options[i].name))) return &table->options[i];
    }
    return NULL;
}

static choice *choice_of(parser *p, const option *o) { return &p->choices[o - p->table->options]; }

static bool fail_unknown(const option_table *table, const char *kind, slice typed, slice name, const char *dashes,
                         error *err) {
    spelling guess = {.typed = name};
    for (size_t i = 0; i < table->count; i++) spelling_consider(&guess, table->options[i].name);
    typed = slice_head(typed, NAME_MAX_BYTES);
    if (guess.nearest)
        return error_fail(err, ERR_INVALID, "unknown %s '%.*s'; did you mean %s%s?", kind, SLICE_ARGS(typed), dashes,
                          guess.nearest);
    return error_fail(err, ERR_INVALID, "unknown %s '%.*s'; see %s --help", kind, SLICE_ARGS(typed), table->command);
}

/* Flags */

static bool read_flag(parser *p, char *const **arguments, error *err) {
    const char *argument = *(*arguments)++;
    const char *equals = strchr(argument, '=');
    if (argument[0] != '-')
        return error_fail(err, ERR_INVALID, "unexpected argument '%.80s'; see %s --help", argument, p->table->command);
    slice typed = {argument, strcspn(argument, "=")};
    slice name = slice_tail(typed, strspn(argument, "-"));
    const option *o = typed.len - name.len == 2 ? find(p->table, name) : NULL;
    if (!o) return fail_unknown(p->table, "flag", typed, name, "--", err);

    const char *text = equals ? equals + 1 : "true";
    if (!equals && o->placeholder) {
        text = *(*arguments)++;
        if (!text || slice_starts_with(slice_of(text), SLICE("--")))
            return error_fail(err, ERR_INVALID, "--%s needs a value: --%s %s", o->name, o->name, o->placeholder);
    }
    *choice_of(p, o) = (choice){.text = text, .source = FROM_FLAG};
    return true;
}

/* Returns whether an argument cannot be a flag. A term of a filter such as -service:cart starts with a dash too. */
static bool is_operand(const char *argument) {
    char after_name = argument[strcspn(argument, "=:\"*( ")];
    return argument[0] != '-' || argument[1] == '\0' || (after_name != '\0' && after_name != '=');
}

static bool read_arguments(parser *p, char *const *arguments, char *const **operands, error *err) {
    size_t count = 0;
    while (arguments[count]) count++;
    char **found = NULL;
    if (operands) {
        found = ARENA_ARRAY(p->memory, char *, count + 1);
        if (!found) return error_no_memory(err);
        *operands = found;
    }
    for (bool flags_ended = false; *arguments;) {
        if (found && !flags_ended && strcmp(*arguments, "--") == 0) {
            flags_ended = true;
            arguments++;
        } else if (found && (flags_ended || is_operand(*arguments))) {
            *found++ = *arguments++;
        } else if (!read_flag(p, &arguments, err)) {
            return false;
        }
    }
    return true;
}

/* The environment */

static void take_variable(choice *c, char *const *environment, const char *name) {
    size_t length = strlen(name);
    for (; !c->text && *environment; environment++) {
        const char *entry = *environment;
        /* Compose files and unit files pass on a variable that is not set as an empty one. */
        if (strncmp(entry, name, length) == 0 && entry[length] == '=' && entry[length + 1])
            *c = (choice){.text = entry + length + 1, .source = FROM_ENVIRONMENT, .variable = entry};
    }
}

static void read_environment(parser *p, const option *o, char *const *environment) {
    char name[sizeof VARIABLE_PREFIX + NAME_MAX_BYTES];
    snprintf(name, sizeof name, VARIABLE_PREFIX "%s", o->name);
    for (char *c = name; *c; c++) {
        if (ascii_is_lower(*c)) *c = (char)(*c - 'a' + 'A');
        if (*c == '-') *c = '_';
    }
    take_variable(choice_of(p, o), environment, name);
    if (o->other_variable) take_variable(choice_of(p, o), environment, o->other_variable);
}

/* The config file */

/* A name may be written as the flag or the variable is. */
static slice plain_name(slice typed, char text[static NAME_MAX_BYTES]) {
    slice name = {text, MIN(typed.len, NAME_MAX_BYTES)};
    for (size_t i = 0; i < name.len; i++) text[i] = typed.ptr[i] == '_' ? '-' : ascii_lower(typed.ptr[i]);
    if (slice_starts_with(name, SLICE("--"))) return slice_tail(name, 2);
    return slice_starts_with(name, SLICE("pintail-")) ? slice_tail(name, strlen(VARIABLE_PREFIX)) : name;
}

static bool read_setting(void *context, size_t line, slice typed, slice value, error *err) {
    parser *p = context;
    if (p->table->add_dotted && slice_contains(typed, SLICE("."))) {
        if (p->table->add_dotted(p->settings, p->memory, line, typed, value, err)) return true;
        if (err->kind != ERR_NOT_FOUND) return false;
    }
    char scratch[NAME_MAX_BYTES];
    slice name = plain_name(typed, scratch);
    const option *o = find(p->table, name);
    if (!o) return fail_unknown(p->table, "setting", typed, name, "", err);
    if (slice_equal(name, SLICE("config"))) return error_fail(err, ERR_INVALID, "a config file cannot name another");
    choice *c = choice_of(p, o);
    if (c->line) return error_fail(err, ERR_INVALID, "%s is already set on line %zu", o->name, c->line);
    c->line = line;
    if (c->text) return true;

    char *text = arena_calloc(p->memory, value.len + 1, 1);
    if (!text) return error_no_memory(err);
    memcpy(text, value.ptr, value.len);
    c->text = text;
    c->source = FROM_FILE;
    return true;
}

static bool read_file(parser *p, error *err) {
    const option *o = find(p->table, SLICE("config"));
    p->config_path = o ? choice_of(p, o)->text : NULL;
    if (!p->config_path) return true;
    return config_file_read(p->config_path, read_setting, p, err);
}

static bool apply(parser *p, const option *o, void *settings, error *err) {
    const choice *c = choice_of(p, o);
    const char *text = c->text ? c->text : o->fallback;
    if (!text) return true;
    if (o->parse(slice_of(text), (char *)settings + o->offset, err)) return true;
    if (c->source == FROM_FILE) return error_wrap(err, "%s:%zu: %s", p->config_path, c->line, o->name);
    if (c->source == FROM_ENVIRONMENT) return error_wrap(err, "%.*s", (int)strcspn(c->variable, "="), c->variable);
    return error_wrap(err, "--%s", o->name);
}

bool options_parse(const option_table *table, char *const *arguments, char *const *environment, arena *memory,
                   void *settings, error *err) {
    return options_parse_operands(table, arguments, environment, memory, settings, NULL, err);
}

bool options_parse_operands(const option_table *table, char *const *arguments, char *const *environment, arena *memory,
                            void *settings, char *const **operands, error *err) {
    assert(table->count <= OPTIONS_MAX);
    parser p = {.table = table, .memory = memory, .settings = settings};
    if (!read_arguments(&p, arguments, operands, err)) return false;
    for (size_t i = 0; i < table->count; i++) read_environment(&p, &table->options[i], environment);
    if (!read_file(&p, err)) return false;
    for (size_t i = 0; i < table->count; i++) {
        if (!apply(&p, &table->options[i], settings, err)) return false;
    }
    return true;
}

/* Help */

/* Continues a line that has reached `column`, and returns the new one. */
static int print_wrapped(FILE *out, int column, const char *text) {
    for (slice rest = slice_of(text), word; slice_next(&rest, ' ', &word);) {
        if (column + 1 + (int)word.len > HELP_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", MAX(HELP_COLUMN - column, 1), "", SLICE_ARGS(word));
    }
    return column;
}

void options_print_help(const option_table *table, FILE *out) {
    for (const option *o = table->options; o < table->options + table->count; o++) {
        char note[2 * NAME_MAX_BYTES];
        int column = fprintf(out, "  --%s %s", o->name, o->placeholder ? o->placeholder : "");
        column = print_wrapped(out, column, o->help);
        if (o->other_variable) {
            snprintf(note, sizeof note, "Also read from %s.", o->other_variable);
            column = print_wrapped(out, column, note);
        }
        if (o->fallback) {
            snprintf(note, sizeof note, "[%s]", o->fallback);
            print_wrapped(out, column, note);
        }
        fputc('\n', out);
    }
}

/* Values */

bool option_text(slice text, void *field, error *err) {
    *(const char **)field = text.ptr;
    if (text.len == 0) return error_fail(err, ERR_INVALID, "the value is empty");
    return true;
}

bool option_switch(slice text, void *field, error *err) {
    static const struct {
        const char *on, *off;
    } words[] = {{"true", "false"}, {"yes", "no"}, {"on", "off"}, {"1", "0"}};
    for (size_t i = 0; i < COUNT(words); i++) {
        bool is_on = slice_equal_nocase(text, slice_of(words[i].on));
        if (!is_on && !slice_equal_nocase(text, slice_of(words[i].off))) continue;
        *(bool *)field = is_on;
        return true;
    }
    return error_fail(err, ERR_INVALID, "'%.80s' is neither true nor false", text.ptr);
}

bool option_choose(slice text, const char *const *names, size_t count, unsigned *chosen, error *err) {
    for (*chosen = 0; *chosen < count; ++*chosen) {
        if (slice_equal_nocase(text, slice_of(names[*chosen]))) return true;
    }
    buffer listed = {0};
    for (size_t i = 0; i < count; i++) {
        if (i > 0) buffer_text(&listed, i + 1 < count ? ", " : " and ");
        buffer_text(&listed, names[i]);
    }
    error_set(err, ERR_INVALID, "'%.*s' is not one of %.*s", SLICE_ARGS(slice_head(text, NAME_MAX_BYTES)),
              SLICE_ARGS(buffer_slice(&listed)));
    buffer_free(&listed);
    return false;
}

bool option_size(slice text, void *field, error *err) { return units_parse_size(text, field, err); }

bool option_positive_size(slice text, void *field, error *err) {
    if (!option_size(text, field, err)) return false;
    if (*(size_t *)field == 0) return error_fail(err, ERR_INVALID, "must be more than 0");
    return true;
}

bool option_duration(slice text, void *field, error *err) {
    if (!units_parse_duration(text, field, err)) return false;
    if (*(int64_t *)field > DAY_NS * 366 * DURATION_MAX_YEARS)
        return error_fail(err, ERR_INVALID, "must be at most %d years", DURATION_MAX_YEARS);
    return true;
}

bool option_positive_duration(slice text, void *field, error *err) {
    if (!option_duration(text, field, err)) return false;
    if (*(int64_t *)field == 0) return error_fail(err, ERR_INVALID, "must be more than 0");
    return true;
}
