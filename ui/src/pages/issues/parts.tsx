// How an issue is shown, wherever it is.
import './issues.css';
import { send } from '../../api/client';
import { useAction } from '../../api/hooks';
import { may } from '../../api/session';
import type { Issue } from '../../api/types';
import { Button } from '../../components/button';
import { Badge } from '../../components/layout';
import { toast } from '../../components/overlay';
import type { Column } from '../../components/table';
import { ServiceName } from '../../components/text';
import { formatCount } from '../../lib/format';
import { refreshAll } from '../../lib/range';
import { param } from '../../lib/router';

export const titleOf = (issue: Issue) => issue.type || 'Exception';

export const firstSeen = (issue: Issue) => issue.first_seen_ever ?? issue.first_seen;

export function StateBadge({ issue }: { issue: Issue }) {
  if (issue.state === 'regressed')
    return (
      <Badge tone="bad" title="It came back after it was resolved">
        Regression
      </Badge>
    );
  if (issue.state === 'resolved') return <Badge tone="good">Resolved</Badge>;
  if (issue.state === 'ignored') return <Badge>Ignored</Badge>;
  return issue.new ? (
    <Badge tone="accent" title="First seen in this range">
      New
    </Badge>
  ) : null;
}

/** Where there is little room, a type's package is cut before its name. */
function TypeName({ type }: { type: string }) {
  const nameAt = type.lastIndexOf('.') + 1;
  return (
    <span class="issue-type" title={type}>
      {nameAt > 0 && <span class="truncate muted">{type.slice(0, nameAt)}</span>}
      <strong class="truncate">{type.slice(nameAt)}</strong>
    </span>
  );
}

export const ISSUE_COLUMN: Column<Issue> = {
  title: 'Issue',
  grow: true,
  cell: (issue) => (
    <>
      <span class="issue-line">
        <TypeName type={titleOf(issue)} /> <StateBadge issue={issue} />
      </span>
      <span class="issue-line muted">
        <ServiceName name={issue.service} />{' '}
        <span class="truncate" title={issue.message}>
          {issue.message}
        </span>
      </span>
    </>
  ),
};

export const COUNT_COLUMN: Column<Issue> = { title: 'Count', numeric: true, cell: (issue) => formatCount(issue.count) };

const CHANGES = {
  resolved: { verb: 'Resolve', icon: 'check', done: 'Resolved. If it comes back, it is marked as a regression.' },
  ignored: { verb: 'Ignore', icon: 'mute', done: 'Ignored' },
  open: { verb: 'Reopen', icon: 'refresh', done: 'Reopened' },
} as const;

const sayNotChanged = (error: Error) => toast(`Not changed: ${error.message}`);

/** The toast outlives the row and the page, so undoing names its project, and refreshes whatever is shown by then. */
async function changeState(issue: Issue, state: keyof typeof CHANGES) {
  const route = `issues/${encodeURIComponent(issue.id)}/state` as const;
  const params = { project: param('project') };
  // A regression is an issue that was resolved, and has occurred since.
  const before = { state: issue.state === 'regressed' ? 'resolved' : issue.state, since: issue.state_changed };
  await send('PUT', route, { state }, { params });
  toast(CHANGES[state].done, () => void send('PUT', route, before, { params }).then(refreshAll, sayNotChanged));
}

/** `compact` leaves only the icons, for a row of a table. */
export function StateButtons({
  issue,
  compact,
  onChanged,
}: {
  issue: Issue;
  compact?: boolean;
  onChanged: () => void;
}) {
  const change = useAction((_signal, state: keyof typeof CHANGES) =>
    changeState(issue, state).then(onChanged, sayNotChanged),
  );
  if (!may('editor')) return null;
  const states =
    issue.state === 'open' || issue.state === 'regressed' ? (['resolved', 'ignored'] as const) : (['open'] as const);
  return states.map((state) => {
    const { verb, icon } = CHANGES[state];
    const look = compact
      ? ({ variant: 'quiet', small: true, label: verb } as const)
      : ({ variant: state === 'resolved' ? 'primary' : undefined, children: verb } as const);
    return <Button key={state} icon={icon} disabled={change.pending} onClick={() => change.run(state)} {...look} />;
  });
}
