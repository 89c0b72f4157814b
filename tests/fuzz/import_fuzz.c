/* A file for `pintail import`, in any encoding and compression. Whatever is made of it must be OTLP that a server
 * takes. The input's length picks the flags. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/import/import.h"
#include "fuzz.h"
#include "rows.h"

/* Without a server, the requests go to standard output and the problems to standard error. */
static void import_into(const char *path, const import_options *options, char **printed, size_t *printed_size) {
    static const volatile sig_atomic_t never;
    FILE *real_out = stdout, *real_err = stderr;
    stdout = open_memstream(printed, printed_size);
    stderr = fopen("/dev/null", "w");
    transfer_report report = {0};
    import_job job = {*options, .report = &report, .stop = &never};
    error err;
    bool ok = shipper_open(&(shipper_config){.report = &report}, &job.out, &err) && import_file(&job, path, &err);
    shipper_close(job.out);
    fclose(stdout);
    fclose(stderr);
    stdout = real_out;
    stderr = real_err;
    require(ok, "a file's contents ended the whole import: %s", err.message);
}

static void examine_request(slice line) {
    error err;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        otlp_payload payload = {signal, .format = OTLP_JSON, .received_ns = SECOND_NS, .body = line};
        if (rows_examine(&payload, &err) || err.kind == ERR_LIMIT) return;
    }
    require(false, "a server would refuse %.*s", SLICE_ARGS(line));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const import_options choices[] = {
        {FORMAT_AUTO},
        {FORMAT_MIXED, "shop", .zone = {ZONE_FIXED, 3600}, .order = ORDER_DMY},
        {FORMAT_AUTO, .zone = {ZONE_LOCAL}, .order = ORDER_YMD, .live = true},
        {FORMAT_JSON, "shop", "ISO-8859-2"},
    };
    int fd = memfd_create("input", 0);
    require(fd >= 0 && write(fd, data, size) == (ssize_t)size, "cannot make a file");
    char path[32], *printed;
    size_t printed_size;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    import_into(path, &choices[size % COUNT(choices)], &printed, &printed_size);
    for (slice rest = {printed, printed_size}, line; slice_next(&rest, '\n', &line);) examine_request(line);
    free(printed);
    close(fd);
    return 0;
}
