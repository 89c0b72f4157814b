// Retention asks before it deletes what nobody has told it to: after a restore, and when it is made shorter.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { Caller } from '../lib/accounts.mjs';
import { assertFields } from '../lib/assert.mjs';
import { DAY, HOUR, nowNs, SIGNALS } from '../lib/otlp.mjs';
import { tempDir } from '../lib/process.mjs';
import { sample } from '../lib/samples.mjs';
import { EMBEDDED, Server } from '../lib/server.mjs';
import { noise, pintail, settled } from '../lib/storage.mjs';

const daysAgo = (...days) => days.map((age) => ({ time: nowNs() - BigInt(age) * DAY - HOUR }));

test('a restored folder', async (t) => {
  const [original, backup] = [await Server.start(t), tempDir(t)];
  for (const { time } of daysAgo(100, 20, 0)) await original.send('logs', noise(300, time));
  await original.seal();
  assert.equal((await pintail('backup', backup, '--url', original.url)).code, 0);
  await original.stop();
  const restore = async (t, flags, ...choices) => {
    const data = path.join(tempDir(t), 'new');
    const { code, stdout, stderr } = await pintail('restore', backup, '--data', data, ...choices);
    assert.deepEqual([code, /Apply retention/.test(stdout)], [0, choices.length === 0], stderr);
    return Server.start(t, { ...original.flags, data, ...flags });
  };
  const state = async (server) => {
    await server.seal();
    const { rows, retention_held } = await server.health();
    return [rows.logs, retention_held];
  };

  await t.test('is released by a restart with limits that hold all of it', async (t) => {
    const server = await restore(t, { retention: '30d' });
    assert.deepEqual(await state(server), [900, true]);
    await server.restart({ retention: '200d' });
    assert.deepEqual(await state(server), [900, false]);
  });
  await t.test('keeps what is past the disk limit until it is told', EMBEDDED, async (t) => {
    const server = await restore(t, { 'disk-limit': '768KB' });
    await server.send('logs', sample('logs', daysAgo(0)));
    assert.deepEqual(await state(server), [901, true]);
    assert.match(server.child.log, /restored from a backup, and its data fills --disk-limit/);
    await new Caller(server).ok('POST', 'retention/apply');
    await settled(server, 'eviction', ({ rows }) => rows.logs < 900);
  });
  await t.test('keeps what is past retention until it is told', async (t) => {
    const server = await restore(t, { retention: '30d', 'retention-summaries': '30d' });
    await server.killAndRestart();
    assert.deepEqual(await state(server), [900, true]);
    assert.match(server.child.log, /older than the retention.*"Apply retention"/);
    assertFields(await server.get('logs/chart', { from: 'now-200d', q: 'severity:info' }), { total: 900, partial: undefined });
    await new Caller(server).ok('POST', 'retention/apply');
    await settled(server, 'expiry', ({ rows }) => rows.logs === 600);
    await server.restart();
    assert.deepEqual(await state(server), [600, false]);
  });
  await t.test('can be told by the restore', async (t) => {
    assert.deepEqual(await state(await restore(t, { retention: '10d' }, '--apply-retention')), [300, false]);
  });
});

test('a restored folder is held for old summaries only if they are past their own retention', async (t) => {
  const [server, backup, data] = [await Server.start(t), tempDir(t), path.join(tempDir(t), 'new')];
  for (const signal of Object.keys(SIGNALS)) await server.send(signal, sample(signal, daysAgo(100, 0)));
  await server.restart({ retention: '30d' });
  await settled(server, 'expiry', ({ rows }) => rows.spans + rows.logs + rows.metrics === 3);
  assert.equal((await pintail('backup', backup, '--url', server.url)).code, 0);
  assert.equal((await pintail('restore', backup, '--data', data)).code, 0);
  for (const [summaries, isHeld] of [['90d', true], ['110d', false]]) {
    await server.restart({ data, 'retention-summaries': summaries });
    assert.equal((await server.health()).retention_held, isHeld, summaries);
  }
});

test('a preview says what a retention would delete, and deletes nothing', async (t) => {
  const server = await Server.start(t, { retention: '200d' });
  const admin = new Caller(server);
  for (const signal of Object.keys(SIGNALS)) await server.send(signal, sample(signal, daysAgo(100, 20, 5, 0)));
  await server.restart({ retention: '50d' });
  await settled(server, 'expiry', ({ rows }) => rows.spans + rows.logs + rows.metrics === 9);
  const preview = async (retention) => {
    const { shortened } = await admin.ok('POST', 'retention/preview', { retention });
    return shortened.map(({ data, seconds, rows, all_rows }) => `${data} ${seconds}: ${rows} of ${all_rows}`);
  };
  assert.deepEqual(await preview({ spans: '1m', logs: '10d', metrics: '1d' }), ['spans 60: 3 of 3', 'logs 864000: 1 of 3', 'metrics 86400: 2 of 3']);
  assert.deepEqual(await preview({ spans: '50d', logs: 'off', metrics: null }), []);
  assert.deepEqual(await preview({ logs: 'off', summaries: '1d' }), ['summaries 4320000: 2 of 8']);
  assert.equal(await admin.status('POST', 'retention/preview', { retention: { logs: 'soon' } }), 400);
  assert.deepEqual((await settled(server, 'maintenance')).rows, { spans: 3, logs: 3, metrics: 3 });
});

test('a preview tells of errors that were kept past the disk limit', EMBEDDED, async (t) => {
  const server = await Server.start(t);
  const [{ time }] = daysAgo(20);
  await server.send('logs', noise(600, time));
  await server.send('logs', sample('logs', [{ time, severityNumber: 17 }]));
  await server.restart({ 'disk-limit': '512KB' });
  await settled(server, 'eviction', ({ rows }) => rows.logs === 1);
  const keptRows = async (logs) => (await new Caller(server).ok('POST', 'retention/preview', { retention: { logs } })).shortened[0].kept_rows;
  assert.deepEqual([await keptRows('10d'), await keptRows('30d')], [true, false]);
});

test('a retention that may mean months does not start the server', async (t) => {
  for (const [flag, time, advice] of [['--retention', '1m', '30d for months, or 60s'], ['--retention-summaries', '18M', '540d for months, or 1080s']]) {
    const { code, stderr } = await pintail('serve', '--data', tempDir(t), flag, time);
    assert.deepEqual([code, stderr.includes(advice)], [2, true], stderr);
  }
  await Server.start(t, { retention: '90m', 'retention-logs': '1h30m' });
});
