// POST /api/v1/sql and `pintail sql`: results, mistakes, guards and limits. sql_views has what the views hold.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { ADMIN, Caller, PASSWORD } from '../lib/accounts.mjs';
import { assertApiError, assertFields } from '../lib/assert.mjs';
import { DAY, encode, exportRequest, HOUR, nowNs } from '../lib/otlp.mjs';
import { defer, isSanitized, program, run, tempDir, until } from '../lib/process.mjs';
import { NOON, repeat, sample } from '../lib/samples.mjs';
import { ENGINE, only, Server, unixSeconds } from '../lib/server.mjs';
import { postSql, sqlResult, sqlRows } from '../lib/sql.mjs';

/** What the dialects spell differently. `numbers` is a table with the column `range`, from 0. */
const { numbers, ENDLESS, PAUSE, TEXT_OF_200 } = ENGINE === 'sqlite'
  ? {
      numbers: (count) => `(WITH RECURSIVE r(range) AS (SELECT 0 UNION ALL SELECT range + 1 FROM r LIMIT ${count}) SELECT range FROM r)`,
      ENDLESS: 'WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n FROM r) SELECT count(*) FROM r',
      PAUSE: '(WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n FROM r LIMIT 2000000) SELECT nullif(max(n), 0) FROM r)',
      TEXT_OF_200: 'hex(zeroblob(100))',
    }
  : { numbers: (count) => `range(${count})`, ENDLESS: 'SELECT sleep_ms(3600000)', PAUSE: '(SELECT sleep_ms(200))', TEXT_OF_200: "repeat('a', 200)" };
const invalid = (message) => [400, 'invalid_argument', message];

function procFile(pid, name) {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

const statusOf = (pid, field) => new RegExp(`^${field}:\\s+(\\S+)`, 'm').exec(procFile(pid, 'status'))?.[1];
const childrenOf = ({ child }) => fs.readdirSync('/proc').filter((name) => /^\d+$/.test(name) && statusOf(name, 'PPid') === String(child.process.pid));
/** The process id of the server's worker, once that is in its sandbox. */
const workerOf = (server) => until('a worker', () => childrenOf(server).find((pid) => /^Max open files +0 /m.test(procFile(pid, 'limits'))));

/** Starts a query that `leave` abandons. */
function begin(server, sql) {
  const client = new AbortController();
  const reply = postSql(server, sql, {}, { signal: client.signal });
  reply.catch(() => {});
  return { reply, leave: () => client.abort() };
}

test('results and mistakes', async (t) => {
  const server = await Server.start(t);
  const attributes = { 'a.b': 'dotted', 'A.b': 7n, '$.x/~0*': 'odd', big: 2n ** 60n, text: '2.5', list: [1n], none: null };
  await server.send('logs', sample('logs', repeat(5, (i) => ({ time: NOON + BigInt(i) * HOUR, text: `line ${i}`, attributes }))));

  await t.test('every type follows the conventions of the API', only('duckdb', 'clickhouse'), async () => {
    const cases = [
      ['1', 'integer', 1],
      ['-9007199254740993', 'integer', '-9007199254740993'],
      ['170141183460469231731687303715884105727', 'integer', '170141183460469231731687303715884105727'],
      ['1.50', 'real', 1.5],
      ['0.1::FLOAT', 'real', 0.1],
      ['0.1::DOUBLE + 0.2', 'real', 0.1 + 0.2],
      ["'nan'::DOUBLE", 'real', 'NaN'],
      ["'-inf'::DOUBLE", 'real', '-Infinity'],
      ['1 > 2', 'boolean', false],
      ['NULL::VARCHAR', 'text', null],
      ["'it''s \"é\"' || chr(0) || chr(10)", 'text', 'it\'s "é"\0\n'],
      ["'\\xFF'::BLOB", 'text', '/w=='],
      ["DATE '2024-03-10'", 'text', '2024-03-10'],
      ['INTERVAL 90 MINUTE', 'text', '01:30:00'],
      ["TIMESTAMPTZ '2024-03-10 14:00:00.5+02'", 'timestamp', '2024-03-10T12:00:00.500Z'],
      ["'2024-03-10 12:00:00.1234567'::TIMESTAMP_NS", 'timestamp', '2024-03-10T12:00:00.123456700Z'],
      ["'infinity'::TIMESTAMP", 'timestamp', 'infinity'],
      ["{'a': [1, 9007199254740993, NULL], 'b': MAP {'k': 1.5}}", 'json', { a: [1, '9007199254740993', null], b: { k: 1.5 } }],
      ["' [1,\n2]'::JSON", 'json', [1, 2]],
      ["['nan'::DOUBLE]", 'json', '[NaN]'],
    ];
    const result = await sqlResult(server, `SELECT ${cases.map(([sql]) => `${sql} AS "same ""name"""`)}; -- the end`);
    const [types, row] = [1, 2].map((i) => cases.map((one) => one[i]));
    assert.deepEqual(result, { columns: cases.map(() => 'same "name"'), types, rows: [row] });
  });
  await t.test('a key is only ever a key', async () => {
    const cells = [...Object.keys(attributes), 'a'].map((key) => `attr(attributes, '${key}')`);
    const numbers = ['A.b', 'text', 'a.b'].map((key) => `attr_number(attributes, '${key}')`);
    const expected = ['dotted', '7', 'odd', String(2n ** 60n), '2.5', '[1]', null, null, 7, 2.5, null, 'shop'];
    assert.deepEqual(await sqlRows(server, `SELECT ${cells}, ${numbers}, attr(resource, 'service.name') FROM logs LIMIT 1`), [expected]);
  });
  await t.test('a body is looked into if it is JSON', async () => {
    const sql = `SELECT attr(body, 'a') FROM (SELECT '{"a": 1}' AS body UNION SELECT body FROM logs) GROUP BY 1 ORDER BY 1 NULLS LAST`;
    assert.deepEqual(await sqlRows(server, sql), [['1'], [null]]);
  });
  await t.test('the range and the limit come from the body or the URL, and a cut is named', async () => {
    const sql = 'SELECT body FROM logs ORDER BY time DESC';
    const cut = await sqlResult(server, sql, { from: Number(unixSeconds(NOON + HOUR)), limit: 2 }, { query: '?to=2024-03-10T16:00:00Z&limit=9' });
    assertFields(cut, { rows: [['line 3'], ['line 2']], partial: 'There are more rows than the limit of 2.' });
    assertFields(await sqlResult(server, sql, { q: '0 OR 4', limit: 2 }), { rows: [['line 4'], ['line 0']], partial: undefined });
    assert.deepEqual(await sqlResult(server, sql, { from: 'now' }), { columns: ['body'], types: ['text'], rows: [] });
    assert.deepEqual(await sqlRows(server, `SELECT * FROM ${numbers(20_000)} ORDER BY 1 DESC`), repeat(10_000, (i) => [19_999 - i]));
  });
  await t.test('a mistake says what and where it is', only('duckdb', 'clickhouse'), async () => {
    const cases = [
      ["SELECT 'éé'\n  FROM 'é' WHERE WHERE", {}, /^line 2, column 18: syntax error at or near "WHERE"$/],
      ["SELECT 'éé', bodyy FROM logs", {}, /^line 1, column 14: Referenced column "bodyy" not found.*"body"/],
      ['SELECT body::INT FROM logs', {}, /^line 1, column 12: Could not convert string 'line \d'/],
      ["SELECT Pintail_Is_Packed('a')", {}, /is internal/],
      ['SELECT $1', {}, /parameters/],
      ['-- nothing', {}, /one statement, not 0/],
      [' ', {}, /^sql: give a query/],
      [7, {}, /^sql: must be a string/],
      ['SELECT 1\0; SELECT 2', {}, /NUL|u0000/],
      ['SELECT 1', { project: 'other' }, /the body has 'project'/],
      ['SELECT 1', { from: 'soon' }, /^from: /],
      ['SELECT 1', { from: 'now', to: 'now-1h' }, /after to/],
      ['SELECT 1', { limit: 1_000_001 }, /^limit: /],
      ['SELECT 1', { q: '(a' }, /bracket|\(/],
    ];
    for (const [sql, fields, message] of cases) assertApiError(await postSql(server, sql, fields), invalid(message));
  });
});

test('a query reads nothing but its views, and changes nothing', only('duckdb'), async (t) => {
  const dir = tempDir(t);
  const server = await Server.start(t, { data: path.join(dir, 'data') }, { env: { PINTAIL_LOG_LEVEL: 'info', A_SECRET: 'hush' } });
  await server.send('logs', sample('logs'));
  await server.seal();
  await server.send('logs', sample('logs', [{ text: 'later' }]));
  fs.writeFileSync(path.join(dir, 'private.csv'), 'word\nhush\n');
  const standIn = http.createServer((request, response) => response.end('word\nhush\n'));
  let connections = 0;
  await new Promise((resolve) => standIn.on('connection', () => connections++).listen(0, '127.0.0.1', resolve));
  defer(t, () => standIn.close());
  const files = () => fs.readdirSync(dir, { recursive: true }).sort().map((name) => [name, fs.statSync(path.join(dir, name)).mtimeMs]);
  const before = files();
  const [segment] = before.find(([name]) => name.endsWith('.logs.parquet'));

  const [notSelect, notAllowed, disabled] = [/read-only/, /table function \w+ is not allowed/, /disabled|requires the extension/];
  const cases = [
    [`COPY logs TO '${dir}/out.csv'`, notSelect],
    [`ATTACH '${dir}/new.db'`, notSelect],
    ["SET memory_limit = '1TB'", notSelect],
    ['DROP VIEW logs', notSelect],
    [`SELECT 1; EXPORT DATABASE '${dir}/out'`, notSelect],
    ['SELECT 1; SELECT 2', /one statement, not 2/],
    [`FROM read_text('${dir}/private.csv')`, notAllowed],
    [`WITH a AS (SELECT (SELECT 1 FROM main."GLOB"('${dir}/*'))) FROM a`, notAllowed],
    [`DESCRIBE FROM logs, LATERAL (FROM "enable_logging"(storage = 'file', storage_path = '${dir}/log'))`, notAllowed],
    [`FROM range((FROM query('FROM read_csv(''${dir}/private.csv'')')))`, notAllowed],
    [`FROM '${dir}/private.csv'`, disabled],
    [`FROM '${dir}/${segment}'`, disabled],
    [`FROM 'http://127.0.0.1:${standIn.address().port}/private.csv'`, disabled],
  ];
  for (const [sql, message] of cases) await t.test(sql.replace(dir, 'DIR').replace(/:\d+\//, ':PORT/'), async () => assertApiError(await postSql(server, sql), invalid(message)));

  await t.test("its process has none of the server's files or settings", async () => {
    const { leave } = begin(server, ENDLESS);
    const pid = await workerOf(server);
    assert.deepEqual(fs.readdirSync(`/proc/${pid}/fd`), ['0', '2']);
    assert.doesNotMatch(procFile(pid, 'environ'), /PINTAIL|SECRET/);
    await until('the filter of system calls', () => statusOf(pid, 'NoNewPrivs') === '1' && statusOf(pid, 'Seccomp') === '2');
    leave();
  });
  assert.deepEqual(await sqlRows(server, 'SELECT count(*) FROM logs'), [[2]]);
  assertFields(await server.health(), { unsealed_rows: 1, segments: 1 });
  assert.deepEqual({ files: files(), connections }, { files: before, connections: 0 });
});

test('limits', async (t) => {
  const server = await Server.start(t, { 'memory-limit': '256MB', 'sql-timeout': '10m', 'admission-wait': '1m' });
  const count = async () => (await sqlRows(server, 'SELECT count(*) FROM logs'))[0][0];
  await server.send('logs', sample('logs'));

  await t.test('a query that needs too much memory fails alone', async () => {
    const greedy = [`SELECT ${ENGINE === 'sqlite' ? 'count(DISTINCT' : 'group_concat('} range || ${TEXT_OF_200}) FROM ${numbers(1e9)}`];
    // DuckDB does not count this one; only the kernel does.
    if (ENGINE !== 'sqlite' && !isSanitized(program('pintail'))) greedy.push("SELECT length(md5(replace(repeat('a', 20000), 'a', repeat('b', 20000))))");
    for (const sql of greedy) assertApiError(await postSql(server, sql), [422, 'too_large', /more than \d+MB, which is all that --memory-limit leaves.*spans\/groups/]);
    assertApiError(await postSql(server, `SELECT ${TEXT_OF_200} FROM ${numbers(1e6)}`, { limit: 1e6 }), [422, 'too_large', /ask for less/]);
    assert.equal(await count(), 1);
  });
  await t.test('a query that needs more than its share borrows what ingest can spare', async () => {
    const sql = `SELECT count(*) FROM (SELECT DISTINCT range || ${TEXT_OF_200} FROM ${numbers(100_000)})`; // That is 20MB.
    assert.deepEqual(await sqlResult(server, sql), { columns: [ENGINE === 'sqlite' ? 'count(*)' : 'count_star()'], types: ['integer'], rows: [[100_000]] });
  });
  await t.test('groups that no memory holds spill to a file', only('duckdb', 'clickhouse'), async () => {
    const groups = "SELECT (range % 700000) || repeat('a', 150) AS k, count(*) AS n FROM range(700001) GROUP BY k"; // That is over 140MB.
    assert.deepEqual(await sqlRows(server, `SELECT count(*), sum(n), max(k[:2]) FILTER (n = 2) FROM (${groups})`), [[700_000, 700_001, '0a']]);
  });
  await t.test('a query that may spill reaches no other file', only('duckdb'), async (t) => {
    const dir = tempDir(t);
    fs.writeFileSync(path.join(dir, 'private.csv'), 'word\nhush\n');
    // These are bound only once the groups are done, and so in the run that has a temporary file.
    const statements = [`FROM ''${dir}/private.csv''`, `FROM read_csv(''/pintail-spill/..${dir}/private.csv'')`, `COPY (SELECT 1) TO ''${dir}/out.csv''`];
    const errors = statements.map((sql) => `attr(json_serialize_plan('${sql}' || repeat(' ', n % 2)), 'error_type')`);
    const groups = `SELECT count(*) AS n FROM (SELECT DISTINCT range || ${TEXT_OF_200} FROM range(100000))`;
    const rows = await sqlRows(server, `SELECT current_setting('temp_directory'), ${errors} FROM (${groups})`);
    assert.deepEqual(rows, [['/pintail-spill', 'permission', 'permission', 'permission']]);
    assert.deepEqual(fs.readdirSync(dir), ['private.csv']);
  });
  await t.test('queries take turns, other routes go on, and a client that leaves ends its query', async () => {
    const first = begin(server, ENDLESS);
    const pid = await workerOf(server);
    const waiting = repeat(12, () => postSql(server, 'SELECT 1'));
    assertApiError(await Promise.race(waiting), [503, 'busy', /12 SQL queries/]);
    assert.equal((await server.list('logs', { from: NOON })).length, 1);
    assert.deepEqual(childrenOf(server), [pid]);
    first.leave();
    assert.equal((await Promise.all(waiting)).filter(({ status }) => status === 200).length, 11);
    assert.deepEqual(childrenOf(server), []);
  });
  await t.test('the end of its process is an error of that query', async () => {
    const { reply } = begin(server, ENDLESS);
    process.kill(Number(await workerOf(server)), 'SIGKILL');
    assertApiError(await reply, [422, 'too_large', /signal 9/]);
  });
  await t.test('a query across a seal and more rows sees the moment that it began', async () => {
    let answered = false;
    const reply = postSql(server, `SELECT count(*) FROM logs WHERE ${PAUSE} IS NULL`).finally(() => (answered = true));
    await until('the query to begin', () => answered || childrenOf(server).length > 0);
    const signalWorker = (name) => childrenOf(server).forEach((pid) => spawnSync('sh', ['-c', `kill -${name} ${pid}`]));
    signalWorker('STOP');
    await server.send('logs', sample('logs', [{ text: 'later' }]));
    await server.seal();
    signalWorker('CONT');
    assert.deepEqual((await reply).json.rows, [[1]]);
    assert.equal(await count(), 2);
  });
  await t.test('a slow query gives way to ingest', only('duckdb'), async () => {
    const thousand = encode('logs', exportRequest('logs', 'shop', repeat(1000, (i) => ({ timeUnixNano: NOON + BigInt(i) }))));
    const send = (thousands) => server.send('logs', Buffer.concat(repeat(thousands, () => thousand)));
    await send(250);
    const { reply } = begin(server, 'SELECT count(sleep_ms((time_unix_nano % 4 = 0)::INT)) FROM logs');
    await workerOf(server);
    await send(570); // Both do not fit.
    assertApiError(await reply, [503, 'busy', /ingest needed the memory/]);
    assert.equal(await count(), 820_002);
  });
  await t.test('a query gives back what it has borrowed when ingest needs it', only('duckdb'), async () => {
    await server.seal();
    const { reply } = begin(server, `SELECT sleep_ms(3600000 + length(group_concat(range || ${TEXT_OF_200}))) FROM range(75000)`);
    const dataLimitOf = (pid) => Number(/^Max data size +(\d+)/m.exec(procFile(pid, 'limits'))?.[1]);
    const first = dataLimitOf(await workerOf(server));
    if (Number.isNaN(first)) return process.kill(Number(await workerOf(server)), 'SIGKILL'); // A sanitizer's process has no such limit.
    await until('a second run', () => childrenOf(server).some((pid) => /^Max file size +[1-9]/m.test(procFile(pid, 'limits'))));
    // The loan makes the server look busy, but huge pages would fill the holes in its heap that it has just lent.
    await server.send('logs', sample('logs', [{ text: 'during the loan' }]));
    assert.doesNotMatch(procFile(server.child.process.pid, 'smaps'), /\[heap\]\n(?:(?!VmFlags).*\n)*VmFlags:.* hg/);
    await server.send('logs', sample('logs', repeat(12, (i) => ({ text: String(i).padEnd(2 ** 20) }))));
    assertApiError(await reply, [503, 'busy', /ingest needed the memory that the query had borrowed/]);
  });
  await t.test('the worker ends with the server', async () => {
    begin(server, ENDLESS);
    const pid = await workerOf(server);
    await server.kill();
    await until('the worker to end', () => [undefined, 'Z'].includes(statusOf(pid, 'State')));
  });
});

test('people can log in while a query holds its memory', async (t) => {
  const server = await Server.start(t, { 'memory-limit': '256MB', 'sql-timeout': '10m' });
  const { leave } = begin(server, ENDLESS);
  await workerOf(server);
  await new Caller(server).ok('POST', 'users', { email: ADMIN, role: 'admin', password: PASSWORD });
  await Caller.logIn(server, ADMIN);
  leave();
});

test('a query sees one project', async (t) => {
  const server = await Server.start(t, { projects: 'shop' });
  const send = async (text) => {
    for (const project of ['default', 'shop']) {
      await server.send('logs', sample('logs', [{ text: `${text} ${project}` }]), { headers: { 'pintail-project': project } });
    }
  };
  await send('sealed');
  await server.seal();
  await send('unsealed');
  const sql = 'SELECT body FROM logs ORDER BY body';
  assert.deepEqual(await sqlRows(server, sql), [['sealed default'], ['unsealed default']]);
  assert.deepEqual(await sqlRows(server, sql, {}, { query: '?project=shop' }), [['sealed shop'], ['unsealed shop']]);
});

test('a query ends at --sql-timeout', async (t) => {
  const server = await Server.start(t, { 'sql-timeout': '300ms' });
  assertApiError(await postSql(server, ENDLESS), [504, 'timeout', /after reading 0 rows.*narrow it with.*--sql-timeout, which is 300ms/]);
  assert.deepEqual(childrenOf(server), []);
});

test('a result that reaches into evicted data says so', async (t) => {
  const server = await Server.start(t);
  await server.send('logs', sample('logs', [{ time: nowNs() - 20n * DAY }, { time: nowNs() }]));
  await server.restart({ retention: '10d' });
  await until('expiry', async () => (await server.health()).rows.logs === 1);
  const result = await sqlResult(server, 'SELECT count(*) FROM logs');
  assert.deepEqual(result.rows, [[1]]);
  assert.match(result.partial, /evicted/);
  assert.equal((await sqlResult(server, 'SELECT count(*) FROM logs', { from: 'now-1d' })).partial, undefined);
  assert.equal((await sqlResult(server, 'SELECT count(*) FROM spans')).partial, undefined);
});

test('pintail sql', only('duckdb', 'clickhouse'), async (t) => {
  const server = await Server.start(t);
  const texts = ['=1+1', ' @SUM(A1)', '-2', 'a,"b"\nc', '\x1b[2J\u009b\u202e\r', '日本', ''];
  await server.send('logs', sample('logs', texts.map((text, i) => ({ time: NOON + BigInt(i) * HOUR, text }))));
  const query = 'SELECT body AS "+body", 10 - 4 * hour(time) AS n, nullif(n % 3, 0) < 0 AS flag FROM logs ORDER BY time';
  const sql = (...args) => run(program('pintail'), ['sql', '--url', server.url, ...args]);
  const prints = async (args, lines) => assertFields(await sql(...args), { code: 0, stderr: '', stdout: `${lines.join('\n')}\n` });

  await t.test('a table lines up, and spells out control codes', () =>
    prints([query], [
      '+body                      n  flag',
      '-----------------------  ---  ----',
      '=1+1                     -38  true',
      ' @SUM(A1)                -42  NULL',
      '-2                       -46  true',
      'a,"b"\\nc                 -50  true',
      '\\u001b[2J\\u009b\\u202e\\r  -54  NULL',
      '日本                     -58  true',
      '                         -62  true',
      '(7 rows)',
    ]));
  await t.test('no text in CSV is a formula, and numbers stay numbers', () =>
    prints(['--format', 'csv', query], [
      "'+body,n,flag",
      "'=1+1,-38,true",
      "' @SUM(A1),-42,",
      "'-2,-46,true",
      '"a,""b""\nc",-50,true',
      '\\u001b[2J\\u009b\\u202e\\r,-54,',
      '日本,-58,true',
      '"",-62,true',
    ]));
  await t.test('JSON keeps every value, with no control code in it', async () => {
    const [json, jsonl] = [await sql('--format', 'json', query), await sql('--format', 'jsonl', query)];
    assert.deepEqual(JSON.parse(json.stdout), await sqlResult(server, query));
    assert.deepEqual(jsonl.stdout.trimEnd().split('\n').map((line) => JSON.parse(line)['+body']), texts);
    assert.doesNotMatch((json.stdout + jsonl.stdout).replaceAll('\n', ''), /[\p{Cc}\u202e]/u);
  });
  await t.test('takes the query from standard input, and says when the result is cut', async () => {
    const flags = ['--format', 'csv', '--from', unixSeconds(NOON + HOUR), '--filter', '-body:"-2"', '--limit', '2'];
    const input = '\ufeff-- The hours\r\nSELECT hour(time) AS hour\r\nFROM logs ORDER BY 1;\r\n';
    const result = await run('sh', ['-c', 'printf %s "$0" | "$@"', input, program('pintail'), 'sql', '--url', server.url, ...flags]);
    assertFields(result, { code: 0, stdout: 'hour\n13\n15\n' });
    assert.match(result.stderr, /not whole.*limit of 2/);
  });
  await t.test('fails with the reason', async () => {
    const cases = [
      [["SELECT error('a' || chr(27))"], 1, /^pintail: .*a\\u001b\n$/],
      [['SELECT', '1'], 2, /one argument/],
      [[], 2, /empty/],
      [['--format', 'xml', 'SELECT 1'], 2, /table, csv, json/],
    ];
    for (const [args, code, message] of cases) {
      const result = await sql(...args);
      assertFields(result, { code, stdout: '' });
      assert.match(result.stderr, message);
    }
  });
});
