/* link.h: sends statements to ClickHouse over its HTTP interface, and hands over their rows as they arrive. */
#pragma once

#include <inttypes.h>

#include "base/mutex.h"
#include "store/engine.h"

#define CH_NODES_MAX 256
#define CH_NAME_MAX 128

/* The nodes of one database, and the connections to them. Several threads may run statements on it at once. */
typedef struct {
    /* These do not change while the link is open. Neither name needs escaping, and `cluster` may be empty. */
    char database[CH_NAME_MAX + 1], cluster[CH_NAME_MAX + 1];
    const char *all; /* A table's name with this after it names the table of all shards. */
    size_t node_count;

    /* Only link.c uses the rest. */
    struct ch_node *nodes;
    char *ca_path;
    atomic_size_t preferred; /* The index of the node that answered last. */
    mutex lock;              /* It guards `idle`. */
    struct ch_connection *idle;
} ch_link;

/* Checks the settings, and connects to nothing yet. The link must be closed even if this fails. */
bool ch_link_open(ch_link *link, const engine_remote *remote, error *err);
void ch_link_close(ch_link *link);

/* Has the statements that may run on any node try this one first. Nodes are numbered from 1. */
void ch_link_prefer(ch_link *link, size_t node);

/* ---- Writing a statement ---- */

/* A struct of zeros is an empty statement. If memory is refused while it is written, running it fails. */
typedef struct {
    buffer text;
    buffer settings; /* Parameters for the URL, each as "&name=value". */
    size_t bound;    /* How many of those ch_bind has added. */
    bool ended;      /* The first run has appended the clauses SETTINGS and FORMAT, which the text must not have. */
} ch_statement;

/* Returns an empty statement that charges `memory`, for itself and for its reply. */
static inline ch_statement ch_statement_for(account *memory) {
    return (ch_statement){.text.account = memory, .settings.account = memory};
}

void ch_statement_free(ch_statement *s);

/* Appends to the text, as printf does. */
#define ch_sql(statement, ...) ((void)buffer_printf(&(statement)->text, __VA_ARGS__))

/* Appends a constant of the type String. This is the only way in which users' text may get into a statement. */
void ch_bind(ch_statement *s, slice bytes);

/* A statement that has rows must select this first. ClickHouse reports a late failure in the place of a row, and the 1
 * tells the two apart. */
#define CH_SELECT "SELECT 1, "

/* ---- Running it ---- */

/* Reads one row of RowBinary, after the 1. If that breaks the reader, the row has not all arrived: the function must
 * then do nothing and return true, and gets the row again later. */
typedef bool ch_take_row(void *context, pb_reader *row, error *err);

/* How one statement is run, and what became of it. A function that runs several statements takes a `base` call, which
 * says only when to give up, and copies it for each. */
typedef struct {
    ch_take_row *take; /* It is NULL if the statement has no rows. Only then may the statement change anything. */
    void *context;
    /* This is asked every few milliseconds. If it fails, the statement is given up. */
    bool (*may_go_on)(const void *watcher, error *err);
    const void *watcher;
    int64_t *began_ns; /* Unless it is NULL, it gets the steady time at which each statement begins. */
    size_t node;       /* The number of the node to ask, from 1; or 0 for any that can be reached. */
    bool no_database;  /* The request names no database, which may not exist yet. */
    slice rows;        /* The body of an INSERT: RowBinary, under zstd. */
    /* In place of `take`, this gets a short answer as text. The statement is then sent without a setting or a database,
     * so that any version runs it for any user. */
    buffer *text;
    /* Where every replica of a shard that is up is behind, the statement fails with CH_ALL_REPLICAS_ARE_STALE. */
    bool refuses_stale;

    /* Running the statement sets these. */
    bool reached;   /* A node got the statement. If not, the statement has had no effect. */
    bool gave_rows; /* `take` has had a whole row. */
    int code;       /* ClickHouse's code for the error, if it refused the statement. */
} ch_call;

/* These are ClickHouse's own codes. */
enum {
    CH_UNKNOWN_TABLE = 60,
    CH_UNKNOWN_DATABASE = 81,
    CH_UNKNOWN_SETTING = 115,
    CH_READONLY = 164,
    CH_QUERY_ID_IN_USE = 216,
    CH_MEMORY_LIMIT_EXCEEDED = 241,
    CH_ALL_REPLICAS_ARE_STALE = 369,
    CH_SETTING_CONSTRAINT_VIOLATION = 452,
    CH_ACCESS_DENIED = 497,
};

/* Returns a call that is given up once `watched` is cancelled. */
ch_call ch_cancellable_call(const cancel *watched);

/* Runs a statement, which may be run again afterwards, and blocks until it has ended. Giving up closes the connection,
 * which stops a query on every shard. A refusal that only a change of settings can mend is ERR_UNSUPPORTED, and any
 * other failure of ClickHouse's is ERR_BUSY. */
bool ch_try(ch_link *link, ch_statement *s, ch_call *call, error *err);

/* Does what ch_try does, and then frees the statement. */
bool ch_run(ch_link *link, ch_statement *s, ch_call *call, error *err);

/* Does what ch_run does, under a copy of `base` that gives each row to `take`. */
bool ch_query(ch_link *link, ch_call base, ch_statement *s, ch_take_row *take, void *context, error *err);

/* ---- Reading a row ---- */

static inline uint8_t ch_u8(pb_reader *row) { return (uint8_t)pb_read_fixed(row, 1); }
static inline uint32_t ch_u32(pb_reader *row) { return (uint32_t)pb_read_fixed(row, 4); }
static inline uint64_t ch_u64(pb_reader *row) { return pb_read_fixed(row, 8); }
static inline int64_t ch_i64(pb_reader *row) { return (int64_t)pb_read_fixed(row, 8); }

/* Reads several columns of fixed width into a struct that has them as its members, without padding. */
static inline void ch_copy(pb_reader *row, void *out, size_t size) {
    slice raw = pb_read_raw(row, size);
    if (raw.len == size) memcpy(out, raw.ptr, size);
}

/* Takes a row of one Int64 or UInt64. Its context points to a uint64_t. */
ch_take_row ch_take_number;
