/* How a match keeps to a deadline. RE2's DFA takes a few nanoseconds a byte while its cache lasts, and can be stopped
 * whenever that overflows. Its NFA, which also finds the groups, cannot be stopped, and may take a step for each
 * instruction on each byte. So the NFA gets only texts that REGEX_STEPS_MAX allows, and the DFA does the others.
 *
 * To fill the cache once takes a small pattern some milliseconds. A large one may take seconds, so it is matched
 * against a copy of the text, which lets it be stopped at any time (re2_bridge.cc). */
#include "base/regex.h"

#include "base/buffer.h"
#include "base/re2_bridge.h"
#include "base/utf8.h"

/* The DFA needs room for some dozens of states, each of which may list every instruction. */
#define MEMORY_MIN_BYTES MIB
#define MEMORY_PER_INSTRUCTION_BYTES 512
/* RE2 refuses a larger count. */
#define COPIES_MAX 1000
/* At the start and the end of a group, the NFA copies the places of all groups. */
#define STEPS_PER_GROUP 4
#define STEPS_BETWEEN_CHECKS (REGEX_STEPS_MAX / 16)

struct regex {
    re2_program *program;
    size_t instructions, nfa_steps_per_byte;
    account *account;
    size_t memory_bytes; /* What RE2 may use for the program. */
    size_t charged_bytes;
    bool has_second_dfa; /* The memory of RE2_ONLY_DFA has been charged. */
    const cancel *cancel;
    size_t steps; /* How many there may have been since `cancel` was last checked. */
    bool failed;
    error failure;
    re2_text groups[REGEX_GROUPS_MAX + 1];
};

static re2_text to_re2(slice text) { return (re2_text){text.ptr ? text.ptr : "", text.len}; }
static slice from_re2(re2_text text) { return (slice){text.ptr, text.len}; }

/* ---- Compiling ---- */

/* Says what is wrong with a part of the pattern, and where that is if there is no doubt. */
static bool explain(slice pattern, slice part, const char *mistake, error *err) {
    size_t offset = slice_find(pattern, 0, part);
    if (part.len == 0 || offset == SLICE_NOT_FOUND || !utf8_valid(part))
        return error_fail(err, ERR_INVALID, "the regular expression is wrong: %s", mistake);
    slice shown = utf8_truncate(part, 64);
    if (part.len == pattern.len || slice_find(pattern, offset + 1, part) != SLICE_NOT_FOUND)
        return error_fail(err, ERR_INVALID, "the regular expression is wrong in '%.*s': %s", SLICE_ARGS(shown),
                          mistake);
    size_t position = 1;
    for (slice before = slice_head(pattern, offset); before.len; position++) utf8_next(&before);
    return error_fail(err, ERR_INVALID, "the regular expression is wrong at its character %zu, in '%.*s': %s", position,
                      SLICE_ARGS(shown), mistake);
}

/* Returns the length of the first token of a pattern: an escape, a quotation, a class in brackets, or else one byte. */
static size_t token_length(slice rest) {
    if (slice_starts_with(rest, SLICE("\\Q"))) {
        size_t end = slice_find(rest, 2, SLICE("\\E"));
        return end == SLICE_NOT_FOUND ? rest.len : end + 2;
    }
    if (slice_starts_with(rest, SLICE("\\x{"))) return strlen("\\x{");
    if (rest.ptr[0] == '\\') return MIN(rest.len, 2);
    if (rest.ptr[0] != '[') return 1;
    size_t first = slice_starts_with(rest, SLICE("[^")) ? 2 : 1, at = first;
    while (at < rest.len && (at == first || rest.ptr[at] != ']')) {
        bool may_be_named = slice_starts_with(slice_tail(rest, at), SLICE("[:"));
        size_t name_end = may_be_named ? slice_find(rest, at + 2, SLICE(":]")) : SLICE_NOT_FOUND;
        if (name_end != SLICE_NOT_FOUND) {
            at = name_end + 2;
        } else {
            at += rest.ptr[at] == '\\' ? 2 : 1;
        }
    }
    return MIN(at + 1, rest.len);
}

/* Makes every release of RE2 read a pattern as Go does. Older ones lack (?<name>...), and all have \C, which would cut
 * a character in two. */
static bool respell(slice pattern, buffer *out, error *err) {
    for (slice rest = pattern; rest.len;) {
        if (slice_starts_with(rest, SLICE("\\C")))
            return explain(pattern, SLICE("\\C"), "there is no such escape", err);
        bool is_name =
            rest.len > 3 && slice_starts_with(rest, SLICE("(?<")) && rest.ptr[3] != '=' && rest.ptr[3] != '!';
        size_t length = is_name ? strlen("(?<") : token_length(rest);
        buffer_append(out, is_name ? SLICE("(?P<") : slice_head(rest, length));
        rest = slice_tail(rest, length);
    }
    return buffer_ok(out, err);
}

/* Returns the larger number of a count such as {2,5} at the start of the text, or else 0. */
static size_t copies_at(slice text) {
    size_t copies = 0;
    if (text.ptr[0] != '{') return 0;
    for (size_t at = 1, number = 0; at < text.len && (ascii_is_digit(text.ptr[at]) || text.ptr[at] == ','); at++) {
        number = text.ptr[at] == ',' ? 0 : MIN(number * 10 + (size_t)(text.ptr[at] - '0'), COPIES_MAX);
        copies = MAX(copies, number);
    }
    return copies;
}

/* RE2 expands counts and classes before it minds its memory, and a pattern full of them would take it 100MB. */
static bool check_expansion(slice pattern, error *err) {
    size_t copies = 0, classes = 0;
    for (slice rest = pattern; rest.len; rest = slice_tail(rest, token_length(rest))) copies += copies_at(rest);
    for (size_t at = 0; at + 1 < pattern.len; at++) {
        if (pattern.ptr[at] == '\\') classes += ascii_lower(pattern.ptr[++at]) == 'p';
    }
    if (copies > REGEX_INSTRUCTIONS_MAX) {
        return error_fail(err, ERR_INVALID, "the regular expression is too large: its counts add up to more than %d",
                          REGEX_INSTRUCTIONS_MAX);
    }
    if (classes > REGEX_UNICODE_CLASSES_MAX) {
        return error_fail(err, ERR_INVALID, "the regular expression has more than %d classes such as \\pL",
                          REGEX_UNICODE_CLASSES_MAX);
    }
    return true;
}

static bool charge(regex *r, size_t bytes, error *err) {
    if (!account_charge(r->account, bytes)) return account_fail(r->account, err);
    r->charged_bytes += bytes;
    return true;
}

static bool compile_within(regex *r, slice respelt, size_t memory_bytes, error *err) {
    if (!charge(r, memory_bytes - r->memory_bytes, err)) return false;
    r->memory_bytes = memory_bytes;
    re2_free(r->program);
    r->program = re2_compile(to_re2(respelt), memory_bytes);
    if (!r->program) return error_no_memory(err);
    return true;
}

static bool check_groups(const regex *r, slice pattern, error *err) {
    size_t count = regex_group_count(r);
    if (count > REGEX_GROUPS_MAX) {
        return error_fail(err, ERR_INVALID,
                          "the regular expression has more than %d groups; write (?:...) for those that need no number",
                          REGEX_GROUPS_MAX);
    }
    for (size_t group = 1; group <= count; group++) {
        slice name = regex_group_name(r, group);
        for (size_t earlier = 1; name.len && earlier < group; earlier++) {
            if (slice_equal(name, regex_group_name(r, earlier)))
                return explain(pattern, name, "two groups have this name", err);
        }
    }
    return true;
}

static bool compile(regex *r, slice pattern, slice respelt, error *err) {
    if (!compile_within(r, respelt, MEMORY_MIN_BYTES, err)) return false;
    re2_text part;
    const char *mistake = re2_mistake(r->program, &part);
    if (mistake) return explain(pattern, from_re2(part), mistake, err);
    r->instructions = re2_instruction_count(r->program);
    if (r->instructions > REGEX_INSTRUCTIONS_MAX) {
        return error_fail(err, ERR_INVALID,
                          "the regular expression is too large: it takes %zu instructions, of at most %d; repeat less",
                          r->instructions, REGEX_INSTRUCTIONS_MAX);
    }
    r->nfa_steps_per_byte = r->instructions + STEPS_PER_GROUP * regex_group_count(r);
    size_t needed_bytes = r->instructions * MEMORY_PER_INSTRUCTION_BYTES;
    if (needed_bytes > r->memory_bytes && !compile_within(r, respelt, needed_bytes, err)) return false;
    return check_groups(r, pattern, err);
}

bool regex_compile(slice pattern, account *memory, const cancel *stop, regex **out, error *err) {
    *out = NULL;
    if (pattern.len > REGEX_PATTERN_MAX_BYTES)
        return error_fail(err, ERR_INVALID, "the regular expression is longer than %d bytes", REGEX_PATTERN_MAX_BYTES);
    if (!utf8_valid(pattern)) return error_fail(err, ERR_INVALID, "the regular expression is not valid UTF-8");
    if (!check_expansion(pattern, err)) return false;
    regex *r = account_realloc(memory, NULL, 0, sizeof *r);
    if (!r) return account_fail(memory, err);
    *r = (regex){.account = memory, .cancel = stop};
    buffer respelt = {.account = memory};
    bool ok = respell(pattern, &respelt, err) && compile(r, pattern, buffer_slice(&respelt), err);
    buffer_free(&respelt);
    if (!ok) {
        regex_free(r);
        return false;
    }
    *out = r;
    return true;
}

void regex_free(regex *r) {
    if (!r) return;
    re2_free(r->program);
    account_refund(r->account, r->charged_bytes);
    account_free(r->account, r, sizeof *r);
}

bool regex_ok(const regex *r, error *err) {
    if (r->failed) *err = r->failure;
    return !r->failed;
}

size_t regex_group_count(const regex *r) { return re2_group_count(r->program); }
slice regex_group_name(const regex *r, size_t group) { return from_re2(re2_group_name(r->program, group)); }

/* ---- Matching ---- */

static bool may_go_on(void *context) {
    regex *r = context;
    r->steps = 0;
    if (!r->failed && r->cancel) r->failed = !cancel_check(r->cancel, &r->failure);
    return !r->failed;
}

static bool suits_nfa(const regex *r, size_t bytes) { return bytes * r->nfa_steps_per_byte <= REGEX_STEPS_MAX; }

static re2_request request_for(regex *r, slice text, bool is_whole, size_t group_count) {
    return (re2_request){.text = to_re2(text),
                         .start = 0,
                         .end = text.len,
                         .is_whole = is_whole,
                         .method = suits_nfa(r, text.len) ? RE2_ANY_WAY : RE2_UNLESS_NFA,
                         .groups = r->groups,
                         .group_count = group_count,
                         .may_go_on = may_go_on,
                         .context = r};
}

static re2_outcome match_in_copy(regex *r, re2_request request) {
    const char *original = request.text.ptr;
    char *copy = account_realloc(r->account, NULL, 0, request.text.len);
    if (!copy) {
        r->failed = !account_fail(r->account, &r->failure);
        return RE2_STOPPED;
    }
    request.text.ptr = request.erasable = memcpy(copy, original, request.text.len);
    re2_outcome outcome = re2_match(r->program, &request);
    for (size_t i = 0; outcome == RE2_MATCH && i < request.group_count; i++) {
        if (request.groups[i].ptr) request.groups[i].ptr = original + (request.groups[i].ptr - copy);
    }
    account_free(r->account, copy, request.text.len);
    return outcome;
}

static re2_outcome run(regex *r, const re2_request *request) {
    size_t steps = (request->end - request->start + 1) * r->instructions;
    r->steps += steps;
    if (r->failed || (r->steps >= STEPS_BETWEEN_CHECKS && !may_go_on(r))) return RE2_STOPPED;
    /* Each transition in the cache takes a pointer, and at most a step for each instruction. */
    size_t steps_to_fill = r->memory_bytes / sizeof(void *) * r->instructions;
    bool may_stall = steps_to_fill > REGEX_STEPS_MAX && steps > REGEX_STEPS_MAX / 4;
    re2_outcome outcome = may_stall ? match_in_copy(r, *request) : re2_match(r->program, request);
    if (outcome == RE2_NO_MEMORY) r->failed = !error_no_memory(&r->failure);
    return outcome;
}

static bool refuse_as_costly(regex *r, size_t bytes) {
    r->failed = true;
    return error_fail(&r->failure, ERR_LIMIT,
                      "the regular expression is too costly for a text of %zu bytes; make it repeat less, or match "
                      "at most %zu bytes",
                      bytes, REGEX_STEPS_MAX / r->nfa_steps_per_byte);
}

/* Decides a long text on which RE2 gave up. */
static bool match_slowly(regex *r, slice text, bool is_whole) {
    if (!r->has_second_dfa && !charge(r, r->memory_bytes, &r->failure)) {
        r->failed = true;
        return false;
    }
    r->has_second_dfa = true;
    re2_request request = request_for(r, text, is_whole, 0);
    request.method = RE2_ONLY_DFA;
    re2_outcome outcome = run(r, &request);
    return outcome == RE2_GAVE_UP ? refuse_as_costly(r, text.len) : outcome == RE2_MATCH;
}

static bool match(regex *r, slice text, bool is_whole) {
    re2_request request = request_for(r, text, is_whole, 0);
    re2_outcome outcome = run(r, &request);
    return outcome == RE2_GAVE_UP ? match_slowly(r, text, is_whole) : outcome == RE2_MATCH;
}

bool regex_search(regex *r, slice text) { return match(r, text, false); }
bool regex_matches_whole(regex *r, slice text) { return match(r, text, true); }

/* Narrows a request for the groups in a long text to the match, which the DFA finds. Returns false if there is none. */
static bool narrow_to_match(regex *r, slice text, re2_request *request) {
    re2_request for_place = request_for(r, text, false, 1);
    re2_outcome outcome = run(r, &for_place);
    if (outcome == RE2_GAVE_UP && match_slowly(r, text, false)) return refuse_as_costly(r, text.len);
    if (outcome != RE2_MATCH) return false;
    re2_text found = r->groups[0];
    if (!suits_nfa(r, found.len)) return refuse_as_costly(r, found.len);
    request->start = (size_t)(found.ptr - text.ptr);
    request->end = request->start + found.len;
    request->is_whole = true;
    request->method = RE2_ANY_WAY;
    return true;
}

bool regex_capture(regex *r, slice text, slice *groups) {
    re2_request request = request_for(r, text, false, regex_group_count(r) + 1);
    if (request.method != RE2_ANY_WAY && !narrow_to_match(r, text, &request)) return false;
    if (run(r, &request) != RE2_MATCH) return false;
    for (size_t i = 0; i < request.group_count; i++) groups[i] = from_re2(r->groups[i]);
    return true;
}
