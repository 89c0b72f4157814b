import './traces.css';
import { useRanged } from '../../api/hooks';
import { useFeed } from '../../api/lists';
import { Button } from '../../components/button';
import { Facets } from '../../components/facets';
import { FilterBox } from '../../components/filter_box';
import { Card, Page } from '../../components/layout';
import { NothingFound, TermButton, useFacetsToggle } from '../../components/search';
import { CHART_BUCKETS, SeriesChart } from '../../components/series_chart';
import { SpanTable } from '../../components/span_table';
import { More, Newer, View } from '../../components/states';
import { plural } from '../../lib/format';
import { rangeParams, stepOfRange } from '../../lib/range';
import { param, setParams } from '../../lib/router';

function SpanChart() {
  const chart = useRanged('spans/chart', {
    q: param('q'),
    step: stepOfRange(CHART_BUCKETS),
  });
  return (
    <Card title={chart.data ? plural(chart.data.total, 'span') : 'Spans'} flush class="search-chart">
      <SeriesChart
        label="Spans"
        of={chart}
        lines={({ series }) => series.map(({ points }) => ({ label: 'Spans', points }))}
        kind="bars"
        height={104}
      />
    </Card>
  );
}

export function TracesPage() {
  const sort = param('sort') === 'duration' ? 'duration' : null;
  const list = useFeed('spans', 'spans', { ...rangeParams(), q: param('q'), sort });
  const [showsFacets, facetsButton] = useFacetsToggle();
  return (
    <Page title="Traces" timed>
      <div class="row">
        <FilterBox source="spans" placeholder="Search: service:checkout duration:>500ms, or paste a trace id" />
        {facetsButton}
        <TermButton term="status:error">Failed</TermButton>
        <TermButton term="duration:>1s">Slow</TermButton>
        <TermButton term="-parent_span_id:*">Roots</TermButton>
        <Button aria-pressed={sort !== null} onClick={() => setParams({ sort: sort ? null : 'duration' })}>
          Longest first
        </Button>
      </div>
      {list.state !== 'failed' && list.data?.length !== 0 && <SpanChart />}
      <div class="split span-results">
        {showsFacets && <Facets source="spans" />}
        <Card flush>
          <Newer onClick={list.showNewer}>Newer spans</Newer>
          <View of={list} height={260} empty={(spans) => spans.length === 0 && <NothingFound things="spans" />}>
            {(spans) => <SpanTable label="Spans" spans={spans} named />}
          </View>
          <More of={list} />
        </Card>
      </div>
    </Page>
  );
}
