// What earlier releases stored opens whole. Each folder in tests/formats was left by a kill, and has a backup beside it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { loadDatabase } from '../formats/database.mjs';
import { ask, flagsFor } from '../formats/questions.mjs';
import { Cluster, WITHOUT_OWN_NODES } from '../lib/clickhouse.mjs';
import { tempDir } from '../lib/process.mjs';
import { Server } from '../lib/server.mjs';
import { flipBit, pintail } from '../lib/storage.mjs';

const FORMATS = fileURLToPath(new URL('../formats', import.meta.url));
const RELEASED = ['duckdb-1', 'duckdb-2', 'duckdb-3', 'duckdb-4', 'sqlite-1', 'sqlite-2', 'sqlite-3', 'sqlite-4', 'clickhouse-1', 'clickhouse-2', 'clickhouse-3', 'clickhouse-4'];

/** `actual` without the members that later releases have added, and with `expected`'s numbers where only rounding differs. */
function asKnownTo(expected, actual) {
  if (typeof expected === 'number') return Math.abs(actual - expected) <= Math.abs(expected) * 1e-12 ? expected : actual;
  if (!expected || !actual || typeof expected !== 'object' || typeof actual !== 'object') return actual;
  if (Array.isArray(actual)) return actual.map((item, i) => asKnownTo(expected[i], item));
  const known = Object.keys(actual).filter((key) => key in expected || key === 'partial');
  // Neither a cursor's text nor a reason's wording is promised.
  const opaque = (key) => ['partial', 'next_cursor'].includes(key) && actual[key] && expected[key];
  return Object.fromEntries(known.map((key) => [key, opaque(key) || asKnownTo(expected[key], actual[key])]));
}

/** The flags of a server for that format. ClickHouse gets a node of its own, with the database loaded. */
async function prepare(t, name, engine) {
  if (engine !== 'clickhouse') return { engine, ...flagsFor(name) };
  const cluster = await Cluster.start(t, 1);
  await loadDatabase(cluster, 'released', path.join(FORMATS, name, 'database.jsonl'));
  return cluster.flags(t, 'released');
}

for (const name of RELEASED) {
  const [engine] = name.split('-');
  test(`the format ${name}`, { skip: engine === 'clickhouse' && WITHOUT_OWN_NODES }, async (t) => {
    const flags = await prepare(t, name, engine);
    const noted = fs.readFileSync(path.join(FORMATS, name, 'answers.jsonl'), 'utf8').trim().split('\n').map((line) => JSON.parse(line));
    const assertSame = async (server) => {
      const answers = await ask(server, noted.map(({ target }) => target));
      for (const { target, answer } of noted) assert.deepEqual(asKnownTo(answer, answers[target]), answer, target);
    };

    await t.test('gives the same answers, also once it is sealed and rebuilt', async (t) => {
      const data = tempDir(t);
      fs.cpSync(path.join(FORMATS, name, 'data'), data, { recursive: true });
      const server = await Server.start(t, { data, ...flags });
      await assertSame(server);
      if (engine === 'clickhouse') return; // Its summaries are its own to keep.
      await server.stop();
      const { code, stderr } = await pintail('check', '--data', data, '--engine', engine, '--rebuild');
      assert.equal(code, 0, stderr);
      await server.start();
      await assertSame(server);
    });

    await t.test('is restored from its backup', async (t) => {
      const data = tempDir(t);
      assert.equal((await pintail('restore', path.join(FORMATS, name, 'backup'), '--data', data)).code, 0);
      await assertSame(await Server.start(t, { data, ...flags }));
    });
  });
}

test('damage is found in a file whose pages have no checksums', async (t) => {
  const data = tempDir(t);
  fs.cpSync(path.join(FORMATS, 'duckdb-4', 'data'), data, { recursive: true });
  flipBit(path.join(data, 'segments', '000000000019.logs.parquet'));
  const server = await Server.start(t, { data, engine: 'duckdb', ...flagsFor('duckdb-4') });
  const [answer] = Object.values(await ask(server, [Server.target('logs', { from: '1710071940', to: '1710071941' })]));
  assert.match(answer.partial, /damaged/);
  assert.match(server.child.stderr, /segment 19 is damaged.*bad checksum from byte 0/);
});
