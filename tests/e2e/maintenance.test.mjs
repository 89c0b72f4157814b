// Merging, expiry and eviction when things are hard: little memory, a segment that cannot be read, a long backlog.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertFields, total } from '../lib/assert.mjs';
import { DAY, encode, HOUR } from '../lib/otlp.mjs';
import { isSanitized, program, until } from '../lib/process.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { EMBEDDED, ENGINE, only, Server } from '../lib/server.mjs';
import { noise, segmentFiles, settled } from '../lib/storage.mjs';

const MB = 1024 * 1024;
const LITTLE_MEMORY = { 'memory-limit': '256MB' };

async function assertPeakBelow(t, server, bytes) {
  const peak = (await server.health()).peak_memory_bytes;
  t.diagnostic(`peak ${Math.round(peak / MB)} MB`);
  if (!isSanitized(program('pintail'))) assert.ok(peak < bytes, `${peak} bytes`);
}

/** Its files are sound, but opening one fails, as it would for want of permission. */
function makeUnreadable(server, suffix) {
  const file = segmentFiles(server).find((name) => name.endsWith(suffix));
  fs.rmSync(file);
  fs.symlinkSync(path.basename(file), file);
}

test('what is large in memory and small on disk is not merged beyond the memory for it', EMBEDDED, async (t) => {
  const long = (n) => `${n} ${'x'.repeat(8000)}`;
  const kinds = {
    series: (first) => ['metrics', sample('metrics', repeat(800, (n) => ({ attributes: { query: long(first + n) } })))],
    resources: (first) => ['logs', { resourceLogs: repeat(800, (n) => sample('logs', [{}], 'shop', { command: long(first + n) }).resourceLogs[0]) }],
    rows: (first) => ['logs', sample('logs', repeat(6, (n) => ({ text: `${first + n} ${'x'.repeat(MB)}` })))],
  };
  for (const [name, make] of Object.entries(kinds)) {
    await t.test(name, async (t) => {
      const server = await Server.start(t, LITTLE_MEMORY);
      for (let round = 0; round < 11; round++) {
        await server.send(...make(round * 1000));
        await server.seal();
      }
      await assertPeakBelow(t, server, 150 * MB);
      const { rows, segments } = await server.health();
      assert.ok(ENGINE === 'duckdb' ? segments === 11 : segments >= 11, `${segments} segments`);
      await server.restart({ ...LITTLE_MEMORY, retention: '1d', 'retention-summaries': 'off' });
      await settled(server, 'expiry', ({ rows }) => rows.logs + rows.metrics === 0);
      await assertPeakBelow(t, server, 150 * MB);
      assertFields((await server.get('services', AROUND_NOON)).services[0], { logs: rows.logs, points: rows.metrics });
    });
  }
});

test('a metric of many sparse series is summarized in passes, with every point', EMBEDDED, async (t) => {
  const [SERIES, HOURS] = [30_000, 24];
  const server = await Server.start(t, { 'memory-limit': '2GB' });
  const [start, bytesOf] = [NOON - 12n * HOUR, (time) => Buffer.from(BigInt64Array.of(time).buffer)];
  const request = Buffer.from(encode('metrics', sample('metrics', repeat(SERIES, (n) => ({ time: start, asDouble: n, attributes: { n: BigInt(n) } })))));
  const [first, places] = [bytesOf(start), []];
  for (let place = -1; (place = request.indexOf(first, place + 1)) >= 0; ) places.push(place);
  for (let hour = 0n; hour < HOURS; hour++) {
    for (const place of places) request.writeBigInt64LE(start + hour * HOUR, place);
    await server.send('metrics', request);
  }
  await server.restart({ ...LITTLE_MEMORY, retention: '1d', 'retention-summaries': 'off' });
  const { segments } = await settled(server, 'expiry', ({ rows }) => rows.metrics === 0);
  if (ENGINE === 'duckdb') assert.equal(segments, 1);
  await assertPeakBelow(t, server, 110 * MB);
  for (const step of ['1h', '1d']) {
    for (const n of [0, 12_345, SERIES - 1]) {
      const ask = async (agg) => (await server.get('metrics/query', { ...AROUND_NOON, name: 'level', q: `n:${n}`, step, agg })).series[0];
      assert.deepEqual([total(await ask('count')), (await ask('max')).points[0][1]], [HOURS, n]);
    }
  }
  assertFields((await server.get('services', { from: start + HOUR, to: start + DAY })).services[0], { points: SERIES * (HOURS - 1) });
});

test('a merge that keeps failing holds up no other, and costs no summaries', only('duckdb'), async (t) => {
  const server = await Server.start(t, { 'disk-limit': '4MB' });
  const sealOne = async (signal, request) => {
    await server.send(signal, request);
    await server.seal();
  };
  for (let n = 0; n < 6; n++) {
    await sealOne('traces', sample('traces', [{ time: NOON + DAY }]));
    if (n === 0) makeUnreadable(server, 'spans.sources.parquet');
  }
  for (let n = 0; n < 6; n++) await sealOne('metrics', sample('metrics', [{ time: NOON + DAY + BigInt(n) }]));
  assertFields(await server.health(), { segments: 6 + 1, losses: 0 });
  for (let n = 0; n < 10; n++) await sealOne('logs', noise(400));
  assert.ok((await server.health()).rows.logs < 4000);
  assert.equal((await server.get('logs/chart', AROUND_NOON)).total, 4000);
  assert.equal(server.child.stderr.match(/merge spans/g).length, 3);
});

test('a segment that cannot be summarized holds up the expiry of no other, and goes when room is short', only('duckdb'), async (t) => {
  const server = await Server.start(t);
  await server.send('logs', noise(400, NOON - DAY));
  await server.send('logs', noise(100));
  await server.stop();
  makeUnreadable(server, 'logs.summary');
  await server.start({ retention: '1d', 'retention-summaries': 'off' });
  await until('expiry', async () => (await server.health()).rows.logs === 400);
  await server.restart({ 'disk-limit': '256KB' });
  await settled(server, 'eviction', ({ rows }) => rows.logs === 0);
  await until('the warning', () => /no summary of them could be written/.test(server.child.stderr));
  assert.equal((await server.get('logs/chart', AROUND_NOON)).total, 100);
});

test('seals go on while a lowered disk limit is being reached', only('duckdb'), async (t) => {
  const server = await Server.start(t, { 'memory-limit': '1GB' });
  for (let day = 0n; day < 120n; day++) {
    await server.send('logs', noise(100, NOON - day * DAY));
    if (day % 30n === 29n) await server.seal();
  }
  await server.restart({ 'disk-limit': '1MB', 'log-level': 'debug' });
  await server.send('logs', noise(150, NOON + DAY));
  const backlog = (await server.health()).db_bytes;
  await settled(server, 'eviction');
  if (backlog < 2 * MB) return t.skip('eviction had ended before the rows came');
  await until('the log of many removals after the seal', () => server.child.stderr.split('sealed logs')[1]?.match(/for --disk-limit/g)?.length > 5);
});
