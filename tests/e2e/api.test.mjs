// The read routes' parameters, errors and partial answers. The property test covers their answers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertApiError, assertFields } from '../lib/assert.mjs';
import { HOUR, MINUTE, MS, nowNs, SECOND } from '../lib/otlp.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { ENGINE, Server } from '../lib/server.mjs';

const bodies = ({ logs }) => logs.map(({ body }) => body);

test('a mistake in a request names its cause', async (t) => {
  const server = await Server.start(t);
  await server.send('logs', sample('logs', [{}, {}]));
  const invalid = (message) => [400, 'invalid_argument', message];
  const cases = [
    ['logs', { from: 'yesterday' }, invalid(/from.*yesterday/)],
    ['logs', { to: '2024-02-30T00:00:00Z' }, invalid(/to.*2024-02-30/)],
    ['logs', { from: 'now', to: 'now-1h' }, invalid(/from/)],
    ...['0', '-1', '10001', '1.5', 'all'].map((limit) => ['logs', { limit }, invalid(/limit/)]),
    ['logs', { cursor: 'nonsense' }, invalid(/cursor/)],
    ...['0s', '500ms', '1.5s', 'often'].map((step) => ['logs/chart', { step }, invalid(/step/)]),
    ['logs/chart', { from: 0, to: 100_001, step: '1s' }, invalid(/100,?000/)],
    ['endpoints/chart', { stat: 'p42' }, invalid(/stat.*p95/)],
    ['metrics/query', {}, invalid(/name/)],
    ['metrics/query', { name: 'level', agg: 'median' }, invalid(/agg.*p50/)],
    ['metrics/query', { name: 'level', by: repeat(17, (i) => `key${i}`).join() }, invalid(/16/)],
    ['traces/abc', {}, invalid(/32 hex/)],
    [`traces/${'a'.repeat(32)}`, {}, [404, 'not_found', /trace/]],
    ['logs', { project: 'other' }, [404, 'not_found', /other/]],
    ['nothing', {}, [404, 'not_found', /route/]],
  ];
  for (const [route, params, expected] of cases) {
    const target = Server.target(route, params);
    await t.test(target.slice(0, 80), async () => assertApiError(await server.request(target), expected));
  }
  await t.test('POST', async () => {
    const reply = await server.request('/api/v1/logs', { method: 'POST' });
    assertApiError(reply, [405, 'method_not_allowed', /GET/]);
    assert.match(reply.headers.allow, /GET/);
  });
  await t.test("another route's cursor", async () => {
    const { next_cursor: cursor } = await server.get('logs', { ...AROUND_NOON, limit: 1 });
    assertApiError(await server.request(Server.target('endpoints', { ...AROUND_NOON, cursor })), invalid(/cursor/));
  });
});

test('a mistake in a filter gets its position', async (t) => {
  const server = await Server.start(t);
  const nested = (levels) => `${'('.repeat(levels)}a${')'.repeat(levels)}`;
  const terms = (count) => repeat(count, () => 'a').join(' ');
  // A caret stands before the character at fault.
  const mistakes = {
    logs: ['a ^"open', 'a ^(b', 'a^)', 'a OR^', '^OR a', 'a key:^', 'severity:^loud', 'trace_id:^xyz', '"é" key:>^many'],
    spans: ['kind:^waiter', 'status:^fine', 'duration:>^500', 'a ^@nothing:1'],
  };
  for (const [route, marked] of Object.entries(mistakes)) {
    for (const text of marked) {
      await t.test(text, async () => {
        const reply = await server.request(Server.target(route, { q: text.replace('^', '') }));
        assertApiError(reply, [400, 'invalid_argument', new RegExp(`position ${text.indexOf('^') + 1}\\b`)]);
      });
    }
  }
  for (const [bound, make] of [[32, nested], [256, terms], [8192, (bytes) => 'a'.repeat(bytes)]]) {
    await t.test(`the bound of ${bound}`, async () => {
      await server.get('logs', { q: make(bound) });
      const reply = await server.request(Server.target('logs', { q: make(bound + 1) }));
      assertApiError(reply, [400, 'invalid_argument', new RegExp(`\\b${bound}\\b`)]);
    });
  }
});

test('defaults and times relative to now', async (t) => {
  const server = await Server.start(t);
  const ages = { old: 90n * MINUTE, earlier: 30n * MINUTE, recent: 5n * MINUTE, future: -10n * MINUTE };
  await server.send('logs', sample('logs', Object.entries(ages).map(([text, age]) => ({ text, time: nowNs() - age }))));

  assert.deepEqual(bodies(await server.get('logs')), ['recent', 'earlier']);
  assert.deepEqual(bodies(await server.get('logs', { from: '', q: '', cursor: '', colour: 'blue', project: 'default' })), ['recent', 'earlier']);
  assert.deepEqual(bodies(await server.get('logs', { from: 'now-15m' })), ['recent']);
  assert.deepEqual(bodies(await server.get('logs', { to: 'now-45m' })), ['old']);
  assert.deepEqual((await server.get('metrics/query', { name: 'absent' })).series, []);

  await t.test("a cursor keeps the first page's range", async () => {
    const first = await server.get('logs', { limit: 1 });
    const next = await server.get('logs', { from: 'now-2h', cursor: first.next_cursor });
    assert.deepEqual([bodies(first), bodies(next), next.next_cursor], [['recent'], ['earlier'], null]);
  });
});

test('Apdex follows --apdex-threshold, and says when it is an estimate', async (t) => {
  const server = await Server.start(t, { 'apdex-threshold': '100ms' });
  const durations = [100n * MS, 101n * MS, 400n * MS, 401n * MS, 3n * SECOND];
  await server.send('traces', sample('traces', repeat(5000, (i) => ({ endTimeUnixNano: NOON + durations[i % 5] }))));
  await server.seal();
  const exact = await server.get('endpoints', AROUND_NOON);
  assert.deepEqual([exact.endpoints[0].apdex, exact.partial], [0.4, undefined]);

  await server.restart({ 'apdex-threshold': '1s' });
  const estimated = await server.get('endpoints', AROUND_NOON);
  assert.equal(estimated.endpoints[0].apdex, 0.9);
  assert.match(estimated.partial, /Apdex/);
});

test('answers that are past a bound say so', async (t) => {
  const server = await Server.start(t);

  await t.test('very many span names', async () => {
    const range = { from: NOON, to: NOON + HOUR };
    const names = repeat(21_100, (i) => (i % 211 === 0 ? 'GET /popular' : `GET /items/${i}`));
    await server.send('traces', sample('traces', names.map((name) => ({ name }))));
    for (const when of ['before a seal', 'after a seal']) {
      // A query keeps all names apart, but the summary of an engine that seals does not.
      const isFolded = when === 'after a seal' && ENGINE !== 'clickhouse';
      const { partial, total } = await server.get('endpoints', range);
      const endpoints = await server.list('endpoints', { ...range, limit: 10_000 });
      assert.equal(endpoints.reduce((sum, { count }) => sum + count, 0), names.length, when);
      assertFields(endpoints[isFolded ? 1 : 0], { name: 'GET /popular', count: 100 });
      if (isFolded) assert.deepEqual([endpoints[0].name, /\(other\)/.test(partial)], ['(other)', true]);
      else assert.deepEqual([total, partial], [21_001, undefined], when);
      await server.seal();
    }
  });

  await t.test('a trace of more than 100,000 spans', async () => {
    const [traceId, time] = ['7'.repeat(32), NOON - 2n * HOUR];
    const spans = repeat(100_001, (i) => ({ traceId, spanId: (i + 1).toString(16).padStart(16, '0'), time }));
    await server.send('traces', sample('traces', spans));
    const trace = await server.get(`traces/${traceId}`);
    assert.equal(trace.spans.length, 100_000);
    assert.match(trace.partial, /100,?000/);
  });
});
