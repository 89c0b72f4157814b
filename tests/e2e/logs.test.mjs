// What the property test leaves out of a search for logs: completion, a tail's pages, and downloads.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertApiError, assertFields } from '../lib/assert.mjs';
import { MS, nowNs, SECOND } from '../lib/otlp.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';

const bodies = ({ logs }) => logs.map(({ body }) => body);
const quoted = (text) => `"${text.replace(/["\\]/g, '\\$&')}"`;

test('every key and value that is offered finds its log', async (t) => {
  const server = await Server.start(t);
  const names = ['user.id', 'my key', 'a:b', 'a,b', 'say "hi"', 'back\\slash', 'service', 'body', 'any', '@x', '-x', 'attr.x', '1.5', 'OR', '(', 'größe'];
  await server.send('logs', sample('logs', names.map((name) => ({ text: name, attributes: { [name]: `(A "${name}") *` } })), 'shop', { 'host.name': 'web-1' }));
  const { keys } = await server.get('logs/keys', AROUND_NOON);
  const ofType = (wanted) => keys.filter(({ type }) => type === wanted).map(({ key }) => key);
  assert.deepEqual(ofType('resource'), ['host.name', 'service.name']);
  assert.ok(ofType('field').includes('severity') && !ofType('field').includes('duration'));

  const found = [];
  for (const key of ofType('attribute')) {
    const { values } = await server.get('logs/values', { ...AROUND_NOON, key, contains: '(a "' });
    assert.equal(values.length, 1, key);
    found.push(...bodies(await server.get('logs', { ...AROUND_NOON, q: `${key}:${quoted(values[0])}` })));
    assert.equal((await server.get('logs/facets', { ...AROUND_NOON, keys: key })).facets[0].values[0].value, values[0]);
  }
  assert.deepEqual(found.sort(), names.sort());
  assert.deepEqual((await server.get('logs/values', { ...AROUND_NOON, key: 'host.name', contains: 'WEB' })).values, ['web-1']);
  assert.deepEqual((await server.get('logs/values', { ...AROUND_NOON, key: 'user.id', contains: 'A user' })).values, []);
  assertApiError(await server.request(Server.target('logs/values')), [400, 'invalid_argument', /key/]);
});

test('a tail gives each log once, however late it is and whatever happens between its pages', async (t) => {
  const server = await Server.start(t);
  const now = nowNs();
  const send = (lines) => server.send('logs', sample('logs', Object.entries(lines).map(([text, age]) => ({ text, time: now - BigInt(age) * SECOND }))));
  let cursor;
  const next = async () => {
    const reply = await server.get('logs/tail', { cursor, limit: 2, q: '-hidden' });
    cursor = reply.next_cursor;
    return [...bodies(reply), reply.more];
  };
  assert.deepEqual(await next(), [false]);
  await send({ c: 1, a: 3, b: 2, hidden: 2 });
  assert.deepEqual(await next(), ['a', 'b', true]);
  await send({ ancient: 90 * 86_400, ahead: -600 });
  await server.seal();
  assert.deepEqual(await next(), ['c', true]);
  await server.killAndRestart();
  assert.deepEqual(await next(), ['ancient', 'ahead', false]);
  assert.deepEqual(await next(), [false]);
  assertApiError(await server.request(Server.target('logs', { cursor })), [400, 'invalid_argument', /cursor/]);
});

test('logs can be downloaded', async (t) => {
  const server = await Server.start(t);
  const texts = ['=1+1', '+x', '-x', '@x', '\t=x', 'a,"b"\nc', 'größe'];
  const traceId = 'ab'.repeat(16);
  await server.send('logs', sample('logs', texts.map((text, i) => ({ text, traceId, time: NOON - BigInt(i) * MS, attributes: { n: BigInt(-i), '=k': text } })), '=shop'));
  const download = (params) => server.request(Server.target('logs/download', { ...AROUND_NOON, ...params }));

  await t.test('as JSON Lines, which are the logs of the list', async () => {
    const { body, headers } = await download();
    assert.deepEqual(String(body).trimEnd().split('\n').map((line) => JSON.parse(line)), await server.list('logs', AROUND_NOON));
    assertFields(headers, { 'content-disposition': 'attachment; filename="logs.jsonl"', 'pintail-next-cursor': undefined });
  });
  await t.test('as CSV, in which text is never a formula and a number stays one', async () => {
    const lines = ['body,n,absent', "'=1+1,0,", "'+x,-1,", "'-x,-2,", "'@x,-3,", `"'\t=x",-4,`, '"a,""b""\nc",-5,', 'größe,-6,'];
    const { body } = await download({ format: 'csv', columns: 'body,n,absent' });
    assert.equal(String(body), lines.map((line) => `${line}\r\n`).join(''));
    assert.equal(String((await download({ format: 'csv', columns: '=k', limit: 1 })).body), "'=k\r\n'=1+1\r\n");
  });
  await t.test('with the event name of a log that has no body', async (t) => {
    const other = await Server.start(t);
    await other.send('logs', sample('logs', [{ body: undefined, eventName: 'door.opened' }]));
    const { body } = await other.request(Server.target('logs/download', { ...AROUND_NOON, format: 'csv', columns: 'body' }));
    assert.equal(String(body), 'body\r\ndoor.opened\r\n');
  });
  await t.test('with the usual columns', async () => {
    assert.deepEqual(String((await download({ format: 'csv', limit: 1, q: 'n:-1' })).body).split('\r\n').slice(0, 2).map((line) => line.split(',"{')[0]), [
      'time,severity,service,body,trace_id,span_id,attributes,resource',
      `2024-03-10T11:59:59.999Z,info,'=shop,'+x,${traceId},`,
    ]);
  });
  await t.test('in pieces that join to the whole', async () => {
    await server.send('logs', sample('logs', repeat(5000, (i) => ({ text: `line ${i}` }))));
    const csv = { format: 'csv', columns: 'body' };
    const first = await download({ ...csv, limit: 4500 });
    const second = await download({ ...csv, cursor: first.headers['pintail-next-cursor'] });
    assert.equal(String(first.body).split('\r\n').length, 1 + 4500 + 1);
    assert.equal(`${first.body}${second.body}`, String((await download(csv)).body));
    assert.equal(second.headers['pintail-next-cursor'], undefined);
  });
});
