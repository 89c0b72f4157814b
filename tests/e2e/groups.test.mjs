// Groups and charts by any key, of rows that are partly sealed. The least memory makes many groups leave their tables.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertApiError, assertFields, assertNear, total } from '../lib/assert.mjs';
import { MS, SECOND } from '../lib/otlp.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';

const NOON_S = Number(NOON / SECOND);
const VISITS = 16_000;
const BIG = 2n ** 62n + 1n;

/** Customer c has (c + 1) × 100 requests, of 1 to 100 times c + 1 ms, in three minutes. Those of 100 times fail. */
const requests = [0, 1, 2, 3].flatMap((c) =>
  repeat((c + 1) * 100, (i) => {
    const time = NOON + BigInt(i % 3) * 60n * SECOND;
    const took = (i % 100) + 1;
    const attributes = { 'customer.id': `c${c}`, 'http.route': i % 2 ? '/pay' : '/cart', bytes: BigInt(took) };
    return { time, endTimeUnixNano: time + BigInt(took * (c + 1)) * MS, attributes, status: { code: took === 100 ? 2 : 0 } };
  }),
);

const odd = [7n, 7, '7', '7.0', true, '', null, [], ['a', 'b', 'a', [7n]], { k: 1n }, undefined];
const amounts = [BIG, BIG, '-2', [1n, '2', 'x'], NaN, Infinity, true, 'many'];

/** Every hundredth visit is one of five regulars'. Nobody else comes twice. */
const visits = repeat(VISITS, (i) => ({
  time: NOON + BigInt(i) * 10n * MS,
  text: `GET /${i % 2 ? 'pay' : 'cart'} took ${(i % 100) - 50}.5ms`,
  severityNumber: i % 4 ? 9 : 17,
  attributes: { user: i % 100 ? `user-${i}` : `regular-${(i / 100) % 5}`, n: BigInt(i) },
}));

test('groups by any key', async (t) => {
  const server = await Server.start(t, { 'memory-limit': '256MB' });
  const sendHalves = async (take) => {
    await server.send('traces', sample('traces', take(requests), 'shop', { region: 'eu' }));
    await server.send('logs', sample('logs', take(visits), 'web'));
    await server.send('logs', sample('logs', take(odd.map((v) => ({ attributes: v === undefined ? {} : { v } }))), 'odd'));
    await server.send('logs', sample('logs', take(amounts.map((amount) => ({ attributes: { amount } }))), 'till'));
  };
  await sendHalves((rows) => rows.slice(0, rows.length >> 1));
  await server.send('traces', sample('traces', [{ traceState: 'ot=th:c', attributes: { bytes: 10n } }, { attributes: { bytes: 1n } }], 'sampler'));
  await server.seal();
  await sendHalves((rows) => rows.slice(rows.length >> 1));

  const get = (route, params) => server.get(route, { ...AROUND_NOON, ...params });
  const table = ({ groups }) => groups.map(({ labels, values }) => [...Object.values(labels), ...Object.values(values)]);
  const rows = async (route, params) => table(await get(route, params));
  const shop = { q: 'service:shop' };
  const web = { q: 'service:web' };

  await t.test('statistics, order and pages', async () => {
    const asked = { ...shop, by: 'customer.id', stat: 'count,errors,error_rate,sum(bytes),mean(duration),min(duration),p50(bytes),distinct(http.route)', limit: 3 };
    const first = await get('spans/groups', asked);
    assert.deepEqual(table(first), [3, 2, 1].map((c) => [`c${c}`, (c + 1) * 100, c + 1, 0.01, (c + 1) * 5050, (c + 1) * 50.5, c + 1, 50, 2]));
    assertFields(first, { total: 4, total_rows: 1000, estimated: undefined, partial: undefined });
    assertFields(await get('spans/groups', { ...asked, cursor: first.next_cursor }), { total: 4, next_cursor: null });

    const fastest = await rows('spans/groups', { ...shop, by: 'region, customer.id', stat: 'count,p95(duration)', sort: 'p95(duration)', order: 'asc' });
    assert.deepEqual(fastest.map(([region, id]) => `${region} ${id}`), ['eu c0', 'eu c1', 'eu c2', 'eu c3']);
    fastest.forEach((row, c) => assertNear(row[3], 95 * (c + 1), 0.01));
    assert.deepEqual(await rows('spans/groups', { ...shop, by: 'status,@endpoint', sort: '@endpoint' }), [['unset', '/cart', 500], ['error', '/pay', 10], ['unset', '/pay', 490]]);
    assert.deepEqual(await rows('logs/groups', { by: 'service', stat: 'errors,max(n)', sort: 'max(n)', order: 'asc' }), [['web', VISITS / 4, VISITS - 1], ['odd', 0, null], ['till', 0, null]]);
    assertFields(await get('spans/groups', { q: 'service:nobody' }), { groups: [], total: 0, total_rows: 0 });
  });

  await t.test('values of every type', async () => {
    const reply = await get('logs/groups', { q: 'service:odd', by: 'v' });
    assert.deepEqual(table(reply), [['', 4], ['7', 4], ['7.0', 1], ['a', 1], ['b', 1], ['true', 1], ['{"k":1}', 1]]);
    assert.equal(reply.total_rows, odd.length);
    assert.deepEqual(await rows('logs/groups', { q: 'service:odd', stat: 'distinct(v),sum(v),sum(v.k)' }), [[7, 35, 1]]);
    const text = String((await server.request(Server.target('logs/groups', { ...AROUND_NOON, stat: 'sum(amount),min(amount),max(amount)' }))).body);
    assert.ok(text.includes(`{"sum(amount)":${2n * BIG + 1n},"min(amount)":-2,"max(amount)":${BIG}}`), text);
  });

  await t.test('a sampled span counts for all that it stands for', async () => {
    const q = 'service:sampler';
    const reply = await get('spans/groups', { q, stat: 'count,sum(bytes),p50(bytes),sum(duration)' });
    assert.deepEqual([table(reply), reply.total_rows, reply.estimated], [[[5, 41, 10, 100]], 2, true]);
    assert.deepEqual(await rows('spans/groups', { q, by: 'service' }), [['sampler', 5]]);
    assert.equal(total((await get('spans/chart', { q })).series[0]), 2);
  });

  await t.test('many groups, and many distinct values', async () => {
    const reply = await get('logs/groups', { ...web, by: 'user', stat: 'count,min(n),p99(n),distinct(n)', limit: 6 });
    assert.deepEqual(table(reply), [...repeat(5, (r) => [`regular-${r}`, 32, r * 100, VISITS - 500 + r * 100, 32]), ['user-1', 1, 1, 1, 1]]);
    assert.equal(reply.total, VISITS * 0.99 + 5);
    const many = await get('logs/groups', { ...web, stat: 'distinct(n),distinct(severity)' });
    assertNear(many.groups[0].values['distinct(n)'], VISITS, 0.02);
    assert.deepEqual(many.groups[0].approximate, ['distinct(n)']);
    assert.match(many.partial, /within 2%/);
  });

  await t.test('extract', async () => {
    const extract = String.raw`GET (?<path>\S+) took (?<n>\S+)ms`;
    const reply = await rows('logs/groups', { extract, by: 'path', stat: 'count,min(n),max(attr.n),p50(n)' });
    assert.deepEqual(reply.map((row) => row.slice(0, 4)), [['/cart', VISITS / 2, -50.5, VISITS - 2], ['/pay', VISITS / 2, -49.5, VISITS - 1], ['', odd.length + amounts.length, null, null]]);
    assertNear(-reply[0][4], 2.5, 0.01);
  });

  await t.test('charts', async () => {
    const minutes = { from: NOON, to: NOON + 180n * SECOND, step: '1m' };
    const asked = { ...minutes, ...shop, by: 'customer.id', stat: 'count,max(duration)', limit: 1, rest: true };
    const first = await get('spans/chart', asked);
    assertFields(first, { total: 1000, total_groups: 4, step: 60 });
    const lines = ({ series }) => series.map(({ labels, rest, points }) => [rest ? 'rest' : labels['customer.id'], labels.stat, ...points.map(([, value]) => value)]);
    assert.deepEqual(lines(first), [['c3', 'count', 134, 133, 133], ['c3', 'max(duration)', 400, 400, 400], ['rest', 'count', 201, 200, 199], ['rest', 'max(duration)', 300, 300, 300]]);
    assert.deepEqual(first.series[0].points.map(([time]) => time - NOON_S), [0, 60, 120]);
    const second = await get('spans/chart', { ...asked, cursor: first.next_cursor });
    assert.deepEqual(second.series.filter(({ labels }) => labels.stat === 'count').map(total), [300, 300]);

    // These cells do not fit, so the top groups are found first.
    const busy = await get('logs/chart', { ...minutes, ...web, by: 'user', stat: 'count,p50(n),distinct(n)', limit: 5, rest: true });
    assert.deepEqual(busy.series.filter(({ labels }) => labels.stat === 'count').map(total), [32, 32, 32, 32, 32, VISITS - 160]);
    assertFields(busy.series.at(-1), { rest: true, approximate: true, labels: { stat: 'distinct(n)' } });
    const items = await get('logs/chart', { ...minutes, q: 'service:odd', by: 'v', limit: 2, rest: true });
    assert.deepEqual(items.series.map(total), [4, 4, 5]);
  });

  await t.test('endpoints', async () => {
    const { groups } = await get('endpoints/groups', { ...shop, by: 'customer.id', stat: 'sum(bytes),p95(duration)', sort: 'sum(bytes)', limit: 1 });
    assertFields(groups[0], { labels: { 'customer.id': 'c3' }, count: 400, errors: 4, max_ms: 400, values: { 'sum(bytes)': 20_200, 'p95(duration)': groups[0].p95_ms } });
    const { series } = await get('endpoints/chart', { ...shop, by: 'customer.id', stat: 'sum(bytes),errors', limit: 1, rest: true });
    assert.deepEqual(series.map((line) => [line.labels.stat, total(line)]), [['errors', 4], ['sum(bytes)', 20_200], ['errors', 6], ['sum(bytes)', 30_300]]);
  });

  await t.test('mistakes', async () => {
    const mistakes = [
      [{ stat: 'median(x)' }, /^stat: 'median\(x\)' is not one of count, /],
      [{ stat: 'apdex' }, /^stat: 'apdex' is not one of/],
      [{ stat: 'p95' }, /^stat: 'p95' needs one key in brackets, as in p95\(duration\)$/],
      [{ stat: 'sum(a,b)' }, /^stat: 'sum\(a' needs one key/],
      [{ stat: 'count(x)' }, /^stat: count takes no key/],
      [{ stat: repeat(33, (i) => `sum(k${i})`).join() }, /^stat: more than 32/],
      [{ by: repeat(17, (i) => `k${i}`).join() }, /^by: more than 16 keys$/],
      [{ by: 'any' }, /^by: any can only filter/],
      [{ by: '@issue' }, /^by: @issue can only filter/],
      [{ by: 'a', sort: 'sum(a)' }, /^sort: 'sum\(a\)' is not one of the statistics in stat/],
      [{ by: 'a', extract: '(?<a>' }, /^extract: /],
      [{ by: 'a', extract: '(a)' }, /^extract: the pattern has no named group/],
    ];
    for (const [params, message] of mistakes) {
      for (const route of ['spans/groups', 'logs/chart']) assertApiError(await server.request(Server.target(route, params)), [400, 'invalid_argument', message]);
    }
  });
});
