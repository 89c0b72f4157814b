// Regular expressions in filters, on every kind of row, before and after the rows are sealed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertApiError } from '../lib/assert.mjs';
import { keyValues } from '../lib/otlp.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';

const LINES = {
  slow: ['GET /cart took 1250 ms', { status: 503n, path: '/api/v2/items/7', 'my key': 'a-1' }],
  quick: ['GET /cart took 12 ms', { status: 200n, path: '/api/items', tags: ['red', 'x-42'] }],
  reset: ['Connection reset by peer\n\tat C:\\app', { res: { code: 'E42' } }],
  coloured: ['\x1b[31mERROR\x1b[0m in Köln', {}],
  // No automaton that looks back over 900 of these letters fits in memory.
  costly: [`${repeat(12_000, (at) => 'ab'[((at * at) % 12_007) & 1]).join('')}a${'b'.repeat(900)}c`, {}],
  huge: [`${'filler text '.repeat(20_000)}took 9000 ms`, {}],
};

/** Each filter, and the lines that it finds. */
const CASES = {
  '@regex:"took \\d{4,} ms"': ['huge', 'slow'],
  '@regex:"^GET .* \\d\\d ms$" OR @regex:ERROR': ['coloured', 'quick'],
  '@regex:"a[ab]{900}c"': ['costly'],
  '@regex:"connection"': [],
  '@regex:"(?i)connection RESET by|köln"': ['coloured', 'reset'],
  '@regex:"ion reset by p"': ['reset'],
  '@regex:"ERROR in"': [],
  '@regex:"^\\tat"': [],
  '@regex:"(?m)^\\tat C:\\\\\\\\app"': ['reset'],
  'took -@regex.body:"\\d{3}"': ['quick'],
  '@regex.status:"^5\\d\\d$"': ['slow'],
  '@regex.attr.path:"^/api/(v\\d/)?items"': ['quick', 'slow'],
  '@regex.tags:^x-': ['quick'],
  '@regex.res.code:E.2': ['reset'],
  '@regex:"my key":"a-\\d"': ['slow'],
  '@regex.any:"[xE]-?42"': ['quick', 'reset'],
  '@regex.service:"^sh.p$" @regex.resource.zone:"eu-\\d" peer': ['reset'],
  '@regex.missing:""': [],
};

const thrown = (type) => [{ name: 'exception', timeUnixNano: NOON, attributes: keyValues({ 'exception.type': type, 'exception.message': 'no' }) }];

test('@regex', async (t) => {
  const server = await Server.start(t);
  const names = Object.keys(LINES);
  const logs = names.map((name, at) => ({ time: NOON + BigInt(at), text: LINES[name][0], attributes: LINES[name][1] }));
  await server.send('logs', sample('logs', logs, 'shop', { zone: 'eu-1' }));
  await server.send('logs', sample('logs', repeat(200, (at) => ({ text: `job ${at} is done` })), 'jobs'));
  await server.send('traces', sample('traces', [{ name: 'GET /a', events: thrown('KeyError') }, { name: 'PUT /b', events: thrown('Timeout') }]));
  await server.send('metrics', sample('metrics', [{ attributes: { disk: 'sda1' } }, { attributes: { disk: 'nvme0' } }]));
  const get = (route, q, params) => server.get(route, { ...AROUND_NOON, q, ...params });

  async function checkAll() {
    for (const [q, want] of Object.entries(CASES)) {
      const found = (await get('logs', q)).logs.map((log) => names.find((name) => log.body.startsWith(LINES[name][0].slice(0, 20))));
      assert.deepEqual(found.sort(), want, q);
    }
    assert.equal((await get('logs', '@regex:"job 1\\d is"')).logs.length, 10);
    assert.deepEqual((await get('spans', '@regex:"^(PUT|POST) "')).spans.map((span) => span.name), ['PUT /b']);
    assert.deepEqual((await get('endpoints', '@regex.@endpoint:^GET')).endpoints.map((endpoint) => endpoint.name), ['GET /a']);
    assert.deepEqual((await get('issues', '@regex:"\\wError$"')).issues.map((issue) => issue.type), ['KeyError']);
    for (const q of ['@regex.disk:"^sd[a-z]"', '@regex:"^sd[a-z]"']) {
      const { series } = await get('metrics/query', q, { name: 'level', by: 'disk' });
      assert.deepEqual(series.map((line) => line.labels.disk), ['sda1'], q);
    }
  }
  await t.test('finds rows that have just arrived', checkAll);
  await server.seal();
  await t.test('finds sealed rows', checkAll);

  await t.test('says what is wrong', async () => {
    const mistakes = {
      'a @regex:"b(?=c)"': /position 10: .* character 2, .*no lookaround/,
      '@regex:a(b|c)': /put the regular expression in quotes/,
      '@regex.severity:warn': /'severity' is not text/,
      '@regex:"\\pL{30}"': /too large/,
    };
    for (const [q, message] of Object.entries(mistakes)) {
      assertApiError(await server.request(Server.target('logs', { q })), [400, 'invalid_argument', message]);
    }
  });

  await t.test('has alternatives', async () => {
    const alternatives = async (q) => (await server.get('logs/alternatives', { q })).alternatives.map((each) => each.q);
    assert.deepEqual(await alternatives('@regex:a\\d'), ['@regex:"(?i)a\\\\d"', '@regex.any:a\\d']);
    assert.deepEqual(await alternatives('@regex.k:"a\\d"'), ['@regex.k:"(?i)a\\d"', '@regex.any:"a\\d"']);
  });
});
