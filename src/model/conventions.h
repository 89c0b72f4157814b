/* conventions.h: what OpenTelemetry's semantic conventions make of a record. docs/endpoints.md states the rules. */
#pragma once

#include "model/record.h"

/* The attributes that the rules read. An old spelling follows the one that replaced it, unless either will do. */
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

/* Our own: see codec/otlp/request_attribute.h. */
#define REQUEST_ATTRIBUTE "pintail.request"

convention_key convention_of_key(slice name);

/* A record's attributes by their meaning; NULL where it has none. */
typedef struct {
    const value *of[KEY_COUNT];
} convention_values;

static inline void conventions_collect(const record *r, convention_values *out) {
    *out = (convention_values){0};
    for (size_t i = 0; i < r->attribute_count; i++) out->of[r->attributes[i]->key->meaning] = &r->attributes[i]->value;
}

/* The first of the keys from `key` to `last` that the record has. */
static inline value conventions_value(const convention_values *known, convention_key key, convention_key last) {
    while (key < last && !known->of[key]) key++;
    return known->of[key] ? *known->of[key] : (value){0};
}

static inline slice conventions_string(const convention_values *known, convention_key key, convention_key last) {
    return value_string(conventions_value(known, key, last));
}

/* The status code of an HTTP response, or -1. */
int64_t conventions_http_status(const convention_values *known);
bool conventions_span_failed(const record *span, const convention_values *known);
