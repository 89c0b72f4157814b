import { useRanged } from '../../api/hooks';
import { usePages } from '../../api/lists';
import type { ChartReply, Endpoint } from '../../api/types';
import { FilterBox } from '../../components/filter_box';
import { Segmented } from '../../components/form';
import { Card, Page } from '../../components/layout';
import { CHART_BUCKETS, SeriesChart, useVersions } from '../../components/series_chart';
import { Empty, More, View } from '../../components/states';
import { listProbe, Suggestions } from '../../components/suggestions';
import { type Column, sortParams, Table } from '../../components/table';
import { GREY } from '../../lib/colors';
import { formatDuration, formatNumber } from '../../lib/format';
import { endpointHref, type WorkKind } from '../../lib/links';
import { rangeParams, stepOfRange } from '../../lib/range';
import { choiceParam, param, setParams } from '../../lib/router';
import { serviceAsFiltered } from '../../lib/services';
import { EstimateNote, figureColumns, IMPACT_COLUMN, nameColumn, WORDS } from './figures';

const TOP = 5;
const DEFAULT_SORT = '-impact';
const CHARTS = {
  total_time: { name: 'Total time', title: 'Time spent', kind: 'bars', format: formatDuration },
  p95: { name: 'P95', title: 'P95 latency', kind: 'line', format: formatDuration },
  count: { name: 'Calls', title: 'Calls', kind: 'bars', format: formatNumber },
  errors: { name: 'Errors', title: 'Errors', kind: 'bars', format: formatNumber },
} as const;
const STATS = ['total_time', 'p95', 'count', 'errors'] as const;

function linesOf({ series }: ChartReply) {
  const isShared = (name?: string) => series.filter(({ labels }) => labels.name === name).length > 1;
  return series.map(({ labels: { service, name }, points, rest }) =>
    rest
      ? { label: 'All others', points, color: GREY }
      : { label: isShared(name) ? `${name} (${service})` : (name ?? ''), points },
  );
}

function TopChart({ kind }: { kind: WorkKind }) {
  const stat = choiceParam('chart', STATS);
  const chart = useRanged(`${kind}/chart`, {
    q: param('q'),
    stat,
    sort: stat,
    limit: TOP,
    rest: true,
    step: stepOfRange(CHART_BUCKETS),
  });
  const { markers } = useVersions();
  const { title, ...look } = CHARTS[stat];
  const options = STATS.map((each) => [each, CHARTS[each].name] as const);
  return (
    <Card
      title={title}
      hint="the top five and the rest"
      flush
      actions={<Segmented label="Chart" value={stat} options={options} onChange={(chart) => setParams({ chart })} />}
    >
      <SeriesChart
        label={title}
        of={chart}
        lines={linesOf}
        kind={look.kind}
        format={look.format}
        markers={markers}
        height={210}
      />
    </Card>
  );
}

function ListPage({ kind }: { kind: WorkKind }) {
  const list = usePages(kind, kind, { ...rangeParams(), q: param('q'), ...sortParams(DEFAULT_SORT) });
  const { title, source } = WORDS[kind];
  const columns: Column<Endpoint>[] = [
    { ...nameColumn(kind), sort: { key: 'name' } },
    ...figureColumns(kind),
    { ...IMPACT_COLUMN, optional: true, sort: { key: 'impact', order: 'descending only' } },
  ];
  const nothing = (
    <Empty icon={kind} title={`No ${kind} ${param('q') ? 'match this filter' : 'in this range'}`} height={260}>
      <p>{source}</p>
      <Suggestions source="spans" probe={listProbe(kind)} />
    </Empty>
  );
  return (
    <Page title={title} timed>
      <FilterBox source="spans" placeholder="Filter: service:checkout deployment.environment.name:production" />
      {list.state !== 'failed' && list.data?.length !== 0 && <TopChart kind={kind} />}
      <Card flush>
        <View of={list} height={260} empty={(rows) => rows.length === 0 && nothing}>
          {(rows) => (
            <Table
              label={title}
              columns={columns}
              rows={rows}
              rowHref={(row) => endpointHref(kind, { ...row, service: serviceAsFiltered(row.service, param('q')) })}
              defaultSort={DEFAULT_SORT}
            />
          )}
        </View>
        <EstimateNote of={list.data ?? []} />
        <More of={list} />
      </Card>
    </Page>
  );
}

export const EndpointsPage = () => <ListPage kind="endpoints" />;
export const TasksPage = () => <ListPage kind="tasks" />;
