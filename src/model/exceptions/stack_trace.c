#include "model/exceptions/stack_trace.h"

#include "base/scanning.h"
#include "model/exceptions/libraries.h"

/* Only this much of a line counts. A longer one is data in a message, or else ends in arguments. */
#define LINE_MAX_BYTES 2048
/* A stack that has overflowed is searched for a cycle of up to this many functions. */
#define CYCLE_MAX 32

typedef struct {
    stack_trace *trace;
    thrown_exception *current;
    bool overflowed;
    bool panicked;
    bool in_handler; /* Python has said that the next exception came while it handled this one. */
    slice first_line;
    size_t suppressed_indent; /* Unless it is 0, lines that are indented this far are about a suppressed exception. */

    struct { /* About the current exception. */
        size_t frames;
        bool is_settled;     /* No further frame can change it, but one of the site's. */
        slice site_function; /* If a recursion through it could lie further on. */
        bool in_handler;
        size_t python_indent; /* The indent of its frames. */
        uint64_t python_caller;
        slice php_file; /* The file of the next frame's function. */
        uint64_t seen[CYCLE_MAX];
        size_t seen_count;
        uint64_t least_repeated;
    } part;
} trace_reader;

slice stack_trace_short_type(slice type) {
    slice name = last_part(text_before(type, SLICE("`")), ".:\\$+"); /* .NET lists a generic's arguments after `. */
    return name.len ? name : type;
}

/* Reads "Type: message", "Type [CODE]: message" or "Type (code): message". */
static void read_heading(slice line, thrown_exception *into) {
    slice start = text_before(line, SLICE(": "));
    into->type = text_before(text_before(start, SLICE(" ")), SLICE("("));
    into->message = slice_trim(slice_tail(line, start.len + 1));
}

static void begin_exception(trace_reader *r) {
    stack_trace *t = r->trace;
    if (t->count < STACK_TRACE_EXCEPTIONS_MAX) t->count++;
    r->current = &t->exceptions[t->count - 1];
    *r->current = (thrown_exception){0};
    memset(&r->part, 0, sizeof r->part);
}

/* ---- Frames ---- */

static void set_site(thrown_exception *e, const frame *f, uint64_t identity) {
    e->site = identity;
    e->anonymous = f->anonymous && f->source.len == 0;
    e->minified = f->minified;
}

/* V8 keeps ten frames, Erlang eight, and Go's SDK 2,048 bytes. Recursion or a library soon pushes a caller out. */
static bool is_cut_short(frame_language language) {
    return language == LANGUAGE_JAVASCRIPT || language == LANGUAGE_ELIXIR || language == LANGUAGE_GO;
}

/* Whether a name starts with one of the verbs, as "_ensure_paid", "ensurePaid" and "EnsurePaid" do with "ensure". */
static bool starts_with_verb(slice name, const char *const *verbs) {
    take_prefix(&name, SLICE("_"));
    size_t length = MIN(name.len, 1);
    while (length < name.len && ascii_is_lower(name.ptr[length])) length++;
    for (; length && *verbs; verbs++) {
        if (ascii_lower(name.ptr[0]) == **verbs && slice_equal_nocase(slice_head(name, length), slice_of(*verbs)))
            return true;
    }
    return false;
}

static bool has_helpers_name(const frame *f) {
    slice name = last_part(f->function, ".");
    if (starts_with_verb(name, ANY_OF("check", "ensure", "require", "assert", "expect", "raise", "throw", "fail",
                                      "abort", "must", "invariant")))
        return true;
    if (f->language == LANGUAGE_DOTNET) return contains_any(f->function, ANY_OF(".Guard.", ".ThrowHelper."));
    /* JavaScript's trace starts where the error was made, as in notFoundError(). */
    return f->language == LANGUAGE_JAVASCRIPT && slice_ends_with(name, SLICE("Error"));
}

/* Whether a function seems to wrap a client or convert a value for the whole application. The fault is then more likely
 * its caller's. */
static bool is_shared(const frame *f) {
    if (starts_with_verb(last_part(f->function, "."), ANY_OF("api", "call", "exec", "execute", "fetch", "format",
                                                             "post", "query", "request", "retry", "send", "with")) ||
        contains_any(f->function, ANY_OF("getJson", "getJSON")))
        return true;
    slice name = last_part(f->file, "/\\"), folder = slice_head(f->file, f->file.len - MIN(name.len + 1, f->file.len));
    const char *const *modules =
        ANY_OF("client", "common", "database", "db", "helper", "helpers", "http", "repo", "shared", "util", "utils");
    return is_any(text_before(name, SLICE(".")), modules) ||
           is_any(last_part(folder, "/\\"), ANY_OF("helpers", "util", "utils"));
}

/* Whether a Python line raises an error that it was given, as "raise ValueError(message)" and
 * "response.raise_for_status()" do. */
static bool raises_what_it_is_given(slice source) {
    return slice_contains(source, SLICE(".raise_for_status(")) ||
           (STARTS_WITH(source, "raise ", "assert ") &&
            is_any(last_part(text_before(source, SLICE(")")), "( ="), ANY_OF("msg", "message", "reason", "detail")));
}

/* Python prints the innermost frame last, so each frame replaces the site that was found before. */
static void take_python_frame(trace_reader *r, const frame *f, uint64_t identity) {
    thrown_exception *e = r->current;
    if (identity != e->site) r->part.python_caller = e->site;
    set_site(e, f, identity);
    e->source = f->source;
    e->is_helper = has_helpers_name(f) || raises_what_it_is_given(f->source);
    e->caller = e->is_helper ? r->part.python_caller : 0;
}

/* A stack overflows in whichever function of a cycle it happens to, so the site is the one with the least hash. */
static void take_overflowed(trace_reader *r, const frame *f, uint64_t identity) {
    bool repeats = false;
    for (size_t i = 0; i < MIN(r->part.seen_count, CYCLE_MAX); i++) repeats |= r->part.seen[i] == identity;
    if (!repeats) r->part.seen[r->part.seen_count++ % CYCLE_MAX] = identity;
    if (repeats && (!r->part.least_repeated || identity < r->part.least_repeated)) r->part.least_repeated = identity;
    if (!r->current->site || identity == r->part.least_repeated) set_site(r->current, f, identity);
}

static bool is_bare_yield(slice source) {
    return slice_contains(source, SLICE("yield")) && !contains_any(source, ANY_OF("(", "[", "."));
}

static void take_site(trace_reader *r, const frame *f, uint64_t identity) {
    thrown_exception *e = r->current;
    set_site(e, f, identity);
    e->thrown_outside = r->part.frames > 1;
    if (f->language == LANGUAGE_DOTNET || is_cut_short(f->language)) {
        e->is_helper = has_helpers_name(f) || (is_cut_short(f->language) && is_shared(f));
        r->part.is_settled = !e->is_helper && !e->anonymous;
    } else {
        r->part.site_function = f->function;
    }
}

static void take_application_frame(trace_reader *r, const frame *f) {
    thrown_exception *e = r->current;
    uint64_t identity = frame_identity(f) | 1;
    if (r->overflowed) {
        take_overflowed(r, f, identity);
    } else if (f->language == LANGUAGE_PYTHON) {
        /* A context manager only passes on what was raised in its block. */
        if (!is_bare_yield(f->source)) take_python_frame(r, f, identity);
    } else if (!e->site) {
        take_site(r, f, identity);
    } else if (identity == e->site) {
        e->anonymous &= f->anonymous; /* A lambda that runs within its own function is part of that. */
        e->caller = 0;
        r->part.is_settled = is_cut_short(f->language) && !e->is_helper && !e->anonymous;
    } else {
        if (!e->caller && (f->language != LANGUAGE_DOTNET || e->is_helper)) e->caller = identity;
        r->part.is_settled = true;
    }
}

/* Returns whether the frame is one of those that report an error or a panic. */
static bool take_go_reporter(trace_reader *r, const frame *f) {
    if (is_any(f->function, ANY_OF("panic", "runtime.gopanic"))) {
        /* The frames so far have recovered from it. */
        *r->current = (thrown_exception){0};
        r->part.is_settled = false;
        r->panicked = true;
        r->trace->is_of_recorder = false;
        return true;
    }
    bool records = contains_any(f->function, ANY_OF(".recordStackTrace", ".RecordError", "runtime/debug.Stack"));
    if (records && !r->panicked) r->trace->is_of_recorder = true;
    return records;
}

static void take_ruby_error(trace_reader *r, slice error) {
    slice type = last_part(error, "(");
    if (!take_suffix(&type, SLICE(")"))) type = SLICE("");
    begin_exception(r);
    r->current->type = type;
    r->current->message = type.len ? slice_trim(slice_head(error, error.len - type.len - strlen("()"))) : error;
}

static void take_frame(trace_reader *r, frame *f, size_t indent) {
    if (r->trace->language == LANGUAGE_OTHER) r->trace->language = f->language;
    if (f->error.len && r->part.frames) take_ruby_error(r, f->error);
    r->part.frames++;
    if (f->language == LANGUAGE_PYTHON) {
        r->part.python_indent = indent;
        r->current->is_accident = r->part.in_handler && !slice_contains(f->source, SLICE("raise "));
    }
    if (f->language == LANGUAGE_PHP) SWAP(f->file, r->part.php_file);
    if (f->function.len && slice_equal(f->function, r->part.site_function)) r->part.is_settled = false;
    if ((f->language == LANGUAGE_GO && take_go_reporter(r, f)) || r->part.is_settled) return;
    /* In PHP, a function that calls back from no file is built in. */
    if (f->language == LANGUAGE_PHP && r->part.frames > 1 && f->file.len == 0) return;

    frame_owner owner = libraries_owner(f);
    if (owner == OWNER_APPLICATION) take_application_frame(r, f);
    if (owner != OWNER_LIBRARY) return;
    if (r->current->site) {
        r->part.is_settled = libraries_dispatches(f);
    } else if (!r->current->fallback || f->language == LANGUAGE_PYTHON) {
        r->current->fallback = frame_identity(f) | 1;
        r->current->minified = f->minified;
    }
}

/* ---- Other lines ---- */

/* Python names an exception after its frames. */
static void take_python_line(trace_reader *r, slice text, size_t indent) {
    if (slice_ends_with(text, SLICE("Traceback (most recent call last):"))) {
        if (r->part.frames) begin_exception(r);
        r->part.in_handler = r->in_handler;
        r->in_handler = false;
    } else if (slice_starts_with(text, SLICE("During handling of the above exception"))) {
        r->in_handler = true;
    } else if (r->part.frames && r->current->type.len == 0 && indent < r->part.python_indent) {
        read_heading(text, r->current);
    }
}

/* Returns whether the line introduces a cause. */
static bool take_cause(trace_reader *r, slice text) {
    if (r->trace->language == LANGUAGE_PHP && take_prefix(&text, SLICE("Next "))) {
        /* PHP starts with the root cause. */
        if (r->trace->count == 1) read_heading(r->first_line, r->current);
    } else if (!take_prefix(&text, SLICE("Caused by: ")) && !take_prefix(&text, SLICE("caused by: ")) &&
               !take_prefix(&text, SLICE("[cause]: ")) &&
               !take_prefix(&text, SLICE("[previous exception] [object] ("))) {
        return false;
    }
    begin_exception(r);
    read_heading(text, r->current);
    r->part.php_file = text;
    return true;
}

/* .NET names the inner exceptions first, and then lists the frames of all, from the innermost on. */
static void take_inner_types(trace_reader *r, slice text) {
    stack_trace *t = r->trace;
    while ((text = text_after(text, SLICE("---> "))).len) {
        if (text.ptr[0] == '(') text = text_after(text, SLICE(") ")); /* As in "(Inner Exception #1) ". */
        if (t->count < STACK_TRACE_EXCEPTIONS_MAX) t->count++;
        thrown_exception inner = {0};
        read_heading(text, &inner);
        t->exceptions[t->count - 1] = (thrown_exception){.type = inner.type, .message = inner.message};
    }
}

/* Without RUST_BACKTRACE, a panic names only its file. Before Rust 1.73 that came after the message. */
static void take_panic_place(trace_reader *r, slice text) {
    slice place = text_after(text, SLICE("panicked at "));
    if (place.len) r->current->fallback = frame_identity(&(frame){.file = last_part(place, " ")}) | 1;
}

/* Most lines of a long trace come after the frames that count, and one look at their start is enough for them. */
static bool is_spare_frame(const trace_reader *r, slice text) {
    return r->part.is_settled && take_prefix(&text, SLICE("at ")) &&
           (r->part.site_function.len == 0 || !slice_starts_with(text, r->part.site_function));
}

static void take_line(trace_reader *r, slice line, slice *rest) {
    size_t indent = frame_indent(line);
    if (is_spare_frame(r, slice_tail(line, indent))) return;
    slice text = slice_trim(slice_tail(line, indent));
    if (text.len == 0) return;
    if (r->suppressed_indent && indent >= r->suppressed_indent) return;
    r->suppressed_indent = slice_starts_with(text, SLICE("Suppressed: ")) ? indent : 0;
    if (r->suppressed_indent) return;

    frame f;
    if (r->trace->language == LANGUAGE_PYTHON && !slice_starts_with(text, SLICE("File \""))) {
        take_python_line(r, text, indent);
    } else if (take_cause(r, text)) {
        return;
    } else if (frame_read(line, rest, &f)) {
        take_frame(r, &f, indent);
    } else if (r->part.frames && r->trace->language == LANGUAGE_GO && slice_starts_with(text, SLICE("goroutine "))) {
        *rest = SLICE(""); /* The other goroutines were only bystanders. */
    } else {
        if (slice_contains(text, SLICE(".php:"))) r->part.php_file = text; /* PHP's heading says where it was thrown. */
        take_inner_types(r, text);
        take_panic_place(r, text);
    }
}

static void take_lines(trace_reader *r, slice text) {
    for (slice line; slice_next(&text, '\n', &line);) take_line(r, slice_head(line, LINE_MAX_BYTES), &text);
}

static bool is_overflow(slice type, slice message) {
    return is_any(stack_trace_short_type(type),
                  ANY_OF("StackOverflowError", "StackOverflowException", "RecursionError", "SystemStackError")) ||
           STARTS_WITH(message, "Maximum call stack size", "too much recursion");
}

void stack_trace_read(slice text, slice type, slice message, stack_trace *out) {
    out->language = LANGUAGE_OTHER;
    out->count = 0;
    out->is_of_recorder = false;
    trace_reader r = {.trace = out, .overflowed = is_overflow(type, message)};
    r.first_line = first_line(text);
    begin_exception(&r);

    /* The trace repeats the message, and a later line of that could pass for a frame. */
    slice head = first_line(message);
    size_t at = head.len < message.len && message.len < text.len ? slice_find(text, 0, message) : SLICE_NOT_FOUND;
    if (at != SLICE_NOT_FOUND) {
        take_lines(&r, slice_head(text, at + head.len));
        text = slice_tail(text, at + message.len);
    }
    take_lines(&r, text);
    bool needs_heading = out->language == LANGUAGE_JAVASCRIPT || (out->language == LANGUAGE_JVM && message.len == 0);
    if (needs_heading && slice_contains(r.first_line, SLICE(": "))) read_heading(r.first_line, &out->exceptions[0]);
}
