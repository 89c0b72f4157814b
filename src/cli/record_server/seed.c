/* seed.c: `pintail-records seed`, which adds the made-up documents of a small shop. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/json_writer.h"
#include "base/random.h"
#include "base/units.h"
#include "cli/command/options.h"
#include "cli/record_server/commands.h"
#include "flatfile/flatfile.h"

#define BATCH_DOCUMENTS 8192
#define SAMPLE_IDS 1024

typedef enum { USERS, PRODUCTS, ORDERS, KIND_COUNT } document_kind;
static const char *const names[KIND_COUNT] = {[USERS] = "users", [PRODUCTS] = "products", [ORDERS] = "orders"};

typedef struct {
    const char *dir;
    bool wanted[KIND_COUNT];
    uint64_t count;
} settings;

typedef char uuid_text[FLATFILE_UUID_BYTES + 1];

typedef struct {
    flatfile *store;
    rng random;
    int64_t now_ns;
    /* Some of the users and products that have been made, for orders to refer to. */
    uuid_text samples[KIND_COUNT][SAMPLE_IDS];
    size_t sample_counts[KIND_COUNT];

    uuid_text ids[BATCH_DOCUMENTS];
    flatfile_change changes[BATCH_DOCUMENTS];
    buffer objects;
} seeder;

static void write_reference(seeder *s, document_kind to, json_writer *w) {
    if (s->sample_counts[to]) {
        jw_text(w, s->samples[to][rng_below(&s->random, s->sample_counts[to])]);
    } else {
        jw_null(w);
    }
}

static void write_object(seeder *s, document_kind kind, uint64_t number) {
    json_writer w = {.out = &s->objects};
    char text[64];
    jw_object(&w);
    if (kind == ORDERS) {
        write_reference(s, USERS, jw_key(&w, "user_id"));
        write_reference(s, PRODUCTS, jw_key(&w, "product_id"));
        jw_count(jw_key(&w, "quantity"), 1 + rng_below(&s->random, 5));
    } else {
        snprintf(text, sizeof text, "%s %" PRIu64, kind == USERS ? "User" : "Product", number);
        jw_text(jw_key(&w, "name"), text);
    }
    if (kind == USERS) {
        snprintf(text, sizeof text, "user%" PRIu64 "@example.com", number);
        jw_text(jw_key(&w, "email"), text);
    }
    if (kind == PRODUCTS) jw_count(jw_key(&w, "price_cents"), 99 + 100 * rng_below(&s->random, 200));
    int64_t age_ns = (int64_t)rng_below(&s->random, 365 * DAY_NS / SECOND_NS) * SECOND_NS;
    jw_text(jw_key(&w, "created_at"), units_format_time(text, s->now_ns - age_ns));
    jw_object_end(&w);
    buffer_byte(&s->objects, '\n');
}

static bool add_batch(seeder *s, document_kind kind, uint64_t first, size_t count, error *err) {
    buffer_clear(&s->objects);
    for (size_t i = 0; i < count; i++) write_object(s, kind, first + i + 1);
    if (!buffer_ok(&s->objects, err)) return false;
    slice rest = buffer_slice(&s->objects), object;
    for (size_t i = 0; slice_next(&rest, '\n', &object); i++) {
        s->changes[i] = (flatfile_change){.action = FLATFILE_ADD, .id = flatfile_new_id(s->ids[i]), .object = object};
        if (kind != ORDERS && s->sample_counts[kind] < SAMPLE_IDS)
            memcpy(s->samples[kind][s->sample_counts[kind]++], s->ids[i], sizeof(uuid_text));
    }
    return flatfile_write(s->store, names[kind], s->changes, count, err);
}

static bool seed(const settings *given, error *err) {
    seeder *s = calloc(1, sizeof *s);
    if (!s) return error_no_memory(err);
    s->random.state = (uint64_t)clock_wall_ns();
    s->now_ns = clock_wall_ns() / SECOND_NS * SECOND_NS;
    /* The other strategies catch up with the files when they next start. */
    bool ok = flatfile_open(&(flatfile_options){.dir = given->dir, .strategy = &flatfile_scan}, &s->store, err);
    for (document_kind kind = 0; ok && kind < KIND_COUNT; kind++) {
        if (!given->wanted[kind]) continue;
        for (uint64_t done = 0; ok && done < given->count; done += BATCH_DOCUMENTS)
            ok = add_batch(s, kind, done, MIN(BATCH_DOCUMENTS, given->count - done), err);
        if (ok) printf("Added %" PRIu64 " records to %s/%s.jsonl\n", given->count, given->dir, names[kind]);
    }
    flatfile_close(s->store);
    buffer_free(&s->objects);
    free(s);
    return ok;
}

static bool parse_collections(slice text, void *field, error *err) {
    if (text.len == 0) return error_fail(err, ERR_INVALID, "the value is empty");
    for (slice name; slice_next(&text, ',', &name);) {
        document_kind kind = 0;
        while (kind < KIND_COUNT && !slice_equal(name, slice_of(names[kind]))) kind++;
        if (kind == KIND_COUNT)
            return error_fail(err, ERR_INVALID, "'%.*s' is not users, products or orders",
                              SLICE_ARGS(slice_head(name, 80)));
        ((bool *)field)[kind] = true;
    }
    return true;
}

static bool parse_count(slice text, void *field, error *err) { return units_parse_count(text, 1000000000, field, err); }

static const option flags[] = {
    {"dir", "DIR", option_text, offsetof(settings, dir), .fallback = RECORDS_DIR_DEFAULT,
     .help = "The folder, which no server may be using."},
    {"collections", "LIST", parse_collections, offsetof(settings, wanted), .fallback = "users,products,orders",
     .help = "Which to add to."},
    {"count", "N", parse_count, offsetof(settings, count), .fallback = "10k",
     .help = "Records to add to each, such as 500, 10k or 1M."},
};

static const option_table flag_table = {.command = "pintail-records seed", .options = flags, .count = COUNT(flags)};

static void print_help(void) {
    puts("Usage: pintail-records seed [FLAGS]\n\n"
         "Adds made-up users, products and orders, and keeps the records that are there.\n");
    options_print_help(&flag_table, stdout);
}

static int run_seed(char *const *arguments, error *err) {
    arena memory = {0};
    settings given = {0};
    int status = EXIT_USAGE;
    if (options_parse(&flag_table, arguments, NO_ENVIRONMENT, &memory, &given, err))
        status = seed(&given, err) ? EXIT_SUCCESS : EXIT_FAILURE;
    arena_free(&memory);
    return status;
}

const command records_seed_command = {
    .name = "seed",
    .summary = "Add made-up records",
    .print_help = print_help,
    .run = run_seed,
};
