// The alerts that are firing now, whatever the time range.
import { LinkButton } from '../../components/button';
import { Card } from '../../components/layout';
import { Notice } from '../../components/states';
import { formatCount } from '../../lib/format';
import { href } from '../../lib/router';
import { AlertLine, useLive } from '../alerts/parts';

const LISTED = 3;

export function FiringAlerts() {
  const active = useLive('alerts');
  if (active.state === 'failed')
    return <Notice tone="warn">It is not known whether alerts are firing: {active.error.message}</Notice>;
  const { alerts = [], total = 0 } = active.data ?? {};
  const firing = alerts.filter(({ state }) => state === 'firing');
  if (firing.length === 0) return null;
  // The reply has those that fire first, and may end among them.
  const count = formatCount(firing.length) + (firing.length === alerts.length && total > alerts.length ? '+' : '');
  const listed = firing.toSorted((a, b) => Number(a.silenced) - Number(b.silenced)).slice(0, LISTED);
  return (
    <Card
      title="Firing alerts"
      hint={firing.length > LISTED && `${LISTED} of ${count}`}
      flush
      actions={
        <LinkButton variant="quiet" small href={href('/alerts')}>
          All alerts
        </LinkButton>
      }
    >
      <ul class="alerts-list">
        {listed.map((alert) => (
          <AlertLine key={alert.id} alert={alert} />
        ))}
      </ul>
    </Card>
  );
}
