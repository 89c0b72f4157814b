/* Which lines of text are one record. */
#include "cli/import/joining.h"
#include "unit.h"

#define T "2026-01-31 12:00:00"

/* A line that starts a record is marked with ">", and any other with "+". */
static void check_records(const char *marked) {
    join_state s = {0};
    log_builder e = {0};
    bool is_first = true;
    for (slice rest = slice_of(marked), line; slice_next(&rest, '\n', &line); is_first = false) {
        log_builder_clear(&e);
        line_shape shape = line_read(&e, &(envelope){.text = slice_tail(line, 1)}, &(line_options){0});
        bool continues = !is_first && joining_continues(&s, &shape, false);
        check(continues == (line.ptr[0] == '+'), "wrong at: %.*s", SLICE_ARGS(line));
        if (!continues) s = joining_begin(&shape, e.severity);
    }
    log_builder_free(&e);
}

static void joins_stacks(void **state) {
    (void)state;
    check_records(">" T " ERROR failed\n+java.io.IOException: disk\n+\tat A.b(A.java:1)\n+Caused by: B\n+\t... 1 more\n"
                  ">" T " INFO next\n>a line of its own\n>and another");
    check_records(">" T " INFO fine\n>TypeError: unrelated\n+    at f (a.js:1:1) {\n+  code: 1\n+}\n>next");
    check_records(">" T " ERROR failed\n+Error: why\n+    at f (a.js:1:1)\n>WARN next");
    check_records(">ERROR:root:failed\n+Traceback (most recent call last):\n+  File \"a.py\", line 1\n+KeyError: 1\n"
                  "+During handling of the above exception, another exception occurred:\n"
                  "+Traceback (most recent call last):\n+  File \"a.py\", line 2\n+shop.SoldOut\n>next\n"
                  ">Traceback (most recent call last):\n+  File \"a.py\", line 3\n+KeyboardInterrupt");
    check_records(">" T " serving\n>panic: why\n+[signal SIGSEGV]\n+goroutine 1 [running]:\n+main.(*T).f(0x1, 0x2)\n"
                  "+\t/a.go:1 +0x1\n+created by main.main\n+\t/a.go:2\n>serving again");
    check_records(
        ">thread 'a' panicked at a.rs:1:1:\n+error: assertion failed\n+  left: 2\n+ right: 3\n+note: run with\n"
        ">going on\n>thread 'b' panicked at 'why', a.rs:2:1\n>and on");
    check_records(">" T " INFO fine\n>a.rb:2:in `f': outer (A)\n+\tfrom a.rb:7:in `g'\n+a.rb:1:in `h': cause (B)\n"
                  "+Did you mean?  kg\n+\tfrom a.rb:2:in `f'\n>a.rb:2:in `f': outer (A)\n>next");
    check_records(">" T " UTC [7] ann@shop ERROR:  why\n+" T " UTC [7] ann@shop HINT:  try FATAL\n"
                  "+" T " UTC [7] ann@shop STATEMENT:  select\n+\tERROR\n>" T " UTC [8] DETAIL:  of another\n"
                  ">" T " UTC [8] LOG:  next");
    check_records(">[" T "] PHP Warning:  why\n+[" T "] PHP Stack trace:\n+[" T "] PHP   1. {main}() /a.php:0\n"
                  ">[" T "] PHP Notice:  next");
    check_records(">  + Exception Group Traceback (most recent call last):\n+  |   File \"a\"\n+  +-+--- 1 ---\n>next");
    check_records(">  indented\n>  alike\n+    deeper");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(joins_stacks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
