/* Fills DuckDB's vectors from the columns of a message. A text is never copied, unless it is so short that DuckDB keeps
 * it in the vector itself. */
#include "store/console/duckdb/internal.h"

#define INLINE_BYTES 12

/* The text is followed by COLUMN_PADDING bytes, so this can load more than it has, and needs no call of memcpy. */
static inline duckdb_string_t string_of(slice text) {
    uint32_t head;
    uint64_t tail = (uintptr_t)text.ptr;
    memcpy(&head, text.ptr, sizeof head);
    if (text.len <= INLINE_BYTES) {
        memcpy(&tail, text.ptr + sizeof head, sizeof tail);
        if (text.len < sizeof head) head &= (UINT32_C(1) << 8 * text.len) - 1;
        tail = text.len > sizeof head ? tail & UINT64_MAX >> 8 * (INLINE_BYTES - text.len) : 0;
    }
    uint64_t halves[] = {(uint64_t)head << 32 | text.len, tail};
    duckdb_string_t made;
    _Static_assert(sizeof made == sizeof halves, "a string is its length, four bytes, and eight more or a pointer");
    memcpy(&made, halves, sizeof made);
    return made;
}

bool vectors_prepare(const value_column *c, buffer *strings, error *err) {
    if (c->layout != ENTRIES_TEXTS) return true;
    buffer_clear(strings);
    duckdb_string_t *made = buffer_extend(strings, c->entry_count * sizeof *made);
    if (!made) return error_no_memory(err);
    made[CODE_ABSENT] = (duckdb_string_t){0};
    for (size_t code = 1; code < c->entry_count; code++) made[code] = string_of(column_text(c, code));
    return true;
}

static uint64_t *writable_validity(duckdb_vector vector) {
    duckdb_vector_ensure_validity_writable(vector);
    return duckdb_vector_get_validity(vector);
}

/* A vector that has no bits of validity is quicker for DuckDB to work on. */
static void mark_nulls(duckdb_vector vector, const uint16_t *codes, size_t count) {
    bool has_nulls = false;
    for (size_t row = 0; row < count; row++) has_nulls |= codes[row] == CODE_ABSENT;
    if (!has_nulls) return;
    uint64_t *validity = writable_validity(vector);
    for (size_t first = 0; first < count; first += 64) {
        uint64_t bits = 0;
        for (size_t i = 0, end = MIN(count - first, 64); i < end; i++)
            bits |= (uint64_t)(codes[first + i] != CODE_ABSENT) << i;
        validity[first / 64] = bits;
    }
}

void vectors_fill(duckdb_vector vector, sql_type type, const value_column *c, const buffer *strings, size_t first,
                  size_t count) {
    const uint16_t *codes = c->codes + first;
    void *data = duckdb_vector_get_data(vector);
    if (sql_type_is_text(type)) {
        const duckdb_string_t *entries = BUFFER_ITEMS(strings, duckdb_string_t);
        for (size_t row = 0; row < count; row++) ((duckdb_string_t *)data)[row] = entries[codes[row]];
    } else if (type == SQL_BOOLEAN) {
        for (size_t row = 0; row < count; row++) ((bool *)data)[row] = c->integers[codes[row]] != 0;
    } else if (c->codes == column_flat_codes()) {
        memcpy(data, c->integers + 1 + first, count * sizeof(int64_t));
        return;
    } else {
        for (size_t row = 0; row < count; row++) ((int64_t *)data)[row] = c->integers[codes[row]];
    }
    mark_nulls(vector, codes, count);
}

void vectors_fill_with_nulls(duckdb_vector vector) { memset(writable_validity(vector), 0, DDB_CHUNK_ROWS / 8); }
