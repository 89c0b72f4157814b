// Searches that find something, for a page whose own found nothing. The server says which filters may have been meant,
// and each is tried before it is offered.
import './suggestions.css';
import { useLayoutEffect, useState } from 'preact/hooks';
import { get } from '../api/client';
import { useLatest } from '../lib/hooks';
import { ALL_TIME, isAllTime, rangeParams } from '../lib/range';
import { hrefWith, param, type Params } from '../lib/router';
import { SECOND } from '../lib/time';

const OFFERED_MAX = 3;
/** For all tries together. A pattern reads every row, and nobody asked for these. */
const PATIENCE_MS = 10 * SECOND;

export interface Suggestion {
  title: string;
  /** To the parameters of the page. */
  changes: Params;
}

/** Whether the page would show anything with these parameters: the range, `q`, and those of a Suggestion. */
export type Probe = (params: Params, signal: AbortSignal) => Promise<boolean>;

/** For a route whose reply has a list of the same name. */
export const listProbe =
  (route: 'logs' | 'spans' | 'issues' | 'endpoints' | 'tasks'): Probe =>
  async (params, signal) => {
    const reply: Partial<Record<typeof route, unknown[]>> = await get(route, { ...params, limit: 1 }, signal);
    return reply[route]?.length !== 0;
  };

interface SuggestionsProps {
  /** Whose fields the filter names. */
  source: 'logs' | 'spans' | 'metrics' | 'issues';
  probe: Probe;
  /** The page's own ways of showing more. */
  others?: Suggestion[];
}

const ALL_RETAINED: Suggestion = { title: 'Search all retained time', changes: { from: ALL_TIME, to: null } };

const overAllTime = ({ title, changes }: Suggestion): Suggestion => ({
  title: `${title}, over all retained time`,
  changes: { ...changes, ...ALL_RETAINED.changes },
});

async function alternativesOf(
  source: SuggestionsProps['source'],
  q: string,
  signal: AbortSignal,
): Promise<Suggestion[]> {
  if (!q) return [];
  const reply = await get(`${source}/alternatives`, { q }, signal);
  return reply.alternatives.map(({ q, title }) => ({ title, changes: { q } }));
}

/** Tries one at a time, so that a small server has a core left. */
async function* findSuggestions({ source, probe, others = [] }: SuggestionsProps, signal: AbortSignal) {
  const asked = { ...rangeParams(), q: param('q') };
  const mayWiden = !isAllTime() || asked.to !== 'now';
  let count = 0;
  async function* tryEach(suggestions: Suggestion[], most: number) {
    for (const suggestion of suggestions) {
      if (count >= most || !(await probe({ ...asked, ...suggestion.changes }, signal))) continue;
      count++;
      yield suggestion;
    }
  }

  let untried = mayWiden ? [ALL_RETAINED] : [];
  try {
    const near = [...others, ...(await alternativesOf(source, asked.q, signal))];
    yield* tryEach(near, OFFERED_MAX);
    yield* tryEach(untried, Infinity);
    untried = [];
    if (mayWiden && count === 0) yield* tryEach(near.map(overAllTime), OFFERED_MAX);
  } catch {
    // The server was too slow or too busy to rule this out.
    yield* untried;
  }
}

export function Suggestions(props: SuggestionsProps) {
  const [found, setFound] = useState<Suggestion[]>([]);
  const [isBusy, setBusy] = useState(true);
  const latest = useLatest(props);
  // Not on a refresh, which may come every few seconds.
  const question = location.search;
  useLayoutEffect(() => {
    const left = new AbortController();
    const collect = async () => {
      const signal = AbortSignal.any([left.signal, AbortSignal.timeout(PATIENCE_MS)]);
      for await (const suggestion of findSuggestions(latest.current, signal))
        if (!left.signal.aborted) setFound((earlier) => [...earlier, suggestion]);
      if (!left.signal.aborted) setBusy(false);
    };
    setFound([]);
    setBusy(true);
    void collect();
    return () => left.abort();
  }, [question, latest]);

  return (
    <ul class="search-suggestions" aria-label="Searches to try" aria-busy={isBusy}>
      {found.map(({ title, changes }, at) => (
        <li key={at}>
          <a href={hrefWith(changes)}>
            {title} {changes.q && <code>{changes.q}</code>}
          </a>
        </li>
      ))}
      {isBusy && <li>Trying similar searches…</li>}
    </ul>
  );
}
