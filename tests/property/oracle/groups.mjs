// docs/groups.md: spans or logs grouped by any keys, from a scan of all rows.
//
// A key is `{ place, key, spelled }`, or `{ extracted, spelled }` for a named group of the question's `extract`. A
// statistic is `{ name, key, spelled }`.
import { between, Loose, rounded, withinOnePercent } from './expected.mjs';
import { LEVELS, lookUp, toNumber } from './filter.mjs';
import { asText, chartPoints, compareLists, compareText, greatest, groups, least, sum } from './values.mjs';

const DISTINCT_EXACT_MAX = 5000;
const ERROR_SEVERITY = 17;

/** The value that a key has in a row, with a severity as its level and a duration in milliseconds. */
export function valueOf(row, key, extract) {
  if (key.extracted) return extract.exec(row.signal === 'logs' ? (row.fields.body ?? '') : row.fields.name)?.groups[key.extracted];
  if (row.signal === 'logs' && key.spelled === 'severity') return LEVELS[Math.ceil(row.fields.severity / 4)];
  if (row.signal === 'spans' && key.spelled === 'duration') return row.fields.duration / 1e6;
  return lookUp(row, key);
}

/** The items of an array at any depth, in which an empty array is a null. Anything else is its own only item. */
const itemsOf = (value) => (!Array.isArray(value) ? [value] : value.length > 0 ? value.flatMap(itemsOf) : [null]);
const labelsOf = (value) => (Array.isArray(value) ? [...new Set(itemsOf(value).map(asText))] : [asText(value)]);

/** The finite number that a value is or holds, or undefined. */
export function numberOf(value) {
  const number = typeof value === 'string' ? toNumber(value) : value;
  return typeof number === 'bigint' || Number.isFinite(number) ? number : undefined;
}

export const weightOf = (row) => row.weight ?? 1;
export const isSampled = (row) => weightOf(row) !== 1;
const weigh = (rows) => sum(rows.map(weightOf));
const isError = (row) => (row.signal === 'logs' ? row.fields.severity >= ERROR_SEVERITY : row.fields.status === 'error');

function percentileOf(numbers, percent) {
  let left = weigh(numbers) * percent;
  return numbers.sort((a, b) => Number(a.number) - Number(b.number)).find(({ weight }) => (left -= 100 * weight) <= 0).number;
}

/** `numbers` is a list of `{ number, weight }` that is not empty. */
function numberStatistic(name, numbers) {
  if (name === 'min' || name === 'max') {
    const exact = { min: least, max: greatest }[name](numbers.map(({ number }) => number));
    return { exact, expected: rounded(Number(exact)) };
  }
  if (name !== 'sum' && name !== 'mean') return { expected: withinOnePercent(Number(percentileOf(numbers, Number(name.slice(1))))) };
  const divisor = name === 'mean' ? weigh(numbers) : 1;
  const terms = numbers.map(({ number, weight }) => (Number(number) * weight) / divisor);
  return { expected: rounded(sum(terms), sum(terms.map(Math.abs))) };
}

/** Gives what the reply may say as `expected`, and the true value as `exact` if groups can be sorted by it. */
export function statistic(rows, { name, key }, extract) {
  const exactly = (exact) => ({ exact, expected: exact });
  if (name === 'count') return exactly(Math.round(weigh(rows)));
  if (name === 'errors') return exactly(Math.round(weigh(rows.filter(isError))));
  if (name === 'error_rate') return { expected: rounded(weigh(rows.filter(isError)) / weigh(rows), 1) };
  const items = (row) => itemsOf(valueOf(row, key, extract));
  if (name === 'distinct') {
    const { size } = new Set(rows.flatMap(items).filter((item) => item != null).map(asText));
    return size > DISTINCT_EXACT_MAX ? { expected: between(0.98 * size, 1.02 * size), isApproximate: true } : exactly(size);
  }
  const numbers = rows.flatMap((row) => items(row).map((item) => ({ number: numberOf(item), weight: weightOf(row) })));
  const present = numbers.filter(({ number }) => number !== undefined);
  return present.length > 0 ? numberStatistic(name, present) : { expected: null };
}

/** Each list of labels that a row counts under. */
function combinations(row, { by, extract }) {
  return by.reduce((lists, key) => lists.flatMap((list) => labelsOf(valueOf(row, key, extract)).map((label) => [...list, label])), [[]]);
}

/** The groups in no order, each with its `rows`, its `labels` by key, and those `texts` as a list. */
export function grouped(rows, question) {
  const memberships = rows.flatMap((row) => combinations(row, question).map((texts) => ({ row, texts })));
  return groups(memberships, ({ texts }) => JSON.stringify(texts)).map((members) => {
    const [{ texts }] = members;
    return { rows: members.map(({ row }) => row), texts, labels: Object.fromEntries(question.by.map(({ spelled }, i) => [spelled, texts[i]])) };
  });
}

/** The groups in the order of the reply. The question's `sort` is a key, or a statistic that has an `exact` value. */
export function sortedGroups(rows, question) {
  const { by, sort, extract } = question;
  const found = grouped(rows, question).map((group) => ({ ...group, rank: sort.name && statistic(group.rows, sort, extract).exact }));
  const direction = (question.order ?? (sort.name ? 'desc' : 'asc')) === 'asc' ? 1 : -1;
  const byLabels = (a, b) => compareLists(a.texts, b.texts);
  const place = by.indexOf(sort);
  const byKey = (a, b) => direction * (compareText(a.texts[place], b.texts[place]) || byLabels(a, b));
  const byRank = (a, b) => (a.rank === undefined) - (b.rank === undefined) || direction * ((a.rank > b.rank) - (a.rank < b.rank)) || byLabels(a, b);
  return found.sort(sort.name ? byRank : byKey);
}

export function shownGroup({ labels, rows }, { stats, extract }) {
  const found = stats.map((stat) => ({ spelled: stat.spelled, ...statistic(rows, stat, extract) }));
  const approximate = found.filter(({ isApproximate }) => isApproximate).map(({ spelled }) => spelled);
  const values = Object.fromEntries(found.map(({ spelled, expected }) => [spelled, expected]));
  return { labels, values, approximate: approximate.length > 0 ? approximate : undefined };
}

/** The series of one group, or of the rest. */
export function shownSeries({ labels, rows, rest }, { stats, extract, step }) {
  return stats.map((stat) => {
    let approximate;
    const points = chartPoints(rows, step, (members) => {
      const { expected, isApproximate } = statistic(members, stat, extract);
      approximate ||= isApproximate;
      return expected ?? undefined;
    });
    return { labels: stats.length > 1 ? { ...labels, stat: stat.spelled } : labels, rest, approximate, points };
  }).filter(({ points }) => points.length > 0);
}

/** What a reply says of itself as a whole. Only a distinct count of very many rows can make it partial. */
export function caveats(rows, { stats }) {
  const mayBeApproximate = rows.length > DISTINCT_EXACT_MAX && stats.some(({ name }) => name === 'distinct');
  const partial = mayBeApproximate ? new Loose('perhaps a note on distinct counts', (text) => text === undefined || /distinct/.test(text)) : undefined;
  return { estimated: rows.some(isSampled) || undefined, partial };
}
