#include "cli/command/config_file.h"
#include "unit.h"

static bool collect(void *out, size_t line, slice name, slice value, error *err) {
    buffer_printf(out, "%zu<%.*s><%.*s>", line, SLICE_ARGS(name), SLICE_ARGS(value));
    return buffer_ok(out, err);
}

static void reads_settings(void **state) {
    (void)state;
    static const struct {
        slice text;
        const char *want; /* The settings, or the error. */
    } cases[] = {
        {SLICE_INIT(""), ""},
        {SLICE_INIT("a=1\n\n \tb = x y \n"), "1<a><1>3<b><x y>"},
        {SLICE_INIT("\xEF\xBB\xBF"
                    "a = 1\r\n\r\nb = 2"),
         "1<a><1>3<b><2>"},
        {SLICE_INIT("a = 1\rb = 2\r"), "1<a><1>2<b><2>"},
        {SLICE_INIT("# c\n; d\n  # a = 1\na = 2 # two\nb = x#y;z"), "4<a><2>5<b><x#y;z>"},
        {SLICE_INIT("a = \" x # 'y' \" # c\nb = 'C:\\new'"), "1<a>< x # 'y' >2<b><C:\\new>"},
        {SLICE_INIT("a = x=y\nb =\nc = # none"), "1<a><x=y>2<b><>3<c><>"},
        {SLICE_INIT("a\xC2\xA0=\xC2\xA0"
                    "1\xC2\xA0# c"),
         "1<a><1>"},
        {SLICE_INIT("\xFF\xFE"
                    "a\0=\0\xE9\0\x3D\xD8\x00\xDE\r\0\n\0"),
         "1<a><é😀>"},
        {SLICE_INIT("\xFE\xFF\0a\0=\0b"), "1<a><b>"},
        {SLICE_INIT("a = 1\nb: 2"), "f:2: expected 'name = value', not a line that starts with 'b:'"},
        {SLICE_INIT("= 1"), "f:1: expected 'name = value', not a line that starts with '='"},
        {SLICE_INIT("\n\na = \"x"), "f:3: the value's quote is not closed"},
        {SLICE_INIT("a = \"x\" y"), "f:1: there is text after the closing quote"},
        {SLICE_INIT("a = “x”"), "f:1: the value is in curly quotes; use straight ones"},
        {SLICE_INIT("a = 1\r\n\r\nb = \xEF\xF0\xE8"), "f:3: this is not UTF-8; save the file as UTF-8"},
        {SLICE_INIT("\xFE\xFF\0a\0=\0\n\xD8\x3D\0b"), "f:2: this is not UTF-8; save the file as UTF-8"},
        {SLICE_INIT("a\0=\0b\0"), "f:1: this is not text; save the file as UTF-8"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        buffer got = {0};
        error err;
        bool ok = config_file_parse("f", cases[i].text, collect, &got, &err);
        check_text(ok ? buffer_slice(&got) : slice_of(err.message), cases[i].want);
        buffer_free(&got);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(reads_settings)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
