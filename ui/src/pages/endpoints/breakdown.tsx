import { useRanged } from '../../api/hooks';
import type { Schema } from '../../api/types';
import { Badge, Card, Meter } from '../../components/layout';
import { View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { Swatch } from '../../components/text';
import { serviceColor } from '../../lib/colors';
import { allOf, term } from '../../lib/filter';
import { formatCount, formatDuration, formatNumber, formatPercent } from '../../lib/format';
import type { WorkKind } from '../../lib/links';
import { rangeWith } from '../../lib/range';
import { href } from '../../lib/router';
import { nanosToMs } from '../../lib/time';

const PARTS = 8;
/** Some spans are named by a whole SQL statement, which would not fit into a filter. */
const NAME_MAX = 500;

type Part = Schema<'BreakdownPart'>;

const COLUMNS: Column<Part>[] = [
  {
    title: 'Span',
    grow: true,
    cell: (part) => (
      <span title={`${part.name} in ${part.service}`}>
        <Swatch color={serviceColor(part.service)} />
        {part.name}
      </span>
    ),
  },
  { title: 'Type', optional: true, cell: (part) => <Badge>{part.category}</Badge> },
  {
    title: 'Calls',
    help: 'In one request or run',
    numeric: true,
    optional: true,
    cell: (part) => `${formatNumber(part.calls)}×`,
  },
  {
    title: 'Own time',
    help: 'In one request or run, without the spans under it',
    numeric: true,
    cell: (part) => formatDuration(part.self_ms),
  },
  {
    title: 'Share',
    cell: (part) => (
      <span class="impact">
        {/* The card has no room for both a meter and a margin. */}
        {part.share_margin === 0 && <Meter share={part.share} />}
        {formatPercent(part.share)}
        {part.share_margin > 0 && (
          <span
            class="muted"
            title={`Its own time is ${formatDuration(part.self_ms)} ± ${formatDuration(part.margin_ms)}`}
          >
            ±{formatPercent(part.share_margin)}
          </span>
        )}
      </span>
    ),
  },
];

/** A cache and an HTTP client both call their spans GET. */
const IS_DATABASE = '(db.system.name:* OR db.system:* OR db.query.text:* OR db.statement:*)';

/** A filter for spans like those of a part, and unlike those of the other `parts`. */
function likeness(part: Part, parts: readonly Part[]) {
  const { service, name, kind, category } = part;
  const hasTwin = parts.some(
    (other) => other !== part && other.service === service && other.name === name && other.kind === kind,
  );
  // A request or a run goes by the name of its endpoint or task, which need not be its span's.
  const byName = `${term('name', name)} OR ${term('@endpoint', name)}`;
  return allOf(
    term('service', service),
    term('kind', kind),
    name.length > 0 && name.length <= NAME_MAX && byName,
    hasTwin && (category === 'database' ? IS_DATABASE : `-${IS_DATABASE}`),
  );
}

/** Other endpoints may have spans just like a part's, so this keeps to the traces where it took the longest. */
function partHref(part: Part, parts: readonly Part[]) {
  const [longest] = part.examples;
  const traces = part.examples.map((example) => term('trace_id', example.trace_id)).join(' OR ');
  const range = longest && rangeWith(nanosToMs(longest.start_unix_nano));
  return href('/traces', { q: allOf(likeness(part, parts), traces), ...range });
}

export function Breakdown({ kind, q }: { kind: WorkKind; q: string }) {
  const breakdown = useRanged(`${kind}/breakdown`, { q, limit: PARTS });
  const { data } = breakdown;
  const hint =
    data?.sample &&
    `from ${formatCount(data.sample.rows)} of ${formatCount(data.sample.of)}; ± is the ${formatPercent(data.confidence)} margin`;
  return (
    <Card title="Where the time goes" hint={hint} flush>
      <View of={breakdown} height={200} empty={({ parts }) => parts.length === 0 && 'No data in this range'}>
        {({ parts }) => (
          <Table label="Where the time goes" columns={COLUMNS} rows={parts} rowHref={(part) => partHref(part, parts)} />
        )}
      </View>
    </Card>
  );
}
