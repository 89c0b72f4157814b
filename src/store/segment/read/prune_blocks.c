/* Decides by a segment's index which blocks of its rows a filter need not look at. */
#include "store/segment/read/reader_internal.h"

/* Returns whether some source makes a record match the term without having its attribute. The summary must be open. */
static bool matches_a_source(segment_reader *r, const filter_term *term) {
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
        if (matches_a_source(r, term)) return every_block(r, out);
        if (!r->term_keys[term->index]) return true;
        return find_phrases(r, WORDS_OF_ATTRIBUTES, &lookup, out, err);
    case INDEX_IN_ANYTHING:
        if (!segment_reader_open_summary(r, err)) return false;
        if (matches_a_source(r, term)) return every_block(r, out);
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

bool prune_blocks_by_filter(segment_reader *r, block_set *blocks, error *err) {
    const filter_node *root = r->feed.scan->filter->root;
    return !root || narrow(r, root, blocks, err);
}

bool prune_blocks(segment_reader *r, int64_t from_ns, int64_t to_ns, block_set *out, error *err) {
    if (!reader_open_index(r, err)) return false;
    *out = (block_set){{0}};
    index_find_times(&r->index, from_ns, to_ns, out);
    return prune_blocks_by_filter(r, out, err);
}
