/* options.h: the command line of pintail-bench. */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "workload/workload.h"

typedef enum {
    CMD_FLOOR,
    CMD_FILL,
    CMD_READS,
    CMD_SCANS,
    CMD_THROUGHPUT,
    CMD_MIXED,
    CMD_RECORDS,
    CMD_REPORT,
    CMD_COUNT
} command_kind;

typedef enum { COMPRESS_NONE, COMPRESS_GZIP, COMPRESS_ZSTD } compression_kind;
#define COMPRESSION_COUNT 3

#define OPTIONS_LEVELS_MAX 16
#define OPTIONS_REPEATS_MAX 100

/* Most members hold the flag of the same name; the table in options.c explains each. A flag that the command lacks
 * leaves its member zero. */
typedef struct {
    command_kind command;
    bool help;

    const char *url, *header, *label, *data, *program;
    char authorization[512]; /* This is the header line for --token, or empty. */
    bool grpc;
    const char *grpc_address; /* The server behind `url` takes gRPC here. */
    uint64_t pid;
    char **operands; /* These are the flags for the server, or the files of a report. */
    size_t operand_count;

    bool signals[SIGNAL_COUNT];
    workload_shape shape;
    compression_kind compression;
    uint64_t seed, rows, batch, connections;
    int64_t spread_ns; /* With 0, a fleet runs at its natural rate. */

    uint64_t levels[OPTIONS_LEVELS_MAX];
    size_t level_count;
    uint64_t repeats, load_percent, threads;
    int64_t timeout_ns, duration_ns;
    bool baseline;
    const char *questions; /* This is NULL for all of them. */

    bool json;
    const char *output, *charts;
    size_t disk_bytes;
    uint64_t fleet[SIGNAL_COUNT]; /* A report sizes a server for these rows a second. */
} options;

/* Parses `argv`, which starts at the command's name. It reorders `argv`, and `out` borrows from it. On failure, `err`
 * says what is wrong with the command line. */
bool options_parse(int argc, char **argv, options *out, error *err);
const char *options_command_name(command_kind command);
const char *options_compression_name(compression_kind compression);
void options_print_commands(FILE *to);
void options_print_help(command_kind command, FILE *to);

#define EXTRA_HEADERS_MAX 3

/* Header lines of the form "NAME: VALUE". */
typedef struct {
    const char *lines[EXTRA_HEADERS_MAX];
    size_t count;
} extra_headers;

/* Returns the headers that --header and --token add to each request. They borrow from `o`. */
extra_headers options_headers(const options *o);
