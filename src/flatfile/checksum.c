#include "flatfile/checksum.h"

#include <stdlib.h>

#include "base/hash.h"

#define BLOCK_BYTES (64 * KIB)

bool file_checksum_extend(file_checksum *digest, line_file file, size_t size, error *err) {
    char *block = malloc(BLOCK_BYTES);
    if (!block) return error_no_memory(err);
    file_checksum next = {size, digest->of_blocks, digest->of_all};
    bool ok = true;
    for (size_t at = digest->size - digest->size % BLOCK_BYTES; at < size; at += BLOCK_BYTES) {
        size_t length = MIN(BLOCK_BYTES, size - at);
        ok = fs_read_at(file.fd, block, length, at, err);
        if (!ok) break;
        next.of_all = hash_seeded((slice){block, length}, next.of_blocks);
        if (length == BLOCK_BYTES) next.of_blocks = next.of_all;
    }
    free(block);
    if (ok) *digest = next;
    return ok || error_wrap(err, "%s", file.path);
}

bool file_checksum_matches(const file_checksum *digest, line_file file, size_t size) {
    file_checksum found = {0};
    error ignored; /* Whoever starts afresh will meet it again. */
    return lines_is_boundary(file, digest->size, size) && file_checksum_extend(&found, file, digest->size, &ignored) &&
           found.of_all == digest->of_all && found.of_blocks == digest->of_blocks;
}
