/* stack_trace.h: where an exception and its causes were thrown, as their stack trace tells it. */
#pragma once

#include "model/exceptions/frame.h"

/* Causes beyond these take the place of the last, so the root cause always counts. */
#define STACK_TRACE_EXCEPTIONS_MAX 16

/* The part of a stack trace that is about one exception. Its frames are given by frame_identity, or are 0. */
typedef struct {
    slice type, message; /* From the line that introduces it; empty if there is none. */
    /* The innermost function of the application, and the next other one beyond its recursion. Some languages' traces
     * grow as the exception passes up, and others' are cut short. So that every report of a fault gives the same
     * frames, only a helper has a caller there. */
    uint64_t site, caller;
    slice source;      /* The site's line of code, in Python. */
    bool is_helper;    /* The site fails on behalf of its callers, as check() does. */
    uint64_t fallback; /* For want of a site: the innermost function of a library, or the file of a Rust panic. */
    bool anonymous;    /* The site's name does not tell it from the other functions of its file. */
    bool minified;
    bool thrown_outside; /* The site only called the library or the runtime that threw it. */
    bool is_accident;    /* In Python: it broke the handling of the exception before it, and does not wrap that. */
} thrown_exception;

typedef struct {
    frame_language language;
    thrown_exception exceptions[STACK_TRACE_EXCEPTIONS_MAX]; /* In the order of the text. There is at least one. */
    size_t count;
    bool is_of_recorder; /* It shows where a Go error was recorded. Those have no stack of their own. */
} stack_trace;

/* Parses a stack trace. `type` and `message` are the exception's attributes. The result borrows from `text`. */
void stack_trace_read(slice text, slice type, slice message, stack_trace *out);

static inline bool stack_trace_grows(frame_language language) {
    return language == LANGUAGE_PYTHON || language == LANGUAGE_DOTNET;
}

/* A type without its module, its namespace or the class around it. */
slice stack_trace_short_type(slice type);
