// The browser of metrics.
import { useState } from 'preact/hooks';
import { useRanged } from '../../api/hooks';
import { may } from '../../api/session';
import type { Metric, Schema } from '../../api/types';
import { Button } from '../../components/button';
import { Input } from '../../components/form';
import { Badge, Card, Page } from '../../components/layout';
import { Empty, View } from '../../components/states';
import { Suggestions } from '../../components/suggestions';
import { type Column, Table } from '../../components/table';
import { ServiceName, Time } from '../../components/text';
import { formatCount, plural, sum } from '../../lib/format';
import { traceHref } from '../../lib/links';
import { choiceParam, hrefWith, param, setParams } from '../../lib/router';
import { finite } from '../../lib/series';
import { nanosToMs } from '../../lib/time';
import { AddToDashboard } from '../dashboards/add';
import { MetricTabs, QueryControls } from './controls';
import { DISPLAYS, findMetric, metricStep, type Panel, type PanelData, PanelView, useMetrics, usePanel } from './panel';
import { metricsProbe } from './probe';
import { scaleOf, shapeOf } from './units';

const NAMES_MAX = 500;
const SERIES_MAX = 100;
const EXEMPLARS_MAX = 8;

type Exemplar = Schema<'Exemplar'>;

function Names({ metrics, chosen }: { metrics: Metric[]; chosen: string }) {
  const [search, setSearch] = useState('');
  const words = search.toLowerCase().split(/\s+/);
  const names = [...new Set(metrics.map(({ name }) => name))].filter((name) =>
    words.every((word) => name.toLowerCase().includes(word)),
  );
  return (
    <nav class="card metric-names" aria-label="Metrics">
      <Input
        type="search"
        label="Find a metric"
        placeholder={`Find among ${plural(metrics.length, 'metric')}`}
        value={search}
        onChange={setSearch}
      />
      <div data-place="Metrics">
        {names.slice(0, NAMES_MAX).map((name) => (
          <a
            key={name}
            class="menu-item"
            href={hrefWith({ name, agg: null, by: null, display: null })}
            aria-current={name === chosen}
            title={name}
            data-row
          >
            <span class="truncate">{name}</span>
          </a>
        ))}
        {names.length === 0 && <Empty title="No such metric" />}
        {names.length > NAMES_MAX && <p class="menu-item muted">and {formatCount(names.length - NAMES_MAX)} more</p>}
      </div>
    </nav>
  );
}

function SeriesTable({ lines, scale }: PanelData) {
  const rows = lines.flatMap(({ label, points }) => {
    const values = finite(points).map(([, value]) => value);
    const sorted = values.toSorted((a, b) => a - b);
    return values.length === 0
      ? []
      : [
          {
            label,
            min: sorted[0] ?? 0,
            mean: sum(values) / values.length,
            max: sorted.at(-1) ?? 0,
            last: values.at(-1) ?? 0,
          },
        ];
  });
  type Row = (typeof rows)[number];
  const figure = (title: string, key: Exclude<keyof Row, 'label'>, optional?: boolean): Column<Row> => ({
    title,
    numeric: true,
    optional,
    sort: { key, value: (row) => row[key] },
    cell: (row) => scale.format(row[key]),
  });
  const columns: Column<Row>[] = [
    { title: 'Series', grow: true, sort: { key: 'label', value: (row) => row.label }, cell: (row) => row.label },
    figure('Min', 'min', true),
    figure('Mean', 'mean', true),
    figure('Max', 'max'),
    figure('Last', 'last'),
  ];
  return <Table label="Series" columns={columns} rows={rows} limit={SERIES_MAX} />;
}

function Exemplars({ metric }: { metric: Metric }) {
  const exemplars =
    useRanged('metrics/exemplars', { name: metric.name, q: param('q'), step: metricStep() }).data?.exemplars ?? [];
  if (exemplars.length === 0) return null;
  const { format } = scaleOf(metric, 'max');
  const columns: Column<Exemplar>[] = [
    { title: 'Time', cell: (row) => <Time time={nanosToMs(row.time_unix_nano)} /> },
    { title: 'Service', grow: true, cell: (row) => <ServiceName name={row.service} /> },
    { title: 'Value', numeric: true, cell: (row) => format(Number(row.value)) },
  ];
  const highest = exemplars.toSorted((a, b) => Number(b.value) - Number(a.value));
  return (
    <Card title="Traces behind the highest values" flush>
      <Table
        label="Exemplars"
        columns={columns}
        rows={highest}
        limit={EXEMPLARS_MAX}
        rowHref={(row) => traceHref(row.trace_id, row.span_id)}
      />
    </Card>
  );
}

/** Only its sender knows whether an untyped number is a counter or a gauge, so it is also shown the other way. */
function OtherReading({ panel, metric, shown }: { panel: Panel; metric: Metric; shown: string }) {
  const other = { ...panel, agg: shown === 'rate' ? 'avg' : 'rate' };
  const data = usePanel(other, metric);
  return (
    <Card title={shown === 'rate' ? 'If it is a gauge: the average' : 'If it is a counter: the rate per second'} flush>
      <PanelView panel={other} data={data} />
    </Card>
  );
}

function Query({ name, metric }: { name: string; metric?: Metric }) {
  const given = (key: string) => param(key) || undefined;
  const panel: Panel = {
    metric: name,
    agg: given('agg'),
    by: given('by'),
    q: given('q'),
    display: given('display') ? choiceParam('display', DISPLAYS) : undefined,
  };
  const data = usePanel(panel, metric);
  const [isAdding, setAdding] = useState(false);
  const isUnknown = metric?.type === 'unknown';
  const chosen = isUnknown && !panel.agg ? data.data?.agg : undefined;
  const about = metric && (
    <>
      <Badge>{isUnknown ? 'type unknown' : shapeOf(metric)}</Badge>{' '}
      {metric.unit && <Badge title="Unit">{metric.unit}</Badge>} {metric.description}
    </>
  );
  return (
    <div class="stack metric-query">
      <Card
        title={name}
        hint={about}
        flush
        actions={
          may('editor') && (
            <Button icon="plus" onClick={() => setAdding(true)}>
              Add to a dashboard
            </Button>
          )
        }
      >
        <div class="card-body">
          <QueryControls
            panel={panel}
            metric={metric}
            chosen={chosen}
            onChange={(changes) => setParams({ name, ...changes })}
          />
        </div>
        {data.state === 'ready' && !data.stale && data.data.lines.length === 0 && panel.q ? (
          <Empty icon="search" title="No series match this filter" height={300}>
            <Suggestions source="metrics" probe={metricsProbe((names) => names.has(name))} />
          </Empty>
        ) : (
          <PanelView panel={panel} data={data} height={300} />
        )}
      </Card>
      {data.data && !data.data.isWholeRange && data.data.lines.length > 0 && (
        <Card flush>
          <SeriesTable {...data.data} />
        </Card>
      )}
      {metric && chosen && <OtherReading panel={panel} metric={metric} shown={chosen} />}
      {metric && <Exemplars metric={metric} />}
      {isAdding && (
        <AddToDashboard panels={[{ ...panel, agg: panel.agg ?? chosen }]} onClose={() => setAdding(false)} />
      )}
    </div>
  );
}

export function ExplorePage() {
  const all = useMetrics();
  // With a filter and no name, as in a link from a service, the first metric shown is one that has such series.
  const fitting = useRanged(param('q') && !param('name') ? 'metrics' : null, { q: param('q') }).data?.metrics;
  const browser = (metrics: Metric[]) => {
    const name = param('name') || (fitting?.[0] ?? metrics[0])?.name || '';
    return (
      <div class="metric-browser">
        <Names metrics={metrics} chosen={name} />
        <Query key={name} name={name} metric={findMetric(metrics, name)} />
      </div>
    );
  };
  return (
    <Page title="Metrics" timed>
      <MetricTabs />
      <View
        of={all}
        height={320}
        empty={({ metrics }) =>
          metrics.length === 0 && <Empty icon="metrics" title="No metrics in this range" height={320} />
        }
      >
        {({ metrics }) => browser(metrics)}
      </View>
    </Page>
  );
}
