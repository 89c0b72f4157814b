// Where alerts go.
import { useState } from 'preact/hooks';
import { send } from '../../api/client';
import { Button } from '../../components/button';
import { Badge, Card } from '../../components/layout';
import { Confirm } from '../../components/overlay';
import { Empty, View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { Age } from '../../components/text';
import { formatCount } from '../../lib/format';
import { may } from '../../api/session';
import { ChannelDialog, TYPES } from './channel_dialog';
import { AlertsFrame, useLive } from './parts';
import type { Channel } from './types';

function LastDelivery({ status }: { status: Channel['status'] }) {
  if (!status?.last?.tried) return <span class="muted">None yet</span>;
  const { error, tried } = status.last;
  return (
    <span title={error}>
      <Badge tone={error ? 'bad' : 'good'}>{error ? 'Failed' : 'Sent'}</Badge> <Age time={tried} />
      {status.pending > 0 && `, ${formatCount(status.pending)} waiting`}
      {error && <span class="bad">: {error}</span>}
    </span>
  );
}

export function ChannelsPage() {
  const channels = useLive('alerts/channels');
  const [editing, setEditing] = useState<{ channel?: Channel }>();
  const [deleting, setDeleting] = useState<Channel>();
  const forAdmins: Column<Channel>[] = [
    { title: 'Host', optional: true, cell: ({ host }) => <span class="mono muted">{host}</span> },
    { title: 'Last delivery', grow: true, cell: ({ status }) => <LastDelivery status={status} /> },
    {
      title: '',
      cell: (channel) => (
        <>
          <Button
            variant="quiet"
            small
            icon="edit"
            label={`Edit or test ${channel.name}`}
            onClick={() => setEditing({ channel })}
          />
          {channel.source === 'api' && (
            <Button
              variant="quiet"
              small
              icon="trash"
              label={`Delete ${channel.name}`}
              onClick={() => setDeleting(channel)}
            />
          )}
        </>
      ),
    },
  ];
  const columns: Column<Channel>[] = [
    {
      title: 'Name',
      cell: ({ name }) => <span class="alerts-name truncate">{name}</span>,
      sort: { key: 'name', value: ({ name }) => name },
    },
    { title: 'Type', grow: !may('admin'), cell: ({ type }) => TYPES[type].title },
    ...(may('admin') ? forAdmins : []),
  ];
  const advice = may('admin')
    ? 'Add Slack, Discord, ntfy, email or a webhook. The first also turns on four rules that suit most teams.'
    : 'An admin can add one.';
  return (
    <AlertsFrame
      actions={
        may('admin') && (
          <Button variant="primary" icon="plus" onClick={() => setEditing({})}>
            New channel
          </Button>
        )
      }
    >
      <Card flush>
        <View
          of={channels}
          empty={(reply) =>
            reply.channels.length === 0 && (
              <Empty icon="bell" title="No channels yet">
                <p class="muted">{advice}</p>
              </Empty>
            )
          }
        >
          {(reply) => (
            <Table
              label="Channels"
              columns={columns}
              rows={reply.channels}
              rowKey={({ id }) => id}
              defaultSort="name"
            />
          )}
        </View>
      </Card>
      {editing && (
        <ChannelDialog channel={editing.channel} onDone={channels.reload} onClose={() => setEditing(undefined)} />
      )}
      {deleting && (
        <Confirm
          title="Delete the channel"
          verb="Delete"
          action={() => send('DELETE', `alerts/channels/${deleting.id}`).then(channels.reload)}
          onClose={() => setDeleting(undefined)}
        >
          {deleting.name} will get no more alerts, not even those that are waiting for it.
        </Confirm>
      )}
    </AlertsFrame>
  );
}
