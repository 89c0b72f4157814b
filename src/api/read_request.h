/* read_request.h: what the routes that read telemetry share. The common parameters are read and the reply's object is
 * opened before a route's function runs, so it only asks its question and writes the members. */
#pragma once

#include "api/params.h"
#include "api/route.h"

typedef struct read_request read_request;

/* Which of the common parameters a route takes. */
enum {
    TAKES_RANGE = 1, /* With the filter. */
    TAKES_STEP = 2,
    TAKES_LIMIT = 4,
    TAKES_PAGES = TAKES_LIMIT | 8,
    TAKES_ROW_PAGES = TAKES_PAGES | 16, /* Its cursor is a row's position. */
};

typedef struct {
    bool (*answer)(read_request *r, error *err);
    unsigned takes;
    signal_kind signal; /* These two are for functions that serve several routes. */
    span_role role;
    unsigned params;               /* Those that it reads itself, as a PARAM_BIT for each. */
    size_t usual_limit, max_limit; /* Unless they are 0, which stands for those of all lists. */
    bool is_file;                  /* The function writes the whole reply. */
    bool has_whole_rows;           /* If they do not fit, it is asked for fewer. Row pages always are. */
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

bool read_request_answer(route_call *call, error *err);

/* The arguments after the path are those of a read_route. */
#define READ_ROUTE(path, ...)                                                                                          \
    {                                                                                                                  \
        "GET", API_PREFIX path, ACCESS_VIEWER, SCOPE_PROJECT, read_request_answer, .detail = &(const read_route) {     \
            __VA_ARGS__                                                                                                \
        }                                                                                                              \
    }

static inline query_page read_request_page(const read_request *r) { return (query_page){r->cursor.offset, r->limit}; }

/* Each writes the member "next_cursor". */
void read_request_put_cursor(read_request *r, bool more);
void read_request_put_next_page(read_request *r, const query_page *page);
