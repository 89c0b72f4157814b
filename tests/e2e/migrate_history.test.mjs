// `pintail migrate` and the summaries whose rows are gone: the same answers afterwards, and each row counted once.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Caller } from '../lib/accounts.mjs';
import { ALL_TIME, background, pintail, samePort, succeed } from '../lib/commands.mjs';
import { counts, migration, standBefore, startOn, startUnsharded, stateFile } from '../lib/migration.mjs';
import { DAY, exportRequest, HOUR, keyValues, MINUTE, MS, nowNs, SECOND, SIGNALS } from '../lib/otlp.mjs';
import { chooseSeed } from '../lib/random.mjs';
import { NOON, repeat, sample } from '../lib/samples.mjs';
import { EMBEDDED, Server } from '../lib/server.mjs';
import { expired, noise } from '../lib/storage.mjs';
import { Driver } from '../property/driver.mjs';

const seed = chooseSeed();
const TODAY = (nowNs() / DAY) * DAY;
const YEAR = { from: TODAY - 365n * DAY, to: TODAY + DAY };
const TOO_LARGE = { status: 413, headers: {}, body: '' };
const WITHOUT_ROWS = { retention: '1d', 'retention-summaries': 'off' };

/** The command's table of history, as `{ SIGNAL: [copied, was there, left out, old count, new count] }`. */
const table = ({ stdout }) => Object.fromEntries([...stdout.matchAll(/^default +of (\w+) +([\d ]+)$/gm)].map(([, signal, numbers]) => [signal, numbers.split(/ +/).map(Number)]));

const exception = (time, message) => ({ name: 'exception', timeUnixNano: time, attributes: keyValues({ 'exception.type': 'Timeout', 'exception.message': message }) });

test(`history agrees with the oracle after each engine has passed it on (PINTAIL_SEED=${seed})`, async (t) => {
  const servers = await Promise.all(['duckdb', 'sqlite', 'clickhouse', 'duckdb'].map((engine) => startOn(t, engine)));
  const driver = new Driver(servers[0], `${seed} history`);
  for (let round = 0; round < 4; round++) await driver.sendVaried();
  await driver.sendBursts(500);
  await servers[0].restart(WITHOUT_ROWS);
  await expired(servers[0], ({ rows }) => rows.spans + rows.logs + rows.metrics === 0);

  for (const [i, to] of servers.slice(1).entries()) {
    await t.test(`${servers[i].flags.engine} to ${to.flags.engine}`, async () => {
      const first = table(await succeed(servers[i], migration(to, stateFile(t))));
      await to.seal();
      const again = table(await succeed(servers[0], migration(to, stateFile(t))));
      const totals = Object.values(again).map(([, , , old]) => old);
      assert.deepEqual(totals.slice(0, 2), (await counts(servers[0])).slice(0, 2));
      assert.deepEqual(Object.values(first), totals.map((n) => [n, 0, 0, n, n]));
      assert.deepEqual(Object.values(again), totals.map((n) => [0, n, 0, n, n]));

      driver.server = driver.examiner.server = to;
      await driver.askSummaries(['endpoints', 'endpoints/chart', 'issues', 'logs/chart', ...repeat(4, () => 'metrics/query')], [], to.flags.engine === 'clickhouse' ? 2 : 8);
    });
  }
});

/** Every kind of summary, for an hour from each of the times. */
async function sendHours(server, times) {
  for (const start of times) {
    const at = (n) => start + BigInt(n) * 5n * MINUTE;
    const spans = repeat(12, (n) => ({
      time: at(n),
      endTimeUnixNano: at(n) + BigInt(n * n) * 30n * MS,
      name: `work ${n % 3}`,
      kind: [2, 2, 5, 3][n % 4],
      attributes: { user: BigInt(n) },
      ...(n % 5 === 0 && { status: { code: 2 }, events: [exception(at(n), 'no answer')] }),
    }));
    const points = (make) => ({ dataPoints: repeat(12, (n) => ({ startTimeUnixNano: times[0] - HOUR, timeUnixNano: at(n), ...make(n, Number((at(n) - times[0]) / MINUTE)) })) });
    await server.send('traces', sample('traces', spans, 'shop', { zone: 'north' }));
    await server.send('logs', sample('logs', repeat(12, (n) => ({ time: at(n), severityNumber: n % 4 ? 9 : 17 }))));
    await server.send('metrics', exportRequest('metrics', 'shop', [
      { name: 'level', gauge: points((n) => ({ asDouble: n / 4 })) },
      { name: 'jobs', sum: { aggregationTemporality: 2, isMonotonic: true, ...points((_, minutes) => ({ asInt: BigInt(minutes) })) } },
    ]));
  }
}

async function answers(server) {
  const hourly = { ...YEAR, step: '1h' };
  const questions = [
    ...['services', 'endpoints', 'tasks', 'metrics'].map((route) => [route, YEAR]),
    ['endpoints', { ...YEAR, q: 'zone:north' }],
    ['endpoints/chart', { ...YEAR, step: '1d', stat: 'p95' }],
    ['spans/chart', { ...YEAR, step: '1d', q: 'kind:client name:"work 0"' }],
    ['issues', { ...YEAR, include: 'new' }],
    ['logs/chart', hourly],
    ['metrics/query', { ...hourly, name: 'level', agg: 'avg' }],
    ['metrics/query', { ...hourly, name: 'jobs', agg: 'increase' }],
  ];
  const replies = await Promise.all(questions.map(([route, params]) => server.get(route, params)));
  assert.deepEqual(replies.filter(({ partial }) => partial), []);
  return replies;
}

for (const [from, to] of [['duckdb', 'clickhouse'], ['clickhouse', 'sqlite'], ['sqlite', 'duckdb']]) {
  test(`from ${from} to ${to}, every answer stays, also for rows that only the old server still keeps`, async (t) => {
    const [old, fresh] = await Promise.all([startUnsharded(t, from), startUnsharded(t, to, { retention: '10d' })]);
    const edge = ((nowNs() - 10n * DAY) / HOUR) * HOUR; // The new server's retention ends in this hour.
    await sendHours(old, [TODAY - 100n * DAY, TODAY - 20n * DAY - HOUR / 2n, edge - HOUR, edge, edge + HOUR, TODAY - DAY]);
    await old.restart({ retention: '10d' });
    await expired(old, ({ rows }) => rows.spans <= 48 && rows.logs <= 48 && rows.metrics <= 96);
    const [{ id }] = (await old.get('issues', YEAR)).issues;
    await new Caller(old).ok('PUT', `issues/${id}/state`, { state: 'ignored' });
    const before = await answers(old);

    for (let run = 0; run < 2; run++) {
      await succeed(old, migration(fresh, stateFile(t)));
      assert.deepEqual(await answers(fresh), before);
      await fresh.killAndRestart();
    }
    for (const [route, q] of [['spans'], ['endpoints', 'user:1'], ['logs/chart', 'hello']]) assert.match((await fresh.get(route, { ...YEAR, q })).partial, /retention/, route);
    assert.equal((await fresh.get('spans', { from: 'now-9d' })).partial, undefined);

    await new Caller(fresh).ok('PATCH', 'projects/default', { retention: { summaries: '50d' } });
    await expired(fresh);
    assert.deepEqual(await counts(fresh), [60, 60, 120]);
  });
}

test('errors that were kept past the disk limit stay rows, and count once', EMBEDDED, async (t) => {
  const [old, fresh] = await Promise.all(repeat(2, () => Server.start(t)));
  await sendHours(old, [TODAY - 3n * DAY]);
  await old.seal();
  for (let i = 1n; i < 12n; i++) {
    await old.send('logs', noise(200, TODAY - 2n * DAY + i * HOUR));
    await old.seal();
  }
  await old.restart({ 'disk-limit': '2MB' });
  const { rows } = await expired(old, (health) => health.rows.spans < 12);
  assert.ok(rows.spans > 0);

  assert.deepEqual(table(await succeed(old, migration(fresh, stateFile(t)))).spans, [12 - rows.spans, rows.spans, 0, 12, 12]);
  assert.deepEqual(await answers(fresh), await answers(old));
  assert.equal((await fresh.list('spans', YEAR)).length, rows.spans);
});

test('spans count once where a summary has counted their names together', EMBEDDED, async (t) => {
  const [old, fresh] = await Promise.all([startOn(t, 'duckdb'), Server.start(t)]);
  const time = TODAY - 20n * DAY;
  const spans = repeat(5200, (n) => ({ time: time + BigInt(n) * MS, endTimeUnixNano: time + BigInt(2 * n) * MS, name: `job-${n}`, kind: n % 100 ? 3 : 5 }));
  const longName = { time, endTimeUnixNano: time + SECOND, name: 'job '.repeat(300), kind: 5 };
  await old.send('traces', sample('traces', [...spans, longName]));
  await old.seal();
  await succeed(old, migration(fresh, stateFile(t)));
  const tasks = () => fresh.get('tasks/chart', { ...YEAR, step: '1d', stat: 'p95' });
  const before = await tasks();
  await old.restart({ retention: '10d' });
  await expired(old, ({ rows }) => rows.spans === 0);

  // Each has what the other has in another form: the new server as rows, and the old one without their names.
  const unchanged = [0, 5201, 0, 5201, 5201];
  assert.deepEqual(table(await succeed(old, migration(fresh, stateFile(t)))).spans, unchanged);
  assert.deepEqual(await tasks(), before);
  const proxy = await standBefore(t, fresh, async (target, send) => (/^POST .*history.*shares=[124]\b/.test(target) ? TOO_LARGE : send()));
  assert.deepEqual(table(await succeed(old, migration(proxy, stateFile(t)))).spans, unchanged);
  assert.deepEqual(table(await succeed(fresh, migration(old, stateFile(t), '--from', 'now-300d'))).spans, unchanged);

  const third = await Server.start(t);
  await succeed(old, migration(third, stateFile(t)));
  for (const server of [old, third]) assert.match((await server.get('spans/chart', { ...YEAR, step: '1d', q: 'name:job-5199' })).partial, /retention/);
});

test('no history is lost or doubled when the command or either server is killed, or rows expire meanwhile', async (t) => {
  const [old, fresh] = await Promise.all(repeat(2, () => Server.start(t)));
  await sendHours(old, [40n, 39n, 38n, 20n, 1n].map((days) => TODAY - days * DAY));
  const before = await answers(old);
  await old.restart({ retention: '30d' });
  await expired(old, ({ rows }) => rows.spans === 24 && rows.logs === 24 && rows.metrics === 48);
  const [oldPort, freshPort] = [old, fresh].map(samePort);

  let command;
  const loseReply = (kill) => async (send) => void (await send(), await kill());
  const killCommand = loseReply(() => command.process.kill('SIGKILL') && command.done);
  const expireCopiedRows = async (send) => {
    await old.killAndRestart({ ...oldPort, retention: '10d' });
    await expired(old, ({ rows }) => rows.spans === 12 && rows.logs === 12 && rows.metrics === 24);
    return killCommand(send);
  };
  const tooLarge = () => TOO_LARGE;
  const troubles = {
    spans: [undefined, killCommand, tooLarge, undefined, tooLarge, loseReply(() => fresh.killAndRestart(freshPort))],
    logs: [expireCopiedRows, (send) => Promise.all([send(), send(), send()]).then(([reply]) => reply)],
    metrics: [tooLarge, async (send) => void (await Promise.allSettled([send(), fresh.kill()]), await fresh.start(freshPort))],
  };
  const proxy = await standBefore(t, fresh, async (target, send) => {
    const [, signal] = /^POST .*\/(\w+)\/history\?/.exec(target) ?? [];
    return (troubles[signal]?.shift() ?? send)(send);
  });

  const [state, ends] = [stateFile(t), []];
  do {
    command = background(t, old, migration(proxy, state));
    ends.push((await command.wait()).signal);
  } while (ends.at(-1));
  assert.deepEqual([ends, command.ended.code, Object.values(troubles).flat()], [['SIGKILL', 'SIGKILL', null], 0, []], command.log);
  assert.ok(!fs.existsSync(state));
  assert.deepEqual(await answers(fresh), before);
});

test('no history is left behind silently', async (t) => {
  const old = await Server.start(t);
  const late = NOON + 3n * DAY / 2n - SECOND; // Its exception is on the next day, which has no span.
  for (const signal of Object.keys(SIGNALS)) await old.send(signal, sample(signal));
  await old.send('traces', sample('traces', [{ time: late, events: [exception(late + 2n * SECOND, 'no answer for ann@example.com')] }]));
  await old.send('traces', sample('traces', [1n, 2n, 3n].map((days) => ({ time: NOON - days * DAY })))); // So many days of one week are merged.
  await old.restart(WITHOUT_ROWS);
  await expired(old, ({ rows }) => rows.spans + rows.logs + rows.metrics === 0);

  await t.test('not for a shorter retention of summaries', async () => {
    const fresh = await Server.start(t, { retention: '1d' });
    assert.match((await pintail(old, migration(fresh, stateFile(t)))).stderr, /count 5 from before. Raise its --retention-summaries/);
    await succeed(old, migration(fresh, stateFile(t), '--from', 'now-300d'));
    assert.deepEqual(await counts(fresh), [0, 0, 0]);
  });
  const fresh = await Server.start(t);
  await t.test('nor what the new server turns out to lack', async () => {
    const lie = { status: 200, headers: {}, body: '{"stored":1,"present":0,"left_out":0}' };
    const proxy = await standBefore(t, fresh, async (target, send) => (/^POST .*logs\/history/.test(target) ? lie : send()));
    const failed = await pintail(old, migration(proxy, stateFile(t)));
    assert.match(`${failed.code} ${failed.stderr}`, /^1 [^]*history lacks 1 logs of default/);
  });
  await t.test('nor an exception on a day without rows', async () => {
    await fresh.restart();
    assert.equal((await expired(fresh)).losses, 0);
    assert.deepEqual((await fresh.get('issues', ALL_TIME)).issues.map(({ count, message }) => [count, message]), [[1, 'no answer for <…>']]);
  });
  await t.test('and a page that does not fit its range is refused', async () => {
    const target = (from, more) => Server.target('migration/logs/history', { from, to: from + HOUR, ...more });
    const { body } = await old.request(target(NOON));
    const refusal = async (to, page) => (await fresh.request(to, { method: 'POST', headers: { 'content-type': 'application/x-protobuf' }, body: page })).json.error.message;
    assert.match(await refusal(target(NOON + HOUR), body), /times outside from and to/);
    assert.match(await refusal(target(NOON), body.subarray(0, -1)), /malformed/);
    assert.match(await refusal(target(NOON), Buffer.concat([body, body])), /one group twice in an hour/);
    assert.match(await refusal(target(NOON + SECOND), body), /whole hours/);
    assert.match(await refusal(target(NOON, { share: 2, shares: 2 }), body), /^share:/);
    assert.deepEqual(await counts(fresh), [5, 0, 1]);
  });
});
