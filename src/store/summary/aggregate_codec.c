#include "store/summary/aggregate_codec.h"

/* Appends the numbers on durations and then the sketch, which it empties. */
static void put_latency(buffer *out, const aggregate *rows, bool sampled, sketch_builder *durations) {
    if (sampled) pb_write_varint(out, rows->weight);
    uint64_t numbers[] = {(uint64_t)rows->total_ns,       (uint64_t)(rows->total_ns >> 64),
                          (uint64_t)rows->min_ns,         (uint64_t)(rows->max_ns - rows->min_ns),
                          rows->weight - rows->satisfied, rows->tolerating};
    for (size_t i = 0; i < COUNT(numbers); i++) pb_write_varint(out, numbers[i]);
    uint16_t previous = 0;
    for (size_t word = 0; word < COUNT(durations->used); word++) {
        for (; durations->used[word]; durations->used[word] &= durations->used[word] - 1) {
            uint16_t bucket = (uint16_t)(word * 64 + __builtin_ctzll(durations->used[word]));
            sketch_encode_bucket(out, &previous, bucket, durations->counts[bucket]);
            durations->counts[bucket] = 0;
        }
    }
}

void aggregate_encode(level_block *block, uint32_t group_number, const aggregate *rows, bool sampled,
                      sketch_builder *durations) {
    pb_write_varint(&block->cells, group_number - (uint64_t)block->previous[0]);
    block->previous[0] = group_number;
    pb_write_varint(&block->cells, rows->count);
    if (!durations) return;
    buffer_clear(&durations->encoded);
    put_latency(&durations->encoded, rows, sampled, durations);
    pb_write_bytes(&block->cells, buffer_slice(&durations->encoded));
    block->cells.failed |= durations->encoded.failed;
}
