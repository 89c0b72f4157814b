#include "store/segment/read/input.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

bool segment_input_open(segment_input *in, const segment *from, segment_file file, error *err) {
    assert(!segment_input_is_open(in));
    fs_path path;
    if (!fs_open_read(segment_path(from, file, &path), &in->fd, &in->size, err)) {
        if (err->kind == ERR_NOT_FOUND) err->kind = ERR_CORRUPT;
        return false;
    }
    in->segment = from;
    in->file = file;
    return true;
}

void segment_input_close(segment_input *in) {
    if (segment_input_is_open(in)) close(in->fd);
    *in = (segment_input){0};
}

bool segment_input_read(const segment_input *in, extent where, void *out, error *err) {
    return fs_read_at(in->fd, out, where.size, where.offset, err);
}

bool segment_input_checksum(const segment_input *in, extent where, uint64_t *out, error *err) {
    return fs_checksum(in->fd, where.size, where.offset, out, err);
}

bool segment_input_changed_ns(const segment_input *in, int64_t *out, error *err) {
    struct stat status;
    if (fstat(in->fd, &status) != 0) return error_errno(err, "stat");
    *out = status.st_ctim.tv_sec * SECOND_NS + status.st_ctim.tv_nsec;
    return true;
}
