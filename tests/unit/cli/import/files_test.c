/* Files as they grow, and the names that rotation gives them. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/random.h"
#include "cli/import/rotation.h"
#include "unit.h"

#define LINE_COUNT 300

typedef struct {
    buffer bytes, text; /* The file, and its lines with a LF after each. */
    line_mark marks[LINE_COUNT];
} sample;

static void put_unit(buffer *out, uint16_t unit, size_t unit_bytes) { buffer_write(out, &unit, unit_bytes); }

static void make_sample(sample *s, rng *random, size_t unit_bytes) {
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    if (unit_bytes == 2) put_unit(&s->bytes, 0xFEFF, unit_bytes);
    for (size_t i = 0; i < LINE_COUNT; i++) {
        for (uint64_t left = 1 + rng_below(random, i % 50 ? 20 : 2000); left; left--) {
            /* In UTF-16, half of U+010A is a line feed. */
            bool is_odd = unit_bytes == 2 && rng_below(random, 4) == 0;
            char letter = (char)('a' + rng_below(random, 26));
            put_unit(&s->bytes, is_odd ? 0x010A : (uint16_t)letter, unit_bytes);
            buffer_append(&s->text, is_odd ? SLICE("Ċ") : (slice){&letter, 1});
        }
        for (const char *end = ends[rng_below(random, COUNT(ends))]; *end; end++)
            put_unit(&s->bytes, (uint16_t)*end, unit_bytes);
        buffer_byte(&s->text, '\n');
    }
}

static void take_lines(line_reader *l, buffer *text, line_mark *marks) {
    error err;
    for (bool grew = true; grew;) {
        check_ok(line_reader_fill(l, &grew, &err), &err);
        for (file_line line; line_reader_next(l, false, &line);) {
            check(line.start.lines < LINE_COUNT, "too many lines");
            if (marks) marks[line.start.lines] = line.start;
            buffer_printf(text, "%.*s\n", SLICE_ARGS(line.text));
        }
    }
}

static void check_resuming(int fd, const sample *s, line_mark mark, bool should_find) {
    line_reader l;
    buffer rest = {0};
    bool found;
    error err;
    lseek(fd, 0, SEEK_SET);
    check_ok(line_reader_open(&l, fd, NULL, &err) && line_reader_seek(&l, mark, &found, &err), &err);
    check(found == should_find, "at line %zu", (size_t)mark.lines);
    if (found) {
        take_lines(&l, &rest, NULL);
        slice want = buffer_slice(&s->text), skipped;
        for (uint64_t i = 0; i < mark.lines; i++) slice_next(&want, '\n', &skipped);
        check(slice_equal(buffer_slice(&rest), want), "other lines after line %zu", (size_t)mark.lines);
    }
    buffer_free(&rest);
    line_reader_close(&l);
}

static void gives_the_same_lines_however_a_file_grows(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        rng random = {seed};
        sample s = {0};
        make_sample(&s, &random, 1 + seed % 2);
        int fd = memfd_create("log", 0);
        line_reader l;
        buffer got = {0};
        error err;
        check_ok(line_reader_open(&l, fd, NULL, &err), &err);
        for (size_t at = 0, size; at < s.bytes.len; at += size) {
            size = 1 + rng_below(&random, 9);
            size = MIN(size, s.bytes.len - at);
            check(pwrite(fd, s.bytes.data + at, size, (off_t)at) == (ssize_t)size, "cannot write");
            take_lines(&l, &got, s.marks);
        }
        check(slice_equal(buffer_slice(&got), buffer_slice(&s.text)), "other lines with seed %d", (int)seed);
        for (size_t i = 0; i < LINE_COUNT; i += 13) check_resuming(fd, &s, s.marks[i], true);

        check(line_reader_is_intact(&l, s.bytes.len), "nothing has changed yet");
        check(pwrite(fd, "#", 1, (off_t)s.bytes.len - 20) == 1, "cannot write");
        check(!line_reader_is_intact(&l, s.bytes.len), "a change was missed");
        check_resuming(fd, &s, line_reader_mark(&l), false);
        check(ftruncate(fd, (off_t)s.marks[100].offset - 1) == 0, "cannot truncate");
        check_resuming(fd, &s, s.marks[100], false);

        line_reader_close(&l);
        close(fd);
        buffer_free(&got);
        buffer_free(&s.bytes);
        buffer_free(&s.text);
    }
}

static void knows_rotated_files_from_other_logs(void **state) {
    (void)state;
    static const char *const rotated[] = {"app.log.1",
                                          "app.log.12.gz",
                                          "app.log-20260131",
                                          "app.log-20260131.zst",
                                          "app.log.2026-01-31_12",
                                          "app-2026-01-31T12-00-00.000.log",
                                          "app.2026-01-31.0.log.gz",
                                          "app_20260131.log"};
    static const char *const others[] = {"app.log",       "app.log.gz",  "app-1.log",       "app-8080.log",
                                         "app.error.log", "app.log.pos", "app.log-2",       "app.log.1.swp",
                                         "app2.log.1",    "app",         "app-20260131.txt"};
    for (size_t i = 0; i < COUNT(rotated); i++)
        check(rotation_is_rotated_name(SLICE("app.log"), slice_of(rotated[i])), "%s", rotated[i]);
    for (size_t i = 0; i < COUNT(others); i++)
        check(!rotation_is_rotated_name(SLICE("app.log"), slice_of(others[i])), "%s", others[i]);
    check(rotation_is_rotated_name(SLICE("syslog"), SLICE("syslog.2.gz")), "a name without an extension");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_same_lines_however_a_file_grows),
        cmocka_unit_test(knows_rotated_files_from_other_logs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
