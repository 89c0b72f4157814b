/* A built AND or OR has two operands. filter_narrow copies a condition into the filter, numbers its terms, and joins a
 * chain of one operator into one node, which gives the tree that the parser makes of the same condition. */
#include "model/filter/builder.h"

#include <endian.h>

#include "model/filter/term.h"

bool filter_builder_ok(const filter_builder *b, error *err) {
    if (b->failed) *err = b->failure;
    return !b->failed;
}

void filter_builder_fail(filter_builder *b) {
    if (b->failed) return;
    b->failed = true;
    account_explain(b->memory->account, &b->failure);
}

/* Copies the bytes into the builder's memory. Returns NULL if that fails, or if anything has failed before. */
static void *keep(filter_builder *b, const void *bytes, size_t size) {
    if (b->failed) return NULL;
    void *copy = arena_dup(b->memory, bytes, size);
    if (!copy) filter_builder_fail(b);
    return copy;
}

static filter_node *new_node(filter_builder *b, filter_node node) { return keep(b, &node, sizeof node); }

/* ---- Terms ---- */

static filter_term begin_term(filter_key key, term_test test) {
    return (filter_term){.field = key.field,
                         .test = test,
                         .key = key.name.len ? key.name : term_field_name(key.field),
                         .text = SLICE(""),
                         .folded = SLICE(""),
                         .written = SLICE("")};
}

static const filter_node *finish_term(filter_builder *b, const filter_term *term) {
    return new_node(b, (filter_node){.kind = NODE_TERM, .term = keep(b, term, sizeof *term)});
}

static const filter_node *build_from_text(filter_builder *b, filter_key key, term_test test, slice text, bool quoted) {
    filter_term term = begin_term(key, test);
    term.text = (slice){keep(b, text.ptr, text.len), text.len};
    if (b->failed) return NULL;
    b->failed = !term_interpret(&term, quoted, false, b->memory, &b->failure);
    return finish_term(b, &term);
}

const filter_node *filter_build_exists(filter_builder *b, filter_key key) {
    return filter_build_pattern(b, key, SLICE("*"));
}

const filter_node *filter_build_equal(filter_builder *b, filter_key key, slice text) {
    return build_from_text(b, key, TEST_EQUAL, text, true);
}

const filter_node *filter_build_pattern(filter_builder *b, filter_key key, slice pattern) {
    return build_from_text(b, key, TEST_EQUAL, pattern, false);
}

const filter_node *filter_build_regex(filter_builder *b, filter_key key, slice pattern) {
    return build_from_text(b, key, TEST_REGEX, pattern, true);
}

const filter_node *filter_build_compare(filter_builder *b, term_field field, term_test test, int64_t number) {
    assert(field == TERM_KIND || field == TERM_STATUS || field == TERM_DURATION || field == TERM_SEVERITY);
    filter_term term = begin_term(filter_field(field), test);
    term_set_range(&term, number, number);
    return finish_term(b, &term);
}

const filter_node *filter_build_compare_key(filter_builder *b, filter_key key, term_test test, double number) {
    char digits[TEXT_NUMBER_MAX];
    return build_from_text(b, key, test, text_from_double(digits, number), false);
}

static const filter_node *build_id(filter_builder *b, term_field field, slice id) {
    filter_term term = begin_term(filter_field(field), TEST_EQUAL);
    memcpy(term.id, id.ptr, id.len);
    term.id_size = id.len;
    return finish_term(b, &term);
}

const filter_node *filter_build_trace(filter_builder *b, const trace_id *id) {
    return build_id(b, TERM_TRACE_ID, SLICE_OF_OBJECT(*id));
}

const filter_node *filter_build_span(filter_builder *b, const span_id *id) {
    return build_id(b, TERM_SPAN_ID, SLICE_OF_OBJECT(*id));
}

const filter_node *filter_build_issue(filter_builder *b, uint64_t id) {
    uint64_t big_endian = htobe64(id);
    return build_id(b, TERM_ISSUE, SLICE_OF_OBJECT(big_endian));
}

/* ---- Operators ---- */

/* Operands are linked through their `next`, so a node links copies of them and leaves the originals as they are. */
static const filter_node *link_operand(filter_builder *b, const filter_node *operand, const filter_node *next) {
    filter_node linked = *operand;
    linked.next = next;
    return new_node(b, linked);
}

static const filter_node *build_pair(filter_builder *b, filter_node_kind kind, const filter_node *left,
                                     const filter_node *right) {
    if (!left) return right;
    if (!right) return left;
    return new_node(b, (filter_node){.kind = kind, .first = link_operand(b, left, right)});
}

const filter_node *filter_build_not(filter_builder *b, const filter_node *operand) {
    if (!operand) return NULL;
    return new_node(b, (filter_node){.kind = NODE_NOT, .first = operand});
}

const filter_node *filter_build_and(filter_builder *b, const filter_node *left, const filter_node *right) {
    return build_pair(b, NODE_AND, left, right);
}

const filter_node *filter_build_or(filter_builder *b, const filter_node *left, const filter_node *right) {
    return build_pair(b, NODE_OR, left, right);
}

/* ---- Adding a condition to a filter ---- */

static size_t count_terms(const filter_node *node) {
    size_t count = node->kind == NODE_TERM;
    for (const filter_node *operand = node->first; operand; operand = operand->next) count += count_terms(operand);
    return count;
}

static filter_node *copy_tree(filter_builder *b, filter *f, const filter_node *node);

/* Links copies of the node's operands from `*end` on, and returns the new end of that list. */
static const filter_node **copy_operands(filter_builder *b, filter *f, const filter_node *node,
                                         const filter_node **end) {
    for (const filter_node *operand = node->first; operand && !b->failed; operand = operand->next) {
        if (operand->kind == node->kind && node->kind != NODE_NOT) {
            end = copy_operands(b, f, operand, end);
            continue;
        }
        filter_node *copy = copy_tree(b, f, operand);
        if (!copy) break;
        *end = copy;
        end = &copy->next;
    }
    return end;
}

/* Copies a tree, and adds its terms to the filter's list. */
static filter_node *copy_tree(filter_builder *b, filter *f, const filter_node *node) {
    filter_node copy = {.kind = node->kind};
    if (node->kind == NODE_TERM) {
        filter_term *term = keep(b, node->term, sizeof *term);
        if (!term) return NULL;
        assert(f->term_count < COUNT(f->terms));
        term->index = f->term_count++;
        f->terms[term->index] = term;
        copy.term = term;
    } else {
        copy_operands(b, f, node, &copy.first);
    }
    return new_node(b, copy);
}

bool filter_narrow(filter *f, const filter_node *condition, arena *memory, error *err) {
    if (!condition) return true;
    if (count_terms(condition) > FILTER_MAX_TERMS)
        return error_fail(err, ERR_LIMIT, "a condition has more than %d terms", FILTER_MAX_TERMS);
    filter_builder b = {.memory = memory};
    const filter_node *added = copy_tree(&b, f, condition);
    f->root = filter_build_and(&b, added, f->root);
    return filter_builder_ok(&b, err);
}
