/* A line is one of four things: an OTLP request, an object of fields, text, or an envelope around one of those. Each
 * becomes a pending record, or joins one, and records are shipped from the front of that queue once they are whole. */
#include "cli/import/parser.h"

#include <inttypes.h>

#include "base/scanning.h"
#include "base/utf8.h"
#include "cli/import/otlp_request.h"
#include "codec/lines/postgres.h"
#include "codec/otlp/encode.h"
#include "codec/otlp/json.h"

#define QUOTED(text) SLICE_ARGS(utf8_truncate(text, 60)), (text).len > 60 ? "..." : ""
/* The lines of one stack reach Docker or the journal within this time of each other. */
#define JOIN_WITHIN_NS SECOND_NS
#define BLANK_LINES_MAX 3

/* The notes that are given only once for a file. */
enum {
    NOTED_ZONE = 1 << 0,
    NOTED_YEAR = 1 << 1,
    NOTED_NO_TIME = 1 << 2,
    NOTED_BAD_TIME = 1 << 3,
    NOTED_LEVEL = 1 << 4,
    NOTED_JOURNAL = 1 << 5,
    NOTED_BAD_JSON = 1 << 6,
    NOTED_CUT = 1 << 7,
};

void parser_init(parser *p, const import_options *options, slice resource, int64_t modified_ns, shipper *out,
                 transfer_report *report) {
    *p = (parser){
        .options = options,
        .format = options->live && options->format == FORMAT_AUTO ? FORMAT_MIXED : options->format,
        .out = out,
        .report = report,
        .resource = resource,
        .dates = {.zone = options->zone, .order = options->order, .newest_ns = modified_ns},
    };
}

void parser_free(parser *p) {
    framer_free(&p->framer);
    pending_free(&p->pending);
    buffer_free(&p->encoded);
    buffer_free(&p->named);
}

void parser_choose_format(parser *p, line_reader *lines, bool ended) {
    if (p->format == FORMAT_AUTO) p->format = framer_looks_like_json(lines, ended) ? FORMAT_JSON : FORMAT_MIXED;
}

static bool is_in_pieces(const pending_record *r) { return r->state == PENDING_PIECES || r->state == PENDING_QUOTED; }

bool parser_is_waiting(const parser *p) {
    return p->pending.count > 1 || (p->pending.count == 1 && !is_in_pieces(&p->pending.slots[p->pending.first]));
}

line_mark parser_resume_mark(const parser *p, const line_reader *lines) {
    if (p->pending.count) return p->pending.slots[p->pending.first].start;
    return framer_is_open(&p->framer) ? p->framer.start : line_reader_mark(lines);
}

#define NOTE_ONCE(p, which, at, ...)                                                                                   \
    do {                                                                                                               \
        if (!((p)->noted & (which))) report_note((p)->report, line_mark_number(at), __VA_ARGS__);                      \
        (p)->noted |= (which);                                                                                         \
    } while (0)

/* Reports the error as what is wrong with a line, and returns true. Lack of memory is no fault of the line's, and
 * fails. */
static bool skip_bad_line(parser *p, line_mark at, const error *err) {
    if (err->kind == ERR_BUSY) return false;
    report_problem(p->report, line_mark_number(at), 1, "%s", err->message);
    return true;
}

/* Reports a line that cannot be decoded. It fails if the import must stop, since the flag is likely to be missing for
 * the whole file. */
static bool report_encoding(parser *p, line_mark at, error *err) {
    const char *outcome = p->options->live && (p->options->encoding || !p->in_backlog)
                              ? ". The line goes in with such bytes written as \\xNN"
                              : "";
    if (p->options->encoding) {
        error_set(err, ERR_INVALID, "some bytes are not valid in the file's encoding; check --encoding%s", outcome);
        return skip_bad_line(p, at, err);
    }
    error_set(err, ERR_INVALID, "this is not UTF-8; name the file's encoding with --encoding, such as WINDOWS-1251%s",
              outcome);
    if (p->in_backlog) return error_wrap(err, "line %" PRIu64, line_mark_number(at));
    return skip_bad_line(p, at, err);
}

/* A line that is followed is read only once, so it is kept without a guess. JSON needs the backslash doubled. */
static void escape_bad_bytes(buffer *out, slice bytes) {
    const char *backslash = slice_contains(bytes, SLICE("{\"")) ? "\\\\" : "\\";
    buffer_clear(out);
    while (bytes.len) {
        slice before = bytes;
        uint32_t code_point = utf8_next(&bytes);
        slice taken = taken_between(before, bytes);
        if (taken.len == 1 && (code_point == UTF8_REPLACEMENT || code_point == 0)) {
            buffer_printf(out, "%sx%02X", backslash, (uint8_t)taken.ptr[0]);
        } else {
            buffer_append(out, taken);
        }
    }
}

/* Finished records */

static void stand_in_for_time(parser *p, pending_record *r) {
    log_builder *e = &r->entry;
    if (!p->options->live) {
        e->time_ns = p->dates.previous_ns;
        NOTE_ONCE(p, NOTED_NO_TIME, r->start,
                  "no date and time were found; such a line gets those of the last line that had them, or else of the "
                  "import");
    }
    if (!e->time_ns) r->observed_ns = clock_wall_ns();
}

/* This is done when the record begins, because what stands in for its time depends on the lines before it. */
static bool resolve_time(parser *p, pending_record *r, error *err) {
    log_builder *e = &r->entry;
    if (e->time_is_bad && p->dates.lacked_setting && p->in_backlog && !p->dates.previous_ns)
        return error_fail(err, ERR_INVALID, "line %" PRIu64 ": %s", line_mark_number(r->start),
                          e->time_problem.message);
    if (p->dates.assumed_utc)
        NOTE_ONCE(p, NOTED_ZONE, r->start,
                  "the time names no zone, and is read as UTC, which this machine is in; --timezone gives another");
    if (p->dates.assumed_year)
        NOTE_ONCE(p, NOTED_YEAR, r->start,
                  "the time names no year, and is read as the last such date before the file was written");
    if (e->time_is_bad && p->options->live) {
        NOTE_ONCE(p, NOTED_BAD_TIME, r->start, "%s. Such a line gets the time at which it is read",
                  e->time_problem.message);
        e->time_is_bad = false;
    }
    if (!e->time_ns && !e->time_is_bad) stand_in_for_time(p, r);
    return true;
}

/* Appends the record as an item of ScopeLogs. With --service, a field that names the service stays an attribute. */
static bool encode(const parser *p, pending_record *r, buffer *out, error *err) {
    typedef struct {
        attribute_key key;
        attribute attribute;
    } pair;
    log_builder *e = &r->entry;
    pair *pairs = ARENA_ARRAY(&e->fields.memory, pair, fields_count(&e->fields));
    const attribute **list = ARENA_ARRAY(&e->fields.memory, const attribute *, fields_count(&e->fields));
    if (!pairs || !list) return error_no_memory(err);
    record row = {.time_ns = e->time_ns, .trace = e->trace, .span = e->span, .flags = e->flags, .attributes = list};
    row.text = &e->message;
    row.severity = e->severity;
    row.severity_text = &e->severity_text;
    row.observed_ns = r->observed_ns;
    for (size_t i = 0; i < fields_count(&e->fields); i++) {
        const line_field *f = fields_at(&e->fields, i);
        if (f->taken && !(f->meaning.part == PART_SERVICE && p->options->service)) continue;
        pairs[i] = (pair){.key.name = f->key, .attribute = {.key = &pairs[i].key, .value = f->value}};
        list[row.attribute_count++] = &pairs[i].attribute;
    }
    otlp_put_log(out, &row);
    if (e->fields.failed || r->body.failed || out->failed) return error_no_memory(err);
    return true;
}

static bool ship(parser *p, pending_record *r, error *err) {
    log_builder *e = &r->entry;
    if (e->time_is_bad) return skip_bad_line(p, r->start, &e->time_problem);
    if (e->severity_text.len && !e->severity)
        NOTE_ONCE(p, NOTED_LEVEL, r->start,
                  "the level '%.*s%s' is not known, so it is kept as text, without a severity",
                  QUOTED(e->severity_text));
    if (e->fields.is_cut)
        NOTE_ONCE(p, NOTED_CUT, r->start,
                  "it is cut short, nests too deeply or has too many keys. Such a line goes in whole as the message, "
                  "with the fields that could be read");
    line_finish(e);
    buffer_clear(&p->encoded);
    if (!encode(p, r, &p->encoded, err)) return false;

    slice service = p->options->service ? slice_of(p->options->service) : e->service;
    buffer_clear(&p->named);
    if (service.len) value_put_pair(&p->named, 1, SLICE("service.name"), value_of_string(service));
    buffer_append(&p->named, p->resource);
    shipper_add_log(p->out, line_mark_number(r->start), buffer_slice(&p->named), buffer_slice(&p->encoded));
    return buffer_ok(&p->named, err);
}

static bool ship_request(parser *p, signal_kind signal, slice object, line_mark at, error *err) {
    buffer_clear(&p->encoded);
    if (!otlp_json_to_protobuf(signal, object, &p->encoded, err)) return skip_bad_line(p, at, err);
    buffer *request = &p->encoded;
    if (p->options->service) {
        request = &p->named;
        buffer_clear(request);
        otlp_request_name_service(request, buffer_slice(&p->encoded), slice_of(p->options->service));
    }
    if (!buffer_ok(request, err) ||
        !shipper_add_request(p->out, line_mark_number(at), signal, buffer_slice(request), err))
        return skip_bad_line(p, at, err);
    return true;
}

/* Joining */

static void touch(parser *p, pending_record *r, int64_t envelope_ns) {
    if (envelope_ns) {
        r->last_line_ns = envelope_ns;
        p->latest_line_ns = envelope_ns;
    }
    if (p->options->live) r->last_read_ns = clock_steady_ns();
}

static void close_record(pending_record *r) {
    if (!r || r->state != PENDING_OPEN) return;
    r->entry.message = buffer_slice(&r->body);
    r->state = PENDING_WHOLE;
}

/* Returns the record that the line of `r` may continue, or NULL. A line that names no writer follows the one above it.
 */
static pending_record *find_open(parser *p, const pending_record *r) {
    if (r->from.writer) return pending_find(&p->pending, r->from.writer, PENDING_OPEN);
    for (size_t i = p->pending.count; i-- > 0;) {
        pending_record *above = pending_at(&p->pending, i);
        if (above != r) return above->state == PENDING_OPEN ? above : NULL;
    }
    return NULL;
}

static bool may_join(const pending_record *open, slice text, int64_t envelope_ns) {
    bool is_late = envelope_ns && open->last_line_ns && envelope_ns - open->last_line_ns > JOIN_WITHIN_NS;
    return !is_late && open->body.len + text.len <= IMPORT_JOINED_MAX_BYTES;
}

static void join(pending_record *open, slice text) {
    size_t breaks = open->body.len ? 1 + MIN(open->joining.blank_lines, BLANK_LINES_MAX) : 0;
    while (breaks--) buffer_byte(&open->body, '\n');
    buffer_append(&open->body, text);
    open->joining.blank_lines = 0;
}

/* Makes `r` a record of its own, which ends the writer's last one. */
static bool begin_record(parser *p, pending_record *r, pending_state state, error *err) {
    close_record(pending_find(&p->pending, r->from.writer, PENDING_OPEN));
    close_record(pending_find(&p->pending, 0, PENDING_OPEN));
    r->state = state;
    return resolve_time(p, r, err);
}

static bool add_text_line(parser *p, pending_record *r, error *err) {
    log_builder *e = &r->entry;
    int64_t envelope_ns = e->time_ns;
    pending_record *open = find_open(p, r);
    line_shape shape =
        line_read(e, &r->from, &(line_options){.dates = &p->dates, .only_text = p->format == FORMAT_TEXT});
    if (shape.text.len == 0) {
        if (open) open->joining.blank_lines++;
        return true;
    }
    if (open && may_join(open, shape.text, envelope_ns) &&
        joining_continues(&open->joining, &shape, r->from.has_timestamp)) {
        join(open, shape.is_detail ? e->message : shape.text);
        touch(p, open, envelope_ns);
        return true;
    }
    touch(p, r, envelope_ns);
    if (shape.has_fields) return begin_record(p, r, PENDING_WHOLE, err);
    buffer_append(&r->body, e->message);
    r->joining = joining_begin(&shape, e->severity);
    return begin_record(p, r, PENDING_OPEN, err);
}

/* Envelopes */

/* The journal has a message that is not UTF-8 as a list of its bytes, which the file's reader has not decoded. */
static bool decode_message(const parser *p, pending_record *r) {
    if (utf8_valid(r->from.text)) return true;
    field_list *memory = &r->entry.fields;
    encoding given;
    if (!p->options->encoding || !encoding_open(&given, SLICE(""), p->options->encoding, &(error){0})) return false;
    slice text;
    bool ok = encoding_decode(&given, r->from.text, &memory->scratch, &text);
    r->from.text = fields_keep(memory, text);
    encoding_close(&given);
    return ok;
}

/* Parses a record's first line, once that is whole and out of its envelope. */
static bool parse_contents(parser *p, pending_record *r, error *err) {
    signal_kind signal;
    r->state = PENDING_EMPTY;
    slice bytes = r->from.text;
    if (r->from.writer && !decode_message(p, r)) {
        if (!report_encoding(p, r->start, err)) return false;
        if (!p->options->live) return true;
        escape_bad_bytes(&r->entry.fields.scratch, bytes);
        r->from.text = fields_keep_scratch(&r->entry.fields);
    }
    if (r->from.writer && next_is_one_of(r->from.text, "{") && otlp_request_find_signal(r->from.text, &signal))
        return ship_request(p, signal, r->from.text, r->start, err);
    if (!r->from.is_missing) return add_text_line(p, r, err);
    NOTE_ONCE(p, NOTED_JOURNAL, r->start, "journalctl left out a message for its length; give it --all");
    return begin_record(p, r, PENDING_WHOLE, err);
}

static bool parse_pieces(parser *p, pending_record *r, error *err) {
    if (!buffer_ok(&r->body, err)) return false;
    r->from.text = fields_keep(&r->entry.fields, buffer_slice(&r->body));
    buffer_clear(&r->body);
    return parse_contents(p, r, err);
}

static bool toggles_quote(slice text) {
    bool is_odd = false;
    for (size_t i = 0; i < text.len; i++) is_odd ^= text.ptr[i] == '"';
    return is_odd;
}

static bool add_piece(parser *p, pending_record *r, slice text, bool is_last, error *err) {
    buffer_append(&r->body, text);
    touch(p, r, 0);
    if (!is_last && r->body.len < IMPORT_JOINED_MAX_BYTES) return true;
    return parse_pieces(p, r, err);
}

static bool add_envelope(parser *p, pending_record *r, error *err) {
    slice text = r->from.text;
    pending_record *earlier = pending_find(&p->pending, r->from.writer, PENDING_PIECES);
    if (earlier) return add_piece(p, earlier, text, !r->from.is_partial, err);

    if (!r->from.is_partial && slice_ends_with(text, SLICE("\n"))) text.len--;
    bool starts_csv = p->format != FORMAT_TEXT && postgres_starts_csv(text);
    earlier = pending_find(&p->pending, r->from.writer, PENDING_QUOTED);
    if (earlier && !starts_csv) {
        buffer_byte(&earlier->body, '\n');
        return add_piece(p, earlier, text, toggles_quote(text), err);
    }
    if (earlier && !parse_pieces(p, earlier, err)) return false;

    if (!r->from.is_partial && !(starts_csv && toggles_quote(text))) return parse_contents(p, r, err);
    for (size_t i = 0; r->from.is_partial && i < fields_count(&r->entry.fields); i++) {
        line_field *f = fields_at(&r->entry.fields, i);
        f->taken |= envelope_is_fragment_mark(f->key);
    }
    r->state = r->from.is_partial ? PENDING_PIECES : PENDING_QUOTED;
    return add_piece(p, r, text, false, err);
}

/* Shipping */

/* A record that holds others up stops waiting once its writer has been silent for as long as lines are joined. */
static bool is_overdue(parser *p, const pending_record *oldest) {
    if (pending_is_full(&p->pending)) return true;
    if (p->pending.count == 1) return false;
    if (oldest->last_line_ns) return p->latest_line_ns - oldest->last_line_ns > JOIN_WITHIN_NS;
    return p->options->live && clock_steady_ns() - oldest->last_read_ns > JOIN_WITHIN_NS;
}

typedef enum {
    SHIP_WHOLE,   /* What is whole or overdue. */
    SHIP_WAITING, /* All but the pieces of a last line. */
    SHIP_EVERYTHING,
} ship_mode;

static bool ship_pending(parser *p, ship_mode how_much, error *err) {
    pending_drop_empty(&p->pending);
    while (p->pending.count) {
        pending_record *r = pending_at(&p->pending, 0);
        if (r->state == PENDING_OPEN || is_in_pieces(r)) {
            if (how_much == SHIP_WHOLE && !is_overdue(p, r)) break;
            if (how_much == SHIP_WAITING && !parser_is_waiting(p)) break;
            if (is_in_pieces(r) && !parse_pieces(p, r, err)) return false;
            close_record(r);
        }
        if (r->state == PENDING_WHOLE && !ship(p, r, err)) return false;
        pending_drop_oldest(&p->pending);
    }
    return true;
}

/* Lines */

/* Leaves `*taken` false, with the reason in `err`, if the text is no JSON object. */
static bool parse_object(parser *p, slice object, line_mark at, bool *taken, error *err) {
    signal_kind signal;
    *taken = true;
    if (otlp_request_find_signal(object, &signal))
        return ship_pending(p, SHIP_EVERYTHING, err) && ship_request(p, signal, object, at, err);
    pending_record *r = pending_push(&p->pending, at);
    log_builder *e = &r->entry;
    object = fields_keep(&e->fields, object);
    if (e->fields.failed) return error_no_memory(err);
    *taken = fields_add_json(&e->fields, object, err) == FIELDS_WHOLE;
    if (!*taken) {
        pending_drop_empty(&p->pending);
        return true;
    }
    if (envelope_open_fields(e, &p->dates, &r->from))
        return add_envelope(p, r, err) && ship_pending(p, SHIP_WHOLE, err);
    line_read_object(e, object, &p->dates);
    return begin_record(p, r, PENDING_WHOLE, err) && ship_pending(p, SHIP_WHOLE, err);
}

static bool parse_plain(parser *p, const file_line *line, error *err) {
    pending_record *r = pending_push(&p->pending, line->start);
    slice text = fields_keep(&r->entry.fields, line->text);
    if (r->entry.fields.failed) return error_no_memory(err);
    r->from = p->format == FORMAT_TEXT ? (envelope){.text = text} : envelope_open_text(&r->entry, &p->dates, text);
    return add_envelope(p, r, err) && ship_pending(p, SHIP_WHOLE, err);
}

static bool skip_long_line(parser *p, line_mark at, error *err) {
    error_set(err, ERR_LIMIT, "it is longer than %zuMB", IMPORT_LINE_MAX_BYTES / MIB);
    return skip_bad_line(p, at, err);
}

static bool parse_frame(parser *p, const json_frame *f, error *err) {
    bool taken;
    /* An object with a line that could not be decoded has been reported for that. */
    if (line_mark_number(f->start) <= p->undecodable_line) return true;
    switch (f->kind) {
    case FRAME_TOO_LONG: return skip_long_line(p, f->start, err);
    case FRAME_CUT_SHORT: error_set(err, ERR_INVALID, "the JSON object is not closed: %.*s%s", QUOTED(f->text)); break;
    case FRAME_NO_OBJECT:
        error_set(err, ERR_INVALID, "expected a JSON object, not '%.*s%s'; --format mixed takes such lines as text",
                  QUOTED(f->text));
        break;
    case FRAME_OBJECT:
        if (!parse_object(p, f->text, f->start, &taken, err)) return false;
        if (taken) return true;
    }
    return skip_bad_line(p, f->start, err);
}

static bool parse_line(parser *p, const file_line *line, error *err) {
    slice rest = line->text;
    if (p->format == FORMAT_JSON) {
        for (json_frame f; framer_next(&p->framer, line, &rest, &f);) {
            if (!parse_frame(p, &f, err)) return false;
        }
        return true;
    }
    bool taken = false;
    if (p->format == FORMAT_MIXED && next_is_one_of(rest, "{") &&
        !parse_object(p, trim_end(rest), line->start, &taken, err))
        return false;
    if (taken) return true;
    if (p->format == FORMAT_MIXED && slice_starts_with(rest, SLICE("{\"")))
        NOTE_ONCE(p, NOTED_BAD_JSON, line->start, "%s. Such a line goes in as text", err->message);
    return parse_plain(p, line, err);
}

static bool parse_escaped(parser *p, const file_line *line, error *err) {
    buffer escaped = {0};
    escape_bad_bytes(&escaped, line->bytes);
    bool ok = buffer_ok(&escaped, err) &&
              parse_line(p, &(file_line){.text = buffer_slice(&escaped), .start = line->start}, err);
    buffer_free(&escaped);
    return ok;
}

bool parser_add_line(parser *p, const file_line *line, error *err) {
    if (line->too_long) return skip_long_line(p, line->start, err);
    if (!line->is_undecodable) return parse_line(p, line, err);
    if (!report_encoding(p, line->start, err)) return false;
    if (p->options->live) return parse_escaped(p, line, err);
    p->undecodable_line = line_mark_number(line->start);
    close_record(pending_find(&p->pending, 0, PENDING_OPEN));
    if (p->format != FORMAT_JSON) return true;
    return parse_line(p, line, err); /* The framer must still see its brackets. */
}

bool parser_flush(parser *p, bool ended, error *err) {
    json_frame f;
    if (ended && framer_finish(&p->framer, &f) && !parse_frame(p, &f, err)) return false;
    return ship_pending(p, ended ? SHIP_EVERYTHING : SHIP_WAITING, err);
}
