// Wrote this folder's data with the last release whose fingerprint had version 1. It is kept to show what is in it.
//
//   PINTAIL_BUILD=THAT_RELEASE node formats/issues/write.mjs ENGINE
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { Caller } from '../../lib/accounts.mjs';
import { Alerts } from '../../lib/alerts.mjs';
import { Cluster } from '../../lib/clickhouse.mjs';
import { DAY, MS, nowNs } from '../../lib/otlp.mjs';
import { AROUND_NOON } from '../../lib/samples.mjs';
import { settled } from '../../lib/storage.mjs';
import { saveDatabase } from '../database.mjs';
import { anonymous, bundled, EARLY, GONE, inCheckout, log, named, raise, SEALED, UNSEALED } from './story.mjs';

const engine = process.argv[2];
const folder = fileURLToPath(new URL(engine, import.meta.url));
const DATABASE = 'pintail_written';
const IDS = { traceId: 'ab'.repeat(16), spanId: 'cd'.repeat(8) };
const STATES = { steady: 'resolved', merged: 'ignored', split: 'ignored', gone: 'resolved', 'gone-split': 'ignored', replayed: 'resolved', throws: 'ignored' };

test(`write ${engine}`, async (t) => {
  assert.ok(!fs.existsSync(folder), `${folder} exists`);
  const cluster = engine === 'clickhouse' && (await Cluster.start(t, 1));
  const alerts = await Alerts.start(t, cluster ? cluster.flags(t, DATABASE) : { engine });
  const { server } = alerts;

  await raise(server, 'steady', GONE, named('price'));
  await raise(server, 'gone', GONE, named('price'));
  for (const property of ['code', 'name']) await raise(server, 'gone-split', GONE, anonymous(property));
  await raise(server, 'throws', GONE, inCheckout('lamp is out of stock'));
  if (cluster) {
    await cluster.query(`TRUNCATE TABLE ${DATABASE}.spans`);
  } else {
    await server.restart({ retention: `${(nowNs() - SEALED) / DAY + 5n}d`, 'retention-summaries': 'off' });
    await settled(server, 'maintenance');
    await server.restart({ retention: 'off' });
  }

  await raise(server, 'steady', SEALED, named('price'));
  for (const hash of ['Bq3xK9aZ', 'Bq3xK9aZ', 'DkWm_rTe']) await raise(server, 'merged', SEALED, bundled(hash));
  for (const property of ['code', 'code', 'name', 'total']) await raise(server, 'split', SEALED, anonymous(property));
  await raise(server, 'throws', EARLY, inCheckout('cart is empty'));
  for (const name of ['ann', 'bo']) await raise(server, 'throws', SEALED, inCheckout(`${name} has no address`));
  await raise(server, 'logged-too', SEALED, named('price'), IDS);
  await log(server, 'debug', SEALED, named('price'), { severityNumber: 5 });
  await server.seal();
  await raise(server, 'steady', UNSEALED, named('price'));
  await raise(server, 'replayed', UNSEALED, named('price'));
  await log(server, 'logged-too', SEALED + MS, named('price'), IDS);

  // Of the two issues that will merge, only the rarer is marked.
  const { issues } = await server.get('issues', AROUND_NOON);
  for (const [service, state] of Object.entries(STATES)) {
    await new Caller(server).ok('PUT', `issues/${issues.findLast((issue) => issue.service === service).id}/state`, { state });
  }
  await alerts.judged((await alerts.addRule({ name: 'New', kind: 'new_issue' })).id);
  await server.kill();
  fs.cpSync(server.flags.data, path.join(folder, 'data'), { recursive: true, filter: (file) => !/(^lock|-shm|\.sock)$/.test(path.basename(file)) });
  if (cluster) await saveDatabase(cluster, DATABASE, path.join(folder, 'database.jsonl'));
  fs.writeFileSync(path.join(folder, 'issues.jsonl'), issues.map(({ service, id, count }) => `${JSON.stringify({ service, id, count })}\n`).join(''));
});
