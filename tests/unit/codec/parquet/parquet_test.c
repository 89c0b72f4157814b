/* What our writer puts into a Parquet file, both DuckDB and our reader read back: for every type, in each shape of data
 * that leads to another encoding, and whatever the ends of chunks and row groups. And no flipped bit in a page makes
 * our reader give a wrong value. */
#include "unit.h"

#include <inttypes.h>

#include "base/random.h"
#include "codec/parquet/parquet.h"
#include "codec/parquet/values.h"
#include "store/console/duckdb/ddb.h"
#include "temp_dir.h"

#define TYPES PARQUET_TYPES
#define TEXTS 6000

typedef enum { CONSTANT, FEW, SOME, RISING, ANY, FEW_THEN_ANY, EXTREMES, SHAPES } shape;

typedef struct {
    parquet_table table;
    uint64_t seed;
    shape shape;
    unsigned null_percent;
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

/* ---- DuckDB ---- */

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

static duckdb_result run(duckdb_connection duck, const char *sql) {
    duckdb_result result;
    check(duckdb_query(duck, sql, &result) == DuckDBSuccess, "%s: %s", sql, duckdb_result_error(&result));
    return result;
}

static void check_with_duckdb(const sample *s, duckdb_connection duck, const char *path) {
    static const duckdb_type types[TYPES] = {
        [PARQUET_BOOL] = DUCKDB_TYPE_BOOLEAN,  [PARQUET_UINT8] = DUCKDB_TYPE_UTINYINT,
        [PARQUET_INT32] = DUCKDB_TYPE_INTEGER, [PARQUET_UINT32] = DUCKDB_TYPE_UINTEGER,
        [PARQUET_INT64] = DUCKDB_TYPE_BIGINT,  [PARQUET_UINT64] = DUCKDB_TYPE_UBIGINT,
        [PARQUET_DOUBLE] = DUCKDB_TYPE_DOUBLE, [PARQUET_UUID] = DUCKDB_TYPE_UUID,
        [PARQUET_TEXT] = DUCKDB_TYPE_VARCHAR,  [PARQUET_BYTES] = DUCKDB_TYPE_BLOB};
    char sql[PATH_MAX + 32];
    snprintf(sql, sizeof sql, "FROM '%s'", path);
    duckdb_result result = run(duck, sql);
    size_t first = 0;
    for (duckdb_data_chunk chunk; (chunk = duckdb_fetch_chunk(result)); duckdb_destroy_data_chunk(&chunk)) {
        size_t rows = duckdb_data_chunk_get_size(chunk);
        for (size_t column = 0; column < s->table.field_count; column++) {
            parquet_type type = s->table.fields[column].type;
            assert_int_equal(duckdb_column_type(&result, column), types[type]);
            ddb_vector v = ddb_chunk_vector(chunk, column);
            for (size_t i = 0; i < rows; i++) {
                bool is_right = is_null(s, first + i, column)
                                    ? !ddb_is_set(v, i)
                                    : ddb_is_set(v, i) && cell_is_right(s, v, i, type, first + i);
                check(is_right, "seed %" PRIu64 ": row %zu of column %zu", s->seed, first + i, column);
            }
        }
        first += rows;
    }
    duckdb_destroy_result(&result);
    assert_int_equal(first, s->table.row_count);
}

/* DuckDB skips row groups by their statistics, so wrong ones would lose rows. */
static void check_statistics(const sample *s, duckdb_connection duck, const char *path) {
    static const parquet_type integers[] = {PARQUET_UINT8, PARQUET_INT32, PARQUET_UINT32, PARQUET_INT64,
                                            PARQUET_UINT64};
    for (size_t i = 0; i < COUNT(integers); i++) {
        parquet_type type = integers[i];
        uint64_t wanted = number_at(s, s->table.row_count / 2, type);
        int64_t expected = 0;
        for (size_t row = 0; row < s->table.row_count; row++) expected += number_at(s, row, type) == wanted;
        char sql[PATH_MAX + 128];
        snprintf(sql, sizeof sql, "SELECT count(*) FROM '%s' WHERE %s = '%s%" PRIu64 "'", path,
                 s->table.fields[type].name, type == PARQUET_INT64 && (int64_t)wanted < 0 ? "-" : "",
                 type == PARQUET_INT64 && (int64_t)wanted < 0 ? -wanted : wanted);
        duckdb_result result = run(duck, sql);
        int64_t found = duckdb_value_int64(&result, 0, 0);
        duckdb_destroy_result(&result);
        check(found == expected, "%s: %" PRId64 " rows, not %" PRId64, sql, found, expected);
    }
}

/* ---- Our reader ---- */

/* One chunk that is being read back. Its functions fail only if the reader does, and end the test at a wrong value. */
typedef struct {
    const sample *sample;
    size_t column, first_row;
    parquet_pages pages;
    parquet_arenas in;
} reading;

static parquet_type type_of(const reading *r) { return r->pages.chunk.field->type; }
static bool lacks(const reading *r, size_t row) { return is_null(r->sample, r->first_row + row, r->column); }

static uint64_t expected_number(const reading *r, size_t row) {
    return lacks(r, row) ? 0 : number_at(r->sample, r->first_row + row, type_of(r));
}

static slice expected_text(const reading *r, size_t row) {
    return lacks(r, row) ? SLICE("") : text_at_row(r->sample, r->first_row + row, type_of(r));
}

#define CHECK_EACH_ROW(r, condition)                                                                                   \
    for (size_t row = 0; row < (r)->pages.chunk.rows; row++)                                                           \
    check(condition, "seed %" PRIu64 ": row %zu of column %zu", (r)->sample->seed, (r)->first_row + row, (r)->column)

static bool coded_is_right(const reading *r, const parquet_coded *coded, size_t row) {
    size_t code = coded->codes ? coded->codes[row] : row + 1;
    if (code == 0 || lacks(r, row)) return code == 0 && lacks(r, row);
    if (code >= coded->entry_count) return false;
    if (coded->numbers) return coded->numbers[code] == expected_number(r, row);
    slice text = {coded->bytes + coded->ends[code - 1], coded->ends[code] - coded->ends[code - 1]};
    return slice_equal(text, expected_text(r, row));
}

static bool read_uuids(const reading *r, error *err) {
    uint8_t *ids;
    if (!parquet_decode_uuids(&r->pages, r->in, &ids, err)) return false;
    CHECK_EACH_ROW(r, memcmp(ids + row * PARQUET_UUID_BYTES,
                             (uint64_t[]){expected_number(r, row), lacks(r, row) ? 0 : ~expected_number(r, row)},
                             PARQUET_UUID_BYTES) == 0);
    return true;
}

static bool read_texts(const reading *r, error *err) {
    slice *found;
    if (!parquet_decode_texts(&r->pages, r->in, &found, err)) return false;
    CHECK_EACH_ROW(r, slice_equal(found[row], expected_text(r, row)));
    return true;
}

static bool read_numbers(const reading *r, error *err) {
    uint64_t *numbers;
    if (!parquet_decode_numbers(&r->pages, r->in, &numbers, err)) return false;
    CHECK_EACH_ROW(r, numbers[row] == expected_number(r, row));
    if (type_of(r) != PARQUET_BOOL && type_of(r) != PARQUET_UINT8) return true;
    uint8_t *bytes;
    if (!parquet_decode_bytes(&r->pages, UINT8_MAX, r->in, &bytes, err)) return false;
    CHECK_EACH_ROW(r, bytes[row] == expected_number(r, row));
    return true;
}

static bool read_values(const reading *r, error *err) {
    if (type_of(r) == PARQUET_UUID) return read_uuids(r, err);
    parquet_coded coded;
    if (!parquet_decode_coded(&r->pages, r->in, &coded, err)) return false;
    CHECK_EACH_ROW(r, coded_is_right(r, &coded, row));
    return parquet_storage_of[type_of(r)].is_byte_array ? read_texts(r, err) : read_numbers(r, err);
}

static ZSTD_DCtx *zstd;

/* `file` is followed by the padding. */
static bool read_chunk(const sample *s, slice file, const parquet_footer *footer, size_t group, size_t column,
                       error *err) {
    arena memory = {0}, scratch = {0};
    reading r = {
        .sample = s, .column = column, .first_row = footer->groups[group].first_row, .in = {&memory, &scratch}};
    parquet_chunk chunk;
    bool ok =
        parquet_footer_chunk(footer, group, column, &chunk, err) &&
        parquet_pages_open(&chunk, (slice){file.ptr + chunk.offset, chunk.stored_size}, zstd, &memory, &r.pages, err);
    /* Such a page is verified in another way. */
    if (ok && !r.pages.has_checksums) ok = error_fail(err, ERR_CORRUPT, "a page has no checksum");
    ok = ok && read_values(&r, err);
    arena_free(&memory);
    arena_free(&scratch);
    return ok;
}

static parquet_footer parse_footer(const sample *s, slice file, arena *memory) {
    size_t size;
    parquet_footer footer;
    error err;
    check_ok(parquet_footer_size(file.ptr + file.len - PARQUET_TRAILER_BYTES, file.len, &size, &err), &err);
    check_ok(parquet_footer_parse(slice_tail(file, file.len - size), file.len - size, memory, &footer, &err), &err);
    assert_int_equal(footer.rows, s->table.row_count);
    assert_int_equal(footer.field_count, s->table.field_count);
    for (size_t i = 0; i < footer.field_count; i++) {
        const parquet_field *written = &s->table.fields[i];
        assert_int_equal(parquet_footer_find(&footer, slice_of(written->name)), i);
        check(footer.fields[i].type == written->type && footer.fields[i].nullable == written->nullable, "field %zu", i);
    }
    return footer;
}

static void check_with_reader(const sample *s, slice file) {
    arena memory = {0};
    parquet_footer footer = parse_footer(s, file, &memory);
    error err;
    for (size_t i = 0; i < footer.group_count * footer.field_count; i++)
        check_ok(read_chunk(s, file, &footer, i / footer.field_count, i % footer.field_count, &err), &err);
    arena_free(&memory);
}

/* ---- The tests ---- */

static void check_checksums(const parquet_result *written, slice file, size_t rows) {
    check(written->size == file.len && written->checksum == hash_bytes(file), "the whole file");
    for (size_t i = 0; i < BUFFER_COUNT(&written->pieces, parquet_piece); i++) {
        parquet_piece piece = BUFFER_ITEMS(&written->pieces, parquet_piece)[i];
        check(piece.checksum == hash_bytes(slice_head(file, piece.size)), "piece %zu", i);
        file = slice_tail(file, piece.size);
        rows -= piece.rows;
    }
    check(file.len == 0 && rows == 0, "the pieces are not the whole file");
}

/* Writes a column of each type, and a nullable one. Returns the file's bytes, followed by the padding. */
static buffer write_sample(sample *s, size_t row_group_rows, size_t row_group_bytes, const char *path) {
    static char names[2 * TYPES][8];
    for (unsigned i = 0; i < 2 * TYPES; i++) {
        snprintf(names[i], sizeof names[i], "c%u", i);
        s->table.fields[s->table.field_count++] =
            (parquet_field){.name = names[i], .type = i % TYPES, .nullable = i >= TYPES};
    }
    parquet_options options = {
        .row_group_rows = row_group_rows, .row_group_bytes = row_group_bytes, .key = "k", .value = "v"};
    parquet_result written;
    buffer file = {0};
    error err;
    check_ok(parquet_write(&s->table, &options, fs_posix(), path, &written, &err), &err);
    check_ok(fs_read_file(path, GIB, &file, &err), &err);
    assert_true(buffer_reserve(&file, PARQUET_PADDING));
    check_checksums(&written, buffer_slice(&file), s->table.row_count);
    buffer_free(&written.pieces);
    return file;
}

static void both_readers_read_what_was_written(void **state) {
    static const struct {
        size_t rows, row_group_rows, row_group_bytes;
        unsigned null_percent;
    } cases[] = {
        {.rows = 1, .row_group_rows = 100, .row_group_bytes = MIB, .null_percent = 0},
        {.rows = 2, .row_group_rows = 100, .row_group_bytes = MIB, .null_percent = 100},
        {.rows = 257, .row_group_rows = 100, .row_group_bytes = MIB, .null_percent = 50},
        {.rows = 258, .row_group_rows = 1000, .row_group_bytes = 5000, .null_percent = 97},
        {.rows = 515, .row_group_rows = 257, .row_group_bytes = MIB, .null_percent = 0},
        {.rows = 5000, .row_group_rows = 33, .row_group_bytes = 64 * MIB, .null_percent = 1},
        {.rows = 30000, .row_group_rows = 20001, .row_group_bytes = 64 * MIB, .null_percent = 30},
    };
    const char *path = *state;
    duckdb_database database;
    duckdb_connection duck;
    assert_int_equal(duckdb_open(NULL, &database), DuckDBSuccess);
    assert_int_equal(duckdb_connect(database, &duck), DuckDBSuccess);
    duckdb_result settings = run(duck, "SET threads = 1; SET enable_external_file_cache = false");
    duckdb_destroy_result(&settings);
    for (size_t i = 0; i < COUNT(cases) * SHAPES; i++) {
        sample s = {.table = {.row_count = cases[i / SHAPES].rows, .fill = fill},
                    .seed = i,
                    .shape = i % SHAPES,
                    .null_percent = cases[i / SHAPES].null_percent};
        buffer file = write_sample(&s, cases[i / SHAPES].row_group_rows, cases[i / SHAPES].row_group_bytes, path);
        check_with_duckdb(&s, duck, path);
        check_statistics(&s, duck, path);
        check_with_reader(&s, buffer_slice(&file));
        buffer_free(&file);
    }
    duckdb_disconnect(&duck);
    duckdb_close(&database);
}

/* Returns how many of the flipped bits were found. The others changed nothing, or read_chunk would have said so. */
static size_t flip_each_bit(const sample *s, buffer *file, const parquet_footer *footer, size_t column) {
    parquet_chunk chunk;
    error err;
    check_ok(parquet_footer_chunk(footer, 0, column, &chunk, &err), &err);
    size_t found = 0;
    for (size_t bit = chunk.offset * 8; bit < (chunk.offset + chunk.stored_size) * 8; bit++) {
        uint8_t *byte = (uint8_t *)file->data + bit / 8;
        *byte ^= (uint8_t)(1 << bit % 8);
        if (!read_chunk(s, buffer_slice(file), footer, 0, column, &err)) {
            check(err.kind == ERR_CORRUPT, "bit %zu: %s", bit, err.message);
            found++;
        }
        *byte ^= (uint8_t)(1 << bit % 8);
    }
    return found;
}

static void a_flipped_bit_gives_no_wrong_value(void **state) {
    static const shape shapes[] = {FEW, RISING};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        sample s = {.table = {.row_count = 70, .fill = fill}, .shape = shapes[i], .null_percent = 30};
        buffer file = write_sample(&s, s.table.row_count, MIB, *state);
        arena memory = {0};
        parquet_footer footer = parse_footer(&s, buffer_slice(&file), &memory);
        for (size_t column = 0; column < footer.field_count; column++)
            check(flip_each_bit(&s, &file, &footer, column) > 0, "column %zu", column);
        arena_free(&memory);
        buffer_free(&file);
    }
}

int main(void) {
    for (size_t i = 1; i < TEXTS; i++)
        snprintf(texts[i], sizeof texts[i], "%.*sé%zu", (int)(i % 20), "a text of any length", i);
    zstd = ZSTD_createDCtx();
    fs_path dir, path;
    fs_join(&path, temp_dir_create(&dir), "table.parquet");
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(both_readers_read_what_was_written, path.text),
                                       cmocka_unit_test_prestate(a_flipped_bit_gives_no_wrong_value, path.text)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    temp_dir_remove(dir.text);
    ZSTD_freeDCtx(zstd);
    return failures;
}
