// docs/facets.md: facets, and the keys and values of a metric.
import { LEVELS, lookUp, namesOf } from './filter.mjs';
import { compareText, groupBy, groups, leafText } from './values.mjs';

const VALUE_BYTES = 512;

function valuesOf(row, key) {
  const value = row.signal === 'logs' && key.spelled === 'severity' ? LEVELS[Math.ceil(row.fields.severity / 4)] : lookUp(row, key);
  const scalars = [value].flat(Infinity).filter((item) => item != null && !(item instanceof Map));
  const short = scalars.filter((item) => (item.length === undefined ? 0 : Buffer.byteLength(item)) <= VALUE_BYTES);
  return [...new Set(short.map(leafText))];
}

function counted(rows, key) {
  const counts = [...groupBy(rows.flatMap((row) => valuesOf(row, key)), (text) => text)].map(([value, all]) => ({ value, count: all.length }));
  return counts.sort((a, b) => b.count - a.count || compareText(a.value, b.value));
}

export function facet(rows, key, limit) {
  const values = counted(rows, key);
  return { key: key.spelled, exact: true, more: values.length > limit, values: values.slice(0, limit) };
}

/** A point of each series that has any. */
function series(store, question) {
  const points = store.select('metrics', question).filter((row) => row.metric.name === question.name && !row.gap);
  return groups(points, (row) => row.series).map(([first]) => first);
}

export function metricValues(store, question) {
  const values = counted(series(store, question), question.key).map(({ value }) => value);
  return { values: values.slice(0, 50), more: values.length > 50 };
}

/** The dotted keys of what is inside a map, and is none itself. */
function memberKeys(key, value) {
  return [...value].flatMap(([name, member]) => (member instanceof Map ? memberKeys(`${key}.${name}`, member) : `${key}.${name}`));
}

export const keysOf = (attributes) => [...attributes].flatMap(([key, value]) => (value instanceof Map ? [key, ...memberKeys(key, value)] : key));

/** The attributes' names and types, without the built-in fields. */
export function metricKeys(store, question) {
  const rows = series(store, question);
  const typed = (type, attributesOf) => rows.flatMap((row) => keysOf(attributesOf(row)).map((name) => [name, type]));
  const types = new Map([...typed('resource', (row) => row.source.resource), ...typed('attribute', (row) => row.attributes)]);
  const [current, former] = namesOf('deployment.environment');
  if (types.has(current) && types.get(former) === 'attribute') types.set(current, 'attribute');
  if (types.has(current)) types.delete(former);
  return [...types].sort(([a], [b]) => compareText(a, b));
}
