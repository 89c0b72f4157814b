// SQL's WHERE prunes scans, and attr() reads columns. Neither may change a result.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { HOUR, MS } from '../lib/otlp.mjs';
import { chooseSeed, Random } from '../lib/random.mjs';
import { NOON, repeat, sample } from '../lib/samples.mjs';
import { ENGINE, Server } from '../lib/server.mjs';
import { sqlRows } from '../lib/sql.mjs';

const seed = chooseSeed();
const IS_SQLITE = ENGINE === 'sqlite';

// The values are those on which SQL and the filter language disagree, and few enough that conditions find some.
const TEXTS = ['cart', 'Cart', 'shop/cart', 'cart ', 'c*t', '50%', 'a_b', 'İK', 'ik', 'Straße', '超时', 'a\\nb', 'a\nb', 'ab\0cd', 'abcd', "it's", '7', '{"a":"cart"}'];
const VALUES = [
  ...TEXTS, '', '7.0', ' 7', '1_0', 'inf', 'nan', 'true', '["cart"]', '10.0.0.1', 7n, -3n, 2n ** 60n + 1n, 7, 0.5, -0, 1e21, 1e-7, 1.25e-5, 1.2345678901234568e18,
  NaN, Infinity, true, null, Buffer.from('1234', 'base64'), ['cart', 7n], [], [1e21, '\x1b'], { a: 'cart', b: { c: 7n, d: 1e21 } },
];
const SPELLINGS = [...TEXTS, '', '7.0', '0', '0.5', '-3', '1e21', '1e+21', '1e-7', '0.0000125', '1234', '1234567890123456800.0', '1.2345678901234568e+18', String(2n ** 60n + 1n), 'true', 'NaN', '["cart"]', '["cart",7]'];
const KEYS = ['a', 'A', 'm', 'm.a', 'm.b.c', 'm.b.d', 'a"/~*', 'deployment.environment', 'deployment.environment.name'];
const IDS = ['ab', 'cd', '01'].map((pair) => pair.repeat(16));
const DURATIONS = [0n, 1n, 100n * MS - 1n, 100n * MS, 100n * MS + 1n, 1500n * MS];
const ROW = { spans: 'start_unix_nano', logs: 'time_unix_nano', metrics: 'time_unix_nano' };

const quote = (text) => `('${text.replaceAll("'", "''").replaceAll('\0', `' || ${IS_SQLITE ? 'char' : 'chr'}(0) || '`)}')`;

/** Sends rows, no two of which have the same time. Returns those times. */
async function fill(server, random) {
  const times = [];
  const attributes = () => Object.fromEntries(random.some(0, 5, () => [random.pick(KEYS), random.pick(VALUES)]));
  const common = () => ({ time: times[times.push(NOON + BigInt(random.int(-2, 2)) * HOUR + BigInt(times.length) * 500n) - 1], attributes: attributes() });
  const spanId = () => random.pick(IDS).slice(16);
  const rows = {
    traces: () => {
      const row = { ...common(), name: random.pick([...TEXTS, '']), kind: random.int(0, 5), status: { code: random.int(0, 2) }, traceId: random.pick(IDS), spanId: spanId() };
      return { ...row, parentSpanId: random.chance(0.5) ? spanId() : '', endTimeUnixNano: row.time + random.pick(DURATIONS) };
    },
    logs: () => ({
      ...common(),
      ...(random.chance(0.8) ? { text: random.pick([...TEXTS, '']) } : { body: undefined }),
      ...(random.chance(0.5) ? { traceId: random.pick(IDS), spanId: spanId() } : {}),
      severityNumber: random.int(0, 24),
      eventName: random.pick(['', ...TEXTS.slice(0, 3)]),
    }),
    metrics: common,
  };
  for (const round of [0, 1]) {
    if (round) await server.seal();
    for (const service of TEXTS.slice(0, 4)) {
      const resource = { ...attributes(), 'service.namespace': 'shop' };
      for (const [signal, row] of Object.entries(rows)) await server.send(signal, sample(signal, repeat(20, row), service, resource));
    }
  }
  const alike = [{ 'm.b.d': 1e21 }, { m: { b: { d: 1e21 } } }].map((attributes) => ({ ...common(), attributes, text: 'abcd' }));
  await server.send('logs', sample('logs', alike));
  return times;
}

/** Makes conditions, and the queries around them. A view is written as `@spans`. */
class Queries {
  constructor(random, times) {
    Object.assign(this, { random, times });
  }

  #pattern(text) {
    const r = this.random;
    const pieces = [...text].map((c) => (r.chance(0.8) ? c : r.pick(['%', '_', c.toUpperCase(), c.toLowerCase()])));
    return quote(r.pick(['', '', '%']) + pieces.slice(0, r.int(1, 6)).join('').replace(/\0$/, '') + r.pick(['', '%', '%']));
  }

  #compare(operand, constant) {
    const r = this.random;
    const not = r.pick(['', '', 'NOT ']);
    return r.oneOf([
      [4, () => `${operand} = ${constant()}`],
      [3, () => `${operand} ${r.pick(['<>', '<', '<=', '>', '>=', 'IS DISTINCT FROM', 'IS NOT DISTINCT FROM'])} ${constant()}`],
      [1, () => `${constant()} ${r.pick(['<', '>=', '='])} ${operand}`],
      [1, () => `${operand} ${not}BETWEEN ${constant()} AND ${constant()}`],
      [2, () => `${operand} ${not}IN (${r.some(1, 9, () => (r.chance(0.05) ? 'NULL' : constant()))})`],
      [1, () => `${operand} IS ${not}NULL`],
    ]);
  }

  #text(operand, texts) {
    const r = this.random;
    const text = () => r.pick(texts);
    return r.oneOf([
      [6, () => this.#compare(operand, () => quote(text()))],
      [3, () => `${operand} ${r.pick(['', '', 'NOT '])}${IS_SQLITE ? 'LIKE' : r.pick(['LIKE', 'ILIKE'])} ${this.#pattern(text())}`],
      [1, () => `lower(${operand}) ${r.pick(['=', '<>', 'LIKE'])} ${quote(text().toLowerCase())}`],
      [0.5, () => `${operand} COLLATE NOCASE = ${quote(text().toUpperCase())}`],
    ]);
  }

  #time() {
    const time = this.random.pick(this.times);
    const written = `${new Date(Number(time / MS)).toISOString().slice(0, -1).replace('T', ' ')}${String((time / 1000n) % 1000n).padStart(3, '0')}`;
    const text = `'${written.slice(0, this.random.pick([10, 19, 23, 26, 26, 26]))}'`;
    return IS_SQLITE ? text : `${this.random.pick(['', 'TIMESTAMP ', 'TIMESTAMPTZ '])}${text}`;
  }

  #attribute(table, name = 'attr') {
    return `${name}(${table}.${this.random.pick(['attributes', 'attributes', 'resource'])}, ${quote(this.random.pick(KEYS))})`;
  }

  #test(view, t) {
    const r = this.random;
    const number = (operand, numbers) => () => this.#compare(operand, () => r.pick(numbers));
    const text = (column, texts) => () => this.#text(`${t}.${column}`, texts);
    const ids = (digits) => [...IDS, IDS[0].toUpperCase(), '0'.repeat(32), 'x'].map((id) => id.slice(0, digits));
    const any = [
      [2, text('service', TEXTS.slice(0, 5))],
      [2, () => this.#compare(`${t}.time`, () => this.#time())],
      [1, number(`${t}.${ROW[view]}`, [...this.times.slice(0, 50), 0, -1, 2n ** 63n - 1n])],
      [8, () => this.#text(this.#attribute(t), SPELLINGS)],
      [3, number(this.#attribute(t, 'attr_number'), [7, 0, 0.5, -3, 10, 1234, '1e21', 2n ** 60n])],
      [0.5, () => `coalesce(${this.#attribute(t)}, ${this.#attribute(t)}) IS ${r.pick(['', 'NOT '])}NULL`],
    ];
    const records = [[1, text('trace_id', ids(32))], [1, text('span_id', ids(16))]];
    const own = {
      spans: [
        ...records,
        [1, text('parent_span_id', ids(16))],
        [2, text('name', [...TEXTS, ''])],
        [2, text(r.pick(['endpoint', 'task']), TEXTS)],
        [1, text('kind', ['server', 'internal', 'Server', 'unspecified'])],
        [1, text('status', ['error', 'unset', 'OK'])],
        [2, number(`${t}.duration_ms`, [0, -1, 0.000001, 100, 100.000001, 99.999999, '1e30'])],
        [1, number(`${t}.duration_ns`, [...DURATIONS, -1, 0.5])],
      ],
      logs: [
        ...records,
        [4, text('body', [...TEXTS, ''])],
        [1, text('event_name', ['', ...TEXTS.slice(0, 3)])],
        [1, text('severity', ['error', 'unspecified', 'fatal', 'ERROR'])],
        [1, number(`${t}.severity_number`, [0, 1, 17, 24, 25, -1, 16.5])],
        [0.5, () => this.#text(`attr(${t}.body, 'a')`, ['cart'])],
      ],
      metrics: [],
    };
    return r.oneOf([...any, ...own[view]]);
  }

  /** `tables` maps names to views. */
  condition(tables, depth = 2) {
    const r = this.random;
    const inner = () => this.condition(tables, depth - 1);
    if (depth === 0 || r.chance(0.6)) return this.#test(...r.pick(Object.entries(tables)).reverse());
    return r.pick([() => `NOT (${inner()})`, () => `(${inner()} AND ${inner()})`, () => `(${inner()} OR ${inner()})`])();
  }

  /** A query of two columns: a number, and a text. */
  next() {
    const r = this.random;
    const view = r.pick(['spans', 'spans', 'logs', 'logs', 'metrics']);
    const [row, shown] = [`a.${ROW[view]}`, this.#attribute('a')];
    const [own, ofSpans, ofLogs] = [() => this.condition({ a: view }), () => this.condition({ a: 'spans' }), () => this.condition({ b: 'logs' })];
    const joined = 'a.trace_id = b.trace_id AND a.span_id = b.span_id AND a.service = b.service';
    const pair = 'coalesce(a.start_unix_nano, 0) % 1000000 * 1000000 + coalesce(b.time_unix_nano, 0) % 1000000';
    return r.oneOf([
      [14, () => `SELECT ${row}, ${shown} FROM @${view} a WHERE ${own()}`],
      [1, () => `SELECT ${row}, a.attributes || '' FROM (SELECT * FROM @${view} a WHERE ${own()}) a WHERE ${own()}`],
      [1, () => `SELECT ${row}, ${shown} FROM (SELECT * FROM @${view} a ORDER BY ${row} LIMIT 50) a WHERE ${own()}`],
      [1, () => `SELECT n, ${shown} FROM (SELECT *, row_number() OVER (ORDER BY ${row}) AS n FROM @${view} a) a WHERE ${own()}`],
      [1, () => `SELECT count(*), k FROM (SELECT ${shown} AS k FROM @${view} a) WHERE ${this.#text('k', SPELLINGS)} GROUP BY k`],
      [1, () => `WITH c AS ${r.pick(['', 'MATERIALIZED', 'NOT MATERIALIZED'])} (SELECT * FROM @${view}) SELECT ${row}, ${shown} FROM c a WHERE ${own()} UNION ALL SELECT ${row}, ${this.#attribute('a')} FROM c a WHERE ${own()}`],
      [4, () => `SELECT ${pair}, ${this.#attribute(r.pick(['a', 'b']))} FROM @spans a ${r.pick(['', 'LEFT', 'RIGHT', 'FULL'])} JOIN @logs b ON ${joined} ${r.chance(0.3) ? `AND ${ofLogs()}` : ''} WHERE ${this.condition({ a: 'spans', b: 'logs' })}`],
      [2, () => `SELECT a.start_unix_nano, ${shown} FROM @spans a WHERE ${r.pick(['', 'NOT'])} EXISTS (SELECT 1 FROM @logs b WHERE ${joined} AND ${ofLogs()}) AND ${ofSpans()}`],
      [1, () => `SELECT a.start_unix_nano, ${shown} FROM @spans a WHERE (a.service, a.span_id) IN (SELECT service, span_id FROM @logs b WHERE ${ofLogs()})`],
    ]);
  }
}

/**
 * These have been wrong. DuckDB prints a number otherwise inside a map, and its ILIKE takes a NUL for an escape. SQLite
 * does not report the collation of the values of an IN.
 */
const KNOWN = [
  "SELECT time_unix_nano, attr(attributes, 'm.b.d') FROM @logs",
  `SELECT time_unix_nano, body FROM @logs WHERE body ${IS_SQLITE ? 'LIKE' : 'ILIKE'} ${quote('ab\0cd')}`,
  "SELECT time_unix_nano, body FROM @logs WHERE body IN (SELECT 'ABCD' COLLATE NOCASE)",
  "SELECT time_unix_nano, body FROM @logs WHERE body = 'ABCD' COLLATE NOCASE OR body = 'none'",
  ...(IS_SQLITE ? ["SELECT time_unix_nano, body FROM @logs WHERE (body, flags) IN (SELECT 'abcd ' COLLATE RTRIM, 0)"] : []),
];

/** The rows of a view, whole, through an operator that no condition and no choice of columns can pass. */
const whole = (view) => (IS_SQLITE ? `SELECT * FROM ${view} LIMIT -1 OFFSET 0` : `SELECT unnest(r) FROM (SELECT unnest(list(${view})) AS r FROM ${view})`);

test(`pruning never changes a result (PINTAIL_SEED=${seed})`, async (t) => {
  const server = await Server.start(t);
  const random = new Random(`${seed} pruning`);
  const queries = new Queries(random, await fill(server, random));
  const [batches, size] = [Number(process.env.PINTAIL_SQL_BATCHES ?? (ENGINE === 'clickhouse' ? 1 : 6)), 30];
  let telling = 0;
  for (let batch = 0; batch < batches; batch++) {
    const asked = repeat(size, (i) => (batch === 0 && KNOWN[i]) || queries.next());
    const sql = asked.map((one, i) => `SELECT ${i}, * FROM (${one})`).join(' UNION ALL ');
    const views = Object.keys(ROW).map((view) => `whole_${view} AS MATERIALIZED (${whole(view)})`);
    const actual = await sqlRows(server, sql.replaceAll('@', ''), { limit: 1e6 });
    const expected = await sqlRows(server, `WITH ${views} ${sql.replaceAll('@', 'whole_')}`, { limit: 1e6 });
    asked.forEach((one, i) => {
      const [is, shouldBe] = [actual, expected].map((rows) => rows.filter(([of]) => of === i).map((row) => JSON.stringify(row)).sort());
      assert.ok(is.join() === shouldBe.join(), `${one}\nmisses ${shouldBe.filter((row) => !is.includes(row)).slice(0, 5)}\nadds ${is.filter((row) => !shouldBe.includes(row)).slice(0, 5)}`);
      telling += is.length > 0;
    });
  }
  assert.ok(telling > (batches * size) / 2, `only ${telling} queries had rows`);
});

test("the query's process gets only the rows and the attributes that it needs", async (t) => {
  const server = await Server.start(t);
  const [count, fatBytes] = [500, 8000];
  const traceOf = (i) => (i + 1).toString(16).padStart(32, '0');
  const row = (i) => ({ time: NOON + BigInt(i) * HOUR, traceId: traceOf(i), name: `Name ${i};`, attributes: { n: BigInt(i), path: `/p/${i}/x`, fat: String(i).padEnd(fatBytes) } });
  await server.send('traces', sample('traces', repeat(count, row)));
  await server.send('traces', sample('traces', [row(count)], 'rare', { host: 'h1' }));
  // The kernel adds what a child has read to its parent's count.
  const bytesRead = () => Number(/^rchar: (\d+)/m.exec(fs.readFileSync(`/proc/${server.child.process.pid}/io`, 'utf8'))[1]);
  const fat = "count(attr(attributes, 'fat'))";
  async function ask(sql, expected) {
    const before = bytesRead();
    assert.deepEqual(await sqlRows(server, sql), [[expected]], sql);
    return (bytesRead() - before) / (count * fatBytes);
  }
  assert.ok((await ask(`SELECT ${fat} FROM spans`, count + 1)) > 1);
  const cases = [
    [`SELECT ${fat} FROM spans WHERE trace_id = '${traceOf(7)}'`, 1],
    [`SELECT ${fat} FROM spans WHERE trace_id IN (${repeat(20, (i) => `'${traceOf(i)}'`)})`, 20],
    [`SELECT ${fat} FROM spans WHERE time < '2024-03-10 15:00:00' AND name LIKE '%1;'`, 1],
    [`WITH s AS (SELECT service AS who, attributes FROM spans) SELECT ${fat} FROM s WHERE who = 'rare'`, 1],
    [`SELECT count(attr(b.attributes, 'fat')) FROM spans a JOIN spans b USING (trace_id) WHERE a.trace_id = '${traceOf(7)}'`, 1],
  ];
  const ofAttributes = [
    ["SELECT count(attr(attributes, 'path')) FROM spans", count + 1],
    [`SELECT ${fat} FROM spans WHERE attr(attributes, 'n') = '7' OR attr(resource, 'host') = 'h1' OR attr(attributes, 'path') LIKE '/p/12/%'`, 3],
    [`SELECT ${fat} FROM (SELECT attributes, attr_number(attributes, 'n') AS n FROM spans) WHERE NOT n > 4`, 5],
  ];
  for (const [sql, expected] of IS_SQLITE ? cases : [...cases, ...ofAttributes]) assert.ok((await ask(sql, expected)) < 0.25, sql);
});
