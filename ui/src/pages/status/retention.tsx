// Tells admins when retention is not deleting what is due, and lets them end that.
import { useState } from 'preact/hooks';
import { send } from '../../api/client';
import { useApi } from '../../api/hooks';
import { may } from '../../api/session';
import { Button } from '../../components/button';
import { Confirm } from '../../components/overlay';
import { Notice } from '../../components/states';
import { spellSpan } from '../../lib/spell_span';
import { DAY, HOUR, SECOND } from '../../lib/time';

function lagText(ms: number) {
  const unit = ms >= 2 * DAY ? DAY : HOUR;
  return spellSpan(Math.round(ms / unit) * unit);
}

/** A lag ends by itself, so it is told only `withLag`. */
export function RetentionNotice({ withLag }: { withLag?: boolean }) {
  const health = useApi(may('admin') ? '/api/health/deep' : null);
  const [asking, setAsking] = useState(false);
  const isHeld = health.data?.retention_held;
  const lagMs = (health.data?.retention_lag_seconds ?? 0) * SECOND;
  const lags = lagMs >= HOUR;
  if (!isHeld && !(lags && withLag)) return null;
  return (
    <>
      <Notice tone="warn">
        <div class="stack">
          {isHeld && (
            <p>
              This server was restored from a backup that is past its retention or its disk limit. Nothing is deleted,
              and the disk fills, until you apply them. First set both to what you want to keep.
            </p>
          )}
          {lags && (
            <p>
              Retention is {lagText(lagMs)} behind the server's clock, which has jumped ahead, or the machine was off.
              If the clock is wrong, correct it. If it is right, retention catches up by itself within 30 days.
            </p>
          )}
          <div>
            <Button small onClick={() => setAsking(true)}>
              Apply retention
            </Button>
          </div>
        </div>
      </Notice>
      {asking && (
        <Confirm
          title="Apply retention now?"
          verb="Delete older data"
          action={() => send('POST', 'retention/apply').then(health.reload)}
          onClose={() => setAsking(false)}
        >
          In every project, this deletes all that is older than its retention by the server's clock, and the oldest data
          past the disk limit. It cannot be undone.
        </Confirm>
      )}
    </>
  );
}
