import { type Remote, useRanged } from '../../api/hooks';
import type { Group, GroupsReply, Service, Version } from '../../api/types';
import { Sparkline } from '../../components/chart';
import { Card } from '../../components/layout';
import { View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { Age, ServiceName } from '../../components/text';
import { serviceColor } from '../../lib/colors';
import { formatNumber } from '../../lib/format';
import { serviceHref, type WorkKind } from '../../lib/links';
import { stepOfRange } from '../../lib/range';
import { about, ErrorRate, formatLatency, formatTraffic } from '../endpoints/figures';
import { joined } from './joined';

const SERVICES_MAX = 1000;
const SPARKLINES_MAX = 100;
const SPARKLINE_BUCKETS = 30;

/** Whether a reply calls a service NAMESPACE/NAME depends on its other services, so replies are joined by that form. */
const BY_SERVICE = 'service,service.namespace';
const qualifiedLabel = (labels: Record<string, string>) => `${labels['service.namespace']}/${labels.service}`;
const qualified = ({ name, namespace = '' }: Service) =>
  name.startsWith(`${namespace}/`) ? name : `${namespace}/${name}`;

/** After a rollback, the time at which it was first seen is not that of its deploy. */
function versionOf(service: Service, versions: Version[]): Version | undefined {
  const own = versions.filter(
    (each) => each.service === service.name || qualified({ ...service, name: each.service }) === service.name,
  );
  const current = own.find((each) => each.current);
  return (
    current && { ...current, deployed: current.deployed && own.every((each) => each.first_seen <= current.first_seen) }
  );
}

export const useServiceGroups = (kind: WorkKind) =>
  useRanged(`${kind}/groups`, { by: BY_SERVICE, limit: SERVICES_MAX });

const useTraffic = (kind: WorkKind | null) =>
  useRanged(kind && `${kind}/chart`, {
    by: BY_SERVICE,
    stat: 'count',
    limit: SPARKLINES_MAX,
    step: stepOfRange(SPARKLINE_BUCKETS),
  }).data;

type Row = Service & { requests?: Group; tasks?: Group; version?: Version };

const figuresOf = (row: Row) => row.requests ?? row.tasks;

function figureColumn(
  title: string,
  key: 'count' | 'p50_ms' | 'p95_ms',
  cell: Column<Group>['cell'],
  optional?: boolean,
): Column<Row> {
  return {
    title,
    numeric: true,
    optional,
    sort: { key, value: (row) => figuresOf(row)?.[key] ?? undefined },
    cell: (row) => {
      const figures = figuresOf(row);
      return figures ? cell(figures) : <span class="muted">–</span>;
    },
  };
}

/** The worst first. Many good requests would hide a failing task in one rate, so such tasks have their own. */
function errorRatesOf({ requests, tasks }: Row) {
  if (!requests || !tasks?.errors) {
    const only = requests ?? tasks;
    return only ? [{ ...only, suffix: '' }] : [];
  }
  const rates = [
    { ...requests, suffix: ' of requests' },
    { ...tasks, suffix: ' of tasks' },
  ];
  return rates.sort((a, b) => b.error_rate - a.error_rate);
}

const ERRORS_COLUMN: Column<Row> = {
  title: 'Errors',
  numeric: true,
  sort: { key: 'error_rate', value: (row) => errorRatesOf(row)[0]?.error_rate },
  cell: (row) =>
    figuresOf(row) ? (
      errorRatesOf(row).map((rate) => (
        <span key={rate.suffix} class="overview-rate">
          <ErrorRate {...rate} />
          <span class="muted">{rate.suffix}</span>
        </span>
      ))
    ) : (
      <span class="muted">–</span>
    ),
};

const versionCell = ({ version }: Row) =>
  version && (
    <>
      <span class="service-name" title={version.version}>
        {version.version}
      </span>{' '}
      {version.deployed && (
        <span class="muted">
          <Age time={version.first_seen} />
        </span>
      )}
    </>
  );

/** The first page that has something of the service. */
const pageOf = (row: Row) =>
  serviceHref(row.name, row.requests ? '/endpoints' : row.spans ? '/tasks' : row.logs ? '/logs' : '/metrics/explore');

const byService = ({ groups }: GroupsReply) => new Map(groups.map((group) => [qualifiedLabel(group.labels), group]));

function rowsOf(services: Service[], versions: Version[], replies: [GroupsReply, GroupsReply]) {
  const [requests, tasks] = replies.map(byService);
  return services.map((service): Row => ({
    ...service,
    requests: requests?.get(qualified(service)),
    tasks: tasks?.get(qualified(service)),
    version: versionOf(service, versions),
  }));
}

interface ServiceTableProps {
  services: Service[];
  /** From useServiceGroups. */
  tasks: Remote<GroupsReply>;
  versions: Version[];
}

export function ServiceTable({ services, tasks, versions }: ServiceTableProps) {
  const groups = joined(useServiceGroups('endpoints'), tasks);
  const rows = groups.data ? rowsOf(services, versions, groups.data) : [];
  const hasWorkers = rows.some((row) => row.tasks && !row.requests);
  const requestTraffic = useTraffic('endpoints');
  const taskTraffic = useTraffic(hasWorkers ? 'tasks' : null);
  const sparkline = (row: Row) => {
    const { name } = row;
    const traffic = row.requests ? requestTraffic : taskTraffic;
    const points = traffic?.series.find(({ labels }) => qualifiedLabel(labels) === qualified(row))?.points;
    return traffic && points && <Sparkline points={points} step={traffic.step} color={serviceColor(name)} />;
  };
  const columns: Column<Row>[] = [
    {
      title: 'Service',
      grow: true,
      sort: { key: 'name', value: (row) => row.name },
      cell: (row) => <ServiceName name={row.name} />,
    },
    { title: 'Version', optional: true, cell: versionCell },
    { title: '', optional: true, cell: sparkline },
    figureColumn('Traffic', 'count', (figures) => about(figures) + formatTraffic(figures.count)),
    ERRORS_COLUMN,
    figureColumn('P50', 'p50_ms', (figures) => formatLatency(figures.p50_ms), true),
    figureColumn('P95', 'p95_ms', (figures) => formatLatency(figures.p95_ms)),
    {
      title: 'Logs',
      numeric: true,
      optional: true,
      sort: { key: 'logs', value: (row) => row.logs },
      cell: (row) => <a href={serviceHref(row.name, '/logs')}>{formatNumber(row.logs)}</a>,
    },
  ];
  return (
    <Card title="Services" hint={hasWorkers && 'by their requests, or their tasks if they take none'} flush>
      <View of={groups}>
        {() => (
          <Table
            label="Services"
            columns={columns}
            rows={rows}
            rowHref={pageOf}
            defaultSort="-count"
            limit={SERVICES_MAX}
          />
        )}
      </View>
    </Card>
  );
}
