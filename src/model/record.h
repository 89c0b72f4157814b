/* record.h: a span or a log record, and the source that sent it.
 *
 * A record points at its text and attributes, and rows share whatever they repeat. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "model/signal.h"
#include "model/value.h"

/* A service's name is hashed and copied for each of its rows and names, so only this much counts. */
#define SERVICE_MAX_BYTES 1024
#define SERVICE_NAMESPACE_KEY "service.namespace"

/* A resource together with an instrumentation scope. */
typedef struct {
    hash128 id;     /* A hash of `encoded`. */
    slice encoded;  /* A Source message: docs/formats/model.md. */
    slice resource; /* Its Resource message. */
    slice scope;    /* Its InstrumentationScope message. */
    slice service;
    slice service_namespace; /* May be empty. */
} source;

/* The fields of a Source message. */
enum { SOURCE_RESOURCE = 1, SOURCE_RESOURCE_SCHEMA_URL = 2, SOURCE_SCOPE = 3, SOURCE_SCOPE_SCHEMA_URL = 4 };

/* Fills in a source from its message, which it borrows. */
void source_init(source *s, slice encoded);
static inline value_walk source_attributes(const source *s) { return value_walk_field(s->resource, 1); }

typedef struct {
    slice name;
    uint8_t meaning; /* A convention_key: see conventions.h. */
} attribute_key;

typedef struct {
    const attribute_key *key;
    value value;
} attribute;

typedef struct {
    uint8_t bytes[16];
} trace_id;

typedef struct {
    uint8_t bytes[8];
} span_id;

/* An id of all zeros means that there is none. */
static inline bool trace_id_is_set(const trace_id *id) { return memcmp(id, &(trace_id){0}, sizeof *id) != 0; }
static inline bool span_id_is_set(const span_id *id) { return memcmp(id, &(span_id){0}, sizeof *id) != 0; }
static inline bool span_id_equal(span_id a, span_id b) { return memcmp(&a, &b, sizeof a) == 0; }
/* Orders trace ids, for qsort and bsearch. */
static inline int trace_id_compare(const void *a, const void *b) { return memcmp(a, b, sizeof(trace_id)); }

/* The numbers of kinds and of statuses are OTLP's, and stored formats hold them. */
typedef enum {
    KIND_UNSPECIFIED = 0,
    KIND_INTERNAL = 1,
    KIND_SERVER = 2,
    KIND_CLIENT = 3,
    KIND_PRODUCER = 4,
    KIND_CONSUMER = 5,
} span_kind;
typedef enum { STATUS_UNSET = 0, STATUS_OK = 1, STATUS_ERROR = 2 } span_status;

/* An entry span is one at which work enters a service: a request to an endpoint, or the run of a task. */
typedef enum { ROLE_NONE, ROLE_ENDPOINT, ROLE_TASK } span_role;

/* The bits of a span's `marks`, which every engine stores. */
enum {
    MARK_SAMPLED = 1, /* It stands for more spans than itself: see sampling.h. */
    MARK_STREAM = 2,  /* It is a connection that stayed open, so its duration is no latency. */
    /* Its request has been counted as a success by a span that came earlier, so it only adds the error. */
    MARK_LATE_FAILURE = 4,
    MARK_IN_CONTEXT = 8, /* Its `entry`, `failed` and other marks depend on other spans: see ingest/nesting. */
    MARKS_ALL = 15,
};

/* Where the name of an endpoint comes from. */
typedef enum {
    NAMED_BY_DEFAULT, /* The span's name, which says nothing. */
    NAMED_BY_SENDER,  /* The span's name, which somebody chose. */
    NAMED_BY_PATH,
    NAMED_UNMATCHED,
    NAMED_BY_ROUTE,     /* An HTTP route, or the method of an RPC. */
    NAMED_BY_OPERATION, /* A GraphQL operation. An internal span that runs one has this too. */
} span_naming;

#define SEVERITY_MAX 24
/* The levels are "unspecified", and then TRACE to FATAL with four severity numbers each. */
#define SEVERITY_LEVELS 7

/* A member of the type `const slice *` is NULL if the row lacks it. text_at reads such a member. */
typedef struct {
    int64_t time_ns; /* A span's start. Always above 0. */
    const source *source;
    const attribute *const *attributes;
    const slice *extra; /* The rare fields, as a Span or LogRecord message that holds nothing else. */
    trace_id trace;
    span_id span;
    uint32_t flags;
    uint16_t attribute_count;
    union {
        struct {
            uint8_t kind : 3;
            uint8_t status_code : 2; /* The span_status that was sent. */
            uint8_t failed : 1;      /* It failed, by that status or else by a response code. */
            uint8_t : 0;
            uint8_t marks : 4;
            uint8_t naming : 3; /* A span_naming, which only the decoder sets. It is not stored. */
        };
        struct {
            uint8_t severity;        /* The number that was sent, or else that of the text. */
            bool severity_from_text; /* No number was sent. */
        };
    };
    const slice *text; /* A span's name; a log's body, as JSON unless it is a string. */
    union {
        struct {
            int64_t duration_ns; /* End less start, which a wrong clock can make negative: see span_duration_ns. */
            span_id parent;
            const slice *entry; /* The name of the endpoint or task, if it is one. */
        };
        struct {
            int64_t observed_ns; /* 0 if it was not sent. */
            const slice *severity_text;
            const slice *event_name;
        };
    };
} record;

/* The fields of `extra`, by OTLP's numbers. */
enum {
    SPAN_TRACE_STATE = 3,
    SPAN_DROPPED_ATTRIBUTES = 10,
    SPAN_EVENTS = 11,
    SPAN_DROPPED_EVENTS = 12,
    SPAN_LINKS = 13,
    SPAN_DROPPED_LINKS = 14,
    SPAN_STATUS = 15,
    STATUS_MESSAGE = 2,
    LOG_BODY = 5,
    LOG_DROPPED_ATTRIBUTES = 7,
};
enum { EVENT_TIME = 1, EVENT_NAME = 2, EVENT_ATTRIBUTES = 3, EVENT_DROPPED_ATTRIBUTES = 4 };
enum {
    LINK_TRACE_ID = 1,
    LINK_SPAN_ID = 2,
    LINK_TRACE_STATE = 3,
    LINK_ATTRIBUTES = 4,
    LINK_DROPPED_ATTRIBUTES = 5,
    LINK_FLAGS = 6,
};

static inline slice text_at(const slice *text) { return text ? *text : SLICE(""); }

/* Returns a span's duration as queries count it, which is never negative. */
static inline int64_t span_duration_ns(const record *r) { return MAX(r->duration_ns, 0); }
static inline int64_t span_end_ns(const record *r) {
    return r->time_ns + MIN(span_duration_ns(r), INT64_MAX - r->time_ns);
}
static inline span_kind span_kind_shown(const record *r) { return r->kind ? r->kind : KIND_INTERNAL; }
static inline span_status span_status_shown(const record *r) { return r->failed ? STATUS_ERROR : r->status_code; }
static inline span_role span_role_of(const record *r) {
    if (!r->entry) return ROLE_NONE;
    return r->kind == KIND_SERVER ? ROLE_ENDPOINT : ROLE_TASK;
}
/* Tells whether the duration of an entry span counts as latency. */
static inline bool span_is_timed(const record *r) { return !(r->marks & (MARK_STREAM | MARK_LATE_FAILURE)); }

/* Returns the text in which a search for words looks: a log's body, or its event name if it has no body. */
static inline slice log_searched_text(const record *r) { return text_at(r->text ? r->text : r->event_name); }
static inline unsigned severity_level(unsigned severity) { return (severity + 3) / 4; }

const char *span_kind_name(span_kind kind);
const char *span_status_name(span_status status);
const char *severity_level_name(unsigned level);

bool record_find_attribute(const record *r, slice key, value *out);

/* Copies all that the record points to, except its source, into `memory`. Returns false if that is refused. */
bool record_keep(record *r, signal_kind signal, arena *memory);
