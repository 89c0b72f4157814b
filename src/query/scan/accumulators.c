/* This file lays states out, merges them and reads them. accumulate.c adds rows to them. */
#include "query/scan/accumulators.h"

#include "query/scan/distinct.h"
#include "query/scan/latency.h"

/* ---- Merging ---- */

static void encode_state(const group_state_type *self, const void *state, buffer *out) {
    const accumulators *a = CONTAINER_OF(self, accumulators, type);
    for (const accumulator *next = a->list; next < a->list + a->count; next++) {
        const void *part = (const char *)state + next->offset;
        switch (next->kind) {
        case ACCUMULATOR_COUNT:
        case ACCUMULATOR_ERRORS: pb_write_varint(out, *(const uint64_t *)part); break;
        case ACCUMULATOR_LATENCY: latency_encode(part, next->wants_sketch, out); break;
        case ACCUMULATOR_NUMBERS: number_summary_encode(part, next->wants_sketch, out); break;
        case ACCUMULATOR_DISTINCT: distinct_encode(part, out); break;
        }
    }
}

static bool merge_part(accumulator_kind kind, void *part, pb_reader *encoded, arena *memory) {
    switch (kind) {
    case ACCUMULATOR_COUNT:
    case ACCUMULATOR_ERRORS: *(uint64_t *)part += pb_read_varint(encoded); return true;
    case ACCUMULATOR_LATENCY: return latency_merge(part, memory, encoded);
    case ACCUMULATOR_NUMBERS: return number_summary_merge(part, memory, encoded);
    case ACCUMULATOR_DISTINCT: return distinct_merge(part, memory, encoded);
    }
    UNREACHABLE();
}

static bool merge_state(const group_state_type *self, void *state, slice encoded, arena *memory) {
    const accumulators *a = CONTAINER_OF(self, accumulators, type);
    pb_reader r = pb_open(encoded);
    for (const accumulator *next = a->list; next < a->list + a->count; next++) {
        if (!merge_part(next->kind, (char *)state + next->offset, &r, memory)) return false;
    }
    return true;
}

/* ---- Layout ---- */

static size_t size_of(accumulator_kind kind) {
    switch (kind) {
    case ACCUMULATOR_COUNT:
    case ACCUMULATOR_ERRORS: return sizeof(uint64_t);
    case ACCUMULATOR_LATENCY: return sizeof(latency);
    case ACCUMULATOR_NUMBERS: return sizeof(number_summary);
    case ACCUMULATOR_DISTINCT: return sizeof(distinct_set);
    }
    UNREACHABLE();
}

static accumulator_kind accumulator_of(const group_question *asked, const statistic *wanted) {
    switch (wanted->kind) {
    case STATISTIC_COUNT: return asked->role == ROLE_NONE ? ACCUMULATOR_COUNT : ACCUMULATOR_LATENCY;
    case STATISTIC_ERRORS:
    case STATISTIC_ERROR_RATE: return asked->role == ROLE_NONE ? ACCUMULATOR_ERRORS : ACCUMULATOR_LATENCY;
    case STATISTIC_SUM:
    case STATISTIC_MEAN:
    case STATISTIC_MIN:
    case STATISTIC_MAX:
    case STATISTIC_PERCENTILE:
        return question_is_duration(asked, wanted->column) ? ACCUMULATOR_LATENCY : ACCUMULATOR_NUMBERS;
    case STATISTIC_DISTINCT: return ACCUMULATOR_DISTINCT;
    case STATISTIC_TOTAL_TIME:
    case STATISTIC_APDEX:
    case STATISTIC_STREAMS:
    case STATISTIC_SAMPLED_ROWS:
    case STATISTIC_TIME_SHARE:
    case STATISTIC_IMPACT:
    case STATISTIC_IMPACT_REASON: return ACCUMULATOR_LATENCY;
    }
    UNREACHABLE();
}

/* Returns the accumulator that serves the statistic, which it adds if there is none yet. */
static accumulator *place_accumulator(accumulators *a, const statistic *wanted) {
    accumulator_kind kind = accumulator_of(a->asked, wanted);
    size_t column = accumulator_reads_column(kind) ? wanted->column : 0;
    for (accumulator *known = a->list; known < a->list + a->count; known++) {
        if (known->kind == kind && known->column == column) return known;
    }
    a->list[a->count] = (accumulator){.kind = kind, .offset = a->type.size, .column = column};
    a->type.size += size_of(kind);
    if (kind != ACCUMULATOR_COUNT && kind != ACCUMULATOR_ERRORS) {
        a->type.encode = encode_state;
        a->type.merge = merge_state;
    }
    return &a->list[a->count++];
}

void accumulators_init(accumulators *a, const group_question *asked, statistic_set wanted) {
    *a = (accumulators){.asked = asked};
    place_accumulator(a, &(statistic){.kind = STATISTIC_COUNT}); /* Every state starts with its count. */
    for (size_t i = 0; i < asked->statistic_count; i++) {
        if (!(wanted >> i & 1)) continue;
        statistic_kind kind = asked->statistics[i].kind;
        a->offsets[i] = place_accumulator(a, &asked->statistics[i])->offset;
        if (kind == STATISTIC_APDEX || kind == STATISTIC_IMPACT || kind == STATISTIC_IMPACT_REASON)
            a->apdex_ns = asked->query->apdex_ns;
    }
    accumulators_keep_sketches_of(a, wanted);
}

void accumulators_keep_sketches_of(accumulators *a, statistic_set kept) {
    for (size_t i = 0; i < a->count; i++) a->list[i].wants_sketch = false;
    for (size_t i = 0; i < a->asked->statistic_count; i++) {
        const statistic *asked = &a->asked->statistics[i];
        if (kept >> i & 1 && asked->kind == STATISTIC_PERCENTILE) place_accumulator(a, asked)->wants_sketch = true;
    }
}

static const accumulator *find_kind(const accumulators *a, accumulator_kind kind) {
    for (const accumulator *next = a->list; next < a->list + a->count; next++) {
        if (next->kind == kind) return next;
    }
    return NULL;
}

/* Returns the fields in which the spans or logs of one aggregate must agree. */
static block_fields telling_fields(const accumulators *a) {
    bool counts_errors = a->asked->role != ROLE_NONE || find_kind(a, ACCUMULATOR_ERRORS);
    block_fields fields = BLOCK_MARKS | (counts_errors ? BLOCK_FAILED | BLOCK_SEVERITY : 0);
    return fields & block_fields_of_signal(a->asked->signal);
}

void accumulators_request(const accumulators *a, block_request *request) {
    request->role = a->asked->role;
    request->fields |= telling_fields(a);
    request->aggregates = a->asked->signal == SIGNAL_SPANS ? AGGREGATES_WEIGHTS : AGGREGATES_COUNTS;
    const accumulator *durations = find_kind(a, ACCUMULATOR_LATENCY);
    if (!durations) return;
    request->aggregates = AGGREGATES_DURATIONS;
    request->wants_sketch = durations->wants_sketch;
    request->apdex_ns = a->apdex_ns;
}

bool accumulators_load(const accumulators *a, column_block *b, error *err) {
    bool reads_durations = !b->aggregates && find_kind(a, ACCUMULATOR_LATENCY);
    return block_load(b, telling_fields(a) | (reads_durations ? BLOCK_DURATION : 0), err);
}

/* ---- Figures ---- */

static figure figure_of_weight(uint64_t weight) { return figure_of((double)sampling_round(weight)); }
static figure figure_of_ns(double duration_ns) { return figure_of(duration_ns / (double)MILLISECOND_NS); }

static figure figure_of_latency(const accumulators *a, const statistic *wanted, latency *l, double all_total_ns) {
    bool is_timed = l->timed.weight > 0;
    double total_ns = (double)l->timed.total_ns;
    double time_share = all_total_ns > 0 ? total_ns / all_total_ns : 0;
    impact_reason reason;
    switch (wanted->kind) {
    case STATISTIC_COUNT: return figure_of_weight(latency_requests(l));
    case STATISTIC_ERRORS: return figure_of_weight(latency_errors(l));
    case STATISTIC_ERROR_RATE: return figure_of((double)latency_errors(l) / (double)latency_requests(l));
    case STATISTIC_SUM: return figure_of_ns(is_timed ? total_ns / WEIGHT_OF_ONE : NAN);
    case STATISTIC_MEAN: return figure_of_ns(is_timed ? latency_mean_ns(l) : NAN);
    case STATISTIC_MIN: return figure_of_ns(is_timed ? (double)l->timed.min_ns : NAN);
    case STATISTIC_MAX: return figure_of_ns(is_timed ? (double)l->timed.max_ns : NAN);
    case STATISTIC_PERCENTILE: return figure_of_ns(is_timed ? latency_percentile_ns(l, wanted->percent) : NAN);
    case STATISTIC_TOTAL_TIME: return figure_of_ns(total_ns / WEIGHT_OF_ONE);
    case STATISTIC_APDEX: return figure_of(is_timed ? latency_apdex(l) : NAN);
    case STATISTIC_STREAMS: return figure_of_weight(l->streams);
    case STATISTIC_SAMPLED_ROWS: return figure_of((double)l->sampled_rows);
    case STATISTIC_TIME_SHARE: return figure_of(time_share);
    case STATISTIC_IMPACT: return figure_of(latency_impact(l, a->asked->role, time_share, &reason));
    case STATISTIC_IMPACT_REASON: latency_impact(l, a->asked->role, time_share, &reason); return figure_of(reason);
    case STATISTIC_DISTINCT: break;
    }
    UNREACHABLE();
}

static figure figure_of_numbers(const statistic *wanted, number_summary *numbers) {
    switch (wanted->kind) {
    case STATISTIC_SUM: return number_summary_sum(numbers);
    case STATISTIC_MEAN: return number_summary_mean(numbers);
    case STATISTIC_MIN: return number_summary_min(numbers);
    case STATISTIC_MAX: return number_summary_max(numbers);
    case STATISTIC_PERCENTILE: return number_summary_percentile(numbers, wanted->percent);
    default: UNREACHABLE();
    }
}

figure accumulators_figure(const accumulators *a, size_t place, void *state, double total_ns) {
    const statistic *wanted = &a->asked->statistics[place];
    void *part = (char *)state + a->offsets[place];
    switch (accumulator_of(a->asked, wanted)) {
    case ACCUMULATOR_COUNT:
    case ACCUMULATOR_ERRORS:
        if (wanted->kind != STATISTIC_ERROR_RATE) return figure_of_weight(*(uint64_t *)part);
        return figure_of((double)*(uint64_t *)part / (double)*(uint64_t *)state);
    case ACCUMULATOR_LATENCY: return figure_of_latency(a, wanted, part, total_ns);
    case ACCUMULATOR_NUMBERS: return figure_of_numbers(wanted, part);
    case ACCUMULATOR_DISTINCT:
        return (figure){.number = (double)distinct_count(part), .is_approximate = !distinct_is_exact(part)};
    }
    UNREACHABLE();
}
