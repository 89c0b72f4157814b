/* link.h: statements to ClickHouse over its HTTP interface, and their rows as they come. */
#pragma once

#include <inttypes.h>

#include "base/mutex.h"
#include "store/engine.h"

#define CH_NODES_MAX 256
#define CH_NAME_MAX 128

/* Shared between threads. */
typedef struct {
    char database[CH_NAME_MAX + 1], cluster[CH_NAME_MAX + 1]; /* Neither needs escaping. `cluster` may be empty. */
    const char *all;                                          /* After a table's name, for that of all shards. */
    char *ca_path;
    struct ch_node *nodes;
    size_t node_count;
    atomic_size_t preferred; /* The node that answered last. */
    mutex lock;
    struct ch_connection *idle;
} ch_link;

/* Checks the settings, and connects to nothing yet. Must be closed even if it fails. */
bool ch_link_open(ch_link *link, const engine_remote *remote, error *err);
void ch_link_close(ch_link *link);

typedef struct {
    buffer text;
    buffer settings; /* Each as "&name=value". */
    size_t bound;
    bool ended; /* Its first run appends the clauses SETTINGS and FORMAT, so it must have neither of its own. */
} ch_statement;

static inline ch_statement ch_statement_for(account *memory) { return (ch_statement){{memory}, {memory}}; }
#define ch_sql(statement, ...) ((void)buffer_printf(&(statement)->text, __VA_ARGS__))
/* Appends a constant String. This is the only way in which users' text gets into a statement. */
void ch_bind(ch_statement *s, slice bytes);

/* How a statement with rows must begin. ClickHouse reports a late failure in the place of a row, and the 1 tells the
 * two apart. */
#define CH_SELECT "SELECT 1, "

/* Reads a row of RowBinary. One that breaks the reader has not all arrived: do nothing and return true. */
typedef bool ch_take_row(void *context, pb_reader *row, error *err);

typedef struct {
    ch_take_row *take; /* NULL if the statement has no rows. Only then may it change anything. */
    void *context;
    bool (*may_go_on)(const void *watcher, error *err); /* Asked every few milliseconds. */
    const void *watcher;
    int64_t *began_ns; /* Unless NULL, it gets the steady time at which each statement begins. */
    size_t node;       /* From 1; or 0 for any that can be reached. */
    bool no_database;  /* For where that may not exist yet. */
    slice rows;        /* For an INSERT: RowBinary, under zstd. */
    /* In place of `take`, for a short answer as text. The statement is then sent without a setting or a database, so
     * that any version runs it for any user. */
    buffer *text;
    /* Where every replica of a shard that is up is behind, the statement fails with CH_ALL_REPLICAS_ARE_STALE. */
    bool refuses_stale;

    /* ch_run sets these. */
    bool reached;   /* If not, the statement has had no effect. */
    bool gave_rows; /* If `take` has had any. */
    int code;       /* ClickHouse's, if it refused. */
} ch_call;

enum {
    CH_UNKNOWN_TABLE = 60,
    CH_UNKNOWN_DATABASE = 81,
    CH_UNKNOWN_SETTING = 115,
    CH_READONLY = 164,
    CH_QUERY_ID_IN_USE = 216,
    CH_ALL_REPLICAS_ARE_STALE = 369,
    CH_SETTING_CONSTRAINT_VIOLATION = 452,
    CH_ACCESS_DENIED = 497,
};

/* Blocks. Giving up closes the connection, which stops a query on every shard. A refusal that only a change of settings
 * can mend is ERR_UNSUPPORTED, and any other failure of ClickHouse's is ERR_BUSY. ch_run also frees the statement. */
bool ch_try(ch_link *link, ch_statement *s, ch_call *call, error *err);
bool ch_run(ch_link *link, ch_statement *s, ch_call *call, error *err);
void ch_statement_free(ch_statement *s);

static inline uint8_t ch_u8(pb_reader *row) { return (uint8_t)pb_read_fixed(row, 1); }
static inline uint32_t ch_u32(pb_reader *row) { return (uint32_t)pb_read_fixed(row, 4); }
static inline uint64_t ch_u64(pb_reader *row) { return pb_read_fixed(row, 8); }
static inline int64_t ch_i64(pb_reader *row) { return (int64_t)pb_read_fixed(row, 8); }

static inline void ch_copy(pb_reader *row, void *out, size_t size) {
    slice raw = pb_read_raw(row, size);
    if (raw.len == size) memcpy(out, raw.ptr, size);
}

/* Takes the one Int64 or UInt64 of a row. */
ch_take_row ch_take_number;
