// Follows the logs as they arrive.
import { useLayoutEffect, useState } from 'preact/hooks';
import { type ApiError, asApiError, get } from '../../api/client';
import type { Log } from '../../api/types';
import { useLatest } from '../../lib/hooks';
import { rangeParams } from '../../lib/range';

/** Older lines are dropped, from those shown and from those that wait. */
const LINES_MAX = 5000;
const FIRST_LINES = 200;
const BATCH_LINES = 1000;
const PAUSE_MS = 1000;
/** Even a tail that is behind leaves the browser and the server some time. */
const CATCH_UP_PAUSE_MS = 100;

export interface Tail {
  /** Latest arrival first. Undefined until the first answer. */
  logs?: Log[];
  /** How many have arrived while the reader was holding the list still. */
  waiting: number;
  error?: ApiError;
}

interface Lines {
  shown?: Log[];
  held: Log[];
  waiting: number;
}

const NO_LINES: Lines = { held: [], waiting: 0 };

function receive({ shown, held, waiting }: Lines, arrived: Log[], isHeld: boolean): Lines {
  const fresh = [...arrived.toReversed(), ...held];
  if (isHeld && shown) return { shown, held: fresh.slice(0, LINES_MAX), waiting: waiting + arrived.length };
  return { ...NO_LINES, shown: [...fresh, ...(shown ?? [])].slice(0, LINES_MAX) };
}

/** While `isHeld`, the list does not change. */
export function useTail(q: string, isHeld: boolean): Tail {
  const [lines, setLines] = useState(NO_LINES);
  const [error, setError] = useState<ApiError>();
  const holding = useLatest(isHeld);
  const { from } = rangeParams();

  useLayoutEffect(() => {
    const controller = new AbortController();
    let timer: ReturnType<typeof setTimeout>;
    const poll = async (cursor?: string) => {
      const again = (next: string | undefined, pause: number) =>
        void (timer = setTimeout(() => void poll(next), pause));
      if (document.hidden) return again(cursor, PAUSE_MS);
      try {
        const params = { q, from, cursor, limit: cursor ? BATCH_LINES : FIRST_LINES };
        const reply = await get('logs/tail', params, controller.signal);
        if (controller.signal.aborted) return;
        setError(undefined);
        if (!cursor || reply.logs.length > 0) setLines((old) => receive(old, reply.logs, holding.current));
        again(reply.next_cursor, reply.more ? CATCH_UP_PAUSE_MS : PAUSE_MS);
      } catch (cause) {
        if (controller.signal.aborted) return;
        const failure = asApiError(cause);
        setError(failure);
        // After a 401 the reader logs in again, and expects the lines that came meanwhile.
        if (failure.mayPass || failure.status === 401) again(cursor, 2 * PAUSE_MS);
      }
    };
    setLines(NO_LINES);
    setError(undefined);
    void poll();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [q, from, holding]);

  useLayoutEffect(() => {
    if (!isHeld) setLines((old) => (old.waiting > 0 ? receive(old, [], false) : old));
  }, [isHeld]);

  return { logs: lines.shown, waiting: lines.waiting, error };
}
