/* Plain text: what a line begins with, and what a stack says was thrown. */
#include "codec/lines/prefix.h"
#include "codec/lines/stack.h"
#include "unit.h"

#define T "2026-01-31 12:00:00"

static void finds_time_level_and_message(void **state) {
    (void)state;
    static const struct {
        const char *line, *time, *level, *message; /* No message means the whole line. */
    } cases[] = {
        {T " INFO started", T, "INFO", "started"},
        {T "\xC2\xA0"
           "INFO\xC2\xA0started",
         T, "INFO", "started"},
        {T " | ERROR    | app:run:1 - why", T, "ERROR", "app:run:1 - why"},
        {T " [info     ] started", T, "info", "started"},
        {T "\twarn\tslow", T, "warn", "slow"},
        {"[" T "] [WARN]: slow", T, "WARN", "slow"},
        {"[INFO] " T " started", T, "INFO", "started"},
        {T ",123 - app.db - WARNING - slow", T ",123", "WARNING", "app.db - WARNING - slow"},
        {T " [main] ERROR c.e.App - why", T, "ERROR", "[main] ERROR c.e.App - why"},
        {"[" T "] app.ERROR: why", T, "ERROR", "app.ERROR: why"},
        {"[" T "] [core:error] why", T, "error", "[core:error] why"},
        {T " UTC [77] LOG:  ready", T " UTC", "LOG", "[77] LOG:  ready"},
        {T " -03 [77] LOG:  ready", T " -03", "LOG", "[77] LOG:  ready"},
        {T " -10 degrees", T, "", "-10 degrees"},
        {T " error connecting", T, "error", "error connecting"},
        {T " Error: why", T, "Error", "Error: why"},
        {T " -5 degrees", T, "", "-5 degrees"},
        {T " no error here", T, "", "no error here"},
        {T " HTTP 200", T, "", "HTTP 200"},
        {T " I think so", T, "", "I think so"},
        {"E0131 12:00:00.123456 1 a.go:5] why", "0131 12:00:00.123456", "E", "1 a.go:5] why"},
        {"<34>1 " T " host why", T, "", "host why"},
        {"[1769860800] started", "1769860800", "", "started"},
        {"[" T " INFO app] started", T, "INFO"},
        {"shop " T " INFO started", T, "INFO"},
        {"web  | " T " started", T, ""},
        {"10.0.0.7 - ann [31/Jan/2026:12:00:00 +0000] \"GET /error\"", "31/Jan/2026:12:00:00 +0000", ""},
        {"12:00:00.123 [main] WARN slow", "", "WARN"},
        {"WARNING:root:slow", "", "WARNING"},
        {"next run at " T, "", ""},
        {"Deadline: " T, "", ""},
        {"1769860800 rows", "", ""},
        {"Information about errors", "", ""},
        {T " Error rate is back to normal", T, "", "Error rate is back to normal"},
        {T " Warning signs are gone", T, "", "Warning signs are gone"},
        {T " trace export is slow", T, "", "trace export is slow"},
        {T " Error   why", T, "Error", "Error   why"},
        {T " Level set to DEBUG", T, "", "Level set to DEBUG"},
        {T " Upstream server returned ERROR twice", T, "", "Upstream server returned ERROR twice"},
        {T " shop worker main INFO up", T, "INFO", "shop worker main INFO up"},
        {"500 ERROR replies in a row", "", ""},
        {"note: run it again", "", ""},
        {"312 [main] WARN slow", "", "WARN"},
        {T " ERROR+4 why", T, "ERROR+4", "why"},
        {T " 0 [Note] ready", T, "Note", "0 [Note] ready"},
        {"[" T ",100: WARNING/ForkPoolWorker-1] slow", T ",100", "WARNING"},
        {"[" T "] PHP Parse error:  why", T, "fatal", "PHP Parse error:  why"},
        {"NOTICE: PHP message: PHP Deprecated:  why", "", "warning"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        line_prefix p = prefix_read(slice_of(cases[i].line));
        check_text(p.message, cases[i].message ? cases[i].message : cases[i].line);
        check_text(p.has_time ? p.time.text : SLICE(""), cases[i].time);
        check_text(p.level, cases[i].level);
    }
}

static void says_what_was_thrown(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"failed\njava.io.IOException: disk: full\n\tat A.b(A.java:1)\nCaused by: a.BError: c", "java.io.IOException",
         "disk: full"},
        {"Exception in thread \"main\" java.lang.NullPointerException\n\tat A.b(A.java:1)",
         "java.lang.NullPointerException", ""},
        {"TypeError [ERR_X]: why\n    at f (a.js:1:1)", "TypeError", "why"},
        {"Uncaught App\\SoldException: out\nStack trace:\n#0 {main}", "App\\SoldException", "out"},
        {"Traceback (most recent call last):\n  File \"a\"\nA: 1\n\nTraceback (most recent call last):\n  File "
         "\"a\"\nb.B: 2",
         "b.B", "2"},
        {"panic: why\n\ngoroutine 1 [running]:", "panic", "why"},
        {"http: panic serving 10.0.0.7:5123: why\ngoroutine 7 [running]:", "panic", "why"},
        {"fail: Api[1]\n      Failed.\n      System.AggregateException: outer\n       ---> System.IOException: inner\n"
         "         at A.B()",
         "System.AggregateException", "outer"},
        {"System.FormatException: falsch\n   bei Laden.Korb.Summe() in C:\\Korb.cs:Zeile 4", "System.FormatException",
         "falsch"},
        {"SoldOut: no crates\n    at pick (/app/a.js:1:1)", "SoldOut", "no crates"},
        {"PHP Fatal error:  Uncaught App\\SoldOut: none\nStack trace:\n#0 /a.php(2): f()", "App\\SoldOut", "none"},
        {"a {\"exception\":\"[object] (TypeError(code: 0): bad at once at /a.php:3)\"} []", "TypeError", "bad at once"},
        {"a.rb:1:in 'Crate#kg': too heavy (Depot::Refused)\n\tfrom a.rb:3:in '<main>'", "Depot::Refused", "too heavy"},
        {"a.rb:1:in `kg': two\nlines (RuntimeError)\n\tfrom a.rb:3:in `<main>'", "RuntimeError", "two"},
        {"E, [" T " #1] ERROR -- : no file (Errno::ENOENT)\na.rb:2:in `read'", "Errno::ENOENT", "no file"},
        {"[7] ActiveRecord::RecordNotFound (no crate):\n[7]\n[7] app/a.rb:2:in `show'", "ActiveRecord::RecordNotFound",
         "no crate"},
        {"thread 'main' panicked at src/a.rs:9:14:\nwhy\nnote: run with", "panic", "why"},
        {"thread 'pool' panicked at 'why', src/a.rs:9:14", "panic", "why"},
        {"failed\n** (KeyError) no :kg\n    (depot 0.1.0) lib/a.ex:3: A.f/1", "KeyError", "no :kg"},
        {"  + Exception Group Traceback (most recent call last):\n  |   File \"a\"\n  | ExceptionGroup: both\n"
         "  +-+--- 1 ---\n    | KeyError: 1",
         "ExceptionGroup", "both"},
        {"Trace: here\n    at f (/app/a.js:1:1)"},
        {"Reminder: lunch\n  at 12:30"},
        {"the thread 'main' has not panicked at all"},
        {"IOException: without frames\nand more"},
        {"a meeting\n  at noon"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        stack_report thrown;
        bool found = stack_describe(slice_of(cases[i][0]), &thrown);
        check(found == (cases[i][1] != NULL), "%s", cases[i][0]);
        if (!found) continue;
        check_text(thrown.type, cases[i][1]);
        check_text(thrown.message, cases[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_time_level_and_message),
        cmocka_unit_test(says_what_was_thrown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
