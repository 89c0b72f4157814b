/* Groups are counted exactly wherever they end up: in maps, in partitions, in files, or in several passes. */
#include "query/scan/group_table.h"

#include <pthread.h>

#include "temp_dir.h"

#define BATCH 200
#define KEY_MAX_BYTES 3000

typedef struct {
    const char *name;
    size_t memory_bytes, disk_bytes;
    unsigned workers;
    uint32_t groups, rows;
    bool wants_file, wants_passes; /* These say which path the case is there for. */
    size_t state_size;             /* Unless it is 0, a state is so large, and only its first word is encoded. */
} table_case;

typedef struct {
    const table_case *given;
    group_table *table;
    spill_space *space;
    atomic_uint_least64_t *found; /* What the visits gave for each group: its count, and 2^32 for each visit. */
    unsigned passes;
    size_t most_spilled_bytes;
} trial;

/* Every seventh row is of one of a few groups, and the others are spread over all. */
static uint32_t group_of_row(const table_case *c, uint64_t row) {
    return (uint32_t)((row * UINT64_C(0x9E3779B97F4A7C15) >> 20) % (row % 7 ? c->groups : MIN(c->groups, 5)));
}

/* Four groups share their bytes and differ in their tags. Keys have many lengths, and a few are longer than a chunk. */
static group_key key_of_group(uint32_t group, char bytes[static KEY_MAX_BYTES]) {
    uint32_t number = group / 4;
    size_t size = number % 5000 == 77 ? KEY_MAX_BYTES : sizeof number + number % 53;
    memset(bytes, 'x', size);
    memcpy(bytes + size - sizeof number, &number, sizeof number);
    return group_key_of((slice){bytes, size}, group % 4);
}

typedef struct {
    trial *trial;
    unsigned number;
    pthread_t thread;
    bool ok;
    error err;
    char bytes[BATCH][KEY_MAX_BYTES];
} filler;

static void *fill_share(void *context) {
    filler *f = context;
    const table_case *c = f->trial->given;
    f->ok = true;
    for (size_t first = (size_t)f->number * BATCH; f->ok && first < c->rows; first += (size_t)c->workers * BATCH) {
        group_key keys[BATCH];
        void *states[BATCH];
        arena *memory;
        size_t count = MIN(BATCH, c->rows - first);
        for (size_t i = 0; i < count; i++) keys[i] = key_of_group(group_of_row(c, first + i), f->bytes[i]);
        f->ok = group_table_begin(f->trial->table, f->number, keys, count, states, &memory, &f->err);
        for (size_t i = 0; f->ok && i < count; i++) ++*(uint64_t *)states[i];
        f->ok = f->ok && group_table_commit(f->trial->table, f->number, &f->err);
    }
    return NULL;
}

static bool fill(void *context, bool is_first_pass, error *err) {
    static filler fillers[3];
    trial *t = context;
    check(is_first_pass == (t->passes++ == 0), "%s: the wrong pass", t->given->name);
    for (unsigned i = 0; i < t->given->workers; i++) {
        fillers[i].trial = t;
        fillers[i].number = i;
        check(pthread_create(&fillers[i].thread, NULL, fill_share, &fillers[i]) == 0, "no thread");
    }
    bool ok = true;
    for (unsigned i = 0; i < t->given->workers; i++) {
        pthread_join(fillers[i].thread, NULL);
        if (!fillers[i].ok) *err = fillers[i].err;
        ok = ok && fillers[i].ok;
    }
    t->most_spilled_bytes = MAX(t->most_spilled_bytes, t->space->used_bytes);
    return ok;
}

static bool visit(void *context, unsigned worker, group_key key, void *state, error *err) {
    (void)worker;
    trial *t = context;
    uint32_t number;
    memcpy(&number, key.bytes + key.size - sizeof number, sizeof number);
    uint32_t group = number * 4 + key.tag;
    char bytes[KEY_MAX_BYTES];
    if (group >= t->given->groups || !slice_equal(group_key_bytes(key), group_key_bytes(key_of_group(group, bytes))))
        return error_fail(err, ERR_CORRUPT, "a key was changed");
    t->found[group] += *(uint64_t *)state + (UINT64_C(1) << 32);
    return true;
}

static void check_counts(const trial *t) {
    const table_case *c = t->given;
    uint64_t *wanted = calloc(c->groups, sizeof *wanted);
    check(wanted, "no memory");
    for (size_t row = 0; row < c->rows; row++) wanted[group_of_row(c, row)]++;
    for (size_t group = 0; group < c->groups; group++) {
        uint64_t once = wanted[group] ? wanted[group] + (UINT64_C(1) << 32) : 0;
        check(t->found[group] == once, "%s: group %zu is wrong", c->name, group);
    }
    free(wanted);
}

static bool refuse_any_name(void *context, const char *name, error *err) {
    (void)context;
    return error_fail(err, ERR_IO, "%s is left", name);
}

static void encode_first_word(const group_state_type *self, const void *state, buffer *out) {
    (void)self;
    buffer_write(out, state, sizeof(uint64_t));
}

static bool merge_first_word(const group_state_type *self, void *state, slice encoded, arena *memory) {
    (void)self;
    (void)memory;
    pb_reader r = pb_open(encoded);
    *(uint64_t *)state += pb_read_fixed(&r, sizeof(uint64_t));
    return true;
}

static void run_case(const table_case *c) {
    fs_path dir;
    spill_space space = {.dir = temp_dir_create(&dir), .room_bytes = c->disk_bytes};
    budget all;
    budget_init(&all, "queries", c->memory_bytes);
    account memory = {.from = &all};
    query q = {.engine = &(engine){.spill = &space}, .cancel = &(cancel){.deadline_ns = NEVER_NS}, .memory = &memory};
    group_state_type counter = {.size = sizeof(uint64_t)};
    if (c->state_size)
        counter = (group_state_type){.size = c->state_size, .encode = encode_first_word, .merge = merge_first_word};
    trial t = {.given = c, .table = group_table_create(&q, &counter), .space = &space, .found = calloc(c->groups, 8)};
    error err;
    check(t.table && t.found, "no memory");
    check(group_table_run(t.table, fill, visit, &t, &err), "%s: %s", c->name, err.message);
    group_table_destroy(t.table);

    check_counts(&t);
    check((t.most_spilled_bytes > 0) == c->wants_file && t.most_spilled_bytes <= c->disk_bytes &&
              (t.passes > 1) == c->wants_passes,
          "%s: %zu bytes spilled, in %u passes", c->name, t.most_spilled_bytes, t.passes);
    check(space.used_bytes == 0 && memory.held == 0, "%s: something was not given back", c->name);
    check_ok(fs_list(dir.text, refuse_any_name, NULL, &err), &err);
    free(t.found);
    budget_destroy(&all);
    temp_dir_remove(dir.text);
}

static void counts_are_exact(void **state) {
    (void)state;
    static const table_case cases[] = {
        {"no rows", 64 * MIB, GIB, 1, 1, 0, false, false},
        {"one map", 64 * MIB, GIB, 1, 1000, 20000, false, false},
        {"small maps", 64 * MIB, GIB, 3, 1000, 20000, false, false},
        {"partitions in memory", 64 * MIB, GIB, 2, 50000, 90000, false, false},
        {"keys that bypass the map", 4 * MIB, GIB, 1, 2000000, 60000, true, false},
        {"files", 4 * MIB, GIB, 3, 40000, 100000, true, false},
        {"files that fill up", 2 * MIB, 512 * KIB, 2, 40000, 60000, true, true},
        {"no disk", 2 * MIB, 0, 1, 40000, 60000, false, true},
        {"partitions that must be divided", 4 * MIB, GIB, 1, 2000000, 100000, true, false, 2 * KIB},
    };
    for (size_t i = 0; i < COUNT(cases); i++) run_case(&cases[i]);
}

static void keys_of_every_length_are_copied(void **state) {
    (void)state;
    char key[64];
    for (size_t i = 0; i < sizeof key; i++) key[i] = (char)(i + 1);
    for (size_t size = 0; size < sizeof key; size++) {
        char copy[sizeof key] = {0};
        group_key_copy(copy, group_key_of((slice){key, size}, 0));
        check(memcmp(copy, key, size) == 0 && copy[size] == 0, "%zu bytes", size);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_of_every_length_are_copied),
                                       cmocka_unit_test(counts_are_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
