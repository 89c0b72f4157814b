// docs/services.md: the edges of the service map, from a scan of all rows. The generator's only peers are databases.
import assert from 'node:assert/strict';
import { HOUR } from '../../lib/otlp.mjs';
import { between, difference } from './expected.mjs';
import { groupBy, sum } from './values.mjs';

const databaseOf = (row) => ['client', 'producer'].includes(row.fields.kind) && row.attributes.get('db.system.name');
const isQuery = (row) => row.fields.kind === 'client' && databaseOf(row);
const idOf = ({ fields }, field) => `${fields.trace_id} ${fields[field]}`;

/** Every call that a selected span may be. Where several spans have one id, either may be the parent, so not all are `sure`. */
function calls(store, question) {
  const near = store.where('spans', ({ time }) => time >= question.from - HOUR && time < question.to + HOUR);
  const spansById = groupBy(near, (row) => idOf(row, 'span_id'));
  const selected = store.select('spans', question);
  const outerQueries = new Set(selected.filter(isQuery).map((row) => idOf(row, 'parent_span_id')));
  return selected.flatMap((row) => {
    const own = `service ${row.source.service}`;
    const callers = [...new Set(spansById.get(idOf(row, 'parent_span_id'))?.map(({ source }) => `service ${source.service}`))];
    const found = callers.filter((caller) => caller !== own).map((caller) => ({ row, ends: `${caller} > ${own}`, sure: callers.length === 1 }));
    const isOuter = isQuery(row) && outerQueries.has(idOf(row, 'span_id'));
    const isAlone = spansById.get(idOf(row, 'span_id')).length === 1 && row.fields.parent_span_id !== row.fields.span_id;
    if (databaseOf(row) && !(isOuter && isAlone)) found.push({ row, ends: `${own} > database ${databaseOf(row)}`, sure: !isOuter });
    return found;
  });
}

export function checkMap(store, question, { nodes, edges }) {
  const nameOf = (index) => `${nodes[index].type} ${nodes[index].name}`;
  const shown = new Map(edges.map(({ from, to, ...figures }) => [`${nameOf(from)} > ${nameOf(to)}`, figures]));
  assert.equal(shown.size, edges.length, 'an edge is there twice');
  for (const [ends, possible] of groupBy(calls(store, question), (call) => call.ends)) {
    const [sure, actual] = [possible.filter((call) => call.sure), shown.get(ends)];
    shown.delete(ends);
    if (sure.length === 0 && !actual) continue;
    const weigh = (some) => sum(some.map(({ row }) => row.weight));
    const count = (test) => between(...[sure, possible].map((some) => Math.round(weigh(some.filter(test)))));
    const meanMs = sum(possible.map(({ row }) => row.weight * row.fields.duration)) / weigh(possible) / 1e6;
    const mean = sure.length === possible.length ? between(meanMs - 1e-6, meanMs + 1e-6) : between(0, Number.MAX_VALUE);
    const found = difference(actual, { calls: count(() => true), errors: count(({ row }) => row.fields.status === 'error'), mean_ms: mean });
    assert.ok(!found, `the edge ${ends}${found}`);
  }
  assert.deepEqual([...shown.keys()], [], 'there are edges without calls');
}
