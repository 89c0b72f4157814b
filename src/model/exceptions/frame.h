/* frame.h: one frame of a stack trace. A sender need not name its language, so a frame is known by its shape:
 *
 *     at reserve (/app/stock.js:35:26)                 JavaScript in V8
 *     reserve@https://shop.example/app.js:35:26        JavaScript in Firefox and Safari
 *     at shop.Stock.reserve(Stock.java:35)             the JVM, and OpenTelemetry's PHP SDK
 *     bei Shop.Stock.Reserve(Int32 id) in ...          .NET, whose first word is in the user's language
 *     File "/app/stock.py", line 35, in reserve        Python, with its source on the next line
 *     /app/stock.rb:35:in 'reserve'                    Ruby
 *     #0 /app/shop.php(35): Stock->reserve(17)         PHP
 *     #0 Stock.reserve (package:shop/stock.dart:35)    Dart
 *     main.reserve(0xc000012345)                       Go, with its file on the next line
 *     3: shop::reserve                                 Rust, perhaps with its file on the next line
 *     (shop 1.0.0) lib/stock.ex:35: Stock.reserve/1    Elixir */
#pragma once

#include "base/slice.h"

typedef enum {
    LANGUAGE_OTHER,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_JVM,
    LANGUAGE_DOTNET,
    LANGUAGE_PYTHON,
    LANGUAGE_RUBY,
    LANGUAGE_PHP,
    LANGUAGE_GO,
    LANGUAGE_RUST,
    LANGUAGE_ELIXIR,
} frame_language;

/* Its texts borrow from the stack trace, and any may be empty. */
typedef struct {
    frame_language language;
    slice function;  /* Without its arguments. For a lambda, it names the function around it if the runtime does. */
    slice file;      /* Without a line number. PHP gives the file of the call, not that of the function. */
    slice package;   /* Elixir's application. */
    slice source;    /* Python's line of code. */
    slice error;     /* Ruby's "message (Type)", which follows the first frame of each exception. */
    bool anonymous;  /* Its name does not tell it from the other functions of its file. */
    bool minified;   /* A minifier chose its name. */
    bool is_builtin; /* Its shape shows that it is the runtime's own. */
} frame;

/* Reads a line as a frame, and returns false if it is none. If the frame goes on in the next line, it takes that line
 * off `rest`. */
bool frame_read(slice line, slice *rest, frame *out);

/* The width of the blanks that start a line, with the bars that Python draws beside an exception group. */
size_t frame_indent(slice line);

/* A hash of what names the frame in every build and on every host. */
uint64_t frame_identity(const frame *f);
