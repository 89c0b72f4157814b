// One query of a metric, drawn. Explorer, ready-made pages and saved dashboards all use it.
import './metrics.css';
import { get } from '../../api/client';
import { type Remote, useLoad, useRanged } from '../../api/hooks';
import type { Metric, Reply, Schema } from '../../api/types';
import { CHART_HEIGHT, type Line } from '../../components/chart';
import { SeriesChart } from '../../components/series_chart';
import { View } from '../../components/states';
import { serviceColor } from '../../lib/colors';
import { splitKeys } from '../../lib/filter';
import { formatCount, largest } from '../../lib/format';
import { elapsedRange, rangeParams, stepOfRange } from '../../lib/range';
import { href, param } from '../../lib/router';
import { finite, wholeBuckets } from '../../lib/series';
import { MINUTE } from '../../lib/time';
import { Numbers } from './numbers';
import {
  aggregatesOf,
  isAddedUp,
  isDistribution,
  isOfLastPoints,
  PERCENTILES,
  type Scale,
  scaleOf,
  shapeOf,
} from './units';

const BUCKETS = 180;
const LINES_MAX = 30;
/** SDKs export once a minute. With a shorter step, most buckets would have no average, percentile or increase. */
const LEAST_STEP = MINUTE;

/** 200 years. Buckets start at multiples of the step, so the first holds any range. */
const ONE_BUCKET_STEP = '73000d';

const NO_PERCENTILES = 'This is the average, because the metric was sent without these percentiles.';

export const DISPLAYS = ['line', 'stacked', 'number'] as const;

export type Panel = Schema<'Panel'>;

export interface PanelData extends Reply {
  step: number;
  /** The first that was used. */
  agg?: string;
  /** Then each line has one point, which is for all of the range. */
  isWholeRange: boolean;
  isAddedUp: boolean;
  /** Highest first, but for percentiles. */
  lines: Line[];
  scale: Scale;
}

export function useMetrics(q?: string) {
  return useRanged('metrics', { q });
}

/** A name may come with several types or units; the first stands for it. */
export const findMetric = (metrics: readonly Metric[], name: string) => metrics.find((metric) => metric.name === name);

export const metricStep = () => param('step') || stepOfRange(BUCKETS, LEAST_STEP);

export const exploreHref = ({ metric, agg, by, q, display }: Panel) =>
  href('/metrics/explore', { name: metric, agg, by, q, display });

/** An empty one leaves the choice to the server. */
export function aggregatesFor(panel: Panel, metric: Metric | undefined) {
  if (panel.agg || !metric || metric.type === 'unknown') return [panel.agg ?? ''];
  if (panel.display === 'number' && shapeOf(metric) === 'up-down counter') return ['last'];
  return isDistribution(metric) && !panel.by && (panel.display ?? 'line') === 'line'
    ? PERCENTILES
    : [aggregatesOf(metric)[0]];
}

/** The highest value that the panel shows of a line. */
function peakOf({ display }: Panel, line: Line) {
  const shown = finite(line.points).slice(display === 'number' ? -1 : 0);
  return largest(shown.map(([, value]) => Math.abs(value)));
}

export function usePanel(panel: Panel, metric: Metric | undefined): Remote<PanelData> {
  const aggs = aggregatesFor(panel, metric);
  const isWholeRange = panel.display === 'number' && !aggs.some((agg) => isOfLastPoints(metric, agg));
  const step = isWholeRange ? ONE_BUCKET_STEP : metricStep();
  const params = { ...rangeParams(), name: panel.metric, by: panel.by, q: panel.q, step };
  const keys = splitKeys(panel.by ?? '');
  return useLoad(
    JSON.stringify([panel.metric, isWholeRange]),
    JSON.stringify([params, aggs, panel.agg, panel.display === 'number']),
    async (signal) => {
      const ask = (agg: string) => get('metrics/query', { ...params, agg }, signal);
      let replies = await Promise.all(aggs.map(ask));
      if (!panel.agg && metric && isDistribution(metric) && replies.every(({ series }) => series.length === 0)) {
        const average = await ask('avg');
        if (average.series.length > 0) replies = [{ ...average, partial: average.partial ?? NO_PERCENTILES }];
      }
      const lines = replies.flatMap(({ series, agg = '', step: seconds }) =>
        series.map(({ labels, points }) => ({
          label:
            keys.length === 0
              ? agg
              : keys
                  .map((key) => labels[key])
                  .filter(Boolean)
                  .join(' · ') || '(not set)',
          // A bucket that holds less time than the others would read as a fall.
          points: isAddedUp(metric, agg) ? wholeBuckets(points, seconds, elapsedRange()) : points,
        })),
      );
      const ordered =
        keys.length === 0
          ? lines
          : lines
              .map((line) => ({ line, peak: peakOf(panel, line) }))
              .sort((a, b) => b.peak - a.peak)
              .map(({ line }) => line);
      return {
        lines: ordered,
        isWholeRange,
        step: replies[0]?.step ?? 1,
        agg: replies[0]?.agg,
        isAddedUp: isAddedUp(metric, replies[0]?.agg ?? ''),
        partial: replies.find((reply) => reply.partial)?.partial,
        scale: scaleOf(metric, replies[0]?.agg ?? ''),
      };
    },
  );
}

/** By name, so that a host has one colour in all the panels that show the same ones. A service has its own. */
function drawnLines({ by }: Panel, { lines }: PanelData) {
  const drawn = lines.slice(0, LINES_MAX).sort((a, b) => a.label.localeCompare(b.label));
  const isByService = /^(service|(resource\.)?service\.name)$/.test(by?.trim() ?? '');
  return isByService ? drawn.map((line) => ({ ...line, color: serviceColor(line.label) })) : drawn;
}

export function PanelView({
  panel,
  data,
  height = CHART_HEIGHT,
}: {
  panel: Panel;
  data: Remote<PanelData>;
  height?: number;
}) {
  const count = data.data?.lines.length ?? 0;
  return (
    <>
      {panel.display === 'number' ? (
        <View of={data} empty={({ lines }) => lines.length === 0 && 'No data in this range'}>
          {(shown) => <Numbers {...shown} lines={shown.lines.slice(0, LINES_MAX)} isGrouped={Boolean(panel.by)} />}
        </View>
      ) : (
        <SeriesChart
          label={panel.title || panel.metric}
          of={data}
          lines={(shown) => drawnLines(panel, shown)}
          kind={panel.display === 'stacked' ? 'stacked' : 'line'}
          height={height}
          legend={count > 1 || Boolean(panel.by)}
          {...data.data?.scale}
        />
      )}
      {count > LINES_MAX && (
        <p class="partial">
          The {LINES_MAX} highest of {formatCount(count)} series
        </p>
      )}
    </>
  );
}

export const PanelChart = ({ panel, metrics }: { panel: Panel; metrics: readonly Metric[] }) => (
  <PanelView panel={panel} data={usePanel(panel, findMetric(metrics, panel.metric))} />
);
