/* notice.h: one message about some alerts of one rule, before a channel has formatted it. Alertmanager calls this a
 * notification; "notice" is the word of our API.
 *
 * Its texts are plain: notice_put_plain has removed all that could drive a terminal, end a header or reorder a line.
 * Each channel still has to keep its own markup out. The limits keep a whole message within what every channel accepts.
 */
#pragma once

#include "alerts/rules/rule.h"

#define NOTICE_ITEMS_MAX 20
/* A message that a person reads lists this many, of which the first few have evidence. */
#define NOTICE_SHOWN_MAX 8
#define NOTICE_EVIDENCED_MAX 3
#define NOTICE_TITLE_MAX_BYTES 120
#define NOTICE_SUMMARY_MAX_BYTES 240
#define NOTICE_EVIDENCE_MAX_BYTES 1500 /* For all items together. */
#define NOTICE_LINK_MAX_BYTES 800

typedef enum { NOTICE_FIRING, NOTICE_RESOLVED, NOTICE_TEST } notice_status;
extern const char *const notice_status_names[3];

typedef struct {
    uint64_t id; /* An alert has the same id when it fires and when it is resolved. */
    label_set labels;
    double value; /* NaN if there is none. */
    int64_t since_ns;
    slice summary, evidence, link;
} notice_item;

/* A bit for each of a notice's items. */
typedef uint32_t notice_item_set;
_Static_assert(NOTICE_ITEMS_MAX < 32, "each item needs a bit");

typedef struct {
    uint64_t id;
    int64_t time_ns;
    notice_status status;
    slice rule, rule_name, kind, project;
    slice title, link;
    uint64_t count; /* How many alerts it is about, which may be more than it lists. */
    struct {
        notice_item *items;
        size_t count;
    } alerts;
    bool is_delayed; /* If so, its text says from when it is. This is not stored. */
} notice;

/* Reads a notice, copying its texts into `memory`. */
bool notice_read(const json_t *object, arena *memory, notice *out, error *err);
/* Reads a notice from the text that notice_write gave. */
bool notice_parse_members(slice members, arena *memory, notice *out, error *err);
/* Writes the members, without the braces. */
void notice_write(const notice *n, json_writer *w);

/* Takes some items out of a notice; at least one must remain. The title may have named one of them, so a new one is
 * made in `memory`. */
bool notice_leave_out(notice *n, notice_item_set unwanted, arena *memory, error *err);

/* Appends the text with its unsafe characters turned into spaces: at most `max_bytes`, ending in an ellipsis if there
 * was more. Line ends and tabs are kept only if `lines` is set. */
void notice_put_plain(buffer *out, slice text, size_t max_bytes, bool lines);

static inline size_t notice_shown(const notice *n) { return MIN(n->alerts.count, NOTICE_SHOWN_MAX); }
/* Appends a sentence on the alerts that are not shown, if there are any, and one on a delay. */
void notice_put_rest(const notice *n, buffer *out);
/* Appends the message as plain text, without its title and link. */
void notice_put_text(const notice *n, buffer *out);
