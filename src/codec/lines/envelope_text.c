/* Opens the envelopes that are text:
 *
 *     2026-01-31T12:00:00.123456789Z stdout F ...       a pod's log, as a CRI runtime writes it
 *     web-1  | ...                                      docker compose logs
 *     [pod/web-5d9/app] ...                             kubectl logs --prefix
 *     2026-01-31T12:00:00.123456789Z ...                either of those two, or docker logs, with --timestamps
 *     Jan 31 12:00:00 gate1 shop[300]: ...              syslog, also with the time of RFC 3339
 *     <34>1 2026-01-31T12:00:00Z gate1 shop 300 - - ... syslog by RFC 5424 */
#include "base/hash.h"
#include "base/scanning.h"
#include "codec/lines/envelope.h"
#include "codec/lines/prefix.h"
#include "codec/lines/stack.h"
#include "model/severity.h"

#define RUNTIME_TIMESTAMP_BYTES strlen("2026-01-31T12:00:00.123456789Z")

static bool is_host_byte(char c) { return ascii_is_alphanumeric(c) || c == '_' || c == '.' || c == '-'; }
static bool is_container_byte(char c) { return is_host_byte(c) || c == '@'; }
static bool is_path_byte(char c) { return is_host_byte(c) || c == '/'; }
static bool is_tag_byte(char c) { return is_path_byte(c) || c == '@' || c == '(' || c == ')'; }
static bool is_no_space(char c) { return c != ' '; }

/* The one space after an envelope, which an editor may have taken off an empty line. */
static bool take_gap(slice *text) { return text->len == 0 || take_any(text, " "); }

/* Containers */

/* Compose numbers a service's containers: web-1, or web_1 before version 2. */
static slice without_replica(slice name) {
    size_t length = name.len;
    while (length && ascii_is_digit(name.ptr[length - 1])) length--;
    bool is_numbered = length > 1 && length < name.len && next_is_one_of(slice_tail(name, length - 1), "-_");
    return is_numbered ? slice_head(name, length - 1) : name;
}

/* Compose's padding, a container's number, or JSON or a time after the bar sets its lines apart from a log that has
 * columns. */
static bool open_compose(log_builder *b, envelope *out) {
    if (out->text.len == 0 || !ascii_is_letter(out->text.ptr[0])) return false;
    slice rest = out->text, name = take_all(&rest, is_container_byte);
    size_t padding = take_all(&rest, ascii_is_blank).len;
    if (padding == 0 || !take_any(&rest, "|") || !take_gap(&rest)) return false;
    slice service = without_replica(name);
    bool is_set_apart =
        padding > 1 || service.len < name.len || STARTS_WITH(rest, "{\"") || prefix_read(first_line(rest)).has_time;
    if (!is_set_apart || severity_of_name(name)) return false;
    b->service = service;
    fields_add_text(&b->fields, SLICE("container.name"), name);
    *out = (envelope){.text = rest, .writer = hash_bytes(name) | 1};
    return true;
}

static bool open_kubectl(log_builder *b, envelope *out) {
    slice rest = out->text;
    if (!take_prefix(&rest, SLICE("[pod/"))) return false;
    slice pod = take_all(&rest, is_host_byte);
    slice container = take_any(&rest, "/") ? take_all(&rest, is_host_byte) : SLICE("");
    if (container.len == 0 || !take_any(&rest, "]") || !take_gap(&rest)) return false;
    b->service = container;
    fields_add_text(&b->fields, SLICE("k8s.pod.name"), pod);
    fields_add_text(&b->fields, SLICE("k8s.container.name"), container);
    *out = (envelope){.text = rest, .writer = hash_seeded(container, hash_bytes(pod)) | 1};
    return true;
}

/* A line that starts with a time, which is taken off. */
typedef struct {
    int priority; /* From syslog's <N> before the time, or else -1. */
    bool has_version;
    timestamp time;
    slice rest;
} timestamped_line;

static bool read_timestamped(slice line, timestamped_line *out) {
    out->rest = line;
    out->priority = -1;
    out->has_version =
        prefix_take_priority(&out->rest, &out->priority) && slice_ends_with(taken_between(line, out->rest), SLICE(" "));
    return timestamp_take(&out->rest, &out->time) && take_gap(&out->rest);
}

static bool open_cri(log_builder *b, const timestamped_line *line, envelope *out) {
    slice rest = line->rest, stream = take_all(&rest, ascii_is_letter);
    if (!timestamp_is_absolute(&line->time) || !STARTS_WITH(line->rest, "stdout ", "stderr ")) return false;
    take_gap(&rest);
    /* The tag is a list with colons, of which only the first item is defined. */
    slice tag = take_all(&rest, is_no_space);
    if (!next_is_one_of(tag, "PF") || (tag.len > 1 && tag.ptr[1] != ':')) return false;
    take_gap(&rest);
    fields_add_text(&b->fields, SLICE("stream"), stream);
    *out = (envelope){.text = rest, .writer = hash_seeded(stream, out->writer) | 1, .is_partial = tag.ptr[0] == 'P'};
    return true;
}

/* A time with a level right after it is the program's own header, even in the form that Docker gives its times. */
static bool open_timestamp(const timestamped_line *line, envelope *out) {
    if (line->time.text.len != RUNTIME_TIMESTAMP_BYTES || !slice_ends_with(line->time.text, SLICE("Z"))) return false;
    line_prefix inner = prefix_read(first_line(line->rest));
    if (inner.is_header && !inner.has_time) return false;
    out->text = line->rest;
    out->has_timestamp = !out->writer;
    return true;
}

/* Syslog */

typedef struct {
    slice host, program, process, text;
    slice level; /* Only BusyBox writes one. */
} syslog_header;

/* RFC 5424 writes a dash for what is not known. */
static slice take_item(slice *text) {
    slice item = take_all(text, is_no_space);
    take_gap(text);
    return slice_equal(item, SLICE("-")) ? SLICE("") : item;
}

static slice take_structured_data(slice *text) {
    slice start = *text, rest = *text, contents;
    while (take_any(&rest, "[")) {
        while (rest.len && rest.ptr[0] != ']') {
            bool is_quote = rest.ptr[0] == '"';
            rest = slice_tail(rest, 1);
            if (is_quote) take_string(&rest, &contents);
        }
        if (take_any(&rest, "]")) *text = rest;
    }
    return taken_between(start, *text);
}

static syslog_header read_rfc5424(log_builder *b, slice text) {
    syslog_header h = {0};
    h.host = take_item(&text);
    h.program = take_item(&text);
    h.process = take_item(&text);
    fields_add_text(&b->fields, SLICE("msg_id"), take_item(&text));
    if (!take_any(&text, "-")) fields_add_text(&b->fields, SLICE("structured_data"), take_structured_data(&text));
    take_gap(&text);
    take_prefix(&text, SLICE("\xEF\xBB\xBF"));
    h.text = text;
    return h;
}

/* BusyBox's "daemon.err ". */
static slice take_facility_and_level(slice *text) {
    slice rest = *text;
    if (take_all(&rest, ascii_is_alphanumeric).len == 0 || !take_any(&rest, ".")) return SLICE("");
    slice level = take_all(&rest, ascii_is_letter);
    if (level.len < strlen("err") || !take_any(&rest, " ") || !severity_of_name(level)) return SLICE("");
    *text = rest;
    return level;
}

/* "PROGRAM[PROCESS]: TEXT", in which the process may be missing. */
static bool read_tag(slice text, syslog_header *out) {
    out->program = take_all(&text, is_tag_byte);
    out->process = SLICE("");
    if (take_any(&text, "[")) {
        out->process = take_all(&text, ascii_is_digit);
        if (!take_any(&text, "]")) return false;
    }
    if (out->program.len == 0 || !take_any(&text, ":") || !take_gap(&text)) return false;
    out->text = text;
    return !severity_of_name(out->program);
}

/* A host comes before the tag, but a program that sends to syslog itself, as HAProxy does, may leave it out. */
static bool read_rfc3164(slice text, bool has_priority, syslog_header *out) {
    *out = (syslog_header){.host = SLICE("")};
    if (has_priority && read_tag(text, out)) return true;
    out->host = take_all(&text, is_host_byte);
    if (out->host.len == 0 || !take_any(&text, " ")) return false;
    out->level = take_facility_and_level(&text);
    return read_tag(text, out) && !severity_of_name(out->host);
}

/* rsyslog may leave a second space before JSON, and its parser of JSON asks for the mark "@cee:". */
static slice without_json_mark(slice text) {
    slice rest = text;
    take_spaces(&rest);
    take_prefix(&rest, SLICE("@cee:"));
    take_spaces(&rest);
    return text.len - rest.len <= strlen(" @cee: ") && STARTS_WITH(rest, "{\"") ? rest : text;
}

/* The text must not be empty. */
static char take_escaped_byte(slice *text) {
    if (take_prefix(text, SLICE("#011"))) return '\t';
    if (take_prefix(text, SLICE("#012"))) return '\n';
    if (take_prefix(text, SLICE("#015"))) return '\r';
    if (take_prefix(text, SLICE("#033"))) return '\x1B';
    return take_bytes(text, 1).ptr[0];
}

/* rsyslog writes a control character as "#" and its number in octal. Prose has "order #012" too, so those are read only
 * if they make a colour, an indent or a stack. */
static slice unescape_controls(field_list *memory, slice text) {
    if (!slice_contains(text, SLICE("#0"))) return text;
    buffer_clear(&memory->scratch);
    for (slice rest = text; rest.len;) buffer_byte(&memory->scratch, take_escaped_byte(&rest));
    slice read = buffer_slice(&memory->scratch);
    bool is_meant = slice_contains(read, SLICE("\x1B[")) || next_is_one_of(read, "\t") ||
                    (slice_contains(read, SLICE("\n")) && stack_describe(read, &(stack_report){0}));
    return is_meant ? fields_keep_scratch(memory) : text;
}

/* "connection failed: timeout" has the shape of a header too, so two things must speak for one. */
static bool is_surely_syslog(const timestamped_line *line, const syslog_header *h) {
    if (line->priority >= 0) return true;
    slice time = line->time.text, letters = h->host, digits = h->host;
    take_all(&letters, ascii_is_letter);
    take_all(&digits, ascii_is_digit);
    bool has_rsyslogs_time =
        line->time.has_offset && !slice_ends_with(time, SLICE("Z")) && !slice_contains(time, SLICE(" "));
    int signs = 0;
    if (line->time.form == TIMESTAMP_NO_YEAR || has_rsyslogs_time) signs++;
    if (h->process.len || h->level.len) signs++;
    if (letters.len && digits.len) signs++; /* The host is neither a word nor a number. */
    if (STARTS_WITH(h->program, "kernel", "sudo", "systemd", "rsyslogd")) signs++;
    if (signs == 1 && (STARTS_WITH(without_json_mark(h->text), "{\"") || prefix_read(first_line(h->text)).is_header))
        signs++;
    return signs >= 2;
}

static bool open_syslog(log_builder *b, const timestamped_line *line, envelope *out) {
    syslog_header h;
    if (line->has_version) {
        h = read_rfc5424(b, line->rest);
    } else if (!read_rfc3164(line->rest, line->priority >= 0, &h) || !is_surely_syslog(line, &h)) {
        return false;
    }
    if (line->priority >= 0) log_builder_set_priority(b, (unsigned)line->priority);
    if (h.level.len) log_builder_set_level(b, h.level);
    if (h.program.len) b->service = h.program;
    fields_add_text(&b->fields, SLICE("hostname"), h.host);
    fields_add_text(&b->fields, SLICE("appname"), h.program);
    fields_add_number(&b->fields, SLICE("proc_id"), h.process);
    uint64_t writer = hash_seeded(h.process, hash_seeded(h.program, hash_bytes(h.host)));
    *out = (envelope){
        .text = unescape_controls(&b->fields, without_json_mark(h.text)), .writer = writer | 1, .has_timestamp = true};
    return true;
}

envelope envelope_open_text(log_builder *b, calendar *dates, slice line) {
    envelope from = {.text = prefix_strip_colours(line, &b->fields)};
    if (!open_kubectl(b, &from)) open_compose(b, &from);
    timestamped_line timestamped;
    if (!read_timestamped(from.text, &timestamped)) return from;
    bool is_wrapped = open_cri(b, &timestamped, &from);
    if (!is_wrapped && !from.writer) is_wrapped = open_syslog(b, &timestamped, &from);
    if (!is_wrapped) is_wrapped = open_timestamp(&timestamped, &from);
    if (is_wrapped && !log_builder_set_time(b, dates, &timestamped.time))
        fields_add_text(&b->fields, SLICE("timestamp"), timestamped.time.text);
    return from;
}
