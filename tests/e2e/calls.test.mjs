// What is worked out from traces: where a request's time goes, and the service map.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFields, assertNear } from '../lib/assert.mjs';
import { DAY, HOUR, MINUTE, MS, nowNs, SECOND } from '../lib/otlp.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';
import { settled } from '../lib/storage.mjs';

const KINDS = { internal: 1, server: 2, client: 3, producer: 4, consumer: 5 };
const POSTGRES = { 'db.system.name': 'postgresql', 'db.namespace': 'shop' };
const KAFKA = { 'messaging.system': 'kafka', 'messaging.destination.name': 'orders' };
const http = (host) => ({ 'http.request.method': 'GET', 'server.address': host });
const hex = (number, digits) => number.toString(16).padStart(digits, '0');

/** A span with its children. Its times are milliseconds from the start of the trace. */
const call = (service, kind, name, [from, to], { children = [], ...fields } = {}) => ({ service, kind, name, from, to, children, fields });

let lastId = 0;

function spansOf({ service, kind, name, from, to, children, fields }, start, traceId = hex(++lastId, 32), parentSpanId) {
  const times = { time: start + BigInt(from) * MS, endTimeUnixNano: start + BigInt(to) * MS };
  const own = { service, traceId, spanId: hex(++lastId, 16), parentSpanId, name, kind: KINDS[kind], ...times, ...fields };
  return [own, ...children.flatMap((child) => spansOf(child, start, traceId, own.spanId))];
}

async function send(server, spans) {
  for (const name of new Set(spans.map(({ service }) => service))) {
    await server.send('traces', sample('traces', spans.filter(({ service }) => service === name), name));
  }
}

const CHECKOUT = call('shop', 'server', 'POST /checkout', [0, 100], {
  children: [
    call('shop', 'client', 'SELECT cart', [10, 20], { attributes: POSTGRES }),
    call('shop', 'client', 'SELECT cart', [20, 30], { attributes: POSTGRES }),
    // These two run side by side, and the request waits for the longer.
    call('shop', 'client', 'GET tax', [45, 60], { attributes: http('tax.example.com'), status: { code: 2 } }),
    call('shop', 'client', 'GET pay', [40, 90], { attributes: http('pay.internal'), children: [call('payments', 'server', 'POST /pay', [45, 85])] }),
    call('shop', 'producer', 'send', [95, 98], { attributes: KAFKA, children: [call('mailer', 'consumer', 'process', [500, 700], { attributes: KAFKA })] }),
  ],
});
const OF_CHECKOUT = { ...AROUND_NOON, q: '@endpoint:"POST /checkout"' };
const CHECKOUT_PARTS = [
  ['payments POST /pay', 'code', 1, 40],
  ['shop POST /checkout', 'code', 1, 27],
  ['shop SELECT cart', 'database', 2, 20],
  ['shop GET pay', 'http', 1, 10],
  ['shop send', 'messaging', 1, 3],
  ['mailer process', 'code', 1, 0],
  ['shop GET tax', 'http', 1, 0],
];

const partsOf = ({ parts }) => parts.map((part) => [`${part.service} ${part.name}`, part.category, Number(part.calls.toFixed(6)), part.self_ms]);
const edgesOf = ({ nodes, edges }) => Object.fromEntries(edges.map((edge) => [`${nodes[edge.from].name} > ${nodes[edge.to].name}`, edge]));

test('a few traces are read whole', async (t) => {
  const server = await Server.start(t);
  await send(server, repeat(3, (i) => spansOf(CHECKOUT, NOON + BigInt(i) * HOUR)).flat());
  for (const place of ['in memory', 'sealed']) {
    if (place === 'sealed') await server.seal();
    await t.test(`each moment of a request belongs to one span, ${place}`, async () => {
      const reply = await server.get('endpoints/breakdown', OF_CHECKOUT);
      assert.deepEqual(partsOf(reply), CHECKOUT_PARTS);
      assertFields(reply, { requests: 3, mean_ms: 100, more: false, sample: undefined });
      assertFields(reply.parts[0], { share: 0.4, margin_ms: 0, share_margin: 0 });
      assertFields(await server.get('endpoints/breakdown', { ...OF_CHECKOUT, limit: 1 }), { parts: [reply.parts[0]], more: true });
      assert.deepEqual(partsOf(await server.get('tasks/breakdown', AROUND_NOON)), [['mailer process', 'code', 1, 200]]);
    });
    await t.test(`the map has services, and what they use that sends no spans, ${place}`, async () => {
      const map = await server.get('services/map', AROUND_NOON);
      assert.deepEqual(map.nodes.map(Object.values), [
        ['mailer', 'service', 3, 0, 200],
        ['payments', 'service', 3, 0, 40],
        ['shop', 'service', 3, 0, 100],
        ['postgresql shop', 'database', 6, 0, null],
        ['kafka orders', 'messaging', 3, 0, null],
        ['tax.example.com', 'external', 3, 3, null],
      ]);
      assert.deepEqual(Object.entries(edgesOf(map)).map(([ends, edge]) => [ends, edge.calls, edge.errors, edge.mean_ms]), [
        ['shop > payments', 3, 0, 40],
        ['shop > postgresql shop', 6, 0, 10],
        ['shop > kafka orders', 3, 0, 3],
        ['shop > tax.example.com', 3, 3, 15],
        ['kafka orders > mailer', 3, 0, 200],
      ]);
      assert.equal(map.sample, undefined);
    });
    await t.test(`a caller is found though the filter leaves it out, ${place}`, async () => {
      const map = await server.get('services/map', { ...AROUND_NOON, q: 'service:payments' });
      assert.deepEqual(Object.keys(edgesOf(map)), ['shop > payments']);
    });
  }
});

test('a span that is sent twice, outlasts its parent or is its own ancestor does no harm', async (t) => {
  const server = await Server.start(t);
  const spans = spansOf(call('shop', 'server', 'GET /', [0, 10], { children: [call('shop', 'internal', 'render', [6, 50])] }), NOON);
  spans[0].parentSpanId = spans[1].spanId;
  await send(server, [...spans, spans[1]]);
  assert.deepEqual(partsOf(await server.get('endpoints/breakdown', AROUND_NOON)), [['shop GET /', 'code', 1, 6], ['shop render', 'code', 1, 4]]);
});

test('a wrong clock moves no time out of a child', async (t) => {
  const server = await Server.start(t);
  const shifted = (span, ms) => ({ ...span, from: span.from + ms, to: span.to + ms, children: span.children.map((child) => shifted(child, ms)) });
  const stock = call('stock', 'server', 'GET /stock', [15, 85], { children: [call('stock', 'client', 'SELECT', [20, 80], { attributes: POSTGRES })] });
  const offsets = [0, -2000, 2000, 8, -8, 600_000, -600_000];
  const request = (name, answer, fields) => call('shop', 'server', name, [0, 100], { children: [call('shop', 'client', 'GET', [10, 90], { children: [answer], ...fields })] });
  await send(server, offsets.flatMap((ms) => spansOf(request(`GET /${ms}ms-off`, shifted(stock, ms)), NOON)));
  const timesOf = async (name) => Object.fromEntries((await server.get('endpoints/breakdown', { ...AROUND_NOON, q: `name:"${name}"` })).parts.map((part) => [part.name === name ? 'own' : part.name, part.self_ms]));
  for (const ms of offsets) assert.deepEqual(await timesOf(`GET /${ms}ms-off`), { SELECT: 60, own: 20, GET: 10, 'GET /stock': 10 }, `${ms} ms off`);

  await t.test('also where the caller has no client span', async () => {
    await send(server, spansOf(request('GET /direct', shifted(stock, 2000), { kind: KINDS.internal }), NOON));
    assert.deepEqual(await timesOf('GET /direct'), { SELECT: 60, own: 20, GET: 10, 'GET /stock': 10 });
  });

  await t.test('but a caller that gave up did not wait for the rest', async () => {
    await send(server, spansOf(request('GET /late', shifted(stock, 60), { status: { code: 2 } }), NOON));
    assert.deepEqual(await timesOf('GET /late'), { GET: 65, own: 20, SELECT: 10, 'GET /stock': 5 });
  });
});

async function callsOf(t, children) {
  const server = await Server.start(t);
  await send(server, spansOf(call('shop', 'server', 'GET /', [0, 100], { children }), NOON));
  const map = await server.get('services/map', AROUND_NOON);
  return Object.fromEntries(Object.entries(edgesOf(map)).map(([ends, edge]) => [ends, edge.calls]));
}

test('nested server spans that are both children of the caller are one call', async (t) => {
  const server = await Server.start(t);
  const attributes = { 'http.request.method': 'GET', 'url.path': '/stock/7' };
  const layers = [call('stock', 'server', 'server', [15, 85], { attributes }), call('stock', 'server', 'GET /stock/:id', [16, 84], { attributes })];
  const [root, client, ...answers] = spansOf(call('shop', 'server', 'GET /', [0, 100], { children: [call('shop', 'client', 'GET', [10, 90], { children: layers })] }), NOON);
  await send(server, [root, client]);
  for (const [number, answer] of answers.entries()) {
    const request = sample('traces', [{ ...answer, flags: 0x301 }], 'stock');
    request.resourceSpans[0].scopeSpans[0].scope = { name: `layer ${number}` };
    await server.send('traces', request);
  }
  const { nodes, edges } = await server.get('services/map', AROUND_NOON);
  assert.deepEqual([nodes.find(({ name }) => name === 'stock').count, ...edges.map(({ calls }) => calls)], [1, 1]);
});

test('a message is one call to its queue and one from it', async (t) => {
  const doing = (service, kind, operation, children = []) => call(service, kind, 'orders', [1, 2], { attributes: { ...KAFKA, ...operation }, children });
  const type = (name) => ({ 'messaging.operation.type': name });
  const consumers = [
    doing('poller', 'client', type('receive')),
    doing('poller', 'client', type('settle')),
    doing('mailer', 'client', { 'messaging.operation.name': 'poll' }),
    doing('mailer', 'consumer', type('process'), [doing('mailer', 'client', { 'messaging.operation.name': 'ack' })]),
    doing('older', 'consumer', { 'messaging.operation': 'receive' }),
  ];
  assert.deepEqual(await callsOf(t, [doing('shop', 'producer', type('create'), consumers), doing('shop', 'client', type('send'))]), {
    'shop > kafka orders': 1,
    'kafka orders > mailer': 1,
    'kafka orders > older': 1,
    'kafka orders > poller': 1,
  });
});

test('one database is one node, and two are two', async (t) => {
  const query = (attributes, children = []) => call('shop', 'client', 'query', [1, 2], { attributes, children });
  const at = (host) => ({ 'server.address': host, 'server.port': 5432n });
  const spans = [
    query({ ...POSTGRES, ...at('main') }),
    query({ 'db.system.name': 'postgresql', ...at('main') }),
    query({ 'db.system': 'postgres', 'db.name': 'shop' }),
    query({ 'db.system.name': 'postgresql', 'db.namespace': 'shop|public' }),
    query({ 'db.statement': 'SELECT 1', 'net.peer.name': 'main', 'net.peer.port': '5432' }),
    query({ 'db.system': 'pg' }, [query(POSTGRES)]),
    query({ 'db.system.name': 'postgresql', 'db.namespace': 'reports', ...at('other') }),
    query({ 'db.system.name': 'postgresql', ...at('other') }),
    query({ 'db.system.name': 'redis', 'db.namespace': '0', ...at('cache') }),
    query({ 'db.system.name': 'redis', ...at('queue') }),
  ];
  assert.deepEqual(await callsOf(t, spans), { 'shop > postgresql shop': 6, 'shop > postgresql reports': 2, 'shop > redis 0': 1, 'shop > redis': 1 });
});

test('the current version is the one that sent last', async (t) => {
  const server = await Server.start(t);
  const histories = { 'rolled-back': ['1.0', '2.0', '1.0'], 'twice-deployed': ['b', 'c', 'a'], steady: ['7'] };
  for (const [service, versions] of Object.entries(histories)) {
    for (const [i, version] of versions.entries()) {
      const signal = i === 2 && service === 'rolled-back' ? 'logs' : 'traces';
      await server.send(signal, sample(signal, [{ time: NOON + BigInt(i) * MINUTE }], service, { 'service.version': version }));
    }
  }
  for (const step of ['1m', '1h', '1d']) {
    const { versions } = await server.get('versions', { ...AROUND_NOON, step });
    const current = versions.filter((each) => each.current).map((each) => [each.service, each.version]);
    assert.deepEqual(Object.fromEntries(current), { 'rolled-back': '1.0', 'twice-deployed': 'a', steady: '7' }, step);
    assert.equal(current.length, 3);
    await server.seal();
  }
});

test('bursts are not missed among many traces', async (t) => {
  const server = await Server.start(t, { 'memory-limit': '256MB' });
  const count = 4000;
  const at = (i) => NOON + BigInt(i) * SECOND;
  const minuteFrom = (start) => ({ from: String(start / SECOND), to: String((start + MINUTE) / SECOND) });
  // In one burst the database is slow, and in another the payments fail. Between them a third of the requests use a cache.
  const requests = repeat(count, (i) => {
    const query = i >= 1100 && i < 1160 ? 4000 + (i % 7) * 500 : 0;
    const cache = i % 3 === 0 ? 1 + (i % 5) : 0;
    return { query, cache, own: 6 + (i % 9), pay: 1 + (i % 2), fails: i >= 2700 && i < 2780 };
  });
  const traceOf = ({ query, cache, own, pay, fails }, i) => {
    const children = [call('payments', 'server', 'POST /pay', [0, pay], fails ? { status: { code: 2 } } : {})];
    if (query) children.push(call('shop', 'client', 'SELECT', [pay, pay + query], { attributes: POSTGRES }));
    if (cache) children.push(call('shop', 'client', 'GET', [pay + query, pay + query + cache], { attributes: { 'db.system': 'redis' } }));
    // The browser that began the trace sends no spans.
    return spansOf(call('shop', 'server', 'POST /checkout', [0, pay + query + cache + own], { children }), at(i), undefined, hex(++lastId, 16));
  };
  const nightly = call('cron', 'internal', 'nightly', [0, 9], { children: [call('reports', 'server', 'GET /report', [1, 8])] });
  const spans = [...spansOf(nightly, at(1500)), ...requests.flatMap(traceOf)];
  const sum = (of) => requests.reduce((total, request) => total + of(request), 0);
  const truth = { SELECT: sum((r) => r.query) / count, GET: sum((r) => r.cache) / count, 'POST /checkout': sum((r) => r.own) / count, 'POST /pay': sum((r) => r.pay) / count };
  const mean = Object.values(truth).reduce((total, ms) => total + ms);

  await send(server, spans.filter(({ service }) => service !== 'payments'));
  await server.seal();
  await send(server, spans.filter(({ service }) => service === 'payments'));
  const replies = [];
  for (const place of ['partly sealed', 'sealed']) {
    if (place === 'sealed') await server.seal();
    await t.test(`the map counts every call, ${place}`, async () => {
      const map = await server.get('services/map', AROUND_NOON);
      assertFields(map, { sample: undefined, partial: undefined });
      const edges = edgesOf(map);
      assert.deepEqual(Object.keys(edges), ['cron > reports', 'shop > payments', 'shop > postgresql shop', 'shop > redis']);
      assertFields(edges['shop > payments'], { calls: count, errors: 80, mean_ms: truth['POST /pay'] });
      assertFields(edges['shop > postgresql shop'], { calls: 60, errors: 0 });
      assertNear(edges['shop > postgresql shop'].mean_ms, (truth.SELECT * count) / 60, 1e-9);
      assert.equal(edges['shop > redis'].calls, sum((r) => Math.sign(r.cache)));
      assert.equal(edges['cron > reports'].calls, 1);
      const failed = await server.get('services/map', { ...AROUND_NOON, q: 'status:error' });
      assertFields(edgesOf(failed)['shop > payments'], { calls: 80, errors: 80 });
    });
    await t.test(`the parts add up to the exact mean, and each margin covers the truth, ${place}`, async () => {
      const reply = await server.get('endpoints/breakdown', OF_CHECKOUT);
      assertFields(reply, { requests: count, confidence: 0.95, sample: { rows: 256, of: count } });
      assertNear(reply.mean_ms, mean, 1e-7);
      assertNear(reply.parts.reduce((total, part) => total + part.self_ms, 0), mean, 1e-7);
      assert.equal(reply.parts.length, 4);
      for (const { name, self_ms, margin_ms, share, share_margin } of reply.parts) {
        assert.ok(Math.abs(self_ms - truth[name]) <= margin_ms, `${name} took ${truth[name]} ms, not ${self_ms} ± ${margin_ms}`);
        assert.ok(Math.abs(share - truth[name] / mean) <= share_margin && share_margin < 0.02, `${name} has ${share} ± ${share_margin}`);
      }
      assert.deepEqual([reply.parts[0].name, Math.round(reply.parts[0].share * 100)], ['SELECT', 87]);
      replies.push(reply);
    });
  }
  assert.deepEqual(replies[0], replies[1], 'the same requests are drawn wherever they are stored');

  await t.test('a parent is found from an hour before the range to an hour after it', async () => {
    const start = at(3 * count);
    const callFrom = (caller, minutes) => spansOf(call(caller, 'client', 'GET', [minutes * 60_000, minutes * 60_000 + 1], { children: [call('reports', 'internal', 'work', [0, 1])] }), start);
    await send(server, [...callFrom('too-early', -61), ...callFrom('early', -59), ...callFrom('late', 60), ...callFrom('too-late', 62)]);
    const map = await server.get('services/map', minuteFrom(start));
    assert.deepEqual(Object.keys(edgesOf(map)), ['early > reports', 'late > reports']);
  });

  await t.test('peers past the bound are counted together, and a filter brings the others back', async () => {
    const start = at(6 * count);
    const fetches = repeat(10_200, (i) => call('crawler', 'client', 'GET', [0, 1], { attributes: http(`host-${i}.example.com`) }));
    await send(server, [...fetches, call('shop', 'client', 'GET', [2, 3], { attributes: http('tax.example.com') })].flatMap((span) => spansOf(span, start)));
    const range = minuteFrom(start);
    const map = await server.get('services/map', range);
    assert.match(map.partial, /counted together/);
    assert.equal(map.edges.reduce((total, edge) => total + edge.calls, 0), 10_201);
    assert.ok(edgesOf(map)['crawler > (other)'].calls > 100);
    const ofShop = await server.get('services/map', { ...range, q: 'service:shop' });
    assert.deepEqual([Object.keys(edgesOf(ofShop)), ofShop.partial], [['shop > tax.example.com'], undefined]);
  });

  await t.test('a sampled span counts for its weight', async () => {
    const start = at(12 * count);
    const request = (ms, fields) => call('shop', 'server', 'GET /', [0, ms], { ...fields, children: [call('payments', 'server', 'POST /pay', [0, ms / 2], fields)] });
    await send(server, [request(20, { traceState: 'ot=th:c' }), request(120, { status: { code: 2 } })].flatMap((span) => spansOf(span, start)));
    const range = minuteFrom(start);
    assertFields(edgesOf(await server.get('services/map', range))['shop > payments'], { calls: 5, errors: 1, mean_ms: 20 });
    const reply = await server.get('endpoints/breakdown', { ...range, q: 'service:shop' });
    assertFields(reply, { requests: 2, mean_ms: 40, estimated: true, sample: undefined });
    assert.deepEqual(reply.parts.map((part) => [part.calls, part.self_ms, part.margin_ms]), [[1, 20, 0], [1, 20, 0]]);
  });
});

test('the slowest requests are found among those whose rows are still there', async (t) => {
  const server = await Server.start(t);
  const lasting = (time, ms) => ({ time, endTimeUnixNano: time + ms * MS });
  const now = nowNs();
  await server.send('traces', sample('traces', [lasting(now - 20n * DAY, 900n), lasting(now - 20n * DAY, 800n), ...[1n, 3n, 2n].map((ms) => lasting(now - ms * MINUTE, ms))]));
  await server.restart({ retention: '10d' });
  await settled(server, 'expiry', ({ rows }) => rows.spans === 3);
  const { spans, partial } = await server.get('endpoints/slowest', { from: 'now-30d', limit: 2 });
  assert.deepEqual(spans.map((span) => span.duration_ms), [3, 2]);
  assert.match(partial, /retention/);

  const get = (route, params) => server.get(route, { from: 'now-30d', ...params });
  assert.deepEqual((await get('spans', { sort: 'duration' })).spans.map((span) => span.duration_ms), [3, 2, 1]);
  const facets = await get('spans/facets');
  assert.deepEqual([facets.total, facets.facets[0].values], [5, [{ value: 'shop', count: 5 }]], 'summaries still count the others');
  const heatmap = await get('spans/heatmap');
  if (heatmap.total !== 5) assert.deepEqual([heatmap.total, /retention/.test(heatmap.partial)], [3, true], 'an engine whose summaries lack the durations says so');
  const compared = await get('spans/compare', { selection: 'duration:>2ms' });
  assert.deepEqual([compared.selected, compared.other], [1, 2]);
  assert.match(compared.partial, /retention/);
});
