// One endpoint or task.
import { useRanged } from '../../api/hooks';
import type { ChartReply, Group } from '../../api/types';
import { LinkButton } from '../../components/button';
import { Segmented } from '../../components/form';
import { Card, Page } from '../../components/layout';
import { CHART_BUCKETS, SeriesChart, useVersions } from '../../components/series_chart';
import { SpanTable } from '../../components/span_table';
import { View } from '../../components/states';
import { type Column, sortParams, Table } from '../../components/table';
import { ServiceName } from '../../components/text';
import { AMBER, BLUE, colorAt, PALETTE, RED } from '../../lib/colors';
import { allOf, term } from '../../lib/filter';
import { formatDuration, formatPercent } from '../../lib/format';
import { serviceHref, spansHref, type WorkKind } from '../../lib/links';
import { stepOfRange } from '../../lib/range';
import { choiceParam, href, param, setParams } from '../../lib/router';
import { Breakdown } from './breakdown';
import { Distribution } from './distribution';
import { figureColumns, FigureStats, WORDS } from './figures';

const SAMPLES = 8;
const SPLITS = {
  '': { title: 'None', by: '@none' },
  version: { title: 'Version', by: 'service.version' },
  environment: { title: 'Environment', by: 'deployment.environment.name' },
  host: { title: 'Host', by: 'host.name' },
} as const;
const SPLIT_NAMES = ['', 'version', 'environment', 'host'] as const;
type Split = keyof typeof SPLITS;

const groupName = (split: Split, labels: Record<string, string>) => labels[SPLITS[split].by] || '(not set)';

const pointsOf = ({ series }: ChartReply, stat: string) =>
  series.find(({ labels }) => labels.stat === stat)?.points ?? [];

function outcomeLines(reply: ChartReply) {
  const failed = new Map(pointsOf(reply, 'errors'));
  return [
    {
      label: 'Succeeded',
      color: BLUE,
      points: pointsOf(reply, 'count').map(([time, count]): [number, number] => [
        time,
        Number(count) - Number(failed.get(time) ?? 0),
      ]),
    },
    { label: 'Failed', color: RED, points: [...failed] },
  ];
}

const percentileLines = (reply: ChartReply) => [
  { label: 'P50', color: colorAt(1), points: pointsOf(reply, 'p50') },
  { label: 'P95', color: BLUE, points: pointsOf(reply, 'p95') },
  { label: 'P99', color: AMBER, points: pointsOf(reply, 'p99') },
];

function Charts({ kind, q, split }: { kind: WorkKind; q: string; split: Split }) {
  const stat = split ? 'count,error_rate,p95' : 'count,errors,error_rate,p50,p95,p99';
  const chart = useRanged(`${kind}/chart`, {
    q,
    by: SPLITS[split].by,
    stat,
    limit: PALETTE.length,
    step: stepOfRange(CHART_BUCKETS),
  });
  const shared = { of: chart, markers: useVersions(param('service')).markers };
  const bySplit = (wanted: string) => (reply: ChartReply) =>
    reply.series
      .filter(({ labels }) => labels.stat === wanted)
      .map(({ labels, points }) => ({ label: groupName(split, labels), points }));
  const failures = (reply: ChartReply) => [{ label: 'Error rate', color: RED, points: pointsOf(reply, 'error_rate') }];
  return (
    <div class="grid thirds">
      <Card title={WORDS[kind].calls} flush>
        <SeriesChart
          label={WORDS[kind].calls}
          kind="bars"
          lines={split ? bySplit('count') : outcomeLines}
          {...shared}
        />
      </Card>
      <Card title="Error rate" flush>
        <SeriesChart
          label="Error rate"
          format={formatPercent}
          lines={split ? bySplit('error_rate') : failures}
          {...shared}
        />
      </Card>
      <Card title="Latency" hint={split && 'P95'} flush>
        <SeriesChart
          label="Latency"
          format={formatDuration}
          lines={split ? bySplit('p95') : percentileLines}
          {...shared}
        />
      </Card>
    </div>
  );
}

function SplitTable({ kind, q, split }: { kind: WorkKind; q: string; split: Split }) {
  const groups = useRanged(`${kind}/groups`, {
    q,
    by: SPLITS[split].by,
    limit: 200,
    ...sortParams('-count'),
  });
  const columns: Column<Group>[] = [
    { title: SPLITS[split].title, grow: true, cell: (row) => groupName(split, row.labels) },
    ...figureColumns(kind),
  ];
  return (
    <Card flush>
      <View of={groups} empty={(reply) => reply.groups.length === 0 && 'No data in this range'}>
        {(reply) => <Table label={`By ${split}`} columns={columns} rows={reply.groups} defaultSort="-count" />}
      </View>
    </Card>
  );
}

function Samples({
  title,
  route,
  q,
  empty,
  all,
}: {
  title: string;
  route: 'spans' | `${WorkKind}/slowest`;
  q: string;
  empty: string;
  all?: string;
}) {
  const samples = useRanged(route, { q, limit: SAMPLES });
  return (
    <Card
      title={title}
      flush
      actions={
        all && (
          <LinkButton variant="quiet" small href={all}>
            See all
          </LinkButton>
        )
      }
    >
      <View of={samples} empty={({ spans }) => spans.length === 0 && empty}>
        {({ spans }) => <SpanTable label={title} spans={spans} />}
      </View>
    </Card>
  );
}

function DetailPage({ kind }: { kind: WorkKind }) {
  const [service, name] = [param('service'), param('name')];
  const q = allOf(term('service', service), term('@endpoint', name));
  const spans = allOf(q, kind === 'endpoints' ? 'kind:server' : '-kind:server');
  const failed = allOf(spans, 'status:error');
  const total = useRanged(`${kind}/groups`, { q });
  const split = choiceParam('split', SPLIT_NAMES);
  const calls = WORDS[kind].calls.toLowerCase();
  return (
    <Page title={name || WORDS[kind].one} parent={{ title: WORDS[kind].title, href: href(`/${kind}`) }} timed>
      <div class="row">
        <LinkButton href={serviceHref(service, `/${kind}`)}>
          <ServiceName name={service} />
        </LinkButton>
        <LinkButton variant="quiet" icon="traces" href={spansHref(spans)}>
          Traces
        </LinkButton>
        <LinkButton variant="quiet" icon="logs" href={serviceHref(service, '/logs')}>
          Logs
        </LinkButton>
        <div class="row push">
          <span class="muted">Split by</span>
          <Segmented
            label="Split by"
            value={split}
            options={SPLIT_NAMES.map((each) => [each, SPLITS[each].title] as const)}
            onChange={(split) => setParams({ split })}
          />
        </div>
      </div>
      <FigureStats kind={kind} figures={total.data?.groups[0]} />
      <Charts key={split} kind={kind} q={q} split={split} />
      {split && <SplitTable key={`by ${split}`} kind={kind} q={q} split={split} />}
      <div class="grid">
        <Samples
          title={`Failed ${calls}`}
          route="spans"
          q={failed}
          empty={`No failed ${calls} in this range`}
          all={spansHref(failed)}
        />
        <Samples title={`Slowest ${calls}`} route={`${kind}/slowest`} q={q} empty={`No ${calls} in this range`} />
      </div>
      <div class="grid">
        <Distribution kind={kind} q={q} spans={spans} />
        <Breakdown kind={kind} q={q} />
      </div>
    </Page>
  );
}

export const EndpointPage = () => <DetailPage kind="endpoints" />;
export const TaskPage = () => <DetailPage kind="tasks" />;
