#include "cli/user_command.h"

#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "accounts/control.h"
#include "accounts/members.h"
#include "accounts/users.h"
#include "cli/command/terminal.h"
#include "cli/serve/serve_options.h"
#include "server/data_lock.h"

typedef struct {
    const char *name, *operands;
    size_t operand_count;
    bool takes_password;
    const char *help;
} action;

static const action actions[] = {
    {"list", "", .help = "Show the users and their roles"},
    {"add", "EMAIL ROLE", .operand_count = 2, .takes_password = true,
     .help = "Add an admin, editor or viewer, with all projects"},
    {"reset-password", "EMAIL", .operand_count = 1, .takes_password = true,
     .help = "Set a new password, and end the user's logins"},
    {"remove", "EMAIL", .operand_count = 1, .help = "Remove a user, with their logins and API tokens"},
};

static void print_help(void) {
    puts("Usage: pintail user ACTION [--data DIR] [--config FILE]\n\n"
         "Manages users on the server's own machine, whether the server is running or not.\n");
    for (const action *a = actions; a < actions + COUNT(actions); a++)
        printf("  %s %-*s%s\n", a->name, 24 - (int)strlen(a->name), a->operands, a->help);
    puts("\nA password is asked for, or read as one line from standard input. The data folder is found as\n"
         "`pintail serve` finds it: by --data, PINTAIL_DATA or the config file, or else it is ./data.");
}

/* The password */

typedef struct {
    char text[PASSWORD_MAX_BYTES + sizeof "\xEF\xBB\xBF\r\n"];
} line;

static slice read_line(line *into) {
    if (!fgets(into->text, sizeof into->text, stdin)) return SLICE("");
    slice text = {into->text, strcspn(into->text, "\r\n")};
    return slice_starts_with(text, SLICE("\xEF\xBB\xBF")) ? slice_tail(text, 3) : text;
}

static struct termios usual_terminal;

static void restore_terminal(int number) {
    tcsetattr(STDIN_FILENO, TCSANOW, &usual_terminal);
    signal(number, SIG_DFL);
    raise(number);
}

static slice ask_without_echo(const char *prompt, line *into) {
    struct termios silent = usual_terminal;
    silent.c_lflag = (silent.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    signal(SIGINT, restore_terminal);
    tcsetattr(STDIN_FILENO, TCSANOW, &silent);
    fputs(prompt, stderr);
    slice text = read_line(into);
    tcsetattr(STDIN_FILENO, TCSANOW, &usual_terminal);
    return text;
}

static bool read_password(json_t *request, error *err) {
    line first, second;
    bool is_terminal = tcgetattr(STDIN_FILENO, &usual_terminal) == 0;
    slice password = is_terminal ? ask_without_echo("New password: ", &first) : read_line(&first);
    if (!password_validate(password, err)) return false;
    if (is_terminal && !slice_equal(password, ask_without_echo("The same again: ", &second)))
        return error_fail(err, ERR_INVALID, "the two passwords differ");
    if (json_object_set_new(request, "password", json_stringn(password.ptr, password.len)) != 0)
        return error_no_memory(err);
    return true;
}

/* The command line */

static const action *find_action(char *const *operands, error *err) {
    size_t count = 0;
    while (operands[count]) count++;
    for (const action *a = actions; count && a < actions + COUNT(actions); a++) {
        if (strcmp(operands[0], a->name) != 0) continue;
        if (count == 1 + a->operand_count) return a;
        error_set(err, ERR_INVALID, "usage: pintail user %s %s", a->name, a->operands);
        return NULL;
    }
    error_set(err, ERR_INVALID, "say list, add, reset-password or remove; see pintail user --help");
    return NULL;
}

static bool make_request(const action *a, char *const *operands, json_t **request, error *err) {
    user named;
    const char *email = a->operand_count > 0 ? operands[1] : NULL;
    const char *role = a->operand_count > 1 ? operands[2] : NULL;
    if (email && !user_set_email(&named, slice_of(email), err)) return error_wrap(err, "'%.80s'", email);
    if (role && !role_parse(slice_of(role), &named.role, err)) return error_wrap(err, "the role");
    *request = json_pack("{s:s,s:s*,s:s*}", "action", a->name, "email", email, "role", role);
    if (!*request) return error_no_memory(err);
    return true;
}

/* The folder */

/* Checks the data folder. Only `add` may start a new one. Under sudo the process becomes the owner of the folder, since
 * the server could not open root's files. */
static bool enter_folder(const char *dir, const action *a, error *err) {
    fs_path path;
    struct stat found;
    if (strlen(dir) > FS_DIR_MAX) return error_fail(err, ERR_INVALID, "the path of the data folder is too long");
    if (stat(fs_join(&path, dir, "catalog"), &found) != 0) {
        if (errno != ENOENT) return error_errno(err, "run this with sudo, or as the server's user: %s", dir);
        if (strcmp(a->name, "add") != 0)
            return error_fail(err, ERR_NOT_FOUND, "%s holds no users; pass the server's --data or --config", dir);
        fprintf(stderr, "No server has used %s yet. Start it with this --data.\n", dir);
        if (stat(dir, &found) != 0) return true;
    }
    if (geteuid() != 0 || found.st_uid == 0) return true;
    if (setgroups(0, NULL) != 0 || setgid(found.st_gid) != 0 || setuid(found.st_uid) != 0)
        return error_errno(err, "cannot become the owner of %s", dir);
    return true;
}

/* Has the server that holds the folder run the request, or runs it here if there is none. */
static bool run_request(const char *dir, const json_t *request, buffer *out, error *err) {
    int lock_fd;
    if (!data_lock_take(dir, &lock_fd, err)) {
        if (err->kind != ERR_BUSY) return false;
        return control_send(dir, request, out, err);
    }
    accounts_config config = {0};
    accounts *opened = NULL;
    bool ok = catalog_open(fs_posix(), dir, &config.catalog, err) && accounts_open(&config, &opened, err) &&
              control_run(opened, request, out, err);
    accounts_close(opened);
    catalog_close(config.catalog);
    close(lock_fd);
    return ok;
}

static bool run_action(const char *dir, const action *a, json_t *request, error *err) {
    if (!enter_folder(dir, a, err)) return false;
    if (a->takes_password && !read_password(request, err)) return false;
    buffer output = {0}, shown = {0};
    bool ok = run_request(dir, request, &output, err);
    for (slice rest = buffer_slice(&output), text; ok && slice_next(&rest, '\n', &text);) {
        buffer_clear(&shown);
        terminal_put_line(&shown, text);
        printf("%.*s\n", SLICE_ARGS(buffer_slice(&shown)));
    }
    buffer_free(&output);
    buffer_free(&shown);
    return ok;
}

static int run_user(char *const *arguments, error *err) {
    /* The command takes all of the server's settings, so that its config file can be read. */
    option_table table = {.command = "pintail user", .options = serve_options.options, .count = serve_options.count};
    serve_settings settings = {0};
    arena memory = {0};
    char *const *operands;
    json_t *request = NULL;
    int status = EXIT_USAGE;
    if (options_parse_operands(&table, arguments, environ, &memory, &settings, &operands, err)) {
        const action *a = find_action(operands, err);
        if (a && make_request(a, operands, &request, err))
            status = run_action(settings.server.data_dir, a, request, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    json_decref(request);
    arena_free(&memory);
    return status;
}

const command user_command = {
    .name = "user",
    .summary = "Add a user, or reset a lost password",
    .print_help = print_help,
    .run = run_user,
};
