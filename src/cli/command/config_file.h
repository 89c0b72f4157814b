/* config_file.h: reads lines of `name = value`. docs/configuration.md gives the syntax. */
#pragma once

#include "base/buffer.h"

#define CONFIG_FILE_MAX_BYTES MIB

/* Is given one setting, and the number of its line. */
typedef bool config_visit(void *context, size_t line, slice name, slice value, error *err);

/* Calls `visit` for each setting, with text that lasts until it returns. Every failure, the visitor's too, starts with
 * "path:line". */
bool config_file_parse(const char *path, slice contents, config_visit *visit, void *context, error *err);
/* Reads the file at `path`, and parses it as config_file_parse does. */
bool config_file_read(const char *path, config_visit *visit, void *context, error *err);
