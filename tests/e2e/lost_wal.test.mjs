// A write-ahead log that has lost acknowledged rows is reported, and one that a crash has only interrupted is not.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertFields } from '../lib/assert.mjs';
import { DAY, nowNs } from '../lib/otlp.mjs';
import { tempDir, until } from '../lib/process.mjs';
import { AROUND_NOON, repeat, sample } from '../lib/samples.mjs';
import { EMBEDDED, ENGINE, only, Server } from '../lib/server.mjs';
import { filesUnder, flipBit, noise, pintail } from '../lib/storage.mjs';

const sizeOf = (file) => fs.statSync(file).size;
const logsOf = (data) => (ENGINE === 'sqlite' ? [path.join(data, 'telemetry.sqlite-wal')] : filesUnder(path.join(data, 'log')));
const check = (data, ...flags) => pintail('check', '--engine', ENGINE, '--data', data, ...flags);

/** Kills a server that has a sealed log, and two more for each of `lives`. The native log has a file for each life. */
async function killedFolder(t, lives) {
  const server = await Server.start(t);
  await server.send('logs', noise(1));
  await server.seal();
  let lastWrite;
  for (let life = 0; life < lives; life++) {
    if (life > 0) await server.killAndRestart();
    await server.send('logs', noise(1));
    lastWrite = sizeOf(logsOf(server.flags.data).at(-1));
    await server.send('logs', noise(1));
  }
  await server.kill();
  const copy = (t) => {
    const data = tempDir(t);
    fs.cpSync(server.flags.data, data, { recursive: true, filter: (file) => !fs.statSync(file).isSocket() });
    return data;
  };
  return { copy, lastWrite, rows: 1 + 2 * lives };
}

async function stateOf(server) {
  const { logs, partial } = await server.get('logs', AROUND_NOON);
  return { rows: logs.length, marked: /damaged/.test(partial), losses: (await server.health()).losses };
}

test('a write-ahead log', EMBEDDED, async (t) => {
  const { copy, lastWrite, rows } = await killedFolder(t, ENGINE === 'sqlite' ? 1 : 3);
  const losses = [
    ['is cut within a write', 1, (file) => fs.truncateSync(file, Math.floor(lastWrite + (sizeOf(file) - lastWrite) / 2))],
    ['is cut where a write began', 1, (file) => fs.truncateSync(file, lastWrite)],
    ['is damaged in its last write', 1, (file) => flipBit(file, 0.99)],
    ['is emptied', 2, (file) => fs.truncateSync(file)],
    ['lacks its last file', 2, (file) => fs.rmSync(file)],
    ['lacks its first file', 2, (_, files) => fs.rmSync(files[0]), only('duckdb')],
    ['lacks a file in the middle', 2, (_, files) => fs.rmSync(files[1]), only('duckdb')],
    ['has an earlier file cut', 1, (_, files) => fs.truncateSync(files[0], sizeOf(files[0]) / 2), only('duckdb')],
    ['lacks its folder', 6, (file) => fs.rmSync(path.dirname(file), { recursive: true }), only('duckdb')],
  ];
  for (const [name, lost, spoil, options] of losses) {
    await t.test(`that ${name} is a loss`, options, async (t) => {
      const data = copy(t);
      spoil(logsOf(data).at(-1), logsOf(data));
      const server = await Server.start(t, { data });
      assert.deepEqual(await stateOf(server), { rows: rows - lost, marked: true, losses: 1 });
      assert.match(server.child.stderr, new RegExp(`lacks (0 spans, ${lost} logs and 0 points|up to ${lost} rows) that were acknowledged`));
    });
  }

  await t.test('that ends in an unfinished write, or has no sound watermark, is no loss', async (t) => {
    const mark = (data) => path.join(data, 'acknowledged');
    const tear = (data) => fs.appendFileSync(logsOf(data).at(-1), fs.readFileSync(logsOf(data).at(-1)).subarray(lastWrite, -10));
    for (const spoil of [tear, (data) => fs.rmSync(mark(data)), (data) => flipBit(mark(data), 0.8)]) {
      const data = copy(t);
      spoil(data);
      assert.deepEqual(await stateOf(await Server.start(t, { data })), { rows, marked: false, losses: 0 });
    }
  });

  await t.test('has each loss counted once, until pintail check accepts it', async (t) => {
    const data = copy(t);
    flipBit(logsOf(data).at(-1), 0.99);
    assertFields(await check(data), { code: 1 });
    if (ENGINE === 'duckdb') assert.deepEqual(logsOf(data).map((file) => path.extname(file)), ['.damaged']);
    const server = await Server.start(t, { data });
    await server.send('logs', noise(1));
    await server.killAndRestart();
    assert.deepEqual(await stateOf(server), { rows, marked: true, losses: 1 });
    assert.equal((await server.get('logs', { from: nowNs(), to: nowNs() + DAY })).partial, undefined);

    await server.send('traces', sample('traces'));
    await server.kill();
    fs.rmSync(logsOf(data).at(-1));
    await server.start();
    assert.deepEqual(await stateOf(server), { rows, marked: true, losses: 2 });
    await server.kill();
    assertFields(await check(data, '--accept-losses'), { code: 0 });
    await server.start();
    assert.deepEqual(await stateOf(server), { rows, marked: false, losses: 0 });
  });

  await t.test('holds nothing after a clean stop, so removing it then is no loss', async (t) => {
    const server = await Server.start(t, { data: copy(t) });
    await server.stop();
    for (const name of ['log', 'telemetry.sqlite-wal']) fs.rmSync(path.join(server.flags.data, name), { recursive: true, force: true });
    await server.start();
    assert.deepEqual(await stateOf(server), { rows, marked: false, losses: 0 });
  });

  await t.test('that is removed while the server runs is no loss once its rows are sealed', only('duckdb'), async (t) => {
    const server = await Server.start(t, { data: copy(t) });
    fs.rmSync(path.join(server.flags.data, 'log'), { recursive: true });
    await server.send('logs', noise(1));
    await server.restart();
    assert.deepEqual(await stateOf(server), { rows: rows + 1, marked: false, losses: 0 });
  });
});

test('a kill in the middle of writes and seals is no loss', EMBEDDED, async (t) => {
  const server = await Server.start(t, { 'checkpoint-threshold': '64KB' });
  let acknowledged = 0;
  const sendUntilKilled = async () => {
    while ((await server.post('logs', noise(5)).catch(() => undefined))?.status === 200) acknowledged++;
  };
  for (let round = 1; round <= 5; round++) {
    const enough = acknowledged + 7 * round;
    const senders = repeat(4, sendUntilKilled);
    await until('some writes', () => acknowledged >= enough);
    await server.kill();
    await Promise.all(senders);
    await server.start();
    const { losses, rows } = await server.health();
    assert.deepEqual([losses, rows.logs >= 5 * acknowledged], [0, true]);
  }
});
