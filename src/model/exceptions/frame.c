#include "model/exceptions/frame.h"

#include "base/scanning.h"
#include "base/text.h"

/* No person writes a line this long, so a frame beyond this column is in minified code. */
#define MINIFIED_COLUMN 200

size_t frame_indent(slice line) {
    size_t width = 0;
    while (width < line.len && (line.ptr[width] == ' ' || line.ptr[width] == '\t' || line.ptr[width] == '|')) width++;
    return width;
}

static slice unindented(slice line) { return slice_trim(slice_tail(line, frame_indent(line))); }
static void skip_line(slice *rest) { *rest = text_after(*rest, SLICE("\n")); }

/* Takes ":35" off the end of a place. */
static bool take_number(slice *place, uint64_t *number) {
    size_t start = place->len;
    while (start > 0 && ascii_is_digit(place->ptr[start - 1])) start--;
    if (start == 0 || place->ptr[start - 1] != ':' || !text_to_u64(slice_tail(*place, start), number)) return false;
    place->len = start - 1;
    return true;
}

/* ---- JavaScript ---- */

static bool is_url(slice file) { return STARTS_WITH(file, "http://", "https://"); }

static bool is_minified_name(slice name, slice file, uint64_t column) {
    return name.len <= (column >= MINIFIED_COLUMN ? 3 : is_url(file) ? 2 : 0);
}

/* `function` is "reserve", "async Stock.reserve [as take]" or, in Firefox, "order/reserve<". */
static void name_script_frame(slice function, uint64_t column, frame *out) {
    take_prefix(&function, SLICE("async "));
    take_prefix(&function, SLICE("async*"));
    take_prefix(&function, SLICE("new "));
    function = text_before(function, SLICE(" [as "));
    function = last_part(function, "/");
    slice name = last_part(function, "."), receiver = text_before(function, SLICE("."));
    bool is_nameless = name.len == 0 || slice_ends_with(name, SLICE("<"));
    out->minified = is_nameless ? column >= MINIFIED_COLUMN : is_minified_name(name, out->file, column);
    out->anonymous = is_nameless || out->minified ||
                     is_any(name, ANY_OF("<anonymous>", "eval", "_onTimeout", "_onImmediate", "global code"));
    if (out->anonymous) return;
    /* V8 names the object that a function was called on, which only means something if it is of the user's class. */
    bool is_vague = is_minified_name(receiver, out->file, column) ||
                    is_any(receiver, ANY_OF("Object", "Module", "Function", "Proxy", "exports", "module"));
    out->function = is_vague ? name : function;
}

static bool read_script(slice function, slice place, frame *out) {
    uint64_t line = 0, column = 0;
    if (!take_number(&place, &column)) return false;
    if (!take_number(&place, &line)) column = 0;
    *out = (frame){.language = LANGUAGE_JAVASCRIPT, .file = place};
    name_script_frame(function, column, out);
    return true;
}

/* Reads a frame in V8's format. `call` is what follows "at ". */
static bool read_v8(slice call, frame *out) {
    take_suffix(&call, SLICE(" {")); /* console.log goes on with the error's properties. */
    if (!slice_ends_with(call, SLICE(")"))) {
        take_prefix(&call, SLICE("async "));
        return !slice_contains(call, SLICE(") ")) && read_script(SLICE(""), call, out);
    }
    slice function = text_before(call, SLICE(" (")), place = slice_tail(call, function.len + strlen(" ("));
    if (!take_suffix(&place, SLICE(")"))) return false;
    /* As in "eval at run (/app/main.js:3:9), <anonymous>:1:1". */
    if (take_prefix(&place, SLICE("eval at "))) place = text_before(last_part(place, "("), SLICE(")"));
    if (!STARTS_WITH(place, "<anonymous>", "native", "index ")) return read_script(function, place, out);
    *out = (frame){.language = LANGUAGE_JAVASCRIPT, .is_builtin = true};
    return true;
}

static bool read_firefox(slice text, frame *out) {
    slice function = text_before(text, SLICE("@")), place = text_after(text, SLICE("@"));
    if (is_url(text)) return !slice_contains(text, SLICE(" ")) && read_script(SLICE(""), text, out);
    return slice_contains(place, SLICE("/")) && !slice_contains(place, SLICE(" ")) &&
           !slice_contains(function, SLICE(": ")) && read_script(function, place, out);
}

/* ---- The JVM and .NET ---- */

static bool is_jvm_place(slice place) {
    uint64_t line;
    if (take_number(&place, &line) || is_any(place, ANY_OF("Unknown Source", "Native Method", "<generated>", "n/a")))
        return true;
    return slice_contains(place, SLICE(".")) && !slice_contains(place, SLICE(" "));
}

/* Whether a function is anonymous, as "Routes$1.handle" and "Routes.lambda$main$0" are. */
static bool is_jvm_lambda(slice function) {
    for (size_t i = 0; i + 1 < function.len; i++) {
        if (function.ptr[i] == '$' && ascii_is_digit(function.ptr[i + 1])) return true;
    }
    return slice_contains(function, SLICE("{closure"));
}

static bool read_jvm(slice call, frame *out) {
    slice function = text_before(call, SLICE("("));
    if (!is_jvm_place(text_before(slice_tail(call, function.len + 1), SLICE(")")))) return false;
    *out = (frame){.language = LANGUAGE_JVM, .function = function};
    if (slice_contains(function, SLICE("/"))) out->function = last_part(function, "/"); /* Before that is a module. */
    if (!slice_contains(function, SLICE("$")) && !slice_contains(function, SLICE("{"))) return true;
    out->anonymous = is_jvm_lambda(out->function);
    out->is_builtin =
        contains_any(function, ANY_OF("$$Lambda", "CGLIB$$", "$Proxy", "Proxy$", "$ByteBuddy$", "$$_Weld", ".access$"));
    return true;
}

/* "at" may be up to three words in another language, so the method is known by its dot and its brackets. */
static bool read_dotnet(slice text, frame *out) {
    enum { LEADING_BYTES_MAX = 32 };
    slice start = text_before(text, SLICE("(")), function = last_part(slice_trim(start), " ");
    slice leading = slice_trim(slice_head(start, slice_trim(start).len - function.len));
    slice behind = text_after(text, SLICE(")"));
    bool is_english = slice_equal(leading, SLICE("at"));
    if (leading.len == 0 || leading.len > LEADING_BYTES_MAX || !slice_contains(text, SLICE(")"))) return false;
    if (!is_english && (!slice_contains(function, SLICE(".")) || slice_ends_with(start, SLICE(" ")) ||
                        contains_any(leading, ANY_OF(".", "=", "#", ">", ": ")) ||
                        (behind.len && !slice_contains(behind, SLICE(":")))))
        return false;
    *out = (frame){
        .language = LANGUAGE_DOTNET,
        .function = function,
        .anonymous = contains_any(function, ANY_OF(">b__", "<Main>$")),
        .is_builtin = STARTS_WITH(function, "lambda_method", "InvokeStub_"),
    };
    return true;
}

/* ---- Python ---- */

static bool read_python(slice line, slice text, slice *rest, frame *out) {
    *out = (frame){
        .language = LANGUAGE_PYTHON,
        .file = text_before(text, SLICE("\"")),
        .function = text_after(text, SLICE(", in ")),
    };
    slice next = first_line(*rest);
    if (frame_indent(next) > frame_indent(line)) {
        out->source = unindented(next);
        skip_line(rest);
    }
    out->anonymous = slice_starts_with(out->function, SLICE("<"));
    return true;
}

/* ---- Ruby ---- */

static bool read_ruby(slice text, slice rest, frame *out) {
    uint64_t line;
    take_prefix(&text, SLICE("from "));
    slice place = text_before(text, SLICE(":in ")), file = place, label = text_after(text, SLICE(":in "));
    if (label.len == 0 || !is_one_of(label.ptr[0], "`'") || !take_number(&file, &line)) return false;
    label = slice_tail(label, 1);
    slice function = text_before(label, SLICE("'")), next = unindented(first_line(rest));
    take_prefix(&next, SLICE("from "));
    bool is_block = slice_starts_with(function, SLICE("block "));
    if (slice_contains(function, SLICE(" in "))) function = text_after(function, SLICE(" in "));
    *out = (frame){
        .language = LANGUAGE_RUBY,
        .function = last_part(function, "#."), /* Ruby names the class from version 3.4 on. */
        .file = file,
        .error = text_after(label, SLICE("': ")),
        .anonymous = is_block || slice_starts_with(function, SLICE("<")),
        /* A method that is written in C has the place of its caller. */
        .is_builtin = !is_block && take_prefix(&next, place) && slice_starts_with(next, SLICE(":in ")) &&
                      !slice_contains(next, function),
    };
    return true;
}

/* ---- PHP and Dart ---- */

static bool read_numbered(slice text, frame *out) {
    if (text.len < 2 || !ascii_is_digit(text.ptr[1])) return false;
    text = slice_trim(text_after(text, SLICE(" ")));
    slice call = text_after(text, SLICE("): "));
    if (take_prefix(&text, SLICE("[internal function]: ")) || slice_starts_with(text, SLICE("{main}"))) {
        *out = (frame){.language = LANGUAGE_PHP, .function = text};
    } else if (call.len) {
        slice place = text_before(text, SLICE("): "));
        *out = (frame){.language = LANGUAGE_PHP, .function = call};
        out->file = slice_head(place, place.len - last_part(place, "(").len);
    } else {
        uint64_t number;
        *out = (frame){.function = text, .file = text_before(text_after(text, SLICE(" (")), SLICE(")"))};
        while (take_number(&out->file, &number)) continue;
    }
    out->function = text_before(text_before(out->function, SLICE("(")), SLICE("{closure:"));
    out->anonymous = contains_any(text, ANY_OF("{closure", "{main}", "<anonymous closure>")) ||
                     STARTS_WITH(out->function, "require", "include");
    return true;
}

/* ---- Go ---- */

static bool is_go_closure(slice function) {
    slice number = text_after(function, SLICE(".func"));
    return number.len && ascii_is_digit(number.ptr[0]);
}

static bool read_go(slice text, slice *rest, frame *out) {
    slice next = first_line(*rest), line = text_after(next, SLICE(".go:"));
    if (line.len == 0 || !ascii_is_digit(line.ptr[0]) || frame_indent(next) == 0) return false;
    skip_line(rest);
    slice function = text;
    if (slice_ends_with(text, SLICE(")"))) function = slice_head(text, text.len - last_part(text, "(").len - 1);
    *out = (frame){
        .language = LANGUAGE_GO,
        .function = function,
        .file = text_before(slice_trim(next), SLICE(".go:")),
        .anonymous = is_go_closure(function),
        .is_builtin = slice_starts_with(text, SLICE("created by ")),
    };
    return true;
}

/* ---- Rust ---- */

static bool read_rust(slice text, slice *rest, frame *out) {
    uint64_t depth;
    slice symbol = slice_trim(text_after(text, SLICE(":")));
    if (!text_to_u64(text_before(text, SLICE(":")), &depth)) return false;
    if (slice_starts_with(symbol, SLICE("0x"))) symbol = text_after(symbol, SLICE(" - "));
    /* The causes of an error are numbered like frames, but are sentences with spaces in them. */
    if (symbol.len == 0 || slice_contains(text_before(symbol, SLICE("<")), SLICE(" "))) return false;
    *out = (frame){
        .language = LANGUAGE_RUST,
        .function = symbol,
        .anonymous = slice_contains(symbol, SLICE("{closure")),
        .is_builtin = !slice_contains(symbol, SLICE("::")),
    };
    slice next = slice_trim(first_line(*rest));
    if (take_prefix(&next, SLICE("at "))) {
        out->file = next;
        skip_line(rest);
    }
    return true;
}

/* ---- Elixir ---- */

static bool read_elixir(slice text, frame *out) {
    uint64_t line;
    slice package = SLICE("");
    if (take_prefix(&text, SLICE("("))) {
        package = text_before(text_before(text, SLICE(")")), SLICE(" "));
        text = text_after(text, SLICE(") "));
    }
    slice file = text_before(text, SLICE(": ")), call = text_after(text, SLICE(": "));
    if (slice_contains(file, SLICE(" ")) || !take_number(&file, &line) ||
        !is_any(last_part(file, "."), ANY_OF("ex", "exs", "erl", "eex", "heex")))
        return false;
    bool anonymous = slice_starts_with(call, SLICE("anonymous fn"));
    if (anonymous) call = text_after(call, SLICE(" in "));
    *out = (frame){
        .language = LANGUAGE_ELIXIR,
        .function = text_before(text_before(call, SLICE("(")), SLICE("/")),
        .file = file,
        .package = package,
        .anonymous = anonymous,
    };
    return true;
}

bool frame_read(slice line, slice *rest, frame *out) {
    slice text = unindented(line), call = text;
    if (text.len == 0) return false;
    if (take_prefix(&call, SLICE("at "))) {
        if (!read_v8(call, out) && !read_jvm(call, out) && !read_dotnet(text, out)) *out = (frame){.function = call};
        return true;
    }
    if (take_prefix(&call, SLICE("File \""))) return read_python(line, call, rest, out);
    if (text.ptr[0] == '#') return read_numbered(text, out);
    return (ascii_is_digit(text.ptr[0]) && read_rust(text, rest, out)) || read_ruby(text, *rest, out) ||
           read_go(text, rest, out) || read_elixir(text, out) || read_firefox(text, out) ||
           (frame_indent(line) > 0 && read_dotnet(text, out));
}
