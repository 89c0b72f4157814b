/* The cases of single characters. */
#include <pthread.h>
#include <utf8proc.h>

#include "model/words.h"

static uint32_t upper_case(uint32_t code_point) { return (uint32_t)utf8proc_toupper((utf8proc_int32_t)code_point); }

/* Folds a character's case. It goes through upper case, so that letters with two lower forms, such as Greek sigma,
 * become one. */
static uint32_t look_up_fold(uint32_t code_point) {
    return (uint32_t)utf8proc_tolower((utf8proc_int32_t)upper_case(code_point));
}

/* The characters of up to two bytes, which are nearly all that have case. */
static uint16_t short_folds[0x800];

__attribute__((constructor)) static void fill_short_folds(void) {
    for (uint32_t code_point = 0; code_point < COUNT(short_folds); code_point++)
        short_folds[code_point] = (uint16_t)look_up_fold(code_point);
}

uint32_t words_fold_character(uint32_t code_point) {
    return code_point < COUNT(short_folds) ? short_folds[code_point] : look_up_fold(code_point);
}

/* No script past this has case. */
#define CASED_END 0x20000

/* The few dozen characters that are neither what they fold to nor the upper case of that, such as the Kelvin sign. */
static struct { uint32_t code_point, folded; } odd_cases[256];
static size_t odd_case_count;

static void find_odd_cases(void) {
    for (uint32_t code_point = 0; code_point < CASED_END; code_point++) {
        uint32_t folded = words_fold_character(code_point);
        if (code_point == folded || code_point == upper_case(folded)) continue;
        assert(odd_case_count < COUNT(odd_cases));
        odd_cases[odd_case_count].code_point = code_point;
        odd_cases[odd_case_count++].folded = folded;
    }
}

size_t words_list_cases(uint32_t code_point, uint32_t cases[static WORDS_CASES_MAX]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_odd_cases);
    uint32_t folded = words_fold_character(code_point);
    size_t count = 0;
    cases[count++] = folded;
    if (upper_case(folded) != folded) cases[count++] = upper_case(folded);
    for (size_t i = 0; i < odd_case_count; i++) {
        if (odd_cases[i].folded != folded) continue;
        assert(count < WORDS_CASES_MAX);
        cases[count++] = odd_cases[i].code_point;
    }
    return count;
}
