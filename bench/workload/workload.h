/* workload.h: synthetic telemetry of one signal, both as plain rows and as OTLP requests. docs/benchmarking.md
 * describes the data.
 *
 * A workload is an endless numbered sequence of rows, and a request is a range of them. The same configuration and
 * request always give the same rows, so a caller that remembers its requests can work out the answer to any query. A
 * workload never changes once it is created, and threads may share it. */
#pragma once

#include "base/buffer.h"
#include "cli/synthetic/fleet.h"
#include "model/signal.h"

typedef enum { SHAPE_UNIFORM, SHAPE_FLEET } workload_shape;
#define SHAPE_COUNT 2

typedef struct {
    workload_shape shape;
    signal_kind signal;
    uint64_t seed;
    /* A fleet's rows follow each other from `origin_ns`, `row_ns` apart. Uniform rows use their request's time. */
    int64_t origin_ns;
    double row_ns;
} workload_config;

/* The rows that one export request holds. */
typedef struct {
    uint64_t first_row;
    size_t row_count;
    int64_t now_ns; /* Uniform rows are dated shortly before this time. */
} workload_request;

/* One span, log or metric point, as the numbers from which its texts and its encoding are derived. */
typedef struct {
    int64_t time_ns;
    int64_t duration_ns;                      /* Only a span has a duration. */
    double value;                             /* Only a metric point has a value. */
    uint64_t trace_id[2], span_id, parent_id; /* These hold the ids' bytes, or zero for an absent id. */
    uint64_t detail;                          /* This seeds the ids, numbers and addresses in the row's texts. */
    uint64_t tag;  /* This decides the value of the high-cardinality attribute, such as a user id. */
    uint16_t item; /* This is the index of the row's workload_item. */
    uint16_t code; /* This is the value of the low-cardinality attribute, such as a status code. */
    uint8_t resource;
    uint8_t severity;  /* A log has OTLP's severity number, and other rows have 0. */
    uint8_t exception; /* A span that threw has a number from 1 to WORKLOAD_EXCEPTIONS, and other rows have 0. */
} workload_row;

static inline bool workload_is_traced(const workload_row *row) { return row->trace_id[0] || row->trace_id[1]; }
static inline bool workload_has_failed(const workload_row *span) { return span->exception || span->code >= 500; }

/* A fleet's spans come in blocks of this many, which hold whole traces. A span comes after its parent. */
#define WORKLOAD_TRACE_BLOCK_ROWS 15
#define WORKLOAD_SERVICES FLEET_SERVICES
#define WORKLOAD_EXCEPTIONS 12
#define WORKLOAD_SEVERITY_ERROR 17

/* An item is what many rows are instances of: a span's operation, a log's template, or a metric's series. */
typedef struct {
    const char *name; /* This is the span's name, the template of the log's body, or the metric's name. */
    bool is_endpoint; /* Its spans are server spans, and its name is the endpoint's. */
    bool is_query;    /* Its spans are calls to the database. */
    bool is_counter;
    bool has_id;     /* Its body holds the word that workload_put_id writes. */
    uint8_t service; /* Only an endpoint or a series belongs to one service. */
    uint8_t metric;  /* The metrics of a workload are numbered from 0. */
} workload_item;

typedef struct workload workload;

/* Creates a workload, which the caller destroys. It fails only if memory runs out. */
bool workload_create(const workload_config *config, workload **out, error *err);
/* Frees the workload. `w` may be NULL. */
void workload_destroy(workload *w);

const char *workload_shape_name(workload_shape shape);
/* Returns the `row_ns` of a fleet that runs at its natural rate, which is its rate without --spread. */
double workload_natural_row_ns(signal_kind signal);

/* Writes the request's rows to `rows`, which must hold request->row_count of them. */
void workload_generate(const workload *w, const workload_request *request, workload_row *rows);
/* Returns a lower bound for the times of the rows of this request, and of any request that has higher row numbers and a
 * later `now_ns`. */
int64_t workload_earliest_ns(const workload *w, const workload_request *request);
/* Appends the rows to `out` as one OTLP export request in protobuf. It fails only if memory runs out. */
bool workload_encode(const workload *w, const workload_row *rows, size_t count, buffer *out, error *err);

/* The following functions say what the numbers in a row stand for. What they return lives as long as the workload. */
const workload_config *workload_configuration(const workload *w);
size_t workload_item_count(const workload *w);
const workload_item *workload_item_at(const workload *w, size_t item);
uint8_t workload_service_of(const workload *w, const workload_row *row);
const char *workload_service_name(const workload *w, uint8_t service);
const char *workload_exception_type(uint8_t exception);
/* These return the keys of the attributes that a row's `code` and `tag` stand for, or NULL if the workload has no such
 * attribute. */
const char *workload_code_key(const workload *w);
const char *workload_tag_key(const workload *w);

/* Appends a log's body, or the message of a span's exception. */
void workload_put_text(const workload *w, const workload_row *row, buffer *out);
/* Appends the value of the attribute that `tag` stands for. The row must be a log or an endpoint's span, and the
 * workload must have a tag key. */
void workload_put_tag(const workload *w, const workload_row *row, buffer *out);
/* Appends the `client.address` of a fleet's server span. */
void workload_put_address(const workload_row *row, buffer *out);
/* Returns the id in the body of a log whose item has one. */
static inline uint64_t workload_id(const workload_row *row) { return fleet_id(row->detail); }
/* Appends such an id as the word that the body holds. */
void workload_put_id(uint64_t id, buffer *out);
