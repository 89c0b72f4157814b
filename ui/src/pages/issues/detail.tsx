import { useRanged } from '../../api/hooks';
import { useFeed } from '../../api/lists';
import type { ReplyOf } from '../../api/routes';
import type { Schema } from '../../api/types';
import { LinkButton } from '../../components/button';
import { Chart } from '../../components/chart';
import { AttributeSection } from '../../components/inspector';
import { Card, Page, Stat, Stats } from '../../components/layout';
import { CHART_BUCKETS, useVersions } from '../../components/series_chart';
import { StackTrace } from '../../components/stack_trace';
import { Empty, More, Newer, Notice, View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { Age, ServiceName, Time } from '../../components/text';
import { RED } from '../../lib/colors';
import { term } from '../../lib/filter';
import { formatCount } from '../../lib/format';
import { serviceHref, traceHref } from '../../lib/links';
import { ALL_TIME, boundsAround, rangeParams, stepOfRange } from '../../lib/range';
import { exceptionIn, valueText } from '../../lib/records';
import { href, hrefWith, param } from '../../lib/router';
import { nanosToMs } from '../../lib/time';
import type { PageProps } from '..';
import { firstSeen, StateBadge, StateButtons, titleOf } from './parts';

type Occurrence = Schema<'Occurrence'>;

type IssueReply = ReplyOf<`issues/${string}`>;

const COLUMNS: Column<Occurrence>[] = [
  { title: 'Time', cell: (row) => <Time time={nanosToMs(row.time_unix_nano)} /> },
  { title: 'Message', grow: true, cell: (row) => <span title={row.message}>{row.message}</span> },
  { title: 'Span', optional: true, cell: (row) => <span class="service-name">{row.span_name}</span> },
  {
    title: 'Version',
    optional: true,
    cell: (row) => <span class="service-name">{valueText(row.resource['service.version'])}</span>,
  },
  {
    title: 'Trace',
    optional: true,
    cell: (row) =>
      row.trace_id ? <span class="mono accent">{row.trace_id.slice(0, 8)}</span> : <span class="muted">log only</span>,
  },
];

/** Its trace, or else its log line. */
function occurrenceHref(id: string, { trace_id: traceId, span_id: spanId, time_unix_nano: nanos }: Occurrence) {
  const time = nanosToMs(nanos);
  return traceId
    ? traceHref(traceId, spanId)
    : href('/logs', { q: term('@issue', id), ...boundsAround(time, time + 1) });
}

function Occurrences({ id }: { id: string }) {
  const list = useFeed(`issues/${encodeURIComponent(id)}/occurrences`, 'occurrences', rangeParams());
  return (
    <Card title="Occurrences" flush>
      <Newer onClick={list.showNewer}>Newer occurrences</Newer>
      <View of={list} empty={(rows) => rows.length === 0 && 'Its occurrences are past the retention'}>
        {(rows) => (
          <Table label="Occurrences" columns={COLUMNS} rows={rows} rowHref={(row) => occurrenceHref(id, row)} />
        )}
      </View>
      <More of={list} />
    </Card>
  );
}

const Latest = ({ id, latest }: { id: string; latest: Occurrence }) => (
  <Card
    title="Latest occurrence"
    hint={<Time time={nanosToMs(latest.time_unix_nano)} />}
    actions={
      <LinkButton small icon={latest.trace_id ? 'traces' : 'logs'} href={occurrenceHref(id, latest)}>
        {latest.trace_id ? 'Open its trace' : 'Open its log line'}
      </LinkButton>
    }
  >
    <div class="stack">
      {latest.stack ? <StackTrace stack={latest.stack} /> : <p class="muted">It was sent without a stack.</p>}
      <div class="grid top">
        <AttributeSection title="Attributes" attributes={exceptionIn(latest.attributes)?.others ?? latest.attributes} />
        <AttributeSection title="Resource" attributes={latest.resource} />
      </div>
    </div>
  </Card>
);

function IssueView({ reply: { issue, step, latest }, onChanged }: { reply: IssueReply; onChanged: () => void }) {
  const { markers } = useVersions(issue.service);
  return (
    <div class="stack">
      <p class="issue-message">{latest?.message ?? issue.message}</p>
      <div class="row">
        <LinkButton href={serviceHref(issue.service, '/issues')}>
          <ServiceName name={issue.service} />
        </LinkButton>
        <StateBadge issue={issue} />
        <div class="row push">
          <StateButtons issue={issue} onChanged={onChanged} />
        </div>
      </div>
      {issue.state === 'regressed' && issue.state_changed && (
        <Notice tone="warn">
          This issue was resolved on <Time time={issue.state_changed} />, and has come back since.
        </Notice>
      )}
      <Stats>
        <Stat label="Occurrences" value={formatCount(issue.count)} hint="in this range" />
        <Stat label="First seen" value={<Age time={firstSeen(issue)} />} hint={<Time time={firstSeen(issue)} />} />
        <Stat label="Last seen" value={<Age time={issue.last_seen} />} hint={<Time time={issue.last_seen} />} />
      </Stats>
      <Card flush class="bare-chart">
        <Chart
          label="Occurrences"
          kind="bars"
          height={130}
          step={step}
          markers={markers}
          lines={[{ label: 'Occurrences', color: RED, points: issue.points ?? [] }]}
        />
      </Card>
      {latest && <Latest id={issue.id} latest={latest} />}
      <Occurrences id={issue.id} />
    </div>
  );
}

export function IssuePage({ args: { id = '' } }: PageProps) {
  const found = useRanged(`issues/${encodeURIComponent(id)}`, { step: stepOfRange(CHART_BUCKETS) });
  return (
    <Page
      title={found.data ? titleOf(found.data.issue) : 'Issue'}
      parent={{ title: 'Issues', href: href('/issues') }}
      timed
    >
      {found.state === 'failed' && found.error.status === 404 ? (
        <Empty icon="search" title="This issue did not occur in this range" height={320}>
          {param('from') !== ALL_TIME && (
            <LinkButton href={hrefWith({ from: ALL_TIME, to: null })}>Search all retained time</LinkButton>
          )}
        </Empty>
      ) : (
        <View of={found} height={320}>
          {(reply) => <IssueView reply={reply} onChanged={found.reload} />}
        </View>
      )}
    </Page>
  );
}
