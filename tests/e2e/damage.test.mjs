// Damaged files: what the server does by itself, and what `pintail check` does.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertFields } from '../lib/assert.mjs';
import { DAY, keyValues, MS, nowNs, SIGNALS } from '../lib/otlp.mjs';
import { tempDir } from '../lib/process.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { only, Server } from '../lib/server.mjs';
import { filesUnder, flipBit, pintail, segmentFiles, settled } from '../lib/storage.mjs';

const QUESTIONS = [['spans'], ['logs', { q: 'hello' }], ['endpoints'], ['issues'], ['logs/chart'], ['metrics/query', { name: 'level', agg: 'p50', by: '"Odd Key"' }]];
const answers = (server) => Promise.all(QUESTIONS.map(([route, params]) => server.get(route, { ...AROUND_NOON, ...params })));
const check = (server, ...flags) => pintail('check', '--data', server.flags.data, ...flags);
const fileOf = (server, suffix) => segmentFiles(server).find((file) => file.endsWith(`.${suffix}`) && !file.includes('damaged'));

async function filled(t) {
  const server = await Server.start(t);
  const events = [{ name: 'exception', timeUnixNano: NOON, attributes: keyValues({ 'exception.type': 'E' }) }];
  const row = (n) => ({ time: NOON + BigInt(n) * MS, attributes: { 'Odd Key': `v${n % 3}`, n: BigInt(n), ...(n === 7 && { tags: ['a', 'b'] }) } });
  for (const signal of Object.keys(SIGNALS)) {
    await server.send(signal, sample(signal, repeat(100, (n) => ({ ...row(n), ...(signal === 'traces' && n < 2 && { events }) }))));
  }
  await server.seal();
  return [server, await answers(server)];
}

test('the server rebuilds a damaged index or summary by itself, and meanwhile says that answers are partial', only('duckdb'), async (t) => {
  const [server, before] = await filled(t);
  for (const [suffix, spoil] of [['spans.index', flipBit], ['logs.summary', fs.rmSync], ['metrics.summary', (file) => fs.truncateSync(file, 10)], ['spans.summary', flipBit]]) {
    spoil(fileOf(server, suffix));
    const during = await answers(server);
    assert.ok(during.some(({ partial }) => /damaged/.test(partial)), suffix);
    during.forEach((answer, i) => answer.partial || assert.deepEqual(answer, before[i]));
    assertFields(await settled(server, 'the repair'), { losses: 0, segments: 3 });
    assert.deepEqual(await answers(server), before, suffix);
  }
});

test('a damaged row group costs only its own rows, and answers say so until that is accepted', only('duckdb'), async (t) => {
  const server = await Server.start(t);
  const [GROUP, ROWS] = [32_768, 40_000];
  await server.send('logs', sample('logs', repeat(ROWS, (n) => ({ time: NOON + BigInt(n), text: `line ${n * 7919}` }))));
  await server.send('logs', sample('logs', [{ time: NOON - 5n * DAY }]));
  await server.seal();
  await server.send('logs', sample('logs', [{ time: NOON + DAY }]));
  assert.equal((await server.get('logs/chart', { ...AROUND_NOON, q: 'line' })).total, ROWS);

  flipBit(fileOf(server, 'logs.parquet'), 0.3);
  assert.match((await server.get('logs/chart', { ...AROUND_NOON, q: 'line' })).partial, /damaged/);
  assertFields(await settled(server, 'the repair'), { losses: 1 });
  assert.match(server.child.stderr, new RegExp(`set segment 1 aside .* ${GROUP} of its ${ROWS + 1} logs are lost`));
  await server.killAndRestart();
  const { total, partial } = await server.get('logs/chart', AROUND_NOON);
  assert.deepEqual([total, /damaged/.test(partial)], [ROWS + 2 - GROUP, true]);
  assert.equal((await server.get('logs', { from: NOON + DAY, to: NOON + 2n * DAY })).partial, undefined);
  assert.equal((await server.get('spans', AROUND_NOON)).partial, undefined);
  assert.equal(segmentFiles(server).filter((file) => file.includes('/damaged/')).length, 4);

  await server.stop();
  assertFields(await check(server), { code: 1 });
  assertFields(await check(server, '--accept-losses'), { code: 0 });
  await server.start();
  assert.equal((await server.get('logs/chart', AROUND_NOON)).partial, undefined);
});

test('a merge does not pass damage on', only('duckdb'), async (t) => {
  const server = await Server.start(t);
  for (let n = 0; n < 7; n++) {
    await server.send('logs', sample('logs', [{ time: NOON + BigInt(n) }]));
    await server.seal();
    if (n === 0) flipBit(fileOf(server, 'logs.parquet'), 0.02);
  }
  assertFields(await server.health(), { losses: 1, segments: 1, rows: { spans: 0, logs: 6, metrics: 0 } });
});

test('a damaged entry of the write-ahead log costs only itself, and answers say so', only('duckdb'), async (t) => {
  const server = await Server.start(t);
  for (const text of ['first', 'second', 'third']) await server.send('logs', sample('logs', [{ text }]));
  await server.kill();
  const [log] = filesUnder(path.join(server.flags.data, 'log'));
  fs.writeFileSync(log, fs.readFileSync(log, 'latin1').replace('second', 'secant'), 'latin1');
  for (const start of ['start', 'killAndRestart', 'restart']) {
    await server[start]();
    const { logs, partial } = await server.get('logs', AROUND_NOON);
    assert.deepEqual([logs.map(({ body }) => body), /damaged/.test(partial), (await server.health()).losses], [['third', 'first'], true, 1]);
  }
  assert.ok(fs.existsSync(`${log}.damaged`));
  assert.equal((await server.get('logs', { from: nowNs(), to: nowNs() + DAY })).partial, undefined);
});

test('the spare copy stands in for a damaged or missing manifest', only('duckdb'), async (t) => {
  const [server, before] = await filled(t);
  const [manifest, spare] = ['manifest.jsonl', 'manifest.spare.jsonl'].map((name) => path.join(server.flags.data, name));
  for (const spoil of [() => flipBit(manifest), () => fs.rmSync(manifest), () => flipBit(spare), () => fs.truncateSync(manifest)]) {
    await server.kill();
    spoil();
    await server.start();
    assert.deepEqual(await answers(server), before);
    assert.deepEqual(fs.readFileSync(manifest), fs.readFileSync(spare));
  }
});

test('a folder from a newer version, or with no sound manifest, is refused untouched', only('duckdb'), async (t) => {
  const [server] = await filled(t);
  await server.send('logs', sample('logs'));
  await server.kill();
  const { data } = server.flags;
  const contents = () => filesUnder(data).map((file) => [file, fs.readFileSync(file, 'hex')]);
  const manifest = path.join(data, 'manifest.jsonl');
  const sound = fs.readFileSync(manifest, 'utf8');
  fs.rmSync(path.join(data, 'manifest.spare.jsonl'));
  for (const [text, message] of [[sound.replace(/"pintail_manifest":\d+/, '"pintail_manifest":99'), /newer Pintail/], [sound.replace('100', '101'), /bad checksum/]]) {
    fs.writeFileSync(manifest, text);
    const before = contents();
    for (const command of ['serve', 'check']) {
      const { code, stderr } = await pintail(command, '--data', data, '--listen', '127.0.0.1:0', '--grpc-listen', 'off');
      assert.deepEqual([code, message.test(stderr)], [1, true], stderr);
    }
    assert.deepEqual(contents(), before);
  }
});

test('pintail check', only('duckdb'), async (t) => {
  const [server, before] = await filled(t);
  await t.test('refuses a folder that is in use, or is none', async () => {
    assert.match((await check(server)).stderr, /locked/);
    const other = tempDir(t);
    assert.match((await pintail('check', '--data', other)).stderr, /not a data folder/);
    assert.deepEqual(fs.readdirSync(other), []);
  });
  await t.test('mends whatever another file still holds', async () => {
    await server.stop();
    assert.match((await check(server)).stdout, /Checked 3 segments.* rebuilt 0\.\nNo data is lost/);
    for (const suffixes of [['spans.index', 'logs.sources.parquet', 'metrics.series.parquet'], ['spans.summary', 'logs.summary', 'metrics.summary']]) {
      for (const suffix of suffixes) flipBit(fileOf(server, suffix));
      const { code, stdout, stderr } = await check(server, '--retention', '1h');
      assert.deepEqual([code, /rebuilt 3/.test(stdout), stderr.match(/bad checksum/g).length], [0, true, 3]);
    }
    await server.start();
    assert.deepEqual(await answers(server), before);
  });
  await t.test('rebuilds sound summaries when asked, as for a new Apdex threshold', async () => {
    await server.restart({ 'apdex-threshold': '10ms' });
    assert.match((await server.get('endpoints', AROUND_NOON)).partial, /Apdex/);
    await server.stop();
    assert.match((await check(server, '--rebuild', '--apdex-threshold', '10ms')).stdout, /rebuilt 3/);
    await server.start();
    const { endpoints, partial } = await server.get('endpoints', AROUND_NOON);
    assert.deepEqual([endpoints[0].apdex, partial], [0.5, undefined]);
  });
  await t.test('reports rows that are lost', async () => {
    await server.stop();
    fs.rmSync(fileOf(server, 'spans.parquet'));
    const { code, stderr } = await check(server);
    assert.deepEqual([code, /100 of its 100 spans are lost/.test(stderr), /cost data in 1 place;/.test(stderr)], [1, true, true], stderr);
  });
});
