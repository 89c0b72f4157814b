/* options.h: the command line of pintail-bench. */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "workload/workload.h"

typedef enum {
    CMD_FLOOR,
    CMD_FILL,
    CMD_READS,
    CMD_THROUGHPUT,
    CMD_MIXED,
    CMD_RECORDS,
    CMD_REPORT,
    CMD_COUNT
} command_kind;

typedef enum { COMPRESS_NONE, COMPRESS_GZIP, COMPRESS_ZSTD } compression_kind;

#define OPTIONS_LEVELS_MAX 16
#define OPTIONS_REPEATS_MAX 100

typedef struct {
    command_kind command;
    bool help;

    const char *url, *header, *label, *data, *program;
    char authorization[512]; /* The header for --token, or empty. */
    bool grpc;
    const char *grpc_address; /* Of the server behind `url`. */
    uint64_t pid;
    char **operands; /* Flags for the server, or the files of a report. */
    size_t operand_count;

    bool signals[SIGNAL_COUNT];
    workload_shape shape;
    compression_kind compression;
    uint64_t seed, rows, batch, connections;
    int64_t spread_ns; /* 0 for the fleet's own pace. */

    uint64_t levels[OPTIONS_LEVELS_MAX];
    size_t level_count;
    uint64_t repeats, load_percent, threads;
    int64_t timeout_ns, duration_ns;
    bool baseline;

    bool json;
    const char *output, *charts;
    size_t disk_bytes;
    uint64_t fleet[SIGNAL_COUNT]; /* Rows a second. */
} options;

/* `argv` starts at the command's name, and `out` borrows from it. */
bool options_parse(int argc, char **argv, options *out, error *err);
const char *options_command_name(command_kind command);
const char *options_compression_name(compression_kind compression);
void options_print_commands(FILE *to);
void options_print_help(command_kind command, FILE *to);

#define EXTRA_HEADERS_MAX 3

/* Each is "NAME: VALUE". */
typedef struct {
    const char *lines[EXTRA_HEADERS_MAX];
    size_t count;
} extra_headers;

/* What --header and --token add to each request. It borrows from `o`. */
extra_headers options_headers(const options *o);
