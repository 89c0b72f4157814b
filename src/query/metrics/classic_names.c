/* Lists the metrics of remote write under the names and types that they are charted as. classic.h has the steps. */
#include "model/classic.h"
#include "query/metrics/classic.h"
#include "query/metrics/guessed_types.h"

/* A metric's unit and description. */
typedef struct {
    slice unit, description;
    uint64_t arrival;
} wording;

/* What a count of points has found of one name. */
typedef struct {
    stored_types numbers;
    wording of_number;
    bool is_listed, has_count, has_sum; /* The last two say that NAME_count and NAME_sum exist. */
    wording of_sum;
} name_parts;

void classic_names_init(table *names, account *memory) { table_init(names, sizeof(name_parts), memory); }

bool classic_names_defers(const source *from, const metric *m) {
    return metric_is_number(m) && classic_is_source(from);
}

/* Keeps the latest wording of a name, except that one without a description, from before the metadata came, never
 * replaces one that has a description. Returns false if there is no memory. */
static bool note_wording(table *names, wording *kept, const metric *m, uint64_t arrival) {
    if (kept->description.len && (m->description.len == 0 || arrival < kept->arrival)) return true;
    kept->arrival = arrival;
    if (slice_equal(kept->unit, m->unit) && slice_equal(kept->description, m->description)) return true;
    kept->unit = m->unit;
    kept->description = m->description;
    return arena_keep(&names->memory, &kept->unit) && arena_keep(&names->memory, &kept->description);
}

bool classic_names_note(table *names, const source *from, const metric *m, uint64_t arrival) {
    if (!classic_is_source(from)) return true;
    name_parts *own = table_upsert(names, m->name, NULL);
    if (!own) return false;
    own->is_listed = true;
    if (!metric_is_number(m)) return true;
    stored_types_note(&own->numbers, m);
    if (!note_wording(names, &own->of_number, m, arrival)) return false;

    slice stem = m->name;
    bool is_count = m->type == METRIC_SUM && classic_take_suffix(&stem, "_count");
    bool is_sum = m->type == METRIC_SUM && !is_count && classic_take_suffix(&stem, "_sum");
    if (!is_count && !is_sum) return true;
    name_parts *whole = table_upsert(names, stem, NULL);
    if (!whole) return false;
    whole->has_count |= is_count;
    whole->has_sum |= is_sum;
    if (!is_sum) return true;
    return note_wording(names, &whole->of_sum, m, arrival);
}

static bool add_metric(point_count_sink *sink, slice name, wording words, family_type known, buffer *encoded,
                       error *err) {
    metric_type type = METRIC_GAUGE;
    if (known == FAMILY_SUMMARY) type = METRIC_SUMMARY;
    if (known == FAMILY_COUNTER) type = METRIC_SUM;
    buffer_clear(encoded);
    pb_put_bytes(encoded, METRIC_NAME, name);
    pb_put_bytes(encoded, METRIC_DESCRIPTION, words.description);
    pb_put_bytes(encoded, METRIC_UNIT, words.unit);
    if (known == FAMILY_UNKNOWN)
        value_put_pair(encoded, METRIC_METADATA, SLICE(CLASSIC_TYPE_KEY), value_of_string(SLICE(CLASSIC_UNTYPED)));
    size_t data = pb_begin(encoded, type);
    if (type == METRIC_SUM) {
        pb_put_varint(encoded, METRIC_DATA_TEMPORALITY, TEMPORALITY_CUMULATIVE);
        pb_put_varint(encoded, METRIC_DATA_MONOTONIC, true);
    }
    pb_end(encoded, data);
    if (!buffer_ok(encoded, err)) return false;
    metric added;
    metric_init(&added, buffer_slice(encoded));
    return sink->add(sink, &(source){0}, &added, 0, words.arrival, err);
}

bool classic_names_finish(const query *q, const table *names, point_count_sink *sink, error *err) {
    buffer encoded = {.account = names->memory.account};
    bool ok = true;
    for (size_t i = 0; ok && i < table_count(names); i++) {
        const name_parts *parts = table_at(names, i);
        slice name = table_key(names, parts);
        if (parts->numbers.counter || parts->numbers.gauge) {
            ok = add_metric(sink, name, parts->of_number, guessed_type(q, name, parts->numbers), &encoded, err);
        } else if (!parts->is_listed && parts->has_count && parts->has_sum) {
            ok = add_metric(sink, name, parts->of_sum, FAMILY_SUMMARY, &encoded, err);
        }
    }
    buffer_free(&encoded);
    return ok;
}
