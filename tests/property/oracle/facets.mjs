// docs/facets.md: facets, comparisons, heatmaps and the slowest spans, from a scan of all rows.
import assert from 'node:assert/strict';
import { difference, rounded } from './expected.mjs';
import { BUILT_IN, keysOf, matcher, namesOf } from './filter.mjs';
import { isSampled, numberOf, valueOf, weightOf } from './groups.mjs';
import { chartPoints, compareText, greatest, groupBy, leafText, oldestFirst, sum } from './values.mjs';

const TEXT_BYTES = 512;
const HEATMAP_BUCKETS = 64;
const COMPARED_VALUES = 10;
const COMPARED_FIELDS = { spans: ['service', '@scope', 'name', 'kind', 'status', '@endpoint'], logs: ['service', '@scope', 'severity', '@event'] };

/** The texts that a value counts under. */
function textsOf(value) {
  const scalars = [value].flat(Infinity).filter((item) => item != null && !(item instanceof Map));
  const short = scalars.filter((item) => (item.length === undefined ? 0 : Buffer.byteLength(item)) <= TEXT_BYTES);
  return [...new Set(short.map(leafText))];
}

/** The key's values, each with its count, and the commonest first. */
export function counted(rows, key) {
  const counts = [...groupBy(rows.flatMap((row) => textsOf(valueOf(row, key))), (text) => text)].map(([value, all]) => ({ value, count: all.length }));
  return counts.sort((a, b) => b.count - a.count || compareText(a.value, b.value));
}

export function facet(rows, key, limit) {
  const values = counted(rows, key);
  return { key: key.spelled, exact: true, more: values.length > limit, values: values.slice(0, limit) };
}

export function values(rows, key, limit) {
  const all = counted(rows, key).map(({ value }) => value);
  return { values: all.slice(0, limit), more: all.length > limit };
}

export const slowestSpans = (rows) => rows.sort((a, b) => b.fields.duration - a.fields.duration || oldestFirst(b, a));

/** The edges are the server's choice. They must not overlap, and must hold every number. */
export function heatmap(rows, { key, step }, { buckets }) {
  const numbered = rows.map((row) => ({ time: row.time, weight: weightOf(row), number: numberOf(valueOf(row, key)) })).filter(({ number }) => number !== undefined);
  assert.ok(buckets.length <= HEATMAP_BUCKETS, `there are ${buckets.length} buckets`);
  assert.ok(buckets.every(({ from }, i) => i === 0 || buckets[i - 1].to <= from), 'the buckets overlap');
  const holds = ({ from, to }, number) => (number === 0 ? from === 0 && to === 0 : number >= from && number < to);
  const members = groupBy(numbered, ({ number }) => buckets.findIndex((bucket) => holds(bucket, Number(number))));
  assert.ok(!members.has(-1), `no bucket has ${members.get(-1)?.[0].number}`);
  const count = (some) => Math.round(sum(some.map(weightOf)));
  const shown = buckets.map(({ from, to }, i) => ({ from, to, count: count(members.get(i) ?? []), points: chartPoints(members.get(i) ?? [], step, count) }));
  return { step, total: count(numbered), estimated: rows.some(isSampled) || undefined, buckets: shown };
}

// ---- Comparing ----

/** Wilson's 99% interval for a share. */
function wilson(count, total) {
  const [z, share] = [2.576, count / total];
  const margin = z * Math.sqrt((share * (1 - share)) / total + z ** 2 / (4 * total ** 2));
  return [-margin, margin].map((offset) => (share + z ** 2 / (2 * total) + offset) / (1 + z ** 2 / total));
}

/** The figures of a value that so many of the selected rows and of the others have. */
function contrast([selected, other], totals) {
  const [first, second] = [selected, other].map((count, side) => ({ share: count / totals[side], interval: wilson(count, totals[side]) }));
  const [high, low] = first.share > second.share ? [first, second] : [second, first];
  const surely = high.share - low.share - Math.hypot(high.share - high.interval[0], low.interval[1] - low.share);
  const isListed = selected * totals[1] !== other * totals[0] && selected + other >= 2 && (100 * selected >= totals[0] || 100 * other >= totals[1]);
  return { selected, other, shares: [first.share, second.share], score: Math.max(surely, 0) / (high === first ? 1 : 2), isListed };
}

/** Reads a key as the server spells it. In quotes it is never a built-in field. */
function parsedKey(spelled) {
  const [, place, name] = /^(?:(attr|resource)\.)?(.*)$/s.exec(spelled);
  if (!name.startsWith('"')) return { place, key: name, spelled };
  return { place: place ?? 'either', key: name.slice(1, -1).replace(/\\(.)/gs, '$1'), spelled };
}

/** For each value of a key, with null for its absence, how many rows of each side have it. */
function countsOfValues(sides, key) {
  const counts = new Map();
  sides.forEach((rows, side) => {
    for (const row of rows) {
      const value = valueOf(row, key);
      for (const text of value === undefined ? [null] : textsOf(value)) (counts.get(text) ?? counts.set(text, [0, 0]).get(text))[side]++;
    }
  });
  // An absence is listed only if the presence could be.
  const present = sides.map((rows, side) => rows.length - (counts.get(null)?.[side] ?? 0));
  if (!contrast(present, sides.map(({ length }) => length)).isListed) counts.delete(null);
  return counts;
}

function countsOfRange(sides, key, { from = -Infinity, to = Infinity }) {
  const isInside = (number) => number >= from && number < to;
  return sides.map((rows) => rows.filter((row) => isInside(numberOf(valueOf(row, key)))).length);
}

/** Each value of the entry must have its true figures, and no value that it leaves out may be more telling. */
function checkComparedKey(entry, sides, totals) {
  const key = parsedKey(entry.key);
  const counts = countsOfValues(sides, key);
  for (const shown of entry.values) {
    const isRange = 'from' in shown || 'to' in shown;
    const { selected, other, shares, score, isListed } = contrast(isRange ? countsOfRange(sides, key, shown) : (counts.get(shown.value) ?? [0, 0]), totals);
    const found = difference(shown, { ...shown, selected, other, selected_share: rounded(shares[0]), other_share: rounded(shares[1]), score: rounded(score, 1e9) });
    assert.ok(!found && isListed, `${entry.key} has a wrong value${found ?? `: ${JSON.stringify(shown)}`}`);
    if (!isRange) counts.delete(shown.value);
  }
  assert.ok(entry.values.every(({ score }, i) => score <= (entry.values[i - 1] ?? entry).score), `the values of ${entry.key} are out of order`);
  const bar = entry.values.length < COMPARED_VALUES ? -Infinity : entry.values.at(-1).score + 1e-3;
  const missed = [...counts].find(([, pair]) => contrast(pair, totals).isListed && contrast(pair, totals).score > bar);
  assert.ok(!missed, `${entry.key} lacks ${JSON.stringify(missed)}`);
}

/** The keys of some rows that need no prefix, and the fields. */
function plainKeys(rows, signal) {
  const names = new Set(rows.flatMap((row) => [...keysOf(row.attributes), ...keysOf(row.source.resource)]).map((name) => namesOf(name)[0]));
  const isPlain = (name) => !/^(any$|@|attr\.|resource\.|service\.name$)/.test(name) && !BUILT_IN[signal].includes(name);
  return [...[...names].filter(isPlain).map((key) => ({ key })), ...COMPARED_FIELDS[signal].map((key) => ({ key, spelled: key }))];
}

/**
 * Checks the order of all keys. Checking one key takes a pass over the rows, so it checks the first key and a few that
 * `random` picks: of those that are listed, and of those that are not.
 */
export function checkComparison(rows, { signal, selection }, reply, random) {
  const isSelected = matcher(selection, signal);
  const sides = [rows.filter(isSelected), rows.filter((row) => !isSelected(row))];
  const totals = sides.map(({ length }) => length);
  assert.deepEqual([reply.selected, reply.other, reply.more], [...totals, false]);
  if (totals.includes(0)) return assert.deepEqual(reply.keys, []);

  const rank = (entry) => entry.score - (entry.in_selection ? 2 : 0);
  assert.ok(reply.keys.every((entry, i) => i === 0 || rank(entry) <= rank(reply.keys[i - 1])), 'the keys are out of order');
  for (const entry of [...reply.keys.slice(0, 1), ...random.shuffled(reply.keys.slice(1)).slice(0, 5)]) checkComparedKey(entry, sides, totals);

  const listed = new Set(reply.keys.map((entry) => namesOf(parsedKey(entry.key).key)[0]));
  const someRows = sides.flatMap((side) => random.some(20, 20, () => random.pick(side)));
  for (const key of random.shuffled(plainKeys(someRows, signal).filter((plain) => !listed.has(plain.key))).slice(0, 8)) {
    const scores = [...countsOfValues(sides, key).values()].map((pair) => contrast(pair, totals)).filter(({ isListed }) => isListed).map(({ score }) => score);
    assert.equal(scores.length, 0, `the key ${JSON.stringify(key.key)} is left out, though it scores ${greatest([0, ...scores])}`);
  }
  return undefined;
}
