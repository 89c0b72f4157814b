// SIGKILL at random moments: under load, during seals, merges, expiry and backups, and during recovery. Each acknowledged
// row is there exactly once, and any other request is there whole or not at all; and either is there once after its sender
// has tried again. docs/testing.md has the long form.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertFields, total } from '../lib/assert.mjs';
import { COMPRESSORS, DAY, MS, nowNs, SECOND, SIGNALS } from '../lib/otlp.mjs';
import { Child, program, tempDir } from '../lib/process.mjs';
import { chooseSeed, Random } from '../lib/random.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';
import { pintail } from '../lib/storage.mjs';

const KILLS = Number(process.env.PINTAIL_KILLS || 30);
/** Each store takes this many, so that reading it all stays quick. */
const KILLS_PER_STORE = 100;
const SENDERS_PER_SIGNAL = 2;
/** Retention ends a month before all rows but those that are meant to expire. */
const RETENTION = ((nowNs() - NOON) / SECOND + 30n * 86_400n) * SECOND;
const FLAGS = { 'checkpoint-threshold': '64KB', retention: `${RETENTION / SECOND}s`, 'retention-summaries': 'off', 'log-level': 'debug' };
/** ClickHouse's rows are in no backup of Pintail's, and its maintenance is its own. */
const IN_DATA_FOLDER = process.env.PINTAIL_ENGINE !== 'clickhouse';
const seed = chooseSeed();

/** Each request's `stored` is true once acknowledged. If no answer came, the first look at the server settles it. */
class Ledger {
  requests = [];
  /** Of each sender's last two requests before a kill: a function that sends it again. */
  resends = new Map();
  /** Logs that expire at once, and are then only counted: how many there are, and how many more there may be. */
  fading = { stored: 0, unanswered: 0 };

  open(signal, round, size) {
    this.requests.push({ id: this.requests.length, signal, round, size, stored: undefined });
    return this.requests.at(-1);
  }

  rows(signal) {
    return this.requests.reduce((rows, request) => rows + (request.signal === signal && request.stored ? request.size : 0), 0);
  }
}

/** The rows fall on two days, so that a seal has to commit more than one file for a request. */
function content({ id, signal, round, size }) {
  const row = (index) => {
    const time = NOON + BigInt(id) * MS - BigInt(index % 2) * DAY;
    const attributes = { round: BigInt(round), request: BigInt(id) };
    return signal === 'metrics' ? { time, attributes, asDouble: index ** 2 } : { time, attributes: { ...attributes, index: BigInt(index) } };
  };
  return sample(signal, repeat(size, row));
}

async function sendUntilKilled(server, ledger, signal, round, random, onAcknowledged) {
  for (const latest = []; server.child; ) {
    const request = ledger.open(signal, round, random.pick([1, 5, 40, 300]));
    const options = { format: random.pick(['protobuf', 'protobuf', 'json']), compression: random.pick(Object.keys(COMPRESSORS)) };
    const rows = content(request);
    ledger.resends.set(request, () => server.send(signal, rows, options));
    if (latest.push(request) > 2) ledger.resends.delete(latest.shift());
    const reply = await server.post(signal, rows, options).catch((error) => assert.ok(!server.child, error));
    if (!reply) return;
    assert.equal(reply.status, 200, String(reply.body));
    request.stored = true;
    onAcknowledged();
  }
}

async function fadeUntilKilled(server, { fading }) {
  while (server.child) {
    fading.unanswered = 40;
    const time = nowNs() - RETENTION + 150n * MS;
    const reply = await server.post('logs', sample('logs', repeat(40, () => ({ time })), 'fading'), { format: 'json' }).catch((error) => assert.ok(!server.child, error));
    if (!reply) return;
    assert.equal(reply.status, 200, String(reply.body));
    Object.assign(fading, { stored: fading.stored + 40 - Number(reply.json.partialSuccess?.rejectedLogRecords ?? 0), unanswered: 0 });
  }
}

async function auditFading(server, { fading }) {
  const { total } = await server.get('logs/chart', { from: NOON - 40n * DAY, to: NOON + 10n * DAY, step: '10d', q: 'service:fading' });
  assert.ok([fading.stored, fading.stored + fading.unanswered].includes(total), `${total} of ${JSON.stringify(fading)}`);
  Object.assign(fading, { stored: total, unanswered: 0 });
}

/** A backup that a kill may cut short. The last one that finished has at least the requests in `promised`. */
class Backups {
  promised;

  constructor(t) {
    this.dir = tempDir(t);
  }

  async take(server, ledger, killAfterMs) {
    const stored = ledger.requests.filter((request) => request.stored);
    const child = new Child(program('pintail'), ['backup', this.dir, '--url', server.url]);
    if (killAfterMs !== undefined) await sleep(killAfterMs).then(() => child.process.kill('SIGKILL'));
    const { code, signal } = await child.wait();
    assert.ok(code === 0 || signal === 'SIGKILL' || (code === 1 && !server.child), child.log);
    if (code === 0) this.promised = new Set(stored);
  }

  async audit(t, ledger) {
    const data = path.join(tempDir(t), 'restored');
    const { code, stderr } = await pintail('restore', this.dir, '--data', data);
    assert.equal(code, 0, stderr);
    const copy = await Server.start(t, { ...FLAGS, data });
    for (const signal of Object.keys(SIGNALS)) {
      const found = await storedRows(copy, signal);
      for (const request of ledger.requests.filter((r) => r.signal === signal && (this.promised.has(r) || found.has(r.id)))) {
        assert.deepEqual(found.get(request.id), wholeRequest(request), `restored ${JSON.stringify(request)}`);
      }
    }
    await copy.stop();
  }
}

/** Kills the server a moment after its nth answer, which fixes the amount of data however fast the machine is. */
async function loadAndKill(server, ledger, backups, round, random) {
  let [answersLeft, enough] = [random.int(1, 70), undefined];
  const reached = new Promise((resolve) => (enough = resolve));
  const senders = Object.keys(SIGNALS).flatMap((signal) =>
    repeat(SENDERS_PER_SIGNAL, () => {
      return sendUntilKilled(server, ledger, signal, round, new Random(random.hex(8)), () => --answersLeft === 0 && enough());
    }),
  );
  senders.push(fadeUntilKilled(server, ledger));
  const backup = round % 3 === 1 && backups.take(server, ledger, round > 1 && random.chance(0.3) ? random.int(10, 150) : undefined);
  await Promise.race([reached, ...senders]);
  if (round === 1) await backup;
  if (random.chance(0.4)) server.startSeal();
  await sleep(random.int(0, random.pick([3, 40, 150])));
  const { child } = server;
  await server.kill();
  await Promise.all([...senders, backup]);
  return child.stderr;
}

/** By request id, something that tells which of its rows are stored, and how often. */
async function storedRows(server, signal, q) {
  const found = new Map();
  const add = (id, value) => (found.get(id) ?? found.set(id, []).get(id)).push(value);
  if (signal === 'metrics') {
    for (const agg of ['count', 'avg']) {
      const { series } = await server.get('metrics/query', { ...AROUND_NOON, q, name: 'level', agg, by: 'request', step: '3650d' });
      for (const one of series) add(Number(one.labels.request), total(one));
    }
    return new Map([...found].map(([id, [count, mean]]) => [id, [count, Math.round(count * mean)]]));
  }
  const rows = await server.list(signal === 'traces' ? 'spans' : 'logs', { ...AROUND_NOON, q });
  for (const { attributes } of rows) add(attributes.request, attributes.index);
  return new Map([...found].map(([id, indexes]) => [id, indexes.sort((a, b) => a - b)]));
}

function wholeRequest({ signal, size }) {
  const indexes = repeat(size, (index) => index);
  return signal === 'metrics' ? [size, indexes.reduce((sum, index) => sum + index ** 2, 0)] : indexes;
}

/** Reads the rows of one round, or of all, and counts them all. */
async function audit(server, ledger, round) {
  for (const signal of Object.keys(SIGNALS)) {
    const found = await storedRows(server, signal, round === undefined ? undefined : `round:${round}`);
    for (const request of ledger.requests.filter((r) => r.signal === signal && (round ?? r.round) === r.round)) {
      request.stored ??= found.has(request.id);
      const message = `${JSON.stringify(request)} has ${JSON.stringify(found.get(request.id))}`;
      assert.deepEqual(found.get(request.id), request.stored ? wholeRequest(request) : undefined, message);
    }
  }
  const [spans, logs, points] = Object.keys(SIGNALS).map((signal) => ledger.rows(signal));
  assertFields((await server.health()).rows, { spans, metrics: points });
  const { services, partial } = await server.get('services', AROUND_NOON);
  assert.deepEqual([services.map((service) => [service.name, service.spans, service.logs, service.points]), partial], [[['shop', spans, logs, points]], undefined]);
  await auditFading(server, ledger);
}

/** Some stay unsent, so that requests which were never stored are seen to stay away too. */
async function resend(server, ledger, round) {
  for (const [request, sendAgain] of ledger.resends) {
    if (request.id % 3 === 0) continue;
    await sendAgain();
    request.stored = true;
  }
  ledger.resends.clear();
  await audit(server, ledger, round);
}

async function killOneStore(t, random, kills) {
  const [ledger, backups] = [new Ledger(), new Backups(t)];
  const server = await Server.start(t, FLAGS);
  let [startupMs, log] = [100, ''];

  // How much maintenance fits between two kills depends on the machine, so it goes on until each kind has been seen.
  const changes = () => ['sealed', 'merged', 'removed'].map((word) => [log.split(` ${word} `).length - 1, word]);
  const lacksChanges = () => IN_DATA_FOLDER && changes().some(([count]) => count === 0);
  for (let round = 0; kills > 0 || (lacksChanges() && kills > -KILLS_PER_STORE); round++, kills--) {
    if (kills <= 0) await server.seal();
    log += await loadAndKill(server, ledger, backups, round, random);
    for (; kills > 1 && random.chance(0.3); kills--) {
      server.spawn();
      await sleep(random.real() * 1.2 * startupMs);
      await server.kill();
    }
    const began = performance.now();
    await server.start();
    startupMs = performance.now() - began;
    await audit(server, ledger, round);
    await resend(server, ledger, round);
    if (IN_DATA_FOLDER && round % 12 === 7) await backups.audit(t, ledger);
  }
  await server.seal();
  log += server.child.stderr;
  await server.killAndRestart();
  await audit(server, ledger);
  if (IN_DATA_FOLDER) await backups.audit(t, ledger);

  const stored = ledger.requests.filter((request) => request.stored).length;
  assert.ok(Object.keys(SIGNALS).every((signal) => ledger.rows(signal) > 0));
  assert.ok(stored < ledger.requests.length, 'no kill cut a request short');
  assert.ok(!lacksChanges(), String(changes()));
  t.diagnostic(`${stored} of ${ledger.requests.length} requests are stored; changes: ${changes().map((pair) => pair.join(' ')).join(', ')}`);
}

for (let done = 0; done < KILLS; done += KILLS_PER_STORE) {
  const kills = Math.min(KILLS - done, KILLS_PER_STORE);
  test(`kills ${done + 1} to ${done + kills} lose and double nothing (PINTAIL_SEED=${seed})`, (t) => killOneStore(t, new Random(`${seed} ${done}`), kills));
}
