/* peers.h alone says what a peer is, and it looks at one record. So the rows of a block are grouped by the codes of the
 * columns that it reads, and it is asked about one row of each group. */
#include "query/traces/span_classes.h"

#include "base/pb.h"
#include "base/utf8.h"
#include "model/block/code_groups.h"
#include "query/service_names.h"

#define CLASSES_MAX UINT16_MAX
/* So many classes of selected spans may name their peer. They take about 1 KiB each, with their sums and edges. */
#define NAMED_MAX 10000
/* Only this much of a peer's name, system or host counts. */
#define PEER_TEXT_MAX_BYTES 1024

void span_classes_init(span_classes *c, account *memory) {
    *c = (span_classes){.named_left = NAMED_MAX, .spare_left = NAMED_MAX / 2};
    mutex_init(&c->lock);
    table_init(&c->by_key, sizeof(described_class), memory);
}

void span_classes_free(span_classes *c) {
    mutex_destroy(&c->lock);
    table_free(&c->by_key);
}

/* ---- One class ---- */

/* The state of one call of span_classes_of_rows. */
typedef struct {
    span_classes *shared;
    column_block *block;
    bool are_selected;
    table known; /* The span_class of each key that the block has had, which spares taking the lock. */
    buffer key;
    span_class *of_row;
} classifier;

#define no_memory(c, err) account_fail((c)->block->memory->account, err)

static void write_key(buffer *key, const source *from, const peer *other, uint8_t traits) {
    buffer_clear(key);
    pb_write_varint(key, traits);
    pb_write_varint(key, other->category);
    pb_write_varint(key, other->flow);
    pb_write_varint(key, (uint64_t)other->port);
    pb_write_bytes(key, utf8_truncate(other->system, PEER_TEXT_MAX_BYTES));
    pb_write_bytes(key, utf8_truncate(other->name, PEER_TEXT_MAX_BYTES));
    pb_write_bytes(key, utf8_truncate(other->host, PEER_TEXT_MAX_BYTES));
    service_id_write(key, from);
}

static void read_key(slice key, described_class *out) {
    pb_reader r = pb_open(key);
    out->id.traits = (uint8_t)pb_read_varint(&r);
    out->other.category = (work_category)pb_read_varint(&r);
    out->other.flow = (peer_flow)pb_read_varint(&r);
    out->other.port = (int64_t)pb_read_varint(&r);
    out->other.system = pb_read_bytes(&r);
    out->other.name = pb_read_bytes(&r);
    out->other.host = pb_read_bytes(&r);
    out->service = pb_read_raw(&r, (uint64_t)(r.end - r.at));
}

/* Finds or adds the class whose key is in the buffer. `plain` is its service's plain class, or NULL if it is that. */
static bool add_class(classifier *c, const span_class *plain, span_class *out, error *err) {
    assert(mutex_is_held(&c->shared->lock));
    table *all = &c->shared->by_key;
    size_t number = table_count(all);
    bool added;
    described_class *found = c->key.failed ? NULL : table_upsert(all, buffer_slice(&c->key), &added);
    if (!found) return no_memory(c, err);
    if (added) {
        found->id.number = (uint16_t)number;
        found->id.service = plain ? plain->number : found->id.number;
        read_key(table_key(all, found), found);
    }
    if (table_count(all) > CLASSES_MAX)
        return error_fail(err, ERR_LIMIT, "there are too many services for one map; choose some with a filter");
    *out = found->id;
    return true;
}

/* Does the same for a class with a peer, or gives another in its place if no more may be added. */
static bool add_class_with_peer(classifier *c, const source *from, const peer *other, uint8_t traits,
                                const span_class *plain, span_class *out, error *err) {
    span_classes *shared = c->shared;
    size_t *left = c->are_selected ? &shared->named_left : &shared->spare_left;
    if (table_find(&shared->by_key, buffer_slice(&c->key))) return add_class(c, plain, out, err);
    if (*left > 0) {
        --*left;
        return add_class(c, plain, out, err);
    }
    if (!c->are_selected) {
        *out = *plain;
        return true;
    }
    peer folded = {.category = other->category, .flow = other->flow, .name = SLICE(SCAN_OTHER)};
    if (other->category == WORK_MESSAGING) folded.system = SLICE("queue");
    write_key(&c->key, from, &folded, traits & ~CLASS_CALLS_EXTERNAL);
    shared->folded = true;
    return add_class(c, plain, out, err);
}

static bool find_class(classifier *c, const source *from, const peer *other, uint8_t traits, const span_class *plain,
                       span_class *out, error *err) {
    write_key(&c->key, from, other, traits);
    bool added;
    span_class *known = c->key.failed ? NULL : table_upsert(&c->known, buffer_slice(&c->key), &added);
    if (!known) return no_memory(c, err);
    bool ok = true;
    if (added) {
        mutex_lock(&c->shared->lock);
        ok = plain ? add_class_with_peer(c, from, other, traits, plain, known, err) : add_class(c, NULL, known, err);
        mutex_unlock(&c->shared->lock);
    }
    *out = *known;
    return ok;
}

/* Replaces the row's plain class by that of its peer, if it has one. The block's records are open. */
static bool classify_peer(classifier *c, size_t row, error *err) {
    const record *span = block_record(c->block, row);
    if (!span) return no_memory(c, err);
    peer other = peer_of(span);
    uint8_t traits = 0;
    if (other.category == WORK_DATABASE) {
        if (span->kind == KIND_CLIENT) traits = CLASS_QUERIES;
    } else if (other.category == WORK_MESSAGING) {
        if (other.flow != FLOW_OUT && other.flow != FLOW_PREPARED) traits = CLASS_TAKES_MESSAGES;
    } else if (other.flow == FLOW_OUT) {
        other.category = WORK_CODE;
        traits = CLASS_CALLS_EXTERNAL;
    }
    if (other.flow == FLOW_NONE && !traits) return true;
    span_class plain = c->of_row[row];
    return find_class(c, span->source, &other, traits, &plain, &c->of_row[row], err);
}

/* ---- A block ---- */

/* Gives each row its plain class, and selects those that may have a peer. */
static bool classify_sources(classifier *c, row_selection rows, row_selection *with_peer, error *err) {
    column_block *b = c->block;
    span_class *of_source = ARENA_ARRAY(b->memory, span_class, b->source_count);
    bool *is_used = ARENA_ARRAY(b->memory, bool, b->source_count);
    uint16_t *possible = arena_alloc(b->memory, rows.count * sizeof *possible);
    if (!of_source || !is_used || !possible) return no_memory(c, err);
    const uint16_t *codes = b->source_codes;
    const uint8_t *kinds = b->kind;
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        uint16_t row = rows.rows[i], code = codes[row];
        if (UNLIKELY(!is_used[code])) {
            if (!find_class(c, b->sources[code], &(peer){0}, 0, NULL, &of_source[code], err)) return false;
            is_used[code] = true;
        }
        c->of_row[row] = of_source[code];
        possible[count] = row;
        count += peer_is_possible(kinds[row]);
    }
    *with_peer = (row_selection){.rows = possible, .count = count};
    return true;
}

/* Statements are many, and all that matters of one is that it is there. */
static bool split_by_presence(code_groups *g, const value_column *texts, size_t block_rows, error *err) {
    uint8_t *is_present = arena_alloc(g->memory, block_rows);
    if (!is_present) return account_fail(g->memory->account, err);
    for (size_t i = 0; i < g->rows.count; i++) {
        size_t row = g->rows.rows[i], code = texts->codes[row];
        is_present[row] = code != CODE_ABSENT && value_string(column_entry(texts, code)).len > 0;
    }
    return code_groups_split_bytes(g, is_present, 2, err);
}

static bool classify_groups(classifier *c, row_selection rows, peer_columns columns, error *err) {
    column_block *b = c->block;
    code_groups g;
    if (!code_groups_init(&g, rows, b->memory, err) || !code_groups_split(&g, b->source_codes, b->source_count, err) ||
        !code_groups_split_bytes(&g, b->kind, 8, err))
        return false;
    for (attribute_set left = columns.all; left; left &= left - 1) {
        size_t index = (size_t)__builtin_ctzll(left);
        value_column values;
        if (!block_load_attribute(b, index, &values, err)) return false;
        bool ok = columns.of_queries >> index & 1 ? split_by_presence(&g, &values, b->rows, err)
                                                  : code_groups_split(&g, values.codes, values.entry_count, err);
        if (!ok) return false;
    }
    if (!code_groups_finish(&g, err)) return false;
    for (size_t i = 0; i < g.count; i++) {
        if (!classify_peer(c, g.first_rows[i], err)) return false;
    }
    for (size_t i = 0; i < rows.count; i++) c->of_row[rows.rows[i]] = c->of_row[g.first_rows[g.group_of[i]]];
    return true;
}

static bool classify(classifier *c, row_selection rows, error *err) {
    column_block *b = c->block;
    if (!block_load(b, BLOCK_SOURCE | BLOCK_KIND, err) || !classify_sources(c, rows, &rows, err)) return false;
    if (rows.count == 0) return true;
    peer_columns columns = peer_find_columns(b, FOR_PEER);
    if (!block_open_records(b, BLOCK_KIND | columns.fields, columns.all, err)) return false;
    if (!columns.fields) return classify_groups(c, rows, columns, err);
    for (size_t i = 0; i < rows.count; i++) {
        if (!classify_peer(c, rows.rows[i], err)) return false;
    }
    return true;
}

bool span_classes_of_rows(span_classes *c, column_block *b, row_selection rows, bool are_selected, span_class *of_row,
                          error *err) {
    if (rows.count == 0) return true;
    account *memory = b->memory->account;
    classifier own = {.shared = c, .block = b, .are_selected = are_selected, .key.account = memory, .of_row = of_row};
    table_init(&own.known, sizeof(span_class), memory);
    bool ok = classify(&own, rows, err);
    table_free(&own.known);
    buffer_free(&own.key);
    return ok;
}
