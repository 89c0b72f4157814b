/* fixture.h: a store in a folder of its own, for tests that run once under each strategy. */
#pragma once

#include "unit.h"

#include "flatfile/flatfile.h"

#define STRATEGY_COUNT 4
extern const flatfile_strategy *const strategies[STRATEGY_COUNT];

typedef struct {
    fs_path dir, file; /* The file is that of the collection "users". */
    fs disk;
    flatfile_options options;
    flatfile *store;
    buffer scratch;
    error err;
} fixture;

/* Each test gets a fixture, whose store is not yet open, as its state. Returns how many failed. */
int run_under_each_strategy(const struct CMUnitTest *tests, size_t count);

/* Closes the store first, if it is open. */
bool try_open(fixture *f);
void reopen(fixture *f);
void close_store(fixture *f);

/* These work on "users". What they return lasts until the next call. */
void put(fixture *f, const char *id, const char *object);
/* Empty if there is no such record. */
slice get(fixture *f, const char *id);
slice export_all(fixture *f);
slice read_file(fixture *f, const char *name);
/* Closes the store, and replaces the contents of a file in its folder. */
void write_file(fixture *f, const char *name, slice contents);
