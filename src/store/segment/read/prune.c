/* Decides which rows a filter need not look at: it rules out groups by what the summary knows, and blocks by what the
 * index knows. */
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

/* What the summary knows of the attribute that a term asks for. */
typedef struct {
    const summary_key *named;    /* The key that the term names, if any record has it. */
    summary_dimension dimension; /* The dimension of that key, if it is one. */
    bool may_be_in_map;
} term_facts;

typedef struct {
    segment_reader *reader;
    const term_facts *facts; /* For each of the filter's terms. */
    size_t number;           /* The number of the group that is being evaluated. */
} group_question;

static bool group_decides(const segment_reader *r, const summary_group *group, const filter_term *term, bool has_key) {
    group_unknowns unknown = {.has_key = has_key,
                              .has_exceptions = r->segment->facts.exceptions,
                              .name_folded = group->traits & TRAIT_NAME_FOLDED,
                              .entry_folded = group->traits & TRAIT_ENTRY_FOLDED};
    return summary_group_decides(term, r->segment->signal, unknown);
}

static verdict evaluate_term_on_group(void *context, const filter_term *term) {
    const group_question *q = context;
    const summary_group *group = &q->reader->summary.groups[q->number];
    const term_facts *facts = &q->facts[term->index];
    uint8_t code = facts->dimension.codes ? facts->dimension.codes[q->number] : DIMENSION_UNKNOWN;
    const attribute *own =
        code == DIMENSION_UNKNOWN || code == DIMENSION_ABSENT ? NULL : &facts->dimension.values[code];
    if (!own && facts->may_be_in_map && key_reaches_maps(term, group->group_key.source)) return VERDICT_MAYBE;
    if (code == DIMENSION_UNKNOWN && !group_decides(q->reader, group, term, facts->named)) return VERDICT_MAYBE;
    record group_key = group->group_key;
    group_key.attributes = &own;
    group_key.attribute_count = own != NULL;
    match_item item = {.source = group_key.source, .record = &group_key};
    return match_term(&q->reader->feed.matcher, term, &item) ? VERDICT_YES : VERDICT_NO;
}

static bool read_facts(segment_reader *r, const filter_term *term, term_facts *out, error *err) {
    if (!r->term_keys[term->index]) return true;
    out->named = find_named_key(&r->summary, term);
    out->may_be_in_map = may_have_map(r, term);
    if (!out->named) return true;
    return summary_read_dimension(&r->summary, &r->summary_file, out->named, &r->memory, &out->dimension, err);
}

bool prune_groups(segment_reader *r, span_role role, verdict *overall, error *err) {
    if (!segment_reader_open_summary(r, err)) return false;
    const filter *f = r->feed.scan->filter;
    term_facts *facts = ARENA_ARRAY(&r->memory, term_facts, f->term_count);
    r->verdicts = ARENA_ARRAY(&r->memory, verdict, r->summary.group_count);
    if (!facts || !r->verdicts) return account_fail(r->memory.account, err);
    for (size_t i = 0; i < f->term_count; i++) {
        if (!read_facts(r, f->terms[i], &facts[i], err)) return false;
    }
    *overall = VERDICT_NO;
    for (size_t i = 0; i < r->summary.group_count; i++) {
        group_question q = {.reader = r, .facts = facts, .number = i};
        bool in_role = !role || span_role_of(&r->summary.groups[i].group_key) == role;
        r->verdicts[i] = in_role ? filter_evaluate(f, evaluate_term_on_group, &q) : VERDICT_NO;
        *overall = summary_combine_verdicts(*overall, r->verdicts[i]);
    }
    return true;
}

bool prune_matches_a_source(segment_reader *r, const filter_term *term) {
    for (size_t i = 0; i < r->summary.source_count; i++) {
        if (match_source(&r->feed.matcher, term, &r->summary.sources[i])) return true;
    }
    return false;
}

/* This and each find_ function below add to `out` the blocks that may have a match. */
static bool every_block(const segment_reader *r, block_set *out) {
    index_find_times(&r->index, 0, INT64_MAX, out);
    return true;
}

static bool find_phrases(const segment_reader *r, word_domain domain, const index_lookup *lookup, block_set *out,
                         error *err) {
    for (size_t i = 0; i < lookup->phrase_count; i++) {
        if (!index_find_phrase(&r->index, domain, lookup->phrases[i], out, err)) return false;
    }
    return true;
}

static bool find_traces(const segment_reader *r, const index_lookup *lookup, block_set *out, error *err) {
    for (size_t i = 0; i < lookup->trace_count; i++) {
        if (!index_find_trace(&r->index, &lookup->traces[i], out, err)) return false;
    }
    return true;
}

/* The index has the keys of trace ids, of main texts, and of the attributes of rows and events. It has none of labels
 * or resources, so a term that a source matches may be in any block. */
static bool find_term(segment_reader *r, const filter_term *term, block_set *out, error *err) {
    index_lookup lookup;
    index_lookup_init(&lookup, term, r->feed.scan->filter->subject);
    switch (lookup.scope) {
    case INDEX_IN_NOTHING:
    case INDEX_IN_LABEL:
    case INDEX_IN_RESOURCE: return every_block(r, out);
    case INDEX_IN_TRACE_ID: return find_traces(r, &lookup, out, err);
    case INDEX_IN_MAIN_TEXT: return find_phrases(r, WORDS_OF_TEXT, &lookup, out, err);
    case INDEX_IN_EXCEPTION: return find_phrases(r, WORDS_OF_ATTRIBUTES, &lookup, out, err);
    case INDEX_IN_ATTRIBUTE:
        if (!segment_reader_open_summary(r, err)) return false;
        if (prune_matches_a_source(r, term)) return every_block(r, out);
        if (!r->term_keys[term->index]) return true;
        return find_phrases(r, WORDS_OF_ATTRIBUTES, &lookup, out, err);
    case INDEX_IN_ANYTHING:
        if (!segment_reader_open_summary(r, err)) return false;
        if (prune_matches_a_source(r, term)) return every_block(r, out);
        return find_traces(r, &lookup, out, err) && find_phrases(r, WORDS_OF_TEXT, &lookup, out, err) &&
               find_phrases(r, WORDS_OF_ATTRIBUTES, &lookup, out, err);
    }
    UNREACHABLE();
}

/* Takes out of `blocks` those that cannot match. */
static bool narrow(segment_reader *r, const filter_node *node, block_set *blocks, error *err) {
    if (node->kind == NODE_NOT || block_set_is_empty(blocks)) return true;
    block_set possible = {{0}};
    if (node->kind == NODE_TERM && !find_term(r, node->term, &possible, err)) return false;
    for (const filter_node *operand = node->first; operand; operand = operand->next) {
        block_set own = *blocks;
        if (!narrow(r, operand, node->kind == NODE_AND ? blocks : &own, err)) return false;
        block_set_unite(&possible, &own);
    }
    block_set_intersect(blocks, &possible);
    return true;
}

bool prune_blocks(segment_reader *r, int64_t from_ns, int64_t to_ns, block_set *out, error *err) {
    if (!reader_open_index(r, err)) return false;
    *out = (block_set){{0}};
    index_find_times(&r->index, from_ns, to_ns, out);
    const filter_node *root = r->feed.scan->filter->root;
    if (!root) return true;
    return narrow(r, root, out, err);
}
