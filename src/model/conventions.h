/* conventions.h: what OpenTelemetry's semantic conventions make of a record. docs/endpoints.md states the rules. */
#pragma once

#include "model/record.h"

/* The attributes that the rules read. An old spelling has a key of its own only where the new one takes precedence. */
typedef enum {
    KEY_OTHER,
    KEY_HTTP_ROUTE,
    KEY_HTTP_METHOD,
    KEY_HTTP_METHOD_OLD,
    KEY_HTTP_STATUS,
    KEY_HTTP_STATUS_OLD,
    KEY_URL_PATH,
    KEY_URL,
    KEY_URL_SCHEME,
    KEY_PROTOCOL,
    KEY_UPGRADE,
    KEY_ACCEPT,
    KEY_CONTENT_TYPE,
    KEY_GRAPHQL_NAME,
    KEY_GRAPHQL_TYPE,
    KEY_REQUEST,
    KEY_RPC_METHOD,
    KEY_RPC_SERVICE,
    KEY_RPC_STATUS,
    KEY_RPC_STATUS_OLD,
    KEY_GRPC_STATUS,
    KEY_RPC_SYSTEM,
    KEY_RPC_SYSTEM_OLD,
    KEY_EXCEPTION_TYPE,
    KEY_EXCEPTION_MESSAGE,
    KEY_EXCEPTION_STACK,
    KEY_COUNT,
} convention_key;

/* This attribute is our own: see codec/otlp/request_attribute.h. */
#define REQUEST_ATTRIBUTE "pintail.request"

convention_key convention_of_key(slice name);

/* Returns whether the key is one of those that describe an exception. */
static inline bool convention_is_exception(convention_key key) {
    return key == KEY_EXCEPTION_TYPE || key == KEY_EXCEPTION_MESSAGE || key == KEY_EXCEPTION_STACK;
}

/* A record's attributes by their meaning. An element is NULL if the record lacks that attribute. */
typedef struct {
    const value *of[KEY_COUNT];
} convention_values;

static inline void conventions_collect(const record *r, convention_values *out) {
    *out = (convention_values){0};
    for (size_t i = 0; i < r->attribute_count; i++) out->of[r->attributes[i]->key->meaning] = &r->attributes[i]->value;
}

/* Returns the value of an attribute, or an empty value if the record lacks it. */
static inline value conventions_value(const convention_values *known, convention_key key) {
    return known->of[key] ? *known->of[key] : (value){0};
}

static inline slice conventions_string(const convention_values *known, convention_key key) {
    return value_string(conventions_value(known, key));
}

/* Picks the spelling to read: `key` if the record has it, and otherwise `fallback`. */
static inline convention_key conventions_prefer(const convention_values *known, convention_key key,
                                                convention_key fallback) {
    return known->of[key] ? key : fallback;
}

static inline slice conventions_http_method(const convention_values *known) {
    return conventions_string(known, conventions_prefer(known, KEY_HTTP_METHOD, KEY_HTTP_METHOD_OLD));
}

/* Returns the status code of an HTTP response, or -1 if there is none. */
int64_t conventions_http_status(const convention_values *known);
/* Tells whether a span failed: by its status if that is set, and otherwise by its HTTP or gRPC response code. */
bool conventions_span_failed(const record *span, const convention_values *known);
