// docs/metrics.md on rates and on sums of gauges. A rate comes from what the writer really did wherever that is known.
//
// Nobody can know when a series stopped, so near the ends of series the server may assume within stated limits. An answer
// is therefore a span `{ low, high, size, sure }`, which is one value wherever nothing is assumed. `size` is that of the
// numbers that it was worked out from, and without `sure` the bucket may be left out.
import { HOUR, MINUTE, SECOND } from '../../lib/otlp.mjs';
import { DID } from '../generate/points.mjs';
import { greatest, groups, least, sum } from './values.mjs';

const BRIDGED = 5n * MINUTE;
const min = (a, b) => (a < b ? a : b);
const max = (a, b) => (a > b ? a : b);
const seconds = (ns) => Number(ns) / Number(SECOND);
const lapsed = (interval) => (5n * interval) / 2n + 1n;
const longestGap = (points) => greatest(points.map(({ time }, i) => (i > 0 ? time - points[i - 1].time : 0n)));

/** Whether a point is in the range, in the hours that it touches, or in the hour on either side of those. */
export const nearTo = ({ from, to }) => ({ time }) => time / HOUR >= from / HOUR - 1n && time / HOUR <= (to - 1n) / HOUR + 1n;

/** What falls into each bucket of a range. */
class Buckets {
  cells = new Map();

  constructor({ from, to, step }, empty) {
    Object.assign(this, { from, to, width: BigInt(step) * SECOND, empty });
  }

  startOf(time) {
    return time - (time % this.width);
  }

  /** Calls `visit` with each bucket's cell, and the part of the time from `from` to `to` that lies in it. */
  each(from, to, visit) {
    for (let at = max(from, this.from); at < min(to, this.to); at = this.startOf(at) + this.width) {
      const start = this.startOf(at);
      const key = Number(start / SECOND);
      if (!this.cells.has(key)) this.cells.set(key, { start, from: max(start, this.from), to: min(start + this.width, this.to), ...this.empty() });
      const cell = this.cells.get(key);
      visit(cell, at, min(cell.to, to));
    }
  }

  spans(spanOf) {
    return new Map([...this.cells].map(([key, cell]) => [key, spanOf(cell)]));
  }
}

function unionLength(stretches) {
  let [length, reach] = [0n, 0n];
  for (const [from, to] of stretches.sort(([a], [b]) => Number(a - b))) {
    length += max(to, reach) - max(from, reach);
    reach = max(to, reach);
  }
  return length;
}

/** How much a point rose in a second: as its writer really counted, or else as if it had risen evenly. */
function paceOf(point, before) {
  const did = point.row.sent[DID];
  const isOneStretch = did && (point.isDelta || (before ? before.row.sent[DID] === did : did.since === point.since));
  return isOneStretch ? did.pace : point.increase / seconds(point.time - point.since);
}

function addRises(buckets, track, isSeen) {
  const paces = [0];
  track.forEach((point, i) => {
    if (point.increase === undefined) return;
    const { time, since, increase } = point;
    // A summary does not keep where deltas overlap.
    const overlaps = point.isDelta && (track[i - 1]?.time > since || track[i + 1]?.time === time);
    const size = Math.abs(point.value) + Math.abs(track[i - 1]?.value ?? 0);
    if (since === undefined || since === time || overlaps || !isSeen(point)) {
      paces.push(increase * Infinity || 0);
      buckets.each(since ?? point.earliest, time + 1n, (cell) => {
        cell[increase < 0 ? 'less' : 'more'] += increase;
        cell.isAssumed = true;
        cell.size += size;
      });
      return;
    }
    const pace = paceOf(point, track[i - 1]);
    paces.push(pace);
    buckets.each(since, time, (cell, from, to) => {
      cell.rose += pace * seconds(to - from);
      cell.size += size;
      cell.covered.push([from, to]);
    });
  });
  return [least(paces), greatest(paces)];
}

/** `tracks` are those of one line, each with all its points. */
export function rates(tracks, question) {
  const buckets = new Buckets(question, () => ({ rose: 0, less: 0, more: 0, size: 0, covered: [], isAssumed: false }));
  const isNear = nearTo(question);
  for (const track of tracks) {
    const isFound = track.some(isNear);
    const [slowest, fastest] = addRises(buckets, track, (point) => (point.isDelta ? isNear(point) : isFound));
    if (tracks.length === 1) continue;
    // Beside others, it may be taken to have kept its pace for a little longer at each end.
    const [first, last] = [track[0], track.at(-1)];
    const lengths = track.map((point) => point.time - (point.since ?? point.earliest ?? point.time));
    const interval = greatest([longestGap(track), ...lengths]);
    const assume = (cell, from, to) => {
      cell.less += slowest * seconds(to - from);
      cell.more += fastest * seconds(to - from);
      cell.isAssumed = true;
    };
    if (first.increase === undefined || first.isDoubtful) buckets.each(first.time - interval, first.time, assume);
    buckets.each(last.time, last.time + lapsed(interval), assume);
  }
  // The time between deltas, or between short-lived processes, may count too.
  const isContinuous = tracks.every((track) => !track[0].isDelta && (tracks.length === 1 || longestGap(track) > 0n));
  return buckets.spans(({ from, to, rose, less, more, size, covered, isAssumed }) => {
    const shortest = seconds(unionLength(covered)) || 1e-9;
    const times = [shortest, isContinuous && !isAssumed ? shortest : seconds(to - from)];
    const values = times.flatMap((time) => [(rose + less) / time, (rose + more) / time]);
    return { low: least(values), high: greatest(values), size: size / shortest, sure: covered.length > 0 };
  });
}

/** Notes in each bucket for how long the series surely counts, and which values it may have there. */
function addLevel(buckets, points, { interval, isAlone, wantsLast, others, markers, mayFollowMarker }) {
  const { from, to } = buckets;
  const { isDelta } = points[0];
  const shares = new Map();
  const note = (start, end, values, isSure) => buckets.each(start, end, (cell, first, last) => {
    if (isDelta && !own.has(cell.start)) return;
    if (!shares.has(cell)) cell.shares.push(shares.set(cell, { values: [], sure: 0n, isSureAtEnd: false }).get(cell));
    const share = shares.get(cell);
    share.values.push(...values(cell));
    if (!isSure) return;
    share.sure += last - first;
    share.isSureAtEnd ||= last === cell.to;
  });
  const steps = groups(points, ({ time }) => (time < from ? 'before' : time >= to ? 'after' : buckets.startOf(time)));
  const meanOf = (step) => sum(step.map(({ value }) => value)) / step.length;
  const own = new Map(steps.filter(([{ time }]) => time >= from && time < to).map((step) => [buckets.startOf(step[0].time), wantsLast ? step.at(-1).value : meanOf(step)]));
  const isMarked = (before, after) => markers.some((time) => time > before.time && time < after.time);
  const isSureBetween = (before, after) => after.time - before.time <= BRIDGED && !isMarked(before, after) && !others.some((other) => other[0].time > before.time && other.at(-1).time < after.time);
  steps.forEach((step, i) => {
    const [first, last, next] = [step[0], step.at(-1), steps[i + 1]];
    const held = (cell) => [own.get(cell.start) ?? last.value];
    const heldOn = (cell) => [...held(cell), last.value];
    const isBridged = next && isSureBetween(last, next[0]);
    step.slice(1).forEach((point, k) => note(step[k].time, point.time, held, isSureBetween(step[k], point)));
    note(last.time, isBridged ? next[0].time : last.time + 1n, held, true);
    if (isAlone) {
      if (next && !isBridged && next[0].time - last.time < lapsed(interval)) note(last.time + 1n, next[0].time, isMarked(last, next[0]) ? heldOn : held, false);
      return;
    }
    // Beside others, it may be taken to have had its value for a little longer at each end.
    const end = greatest([last.time + lapsed(interval), ...markers.filter((time) => time <= last.time + BRIDGED)]);
    if (!isBridged) note(last.time + 1n, end, heldOn, false);
    const firstValues = wantsLast ? step.filter(({ time }) => time === first.time).map(({ value }) => value) : [meanOf(step)];
    const start = first.time - interval - (mayFollowMarker ? interval / 2n : 0n);
    if (i === 0 || !isSureBetween(steps[i - 1].at(-1), first)) note(start, first.time, () => firstValues, false);
  });
}

/** `series` are the levels of one line, each with all its points. */
export function levelSums(series, question, wantsLast) {
  const buckets = new Buckets(question, () => ({ shares: [] }));
  const near = series.map((points) => points.filter(nearTo(question))).filter(({ length }) => length > 0);
  const usual = greatest([MINUTE, ...near.map(longestGap)]);
  const markersOf = ([{ row }]) => question.markersOf(row);
  const markers = near.flatMap(markersOf);
  const hasOtherDeltas = near.length > 1 && near.some(([{ isDelta }]) => isDelta);
  const line = { isAlone: near.length === 1, wantsLast, others: near, mayFollowMarker: markers.length > 0 };
  for (const points of near) addLevel(buckets, points, { ...line, interval: min(longestGap(points) || usual, HOUR), markers: markersOf(points) });
  return buckets.spans(({ from, to, shares }) => {
    if (shares.length === 0) return undefined;
    const bounds = shares.map(({ values, sure, isSureAtEnd }) => {
      const surely = near.length === 1 ? 1 : wantsLast ? Number(isSureAtEnd) : Number(sure) / Number(to - from);
      return values.flatMap((value) => [value * surely, value]);
    });
    const size = sum(bounds.map((values) => greatest(values.map(Math.abs))));
    // A line can go on and yet have no total at the end of a bucket: a marked series is away, or a delta has no point there.
    const mayEndEmpty = wantsLast && (hasOtherDeltas || markers.some((time) => time >= from - lapsed(usual) && time < to));
    const sure = shares.some((share) => (mayEndEmpty ? share.isSureAtEnd : share.sure > 0n));
    return { low: sum(bounds.map(least)), high: sum(bounds.map(greatest)), size: 100 * size, sure };
  });
}
