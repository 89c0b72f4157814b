// pintail-bench: each command runs for a moment. Its answers and counts are checked, and never its times.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import zlib from 'node:zlib';
import { startWithAdmin } from '../lib/accounts.mjs';
import { assertFields, assertNear } from '../lib/assert.mjs';
import { request } from '../lib/http.mjs';
import { decode, SIGNALS } from '../lib/otlp.mjs';
import { Child, defer, program, run, tempDir, until } from '../lib/process.mjs';
import { EMBEDDED, ENGINE, only, Server } from '../lib/server.mjs';

const BENCH = program('pintail-bench');
const NAMES = ['spans', 'logs', 'metrics'];

/** Runs a command whose words have no spaces, and checks that it leaves no temporary folder behind. */
async function bench(t, words, ...more) {
  const TMPDIR = tempDir(t);
  const ended = await run(BENCH, [...words.split(' '), ...more], { env: { TMPDIR } });
  assert.deepEqual(fs.readdirSync(TMPDIR), []);
  return ended;
}

async function measure(t, words, ...more) {
  const { code, stdout, stderr } = await bench(t, `${words} --json`, ...more);
  assert.equal(code, 0, stderr);
  const results = JSON.parse(stdout);
  assert.equal(results.finished, true);
  return results;
}

/** Serves on loopback. `answer` gets the request and its body, and gives `{ status, headers, body }`. */
async function listen(t, answer) {
  const server = http.createServer(async (incoming, outgoing) => {
    const { status, headers, body } = await answer(incoming, await buffer(incoming));
    outgoing.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Another kind of backend. It keeps the records that it takes, each with the attributes of its resource. */
async function otherBackend(t, refuse = () => undefined) {
  const records = { traces: [], logs: [], metrics: [] };
  const url = await listen(t, (incoming, body) => {
    if (incoming.method !== 'POST') return { status: 404 };
    const refusal = refuse();
    if (refusal) return refusal;
    const signal = incoming.url.replace('/v1/', '');
    const names = SIGNALS[signal];
    for (const group of decode(names.type, zlib.gunzipSync(body))[names.resources]) {
      const resource = attributesOf(group.resource);
      for (const item of group[names.scopes][0][names.items]) {
        const points = (item.gauge ?? item.sum)?.dataPoints.map((point) => ({ ...point, metric: item }));
        records[signal].push(...(points ?? [item]).map((record) => ({ ...record, resource })));
      }
    }
    return { status: 200 };
  });
  return { url, records };
}

const attributesOf = ({ attributes = [] }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
const distinct = (items, key) => new Set(items.map((item) => JSON.stringify(key(item)))).size;
const share = (items, matches) => items.filter(matches).length / items.length;

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) groups.set(key(item), [...(groups.get(key(item)) ?? []), item]);
  return [...groups.values()];
}

test('wrong command lines get one line that names the cause', async (t) => {
  const cases = [
    ['sprint', /no command "sprint"/],
    ['fill --rows many', /--rows: "many" is not a whole number/],
    ['fill --rows 0', /--rows: "0" is not a whole number from 1/],
    ['fill --rows', /--rows needs a value/],
    ['fill --signal traces', /"traces" is not one of spans\|logs\|metrics/],
    ['fill --memory-limit 2GB', /no flag --memory-limit \(flags for the server go after --\)/],
    ['fill --spread 30d', /--spread goes with --shape fleet/],
    ['fill --url localhost', /not a URL/],
    ['reads --levels 10M,1M', /the levels must rise/],
    ['scans --questions spans,slowish', /"slowish" is not one of spans \(address .* log-facets\)/],
    ['scans --signal logs --questions map', /picks none/],
    ['scans --signal metrics', /no questions about metrics/],
    ['scans --shape uniform', /only --shape fleet has/],
    ['report', /at least one file/],
  ];
  for (const [words, cause] of cases) {
    const { code, stderr } = await bench(t, words);
    assert.equal(code, 2, words);
    assert.match(stderr, cause);
    assert.equal(stderr.trimEnd().split('\n').length, 1);
  }
  const { code, stdout } = await bench(t, 'reads --help');
  assert.equal(code, 0);
  assert.match(stdout, /--levels .*\(default 1M,10M,100M\)/);
});

test('floor walks every signal in every compression, and a seed decides the bytes', async (t) => {
  const sizes = async (words) => {
    const { floors } = await measure(t, `floor --rows 3k --batch 1k --shape fleet ${words}`);
    assert.deepEqual(floors.map((row) => row.signal), NAMES);
    for (const row of floors) assert.equal(row.wire_bytes_per_row < row.plain_bytes_per_row, row.compression !== 'none');
    return floors.map((row) => row.plain_bytes_per_row);
  };
  const plain = await sizes('--compression none');
  assert.deepEqual(await sizes('--compression gzip'), plain);
  assert.deepEqual(await sizes('--compression zstd'), plain);
  assert.notDeepEqual(await sizes('--seed 2'), plain);
});

test('the uniform workload is as documented', async (t) => {
  const { url, records } = await otherBackend(t);
  const { fills } = await measure(t, `fill --url ${url} --rows 10k --batch 3k`);
  for (const row of fills) assertFields(row, { backend: 'other', rows: 10_000, count_verified: false, cpu_per_million: null });
  for (const sent of Object.values(records)) {
    assert.equal(sent.length, 10_000);
    assert.equal(distinct(sent, (record) => record.resource), 1);
    assert.equal(Object.keys(sent[0].resource).length, 3);
  }
  const { traces, logs, metrics } = records;
  assert.equal(distinct(traces, (span) => span.traceId), 10_000);
  assert.equal(distinct(traces, (span) => span.name), 13);
  assertNear(share(traces, (span) => attributesOf(span)['http.status_code'] === 200), 0.92, 0.02);
  assert.equal(distinct(logs, (log) => log.body), 18);
  assertNear(share(logs, (log) => log.severityText === 'ERROR'), 0.2, 0.1);
  for (const log of logs) {
    assert.match(log.body.stringValue, /^.{15,60}$/);
    assert.match(attributesOf(log)['user.id'], /^[a-zA-Z0-9]{16}$/);
  }
  assert.equal(distinct(metrics, (point) => point.metric.name), 10);
  assert.ok(metrics.every((point) => point.asDouble >= 0 && point.asDouble < 100));
});

test('the fleet workload is as documented, and is spread over the time asked for', async (t) => {
  const { url, records } = await otherBackend(t);
  await measure(t, `fill --url ${url} --shape fleet --spread 30d --rows 30k --batch 7k --connections 1`);
  for (const sent of Object.values(records)) {
    assert.equal(distinct(sent, (record) => record.resource), 30);
    assert.equal(Object.keys(sent[0].resource).length, 8);
    const ages = sent.map((record) => (Date.now() - (record.timeUnixNano ?? record.startTimeUnixNano) / 1e6) / 86_400_000);
    assertNear(Math.max(...ages), 30, 0.01);
    assert.ok(Math.abs(Math.min(...ages)) < 0.5);
  }
  const { traces, logs, metrics } = records;
  for (const spans of groupBy(traces, (span) => span.traceId.toString('hex'))) {
    assert.ok(spans.length >= 3 && spans.length <= 12);
    const orphans = spans.filter((span) => !spans.some((parent) => span.parentSpanId?.equals(parent.spanId)));
    assert.deepEqual(orphans.map((span) => span.parentSpanId), [undefined]);
  }
  const served = traces.filter((span) => span.kind === 2);
  assert.equal(distinct(served, (span) => span.name), 200);
  assert.ok(served.every((span) => span.attributes.length === 5));
  const stacks = traces.filter((span) => span.events).map((span) => attributesOf(span.events[0])['exception.stacktrace']);
  assertNear(stacks.length, 300, 0.2);
  for (const stack of stacks) assert.match(stack, /^.*(\n\tat .*){12,23}$/);

  assert.equal(distinct(logs, (log) => log.body.stringValue.replace(/\b[0-9a-f]{12}\b|[0-9.]+/g, '#')), 60);
  assertNear(share(logs, (log) => log.traceId), 0.7, 0.03);

  const series = groupBy(metrics, (point) => JSON.stringify([point.metric.name, point.resource, point.attributes]));
  assert.equal(series.length, 10_000);
  assert.equal(distinct(metrics, (point) => point.metric.name), 20);
  const counters = series.filter(([first]) => first.metric.sum);
  assert.equal(counters.length, 5000);
  assert.ok(counters.every(([a, b, c]) => a.asInt <= b.asInt && b.asInt <= c.asInt));
});

test('fill takes either kind of token, and keeps it out of the results', async (t) => {
  const { server, admin } = await startWithAdmin(t, { 'grpc-listen': '127.0.0.1:0' });
  const fill = `fill --url ${server.url} --signal logs --rows 100`;
  const { token } = await admin.apiToken();
  const results = await measure(t, `${fill} --grpc --grpc-address ${await server.grpcAddress()} --token ${token}`);
  assertFields(results.fills[0], { rows: 100, count_verified: true });
  assert.ok(!JSON.stringify(results).includes(token));
  await measure(t, `${fill} --token=${(await admin.ingestToken('default')).token}`);
  assert.equal((await admin.ok('GET', '/api/health/deep')).rows.logs, 200);
});

test('fill sends a refused request again, and stops at any other failure', async (t) => {
  const refusals = [{ status: 503 }, { status: 429 }];
  const busy = await otherBackend(t, () => refusals.pop());
  const { fills } = await measure(t, `fill --url ${busy.url} --signal spans --rows 500 --batch 100`);
  assertFields(fills[0], { rows: 500, refused: 2 });
  assert.equal(distinct(busy.records.traces, (span) => span.spanId), 500);

  const cases = [
    [{ status: 400, body: 'no thanks' }, /the server answered 400: no thanks/],
    [{ status: 200, body: Buffer.from([0x0a, 2, 0x08, 7]) }, /rejected 7 rows/],
  ];
  for (const [reply, cause] of cases) {
    const { url } = await otherBackend(t, () => reply);
    const { code, stderr } = await bench(t, `fill --url ${url} --rows 500`);
    assert.equal(code, 1);
    assert.match(stderr, cause);
  }
});

test('fill starts a server, and report sizes a fleet from its results', async (t) => {
  const dir = tempDir(t);
  const output = path.join(dir, 'fill.json');
  const results = await measure(t, 'fill --rows 5k --batch 1k --compression zstd --label a<b', '--output', output);
  assert.deepEqual(JSON.parse(fs.readFileSync(output, 'utf8')), results);
  assert.deepEqual(results.fills.map((row) => row.signal), NAMES);
  for (const row of results.fills) {
    assertFields(row, { rows: 5000, count_verified: true, unsealed_rows: 0 });
    assertNear(row.floor_ratio, row.cpu_per_million / row.floor_per_million, 1e-4);
    assert.ok(row.bytes_per_row > 0 && row.peak_memory_bytes > 0);
  }

  const { code, stdout, stderr } = await bench(t, 'report --fleet 10,10,10 --disk 1000GB --charts', dir, output);
  assert.equal(code, 0, stderr);
  const bytesPerDay = results.fills.reduce((sum, row) => sum + 10 * 86_400 * row.bytes_per_row, 0);
  const [, days] = /\| all .*\| +([0-9.]+) \|$/m.exec(stdout);
  assertNear(Number(days), (1000 * 2 ** 30) / bytesPerDay, 0.01);
  assert.match(stdout, /!\[.*ingest-cpu\.svg/);
  assert.match(fs.readFileSync(path.join(dir, 'ingest-cpu.svg'), 'utf8'), /a&#60;b, uniform, logs, 5k/);
});

test('fill sends over gRPC', async (t) => {
  const { fills } = await measure(t, 'fill --grpc --rows 10k --batch 4k --compression none');
  assert.equal(fills.length, 3);
  for (const row of fills) assertFields(row, { protocol: 'grpc', rows: 10_000, count_verified: true });

  const { code, stderr } = await bench(t, 'fill --grpc --signal logs --rows 1k -- --max-request-size 1KB');
  assert.equal(code, 1);
  assert.match(stderr, /larger than the limit/);
});

test('fill fails before it sends if the disk is too small or the server refuses a flag', async (t) => {
  const tooMany = await bench(t, 'fill --signal logs --rows 100B');
  assert.equal(tooMany.code, 1);
  assert.match(tooMany.stderr, /this may need .* free/);
  const wrongFlag = await bench(t, 'fill -- --no-such-flag');
  assert.equal(wrongFlag.code, 1);
  assert.match(wrongFlag.stderr, /no-such-flag[^]*the server exited with status/);
});

test('a server that starts again during a fill is counted', async (t) => {
  const server = await Server.start(t);
  let posted = false;
  const url = await listen(t, async ({ url: target, method, headers }, sent) => {
    const { status, body, json } = await request(server.url + target, { method, headers, body: sent });
    posted ||= method === 'POST';
    return { status, body: posted && method === 'GET' ? JSON.stringify({ ...json, start_time_seconds: json.start_time_seconds + 1 }) : body };
  });
  const { fills } = await measure(t, `fill --signal spans,logs --rows 1k --url ${url}`);
  assert.deepEqual(fills.map((row) => row.restarts), [1, 0]);
});

test('an interrupt stops the server and keeps the results so far', EMBEDDED, async (t) => {
  const [data, output] = [tempDir(t), path.join(tempDir(t), 'results.json')];
  const saved = () => (fs.existsSync(output) ? JSON.parse(fs.readFileSync(output, 'utf8')) : {});
  const words = 'reads --signal metrics --levels 1k,50M --batch 10 --repeats 1'.split(' ');
  const child = new Child(BENCH, [...words, '--data', data, '--output', output]);
  defer(t, () => child.process.kill('SIGKILL'));
  await until('the first level', () => child.ended ?? saved().levels);
  child.process.kill('SIGINT');
  assert.equal((await child.wait()).code, 130, child.log);
  assertFields(saved(), { finished: false, error: 'interrupted' });
  assertFields(saved().levels[0], { level: 1000, passed: true });
  // A folder is locked for as long as its server runs.
  assert.ok((await (await Server.start(t, { data })).health()).rows.metrics >= 1000);
});

test('reads checks every page of the uniform workload, cold and warm, beside the baseline', async (t) => {
  const { pages, cliffs } = await measure(t, 'reads --levels 5k --batch 1k --repeats 2 --timeout 60s --baseline');
  assert.deepEqual(cliffs.map((row) => row.signal), NAMES);
  for (const row of pages) {
    assert.equal(row.verdict, 'right', row.problem);
    assert.equal(row.matched_rows === 0, /^absent|^issues$/.test(row.page), row.page);
    assert.notEqual(row.cold_ms, null);
    assert.equal(row.baseline_ms !== null, row.published);
  }
  assert.equal(pages.filter((row) => row.published).length, 9);
});

test('reads checks every page of a fleet, at each level', async (t) => {
  const { url } = await Server.start(t);
  const words = 'reads --shape fleet --spread 3h --levels 15k,40k --batch 7k --repeats 1 --timeout 60s --baseline';
  const { pages, levels } = await measure(t, `${words} --url ${url}`);
  assert.deepEqual(levels.map((row) => row.level), NAMES.flatMap(() => [15_000, 40_000]));
  for (const row of pages) {
    assert.equal(row.verdict, 'right', row.problem);
    assert.equal(row.matched_rows === 0, row.page.startsWith('absent'), row.page);
  }
  const again = await bench(t, `${words} --url ${url}`);
  assert.equal(again.code, 1);
  assert.match(again.stderr, /already holds 40000 rows of spans/);
});

test('reads fails a level for each kind of wrong answer', async (t) => {
  // The first request that matches a pattern gets its lie, and the page that asked must be caught with that problem.
  const lies = [
    [/endpoints\?/, ({ endpoints }) => (endpoints[3].p95_ms *= 1.03), /p95 of .* too high/],
    [/endpoints\?/, ({ endpoints }) => endpoints[0].count++, /count is/],
    [/endpoints\?/, (reply) => (reply.partial = 'rounded'), /partial: rounded/],
    [/endpoints\?/, ({ endpoints }) => endpoints.reverse(), /(service|name) is/],
    [/endpoints\/chart/, ({ series }) => (series[1].points[0][1] *= 0.97), /too low/],
    [/issues\?/, ({ issues }) => issues.shift(), /the reply has \d+ issues/],
    [/issues\?/, ({ issues }) => (issues[0].message += '!'), /message is/],
    [/spans\?/, ({ spans }) => spans[0].duration_ms++, /duration_ms is/],
    [/traces\//, ({ spans }) => spans.pop(), /is missing/],
    [/logs\/chart/, (reply) => reply.total--, /total is/],
    [/logs\/chart/, ({ series }) => series[0].points[0][1]++, /the value is/],
    [/logs\?.*timeout/, ({ logs }) => (logs[1] = logs[0]), /is missing/],
    [/logs\?.*trace_id:(?!efcdab)/, ({ logs }) => (logs[0].body += '!'), /body is/],
    [/agg=avg&by=service/, ({ series }) => (series[0].points[0][1] *= 1.000001), /the value is/],
    [/agg=rate/, ({ series }) => series[0].points.pop(), /is missing/],
  ];
  const told = new Map();
  const server = await Server.start(t);
  const url = await listen(t, async ({ url: target, method, headers }, sent) => {
    const reply = await request(server.url + target, { method, headers, body: sent });
    const lie = lies.find((entry) => entry[0].test(target) && !told.has(entry));
    // One lie to a page: the others that it asks for come with the same end of their range.
    const to = new URL(target, server.url).searchParams.get('to');
    if (!lie || (to && [...told.values()].some((earlier) => earlier.includes(to)))) return { status: reply.status, body: reply.body };
    told.set(lie, target);
    lie[1](reply.json);
    return { status: reply.status, body: JSON.stringify(reply.json) };
  });

  const words = `reads --shape fleet --spread 1h --levels 30k,40k --repeats 1 --timeout 60s --json --url ${url}`;
  const { code, stdout, stderr } = await bench(t, words);
  assert.equal(code, 1);
  assert.match(stderr, /the server gave a wrong answer/);
  const { pages, levels } = JSON.parse(stdout);
  assert.deepEqual(levels.map((row) => [row.level, row.passed]), NAMES.map(() => [30_000, false]));
  const wrong = pages.filter((row) => row.verdict === 'wrong');
  assert.equal(wrong.length, lies.length);
  for (const lie of lies) {
    assert.match(wrong.find((row) => row.problem.includes(`(GET ${told.get(lie)})`))?.problem ?? 'not caught', lie[2]);
  }
});

test('scans asks every question beside DuckDB, and can ask a kept store again', only('duckdb'), async (t) => {
  const [data, output] = [tempDir(t), path.join(tempDir(t), 'scans.json')];
  const words = `scans --spread 3h --repeats 1 --data ${data} --levels`;
  const { scans, scan_sets: sets } = await measure(t, `${words} 6k`, '--output', output);
  assert.equal(scans.length, 35);
  for (const row of scans) {
    assert.equal(row.verdict, 'right', row.problem);
    assert.ok(row.cpu_ms > 0 && (row.matched_rows > 0 || row.question.endsWith('address')), row.question);
    assert.equal(row.duckdb_ratio > 0, !['charts', 'pages'].includes(row.set), row.question);
    assert.equal(row.floor_ratio > 0, row.set === 'logs', row.question);
  }
  assert.equal(scans.find((row) => row.question === 'p95').key_values, 40);
  const ratios = scans.filter((row) => row.set === 'spans').map((row) => row.duckdb_ratio);
  assertNear(sets[0].duckdb_ratio_mean, ratios.reduce((product, ratio) => product * ratio) ** (1 / 7), 1e-4);
  assert.match((await bench(t, 'report', output)).stdout, /\| top-paths .*\| right +\|\n[^]*## Scans, by set/);

  const again = await measure(t, `${words} 1k,6k --questions top-paths`);
  assert.equal(again.fills, undefined);
  assert.deepEqual(again.scans.map((row) => [row.level, row.question, row.verdict]), [[6000, 'top-paths', 'right']]);
  for (const [more, cause] of [['6k --seed 2', /filled with --seed 1/], ['7k', /leave room for 6000/]]) {
    const { code, stderr } = await bench(t, `${words} ${more}`);
    assert.equal(code, 1);
    assert.match(stderr, cause);
  }
});

test('scans catches each kind of wrong answer', async (t) => {
  // The questions are asked in this order. Each gets its lie at the first level, and the truth at the second.
  const lies = [
    ['slow', ({ groups }) => groups[0].values.count++, /the count is/],
    ['negation', (reply) => (reply.partial = 'rounded'), /partial: rounded/],
    ['top-addresses', ({ groups }) => (groups[9].labels['client.address'] = '10.9.9.9'), /should not be there/],
    ['top-paths', ({ groups }) => (groups[1] = groups[0]), /is there twice/],
    ['p95', ({ groups }) => (groups[0].values['p95(duration)'] *= 1.03), /is [0-9.]+, not/],
    ['p95-filtered', ({ groups }) => groups.reverse(), /out of order/],
    ['chart-filtered', ({ series }) => series[0].points.pop(), /is missing/],
    ['chart-grouped', ({ series }) => series[1].points[0][1]++, /"200 at \d+" is/],
    ['facets', ({ facets }) => facets.at(-1).values.pop(), /the list has/],
    ['compare', ({ keys }) => keys[0].values[0].other++, /other is/],
    ['heatmap', ({ buckets }) => (buckets.at(-1).points[0][0] += 300), /the bucket from/],
    ['slowest', ({ spans }) => spans.reverse(), /out of order/],
    ['map', ({ edges }) => edges[0].errors++, /errors of \w+ to/],
    ['sql-top-addresses', ({ rows }) => rows[0][1]--, /is \d+, not/],
  ].filter(([name]) => ENGINE !== 'sqlite' || !name.startsWith('sql-'));
  let asked = 0;
  const server = await Server.start(t);
  const url = await listen(t, async ({ url: target, method, headers }, sent) => {
    const { status, body, json } = await request(server.url + target, { method, headers, body: sent });
    const lie = target.startsWith('/api/v1/') && lies[asked++];
    if (lie) lie[1](json);
    return { status, body: lie ? JSON.stringify(json) : body };
  });

  const names = lies.map(([name]) => name);
  const { code, stdout, stderr } = await bench(t, `scans --spread 3h --levels 4k,6k --repeats 1 --json --url ${url} --questions ${names}`);
  assert.equal(code, 1);
  assert.match(stderr, /the server gave a wrong answer/);
  const { scans } = JSON.parse(stdout);
  assert.deepEqual(scans.map((row) => [row.question, row.verdict]), ['wrong', 'right'].flatMap((verdict) => names.map((name) => [name, verdict])));
  lies.forEach(([, , problem], i) => assert.match(scans[i].problem, problem));
  assert.match((await bench(t, `scans --levels 6k --url ${url}`)).stderr, /holds 6000 rows of spans, and this command knows of 0/);
});

test('throughput ramps up to where a server refuses, and counts only what it took', async (t) => {
  // A step that is refused whole fails however fast the machine is.
  let taken = 0;
  const { url, records } = await otherBackend(t, () => (taken++ < 30 ? undefined : { status: 503 }));
  const { steps, ramps, overloads = [] } = await measure(t, `throughput --url ${url} --signal logs --batch 300 --duration 100ms --connections 4`);
  assert.deepEqual(ramps.filter((row) => row.ramp !== 'request rate').map((row) => row.ramp), ['batch size', 'small batches']);
  assert.ok(records.logs.length > 0);
  assert.equal([...steps, ...overloads].reduce((sum, row) => sum + row.refused, 0), Math.max(taken - 30, 0));
  for (const ramp of ramps) {
    const own = steps.filter((row) => row.ramp === ramp.ramp);
    const pick = (choose, passed, key) => choose(...own.filter((row) => row.passed === passed).map((row) => row[key]));
    assert.equal(ramp.rows_per_second ?? -Infinity, pick(Math.max, true, 'rows_per_second'));
    assert.equal(ramp.failing_rows_per_second ?? Infinity, pick(Math.min, false, 'target_rows_per_second'));
  }
  assert.ok(steps.some((row) => !row.passed));
  const peak = ramps.find((row) => row.ramp === 'request rate')?.rows_per_second;
  assert.equal(overloads.length, peak ? 1 : 0);
  // Each of the two figures is written with six digits.
  for (const row of overloads) assertNear(row.target_rows_per_second, 2 * peak, 1e-5);
});

test('mixed checks the pages while every signal is written', async (t) => {
  const words = 'mixed --shape fleet --rows 40k --batch 2k --connections 2 --load 20 --duration 500ms --repeats 1 --timeout 60s';
  const { mixed_writes: writes, mixed_pages: pages, idle } = await measure(t, words);
  assert.deepEqual(writes.map((row) => [row.signal, row.restarts]), NAMES.map((name) => [name, 0]));
  assert.deepEqual(idle.map((row) => [row.when, row.memory_bytes > 0]), [['empty', true], ['after the load', true]]);
  assert.equal(pages.length, 9);
  for (const row of pages) {
    assert.equal(row.verdict, 'right', row.problem);
    assert.ok(row.loads > 0 && row.crowded_p95_ms > 0 && row.slow_query_ms > 0);
  }
});
