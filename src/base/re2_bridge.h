/* re2_bridge.h: the few calls of RE2, which is C++, that regex.c makes. Nothing else includes this. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* C++ cannot include slice.h. */
typedef struct {
    const char *ptr;
    size_t len;
} re2_text;

typedef struct re2_program re2_program;

/* Returns NULL without memory. The program's automata stay within `memory_bytes`. Check it with re2_mistake. */
re2_program *re2_compile(re2_text pattern, size_t memory_bytes);
void re2_free(re2_program *p);

/* Returns NULL if the pattern is right. Otherwise it says what is wrong, and gives the part of the pattern that is. */
const char *re2_mistake(const re2_program *p, re2_text *part);

size_t re2_instruction_count(const re2_program *p);
size_t re2_group_count(const re2_program *p);
re2_text re2_group_name(const re2_program *p, size_t group);

/* RE2 runs a DFA, which it builds as it goes in a cache. If that overflows too often, it starts over with an NFA. */
typedef enum {
    RE2_ANY_WAY,
    RE2_UNLESS_NFA, /* Give up rather than start over. */
    RE2_ONLY_DFA,   /* Go on however often the cache overflows. This finds no groups, and takes `memory_bytes` again. */
} re2_method;

typedef struct {
    re2_text text;
    char *erasable; /* It is NULL, or else `text.ptr`, and the text may then be overwritten to stop the match sooner. */
    size_t start, end; /* The part of the text to search. The rest is context, for ^, $ and \b. */
    bool is_whole;     /* The match must cover that part. */
    re2_method method;
    re2_text *groups; /* The first is the whole match. */
    size_t group_count;
    bool (*may_go_on)(
        void *context); /* It is asked each time that the cache overflows, and often for an erasable text. */
    void *context;
} re2_request;

typedef enum { RE2_NO_MATCH, RE2_MATCH, RE2_GAVE_UP, RE2_STOPPED, RE2_NO_MEMORY } re2_outcome;

re2_outcome re2_match(re2_program *p, const re2_request *request);

#ifdef __cplusplus
}
#endif
