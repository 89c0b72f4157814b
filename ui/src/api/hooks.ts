// Requests as the state of a component. A request is cancelled as soon as its answer is no longer wanted.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useInterval, useLatest } from '../lib/hooks';
import { now, polls, rangeParams, refreshes } from '../lib/range';
import type { Params } from '../lib/router';
import { createStore, useStore } from '../lib/store';
import { ApiError, apiUrl, asApiError, fetchJson } from './client';
import type { ReplyOf, Route } from './routes';

/** In an outage, the pause between attempts doubles from the first to the second. */
const RETRY_MIN_MS = 1000;
const RETRY_MAX_MS = 8000;
/** A poll leaves a slow request alone. After this long it counts as failed, and the next gets as much again. */
const POLL_PATIENCE_MS = 45_000;

export interface FailedRefresh {
  error: ApiError;
  /** When the answer that is still shown came. */
  answeredAt: number;
}

export type Remote<T> = {
  /** Asks again at once. */
  reload: () => void;
  /** Asks again unless an answer is on its way. For timers. */
  poll: () => void;
} & (
  | { state: 'loading'; data?: undefined }
  | { state: 'failed'; error: ApiError; data?: undefined }
  /** `stale` data answers an earlier question to the same route, and is shown until the new answer comes. */
  | { state: 'ready'; data: T; stale: boolean; failedRefresh?: FailedRefresh }
);

/** `replace` shows data that is newer than the answer, such as the reply to a save. */
export type Replaceable<T> = Remote<T> & { replace: (data: T) => void };

interface Outcome<T> {
  subject: string;
  question: string;
  /** The last answer to this question, which outlasts later failures. */
  answer?: { data: T; at: number };
  /** The last of the `count` failures since. */
  failure?: { error: ApiError; count: number };
}

/** Of everything on the page that shows an old answer. */
export const failedRefreshes = createStore<readonly FailedRefresh[]>([]);

function useReportedRefresh({ answer, failure }: Partial<Outcome<unknown>> = {}): FailedRefresh | undefined {
  const error = failure?.error;
  const answeredAt = answer?.at;
  useLayoutEffect(() => {
    if (!error || answeredAt === undefined) return;
    const mine = { error, answeredAt };
    failedRefreshes.set([...failedRefreshes.get(), mine]);
    return () => failedRefreshes.set(failedRefreshes.get().filter((each) => each !== mine));
  }, [error, answeredAt]);
  return error && answeredAt !== undefined ? { error, answeredAt } : undefined;
}

/**
 * Runs `load` whenever `question` changes, and on a refresh; a null question asks nothing. An old answer stands in for
 * the new one while `subject` stays the same. A refresh that fails leaves the answer, and so the forms that are drawn
 * from it, in place. During an outage it asks again by itself.
 *
 * `load` is given the answer that is shown for the same question. `known` gives one to show before the first comes.
 */
export function useLoad<T>(
  subject: string,
  question: string | null,
  load: (signal: AbortSignal, shown?: T) => Promise<T>,
  known?: () => Outcome<T>['answer'],
): Replaceable<T> {
  const [outcome, setOutcome] = useState<Outcome<T>>();
  const [reloads, setReloads] = useState(0);
  const refreshCount = useStore(refreshes);
  const pending = useRef<{ deadline: number; giveUp: () => void }>(null);
  const current = outcome?.subject === subject && outcome.question === question ? outcome : undefined;
  const latest = useLatest({ load, known, current });

  useLayoutEffect(() => {
    if (question === null) return;
    const controller = new AbortController();
    const { load, known, current } = latest.current;
    const answer = current ? current.answer : known?.();
    if (answer && !current) setOutcome({ subject, question, answer });
    const finish = (result: Partial<Outcome<T>>) => {
      if (controller.signal.aborted) return;
      pending.current = null;
      setOutcome({ subject, question, ...result });
    };
    const count = (current?.failure?.count ?? 0) + 1;
    const fail = (cause: unknown) => finish({ answer, failure: { error: asApiError(cause), count } });
    const giveUp = () => {
      fail(new ApiError(0, 'unreachable', 'the server does not answer'));
      controller.abort();
    };
    pending.current = { deadline: performance.now() + count * POLL_PATIENCE_MS, giveUp };
    load(controller.signal, answer?.data).then((data) => finish({ answer: { data, at: now() } }), fail);
    return () => controller.abort();
  }, [subject, question, reloads, refreshCount, latest]);

  const askAgain = () => setReloads((count) => count + 1);
  const reload = () => {
    setOutcome((old) => (old?.answer ? old : undefined));
    askAgain();
  };
  const poll = () => {
    if (!pending.current) askAgain();
    else if (performance.now() > pending.current.deadline) pending.current.giveUp();
  };
  const replace = (data: T) => {
    if (question === null) return;
    setOutcome({ subject, question, answer: { data, at: now() } });
    // The answer that is on its way may be older.
    if (pending.current) askAgain();
  };

  const latestPoll = useLatest(poll);
  useLayoutEffect(() => polls.subscribe(() => latestPoll.current()), [latestPoll]);
  const failure = current?.failure;
  useInterval(failure?.error.isOutage ? Math.min(RETRY_MIN_MS * 2 ** (failure.count - 1), RETRY_MAX_MS) : null, poll);
  const failedRefresh = useReportedRefresh(current);

  const means = { reload, poll, replace };
  if (question !== null && outcome?.subject === subject && outcome.answer)
    return { state: 'ready', data: outcome.answer.data, stale: !current, failedRefresh, ...means };
  return failure ? { state: 'failed', error: failure.error, ...means } : { state: 'loading', ...means };
}

/** GETs a route. A null route waits. */
export function useApi<R extends Route>(route: R | null, params?: Params): Replaceable<ReplyOf<R>> {
  const url = route === null ? null : apiUrl(route, params);
  return useLoad(apiUrl(route ?? ''), url, (signal) => fetchJson<ReplyOf<R>>(url ?? '', { signal }));
}

/** The same, over the range in the time picker. */
export const useRanged = <R extends Route>(route: R | null, params?: Params) =>
  useApi(route, { ...rangeParams(), ...params });

export interface Action<A extends unknown[]> {
  /** Cancels an earlier run. Resolves to whether this one succeeded, and never rejects. */
  run: (...args: A) => Promise<boolean>;
  /** Also forgets the error. */
  cancel: () => void;
  pending: boolean;
  error?: ApiError;
}

/** Work that the user starts, such as saving a form. `signal` aborts when the component goes; a write may ignore it. */
export function useAction<A extends unknown[]>(work: (signal: AbortSignal, ...args: A) => Promise<unknown>): Action<A> {
  const [status, setStatus] = useState<{ pending: boolean; error?: ApiError }>({ pending: false });
  const running = useRef<AbortController>(null);
  useLayoutEffect(() => () => running.current?.abort(), []);

  const run = async (...args: A) => {
    running.current?.abort();
    const { signal } = (running.current = new AbortController());
    setStatus({ pending: true });
    const error = await work(signal, ...args).then(() => undefined, asApiError);
    if (!signal.aborted) setStatus({ pending: false, error });
    return !error;
  };
  const cancel = () => {
    running.current?.abort();
    setStatus((old) => (old.pending || old.error ? { pending: false } : old));
  };
  return { ...status, run, cancel };
}
