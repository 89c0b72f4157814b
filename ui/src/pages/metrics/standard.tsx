// Ready-made panels for whatever standard metrics are present.
import { useState } from 'preact/hooks';
import { may } from '../../api/session';
import type { Metric } from '../../api/types';
import { Button, LinkButton } from '../../components/button';
import { FilterBox } from '../../components/filter_box';
import { Card, Page } from '../../components/layout';
import { Empty, View } from '../../components/states';
import { Suggestions } from '../../components/suggestions';
import { allOf } from '../../lib/filter';
import { param } from '../../lib/router';
import { AddToDashboard } from '../dashboards/add';
import { MetricTabs } from './controls';
import { exploreHref, findMetric, type Panel, PanelChart, useMetrics } from './panel';
import { metricsProbe } from './probe';
import { sectionsFor } from './standard_panels';

function Section({ title, panels, metrics }: { title: string; panels: Panel[]; metrics: Metric[] }) {
  const [isAdding, setAdding] = useState(false);
  const filtered = panels.map((panel) => ({
    ...panel,
    // Prometheus' counters among these are named like counters, so the others are gauges.
    agg: panel.agg ?? (findMetric(metrics, panel.metric)?.type === 'unknown' ? 'avg' : undefined),
    q: allOf(panel.q, param('q')) || undefined,
  }));
  return (
    <section class="stack" aria-label={title}>
      <div class="row">
        <h2 class="metric-section">{title}</h2>
        {may('editor') && (
          <Button variant="quiet" small icon="plus" onClick={() => setAdding(true)}>
            Add to a dashboard
          </Button>
        )}
      </div>
      <div class="standard-panels">
        {filtered.map((panel) => (
          <Card
            key={panel.title}
            title={panel.title ?? undefined}
            flush
            actions={
              <LinkButton
                variant="quiet"
                small
                icon="search"
                label={`Explore ${panel.metric}`}
                href={exploreHref(panel)}
              />
            }
          >
            <PanelChart panel={panel} metrics={metrics} />
          </Card>
        ))}
      </div>
      {isAdding && <AddToDashboard panels={filtered} name={title} onClose={() => setAdding(false)} />}
    </section>
  );
}

export function StandardPage() {
  const present = useMetrics(param('q'));
  const sections = sectionsFor(new Set(present.data?.metrics.map(({ name }) => name)));
  const nothing = (
    <Empty
      icon="metrics"
      title={`No standard metrics ${param('q') ? 'match this filter' : 'in this range'}`}
      height={320}
    >
      <p>
        Panels appear here for the Collector's hostmetrics receiver, the node exporter, and the runtime metrics of the
        JVM, Node.js, Go, .NET and Python.
      </p>
      <Suggestions source="metrics" probe={metricsProbe((names) => sectionsFor(names).length > 0)} />
    </Empty>
  );
  return (
    <Page title="Metrics" timed>
      <MetricTabs />
      <FilterBox
        source="metrics"
        scope={{ name: sections[0]?.panels[0]?.metric }}
        placeholder="Filter: host.name:web-1 service:checkout"
      />
      <View of={present} height={320} empty={() => sections.length === 0 && nothing}>
        {({ metrics }) => (
          <div class="stack">
            {sections.map((section) => (
              <Section key={section.title} {...section} metrics={metrics} />
            ))}
          </div>
        )}
      </View>
    </Page>
  );
}
