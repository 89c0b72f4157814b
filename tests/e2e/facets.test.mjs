// Facets, comparisons, heatmaps and the longest spans, on rows that come in bursts and are both sealed and unsealed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertApiError, assertFields } from '../lib/assert.mjs';
import { MS, SECOND } from '../lib/otlp.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';

const LINES = 20_000;
const NOON_S = Number(NOON / SECOND);
const inBurst = (i) => i >= 7300 && i < 8300;
/** Spreads the rows' numbers over 0 to 999, with no regard to their order. */
const scattered = (i) => (i * 7919) % 1000;
const countOf = (rows, holds) => rows.filter(holds).length;

/** An access log, in which one upstream answers a thousand large requests with 502. A third of those are one user's. */
const lines = repeat(LINES, (i) => ({
  time: NOON + BigInt(i) * 100n * MS,
  attributes: {
    status: inBurst(i) ? 502n : 200n,
    upstream: inBurst(i) || i % 10 === 0 ? 'b' : 'a',
    id: `request-${i}`,
    user: inBurst(i) && i % 3 === 0 ? 'heavy' : `user-${i}`,
    size: BigInt(scattered(i) * 4 + (inBurst(i) ? 2500 : 0)),
    fixed: 'same',
    ...(!(inBurst(i) && i % 2) && { session: i % 4 < 2 ? 'new' : 'old' }),
    ...(i === 9001 && { once: { deep: { down: 1n } } }),
  },
}));

/** Many are equally long, and some began at the same time. */
const spans = repeat(1500, (i) => {
  const time = NOON + BigInt(i >> 1) * 20n * SECOND;
  const duration = i % 3 ? BigInt(scattered(i)) * MS : 400n * MS;
  const spanId = (i + 1).toString(16).padStart(16, '0');
  return { time, endTimeUnixNano: time + duration, spanId, kind: i % 2 ? 2 : 3, attributes: { shard: i % 3 ? 'fast' : 'stuck' } };
});
const millisecondsOf = (span) => Number(span.endTimeUnixNano - span.time) / 1e6;

test('questions about all rows', async (t) => {
  const server = await Server.start(t);
  await server.send('logs', sample('logs', lines.slice(0, 8000), 'proxy', { 'host.name': 'edge-1' }));
  await server.send('traces', sample('traces', spans.slice(0, 1000)));
  await server.seal();
  await server.send('logs', sample('logs', lines.slice(8000), 'proxy', { 'host.name': 'edge-2' }));
  await server.send('traces', sample('traces', spans.slice(1000)));
  const get = (route, params) => server.get(route, { ...AROUND_NOON, ...params });
  const refused = async (route, params, message) => assertApiError(await server.request(Server.target(route, params)), [400, 'invalid_argument', message]);
  const countLogs = async (q) => (await get('logs/chart', { q })).total;
  const pairs = ({ values }) => values.map(({ value, count }) => [value, count]);

  await t.test('a burst is in the facets, with its exact count', async () => {
    const reply = await get('logs/facets');
    const facets = Object.fromEntries(reply.facets.map((facet) => [facet.key, pairs(facet)]));
    assert.deepEqual(Object.keys(facets), ['service', 'severity', 'status', 'upstream', 'session', 'host.name']);
    assert.deepEqual(facets.status, [['200', 19_000], ['502', 1000]]);
    assert.deepEqual(facets['host.name'], [['edge-2', 12_000], ['edge-1', 8000]]);
    assert.deepEqual([reply.total, reply.sample, reply.facets.every(({ exact }) => exact)], [LINES, undefined, true]);
  });

  await t.test('keys and values are found however rare, and counted however many', async () => {
    const keys = (await get('logs/keys')).keys.map(({ key }) => key);
    assert.deepEqual(keys.filter((key) => key.startsWith('once')), ['once', 'once.deep.down']);
    assert.ok(!(await get('logs/keys', { q: 'status:502' })).keys.some(({ key }) => key === 'once'));
    const { facets } = await get('logs/facets', { keys: 'user,trace_id,service', limit: 3 });
    assert.deepEqual(facets.map(pairs), [[['heavy', 333], ['user-0', 1], ['user-1', 1]], [], [['proxy', LINES]]]);
    assert.deepEqual(facets.map(({ more }) => more), [true, false, false]);
    assertFields(await get('logs/values', { key: 'id', contains: 'T-12345' }), { values: ['request-12345'], more: false });
  });

  await t.test('a comparison puts the causes first, and leaves ids out', async () => {
    const reply = await get('logs/compare', { q: 'service:proxy', selection: 'status:502' });
    assertFields(reply, { selected: 1000, other: 19_000, more: false });
    assert.deepEqual(reply.keys.map(({ key }) => key), ['upstream', 'size', 'session', 'user', 'host.name', 'status']);
    const first = Object.fromEntries(reply.keys.map(({ key, values }) => [key, values[0]]));
    assertFields(first.upstream, { value: 'b', selected_share: 1, other_share: 0.1 });
    assertFields(first.size, { value: '>=2500', from: 2500, filter: 'size:>=2500', selected_share: 1 });
    assertFields(first.session, { value: null, filter: '-session:*', selected: 500, other: 0 });
    assertFields(first.user, { value: 'heavy', selected: 333, other: 0 });
    assert.deepEqual(reply.keys.filter((key) => key.in_selection).map(({ key }) => key), ['status']);
    for (const { filter, selected, other } of Object.values(first))
      assert.deepEqual([await countLogs(`status:502 ${filter}`), await countLogs(`-status:502 ${filter}`)], [selected, other], filter);
  });

  await t.test('a selection may be a time, nothing or everything', async () => {
    const box = { selection_from: lines[7300].time, selection_to: lines[8300].time };
    assertFields((await get('logs/compare', { ...box, limit: 1 })).keys[0], { key: 'status', in_selection: false });
    assert.equal((await get('logs/compare', { ...box, selection: 'user:heavy' })).selected, 333);
    assertFields(await get('logs/compare', { selection: 'status:404' }), { selected: 0, other: LINES, keys: [] });
    assertFields(await get('logs/compare', { selection: 'fixed:same' }), { selected: LINES, other: 0, keys: [] });
    const { keys } = await get('spans/compare', { selection: 'duration:>=400ms duration:<401ms' });
    assertFields(keys[0].values[0], { filter: 'shard:"stuck"', selected: 500, other: 0 });
    await refused('logs/compare', {}, /^selection: say/);
    await refused('logs/compare', { selection: '(status:502' }, /^selection: /);
    await refused('logs/compare', { selection_from: 'now', selection_to: 'now-1h' }, /after/);
  });

  await t.test('a key counts as a filter sees it, wherever it is', async () => {
    const rows = repeat(60, (i) => ({
      severityNumber: i < 20 ? 17 : 9,
      attributes: { ...(i < 15 && { zone: 'own' }), net: { port: 1n }, ...(i % 4 === 0 && { 'net.port': 2n }), tags: i < 20 ? [7n, '7', ['x']] : [] },
    }));
    await server.send('logs', sample('logs', rows, 'mixed', { zone: 'shared' }));
    const q = 'service:mixed';
    const facets = Object.fromEntries((await get('logs/facets', { q })).facets.map((facet) => [facet.key, pairs(facet)]));
    assertFields(facets, { zone: [['shared', 45], ['own', 15]], 'net.port': [['1', 45], ['2', 15]], tags: [['7', 20], ['x', 20]] });
    const { keys } = await get('logs/compare', { q, selection: 'severity:error' });
    const zones = keys.find(({ key }) => key === 'zone').values;
    assert.deepEqual(zones.map(({ value, selected, other }) => [value, selected, other]), [['own', 15, 0], ['shared', 5, 40]]);
  });

  /** Holds a heatmap to `rows`, each of which is a time in seconds and a number. */
  const assertHeatmap = ({ step, total, buckets }, rows) => {
    assert.deepEqual([total, buckets.reduce((sum, { count }) => sum + count, 0)], [rows.length, rows.length]);
    for (const [at, { from, to, count, points }] of buckets.entries()) {
      const inside = rows.filter(([, number]) => (from === to ? number === 0 : number >= from && number < to));
      const steps = [...new Set(inside.map(([time]) => time - (time % step)))].sort((a, b) => a - b);
      assert.equal(count, inside.length, `from ${from} to ${to}`);
      assert.deepEqual(points, steps.map((start) => [start, countOf(inside, ([time]) => time >= start && time < start + step)]));
      const before = buckets[at - 1];
      if (before) assert.ok(before.from * from > 0 ? before.to === from : before.to <= from);
    }
  };

  await t.test('a heatmap has each duration in its step and bucket', async () => {
    const rowsOf = (some) => some.map((span) => [Number(span.time / SECOND), millisecondsOf(span)]);
    const whole = await get('spans/heatmap', { step: '1h' });
    assertHeatmap(whole, rowsOf(spans));
    assert.ok(whole.buckets.length > 32);
    assertHeatmap(await get('spans/heatmap', { step: '7m', q: 'duration:>100ms' }), rowsOf(spans.filter((span) => millisecondsOf(span) > 100)));
  });

  await t.test('a heatmap takes any number', async () => {
    const numbers = [-1e300, -4, -4n, -0.75, -1, 0, '0', 5e-324, 0.001, '2.5', 1n, 1024n, 1.7e308];
    const others = ['many', true, Number.NaN, Infinity];
    await server.send('logs', sample('logs', [...numbers, ...others].map((level) => ({ attributes: { level } })), 'sensor'));
    assertHeatmap(await get('logs/heatmap', { key: 'level' }), numbers.map((number) => [NOON_S, Number(number)]));
    const near = numbers.filter((number) => number >= -4 && number < 0);
    assertHeatmap(await get('logs/heatmap', { key: 'level', q: 'level:>=-4 level:<0' }), near.map((number) => [NOON_S, Number(number)]));
    assertFields(await get('logs/heatmap', { key: 'absent' }), { total: 0, buckets: [] });
    await refused('logs/heatmap', {}, /^key: /);
    await refused('spans/heatmap', { key: 'kind' }, /no numbers/);
  });

  await t.test('the longest spans come first, each once, however they are paged', async () => {
    const ranked = spans.toReversed().toSorted((a, b) => millisecondsOf(b) - millisecondsOf(a));
    const ids = async (params) => (await server.list('spans', { ...AROUND_NOON, sort: 'duration', ...params })).map((span) => span.span_id);
    assert.deepEqual(await ids({ limit: 400 }), ranked.map(({ spanId }) => spanId));
    const some = ranked.filter((span) => span.kind === 3 && millisecondsOf(span) > 950);
    assert.deepEqual(await ids({ limit: 12, q: 'kind:client duration:>950ms' }), some.map(({ spanId }) => spanId));
    await refused('spans', { sort: 'name' }, /^sort: /);
    await refused('spans', { sort: 'duration', cursor: (await get('spans')).next_cursor }, /^cursor: /);
  });

  await t.test('a sampled span is weighed in a heatmap, and counts once in facets', async () => {
    await server.send('traces', sample('traces', repeat(5, () => ({ traceState: 'ot=th:c', attributes: { size: 3n } })), 'thinned'));
    const q = 'service:thinned';
    for (const isSealed of [false, true]) {
      if (isSealed) await server.seal();
      for (const key of ['duration', 'size']) assertFields(await get('spans/heatmap', { q, key }), { total: 20, estimated: true });
      assert.equal((await get('spans/facets', { q })).total, 5);
    }
  });

  await t.test('a map with ids for keys crowds out no other key', async () => {
    const rows = repeat(2100, (i) => ({ attributes: { carts: { [`id${i}`]: 1n }, ...(i >= 2090 && { late: { member: 'x' } }) } }));
    await server.send('logs', sample('logs', rows, 'carts'));
    const { keys, partial } = await get('logs/keys', { q: 'service:carts' });
    assert.ok(keys.some(({ key }) => key === 'late.member'));
    assert.match(partial, /too many keys/);
  });
});
