// Questions that read the row groups of a segment. Its rows are so wide that row groups end early, and so straddle the
// blocks of the index, and so many that a second worker joins the scan.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';
import { MS } from '../lib/otlp.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { only, Server } from '../lib/server.mjs';
import { manifestOf, segmentFiles } from '../lib/storage.mjs';

const [ROWS, BLOCK, REQUEST] = [90_000, 32_768, 15_000];
const FILLER = '-'.repeat(300);
const isAtEdge = (n) => [0, 1, BLOCK - 1].includes(n % BLOCK) || n === ROWS - 1;
const rows = repeat(ROWS, (n) => ({
  time: NOON + BigInt(n) * MS,
  text: `${isAtEdge(n) ? 'edge' : 'inner'} ${FILLER}`,
  attributes: { n: BigInt(n), ...(n >= 40_000 && n < 45_000 && { burst: `b${n % 2}` }), ...(n % 20_000 === 7 && { rare: 'yes' }) },
}));
const FILTERS = {
  edge: isAtEdge,
  '-inner': isAtEdge,
  '*dg*': isAtEdge,
  'n:32768': (n) => n === BLOCK,
  'n:>=89999': (n) => n >= 89_999,
  'n:<3 OR n:>89997': (n) => n < 3 || n > 89_997,
  '-n:>2': (n) => n <= 2,
  'burst:b1 n:<40010': (n) => n >= 40_000 && n < 40_010 && n % 2 === 1,
  '-burst:* inner': (n) => (n < 40_000 || n >= 45_000) && !isAtEdge(n),
  'rare:*': (n) => n % 20_000 === 7,
};
const numbersOf = ({ logs }) => logs.map(({ attributes }) => Number(attributes.n));
const PUNCTUATION = Buffer.from('!#$%&()*+,-./:;<=>?@[]^_{|}~');
const noiseWithoutWords = (size) => randomBytes(size).map((byte) => PUNCTUATION[byte % PUNCTUATION.length]).toString();

test('row groups', only('duckdb'), async (t) => {
  const server = await Server.start(t, { 'memory-limit': '512MB' });
  for (let first = 0; first < ROWS; first += REQUEST) await server.send('logs', sample('logs', rows.slice(first, first + REQUEST)));
  const assertAnswers = async () => {
    for (const [q, matches] of Object.entries(FILTERS)) {
      const expected = repeat(ROWS, (n) => n).filter(matches).reverse();
      assert.equal((await server.get('logs/chart', { ...AROUND_NOON, q })).total, expected.length, q);
      assert.deepEqual(numbersOf(await server.get('logs', { ...AROUND_NOON, q, limit: 8 })), expected.slice(0, 8), q);
    }
  };
  await t.test('give the answers that the head gave', async () => {
    await assertAnswers();
    await server.seal();
    assert.equal(manifestOf(server).filter(({ rows: count }) => count === ROWS).length, 1);
    await assertAnswers();
    const { total } = await server.get('logs/chart', { from: rows[BLOCK - 5].time, to: rows[2 * BLOCK + 1].time, q: 'inner' });
    assert.equal(total, BLOCK + 6 - 5);
  });

  await t.test('are verified only in the columns that are read, and damage costs only its own', async () => {
    const file = segmentFiles(server).find((name) => name.endsWith('.logs.parquet'));
    const bytes = fs.readFileSync(file);
    bytes[bytes.indexOf('edge ')] ^= 1; // In the bodies of the first row group.
    fs.writeFileSync(file, bytes);
    assert.deepEqual(await server.get('logs/chart', { ...AROUND_NOON, q: 'n:<10' }).then(({ total, partial }) => [total, partial]), [10, undefined]);
    const { total, partial } = await server.get('logs/chart', { ...AROUND_NOON, q: 'inner' });
    assert.match(partial, /damaged/);
    assert.ok(total > ROWS - BLOCK && total < ROWS - 100, `${total} rows`);
  });
});

test('row groups that were written under a far higher memory limit are still read', only('duckdb'), async (t) => {
  const server = await Server.start(t, { 'memory-limit': '2GB' });
  // The noise is longer than zstd looks back, so the pages as stored and as read together exceed the share for queries.
  const noise = noiseWithoutWords(1 << 20);
  const wide = repeat(40, (n) => ({ time: NOON + BigInt(n) * MS, text: `n${n} ${noise}` }));
  await server.send('logs', sample('logs', wide));
  await server.seal();
  await server.restart({ 'memory-limit': '256MB' });
  const counts = await Promise.all(repeat(4, () => server.get('logs/chart', { ...AROUND_NOON, q: '@regex:"^n[0-9]7 "' })));
  assert.deepEqual(counts.map(({ total }) => total), [3, 3, 3, 3]);
  const { logs } = await server.get('logs', { ...AROUND_NOON, q: 'n3' });
  assert.ok(logs.length === 1 && logs[0].body === wide[3].text);
  assert.ok((await server.get('logs/export', { ...AROUND_NOON, limit: 2 })).count > 0);
});
