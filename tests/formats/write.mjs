// Writes a small data folder with every kind of stored thing, and notes the answers that it gives. Run it once for each
// new format version, list the folder in e2e/formats.test.mjs, and never change it:
//
//   node formats/write.mjs ENGINE-VERSION
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { ADMIN_ENV, ADMIN, Caller } from '../lib/accounts.mjs';
import { Cluster } from '../lib/clickhouse.mjs';
import { succeed } from '../lib/commands.mjs';
import { migration, stateFile } from '../lib/migration.mjs';
import { DAY, exportRequest, keyValues, MS, nowNs, SECOND } from '../lib/otlp.mjs';
import { tempDir } from '../lib/process.mjs';
import { NOON, repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';
import { noise, pintail, rollupsOf, settled } from '../lib/storage.mjs';
import { saveDatabase } from './database.mjs';
import { ask, flagsFor, targetsFor } from './questions.mjs';

const name = process.argv[2];
const [engine] = name.split('-');
const folder = fileURLToPath(new URL(name, import.meta.url));
const DATABASE = 'pintail_written';
const METRICS = ['level', 'jobs', 'latency', 'sizes', 'pauses'];

function metrics(time) {
  const points = (make) => ({ dataPoints: repeat(6, (n) => ({ startTimeUnixNano: time, timeUnixNano: time + BigInt(n + 1) * SECOND, ...make(n + 1) })) });
  const exemplars = [{ timeUnixNano: time, asDouble: 3, traceId: 'ab'.repeat(16), spanId: 'cd'.repeat(8) }];
  const stale = { timeUnixNano: time + 7n * SECOND, flags: 1, attributes: keyValues({ odd: true }) };
  const levels = points((n) => ({ asDouble: n % 2 ? n / 4 : Math.PI * n, attributes: keyValues({ odd: n % 2 === 1 }) }));
  const kinds = [
    { gauge: { dataPoints: [...levels.dataPoints, stale] } },
    { sum: { aggregationTemporality: 2, isMonotonic: true, ...points((n) => ({ asInt: BigInt(n * 7) })) } },
    { histogram: { aggregationTemporality: 1, ...points((n) => ({ count: BigInt(n + 1), sum: 9.5, explicitBounds: [1, 10], bucketCounts: [1, n, 0], exemplars })) } },
    { exponentialHistogram: { aggregationTemporality: 2, ...points((n) => ({ count: BigInt(2 * n), sum: 5 * n, scale: 1, positive: { offset: 2, bucketCounts: [n, n] } })) } },
    { summary: points((n) => ({ count: BigInt(n), sum: n, quantileValues: [{ quantile: 0.95, value: n }] })) },
  ];
  return exportRequest('metrics', 'shop', kinds.map((kind, i) => ({ name: METRICS[i], ...kind })));
}

async function sendDay(sender, time, logCount = 20) {
  const attributes = (n) => ({ tier: n % 3 ? 'basic' : 'gold', n: BigInt(n), 'Größe': n / 2, ...(n === 1 && { tags: ['a', 'b'] }) });
  const exception = { name: 'exception', timeUnixNano: time, attributes: keyValues({ 'exception.type': 'Timeout', 'exception.message': 'after 30 s' }) };
  const span = (n) => ({
    time: time + BigInt(n) * SECOND,
    endTimeUnixNano: time + BigInt(n) * 1100n * MS,
    traceId: `${(time / DAY).toString(16)}${n >> 1}`.padStart(32, 'a'),
    spanId: String(n + 1).padStart(16, '0'),
    kind: n === 8 ? 5 : 2,
    attributes: { ...attributes(n), 'http.route': `/r${n % 2}`, ...(n === 6 && { 'http.response.status_code': 101n }) },
    ...(n === 4 && { traceState: 'ot=th:c' }),
    ...(n === 2 && { status: { code: 2, message: 'no' }, events: [exception], links: [{ traceId: 'ab'.repeat(16), spanId: 'cd'.repeat(8) }] }),
  });
  const log = (n) => ({ time: time + BigInt(n) * MS, text: { 5: 'a needle', 6: '{"msg":"first\\nneedle","crate":7}' }[n] ?? 'hay', severityNumber: n === 5 ? 17 : 9, attributes: attributes(n % 30) });
  const requests = { traces: sample('traces', repeat(10, span)), logs: sample('logs', repeat(logCount, log)), metrics: metrics(time) };
  for (const [signal, request] of Object.entries(requests)) assert.equal((await sender.export(signal, request)).status, 200);
}

/** A day that arrives as history, from a server on which its rows have expired. */
async function migrateDay(t, server, time) {
  const old = await Server.start(t, { engine: 'duckdb' });
  await sendDay(await new Caller(old).ingestToken('default'), time);
  await old.restart({ retention: '1d', 'retention-summaries': 'off' });
  await settled(old, 'expiry', ({ rows }) => rows.spans + rows.logs + rows.metrics === 0);
  await succeed(old, migration(server, stateFile(t)));
}

/** Two segments of spans and two of logs, each too large to be merged. */
async function sendBusyDay(server, sender, time) {
  for (const service of ['shop', 'till']) {
    const padded = { time, name: 'padded', kind: 3, attributes: { padding: randomBytes(24_000).toString('base64') } };
    await sender.export('traces', sample('traces', [padded, { time }], service));
    await sender.export('logs', noise(24, time));
    await server.seal();
  }
}

test(`write ${name}`, async (t) => {
  assert.ok(!fs.existsSync(folder), `${folder} exists`);
  const cluster = engine === 'clickhouse' && (await Cluster.start(t, 1));
  const server = await Server.start(t, cluster ? cluster.flags(t, DATABASE) : { engine });
  let admin = new Caller(server);
  await admin.ok('POST', 'projects', { name: 'staging', retention: { logs: 'off' } });
  await admin.ok('POST', 'dashboards', { version: 1, name: 'Levels', panels: [{ metric: 'level', agg: 'max' }] });
  await admin.ok('POST', 'alerts/rules', { name: 'Errors', kind: 'log_count', filter: 'severity:>=error', above: 0, window: '1h' });
  const [sender, staging] = [await admin.ingestToken('default'), await admin.ingestToken('staging')];

  await migrateDay(t, server, NOON - 8n * DAY);
  // In an embedded engine the first day expires, and the second is evicted.
  await sendDay(sender, NOON - 9n * DAY);
  await sendDay(sender, NOON - DAY);
  await sender.export('logs', noise(engine === 'duckdb' ? 150 : 1, NOON - DAY + 20n * SECOND));
  if (!cluster) {
    await server.restart({ retention: `${(nowNs() - NOON) / DAY + 5n}d`, 'retention-summaries': 'off', 'disk-limit': engine === 'duckdb' ? '256KB' : 'off' });
    await settled(server, 'maintenance');
    await server.restart({ retention: 'off', 'disk-limit': 'off', ...flagsFor(name) });
  }
  if (engine === 'duckdb') await sendBusyDay(server, sender, NOON - 60n * SECOND);
  await sendDay(sender, NOON, engine === 'sqlite' ? 3000 : 1100); // SQLite divides only a large blob into frames.
  await staging.export('logs', sample('logs'));
  if (engine === 'duckdb') {
    await server.seal();
    await sendDay(sender, NOON + DAY - 60n * SECOND);
    await server.seal();
    assert.equal(rollupsOf(server).length, 2);
  }
  server.env = ADMIN_ENV;
  await server.restart();
  admin = await Caller.logIn(server, ADMIN);
  await sendDay(sender, NOON + DAY);

  const { spans } = await admin.ok('GET', Server.target('spans', { from: NOON, to: NOON + DAY / 2n, q: 'status:error' }));
  const answers = await ask(server, targetsFor({ from: NOON - 19n * DAY / 2n, to: NOON + 3n * DAY / 2n }, spans[0].trace_id, METRICS));
  for (const rule of answers['/api/v1/alerts/rules'].rules) delete rule.status;
  const backup = tempDir(t);
  assert.equal((await pintail('backup', backup, '--url', server.url, '--token', (await admin.apiToken()).token)).code, 0);
  await server.kill();
  fs.cpSync(server.flags.data, path.join(folder, 'data'), { recursive: true, filter: (file) => !/(^lock|-shm)$/.test(path.basename(file)) });
  fs.cpSync(backup, path.join(folder, 'backup'), { recursive: true });
  if (cluster) await saveDatabase(cluster, DATABASE, path.join(folder, 'database.jsonl'));
  const lines = Object.entries(answers).map(([target, answer]) => JSON.stringify({ target, answer }));
  fs.writeFileSync(path.join(folder, 'answers.jsonl'), `${lines.join('\n')}\n`);
});
