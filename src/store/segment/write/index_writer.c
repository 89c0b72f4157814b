#include "store/segment/write/index_writer.h"

#include <math.h>
#include <stdlib.h>

#include "store/index_keys.h"
#include "store/segment/write/container_writer.h"

/* About one block in 500 is then read in vain for a word that it lacks. */
#define BITS_PER_WORD 14
/* Spare cells for a small vocabulary cost next to nothing, and make such mistakes rarer still. */
#define CELLS_MIN 4
#define CELLS_MAX (8 * MIB / sizeof(bloom_cell))
/* A filter is sized once its words are known, or from a sample of this many. */
#define PENDING_WORDS_MAX ((size_t)512 * 1024)
#define COUNTER_BITS ((size_t)1 << 19)
#define TRACES_PER_BUCKET 16
#define RECENT_BITS 12
/* Repeats are dropped from the pending hashes whenever so many have been added. */
#define DEDUPLICATE_EVERY 256

/* Builds one Bloom filter for each block. */
typedef struct {
    buffer pending;                      /* Hashes that are not in a filter yet. */
    size_t deduplicated;                 /* How many of them have been through `recent`. */
    size_t cells;                        /* The size of this block's filter, or 0 until that is chosen. */
    buffer filters;                      /* The cells of all blocks, one block after another. */
    buffer sizes;                        /* Each finished block's count of cells, as a size_t. */
    uint64_t recent[1 << RECENT_BITS];   /* The complements of hashes that this block has had. */
    uint64_t counter[COUNTER_BITS / 64]; /* Scratch memory for count_distinct. */
} bloom_builder;

struct index_writer {
    signal_kind signal;
    size_t rows;
    buffer times;  /* A block_times for each block. */
    buffer traces; /* Each hash, with the block in the place of bits that neither a bucket nor an entry uses. */
    bloom_builder words[WORD_DOMAINS];
    const void *recent_items[1 << RECENT_BITS]; /* Texts and attributes that this block has had. */
    uint64_t recent_traces[1 << RECENT_BITS];
};

#define TRACE_BLOCK_SHIFT 24

/* Estimates the distinct hashes from how many bits of a large array they set. */
static double count_distinct(bloom_builder *b) {
    const uint64_t *hashes = BUFFER_ITEMS(&b->pending, uint64_t);
    size_t unset = COUNTER_BITS;
    memset(b->counter, 0, sizeof b->counter);
    for (size_t i = 0; i < BUFFER_COUNT(&b->pending, uint64_t); i++) {
        uint64_t *word = &b->counter[hashes[i] % COUNTER_BITS / 64];
        unset -= ~*word >> hashes[i] % 64 & 1;
        *word |= UINT64_C(1) << hashes[i] % 64;
    }
    return (double)COUNTER_BITS * log((double)COUNTER_BITS / (double)MAX(unset, 1));
}

/* Sizes the block's filter from the pending hashes, which are those of `share_seen` of its rows. */
static void start_filter(bloom_builder *b, double share_seen) {
    double wanted = count_distinct(b) / share_seen * BITS_PER_WORD / (8.0 * sizeof(bloom_cell));
    b->cells = MIN((size_t)wanted + CELLS_MIN, CELLS_MAX);
    /* Neighbours of one size are stored side by side and searched with one read, so a near miss will do. */
    size_t blocks = BUFFER_COUNT(&b->sizes, size_t);
    size_t last = blocks ? BUFFER_ITEMS(&b->sizes, size_t)[blocks - 1] : 0;
    if (b->cells * 4 >= last * 3 && b->cells * 10 <= last * 11) b->cells = last;
    void *bloom = buffer_extend(&b->filters, b->cells * sizeof(bloom_cell));
    if (bloom) memset(bloom, 0, b->cells * sizeof(bloom_cell));
}

/* Moves the pending hashes into the block's filter. */
static void flush_pending(bloom_builder *b, double share_seen) {
    if (b->cells == 0) start_filter(b, share_seen);
    const uint64_t *hashes = BUFFER_ITEMS(&b->pending, uint64_t);
    for (size_t i = 0; !b->filters.failed && i < BUFFER_COUNT(&b->pending, uint64_t); i++) {
        bloom_cell *bloom = BUFFER_ITEMS(&b->filters, bloom_cell) + BUFFER_COUNT(&b->filters, bloom_cell) - b->cells;
        bloom_cell *cell = &bloom[index_place(hashes[i], b->cells)];
#pragma GCC unroll 8
        for (size_t lane = 0; lane < COUNT(cell->lanes); lane++) cell->lanes[lane] |= bloom_lane_bit(hashes[i], lane);
    }
    buffer_clear(&b->pending);
    b->deduplicated = 0;
}

/* Drops the newest hashes that were seen lately, without a branch that could be mispredicted. */
static void drop_repeats(bloom_builder *b) {
    uint64_t *hashes = BUFFER_ITEMS(&b->pending, uint64_t);
    size_t kept = b->deduplicated, count = BUFFER_COUNT(&b->pending, uint64_t);
    for (size_t i = kept; i < count; i++) {
        uint64_t hash = hashes[i];
        uint64_t *slot = &b->recent[hash % COUNT(b->recent)];
        hashes[kept] = hash;
        kept += *slot != ~hash;
        *slot = ~hash;
    }
    b->deduplicated = kept;
    b->pending.len = kept * sizeof *hashes;
}

static void finish_block(index_writer *w) {
    if (!w->times.failed) {
        const block_times *last = BUFFER_END(&w->times, block_times) - 1;
        assert(last->min_ns <= last->max_ns);
        assert(w->rows <= BLOCK_ROWS || last[-1].max_ns <= last->min_ns);
    }
    for (bloom_builder *b = w->words; b < w->words + WORD_DOMAINS; b++) {
        drop_repeats(b);
        flush_pending(b, 1);
        BUFFER_PUSH(&b->sizes, b->cells);
        b->cells = 0;
        memset(b->recent, 0, sizeof b->recent);
    }
    memset(w->recent_items, 0, sizeof w->recent_items);
    memset(w->recent_traces, 0, sizeof w->recent_traces);
}

index_writer *index_writer_create(signal_kind signal) {
    index_writer *w = calloc(1, sizeof *w);
    if (w) w->signal = signal;
    return w;
}

/* Rows share their repeated texts and attributes, so an address tells that the words are in already. */
static bool is_new(index_writer *w, const void *item) {
    const void **slot = &w->recent_items[hash_pointer_slot(item, RECENT_BITS)];
    bool seen = *slot == item;
    *slot = item;
    return !seen;
}

static void add_words(index_writer *w, const record *row) {
    const slice *text = w->signal == SIGNAL_LOGS && !row->text ? row->event_name : row->text;
    if (text && is_new(w, text)) words_hash(&w->words[WORDS_OF_TEXT].pending, *text);

    buffer *hashes = &w->words[WORDS_OF_ATTRIBUTES].pending;
    for (size_t i = 0; i < row->attribute_count; i++) {
        if (is_new(w, row->attributes[i])) words_hash_value(hashes, row->attributes[i]->value);
    }
    if (w->signal == SIGNAL_SPANS && row->extra) index_add_event_keys(hashes, *row->extra);
}

void index_writer_add(index_writer *w, const record *row) {
    size_t block = w->rows / BLOCK_ROWS;
    size_t place = w->rows % BLOCK_ROWS;
    w->rows++;
    if (place == 0) {
        block_times times = {row->time_ns, row->time_ns};
        BUFFER_PUSH(&w->times, times);
    }
    if (!w->times.failed) BUFFER_ITEMS(&w->times, block_times)[block].max_ns = row->time_ns;

    if (trace_id_is_set(&row->trace)) {
        uint64_t hash = index_trace_key(&row->trace);
        uint64_t *slot = &w->recent_traces[hash % (1 << RECENT_BITS)];
        uint64_t entry = (hash & ~(UINT64_C(0xFF) << TRACE_BLOCK_SHIFT)) | block << TRACE_BLOCK_SHIFT;
        if (*slot != ~hash) BUFFER_PUSH(&w->traces, entry);
        *slot = ~hash;
    }

    add_words(w, row);
    for (bloom_builder *b = w->words; b < w->words + WORD_DOMAINS; b++) {
        if (BUFFER_COUNT(&b->pending, uint64_t) >= b->deduplicated + DEDUPLICATE_EVERY) drop_repeats(b);
        if (b->deduplicated >= PENDING_WORDS_MAX) flush_pending(b, (double)(place + 1) / BLOCK_ROWS);
    }
    if (place + 1 == BLOCK_ROWS) finish_block(w);
}

/* Writes a directory of where each bucket starts, and then the entries, bucket by bucket. */
static void put_traces(const index_writer *w, buffer *file, buffer *root) {
    const uint64_t *hashes = BUFFER_ITEMS(&w->traces, uint64_t);
    size_t count = BUFFER_COUNT(&w->traces, uint64_t);
    size_t buckets = count / TRACES_PER_BUCKET + 1;
    size_t directory_bytes = (buckets + 1) * sizeof(uint32_t);
    size_t begun = pb_begin(root, INDEX_TRACES);
    pb_write_varint(root, file->len);
    pb_write_varint(root, buckets);
    pb_end(root, begun);

    uint32_t *starts = calloc(buckets + 1, sizeof *starts);
    char *directory = buffer_extend(file, directory_bytes + count * TRACE_ENTRY_BYTES);
    file->failed |= !starts;
    if (starts && directory) {
        for (size_t i = 0; i < count; i++) starts[index_place(hashes[i], buckets) + 1]++;
        for (size_t i = 0; i < buckets; i++) starts[i + 1] += starts[i];
        assert(starts[buckets] == count);
        char *entries = mempcpy(directory, starts, directory_bytes);
        unsigned block_bits = trace_block_bits(BUFFER_COUNT(&w->times, block_times));
        for (size_t i = 0; i < count; i++) {
            uint32_t entry = trace_entry(hashes[i], block_bits, hashes[i] >> TRACE_BLOCK_SHIFT & 0xFF);
            memcpy(entries + starts[index_place(hashes[i], buckets)]++ * (size_t)TRACE_ENTRY_BYTES, &entry,
                   TRACE_ENTRY_BYTES);
        }
    }
    free(starts);
}

/* Writes the filters in stripes. A stripe is consecutive blocks with filters of one size, stored as the first cell of
 * each, then the second of each, and so on. */
static void put_filters(const bloom_builder *b, uint32_t number, buffer *file, buffer *root) {
    const size_t *sizes = BUFFER_ITEMS(&b->sizes, size_t);
    const bloom_cell *filters = BUFFER_ITEMS(&b->filters, bloom_cell);
    size_t blocks = BUFFER_COUNT(&b->sizes, size_t);
    size_t begun = pb_begin(root, number);
    file->failed |= b->pending.failed || b->filters.failed || b->sizes.failed;
    for (size_t first = 0, width; first < blocks && !file->failed; first += width) {
        size_t cells = sizes[first];
        for (width = 1; first + width < blocks && sizes[first + width] == cells;) width++;
        pb_write_varint(root, width);
        pb_write_varint(root, cells);
        pb_write_varint(root, file->len);
        for (size_t cell = 0; cell < cells; cell++) {
            for (size_t block = 0; block < width; block++) BUFFER_PUSH(file, filters[block * cells + cell]);
        }
        filters += width * cells;
    }
    assert(file->failed || filters == BUFFER_END(&b->filters, bloom_cell));
    pb_end(root, begun);
}

bool index_writer_save(index_writer *w, fs *disk, const char *path, error *err) {
    assert(w->rows > 0 && w->rows <= SEGMENT_ROWS_MAX);
    assert(w->times.failed || BUFFER_COUNT(&w->times, block_times) == (w->rows + BLOCK_ROWS - 1) / BLOCK_ROWS);
    if (w->rows % BLOCK_ROWS) finish_block(w);
    const bloom_builder *text = &w->words[WORDS_OF_TEXT], *attributes = &w->words[WORDS_OF_ATTRIBUTES];
    container_writer file = {.bytes.failed = w->times.failed || w->traces.failed};
    buffer root = {0};
    buffer_reserve(&file.bytes, w->traces.len / 2 + text->filters.len + attributes->filters.len);
    pb_put_bytes(&root, INDEX_BLOCK_TIMES, buffer_slice(&w->times));
    put_traces(w, &file.bytes, &root);
    put_filters(text, INDEX_TEXT_WORDS, &file.bytes, &root);
    put_filters(attributes, INDEX_ATTRIBUTE_WORDS, &file.bytes, &root);
    pb_put_varint(&root, INDEX_WORDS_VERSION, WORDS_VERSION);
    bool ok = container_save(&file, INDEX_FORMAT, &root, disk, path, err);
    buffer_free(&root);
    container_writer_free(&file);
    return ok;
}

void index_writer_destroy(index_writer *w) {
    if (!w) return;
    for (bloom_builder *b = w->words; b < w->words + WORD_DOMAINS; b++) {
        buffer_free(&b->pending);
        buffer_free(&b->filters);
        buffer_free(&b->sizes);
    }
    buffer_free(&w->times);
    buffer_free(&w->traces);
    free(w);
}
