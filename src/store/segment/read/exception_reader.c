#include "store/segment/read/exception_reader.h"

#include "model/exceptions/masked_message.h"

bool exception_reader_next_part(pb_reader *list, exception_part *out) {
    if (!pb_more(list)) return false;
    out->min_ns = (int64_t)pb_read_varint(list);
    out->max_ns = (int64_t)pb_read_varint(list);
    out->where = extent_read(list);
    return true;
}

bool exception_reader_next(pb_reader *r, const summary *s, exception *out) {
    if (!pb_more(r)) return false;
    out->time_ns = (int64_t)((uint64_t)out->time_ns + (uint64_t)pb_unzigzag(pb_read_varint(r)));
    out->occurrence = pb_read_fixed(r, 8);
    uint64_t source_number = pb_read_varint(r);
    out->fingerprint = pb_read_fixed(r, 8);
    out->type = pb_read_bytes(r);
    masked_message_decode(out, pb_read_bytes(r));
    slice particulars = s->fingerprint_version > 1 ? pb_read_bytes(r) : SLICE("");
    if (!exception_decode_particulars(out, particulars) || source_number >= s->source_count) pb_break(r);
    if (!r->broken) out->source = &s->sources[source_number];
    return !r->broken;
}
