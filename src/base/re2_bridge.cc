/* RE2 has no way to stop a match. But it calls a hook whenever its DFA's cache overflows, and another before it falls
 * back to its NFA. Both run where it holds nothing that unwinding would not release, so they stop it by throwing.
 *
 * A large pattern can take seconds to fill the cache once. Meanwhile all that RE2 calls is `operator new`, once for
 * each transition that it works out, so the linker sends those calls here. It is not safe to throw from every one of
 * them. Instead the text is overwritten with a byte that matches nothing, and the DFA then runs to its end at full
 * speed. */
#include "base/re2_bridge.h"

#include <cstring>
#include <memory>
#include <new>
#include <re2/re2.h>
#include <re2/set.h>
#include <vector>

struct re2_program {
    RE2 compiled;
    std::vector<re2::StringPiece> groups;
    /* The pattern as a set of one, since the DFA of a set never gives up. It is made when it is first needed. */
    std::unique_ptr<RE2::Set> as_set;
    RE2::Anchor set_anchor = RE2::UNANCHORED;
};

namespace {

struct interruption {
    re2_outcome outcome;
};

constexpr int NEVER_IN_UTF8 = 0xFF;

thread_local const re2_request *running;
thread_local char *erasable; /* The running request's text, until that is erased. */

void on_cache_overflow(const re2::hooks::DFAStateCacheReset &) {
    if (running && !running->may_go_on(running->context)) throw interruption{RE2_STOPPED};
}

void on_dfa_failure(const re2::hooks::DFASearchFailure &) {
    if (!running) return;
    if (!running->may_go_on(running->context)) throw interruption{RE2_STOPPED};
    if (running->method != RE2_ANY_WAY) throw interruption{RE2_GAVE_UP};
}

re2_outcome match_as_set(re2_program *p, re2::StringPiece text, RE2::Anchor anchor) {
    if (!p->as_set || p->set_anchor != anchor) {
        p->as_set.reset();
        auto set = std::make_unique<RE2::Set>(p->compiled.options(), anchor);
        if (set->Add(p->compiled.pattern(), nullptr) < 0 || !set->Compile()) return RE2_GAVE_UP;
        p->as_set = std::move(set);
        p->set_anchor = anchor;
    }
    return p->as_set->Match(text, nullptr) ? RE2_MATCH : RE2_NO_MATCH;
}

re2_outcome match(re2_program *p, const re2_request &request) {
    re2::StringPiece text(request.text.ptr, request.text.len);
    RE2::Anchor anchor = request.is_whole ? RE2::ANCHOR_BOTH : RE2::UNANCHORED;
    if (request.method == RE2_ONLY_DFA) return match_as_set(p, text, anchor);
    int count = static_cast<int>(request.group_count);
    if (!p->compiled.Match(text, request.start, request.end, anchor, p->groups.data(), count)) return RE2_NO_MATCH;
    for (size_t i = 0; i < request.group_count; i++) request.groups[i] = {p->groups[i].data(), p->groups[i].size()};
    return RE2_MATCH;
}

} // namespace

void *real_operator_new(size_t size) __asm__("__real__Znwm");
void *watched_operator_new(size_t size) __asm__("__wrap__Znwm");

__attribute__((used)) void *watched_operator_new(size_t size) {
    if (erasable && !running->may_go_on(running->context)) {
        std::memset(erasable, NEVER_IN_UTF8, running->text.len);
        erasable = nullptr;
    }
    return real_operator_new(size);
}

re2_program *re2_compile(re2_text pattern, size_t memory_bytes) {
    re2::hooks::SetDFAStateCacheResetHook(on_cache_overflow);
    re2::hooks::SetDFASearchFailureHook(on_dfa_failure);
    RE2::Options options(RE2::Quiet);
    options.set_max_mem(static_cast<int64_t>(memory_bytes));
    try {
        std::unique_ptr<re2_program> p(new re2_program{RE2(re2::StringPiece(pattern.ptr, pattern.len), options)});
        if (p->compiled.ok()) {
            p->groups.resize(re2_group_count(p.get()) + 1);
            p->compiled.CapturingGroupNames(); /* The first call allocates. */
        }
        return p.release();
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
}

void re2_free(re2_program *p) { delete p; }

const char *re2_mistake(const re2_program *p, re2_text *part) {
    *part = {p->compiled.error_arg().data(), p->compiled.error_arg().size()};
    switch (p->compiled.error_code()) {
    case RE2::NoError: return nullptr;
    case RE2::ErrorBadEscape: return "there is no such escape, and there are no backreferences";
    case RE2::ErrorBadCharClass:
    case RE2::ErrorBadCharRange: return "this is no class or range of characters";
    case RE2::ErrorMissingBracket: return "a [ is never closed";
    case RE2::ErrorMissingParen: return "a ( is never closed";
    case RE2::ErrorUnexpectedParen: return "a ) was never opened";
    case RE2::ErrorTrailingBackslash: return "it ends with a backslash";
    case RE2::ErrorRepeatArgument: return "there is nothing to repeat; write .* for any text";
    case RE2::ErrorRepeatSize: return "a count must rise, and be at most 1000 with those around it";
    case RE2::ErrorRepeatOp: return "a repetition cannot be repeated";
    case RE2::ErrorBadPerlOp: return "there is no such flag or kind of group, and there is no lookaround";
    case RE2::ErrorBadUTF8: return "it is not valid UTF-8";
    case RE2::ErrorBadNamedCapture: return "a group's name must be letters, digits and underscores";
    case RE2::ErrorPatternTooLarge: return "it is too large; repeat less";
    default: return "it cannot be compiled";
    }
}

size_t re2_instruction_count(const re2_program *p) { return static_cast<size_t>(p->compiled.ProgramSize()); }
size_t re2_group_count(const re2_program *p) { return static_cast<size_t>(p->compiled.NumberOfCapturingGroups()); }

re2_text re2_group_name(const re2_program *p, size_t group) {
    const auto &names = p->compiled.CapturingGroupNames();
    auto found = names.find(static_cast<int>(group));
    if (found == names.end()) return {"", 0};
    return {found->second.data(), found->second.size()};
}

re2_outcome re2_match(re2_program *p, const re2_request *request) {
    re2_outcome outcome;
    running = request;
    erasable = request->erasable;
    try {
        outcome = match(p, *request);
    } catch (const interruption &stopped) {
        outcome = stopped.outcome;
    } catch (const std::bad_alloc &) {
        outcome = RE2_NO_MEMORY;
    }
    if (erasable != request->erasable) outcome = RE2_STOPPED;
    running = nullptr;
    erasable = nullptr;
    return outcome;
}
