/* read_request.h: what the routes that read telemetry share. The common parameters are read and the reply's object is
 * opened before a route's function runs, so it only asks its question and writes the members. */
#pragma once

#include "api/params.h"
#include "api/route.h"

typedef struct read_request read_request;

/* Which of the common parameters a route takes. */
enum {
    TAKES_RANGE = 1, /* It takes `from`, `to` and the filter `q`. */
    TAKES_STEP = 2,
    TAKES_LIMIT = 4,
    TAKES_PAGES = TAKES_LIMIT | 8,
    TAKES_ROW_PAGES = TAKES_PAGES | 16, /* Its cursor is a row's position. */
};

typedef struct {
    bool (*answer)(read_request *r, error *err);
    unsigned takes;
    signal_kind signal; /* A function that serves several routes tells them apart by this and `role`. */
    span_role role;
    unsigned params;               /* The parameters that the function reads itself, as a PARAM_BIT for each. */
    size_t usual_limit, max_limit; /* 0 stands for PARAMS_LIMIT_DEFAULT and PARAMS_LIMIT_MAX. */
    bool is_file;                  /* The function writes the whole reply. */
    bool has_whole_rows;           /* Ask for fewer rows if they do not fit, as TAKES_ROW_PAGES does. */
} read_route;

struct read_request {
    const read_route *route;
    route_call *call;
    params params;
    query query;
    size_t limit;
    cursor cursor;
    json_writer json;
};

/* This is the `answer` of every READ_ROUTE. It reads the common parameters, and calls the route's own function. */
bool read_request_answer(route_call *call, error *err);

/* Makes a row of a route table. The arguments after the path initialise a read_route. */
#define READ_ROUTE(path, ...)                                                                                          \
    {                                                                                                                  \
        "GET", API_PREFIX path, ACCESS_VIEWER, SCOPE_PROJECT, read_request_answer, .detail = &(const read_route) {     \
            __VA_ARGS__                                                                                                \
        }                                                                                                              \
    }

static inline query_page read_request_page(const read_request *r) { return (query_page){r->cursor.offset, r->limit}; }

/* These write the member "next_cursor", which is null on the last page. */
void read_request_put_cursor(read_request *r, bool more);
void read_request_put_next_page(read_request *r, const query_page *page);
