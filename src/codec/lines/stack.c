#include "codec/lines/stack.h"

#include "base/scanning.h"
#include "model/severity.h"

/* How far into a line the name of a class is looked for. */
#define REACH_BYTES (4 * KIB)
/* Of the code in brackets after that name. */
#define CODE_MAX_BYTES 256

/* The text from a part of it on. */
static slice from_part(slice text, slice part) { return slice_tail(text, (size_t)(part.ptr - text.ptr)); }

static bool is_type_byte(char c) { return is_name_byte(c) || c == '.' || c == '$' || c == '\\'; }

/* "Name", "Name: message", or with Node's code, "Name [CODE]: message". */
static bool take_thrown(slice line, stack_report *out) {
    slice type = take_all(&line, is_type_byte);
    if (take_prefix(&line, SLICE(" [")) || take_prefix(&line, SLICE(" ("))) {
        slice code = slice_head(line, slice_find(slice_head(line, CODE_MAX_BYTES), 0, SLICE(":")));
        bool is_closed = slice_ends_with(code, SLICE("]")) || slice_ends_with(code, SLICE(")"));
        if (!is_closed || code.len > CODE_MAX_BYTES) return false;
        line = slice_tail(line, code.len + 1);
    } else if (line.len && !take_any(&line, ":")) {
        return false;
    }
    *out = (stack_report){.type = type, .message = slice_trim(line)};
    return type.len > 0;
}

static bool is_class_of_error(slice name) {
    return slice_ends_with(name, SLICE("Error")) || slice_ends_with(name, SLICE("Exception")) ||
           slice_ends_with(name, SLICE("Throwable"));
}

static bool is_inside_column(char c) { return c != ' ' && c != '|'; }

/* The first word of the line that names a class of error, as in: Exception in thread "main" java.lang.Error: why. */
static bool find_thrown(slice line, stack_report *out) {
    take_prefix(&line, SLICE("Unhandled Exception: "));
    for (size_t length = line.len; line.len && length - line.len < REACH_BYTES;) {
        slice rest = line;
        if (is_class_of_error(take_all(&rest, is_type_byte)) && take_thrown(line, out)) return true;
        take_all(&rest, is_inside_column);
        line = slice_tail(rest, 1);
    }
    return false;
}

bool stack_names_error(slice line) {
    stack_report thrown;
    return take_thrown(line, &thrown) && is_class_of_error(thrown.type);
}

/* Python */

/* The lines of an exception group are behind a margin, and those of its members behind a wider one. */
static bool describe_python_group(slice text, size_t start, stack_report *out) {
    for (slice rest = slice_tail(text, start), line; slice_next(&rest, '\n', &line);) {
        if (!take_prefix(&line, SLICE("  | ")) || !take_thrown(trim_end(line), out)) continue;
        out->stack = slice_tail(text, start);
        return true;
    }
    return false;
}

/* What was raised follows the frames, and the last of a chain is the one that was not caught. */
static bool describe_python(slice text, stack_report *out) {
    size_t start = slice_find(text, 0, SLICE(STACK_PYTHON_START));
    if (start == SLICE_NOT_FOUND) return false;
    slice group_start = SLICE("  + Exception Group ");
    if (slice_ends_with(slice_head(text, start), group_start))
        return describe_python_group(text, start - group_start.len, out);

    bool found = false, after_frame = false;
    for (slice rest = slice_tail(text, start), line; slice_next(&rest, '\n', &line);
         after_frame = indent_of(line) > 0) {
        stack_report raised;
        if (!after_frame || !take_thrown(trim_end(line), &raised)) continue;
        *out = (stack_report){.type = raised.type, .message = raised.message, .stack = slice_tail(text, start)};
        found = true;
    }
    return found;
}

/* Go and Rust */

bool stack_is_go_panic(slice line) { return STARTS_WITH(line, "panic: ", "fatal error: "); }

/* net/http recovers from a handler's panic, and logs "http: panic serving ADDRESS: MESSAGE". */
static bool describe_go(slice text, stack_report *out) {
    slice line = first_line(text), address;
    size_t served = slice_find(line, 0, SLICE("panic serving "));
    if ((!stack_is_go_panic(line) && served == SLICE_NOT_FOUND) || !slice_contains(text, SLICE("\ngoroutine ")))
        return false;
    *out = (stack_report){.type = SLICE("panic"), .stack = text};
    if (stack_is_go_panic(line)) {
        slice_next(&line, ':', &out->type);
    } else {
        line = slice_tail(line, served + strlen("panic serving "));
        slice_next(&line, ' ', &address);
    }
    out->message = slice_trim(line);
    return true;
}

/* "thread 'main' panicked at ", in which newer releases put the thread's id after its name. */
static bool take_rust_panic(slice *line) {
    slice rest = *line, name;
    if (!take_prefix(&rest, SLICE("thread '")) || !slice_next(&rest, '\'', &name)) return false;
    if (take_prefix(&rest, SLICE(" ("))) slice_next(&rest, ')', &name);
    if (!take_prefix(&rest, SLICE(" panicked at "))) return false;
    *line = rest;
    return true;
}

bool stack_is_rust_panic(slice line) { return take_rust_panic(&line); }

/* The message is on the line after the place. Before Rust 1.73 it came first, in quotes. */
static bool describe_rust(slice text, stack_report *out) {
    for (slice rest = text, line; slice_next(&rest, '\n', &line);) {
        slice place = line;
        if (!take_rust_panic(&place)) continue;
        slice message = trim_end(first_line(rest));
        if (take_any(&place, "'")) message = slice_head(place, slice_find(place, 0, SLICE("', ")));
        *out = (stack_report){.type = SLICE("panic"), .message = message, .stack = from_part(text, line)};
        return true;
    }
    return false;
}

/* Ruby */

bool stack_is_ruby_frame(slice line, slice *message) {
    size_t at = slice_find(line, 0, SLICE(":in "));
    if (at == SLICE_NOT_FOUND || at == 0 || !ascii_is_digit(line.ptr[at - 1])) return false;
    slice rest = slice_tail(line, at + strlen(":in ")), method;
    if (!take_any(&rest, "`'") || !slice_next(&rest, '\'', &method)) return false;
    *message = take_prefix(&rest, SLICE(": ")) ? trim_end(rest) : SLICE("");
    return true;
}

/* Such as ActiveRecord::RecordNotFound. */
static slice take_constant(slice *text) {
    slice start = *text, rest = *text;
    while (rest.len && ascii_is_upper(rest.ptr[0])) {
        take_all(&rest, is_name_byte);
        *text = rest;
        if (!take_prefix(&rest, SLICE("::"))) break;
    }
    return taken_between(start, *text);
}

/* Takes " (Class)" off the end of a line. */
static bool cut_ruby_class(slice *line, slice *type) {
    const char *open = slice_ends_with(*line, SLICE(")")) ? memrchr(line->ptr, '(', line->len) : NULL;
    if (!open) return false;
    size_t at = (size_t)(open - line->ptr);
    slice rest = slice_tail(*line, at + 1), name = take_constant(&rest), before = slice_head(*line, at);
    if (name.len == 0 || rest.len != 1 || !slice_ends_with(before, SLICE(" "))) return false;
    *type = name;
    *line = trim_end(before);
    return true;
}

/* "Class: message"; Rails writes "Class (message):", Sinatra "Class - message:" and Puma "#<Class: message>". */
static bool find_ruby_class(slice line, stack_report *out) {
    for (slice word; line.len; slice_next(&line, ' ', &word)) {
        slice rest = line;
        if (take_prefix(&rest, SLICE("#<")) && slice_ends_with(rest, SLICE(">"))) rest.len--;
        slice type = take_constant(&rest);
        if (!is_class_of_error(type) && !slice_contains(type, SLICE("::"))) continue;
        if (take_prefix(&rest, SLICE(" ("))) {
            if (slice_ends_with(rest, SLICE("):"))) rest.len -= strlen("):");
        } else if (take_prefix(&rest, SLICE(" - "))) {
            if (slice_ends_with(rest, SLICE(":"))) rest.len--;
        } else if (!take_prefix(&rest, SLICE(": "))) {
            continue;
        }
        *out = (stack_report){.type = type, .message = rest};
        return true;
    }
    return false;
}

/* A crash is "FRAME: MESSAGE (Class)", where the message may have more lines before the class. */
static bool describe_ruby_crash(slice stack, slice message, stack_report *out) {
    *out = (stack_report){.message = message, .stack = stack};
    if (cut_ruby_class(&out->message, &out->type)) return true;
    slice rest = slice_tail(stack, first_line(stack).len + 1);
    for (slice line; slice_next(&rest, '\n', &line) && !stack_is_ruby_frame(line, &message);) {
        if (cut_ruby_class(&line, &out->type)) return true;
    }
    return false;
}

/* What Logger's header leaves of a line: "E, [TIME] ERROR -- PROGRAM: MESSAGE". */
static slice after_ruby_header(slice line) {
    size_t dashes = slice_find(line, 0, SLICE(" -- "));
    size_t colon = dashes == SLICE_NOT_FOUND ? dashes : slice_find(line, dashes, SLICE(": "));
    return colon == SLICE_NOT_FOUND ? line : slice_tail(line, colon + strlen(": "));
}

/* `heading` is the lines before the first frame. Logger writes an exception there as "MESSAGE (Class)". */
static bool describe_ruby_logged(slice text, slice heading, stack_report *out) {
    slice message = trim_end(heading);
    if (cut_ruby_class(&message, &out->type)) {
        message = after_ruby_header(trim_end(first_line(message)));
        *out = (stack_report){
            .type = out->type, .message = message, .stack = message.len ? from_part(text, message) : text};
        return true;
    }
    for (slice line; slice_next(&heading, '\n', &line);) {
        if (!find_ruby_class(trim_end(line), out)) continue;
        out->stack = from_part(text, out->type);
        return true;
    }
    return false;
}

static bool describe_ruby(slice text, stack_report *out) {
    for (slice rest = text, line, message; slice_next(&rest, '\n', &line);) {
        if (!stack_is_ruby_frame(line, &message)) continue;
        if (message.len) return describe_ruby_crash(from_part(text, after_ruby_header(line)), message, out);
        return describe_ruby_logged(text, slice_head(text, (size_t)(line.ptr - text.ptr)), out);
    }
    return false;
}

/* PHP and Elixir */

/* Monolog, and so Laravel and Symfony, write "[object] (Class(code: 0): MESSAGE at FILE:LINE)" into a JSON string. */
static bool describe_monolog(slice text, stack_report *out) {
    slice mark = SLICE("[object] ("), code;
    size_t start = slice_find(text, 0, mark);
    if (start == SLICE_NOT_FOUND) return false;
    slice stack = slice_tail(text, start), rest = slice_tail(stack, mark.len), type = take_all(&rest, is_type_byte);
    if (type.len == 0 || !take_prefix(&rest, SLICE("(code: ")) || !slice_next(&rest, ')', &code) ||
        !take_prefix(&rest, SLICE(": ")))
        return false;
    size_t end = slice_find(rest, 0, SLICE(" at /"));
    if (end == SLICE_NOT_FOUND) end = slice_find(rest, 0, SLICE(" at "));
    if (end == SLICE_NOT_FOUND) return false;
    *out = (stack_report){.type = type,
                          .message = slice_head(rest, end),
                          .stack = slice_head(stack, slice_find(stack, 0, SLICE("\n\""))),
                          .is_escaped = slice_ends_with(slice_head(text, start), SLICE("\""))};
    return true;
}

/* "** (RuntimeError) MESSAGE", and then frames such as "lib/cart.ex:3: Cart.total/1". */
static bool describe_elixir(slice text, stack_report *out) {
    size_t start = slice_find(text, 0, SLICE("** ("));
    if (start == SLICE_NOT_FOUND) return false;
    slice stack = slice_tail(text, start), line = first_line(stack), frames = slice_tail(stack, line.len);
    line = slice_tail(line, strlen("** ("));
    slice type = take_all(&line, is_type_byte);
    bool has_frames = slice_contains(frames, SLICE(".ex:")) || slice_contains(frames, SLICE(".exs:")) ||
                      slice_contains(frames, SLICE(".erl:"));
    *out = (stack_report){.type = type, .message = slice_trim(slice_tail(line, 1)), .stack = stack};
    return has_frames && type.len && next_is_one_of(line, ")");
}

/* Java, .NET, JavaScript and PHP, whose frames follow what was thrown. */

/* .NET translates the "at" before a method, as in "bei Shop.Cart.Total()". */
static bool is_translated_frame(slice line) {
    if (take_all(&line, is_name_byte).len == 0 || !take_any(&line, " ")) return false;
    slice name = take_all(&line, is_type_byte);
    return slice_contains(name, SLICE(".")) && next_is_one_of(line, "(<`[+") && slice_contains(line, SLICE(")"));
}

static bool is_frame(slice line) {
    if (!take_spaces(&line)) return STARTS_WITH(line, "#0 ");
    return STARTS_WITH(line, "at ") || is_translated_frame(line);
}

/* Monolog's "production.ERROR". */
static bool is_channel_and_level(slice name) {
    const char *dot = memrchr(name.ptr, '.', name.len);
    slice rest = dot ? slice_tail(name, (size_t)(dot - name.ptr) + 1) : SLICE("");
    return severity_of_name(take_all(&rest, ascii_is_upper)) && rest.len == 0;
}

/* A class of any name counts if it is right above a frame that names a file, as in "BadRequest: MESSAGE". */
static bool find_class_above(slice line, slice frame, stack_report *out) {
    size_t uncaught = slice_find(line, 0, SLICE("Uncaught "));
    if (uncaught != SLICE_NOT_FOUND) line = slice_tail(line, uncaught + strlen("Uncaught "));
    if (take_prefix(&line, SLICE("Exception in thread \""))) {
        take_string(&line, &(slice){0});
        take_spaces(&line);
    }
    if (!take_thrown(line, out) || severity_of_name(out->type)) return false;
    if (is_channel_and_level(out->type) && !take_thrown(out->message, out)) return false;
    bool is_class = ascii_is_upper(out->type.ptr[0]) || slice_contains(out->type, SLICE("."));
    frame = trim_end(frame);
    bool names_file = slice_ends_with(frame, SLICE(")")) || slice_contains(frame, SLICE("/"));
    return is_class && slice_contains(frame, SLICE(".")) && slice_contains(frame, SLICE(":")) && names_file;
}

/* PHP starts with the root cause, and puts "Next " before each exception that wraps it. The last was not caught. */
static void find_outermost(slice frames, stack_report *found) {
    stack_report next;
    while ((frames = text_after(frames, SLICE("\nNext "))).len) {
        if (!take_thrown(trim_end(first_line(frames)), &next) || next.message.len == 0) continue;
        found->type = next.type;
        found->message = next.message;
    }
}

/* What was thrown is on the last line that names a class of error, before the first frame. An indented line may be a
 * part of a message, but .NET's console logger indents them all. */
static bool describe_frames(slice text, stack_report *out) {
    stack_report found = {0};
    slice above = SLICE("");
    for (slice rest = text, line; slice_next(&rest, '\n', &line);) {
        if (is_frame(line)) {
            if (found.type.len == 0 && !find_class_above(above, line, &found)) return false;
            *out = (stack_report){.type = found.type, .message = found.message, .stack = from_part(text, found.type)};
            if (STARTS_WITH(line, "#0 ")) find_outermost(rest, out);
            return true;
        }
        stack_report named;
        slice trimmed = slice_trim(line);
        if (!STARTS_WITH(trimmed, "Stack trace:")) above = trimmed;
        if (indent_of(line) == 0) {
            if (find_thrown(trimmed, &named)) found = named;
        } else if (take_thrown(trimmed, &named) && is_class_of_error(named.type)) {
            if (found.type.len == 0 || slice_contains(named.type, SLICE("."))) found = named;
        }
    }
    return false;
}

bool stack_describe(slice text, stack_report *out) {
    stack_report found;
    bool is_stack;
    if (text.len < STACK_MIN_BYTES) return false;
    if (slice_contains(text, SLICE("\n"))) {
        is_stack = describe_python(text, &found) || describe_go(text, &found) || describe_rust(text, &found) ||
                   describe_monolog(text, &found) || describe_frames(text, &found) || describe_ruby(text, &found) ||
                   describe_elixir(text, &found);
    } else {
        /* These three name the place on the line that says what was thrown. */
        is_stack = (stack_is_rust_panic(text) && describe_rust(text, &found)) || describe_monolog(text, &found) ||
                   (slice_ends_with(text, SLICE(")")) && describe_ruby(text, &found));
    }
    if (is_stack) *out = found;
    return is_stack;
}
