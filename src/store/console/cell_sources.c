#include "store/console/cell_sources.h"

#include "model/block/code_groups.h"
#include "model/block/key_column.h"

/* What each kind of cell is made from, beside the row's source. */
static const block_fields fields_of_cell[CELL_KINDS + 1] = {
    [CELL_TIME] = BLOCK_TIME,
    [CELL_TIME_NS] = BLOCK_TIME,
    [CELL_FLAGS] = BLOCK_REST,
    [CELL_TRACE_ID] = BLOCK_TRACE,
    [CELL_SPAN_ID] = BLOCK_SPAN,
    [CELL_RECORD_ATTRIBUTES] = BLOCK_OTHER_ATTRIBUTES,
    [CELL_PARENT_ID] = BLOCK_PARENT,
    [CELL_SPAN_NAME] = BLOCK_TEXT,
    [CELL_KIND] = BLOCK_KIND,
    [CELL_STATUS] = BLOCK_STATUS_CODE | BLOCK_FAILED,
    [CELL_STATUS_MESSAGE] = BLOCK_EXTRA,
    [CELL_DURATION_MS] = BLOCK_DURATION,
    [CELL_DURATION_NS] = BLOCK_DURATION,
    [CELL_ENDPOINT] = BLOCK_ENTRY | BLOCK_KIND,
    [CELL_TASK] = BLOCK_ENTRY | BLOCK_KIND,
    [CELL_EVENTS] = BLOCK_EXTRA,
    [CELL_LINKS] = BLOCK_EXTRA,
    [CELL_TRACE_STATE] = BLOCK_EXTRA,
    [CELL_SEVERITY] = BLOCK_SEVERITY,
    [CELL_SEVERITY_NUMBER] = BLOCK_SEVERITY,
    [CELL_SEVERITY_TEXT] = BLOCK_REST,
    [CELL_BODY] = BLOCK_TEXT,
    [CELL_EVENT_NAME] = BLOCK_EVENT_NAME,
    [CELL_OBSERVED_NS] = BLOCK_REST | BLOCK_TIME,
    [CELL_KINDS] = BLOCK_SEQ,
};

static cell_kind kind_of_column(const view_request *request, size_t column) {
    return column == VIEW_ROW_ID ? CELL_KINDS : sql_views[request->signal].columns[column].kind;
}

/* These terms have no former name, since attr() takes a key as it was sent. */
static void list_keys(block_layout *layout, key_set keys) {
    for (; keys; keys &= keys - 1) {
        size_t key = lowest_of_set(keys);
        layout->keys[key] =
            (filter_term){.field = TERM_RECORD_ATTRIBUTE, .test = TEST_EXISTS, .key = layout->request->keys[key]};
        layout->listed_keys[layout->needs.key_count++] = &layout->keys[key];
    }
}

void block_layout_init(block_layout *layout, const view_request *request) {
    layout->request = request;
    layout->needs = (block_request){.keys = layout->listed_keys};
    for (uint64_t left = request->columns; left; left &= left - 1) {
        cell_kind kind = kind_of_column(request, lowest_of_set(left));
        key_set keys = request->keys_of_column[lowest_of_set(left)];
        if (keys && kind == CELL_RECORD_ATTRIBUTES) {
            list_keys(layout, keys);
        } else {
            layout->needs.fields |= fields_of_cell[kind];
        }
    }
}

static bool open_field(column_block *b, row_selection rows, term_field field, cell_source *s, error *err) {
    s->origin = FROM_VALUES;
    return key_column(b, &(filter_term){.field = field, .test = TEST_EXISTS}, rows, b->memory, &s->values, err);
}

/* Gives the names of only those entry spans that are endpoints, or of only those that are tasks. */
static bool open_entries(column_block *b, row_selection rows, cell_source *s, error *err) {
    if (!open_field(b, rows, TERM_ENDPOINT, s, err) || !block_load(b, BLOCK_KIND, err)) return false;
    uint16_t *codes = arena_alloc(b->memory, b->rows * sizeof *codes);
    if (!codes) return account_fail(b->memory->account, err);
    bool wants_servers = s->kind == CELL_ENDPOINT;
    for (size_t row = 0; row < b->rows; row++)
        codes[row] = (b->kind[row] == KIND_SERVER) == wants_servers ? s->values.codes[row] : CODE_ABSENT;
    s->values.codes = codes;
    return true;
}

/* Gives each combination of the members' codes a code. */
static bool combine_members(column_block *b, row_selection rows, cell_source *s, error *err) {
    code_groups groups;
    if (!code_groups_init(&groups, rows, b->memory, err)) return false;
    for (key_set left = s->keys; left; left &= left - 1) {
        const value_column *member = &s->members[lowest_of_set(left)];
        if (!code_groups_split(&groups, member->codes, member->entry_count, err)) return false;
    }
    if (!code_groups_finish(&groups, err)) return false;
    uint16_t *codes = arena_alloc(b->memory, b->rows * sizeof *codes);
    if (!codes) return account_fail(b->memory->account, err);
    for (size_t i = 0; i < rows.count; i++) codes[rows.rows[i]] = (uint16_t)groups.group_of[i];
    s->values = (value_column){.codes = codes, .entry_count = groups.count};
    return true;
}

static bool open_members(const block_layout *layout, column_block *b, row_selection rows, cell_source *s, error *err) {
    s->origin = FROM_MEMBERS;
    s->members = ARENA_ARRAY(b->memory, value_column, VIEW_KEYS_MAX);
    if (!s->members) return account_fail(b->memory->account, err);
    for (key_set left = s->keys; left; left &= left - 1) {
        size_t key = lowest_of_set(left);
        if (!key_column(b, &layout->keys[key], rows, b->memory, &s->members[key], err)) return false;
    }
    if (__builtin_popcountll(s->keys) > 1) return combine_members(b, rows, s, err);
    s->values = s->members[lowest_of_set(s->keys)];
    return true;
}

static bool open_source(const block_layout *layout, column_block *b, row_selection rows, cell_source *s, error *err) {
    if (s->keys && s->kind == CELL_RECORD_ATTRIBUTES) return open_members(layout, b, rows, s, err);
    switch (s->kind) {
    case CELL_SERVICE: return open_field(b, rows, TERM_SERVICE, s, err);
    case CELL_SPAN_NAME:
    case CELL_BODY: return open_field(b, rows, TERM_TEXT, s, err);
    case CELL_EVENT_NAME: return open_field(b, rows, TERM_EVENT, s, err);
    case CELL_KIND: return open_field(b, rows, TERM_KIND, s, err);
    case CELL_STATUS: return open_field(b, rows, TERM_STATUS, s, err);
    case CELL_SEVERITY: return open_field(b, rows, TERM_SEVERITY, s, err);
    case CELL_ENDPOINT:
    case CELL_TASK: return open_entries(b, rows, s, err);
    case CELL_RESOURCE:
    case CELL_SCOPE:
        if (!block_load(b, BLOCK_SOURCE, err)) return false;
        s->origin = FROM_SOURCES;
        s->values = (value_column){.codes = b->source_codes, .entry_count = b->source_count};
        return true;
    case CELL_TRACE_ID:
    case CELL_SPAN_ID:
    case CELL_PARENT_ID: s->origin = FROM_IDS; return block_load(b, s->fields, err);
    case CELL_TIME:
    case CELL_TIME_NS:
    case CELL_DURATION_MS:
    case CELL_DURATION_NS:
    case CELL_SEVERITY_NUMBER:
    case CELL_KINDS: s->origin = FROM_NUMBERS; return block_load(b, s->fields, err);
    default:
        s->origin = FROM_RECORDS;
        if (s->fields != BLOCK_EXTRA) return true;
        if (!block_load(b, BLOCK_EXTRA, err)) return false;
        s->values = b->extra;
        return true;
    }
}

bool cell_sources_open(const block_layout *layout, column_block *b, row_selection rows, cell_source **out, error *err) {
    const view_request *request = layout->request;
    *out = ARENA_ARRAY(b->memory, cell_source, VIEW_COLUMNS_MAX);
    if (!*out) return account_fail(b->memory->account, err);
    cell_source *next = *out;
    for (uint64_t left = request->columns; left; left &= left - 1, next++) {
        next->kind = kind_of_column(request, lowest_of_set(left));
        next->fields = fields_of_cell[next->kind];
        next->keys = request->keys_of_column[lowest_of_set(left)];
        if (!open_source(layout, b, rows, next, err)) return false;
    }
    return true;
}
