#include "store/console/loan.h"

#include "unit.h"

#define LIMIT_BYTES (64 * MIB)

/* The table of series grows by up to an eighth of the budget, and does not wait. */
static void test_a_loan_is_recalled_before_its_lender_is_short(void **state) {
    (void)state;
    budget rows;
    budget_init(&rows, "rows", LIMIT_BYTES);
    memory_loan loan = {0};
    assert_true(loan_take(&loan, &(sql_query){.lenders = {&rows}}) >= LIMIT_BYTES / 2);
    account ingest = {.from = &rows};
    while (!loan_is_recalled(&loan)) {
        assert_true(account_charge(&ingest, LIMIT_BYTES / 8));
        account_refund(&ingest, LIMIT_BYTES / 8 - MIB);
    }
    assert_true(ingest.held >= LIMIT_BYTES / 8);
    loan_give_back(&loan);
    account_refund(&ingest, ingest.held);
    assert_int_equal(budget_used(&rows), 0);
    budget_destroy(&rows);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_loan_is_recalled_before_its_lender_is_short)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
