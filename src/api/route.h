/* route.h: how a feature offers routes, and what it is given to answer one.
 *
 * Each feature has a table of its own, and server/route_list.c joins them. By the time a route's function runs, the
 * caller has been checked against the access that the table asks for, and the whole body has arrived. */
#pragma once

#include "base/json_writer.h"
#include "catalog/projects.h"
#include "http/request.h"
#include "store/engine.h"

#define API_PREFIX "/api/v1/"
#define ROUTE_JSON "application/json"
#define ROUTE_ARGS_MAX 2
#define ROUTE_HEADERS_MAX 6
#define ROUTE_PARAMS_MAX 24
/* Where an answer names the parameters that were ignored: see unknown_params.h. */
#define ROUTE_WARNING_HEADER "Pintail-Warning"
#define ROUTE_WARNINGS_MEMBER "warnings"

/* A caller's role, and the least role that may call a route. Compare two with access_allows. */
typedef enum { ACCESS_PUBLIC, ACCESS_VIEWER, ACCESS_EDITOR, ACCESS_ADMIN } access_level;

/* Whether a caller with `role` may do what needs the role `needed`. */
static inline bool access_allows(access_level role, access_level needed) {
    switch (needed) {
    case ACCESS_PUBLIC: return true;
    case ACCESS_VIEWER: return role != ACCESS_PUBLIC;
    case ACCESS_EDITOR: return role == ACCESS_EDITOR || role == ACCESS_ADMIN;
    case ACCESS_ADMIN: return role == ACCESS_ADMIN;
    }
    UNREACHABLE();
}

/* Whose data a route shows or changes. */
typedef enum {
    SCOPE_PROJECT, /* The data of the project which the parameter `project` names. The caller must have that project. */
    SCOPE_SERVER,  /* The data of the server, or of all projects. The caller must have every project, as admins do. */
    SCOPE_CALLER,  /* The caller's own, or nobody's. */
} route_scope;

#define CALLER_EMAIL_MAX 254
#define USER_ID_BYTES 32

typedef enum { PROOF_NONE, PROOF_COOKIE, PROOF_TOKEN, PROOF_PROXY } caller_proof;

typedef struct {
    access_level role; /* ACCESS_PUBLIC for a stranger, and ACCESS_ADMIN where there is no login. */
    /* Both are empty unless the caller is a user, or has a user's token. */
    char email[CALLER_EMAIL_MAX + 1], user_id[USER_ID_BYTES + 1];
    caller_proof proof;
    char login_id[CATALOG_ID_MAX_BYTES + 1]; /* It is set only with PROOF_COOKIE. */
    int64_t expires_ns;                      /* When the caller's token expires, or NEVER_NS. */
} caller;

typedef struct route route;

typedef struct {
    /* The request */
    const route *route;
    const http_request *request; /* For http_header, the query and the method; the dispatcher gives the answer. */
    slice args[ROUTE_ARGS_MAX];  /* The path's {parameters}, in order and decoded. */
    slice body;
    caller caller;
    project project; /* It is set only for SCOPE_PROJECT. */

    /* The means to answer it */
    void *state; /* What the route's table was listed with. */
    engine *engine;
    catalog *catalog;
    struct families *families;
    int64_t apdex_ns;
    int64_t now_ns;  /* Wall time. */
    cancel *cancel;  /* A route that is slow by nature may move the deadline. */
    account *memory; /* It draws on the budget for queries. */
    arena scratch;   /* Charged to `memory`, and freed after the answer. */

    /* The answer */
    int status;               /* 200 unless it is set. */
    const char *content_type; /* ROUTE_JSON unless it is set. It must outlive the call. */
    buffer *out;              /* The dispatcher checks it for a failed write. */
    json_writer json;         /* Writes into `out`. */
    http_field headers[ROUTE_HEADERS_MAX];
    size_t header_count;

    /* The dispatcher's own */
    json_t *parsed_body;
    size_t parsed_bytes; /* What `memory` has been charged for the parsed body. */
    arena head_memory;   /* Holds parameters and headers. The request's head bounds them, so it is not counted. */
    const char *known_params[ROUTE_PARAMS_MAX];
    size_t known_param_count;
    bool knows_all_params; /* The route will ask for no more, so the others are unknown even if it fails. */
} route_call;

struct route {
    const char *method; /* "GET" answers HEAD too, and must change nothing. */
    const char *path;   /* A {parameter} stands for one segment. Where two paths match, that with fewer wins. */
    access_level access;
    route_scope scope;
    /* Runs on a thread of its own, and may block. On failure `out` is dropped, and the error's kind gives the status:
     * invalid or unsupported 400, not found 404, limit 422, busy or cancelled 503, timeout 504, and otherwise 500. */
    bool (*answer)(route_call *call, error *err);
    size_t max_body_bytes; /* A larger body gets 413. With 0, the body is not read. */
    const void *detail;    /* The feature's own, for routes that share a function. */
    /* Runs on the event loop instead, so it must be quick, and may read what belongs to the loop. It has no body. */
    bool on_loop;
    bool for_followers; /* A follower may call it on its own behalf. */
};

typedef struct {
    const route *routes;
    size_t count;
} route_table;

/* Fails with a status that no kind of error gives, such as 403 or 409. Always false. */
#define route_fail(call, err, http_status, ...)                                                                        \
    ((call)->status = (http_status), error_fail(err, ERR_INVALID, __VA_ARGS__))

/* Gives a decoded parameter of the query, which is empty if it is absent. Two different values for it are an error. The
 * answer calls a parameter unknown if it was never asked for, so ask for each on every call. `name` must outlive the
 * call. */
bool route_param(route_call *call, const char *name, slice *out, error *err);
/* Parses the body, which must be a JSON object, and which the call then owns. A client may post an earlier answer as it
 * is, so the member "warnings" is dropped. */
bool route_body_json(route_call *call, json_t **object, error *err);

/* Adds a header to the answer, also to that of a failure. `name` must outlive the call. A control character in the
 * value becomes a space. */
void route_add_header(route_call *call, const char *name, const char *format, ...) PRINTF_LIKE(3);
/* Writes one value of jansson's. */
void jw_value(json_writer *w, const json_t *any);

/* Whether `path` is the route's. If so, fills `args`, not yet decoded, and gives their number. */
bool route_matches(const route *r, slice path, slice args[static ROUTE_ARGS_MAX], size_t *arg_count);
/* Undoes percent-encoding. In a query, a "+" is a space too. A "%" that starts no escape stands for itself. */
bool route_decode(slice text, bool in_query, arena *memory, slice *out);
