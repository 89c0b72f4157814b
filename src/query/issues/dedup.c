#include "query/issues/dedup.h"

#define PREFETCH_REPORTS 3
/* In place of the link of a report that has been sifted. */
#define TAKEN UINT32_MAX

void dedup_init(deduplicator *s, account *memory) {
    for (size_t i = 0; i < DEDUP_BINS; i++) s->bins[i] = (buffer){.account = memory};
    s->kept = s->slots = s->scratch = (buffer){.account = memory};
}

void dedup_free(deduplicator *s) {
    for (size_t i = 0; i < DEDUP_BINS; i++) buffer_free(&s->bins[i]);
    buffer_free(&s->kept);
    buffer_free(&s->slots);
    buffer_free(&s->scratch);
    dedup_init(s, s->slots.account);
}

/* An occurrence is a hash. Its lowest bit is always set, the next ones choose a slot, and the highest a query's share.
 * A wrapper has the share and the bin of its root cause. */
static size_t bin_of(uint64_t occurrence) { return (occurrence >> 40) % DEDUP_BINS; }

compact_report *dedup_add(deduplicator *s, uint64_t occurrence) {
    buffer *bin = &s->bins[bin_of(occurrence)];
    compact_report *place = buffer_extend(bin, sizeof *place);
    /* There are more bins than the processor follows by itself. */
    if (bin->capacity - bin->len > PREFETCH_REPORTS * sizeof *place) __builtin_prefetch(place + PREFETCH_REPORTS, 1);
    return place;
}

static uint64_t key_of(const compact_report *report, bool by_root) {
    return exception_root_occurrence(report->occurrence, by_root ? report->root : 0);
}

/* Links the reports of each key into a list, from the last on. A link or a slot is 0, or one more than a report's
 * place. Returns the links, or NULL if the memory is refused. */
static uint32_t *link_reports(deduplicator *s, const compact_report *reports, size_t count, bool by_root) {
    size_t slot_count = 1;
    while (slot_count < 4 * count) slot_count *= 2;
    buffer_clear(&s->slots);
    uint32_t *slots = buffer_extend(&s->slots, (slot_count + count) * sizeof *slots);
    if (!slots) return NULL;
    memset(slots, 0, slot_count * sizeof *slots);
    uint32_t *next = slots + slot_count;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = key_of(&reports[i], by_root);
        size_t at = key >> 1 & (slot_count - 1);
        while (slots[at] && key_of(&reports[slots[at] - 1], by_root) != key) at = (at + 1) & (slot_count - 1);
        next[i] = slots[at];
        slots[at] = (uint32_t)i + 1;
    }
    return next;
}

/* Copies the reports of a list, unless they are taken already, and returns their number. */
static size_t take_list(const compact_report *reports, uint32_t *next, size_t link, compact_report *into) {
    size_t count = 0;
    while (link && next[link - 1] != TAKEN) {
        size_t place = link - 1;
        into[count++] = reports[place];
        link = next[place];
        next[place] = TAKEN;
    }
    return count;
}

/* `kept` has room for all of the reports. */
static bool share_roots(deduplicator *s, compact_report *reports, size_t count) {
    if (!correlate_has_missing_roots(reports, count)) return true;
    uint32_t *next = link_reports(s, reports, count, false);
    if (!next) return false;
    compact_report *end = BUFFER_ITEMS(&s->kept, compact_report);
    for (size_t last = count; last > 0; last--) {
        size_t alike = take_list(reports, next, last, end);
        correlate_fill_roots(end, alike);
        end += alike;
    }
    memcpy(reports, s->kept.data, count * sizeof *reports);
    return true;
}

bool dedup_process_bin(deduplicator *s, size_t bin) {
    compact_report *reports = BUFFER_ITEMS(&s->bins[bin], compact_report);
    size_t count = BUFFER_COUNT(&s->bins[bin], compact_report);
    buffer_clear(&s->kept);
    if (count == 0) return true;
    if (!buffer_reserve(&s->kept, count * sizeof *reports) || !share_roots(s, reports, count)) return false;
    uint32_t *next = link_reports(s, reports, count, true);
    if (!next) return false;

    compact_report *end = BUFFER_ITEMS(&s->kept, compact_report);
    for (size_t last = count; last > 0; last--) {
        size_t alike = take_list(reports, next, last, end);
        size_t chosen = alike > 1 ? correlate_reports(end, alike, &s->scratch) : alike;
        if (alike && !chosen) return false;
        end += chosen;
    }
    s->kept.len = (size_t)((char *)end - s->kept.data);
    return true;
}
