// docs/facets.md: the keys and values of a metric.
import { values } from './facets.mjs';
import { keysOf, namesOf } from './filter.mjs';
import { compareText, groups } from './values.mjs';

/** A point of each series that has any. */
function series(store, question) {
  const points = store.select('metrics', question).filter((row) => row.metric.name === question.name && !row.gap);
  return groups(points, (row) => row.series).map(([first]) => first);
}

export const metricValues = (store, question) => values(series(store, question), question.key, 50);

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
