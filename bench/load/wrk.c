#include "load/wrk.h"

#include <inttypes.h>

#include "results/results.h"
#include "target/child.h"

/* The ids are drawn beforehand and read in order, so that a request costs wrk the same however many records there are:
 * it shares the machine with the server. Each thread starts at a place of its own. */
const char WRK_SCRIPT[] =
    "local threads = 0\n"
    "function setup(thread)\n"
    "  thread:set('number', threads)\n"
    "  threads = threads + 1\n"
    "end\n"
    "local ids, before, after\n"
    "function init(args)\n"
    "  ids = assert(io.open(args[1], 'rb'))\n"
    "  math.randomseed(os.time() * 64 + number)\n"
    "  ids:seek('set', 36 * (math.random(ids:seek('end') / 36) - 1))\n"
    "  before, after = wrk.format('GET', args[2] .. '@'):match('^(.-)@(.*)$')\n"
    "end\n"
    "function request()\n"
    "  local id = ids:read(36)\n"
    "  if not id then\n"
    "    ids:seek('set')\n"
    "    id = ids:read(36)\n"
    "  end\n"
    "  return before .. id .. after\n"
    "end\n"
    "function done(summary, latency)\n"
    "  local e = summary.errors\n"
    "  io.write(('{\"requests\":%d,\"us\":%d,\"failed\":%d,\"p50\":%d,\"p99\":%d}'):format(\n"
    "    summary.requests, summary.duration, e.connect + e.read + e.write + e.status + e.timeout,\n"
    "    latency:percentile(50), latency:percentile(99)))\n"
    "end\n";

static bool read_summary(slice output, wrk_result *result, error *err) {
    slice text = slice_tail(output, slice_find(output, 0, SLICE("{\"requests\":")));
    json_t *summary = json_loadb(text.ptr, text.len, 0, NULL);
    if (!summary) return error_fail(err, ERR_IO, "wrk did not run its script");
    *result = (wrk_result){
        .requests = results_get(summary, "requests"),
        .seconds = results_get(summary, "us") / 1e6,
        .p50_ms = results_get(summary, "p50") / 1e3,
        .p99_ms = results_get(summary, "p99") / 1e3,
    };
    double failed = results_get(summary, "failed");
    json_decref(summary);
    if (failed != 0) return error_fail(err, ERR_IO, "%.0f of wrk's requests failed", failed);
    return true;
}

bool wrk_run(const options *o, const wrk_load *load, wrk_result *result, error *err) {
    char threads[32], connections[32], duration[32];
    snprintf(threads, sizeof threads, "-t%" PRIu64, o->threads);
    snprintf(connections, sizeof connections, "-c%" PRIu64, o->connections);
    snprintf(duration, sizeof duration, "-d%" PRId64 "s", o->duration_ns / SECOND_NS);
    const char *argv[] = {"wrk",        threads,   connections, duration,  "--timeout=20s", "-s",
                          load->script, load->url, "--",        load->ids, load->prefix,    NULL};
    buffer output = {0};
    bool ok = child_run(argv, 0, &output, err) && read_summary(buffer_slice(&output), result, err);
    buffer_free(&output);
    return ok;
}
