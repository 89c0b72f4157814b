#include "stored.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logger.h"
#include "fuzz.h"

static fs_path folder;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void) { nftw(folder.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

const char *stored_start(void) {
    const char *parent = getenv("TMPDIR");
    fs_join(&folder, parent && *parent ? parent : "/tmp", "pintail-fuzz-XXXXXX");
    require(mkdtemp(folder.text) && atexit(remove_folder) == 0, "cannot create %s", folder.text);
    logger_silence();
    return folder.text;
}

static bool skip_sync(fs *self, int fd, error *err) {
    (void)self, (void)fd, (void)err;
    return true;
}

static bool skip_sync_path(fs *self, const char *path, error *err) {
    (void)self, (void)path, (void)err;
    return true;
}

fs *stored_disk(void) {
    static fs disk;
    disk = *fs_posix();
    disk.sync = skip_sync;
    disk.sync_path = disk.sync_dir = skip_sync_path;
    return &disk;
}

/* A new file each time, since some file systems flush one that is truncated and written again. */
void stored_write(const char *path, slice contents) {
    error err;
    remove(path);
    require_ok(fs_write_file(stored_disk(), path, contents, &err), &err);
}

void stored_add_seed(char **argv, slice input) {
    for (argv++; *argv && **argv == '-';) argv++;
    struct stat status;
    if (!*argv || stat(*argv, &status) != 0 || !S_ISDIR(status.st_mode)) return;
    fs_path path;
    stored_write(fs_join(&path, *argv, "seed-%016" PRIx64, hash_bytes(input)), input);
}

#define TEXT(key, text) "{\"key\":\"" key "\",\"value\":{\"stringValue\":\"" text "\"}}"
#define THROWN TEXT("exception.type", "KeyError") "," TEXT("exception.message", "no such key")

/* Most are in two bursts, so that several resolutions are worth keeping. */
static int64_t time_of(size_t i, size_t count) {
    int64_t within_ns = (int64_t)(i % 10 ? i % 7 * SECOND_NS : i * MINUTE_NS / count * 50);
    return SAMPLE_START_NS + (i < count / 2 ? 0 : 2 * HOUR_NS) + within_ns + (int64_t)i;
}

static void put_span(buffer *out, size_t i, int64_t time_ns) {
    buffer_printf(
        out,
        "{\"traceId\":\"%032zx\",\"spanId\":\"%016zx\",\"name\":\"GET /%zu\",\"kind\":%zu,"
        "\"startTimeUnixNano\":%" PRId64 ",\"endTimeUnixNano\":%" PRId64 ",\"attributes\":[" TEXT("user", "ada") "]%s}",
        i + 1, i + 1, i % 2, 2 + i % 2, time_ns, time_ns + (int64_t)(i % 5) * 300 * MILLISECOND_NS,
        i % 100 ? "" : ",\"status\":{\"code\":2},\"events\":[{\"name\":\"exception\",\"attributes\":[" THROWN "]}]");
}

static void put_log(buffer *out, size_t i, int64_t time_ns) {
    buffer_printf(out,
                  "{\"timeUnixNano\":%" PRId64 ",\"severityNumber\":%zu,\"body\":{\"stringValue\":\"timeout %zu\"},"
                  "\"attributes\":[%s]}",
                  time_ns, 9 + i % 2 * 8, i % 3, i % 100 ? TEXT("user", "ada") : THROWN);
}

static void put_metrics(buffer *out, size_t i, int64_t time_ns) {
    static const char *const kinds[] = {"\"gauge\":{", "\"sum\":{\"aggregationTemporality\":2,\"isMonotonic\":true,",
                                        "\"histogram\":{\"aggregationTemporality\":1,",
                                        "\"exponentialHistogram\":{\"aggregationTemporality\":2,"};
    int64_t seconds = (time_ns - SAMPLE_START_NS) / SECOND_NS;
    for (size_t k = 0; k < COUNT(kinds); k++) {
        buffer_printf(out,
                      "%s{\"name\":\"m\",%s\"dataPoints\":[{\"timeUnixNano\":%" PRId64 ",\"asDouble\":%" PRId64 ".5,"
                      "\"count\":%" PRId64 ",\"sum\":2,\"bucketCounts\":[%" PRId64 ",0],\"explicitBounds\":[1],"
                      "\"positive\":{\"bucketCounts\":[%" PRId64 "]},\"attributes\":[" TEXT("user", "%zu") "]}]}}",
                      k ? "," : "", kinds[k], time_ns, seconds, seconds, seconds, seconds, i % 2);
    }
}

void stored_put_sample(buffer *out, signal_kind signal, size_t count) {
    static const struct {
        const char *name, *items;
        void (*put)(buffer *out, size_t i, int64_t time_ns);
    } forms[SIGNAL_COUNT] = {
        {"Spans", "spans", put_span}, {"Logs", "logRecords", put_log}, {"Metrics", "metrics", put_metrics}};
    buffer_printf(
        out,
        "{\"resource%s\":[{\"resource\":{\"attributes\":[" TEXT("service.name", "shop") "]},\"scope%s\":[{\"%s\":[",
        forms[signal].name, forms[signal].name, forms[signal].items);
    for (size_t i = 0; i < count; i++) {
        if (i) buffer_byte(out, ',');
        forms[signal].put(out, i, time_of(i, count));
    }
    buffer_text(out, "]}]}]}");
}
