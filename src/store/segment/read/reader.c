#include "store/segment/read/reader_internal.h"

#include <inttypes.h>

#include "base/logger.h"
#include "store/segment/read/checksums.h"

void segment_reader_init(segment_reader *r, const scan *s, parquet_reader *duck) {
    *r = (segment_reader){.duck = duck};
    r->summary_file.window.account = r->index_file.window.account = s->memory;
    r->sql.account = r->pieces.account = r->chunk.account = r->memory.account = s->memory;
    feed_init(&r->feed, s);
}

bool segment_reader_finish(segment_reader *r, bool ok, error *err) {
    container_reader_free(&r->summary_file);
    container_reader_free(&r->index_file);
    buffer_free(&r->sql);
    buffer_free(&r->pieces);
    arena_free(&r->chunk);
    arena_free(&r->memory);
    level_parts_free(&r->parts);
    if (!ok && r->segment && (err->kind == ERR_CORRUPT || err->kind == ERR_IO))
        error_prefix(err, "read segment %" PRId64, r->segment->facts.id);
    return feed_finish(&r->feed, ok, err);
}

static void move_to(segment_reader *r, const segment *next) {
    container_close(&r->summary_file);
    container_close(&r->index_file);
    arena_reset(&r->memory);
    level_parts_free(&r->parts);
    r->segment = next;
    r->verdicts = NULL;
}

bool segment_reader_skip_damage(segment_reader *r, const error *err) {
    if (err->kind != ERR_CORRUPT || !r->segment) return false;
    if (!atomic_exchange(&r->segment->trust->suspect, true))
        log_error("segment %" PRId64 " is damaged: %s", r->segment->facts.id, err->message);
    if (!segment_is_rollup(r->segment)) r->feed.scan->caveats->damaged_until_ns = INT64_MAX;
    move_to(r, NULL);
    return true;
}

bool reader_select(segment_reader *r, const segment *next, error *err) {
    if (next != r->segment) move_to(r, next);
    return cancel_check(r->feed.scan->cancel, err);
}

void reader_miss_rows(const segment_reader *r) {
    int64_t *until_ns = &r->feed.scan->caveats->evicted_until_ns;
    *until_ns = MAX(*until_ns, segment_end_ns(r->segment));
}

bool reader_cover(segment_reader *r, slice levels, error *err) {
    const scan *s = r->feed.scan;
    bool has_rows = segment_has_rows(r->segment);
    if (!levels_cover(&r->summary_file, levels, s, has_rows, &r->memory, &r->pieces, err)) return false;
    for (size_t i = 0; !has_rows && i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        const level_piece *piece = &BUFFER_ITEMS(&r->pieces, level_piece)[i];
        if (piece->raw) return summary_malformed(err);
        if (!level_piece_fits(piece, s->from_ns, s->to_ns, s->step_ns))
            s->caveats->hourly_until_ns = MAX(s->caveats->hourly_until_ns, piece->to_ns);
    }
    return true;
}

static bool give_keys(const summary *s, summary_key_sink *sink, error *err) {
    for (size_t i = 0; i < s->key_count; i++) {
        if (!sink->add(sink, s->keys[i].key.name, err)) return false;
    }
    return !s->more_keys || sink->add(sink, SCAN_ANY_KEY, err);
}

bool reader_need_summary(segment_reader *r, error *err) {
    if (r->summary_file.is_open) return true;
    fs_path path;
    if (!summary_open(&r->summary, &r->summary_file, segment_path(r->segment, SEGMENT_FILE_SUMMARY, &path),
                      r->segment->signal, &r->memory, err))
        return false;
    const filter *f = r->feed.scan->filter;
    r->term_keys = ARENA_ARRAY(&r->memory, const summary_key *, f->term_count);
    if (!r->term_keys) return account_fail(r->memory.account, err);
    for (size_t i = 0; i < f->term_count; i++) r->term_keys[i] = prune_find_key(r, f->terms[i]);
    return !r->feed.scan->keys || give_keys(&r->summary, r->feed.scan->keys, err);
}

bool reader_need_index(segment_reader *r, error *err) {
    fs_path path;
    return r->index_file.is_open ||
           index_open(&r->index, &r->index_file, segment_path(r->segment, SEGMENT_FILE_INDEX, &path), &r->memory, err);
}

void reader_put_times(const segment_reader *r, int64_t from_ns, int64_t to_ns, buffer *condition) {
    if (from_ns > r->segment->facts.min_ns) buffer_printf(condition, " AND time_unix_nano >= %" PRId64, from_ns);
    if (to_ns <= r->segment->facts.max_ns) buffer_printf(condition, " AND time_unix_nano < %" PRId64, to_ns);
}

void reader_begin(segment_reader *r, column_set columns) {
    buffer_clear(&r->sql);
    buffer_text(&r->sql, "SELECT ");
    for (r->selected_count = 0; columns;) {
        const parquet_field *column = &column_definitions[columns_take(&columns)];
        buffer_printf(&r->sql, "\"%s\", ", column->name);
        r->selected[r->selected_count++] = parquet_reader_type(column->type);
    }
}

void reader_add_attribute(segment_reader *r, slice key, value_type type) {
    buffer_byte(&r->sql, '"');
    attribute_column_name(&r->sql, key, type);
    buffer_text(&r->sql, "\", ");
    r->selected[r->selected_count++] = parquet_reader_type(attribute_column_type(type));
}

bool reader_read(segment_reader *r, size_t first, size_t end, slice condition, parquet_chunk_visitor *take,
                 void *context, error *err) {
    fs_path path;
    r->selected[r->selected_count] = DUCKDB_TYPE_BIGINT;
    buffer_text(&r->sql, "file_row_number FROM read_parquet(");
    ddb_quote(&r->sql, slice_of(segment_duckdb_path(r->segment, SEGMENT_FILE_ROWS, &path)));
    buffer_text(&r->sql, ", hive_partitioning = false, file_row_number = true) WHERE ");
    size_t begun = r->sql.len;
    end = MIN(end, (size_t)r->segment->facts.rows);
    for (; first < end; first += PARQUET_STATEMENT_ROWS) {
        size_t stop = MIN(end, first + PARQUET_STATEMENT_ROWS);
        slice groups = r->summary.row_groups;
        if (groups.len && !checksums_verify_rows(r->segment, groups, first, stop, err)) return false;
        r->sql.len = begun;
        buffer_printf(&r->sql, "file_row_number >= %zu AND file_row_number < %zu", first, stop);
        buffer_append(&r->sql, condition);
        if (!buffer_c_string(&r->sql)) return buffer_ok(&r->sql, err);
        if (!parquet_reader_query(r->duck, r->sql.data, r->selected, r->feed.scan->cancel, take, context, err))
            return false;
    }
    return true;
}

_Static_assert(COLUMN_COUNT + ATTRIBUTE_COLUMNS_MAX + 1 <= DDB_COLUMNS_MAX, "a statement adds the row's number");
