// From "something is wrong" to its cause, on the shop's telemetry.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, expectRows, expectText, openPage, paramOf, PHONE, settled, textsOf } from '../lib/browser.mjs';
import { keyValues, MS, nowNs, SECOND } from '../lib/otlp.mjs';
import { repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';
import { sendShop, TIMEOUT } from './shop.mjs';

const stat = (page, name) => page.getByRole('group', { name, exact: true }).locator('.stat-value');
const table = (page, name) => page.getByRole('table', { name, exact: true });
const button = (page, name) => page.getByRole('button', { name, exact: true });

async function openShop(t, target, options) {
  const server = await Server.start(t);
  await sendShop(server);
  return { server, page: await openPage(t, server, target, options) };
}

test('three clicks lead from the overview to the failed trace, its logs and its issue', async (t) => {
  const { server, page } = await openShop(t, '/');
  await expectText(stat(page, 'Requests'), '1,200');
  await expectText(stat(page, 'Error rate'), '3.3%');
  await expectRows(page, 'Services', [
    { Service: 'storefront', Traffic: '10/min', Errors: '3.3%', Logs: '200' },
    { Service: 'catalog', Traffic: '6.67/min', Errors: '0%', Logs: '400' },
    { Service: 'payments', Traffic: '3.33/min', Errors: '10%', Logs: '40' },
    { Service: 'mailer', Traffic: '3/min', Errors: '1.7%' },
  ]);
  await expectRows(page, 'New issues', [
    { Issue: 'BankTimeoutError New payments the bank did not answer within 3000 ms', Count: '20' },
    { Issue: "KeyError New mailer 'email'", Count: '3' },
  ]);
  await expectText(page.getByRole('figure', { name: 'Error rate' }).locator('.chart-marker').last(), 'payments 2.4.0');
  await expectText(table(page, 'Worst endpoints').locator('tbody tr').first(), 'POST /charge payments 10% fail');

  await table(page, 'Worst endpoints').getByRole('link').first().click();
  await expectText(page.locator('h1'), 'POST /charge');
  await expectText(stat(page, 'Requests'), '200');
  await expectText(stat(page, 'Apdex'), '0.90');
  // Percentiles are within 1% of 140 ms and 3.02 s.
  await expectText(stat(page, 'P50'), /^1(39|40|41) ms$/);
  await expectText(stat(page, 'P95'), /^(2\.99|3|3\.0[1-5]) s$/);
  await expectRows(page, 'Where the time goes', [{ Span: 'POST /authorize', Type: 'http' }, { Span: 'POST /charge', 'Own time': '20 ms' }]);
  const failure = { Detail: `BankTimeoutError: ${TIMEOUT['exception.message']}`, Status: '500', Duration: '3.02 s' };
  await expectRows(page, 'Failed requests', repeat(8, () => failure));
  await expectRows(page, 'Slowest requests', repeat(8, () => failure));

  await table(page, 'Failed requests').getByRole('link').first().click();
  await expectText(page.getByRole('treeitem'), [
    'POST /checkout storefront 3.08 s',
    'INFO checking out order 199',
    'SELECT carts 22 ms',
    'POST 3.03 s',
    'POST /charge payments 3.02 s',
    'POST /authorize 3 s',
    'WARN the bank is slow to answer',
    'ERROR charge of order 199 timed out',
  ]);
  await expectText(page.getByRole('list', { name: 'About this trace' }), /5 spans 2 services 4 failed$/);
  const span = page.getByRole('complementary', { name: 'Span' });
  await expectText(span.locator('h2'), 'POST /charge');
  await expectText(span.locator('.stack-trace .own'), ['at BankClient.authorize (/app/src/bank.js:88:13)', 'at charge (/app/src/routes/charge.js:31:22)']);
  await expectText(span.locator('summary'), '3 library frames');
  await page.getByRole('treeitem').last().click();
  await expectText(page.getByRole('complementary', { name: 'Log line' }).getByRole('region', { name: 'Attributes' }), /order\.id 199 user\.tier basic/);
  const traceUrl = new URL(page.url()).pathname;

  await page.getByRole('link', { name: 'Open the issue' }).click();
  await expectText(page.locator('h1'), 'BankTimeoutError');
  await expectText(stat(page, 'Occurrences'), '20');
  const occurrence = table(page, 'Occurrences').getByRole('link').first();
  assert.equal((await occurrence.getAttribute('href')).split('?')[0], traceUrl);

  await t.test('a resolved issue that comes back is a regression', async () => {
    await button(page, 'Resolve').click();
    await button(page, 'Reopen').waitFor();
    await page.getByRole('navigation', { name: 'Pages' }).getByRole('link', { name: 'Issues' }).click();
    await expectRows(page, 'Issues', [{ Count: '3' }]);
    await button(page, 'Ignore').click();
    await page.getByText('No open issues in this range').waitFor();

    const time = nowNs();
    await server.send('traces', sample('traces', [{ time, events: [{ timeUnixNano: time, name: 'exception', attributes: keyValues(TIMEOUT) }] }], 'payments'));
    await button(page, 'Refresh').click();
    await expectRows(page, 'Issues', [{ Issue: `BankTimeoutError Regression payments ${TIMEOUT['exception.message']}`, Count: '21' }]);
  });

  await t.test('the back button retraces the way', async () => {
    for (const title of ['BankTimeoutError', 'POST /checkout', 'POST /charge']) {
      await page.goBack();
      await expectText(page.locator('h1'), title);
    }
  });

  await t.test('a split shows which version fails, and a bar of the distribution leads to its requests', async () => {
    await button(page, 'Version').click();
    await expectRows(page, 'By version', [{ Version: '2.3.1', Calls: '120', Errors: '0%' }, { Version: '2.4.0', Calls: '80', Errors: '25%' }]);
    await page.getByRole('link', { name: '20 calls, 20 failed' }).click();
    await page.getByRole('heading', { name: '20 spans', exact: true }).waitFor();
  });
});

test('endpoints sort, and tasks, the map and the search of spans show the rest of the shop', async (t) => {
  const { page } = await openShop(t, '/endpoints?q=service:storefront');
  const names = (...all) => all.map((name) => ({ Endpoint: `${name} storefront` }));
  await expectRows(page, 'Endpoints', [{ Calls: '200', Errors: '10%', Apdex: '0.90', Impact: '10% fail' }, { Errors: '0%' }, { Errors: '0%' }]);
  await expectText(page.locator('.chart-legend button'), ['POST /checkout', 'GET /products', 'GET /products/{id}']);
  await table(page, 'Endpoints').getByRole('button', { name: 'P95' }).click();
  await table(page, 'Endpoints').getByRole('button', { name: 'P95' }).click();
  await expectRows(page, 'Endpoints', names('GET /products/{id}', 'GET /products', 'POST /checkout'));
  assert.equal(paramOf(page, 'sort'), 'p95');

  await page.getByRole('link', { name: 'Service map' }).click();
  await expectText(page.locator('.map-node.bad strong'), ['payments', 'bank.example.com']);
  await expectText(table(page, 'Calls').getByRole('row', { name: 'storefront → payments' }), 'storefront → payments 3.33/min 10% 428 ms');

  await page.getByRole('link', { name: 'Traces', exact: true }).click();
  await button(page, 'Failed').click();
  await button(page, 'Roots').click();
  await page.getByRole('heading', { name: '23 spans', exact: true }).waitFor();
  const sorted = page.waitForResponse((reply) => /\/spans\?.*sort=duration/.test(reply.url()) && reply.ok());
  await button(page, 'Longest first').click();
  await sorted;
  await button(page, 'Longest first').and(page.locator('[aria-pressed=true]')).waitFor();

  await page.getByRole('link', { name: 'Tasks' }).click();
  await expectRows(page, 'Tasks', [{ Task: 'send receipt mailer', Calls: '180', Errors: '1.7%', Max: '400 ms' }]);
  await table(page, 'Tasks').getByRole('link').click();
  await table(page, 'Failed runs').getByRole('link').first().click();
  await page.getByRole('region', { name: 'Links' }).getByRole('link').click();
  await expectText(page.locator('h1'), 'POST /checkout');
  await expectText(page.getByRole('treeitem', { selected: true }), 'send receipts 5 ms');
});

test('a trace of 10,000 spans draws only the rows in sight, and marks its orphans', async (t) => {
  const server = await Server.start(t);
  const traceId = 'ab'.repeat(16);
  const id = (index) => (index + 1).toString(16).padStart(16, '0');
  const start = nowNs() - 60n * SECOND;
  // The first half is one chain, and the rest are children of the root.
  const parentOf = (index) => (index === 0 ? undefined : index === 9999 ? 'f'.repeat(16) : id(index < 5000 ? index - 1 : 0));
  await server.send('traces', sample('traces', repeat(10_000, (index) => ({ traceId, spanId: id(index), parentSpanId: parentOf(index), kind: 1, name: `step ${index}`, time: start + BigInt(index) * MS }))));

  const page = await openPage(t, server, `/traces/${traceId}`);
  const rows = page.getByRole('treeitem');
  await expectText(page.getByRole('list', { name: 'About this trace' }), /^10 s .* 10,000 spans 1 service 1 orphan$/);
  await rows.first().click();
  await page.keyboard.press('End');
  await expectText(page.getByRole('treeitem', { selected: true }), 'step 9999 orphan shop 20 ms');
  assert.ok((await rows.count()) < 80);

  await button(page, 'Collapse all').click();
  await page.keyboard.press('k');
  await page.keyboard.press('Home');
  await eventually(async () => (await textsOf(rows)).slice(0, 3), ['step 0 shop 20 ms', 'step 1 +4,998 20 ms', 'step 5000 20 ms']);

  await page.getByRole('searchbox').fill('step 7777');
  await expectText(rows, ['step 0 shop 20 ms', 'step 7777 20 ms']);
});

test('every page fits a phone, and a finger zooms a chart', async (t) => {
  const { server, page } = await openShop(t, '/', { ...PHONE, colorScheme: 'dark' });
  const [{ trace_id: traceId }] = (await server.get('spans', { q: 'status:error' })).spans;
  const [{ id: issueId }] = (await server.get('issues')).issues;
  const assertFits = async () => {
    await settled(page);
    assert.equal(await page.locator('html').evaluate((root) => root.scrollWidth), PHONE.viewport.width, page.url());
    await expectText(page.getByRole('alert'), []);
  };

  const links = page.getByRole('navigation', { name: 'Pages', includeHidden: true }).locator('a');
  await assertFits();
  for (const link of await links.all()) {
    await button(page, 'Menu').tap();
    await link.tap();
    await assertFits();
  }
  for (const target of ['/endpoints/detail?service=payments&name=POST+/charge&split=host', `/traces/${traceId}`, `/issues/${issueId}`]) {
    await page.goto(target);
    await assertFits();
  }

  const chart = page.locator('.u-over');
  await chart.scrollIntoViewIfNeeded();
  const { x, y, width } = await chart.boundingBox();
  const screen = await page.context().newCDPSession(page);
  const touch = (type, ...shares) => screen.send('Input.dispatchTouchEvent', { type, touchPoints: shares.map((share) => ({ x: x + share * width, y: y + 30 })) });
  for (const step of [['touchStart', 0.5], ['touchMove', 0.75], ['touchMove', 1], ['touchEnd']]) await touch(...step);
  await eventually(() => Math.round((paramOf(page, 'to') - paramOf(page, 'from')) / 600), 3);
});
