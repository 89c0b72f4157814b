#include "model/severity.h"

#include "base/packed.h"
#include "model/record.h"

/* The first spellings are OTLP's own names, which may be followed by a number. */
#define OTLP_NAMES 6

static const struct {
    slice name;
    uint8_t severity;
} spellings[] = {
    {SLICE_INIT("info"), 9},      {SLICE_INIT("warn"), 13},       {SLICE_INIT("error"), 17},
    {SLICE_INIT("debug"), 5},     {SLICE_INIT("trace"), 1},       {SLICE_INIT("fatal"), 21},
    {SLICE_INIT("warning"), 13},  {SLICE_INIT("information"), 9}, {SLICE_INIT("informational"), 9},
    {SLICE_INIT("notice"), 10},   {SLICE_INIT("err"), 17},        {SLICE_INIT("severe"), 17},
    {SLICE_INIT("critical"), 21}, {SLICE_INIT("crit"), 21},       {SLICE_INIT("alert"), 21},
    {SLICE_INIT("emerg"), 21},    {SLICE_INIT("emergency"), 21},  {SLICE_INIT("panic"), 21},
    {SLICE_INIT("dpanic"), 18},   {SLICE_INIT("verbose"), 1},     {SLICE_INIT("finest"), 1},
    {SLICE_INIT("finer"), 5},     {SLICE_INIT("fine"), 6},        {SLICE_INIT("config"), 7},
    {SLICE_INIT("trc"), 1},       {SLICE_INIT("dbg"), 5},         {SLICE_INIT("inf"), 9},
    {SLICE_INIT("wrn"), 13},      {SLICE_INIT("ftl"), 21},        {SLICE_INIT("t"), 1},
    {SLICE_INIT("d"), 5},         {SLICE_INIT("i"), 9},           {SLICE_INIT("w"), 13},
    {SLICE_INIT("e"), 17},        {SLICE_INIT("f"), 21},          {SLICE_INIT("silly"), 1},
    {SLICE_INIT("vrb"), 1},       {SLICE_INIT("trce"), 1},        {SLICE_INIT("trac"), 1},
    {SLICE_INIT("dbug"), 5},      {SLICE_INIT("debu"), 5},        {SLICE_INIT("http"), 8},
    {SLICE_INIT("log"), 9},       {SLICE_INIT("success"), 10},    {SLICE_INIT("note"), 10},
    {SLICE_INIT("erro"), 17},     {SLICE_INIT("exception"), 17},  {SLICE_INIT("fail"), 17},
    {SLICE_INIT("fata"), 21},
};

/* Each entry has a bit for each spelling: in the first table for those that start with a letter, by its place in the
 * alphabet, and in the second for those of a length. */
static uint64_t starting_with[32], of_length[16];
_Static_assert(COUNT(spellings) < 64, "each spelling has a bit");

__attribute__((constructor)) static void index_spellings(void) {
    for (size_t i = 0; i < COUNT(spellings); i++) {
        starting_with[(uint8_t)spellings[i].name.ptr[0] % COUNT(starting_with)] |= UINT64_C(1) << i;
        of_length[spellings[i].name.len % COUNT(of_length)] |= UINT64_C(1) << i;
    }
}

static packed_text in_lower_case(slice letters) {
    const uint64_t case_bits = UINT64_C(0x2020202020202020);
    packed_text p = packed_of(letters);
    return (packed_text){p.head | case_bits, p.tail | case_bits};
}

static inline uint8_t find_spelling(slice name, size_t among_first) {
    if (name.len == 0 || name.len >= COUNT(of_length)) return 0;
    uint64_t fitting = starting_with[(uint8_t)name.ptr[0] % COUNT(starting_with)] & of_length[name.len];
    for (fitting &= (UINT64_C(1) << among_first) - 1; fitting; fitting &= fitting - 1) {
        int i = __builtin_ctzll(fitting);
        if (packed_equal(in_lower_case(name), in_lower_case((slice){spellings[i].name.ptr, name.len})))
            return spellings[i].severity;
    }
    return 0;
}

/* OTLP counts INFO2 to INFO4 above INFO. Go's slog has ERROR+4 and INFO-2, in steps of the same size. */
static uint8_t severity_of_numbered(slice text) {
    size_t length = 0;
    while (length < text.len && text.ptr[length] > '9') length++;
    int base = find_spelling(slice_head(text, length), OTLP_NAMES);
    slice suffix = slice_tail(text, length);
    if (base == 0) return 0;
    if (suffix.len == 1)
        return suffix.ptr[0] >= '2' && suffix.ptr[0] <= '4' ? (uint8_t)(base + suffix.ptr[0] - '1') : 0;

    uint64_t steps;
    bool is_above = suffix.ptr[0] == '+';
    if ((!is_above && suffix.ptr[0] != '-') || suffix.len > 3 || !text_to_u64(slice_tail(suffix, 1), &steps)) return 0;
    int severity = is_above ? base + (int)steps : base - (int)steps;
    return (uint8_t)CLAMP(severity, 1, SEVERITY_MAX);
}

uint8_t severity_of_name(slice text) {
    text = slice_trim(text);
    if (text.len == 0) return 0;
    return ascii_is_digit(text.ptr[text.len - 1]) ? severity_of_numbered(text) : find_spelling(text, COUNT(spellings));
}
