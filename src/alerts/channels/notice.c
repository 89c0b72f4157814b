#include "alerts/channels/notice.h"

#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "base/utf8.h"

#define ELLIPSIS "\u2026"

const char *const notice_status_names[] = {
    [NOTICE_FIRING] = "firing",
    [NOTICE_RESOLVED] = "resolved",
    [NOTICE_TEST] = "test",
};

static const mapping_field item_fields[] = {
    {"id", MAPPING_ID, offsetof(notice_item, id)},
    {"labels", MAPPING_LABELS, offsetof(notice_item, labels)},
    {"value", MAPPING_NUMBER, offsetof(notice_item, value)},
    {"since", MAPPING_TIME, offsetof(notice_item, since_ns)},
    {"summary", MAPPING_TEXT, offsetof(notice_item, summary)},
    {"evidence", MAPPING_TEXT, offsetof(notice_item, evidence)},
    {"link", MAPPING_TEXT, offsetof(notice_item, link)},
};
static const notice_item blank_item = {.value = NAN};
static const json_mapping item_mapping = {
    .fields = item_fields, .count = COUNT(item_fields), .size = sizeof(notice_item), .blank = &blank_item};

static const mapping_field fields[] = {
    {"id", MAPPING_ID, offsetof(notice, id)},
    {"time", MAPPING_TIME, offsetof(notice, time_ns)},
    {"status", MAPPING_CHOICE, offsetof(notice, status), MAPPING_CHOICES(notice_status_names)},
    {"rule", MAPPING_TEXT, offsetof(notice, rule)},
    {"rule_name", MAPPING_TEXT, offsetof(notice, rule_name)},
    {"kind", MAPPING_TEXT, offsetof(notice, kind)},
    {"project", MAPPING_TEXT, offsetof(notice, project)},
    {"title", MAPPING_TEXT, offsetof(notice, title)},
    {"link", MAPPING_TEXT, offsetof(notice, link)},
    {"count", MAPPING_COUNT, offsetof(notice, count)},
    {"alerts", MAPPING_LIST, offsetof(notice, alerts), .of = &item_mapping},
};
static const json_mapping notice_mapping = {.fields = fields, .count = COUNT(fields)};

bool notice_read(const json_t *object, arena *memory, notice *out, error *err) {
    *out = (notice){0};
    return mapping_read(&notice_mapping, 0, object, &(mapping_reader){.memory = memory}, out, err);
}

bool notice_parse_members(slice members, arena *memory, notice *out, error *err) {
    buffer text = {0};
    buffer_printf(&text, "{%.*s}", SLICE_ARGS(members));
    json_t *object = text.failed ? NULL : json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL);
    buffer_free(&text);
    if (!object) return error_no_memory(err);
    bool ok = notice_read(object, memory, out, err);
    json_decref(object);
    return ok;
}

void notice_write(const notice *n, json_writer *w) { mapping_write(&notice_mapping, 0, n, false, w); }

/* Whether this is a control character, a separator of lines or paragraphs, or a mark that changes the direction of
 * text. */
static bool is_unsafe(uint32_t c) {
    return c < ' ' || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

void notice_put_plain(buffer *out, slice text, size_t max_bytes, bool lines) {
    size_t start = out->len, cut = start;
    for (text = slice_trim(text); text.len && !out->failed;) {
        uint32_t c = utf8_next(&text);
        if (c == '\r' && slice_starts_with(text, SLICE("\n"))) continue;
        bool is_kept_space = lines && (c == '\n' || c == '\t');
        utf8_put(out, is_unsafe(c) && !is_kept_space ? ' ' : c);
        if (out->len - start + strlen(ELLIPSIS) <= max_bytes) cut = out->len;
        if (out->len - start <= max_bytes) continue;
        out->len = cut;
        buffer_text(out, ELLIPSIS);
        return;
    }
}

/* Returns the part of the title before the first alert's name, such as "[Firing] Errors (staging)". */
static slice heading_of(const notice *n) {
    size_t name_at = slice_find(n->title, 0, n->rule_name);
    if (name_at == SLICE_NOT_FOUND) return n->title; /* It was cut within the rule's name. */
    return slice_head(n->title, slice_find(n->title, name_at + n->rule_name.len, SLICE(": ")));
}

bool notice_leave_out(notice *n, notice_item_set unwanted, arena *memory, error *err) {
    if (!unwanted) return true;
    size_t kept = 0;
    for (size_t i = 0; i < n->alerts.count; i++) {
        if (!(unwanted >> i & 1)) n->alerts.items[kept++] = n->alerts.items[i];
    }
    uint64_t whole_count = n->count;
    n->count -= n->alerts.count - kept;
    n->alerts.count = kept;

    char share[64];
    snprintf(share, sizeof share, ": %" PRIu64 " of %" PRIu64 " alerts", n->count, whole_count);
    buffer title = {0};
    notice_put_plain(&title, heading_of(n), NOTICE_TITLE_MAX_BYTES - strlen(share), false);
    buffer_text(&title, share);
    n->title = buffer_slice(&title);
    bool ok = !title.failed && arena_keep(memory, &n->title);
    buffer_free(&title);
    if (!ok) return error_no_memory(err);
    return true;
}

void notice_put_rest(const notice *n, buffer *out) {
    bool has_more = n->count > notice_shown(n);
    if (has_more) buffer_printf(out, "And %" PRIu64 " more.", n->count - notice_shown(n));
    if (!n->is_delayed) return;
    char time[UNITS_TEXT_MAX];
    units_format_time(time, n->time_ns - n->time_ns % SECOND_NS);
    buffer_printf(out, "%sDelayed since %s.", has_more ? " " : "", time);
}

void notice_put_text(const notice *n, buffer *out) {
    for (size_t i = 0; i < notice_shown(n); i++) {
        const notice_item *item = &n->alerts.items[i];
        buffer_append(out, item->summary);
        if (item->evidence.len) buffer_printf(out, "\n%.*s", SLICE_ARGS(item->evidence));
        if (i + 1 < n->count || n->is_delayed) buffer_text(out, item->evidence.len ? "\n\n" : "\n");
    }
    notice_put_rest(n, out);
}
