import { test } from 'node:test';
import { eventually, expectRows, expectText, openPage } from '../lib/browser.mjs';
import { MINUTE, nowNs } from '../lib/otlp.mjs';
import { repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';

test('estimates say that they are, and streams have no latency', async (t) => {
  const server = await Server.start(t);
  const time = nowNs() - 5n * MINUTE;
  const sampled = repeat(6, () => ({ time, name: 'GET /crates', traceState: 'ot=th:c' }));
  const stream = { time, name: 'GET /live', endTimeUnixNano: time + 4n * MINUTE, attributes: { 'http.response.status_code': 101n } };
  const nightly = repeat(300, (i) => ({ time: time + BigInt(i), kind: 5, name: 'nightly' }));
  await server.send('traces', sample('traces', [...sampled, stream, ...nightly]));
  const note = 'Figures with ~ are estimates: spans are sampled, and each counts for all that it stands for.';

  const page = await openPage(t, server, '/');
  await expectText(page.getByRole('note'), note);
  await page.getByRole('link', { name: 'All endpoints' }).click();
  await expectRows(page, 'Endpoints', [{ Calls: '~24', P95: '20 ms', Apdex: '1.00' }, { Calls: '1', P95: '–', Apdex: '–', Impact: 'Only streams' }]);
  await expectText(page.getByRole('note'), note);
  await page.getByRole('link', { name: 'GET /live' }).click();
  await expectText(page.getByText('without 1 stream'), 'without 1 stream');

  await page.getByRole('link', { name: 'Tasks', exact: true }).click();
  await page.getByRole('link', { name: 'nightly' }).click();
  await expectText(page.getByText('margin'), 'from 256 of 300; ± is the 95% margin');
  await expectRows(page, 'Where the time goes', [{ Span: 'nightly', Share: '100% ±0.22%' }]);
});

test('two services of one name stay apart from page to page, and a templated path finds its spans', async (t) => {
  const server = await Server.start(t);
  const [time, traceId] = [nowNs() - 5n * MINUTE, 'ab'.repeat(16)];
  const request = { time, traceId, name: 'GET', attributes: { 'http.request.method': 'GET', 'url.path': '/orders/7' } };
  await server.send('traces', sample('traces', [{ ...request, spanId: '01'.repeat(8) }], 'api', { 'service.namespace': 'shop' }));
  await server.send('traces', sample('traces', [{ ...request, spanId: '02'.repeat(8), parentSpanId: '01'.repeat(8) }], 'api', { 'service.namespace': 'billing' }));

  const page = await openPage(t, server, '/endpoints?q=service:billing/api');
  await page.getByRole('link', { name: 'GET /orders/{id}' }).click();
  await eventually(() => new URL(page.url()).searchParams.get('service'), 'billing/api');
  await page.getByRole('table', { name: 'Where the time goes' }).getByRole('link', { name: 'GET /orders/{id}' }).click();
  await page.locator(`a[href*="/traces/${traceId}"]`).first().click();
  await expectText(page.getByText('2 services'), '2 services');
});
