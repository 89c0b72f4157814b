// What the pages on alerts share.
import './alerts.css';
import type { ComponentChildren } from 'preact';
import { type Remote, useApi } from '../../api/hooks';
import type { ReplyOf, Route } from '../../api/routes';
import { Badge, Page, Tabs } from '../../components/layout';
import { Notice, sentence } from '../../components/states';
import { Age } from '../../components/text';
import { useInterval } from '../../lib/hooks';
import { BASE, currentPath, href } from '../../lib/router';
import type { ActiveAlert, Channel, Delivery, Labels, Message, TestReply } from './types';

const LIVE_MS = 5000;
const TABS = [
  ['Rules', '/alerts'],
  ['History', '/alerts/history'],
  ['Silences', '/alerts/silences'],
  ['Channels', '/alerts/channels'],
] as const;

export function AlertsFrame({ actions, children }: { actions?: ComponentChildren; children: ComponentChildren }) {
  return (
    <Page title="Alerts" actions={actions}>
      <Tabs tabs={TABS.map(([title, path]) => ({ title, href: href(path), current: currentPath() === path }))} />
      {children}
    </Page>
  );
}

/** Asks again every few seconds, since these change by themselves. */
export function useLive<R extends Route>(route: R): Remote<ReplyOf<R>> {
  const remote = useApi(route);
  useInterval(LIVE_MS, remote.poll);
  return remote;
}

export const useChannels = () => useApi('alerts/channels');

export const channelName = (channels: readonly Channel[] | undefined, id?: string) =>
  channels?.find((channel) => channel.id === id || channel.name === id)?.name ?? 'A removed channel';

export const LabelList = ({ labels }: { labels: Labels }) =>
  Object.entries(labels).map(([key, value]) => (
    <Badge key={key}>
      {key}: {value}
    </Badge>
  ));

/** Under a cell's text: why its row is in the state that it is in. */
export const Reason = ({ text }: { text?: string }) =>
  text ? <div class="alerts-reason">{sentence(text)}</div> : null;

/** An item of an `alerts-list`, with any buttons at its end. */
export const AlertLine = ({ alert, children }: { alert: ActiveAlert; children?: ComponentChildren }) => (
  <li class="alerts-line">
    <Badge tone={alert.state === 'firing' ? 'bad' : 'warn'}>{alert.state === 'firing' ? 'Firing' : 'Pending'}</Badge>
    <div class="alerts-words">
      <a href={BASE + alert.link}>{alert.summary}</a>
      <div class="muted">
        {alert.rule_name}, began <Age time={alert.since} />
      </div>
    </div>
    {alert.silenced && <Badge>Silenced</Badge>}
    {children}
  </li>
);

/** A message as a person gets it. */
export const MessageView = ({ message }: { message: Message }) => (
  <div class="alerts-message" role="group" aria-label="Message">
    <strong>{message.title}</strong>
    <pre>{message.text}</pre>
    <span class="muted truncate">{message.link}</span>
  </div>
);

const DELIVERY_LOOKS = {
  pending: ['warn', 'waiting'],
  retrying: ['warn', 'retrying'],
  delivered: ['good', 'sent'],
  failed: ['bad', 'failed'],
  cancelled: [undefined, 'cancelled'],
} as const;

export function DeliveryBadge({ delivery, name }: { delivery: Delivery; name: string }) {
  const [tone, word] = DELIVERY_LOOKS[delivery.state === 'pending' && delivery.error ? 'retrying' : delivery.state];
  return (
    <Badge tone={tone} title={delivery.error}>
      {name}: {word}
    </Badge>
  );
}

export function TestOutcome({ reply, nameOf }: { reply: TestReply; nameOf: (id?: string) => string }) {
  return reply.deliveries.map(({ channel, error }) => (
    <Notice key={channel} tone={error ? 'bad' : 'good'}>
      {error ? `The test did not reach ${nameOf(channel)}: ${error}` : `The test was sent to ${nameOf(channel)}.`}
    </Notice>
  ));
}
