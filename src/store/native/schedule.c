/* When to seal. Large segments make queries cheap, so rows wait until memory, the log or their age says otherwise. */
#include "store/native/native_store.h"

/* A large head is sealed once its senders fall silent, so that an idle server is a small one. */
#define QUIET_NS (30 * SECOND_NS)
#define QUIET_BYTES (16 * MIB)

/* Two fifths, so that one head can fill while another is being sealed. */
size_t schedule_seal_bytes(const store *s) { return s->config.row_memory->limit / 5 * 2; }

size_t schedule_seal_rows(const store *s) {
    return CLAMP(s->writer.memory_bytes / SEGMENT_SCRATCH_PER_ROW, 1, SEAL_ROWS_MAX);
}

static int64_t add_saturating(int64_t a, int64_t b) { return a > NEVER_NS - b ? NEVER_NS : a + b; }

/* When the head will be due, if nothing more arrives; 0 if it is due now. */
static int64_t due_ns(const store *s, const head *h) {
    if (h->bytes >= schedule_seal_bytes(s) || h->rows >= schedule_seal_rows(s) ||
        head_at(h, 0)->rows->first_seq < s->seal_before_seq)
        return 0;
    int64_t aged_ns = add_saturating(head_at(h, 0)->arrived_ns, s->config.seal_interval_ns);
    return h->bytes >= QUIET_BYTES ? MIN(aged_ns, head_at(h, head_count(h) - 1)->arrived_ns + QUIET_NS) : aged_ns;
}

signal_kind schedule_seal(const store *s, int64_t *next_ns) {
    signal_kind soonest = SIGNAL_COUNT, largest = SIGNAL_COUNT, oldest = SIGNAL_COUNT;
    size_t total_bytes = 0;
    *next_ns = NEVER_NS;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        const head *h = &s->heads[signal];
        if (head_count(h) == 0) continue;
        total_bytes += h->bytes;
        if (due_ns(s, h) < *next_ns) {
            *next_ns = due_ns(s, h);
            soonest = signal;
        }
        if (largest == SIGNAL_COUNT || h->bytes > s->heads[largest].bytes) largest = signal;
        if (oldest == SIGNAL_COUNT || head_at(h, 0)->rows->first_seq < head_at(&s->heads[oldest], 0)->rows->first_seq)
            oldest = signal;
    }
    bool log_is_full = atomic_load(&s->log.bytes) >= s->config.checkpoint_bytes || atomic_load(&s->room.log_wanted);
    if (log_is_full) return oldest; /* It holds back the most log. */
    if (s->memory_wanted || total_bytes >= s->config.row_memory->limit / 5 * 3) return largest;
    return *next_ns <= clock_steady_ns() ? soonest : SIGNAL_COUNT;
}

bool schedule_upkeep(const store *s, int64_t *next_ns) {
    if (!s->has_projects) return false;
    int64_t now_ns = retention_now_ns(&s->config);
    if (s->upkeep_wanted || s->next_expiry_ns <= now_ns) return true;
    /* That time can jump while we sleep. */
    int64_t wait_ns = MIN(s->next_expiry_ns - now_ns, HOUR_NS);
    if (s->next_expiry_ns != NEVER_NS) *next_ns = MIN(*next_ns, clock_steady_ns() + wait_ns);
    return false;
}
