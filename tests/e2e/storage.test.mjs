// When rows are sealed and merged, and what happens when the disk has no room.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertFields, assertRpcStatus, total } from '../lib/assert.mjs';
import { exportRequest, HOUR, MINUTE, SECOND, SIGNALS } from '../lib/otlp.mjs';
import { until } from '../lib/process.mjs';
import { AROUND_NOON, NO_ROWS, NOON, point, repeat, sample } from '../lib/samples.mjs';
import { EMBEDDED, ENGINE, only, Server } from '../lib/server.mjs';
import { noise, noMounts, segmentFiles, settled, smallDisk } from '../lib/storage.mjs';

test('rows are sealed unasked', EMBEDDED, async (t) => {
  await t.test('at --checkpoint-threshold', async (t) => {
    const server = await Server.start(t, { 'checkpoint-threshold': '256KB' });
    await server.send('logs', noise(100));
    assertFields(await server.health(), { unsealed_rows: 100, digesting: false });
    await server.send('logs', noise(200));
    const health = await settled(server, 'the seal', ({ unsealed_rows }) => unsealed_rows === 0);
    assert.ok(health.db_bytes > 300_000 && health.wal_bytes < 100_000, JSON.stringify(health));
  });
  await t.test('after --seal-interval', async (t) => {
    const server = await Server.start(t, { 'seal-interval': '1s' });
    await server.send('traces', sample('traces'));
    const health = await settled(server, 'the seal', ({ unsealed_rows }) => unsealed_rows === 0);
    assert.equal(health.rows.spans, 1);
  });
});

test('merging', EMBEDDED, async (t) => {
  await t.test('leaves a trickle in one segment for each signal and past day', only('duckdb'), async (t) => {
    const server = await Server.start(t);
    const times = repeat(3 * 8, (n) => NOON + BigInt(n) * 3n * HOUR - 12n * HOUR);
    for (const time of times) {
      for (const signal of Object.keys(SIGNALS)) await server.send(signal, sample(signal, [{ time }]));
      await server.seal();
    }
    // Today has one of six that were merged, and two more.
    assertFields(await server.health(), { segments: 3 * (2 + 3), rows: { spans: 24, logs: 24, metrics: 24 } });
    assert.equal(segmentFiles(server).length, 3 * (2 + 3) * 4);
    assert.deepEqual((await server.list('logs', AROUND_NOON)).map((log) => BigInt(log.time_unix_nano)), times.reverse());
  });

  await t.test('shows each row once to queries that run across it, and across seals and evictions', async (t) => {
    const server = await Server.start(t, { 'checkpoint-threshold': '16KB', 'disk-limit': '2MB' });
    const [SIZE, REQUESTS] = [20, 200];
    let [sent, acknowledged, looks] = [0, 0, 0];
    const look = async () => {
      for (; acknowledged < REQUESTS; looks++) {
        const least = acknowledged;
        const { total } = await server.get('logs/chart', { ...AROUND_NOON, step: '1d' });
        assert.ok(total % SIZE === 0 && total >= least * SIZE && total <= sent * SIZE, `${total} rows of ${least} to ${sent} requests`);
        const bodies = (await server.get('logs', { ...AROUND_NOON, limit: 200 })).logs.map((log) => log.body);
        assert.equal(new Set(bodies).size, bodies.length);
      }
    };
    const send = async () => {
      for (; acknowledged < REQUESTS; acknowledged++) await server.send('logs', noise(SIZE, NOON + BigInt(sent++) * MINUTE));
    };
    await Promise.all([send(), look(), look()]).finally(() => (acknowledged = REQUESTS));
    await server.seal();
    assert.ok(looks > 0 && (await server.health()).summary_bytes > 0);
  });
});

test('a full disk gives 503s while reads go on, and writing resumes by itself', { skip: EMBEDDED.skip || noMounts }, async (t) => {
  const disk = await smallDisk(t, '16m');
  const flags = { data: path.join(disk.dir, 'data'), 'disk-limit': 'off', 'disk-min-free': 0, 'checkpoint-threshold': '512KB' };
  const ballast = path.join(disk.seen, 'ballast');
  fs.writeFileSync(ballast, Buffer.alloc(11 << 20)); // Room enough, wherever maintenance happens to be when the disk fills.
  const server = await Server.start(t, flags, { through: disk.enter });
  const count = async () => (await server.get('logs/chart', AROUND_NOON)).total;

  let [stored, reply] = [0, undefined];
  while ((reply = await server.post('logs', noise(50))).status === 200) stored += 50;
  assertRpcStatus(reply, 'protobuf', [503, 14, /No space left|disk is full/]);
  assert.ok(stored > 1000);
  await until('the log line', () => /cannot store: .*(No space left|disk is full)/.test(server.child.stderr));
  assert.equal(await count(), stored);

  await server.kill();
  fs.rmSync(path.join(disk.seen, 'data', 'manifest.spare.jsonl'), { force: ENGINE !== 'duckdb' });
  assert.throws(() => fs.appendFileSync(ballast, Buffer.alloc(16 << 20)), { code: 'ENOSPC' });
  await server.start();
  assert.equal(await count(), stored);
  assert.equal((await server.post('logs', noise(2000))).status, 503);
  assert.equal((await server.request('/health')).status, 503);

  fs.rmSync(ballast);
  await server.send('logs', noise(600));
  await settled(server, 'the seal', ({ unsealed_rows }) => unsealed_rows < 600);
  assert.equal((await server.request('/health')).status, 200);
  await server.killAndRestart();
  assert.equal((await server.list('logs', AROUND_NOON)).length, stored + 600);
});

test('below --disk-min-free, exports get 503 and nothing is removed', EMBEDDED, async (t) => {
  const server = await Server.start(t);
  await server.send('logs', sample('logs'));
  await server.restart({ 'disk-min-free': '1000000GB' });

  const reply = await server.post('logs', sample('logs', [{ text: 'later' }]));
  assertRpcStatus(reply, 'protobuf', [503, 14, /free/]);
  assert.match(reply.headers['retry-after'], /^\d+$/);
  const brief = await server.request('/health');
  assert.deepEqual([brief.status, brief.json.status], [503, 'unavailable']);
  const health = await server.health();
  assertFields(health, { healthy: false, reason: brief.json.reason, rows: { ...NO_ROWS, logs: 1 } });
  assert.equal(health.refused.storage, 1);
  assert.equal((await server.list('logs', AROUND_NOON)).length, 1);

  await server.killAndRestart({ 'disk-min-free': undefined });
  await server.send('logs', sample('logs', [{ text: 'later' }]));
  assert.equal((await server.health()).rows.logs, 2);
});

test("a service's name is cut, so that sealing does not copy a huge one for each span name", async (t) => {
  const server = await Server.start(t);
  const name = `x${'é'.repeat(25_000)}`;
  await server.send('traces', sample('traces', repeat(500, (n) => ({ name: `op${n}` })), name));
  await server.seal();
  const [span] = (await server.get('spans', { ...AROUND_NOON, limit: 1 })).spans;
  assert.deepEqual([span.service, span.resource['service.name']], [name.slice(0, 512), name]);
});

test('delta histograms whose bounds keep changing are sealed with all their buckets', async (t) => {
  const server = await Server.start(t);
  const dataPoints = repeat(10, (n) => ({
    timeUnixNano: NOON + BigInt(n),
    count: 1000n,
    explicitBounds: repeat(1001, (i) => (9 - n) * 1000 + i),
    bucketCounts: [0, ...repeat(1000, () => 1), 0],
  }));
  await server.send('metrics', exportRequest('metrics', 'shop', [{ name: 'h', histogram: { aggregationTemporality: 1, dataPoints } }]));
  await server.seal();
  for (const [agg, value] of Object.entries({ count: 10_000, p50: 4999.5, p99: 9899.5 })) {
    const { series } = await server.get('metrics/query', { ...AROUND_NOON, name: 'h', agg });
    assert.deepEqual(series[0].points.map((point) => point[1]), [value]);
  }
});

test('a counter is exact when its late points are sealed apart, be they few or many', async (t) => {
  const server = await Server.start(t);
  const [BEATS, RESET_AT] = [200, 150];
  const cases = { few: (beat) => [20, 21, 90, RESET_AT].includes(beat), many: (beat) => beat % 5 === 0 };
  for (const late of [false, true]) {
    for (const [name, isLate] of Object.entries(cases)) {
      const beats = repeat(BEATS, (beat) => beat).filter((beat) => isLate(beat) === late);
      const dataPoints = beats.map((beat) => point({ time: NOON + BigInt(beat) * 10n * SECOND, startTimeUnixNano: NOON - 2n * HOUR, asDouble: beat === RESET_AT ? 0 : beat }));
      await server.send('metrics', exportRequest('metrics', 'shop', [{ name, sum: { aggregationTemporality: 2, isMonotonic: true, dataPoints } }]));
    }
    await server.seal();
  }
  for (const name of Object.keys(cases)) {
    const { series } = await server.get('metrics/query', { from: NOON, to: NOON + HOUR, step: '1h', name, agg: 'increase' });
    assert.equal(total(series[0]), RESET_AT - 1 + (BEATS - 1), name);
  }
});
