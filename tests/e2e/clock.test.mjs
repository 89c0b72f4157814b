// docs/storage.md#the-clock: no step of the clock deletes data, and time that really passes does.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { Caller } from '../lib/accounts.mjs';
import { Clock } from '../lib/clock.mjs';
import { DAY, HOUR, SIGNALS } from '../lib/otlp.mjs';
import { sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';
import { settled } from '../lib/storage.mjs';

const FLAGS = { retention: '30d', 'retention-summaries': '40d' };

/** A server with a row of each signal from 20 days ago, and one from now. */
async function startWithRows(t) {
  const clock = new Clock(t);
  const server = await Server.start(t, FLAGS, clock.options);
  const began = clock.now();
  for (const signal of Object.keys(SIGNALS)) await server.send(signal, sample(signal, [{ time: began - 20n * DAY }, { time: began }]));
  await server.seal();
  const file = path.join(server.flags.data, 'clock.json');
  return {
    clock,
    server,
    file,
    /** Once maintenance has had its turn: the spans and points that are left, and the spans that summaries count. */
    async left() {
      await server.seal();
      await new Caller(server).ok('PATCH', 'projects/default', { retention: {} }); // Any change wakes it.
      const { rows } = await settled(server, 'maintenance');
      const { services } = await server.get('services', { from: (began / DAY - 21n) * DAY, to: (began / DAY + 1n) * DAY });
      return [rows.spans, rows.metrics, services[0]?.spans ?? 0];
    },
    lagDays: async () => Math.round((await server.health()).retention_lag_seconds / 86_400),
    sendLog: (time) => server.send('logs', sample('logs', [{ time }])),
    /** To the server, a clock that is wrong after a boot looks the same as a machine that was off for so long. */
    async reboot(gap) {
      await server.kill();
      fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/"boot_id":"[^"]*"/, '"boot_id":"another"'));
      clock.step(gap);
      await server.start();
    },
  };
}

test('no step of the clock deletes or refuses rows', async (t) => {
  const { clock, server, file, left, lagDays, sendLog, reboot } = await startWithRows(t);
  const assertUnharmed = async (lag) => {
    await sendLog(clock.trueNow());
    assert.deepEqual([await left(), await lagDays()], [[2, 2, 2], lag]);
  };

  await t.test('forward while the server runs', async () => {
    clock.step(45n * DAY);
    await assertUnharmed(45);
    await sendLog(clock.now());
    assert.match(server.child.log, /clock is 45d ahead/);
    await server.killAndRestart();
    await assertUnharmed(45);
    clock.step(-45n * DAY);
    await assertUnharmed(0);
  });
  await t.test('back, and forward again', async () => {
    clock.step(-3650n * DAY);
    await assertUnharmed(0);
    clock.step(3650n * DAY);
    await assertUnharmed(0);
  });
  await t.test('at a boot', async () => {
    await reboot(450n * DAY);
    await assertUnharmed(450);
    clock.step(-450n * DAY);
    await assertUnharmed(0);
  });
  await t.test('in a folder that has no clock file, or a damaged one', async () => {
    for (const spoil of [() => fs.rmSync(file), () => fs.writeFileSync(file, '{"time_ns":')]) {
      await server.stop();
      spoil();
      clock.step(45n * DAY);
      await server.start();
      await assertUnharmed(45);
      clock.step(-45n * DAY);
    }
  });
});

test('under a clock that stays wrong, rows go at their true age', async (t) => {
  const { clock, server, left, lagDays, sendLog } = await startWithRows(t);
  clock.step(450n * DAY);
  for (const [days, expected] of [[9n, [2, 2, 2]], [3n, [1, 1, 2]], [17n, [1, 1, 1]], [3n, [0, 0, 1]]]) {
    await sendLog(clock.trueNow());
    await sendLog(0n); // It gets the server's time, which is no witness to it.
    clock.pass(days * DAY);
    assert.deepEqual([await left(), await lagDays()], [expected, 450], `after ${days} more days`);
  }
  await server.stop();
  clock.pass(10n * DAY);
  await server.start();
  assert.deepEqual(await left(), [0, 0, 0], 'the time for which only the server is down counts');
});

test('retention makes up the time for which the machine was off', async (t) => {
  const { clock, server, left, lagDays, sendLog, reboot } = await startWithRows(t);
  await t.test('by itself, once the gap has lasted', async () => {
    await reboot(DAY);
    clock.pass(5n * DAY);
    await server.restart();
    await sendLog(clock.now());
    clock.pass(5n * DAY - HOUR);
    assert.equal(await lagDays(), 1);
    clock.pass(2n * HOUR);
    assert.equal(await lagDays(), 0);
  });
  await t.test('at once, when it is told to', async () => {
    await reboot(100n * DAY);
    assert.equal((await left()).at(-1), 2);
    await new Caller(server).ok('POST', 'retention/apply');
    await settled(server, 'expiry', ({ rows }) => rows.spans + rows.logs + rows.metrics === 0);
    await server.killAndRestart();
    assert.deepEqual([await left(), await lagDays()], [[0, 0, 0], 0]);
  });
});
