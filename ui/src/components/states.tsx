// The four states of a view: loading, empty, failed and ready.
import './states.css';
import type { ComponentChildren } from 'preact';
import type { ApiError } from '../api/client';
import { failedRefreshes, type Remote } from '../api/hooks';
import type { Paged } from '../api/lists';
import type { Reply } from '../api/types';
import { classes } from '../lib/classes';
import { isUtc, refreshAll } from '../lib/range';
import { useStore } from '../lib/store';
import { formatClock } from '../lib/time';
import { Button } from './button';
import { Icon, type IconName } from './icon';

/** The server's messages start in lower case, to follow a prefix. */
export const sentence = (text: string) =>
  text.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1));

const minHeight = (height?: number) => (height ? { minHeight: `${height}px` } : undefined);

export function Loading({ height }: { height?: number }) {
  return (
    <div class="state" style={minHeight(height)} role="status" aria-busy="true" aria-label="Loading">
      <span class="spinner" />
    </div>
  );
}

export function Empty({
  title,
  icon,
  height,
  children,
}: {
  title: string;
  icon?: IconName;
  height?: number;
  children?: ComponentChildren;
}) {
  return (
    <div class="state" style={minHeight(height)}>
      {icon && <Icon name={icon} />}
      <p class="state-title">{title}</p>
      {children}
    </div>
  );
}

export function Failed({ error, retry, height }: { error: ApiError; retry?: () => void; height?: number }) {
  return (
    <div class="state failed" style={minHeight(height)} role="alert">
      <Icon name="warning" />
      <p class="state-title">{sentence(error.message)}</p>
      {retry && error.mayPass && <Button onClick={retry}>Try again</Button>}
    </div>
  );
}

export function Notice({
  tone = 'info',
  children,
}: {
  tone?: 'info' | 'good' | 'warn' | 'bad';
  children: ComponentChildren;
}) {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'note'}>
      <Icon name={tone === 'info' ? 'info' : tone === 'good' ? 'check' : 'warning'} />
      <div>{children}</div>
    </div>
  );
}

export const ErrorNotice = ({ error }: { error?: ApiError }) =>
  error ? <Notice tone="bad">{sentence(error.message)}</Notice> : null;

/** Says once for the whole page that it shows old answers. It lies over the page, so that no row moves. */
export function RefreshNotice() {
  const [oldest] = useStore(failedRefreshes).toSorted((a, b) => a.answeredAt - b.answeredAt);
  if (!oldest) return null;
  return (
    <div class="refresh-notice" role="status" aria-label="Not up to date">
      <Notice tone="warn">
        Not refreshed since {formatClock(oldest.answeredAt, isUtc())}: {oldest.error.message}.
        {oldest.error.isOutage && ' Trying again.'}
      </Notice>
      <Button icon="refresh" label="Try now" onClick={refreshAll} />
    </div>
  );
}

interface ViewProps<T> {
  of: Remote<T> & Reply;
  /** What to show in place of an answer with nothing in it: text or an Empty. Falsy if there is something. */
  empty?: (data: T) => ComponentChildren;
  /** Of the other three states, so that the page does not jump. */
  height?: number;
  children: (data: T) => ComponentChildren;
}

export function View<T>({ of: remote, empty, height, children }: ViewProps<T>) {
  if (remote.state === 'loading') return <Loading height={height} />;
  if (remote.state === 'failed') return <Failed error={remote.error} retry={remote.reload} height={height} />;
  const nothing = empty?.(remote.data);
  const partial = remote.partial ?? (remote.data as Reply | undefined)?.partial;
  return (
    <div class={classes('view', remote.stale && 'stale')} aria-busy={remote.stale}>
      {typeof nothing === 'string' && nothing ? (
        <Empty title={nothing} height={height} />
      ) : (
        nothing || children(remote.data)
      )}
      {remote.failedRefresh && !remote.failedRefresh.error.isOutage && (
        <p class="partial" role="note">
          <Icon name="warning" /> Not refreshed: {remote.failedRefresh.error.message}
        </p>
      )}
      {partial && (
        <p class="partial" role="note">
          <Icon name="info" /> Partial: {partial}
        </p>
      )}
    </div>
  );
}

/** The button over a list that holds new rows back for a reader who has scrolled. Put it right before the rows. */
export function Newer({ onClick, children }: { onClick?: () => void; children: string }) {
  const show = ({ currentTarget: button }: { currentTarget: HTMLElement }) => {
    const list = button.closest('.newer')?.parentElement;
    list?.querySelector('[data-place]')?.scrollTo(0, 0);
    if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView({ block: 'start' });
    onClick?.();
  };
  if (!onClick) return null;
  return (
    <div class="newer">
      <Button variant="primary" small icon="up" onClick={show}>
        {children}
      </Button>
    </div>
  );
}

/** The button under a list that has further pages. */
export function More({ of: list }: { of: Paged<unknown> }) {
  if (!list.more) return null;
  return (
    <div class="more">
      <ErrorNotice error={list.moreError} />
      <Button onClick={list.more} pending={list.morePending}>
        Show more
      </Button>
    </div>
  );
}
