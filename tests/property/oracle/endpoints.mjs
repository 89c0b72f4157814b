// docs/endpoints.md: the answers about endpoints and tasks, from a scan of all rows.
import { difference, Loose, rounded, withinOnePercent } from './expected.mjs';
import { grouped, isSampled } from './groups.mjs';
import { shownSpan } from './records.mjs';
import { chartPoints, compareLists, greatest, groupBy, least, sum } from './values.mjs';

const APDEX_NS = 500e6;
const BY_ENDPOINT = [{ key: 'service', spelled: 'service' }, { key: '@endpoint', spelled: 'name' }];

const failed = (row) => row.fields.status === 'error';
const timed = (rows) => rows.filter((row) => !row.isStream);
/** How many requests the spans stand for. */
const requests = (rows) => sum(rows.map((row) => row.weight));
/** The generator's weights are multiples of a quarter. */
const totalNs = (rows) => Number(timed(rows).reduce((total, row) => total + BigInt(row.fields.duration) * BigInt(4 * row.weight), 0n)) / 4;

function percentileMs(rows, percent) {
  let left = requests(rows) * percent;
  const found = [...rows].sort((a, b) => a.fields.duration - b.fields.duration).find((row) => (left -= 100 * row.weight) <= 0);
  return found.fields.duration / 1e6;
}

function satisfaction(row) {
  if (failed(row) || row.fields.duration > 4 * APDEX_NS) return 0;
  return row.fields.duration > APDEX_NS ? 0.5 : 1;
}

/** Streams have no latency, so it is undefined where there is nothing else. */
const latency = (of) => (rows) => (timed(rows).length > 0 ? of(timed(rows)) : undefined);
const spanPercentile = (percent) => latency((rows) => withinOnePercent(percentileMs(rows, percent)));

/** In the order in which a chart gives them. */
const STATS = {
  count: (rows) => Math.round(requests(rows)),
  errors: (rows) => Math.round(requests(rows.filter(failed))),
  error_rate: (rows) => requests(rows.filter(failed)) / requests(rows),
  mean: latency((rows) => totalNs(rows) / requests(rows) / 1e6),
  p50: spanPercentile(50),
  p95: spanPercentile(95),
  p99: spanPercentile(99),
  max: latency((rows) => greatest(rows.map((row) => row.fields.duration / 1e6))),
  total_time: (rows) => totalNs(rows) / 1e6,
  apdex: latency((rows) => sum(rows.map((row) => row.weight * satisfaction(row))) / requests(rows)),
};

function impact(rows, role, allNs) {
  const share = (count) => count / (requests(rows) + 10);
  const errors = share(requests(rows.filter(failed)));
  const slow = role === 'tasks' ? 0 : share(sum(rows.filter((row) => !failed(row)).map((row) => row.weight * (1 - satisfaction(row)))));
  const timeShare = allNs > 0 ? totalNs(rows) / allNs : 0;
  const scores = { time: 0.2 * timeShare, slow: slow / (slow + 0.25), errors: errors / (errors + 0.05) };
  const highest = greatest(Object.values(scores));
  return { time_share: timeShare, impact: highest, impact_reason: Object.keys(scores).find((reason) => scores[reason] === highest) };
}

const spansOf = (store, question) => store.select('spans', question).filter((row) => row.role === question.role);

function sortedGroups(store, question, by) {
  const { role, sort = 'count', order = ['apdex', 'name'].includes(sort) ? 'asc' : 'desc' } = question;
  const spans = spansOf(store, question);
  const allNs = totalNs(spans);
  const found = grouped(spans, { by }).map(({ rows, texts: values, labels }) => {
    const score = impact(timed(rows), role, allNs);
    return { rows, values, labels, score, rank: sort === 'impact' ? score.impact : STATS[sort]?.(rows) };
  });
  const direction = order === 'asc' ? 1 : -1;
  const byLabels = (a, b) => compareLists(a.values, b.values);
  const nameOf = ({ values }) => values.filter((_, i) => by[i].key === '@endpoint').slice(0, 1);
  const byName = (a, b) => compareLists(nameOf(a), nameOf(b)) || byLabels(a, b);
  const byRank = (a, b) => (a.rank === undefined) - (b.rank === undefined) || direction * (a.rank - b.rank);
  return found.sort(sort === 'name' ? (a, b) => direction * byName(a, b) : (a, b) => byRank(a, b) || byLabels(a, b));
}

function figures({ rows, score }) {
  const member = (stat) => (stat === 'total_time' ? 'total_ms' : /^(p\d|m)/.test(stat) ? `${stat}_ms` : stat);
  const stats = Object.fromEntries(Object.entries(STATS).map(([stat, of]) => [member(stat), of(rows) ?? null]));
  const streams = STATS.count(rows.filter((row) => row.isStream)) || undefined;
  return { ...stats, streams, estimated: rows.some(isSampled) || undefined, ...score };
}

/** What a table or a chart says of itself as a whole. */
export const caveats = (store, question) => ({ estimated: spansOf(store, question).some(isSampled) || undefined });

export const table = (store, question) => sortedGroups(store, question, BY_ENDPOINT).map((group) => ({ ...group.labels, ...figures(group) }));
export const groupTable = (store, question) => sortedGroups(store, question, question.by).map((group) => ({ labels: group.labels, ...figures(group) }));

/** The lines of the chart, of which each gives a series for each stat. */
export const chartLines = (store, question) => sortedGroups(store, question, question.by ?? BY_ENDPOINT);

export function chartSeries({ labels, rows, rest }, { stats = ['p95'], step }) {
  return Object.keys(STATS)
    .filter((stat) => stats.includes(stat))
    .map((stat) => ({ labels: stats.length > 1 ? { ...labels, stat } : labels, rest, points: chartPoints(rows, step, STATS[stat]) }))
    .filter(({ points }) => points.length > 0);
}

export function distribution(store, question) {
  const spans = timed(spansOf(store, question));
  const found = groupBy(spans, (row) => Math.floor(4 * Math.log2(row.fields.duration)));
  const edge = (number) => rounded(2 ** (number / 4) / 1e6);
  const numbers = [...found.keys()].filter(Number.isFinite);
  const listed = found.has(-Infinity) ? [-Infinity] : [];
  for (let number = least([...numbers, Infinity]); number <= greatest([...numbers, -Infinity]); number++) listed.push(number);
  const bucket = (number, rows = []) => ({ from_ms: edge(number), to_ms: edge(number + 1), count: STATS.count(rows), errors: STATS.errors(rows) });
  return { total: STATS.count(spans), estimated: spans.some(isSampled) || undefined, buckets: listed.map((number) => bucket(number, found.get(number))) };
}

/** Any of the spans that are equally long may have a place, but each only one. */
export function slowest(store, question) {
  const spans = timed(spansOf(store, question)).sort((a, b) => b.fields.duration - a.fields.duration);
  const unused = groupBy(spans, (row) => row.fields.duration);
  return spans.slice(0, question.limit ?? 10).map(({ fields: { duration } }) => {
    return new Loose(`a span of ${duration} ns`, (actual) => {
      const alike = unused.get(duration);
      const index = alike.findIndex((row) => row.fields.span_id === actual?.span_id && !difference(actual, shownSpan(row)));
      return index >= 0 && alike.splice(index, 1);
    });
  });
}
