// docs/metrics.md, point by point.
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/otlp.mjs';
import { difference, Loose, rounded, withinOnePercent } from './expected.mjs';
import { lookUp, matcher } from './filter.mjs';
import { bucketsOf, edges, growth, percentileBucket } from './histograms.mjs';
import { levelSums, nearTo, rates } from './timeline.mjs';
import { asText, compareLists, greatest, groupBy, groups, identity, least, oldestFirst, percentile, sum } from './values.mjs';

const EXACT_VALUES = 2048;
const DELTA = 1;
const YOUNG = 2n * MINUTE;
const OLD_TOTAL = 1000;
/** A bucket with more first points that may or may not count is not checked. */
const DOUBTS_MAX = 8;
const TEMPORALITIES = [null, 'delta', 'cumulative'];
const DEFAULT_AGGREGATES = { level: 'avg', counter: 'rate', histogram: 'p95', summary: 'p95' };

export function metricList(store, question) {
  const metrics = [...new Set(store.select('metrics', question).map((row) => row.metric))].map((metric) => ({
    name: metric.name,
    type: metric.type.replace('Histogram', '_histogram'),
    unit: metric.unit,
    description: metric.description ?? '',
    temporality: TEMPORALITIES[metric.temporality ?? 0],
    monotonic: metric.monotonic ?? false,
  }));
  return metrics.sort((a, b) => compareLists([a.name, a.type, a.unit], [b.name, b.type, b.unit]));
}

function kindOf({ type, temporality, monotonic }) {
  if (type === 'sum') return monotonic || temporality === DELTA ? 'counter' : 'level';
  return type === 'gauge' ? 'level' : type === 'summary' ? 'summary' : 'histogram';
}

const numberOf = (point) => Number(point.asInt ?? point.asDouble ?? point.count);
const isNumber = ({ kind }) => kind === 'level' || kind === 'counter';

/** What a point adds if it counts in full. */
function inFull(kind, point) {
  const increase = numberOf(point);
  if (kind !== 'histogram') return { increase, observedSum: point.sum };
  const buckets = bucketsOf(point);
  const { min, max } = edges(buckets, point);
  return { increase, observedSum: point.sum, buckets, min: point.min ?? min, max: point.max ?? max };
}

/** What a point adds to the one before, or undefined after a reset. */
function sinceBefore(kind, before, point) {
  const increase = numberOf(point) - numberOf(before);
  if (kind === 'level') return { increase };
  const observedSum = point.sum === undefined || before.sum === undefined ? undefined : point.sum - before.sum;
  if (kind !== 'histogram') return increase < 0 ? undefined : { increase, observedSum };
  const buckets = growth(before, point);
  return buckets && { increase, observedSum, buckets, ...edges(buckets, point) };
}

/** Whether the first point of a total counts by its own series alone, as that of a restart or of a first export. */
function startedWithIt(track, series, { from, to }) {
  const [{ time, sent: { startTimeUnixNano: start } }] = track;
  if (start === 0n || start >= time) return false;
  if (time - start <= YOUNG || series.some((row) => row.time <= start && row.time >= from - HOUR)) return true;
  const inRange = track.filter((row) => row.time < to);
  const known = inRange.length > 1 ? inRange : track.filter((row) => row.time < to || nearTo({ from, to })(row));
  const interval = known.length > 1 ? (known.at(-1).time - time) / BigInt(known.length - 1) : 0n;
  return time - start <= HOUR && (interval === 0n || time - start <= 2n * interval + interval / 2n);
}

/**
 * What the first point of a total adds, and `since` when, or else from which `earliest` time. If other metrics or other
 * writers may show that its process was running without it, it `isDoubtful`.
 */
function birth(kind, track, series, question) {
  const [row] = track;
  const { time, sent: { startTimeUnixNano: start } } = row;
  const hasStart = start > 0n && start < time;
  const full = inFull(kind, row.sent);
  if (hasStart && time - start < SECOND) return { ...full, earliest: time - DAY, isDoubtful: kind === 'counter' && full.increase > OLD_TOTAL };
  if (hasStart && time - start <= YOUNG) return { ...full, since: start };
  const reach = (other) => (other.metric.name === row.metric.name ? DAY : HOUR + (time % HOUR));
  const earlier = question.rowsOfResource(row).filter((other) => other.time <= time - SECOND && other.time >= time - reach(other) - SECOND);
  const earliest = hasStart ? start : time - DAY;
  const isSibling = (other) => other.metric.name === row.metric.name && other.time >= time - DAY && trackOf(other) === start;
  if (startedWithIt(track, series, question) || (hasStart && earlier.some(isSibling))) return { ...full, earliest, since: earlier.length > 0 ? undefined : start };
  const mayCount = earlier.length > 0 || (hasStart && series[0].time <= start);
  return mayCount ? { ...full, earliest, isDoubtful: true } : {};
}

function change(kind, track, index, series, question) {
  const { time, metric, sent } = track[index];
  if (metric.temporality === DELTA) {
    const start = sent.startTimeUnixNano;
    const startsWithExport = time - start < SECOND && (index === 0 || track[index - 1].time < question.from - HOUR);
    return { ...inFull(kind, sent), isDelta: true, since: start > 0n && start < time && !startsWithExport ? start : undefined, earliest: time - 8n * HOUR };
  }
  if (index === 0) return kind === 'level' ? {} : birth(kind, track, series, question);
  const before = track[index - 1];
  return { ...(sinceBefore(kind, before.sent, sent) ?? inFull(kind, sent)), since: before.time };
}

/** Totals have a track for each start time. */
const trackOf = ({ metric, sent }) => (kindOf(metric) === 'level' || metric.temporality === DELTA ? 0n : sent.startTimeUnixNano);

/** The tracks of one series. Each is a list of points, oldest first, with what they add. */
function tracksOf(rows, question) {
  const kind = kindOf(rows[0].metric);
  return groups(rows.sort(oldestFirst), trackOf).map((track) => {
    return track.map((row, i) => ({ time: row.time, row, kind, value: numberOf(row.sent), ...change(kind, track, i, rows, question) }));
  });
}

const defined = (values) => values.filter((value) => value !== undefined);
const bySeries = (points) => groups(points, ({ row }) => row.series);

/** Each summary's last value of a quantile. */
function quantiles(points, quantile, notes) {
  const lastPoints = bySeries(points.filter(({ kind }) => kind === 'summary')).map((series) => series.at(-1).row.sent);
  const values = defined(lastPoints.map((point) => point.quantileValues.find((entry) => entry.quantile === quantile)?.value));
  if (values.length > 1) notes.estimated = true;
  return values;
}

/** The sum of `terms` over `divisor`. A difference is only as exact as the `points` that it was taken between. */
function total(terms, points, divisor = 1) {
  const present = defined(terms);
  if (present.length === 0 || divisor === 0) return undefined;
  return rounded(sum(present) / divisor, sum([...present, ...points.map(({ value }) => value)].map(Math.abs)) / divisor);
}

function extreme(pick, field, quantile) {
  return (points, { notes }) => {
    const values = [...defined(points.map((p) => (isNumber(p) ? p.value : p[field]))), ...quantiles(points, quantile, notes)];
    return values.length > 0 ? rounded(pick(values)) : undefined;
  };
}

function percentileOf(percent) {
  return (points, { notes }) => {
    if (points[0].kind === 'summary') {
      const values = quantiles(points, percent / 100, notes);
      return values.length > 0 ? greatest(values) : undefined;
    }
    const values = points.filter(isNumber).map(({ value }) => value);
    const estimated = new Set(values).size > EXACT_VALUES;
    notes.estimated ||= estimated;
    if (values.length < points.length) {
      const slack = (value) => (estimated ? Math.abs(value) / 100 : 0);
      const alone = ({ value }) => ({ buckets: [{ key: value, low: value - slack(value), high: value + slack(value), count: 1 }], min: value, max: value });
      return percentileBucket(points.map((p) => (isNumber(p) ? alone(p) : p)).filter(({ buckets }) => buckets), percent);
    }
    return estimated ? withinOnePercent(percentile(values, percent)) : percentile(values, percent);
  };
}

/** The sum of `terms`, and of the line's levels, which are a span of timeline.mjs. */
function totalWith(levels, terms, points) {
  const present = defined(terms);
  if (!levels) return total(present, points);
  const { low, high, size, sure } = levels;
  const slack = 1e-12 * (size + sum([...present, ...points.map(({ value }) => value)].map(Math.abs)));
  const fits = (value) => typeof value === 'number' && value >= low + sum(present) - slack && value <= high + sum(present) + slack;
  const span = new Loose(`${low + sum(present)} to ${high + sum(present)}`, fits);
  return sure ? span : anyOf([span, total(present, points)]);
}

const anyOf = (choices) => new Loose(`one of ${JSON.stringify(choices)}`, (value) => choices.some((choice) => !difference(value, choice)));
const butLevels = (points) => points.filter(({ kind }) => kind !== 'level');

const AGGREGATES = {
  avg: (points) => {
    const counted = points.filter((p) => isNumber(p) || p.observedSum !== undefined);
    const count = sum(counted.map((p) => (isNumber(p) ? 1 : p.increase)));
    return total(counted.map((p) => (isNumber(p) ? p.value : p.observedSum)), points, count);
  },
  min: extreme(least, 'min', 0),
  max: extreme(greatest, 'max', 1),
  count: (points) => total(points.map((p) => (isNumber(p) ? 1 : p.increase)), []),
  sum: (points, { span }) => totalWith(span, butLevels(points).map((p) => (isNumber(p) ? p.increase : p.observedSum)), points),
  last: (points, { span }) => totalWith(span, [], []),
  increase: (points) => total(points.map(({ increase }) => increase), points),
  rate: (points, { span }) => totalWith(span, [], []),
  ...Object.fromEntries([50, 90, 95, 99].map((percent) => [`p${percent}`, percentileOf(percent)])),
};

/** The value of a bucket, whichever of its doubtful first points count. */
function bucketValue(agg, points, context) {
  const doubtful = points.filter(({ isDoubtful }) => isDoubtful);
  if (doubtful.length === 0 || agg === 'rate' || agg === 'last') return AGGREGATES[agg](points, context);
  const counting = (chosen) => {
    const asBaseline = ({ time, row, kind, value }) => ({ time, row, kind, value });
    return AGGREGATES[agg](points.map((p) => (p.isDoubtful && !((chosen >> doubtful.indexOf(p)) & 1) ? asBaseline(p) : p)), context);
  };
  const fits = (value) => {
    if (doubtful.length > DOUBTS_MAX) return true;
    for (let chosen = 2 ** doubtful.length - 1; chosen >= 0; chosen--) if (!difference(value, counting(chosen))) return true;
    return false;
  };
  return new Loose(`from ${JSON.stringify(counting(0))} to ${JSON.stringify(counting(-1))}`, fits);
}

/** By the start of each bucket, in seconds. */
function lineValues(agg, tracks, question, notes) {
  const { from, to, step } = question;
  const levels = () => bySeries(tracks.flat().filter(({ kind }) => kind === 'level' || agg === 'last').sort((a, b) => oldestFirst(a.row, b.row)));
  const spans = agg === 'rate' ? rates(tracks, question) : agg === 'sum' || agg === 'last' ? levelSums(levels(), question, agg === 'last') : new Map();
  const inRange = tracks.flat().filter(({ time }) => time >= from && time < to).sort((a, b) => oldestFirst(a.row, b.row));
  const buckets = groupBy(inRange, ({ time }) => Math.floor(Number(time / SECOND) / step) * step);
  const times = [...new Set([...buckets.keys(), ...spans.keys()])];
  return new Map(times.map((time) => [time, bucketValue(agg, buckets.get(time) ?? [], { span: spans.get(time), notes })]));
}

/** The lines in order, each with its buckets in order. A bucket whose value may be undefined may be left out. */
function chartOf(lines) {
  const mismatch = (actual) => {
    const left = [...actual];
    for (const { labels, values } of lines) {
      const isThere = left.length > 0 && !difference(left[0].labels, labels);
      const { points, ...rest } = isThere ? left.shift() : { labels, points: [] };
      if (difference(rest, { labels }) || (isThere && points.length === 0)) return `a line with just the labels ${JSON.stringify(labels)} and points`;
      if (points.some(([time], i) => i > 0 && time <= points[i - 1][0])) return 'points in order of time';
      const shown = new Map(points);
      for (const time of new Set([...values.keys(), ...shown.keys()])) {
        const found = difference(shown.get(time), values.get(time));
        if (found) return `otherwise for ${JSON.stringify(labels)} at ${time}:${found}`;
      }
    }
    return left.length > 0 ? `without the line ${JSON.stringify(left[0].labels)}` : undefined;
  };
  const chart = new Loose('a chart', (actual) => !(chart.description = mismatch(actual)));
  return chart;
}

/** Returns `{ agg, series, partial }`. */
export function metricQuery(store, { name, agg, by, from, to, step, filter }) {
  const matches = matcher(filter, 'metrics');
  const stored = store.where('metrics', (row) => !row.gap);
  const resources = new Map([...new Set(stored.map(({ source }) => source))].map((source) => [source, identity(source.resource)]));
  const byResource = groupBy(stored, ({ source }) => resources.get(source));
  const markers = groupBy(store.where('metrics', (row) => row.isMarker), (row) => row.series);
  const markersOf = ({ series }) => (markers.get(series) ?? []).map(({ time }) => time);
  const question = { from, to, step, markersOf, rowsOfResource: ({ source }) => byResource.get(resources.get(source)) };

  const all = groups(stored.filter((row) => row.metric.name === name && matches(row)), (row) => row.series).flatMap((rows) => tracksOf(rows, question));
  const isShown = (kind) => all.some((track) => track[0].kind === kind && track.some(({ time }) => time >= from && time < to));
  const fitting = agg ?? Object.entries(DEFAULT_AGGREGATES).find(([kind]) => isShown(kind))?.[1];
  // A range without points can still lie between two of a counter.
  const tracks = fitting ? all : all.filter(([{ kind }]) => kind === 'counter');

  const notes = { estimated: false };
  const labelsOf = ([{ row }]) => by.map((key) => asText(lookUp(row, key)));
  const lines = groups(tracks, (track) => JSON.stringify(labelsOf(track)))
    .sort((a, b) => compareLists(labelsOf(a[0]), labelsOf(b[0])))
    .map((members) => ({
      labels: Object.fromEntries(labelsOf(members[0]).map((text, i) => [by[i].spelled, text])),
      values: lineValues(fitting ?? 'rate', members, question, notes),
    }));
  const values = lines.flatMap((line) => [...line.values.values()]);
  const unfitted = values.some((value) => difference(undefined, value)) ? 'rate' : values.length > 0 ? anyOf(['rate', undefined]) : undefined;
  return { agg: fitting ?? unfitted, series: chartOf(lines), partial: notes.estimated };
}
