/* Messages that one function throws: their wording tells its faults apart, and their values do not. */
#include "unit.h"

#include "base/scanning.h"
#include "model/exceptions/fingerprint.h"

static uint64_t group_of_thrown(const char *format, const char *filling) {
    buffer message = {0};
    slice before = text_before(slice_of(format), SLICE("*")), after = text_after(slice_of(format), SLICE("*"));
    buffer_printf(&message, "%.*s%s%.*s", SLICE_ARGS(before), strchr(format, '*') ? filling : "", SLICE_ARGS(after));
    exception_identity print = fingerprint_of(&(source){0}, SLICE("IllegalStateException"), buffer_slice(&message),
                                              SLICE("\n\tat shop.Cart.checkout(File.java:1)"), SLICE(""));
    buffer_free(&message);
    return print.fingerprint;
}

/* Each text is that of one `throw` in one method. A star stands for a value. */
static void tells_the_throws_of_a_function_apart_whatever_their_values(void **state) {
    (void)state;
    static const char *const formats[] = {"*",
                                          "cart is empty",
                                          "payment declined",
                                          "Order already shipped",
                                          "Order has not been paid",
                                          "quantity must be positive",
                                          "user * is not allowed to order",
                                          "* is out of stock",
                                          "Unknown product: *",
                                          "no address for *",
                                          "Customer * not found",
                                          "Coupon * not found",
                                          "failed to charge *",
                                          "failed to notify *",
                                          "can't ship to *",
                                          "* exceeded the daily quota",
                                          "Sorry, * has been discontinued",
                                          "Cannot cancel an order in state *",
                                          "Invalid order: *",
                                          "Invalid coupon *",
                                          "* is required",
                                          "Order 7 is *",
                                          "Cannot move from new to *",
                                          "* hat keine Adresse",
                                          "Bad Request",
                                          "Not Found",
                                          "CART_EMPTY",
                                          "CARD_DECLINED",
                                          "Kunde * ist gesperrt",
                                          "Warenkorb ist leer",
                                          "订单*不存在",
                                          "*库存不足"};
    static const char *const values[] = {
        "ann",   "Bo",        "Mary Ann",       "O'Brien",           "mohammed", "17",
        "table", "gift card", "Blue Order Pad", "red running shoes", "SHIPPED",  "\"not found\"",
        "email", "orders",    "memory card",    "Port Said"};
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT(formats); i++) {
        uint64_t group = group_of_thrown(formats[i], values[0]);
        for (size_t other = 0; other < i; other++) {
            if (group_of_thrown(formats[other], values[0]) != group) continue;
            print_error("merged: %s, %s\n", formats[other], formats[i]);
            wrong++;
        }
        for (size_t v = 1; v < COUNT(values); v++) {
            if (group_of_thrown(formats[i], values[v]) == group) continue;
            print_error("split: %s, by %s\n", formats[i], values[v]);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void takes_what_is_appended_or_a_status_for_a_value(void **state) {
    (void)state;
    static const char *const formats[] = {"Payment failed: *",   "HTTP 502: *",           "No results for *",
                                          "Search for * failed", "Charge failed (*)",     "Upstream returned 500 *",
                                          "Order is already *",  "Cannot ship a * order", "Expected open but was *"};
    static const char *const texts[] = {"shipped",
                                        "cancelled",
                                        "on hold",
                                        "my order is missing",
                                        "Bad Gateway",
                                        "cannot log in",
                                        "SELECT price FROM account WHERE total IS NOT NULL"};
    for (size_t i = 0; i < COUNT(formats); i++) {
        for (size_t t = 1; t < COUNT(texts); t++)
            check(group_of_thrown(formats[i], texts[t]) == group_of_thrown(formats[i], texts[0]), "%s, by %s",
                  formats[i], texts[t]);
    }
    assert_int_equal(group_of_thrown("Order 7 is *", "cancelled"), group_of_thrown("Order 7 is *", "pending"));
    assert_int_equal(group_of_thrown("* is not served", "Bad Homburg"), group_of_thrown("* is not served", "Rome"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tells_the_throws_of_a_function_apart_whatever_their_values),
        cmocka_unit_test(takes_what_is_appended_or_a_status_for_a_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
