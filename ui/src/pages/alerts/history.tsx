// Every message, and what became of it.
import { useState } from 'preact/hooks';
import { send } from '../../api/client';
import { useAction } from '../../api/hooks';
import { usePages } from '../../api/lists';
import { Button } from '../../components/button';
import { Segmented } from '../../components/form';
import { Badge, Card } from '../../components/layout';
import { Confirm } from '../../components/overlay';
import { ErrorNotice, More, View } from '../../components/states';
import { Time } from '../../components/text';
import { formatCount, plural } from '../../lib/format';
import { useInterval } from '../../lib/hooks';
import { choiceParam, setParams } from '../../lib/router';
import { may } from '../../api/session';
import { AlertsFrame, channelName, DeliveryBadge, useChannels } from './parts';
import type { AlertNotice, Channel, Delivery } from './types';

const PAGE_SIZE = 50;
const LIVE_MS = 3000;
const SHOWN_AT_FIRST = 3;

/** A message's link has the server's idea of its address, which need not be the one that the user reaches it by. */
const onThisHost = (link: string) => link.replace(/^\w+:\/\/[^/]+/, '');

const Items = ({ alerts }: { alerts: AlertNotice['alerts'] }) =>
  alerts.map(({ id, summary, evidence, link }) => (
    <div key={id} class="alerts-words">
      <a href={onThisHost(link)}>{summary}</a>
      {evidence && <pre class="alerts-evidence">{evidence}</pre>}
    </div>
  ));

/** Why a delivery has not arrived. */
function Cause({ delivery: { state, attempts, error }, name }: { delivery: Delivery; name: string }) {
  const isCancelled = state === 'cancelled';
  return (
    <span class={isCancelled ? 'muted' : 'bad'}>
      {name}
      {!isCancelled && attempts > 0 && `, after ${plural(attempts, 'attempt')}`}: {error}
    </span>
  );
}

function Entry({ notice, channels, onRetried }: { notice: AlertNotice; channels?: Channel[]; onRetried: () => void }) {
  const retry = useAction(() => send('POST', `alerts/history/${notice.id}/retry`).then(onRetried));
  const troubled = notice.deliveries.filter(({ error }) => error);
  const unlisted = notice.count - notice.alerts.length;
  return (
    <li class="stack">
      <div class="row">
        <Badge tone={notice.status === 'firing' ? 'bad' : 'good'}>
          {notice.status === 'firing' ? 'Firing' : 'Resolved'}
        </Badge>
        <strong class="alerts-words">{notice.title.replace(/^\[\w+\] /, '')}</strong>
        <span class="muted">
          <Time time={notice.time} />
        </span>
      </div>
      <Items alerts={notice.alerts.slice(0, SHOWN_AT_FIRST)} />
      {notice.count > SHOWN_AT_FIRST && (
        <details>
          <summary class="muted">{formatCount(notice.count - SHOWN_AT_FIRST)} more</summary>
          <Items alerts={notice.alerts.slice(SHOWN_AT_FIRST)} />
          {unlisted > 0 && <span class="muted">And {formatCount(unlisted)} that are not listed.</span>}
        </details>
      )}
      <div class="row">
        {notice.deliveries.length === 0 && <Badge>{notice.silenced ? 'Silenced' : 'There was no channel'}</Badge>}
        {notice.deliveries.map((delivery) => (
          <DeliveryBadge key={delivery.channel} delivery={delivery} name={channelName(channels, delivery.channel)} />
        ))}
        {troubled.some(({ state }) => state !== 'cancelled') && may('editor') && (
          <Button small icon="refresh" pending={retry.pending} onClick={() => retry.run()}>
            Try again
          </Button>
        )}
      </div>
      {troubled.map((delivery) => (
        <Cause key={delivery.channel} delivery={delivery} name={channelName(channels, delivery.channel)} />
      ))}
      <ErrorNotice error={retry.error} />
    </li>
  );
}

export function HistoryPage() {
  const show = choiceParam('show', ['all', 'undelivered']);
  const notices = usePages('alerts/history', 'notices', {
    limit: PAGE_SIZE,
    undelivered: show === 'undelivered',
  });
  const channels = useChannels().data?.channels;
  useInterval(LIVE_MS, notices.poll);
  const [dismissing, setDismissing] = useState(false);
  const hasFailed = notices.data?.some(({ deliveries }) => deliveries.some(({ state }) => state === 'failed'));
  const dismiss = hasFailed && may('editor') && <Button onClick={() => setDismissing(true)}>Dismiss failures</Button>;
  const choice = (
    <Segmented
      label="Show"
      value={show}
      options={[
        ['all', 'All'],
        ['undelivered', 'Undelivered'],
      ]}
      onChange={(next) => setParams({ show: next === 'all' ? null : next })}
    />
  );
  return (
    <AlertsFrame actions={dismiss}>
      <Card title="History" actions={choice} flush>
        <View
          of={notices}
          empty={(list) =>
            list.length === 0 && (show === 'all' ? 'Nothing has fired yet' : 'No message is left undelivered')
          }
        >
          {(list) => (
            <ul class="alerts-list">
              {list.map((notice) => (
                <Entry key={notice.id} notice={notice} channels={channels} onRetried={notices.reload} />
              ))}
            </ul>
          )}
        </View>
        <More of={notices} />
      </Card>
      {dismissing && (
        <Confirm
          title="Dismiss the failures"
          verb="Dismiss"
          action={() => send('POST', 'alerts/history/dismiss').then(notices.reload)}
          onClose={() => setDismissing(false)}
        >
          The messages that have failed stay in the history, but cannot be tried again. Those that are still being tried
          go on.
        </Confirm>
      )}
    </AlertsFrame>
  );
}
