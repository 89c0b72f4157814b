import { useRanged } from '../../api/hooks';
import type { Schema } from '../../api/types';
import { Card } from '../../components/layout';
import { View } from '../../components/states';
import { BLUE, RED } from '../../lib/colors';
import { formatCount, formatDuration, largest, plural, share } from '../../lib/format';
import { spansHref, type WorkKind } from '../../lib/links';

const AXIS_LABELS = 6;

type Bucket = Schema<'DurationBucket'>;

function durationTerms({ from_ms: from, to_ms: to }: Bucket) {
  const ms = (value: number) => `${Number(value.toFixed(6))}ms`;
  return to === 0 ? 'duration:<=0ms' : `duration:>=${ms(from)} duration:<${ms(to)}`;
}

function Bars({ buckets, spans }: { buckets: Bucket[]; spans: string }) {
  const most = largest(buckets.map(({ count }) => count));
  const labelEvery = Math.ceil(buckets.length / AXIS_LABELS);
  return (
    <div class="distribution">
      {buckets.map((bucket, at) => {
        const { from_ms: from, to_ms: to, count, errors } = bucket;
        const text = `${formatDuration(from)} to ${formatDuration(to)}: ${plural(count, 'call')}${errors ? `, ${formatCount(errors)} failed` : ''}`;
        const background = `linear-gradient(${RED} ${share(errors, count) * 100}%, ${BLUE} 0)`;
        return (
          <div key={at}>
            {count > 0 && (
              <a href={spansHref(spans, durationTerms(bucket))} title={text} aria-label={text}>
                <span style={{ height: `${share(count, most) * 100}%`, background }} />
              </a>
            )}
            {at % labelEvery === 0 && (at === 0 || at + labelEvery / 2 < buckets.length) && (
              <small>{formatDuration(from)}</small>
            )}
          </div>
        );
      })}
    </div>
  );
}

/** `spans` is `q` as a filter on all spans. */
export function Distribution({ kind, q, spans }: { kind: WorkKind; q: string; spans: string }) {
  const distribution = useRanged(`${kind}/distribution`, { q });
  return (
    <Card title="Latency distribution" hint="choose a bar to see its traces" flush class="distribution-card">
      <View of={distribution} height={200} empty={({ total }) => total === 0 && 'No data in this range'}>
        {({ buckets }) => <Bars buckets={buckets} spans={spans} />}
      </View>
    </Card>
  );
}
