#include "model/exceptions/fingerprint.h"

#include "base/hash.h"
#include "base/scanning.h"
#include "model/exceptions/keywords.h"
#include "model/exceptions/masking.h"
#include "model/exceptions/runtime_message.h"
#include "model/exceptions/stack_trace.h"

/* The exception that was reported, as opposed to its causes. */
typedef struct {
    slice type, message;
    const thrown_exception *thrown;
    bool was_wrapped;
} subject;

/* A span gives a JavaScript error's code for its type where pino gives its class, and pino adds the causes to its
 * message. Python's logs give an exception's first argument for its message. The stack trace is the same in both. */
static subject find_subject(const stack_trace *trace, slice type, slice message) {
    subject found = {.type = stack_trace_short_type(type), .message = message, .thrown = &trace->exceptions[0]};
    const thrown_exception *first = found.thrown;
    if (message.len == 0 && slice_equal(stack_trace_short_type(first->type), found.type))
        found.message = first->message;
    if (trace->language == LANGUAGE_JAVASCRIPT && first->message.len && slice_starts_with(message, first->message)) {
        found.type = stack_trace_short_type(first->type);
        if (slice_starts_with(slice_tail(message, first->message.len), SLICE(": "))) found.message = first->message;
    }
    if (trace->language == LANGUAGE_PYTHON) {
        found.thrown = &trace->exceptions[trace->count - 1];
        for (const thrown_exception *e = first; e < first + trace->count; e++) {
            if (slice_equal(stack_trace_short_type(e->type), found.type)) found.thrown = e;
        }
        if (found.thrown->message.len) found.message = found.thrown->message;
    }
    return found;
}

/* Runtimes and frameworks put these around an exception that passes from one task or layer to another. */
static bool is_wrapper(slice type) {
    return is_any(type,
                  ANY_OF("ExecutionException", "CompletionException", "InvocationTargetException",
                         "UndeclaredThrowableException", "ServletException", "NestedServletException", "ExceptionGroup",
                         "BaseExceptionGroup", "AggregateException", "TargetInvocationException"));
}

/* Takes wrappers off the trace, unless they carry several exceptions. */
static subject unwrap(stack_trace *trace, subject s) {
    while (is_wrapper(s.type) && s.thrown == trace->exceptions && trace->count > 1) {
        thrown_exception *outer = &trace->exceptions[0], *inner = &trace->exceptions[1];
        if (trace->language != LANGUAGE_JVM && trace->count > 2) break;
        if (trace->language == LANGUAGE_DOTNET) { /* The first frames are the inner exception's already. */
            outer->type = inner->type;
            outer->message = inner->message;
        } else {
            memmove(outer, inner, (trace->count - 1) * sizeof *outer);
        }
        trace->count--;
        s = (subject){stack_trace_short_type(outer->type), outer->message, outer, .was_wrapped = true};
    }
    return s;
}

static uint64_t hash_error(subject s, uint64_t service) {
    slice line = slice_trim(first_line(slice_head(s.message, MASKING_MAX_BYTES))), unquoted = line;
    bool is_quoted = take_prefix(&unquoted, SLICE("'")) && take_suffix(&unquoted, SLICE("'"));
    return hash_seeded(is_quoted ? unquoted : line, hash_seeded(s.type, service));
}

/* Python's getattr() is given its name as a value. */
static bool names_the_code(const stack_trace *trace, subject s) {
    return runtime_message_names_code(trace->language, s.message) &&
           !slice_contains(s.thrown->source, SLICE("getattr("));
}

static bool has_known_place(const thrown_exception *e) { return e->site && !e->anonymous; }

static bool stack_says_too_little(const stack_trace *trace, subject s) {
    const thrown_exception *e = s.thrown;
    if (!has_known_place(e)) return true;
    /* Node.js and its libraries throw a plain Error for everything. */
    return trace->language == LANGUAGE_JAVASCRIPT &&
           (slice_equal(s.type, SLICE("ReferenceError")) ||
            (e->thrown_outside && slice_equal_nocase(e->type, SLICE("error"))));
}

/* Whether a parser threw the exception. Its messages differ with the input, but the code that did not expect bad input
 * has only one fault. */
static bool is_about_input(subject s) {
    if (slice_equal(s.type, SLICE("SyntaxError"))) return slice_contains(first_line(s.message), SLICE("JSON"));
    return is_any(s.type, ANY_OF("JSONDecodeError", "JsonParseException", "JsonException", "JSONException",
                                 "JsonReaderException", "MalformedJsonException", "ParserError", "ScannerError",
                                 "YAMLException", "SAXParseException", "XmlException", "XMLSyntaxError", "ExpatError",
                                 "DateTimeParseException", "URISyntaxException", "UnicodeDecodeError"));
}

/* .NET words its own exceptions in the language of the host. */
static bool is_translated(const stack_trace *trace, const thrown_exception *e, slice type) {
    return trace->language == LANGUAGE_DOTNET &&
           (e->thrown_outside ||
            is_any(type, ANY_OF("NullReferenceException", "IndexOutOfRangeException", "DivideByZeroException",
                                "InvalidCastException", "OverflowException", "ArgumentNullException")));
}

/* The text of a Python line such as `raise Locked(f"user {name} is locked")`, which tells one `raise` of a function
 * from another whatever the values are. */
static slice raised_text(slice code) {
    if (!take_prefix(&code, SLICE("raise "))) return SLICE("");
    slice text = text_after(code, SLICE("("));
    take_prefix(&text, SLICE("f"));
    if (text.len == 0 || !is_one_of(text.ptr[0], "\"'")) return SLICE("");
    return text_before(slice_tail(text, 1), slice_head(text, 1));
}

/* Whether a Python line such as `raise Failed(reply["error"])` makes an exception, and does not go on in the next. */
static bool is_whole_raise(slice code) {
    return slice_starts_with(code, SLICE("raise ")) && slice_ends_with(text_before(code, SLICE(" from ")), SLICE(")"));
}

/* The key of a Python KeyError, if its line spells that out as `order["price"]` does. */
static slice spelled_key(slice code, slice type, slice message) {
    if (!slice_equal(type, SLICE("KeyError")) || !take_prefix(&message, SLICE("'")) ||
        !take_suffix(&message, SLICE("'")))
        return SLICE("");
    while ((code = text_after(code, SLICE("["))).len) {
        if (is_one_of(code.ptr[0], "\"'") &&
            slice_equal(text_before(slice_tail(code, 1), slice_head(code, 1)), message))
            return message;
    }
    return SLICE("");
}

/* Hashes what tells the exception apart from others of its type and place. */
static uint64_t hash_wording(const stack_trace *trace, subject s, uint64_t seed) {
    const thrown_exception *e = s.thrown;
    if ((e->site || e->fallback) && is_about_input(s)) return seed;
    if (names_the_code(trace, s)) return runtime_message_hash(trace->language, s.message, has_known_place(e), seed);
    if (stack_says_too_little(trace, s)) return masking_hash(s.message, e->minified, seed);
    slice text = raised_text(e->source), key = spelled_key(e->source, s.type, s.message);
    if (text.len) return masking_hash(text, false, seed);
    if (!e->is_helper && is_whole_raise(e->source)) return hash_seeded(e->source, seed);
    if (key.len) return hash_seeded(key, seed);
    return is_translated(trace, e, s.type) ? seed : keywords_hash(s.message, seed);
}

static uint64_t hash_thrown(const stack_trace *trace, subject s, uint64_t seed) {
    const thrown_exception *e = s.thrown;
    uint64_t place[] = {e->site ? e->site : e->fallback, e->caller};
    return hash_wording(trace, s, hash_seeded(SLICE_OF_OBJECT(place), seed));
}

static subject subject_of_cause(const thrown_exception *e) {
    return (subject){.type = stack_trace_short_type(e->type), .message = e->message, .thrown = e};
}

/* Hashes the causes of an exception. Neither their order nor their number counts: tasks fail in any order, and a retry
 * chains the same cause again. */
static uint64_t hash_causes(const stack_trace *trace, const thrown_exception *reported) {
    uint64_t hashes[STACK_TRACE_EXCEPTIONS_MAX], sum = 0;
    size_t count = 0;
    for (const thrown_exception *e = trace->exceptions; e < trace->exceptions + trace->count; e++) {
        if (e == reported) continue;
        subject cause = subject_of_cause(e);
        uint64_t hash = hash_bytes(cause.type);
        if (trace->language != LANGUAGE_DOTNET) {
            hash = hash_thrown(trace, cause, hash);
        } else if (!is_translated(trace, reported, cause.type)) { /* That has the frames of its causes. */
            hash = keywords_hash(cause.message, hash);
        }
        bool repeats = false;
        for (size_t i = 0; i < count; i++) repeats |= hashes[i] == hash;
        if (repeats) continue;
        hashes[count++] = hash;
        sum += hash;
    }
    return sum;
}

/* Whether every report of a wrapper names its cause's type and message. In JavaScript only loggers do. */
static bool prints_causes(frame_language language) {
    return language == LANGUAGE_JVM || language == LANGUAGE_DOTNET || language == LANGUAGE_PYTHON ||
           language == LANGUAGE_RUBY;
}

/* How many exceptions the reported one wraps, one within the other. `*root` is the innermost. */
static size_t follow_causes(const stack_trace *trace, subject reported, subject *root) {
    const thrown_exception *first = trace->exceptions, *e = reported.thrown;
    *root = reported;
    if (trace->language == LANGUAGE_PYTHON) {
        while (e > first && !e->is_accident) e--;
    } else if (prints_causes(trace->language)) {
        e = first + trace->count - 1;
    }
    /* A wrapper that is still there has several exceptions side by side. */
    if (e == reported.thrown || e->type.len == 0 || is_wrapper(reported.type)) return 0;
    *root = subject_of_cause(e);
    return (size_t)(e > reported.thrown ? e - reported.thrown : reported.thrown - e);
}

/* Hashes a span's name with its values masked, since it may be a path with ids in it. */
static uint64_t hash_span_name(slice name, uint64_t hash) {
    for (slice word; take_name(&name, &word);) hash = masking_hash(word, false, hash);
    return hash;
}

static fingerprint_detail detail_of(const stack_trace *trace, subject reported) {
    const thrown_exception *e = reported.thrown;
    if (!e->site) return e->fallback ? DETAIL_PARTIAL : DETAIL_MESSAGE;
    /* A helper's caller is not in the trace yet, or Java has left out the frames that the wrapper has too. */
    if (!e->caller && ((e->is_helper && stack_trace_grows(trace->language)) ||
                       (reported.was_wrapped && trace->language == LANGUAGE_JVM)))
        return DETAIL_PARTIAL;
    /* Only loggers print the causes of a JavaScript error. */
    if (trace->language == LANGUAGE_JAVASCRIPT && trace->count > 1) return DETAIL_PARTIAL;
    return prints_causes(trace->language) ? DETAIL_FULL : DETAIL_FINAL;
}

exception_identity fingerprint_of(const source *from, slice type, slice message, slice stack, slice span_name) {
    stack_trace trace;
    stack_trace_read(stack, type, message, &trace);
    if (trace.is_of_recorder) trace.exceptions[0] = (thrown_exception){0};
    subject outermost = find_subject(&trace, type, message), reported = unwrap(&trace, outermost), root;
    size_t depth = follow_causes(&trace, reported, &root);

    uint64_t service = hash_seeded(from->service_namespace, hash_seeded(from->service, FINGERPRINT_VERSION));
    uint64_t seed = hash_seeded(reported.type, service);
    uint64_t parts[] = {hash_thrown(&trace, reported, seed), hash_causes(&trace, reported.thrown)};
    fingerprint_detail detail = detail_of(&trace, reported);
    if (detail == DETAIL_MESSAGE && reported.message.len == 0) parts[0] = hash_span_name(span_name, parts[0]);
    uint64_t own_error = hash_error(outermost, service);
    return (exception_identity){
        .fingerprint = hash_bytes(SLICE_OF_OBJECT(parts)),
        .error = own_error,
        .root_error = depth || reported.was_wrapped ? hash_error(root, service) : own_error,
        .depth = (unsigned)MIN(depth, FINGERPRINT_DEPTH_MAX),
        .detail = detail,
        .by_message = names_the_code(&trace, reported) || stack_says_too_little(&trace, reported),
        .trace_grows = stack_trace_grows(trace.language),
    };
}
