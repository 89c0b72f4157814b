/* Pairs of reports, in the forms that each language's SDK sends, that must and must not be one issue. */
#include "unit.h"

#include "model/exceptions/fingerprint.h"

typedef struct {
    const char *stack, *message, *type, *service, *span_name;
} report;

typedef struct {
    const char *name;
    report one, other;
} pair;

#define NODE(message, function, place)                                                                                 \
    {                                                                                                                  \
        "TypeError: " message "\n    at " function " (/app/stock.js:" place ")\n"                                      \
        "    at async Promise.all (index 3)\n"                                                                         \
        "    at process.processTicksAndRejections (node:internal/process/task_queues:95:5)",                           \
            message                                                                                                    \
    }

#define FIREFOX(function, place)                                                                                       \
    { function "@https://shop.example/app.js:" place "\n@https://shop.example/main.js:3:1\n", "x is undefined" }

#define JAVA(between)                                                                                                  \
    {                                                                                                                  \
        "java.lang.IllegalStateException: sold out\n\tat shop.Stock.reserve(Stock.java:35)\n" between                  \
        "\tat java.base/java.lang.Thread.run(Thread.java:833)\n",                                                      \
            "sold out"                                                                                                 \
    }
#define JAVA_CAUSE(message, method)                                                                                    \
    JAVA("Caused by: java.net.ConnectException: " message "\n\tat shop.Db." method "(Db.java:9)\n\t... 23 more\n")

#define DOTNET(between)                                                                                                \
    {                                                                                                                  \
        "System.InvalidOperationException: sold out\r\n"                                                               \
        "   at Shop.Stock.Reserve(Int32 id) in C:\\src\\Stock.cs:line 35\r\n" between                                  \
        "--- End of stack trace from previous location ---\r\n   at Program.Main(String[] args)",                      \
            "sold out"                                                                                                 \
    }

#define PYTHON(message, function, line)                                                                                \
    {                                                                                                                  \
        "Traceback (most recent call last):\n  File \"/app/stock.py\", line " line ", in " function "\n"               \
        "    take(order, " line ")\n    ~~~~^^^^^^^\nKeyError: " message "\n",                                         \
            message                                                                                                    \
    }

#define PYTHON_GROUP(function, line)                                                                                   \
    {                                                                                                                  \
        "  + Exception Group Traceback (most recent call last):\n"                                                     \
        "  |   File \"/venv/starlette/_utils.py\", line 76, in collapse_excgroups\n  |     yield\n"                    \
        "  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)\n"                                      \
        "  +-+---------------- 1 ----------------\n    | Traceback (most recent call last):\n"                         \
        "    |   File \"/app/stock.py\", line " line ", in " function "\n    | KeyError: 'sku'\n"                      \
        "    +------------------------------------\n",                                                                 \
            "unhandled errors in a TaskGroup (1 sub-exception)"                                                        \
    }

#define RUBY(message, method, root)                                                                                    \
    {                                                                                                                  \
        root "/stock.rb:35:in `" method "': " message " (RuntimeError)\n\tfrom " root                                  \
             "/shop.rb:3:in 'Shop#order'\n\tfrom bin/rails:4:in `<main>'\n",                                           \
            message                                                                                                    \
    }

#define PHP(call)                                                                                                      \
    { "#0 /app/Shop.php(12): " call "\n#1 {main}", "sold out" }

#define GO(goroutine, call, line)                                                                                      \
    {                                                                                                                  \
        "goroutine " goroutine " [running]:\n" call "\n\t/app/stock.go:" line "\n"                                     \
        "created by net/http.(*Server).Serve in goroutine 1\n\t/usr/local/go/src/net/http/server.go:3285 +0x4b4\n",    \
            "sold out"                                                                                                 \
    }

#define RUST(symbol, place, compiler)                                                                                  \
    {                                                                                                                  \
        "   0: " symbol "\n             at ./src/stock.rs:" place "\n   1: core::ops::function::FnOnce::call_once\n"   \
        "             at /rustc/" compiler "/library/core/src/ops/function.rs:250:5\n   2: main\n",                    \
            "sold out"                                                                                                 \
    }
#define RUSTC "eeb90cda1969383f56a2637cbd3037bdf598841c"

#define ELIXIR(function, line)                                                                                         \
    { "    (shop 1.0.0) lib/stock.ex:" line ": Stock." function "/1\n", "sold out" }

/* In V8's form, with the message in its first line. */
#define V8(type, message, frames)                                                                                      \
    { type ": " message frames, message, type }
#define AT "\n    at "
#define EXPRESS AT "Layer.handle [as handle_request] (/app/node_modules/express/lib/router/layer.js:95:5)"
#define UNDEFINED(name) "Cannot read properties of undefined (reading '" name "')"
#define BUNDLE(file) V8("TypeError", "x", AT "pick (https://shop.example/assets/" file ":2:18411)")
#define MINIFIED(message, name) V8("TypeError", message, AT name " (https://shop.example/app.js:1:5120)")

#define TRACEBACK "Traceback (most recent call last):\n"
#define IN(file, function) "  File \"" file "\", line 1, in " function "\n    work()\n"
#define PYTHON_CHAIN(cause)                                                                                            \
    {                                                                                                                  \
        TRACEBACK IN("/app/db.py", "load") cause "\n\nThe above exception was the direct cause of the following "      \
                                                 "exception:\n\n" TRACEBACK IN("/app/db.py", "get") "db.Failed: no\n", \
            "no", "db.Failed"                                                                                          \
    }
#define MEMBER(function)                                                                                               \
    "  +---------------- 1 ----------------\n    | " TRACEBACK "    |   File \"/app/jobs.py\", line 4, in " function   \
    "\n    |     step()\n    | KeyError: 'a'\n"
#define TASK_GROUP(members)                                                                                            \
    {                                                                                                                  \
        "  + Exception Group " TRACEBACK                                                                               \
        "  |   File \"/app/main.py\", line 9, in serve\n  | ExceptionGroup: x\n" members,                              \
            "x", "ExceptionGroup"                                                                                      \
    }

#define DOTNET_IN(at, line, method, message)                                                                           \
    {                                                                                                                  \
        "System.Exception: " message "\r\n   " at                                                                      \
        " System.Linq.Enumerable.First[TSource](IEnumerable`1 source)\r\n   " at " Shop.Stock." method                 \
        "(Int32 id) in C:\\Program Files (x86)\\Stock.cs:" line " 35",                                                 \
            message                                                                                                    \
    }
#define DOTNET_INNER(type)                                                                                             \
    {                                                                                                                  \
        "Shop.Failed: no\n ---> " type ": why\n   at Shop.Tax.Share() in /src/Tax.cs:line 3\n"                         \
        "   --- End of inner exception stack trace ---\n   at Shop.Job.Run()",                                         \
            "no"                                                                                                       \
    }

#define GO_CALL(function, file) function "(0xc000012345)\n\t" file ":35 +0x1d\n"
#define GO_RECORDED(message, calls)                                                                                    \
    {                                                                                                                  \
        "goroutine 7 [running]:\n" GO_CALL("go.opentelemetry.io/otel/sdk/trace.recordStackTrace",                      \
                                           "/go/pkg/mod/go.opentelemetry.io/otel/sdk@v1.38.0/trace/span.go") calls "", \
            message                                                                                                    \
    }
#define GO_PANIC(message, function)                                                                                    \
    GO_RECORDED(message, GO_CALL("shop/web.Recover.func1", "/src/web/recover.go") GO_CALL(                             \
                             "panic", "/usr/local/go/src/runtime/panic.go") GO_CALL(function, "/src/stock.go"))

#define JAVA_AT(frames)                                                                                                \
    { "java.lang.Error: x" frames, "x" }
#define J(method) "\n\tat " method "(File.java:1)"
#define OVERFLOW(frames)                                                                                               \
    { "java.lang.StackOverflowError" frames, .type = "java.lang.StackOverflowError" }

#define LARAVEL(function, middle)                                                                                      \
    {                                                                                                                  \
        "#0 /app/vendor/laravel/framework/src/Connection.php(776): Illuminate\\Database\\Connection->run('select')\n"  \
        "#1 /app/app/Stock.php(9): Illuminate\\Database\\Connection->select()\n"                                       \
        "#2 /app/vendor/laravel/framework/src/Controller.php(54): App\\Stock->" function "(3)\n" middle                \
        "#4 /app/public/index.php(17): Illuminate\\Foundation\\Application->handleRequest()\n#5 {main}",               \
            "x"                                                                                                        \
    }

#define RUNS(function, code) "  File \"/app/a.py\", line 1, in " function "\n    " code "\n"
#define SAYS(text)                                                                                                     \
    { .message = (text) }
#define FIREFOX_MINIFIED(message, function)                                                                            \
    { function "@https://shop.example/app.js:1:5120", message }

#define THROWN(type, message) V8(type, message, AT "checkout (/app/cart.js:9:11)")
#define HANDLER(message, place) V8("TypeError", message, AT "/app/a.js:" place EXPRESS)
#define WALK AT "walk (/app/tree.js:4:9)"
#define GO_WALK GO_CALL("shop.walk", "/src/tree.go")
#define GO_PANICKED GO_CALL("panic", "/usr/local/go/src/runtime/panic.go")

static const pair alike[] = {
    {"Node: recursion that pushes the caller out", V8("Error", "x", WALK AT "show (/app/a.js:1:1)"),
     V8("Error", "x", WALK WALK WALK WALK WALK WALK WALK WALK WALK WALK)},
    {"Node: mutual recursion", V8("Error", "x", WALK AT "show (/app/a.js:1:1)"),
     V8("Error", "x", WALK AT "visit (/app/tree.js:9:1)" WALK)},
    {"Go: recursion that pushes the caller out",
     GO_RECORDED("x", GO_PANICKED GO_WALK GO_CALL("shop.Show", "/src/a.go")),
     GO_RECORDED("x", GO_PANICKED GO_WALK GO_WALK GO_WALK)},
    {"Java: mutual recursion that has not begun", JAVA_AT(J("shop.T.field") J("shop.Api.get")),
     JAVA_AT(J("shop.T.field") J("shop.T.section") J("shop.T.field") J("shop.Api.get"))},
    {"Node: a handler that has moved", HANDLER(UNDEFINED("id"), "7:28"), HANDLER(UNDEFINED("id"), "19:32")},
    {"Node: a key from the data", THROWN("TypeError", UNDEFINED("lamp")), THROWN("TypeError", UNDEFINED("desk"))},
    {"Node: such a key in a handler", HANDLER(UNDEFINED("Berlin"), "7:9"), HANDLER(UNDEFINED("red-lamp"), "7:9")},
    {"Node: null or undefined", THROWN("TypeError", UNDEFINED("id")),
     THROWN("TypeError", "Cannot read properties of null (reading 'id')")},
    {"a minified handler at the start of a line", HANDLER("e.sum is not a function", "2:40"),
     HANDLER("t.sum is not a function", "1:5120")},
    {"Chrome and Firefox",
     MINIFIED(UNDEFINED("size"), "Xe"),
     {"Xe@https://shop.example/app.js:1:5111", "can't access property \"size\", e is undefined", "TypeError"}},
    {"Chrome and Safari",
     MINIFIED(UNDEFINED("size"), "pick"),
     {"pick@https://shop.example/app.js:1:5125", "undefined is not an object (evaluating 'e.size')", "TypeError"}},
    {"Safari: a call", FIREFOX_MINIFIED("e.sum is not a function", "Xe"),
     FIREFOX_MINIFIED("t.sum is not a function. (In 't.sum()', 't.sum' is undefined)", "Xe")},
    {"Python: another server's text",
     {TRACEBACK RUNS("pay", "raise Failed(reply[\"error\"])"), "card declined"},
     {TRACEBACK RUNS("pay", "raise Failed(reply[\"error\"])"), "insufficient funds"}},
    {"Node: two texts that are no JSON", THROWN("SyntaxError", "Unexpected end of JSON input"),
     THROWN("SyntaxError", "Expected double-quoted property name in JSON at position 7")},
    {"Node: such texts in a handler", V8("SyntaxError", "Unexpected end of JSON input", AT "/app/a.js:7:9"),
     V8("SyntaxError", "Unexpected token '<', \"<html>\" is not valid JSON", AT "/app/a.js:7:9")},
    {"Python: such texts",
     {TRACEBACK RUNS("load", "json.loads(body)"), "Expecting value: line 1 column 1 (char 0)", "JSONDecodeError"},
     {TRACEBACK RUNS("load", "json.loads(body)"), "Invalid control character at: line 1", "JSONDecodeError"}},
    {"Python: an attribute that a user names",
     {TRACEBACK RUNS("sort", "key = getattr(row, by)"), "'Row' object has no attribute 'hue'"},
     {TRACEBACK RUNS("sort", "key = getattr(row, by)"), "'Row' object has no attribute 'tint'"}},
    {"Node: a handler's own error, indented anew", HANDLER("no cart", "7:9"), HANDLER("no cart", "8:11")},
    {"Node: a minified variable in a named function", THROWN("TypeError", "e.slots is not iterable"),
     THROWN("TypeError", "t.slots is not iterable")},
    {"Java: a nested class, and a message that only the trace has",
     {"shop.Cart$Empty: no items" J("shop.A.a"), "no items", "shop.Cart.Empty"},
     {"shop.Cart$Empty: no items" J("shop.A.a"), .type = "shop.Cart$Empty"}},
    {"no stack: a name after its noun", SAYS("User Mary Ann not found"), SAYS("User O'Brien not found")},
    {"no stack: a name of several words", SAYS("product red oak desk is gone"), SAYS("product lamp is gone")},
    {"no stack: what is unknown", SAYS("unknown shade sea green"), SAYS("unknown shade teal")},
    {"no stack: a name after for", SAYS("no cart for ann"), SAYS("no cart for Bo Lee")},
    {"Parcel: a short hash", BUNDLE("app.a1b2c3.js"), BUNDLE("app.ffe9d0.js")},
    {"a hash without a digit", BUNDLE("main.3fa9c1d2.js"), BUNDLE("main.abcdefab.js")},
    {"a long hash", BUNDLE("app-Bq3xK9aZpQ1w.js"), BUNDLE("app-XqLxKvaZpQtz.js")},
    {"a hash in small letters", BUNDLE("site.lxm9q2k7ab.js"), BUNDLE("site.p0w8e7r6ty.js")},
    {"a version in a file's name", BUNDLE("app-1.2.3.js"), BUNDLE("app-v2.0.0.js")},
    {"Next.js: the build's id", BUNDLE("AbCdEfGhIjKlMnOpQrStU/a.js"), BUNDLE("x9Y-z_3kLmNoPqRsTuVwX/a.js")},
    {"a worker's blob", V8("Error", "x", AT "work (blob:https://a.example/3f2b8c1e-9d4a-abcd:1:1)"),
     V8("Error", "x", AT "work (blob:https://a.example/ab12cd34-fade-4fff:1:1)")},
    {"eval in a bundle",
     V8("Error", "x", AT "eval (eval at Xe (https://a.example/e-Bq3xK9aZ.js:1:500), <anonymous>:1:1)"),
     V8("Error", "x", AT "eval (eval at Qa (https://a.example/e-Xq3xK9aa.js:1:700), <anonymous>:1:1)")},
    {"Firefox: a minified closure", FIREFOX_MINIFIED("t is undefined", "Xe/t<"),
     FIREFOX_MINIFIED("n is undefined", "Qa/n<")},
    {"Firefox: in a minified function", FIREFOX_MINIFIED("x", "Xe/submit"), FIREFOX_MINIFIED("x", "Qa/submit")},
    {"Python: values in what a line raises",
     {TRACEBACK RUNS("pay", "raise Locked(f\"user {name} owes {n}\")"), "user ann owes 3"},
     {TRACEBACK RUNS("pay", "raise Locked(f'user {who} owes {debt}')"), "user bo owes much"}},
    {"Python: a longer traceback to a helper",
     {TRACEBACK IN("/app/a.py", "buy") IN("/app/a.py", "check")},
     {TRACEBACK IN("/app/v.py", "view") IN("/app/a.py", "buy") IN("/app/a.py", "check")}},
    {"Python: a group around one exception",
     {TRACEBACK "  File \"/app/jobs.py\", line 4, in a\n    step()\nKeyError: 'a'\n", "'a'", "KeyError"},
     TASK_GROUP(MEMBER("a"))},
    {"Java: a future around an exception",
     {"java.lang.Error: no ann" J("shop.A.a"), "no ann", "java.lang.Error"},
     {"java.util.concurrent.CompletionException: java.lang.Error: no bo" J(
          "java.util.concurrent.Future.join") "\nCaused by: java.lang.Error: no bo" J("shop.A.a"),
      "java.lang.Error: no bo", "java.util.concurrent.CompletionException"}},
    {".NET: a task around an exception",
     {"System.Exception: no\n   at Shop.Tax.Share()", "no", "System.Exception"},
     {"System.AggregateException: One or more errors occurred. (no)\n ---> System.Exception: no\n   at "
      "Shop.Tax.Share()\n"
      "   --- End of inner exception stack trace ---\n   at Shop.Job.Run()",
      "One or more errors occurred. (no)", "System.AggregateException"}},
    {"only a type: ids in the span's name",
     {.type = "Timeout", .span_name = "GET /orders/17"},
     {.type = "Timeout", .span_name = "GET /orders/4"}},
    {"no stack: one message on two endpoints",
     {.message = "no route", .span_name = "buy"},
     {.message = "no route", .span_name = "sell"}},
    {"no stack: a plain word after a noun", SAYS("User ann not found"), SAYS("User 17 not found")},
    {"no stack: a plain word after a colon", SAYS("order not found: abc"), SAYS("order not found: xyz")},
    {"no stack: a host's name", SAYS("getaddrinfo ENOTFOUND db"), SAYS("getaddrinfo ENOTFOUND api.shop.fr")},
    {"no stack: files", SAYS("open uploads/cat.raw: denied"), SAYS("open notes.md: denied")},
    {"no stack: hex letters", SAYS("no commit deadbeef"), SAYS("no commit 12ab34cd")},
    {"no stack: objects", SAYS("cannot save <User: ann>"), SAYS("cannot save #<User id: 2, name: nil>")},
    {"no stack: a long date", SAYS("ended on Monday, January 5 UTC"), SAYS("ended on Friday, March 12 CET")},
    {"no stack: JSON", SAYS("{\"error\":\"declined\",\"user\":\"ann\"}"), SAYS("{\"error\": \"declined\"}")},
    {"Rust: no backtrace",
     {"thread 'main' (7) panicked at src/stock.rs:9:14:\nNone", "None"},
     {"thread 'worker' (81) panicked at src/stock.rs:12:3:\nNone", "None"}},
    {"Node: values in the message of an anonymous handler",
     V8("Error", "order 17 of a@b.test is late", AT "/app/a.js:3:1"),
     V8("Error", "order 9 of c@d.test is late", AT "/app/a.js:8:1")},
    {"Node: middleware behind the framework", V8("TypeError", "x", AT "show (/app/a.js:1:1)" EXPRESS),
     V8("TypeError", "x", AT "show (/app/a.js:1:1)" EXPRESS AT "auth (/app/auth.js:1:1)")},
    {"Node: await, modules and built-in functions",
     V8("TypeError", "x", AT "Object.load (/app/a.js:1:1)" AT "show (/app/b.js:1:1)"),
     V8("TypeError", "x",
        AT "Module.load (file:///app/a.js:1:1)" AT "Array.map (<anonymous>)" AT "async show (/app/b.js:1:1)")},
    {"Node: an error's code for its type",
     {"Error: no file" AT "load (/app/a.js:1:1)", "no file", "ENOENT"},
     V8("Error", "no file", AT "load (/app/a.js:1:1)")},
    {"Vite: a hash with a dash", BUNDLE("index-B-3xK9aZ.js"), BUNDLE("index-DkWmarTe.js")},
    {"Nuxt: a hash for a name", BUNDLE("Bq3xK9aZ.js"), BUNDLE("DkWm_rTe.js")},
    {"esbuild", BUNDLE("chunk-ABCDEFGH.js"), BUNDLE("chunk-X5Y6Z7QQ.js")},
    {"webpack: a chunk", BUNDLE("412.fe3a91.3fa9c1d2.chunk.js"), BUNDLE("88.fe3a91.b07e44a8.chunk.js")},
    {"a browser: host and release", V8("TypeError", "x", AT "pick (https://a.example/v1.2.0/app.js:1:1)"),
     V8("TypeError", "x", AT "pick (https://b.example:8443/v2.0.1/app.js?t=abc#top:1:1)")},
    {"minified names in the message", MINIFIED("e.slots is not iterable", "Xe"),
     MINIFIED("Tn.slots is not iterable", "$a1")},
    {"a minified function in the message", MINIFIED("t is not a function", "o.e"),
     MINIFIED("Qe is not a function", "async n")},
    {"Python: a longer traceback and a qualified type",
     {TRACEBACK IN("/app/a.py", "rate") "shop.Late: 1\n", "1", "Late"},
     {TRACEBACK IN("/app/v.py", "view") IN("/app/a.py", "rate") "shop.Late: 1\n", "1", "shop.Late"}},
    {"Python: the standard library",
     {TRACEBACK IN("/app/a.py", "read") IN("/usr/lib/python3.11/json/decoder.py", "decode")},
     {TRACEBACK IN("/app/a.py", "read") IN("/usr/local/lib/python3.13/json/decoder.py", "raw_decode")}},
    {"Python: a cause's message", PYTHON_CHAIN("KeyError: 'a'"), PYTHON_CHAIN("KeyError: 'b'")},
    {"Python: the order and number of a group's members", TASK_GROUP(MEMBER("a") MEMBER("b")),
     TASK_GROUP(MEMBER("b") MEMBER("a") MEMBER("b"))},
    {".NET: German", DOTNET_IN("at", "line", "Pick", "no elements"),
     DOTNET_IN("bei", "Zeile", "Pick", "keine Elemente")},
    {".NET: Japanese and Hungarian", DOTNET_IN("場所", "行", "Pick", "a"),
     DOTNET_IN("a következő helyen:", "sor", "Pick", "b")},
    {".NET: a longer trace",
     DOTNET(""),
     {"System.InvalidOperationException: sold out\n   at Shop.Stock.Reserve(Int32 id)", "sold out"}},
    {"Go: where an error was recorded",
     GO_RECORDED("pallet 1 is gone", GO_CALL("shop.Reserve", "/src/stock.go")),
     {.message = "pallet 22 is gone"}},
    {"Go: a panic's message", GO_PANIC("no shoe", "shop.Reserve"), GO_PANIC("no hat", "shop.Reserve")},
    {"Java: libraries and agents", JAVA_AT(J("shop.A.a") J("shop.B.b")),
     JAVA_AT(J("java.util.Objects.requireNonNull") J("shop.A.a") J("org.springframework.aop.Proxy.invoke")
                 J("io.opentelemetry.javaagent.Hook.run") J("app//shop.B.b"))},
    {"Java: recursion through a lambda", JAVA_AT(J("shop.T.walk") J("shop.Api.get")),
     JAVA_AT(J("shop.T.walk") J("shop.T.lambda$walk$0") J("java.util.ArrayList.forEach") J("shop.T.walk")
                 J("shop.Api.get"))},
    {"Java: where a stack overflows", OVERFLOW(J("shop.T.a") J("shop.T.b") J("shop.T.a") J("shop.T.b")),
     OVERFLOW(J("shop.T.leaf") J("shop.T.b") J("shop.T.a") J("shop.T.b") J("shop.T.a"))},
    {"Java: a suppressed exception", JAVA(""),
     JAVA("\tSuppressed: java.io.IOException: a\n\t\tat shop.Db.close(Db.java:1)\n\tCaused by: x.Y: b\n\t\t... 3 "
          "more\n")},
    {"Ruby: 3.4's labels, gems, and methods in C",
     {"/app/a.rb:3:in `fetch'\n/app/a.rb:3:in `rate'\n/app/b.rb:9:in `show'"},
     {"/app/a.rb:3:in 'Tax#rate'\n/gems/apm-1.0/lib/a.rb:1:in 'Apm.trace'\n/app/b.rb:9:in 'Page#show'"}},
    {"PHP: a vendor's frame", LARAVEL("reserve", ""),
     LARAVEL("reserve", "#3 /app/vendor/apm/Hook.php(1): Apm\\Hook->run()\n")},
    {"Dart: line",
     {"#0      Stock.reserve (package:shop/stock.dart:35:7)"},
     {"#0      Stock.reserve (package:shop/stock.dart:4:1)"}},
    {"no stack: URLs, paths and hosts",
     {.message = "get https://a.test/x?q=shoe from /srv/a.db at shop.example.com"},
     {.message = "get http://b.test/ from ./b at db.internal"}},
    {"no stack: assignments and lists",
     {.message = "Key (name)=(ann lee) exists, user=ann in [a, b] {x: y}"},
     {.message = "Key (name)=(bo) exists, user=bo in [c, d, e] {z}"}},
    {"no stack: an id of letters, and a date",
     {.message = "cus_NqXkLbTzWy ended on Mon, 3 Jan"},
     {.message = "cus_PaVmRcUdHs ended on Fri, 17 May"}},
    {"no stack: Chinese", {.message = "订单17不存在"}, {.message = "订单2048不存在"}},
    {"Node: line and message", NODE("no a", "reserve", "35:26"), NODE("no b", "reserve", "41:3")},
    {"Node: a frame inside the message", NODE("failed\n    at a (/a.js:1:1)", "reserve", "35:26"),
     NODE("failed\n    at b (/b.js:1:1)", "reserve", "35:26")},
    {"Firefox: line", FIREFOX("reserve", "35:26"), FIREFOX("reserve", "1:90210")},
    {"Java: a cause's message", JAVA_CAUSE("db.east:5432 refused", "open"), JAVA_CAUSE("db.west:6432 refused", "open")},
    {"Java: lambda", JAVA("\tat shop.Shop$$Lambda$12/0x0000000800c0b000.run(Unknown Source)\n"),
     JAVA("\tat shop.Shop$$Lambda$907/0x00007f3a1c2d4400.run(Unknown Source)\n")},
    {"Java: proxy", JAVA("\tat jdk.proxy2/jdk.proxy2.$Proxy98.save(Unknown Source)\n"),
     JAVA("\tat jdk.proxy4/jdk.proxy4.$Proxy131.save(Unknown Source)\n")},
    {"Java: Spring's subclass", JAVA("\tat shop.Shop$$EnhancerBySpringCGLIB$$e53ccca9.order(<generated>)\n"),
     JAVA("\tat shop.Shop$$EnhancerBySpringCGLIB$$7b1f0d2.order(<generated>)\n")},
    {"Java: Hibernate's subclass", JAVA("\tat shop.Item$HibernateProxy$XkqJdzaB.getName(Unknown Source)\n"),
     JAVA("\tat shop.Item$HibernateProxy$p0LmQ7wE.getName(Unknown Source)\n")},
    {"Java: reflection, before and after it is compiled",
     JAVA("\tat java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)\n"
          "\tat java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke(NativeMethodAccessorImpl.java:77)\n"),
     JAVA("\tat jdk.internal.reflect.GeneratedMethodAccessor112.invoke(Unknown Source)\n")},
    {"Java 8: the same", JAVA("\tat sun.reflect.NativeMethodAccessorImpl.invoke0(Native Method)\n"),
     JAVA("\tat sun.reflect.GeneratedMethodAccessor7.invoke(Unknown Source)\n")},
    {".NET: compiled expression", DOTNET("   at lambda_method7(Closure, Object)\r\n"),
     DOTNET("   at lambda_method142(Closure, Object)\r\n")},
    {".NET: state machine and closure", DOTNET("   at Shop.<>c__DisplayClass5_0.<<Order>b__0>d__12.MoveNext()\r\n"),
     DOTNET("   at Shop.<>c__DisplayClass6_0.<<Order>b__0>d__13.MoveNext()\r\n")},
    {".NET: reflection, before and after it is compiled",
     DOTNET("   at System.RuntimeMethodHandle.InvokeMethod(Object target, Void** arguments)\r\n"
            "   at System.Reflection.MethodBaseInvoker.InvokeDirectByRefWithFewArgs(Object obj)\r\n"),
     DOTNET("   at InvokeStub_Stock.Reserve(Object, Span`1)\r\n")},
    {"Python: line, source and message", PYTHON("'a'", "reserve", "35"), PYTHON("b", "reserve", "41")},
    {"Python: a group's line", PYTHON_GROUP("reserve", "35"), PYTHON_GROUP("reserve", "41")},
    {"Ruby: message and release", RUBY("no a", "reserve", "/srv/20260101120000"),
     RUBY("no b", "reserve", "/srv/20260203090000")},
    {"Ruby: a release named by its commit", RUBY("x", "reserve", "/srv/" RUSTC),
     RUBY("x", "reserve", "/srv/f6e511eec7342f59a25f7c0534f1dbea00d01b14")},
    {"Ruby: compiled template", RUBY("x", "_app_views_items_show_html_erb___1830279542_18240", "/app"),
     RUBY("x", "_app_views_items_show_html_erb__40917733_20560", "/app")},
    {"PHP: arguments", PHP("Stock->reserve('shoe', Array)"), PHP("Stock->reserve('hat', NULL)")},
    {"Go: goroutine, arguments and offset", GO("7", "main.(*Stock).reserve(0xc000012345, {0x7a, 0x4})", "35 +0x1d"),
     GO("90210", "main.(*Stock).reserve(...)", "41")},
    {"Rust: line, symbol's hash and compiler", RUST("shop::reserve::h8f3a1c2d4e5b6a70", "35:9", RUSTC),
     RUST("shop::reserve::h01b2c3d4e5f60718", "41:5", "90b35a6239c3d8bdabc530a6a0816f7ff89a0aaf")},
    {"Elixir: line", ELIXIR("reserve", "35"), ELIXIR("reserve", "41")},
    {"no stack: numbers and addresses",
     {.message = "dial tcp 10.0.0.7:5432: timeout after 1.5s"},
     {.message = "dial tcp 10.0.12.90:6432: timeout after 200ms"}},
    {"no stack: ids",
     {.message = "order 3f2b8c1e-9d4a-4b6f-a1c2-7e5d9f0b3a64 not found"},
     {.message = "order ab12cd34-0000-4fff-bbbb-aaaaaaaaaaaa not found"}},
    {"no stack: quoted values",
     {.message = "can't find \"red shoe\" in 'a'"},
     {.message = "can't find \"hat\" in 'b'"}},
    {"a stack without frames", {"Error: order 1 failed", "order 1 failed"}, {.message = "order 22 failed"}},
};

#define RUST_FULL(function)                                                                                            \
    {                                                                                                                  \
        "   5:     0x558a02afbbca - core[c1f1a4ba060b9bfa]::fmt::write\n   6:     0x558a02afbbca - "                   \
        "<&dyn core[c1f1a4ba060b9bfa]::Fn<()>>::call\n   7:     0x558a02ac1000 - shop::" function "::<u8, ()>\n"       \
    }

static const pair distinct[] = {
    {"Node: any two properties in handlers", HANDLER(UNDEFINED("street"), "7:9"), HANDLER(UNDEFINED("zip"), "9:9")},
    {"Node: properties in camel case", THROWN("TypeError", UNDEFINED("firstName")),
     THROWN("TypeError", UNDEFINED("zipCode"))},
    {"Node: the callers of a client", V8("Error", "x", AT "callApi (/a.js:1:1)" AT "buy (/b.js:1:1)"),
     V8("Error", "x", AT "callApi (/a.js:1:1)" AT "sell (/b.js:1:1)")},
    {"Node: the callers of a utility", V8("Error", "x", AT "money (/app/utils/a.js:1:1)" AT "buy (/b.js:1:1)"),
     V8("Error", "x", AT "money (/app/utils/a.js:1:1)" AT "sell (/b.js:1:1)")},
    {"Go: the callers of a database's wrapper",
     GO_RECORDED("x", GO_PANICKED GO_CALL("shop.one", "/src/db.go") GO_CALL("shop.Buy", "/src/a.go")),
     GO_RECORDED("x", GO_PANICKED GO_CALL("shop.one", "/src/db.go") GO_CALL("shop.Sell", "/src/a.go"))},
    {"Node: two properties in a function", THROWN("TypeError", UNDEFINED("id")),
     THROWN("TypeError", UNDEFINED("name"))},
    {"Node: two calls in a function", THROWN("TypeError", "cart.sum is not a function"),
     THROWN("TypeError", "cart.tax is not a function")},
    {"Node: two names in a function", THROWN("ReferenceError", "fee is not defined"),
     THROWN("ReferenceError", "vat is not defined")},
    {"Node: the callers of a maker of errors", V8("Error", "x", AT "httpError (/a.js:1:1)" AT "buy (/b.js:1:1)"),
     V8("Error", "x", AT "httpError (/a.js:1:1)" AT "sell (/b.js:1:1)")},
    {"Node: the callers of a helper in camel case", V8("Error", "x", AT "assertOk (/a.js:1:1)" AT "buy (/b.js:1:1)"),
     V8("Error", "x", AT "assertOk (/a.js:1:1)" AT "sell (/b.js:1:1)")},
    {"Java: two causes in a method", JAVA_CAUSE("pool is closed", "open"), JAVA_CAUSE("login refused", "open")},
    {".NET: two throws in a method",
     {"   at Shop.Cart.Buy()", "The cart is empty."},
     {"   at Shop.Cart.Buy()", "The payment was declined."}},
    {"Python: two keys in a function",
     {TRACEBACK RUNS("pay", "total = order[\"price\"]"), "'price'", "KeyError"},
     {TRACEBACK RUNS("pay", "name = order['owner']"), "'owner'", "KeyError"}},
    {"Go: two panics in a function", GO_PANIC("assignment to entry in nil map", "shop.Reserve"),
     GO_PANIC("runtime error: index out of range [5] with length 1", "shop.Reserve")},
    {"no stack: what is waited for", SAYS("timeout waiting for redis"), SAYS("timeout waiting for kafka")},
    {"no stack: what cannot be loaded", SAYS("cannot load user avatar"), SAYS("cannot load user wishlist")},
    {"bundles that are numbered by their author", BUNDLE("step1.js"), BUNDLE("step2.js")},
    {"bundles in camel case", BUNDLE("UserProfilePage.js"), BUNDLE("UserSettingsPage.js")},
    {"Python: a helper's callers",
     {TRACEBACK IN("/app/a.py", "buy") IN("/app/a.py", "check")},
     {TRACEBACK IN("/app/a.py", "sell") IN("/app/a.py", "check")}},
    {"Python: the callers of a wrapper",
     {TRACEBACK IN("/app/a.py", "buy") RUNS("get", "r.raise_for_status()")},
     {TRACEBACK IN("/app/a.py", "sell") RUNS("get", "r.raise_for_status()")}},
    {"Python: two raises in a function",
     {TRACEBACK RUNS("pay", "raise Failed(f\"user {name} is locked\")")},
     {TRACEBACK RUNS("pay", "raise Failed(\"the card has expired\")")}},
    {"Python: two attributes in a function", PYTHON("'NoneType' object has no attribute 'price'", "pay", "3"),
     PYTHON("'NoneType' object has no attribute 'owner'", "pay", "4")},
    {"Java: two nulls in a function",
     {J("shop.A.a"), "Cannot invoke \"String.length()\" because \"s\" is null"},
     {J("shop.A.a"), "Cannot invoke \"java.util.List.size()\" because \"l\" is null"}},
    {".NET: a helper's callers",
     {"   at Shop.Guard.NotEmpty(String s)\n   at Shop.Cart.Buy()"},
     {"   at Shop.Guard.NotEmpty(String s)\n   at Shop.Cart.Sell()"}},
    {"only a type: the span",
     {.type = "Timeout", .span_name = "GET /orders"},
     {.type = "Timeout", .span_name = "GET /users"}},
    {"no stack: what a noun lacks", SAYS("user profile not found"), SAYS("user session not found")},
    {"no stack: a last word", SAYS("dial: timeout"), SAYS("dial: refused")},
    {"no stack: JSON", SAYS("{\"error\":\"card_declined\"}"), SAYS("{\"error\":\"rate_limited\"}")},
    {"Rust: a full backtrace", RUST_FULL("reserve"), RUST_FULL("release")},
    {"Rust: no backtrace",
     {"thread 'main' panicked at src/stock.rs:9:14:\nNone", "None"},
     {"thread 'main' panicked at src/tax.rs:9:14:\nNone", "None"}},
    {"Node: anonymous handlers that read different properties", V8("TypeError", UNDEFINED("code"), AT "/app/a.js:3:1"),
     V8("TypeError", UNDEFINED("name"), AT "/app/a.js:9:1")},
    {"Node: a helper's callers", V8("TypeError", "x", AT "check (/app/a.js:1:1)" AT "buy (/app/b.js:1:1)"),
     V8("TypeError", "x", AT "check (/app/a.js:1:1)" AT "sell (/app/b.js:1:1)")},
    {"Node: short names in a source file", V8("TypeError", "x", AT "f (/app/a.js:1:1)"),
     V8("TypeError", "x", AT "g (/app/a.js:1:1)")},
    {"Node: files of one name", V8("TypeError", "x", AT "get (/app/v1/a.js:1:1)"),
     V8("TypeError", "x", AT "get (/app/v2/a.js:1:1)")},
    {"Node: the runtime's plain errors",
     V8("Error", "ENOENT: no such file", AT "Object.openSync (node:fs:573:18)" AT "load (/app/a.js:1:1)"),
     V8("Error", "EACCES: permission denied", AT "Object.openSync (node:fs:573:18)" AT "load (/app/a.js:1:1)")},
    {"Node: only libraries", V8("Error", "socket hang up", EXPRESS), V8("Error", "request aborted", EXPRESS)},
    {"Node: causes", V8("Error", "x", AT "a (/a.js:1:1) {\n  [cause]: TypeError: y" AT "b (/a.js:1:1)"),
     V8("Error", "x", AT "a (/a.js:1:1) {\n  [cause]: RangeError: y" AT "b (/a.js:1:1)")},
    {"a bundle: a word for a hash", BUNDLE("page-settings.js"), BUNDLE("page-checkout.js")},
    {"minified code: messages", MINIFIED("e.slots is not iterable", "Xe"), MINIFIED("e.days is not iterable", "Xe")},
    {"Python: the cause", PYTHON_CHAIN("KeyError: 'a'"), PYTHON_CHAIN("OSError: 'a'")},
    {"Python: lines of a script",
     {"  File \"/app/a.py\", line 1, in <module>\n    a[k]\n"},
     {"  File \"/app/a.py\", line 2, in <module>\n    b[k]\n"}},
    {"Python: an application that is installed",
     {TRACEBACK IN("/v/site-packages/shop/a.py", "buy")},
     {TRACEBACK IN("/v/site-packages/shop/a.py", "sell")}},
    {".NET: French", DOTNET_IN("à", "ligne", "Pick", "x"), DOTNET_IN("à", "ligne", "Load", "x")},
    {".NET: Russian", DOTNET_IN("в", "строка", "Pick", "x"), DOTNET_IN("в", "строка", "Load", "x")},
    {".NET: Korean", DOTNET_IN("위치:", "줄", "Pick", "x"), DOTNET_IN("위치:", "줄", "Load", "x")},
    {".NET: the inner exception", DOTNET_INNER("System.NullReferenceException"),
     DOTNET_INNER("System.DivideByZeroException")},
    {".NET: handlers of a minimal API",
     {"   at Program.<>c.<<Main>$>b__0_1()", "no user"},
     {"   at Program.<>c.<<Main>$>b__0_2()", "no order"}},
    {"Go: errors that one middleware records", GO_RECORDED("no font", GO_CALL("shop.Wrap", "/src/web.go")),
     GO_RECORDED("no pallet", GO_CALL("shop.Wrap", "/src/web.go"))},
    {"Go: panics that one middleware recovers", GO_PANIC("nil map", "shop.Reserve"),
     GO_PANIC("nil map", "shop.Release")},
    {"Java: handlers that are lambdas",
     {"\tat shop.App.lambda$main$0(App.java:3)", "no user"},
     {"\tat shop.App.lambda$main$1(App.java:9)", "no order"}},
    {"Java: causes in a library", JAVA("Caused by: java.io.IOException: disk full" J("java.io.File.write")),
     JAVA("Caused by: java.io.IOException: Broken pipe" J("java.io.File.write"))},
    {"Ruby: the cause",
     {"/a.rb:3:in `run': no (Failed)\n/b.rb:1:in `tax': x (KeyError)"},
     {"/a.rb:3:in `run': no (Failed)\n/b.rb:1:in `tax': x (TypeError)"}},
    {"Ruby: routes that are blocks",
     {"/app.rb:3:in `block in <main>'", "no user"},
     {"/app.rb:9:in `block in <main>'", "no order"}},
    {"PHP: beneath a framework", LARAVEL("reserve", ""), LARAVEL("release", "")},
    {"PHP: the previous exception",
     {"TypeError: a in /a.php:1\n#0 {main}\n\nNext Failed: b in /a.php:2\n#0 {main}", "b"},
     {"ValueError: a in /a.php:1\n#0 {main}\n\nNext Failed: b in /a.php:2\n#0 {main}", "b"}},
    {"no stack: Chinese", {.message = "订单17不存在"}, {.message = "订单17已关闭"}},
    {"no stack: a column's name",
     {.message = "column \"a\" does not exist"},
     {.message = "column \"b\" does not exist"}},
    {"service", {.message = "x", .service = "shop"}, {.message = "x", .service = "bank"}},
    {"type", {"at a (a.js:1)", .type = "TypeError"}, {"at a (a.js:1)", .type = "RangeError"}},
    {"Node", NODE("x", "reserve", "35:26"), NODE("x", "release", "35:26")},
    {"Node: digits in a name", NODE("x", "sha256", "35:26"), NODE("x", "sha512", "35:26")},
    {"Node: digits after an underscore", NODE("x", "on_404", "35:26"), NODE("x", "on_500", "35:26")},
    {"Node: names of hex digits", NODE("x", "decade", "35:26"), NODE("x", "facade", "35:26")},
    {"Firefox", FIREFOX("reserve", "35:26"), FIREFOX("release", "35:26")},
    {"Java: the cause", JAVA_CAUSE("x", "open"), JAVA_CAUSE("x", "query")},
    {"Java: the caller", JAVA("\tat shop.Shop.order(Shop.java:3)\n"), JAVA("\tat shop.Shop.cancel(Shop.java:3)\n")},
    {".NET", {"   at Shop.<Order>d__12.MoveNext()"}, {"   at Shop.<Cancel>d__12.MoveNext()"}},
    {"Python", PYTHON("x", "reserve", "35"), PYTHON("x", "release", "35")},
    {"Python: a group's member", PYTHON_GROUP("reserve", "35"), PYTHON_GROUP("release", "35")},
    {"Ruby", RUBY("x", "reserve", "/app"), RUBY("x", "release", "/app")},
    {"Ruby: template", RUBY("x", "_app_views_items_show_html_erb__1_2", "/app"),
     RUBY("x", "_app_views_items_edit_html_erb__1_2", "/app")},
    {"PHP", PHP("Stock->reserve(17)"), PHP("Stock->release(17)")},
    {"Go", GO("7", "main.(*Stock).reserve(0x1)", "35"), GO("7", "main.(*Stock).release(0x1)", "35")},
    {"Rust", RUST("shop::reserve", "35:9", RUSTC), RUST("shop::release", "35:9", RUSTC)},
    {"Rust: a trait's method", RUST("<shop::Stock as shop::Store>::get", "35:9", RUSTC),
     RUST("<shop::Stock as shop::Store>::put", "35:9", RUSTC)},
    {"Rust: with addresses", RUST("    0x55d0c8a1b2c3 - shop::reserve", "35:9", RUSTC),
     RUST("    0x55d0c8a1b2c3 - shop::release", "35:9", RUSTC)},
    {"Elixir", ELIXIR("reserve", "35"), ELIXIR("release", "35")},
    {"no stack: words", {.message = "order 7 not found"}, {.message = "order 7 not paid"}},
    {"no stack: words between apostrophes", {.message = "can't read, won't"}, {.message = "can't write, won't"}},
};

static slice text(const char *given) { return slice_of(given ? given : ""); }

static exception_identity print_of(report r) {
    source from = {.service = text(r.service)};
    return fingerprint_of(&from, text(r.type), text(r.message), text(r.stack), text(r.span_name));
}

static uint64_t group_of(report r) { return print_of(r).fingerprint; }

static void check_pairs(const pair *pairs, size_t count, bool same) {
    size_t wrong = 0;
    for (const pair *p = pairs; p < pairs + count; p++) {
        if ((group_of(p->one) == group_of(p->other)) == same) continue;
        print_error("%s: %s\n", same ? "split" : "merged", p->name);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

static void groups_one_fault(void **state) {
    (void)state;
    check_pairs(alike, COUNT(alike), true);
}

static void keeps_faults_apart(void **state) {
    (void)state;
    check_pairs(distinct, COUNT(distinct), false);
}

/* Reports are joined only if their `error` or their `root_error` links them. */
static void knows_a_wrapper_by_its_root_cause(void **state) {
    (void)state;
    static const pair wrapped[] = {
        {"Java",
         {"java.sql.SQLException: no row" J("shop.Db.get"), "no row", "java.sql.SQLException"},
         {"shop.Failed: no" J("shop.A.a") "\nCaused by: shop.Late: x" J(
              "shop.B.b") "\nCaused by: java.sql.SQLException: no row" J("shop.Db.get"),
          "no", "shop.Failed"}},
        {".NET",
         {"System.IO.IOException: why\n   at Shop.Tax.Share()", "why", "System.IO.IOException"},
         DOTNET_INNER("System.IO.IOException")},
        {"Python",
         {TRACEBACK IN("/app/db.py", "load") "KeyError: 'a'", "'a'", "KeyError"},
         PYTHON_CHAIN("KeyError: 'a'")},
        {"Ruby",
         {"/b.rb:1:in `tax': no rate (KeyError)", "no rate", "KeyError"},
         {"/a.rb:3:in `run': no (Failed)\n/b.rb:1:in `tax': no rate (KeyError)", "no", "Failed"}},
    };
    for (const pair *p = wrapped; p < wrapped + COUNT(wrapped); p++) {
        exception_identity cause = print_of(p->one), wrapper = print_of(p->other);
        check(cause.error == wrapper.root_error && cause.depth == 0 && wrapper.depth > 0, "%s", p->name);
        exception_identity bare = print_of((report){.type = p->other.type, .message = p->other.message});
        check(bare.error == wrapper.error, "%s, without its stack", p->name);
    }
}

static uint64_t group_of_cut_go_stack(int argument_digits, const char *top) {
    buffer stack = {0};
    buffer_printf(&stack, "goroutine 7 [running]:\nmain.%s(0x%0*d)\n\t/app/stock.go:35 +0x1d\n", top, argument_digits,
                  1);
    for (int depth = 0; depth < 40; depth++)
        buffer_printf(&stack, "example.com/web.layer%d(0xc000012345)\n\t/go/pkg/mod/example.com/web/chain.go:9\n",
                      depth);
    stack.len = 2048;
    uint64_t group = group_of((report){buffer_c_string(&stack)});
    buffer_free(&stack);
    return group;
}

/* Go's SDK sends 2,048 bytes of a stack, so where that ends depends on the arguments that it prints. */
static void groups_go_stacks_wherever_they_are_cut(void **state) {
    (void)state;
    for (int digits = 2; digits < 100; digits++)
        assert_int_equal(group_of_cut_go_stack(digits, "reserve"), group_of_cut_go_stack(1, "reserve"));
    assert_int_not_equal(group_of_cut_go_stack(1, "release"), group_of_cut_go_stack(1, "reserve"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_one_fault),
        cmocka_unit_test(keeps_faults_apart),
        cmocka_unit_test(knows_a_wrapper_by_its_root_cause),
        cmocka_unit_test(groups_go_stacks_wherever_they_are_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
