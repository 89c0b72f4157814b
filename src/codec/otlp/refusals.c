/* Decides which rows stay, and lists the others: for each, as a varint, how many rows were kept since the last. */
#include <stdio.h>

#include "base/units.h"
#include "base/utf8.h"
#include "codec/otlp/canonical.h"

#define NAME_SHOWN_MAX 60
#define METRIC_NAME_SHOWN_MAX 255

const char *otlp_refusal_name(otlp_refusal cause) {
    static const char *const names[OTLP_REFUSAL_COUNT] = {
        [OTLP_BAD_ID] = "bad_id",   [OTLP_NO_TIME] = "no_time", [OTLP_BAD_POINT] = "bad_point",
        [OTLP_TOO_OLD] = "too_old", [OTLP_TOO_NEW] = "too_new", [OTLP_TOO_MANY_SERIES] = "too_many_series",
    };
    return names[cause];
}

static void read_next_replayed(decoder *d, size_t from) {
    d->next_replayed = pb_more(&d->replayed) ? from + pb_read_varint(&d->replayed) : SIZE_MAX;
}

void decoder_start_replay(decoder *d) {
    d->replayed = pb_open(text_at(d->options->refused_rows));
    read_next_replayed(d, 0);
}

static bool describe(decoder *d, slice name, const char *problem) {
    static const char *const nouns[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = "span", [SIGNAL_LOGS] = "log record", [SIGNAL_METRICS] = "data point of"};
    if (!canonical_repair(d, &name)) return false;
    name = utf8_truncate(name, d->payload->signal == SIGNAL_METRICS ? METRIC_NAME_SHOWN_MAX : NAME_SHOWN_MAX);
    snprintf(d->result->message, sizeof d->result->message, "%s \"%.*s\" (number %zu in the request): %s",
             nouns[d->payload->signal], SLICE_ARGS(name), d->ordinal + 1, problem);
    return true;
}

bool decoder_refuse(decoder *d, otlp_refusal cause, slice name, const char *problem) {
    /* The sender hears of one row. A flood of series is what it most needs to know of. */
    bool is_reported =
        d->result->refused_total == 0 || (cause == OTLP_TOO_MANY_SERIES && d->result->refused[cause] == 0);
    d->result->refused_total++;
    d->result->refused[cause]++;
    if (is_reported && !describe(d, name, problem)) return false;
    pb_write_varint(&d->refused, d->ordinal - d->after_refused);
    if (d->ordinal == d->next_replayed) read_next_replayed(d, d->ordinal + 1);
    d->ordinal++;
    d->after_refused = d->ordinal;
    if (d->refused.failed) return decoder_no_scratch(d);
    return true;
}

static bool refuse_time(decoder *d, otlp_refusal cause, uint64_t time_ns, slice name) {
    char problem[128] = "", when[UNITS_TEXT_MAX];
    if (d->result->refused_total == 0) {
        snprintf(problem, sizeof problem, "its time, %s, is %s",
                 time_ns < INT64_MAX ? units_format_time(when, (int64_t)time_ns) : "after 2262",
                 cause == OTLP_TOO_OLD ? "older than --retention keeps" : "too far in the future");
    }
    return decoder_refuse(d, cause, name, problem);
}

bool decoder_accept(decoder *d, uint64_t time_ns, slice name) {
    const otlp_options *options = d->options;
    if (UNLIKELY(time_ns >= INT64_MAX)) return refuse_time(d, OTLP_TOO_NEW, time_ns, name);
    if (UNLIKELY(options->refused_rows)) {
        if (d->ordinal == d->next_replayed) return decoder_refuse(d, OTLP_TOO_OLD, name, "it was refused on arrival");
    } else if (UNLIKELY((int64_t)time_ns < options->oldest_ns || (int64_t)time_ns > options->newest_ns)) {
        return refuse_time(d, (int64_t)time_ns < options->oldest_ns ? OTLP_TOO_OLD : OTLP_TOO_NEW, time_ns, name);
    }
    batch *rows = d->rows;
    rows->min_time_ns = MIN(rows->min_time_ns, (int64_t)time_ns);
    rows->max_time_ns = MAX(rows->max_time_ns, (int64_t)time_ns);
    rows->count++;
    d->ordinal++;
    return true;
}

bool decoder_accept_series(decoder *d, uint64_t time_ns, dictionary_entry *entry) {
    const otlp_options *options = d->options;
    const series *s = entry->item;
    /* A point that is refused for its time must not make its series active. */
    if (time_ns >= INT64_MAX || (int64_t)time_ns < options->oldest_ns || (int64_t)time_ns > options->newest_ns)
        return decoder_accept(d, time_ns, s->metric->name);
    if (series_limit_admit(options->series_limit, &d->report, s, d->err)) {
        entry->admitted = d->report_key;
        return decoder_accept(d, time_ns, s->metric->name);
    }
    if (d->err->kind != ERR_LIMIT) return false;
    char problem[256] = "";
    if (d->result->refused[OTLP_TOO_MANY_SERIES] == 0) {
        snprintf(problem, sizeof problem, "its series is new, and %.120s; look for an attribute with many values",
                 d->err->message);
    }
    return decoder_refuse(d, OTLP_TOO_MANY_SERIES, s->metric->name, problem);
}
