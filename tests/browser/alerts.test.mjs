// From no channel to a message, through the pages alone.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Alerts } from '../lib/alerts.mjs';
import { expectRows, expectText, openPage } from '../lib/browser.mjs';
import { slackReceiver } from '../lib/receivers.mjs';

const LINE = 'card declined <img src=x onerror=alert(1)>';

test('a channel and a rule are made, previewed and tested, and the alert is read and silenced', async (t) => {
  const slack = await slackReceiver(t);
  const alerts = await Alerts.start(t);
  await alerts.log(LINE);
  const page = await openPage(t, alerts.server, '/alerts', { statuses: [400] });
  const button = (name) => page.getByRole('button', { name, exact: true });
  const link = (name) => page.getByRole('link', { name, exact: true });

  await link('Add a channel').click();
  await button('New channel').click();
  await page.getByLabel('Webhook address').fill(slack.channel.url);
  await button('Preview').click();
  await expectText(page.getByRole('group', { name: 'Message' }), /Pintail can reach this channel/);
  slack.answer = [410, {}, 'channel_is_archived'];
  await button('Send a test').click();
  await expectText(page.getByRole('alert'), /did not reach Slack: the receiver answered 410 channel_is_archived/);
  slack.answer = undefined;
  await button('Save').click();
  await expectRows(page, 'Channels', [{ Name: 'Slack', Type: 'Slack', Host: '127.0.0.1' }]);

  // The address is not given back, and need not be.
  await button('Edit or test Slack').click();
  assert.equal(await page.getByLabel('Webhook address').inputValue(), '');
  await button('Send a test').click();
  await slack.heard(/^\[Test\] Pintail/);
  await button('Close').click();

  await link('Rules').click();
  await link('New rule').click();
  await page.getByLabel('Name').fill('Declined');
  await page.getByLabel('Watches').selectOption('error_rate');
  await page.getByLabel('Grouping').selectOption('By keys');
  await page.getByLabel('Group by').fill('customer id');
  await expectText(page.getByRole('alert'), /^Group by: 'customer id' is not a key/);
  await page.getByLabel('Grouping').selectOption('service');
  await page.getByLabel('Watches').selectOption('log_count');
  await page.getByLabel('Window').fill('soon');
  await expectText(page.getByRole('alert'), /^Window: must be a duration/);
  await page.getByLabel('Window').fill('1h');
  await page.getByLabel('Grouping').selectOption('service');
  await page.getByRole('combobox', { name: 'Filter' }).fill('declined');
  await page.keyboard.press('Enter');
  await expectRows(page, 'Groups', [{ Group: 'shop', Now: '1', State: 'Bad' }]);
  await expectText(page.getByRole('group', { name: 'Message' }).locator('pre'), `shop: 1 matching log in 1h. [error] shop: ${LINE}`);
  await button('Send a test').click();
  await slack.heard(/^\[Test\] Declined: shop$/);

  slack.answer = [400, {}, ''];
  await button('Save').click();
  await alerts.noticed(({ title, deliveries }) => title.includes('Declined') && deliveries[0].state === 'failed');
  slack.answer = undefined;
  await link('History').click();
  const entry = page.getByRole('listitem').filter({ hasText: 'Declined: shop' });
  await expectText(entry, /Slack: failed.*the receiver answered 400/);
  await entry.getByRole('button', { name: 'Try again' }).click();
  const message = await slack.heard(/^\[Firing\] Declined: shop$/);

  assert.equal(new URL(message.link).searchParams.get('q'), '(declined) service:"shop"');
  await page.goto(message.link);
  await page.getByText(LINE).waitFor();

  await page.goto('/alerts');
  await page.getByRole('listitem').filter({ hasText: 'Declined' }).getByRole('button', { name: 'Silence' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Silence' }).click();
  await expectText(page.getByRole('listitem').filter({ hasText: 'Declined' }), /Silenced$/);
  await link('Silences').click();
  await expectRows(page, 'Silences', [{ State: 'Active', Covers: 'Declined service: shop' }]);
});
