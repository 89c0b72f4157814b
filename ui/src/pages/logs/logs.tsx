import { useRanged } from '../../api/hooks';
import type { ChartReply } from '../../api/types';
import { Button } from '../../components/button';
import { Facets } from '../../components/facets';
import { FilterBox } from '../../components/filter_box';
import { Card, Page } from '../../components/layout';
import { useFacetsToggle } from '../../components/search';
import { CHART_BUCKETS, SeriesChart } from '../../components/series_chart';
import { plural } from '../../lib/format';
import { useInterval } from '../../lib/hooks';
import { rangeParams, stepOfRange } from '../../lib/range';
import type { Severity } from '../../lib/records';
import { param, setParams } from '../../lib/router';
import { ColumnPicker } from './columns';
import { ExportMenu } from './export';
import { FoundLines, LiveLines } from './list';
import { SEVERITY_COLORS } from './parts';

/** How often the chart and the facets follow the live lines. */
const LIVE_MS = 5000;

/** The worst are at the bottom, where their changes are easiest to see. */
const linesOf = ({ series }: ChartReply) =>
  series
    .map(({ labels: { severity = '' }, points }) => ({
      label: severity,
      color: SEVERITY_COLORS[severity as Severity],
      points,
    }))
    .reverse();

function SeverityChart({ isLive }: { isLive: boolean }) {
  const chart = useRanged('logs/chart', {
    q: param('q'),
    step: stepOfRange(CHART_BUCKETS),
  });
  useInterval(isLive ? LIVE_MS : null, chart.poll);
  // The list under this says that there is nothing, or what is wrong with the filter.
  if (chart.data?.total === 0 || (chart.state === 'failed' && chart.error.status === 400)) return null;
  return (
    <Card title={chart.data ? plural(chart.data.total, 'line') : 'Lines'} flush class="search-chart">
      <SeriesChart label="Lines by severity" of={chart} lines={linesOf} kind="bars" height={104} />
    </Card>
  );
}

export function LogsPage() {
  const endsNow = rangeParams().to === 'now';
  const isLive = param('live') !== '' && endsNow;
  const toggleLive = () =>
    setParams({ live: isLive ? null : 'on', line: null, ...(endsNow ? {} : { from: null, to: null }) });
  const [showsFacets, facetsButton] = useFacetsToggle();
  return (
    <Page title="Logs" timed fills>
      <div class="row">
        <FilterBox source="logs" placeholder="Search: timeout severity:>=error service:checkout, or paste a trace id" />
        {facetsButton}
        <Button icon={isLive ? 'pause' : 'play'} aria-pressed={isLive} onClick={toggleLive}>
          Live
        </Button>
        <ColumnPicker />
        <ExportMenu />
      </div>
      <SeverityChart isLive={isLive} />
      <div class="split">
        {showsFacets && <Facets source="logs" everyMs={isLive ? LIVE_MS : null} />}
        {isLive ? <LiveLines /> : <FoundLines />}
      </div>
    </Page>
  );
}
