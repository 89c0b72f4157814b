// SQL's views have the rows that were sent, with the columns of docs/sql.md, wherever those rows are stored.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { MS } from '../lib/otlp.mjs';
import { chooseSeed, Random } from '../lib/random.mjs';
import { NOON, repeat, sample } from '../lib/samples.mjs';
import { ENGINE, only, Server } from '../lib/server.mjs';
import { sqlResult, sqlRows } from '../lib/sql.mjs';
import { Points } from '../property/generate/points.mjs';
import { Questions } from '../property/generate/questions.mjs';
import { Records } from '../property/generate/records.mjs';
import { Times } from '../property/generate/times.mjs';
import { source } from '../property/generate/values.mjs';
import { toRequest } from '../property/generate/wire.mjs';
import { Store } from '../property/oracle/store.mjs';
import { groupBy } from '../property/oracle/values.mjs';
import { VIEWS } from '../property/oracle/views.mjs';

const seed = chooseSeed();
const MANUAL = fs.readFileSync(new URL('../../docs/sql.md', import.meta.url), 'utf8');
const OTLP_SIGNALS = { spans: 'traces', logs: 'logs', metrics: 'metrics' };
const ALL_TIME = { from: 0n, to: 2n ** 63n, params: {} };

/** The `[name, type]` of each column that the manual gives a view. */
function documentedColumns(view) {
  const section = (heading) => MANUAL.split(/^(?=#+ )/m).find((text) => text.startsWith(`${heading}\n`));
  const rows = `${section('## The views')}${section(`### ${view}`)}`.matchAll(/^\| `(\w+)` \| (\w+) \|/gm);
  return [...rows].map(([, name, type]) => [name, type]);
}

/** Rows as sorted text. A series is known by its number of rows, and the bounds of buckets to 12 digits. */
function comparable(rows) {
  const series = groupBy(rows, (row) => row.series_id);
  const canonical = (key, value) => {
    if (key === 'series_id') return series.get(value).length;
    if (['lower', 'upper'].includes(key) && typeof value === 'number') return Number(value.toPrecision(12));
    const isObject = value !== null && typeof value === 'object' && !Array.isArray(value);
    return isObject ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  };
  return rows.map((row) => JSON.stringify(row, canonical)).sort();
}

test(`the views agree with the oracle (PINTAIL_SEED=${seed})`, async (t) => {
  const server = await Server.start(t);
  const [random, store] = [new Random(`${seed} views`), new Store()];
  const [times, sources] = [new Times(random), random.some(4, 8, () => source(random))];
  const [records, points] = [new Records(random, times, sources), new Points(random, times, sources)];
  const questions = new Questions(random, store);

  async function send() {
    const made = { spans: repeat(150, () => records.span()), logs: repeat(150, () => records.log()), metrics: repeat(4, () => points.some()).flat() };
    for (const [view, rows] of Object.entries(made)) {
      await server.send(OTLP_SIGNALS[view], toRequest(OTLP_SIGNALS[view], rows));
      store.add(view, rows);
    }
    times.advance();
  }

  /** Returns how many rows were compared. */
  async function compare(view, sql, question) {
    const { columns, types, rows } = await sqlResult(server, sql, question.params);
    assert.deepEqual(columns.map((name, i) => [name, types[i]]).sort(), documentedColumns(view).sort());
    const actual = comparable(rows.map((row) => Object.fromEntries(columns.map((name, i) => [name, row[i]]))));
    const expected = comparable(store.select(view, question).map(VIEWS[view]));
    for (let i = 0; i < Math.max(actual.length, expected.length); i++) {
      assert.equal(actual[i], expected[i], `${view} ${JSON.stringify(question.params)}\nis        ${actual[i]}\nshould be ${expected[i]}`);
    }
    return rows.length;
  }

  /** For an engine that may give a view's rows in another order each time that it is read. */
  async function compareColumns(view) {
    const names = documentedColumns(view).map(([name]) => name);
    const { columns, rows } = await sqlResult(server, names.map((name, i) => `SELECT ${i} AS alone, "${name}" FROM ${view}`).join(' UNION ALL BY NAME '), { limit: 1e6 });
    const expected = store.select(view, ALL_TIME).map(VIEWS[view]);
    names.forEach((name, i) => {
      const actual = rows.filter(([alone]) => alone === i).map((row) => ({ [name]: row[columns.indexOf(name)] }));
      assert.deepEqual(comparable(actual), comparable(expected.map((row) => ({ [name]: row[name] }))), name);
    });
  }

  await send();
  await server.seal();
  await send();
  await server.seal();
  await send();
  for (const view of Object.keys(VIEWS)) {
    await t.test(`${view}, whole`, () => compare(view, `SELECT * FROM ${view}`, ALL_TIME));
    await t.test(`${view}, each column read alone`, () => {
      if (ENGINE === 'sqlite') {
        const columns = documentedColumns(view).map(([name]) => `"${name}"`);
        const alone = columns.map((name, i) => `t${i} AS MATERIALIZED (SELECT rowid AS n, ${name} FROM ${view})`);
        return compare(view, `WITH ${alone} SELECT ${columns} FROM t0 ${columns.slice(1).map((_, i) => `JOIN t${i + 1} USING (n)`).join(' ')}`, ALL_TIME);
      }
      if (ENGINE === 'clickhouse') return compareColumns(view);
      const alone = documentedColumns(view).map(([name]) => `(SELECT "${name}" FROM ${view})`);
      return compare(view, `FROM ${alone.join(' POSITIONAL JOIN ')}`, ALL_TIME);
    });
    await t.test(`${view}, by range and filter`, async () => {
      for (let asked = 0, telling = 0; telling < 2; asked++) {
        assert.ok(asked < 2000, 'too few questions had an answer');
        const question = questions.next('services');
        const count = store.select(view, question).length;
        if (!question.filter || count === 0 || count === store.select(view, { ...question, filter: undefined }).length) continue;
        await compare(view, `SELECT * FROM ${view}`, question);
        telling++;
      }
    });
  }
  await t.test('as text too, a row is the same before and after its seal', only('duckdb', 'clickhouse'), async () => {
    const sql = Object.keys(VIEWS).map((view) => `SELECT sum(hash(${view}::VARCHAR)) FROM ${view}`).join(' UNION ALL ');
    const before = await sqlRows(server, `${sql} ORDER BY ALL`);
    await server.seal();
    assert.deepEqual(await sqlRows(server, `${sql} ORDER BY ALL`), before);
  });
  await t.test("the manual's examples run", async () => {
    const examples = [...MANUAL.matchAll(/^```sql\n(.*?)^```/gms)].map(([, sql]) => sql);
    assert.ok(examples.length >= 5);
    for (const sql of examples) await sqlRows(server, sql);
  });
});

test('readings that take turns each go on where they stopped', only('duckdb', 'clickhouse'), async (t) => {
  const server = await Server.start(t);
  const count = 40_000; // More than a row group, and than the messages that can be on their way.
  const numbered = (first) => repeat(count, (i) => ({ time: NOON + BigInt(first + i) * MS, asDouble: first + i, text: String(first + i) }));
  for (const first of [0, count]) {
    if (first) await server.seal();
    for (const signal of ['logs', 'metrics']) await server.send(signal, sample(signal, numbered(first)));
  }
  const all = 2 * count;
  const sum = (all * (all - 1)) / 2;
  const sql = `SELECT count(*), count(DISTINCT body), sum(body::INT), count(DISTINCT value), sum(value)
               FROM logs POSITIONAL JOIN metrics`;
  assert.deepEqual(await sqlRows(server, sql), [[all, all, sum, all, sum]]);
  const abandoned = 'SELECT (SELECT count(*) FROM (FROM logs LIMIT 3)), (SELECT count(*) FROM (FROM metrics LIMIT 5)), count(*) FROM logs';
  assert.deepEqual(await sqlRows(server, abandoned), [[3, 5, all]]);
});
