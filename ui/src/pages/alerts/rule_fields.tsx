// The fields of a rule's condition. Each appears if the rule's kind has it.
import { useState } from 'preact/hooks';
import type { Metric } from '../../api/types';
import { FilterBox } from '../../components/filter_box';
import { Field, FieldError, Input, type Option, Select } from '../../components/form';
import { type Draft, formatOf, KINDS, type TextField } from './kinds';

const AGGREGATES = ['avg', 'min', 'max', 'sum', 'count', 'last', 'increase', 'rate', 'p50', 'p90', 'p95', 'p99'];
const SIGNALS: Option<string>[] = [
  ['any', 'Anything'],
  ['spans', 'Spans'],
  ['logs', 'Logs'],
  ['metrics', 'Metrics'],
];
const METRIC_LIST = 'alerts-metric-names';

const BY_KEYS = 'keys';

/** The usual groupings are a choice. Requests and tasks can also be grouped by keys that are typed. */
function Grouping({ kind, value, onChange }: { kind: Draft['kind']; value: string; onChange: (by: string) => void }) {
  const [wantsKeys, setWantsKeys] = useState(false);
  const takesKeys = kind !== 'log_count' && kind !== 'no_data';
  const options: Option<string>[] = [['service', 'Each service']];
  if (takesKeys) options.push(['service,name', kind.startsWith('task') ? 'Each task' : 'Each endpoint']);
  options.push(['', 'All together']);
  const hasKeys = takesKeys && (wantsKeys || !options.some(([by]) => by === value));
  if (takesKeys) options.push([BY_KEYS, 'By keys']);
  const choose = (choice: string) => {
    setWantsKeys(choice === BY_KEYS);
    if (choice !== BY_KEYS) onChange(choice);
  };
  const type = (keys: string) => {
    setWantsKeys(true); // The field must stay although the text may pass through one of the usual groupings.
    onChange(keys);
  };
  return (
    <>
      <Field label="Grouping" member={hasKeys ? undefined : 'by'}>
        <Select options={options} value={hasKeys ? BY_KEYS : value} onChange={choose} />
      </Field>
      {hasKeys && (
        <Field label="Group by" member="by" hint="Keys, such as service,customer.id">
          <Input mono value={value} onChange={type} />
        </Field>
      )}
    </>
  );
}

function MetricName({
  metrics,
  value,
  onChange,
}: {
  metrics: Metric[];
  value: string;
  onChange: (name: string) => void;
}) {
  const names = new Set(metrics.map(({ name }) => name));
  return (
    <>
      <input
        class="input mono"
        list={METRIC_LIST}
        required
        spellcheck={false}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      <datalist id={METRIC_LIST}>
        {[...names].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}

export function ConditionFields({
  draft,
  metrics,
  onChange,
}: {
  draft: Draft;
  metrics: Metric[];
  onChange: (name: TextField, text: string) => void;
}) {
  const { kind, fields } = draft;
  const { unit, source } = KINDS[kind];
  const has = (name: TextField) => name in fields;
  const bind = (name: TextField) => ({ value: fields[name] ?? '', onChange: (text: string) => onChange(name, text) });
  const withUnit = (label: string) => (unit ? `${label} (${unit})` : label);
  // A metric's bound is in the unit that is sent, which may be bytes or a share of 1.
  const spelledOut = (bound = '') => {
    const words = kind === 'metric' && bound !== '' && formatOf(draft, metrics)(Number(bound));
    return words !== bound && words;
  };
  return (
    <>
      {has('metric') && (
        <div class="alerts-fields">
          <Field label="Metric">
            <MetricName metrics={metrics} {...bind('metric')} />
          </Field>
          <Field label="Aggregate" member="agg">
            <Select options={AGGREGATES} {...bind('agg')} />
          </Field>
        </div>
      )}
      {source && (
        <div class="field alerts-field">
          <span class="field-label">Filter</span>
          <FilterBox
            source={source}
            scope={has('metric') ? { name: fields.metric } : undefined}
            placeholder="Everything"
            {...bind('filter')}
          />
          <FieldError label="Filter" />
        </div>
      )}
      <div class="alerts-fields">
        {has('signal') && (
          <Field label="Expects" member="signal">
            <Select options={SIGNALS} {...bind('signal')} />
          </Field>
        )}
        {has('by') && kind !== 'metric' && <Grouping kind={kind} {...bind('by')} />}
        {kind === 'metric' && (
          <Field label="Group by" member="by" hint="Keys, such as service,host.name">
            <Input mono {...bind('by')} />
          </Field>
        )}
        {has('above') && (
          <Field label={withUnit('Above')} hint={spelledOut(fields.above)}>
            <Input type="number" step="any" {...bind('above')} />
          </Field>
        )}
        {has('below') && (
          <Field label={withUnit('Below')} hint={spelledOut(fields.below)}>
            <Input type="number" step="any" {...bind('below')} />
          </Field>
        )}
        {has('window') && (
          <Field label="Window" hint="Such as 5m, 2h or 1d">
            <Input required {...bind('window')} />
          </Field>
        )}
        {has('min_count') && (
          <Field
            label="Minimum requests"
            member="min_count"
            hint={kind === 'traffic_drop' ? 'In a usual window' : 'Fewer start no alert'}
          >
            <Input type="number" min={0} {...bind('min_count')} />
          </Field>
        )}
        {has('steady') && (
          <Field label="Steady for" member="steady" hint="Only after sending this long without a gap">
            <Input {...bind('steady')} />
          </Field>
        )}
        {has('for') && (
          <Field label="For" hint="How long it must last before it fires">
            <Input {...bind('for')} />
          </Field>
        )}
      </div>
    </>
  );
}
