// Lists that are read a page at a time, and that keep the reader's place through a refresh and through Back.
import { useLayoutEffect } from 'preact/hooks';
import { useLatest } from '../lib/hooks';
import { isScrolled, recall, recallList, remember, rememberList } from '../lib/places';
import { now } from '../lib/range';
import type { Params } from '../lib/router';
import { type ApiError, apiUrl, fetchJson } from './client';
import { type Remote, useAction, useLoad } from './hooks';
import type { ReplyOf, Route } from './routes';

/** After a reload of the tab, a list reads this many of its pages again at most. */
const RECALLED_PAGES_MAX = 20;

export type Paged<T> = Remote<T[]> & {
  /** Asks for the next page. Absent at the end. */
  more?: () => void;
  /** Where the next page starts. */
  cursor?: string | null;
  morePending: boolean;
  moreError?: ApiError;
  /** Of a feed that is holding newer rows back. */
  showNewer?: () => void;
  partial?: string;
};

/** The pages of a list that have been read. */
interface Pages<T> {
  rows: T[];
  count: number;
  cursor: string | null;
  partial?: string;
  /** When the first of them was read. */
  readAt: number;
  newer?: Pages<T>;
}

type ListReply<K extends string, T> = Record<K, T[]> & { next_cursor: string | null; partial?: string };
/** A row of the list that a reply has under the name `K`. */
type RowOf<Reply, K extends string> = K extends unknown
  ? Reply extends Record<K, (infer Row)[]>
    ? Row
    : never
  : never;
/** Reads the page after those given, and adds it to them. */
type PageReader<T> = (before?: Pages<T>) => Promise<Pages<T>>;

async function readPages<T>(read: PageReader<T>, count: number) {
  let pages = await read();
  while (pages.count < count && pages.cursor !== null) pages = await read(pages);
  return pages;
}

function useList<T, K extends string>(
  route: string,
  field: K,
  params: Params,
  refresh: (read: PageReader<T>, shown: Pages<T>) => Promise<Pages<T>>,
): Paged<T> {
  const url = apiUrl(route, params);
  const reader = (signal: AbortSignal) => async (before?: Pages<T>) => {
    const reply = await fetchJson<ListReply<K, T>>(apiUrl(route, { ...params, cursor: before?.cursor }), { signal });
    return {
      rows: [...(before?.rows ?? []), ...reply[field]],
      count: (before?.count ?? 0) + 1,
      cursor: reply.next_cursor,
      partial: before?.partial ?? reply.partial,
      readAt: before?.readAt ?? now(),
    };
  };
  const load = (signal: AbortSignal, shown?: Pages<T>) =>
    shown
      ? refresh(reader(signal), shown)
      : readPages(reader(signal), Math.min(recall<number>(url) ?? 1, RECALLED_PAGES_MAX));
  const list = useLoad<Pages<T>>(apiUrl(route), url, load, () => recallList(url));

  const pages = list.state === 'ready' && !list.stale ? list.data : undefined;
  useLayoutEffect(() => {
    if (!pages) return;
    remember(url, pages.count);
    rememberList(url, { data: pages, at: pages.readAt });
  }, [url, pages]);

  const latest = useLatest(pages);
  const next = useAction(async (signal, before: Pages<T>) => {
    const longer = await reader(signal)(before);
    if (signal.aborted) return;
    const wasRefreshed = latest.current !== before;
    list.replace({ ...longer, newer: before.newer });
    if (wasRefreshed) list.reload();
  });
  const cancel = useLatest(next.cancel);
  useLayoutEffect(() => cancel.current, [url, cancel]);

  if (list.state !== 'ready') return { ...list, morePending: false };
  const { rows, cursor, partial, newer } = list.data;
  const more = () => {
    if (pages && !next.pending) void next.run(pages);
  };
  const showNewer = (fresh: Pages<T>) => {
    next.cancel();
    list.replace(fresh);
  };
  return {
    ...list,
    data: rows,
    cursor,
    partial,
    more: cursor === null ? undefined : more,
    morePending: next.pending,
    moreError: next.error,
    showNewer: pages && newer ? () => showNewer(newer) : undefined,
  };
}

/** A list that grows by a page at a time. `field` names the list in the reply. A refresh keeps its length. */
export const usePages = <R extends Route, K extends string>(route: R, field: K, params: Params) =>
  useList<RowOf<ReplyOf<R>, K>, K>(route, field, params, (read, shown) => readPages(read, shown.count));

/** The same for a list with the newest row first, where a refresh would push away what a reader has scrolled to. */
export const useFeed = <R extends Route, K extends string>(route: R, field: K, params: Params) =>
  useList<RowOf<ReplyOf<R>, K>, K>(route, field, params, async (read, shown) => {
    const fresh = await read();
    if (!isScrolled() || shown.rows.length === 0) return fresh;
    const isSame = JSON.stringify(fresh.rows) === JSON.stringify(shown.rows.slice(0, fresh.rows.length));
    return { ...shown, newer: isSame ? undefined : fresh };
  });
