import './status.css';
import { useApi, useRanged } from '../../api/hooks';
import { currentProject } from '../../api/session';
import type { Sender, Status } from '../../api/types';
import { LinkButton } from '../../components/button';
import { Properties, Property } from '../../components/inspector';
import { Card, Meter, Page, Stat, Stats } from '../../components/layout';
import { Empty, Notice, View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { Age, ServiceName } from '../../components/text';
import { formatBytes, formatCount, formatPercent, formatRate, plural, share, sum } from '../../lib/format';
import { isAllTime } from '../../lib/range';
import { href } from '../../lib/router';
import { RefusalTable } from './refusals';
import { RetentionNotice } from './retention';

const SENDERS_MAX = 100;
const FEW_DAYS = 7;

type Server = NonNullable<Status['server']>;
type Row = Status['senders'][number];

const rowsOf = ({ spans, logs, points }: Sender) => spans + logs + points;

function Senders({ senders }: { senders: Row[] }) {
  const total = sum(senders.map(rowsOf));
  const count = (title: string, key: keyof Sender): Column<Row> => ({
    title,
    numeric: true,
    sort: { key, value: (row) => row[key] },
    cell: (row) => formatCount(row[key]),
  });
  const columns: Column<Row>[] = [
    { title: 'Service', grow: true, cell: (row) => <ServiceName name={row.service} /> },
    count('Spans', 'spans'),
    count('Logs', 'logs'),
    count('Points', 'points'),
    {
      title: 'Share',
      numeric: true,
      optional: true,
      sort: { key: 'share', value: rowsOf },
      cell: (row) => formatPercent(share(rowsOf(row), total)),
    },
    { title: '', optional: true, cell: (row) => <Meter share={share(rowsOf(row), total)} /> },
  ];
  return senders.length === 0 ? (
    <Empty title="No data in this range" />
  ) : (
    <Table label="Senders" columns={columns} rows={senders} defaultSort="-share" />
  );
}

const Usage = ({ used, limit }: { used: number; limit: number }) => (
  <>
    <p>
      <strong>{formatBytes(used)}</strong> <span class="muted">of {formatBytes(limit)}</span>
    </p>
    <Meter share={share(used, limit)} tone={used > 0.9 * limit ? 'warn' : 'accent'} />
  </>
);

function ServerCards({ server: { disk, ...server } }: { server: Server }) {
  const daysLeft = disk.days_left === null ? undefined : Math.floor(disk.days_left);
  return (
    <div class="grid">
      <Card title="Disk">
        <div class="usage">
          <Usage used={disk.used_bytes} limit={disk.limit_bytes ?? disk.used_bytes + disk.free_bytes} />
          <Properties>
            <Property name="Days left">
              {daysLeft === undefined ? (
                disk.bytes_per_day === null ? (
                  'Not known yet'
                ) : (
                  'It will not fill at this rate'
                )
              ) : (
                <span class={daysLeft < FEW_DAYS ? 'warn' : ''}>
                  {daysLeft < 1 ? 'Less than a day' : plural(daysLeft, 'day')}
                </span>
              )}
            </Property>
            <Property name="Growth">
              {disk.bytes_per_day === null ? 'Not known yet' : `${formatBytes(disk.bytes_per_day)} a day`}
            </Property>
            <Property name="Free on the disk">{formatBytes(disk.free_bytes)}</Property>
          </Properties>
        </div>
      </Card>
      <Card title="Server" hint="memory">
        <div class="usage">
          <Usage used={server.memory_bytes} limit={server.memory_limit_bytes} />
          <Properties>
            <Property name="Version">{server.version}</Property>
            <Property name="Engine">{server.engine}</Property>
            <Property name="Started">
              <Age time={server.started} />
            </Property>
          </Properties>
        </div>
      </Card>
    </div>
  );
}

const rateText = (perSecond: number) => (isAllTime() ? '–' : formatRate(perSecond));

function Losses() {
  const losses = useApi('/api/health/deep').data?.losses;
  if (!losses) return null;
  return (
    <Notice tone="bad">
      Damage on the disk has cost data {losses === 1 ? 'once' : plural(losses, 'time')}. The server's log says what was
      lost. Answers that it may affect are marked as partial, until you run <code>pintail check --accept-losses</code>.
    </Notice>
  );
}

function Report({ status: { rates, senders, refusals, server } }: { status: Status }) {
  return (
    <div class="stack">
      {server && !server.healthy && <Notice tone="bad">The server cannot take data: {server.problem}</Notice>}
      {server && <Losses />}
      <RetentionNotice withLag />
      <Stats>
        {server && (
          <Stat
            label="Server"
            value={server.healthy ? 'Healthy' : 'Unavailable'}
            tone={server.healthy ? 'good' : 'bad'}
          />
        )}
        <Stat label="Spans" value={rateText(rates.spans)} />
        <Stat label="Logs" value={rateText(rates.logs)} />
        <Stat label="Metric points" value={rateText(rates.points)} />
      </Stats>
      {server && <ServerCards server={server} />}
      <Card title="Refused" hint="since the server started, with the latest reason for each cause" flush>
        {refusals.length === 0 ? (
          <Empty icon="check" title={`Nothing has been refused for the project ${currentProject()}`}>
            {!server && <p>Only admins see requests that came with no token, or with an unknown one.</p>}
          </Empty>
        ) : (
          <RefusalTable refusals={refusals} />
        )}
      </Card>
      <Card title="Who sends the most" flush>
        <Senders senders={senders} />
      </Card>
    </div>
  );
}

export function StatusPage() {
  const status = useRanged('status', { limit: SENDERS_MAX });
  return (
    <Page
      title="Status"
      timed
      actions={
        <LinkButton icon="plus" href={href('/status/setup')}>
          Send data
        </LinkButton>
      }
    >
      <View of={status} height={320}>
        {(reply) => <Report status={reply} />}
      </View>
    </Page>
  );
}
