/* workload.h: made-up telemetry of one signal, as rows of facts and as OTLP requests. docs/benchmarking.md describes
 * it.
 *
 * A workload is an endless numbered sequence of rows, and a request is a run of them. The same configuration and
 * request always give the same rows, so whoever remembers the requests can work out the answer to any query. A workload
 * never changes once it is created, and threads may share it. */
#pragma once

#include "base/buffer.h"
#include "cli/synthetic/fleet.h"
#include "model/signal.h"

typedef enum { SHAPE_UNIFORM, SHAPE_FLEET } workload_shape;

typedef struct {
    workload_shape shape;
    signal_kind signal;
    uint64_t seed;
    /* A fleet's rows follow each other from `origin_ns`, `row_ns` apart. Uniform rows use their request's time. */
    int64_t origin_ns;
    double row_ns;
} workload_config;

typedef struct {
    uint64_t first_row;
    size_t row_count;
    int64_t now_ns;
} workload_request;

typedef struct {
    int64_t time_ns;
    int64_t duration_ns;                      /* Of a span. */
    double value;                             /* Of a metric point. */
    uint64_t trace_id[2], span_id, parent_id; /* The ids' bytes; zero when absent. */
    uint64_t detail;                          /* Seeds the ids, numbers and addresses in the row's texts. */
    uint64_t tag;                             /* Decides the value of the attribute that has many values. */
    uint16_t item;                            /* See workload_item. */
    uint16_t code;                            /* The value of the attribute that has few values. */
    uint8_t resource;
    uint8_t severity;  /* OTLP's number. */
    uint8_t exception; /* Of a span: 0 for none, else 1 to WORKLOAD_EXCEPTIONS. */
} workload_row;

static inline bool workload_is_traced(const workload_row *row) { return row->trace_id[0] || row->trace_id[1]; }

#define WORKLOAD_SERVICES FLEET_SERVICES
#define WORKLOAD_EXCEPTIONS 12
#define WORKLOAD_SEVERITY_ERROR 17

/* What a row is an instance of: a span's operation, a log's template, or a metric's series. */
typedef struct {
    const char *name; /* The span's name, the body with its holes, or the metric's name. */
    bool is_endpoint; /* Its spans are server spans, and its name is the endpoint's. */
    bool is_counter;
    bool has_id;     /* Its body holds the word that workload_put_id gives. */
    uint8_t service; /* Of an endpoint or a series. */
    uint8_t metric;  /* Numbers the metrics of a workload from 0. */
} workload_item;

typedef struct workload workload;

bool workload_create(const workload_config *config, workload **out, error *err);
void workload_destroy(workload *w);

const char *workload_shape_name(workload_shape shape);
/* The `row_ns` of a fleet that runs at its own pace. */
double workload_natural_row_ns(signal_kind signal);

/* Fills `rows`, which has room for request->row_count. */
void workload_generate(const workload *w, const workload_request *request, workload_row *rows);
/* No row of this request is older, nor of any with higher numbers and a later `now_ns`. */
int64_t workload_earliest_ns(const workload *w, const workload_request *request);
/* Appends an OTLP export request in protobuf. */
bool workload_encode(const workload *w, const workload_row *rows, size_t count, buffer *out, error *err);

/* What the rows mean. */
const workload_config *workload_configuration(const workload *w);
size_t workload_item_count(const workload *w);
const workload_item *workload_item_at(const workload *w, size_t item);
uint8_t workload_service_of(const workload *w, const workload_row *row);
const char *workload_service_name(const workload *w, uint8_t service);
const char *workload_exception_type(uint8_t exception);
/* The keys of the attributes behind a row's `code` and `tag`; NULL where the workload has none. */
const char *workload_code_key(const workload *w);
const char *workload_tag_key(const workload *w);

/* A log's body, or the message of a span's exception. */
void workload_put_text(const workload *w, const workload_row *row, buffer *out);
/* The value of the attribute behind `tag`, for a log or an endpoint's span. */
void workload_put_tag(const workload *w, const workload_row *row, buffer *out);
/* The id in the body of a log whose item has one, as a number and as a word. */
static inline uint64_t workload_id(const workload_row *row) { return fleet_id(row->detail); }
void workload_put_id(uint64_t id, buffer *out);
