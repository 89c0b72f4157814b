#include "server/clock_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/logger.h"
#include "base/mutex.h"
#include "base/trusted_clock.h"
#include "catalog/catalog.h"

#define FILE_NAME "clock.json"
#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
/* A power cut leaves a gap of up to this much more than it lasts. */
#define SAVE_EVERY_NS HOUR_NS
/* No sum of the file's numbers overflows below this bound. As a time, it is in the year 2116. */
#define NUMBER_MAX (INT64_MAX / 2)

struct clock_file {
    const char *dir;
    char boot_id[40]; /* Empty if the kernel does not say. */
    pthread_t saver;
    bool started;
    mutex lock; /* Guards the file and `closing`. */
    pthread_cond_t wake;
    bool closing;
};

static void read_boot_id(clock_file *f) {
    buffer id = {0};
    if (fs_read_file(BOOT_ID_PATH, KIB, &id, &(error){0}))
        snprintf(f->boot_id, sizeof f->boot_id, "%.*s", SLICE_ARGS(slice_trim(buffer_slice(&id))));
    buffer_free(&id);
}

static bool is_within(json_int_t number, int64_t least) { return number >= least && number <= NUMBER_MAX; }

static bool parse(const clock_file *f, slice text, measured_time *out, error *err) {
    json_t *saved = json_loadb(text.ptr, text.len, 0, NULL);
    json_int_t time_ns, uptime_ns, gap_ns, lasted_ns;
    const char *boot_id;
    bool ok = json_unpack(saved, "{s:I,s:s,s:I,s:I,s:I}", "time_ns", &time_ns, "boot_id", &boot_id, "uptime_ns",
                          &uptime_ns, "gap_ns", &gap_ns, "lasted_ns", &lasted_ns) == 0 &&
              is_within(time_ns, 0) && is_within(uptime_ns, 0) && is_within(gap_ns, -NUMBER_MAX) &&
              is_within(lasted_ns, 0);
    if (ok) {
        /* Nothing has measured the time from the last save to a reboot, nor that until the machine was up again. */
        bool same_boot = f->boot_id[0] && strcmp(boot_id, f->boot_id) == 0;
        *out = (measured_time){.time_ns = time_ns,
                               .uptime_ns = same_boot ? uptime_ns : clock_uptime_ns(),
                               .gap_ns = gap_ns,
                               .lasted_ns = lasted_ns};
    }
    json_decref(saved);
    if (!ok) return error_fail(err, ERR_CORRUPT, FILE_NAME " is damaged");
    return true;
}

static bool load(const clock_file *f, measured_time *out, error *err) {
    fs_path path;
    buffer text = {0};
    bool ok =
        fs_read_file(fs_join(&path, f->dir, FILE_NAME), KIB, &text, err) && parse(f, buffer_slice(&text), out, err);
    buffer_free(&text);
    return ok;
}

typedef struct {
    const char *dir;
    bool enters_folders;
    int64_t latest_ns;
} write_search;

static bool find_latest_write(void *context, const char *name, error *err) {
    write_search *search = context;
    fs_path path;
    struct stat status;
    if (strcmp(name, "lock") == 0 || stat(fs_join(&path, search->dir, "%s", name), &status) != 0) return true;
    search->latest_ns = MAX(search->latest_ns, CLAMP(status.st_mtime, 0, NUMBER_MAX / SECOND_NS) * SECOND_NS);
    if (S_ISDIR(status.st_mode) && search->enters_folders) {
        write_search inner = {.dir = path.text, .latest_ns = search->latest_ns};
        if (fs_list(inner.dir, find_latest_write, &inner, err)) search->latest_ns = inner.latest_ns;
    }
    return true;
}

/* Returns the latest time that a folder without the file is known to have seen. A new folder has nothing to lose, and
 * so goes by the wall clock. */
static int64_t last_write_ns(const char *dir) {
    fs_path path;
    write_search search = {.dir = dir, .enters_folders = true};
    if (access(fs_join(&path, dir, CATALOG_DIR), F_OK) != 0 || !fs_list(dir, find_latest_write, &search, &(error){0}))
        return clock_wall_ns();
    return search.latest_ns;
}

static void save(const clock_file *f) {
    assert(mutex_is_held(&f->lock));
    measured_time now = trusted_clock_measure();
    buffer text = {0};
    buffer_printf(&text,
                  "{\"time_ns\":%" PRId64 ",\"boot_id\":\"%s\",\"uptime_ns\":%" PRId64 ",\"gap_ns\":%" PRId64
                  ",\"lasted_ns\":%" PRId64 "}\n",
                  now.time_ns, f->boot_id, now.uptime_ns, now.gap_ns, now.lasted_ns);
    error err;
    if (!buffer_ok(&text, &err) || !fs_replace_file(fs_posix(), f->dir, FILE_NAME, buffer_slice(&text), &err))
        log_warn("%s; after a reboot, retention may be late", err.message);
    buffer_free(&text);
}

void clock_file_save(clock_file *f) {
    mutex_lock(&f->lock);
    save(f);
    mutex_unlock(&f->lock);
}

static void *save_periodically(void *context) {
    clock_file *f = context;
    mutex_lock(&f->lock);
    while (!f->closing) {
        if (!mutex_wait_until(&f->lock, &f->wake, clock_steady_ns() + SAVE_EVERY_NS)) save(f);
    }
    mutex_unlock(&f->lock);
    return NULL;
}

bool clock_file_open(const char *dir, clock_file **out, error *err) {
    clock_file *f = malloc(sizeof *f);
    if (!f) return error_no_memory(err);
    *f = (clock_file){.dir = dir, .lock = MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    read_boot_id(f);
    measured_time start;
    error unread;
    if (!load(f, &start, &unread)) {
        if (unread.kind != ERR_NOT_FOUND) log_warn("%s; retention goes on from the last write", unread.message);
        start = (measured_time){.time_ns = last_write_ns(dir), .uptime_ns = clock_uptime_ns()};
    }
    trusted_clock_set(start);
    *out = f;
    return true;
}

bool clock_file_start(clock_file *f, error *err) {
    clock_file_save(f);
    int cause = pthread_create(&f->saver, NULL, save_periodically, f);
    if (cause != 0) return error_fail(err, ERR_IO, "cannot start a thread: %s", strerror(cause));
    f->started = true;
    return true;
}

static void stop_saving(clock_file *f) {
    mutex_lock(&f->lock);
    f->closing = true;
    save(f);
    pthread_cond_signal(&f->wake);
    mutex_unlock(&f->lock);
    pthread_join(f->saver, NULL);
}

void clock_file_close(clock_file *f) {
    if (f && f->started) stop_saving(f);
    free(f);
}
