#include "model/exceptions/masked_message.h"

#include "model/exceptions/lineage.h"
#include "unit.h"

/* Returns the report as a summary gives it back. It borrows from `stored`. */
static exception store_and_read(const exception *report, buffer *stored) {
    exception read = {0};
    masked_message_decode(&read, masked_message_encode(report, stored));
    assert_in_range(stored->len, 0, EXCEPTION_TEXT_MAX);
    return read;
}

static void check_masking(slice message, const char *expected) {
    buffer stored = {0}, stored_again = {0};
    exception whole = {.message = message}, masked = store_and_read(&whole, &stored);
    check_text(masked.message, expected);
    check(lineage_message(&masked) == lineage_message(&whole), "the hash of %s", expected);
    check((masked.whole_message_hash == 0) == slice_equal(message, masked.message), "whether %s lost words", expected);
    store_and_read(&masked, &stored_again);
    check(slice_equal(buffer_slice(&stored), buffer_slice(&stored_again)), "masking %s twice", expected);
    buffer_free(&stored);
    buffer_free(&stored_again);
}

static void keeps_common_words(void **state) {
    (void)state;
    static const char *const messages[] = {
        "",
        "can't reach the database ",
        "Cannot read properties of null (reading 'price')",
        "Object reference not set to an instance of an object.",
        "runtime error: invalid memory address or nil pointer dereference",
        "java.net.SocketTimeoutException: Read timed out",
        "cart.line_items.map is not a function",
    };
    for (size_t i = 0; i < COUNT(messages); i++) check_masking(slice_of(messages[i]), messages[i]);
}

static void masks_all_else(void **state) {
    (void)state;
    static const struct {
        const char *message, *masked;
    } cases[] = {
        {"no account for ann@example.com.", "no account for <…>."},
        {"mail to sean.o'brien@example.com bounced", "mail to <…>'<…> bounced"},
        {"order 4711 of cus_NqXkLbTzWy failed: card declined", "order <…> of <…> failed: card declined"},
        {"Ann Price is not allowed", "<…> is not allowed"},
        {"Payment failed: Ann Lee, 12 Baker Street", "Payment failed: <…>, <…>"},
        {"Failing row contains (7, Ann, diabetic).", "Failing row contains (<…>, <…>, <…>)."},
        {"wrong password \"secret key\"", "wrong password \"…\""},
        {"Duplicate entry 'O'Brien'", "Duplicate entry '…'<…>'"},
        {"KeyError: b'Ann Lee'", "KeyError: <…>'<…>'"},
        {"name:'Ann Lee' is bad", "name:'<…>' is bad"},
        {"bad name „Ann Lee”", "bad name <…>"},
        {"error reading \"Ann Lee\"", "error reading \"<…>\""},
        {"Key (email)=(ann@example.com) already exists", "Key (email)=(…) already exists"},
        {"login failed name=Ann Lee password = swordfish", "login failed name=… <…> password = <…>"},
        {"Invalid API Key provided: sk_live_abcdefghijklmnop", "Invalid API Key provided: <…>"},
        {"bad input {name: Ann} in [ann, lee]", "bad input {…} in […]"},
        {"{\"user\":\"ann\",\"message\":\"quota 7 exceeded\"}", "quota <…> exceeded"},
        {"GET http://api/a?token=abc&b=c timed out", "GET <…> timed out"},
        {"open /home/ann/Ann Lee CV.pdf: denied\nat 10.0.0.1", "open <…>: denied\nat <…>"},
        {"cannot find \\\\server\\ann", "cannot find <…>"},
        {"Benutzer Jürgen Müller wurde nicht gefunden", "<…> nicht <…>"},
        {"Пользователь Иван Петров не найден", "<…> не <…>"},
        {"用户张三不存在", "<…>不<…>"},
        {"사용자 김철수", "<…>"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) check_masking(slice_of(cases[i].message), cases[i].masked);
}

static void masks_long_messages(void **state) {
    (void)state;
    buffer message = {0}, stored = {0};
    buffer_text(&message, "bad text \"");
    while (message.len < EXCEPTION_TEXT_MAX) buffer_text(&message, "Dear Ann ");
    check_masking(buffer_slice(&message), "bad text \"<…>");

    buffer_clear(&message);
    while (message.len < EXCEPTION_TEXT_MAX) buffer_text(&message, "1, ");
    exception grown = store_and_read(&(exception){.message = buffer_slice(&message)}, &stored);
    assert_true(grown.whole_message_hash && slice_starts_with(grown.message, SLICE("<…>, <…>")));
    buffer_free(&message);
    buffer_free(&stored);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_common_words),
        cmocka_unit_test(masks_all_else),
        cmocka_unit_test(masks_long_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
