// No change is lost: not to another tab, a refresh, an ended login or an example.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ADMIN, PASSWORD, startWithAdmin } from '../lib/accounts.mjs';
import { eventually, expectText, openPage, paramOf } from '../lib/browser.mjs';
import { sample } from '../lib/samples.mjs';

const button = (page, name) => page.getByRole('button', { name, exact: true });
const field = (page, label) => page.getByLabel(label, { exact: true });
const panel = (title) => ({ metric: 'level', title });

async function logIn(page, email) {
  await field(page, 'Email').fill(email);
  await field(page, 'Password').fill(PASSWORD);
  await button(page, 'Log in').click();
}

async function choose(page, title, item) {
  await button(page.getByRole('region', { name: title, exact: true }), 'Panel menu').click();
  await button(page, item).click();
}

test('a panel is drawn though the API was given null for what it leaves out', async (t) => {
  const { server, admin } = await startWithAdmin(t);
  const { token } = await admin.ok('POST', 'ingest-tokens', { name: 'shop' });
  const time = BigInt(Date.now() - 60_000) * 1_000_000n;
  await server.send('metrics', sample('metrics', [{ time }]), { headers: { authorization: `Bearer ${token}` } });
  const nulls = { agg: null, by: null, q: null, display: null, width: null };
  const { id } = await admin.ok('POST', 'dashboards', { version: 1, name: 'Imported', panels: [{ ...panel('A'), ...nulls }] });
  const page = await openPage(t, server, `/dashboards/${id}`, { statuses: [401] });
  await logIn(page, ADMIN);
  await page.getByRole('region', { name: 'A', exact: true }).locator('canvas').waitFor();
});

test('a page that throws while it is drawn says so, and leaves the menu working', async (t) => {
  const { server } = await startWithAdmin(t);
  const page = await openPage(t, server, '/dashboards', { statuses: [401] });
  await page.route('**/api/v1/dashboards', (request) => request.fulfill({ json: { dashboards: null } }));
  await page.evaluate(() => globalThis.addEventListener('error', (event) => event.preventDefault()));
  await logIn(page, ADMIN);
  await expectText(page.locator('h1'), 'This page failed');
  await page.getByRole('link', { name: 'Logs', exact: true }).click();
  await expectText(page.locator('h1'), 'Logs');
});

test('changes that meet', async (t) => {
  const { server, admin } = await startWithAdmin(t);
  const { id } = await admin.ok('POST', 'dashboards', { version: 1, name: 'Night watch', panels: [panel('A'), panel('B')] });
  const route = `dashboards/${id}`;
  const page = await openPage(t, server, `/${route}`, { statuses: [401, 404, 412] });
  await logIn(page, ADMIN);
  const titles = page.locator('.dashboard h2');
  const alert = page.getByRole('alert');
  const save = () => button(page, 'Save').click();
  const elsewhere = async (change) => {
    const current = await admin.ok('GET', route);
    await admin.ok('PUT', route, { ...current, ...change(current) });
  };
  const startPanel = async (tab, title) => {
    await button(tab, 'Add a panel').click();
    await field(tab, 'Metric').fill('level');
    await field(tab, 'Title').fill(title);
  };

  await t.test('panels that two tabs add are both kept', async () => {
    await startPanel(page, 'D');
    const other = await page.context().newPage();
    await other.goto(`/${route}`);
    await startPanel(other, 'C');
    await button(other, 'Save').click();
    await expectText(other.locator('.dashboard h2'), ['A', 'B', 'C']);
    await other.close();
    await save();
    await expectText(titles, ['A', 'B', 'C', 'D']);
  });

  await t.test('a change finds its panel, also when a save gets in between reading and writing', async () => {
    let interrupts = true;
    await page.route(`**/api/v1/${route}`, async (held) => {
      if (held.request().method() === 'PUT' && interrupts) {
        interrupts = false;
        await elsewhere(({ panels }) => ({ panels: [panel('E'), ...panels] }));
      }
      await held.continue();
    });
    await choose(page, 'B', 'Remove');
    await button(page, 'Remove').click();
    await expectText(titles, ['E', 'A', 'C', 'D']);
    await page.unrouteAll();

    await elsewhere(({ panels }) => ({ panels: panels.slice(1) }));
    await choose(page, 'C', 'Move later');
    await expectText(titles, ['A', 'D', 'C']);
  });

  await t.test('two edits of one panel, or of the name, are not settled silently', async () => {
    await choose(page, 'A', 'Edit');
    await field(page, 'Title').fill('Mine');
    await elsewhere(({ panels }) => ({ panels: panels.with(0, panel('Theirs')) }));
    await save();
    await expectText(alert, /this panel was changed or removed elsewhere/);
    await save();
    await expectText(titles, ['Mine', 'Theirs', 'D', 'C']);

    await button(page, 'Dashboard menu').click();
    await button(page, 'Rename').click();
    await field(page, 'Name').fill('Day watch');
    await elsewhere(() => ({ name: 'Late watch' }));
    await save();
    await expectText(alert, /Name is now “Late watch”/);
    await save();
    await expectText(page.locator('h1'), 'Day watch');
  });

  await t.test('a form outlasts its login, but is not left to another user', async () => {
    await startPanel(page, 'Typed before lunch');
    await page.context().clearCookies();
    await save();
    await page.getByText('Your login has ended').waitFor();
    await page.keyboard.press('Escape');
    assert.equal(await field(page, 'Title').isVisible(), false);
    await field(page, 'Password').fill('a wrong one');
    await button(page, 'Log in').click();
    await page.getByText('The email address or the password is wrong').waitFor();
    await logIn(page, ADMIN);
    await expectText(alert, 'Your login had ended, so nothing was done; try again');
    await save();
    await expectText(titles.last(), 'Typed before lunch');

    await admin.addUser('colleague@example.com', 'admin');
    await startPanel(page, 'Private');
    await page.context().clearCookies();
    await save();
    await logIn(page, 'colleague@example.com');
    await button(page, 'colleague@example.com').waitFor();
    assert.equal(await page.locator('dialog').count(), 0);
  });

  await t.test('a stale form says what has changed, keeps what was typed, and saves when told again', async () => {
    const rule = await admin.ok('POST', 'alerts/rules', { kind: 'error_rate', name: 'Errors', above: 5 });
    const channel = await admin.ok('POST', 'alerts/channels', { type: 'slack', name: 'Hook', url: `${server.url}/nowhere` });
    const user = await admin.ok('POST', 'users', { email: 'new@example.com', role: 'editor', password: PASSWORD });
    const forms = [
      { path: `/alerts/rules/${rule.id}`, label: 'Name', text: 'Failures', theirs: ['PUT', `alerts/rules/${rule.id}`, { ...rule, above: 9, channels: [channel.id], send_resolved: false }], says: /Above is now “9”, Sends to is now “Hook”, Say when it is resolved is now off\./, list: 'alerts/rules', stored: /"Failures"/ },
      { path: '/alerts/channels', opener: 'Edit or test Hook', label: 'Name', text: 'Pager', theirs: ['PUT', `alerts/channels/${channel.id}`, { ...channel, name: 'Bell' }], says: /Name is now “Bell”/, list: 'alerts/channels', stored: /"Pager"/ },
      { path: '/settings/users', opener: 'Edit new@example.com', label: 'New password', text: 'a newer password', theirs: ['PATCH', `users/${user.id}`, { role: 'viewer' }], says: /Role is now “viewer”/, list: 'users', stored: /"editor"/ },
      { path: '/settings/projects', opener: 'Edit default', label: 'Keep logs for', text: 'off', theirs: ['PATCH', 'projects/default', { retention: { spans: '900d' } }], says: /Keep spans for is now “900d”/, list: 'projects', stored: /"logs":"off"/ },
    ];
    for (const { path, opener, label, text, theirs, says, list, stored } of forms) {
      const read = async () => JSON.stringify(await admin.ok('GET', list));
      await page.goto(path);
      if (opener) await button(page, opener).click();
      await field(page, label).fill(text);
      await admin.ok(...theirs);
      await save();
      await expectText(alert, says);
      assert.equal(await field(page, label).inputValue(), text);
      assert.doesNotMatch(await read(), stored);
      await save();
      await eventually(read, stored);
      await field(page, label).waitFor({ state: 'detached' });
    }
  });

  await t.test('the browser asks before a reload drops a form', async () => {
    await page.goto(`/${route}`);
    await startPanel(page, 'Not yet saved');
    const [question] = await Promise.all([page.waitForEvent('dialog'), page.evaluate(() => void setTimeout(() => globalThis.location.reload()))]);
    await question.dismiss();
    assert.equal(await field(page, 'Title').inputValue(), 'Not yet saved');
    await button(page, 'Cancel').click();
  });

  await t.test('a query that was never run outlasts examples and a reload', async () => {
    await page.goto('/sql');
    const query = field(page, 'Query');
    const runExample = async (index) => {
      const before = paramOf(page, 'sql');
      await button(page, 'Examples').click();
      await page.locator('.popover .menu-item').nth(index).click();
      await eventually(async () => paramOf(page, 'sql') !== before && (await query.inputValue()) === paramOf(page, 'sql'), true);
    };
    await query.fill('SELECT half_a_thought');
    await runExample(0);
    await page.goBack();
    await eventually(() => query.inputValue(), 'SELECT half_a_thought');
    await runExample(0);
    await runExample(1);
    await button(page, 'Back to my query').click();
    await eventually(() => query.inputValue(), 'SELECT half_a_thought');
    await page.reload();
    await eventually(() => query.inputValue(), 'SELECT half_a_thought');
  });
});
