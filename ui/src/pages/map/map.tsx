// Which service calls which.
import './map.css';
import { useMemo, useRef, useState } from 'preact/hooks';
import { useRanged } from '../../api/hooks';
import type { ReplyOf } from '../../api/routes';
import type { Schema } from '../../api/types';
import { Card, Page } from '../../components/layout';
import { Empty, View } from '../../components/states';
import { type Column, Table } from '../../components/table';
import { ServiceName } from '../../components/text';
import { classes } from '../../lib/classes';
import { formatDuration, formatPercent, largest, share } from '../../lib/format';
import { useSize } from '../../lib/hooks';
import { serviceHref } from '../../lib/links';
import { ErrorRate, errorTone, formatTraffic } from '../endpoints/figures';
import { type Cell, layOutGraph } from './layout';

const NODE = { width: 172, height: 54 };
const GAP = { leastX: 44, mostX: 130, y: 42 };
const MARGIN = 36;
/** A map that is still too wide at this size scrolls. */
const LEAST_ZOOM = 0.7;
/** Calls that run between the same two rows are kept apart by their targets. */
const LANE_OFFSETS = [0, -6, 6, -12, 12];

type MapNode = Schema<'MapNode'>;

/** `from` and `to` are indexes of nodes. */
type Call = Schema<'MapEdge'>;

type MapReply = ReplyOf<'services/map'>;

interface Point {
  x: number;
  y: number;
}

/** From the right side of one box to the left side of another. A call that skips a column or goes back runs between the rows. */
function curve(from: Point, to: Point, gap: number, laneOffset = 0) {
  const [x1, y1, x2, y2] = [from.x + NODE.width, from.y + NODE.height / 2, to.x - 2, to.y + NODE.height / 2];
  const reach = x2 > x1 ? gap : GAP.leastX;
  if (x2 > x1 && x2 - x1 <= gap) return `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`;
  const lane = y1 + ((NODE.height + GAP.y) / 2) * (y2 < y1 ? -1 : 1) + laneOffset;
  const [start, end] = x2 > x1 ? [x1 + reach, x2 - reach] : [x1, x2];
  return `M${x1} ${y1}C${x1 + reach / 2} ${y1} ${x1 + reach / 2} ${lane} ${start} ${lane}H${end}C${x2 - reach / 2} ${lane} ${x2 - reach / 2} ${y2} ${x2} ${y2}`;
}

function NodeBox({
  node,
  at,
  isDimmed,
  onFocus,
}: {
  node: MapNode;
  at: Point;
  isDimmed: boolean;
  onFocus: (isFocused: boolean) => void;
}) {
  const isService = node.type === 'service';
  const errorRate = share(node.errors, node.count);
  return (
    <a
      class={classes('map-node', !isService && 'dependency', errorTone(errorRate), isDimmed && 'dimmed')}
      style={{ left: `${at.x}px`, top: `${at.y}px`, width: `${NODE.width}px`, height: `${NODE.height}px` }}
      href={isService ? serviceHref(node.name, '/traces') : undefined}
      onPointerEnter={() => onFocus(true)}
      onPointerLeave={() => onFocus(false)}
      onFocus={() => onFocus(true)}
      onBlur={() => onFocus(false)}
    >
      <strong class="truncate" title={node.name}>
        {isService ? <ServiceName name={node.name} /> : node.name}
      </strong>
      <span class="truncate">
        {isService ? '' : `${node.type} · `}
        {formatTraffic(node.count)}
        {node.errors > 0 && (
          <>
            {' '}
            · <span class={errorTone(errorRate)}>{formatPercent(errorRate)}</span>
          </>
        )}
        {node.p95_ms !== null && ` · ${formatDuration(node.p95_ms)}`}
      </span>
    </a>
  );
}

function Graph({ nodes, edges }: MapReply) {
  const ref = useRef<HTMLDivElement>(null);
  const room = useSize(ref).width - 2 * MARGIN;
  const [focused, setFocused] = useState<number>();
  const cells = useMemo(() => layOutGraph(nodes.length, edges), [nodes, edges]);

  const lastColumn = largest(cells.map(({ column }) => column));
  const gap = Math.min(Math.max((room - NODE.width) / (lastColumn || 1) - NODE.width, GAP.leastX), GAP.mostX);
  const pointOf = ({ column, row }: Cell = { column: 0, row: 0 }) => ({
    x: MARGIN + column * (NODE.width + gap),
    y: MARGIN + row * (NODE.height + GAP.y),
  });
  const corner = pointOf({ column: lastColumn, row: largest(cells.map(({ row }) => row)) });
  const size = { width: `${corner.x + NODE.width + MARGIN}px`, height: `${corner.y + NODE.height + MARGIN}px` };
  const zoom = Math.min(Math.max((room + 2 * MARGIN) / (corner.x + NODE.width + MARGIN), LEAST_ZOOM), 1);
  const busiest = largest(edges.map(({ calls }) => calls));
  const isLit = (edge: Call) => focused === undefined || edge.from === focused || edge.to === focused;
  const isNear = (node: number) =>
    focused === undefined ||
    node === focused ||
    edges.some((edge) => isLit(edge) && (edge.from === node || edge.to === node));

  return (
    <div ref={ref} class="map-scroll">
      <div class="map" style={{ ...size, zoom }}>
        <svg style={size} aria-hidden="true">
          <marker
            id="map-arrow"
            viewBox="0 0 8 8"
            refX={7}
            refY={4}
            markerWidth={8}
            markerHeight={8}
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 0L8 4L0 8z" />
          </marker>
          {edges
            .toSorted((a, b) => a.errors - b.errors)
            .map((edge, at) => (
              <path
                key={at}
                class={classes('map-edge', errorTone(share(edge.errors, edge.calls)), !isLit(edge) && 'dimmed')}
                d={curve(
                  pointOf(cells[edge.from]),
                  pointOf(cells[edge.to]),
                  gap,
                  LANE_OFFSETS[edge.to % LANE_OFFSETS.length],
                )}
                stroke-width={1 + 1.5 * share(edge.calls, busiest)}
                marker-end="url(#map-arrow)"
              />
            ))}
        </svg>
        {nodes.map((node, at) => (
          <NodeBox
            key={at}
            node={node}
            at={pointOf(cells[at])}
            isDimmed={!isNear(at)}
            onFocus={(isFocused) => setFocused(isFocused ? at : undefined)}
          />
        ))}
      </div>
    </div>
  );
}

function CallTable({ nodes, edges }: MapReply) {
  const nameOf = (at: number) => nodes[at]?.name ?? '';
  const titleOf = (call: Call) => `${nameOf(call.from)} → ${nameOf(call.to)}`;
  const columns: Column<Call>[] = [
    {
      title: 'Call',
      grow: true,
      sort: { key: 'name', value: titleOf },
      cell: titleOf,
    },
    {
      title: 'Traffic',
      numeric: true,
      sort: { key: 'calls', value: (call) => call.calls },
      cell: (call) => formatTraffic(call.calls),
    },
    {
      title: 'Errors',
      numeric: true,
      sort: { key: 'errors', value: (call) => share(call.errors, call.calls) },
      cell: (call) => <ErrorRate errors={call.errors} error_rate={share(call.errors, call.calls)} />,
    },
    {
      title: 'Mean',
      numeric: true,
      optional: true,
      sort: { key: 'mean', value: (call) => call.mean_ms },
      cell: (call) => formatDuration(call.mean_ms),
    },
  ];
  return <Table label="Calls" columns={columns} rows={edges} defaultSort="-calls" />;
}

export function MapPage() {
  const map = useRanged('services/map');
  return (
    <Page title="Service map" timed>
      <View
        of={map}
        height={320}
        empty={({ nodes }) => nodes.length === 0 && <Empty icon="map" title="No spans in this range" height={320} />}
      >
        {(reply) => (
          <div class="stack">
            <Card
              title="Services"
              hint={`traffic, error rate and P95${reply.estimated ? ', estimated from sampled spans' : ''}`}
              flush
            >
              <Graph {...reply} />
            </Card>
            {reply.edges.length > 0 && (
              <Card title="Calls" flush>
                <CallTable {...reply} />
              </Card>
            )}
          </div>
        )}
      </View>
    </Page>
  );
}
