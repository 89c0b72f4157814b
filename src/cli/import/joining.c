#include "cli/import/joining.h"

#include "base/hash.h"
#include "base/scanning.h"
#include "codec/lines/stack.h"
#include "model/severity.h"

static bool is_goroutine(slice line) { return STARTS_WITH(line, "goroutine ") && slice_ends_with(line, SLICE("]:")); }
static bool is_python_group(slice line) { return STARTS_WITH(line, "+ Exception Group " STACK_PYTHON_START); }

/* Recognises "main.(*Cart).Add(0xc000012345)", or without its arguments as zap writes it. */
static bool is_go_call(slice line) {
    slice rest = line, name = line;
    slice_next(&rest, ' ', &name);
    return slice_contains(name, SLICE(".")) && (rest.len == 0 || slice_ends_with(line, SLICE(")")));
}

/* Before Rust 1.73 the message was on the line of the place. */
static join_context inside_rust(slice line) {
    return slice_ends_with(line, SLICE(":")) ? INSIDE_RUST_PLACE : INSIDE_RUST;
}

/* Rails puts the tags of a request, such as "[ID] ", before each line of a message, even an empty one. */
static slice tags_of(slice line) {
    slice rest = line;
    for (slice tag; next_is_one_of(rest, "[") && slice_next(&rest, ']', &tag);) take_spaces(&rest);
    return trim_end(taken_between(line, rest));
}

join_state joining_begin(const line_shape *first, unsigned severity) {
    slice line = first->text, message;
    join_state s = {
        .indent = indent_of(line),
        .first_hash = hash_bytes(line),
        .tags_hash = hash_bytes(tags_of(line)),
        .author = first->author,
        .is_warning_or_worse = first->has_level && severity >= SEVERITY_WARN,
        .has_time = first->has_time,
        .has_level = first->has_level && severity > 0,
    };
    if (slice_ends_with(line, SLICE(STACK_PYTHON_START))) s.inside = INSIDE_PYTHON;
    if (is_python_group(slice_trim(line))) s.inside = INSIDE_PYTHON_GROUP;
    if (stack_is_go_panic(line) || is_goroutine(line)) s.inside = INSIDE_GO;
    if (stack_is_rust_panic(line)) s.inside = inside_rust(line);
    if (stack_is_ruby_frame(line, &message) && message.len) s.inside = INSIDE_RUBY_MESSAGE;
    return s;
}

/* The first line of a stack belongs to the record before it only if that could have been logged for it. */
static bool expects_stack(const join_state *s) {
    return s->inside == INSIDE_MESSAGE && (s->is_warning_or_worse || (s->has_time && !s->has_level));
}

/* Accepts a line as part of the record, which it takes into a new context. Always returns true. */
static bool join_as(join_state *s, join_context inside) {
    s->inside = inside;
    return true;
}

/* Accepts the first line of a Python traceback, if one can start here. */
static bool join_python_start(join_state *s, join_context inside) {
    if (s->inside != INSIDE_PYTHON_CHAIN && !expects_stack(s)) return false;
    return join_as(s, inside);
}

static bool continues_indented(join_state *s, slice line) {
    if (is_python_group(line)) return join_python_start(s, INSIDE_PYTHON_GROUP);
    if (s->inside == INSIDE_MESSAGE) s->inside = INSIDE_FRAMES;
    if (s->inside == INSIDE_RUBY_MESSAGE && STARTS_WITH(line, "from ")) s->inside = INSIDE_RUBY;
    return true;
}

/* A frame with a message starts a crash, or after one its cause. The same crash again is a record of its own. */
static bool continues_with_ruby_frame(join_state *s, slice line, slice message) {
    bool is_in_ruby = s->inside == INSIDE_RUBY || s->inside == INSIDE_RUBY_MESSAGE;
    if (message.len == 0) return join_as(s, INSIDE_RUBY);
    bool is_cause = is_in_ruby && hash_bytes(line) != s->first_hash;
    if (!is_cause && !expects_stack(s)) return false;
    return join_as(s, INSIDE_RUBY_MESSAGE);
}

/* Decides about a line that has no header and is not indented. */
static bool continues_unindented(join_state *s, slice line, bool has_timestamp) {
    slice message;
    if (s->inside == INSIDE_PYTHON) return join_as(s, INSIDE_FRAMES); /* What was raised comes last. */
    if (s->inside == INSIDE_PYTHON_GROUP && next_is_one_of(line, "|+")) return true;
    if (STARTS_WITH(line, "During handling of the above exception", "The above exception was the direct cause"))
        return join_as(s, INSIDE_PYTHON_CHAIN);
    if (slice_equal(line, SLICE(STACK_PYTHON_START))) return join_python_start(s, INSIDE_PYTHON);

    if (stack_is_go_panic(line) || stack_is_rust_panic(line)) return false;
    if (is_goroutine(line)) return join_as(s, INSIDE_GO);
    if (s->inside == INSIDE_GO)
        return is_go_call(line) ||
               STARTS_WITH(line, "created by ", "[signal ", "panic(", "...", "exit status ", "runtime stack:");
    if (s->inside == INSIDE_RUST)
        return STARTS_WITH(line, "note: ", "stack backtrace:", "Stack backtrace:", "Caused by:", "right: ");

    if (stack_is_ruby_frame(line, &message)) return continues_with_ruby_frame(s, line, message);
    if (tags_of(line).len == line.len && hash_bytes(line) == s->tags_hash) return true;
    /* Ruby quotes the line of code after a blank one. */
    if (s->inside == INSIDE_RUBY_MESSAGE && (s->blank_lines || STARTS_WITH(line, "Did you mean?", "^"))) return true;

    if (STARTS_WITH(line, "Caused by:", "Stack trace:", "stack backtrace:", "Stack backtrace:", "--- End of ",
                    "[stacktrace]"))
        return join_as(s, INSIDE_FRAMES);
    /* Some of .NET's own exceptions have these between the message and the frames. */
    if (STARTS_WITH(line, "File name: '", "Parameter name: ", "Object name: '", "Actual value was ")) return true;
    bool is_numbered = line.len > 1 && line.ptr[0] == '#' && ascii_is_digit(line.ptr[1]);
    if (s->inside != INSIDE_MESSAGE &&
        (is_numbered || next_is_one_of(line, "}])") || STARTS_WITH(line, "\"}", "[previous exception] ", "Next ")))
        return true;

    if (stack_names_error(line) || STARTS_WITH(line, "** (")) return expects_stack(s);
    /* The rest of an error's message, or a frame in some other manner. */
    return s->has_time && s->is_warning_or_worse && !has_timestamp;
}

bool joining_continues(join_state *s, const line_shape *next, bool has_timestamp) {
    if (next->has_fields) return false;
    if (next->is_detail) return next->author == s->author;
    /* The message of a panic can start with anything. */
    if (s->inside == INSIDE_RUST_PLACE && !next->has_time) return join_as(s, INSIDE_RUST);
    if (next->is_header) return false;
    slice line = slice_trim(next->text);
    if (indent_of(next->text) > s->indent) return continues_indented(s, line);
    return continues_unindented(s, line, has_timestamp);
}
