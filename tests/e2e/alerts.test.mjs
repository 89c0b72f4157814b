// Rules, silences, the config file and the heartbeat. What each kind of rule makes of time is in unit/alerts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { startWithAdmin } from '../lib/accounts.mjs';
import { Alerts, QUICK_ALERTS } from '../lib/alerts.mjs';
import { exportRequest, keyValues, MINUTE, nowNs } from '../lib/otlp.mjs';
import { tempDir, until } from '../lib/process.mjs';
import { httpReceiver, webhookReceiver } from '../lib/receivers.mjs';
import { repeat, sample } from '../lib/samples.mjs';
import { EMBEDDED, only } from '../lib/server.mjs';
import { flipBit, noMounts, pintail, segmentFiles, smallDisk } from '../lib/storage.mjs';

const ERRORS = { name: 'Errors', kind: 'log_count', filter: 'severity:>=error', by: 'service', above: 0, window: '1h' };
/** It stands in for the default one, which would fire on a developer's disk that is nearly full. */
const DISK = { name: 'Disk', kind: 'disk', above: 99.99 };

function throwing(type, stack) {
  const time = nowNs();
  const attributes = keyValues({ 'exception.type': type, 'exception.message': 'no such cart', 'exception.stacktrace': stack });
  return sample('traces', [{ time, events: [{ name: 'exception', timeUnixNano: time, attributes }] }]);
}

test('the first channel turns on the default rules, once, and they tell of new and returned issues', async (t) => {
  const hook = await webhookReceiver(t);
  const alerts = await Alerts.start(t);
  const { server } = alerts;
  const names = async () => (await alerts.call('GET', '/rules')).rules.map(({ name }) => name).sort();
  const stack = ['Traceback (most recent call last):', ...repeat(20, (n) => `  File "/app/f${n}.py", line 1, in f${n}`), 'KeyError: no such cart'].join('\n');
  await server.send('traces', throwing('OldError', ''));
  await server.seal();
  assert.deepEqual(await names(), []);
  assert.ok(!fs.existsSync(`${server.flags.data}/alerts`), 'with no rules, nothing is written');

  await alerts.addChannel(hook);
  assert.deepEqual(await names(), ['Disk', 'Error rate', 'New issues', 'Silent service']);
  await alerts.call('DELETE', '/rules/default-disk');
  await server.send('traces', throwing('OldError', ''));
  await server.send('traces', throwing('KeyError', stack));
  const { alerts: [found], link, text } = await hook.heard(/^\[Firing\] New issues: KeyError in shop$/);
  assert.match(text, /^New: KeyError in shop: no such cart\nFile "\/app\/f13.py".*f19\nKeyError: no such cart$/s);
  assert.equal(new URL(link).pathname, `/issues/${found.labels.issue}`);

  const mark = (state) => server.request(`/api/v1/issues/${found.labels.issue}/state`, { method: 'PUT', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ state }) });
  const recur = async () => {
    await alerts.judged('default-new-issues');
    await server.send('traces', throwing('KeyError', stack));
    await alerts.judged('default-new-issues');
  };
  await mark('ignored');
  await recur();
  await mark('resolved');
  await recur();
  await server.killAndRestart();
  await recur();
  const { notices } = await alerts.call('GET', '/history?rule=default-new-issues');
  assert.deepEqual(notices.map((notice) => notice.alerts.map(({ summary }) => summary.split(':')[0])), [['Returned'], ['New']]);

  await alerts.addChannel(hook, 'second');
  assert.deepEqual(await names(), ['Error rate', 'New issues', 'Silent service']);
});

test('a silenced alert is recorded, and sent if it outlasts the silence', async (t) => {
  const hook = await webhookReceiver(t);
  const alerts = await Alerts.start(t);
  await alerts.addChannel(hook);
  const rule = await alerts.addRule(ERRORS);
  await alerts.refused('POST', '/silences', { until: 'now-1h' }, 400, /^until: must be a time after/);
  await alerts.refused('POST', '/silences', { until: 'now+1h', rule: 'Errors' }, 400, /^rule: is no rule's id/);
  await alerts.call('POST', '/silences', { from: 'now+1h', until: 'now+2h' });
  const silence = await alerts.call('POST', '/silences', { rule: rule.id, labels: { service: 'cart' }, until: 'now+1h', comment: 'deploy' });

  await alerts.log('x', { service: 'cart' });
  assert.deepEqual((await alerts.noticed(({ title }) => title.endsWith('cart'))).deliveries, []);
  await alerts.server.killAndRestart();
  await alerts.log('x', { service: 'shop' });
  await hook.heard(/Errors: shop$/);
  const { alerts: active } = await alerts.call('GET', '');
  assert.deepEqual(active.filter((each) => each.rule === rule.id).map(({ labels, silenced }) => [labels.service, silenced]), [['cart', true], ['shop', false]]);
  assert.ok(!hook.messages.some(({ title }) => title.includes('cart')));

  await alerts.call('DELETE', `/silences/${silence.id}`);
  const firing = await hook.heard(/^\[Firing\] Errors: cart$/);
  await alerts.call('PUT', `/rules/${rule.id}`, { ...(await alerts.call('GET', `/rules/${rule.id}`)), above: 5 });
  const resolved = await hook.heard(/^\[Resolved\] Errors: (cart|shop) and 1 more$/);
  assert.ok(resolved.alerts.some(({ id }) => id === firing.alerts[0].id));

  const first = await alerts.call('GET', `/history?rule=${rule.id}&limit=3`);
  const second = await alerts.call('GET', `/history?rule=${rule.id}&limit=3&cursor=${first.next_cursor}`);
  assert.deepEqual([first.notices.length, second.notices.map(({ silenced }) => silenced), second.next_cursor], [3, [true], null]);
});

test('a rule is checked and previewed, and rows that come late are judged', async (t) => {
  const alerts = await Alerts.start(t);
  const mistakes = [
    [{ kind: 'cpu' }, /^kind: must be one of new_issue, /],
    [{ kind: 'p95' }, /^above: is needed, and is a number of milliseconds$/],
    [{ kind: 'p95', above: '2s' }, /^above: must be a number/],
    [{ kind: 'apdex', below: 80 }, /^below: must be a score/],
    [{ kind: 'error_rate', abvoe: 5 }, /^abvoe: is not a field here; there are kind, name, /],
    [{ kind: 'error_rate', window: 300 }, /^window: must be a duration with a unit/],
    [{ kind: 'error_rate', by: 'a b' }, /^by: 'a b' is not a key/],
    [{ kind: 'log_count', above: 1, by: 'host' }, /^by: must be service/],
    [{ kind: 'error_rate', filter: 'duration:>soon' }, /^filter: /],
    [{ kind: 'error_rate', channels: ['pager'] }, /^channels: number 1 is no channel/],
    [{ kind: 'error_rate', project: 'other' }, /^project: must be \*/],
    [{ kind: 'task_overdue' }, /^window: must be from 1s to 35d$/],
    [{ kind: 'metric', above: 1 }, /^metric: say which/],
    [{ kind: 'metric', metric: 'm', above: 1, below: 2 }, /^below: is more than above/],
    [{ kind: 'disk', name: ' ' }, /^name: is needed$/],
  ];
  for (const [rule, message] of mistakes) await alerts.refused('POST', '/rules', { name: 'x', ...rule }, 400, message);
  await alerts.refused('PUT', '/rules/none', ERRORS, 404, /no such rule/);

  const failures = (ago, count) => sample('traces', repeat(4, (n) => ({ time: nowNs() - ago, status: { code: n < count ? 2 : 0 }, attributes: { customer: n ? 'bob' : 'ann' } })));
  await alerts.server.send('traces', failures(0n, 1));
  await alerts.server.send('traces', failures(12n * MINUTE, 2));
  const sentAt = nowNs();
  const readings = [[7n, 100], [4n, 520], [1n, 940]].map(([ago, asDouble]) => ({ startTimeUnixNano: 1n, timeUnixNano: sentAt - ago * MINUTE, asDouble }));
  await alerts.server.send('metrics', exportRequest('metrics', 'shop', [{ name: 'sold', sum: { aggregationTemporality: 2, isMonotonic: true, dataPoints: readings } }]));
  await alerts.server.seal();
  const rate = await alerts.call('POST', '/rules/preview', { name: 'x', kind: 'metric', metric: 'sold', agg: 'rate', above: 1.5 });
  // It rises by 420 in every three minutes, and its points cover only a part of the window.
  assert.equal(rate.message.text, 'rate of sold was 2.33/s over 5m (above 1.5/s).');
  const preview = await alerts.call('POST', '/rules/preview', { name: 'Rate', kind: 'error_rate', above: 20, for: '1h' });
  assert.deepEqual(preview.groups, [{ labels: { service: 'shop' }, value: 25, bad: true, bad_windows: 2 }]);
  assert.deepEqual(preview.series[0].points.map(([, value]) => value), [50, 25]);
  assert.match(preview.message.text, /^shop: 25% of 4 requests failed in 5m \(above 20%\)\.\nwork failed after 20ms\nTrace [0-9a-f]{32}$/);
  const ofCustomers = await alerts.call('POST', '/rules/preview', { name: 'x', kind: 'error_rate', by: 'name,customer' });
  assert.deepEqual(ofCustomers.groups.map(({ labels, value }) => [labels, value]), [[{ name: 'work', customer: 'ann' }, 100], [{ name: 'work', customer: 'bob' }, 0]]);
  assert.match(ofCustomers.message.text, /^work customer=ann: 100% of 1 request failed.*\nwork failed after 20ms/);
  const [sparse] = (await alerts.call('POST', '/rules/preview', { name: 'x', kind: 'error_rate', min_count: 5 })).groups;
  assert.deepEqual([sparse.bad, sparse.too_few], [false, true]);
  const others = [{ kind: 'new_issue' }, { kind: 'traffic_drop' }, { kind: 'task_failed' }, { kind: 'no_data' }, { kind: 'refusals' }, { kind: 'metric', metric: 'level', below: 1 }];
  for (const rule of others) assert.equal((await alerts.call('POST', '/rules/preview', { name: 'x', ...rule })).firing, 0, rule.kind);
  assert.deepEqual((await alerts.call('GET', '/history')).notices, []);

  const rule = await alerts.addRule({ name: 'Rate', kind: 'error_rate', above: 60 });
  await alerts.judged(rule.id);
  await alerts.server.send('traces', failures(90n * MINUTE, 4));
  assert.match((await alerts.noticed(({ status }) => status === 'firing')).alerts[0].summary, /100% of 4 requests.*That was at/);
});

test('a disk without room is announced though nothing can be saved, and stops the heartbeat', EMBEDDED, async (t) => {
  const [hook, heart] = await Promise.all([webhookReceiver(t), httpReceiver(t, ({ method }) => assert.equal(method, 'GET'))]);
  const alerts = await Alerts.start(t, { 'heartbeat-url': `${heart.origin}/ping`, 'disk-min-free': '0' });
  await until('pings, with no rules', () => heart.requests.length >= 2);
  await alerts.addRule(DISK);
  await alerts.addChannel(hook);
  await alerts.addRule({ name: 'Refusals', kind: 'refusals' });
  await alerts.server.stop();

  // A folder in the place of the journal's draft fails every write, as a full disk does.
  const draft = `${alerts.server.flags.data}/alerts/journal.jsonl.new`;
  fs.mkdirSync(draft, { recursive: true });
  await alerts.server.start({ 'disk-min-free': '1000TB' });
  const pings = heart.requests.length;
  const notice = await hook.heard(/^\[Firing\] Disk$/);
  await until('the disk to be full', () => hook.messages.some(({ text }) => /100% full.*Telemetry is being refused/s.test(text)));
  assert.equal((await alerts.server.post('logs', sample('logs'))).status, 503);
  await hook.heard(/^\[Firing\] Refusals: storage$/);
  assert.match((await alerts.call('GET', '')).unsaved, /journal/);
  assert.equal(heart.requests.length, pings);

  fs.rmdirSync(draft);
  await until('the journal to catch up', async () => !(await alerts.call('GET', '')).unsaved);
  await alerts.server.killAndRestart({ 'disk-min-free': '0' });
  await alerts.noticed(({ id }) => id === notice.id);
  await hook.heard(/^\[Resolved\] Disk$/);
  await until('the heartbeat to resume', () => heart.requests.length > pings);
});

test('the default rule tells of a file system that is really full', { skip: noMounts }, async (t) => {
  const [hook, disk] = await Promise.all([webhookReceiver(t), smallDisk(t, '8m')]);
  const flags = { data: path.join(disk.dir, 'data'), 'disk-limit': 'off', 'disk-min-free': 0 };
  const alerts = await Alerts.start(t, flags, { through: disk.enter });
  const { server } = alerts;
  await alerts.addChannel(hook);
  await alerts.judged('default-disk');
  assert.deepEqual(hook.messages, []);

  // Filled between two runs, so that the rule never sees it with room left.
  await server.stop();
  const ballast = path.join(disk.seen, 'ballast');
  assert.throws(() => fs.writeFileSync(ballast, Buffer.alloc(8 << 20)), /ENOSPC/);
  await server.start();
  assert.match((await hook.heard(/^\[Firing\] Disk$/)).text, /100% full/);
  assert.match((await alerts.call('GET', '')).unsaved, /No space left/);
  fs.rmSync(ballast);
  await hook.heard(/^\[Resolved\] Disk$/);
});

test('the disk rule tells of data that damage has cost, until that is accepted', only('duckdb'), async (t) => {
  const hook = await webhookReceiver(t);
  const alerts = await Alerts.start(t, { 'disk-min-free': 0 });
  const { server } = alerts;
  await alerts.addRule(DISK);
  await alerts.addChannel(hook);
  await alerts.log('x');
  await server.stop();
  flipBit(segmentFiles(server).find((file) => file.endsWith('.logs.parquet')), 0.02);
  for (const [flags, title] of [[[], /^\[Firing\] Disk: damage$/], [['--accept-losses'], /^\[Resolved\] Disk: damage$/]]) {
    await pintail('check', '--data', server.flags.data, ...flags);
    await server.start();
    await hook.heard(title);
    await server.stop();
  }
});

test('rules and channels can live in the config file', async (t) => {
  const hook = await webhookReceiver(t);
  const config = path.join(tempDir(t), 'pintail.conf');
  const channel = Object.entries(hook.channel).map(([name, value]) => `channel.ops.${name} = ${value}`);
  const rule = ['kind = log_count', 'name = Payments fail', `filter = '"card declined" -service:test'`, 'above = 1', 'channels = ops', 'send-resolved = no'];
  const lines = [...channel, ...rule.map((line) => `rule.payments.${line}`)];
  fs.writeFileSync(config, lines.join('\r\n'));
  const alerts = await Alerts.start(t, { config });
  await alerts.log('card declined');
  await alerts.log('card declined again');
  assert.match((await hook.heard(/^\[Firing\] Payments fail$/)).text, /^2 matching logs in 5m \(above 1\)/);
  assert.equal((await alerts.call('GET', '/rules')).rules.length, 5);
  await alerts.refused('DELETE', '/rules/payments', undefined, 409, /config file/);
  await alerts.refused('PUT', '/channels/ops', { type: 'slack' }, 409, /config file/);

  const mistakes = [
    ['rule.payments.window = soon', /pintail.conf:10: rule.payments: window: must be a duration/],
    ['rule.payments.above = 2', /pintail.conf:10: rule.payments.above is already set on line 7/],
    ['rule.other.above = 2', /pintail.conf:10: rule.other: kind: must be one of/],
    ['rule.payments = 2', /pintail.conf:10: expected rule.NAME.FIELD/],
    ['channel.chat.type = slack\nchannel.chat.url = 127.0.0.1/hush', /pintail.conf:11: channel.chat: url: must be an address/],
    ['channel.chat.url: http://127.0.0.1/hush', /pintail.conf:10: expected 'name = value'/],
    ['channel.chat.url http://127.0.0.1/hush?a=b', /pintail.conf:10: expected channel.NAME.FIELD/],
    ['heartbeat-url = 127.0.0.1/hush', /--heartbeat-url: must be an address/],
  ];
  for (const [line, message] of mistakes) {
    fs.writeFileSync(config, [...lines, line].join('\n'));
    const { code, stderr } = await pintail('serve', '--config', config, '--data', alerts.server.flags.data);
    assert.deepEqual([code, stderr.includes('hush')], [2, false], stderr);
    assert.match(stderr, message);
  }
});

test('a project sees and changes only its own alerts, and they go with it', async (t) => {
  const hook = await webhookReceiver(t);
  const { server, admin: root } = await startWithAdmin(t, { ...QUICK_ALERTS, projects: 'shop' }, { no_proxy: '*' });
  await root.ok('POST', 'projects', { name: 'bank' });
  const [admin, editor] = [root, await root.addUser('editor@example.com', 'editor', ['shop'])].map(({ headers }) => new Alerts(server, headers));
  await admin.addChannel(hook);
  const everywhere = await admin.addRule({ ...ERRORS, project: '*' });
  const hidden = await admin.call('POST', '/rules?project=bank', { ...ERRORS, name: 'Bank' });
  await (await root.ingestToken('bank')).export('logs', sample('logs', [{ time: nowNs(), severityNumber: 17 }], 'vault'));
  const { id, link } = await hook.heard(/^\[Firing\] Errors \(bank\): vault$/);
  assert.equal(new URL(link).searchParams.get('project'), 'bank');

  const inShop = (route) => `${route}?project=shop`;
  assert.deepEqual((await editor.call('GET', inShop('/rules'))).rules.map(({ name }) => name).sort(), ['Error rate', 'Errors', 'New issues', 'Silent service']);
  assert.deepEqual([(await editor.call('GET', inShop(''))).alerts, (await editor.call('GET', inShop('/history'))).notices], [[], []]);
  assert.deepEqual(Object.keys((await editor.call('GET', '/channels')).channels[0]), ['id', 'type', 'name', 'source']);
  assert.equal((await editor.call('POST', inShop('/rules/preview'), { ...ERRORS, project: '*' })).firing, 0);
  const refusals = [
    ['GET', `/rules/${hidden.id}`, undefined, 404],
    ['PUT', `/rules/${hidden.id}`, ERRORS, 404],
    ['POST', `/history/${id}/retry`, undefined, 404],
    ['POST', '/rules/preview', { ...ERRORS, project: 'bank' }, 400],
    ['POST', '/silences', { until: 'now+1h', project: 'bank' }, 400],
    ['PUT', `/rules/${everywhere.id}`, ERRORS, 403],
    ['POST', '/rules', { ...ERRORS, project: '*' }, 403],
    ['POST', '/rules/preview', { name: 'x', kind: 'disk' }, 403],
    ['POST', '/silences', { until: 'now+1h', project: '*' }, 403],
  ];
  for (const [method, route, body, status] of refusals) await editor.refused(method, inShop(route), body, status, /./);
  assert.equal((await editor.call('POST', inShop('/silences'), { until: 'now+1h', author: 'x' })).author, 'editor@example.com');

  await root.ok('DELETE', 'projects/bank');
  await root.ok('POST', 'projects', { name: 'bank' });
  await admin.refused('GET', `/rules/${hidden.id}?project=bank`, undefined, 404, /no such rule/);
  assert.ok(!(await admin.call('GET', '/history?project=bank')).notices.some(({ project }) => project));
});
