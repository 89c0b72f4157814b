// pintail serve --demo: the story that docs/demo.md tells is in the data, which keeps moving and leaves nothing behind.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { total } from '../lib/assert.mjs';
import { program, run, tempDir, until } from '../lib/process.mjs';
import { EMBEDDED, ENGINE, Server } from '../lib/server.mjs';
import { sqlRows } from '../lib/sql.mjs';

test('the demo tells its story, keeps moving, and removes its store', EMBEDDED, async (t) => {
  const TMPDIR = tempDir(t);
  const server = await Server.start(t, { retention: undefined, 'memory-limit': '512MB' }, { env: { TMPDIR, PINTAIL_DEMO: 'true' } });
  const filled = await server.health();
  assert.equal(fs.readdirSync(TMPDIR).length, 1);
  const from = 'now-2h';

  assert.equal((await server.get('endpoints', { from: 'now-25h', to: 'now-24h', q: 'service:gateway' })).endpoints.length, 8);
  const { tasks } = await server.get('tasks', { from });
  assert.deepEqual(tasks.map((task) => task.service).sort(), ['cart', 'notifier', 'payments', 'search', 'shipping']);

  const { groups } = await server.get('endpoints/groups', { from: 'now-1d', q: 'service:search name:"GET /results"', by: 'service.version' });
  const latencyOf = (version) => groups.find(({ labels }) => labels['service.version'] === version).p50_ms;
  assert.ok(latencyOf('1.0.0') < latencyOf('0.9.3') / 2);

  const issuesOf = async (q) => (await server.get('issues', { from: 'now-1d', q })).issues.map((issue) => issue.type);
  for (const [service, version, type] of [
    ['payments', '2.15.0', 'java.sql.SQLTransientConnectionException'],
    ['catalog', '1.9.0', 'java.lang.NullPointerException'],
  ]) {
    assert.equal((await issuesOf(`service:${service} service.version:${version}`))[0], type);
    assert.ok(!(await issuesOf(`service:${service} -service.version:${version}`)).includes(type));
  }

  // A failed checkout: one tree of spans across services, and logs from inside them.
  const [failed] = (await server.get('spans', { from, q: 'service:gateway kind:server http.response.status_code:503' })).spans;
  const { spans } = await server.get(`traces/${failed.trace_id}`);
  const byId = new Map(spans.map((span) => [span.span_id, span]));
  assert.deepEqual(spans.filter((span) => !byId.has(span.parent_span_id)).map((span) => span.name), ['POST /checkout']);
  assert.ok(new Set(spans.map((span) => span.service)).size >= 5);
  const { logs } = await server.get('logs', { from, q: `trace_id:${failed.trace_id}` });
  assert.ok(logs.some((log) => log.service === 'payments' && log.severity_text === 'ERROR'));
  for (const log of logs) {
    const span = byId.get(log.span_id);
    const after = Number(BigInt(log.time_unix_nano) - BigInt(span.start_unix_nano)) / 1e6;
    assert.ok(log.service === span.service && after >= 0 && after <= span.duration_ms + 0.001, log.body);
  }

  const metric = async (name, agg, more) => (await server.get('metrics/query', { name, agg, from, ...more })).series;
  assert.equal((await metric('system.cpu.utilization', 'avg', { by: 'host.name' })).length, 4);
  const [pool] = await metric('db.client.connection.count', 'max', { q: 'service:payments db.client.connection.state:used' });
  assert.equal(Math.max(...pool.points.map(([, used]) => used)), 20);
  // The histograms count the very spans, also across a restart.
  const leaky = { q: 'service:payments service.version:2.15.0' };
  const [observed] = await metric('http.server.request.duration', 'count', leaky);
  assert.equal(total(observed), (await server.get('endpoints', { from, ...leaky })).endpoints[0].count);

  // The examples of the dashboard's SQL page and of the manual, over all of the demo.
  const examplesIn = (file, pattern) => [...fs.readFileSync(new URL(file, import.meta.url), 'utf8').matchAll(pattern)].map(([, sql]) => sql);
  const examples = [...examplesIn('../../ui/src/pages/sql/examples.ts', /sql: `(.*?)`/gs), ...examplesIn('../../docs/sql.md', /^```sql\n(.*?)^```/gms)];
  assert.ok(examples.length >= 10);
  for (const sql of ENGINE === 'duckdb' ? examples : []) assert.ok((await sqlRows(server, sql, { limit: 100 })).length > 0, sql);

  await until('more of each signal', async () => {
    const { rows } = await server.health();
    return rows.spans > filled.rows.spans && rows.logs > filled.rows.logs && rows.metrics > filled.rows.metrics;
  });
  await server.stop();
  assert.deepEqual([fs.readdirSync(TMPDIR), fs.readdirSync(server.flags.data)], [[], []]);
});

test('a demo that cannot start says why, and leaves no folder', async (t) => {
  const TMPDIR = tempDir(t);
  const words = ['serve', '--demo', '--listen', '127.0.0.1:0', '--grpc-listen', 'off'];
  const full = await run(program('pintail'), [...words, '--disk-min-free', '1000TB'], { env: { TMPDIR } });
  assert.equal(full.code, 1);
  assert.match(full.stderr, /^pintail: --demo: .*free/m);
  assert.deepEqual(fs.readdirSync(TMPDIR), []);
  const nowhere = await run(program('pintail'), words, { env: { TMPDIR: path.join(TMPDIR, 'missing') } });
  assert.match(nowhere.stderr, /^pintail: --demo: make a folder in .*missing/m);
});
