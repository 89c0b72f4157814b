// A busy day's segments get a rollup, which must change no answer. Each is compared with that of a server that has none.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertFields } from '../lib/assert.mjs';
import { DAY, HOUR, keyValues, MS, nowNs } from '../lib/otlp.mjs';
import { tempDir, until } from '../lib/process.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { only, Server } from '../lib/server.mjs';
import { flipBit, manifestOf, pintail, rollupsOf, segmentFiles, settled } from '../lib/storage.mjs';

/** Under this limit, a segment with the padding is too large to be merged. */
const [FLAGS, PADDING_BYTES] = [{ 'disk-limit': '16MB' }, 180_000];
const RANGES = [AROUND_NOON, { from: NOON - 12n * HOUR, to: NOON + 12n * HOUR }, { from: NOON + HOUR, to: NOON + 2n * DAY }];
const QUESTIONS = [
  ['services'], ['endpoints'], ['endpoints', { q: 'service:till' }], ['endpoints', { q: 'tier:gold' }], ['endpoints', { q: 'service:none' }],
  ['endpoints/chart', { step: '1d' }], ['endpoints/chart', { step: '1h' }], ['issues'],
  ['logs/chart', { step: '1d' }], ['logs/chart', { step: '1d', q: 'severity:>=error' }], ['logs/chart', { step: '1d', q: 'tier:gold' }],
];

const answers = (server, questions = QUESTIONS) =>
  Promise.all(RANGES.flatMap((range) => questions.map(([route, params]) => server.get(route, { ...range, ...params }))));
const summaryOf = (server, { segment, signal }) => path.join(server.flags.data, 'segments', `${String(segment).padStart(12, '0')}.${signal}.summary`);
const rolledRows = (server, signal) => rollupsOf(server).filter((rollup) => rollup.signal === signal).map(({ rows }) => rows).sort((a, b) => a - b);

class Pair {
  #sent = 0;

  static async start(t) {
    return Object.assign(new Pair(), { server: await Server.start(t, FLAGS), plain: await Server.start(t) });
  }

  /** A segment of 100 spans and one of 100 logs. The first row may have a time of its own. */
  async seal(time, first = time) {
    const batch = this.#sent++;
    const row = (n) => ({ time: n ? time + BigInt(n) * MS : first, attributes: { tier: n % 3 ? 'basic' : 'gold' } });
    const events = [{ name: 'exception', timeUnixNano: time, attributes: keyValues({ 'exception.type': 'E' }) }];
    const span = (n) => ({
      ...row(n),
      name: `work ${(n + batch) % 7}`,
      endTimeUnixNano: row(n).time + BigInt(1 + n * (batch + 1)) * 9n * MS,
      ...(n === 5 && { status: { code: 2 }, events }),
      ...(n === 6 && { attributes: { padding: randomBytes(PADDING_BYTES * 1.1).toString('base64') } }),
    });
    const log = (n) => ({ ...row(n), severityNumber: n % 5 ? 9 : 17, ...(n === 6 && { body: { bytesValue: randomBytes(PADDING_BYTES) } }) });
    for (const [signal, make] of [['traces', span], ['logs', log]]) {
      const request = sample(signal, repeat(100, make), batch % 2 ? 'till' : 'shop');
      await Promise.all([this.server, this.plain].map((server) => server.send(signal, request)));
    }
    await this.server.seal();
  }

  /** Three segments of one day, and one of the next. */
  async sealTwoDays() {
    for (const hours of [0n, 1n, 2n, 24n]) await this.seal(NOON + hours * HOUR);
    return this;
  }

  async assertSame(questions, server = this.server) {
    assert.deepEqual(await answers(server, questions), await answers(this.plain, questions));
  }
}

test('a day is rolled up once it is over or has many segments, and again when more come', only('duckdb'), async (t) => {
  const pair = await Pair.start(t);
  const { server } = pair;
  const assertRolled = async (rows) => {
    assert.deepEqual([rolledRows(server, 'spans'), rolledRows(server, 'logs')], [rows, rows]);
    await pair.assertSame();
  };
  for (let n = 0n; n < 7n; n++) await pair.seal(NOON + n * HOUR);
  await assertRolled([]);
  await pair.seal(NOON - HOUR, NOON - 3n * DAY);
  await assertRolled([800]);
  await pair.seal(NOON);
  await assertRolled([800]);
  await pair.seal(NOON + DAY);
  await assertRolled([900]);
  await pair.seal(NOON - 2n * HOUR);
  await server.killAndRestart();
  await assertRolled([1000]);
  assertFields(await server.health(), { segments: 22, rows: { spans: 1100, logs: 1100, metrics: 0 } });
  assert.equal(segmentFiles(server).length, 22 * 4 + 2);

  const [{ id }] = (await server.get('issues', AROUND_NOON)).issues;
  await pair.assertSame([['endpoints', { q: `@issue:${id}` }]]);
});

test('whole days are read from their rollups alone', only('duckdb'), async (t) => {
  const { server, plain } = await (await Pair.start(t)).sealTwoDays();
  for (const line of manifestOf(server).slice(1, 3)) fs.rmSync(summaryOf(server, line));
  for (const [route, params] of [['endpoints', { q: 'service:shop' }], ['logs/chart', { step: '1d' }]]) {
    assert.deepEqual(await server.get(route, { ...AROUND_NOON, ...params }), await plain.get(route, { ...AROUND_NOON, ...params }));
  }
  assert.match((await server.get('logs/chart', { ...AROUND_NOON, step: '1h' })).partial, /damaged/);
});

test('a damaged rollup costs nothing, and is made again', only('duckdb'), async (t) => {
  const pair = await (await Pair.start(t)).sealTwoDays();
  const { server } = pair;
  for (const spoil of [flipBit, fs.rmSync]) {
    const before = rollupsOf(server);
    for (const rollup of before) spoil(summaryOf(server, rollup));
    await pair.assertSame();
    assertFields(await settled(server, 'the repair'), { losses: 0 });
    assert.deepEqual(rollupsOf(server).map(({ segment, rows }) => [segment > before[1].segment, rows]), [[true, 300], [true, 300]]);
  }
  await server.stop();
  flipBit(summaryOf(server, rollupsOf(server)[0]));
  const checked = await pintail('check', '--data', server.flags.data);
  assertFields(checked, { code: 0 });
  assert.match(checked.stdout, /Checked 8 segments/);
  assertFields(await pintail('check', '--data', server.flags.data, '--rebuild'), { code: 0 });
  assert.deepEqual(rollupsOf(server), []);
  await server.start();
  await settled(server, 'new rollups', () => rollupsOf(server).length === 2);
  await pair.assertSame();
  assert.equal(segmentFiles(server).length, 8 * 4 + 2);
});

test('a rollup that cannot be opened is passed over', only('duckdb'), async (t) => {
  const pair = await (await Pair.start(t)).sealTwoDays();
  for (const file of rollupsOf(pair.server).map((rollup) => summaryOf(pair.server, rollup))) {
    fs.rmSync(file);
    fs.symlinkSync(path.basename(file), file);
  }
  await pair.assertSame();
  await pair.seal(NOON);
  await pair.assertSame();
  await until('the warning', () => /a day of spans is not rolled up/.test(pair.server.child.stderr));
});

test('today is not over because a sender is ahead', only('duckdb'), async (t) => {
  const pair = await Pair.start(t);
  const soon = nowNs() + HOUR;
  for (const time of [soon + DAY, soon, soon]) await pair.seal(time);
  assert.deepEqual(rollupsOf(pair.server), []);
});

test('a rollup goes with any of its segments, whether that is merged or expires', only('duckdb'), async (t) => {
  const pair = await (await Pair.start(t)).sealTwoDays();
  const { server } = pair;
  const backup = tempDir(t);
  assertFields(await pintail('backup', backup, '--url', server.url), { code: 0 });
  await server.restart({ 'disk-limit': 'off' });
  await settled(server, 'the merge', ({ segments }) => segments === 4);
  assert.deepEqual(rollupsOf(server), []);
  await pair.assertSame();

  const data = tempDir(t);
  assertFields(await pintail('restore', backup, '--data', data), { code: 0 });
  const restored = await Server.start(t, { ...FLAGS, data });
  assert.equal(rollupsOf(restored).length, 2);
  await pair.assertSame(QUESTIONS, restored);
  await restored.restart({ retention: `${(nowNs() - NOON - HOUR / 2n) / 60_000n / MS}m`, 'retention-summaries': 'off' });
  await settled(restored, 'expiry', ({ rows }) => rows.spans === 300 && rows.logs === 300);
  assert.deepEqual(rollupsOf(restored), []);
  await pair.assertSame([['endpoints'], ['logs/chart', { step: '1d' }]], restored);
});

test('segments that count by different Apdex thresholds share no rollup', only('duckdb'), async (t) => {
  const pair = await Pair.start(t);
  for (const hours of [0n, 1n]) await pair.seal(NOON + hours * HOUR);
  await pair.server.restart({ 'apdex-threshold': '100ms' });
  await pair.sealTwoDays();
  assert.deepEqual([rolledRows(pair.server, 'spans'), rolledRows(pair.server, 'logs')], [[200, 300], [500]]);
  await pair.assertSame([['services'], ['endpoints/chart', { step: '1d', sort: 'count' }]]);
});

test('a day with too many groups for the memory goes without, and holds up no other', only('duckdb'), async (t) => {
  const server = await Server.start(t, { ...FLAGS, 'memory-limit': '256MB' });
  for (const [day, names] of [[0n, 4900], [0n, 4900], [1n, 1], [1n, 1], [2n, 1]]) {
    for (const service of repeat(2, () => randomBytes(4).toString('hex'))) {
      await server.send('traces', sample('traces', repeat(6000, (n) => ({ time: NOON + day * DAY, kind: 3, name: `call ${n % names}` })), service));
    }
    await server.seal();
  }
  assert.deepEqual(rollupsOf(server).map(({ min_ns: time, rows }) => [time, rows]), [[Number(NOON + DAY), 24_000]]);
  assert.equal(segmentFiles(server).length, 5 * 4 + 1);
  assert.equal((await server.get('services', AROUND_NOON)).services.length, 10);

  await server.restart({ 'memory-limit': '2GB' });
  await settled(server, 'the other rollup', () => rollupsOf(server).length === 2);
  const made = rollupsOf(server);
  await server.restart({ 'memory-limit': '256MB' });
  fs.rmSync(summaryOf(server, made[1])); // Whatever read it now would have it removed.
  await server.send('traces', sample('traces'));
  await server.seal();
  assertFields(await server.get('services', AROUND_NOON), { partial: undefined });
  await settled(server, 'maintenance');
  assert.deepEqual(rollupsOf(server), made);
});
