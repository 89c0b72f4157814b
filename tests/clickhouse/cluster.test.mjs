// What only the ClickHouse engine has: nodes that fail, several servers on one store, and settings for reaching it.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { loadDatabase } from '../formats/database.mjs';
import { Caller } from '../lib/accounts.mjs';
import { Alerts } from '../lib/alerts.mjs';
import { assertFields, total } from '../lib/assert.mjs';
import { makeCertificate } from '../lib/certificate.mjs';
import { Cluster, databaseOf, WITHOUT_OWN_NODES } from '../lib/clickhouse.mjs';
import { DAY, exportRequest, HOUR, keyValues, MS, nowNs, SECOND, SIGNALS } from '../lib/otlp.mjs';
import { defer, tempDir, until } from '../lib/process.mjs';
import { chooseSeed, Random } from '../lib/random.mjs';
import { AROUND_NOON, NOON, point, repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';
import { failureToStart } from '../lib/storage.mjs';
import { Driver } from '../property/driver.mjs';

const seed = chooseSeed();
const OWN_NODES = { skip: WITHOUT_OWN_NODES };
const freshFlags = (t, cluster) => cluster.flags(t, databaseOf(tempDir(t)));

async function healthIs(server, status) {
  let reply;
  const check = async () => (reply = await server.request('/health')).status === status;
  await until(`/health to be ${status}`, check).catch((error) => assert.fail(`${error.message}: ${reply?.body}\n${server.child.log}`));
}

async function countsOf(server, q) {
  const { services, partial } = await server.get('services', { ...AROUND_NOON, q });
  assert.equal(partial, undefined);
  return [services[0]?.spans ?? 0, services[0]?.logs ?? 0, services[0]?.points ?? 0];
}

/** Stands before a node, and resolves to its own URL. The reply is lost if `loses` accepts the request's URL. */
async function relay(t, nodeUrl, { tls, loses = () => false }) {
  const [target, relayed] = [new URL(nodeUrl), new URL(nodeUrl)];
  const server = (tls ? https : http).createServer(tls ?? {}, (incoming, outgoing) => {
    const onward = http.request(target.origin + incoming.url, { method: incoming.method, headers: incoming.headers }, (reply) => {
      if (loses(decodeURIComponent(incoming.url))) return reply.resume().on('end', () => outgoing.destroy());
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    });
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => server.close().closeAllConnections());
  return Object.assign(relayed, { protocol: tls ? 'https' : 'http', port: server.address().port }).href;
}

test(`a shard that is killed under load loses nothing acknowledged (PINTAIL_SEED=${seed})`, OWN_NODES, async (t) => {
  const SIZE = 50;
  const cluster = await Cluster.start(t);
  const server = await Server.start(t, freshFlags(t, cluster));
  const [random, requests] = [new Random(`${seed} shards`), []];
  let sending = true;
  const senders = Object.keys(SIGNALS).map(async (signal) => {
    while (sending) {
      const request = { signal, id: requests.length };
      requests.push(request);
      const rows = repeat(SIZE, (index) => ({ time: NOON + BigInt(request.id * SIZE + index) * MS, attributes: { request: BigInt(request.id), index: BigInt(index) } }));
      request.status = (await server.post(signal, sample(signal, rows))).status;
      assert.ok([200, 503].includes(request.status), String(request.status));
      if (request.status === 503) await sleep(50);
    }
  });
  defer(t, () => (sending = false));
  const acknowledged = () => requests.filter(({ status }) => status === 200).length;
  const someMore = (goal = acknowledged() + 6) => until('more acknowledgements', () => acknowledged() >= goal);

  for (const node of [cluster.nodes[1], cluster.nodes[0]]) {
    await someMore();
    await sleep(random.int(0, 80));
    await node.kill();
    await healthIs(server, 503);
    for (const route of ['services', 'logs', 'metrics']) assert.equal((await server.request(Server.target(route, AROUND_NOON))).status, 503, route);
    await node.start();
    await healthIs(server, 200);
  }
  await someMore();
  sending = false;
  await Promise.all(senders);

  const stored = new Map();
  const whenUp = (ask) => until('every shard', () => ask().catch((error) => assert.match(error.message, /: 503 /)));
  for (const { attributes } of [...(await whenUp(() => server.list('spans', AROUND_NOON))), ...(await whenUp(() => server.list('logs', AROUND_NOON)))]) {
    stored.set(attributes.request, (stored.get(attributes.request) ?? 0) + 1);
  }
  const { series } = await whenUp(() => server.get('metrics/query', { ...AROUND_NOON, name: 'level', agg: 'count', by: 'request', step: '1001s' }));
  for (const one of series) stored.set(Number(one.labels.request), total(one));
  for (const { id, status } of requests) {
    assert.ok(status === 200 ? stored.get(id) === SIZE : (stored.get(id) ?? 0) <= SIZE, `request ${id} got ${status}, and has ${stored.get(id)} rows`);
  }
  assert.ok(requests.some(({ status }) => status === 503));
  const sums = Object.keys(SIGNALS).map((signal) => requests.reduce((sum, r) => sum + (r.signal === signal ? (stored.get(r.id) ?? 0) : 0), 0));
  assert.deepEqual(await whenUp(() => countsOf(server)), sums, 'the summaries count what the rows do');
});

test('a rule on silent services needs fewer statements for a day than the day has windows', OWN_NODES, async (t) => {
  const cluster = await Cluster.shared();
  let statements = 0;
  const countStatement = () => void statements++;
  const urls = await Promise.all(cluster.urls.map((url) => relay(t, url, { loses: countStatement })));
  const alerts = await Alerts.start(t, { ...freshFlags(t, cluster), 'clickhouse-url': urls.join(',') });
  await alerts.server.send('metrics', sample('metrics', repeat(26 * 12, (i) => ({ time: nowNs() - BigInt(i) * 300n * SECOND }))));
  statements = 0;
  // With no channel, a test only judges the rule.
  await alerts.call('POST', '/rules/test', { name: 'x', kind: 'no_data', window: '5m', steady: '1d' });
  assert.ok(statements > 0 && statements < 24 * 12, `${statements} statements`);
});

test('an insert that fails is stored once, also in the summaries', OWN_NODES, async (t) => {
  const SIZE = 40;
  const cluster = await Cluster.start(t);
  let loses = () => false;
  const urls = [await relay(t, cluster.urls[0], { loses: (url) => loses(url) }), cluster.urls[1]];
  const server = await Server.start(t, { ...freshFlags(t, cluster), 'clickhouse-url': urls.join(',') });
  const database = server.flags['clickhouse-database'];
  const stored = { traces: 0, logs: 0, metrics: 0 };

  /** Its rows go to both shards and to two days. Each reports an exception. */
  function nextRequest(signal) {
    const first = (stored[signal] += SIZE) - SIZE;
    return sample(signal, repeat(SIZE, (index) => {
      const time = NOON + BigInt(index % 2) * DAY + BigInt(first + index) * SECOND;
      const exception = { 'exception.type': 'Oops' };
      const events = [{ name: 'exception', timeUnixNano: time, attributes: keyValues(exception) }];
      return { time, attributes: { index: BigInt(index), ...exception }, ...(signal === 'traces' && { events }) };
    }));
  }

  async function assertStoredOnce() {
    const count = (table) => `(SELECT count() FROM ${database}.${table}_all)`;
    const cells = (table) => `(SELECT sum(rows) FROM ${database}.${table}_all WHERE width_s = 3600)`;
    const all = [...['spans', 'logs', 'points'].map(count), ...['span_tallies', 'log_tallies', 'runs'].map(cells), count('exceptions')];
    const expected = Object.values(stored);
    assert.deepEqual((await cluster.query(`SELECT ${all}`)).split('\t').map(Number), [...expected, ...expected, stored.traces + stored.logs]);
  }

  /** Has a node `fail` or `die` when it next commits a part of the table; see node.c. Resolves to a check that it did. */
  async function atNextCommit(order, table, node) {
    const folder = await cluster.query(`SELECT data_paths[1] FROM system.tables WHERE database = '${database}' AND name = '${table}'`, node);
    fs.writeFileSync(path.join(folder, order), '');
    return () => !fs.existsSync(path.join(folder, order));
  }

  await t.test('when a node dies between noting its token and committing its rows', async () => {
    await atNextCommit('die', 'logs', 1);
    const request = nextRequest('logs');
    const reply = server.post('logs', request);
    await cluster.nodes[1].child.done;
    await cluster.nodes[1].start();
    await healthIs(server, 200);
    if ((await reply).status === 503) await server.send('logs', request);
    await assertStoredOnce();
  });

  for (const [signal, faults] of Object.entries({ traces: { spans: 0, span_tallies: 1, exceptions: 1 }, metrics: { points: 1, runs: 0 } })) {
    await t.test(`when nodes note its token and then cannot commit parts of ${signal}`, async () => {
      const checks = await Promise.all(Object.entries(faults).map(([table, node]) => atNextCommit('fail', table, node)));
      await server.send(signal, nextRequest(signal));
      assert.ok(checks.every((hasFailed) => hasFailed()));
      await assertStoredOnce();
    });
  }

  await t.test('when its reply is lost, and ClickHouse has forgotten its token', async () => {
    for (const node of cluster.nodes.keys()) {
      for (const table of ['logs', 'log_tallies', 'exceptions']) await cluster.query(`ALTER TABLE ${database}.${table} MODIFY SETTING non_replicated_deduplication_window = 0`, node);
    }
    let lost = 0;
    loses = (url) => url.includes('INSERT INTO logs_all') && ++lost === 1;
    await server.send('logs', nextRequest('logs'));
    assert.ok(lost > 0);
    await assertStoredOnce();
  });

  await t.test('when it reached one shard, and that has forgotten its token', async () => {
    const hasFailed = await atNextCommit('fail', 'logs', 1);
    await server.send('logs', nextRequest('logs'));
    assert.ok(hasFailed());
    await assertStoredOnce();
  });

  await t.test('when its server is killed before the summaries have it, and the request is sent again', async () => {
    await cluster.query('SYSTEM STOP MERGES', 1);
    const request = nextRequest('traces');
    const killed = new Promise((resolve) => (loses = (url) => url.includes('INSERT INTO spans_all') && (resolve(server.kill()), true)));
    await assert.rejects(server.post('traces', request));
    await killed;
    loses = () => false;
    for (const table of ['span_tallies', 'exceptions']) {
      const newest = `SELECT name FROM system.parts WHERE database = '${database}' AND table = '${table}' AND active ORDER BY max_block_number DESC LIMIT 1`;
      await cluster.query(`ALTER TABLE ${database}.${table} DROP PART '${await cluster.query(newest, 1)}'`, 1);
    }
    await server.start();
    await server.send('traces', request);
    await assertStoredOnce();
  });

  assert.deepEqual([await countsOf(server), await countsOf(server, 'index:*')], repeat(2, () => Object.values(stored)));
});

test('an upgraded database has the tables of a new one, as a new replica needs', OWN_NODES, async (t) => {
  const cluster = await Cluster.start(t, 1);
  await loadDatabase(cluster, 'upgraded', fileURLToPath(new URL('../formats/clickhouse-1/database.jsonl', import.meta.url)));
  const definitionsOf = async (database) => {
    await (await Server.start(t, cluster.flags(t, database))).seal();
    return cluster.query(`SELECT replaceAll(if(engine = 'MaterializedView', as_select, create_table_query), '${database}.', '')
      FROM system.tables WHERE database = '${database}' ORDER BY name`);
  };
  const [upgraded, fresh] = await Promise.all(['upgraded', 'fresh'].map(definitionsOf));
  assert.deepEqual(upgraded.split('\n'), fresh.split('\n'));
});

// Otherwise a node that came back halfway would be taken for a new one, and get the version without the upgrade.
test('no node is set up or upgraded until all answer', async (t) => {
  const cluster = await Cluster.shared();
  if (cluster.urls.length < 2) return t.skip('it takes two nodes');
  let isDown = true;
  const flags = freshFlags(t, cluster);
  const urls = [...cluster.urls.slice(0, -1), await relay(t, cluster.urls.at(-1), { loses: () => isDown })];
  const server = await Server.start(t, { ...flags, 'clickhouse-url': urls.join(',') });
  assert.match((await server.request('/health')).json.reason, /cannot be reached/);
  assert.equal(Number(await cluster.query(`EXISTS DATABASE ${flags['clickhouse-database']}`)), 0);
  isDown = false;
  await healthIs(server, 200);
});

test('a server starts while ClickHouse is down, and outlasts one that hangs', OWN_NODES, async (t) => {
  const cluster = await Cluster.start(t, 1);
  const [node] = cluster.nodes;
  await node.kill();
  const server = await Server.start(t, freshFlags(t, cluster));
  const health = await server.request('/health');
  assert.deepEqual([health.status, (await server.post('logs', sample('logs'))).status, (await server.request('/api/v1/logs')).status], [503, 503, 503]);
  assert.match(health.json.reason, /ClickHouse at http:\/\/127\.0\.0\.1:\d+\/ cannot be reached/);
  await node.start();
  await healthIs(server, 200);
  await server.send('logs', sample('logs'));

  node.child.process.kill('SIGSTOP');
  assert.equal((await server.post('traces', sample('traces'))).status, 503);
  assert.match((await server.request('/health')).json.reason, /has not answered/);
  node.child.process.kill('SIGCONT');
  await healthIs(server, 200);
  await server.send('traces', sample('traces'));
  assert.deepEqual(await countsOf(server), [1, 1, 0]);
});

test(`two servers on one cluster both agree with the oracle (PINTAIL_SEED=${seed})`, async (t) => {
  const flags = freshFlags(t, await Cluster.shared());
  const servers = await Promise.all(repeat(2, () => Server.start(t, flags)));
  const driver = new Driver(servers[0], `${seed} two servers`);
  let turn = 0;
  driver.server = { send: (...request) => servers[turn++ % 2].send(...request) };
  for (let round = 0; round < 3; round++) await driver.sendVaried();
  const routes = ['services', 'endpoints', 'endpoints/chart', 'issues', 'spans', 'logs', 'logs/chart', 'metrics', ...repeat(4, () => 'metrics/query')];
  for (const question of routes.map((route) => driver.questions.next(route)).filter(Boolean)) {
    for (const server of servers) await Object.assign(driver.examiner, { server, disturb: () => false }).ask(question);
  }
  assert.ok(driver.examiner.compared.size >= 4);
});

test('rows of one time that two servers store at once have one order, and a tail gets each once', async (t) => {
  const flags = freshFlags(t, await Cluster.shared());
  const servers = [await Server.start(t, flags), await Server.start(t, flags)];
  const [REQUESTS, SIZE] = [10, 30];
  let { next_cursor: cursor } = await servers[0].get('logs/tail');
  const sent = Promise.all(servers.map(async (server, writer) => {
    for (let request = 0; request < REQUESTS; request++) await server.send('logs', sample('logs', repeat(SIZE, (row) => ({ text: `${writer} ${request} ${row}` }))));
  }));
  const followed = [];
  let turn = 0;
  await until('the tail to get every row', async () => {
    const page = await servers[turn++ % 2].get('logs/tail', { cursor, limit: 70 });
    cursor = page.next_cursor;
    return followed.push(...page.logs.map((log) => log.body)) >= 2 * REQUESTS * SIZE;
  });
  await sent;
  const [first, second] = await Promise.all(servers.map((server, i) => server.list('logs', { ...AROUND_NOON, limit: 97 + 60 * i })));
  assert.deepEqual(first, second);
  const bodies = first.map((log) => log.body).reverse();
  assert.deepEqual(bodies.filter((body) => body.startsWith('1 ')), repeat(REQUESTS * SIZE, (i) => `1 ${Math.floor(i / SIZE)} ${i % SIZE}`));
  assert.deepEqual(followed.sort(), bodies.sort());
  await until("the other server's rows to be counted", async () => (await servers[0].health()).rows.logs === bodies.length);
});

test("a counter's reset is seen when each server got only rising points", async (t) => {
  const flags = freshFlags(t, await Cluster.shared());
  const servers = [await Server.start(t, flags), await Server.start(t, flags)];
  for (const [i, asDouble] of [5, 9, 6, 10].entries()) {
    const dataPoints = [point({ time: NOON + BigInt(i) * SECOND, startTimeUnixNano: NOON - DAY, asDouble })];
    await servers[i % 2].send('metrics', exportRequest('metrics', 'shop', [{ name: 'jobs', sum: { aggregationTemporality: 2, isMonotonic: true, dataPoints } }]));
  }
  const { series } = await servers[0].get('metrics/query', { from: NOON, to: NOON + HOUR, step: '1h', name: 'jobs', agg: 'increase' });
  assert.equal(total(series[0]), 4 + 6 + 4);
});

test('the indexes spare a search for an absent word or trace from reading rows', OWN_NODES, async (t) => {
  const ROWS = 2000;
  const cluster = await Cluster.start(t, 1);
  const server = await Server.start(t, freshFlags(t, cluster));
  await server.send('logs', sample('logs', repeat(ROWS, (row) => ({ text: `order ${row % 10} was paid` }))));
  const readSoFar = async () => Number(await cluster.query("SELECT sum(value) FROM system.events WHERE event = 'SelectedRows'"));
  const rowsReadFor = async (q) => {
    const before = await readSoFar();
    assert.deepEqual((await server.get('logs', { ...AROUND_NOON, q })).logs, []);
    return (await readSoFar()) - before;
  };
  assert.ok((await rowsReadFor('body:*efunde*')) >= ROWS);
  for (const q of ['body:refunded', 'refunded', `trace_id:${'ab'.repeat(16)}`]) assert.ok((await rowsReadFor(q)) < ROWS, q);
});

test("a grouping that is too large for ClickHouse's memory is made here", async (t) => {
  const cluster = await Cluster.shared();
  const target = new URL(cluster.urls[0]);
  let refusals = 0;
  const stingy = http.createServer(async (incoming, outgoing) => {
    const body = Buffer.concat(await incoming.toArray());
    if (body.includes('GROUP BY step')) {
      refusals++;
      return outgoing.writeHead(500).end('Code: 241. DB::Exception: Query memory limit exceeded. (MEMORY_LIMIT_EXCEEDED)');
    }
    const options = { method: incoming.method, headers: incoming.headers };
    http.request(target.origin + incoming.url, options, (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers))).end(body);
  });
  await once(stingy.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => stingy.close().closeAllConnections());
  const urls = cluster.urls.with(0, Object.assign(new URL(target), { port: stingy.address().port }).href);
  const server = await Server.start(t, { ...freshFlags(t, cluster), 'clickhouse-url': urls.join(',') });
  await server.send('traces', sample('traces', repeat(30, (n) => ({ attributes: { tier: n % 3 ? 'tin' : 'gold' }, ...(n === 0 && { traceState: 'ot=th:c' }) }))));
  const { groups } = await server.get('spans/groups', { ...AROUND_NOON, by: 'tier', stat: 'count,max(duration)' });
  assert.deepEqual(groups.map(({ labels, values }) => [labels.tier, values.count, values['max(duration)']]), [['tin', 20, 20], ['gold', 13, 20]]);
  assert.equal(refusals, 2); // One is by dimensions, and one by attributes.
});

test('retention removes expired rows and deleted projects, and leaves summaries', async (t) => {
  const cluster = await Cluster.shared();
  const flags = freshFlags(t, cluster);
  const server = await Server.start(t, flags);
  const admin = new Caller(server);
  const rows = [0n, 20n].map((days) => ({ time: nowNs() - days * DAY, attributes: { tier: 'gold' } }));
  await admin.ok('POST', 'projects', { name: 'doomed' });
  await (await admin.ingestToken('doomed')).export('logs', sample('logs', rows));
  await server.send('logs', sample('logs', rows));
  await admin.ok('DELETE', 'projects/doomed');
  await server.restart({ retention: '10d' });
  const stored = (table, condition = 1) => cluster.query(`SELECT countIf(${condition}), countIf(project != 0) FROM ${flags['clickhouse-database']}.${table}${cluster.name ? '_all' : ''}`);
  await until('expiry', async () => {
    return (await stored('logs')) === '1\t0' && (await stored('log_tallies', 'width_s > 0')) === '4\t0' && (await stored('sources')).endsWith('\t0');
  });
  const month = { from: (nowNs() / DAY - 30n) * DAY, step: '1d' };
  assertFields(await server.get('logs/chart', month), { total: 2, partial: undefined });
  assert.match((await server.get('logs', { from: month.from })).partial, /retention/);
  const byTier = await server.get('logs/groups', { from: month.from, by: 'tier' });
  assert.deepEqual(Object.fromEntries(byTier.groups.map(({ labels, values }) => [labels.tier, values.count])), { gold: 1, '': 1 });
  assert.match(byTier.partial, /retention/);
});

test("nothing is left to expire by ClickHouse's clock", async (t) => {
  const cluster = await Cluster.shared();
  const flags = { ...freshFlags(t, cluster), retention: '10d' };
  const server = await Server.start(t, flags);
  const database = flags['clickhouse-database'];
  const withTtl = () => Promise.all([...cluster.urls.keys()].map((node) => cluster.query(`SELECT count() FROM system.tables WHERE database = '${database}' AND create_table_query LIKE '% TTL %'`, node)));
  await server.seal();
  assert.deepEqual(await withTtl(), cluster.urls.map(() => '0'));
  await server.stop();
  // As earlier releases left them.
  for (const node of cluster.urls.keys()) {
    for (const table of ['spans', 'series']) await cluster.query(`ALTER TABLE ${database}.${table} MODIFY TTL toDateTime(4294967295 - project)`, node);
  }
  await server.start();
  await server.seal();
  assert.deepEqual(await withTtl(), cluster.urls.map(() => '0'));
});

test('a client that leaves stops its query in ClickHouse', async (t) => {
  const cluster = await Cluster.shared();
  const flags = { ...freshFlags(t, cluster), 'query-timeout': '10m' };
  const server = await Server.start(t, flags);
  await server.seal();
  const [database, table] = [flags['clickhouse-database'], cluster.name ? 'sources_all' : 'sources'];
  await cluster.query(`DROP TABLE ${database}.${table}`);
  await cluster.query(`CREATE VIEW ${database}.${table} AS SELECT number % 2 AS project, 19792 AS day, 1 AS signal,
    sleep(0.05) AS source, '' AS source_bytes FROM system.numbers`);
  const running = (count) => async () => (await cluster.query(`SELECT count() FROM system.processes WHERE current_database = '${database}' AND query LIKE '%source_bytes%'`)) === count;
  const leaving = new AbortController();
  const asked = assert.rejects(server.request(Server.target('logs', AROUND_NOON), { signal: leaving.signal }));
  await until('the query to start', running('1'));
  leaving.abort();
  await Promise.all([asked, until('the query to stop', running('0'))]);
});

test('settings', OWN_NODES, async (t) => {
  const cluster = await Cluster.start(t);
  const flags = freshFlags(t, cluster);
  const { cert, key, ca } = await makeCertificate(t);
  const tls = { cert: ca, key: fs.readFileSync(key) };
  const secure = { ...flags, 'clickhouse-url': (await Promise.all(cluster.urls.map((url) => relay(t, url, { tls })))).join(',') };

  await t.test('one node grows into a cluster, here over TLS', async (t) => {
    const server = await Server.start(t, { ...flags, 'clickhouse-url': cluster.urls[0], 'clickhouse-cluster': undefined });
    await server.send('traces', sample('traces', repeat(30, () => ({}))));
    await server.restart({ ...secure, 'clickhouse-ca': cert });
    await server.send('traces', sample('traces', repeat(30, () => ({}))));
    assert.deepEqual(await countsOf(server), [60, 0, 0]);
    assert.notEqual(await cluster.query(`SELECT count() FROM ${flags['clickhouse-database']}.spans`, 1), '0');
  });
  const fresh = { 'clickhouse-database': 'other' };
  const cases = {
    'no URL': [{ 'clickhouse-url': undefined }, /needs --clickhouse-url/],
    'a URL without the engine': [{ engine: 'duckdb' }, /goes with --engine clickhouse/],
    'a URL of another kind': [{ 'clickhouse-url': 'tcp://pintail:hunter2@127.0.0.1' }, /URL number 1 is not like/],
    'a wrong password': [{ 'clickhouse-url': flags['clickhouse-url'].replaceAll('pintail:', 'pintail:hunter2') }, /Authentication failed/],
    'a certificate that is not trusted': [secure, /certificate/],
    'a name that needs quoting': [{ 'clickhouse-database': 'a b' }, /--clickhouse-database: a name is/],
    'one shard without its cluster': [{ 'clickhouse-url': cluster.urls[0], 'clickhouse-cluster': undefined }, /pass --clickhouse-cluster pintail_test/],
    'an unknown cluster': [{ ...fresh, 'clickhouse-cluster': 'nowhere' }, /in no cluster named nowhere/],
    'a node that is not listed': [{ ...fresh, 'clickhouse-url': cluster.urls[0] }, /has 2 nodes; list each/],
  };
  for (const [name, [changed, message]] of Object.entries(cases)) {
    await t.test(`${name} is refused`, async (t) => {
      const said = await failureToStart(t, { ...flags, ...changed });
      assert.match(said, message);
      assert.doesNotMatch(said, /hunter2/);
    });
  }
  await t.test('a newer schema is refused', async (t) => {
    await cluster.query(`CREATE OR REPLACE VIEW ${flags['clickhouse-database']}.pintail AS SELECT 99 AS version, '${cluster.name}' AS cluster`, 1);
    assert.match(await failureToStart(t, flags), /schema version 99, and this release knows only 4/);
  });
});
