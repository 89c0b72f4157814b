#include "store/segment/read/index_reader.h"

#include "model/value.h"

/* Each word costs a read, and a few are as telling as many. */
#define WORDS_PROBED_MAX 16

#define malformed(err) error_fail(err, ERR_CORRUPT, "the index is malformed")

bool index_open(segment_index *index, container_reader *file, const segment *from, arena *memory, error *err) {
    slice root;
    if (!container_open(file, from, SEGMENT_FILE_INDEX, INDEX_FORMAT, memory, &root, err)) return false;
    slice times = value_field(root, PB_LEN(INDEX_BLOCK_TIMES)).bytes;
    uint64_t words_version = value_field(root, PB_VARINT(INDEX_WORDS_VERSION)).number;
    *index = (segment_index){
        .file = file,
        .block_count = times.len / sizeof(block_times),
        .times = arena_dup(memory, times.ptr, times.len), /* The copy is aligned. */
        .traces = value_field(root, PB_LEN(INDEX_TRACES)).bytes,
        .words[WORDS_OF_TEXT] = value_field(root, PB_LEN(INDEX_TEXT_WORDS)).bytes,
        .words[WORDS_OF_ATTRIBUTES] = value_field(root, PB_LEN(INDEX_ATTRIBUTE_WORDS)).bytes,
        .words_version = (unsigned)MAX(words_version, 1),
    };
    if (!index->times) return account_fail(memory->account, err);
    if (index->block_count == 0 || index->block_count > BLOCKS_MAX) return malformed(err);
    return true;
}

void index_find_times(const segment_index *index, int64_t from_ns, int64_t to_ns, block_set *out) {
    for (size_t block = 0; block < index->block_count; block++) {
        if (index->times[block].max_ns >= from_ns && index->times[block].min_ns < to_ns) block_set_add(out, block);
    }
}

bool index_find_trace(const segment_index *index, const trace_id *id, block_set *out, error *err) {
    pb_reader r = pb_open(index->traces);
    uint64_t offset = pb_read_varint(&r);
    uint64_t buckets = pb_read_varint(&r);
    uint64_t hash = index_trace_key(id);
    uint32_t bounds[2]; /* The entries at which the trace's bucket and the next one start. */
    extent in_directory = {offset + index_place(hash, buckets) * sizeof *bounds, sizeof bounds};
    slice found;
    if (!container_read(index->file, in_directory, &found, err)) return false;
    memcpy(bounds, found.ptr, sizeof bounds);
    if (r.broken || bounds[1] < bounds[0]) return malformed(err);
    extent entries = {offset + (buckets + 1) * sizeof *bounds + (uint64_t)bounds[0] * TRACE_ENTRY_BYTES,
                      (uint64_t)(bounds[1] - bounds[0]) * TRACE_ENTRY_BYTES};
    if (!container_read(index->file, entries, &found, err)) return false;

    unsigned block_bits = trace_block_bits(index->block_count);
    for (size_t at = 0; at < found.len; at += TRACE_ENTRY_BYTES) {
        uint32_t entry = 0;
        memcpy(&entry, found.ptr + at, TRACE_ENTRY_BYTES);
        size_t block = entry & ((1u << block_bits) - 1);
        if (entry == trace_entry(hash, block_bits, block)) block_set_add(out, block);
    }
    return true;
}

static bool cell_has(const char *stored, uint64_t hash) {
    bloom_cell cell;
    memcpy(&cell, stored, sizeof cell);
    for (size_t lane = 0; lane < COUNT(cell.lanes); lane++) {
        if (!(cell.lanes[lane] & bloom_lane_bit(hash, lane))) return false;
    }
    return true;
}

static bool find_word(const segment_index *index, slice stripes, uint64_t hash, block_set *out, error *err) {
    size_t first = 0;
    for (pb_reader r = pb_open(stripes); pb_more(&r);) {
        uint64_t width = pb_read_varint(&r);
        uint64_t cells = pb_read_varint(&r);
        uint64_t offset = pb_read_varint(&r);
        if (r.broken || width > index->block_count - first) return malformed(err);
        size_t row_bytes = width * sizeof(bloom_cell);
        slice row;
        if (!container_read(index->file, (extent){offset + index_place(hash, cells) * row_bytes, row_bytes}, &row, err))
            return false;
        for (size_t i = 0; i < width; i++) {
            if (cell_has(row.ptr + i * sizeof(bloom_cell), hash)) block_set_add(out, first + i);
        }
        first += width;
    }
    if (first != index->block_count) return malformed(err);
    return true;
}

bool index_find_phrase(const segment_index *index, word_domain domain, index_phrase phrase, block_set *out,
                       error *err) {
    buffer hashes = {0};
    words_hash_required(&hashes, phrase.text, phrase.fit, index->words_version);
    block_set with_all = {{0}};
    index_find_times(index, 0, INT64_MAX, &with_all);
    bool ok = buffer_ok(&hashes, err);
    for (size_t i = 0; ok && i < MIN(BUFFER_COUNT(&hashes, uint64_t), WORDS_PROBED_MAX); i++) {
        block_set with_word = {{0}};
        ok = find_word(index, index->words[domain], BUFFER_ITEMS(&hashes, uint64_t)[i], &with_word, err);
        block_set_intersect(&with_all, &with_word);
        if (block_set_is_empty(&with_all)) break;
    }
    block_set_unite(out, &with_all);
    buffer_free(&hashes);
    return ok;
}
