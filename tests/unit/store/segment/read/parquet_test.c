/* What our writer puts into a Parquet file, DuckDB reads back: for every type, in each shape of data that leads to
 * another encoding, and whatever the ends of chunks and row groups. */
#include "unit.h"

#include <inttypes.h>

#include "base/random.h"
#include "store/segment/columns.h"
#include "store/segment/read/parquet_reader.h"
#include "temp_dir.h"

#define TYPES 10
_Static_assert(PARQUET_BYTES == TYPES - 1, "every type is tested");
#define TEXTS 6000

typedef enum { CONSTANT, FEW, SOME, RISING, ANY, FEW_THEN_ANY, EXTREMES, SHAPES } shape;

typedef struct {
    parquet_table table;
    uint64_t seed;
    shape shape;
    unsigned null_percent;
    size_t next; /* The row that is to be read back. */
} sample;

static char texts[TEXTS][32];

static uint64_t mixed(const sample *s, size_t row, uint64_t salt) {
    rng random = {s->seed << 40 ^ row << 8 ^ salt};
    return rng_next(&random);
}

static bool is_null(const sample *s, size_t row, size_t column) {
    return s->table.fields[column].nullable && mixed(s, row, 100 + column) % 100 < s->null_percent;
}

static uint64_t number_at(const sample *s, size_t row, parquet_type type) {
    static const uint64_t extremes[] = {0, 1, INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX};
    static const uint64_t masks[TYPES] = {
        [PARQUET_BOOL] = 1, [PARQUET_UINT8] = UINT8_MAX, [PARQUET_INT32] = INT32_MAX, [PARQUET_UINT32] = UINT32_MAX};
    uint64_t any = mixed(s, row, type);
    const uint64_t of_shape[SHAPES] = {7,
                                       any % 3,
                                       any % 700,
                                       row * 1000 + any % 1500,
                                       any,
                                       row < 9000 ? any % 5 : any,
                                       extremes[any % COUNT(extremes)]};
    return of_shape[s->shape] & (masks[type] ? masks[type] : UINT64_MAX);
}

static slice text_at_row(const sample *s, size_t row, parquet_type type) {
    return slice_of(texts[number_at(s, row, type) % TEXTS]);
}

static void put_cell(const sample *s, parquet_column *c, parquet_type type, size_t row, size_t place) {
    uint64_t number = number_at(s, row, type), id[2] = {number, ~number};
    switch (type) {
    case PARQUET_UUID: parquet_put_uuid(c, place, (const uint8_t *)id); break;
    case PARQUET_TEXT: parquet_put_shared_text(c, place, text_at_row(s, row, type)); break;
    case PARQUET_BYTES: parquet_put_text(c, place, text_at_row(s, row, type)); break;
    default: parquet_put(c, place, number); break;
    }
}

static size_t fill(parquet_table *self, size_t first, size_t count, parquet_column *columns) {
    const sample *s = CONTAINER_OF(self, sample, table);
    count = 1 + mixed(s, first, 99) % count;
    for (size_t column = 0; column < self->field_count; column++) {
        for (size_t i = 0; i < count; i++) {
            if (!is_null(s, first + i, column)) put_cell(s, &columns[column], self->fields[column].type, first + i, i);
        }
    }
    return count;
}

static bool cell_is_right(const sample *s, ddb_vector v, size_t i, parquet_type type, size_t row) {
    static const size_t sizes[TYPES] = {
        [PARQUET_BOOL] = 1,  [PARQUET_UINT8] = 1,  [PARQUET_INT32] = 4, [PARQUET_UINT32] = 4,
        [PARQUET_INT64] = 8, [PARQUET_UINT64] = 8, [PARQUET_DOUBLE] = 8};
    uint64_t number = number_at(s, row, type);
    if (sizes[type]) return memcmp((const char *)v.data + i * sizes[type], &number, sizes[type]) == 0;
    if (type != PARQUET_UUID) return slice_equal(ddb_get_text(v, i), text_at_row(s, row, type));
    duckdb_uhugeint id = DDB_ITEMS(v, duckdb_uhugeint)[i];
    return __builtin_bswap64(id.upper ^ UUID_SIGN) == number && __builtin_bswap64(id.lower) == ~number;
}

static bool compare_rows(void *context, const ddb_vector *columns, size_t rows, error *err) {
    sample *s = context;
    for (size_t i = 0; i < rows; i++, s->next++) {
        for (size_t column = 0; column < s->table.field_count; column++) {
            const parquet_field *field = &s->table.fields[column];
            bool null = is_null(s, s->next, column);
            if (ddb_is_set(columns[column], i) == null ||
                (!null && !cell_is_right(s, columns[column], i, field->type, s->next)))
                return error_fail(err, ERR_INVALID, "row %zu of %s", s->next, field->name);
        }
    }
    return true;
}

static bool take_count(void *context, const ddb_vector *columns, size_t rows, error *err) {
    (void)rows;
    (void)err;
    *(int64_t *)context = DDB_ITEMS(columns[0], int64_t)[0];
    return true;
}

static const cancel never = {NEVER_NS};

/* DuckDB skips row groups by their statistics, so wrong ones would lose rows. */
static void check_statistics(const sample *s, parquet_reader *reader, const char *path) {
    static const parquet_type integers[] = {PARQUET_UINT8, PARQUET_INT32, PARQUET_UINT32, PARQUET_INT64,
                                            PARQUET_UINT64};
    for (size_t i = 0; i < COUNT(integers); i++) {
        parquet_type type = integers[i];
        uint64_t wanted = number_at(s, s->table.row_count / 2, type);
        int64_t expected = 0, found = -1;
        for (size_t row = 0; row < s->table.row_count; row++) expected += number_at(s, row, type) == wanted;
        char sql[PATH_MAX + 128];
        snprintf(sql, sizeof sql, "SELECT count(*) FROM '%s' WHERE %s = '%s%" PRIu64 "'", path,
                 s->table.fields[type].name, type == PARQUET_INT64 && (int64_t)wanted < 0 ? "-" : "",
                 type == PARQUET_INT64 && (int64_t)wanted < 0 ? -wanted : wanted);
        error err;
        check_ok(
            parquet_reader_query(reader, sql, &(duckdb_type){DUCKDB_TYPE_BIGINT}, &never, take_count, &found, &err),
            &err);
        check(found == expected, "%s: %" PRId64 " rows, not %" PRId64, sql, found, expected);
    }
}

static void check_checksums(const parquet_result *written, const char *path, size_t rows) {
    buffer file = {0};
    error err;
    check_ok(fs_read_file(path, GIB, &file, &err), &err);
    slice rest = buffer_slice(&file);
    check(written->size == rest.len && written->checksum == hash_bytes(rest), "the whole file");
    for (size_t i = 0; i < BUFFER_COUNT(&written->pieces, parquet_piece); i++) {
        parquet_piece piece = BUFFER_ITEMS(&written->pieces, parquet_piece)[i];
        check(piece.checksum == hash_bytes(slice_head(rest, piece.size)), "piece %zu", i);
        rest = slice_tail(rest, piece.size);
        rows -= piece.rows;
    }
    check(rest.len == 0 && rows == 0, "the pieces are not the whole file");
    buffer_free(&file);
}

static void round_trip(sample *s, const parquet_options *options, parquet_reader *reader, const char *path) {
    char names[2 * TYPES][8], sql[PATH_MAX + 32];
    duckdb_type types[2 * TYPES];
    for (unsigned i = 0; i < 2 * TYPES; i++) {
        snprintf(names[i], sizeof names[i], "c%u", i);
        s->table.fields[s->table.field_count++] =
            (parquet_field){.name = names[i], .type = i % TYPES, .nullable = i >= TYPES};
        types[i] = parquet_reader_type(i % TYPES);
    }
    parquet_result written;
    error err;
    check_ok(parquet_write(&s->table, options, fs_posix(), path, &written, &err), &err);
    snprintf(sql, sizeof sql, "FROM '%s'", path);
    check(parquet_reader_query(reader, sql, types, &never, compare_rows, s, &err), "seed %" PRIu64 ": %s", s->seed,
          err.message);
    assert_int_equal(s->next, s->table.row_count);
    check_statistics(s, reader, path);
    check_checksums(&written, path, s->table.row_count);
    buffer_free(&written.pieces);
}

static void duckdb_reads_what_was_written(void **state) {
    (void)state;
    static const struct {
        size_t rows, row_group_rows, row_group_bytes;
        unsigned null_percent;
    } cases[] = {
        {.rows = 1, .row_group_rows = 100, .row_group_bytes = MIB, .null_percent = 0},
        {.rows = 2, .row_group_rows = 100, .row_group_bytes = MIB, .null_percent = 100},
        {.rows = 257, .row_group_rows = 100, .row_group_bytes = MIB, .null_percent = 50},
        {.rows = 258, .row_group_rows = 1000, .row_group_bytes = 5000, .null_percent = 97},
        {.rows = 5000, .row_group_rows = 33, .row_group_bytes = 64 * MIB, .null_percent = 1},
        {.rows = 30000, .row_group_rows = 20001, .row_group_bytes = 64 * MIB, .null_percent = 30},
    };
    for (size_t i = 1; i < TEXTS; i++)
        snprintf(texts[i], sizeof texts[i], "%.*sé%zu", (int)(i % 20), "a text of any length", i);
    fs_path dir, path;
    fs_join(&path, temp_dir_create(&dir), "table.parquet");
    parquet_reader *reader;
    error err;
    check_ok(parquet_reader_open(GIB, &reader, &err), &err);
    for (size_t i = 0; i < COUNT(cases) * SHAPES; i++) {
        sample s = {.table = {.row_count = cases[i / SHAPES].rows, .fill = fill},
                    .seed = i,
                    .shape = i % SHAPES,
                    .null_percent = cases[i / SHAPES].null_percent};
        parquet_options options = {.row_group_rows = cases[i / SHAPES].row_group_rows,
                                   .row_group_bytes = cases[i / SHAPES].row_group_bytes,
                                   .key = "k",
                                   .value = "v"};
        round_trip(&s, &options, reader, path.text);
    }
    parquet_reader_close(reader);
    temp_dir_remove(dir.text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(duckdb_reads_what_was_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
