// One trace: its spans as a waterfall, with its logs in place.
import './traces.css';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { useApi } from '../../api/hooks';
import type { Issue, Log, Span } from '../../api/types';
import { LinkButton } from '../../components/button';
import { Checkbox, Input } from '../../components/form';
import { Icon } from '../../components/icon';
import { Page } from '../../components/layout';
import { RefreshButton } from '../../components/refresh_button';
import { Empty, Notice, View } from '../../components/states';
import { CopyButton, Time } from '../../components/text';
import { formatCount, formatDuration, plural } from '../../lib/format';
import { useDebounced, useIsPhone, useLatest } from '../../lib/hooks';
import { issueHref } from '../../lib/links';
import { ALL_TIME, boundsAround, rangeWith } from '../../lib/range';
import { href, navigate, param, setParams } from '../../lib/router';
import { tellServicesApart } from '../../lib/services';
import { HOUR, nanosToMs } from '../../lib/time';
import type { PageProps } from '..';
import { StateBadge, titleOf } from '../issues/parts';
import { LogInspector } from '../logs/parts';
import { useArrivals } from './arrivals';
import { FAILED, finderOf, ORPHAN } from './find';
import { SpanInspector } from './span_inspector';
import { buildTree, type Row, type Tree } from './tree';
import { Waterfall } from './waterfall';

const LOGS_MAX = 2000;
const ISSUES_MAX = 3;
const TYPING_PAUSE_MS = 150;
/** Clocks differ, and a line may be written well after its span has ended. */
const LOG_MARGIN = HOUR;
/** The `span` parameter once the inspector has been closed. Without one, a failed trace opens at its cause. */
const NO_SPAN = 'none';

const select = (row?: Row) =>
  setParams({ span: row?.span?.span_id ?? NO_SPAN, line: row?.log?.position }, { replace: true });

/** Enter selects the next row that has the text, and with Shift the one before. */
function FindBox({ rows, selected }: { rows: readonly Row[]; selected?: Row }) {
  const find = param('find');
  const [text, setText] = useState(find);
  const settled = useDebounced(text, TYPING_PAUSE_MS);
  useLayoutEffect(() => setParams({ find: settled }, { replace: true }), [settled]);
  const typed = useLatest(settled);
  useLayoutEffect(() => {
    if (find !== typed.current) setText(find);
  }, [find, typed]);
  const step = (event: KeyboardEvent) => {
    if (event.key !== 'Enter' || !text.trim()) return;
    const ordered = event.shiftKey ? rows.toReversed() : rows;
    const next = selected ? ordered.indexOf(selected) + 1 : 0;
    const found = [...ordered.slice(next), ...ordered.slice(0, next)].find(finderOf(text));
    if (found) select(found);
  };
  return (
    <Input
      type="search"
      label="Find in this trace"
      placeholder="Find"
      value={text}
      onChange={setText}
      onKeyDown={step}
    />
  );
}

/** A count of spans with a mark, which leads to them. */
function Marked({ mark, rows, children }: { mark: string; rows: Row[]; children: string }) {
  // On a phone the inspector would hide the waterfall.
  const span = useIsPhone() ? null : rows[0]?.key;
  return (
    <button
      type="button"
      title="Find them"
      onClick={() => setParams({ find: mark, span, line: null }, { replace: true })}
    >
      {children}
    </button>
  );
}

function Facts({ spans, tree }: { spans: Span[]; tree: Tree }) {
  const failed = tree.rows.filter((row) => row.span?.status === 'error');
  const orphans = tree.rows.filter((row) => row.span && row.isOrphan);
  return (
    <ul class="trace-facts" aria-label="About this trace">
      <li>
        <strong>{formatDuration(tree.duration)}</strong>
      </li>
      <li>
        <Time time={nanosToMs(tree.startNanos)} precision="milliseconds" />
      </li>
      <li>{plural(spans.length, 'span')}</li>
      <li>{plural(new Set(spans.map((span) => span.service)).size, 'service')}</li>
      {failed.length > 0 && (
        <li class="bad">
          <Marked mark={FAILED} rows={failed}>{`${formatCount(failed.length)} failed`}</Marked>
        </li>
      )}
      {orphans.length > 0 && (
        <li class="warn">
          <Marked mark={ORPHAN} rows={orphans}>
            {plural(orphans.length, 'orphan')}
          </Marked>
        </li>
      )}
    </ul>
  );
}

function Issues({ issues, time }: { issues: Issue[]; time: number }) {
  return issues.map((issue) => (
    <a key={issue.id} class="trace-issue" href={issueHref(issue.id, rangeWith(time))}>
      <Icon name="warning" />
      <span class="truncate">
        <strong>{titleOf(issue)}</strong> {issue.message}
      </span>
      <StateBadge issue={issue} />
      <span class="push">Open the issue</span>
    </a>
  ));
}

function Trace({ id, spans, bare, cause }: { id: string; spans: Span[]; bare: Tree; cause?: string }) {
  const time = nanosToMs(bare.startNanos);
  const scope = { q: `trace_id:${id}`, ...boundsAround(time - LOG_MARGIN, time + bare.duration + LOG_MARGIN) };
  const logs = useApi('logs', {
    ...scope,
    include: 'position',
    limit: LOGS_MAX,
  });
  const issues = useApi('issues', { ...scope, limit: ISSUES_MAX }).data?.issues ?? [];
  const showsLogs = param('logs') !== 'off';
  const lines = showsLogs ? (logs.data?.logs as Log[] | undefined) : undefined; // `include` gives each its position.
  const tree = useMemo(() => (lines?.length ? buildTree(spans, lines.toReversed()) : bare), [spans, lines, bare]);

  // On a phone the inspector would hide the waterfall.
  const opensAtCause = !useIsPhone();
  const key = param('line') || param('span') || (opensAtCause && cause);
  const selected = key ? tree.rows.find((row) => row.key === key) : undefined;
  const filterLogs = (q: string) => navigate(href('/logs', { q, ...rangeWith(time) }));
  return (
    <div class="trace" aria-busy={logs.state === 'loading'}>
      <div class="row">
        <Facts spans={spans} tree={bare} />
        <div class="row push">
          <Checkbox
            label={`Logs${logs.data ? ` (${formatCount(logs.data.logs.length)})` : ''}`}
            value={showsLogs}
            onChange={(on) => setParams({ logs: on ? null : 'off' }, { replace: true })}
          />
          <FindBox rows={tree.rows} selected={selected} />
          <LinkButton icon="logs" href={href('/logs', scope)}>
            Open in Logs
          </LinkButton>
        </div>
      </div>
      <Issues issues={issues} time={time} />
      {logs.state === 'failed' && (
        <Notice tone="warn">The logs of this trace could not be read: {logs.error.message}</Notice>
      )}
      {lines && logs.data?.next_cursor && (
        <Notice>Only the newest {plural(lines.length, 'log line')} are in the waterfall.</Notice>
      )}
      <div class="split">
        <div class="card split-main">
          <Waterfall tree={tree} selected={selected} onSelect={select} />
        </div>
        {selected?.span && (
          <SpanInspector key={selected.key} row={selected} traceDuration={tree.duration} onClose={() => select()} />
        )}
        {selected?.log && (
          <LogInspector
            log={selected.log}
            filtering={{ onFilter: filterLogs }}
            actions={
              <LinkButton
                small
                icon="logs"
                href={href('/logs', { line: selected.key, around: 'service', ...rangeWith(time) })}
              >
                Lines around
              </LinkButton>
            }
            onClose={() => select()}
          />
        )}
      </div>
    </div>
  );
}

export function TracePage({ args: { id = '' } }: PageProps) {
  const trace = useApi(`traces/${encodeURIComponent(id)}`);
  const spans = useMemo(() => trace.data && tellServicesApart(trace.data.spans), [trace.data]);
  const isPhone = useIsPhone();
  const bare = useMemo(() => spans && buildTree(spans, []), [spans]);
  useArrivals(trace.state === 'failed' && trace.error.status === 404, bare);
  const copy = (
    <CopyButton text={id} label="Copy the trace id">
      <code>{id}</code>
    </CopyButton>
  );
  return (
    <Page
      title={bare?.rows[0]?.span?.name || 'Trace'}
      parent={{ title: 'Traces', href: href('/traces') }}
      actions={
        <>
          {!isPhone && copy}
          <RefreshButton />
        </>
      }
      fills
    >
      {trace.state === 'failed' && trace.error.status === 404 ? (
        <Empty icon="search" title="There are no spans with this trace id" height={320}>
          <p>The trace may not have been sampled, may be still on its way, or may be older than the retention.</p>
          <LinkButton href={href('/logs', { q: `trace_id:${id}`, from: ALL_TIME, to: null })}>
            Look for its logs
          </LinkButton>
        </Empty>
      ) : (
        <View of={trace} height={320}>
          {() => spans && bare && <Trace id={id} spans={spans} bare={bare} cause={trace.data?.cause_span_id} />}
        </View>
      )}
    </Page>
  );
}
