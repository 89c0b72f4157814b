#include "flatfile/checksum.h"

#include <stdlib.h>

#include "base/hash.h"

#define BLOCK_BYTES (64 * KIB)

bool file_checksum_extend(file_checksum *checksum, line_file file, size_t size, error *err) {
    assert(size >= checksum->size);
    char *block = malloc(BLOCK_BYTES);
    if (!block) return error_no_memory(err);
    file_checksum next = {.size = size, .of_blocks = checksum->of_blocks, .of_all = checksum->of_all};
    bool ok = true;
    for (size_t at = checksum->size - checksum->size % BLOCK_BYTES; at < size; at += BLOCK_BYTES) {
        size_t length = MIN(BLOCK_BYTES, size - at);
        ok = fs_read_at(file.fd, block, length, at, err);
        if (!ok) break;
        next.of_all = hash_seeded((slice){block, length}, next.of_blocks);
        if (length == BLOCK_BYTES) next.of_blocks = next.of_all;
    }
    free(block);
    if (!ok) return error_wrap(err, "%s", file.path);
    *checksum = next;
    return true;
}

bool file_checksum_matches(const file_checksum *checksum, line_file file, size_t size) {
    file_checksum found = {0};
    error ignored; /* Whoever starts afresh will meet it again. */
    if (!lines_is_boundary(file, checksum->size, size)) return false;
    if (!file_checksum_extend(&found, file, checksum->size, &ignored)) return false;
    return found.of_all == checksum->of_all && found.of_blocks == checksum->of_blocks;
}
