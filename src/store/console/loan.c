#include "store/console/loan.h"

#include "base/heap.h"

/* A lender keeps one part in so many of its budget free, so that its ordinary work goes on without a recall. */
#define PARTS_PER_HEADROOM 4
/* The loan is recalled before less than this is free. The tables of series and of receipts may each need that much at
 * once, and do not wait for it. */
#define PARTS_PER_RESERVE 8

#define SPACE_MIN_BYTES (4 * MIB)
#define SPACE_MAX_BYTES (64 * GIB)

size_t loan_take(memory_loan *loan, const sql_query *query) {
    size_t total = 0;
    for (size_t i = 0; i < SQL_LENDERS; i++) {
        budget *lender = query->lenders[i];
        if (!lender || budget_has_waiters(lender)) continue;
        size_t kept = budget_used(lender) + lender->limit / PARTS_PER_HEADROOM;
        size_t spare = kept < lender->limit ? (lender->limit - kept) / MIB * MIB : 0;
        if (spare == 0 || !budget_acquire(lender, spare, 0)) continue;
        loan->lenders[i] = lender;
        loan->taken_bytes[i] = spare;
        total += spare;
    }
    loan->is_taken = total > 0;
    if (loan->is_taken) heap_begin_lending();
    return total;
}

static bool runs_short(budget *lender) {
    return budget_has_waiters(lender) || lender->limit - budget_used(lender) < lender->limit / PARTS_PER_RESERVE;
}

bool loan_is_recalled(const memory_loan *loan) {
    for (size_t i = 0; i < SQL_LENDERS; i++) {
        if (loan->lenders[i] && runs_short(loan->lenders[i])) return true;
    }
    return false;
}

void loan_give_back(memory_loan *loan) {
    for (size_t i = 0; i < SQL_LENDERS; i++) {
        if (loan->lenders[i]) budget_release(loan->lenders[i], loan->taken_bytes[i]);
    }
    if (loan->is_taken) heap_end_lending();
    *loan = (memory_loan){0};
}

spill_file loan_take_space(spill_space *space) {
    spill_file f = spill_file_in(space);
    size_t total_bytes, free_bytes;
    if (!space || !fs_space(space->dir, &total_bytes, &free_bytes, &(error){0})) return f;
    size_t room_bytes = atomic_load(&space->room_bytes), used_bytes = atomic_load(&space->used_bytes);
    room_bytes -= MIN(used_bytes, room_bytes);
    free_bytes -= MIN(space->min_free_bytes, free_bytes);
    size_t size = MIN(MIN(room_bytes, free_bytes) / 2, SPACE_MAX_BYTES) / MIB * MIB;
    if (size >= SPACE_MIN_BYTES) spill_file_grow(&f, size);
    return f;
}
