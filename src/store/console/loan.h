/* loan.h: what a query borrows once its own share of memory has proved too small. That is memory from the budgets of
 * other work, for as long as that work does not need it, and space for temporary files. */
#pragma once

#include "store/spill_file.h"
#include "store/sql.h"

/* Zero is a loan of nothing. */
typedef struct {
    budget *lenders[SQL_LENDERS];
    size_t taken_bytes[SQL_LENDERS];
    bool is_taken;
} memory_loan;

/* Takes what the query's lenders can spare, and returns how much that is. It does not wait. */
size_t loan_take(memory_loan *loan, const sql_query *query);
/* Whether a lender is about to need what it has lent. The borrower must then give it back at once. */
bool loan_is_recalled(const memory_loan *loan);
void loan_give_back(memory_loan *loan);

/* Returns a file that may grow to half of the space that is to spare. It is empty if there is next to none. */
spill_file loan_take_space(spill_space *space);
