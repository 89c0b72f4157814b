#include "cli/backup/backup_command.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/backup/backup.h"
#include "cli/client/remote.h"
#include "cli/command/terminal.h"
#include "server/data_lock.h"

#define SHOW_EVERY_NS (200 * MILLISECOND_NS)

typedef struct {
    client_config server;
    backup_options options;
    const char *data_dir;
    bool apply_retention;
} settings;

static const option backup_list[] = {
    {"url", "URL", option_text, offsetof(settings, server.url), .fallback = "http://127.0.0.1:4318",
     .help = "The server's address. Also PINTAIL_URL."},
    {"token", "TOKEN", option_text, offsetof(settings, server.token),
     .help = "An admin's, once the server has one. Also PINTAIL_TOKEN, which other users cannot see."},
    {"verify", .parse = option_switch, .offset = offsetof(settings, options.verify),
     .help = "Read the files that DIR has already, and copy again any that are damaged."},
    {"replace", .parse = option_switch, .offset = offsetof(settings, options.replace),
     .help = "Replace the backup in DIR even if it is of another data folder."},
};
static const option_table backup_flags = {
    .command = "pintail backup", .options = backup_list, .count = COUNT(backup_list)};

static const option restore_list[] = {
    {"data", "DIR", option_text, offsetof(settings, data_dir), .fallback = "./data",
     .help = "The new data folder. Also PINTAIL_DATA."},
    {"apply-retention", .parse = option_switch, .offset = offsetof(settings, apply_retention),
     .help =
         "Let the server delete at once what is past its --retention or --disk-limit. Otherwise it waits to be told."},
};
static const option_table restore_flags = {
    .command = "pintail restore", .options = restore_list, .count = COUNT(restore_list)};

static void print_backup_help(void) {
    puts(
        "Usage: pintail backup DIR [FLAGS]\n\n"
        "Copies all of a running server's data and settings, as they are at one moment, into the folder DIR.\n"
        "If that has a backup already, only what is new is copied, and the new backup replaces it once it is whole.\n");
    options_print_help(&backup_flags, stdout);
}

static void print_restore_help(void) {
    puts(
        "Usage: pintail restore DIR [FLAGS]\n\n"
        "Makes a data folder from the backup in DIR, and verifies every byte. The data folder must be new or empty.\n");
    options_print_help(&restore_flags, stdout);
}

typedef struct {
    backup_progress progress;
    int64_t shown_ns; /* When the line was last written, or 0. */
} progress_line;

static void show(backup_progress *self) {
    progress_line *p = CONTAINER_OF(self, progress_line, progress);
    if (clock_steady_ns() - p->shown_ns < SHOW_EVERY_NS || !isatty(STDERR_FILENO)) return;
    p->shown_ns = clock_steady_ns();
    char done[UNITS_TEXT_MAX], all[UNITS_TEXT_MAX];
    fprintf(stderr, "\r%s of %s\033[K", units_format_size(done, self->copied_bytes),
            units_format_size(all, self->bytes));
}

static void end_progress(const progress_line *p) {
    if (p->shown_ns) fputs(TERMINAL_CLEAR_LINE, stderr);
}

static bool has_one_folder(char *const *operands, const option_table *table, error *err) {
    if (operands[0] && operands[0][0] && !operands[1]) return true;
    return error_fail(err, ERR_INVALID, "give the backup's folder, and only that, as in: %s /backups/pintail",
                      table->command);
}

static bool back_up(settings *s, const char *dir, error *err) {
    client *server = NULL;
    archive into;
    progress_line p = {.progress.show = show};
    s->server.stop = remote_catch_interrupts();
    bool ok = archive_open_to_write(&into, dir, err) && client_open(&s->server, &server, err) &&
              backup_take(server, &into, s->options, &p.progress, err);
    end_progress(&p);
    char all[UNITS_TEXT_MAX], copied[UNITS_TEXT_MAX];
    if (ok) {
        printf("%s holds the backup of %s: %zu files, %s. Copied %zu files, %s.\n", dir, archive_time(&into),
               p.progress.total_files, units_format_size(all, p.progress.total_bytes), p.progress.copied_files,
               units_format_size(copied, p.progress.copied_bytes));
    }
    client_close(server);
    archive_close(&into);
    return ok;
}

static bool restore(const settings *s, const char *dir, error *err) {
    const char *data_dir = s->data_dir;
    archive from;
    progress_line p = {.progress.show = show};
    int lock_fd = -1;
    bool ok = archive_open_to_read(&from, dir, err) && data_lock_begin_restore(data_dir, &lock_fd, err) &&
              backup_restore(&from, data_dir, &p.progress, err) && data_lock_end_restore(data_dir, err);
    if (ok && s->apply_retention) ok = data_lock_forget_restore(data_dir, err);
    end_progress(&p);
    char size[UNITS_TEXT_MAX];
    if (ok) {
        printf("Restored the backup of %s into %s: %zu files, %s.\n", archive_time(&from), data_dir, p.progress.files,
               units_format_size(size, p.progress.bytes));
    }
    if (ok && !s->apply_retention) {
        puts("If any of it is past the server's --retention or --disk-limit, the server deletes nothing until you "
             "press\n"
             "\"Apply retention\" on its Status page.");
    }
    if (lock_fd >= 0) close(lock_fd);
    archive_close(&from);
    return ok;
}

static int run_backup(char *const *arguments, error *err) {
    arena memory = {0};
    settings s = {0};
    char *const *operands;
    int status = EXIT_USAGE;
    if (remote_parse(&backup_flags, arguments, &memory, &s, &operands, err) &&
        has_one_folder(operands, &backup_flags, err))
        status = back_up(&s, operands[0], err) ? EXIT_SUCCESS : EXIT_FAILURE;
    arena_free(&memory);
    return status;
}

static int run_restore(char *const *arguments, error *err) {
    arena memory = {0};
    settings s = {0};
    char *const *operands;
    int status = EXIT_USAGE;
    if (options_parse_operands(&restore_flags, arguments, environ, &memory, &s, &operands, err) &&
        has_one_folder(operands, &restore_flags, err))
        status = restore(&s, operands[0], err) ? EXIT_SUCCESS : EXIT_FAILURE;
    arena_free(&memory);
    return status;
}

const command backup_command = {
    .name = "backup",
    .summary = "Copy a running server's data and settings",
    .print_help = print_backup_help,
    .run = run_backup,
};
const command restore_command = {
    .name = "restore",
    .summary = "Make a data folder from a backup",
    .print_help = print_restore_help,
    .run = run_restore,
};
