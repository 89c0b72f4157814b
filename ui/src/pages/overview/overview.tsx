import './overview.css';
import { useLayoutEffect } from 'preact/hooks';
import { useRanged } from '../../api/hooks';
import type { ReplyOf } from '../../api/routes';
import type { ChartReply, Service } from '../../api/types';
import { LinkButton } from '../../components/button';
import type { Marker } from '../../components/chart';
import { Card, Page } from '../../components/layout';
import { CHART_BUCKETS, SeriesChart, useVersions } from '../../components/series_chart';
import { Empty, Loading, View } from '../../components/states';
import { Table } from '../../components/table';
import { GREY, PALETTE, serviceColor } from '../../lib/colors';
import { formatDuration, formatPercent } from '../../lib/format';
import { useInterval, useLatest } from '../../lib/hooks';
import { endpointHref, type WorkKind } from '../../lib/links';
import { ALL_TIME, stepOfRange } from '../../lib/range';
import { href, hrefWith, param } from '../../lib/router';
import { SECOND } from '../../lib/time';
import { FigureStats, IMPACT_COLUMN, nameColumn, WORDS } from '../endpoints/figures';
import { RetentionNotice } from '../status/retention';
import { Welcome } from '../status/setup';
import { FiringAlerts } from './alerts';
import { NewIssues } from './issues';
import { ServiceTable, useServiceGroups } from './services';

const LISTED = 8;
const TASKS_BESIDE_ENDPOINTS = 3;
const FIRST_DATA_POLL_MS = 2000;

const callsOf = (kind: WorkKind) => WORDS[kind].calls.toLowerCase();
const noCallsOf = (kind: WorkKind) => `No ${callsOf(kind)} in this range`;

function Charts({ kind, markers }: { kind: WorkKind; markers: Marker[] }) {
  const params = {
    by: 'service',
    stat: 'count,error_rate,p95',
    limit: PALETTE.length,
    rest: true,
    step: stepOfRange(CHART_BUCKETS),
  };
  const shared = { of: useRanged(`${kind}/chart`, params), markers, empty: noCallsOf(kind) };
  const linesOf = (stat: string) => (reply: ChartReply) =>
    reply.series
      .filter(({ labels }) => labels.stat === stat)
      .map(({ labels: { service = '' }, points, rest }) => ({
        label: rest ? 'All others' : service,
        color: rest ? GREY : serviceColor(service),
        points,
      }));
  return (
    <div class="grid thirds last-on-phone">
      <Card
        title="Traffic"
        hint={`${callsOf(kind)} per ${formatDuration(parseInt(params.step) * SECOND).replace(/^1 /, '')}`}
        flush
      >
        <SeriesChart label="Traffic" kind="bars" lines={linesOf('count')} {...shared} />
      </Card>
      <Card title="Error rate" flush>
        <SeriesChart label="Error rate" format={formatPercent} lines={linesOf('error_rate')} {...shared} />
      </Card>
      <Card title="Latency" hint="P95" flush>
        <SeriesChart label="Latency" format={formatDuration} lines={linesOf('p95')} {...shared} />
      </Card>
    </div>
  );
}

function Worst({ kind, limit }: { kind: WorkKind; limit: number }) {
  const worst = useRanged(kind, { sort: 'impact', limit });
  const rowsOf = (reply: ReplyOf<WorkKind>) => ('tasks' in reply ? reply.tasks : reply.endpoints);
  return (
    <Card
      title={`Worst ${kind}`}
      flush
      actions={
        <LinkButton variant="quiet" small href={href(`/${kind}`)}>
          All {kind}
        </LinkButton>
      }
    >
      <View of={worst} empty={(reply) => rowsOf(reply).length === 0 && noCallsOf(kind)}>
        {(reply) => (
          <Table
            label={`Worst ${kind}`}
            columns={[nameColumn(kind), IMPACT_COLUMN]}
            rows={rowsOf(reply)}
            rowHref={(row) => endpointHref(kind, row)}
          />
        )}
      </View>
    </Card>
  );
}

/** Of requests; or of tasks, where there are only those. */
function Figures({ services }: { services: Service[] }) {
  const requests = useRanged('endpoints/groups');
  const tasks = useServiceGroups('tasks');
  const hasTasks = Boolean(tasks.data?.groups.length);
  const kind = hasTasks && requests.data?.groups.length === 0 ? 'tasks' : 'endpoints';
  const allTasks = useRanged(kind === 'tasks' ? 'tasks/groups' : null);
  const { versions, markers } = useVersions();
  return (
    <div class="stack">
      <FigureStats kind={kind} figures={(kind === 'tasks' ? allTasks : requests).data?.groups[0]} />
      <Charts kind={kind} markers={markers} />
      <div class="grid">
        <Worst kind={kind} limit={LISTED} />
        <div class="stack overview-beside">
          <NewIssues />
          {hasTasks && kind === 'endpoints' && <Worst kind="tasks" limit={TASKS_BESIDE_ENDPOINTS} />}
        </div>
      </div>
      <ServiceTable services={services} tasks={tasks} versions={versions} />
    </div>
  );
}

export function OverviewPage() {
  const list = useRanged('services');
  const isQuiet = list.data?.services.length === 0;
  const status = useRanged(isQuiet ? 'status' : null);
  const isNew = status.data?.has_data === false;
  // Data has arrived since the services were listed.
  const isBehind = Boolean(status.data?.senders.length);
  const reloadList = useLatest(list.reload);
  useInterval(isNew ? FIRST_DATA_POLL_MS : null, status.poll);
  useLayoutEffect(() => {
    if (isBehind) reloadList.current();
  }, [isBehind, reloadList]);
  if (status.data && isNew) return <Welcome status={status.data} />;

  const quiet = isBehind ? (
    <Loading height={360} />
  ) : (
    <View of={status} height={360}>
      {() => (
        <Empty icon="clock" title="Nothing was recorded in this range" height={360}>
          {param('from') !== ALL_TIME && (
            <LinkButton href={hrefWith({ from: ALL_TIME, to: null })}>Show all retained time</LinkButton>
          )}
        </Empty>
      )}
    </View>
  );
  return (
    <Page title="Overview" timed>
      <div class="stack">
        <RetentionNotice />
        <FiringAlerts />
        <View of={list} height={360} empty={() => isQuiet && quiet}>
          {({ services }) => <Figures services={services} />}
        </View>
      </div>
    </Page>
  );
}
