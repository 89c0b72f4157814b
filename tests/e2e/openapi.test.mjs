// The harness holds every reply of every test to docs/openapi.json. This adds the other direction: all that the
// document lists is there.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertDocumented, openapi, resolve } from '../lib/openapi.mjs';
import { keyValues, SIGNALS } from '../lib/otlp.mjs';
import { AROUND_NOON, NOON, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';

const TRACE_ID = '5b8efff798038103d269b633813fc60c';
/** The routes of other tags are tried in the tests of their own features. */
const isGeneric = (operation) => ['ingest', 'read', 'health'].includes(operation?.tags[0]);
const operations = (method) => Object.entries(openapi.paths).flatMap(([path, item]) => (isGeneric(item[method]) ? [[path, item[method]]] : []));

async function startWithData(t) {
  const server = await Server.start(t);
  const events = [{ timeUnixNano: NOON, name: 'exception', attributes: keyValues({ 'exception.type': 'Oops' }) }];
  const links = [{ traceId: TRACE_ID, spanId: '1'.repeat(16) }];
  const spans = [{ traceId: TRACE_ID, events, links, status: { code: 2 } }, { kind: 5, events, links, attributes: { 'messaging.system': 'kafka' } }];
  await server.send('traces', sample('traces', spans, 'shop', { 'service.version': '1.0' }));
  const sized = [{ attributes: { size: 1n } }, { attributes: { size: 1n } }].map((row) => ({ ...row, time: NOON - 1n }));
  await server.send('traces', sample('traces', sized.map((row) => ({ ...row, events, links })), 'shop', { 'service.version': '1.0' }));
  await server.send('logs', sample('logs', [{}, ...sized]));
  await server.post('logs', Buffer.from('refused'));
  await server.send('metrics', sample('metrics', [{ exemplars: [{ asDouble: 1, traceId: TRACE_ID }] }]));
  return server;
}

test('every documented route answers', async (t) => {
  const server = await startWithData(t);
  for (const [path, operation] of operations('post')) {
    await t.test(`POST ${path}`, async () => {
      const signal = path.split('/').at(-1);
      const body = JSON.stringify({ [SIGNALS[signal].resources]: [] });
      for (const type of Object.keys(resolve(operation.requestBody).content)) {
        const reply = await server.request(path, { method: 'POST', headers: { 'content-type': type }, body: type.endsWith('json') ? body : '' });
        assert.equal(reply.status, 200);
      }
    });
  }

  const [issue] = (await server.get('issues', AROUND_NOON)).issues;
  const [{ position }] = (await server.get('logs', { ...AROUND_NOON, include: 'position' })).logs;
  const required = { name: 'level', key: 'service', position, ids: `${TRACE_ID}-00000000000000a1` };
  for (const [path, { parameters = [] }] of operations('get')) {
    const [, route] = path.replace('{id}', path.includes('issues') ? issue.id : TRACE_ID).split('/api/v1/');
    const own = { compare: { selection: 'size:1' }, heatmap: { key: 'size' } }[path.split('/').at(-1)];
    const get = (params) => server.request(route ? Server.target(route, { ...AROUND_NOON, ...required, ...own, q: path.endsWith('alternatives') ? 'word' : '', ...params }) : path);
    await t.test(`GET ${path}`, async () => {
      const reply = await get();
      assert.equal(reply.status, 200);
      // An empty list would leave the schema of its entries untried.
      assert.doesNotMatch(String(reply.body), /\[\]/);

      for (const { name, schema } of parameters.map(resolve).filter((parameter) => parameter.in === 'query' && !parameter.required)) {
        assert.equal((await get({ [name]: '"'.repeat(1001) })).status, name === 'project' ? 404 : 400, `${name} is not read`);
        for (const value of (schema.items ?? resolve(schema)).enum ?? []) assert.equal((await get({ [name]: value })).status, 200, `${name}=${value}`);
      }
    });
  }
});

test('every route that GET /api lists is documented', async (t) => {
  const server = await Server.start(t);
  const lines = String((await server.request('/api')).body).split('\n');
  const listed = lines.flatMap((line) => / (?:GET|POST) (.*)/.exec(line)?.[1].split(', ') ?? []);
  const paths = listed.map((path) => (path.startsWith('/') ? path : `/api/v1/${path}`).replace('ID', '{id}').split('?')[0]);
  assert.ok(paths.length > 10);
  assert.deepEqual(paths.filter((path) => !openapi.paths[path]), []);
});

test('a field that is missing, wrong or undocumented is caught', async (t) => {
  const server = await startWithData(t);
  const target = Server.target('spans', AROUND_NOON);
  const reply = await server.request(target);
  const damages = [(span) => delete span.kind, (span) => (span.kind = 'waiter'), (span) => (span.events[0].extra = 1)];
  for (const damage of damages) {
    const json = structuredClone(reply.json);
    damage(json.spans[0]);
    assert.throws(() => assertDocumented('GET', target, { ...reply, json }), /against openapi\.json/);
  }
});
