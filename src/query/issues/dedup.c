#include "query/issues/dedup.h"

#define PREFETCH_REPORTS 3
/* This replaces the link of a report that take_list has copied. */
#define TAKEN UINT32_MAX

void dedup_init(deduplicator *d, account *memory) {
    for (size_t i = 0; i < DEDUP_BINS; i++) d->bins[i] = (buffer){.account = memory};
    d->kept = d->slots = d->scratch = (buffer){.account = memory};
}

void dedup_free(deduplicator *d) {
    for (size_t i = 0; i < DEDUP_BINS; i++) buffer_free(&d->bins[i]);
    buffer_free(&d->kept);
    buffer_free(&d->slots);
    buffer_free(&d->scratch);
    dedup_init(d, d->slots.account);
}

/* An occurrence is a hash. Its lowest bit is always set, the next ones choose a slot, and the highest a query's share.
 * A wrapper has the share and the bin of its root cause. */
static size_t bin_of(uint64_t occurrence) { return (occurrence >> 40) % DEDUP_BINS; }

compact_report *dedup_add(deduplicator *d, uint64_t occurrence) {
    buffer *bin = &d->bins[bin_of(occurrence)];
    compact_report *place = buffer_extend(bin, sizeof *place);
    /* There are more bins than the processor's own prefetcher follows. */
    if (bin->capacity - bin->len > PREFETCH_REPORTS * sizeof *place) __builtin_prefetch(place + PREFETCH_REPORTS, 1);
    return place;
}

static uint64_t key_of(const compact_report *report, bool by_root) {
    return exception_root_occurrence(report->occurrence, by_root ? report->root : 0);
}

/* Links the reports that have one key into a list, which starts at the last of them. A link or a slot is 0, or one more
 * than a report's place. Returns the links, or NULL if the memory is refused. */
static uint32_t *link_reports(deduplicator *d, const compact_report *reports, size_t count, bool by_root) {
    size_t slot_count = 1;
    while (slot_count < 4 * count) slot_count *= 2;
    buffer_clear(&d->slots);
    uint32_t *slots = buffer_extend(&d->slots, (slot_count + count) * sizeof *slots);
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

/* Gives a root cause to the reports that lack the one which others of their occurrence name. It works in `kept`. */
static bool fill_roots(deduplicator *d, compact_report *reports, size_t count) {
    assert(d->kept.capacity >= count * sizeof *reports);
    if (!correlate_has_missing_roots(reports, count)) return true;
    uint32_t *next = link_reports(d, reports, count, false);
    if (!next) return false;
    compact_report *end = BUFFER_ITEMS(&d->kept, compact_report);
    for (size_t last = count; last > 0; last--) {
        size_t listed = take_list(reports, next, last, end);
        correlate_fill_roots(end, listed);
        end += listed;
    }
    memcpy(reports, d->kept.data, count * sizeof *reports);
    return true;
}

bool dedup_process_bin(deduplicator *d, size_t bin) {
    assert(bin < DEDUP_BINS);
    compact_report *reports = BUFFER_ITEMS(&d->bins[bin], compact_report);
    size_t count = BUFFER_COUNT(&d->bins[bin], compact_report);
    buffer_clear(&d->kept);
    if (count == 0) return true;
    if (!buffer_reserve(&d->kept, count * sizeof *reports) || !fill_roots(d, reports, count)) return false;
    uint32_t *next = link_reports(d, reports, count, true);
    if (!next) return false;

    compact_report *end = BUFFER_ITEMS(&d->kept, compact_report);
    for (size_t last = count; last > 0; last--) {
        size_t listed = take_list(reports, next, last, end);
        size_t chosen = listed > 1 ? correlate_reports(end, listed, &d->scratch) : listed;
        if (listed && !chosen) return false;
        end += chosen;
    }
    d->kept.len = (size_t)((char *)end - d->kept.data);
    return true;
}
