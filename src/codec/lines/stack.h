/* stack.h: says what was thrown, by the text of a stack trace. */
#pragma once

#include "base/slice.h"

#define STACK_PYTHON_START "Traceback (most recent call last):"
/* No name of a class with a frame after it is shorter. */
#define STACK_MIN_BYTES 12

/* Each text points into the one that was described, or is static. */
typedef struct {
    slice type, message, stack;
    bool is_escaped; /* The three were inside a JSON string, and still have its backslashes. */
} stack_report;

/* Returns false unless the text has a stack in the manner of Java, .NET, JavaScript, PHP, Python, Go, Ruby, Rust or
 * Elixir. */
bool stack_describe(slice text, stack_report *out);

/* Each of these returns whether a single line has some form. */

/* The form is "TypeError: message", with a name that classes of errors have. */
bool stack_names_error(slice line);
bool stack_is_go_panic(slice line);
bool stack_is_rust_panic(slice line);
/* The form is "app.rb:14:in 'weight'". `*message` gets what follows that and a colon, which the first line of a crash
 * has. */
bool stack_is_ruby_frame(slice line, slice *message);
