// What is wrong now, and the rules that look for it.
import { useState } from 'preact/hooks';
import { Button, LinkButton } from '../../components/button';
import { Badge, Card } from '../../components/layout';
import { Empty, Notice, View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { formatCount, plural } from '../../lib/format';
import { href } from '../../lib/router';
import { may } from '../../api/session';
import { conditionOf } from './kinds';
import { AlertLine, AlertsFrame, channelName, Reason, useChannels, useLive } from './parts';
import { SilenceDialog } from './silences';
import type { ActiveAlert, ActiveReply, Channel, Rule } from './types';

function RuleState({ status }: Pick<Rule, 'status'>) {
  switch (status.state) {
    case 'disabled':
      return <Badge>Off</Badge>;
    case 'unevaluated':
      return <Badge>Not run yet</Badge>;
    case 'error':
      return <Badge tone="bad">Cannot run</Badge>;
    case 'firing':
      return <Badge tone="bad">{formatCount(status.firing)} firing</Badge>;
    case 'pending':
      return <Badge tone="warn">{formatCount(status.pending)} pending</Badge>;
    case 'no_data':
      return <Badge tone="warn">No data</Badge>;
    case 'ok':
      return <Badge tone="good">OK</Badge>;
  }
}

const ruleColumns = (channels?: Channel[]): Column<Rule>[] => [
  {
    title: 'Name',
    cell: (rule) => <span class="alerts-name truncate">{rule.name}</span>,
    sort: { key: 'name', value: (rule) => rule.name },
  },
  { title: 'State', cell: (rule) => <RuleState status={rule.status} /> },
  {
    title: 'Condition',
    grow: true,
    cell: (rule) => (
      <>
        {conditionOf(rule)} {rule.filter && <span class="mono muted">{rule.filter}</span>}
        <Reason text={rule.status.problem ?? rule.status.no_data} />
      </>
    ),
  },
  {
    title: 'Sends to',
    optional: true,
    cell: (rule) => (
      <span class="alerts-name truncate">
        {rule.channels.map((id) => channelName(channels, id)).join(', ') || 'All channels'}
      </span>
    ),
  },
  {
    title: 'Scope',
    optional: true,
    cell: (rule) => (
      <span class="muted">
        {[
          rule.project === '*' ? 'All projects' : (rule.project ?? 'The server'),
          rule.source === 'config' && 'config file',
        ]
          .filter(Boolean)
          .join(', ')}
      </span>
    ),
  },
];

function Problems({ active, hasChannels }: { active?: ActiveReply; hasChannels: boolean }) {
  return (
    <>
      {!hasChannels && (
        <Notice>
          Nobody hears of alerts yet. <a href={href('/alerts/channels')}>Add a channel</a>: the first one also turns on
          rules for new issues, errors, silent services and the disk.
        </Notice>
      )}
      {!!active?.undelivered && (
        <Notice tone="bad">
          <a href={href('/alerts/history', { show: 'undelivered' })}>{plural(active.undelivered, 'message')}</a> could
          not be delivered.
        </Notice>
      )}
      {active?.heartbeat?.error && <Notice tone="bad">The heartbeat fails: {active.heartbeat.error}</Notice>}
      {active?.unsaved && (
        <Notice tone="warn">Alerts are sent, but their state cannot be saved: {active.unsaved}</Notice>
      )}
    </>
  );
}

function ActiveAlerts({ reply, onSilence }: { reply: ActiveReply; onSilence: (alert: ActiveAlert) => void }) {
  return (
    <Card
      title="Now"
      hint={reply.total > reply.alerts.length && `${formatCount(reply.alerts.length)} of ${formatCount(reply.total)}`}
      flush
    >
      <ul class="alerts-list alerts-active">
        {reply.alerts.map((alert) => (
          <AlertLine key={alert.id} alert={alert}>
            {!alert.silenced && may('editor') && (
              <Button small icon="mute" onClick={() => onSilence(alert)}>
                Silence
              </Button>
            )}
          </AlertLine>
        ))}
      </ul>
    </Card>
  );
}

export function RulesPage() {
  const active = useLive('alerts');
  const rules = useLive('alerts/rules');
  const channels = useChannels().data?.channels;
  const [silencing, setSilencing] = useState<ActiveAlert>();
  const create = may('editor') && (
    <LinkButton variant="primary" icon="plus" href={href('/alerts/new')}>
      New rule
    </LinkButton>
  );
  return (
    <AlertsFrame actions={create}>
      {active.state === 'failed' && (
        <Notice tone="bad">What is firing could not be read: {active.error.message}</Notice>
      )}
      <Problems active={active.data} hasChannels={channels?.length !== 0} />
      {!!active.data?.total && <ActiveAlerts reply={active.data} onSilence={setSilencing} />}
      <Card title="Rules" flush>
        <View of={rules} empty={(reply) => reply.rules.length === 0 && <Empty icon="bell" title="No rules yet" />}>
          {(reply) => (
            <Table
              label="Rules"
              columns={ruleColumns(channels)}
              rows={reply.rules}
              rowKey={(rule) => rule.id}
              defaultSort="name"
              rowHref={(rule) => href(`/alerts/rules/${rule.id}`)}
            />
          )}
        </View>
      </Card>
      {silencing && (
        <SilenceDialog
          rules={rules.data?.rules ?? []}
          alert={silencing}
          onDone={active.reload}
          onClose={() => setSilencing(undefined)}
        />
      )}
    </AlertsFrame>
  );
}
