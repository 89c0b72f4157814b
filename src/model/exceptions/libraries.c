#include "model/exceptions/libraries.h"

#include "base/scanning.h"

static const char *const jvm_runtime[] = {"java.",          "javax.",
                                          "jakarta.",       "jdk.",
                                          "sun.",           "com.sun.",
                                          "kotlin.",        "kotlinx.",
                                          "scala.",         "groovy.",
                                          "clojure.",       "android.",
                                          "androidx.",      "com.android.",
                                          "dalvik.",        "io.opentelemetry.",
                                          "datadog.",       "com.newrelic.",
                                          "co.elastic.",    "io.sentry.",
                                          "io.micrometer.", "net.bytebuddy.",
                                          "org.aspectj.",   "org.codehaus.groovy.",
                                          "OpenTelemetry.", NULL};

static const char *const jvm_libraries[] = {"org.springframework.",
                                            "org.apache.",
                                            "org.eclipse.",
                                            "org.hibernate.",
                                            "org.jboss.",
                                            "org.glassfish.",
                                            "org.postgresql.",
                                            "org.mariadb.",
                                            "org.h2.",
                                            "org.sqlite.",
                                            "org.jooq.",
                                            "org.jdbi.",
                                            "org.mybatis.",
                                            "org.slf4j.",
                                            "org.junit.",
                                            "org.quartz.",
                                            "org.redisson.",
                                            "org.thymeleaf.",
                                            "org.elasticsearch.",
                                            "org.jetbrains.",
                                            "org.xnio.",
                                            "org.wildfly.",
                                            "org.json.",
                                            "org.yaml.",
                                            "org.bson.",
                                            "com.fasterxml.",
                                            "com.google.",
                                            "com.zaxxer.",
                                            "com.mysql.",
                                            "com.mongodb.",
                                            "com.microsoft.",
                                            "com.azure.",
                                            "com.amazonaws.",
                                            "com.rabbitmq.",
                                            "com.netflix.",
                                            "com.squareup.",
                                            "com.github.benmanes.",
                                            "io.netty.",
                                            "io.grpc.",
                                            "io.undertow.",
                                            "io.vertx.",
                                            "io.quarkus.",
                                            "io.smallrye.",
                                            "io.micronaut.",
                                            "io.ktor.",
                                            "io.javalin.",
                                            "io.dropwizard.",
                                            "io.lettuce.",
                                            "io.r2dbc.",
                                            "io.reactivex.",
                                            "io.github.resilience4j.",
                                            "reactor.",
                                            "okhttp3.",
                                            "okio.",
                                            "retrofit2.",
                                            "feign.",
                                            "akka.",
                                            "play.",
                                            "zio.",
                                            "cats.",
                                            "graphql.",
                                            "oracle.",
                                            "redis.clients.",
                                            "software.amazon.",
                                            "ch.qos.",
                                            NULL};

/* OpenTelemetry's PHP SDK writes stack traces as the JVM does, with a dot for each backslash. */
static const char *const php_libraries[] = {"Illuminate", "Laravel",      "Livewire", "Symfony", "Doctrine",
                                            "GuzzleHttp", "Monolog",      "Twig",     "Slim",    "Laminas",
                                            "PDO",        "PDOStatement", NULL};

static const char *const dotnet_runtime[] = {"System.",  "Microsoft.", "Windows.",       "Interop.", "Castle.",
                                             "Datadog.", "NewRelic.",  "OpenTelemetry.", "Sentry.",  NULL};

static const char *const dotnet_libraries[] = {
    "Npgsql.",      "MySql.",        "MySqlConnector.", "Oracle.",      "MongoDB.",  "StackExchange.",
    "Dapper.",      "NHibernate.",   "Newtonsoft.",     "AutoMapper.",  "MediatR.",  "FluentValidation.",
    "Polly.",       "Serilog.",      "NLog.",           "Grpc.",        "Google.",   "Azure.",
    "Amazon.",      "RabbitMQ.",     "Confluent.",      "MassTransit.", "Hangfire.", "Quartz.",
    "Swashbuckle.", "HotChocolate.", "Autofac.",        "RestSharp.",   "Refit.",    NULL};

static const char *const go_runtime[] = {"runtime.",
                                         "runtime/",
                                         "net.",
                                         "net/",
                                         "os.",
                                         "io.",
                                         "sync.",
                                         "reflect.",
                                         "testing.",
                                         "strconv.",
                                         "strings.",
                                         "bytes.",
                                         "sort.",
                                         "slices.",
                                         "time.",
                                         "fmt.",
                                         "context.",
                                         "database/",
                                         "encoding/",
                                         "internal/",
                                         "log.",
                                         "log/",
                                         "go.opentelemetry.io/",
                                         NULL};

static const char *const elixir_runtime[] = {"elixir", "stdlib", "kernel", "erts", "telemetry", NULL};

static const char *const elixir_libraries[] = {
    "phoenix",         "plug",          "ecto",     "db_connection", "postgrex", "myxql", "cowboy", "ranch", "bandit",
    "thousand_island", "oban",          "absinthe", "jason",         "finch",    "mint",  "req",    "tesla", "broadway",
    "gen_stage",       "opentelemetry", NULL};

static frame_owner owner_of(bool is_runtime, bool is_library) {
    return is_runtime ? OWNER_RUNTIME : is_library ? OWNER_LIBRARY : OWNER_APPLICATION;
}

static frame_owner script_owner(slice file) {
    slice name = last_part(file, "/");
    bool is_served = slice_starts_with(file, SLICE("http"));
    return owner_of(STARTS_WITH(file, "node:", "internal/", "ext:", "bun:", "[native code]") ||
                        contains_any(file, ANY_OF("-extension://", "@opentelemetry", "dd-trace", "@sentry")),
                    contains_any(file, ANY_OF("node_modules", "/.yarn/")) ||
                        (is_served && STARTS_WITH(name, "vendor", "chunk-vendors", "framework-", "polyfills",
                                                  "react-dom", "jquery", "zone.")));
}

static frame_owner python_owner(slice file) {
    if (contains_any(file, ANY_OF("site-packages", "dist-packages")))
        return owner_of(contains_any(file, ANY_OF("opentelemetry", "ddtrace", "sentry_sdk", "wrapt")), true);
    return owner_of(STARTS_WITH(file, "<frozen", "/var/runtime/") ||
                        contains_any(file, ANY_OF("/lib/python3", "/lib64/python3", "/lib/python2", "\\Lib\\")),
                    false);
}

/* The application "phoenix_live_view" is of the family "phoenix", but "request_log" is not of "req". */
static bool is_elixir_library(slice package) {
    return is_any(package, elixir_libraries) || is_any(text_before(package, SLICE("_")), elixir_libraries);
}

static bool is_php_library(slice function) {
    slice vendor;
    return take_name(&function, &vendor) && is_any(vendor, php_libraries);
}

/* A symbol starts with its crate, as in "core[c1f1a4ba]::fmt::write" and "<&dyn core::Fn>::call". */
static frame_owner rust_owner(const frame *f) {
    slice symbol = f->function, crate;
    while (take_name(&symbol, &crate) && is_any(crate, ANY_OF("dyn", "mut"))) continue;
    bool is_runtime = is_any(crate, ANY_OF("std", "core", "alloc", "__rustc", "backtrace", "anyhow")) ||
                      slice_contains(f->file, SLICE("/rustc/"));
    bool is_library = contains_any(f->file, ANY_OF("/registry/src/", "/git/checkouts/")) ||
                      is_any(text_before(crate, SLICE("_")),
                             ANY_OF("tokio", "futures", "hyper", "tower", "axum", "actix", "tracing", "serde", "sqlx"));
    return owner_of(is_runtime, is_library);
}

frame_owner libraries_owner(const frame *f) {
    if (f->is_builtin) return OWNER_RUNTIME;
    slice file = f->file, function = f->function;
    switch (f->language) {
    case LANGUAGE_JAVASCRIPT: return script_owner(file);
    case LANGUAGE_PYTHON: return python_owner(file);
    case LANGUAGE_RUST: return rust_owner(f);
    case LANGUAGE_JVM:
        if (starts_with_any(function, jvm_runtime)) return OWNER_RUNTIME;
        return owner_of(false, starts_with_any(function, jvm_libraries) || is_php_library(function));
    case LANGUAGE_DOTNET:
        return owner_of(starts_with_any(function, dotnet_runtime), starts_with_any(function, dotnet_libraries));
    case LANGUAGE_RUBY:
        if (contains_any(file, ANY_OF("/gems/", "/vendor/"))) return OWNER_LIBRARY;
        return owner_of(contains_any(file, ANY_OF("<internal:", "/lib/ruby/", "bin/bundle")), false);
    case LANGUAGE_PHP:
        return owner_of(false, contains_any(file, ANY_OF("/vendor/", "\\vendor\\")) || is_php_library(function));
    case LANGUAGE_GO:
        return owner_of(starts_with_any(function, go_runtime) ||
                            contains_any(file, ANY_OF("/usr/local/go/", "/usr/lib/go", "/toolchain@")),
                        contains_any(file, ANY_OF("/pkg/mod/", "@v", "/vendor/")));
    case LANGUAGE_ELIXIR:
        return owner_of(is_any(f->package, elixir_runtime),
                        is_elixir_library(f->package) || slice_contains(file, SLICE("deps/")));
    case LANGUAGE_OTHER: break;
    }
    return owner_of(slice_starts_with(file, SLICE("dart:")), slice_starts_with(file, SLICE("package:flutter")));
}

bool libraries_dispatches(const frame *f) {
    if (f->language != LANGUAGE_JAVASCRIPT) return false;
    slice package = f->file;
    while (slice_contains(package, SLICE("node_modules/"))) package = text_after(package, SLICE("node_modules/"));
    return package.len < f->file.len &&
           STARTS_WITH(package, "express/", "router/", "koa-compose/", "fastify/", "connect/", "hono/");
}
