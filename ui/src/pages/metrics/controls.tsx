// The controls of a metric's query.
import { useRanged } from '../../api/hooks';
import type { Metric } from '../../api/types';
import { Button } from '../../components/button';
import { FilterBox } from '../../components/filter_box';
import { FieldError, Segmented, Select } from '../../components/form';
import { Tabs } from '../../components/layout';
import { splitKeys } from '../../lib/filter';
import { currentPath, href } from '../../lib/router';
import { aggregatesFor, type Panel } from './panel';
import { aggregateName, aggregatesOf } from './units';

const DISPLAY_OPTIONS = [
  ['line', 'Lines'],
  ['stacked', 'Stacked'],
  ['number', 'Number'],
] as const;

export function MetricTabs() {
  const tabs = [
    ['Explore', '/metrics/explore'],
    ['Hosts and runtimes', '/metrics/standard'],
  ] as const;
  return <Tabs tabs={tabs.map(([title, path]) => ({ title, href: href(path), current: path === currentPath() }))} />;
}

export function QueryControls({
  panel,
  metric,
  chosen,
  onChange,
}: {
  panel: Panel;
  metric?: Metric;
  /** The aggregate that the server chose, for a metric of unknown type. */
  chosen?: string;
  onChange: (changes: Partial<Panel>) => void;
}) {
  const scope = { name: panel.metric };
  const known = useRanged(panel.metric ? 'metrics/keys' : null, scope).data?.keys.map(({ key }) => key) ?? [];
  const by = splitKeys(panel.by ?? '');
  const setKeys = (keys: string[]) => onChange({ by: keys.join(',') || undefined });
  const usual = aggregatesFor({ ...panel, agg: chosen }, metric)
    .map(aggregateName)
    .join(', ');
  const aggregates = [...new Set([...(metric ? aggregatesOf(metric) : []), ...(panel.agg ? [panel.agg] : [])])];
  return (
    <div class="stack">
      <FilterBox
        source="metrics"
        scope={scope}
        placeholder="Filter: service:checkout"
        value={panel.q ?? ''}
        onChange={(q) => onChange({ q: q || undefined })}
      />
      <FieldError label="Filter" />
      <div class="row">
        <Select
          label="Aggregate"
          value={panel.agg ?? ''}
          options={[
            ['', usual ? `${usual} (default)` : 'Default'],
            ...aggregates.map((agg) => [agg, aggregateName(agg)] as const),
          ]}
          onChange={(agg) => onChange({ agg: agg || undefined })}
        />
        {by.map((key) => (
          <Button
            key={key}
            aria-pressed
            label={`Stop grouping by ${key}`}
            icon="close"
            onClick={() => setKeys(by.filter((each) => each !== key))}
          >
            {key}
          </Button>
        ))}
        <Select
          key={by.length}
          label="Group by"
          value=""
          options={[['', 'Group by…'], ...known.filter((key) => !by.includes(key))]}
          onChange={(key) => key && setKeys([...by, key])}
        />
        <span class="push" />
        <Segmented
          label="Display"
          value={panel.display ?? 'line'}
          options={DISPLAY_OPTIONS}
          onChange={(display) => onChange({ display: display === 'line' ? undefined : display })}
        />
      </div>
    </div>
  );
}
