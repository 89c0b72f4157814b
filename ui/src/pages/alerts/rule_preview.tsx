// What a rule would find, kept up to date while it is edited.
import { send } from '../../api/client';
import { useLoad } from '../../api/hooks';
import type { Metric } from '../../api/types';
import { Chart } from '../../components/chart';
import { Badge, Card } from '../../components/layout';
import { Notice, View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { complaintOf } from '../../lib/complaint';
import { formatCount, plural } from '../../lib/format';
import { useDebounced } from '../../lib/hooks';
import { now } from '../../lib/range';
import { SECOND } from '../../lib/time';
import { bodyOf, type Draft, formatOf, groupName } from './kinds';
import { MessageView } from './parts';
import type { PreviewReply } from './types';

const TYPING_PAUSE_MS = 400;

function columnsOf(reply: PreviewReply, format: (value: number) => string): Column<PreviewReply['groups'][number]>[] {
  return [
    { title: 'Group', grow: true, cell: (group) => groupName(group.labels) },
    { title: 'Now', numeric: true, cell: ({ value }) => (value === undefined ? '–' : format(value)) },
    {
      title: 'State',
      cell: ({ value, bad, too_few }) => {
        if (bad) return <Badge tone="bad">Bad</Badge>;
        if (too_few) return <Badge>Too few requests</Badge>;
        return reply.no_data || value === undefined ? <Badge>No data</Badge> : <Badge tone="good">OK</Badge>;
      },
    },
    { title: 'Bad windows', numeric: true, cell: (group) => `${group.bad_windows} of ${reply.windows}` },
  ];
}

function verdictOf({ kind, fields }: Draft, { firing, no_data }: PreviewReply) {
  if (kind === 'new_issue')
    return firing
      ? `${plural(firing, 'issue')} appeared or returned in the last day.`
      : 'No issue appeared or returned in the last day.';
  const wait = fields.for && !/^0\D*$/.test(fields.for) ? `, once this has lasted ${fields.for}` : '';
  if (firing) return `It would fire now for ${plural(firing, 'group')}${wait}. ${no_data ?? ''}`.trim();
  return no_data ? `No data, so it cannot fire now. ${no_data}` : 'It would not fire now.';
}

function Findings({ draft, reply, format }: { draft: Draft; reply: PreviewReply; format: (value: number) => string }) {
  const bound = draft.fields.above || draft.fields.below;
  // A point has the time of its window's end, and a chart wants starts that are multiples of the step.
  const start = (end: number) => Math.floor(end / reply.step - 1) * reply.step;
  const lines = reply.series.map(({ labels, points }) => ({
    label: groupName(labels),
    points: points.map(([end, value]): [number, number] => [start(end), value]),
  }));
  const range = { from: (start(now() / SECOND) - (reply.windows - 1) * reply.step) * SECOND, to: now() };
  return (
    <div class="stack">
      <Notice tone={reply.firing || reply.no_data ? 'warn' : 'info'}>{verdictOf(draft, reply)}</Notice>
      {reply.windows > 1 && lines.length > 0 && (
        <Chart
          label="Recent windows"
          lines={lines}
          step={reply.step}
          range={range}
          format={format}
          threshold={bound ? Number(bound) : undefined}
        />
      )}
      {reply.groups.length > 0 && <Table label="Groups" columns={columnsOf(reply, format)} rows={reply.groups} />}
      {reply.total > reply.groups.length && (
        <span class="muted">And {formatCount(reply.total - reply.groups.length)} more.</span>
      )}
      {reply.message && <MessageView message={reply.message} />}
    </div>
  );
}

/** `asked` is the draft as of the last pause in typing. There is no `reply` while it lacks a metric or a bound. */
export function usePreview(draft: Draft) {
  const settled = useDebounced(JSON.stringify({ ...draft, channels: [] }), TYPING_PAUSE_MS);
  const asked = JSON.parse(settled) as Draft;
  const isComplete =
    asked.kind !== 'metric' || Boolean(asked.fields.metric && (asked.fields.above || asked.fields.below));
  const reply = useLoad(asked.kind, isComplete ? settled : null, (signal) =>
    send('POST', 'alerts/rules/preview', bodyOf(asked), { signal }),
  );
  const isMistake = isComplete && reply.state === 'failed' && reply.error.status === 400;
  return {
    asked,
    reply: isComplete ? reply : undefined,
    /** In one of the fields. */
    mistake: isMistake && complaintOf(reply.error.message) ? reply.error : undefined,
  };
}

export function RulePreview({ of: preview, metrics }: { of: ReturnType<typeof usePreview>; metrics: Metric[] }) {
  const { asked, reply, mistake } = preview;
  return (
    <Card title="Preview" hint="with live data">
      {reply && !mistake ? (
        <View of={reply}>{(found) => <Findings draft={asked} reply={found} format={formatOf(asked, metrics)} />}</View>
      ) : (
        <p class="muted">{mistake ? 'Correct the field that is marked.' : 'Choose a metric and a bound.'}</p>
      )}
    </Card>
  );
}
