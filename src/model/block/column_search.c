/* The texts are searched a stretch at a time, for one needle after another, so that they are read from memory once.
 * Texts that do not lie together, or of which few are wanted, are first copied together. */
#include "model/block/column_search.h"

#include "model/prefilter/escaped_needle.h"

_Static_assert(COLUMN_PADDING >= NEEDLE_PADDING, "a search stays inside a column's padding");

/* Fewer entries than this are not worth preparing a search for. */
#define SEARCHED_ENTRIES_MIN 32
/* To copy a text costs about as much as to search this many. */
#define COPY_COST 3
#define COPIED_BYTES_MAX (128 * KIB)
#define COPIED_ENTRIES_MAX ((size_t)4096)
/* Which of a prefilter's sets is rarest is judged by so many pieces of the texts. */
#define TRIALS 8
#define TRIAL_BYTES KIB
/* A set that is found this often in each entry costs more than it saves. */
#define FINDS_PER_ENTRY_MAX 4
#define BYTES_BETWEEN_CHECKS (128 * KIB)

/* What it means to find a needle. */
typedef enum { FOUND_SOUGHT, FOUND_DETOUR, FOUND_ESCAPE } finding;

typedef struct {
    needle_search search;
    finding meaning;
} search_pass;

typedef struct {
    const prefilter *prefilter;
    const cancel *cancel;
    size_t pass_count;
    search_pass passes[3 * NEEDLE_SET_MAX]; /* The first is for a needle of the chosen set. */
    uint16_t found[NEEDLE_STRETCH_BYTES + 1];
} searcher;

static slice bytes_of(const value_column *texts) { return (slice){texts->bytes, texts->ends[texts->entry_count - 1]}; }

/* ---- Planning ---- */

/* Estimates how often the set's needles are in the text. */
static size_t estimate_finds(searcher *s, const needle_set *set, slice text) {
    size_t stride = MAX(text.len / TRIALS, TRIAL_BYTES), finds = 0;
    for (size_t i = 0; i < set->count; i++) {
        needle_search search;
        needle_search_init(&search, &set->items[i], text);
        for (size_t from = 0; from < text.len; from += stride)
            finds += needle_find(&search, text, from, TRIAL_BYTES, s->found);
    }
    return finds * stride / TRIAL_BYTES;
}

static void add_passes(searcher *s, const needle_set *set, finding meaning, slice text) {
    for (size_t i = 0; i < set->count; i++) {
        search_pass *pass = &s->passes[s->pass_count++];
        pass->meaning = meaning;
        needle_search_init(&pass->search, &set->items[i], text);
    }
}

/* Chooses the rarest set. Returns false if even that is too common. */
static bool plan_passes(searcher *s, const value_column *texts) {
    const prefilter *p = s->prefilter;
    slice text = bytes_of(texts);
    const needle_set *rarest = NULL;
    size_t fewest = FINDS_PER_ENTRY_MAX * texts->entry_count;
    for (size_t i = 0; i < p->set_count && fewest > 0; i++) {
        size_t finds = estimate_finds(s, &p->sets[i], text);
        if (finds >= fewest) continue;
        rarest = &p->sets[i];
        fewest = finds;
    }
    if (!rarest) return false;
    s->pass_count = 0;
    add_passes(s, rarest, FOUND_SOUGHT, text);
    add_passes(s, &p->detours, FOUND_DETOUR, text);
    if (!p->sees_through_escapes) return true;
    needle_set marks = {0};
    escaped_needle_list_marks(&rarest->items[0], &marks);
    add_passes(s, &marks, FOUND_ESCAPE, text);
    return true;
}

/* ---- Searching texts that lie together ---- */

/* Returns the code of the entry that has this byte, which is `code` or a later one. */
static inline size_t entry_at(const value_column *texts, size_t code, uint32_t offset) {
    enum { AT_ONCE = 8 };
    if (texts->ends[code] > offset) return code;
    /* How far the next find is cannot be predicted, so this counts the entries before it and does not branch. */
    for (size_t passed = AT_ONCE; passed == AT_ONCE && code + AT_ONCE <= texts->entry_count; code += passed) {
        passed = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < AT_ONCE; i++) passed += texts->ends[code + i] <= offset;
    }
    while (texts->ends[code] <= offset) code++;
    return code;
}

static inline bool is_ascii_separator(char c) { return (uint8_t)c < 0x80 && !ascii_is_alphanumeric(c); }

/* What a find of whole words says, from the bytes around it. An escape may hide in the letters before it, as in
 * "try\ntimeout", but none starts with the letters after it. */
static inline verdict judge_words(slice text, size_t start, size_t end) {
    if (end < text.len && !is_ascii_separator(text.ptr[end])) {
        bool is_cut = ascii_is_alphanumeric(text.ptr[end]) && ascii_is_alphanumeric(text.ptr[end - 1]);
        return is_cut ? VERDICT_NO : VERDICT_MAYBE;
    }
    return start == 0 || is_ascii_separator(text.ptr[start - 1]) ? VERDICT_YES : VERDICT_MAYBE;
}

static inline verdict judge(const searcher *s, const search_pass *pass, slice text, size_t at) {
    size_t end = at + pass->search.sought.length;
    if (end > text.len) return VERDICT_NO; /* It runs on into the next entry. */
    const needle *sought = &s->passes[0].search.sought;
    switch (pass->meaning) {
    case FOUND_DETOUR:
        if (!s->prefilter->sees_through_escapes) return VERDICT_MAYBE;
        return escaped_needle_may_take_detour(sought, text, at) ? VERDICT_MAYBE : VERDICT_NO;
    case FOUND_ESCAPE: return escaped_needle_may_be_at(sought, text, at) ? VERDICT_MAYBE : VERDICT_NO;
    case FOUND_SOUGHT: break;
    }
    switch (s->prefilter->proof) {
    case PROOF_NONE: return VERDICT_MAYBE;
    case PROOF_ANYWHERE: return VERDICT_YES;
    case PROOF_AT_START: return at == 0 ? VERDICT_YES : VERDICT_MAYBE;
    case PROOF_AT_END: return end == text.len ? VERDICT_YES : VERDICT_MAYBE;
    case PROOF_AS_WORDS: return judge_words(text, at, end);
    }
    UNREACHABLE();
}

/* Searches one stretch, which starts in the entry `code`. */
static void run_pass(searcher *s, const search_pass *pass, const value_column *texts, size_t from, size_t code,
                     uint8_t *verdicts) {
    slice all = bytes_of(texts);
    size_t count = needle_find(&pass->search, all, from, NEEDLE_STRETCH_BYTES, s->found);
    for (size_t i = 0; i < count; i++) {
        uint32_t offset = (uint32_t)(from + s->found[i]);
        code = entry_at(texts, code, offset);
        if (verdicts[code] == VERDICT_YES || (verdicts[code] == VERDICT_MAYBE && pass->meaning != FOUND_SOUGHT))
            continue;
        verdict found = judge(s, pass, column_text(texts, code), offset - texts->ends[code - 1]);
        if (found != VERDICT_NO) verdicts[code] = (uint8_t)found;
    }
}

static void run_passes(searcher *s, const value_column *texts, size_t from, size_t code, uint8_t *verdicts) {
    slice stretch = slice_head(slice_tail(bytes_of(texts), from), NEEDLE_STRETCH_BYTES);
    int lacked = -1;
    for (const search_pass *pass = s->passes; pass < s->passes + s->pass_count; pass++) {
        /* Detours and escapes start with one certain byte, which most stretches lack and the next pass may share. */
        int first = pass->search.sought.low[0];
        if (pass->meaning != FOUND_SOUGHT && (first == lacked || !memchr(stretch.ptr, first, stretch.len))) {
            lacked = first;
        } else {
            run_pass(s, pass, texts, from, code, verdicts);
        }
    }
}

static bool search_texts(searcher *s, const value_column *texts, uint8_t *verdicts, error *err) {
    if (texts->entry_count <= SEARCHED_ENTRIES_MIN || !plan_passes(s, texts)) return true;
    memset(verdicts + 1, VERDICT_NO, texts->entry_count - 1);
    size_t code = 1, size = bytes_of(texts).len;
    for (size_t from = 0; from < size; from += NEEDLE_STRETCH_BYTES) {
        if (from % BYTES_BETWEEN_CHECKS == 0 && s->cancel && !cancel_check(s->cancel, err)) return false;
        code = entry_at(texts, code, (uint32_t)from);
        run_passes(s, texts, from, code, verdicts);
    }
    return true;
}

/* ---- Copying texts together ---- */

typedef struct {
    size_t count;                       /* It counts CODE_ABSENT, as a column does. */
    uint16_t codes[COPIED_ENTRIES_MAX]; /* What each is in the column that it came from. */
    uint32_t ends[COPIED_ENTRIES_MAX];
    uint8_t verdicts[COPIED_ENTRIES_MAX];
    char bytes[COPIED_BYTES_MAX + COLUMN_PADDING];
} copied_texts;

static bool search_copies(searcher *s, copied_texts *copies, uint8_t *verdicts, error *err) {
    value_column texts = {
        .entry_count = copies->count, .layout = ENTRIES_TEXTS, .bytes = copies->bytes, .ends = copies->ends};
    memset(copies->bytes + bytes_of(&texts).len, 0, COLUMN_PADDING);
    memset(copies->verdicts, VERDICT_MAYBE, copies->count);
    if (!search_texts(s, &texts, copies->verdicts, err)) return false;
    for (size_t i = 1; i < copies->count; i++) verdicts[copies->codes[i]] = copies->verdicts[i];
    copies->count = 1;
    return true;
}

static bool copy_and_search(searcher *s, const value_column *c, row_selection rows, copied_texts *copies,
                            uint8_t *verdicts, error *err) {
    uint64_t seen[BLOCK_ROWS_MAX / 64 + 1] = {UINT64_C(1) << CODE_ABSENT};
    copies->count = 1;
    copies->ends[CODE_ABSENT] = 0;
    for (size_t i = 0; i < rows.count; i++) {
        uint16_t code = c->codes[rows.rows[i]];
        if (seen[code / 64] >> code % 64 & 1) continue;
        seen[code / 64] |= UINT64_C(1) << code % 64;
        value v = column_entry(c, code);
        if (v.type != VALUE_STRING || v.size > COPIED_BYTES_MAX / SEARCHED_ENTRIES_MIN) continue;
        bool is_full =
            copies->count == COPIED_ENTRIES_MAX || copies->ends[copies->count - 1] + v.size > COPIED_BYTES_MAX;
        if (is_full && !search_copies(s, copies, verdicts, err)) return false;
        uint32_t start = copies->ends[copies->count - 1];
        if (v.size) memcpy(copies->bytes + start, v.data, v.size);
        copies->codes[copies->count] = code;
        copies->ends[copies->count++] = start + v.size;
    }
    return search_copies(s, copies, verdicts, err);
}

bool column_search(const value_column *c, row_selection rows, const prefilter *p, const cancel *stop, arena *memory,
                   uint8_t *verdicts, error *err) {
    bool may_have_texts = c->layout == ENTRIES_TEXTS || c->layout == ENTRIES_VALUES;
    if (!may_have_texts || p->set_count == 0 || MIN(c->entry_count, rows.count) <= SEARCHED_ENTRIES_MIN) return true;

    searcher *s = arena_alloc(memory, sizeof *s);
    if (!s) return account_fail(memory->account, err);
    s->prefilter = p;
    s->cancel = stop;
    if (c->layout == ENTRIES_TEXTS && rows.count * COPY_COST >= c->entry_count)
        return search_texts(s, c, verdicts, err);
    copied_texts *copies = arena_alloc(memory, sizeof *copies);
    if (!copies) return account_fail(memory->account, err);
    return copy_and_search(s, c, rows, copies, verdicts, err);
}
