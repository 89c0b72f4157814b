/* Decides by a segment's summary which of its groups match a filter, and whether they tell all that a scan's sink asks
 * of their rows. */
#include "model/block/key_column.h"
#include "model/filter/key.h"
#include "store/segment/read/reader_internal.h"

/* Stands for more than one key, or for the members of maps. */
static const summary_key several_keys = {.stored = STORED_IN_OVERFLOW};

static const summary_key *find_named_key(const summary *s, const filter_term *term) {
    const summary_key *current = summary_find_key(s, term->key);
    const summary_key *former = term->former_key.len ? summary_find_key(s, term->former_key) : NULL;
    if (current && former) return &several_keys;
    return current ? current : former;
}

/* Whether some attribute may be a map that holds the term's value. Maps are in the overflow column, but the summary
 * does not say where the values of an event's attributes are, nor any values once it has no rows. */
static bool may_have_map(const segment_reader *r, const filter_term *term) {
    const summary *s = &r->summary;
    bool sees_events = r->feed.scan->filter->subject == FILTER_EXCEPTIONS;
    for (size_t i = 0; i < s->key_count; i++) {
        const summary_key *key = &s->keys[i];
        bool only_scalars = key->stored && !(key->stored & STORED_IN_OVERFLOW) && !sees_events;
        if (!only_scalars && key_is_inside(term, key->key.name)) return true;
    }
    return s->more_keys && slice_contains(term->key, SLICE("."));
}

const summary_key *prune_find_key(const segment_reader *r, const filter_term *term) {
    if (!key_is_of_attribute(term)) return NULL;
    bool has_map = may_have_map(r, term);
    for (size_t i = 0; has_map && i < r->summary.source_count; i++) {
        if (key_reaches_maps(term, &r->summary.sources[i])) return &several_keys;
    }
    return find_named_key(&r->summary, term);
}

/* ---- One term or key, and one group ---- */

/* What the summary knows of the attribute that a term asks for. */
typedef struct {
    const summary_key *named;    /* The key that the term names, if any record has it. */
    summary_dimension dimension; /* The dimension of that key, if it is one. */
    bool may_be_in_map;
} term_facts;

/* Returns the facts of each term, or NULL. */
static term_facts *read_facts(segment_reader *r, const filter_term *const *terms, size_t count, error *err) {
    term_facts *facts = ARENA_ARRAY(&r->memory, term_facts, count);
    if (!facts) account_explain(r->memory.account, err);
    for (size_t i = 0; facts && i < count; i++) {
        if (!prune_find_key(r, terms[i])) continue;
        facts[i].named = find_named_key(&r->summary, terms[i]);
        facts[i].may_be_in_map = may_have_map(r, terms[i]);
        if (facts[i].named && !summary_read_dimension(&r->summary, &r->summary_file, facts[i].named, &r->memory,
                                                      &facts[i].dimension, err))
            return NULL;
    }
    return facts;
}

/* Returns whether all records of the group have the same value for the term as its group key has, once that is given
 * the attribute `*own`. That is NULL if it needs none. The names whose traits are in `folded` are not known. */
static bool group_decides(const segment_reader *r, size_t number, const filter_term *term, const term_facts *facts,
                          uint64_t folded, const attribute **own) {
    const summary_group *group = &r->summary.groups[number];
    uint8_t code = facts->dimension.codes ? facts->dimension.codes[number] : DIMENSION_UNKNOWN;
    *own = code == DIMENSION_UNKNOWN || code == DIMENSION_ABSENT ? NULL : &facts->dimension.values[code];
    if (!*own && facts->may_be_in_map && key_reaches_maps(term, group->group_key.source)) return false;
    if (code != DIMENSION_UNKNOWN) return true;
    group_unknowns unknown = {.has_key = facts->named,
                              .has_exceptions = r->segment->facts.exceptions,
                              .name_folded = group->traits & folded & TRAIT_NAME_FOLDED,
                              .entry_folded = group->traits & folded & TRAIT_ENTRY_FOLDED};
    return summary_group_decides(term, r->segment->signal, unknown);
}

/* ---- The filter ---- */

typedef struct {
    segment_reader *reader;
    const term_facts *facts; /* For each of the filter's terms. */
    size_t number;           /* The number of the group that is being evaluated. */
} group_question;

static verdict evaluate_term_on_group(void *context, const filter_term *term) {
    const group_question *q = context;
    const attribute *own;
    if (!group_decides(q->reader, q->number, term, &q->facts[term->index], UINT64_MAX, &own)) return VERDICT_MAYBE;
    record group_key = q->reader->summary.groups[q->number].group_key;
    group_key.attributes = &own;
    group_key.attribute_count = own != NULL;
    match_item item = {.source = group_key.source, .record = &group_key};
    return match_term(&q->reader->feed.matcher, term, &item) ? VERDICT_YES : VERDICT_NO;
}

/* Whether a group that only rows can decide makes it useless to look at the others. */
static bool is_all_or_nothing(const segment_reader *r) { return r->segment->facts.kind != SEGMENT_SUMMARY_ONLY; }

static bool evaluate_groups(segment_reader *r, span_role role, group_outcome *out, error *err) {
    const filter *f = r->feed.scan->filter;
    if (!segment_reader_open_groups(r, err)) return false;
    group_question q = {.reader = r, .facts = read_facts(r, f->terms, f->term_count, err)};
    if (!q.facts) return false;
    r->verdicts = ARENA_ARRAY(&r->memory, verdict, r->summary.group_count);
    if (!r->verdicts) return account_fail(r->memory.account, err);
    *out = (group_outcome){.none_match = true, .all_match = true};
    for (; q.number < r->summary.group_count && !(out->needs_rows && is_all_or_nothing(r)); q.number++) {
        if (role && span_role_of(&r->summary.groups[q.number].group_key) != role) continue;
        verdict found = filter_evaluate(f, evaluate_term_on_group, &q);
        r->verdicts[q.number] = found;
        out->none_match &= found == VERDICT_NO;
        out->all_match &= found == VERDICT_YES;
        out->needs_rows |= found == VERDICT_MAYBE;
    }
    return matcher_ok(&r->feed.matcher, err);
}

/* Whether a term may be decided for some group. */
static bool groups_may_help(const segment_reader *r, const filter_term *term) {
    const summary_key *key = prune_find_key(r, term);
    if (key) return key == &several_keys || summary_has_dimension(&r->summary, key);
    return summary_group_decides(term, r->segment->signal,
                                 (group_unknowns){.has_exceptions = r->segment->facts.exceptions});
}

/* Parsing the groups is most of what a summary costs to open, so that is left out where it would be in vain. */
static bool groups_may_decide_filter(const segment_reader *r) {
    const filter *f = r->feed.scan->filter;
    for (size_t i = 0; i < f->term_count; i++) {
        if (groups_may_help(r, f->terms[i])) return true;
    }
    return false;
}

bool prune_rows_by_groups(segment_reader *r, span_role role, group_outcome *out, error *err) {
    if (!segment_reader_open_summary(r, err)) return false;
    *out = (group_outcome){.all_match = !r->feed.scan->filter->root};
    if (groups_may_decide_filter(r) && !evaluate_groups(r, role, out, err)) return false;
    out->needs_rows = true;
    return true;
}

/* ---- What the sink asks for ---- */

uint64_t prune_folded_traits(const block_request *request) {
    block_fields fields = request->fields;
    for (size_t i = 0; i < request->key_count; i++) fields |= key_column_fields(request->keys[i]);
    return (fields & BLOCK_TEXT ? TRAIT_NAME_FOLDED : 0) | (fields & BLOCK_ENTRY ? TRAIT_ENTRY_FOLDED : 0);
}

/* Gives a group key the attributes that the request's keys ask for. Returns false if its rows may differ in those. */
static bool complete_group_key(segment_reader *r, size_t number, const block_request *request, const term_facts *facts,
                               const attribute **room) {
    record *group_key = &r->summary.groups[number].group_key;
    group_key->attributes = room;
    group_key->attribute_count = 0;
    bool is_exact = true;
    for (size_t i = 0; i < request->key_count; i++) {
        const attribute *own;
        is_exact &= group_decides(r, number, request->keys[i], &facts[i], 0, &own);
        if (own) room[group_key->attribute_count++] = own;
    }
    return is_exact;
}

/* Where the rows are gone, a group is still counted, under what its source has for the keys. */
static bool complete_group_keys(segment_reader *r, const block_request *request, group_outcome *out, error *err) {
    const term_facts *facts = read_facts(r, request->keys, request->key_count, err);
    if (!facts) return false;
    bool wants_whole_names = !request->takes_folded_names && r->segment->facts.kind != SEGMENT_SUMMARY_ONLY;
    uint64_t refused = wants_whole_names ? prune_folded_traits(request) : 0;
    size_t dimensions = 0;
    for (size_t i = 0; i < request->key_count; i++) dimensions += facts[i].dimension.codes != NULL;
    const attribute **room = arena_calloc(&r->memory, r->summary.group_count * dimensions, sizeof(const attribute *));
    if (!room) return account_fail(r->memory.account, err);
    for (size_t i = 0; i < r->summary.group_count && !(out->needs_rows && is_all_or_nothing(r)); i++) {
        if (r->verdicts[i] != VERDICT_YES) continue;
        bool is_exact = complete_group_key(r, i, request, facts, room + i * dimensions);
        out->needs_rows |= !is_exact || r->summary.groups[i].traits & refused;
    }
    return true;
}

static bool groups_may_decide(const segment_reader *r, const block_request *request) {
    for (size_t i = 0; i < request->key_count; i++) {
        if (!groups_may_help(r, request->keys[i])) return false;
    }
    return !r->feed.scan->filter->root || groups_may_decide_filter(r);
}

bool prune_groups(segment_reader *r, const block_request *request, group_outcome *out, error *err) {
    if (!segment_reader_open_summary(r, err)) return false;
    if (segment_has_rows(r->segment) && !groups_may_decide(r, request))
        return prune_rows_by_groups(r, request->role, out, err);
    if (!evaluate_groups(r, request->role, out, err)) return false;
    if (request->key_count == 0 && request->takes_folded_names) return true;
    return complete_group_keys(r, request, out, err);
}
