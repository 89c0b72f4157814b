#include "model/prefilter/prefilter.h"

#include "base/utf8.h"
#include "model/words.h"

/* A needle that tells less than one letter does is in nearly every text. */
#define TELLING_BITS_MIN 7
/* One that tells this much is rare, unless it is what the texts are about. */
#define TELLING_BITS_ENOUGH 64

/* ---- Sets ---- */

static bool set_has(const needle_set *set, const needle *n) {
    for (size_t i = 0; i < set->count; i++) {
        if (memcmp(&set->items[i], n, sizeof *n) == 0) return true;
    }
    return false;
}

bool needle_set_add(needle_set *set, const needle *n) {
    if (set_has(set, n)) return true;
    if (set->count == NEEDLE_SET_MAX) return false;
    set->items[set->count++] = *n;
    return true;
}

static int bits_to_count(size_t count) { return count > 1 ? 64 - __builtin_clzll(count - 1) : 0; }

/* Returns how many bits it would take random bytes to hit on a needle of the set. */
static int telling_bits(const needle_set *set) {
    int least = TELLING_BITS_ENOUGH;
    for (const needle *n = set->items; n < set->items + set->count; n++) {
        int bits = 0;
        for (size_t place = 0; place < n->length; place++)
            bits += 8 - MIN(bits_to_count(byte_class_size(needle_class(n, place))), 8);
        least = MIN(least, bits);
    }
    return least < TELLING_BITS_MIN ? 0 : least - bits_to_count(set->count);
}

static bool sets_equal(const needle_set *a, const needle_set *b) {
    return a->count == b->count && memcmp(a->items, b->items, a->count * sizeof *a->items) == 0;
}

void needle_sets_offer(needle_set *best, size_t *count, size_t most, const needle_set *offered) {
    int bits = telling_bits(offered);
    if (bits == 0 || offered->count == 0) return;
    size_t place = 0;
    for (; place < *count && telling_bits(&best[place]) >= bits; place++) {
        if (sets_equal(&best[place], offered)) return;
    }
    if (place == most) return;
    *count = MIN(*count + 1, most);
    memmove(&best[place + 1], &best[place], (*count - 1 - place) * sizeof *best);
    best[place] = *offered;
}

static bool takes_some(byte_class c, slice alphabet) {
    for (size_t i = 0; i < alphabet.len; i++) {
        if (byte_class_has(c, alphabet.ptr[i])) return true;
    }
    return false;
}

static bool set_allows_alphabet(const needle_set *set, slice alphabet) {
    for (const needle *n = set->items; n < set->items + set->count; n++) {
        size_t place = 0;
        while (place < n->length && takes_some(needle_class(n, place), alphabet)) place++;
        if (place == n->length) return true;
    }
    return false;
}

bool prefilter_allows_alphabet(const prefilter *p, slice alphabet) {
    for (size_t i = 0; i < p->set_count; i++) {
        if (!set_allows_alphabet(&p->sets[i], alphabet)) return false;
    }
    return true;
}

/* ---- Case ---- */

bool prefilter_spell_in_any_case(prefilter *p, uint32_t code_point, needle *out, bool *is_exact) {
    uint32_t cases[WORDS_CASES_MAX];
    size_t case_count = words_list_cases(code_point, cases);
    char bytes[UTF8_BYTES_MAX], at_place[UTF8_BYTES_MAX][WORDS_CASES_MAX];
    size_t length = utf8_spell(cases[0], bytes).len, count = 0;
    for (size_t i = 0; i < case_count; i++) {
        slice spelt = utf8_spell(cases[i], bytes);
        if (spelt.len != length) {
            needle detour = needle_of(spelt);
            if (!needle_set_add(&p->detours, &detour)) return false;
            continue;
        }
        for (size_t place = 0; place < length; place++) at_place[place][count] = spelt.ptr[place];
        count++;
    }
    *out = (needle){0};
    size_t taken = 1;
    for (size_t place = 0; place < length; place++) {
        byte_class c = byte_class_around((slice){at_place[place], count});
        needle_append(out, c);
        taken *= byte_class_size(c);
    }
    if (taken != count) *is_exact = false;
    return true;
}

/* ---- Searches ---- */

static void end_run(prefilter *p, needle *run) {
    needle_sets_offer(p->sets, &p->set_count, PREFILTER_SETS_MAX, &(needle_set){.count = 1, .items = {*run}});
    *run = (needle){0};
}

/* Escapes of these are too common to serve as detours, and a malformed byte counts as the last. */
static bool suits_needle(uint32_t code_point) {
    return code_point >= ' ' && code_point != '\\' && code_point != UTF8_REPLACEMENT;
}

/* Offers each run of the piece's characters as a set. Returns whether one needle takes just the spellings of it all. */
static bool add_piece(prefilter *p, slice piece) {
    needle run = {0};
    bool is_exact = true;
    while (piece.len) {
        uint32_t code_point = utf8_next(&piece);
        needle next;
        bool is_usable = suits_needle(code_point) && prefilter_spell_in_any_case(p, code_point, &next, &is_exact);
        if (!is_usable || run.length + next.length > NEEDLE_LENGTH_MAX) {
            end_run(p, &run);
            is_exact = false;
        }
        if (is_usable) needle_extend(&run, &next);
    }
    end_run(p, &run);
    return is_exact;
}

void prefilter_of_search(slice folded, sought_as how, prefilter *out) {
    *out = (prefilter){.sees_through_escapes = true};
    if (how == SOUGHT_AS_WORDS || how == SOUGHT_AS_SUBSTRING) {
        if (add_piece(out, folded)) out->proof = how == SOUGHT_AS_WORDS ? PROOF_AS_WORDS : PROOF_ANYWHERE;
        return;
    }
    bool is_open_at_start = how == SOUGHT_AS_PIECES || slice_starts_with(folded, SLICE("*"));
    bool is_open_at_end = how == SOUGHT_AS_PIECES || slice_ends_with(folded, SLICE("*"));
    bool is_exact = true;
    size_t piece_count = 0;
    for (slice piece; slice_next(&folded, '*', &piece); piece_count += piece.len > 0) is_exact &= add_piece(out, piece);
    if (!is_exact || piece_count != 1) return;
    assert(is_open_at_start || is_open_at_end); /* There is a star. */
    out->proof = !is_open_at_start ? PROOF_AT_START : is_open_at_end ? PROOF_ANYWHERE : PROOF_AT_END;
}
