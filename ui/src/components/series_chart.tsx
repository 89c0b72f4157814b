// A chart of a reply, in each of its states.
import type { ComponentProps } from 'preact';
import { useMemo } from 'preact/hooks';
import { type Remote, useRanged } from '../api/hooks';
import type { ChartReply, Version } from '../api/types';
import { term } from '../lib/filter';
import { stepOfRange } from '../lib/range';
import { Chart, CHART_HEIGHT, type Line, type Marker } from './chart';
import { View } from './states';

/** Enough buckets to show a change, and few enough for bars. */
export const CHART_BUCKETS = 90;
const MARKER_PLACES = 300;

type SeriesChartProps<T> = Omit<ComponentProps<typeof Chart>, 'lines' | 'step'> & {
  of: Remote<T>;
  lines: (reply: T) => Line[];
  empty?: string;
};

export function SeriesChart<T extends Pick<ChartReply, 'step'>>({
  of: remote,
  lines,
  empty = 'No data in this range',
  ...chart
}: SeriesChartProps<T>) {
  const drawn = remote.data ? lines(remote.data) : [];
  return (
    <View
      of={remote}
      height={chart.height ?? CHART_HEIGHT}
      empty={() => drawn.every((line) => line.points.length === 0) && empty}
    >
      {(reply) => <Chart {...chart} lines={drawn} step={reply.step} />}
    </View>
  );
}

/** The versions seen in the range, of one service or of all, and a marker for each that was deployed in it. */
export function useVersions(service?: string): { versions: Version[]; markers: Marker[] } {
  const reply = useRanged('versions', {
    q: service && term('service', service),
    step: stepOfRange(MARKER_PLACES),
  }).data;
  return useMemo(() => {
    const versions = reply?.versions ?? [];
    const markerOf = (each: Version) => ({
      time: Date.parse(each.first_seen),
      label: service ? each.version : `${each.service} ${each.version}`,
      short: each.version,
    });
    return { versions, markers: versions.filter((each) => each.deployed).map(markerOf) };
  }, [reply, service]);
}
