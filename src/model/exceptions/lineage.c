#include "model/exceptions/lineage.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "model/exceptions/keywords.h"
#include "model/exceptions/masking.h"

_Static_assert(MASKING_MAX_BYTES <= EXCEPTION_TEXT_MAX, "a message is hashed alike from a row and from a summary");

typedef uint64_t link_key(const lineage_link *link);

static uint64_t old_id_of(const lineage_link *link) { return link->old_id; }
static uint64_t fingerprint_of_link(const lineage_link *link) { return link->fingerprint; }

static int by_old_id(const void *left, const void *right) {
    const lineage_link *a = left, *b = right;
    return a->old_id != b->old_id ? COMPARE(a->old_id, b->old_id) : COMPARE(a->issue, b->issue);
}

static int by_fingerprint(const void *left, const void *right) {
    return COMPARE(fingerprint_of_link(left), fingerprint_of_link(right));
}

bool lineage_init(lineage *l, lineage_link *links, size_t count, arena *memory) {
    lineage_link *copy = arena_dup(memory, links, count * sizeof *links);
    if (!copy) return false;
    qsort(links, count, sizeof *links, by_old_id);
    qsort(copy, count, sizeof *copy, by_fingerprint);
    *l = (lineage){.by_old_id = {links, count}, .by_fingerprint = {copy, count}};
    return true;
}

static lineage_links find_links(lineage_links sorted, link_key *key_of, uint64_t key) {
    size_t first = 0;
    for (size_t end = sorted.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (key_of(&sorted.items[middle]) < key) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    size_t count = 0;
    while (first + count < sorted.count && key_of(&sorted.items[first + count]) == key) count++;
    return (lineage_links){sorted.items + first, count};
}

lineage_links lineage_of_old_id(const lineage *l, uint64_t id) {
    return l ? find_links(l->by_old_id, old_id_of, id) : (lineage_links){0};
}

lineage_links lineage_of_fingerprint(const lineage *l, uint64_t fingerprint) {
    return l && fingerprint ? find_links(l->by_fingerprint, fingerprint_of_link, fingerprint) : (lineage_links){0};
}

lineage_links lineage_of_either(const lineage *l, uint64_t fingerprint) {
    lineage_links links = lineage_of_old_id(l, fingerprint);
    return links.count ? links : lineage_of_fingerprint(l, fingerprint);
}

uint64_t lineage_message(const exception *report) {
    if (report->whole_message_hash) return report->whole_message_hash;
    slice message = utf8_truncate(report->message, EXCEPTION_TEXT_MAX);
    return (keywords_hash(message, 0) | 1) << 32 | (uint32_t)masking_hash(message, false, 0) | 1;
}

static bool have_several_issues(lineage_links sorted) {
    return sorted.count && sorted.items[0].issue != sorted.items[sorted.count - 1].issue;
}

bool lineage_is_split(const lineage *l, uint64_t old_id) { return have_several_issues(lineage_of_old_id(l, old_id)); }

/* Ranks how well a link fits a message: 3 if it names the message, 2 if it names its keywords, 1 if it is for any
 * message, and otherwise 0. */
static unsigned fit_of(const lineage_link *link, uint64_t message) {
    if (link->message == message) return 3;
    return link->message == lineage_keywords(message) ? 2 : link->message == 0;
}

/* A report of version 1 has no fingerprint of today's, so its message chooses among its issue's heirs. */
static uint64_t issue_of_old_report(lineage_links links, const exception *report) {
    if (links.count == 0) return report->fingerprint;
    if (!have_several_issues(links)) return links.items[0].issue;
    uint64_t message = lineage_message(report), issue = report->fingerprint;
    unsigned best = 0;
    for (const lineage_link *link = links.items; link < links.items + links.count; link++) {
        if (fit_of(link, message) > best) issue = link->issue;
        best = MAX(best, fit_of(link, message));
    }
    return issue;
}

uint64_t lineage_issue_of(const lineage *l, const exception *report) {
    if (!l) return report->fingerprint;
    if (report->traits & EXCEPTION_OF_VERSION_1)
        return issue_of_old_report(lineage_of_old_id(l, report->fingerprint), report);
    lineage_links links = lineage_of_fingerprint(l, report->fingerprint);
    if (links.count) return links.items[0].issue;

    /* The report may be of an old fault that left no rows. Version 1 merged faults that only their messages tell
     * apart. */
    links = lineage_of_old_id(l, report->fingerprint_v1);
    uint64_t message = links.count ? lineage_message(report) : 0;
    bool by_keywords = !(report->traits & EXCEPTION_BY_MESSAGE);
    for (const lineage_link *link = links.items; link < links.items + links.count; link++) {
        if (link->fingerprint) continue;
        if (fit_of(link, message) || (by_keywords && lineage_keywords(link->message) == lineage_keywords(message)))
            return link->issue;
    }
    return report->fingerprint;
}

static bool has_issue(lineage_links links, uint64_t issue) {
    for (size_t i = 0; i < links.count; i++) {
        if (links.items[i].issue == issue) return true;
    }
    return false;
}

bool lineage_is_retired(const lineage *l, uint64_t id) {
    lineage_links links = lineage_of_old_id(l, id);
    return links.count && !has_issue(links, id);
}

bool lineage_leads_to(const lineage *l, uint64_t id, uint64_t issue) {
    return id == issue || has_issue(lineage_of_old_id(l, id), issue);
}

bool lineage_finds(const lineage *l, uint64_t id, const exception *report) {
    uint64_t issue = lineage_issue_of(l, report);
    return id == issue || (lineage_is_retired(l, id) && lineage_leads_to(l, id, issue)) ||
           (id == report->fingerprint_v1 && lineage_of_old_id(l, id).count == 0);
}
