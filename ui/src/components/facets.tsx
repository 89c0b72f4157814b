// The commonest values among the rows that the filter selects. A click puts one into the filter.
import './facets.css';
import { useRanged } from '../api/hooks';
import type { Schema } from '../api/types';
import { hasTerm, term, toggleTerm } from '../lib/filter';
import { formatNumber, share } from '../lib/format';
import { useInterval } from '../lib/hooks';
import { param, setParams } from '../lib/router';
import { Button } from './button';
import { View } from './states';

const VALUES_PER_KEY = 8;

type Facet = Schema<'Facet'>;

function FacetValues({ facet: { key, values }, total }: { facet: Facet; total: number }) {
  const toggle = (toggled: string) => setParams({ q: toggleTerm(param('q'), toggled) });
  return (
    <details class="facet" open aria-label={key}>
      <summary class="truncate" title={key}>
        {key}
      </summary>
      {values.map(({ value, count }) => (
        <div key={value} class="facet-value" style={{ '--share': `${share(count, total) * 100}%` }}>
          <button
            type="button"
            title={value}
            aria-pressed={hasTerm(param('q'), term(key, value))}
            onClick={() => toggle(term(key, value))}
          >
            <span class="truncate">{value || '""'}</span>
            <span class="muted">{formatNumber(count)}</span>
          </button>
          <Button
            variant="quiet"
            small
            icon="minus"
            label={`Exclude ${value}`}
            onClick={() => toggle(`-${term(key, value)}`)}
          />
        </div>
      ))}
    </details>
  );
}

/** With `everyMs`, they are counted again that often. */
export function Facets({ source, everyMs = null }: { source: 'logs' | 'spans'; everyMs?: number | null }) {
  const facets = useRanged(`${source}/facets`, {
    q: param('q'),
    limit: VALUES_PER_KEY,
  });
  useInterval(everyMs, facets.poll);
  // The list beside this says that there is nothing, or what is wrong with the filter.
  if (facets.data?.total === 0 || (facets.state === 'failed' && facets.error.status === 400)) return null;
  return (
    <aside class="facets" aria-label="Facets">
      <View of={facets}>
        {(reply) =>
          reply.facets.map(
            (facet) => facet.values.length > 0 && <FacetValues key={facet.key} facet={facet} total={reply.total} />,
          )
        }
      </View>
    </aside>
  );
}
