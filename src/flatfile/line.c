#include "flatfile/line.h"

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/utf8.h"

#define FORMAT_VERSION "1"

/* The members of an object that mean something to the store. */
typedef struct {
    unsigned id_count;
    jr_token id, deleted, format; /* One that is missing has no text.ptr. */
} own_members;

static bool is_named(jr_token key, slice name) {
    if (LIKELY(!key.escaped)) return slice_equal(key.text, name);
    buffer scratch = {0};
    bool same = slice_equal(jr_text(key, &scratch), name);
    buffer_free(&scratch);
    return same;
}

static bool read_object(slice text, own_members *own, error *err) {
    *own = (own_members){0};
    if (!utf8_valid(text)) return error_fail(err, ERR_INVALID, "the text is not UTF-8");
    json_reader r = jr_open(text, FLATFILE_DEPTH_MAX);
    jr_token top, key, item;
    if (!jr_read(&r, &top)) return jr_ok(&r, err);
    if (top.type != JR_OBJECT) return error_fail(err, ERR_INVALID, "a record must be a JSON object");
    while (jr_pair(&r, &key, &item) && jr_skip(&r, item)) {
        if (is_named(key, SLICE("id"))) {
            own->id = item;
            own->id_count++;
        } else if (is_named(key, SLICE("$deleted"))) {
            own->deleted = item;
        } else if (is_named(key, SLICE("$format"))) {
            own->format = item;
        }
    }
    if (!jr_finish(&r, err)) return false;
    if (own->id_count > 1) return error_fail(err, ERR_INVALID, "the record has more than one \"id\"");
    if (!own->id_count || own->id.type == JR_STRING || own->id.type == JR_NUMBER) return true;
    return error_fail(err, ERR_INVALID, "the \"id\" must be a string or a number");
}

static bool check_id(slice id, error *err) {
    if (id.len == 0) return error_fail(err, ERR_INVALID, "the id is empty");
    if (id.len > FLATFILE_ID_MAX_BYTES)
        return error_fail(err, ERR_INVALID, "the id is longer than %d bytes", FLATFILE_ID_MAX_BYTES);
    for (size_t i = 0; i < id.len; i++) {
        if ((uint8_t)id.ptr[i] < ' ') return error_fail(err, ERR_INVALID, "the id has a control character");
    }
    if (!utf8_valid(id)) return error_fail(err, ERR_INVALID, "the id is not UTF-8");
    return true;
}

static bool check_size(size_t bytes, error *err) {
    if (bytes <= FLATFILE_DOCUMENT_MAX_BYTES) return true;
    return error_fail(err, ERR_LIMIT, "the record is larger than " FLATFILE_DOCUMENT_MAX_TEXT);
}

bool line_parse(slice text, buffer *scratch, document_line *line, error *err) {
    own_members own;
    if (!check_size(text.len, err) || !read_object(text, &own, err)) return false;
    if (own.format.text.ptr && !slice_equal(own.format.text, SLICE(FORMAT_VERSION)))
        return error_fail(err, ERR_UNSUPPORTED, "the \"$format\" is not " FORMAT_VERSION ": a newer version wrote it");
    if (!own.id_count) return error_fail(err, ERR_INVALID, "the record has no \"id\"");
    if (own.deleted.text.ptr && own.deleted.type != JR_TRUE)
        return error_fail(err, ERR_INVALID, "\"$deleted\" can only be true; remove the line to bring the record back");
    *line = (document_line){.id = jr_text(own.id, scratch), .text = text, .deleted = own.deleted.text.ptr != NULL};
    return buffer_ok(scratch, err) && check_id(line->id, err);
}

slice line_id(slice text, buffer *scratch) {
    json_reader r = jr_open(text, FLATFILE_DEPTH_MAX);
    jr_token top, key, item;
    if (!jr_read(&r, &top) || top.type != JR_OBJECT) return SLICE("");
    while (jr_pair(&r, &key, &item) && jr_skip(&r, item)) {
        if (is_named(key, SLICE("id"))) return jr_text(item, scratch);
    }
    return SLICE("");
}

bool line_is_cut_short(slice text) {
    json_reader r = jr_open(text, FLATFILE_DEPTH_MAX);
    jr_token top;
    if (!jr_read(&r, &top) || top.type != JR_OBJECT || jr_skip(&r, top)) return false;
    /* The reader stops at the end, or else at the start of a word or an escape that is not whole. */
    slice rest = {r.at, (size_t)(r.end - r.at)};
    return slice_starts_with(SLICE("true"), rest) || slice_starts_with(SLICE("false"), rest) ||
           slice_starts_with(SLICE("null"), rest) || slice_equal(rest, SLICE("\\")) ||
           (slice_starts_with(rest, SLICE("\\u")) && rest.len < sizeof "\\u0000" - 1);
}

/* Appends valid JSON without the white space between its tokens. */
static void append_compact(buffer *out, slice json) {
    if (!buffer_reserve(out, json.len)) return;
    bool in_string = false;
    for (size_t i = 0; i < json.len; i++) {
        char c = json.ptr[i];
        if (in_string || !ascii_is_space(c)) out->data[out->len++] = c;
        if (c == '\\') out->data[out->len++] = json.ptr[++i];
        if (c == '"') in_string = !in_string;
    }
}

static void begin_with_id(buffer *out, slice id) {
    json_writer w = {.out = out};
    jw_object(&w);
    jw_string(jw_key(&w, "id"), id);
}

static bool format_document(const flatfile_change *change, buffer *out, error *err) {
    slice id = change->id, object = change->object;
    own_members own;
    if (!read_object(object, &own, err)) return false;
    if (own.deleted.text.ptr || own.format.text.ptr)
        return error_fail(err, ERR_INVALID, "the members \"$deleted\" and \"$format\" are reserved");
    if (own.id_count && change->action == FLATFILE_ADD)
        return error_fail(err, ERR_INVALID, "a new record is given its \"id\"; to choose one, PUT the record under it");
    if (own.id_count && !is_named(own.id, id))
        return error_fail(err, ERR_INVALID, "the record's own \"id\" is not the one that it is to be stored under");

    size_t start = out->len;
    slice members = slice_trim(slice_tail(object, slice_find(object, 0, SLICE("{")) + 1));
    if (own.id_count) {
        buffer_byte(out, '{');
    } else {
        begin_with_id(out, id);
        if (!slice_equal(members, SLICE("}"))) buffer_byte(out, ',');
    }
    append_compact(out, members);
    return check_size(out->len - start, err);
}

bool line_format(const flatfile_change *change, buffer *out, error *err) {
    if (!check_id(change->id, err)) return false;
    if (change->action != FLATFILE_DELETE) return format_document(change, out, err) && buffer_ok(out, err);
    begin_with_id(out, change->id);
    buffer_text(out, ",\"$deleted\":true}");
    return buffer_ok(out, err);
}
