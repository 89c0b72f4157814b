#include "store/sqlite/part/row_block.h"

#include "model/filter/match.h"

static row_block *row_block_of(const column_block *b) { return CONTAINER_OF(b, row_block, block); }

/* ---- Columns ---- */

static bool load(column_block *b, block_fields field, error *err) {
    row_fields *f = &row_block_of(b)->fields;
    switch (field) {
    case BLOCK_TIME: return row_fields_times(f, b->min_ns, b->max_ns, &b->time_ns, err);
    case BLOCK_SEQ: return row_fields_seqs(f, &b->seq, err);
    case BLOCK_SOURCE: return row_fields_source_codes(f, b->source_count - 1, &b->source_codes, err);
    case BLOCK_TRACE: return row_fields_traces(f, &b->trace, err);
    case BLOCK_SPAN: return row_fields_span_ids(f, HAS_SPAN, &b->span, err);
    case BLOCK_PARENT: return row_fields_span_ids(f, HAS_PARENT, &b->parent, err);
    case BLOCK_DURATION: return row_fields_durations(f, &b->duration_ns, err);
    case BLOCK_KIND: return row_fields_trait(f, 0, 7, &b->kind, err);
    case BLOCK_STATUS_CODE: return row_fields_trait(f, TRAITS_STATUS_SHIFT, 3, &b->status_code, err);
    case BLOCK_FAILED: return row_fields_trait(f, TRAITS_FAILED_SHIFT, 1, &b->failed, err);
    case BLOCK_MARKS: return row_fields_trait(f, TRAITS_MARKS_SHIFT, MARKS_ALL, &b->marks, err);
    case BLOCK_SEVERITY: return row_fields_trait(f, 0, TRAITS_SEVERITY_MASK, &b->severity, err);
    case BLOCK_TEXT: return row_texts_column(&row_block_of(b)->texts, TEXT_MAIN, &b->text, err);
    case BLOCK_EXTRA: return row_texts_column(&row_block_of(b)->texts, TEXT_EXTRA, &b->extra, err);
    case BLOCK_ENTRY: return row_texts_column(&row_block_of(b)->texts, TEXT_ENTRY, &b->entry, err);
    case BLOCK_EVENT_NAME: return row_texts_column(&row_block_of(b)->texts, TEXT_EVENT_NAME, &b->event_name, err);
    default: UNREACHABLE();
    }
}

static bool load_attribute(column_block *b, size_t index, value_column *out, error *err) {
    row_block *r = row_block_of(b);
    const uint16_t *counts;
    return row_fields_attribute_counts(&r->fields, &counts, err) &&
           attribute_columns_load(&r->attributes, counts, index, out, err);
}

static bool may_have_other(const column_block *b, const filter_term *key) {
    return attribute_columns_may_have_other(&row_block_of(b)->attributes, key);
}

static bool may_have_in_source(const column_block *b, const filter_term *key) {
    for (size_t code = 1; code < b->source_count; code++) {
        if (match_find_value(key, &(match_item){.source = b->sources[code]}, &(value){0})) return true;
    }
    return false;
}

/* ---- Records ---- */

#define TRAIT_FIELDS (BLOCK_KIND | BLOCK_STATUS_CODE | BLOCK_FAILED | BLOCK_MARKS | BLOCK_SEVERITY | BLOCK_REST)

static bool open_record_attributes(row_block *r, error *err) {
    bool wants_others = r->record_fields & BLOCK_OTHER_ATTRIBUTES;
    r->attribute_counts = NULL;
    if (!r->record_attributes && !(wants_others && attribute_columns_may_have_other(&r->attributes, NULL))) return true;
    const uint16_t *counts;
    if (!row_fields_attribute_counts(&r->fields, &counts, err)) return false;
    if (!attribute_columns_open_rows(&r->attributes, counts, err)) return false;
    r->attribute_counts = counts;
    return true;
}

static bool open_records(column_block *b, block_fields fields, attribute_set attributes, error *err) {
    row_block *r = row_block_of(b);
    fields &= block_fields_of_signal(b->signal);
    bool has_log_rest = b->signal == SIGNAL_LOGS && fields & BLOCK_REST;
    if (has_log_rest) fields |= BLOCK_TIME;
    r->record_fields = fields;
    r->record_attributes = attributes;
    r->row = (record){0};
    block_fields columns = fields & ~(block_fields)(TRAIT_FIELDS | BLOCK_DURATION | BLOCK_OTHER_ATTRIBUTES);
    if (!block_load(b, columns | BLOCK_SOURCE, err)) return false;
    if (fields & TRAIT_FIELDS && !row_fields_read_traits(&r->fields, err)) return false;
    if ((has_log_rest || fields & BLOCK_DURATION) && !row_fields_read_second_times(&r->fields, err)) return false;
    if (has_log_rest && !r->severity_text.codes && !row_texts_column(&r->texts, TEXT_SEVERITY, &r->severity_text, err))
        return false;
    return open_record_attributes(r, err);
}

/* Returns a row's text, which it keeps in `room`, or NULL if it has none. */
static const slice *text_of(const value_column *c, size_t row, slice *room) {
    if (c->codes[row] == CODE_ABSENT) return NULL;
    *room = value_data(column_entry(c, c->codes[row]));
    return room;
}

static void fill_log_rest(row_block *r, size_t row) {
    r->row.severity_text = text_of(&r->severity_text, row, &r->row_texts[TEXT_SEVERITY]);
    bool was_observed = r->fields.traits[row].has & HAS_OBSERVED;
    r->row.observed_ns = was_observed ? wrapping_add(r->row.time_ns, r->fields.second_times_ns[row]) : 0;
}

static const record *record_at(column_block *b, size_t row) {
    row_block *r = row_block_of(b);
    record *out = &r->row;
    block_fields fields = r->record_fields;
    out->source = b->sources[b->source_codes[row]];
    if (fields & BLOCK_TIME) out->time_ns = b->time_ns[row];
    if (fields & BLOCK_TRACE) out->trace = b->trace[row];
    if (fields & BLOCK_SPAN) out->span = b->span[row];
    if (fields & BLOCK_PARENT) out->parent = b->parent[row];
    if (fields & BLOCK_DURATION) out->duration_ns = r->fields.second_times_ns[row];
    if (fields & BLOCK_TEXT) out->text = text_of(&b->text, row, &r->row_texts[TEXT_MAIN]);
    if (fields & BLOCK_EXTRA) out->extra = text_of(&b->extra, row, &r->row_texts[TEXT_EXTRA]);
    if (fields & BLOCK_ENTRY) out->entry = text_of(&b->entry, row, &r->row_texts[TEXT_ENTRY]);
    if (fields & BLOCK_EVENT_NAME) out->event_name = text_of(&b->event_name, row, &r->row_texts[TEXT_EVENT_NAME]);
    if (fields & TRAIT_FIELDS) {
        record_set_traits(out, b->signal, r->fields.traits[row].packed);
        out->flags = r->fields.traits[row].flags;
    }
    if (fields & BLOCK_REST && b->signal == SIGNAL_LOGS) fill_log_rest(r, row);
    if (r->attribute_counts) {
        attribute_columns_fill(&r->attributes, row, r->attribute_counts[row], r->record_attributes,
                               fields & BLOCK_OTHER_ATTRIBUTES, out);
    }
    return out;
}

/* ---- Opening ---- */

static bool read_sources(row_block *r, error *err) {
    column_block *b = &r->block;
    slice section;
    source_list all;
    if (!blob_reader_section(&r->blob, LIST_SOURCES, &section, err)) return false;
    if (!source_list_read(section, b->memory, &all, err)) return false;
    if (all.count > b->rows) return blob_malformed(err);
    const source **sources = ARENA_ARRAY(b->memory, const source *, all.count + 1);
    if (!sources) return account_fail(b->memory->account, err);
    for (size_t i = 0; i < all.count; i++) sources[i + 1] = &all.items[i];
    b->sources = sources;
    b->source_count = all.count + 1;
    return true;
}

bool row_block_open(row_block *r, db *d, const part *p, const filter *f, const block_request *request, arena *memory,
                    error *err) {
    static const block_ops ops = {.load = load,
                                  .load_attribute = load_attribute,
                                  .may_have_other = may_have_other,
                                  .may_have_in_source = may_have_in_source,
                                  .open_records = open_records,
                                  .record = record_at};
    signal_kind signal = (signal_kind)p->partition.signal;
    size_t rows = (size_t)p->rows;
    *r = (row_block){
        .block =
            {.ops = &ops, .signal = signal, .rows = rows, .min_ns = p->min_ns, .max_ns = p->max_ns, .memory = memory},
        .fields = {.blob = &r->blob, .signal = signal, .rows = rows},
        .texts = {.blob = &r->blob, .signal = signal, .rows = rows},
    };
    if (!blob_reader_open(&r->blob, d, p->id, BLOB_ROWS, RECORD_SECTIONS, memory, err)) return false;
    if (p->rows < 1 || p->rows > part_rows_max(signal)) return blob_malformed(err);
    if (!read_sources(r, err) || !attribute_columns_open(&r->attributes, &r->blob, rows, f, request, err)) return false;
    r->block.attribute_keys = r->attributes.keys;
    r->block.attribute_count = r->attributes.count;
    return true;
}

void row_block_close(row_block *r) { blob_reader_close(&r->blob); }
