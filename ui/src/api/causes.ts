// Why the failed spans of a list failed. That takes their whole traces, so the list is drawn without waiting for it.
import { useLayoutEffect, useState } from 'preact/hooks';
import { isArriving } from '../lib/arrival';
import { useLatest } from '../lib/hooks';
import { boundsAround } from '../lib/range';
import { MINUTE, nanosToMs } from '../lib/time';
import { get } from './client';
import type { Schema, Span } from './types';

const SPANS_A_REQUEST = 50;
/** How far another host's clock may be off. */
const CLOCK_SKEW = 15 * MINUTE;

export type Cause = Schema<'Cause'>;

const idOf = (span: Span | Cause) => `${span.trace_id}-${span.span_id}`;
const endOf = (span: Span) => nanosToMs(span.start_unix_nano) + span.duration_ms;

async function causesOf(spans: readonly Span[], signal: AbortSignal) {
  const starts = spans.map((span) => nanosToMs(span.start_unix_nano));
  const range = boundsAround(Math.min(...starts) - CLOCK_SKEW, Math.max(...spans.map(endOf)) + CLOCK_SKEW);
  return (await get('spans/causes', { ids: spans.map(idOf).join(), ...range }, signal)).causes;
}

interface Answer {
  cause?: Cause;
  /** No later answer would be better: it names an exception, or the whole trace had arrived. */
  isFinal: boolean;
}

async function answersFor(spans: readonly Span[], signal: AbortSignal) {
  const arriving = new Set(spans.filter((span) => isArriving(endOf(span))));
  const causes = await causesOf(spans, signal);
  return spans.map((span): [string, Answer] => {
    const cause = causes.find((each) => idOf(each) === idOf(span));
    return [idOf(span), { cause, isFinal: cause?.source === 'exception' || !arriving.has(span) }];
  });
}

/** Gives a span's cause once it is known. */
export function useCauses(spans: readonly Span[]) {
  const [answers, setAnswers] = useState<ReadonlyMap<string, Answer>>(new Map());
  const latest = useLatest(answers);
  useLayoutEffect(() => {
    const controller = new AbortController();
    const wanted = spans.filter(
      (span) => span.status === 'error' && span.trace_id && span.span_id && !latest.current.get(idOf(span))?.isFinal,
    );
    const listed = new Set(spans.map(idOf));
    const load = async () => {
      for (let at = 0; at < wanted.length; at += SPANS_A_REQUEST) {
        const added = await answersFor(wanted.slice(at, at + SPANS_A_REQUEST), controller.signal);
        setAnswers((old) => new Map([...old, ...added].filter(([id]) => listed.has(id))));
      }
    };
    // Without its cause, a row says what its own span does.
    load().catch(() => undefined);
    return () => controller.abort();
  }, [spans, latest]);
  return (span: Span) => answers.get(idOf(span))?.cause;
}
