// docs/filters.md, on a tree whose nodes are:
//
//   { type: 'and' | 'or' | 'not', terms }
//   { type: 'words', any, phrase | pieces | expression }
//   { type: 'field', place, key, present | pieces | expression | value and op }
//
// `pieces` are what lies between stars, `expression` is a RegExp, and `place` is 'attr', 'resource', 'either' or undefined.
import { layers } from './escapes.mjs';
import { leaves, leafText } from './values.mjs';

export const LEVELS = ['unspecified', 'trace', 'debug', 'info', 'warn', 'error', 'fatal'];
const IDS = ['trace_id', 'span_id'];
const OF_SPANS = ['parent_span_id', 'name', 'kind', 'status', 'duration', '@endpoint'];
export const BUILT_IN = {
  spans: ['service', '@scope', ...IDS, ...OF_SPANS],
  logs: ['service', '@scope', ...IDS, 'severity', 'body', '@event'],
  issues: ['service', '@scope', ...IDS, ...OF_SPANS],
  metrics: ['service', '@scope'],
};

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]/u;
/** A word may end on either side of any other letter. */
const JOINING = `(?!${UNSPACED.source}|\\p{sc=Hangul})[\\p{L}\\p{N}\\p{M}]`;
const NOT_INSIDE_A_WORD = `(?!(?<=${JOINING})${JOINING})`;
const ENVIRONMENT = ['deployment.environment.name', 'deployment.environment'];
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const COMPARE = { '': (a, b) => a >= b && a <= b, '>': (a, b) => a > b, '>=': (a, b) => a >= b, '<': (a, b) => a < b, '<=': (a, b) => a <= b };
const NANOSECONDS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9 };

const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
const regex = (source) => new RegExp(source, 'isu');
const starred = (pieces) => pieces.map(escape).join('.*');
export const toNumber = (text) => (/^-?\d+$/.test(text) ? BigInt(text) : NUMBER.test(text) ? Number(text) : NaN);
const isNumber = (value) => typeof value === 'number' || typeof value === 'bigint';

/** Rows repeat their texts, so a test of text remembers its answers. */
function remembering(test) {
  const answers = new Map();
  return (text) => answers.get(text) ?? answers.set(text, test(text)).get(text);
}

/** The texts of all the values that `any:` searches. */
const anyTexts = (row) => (row.anyTexts ??= row.allValues.flatMap(leaves).map(leafText));

function words({ any, phrase, pieces, expression }) {
  if (expression) return (row) => [...row.texts, ...(any ? anyTexts(row) : [])].some((text) => expression.test(text));
  const edge = pieces || UNSPACED.test(phrase) ? '' : NOT_INSIDE_A_WORD;
  const pattern = regex(edge + starred(pieces ?? [phrase]) + edge);
  const found = remembering((text) => layers(text).some((layer) => pattern.test(layer)));
  if (!any) return (row) => row.texts.some(found);
  const id = phrase?.toLowerCase();
  return (row) => row.texts.some(found) || (!pieces && row.ids.includes(id)) || anyTexts(row).some(found);
}

function valueTest({ present, pieces, expression, op = '', value: wanted }) {
  if (present) return (value) => value !== undefined;
  const [pattern, number] = [pieces && regex(`^${starred(pieces)}$`), toNumber(wanted)];
  return function test(value) {
    if (Array.isArray(value)) return value.some(test);
    if (value == null || value instanceof Map) return false;
    if (expression) return expression.test(leafText(value));
    if (pattern) return layers(leafText(value)).some((layer) => pattern.test(layer));
    if (isNumber(value)) return COMPARE[op](value, number) || (!op && leafText(value) === wanted);
    return op ? typeof value === 'string' && COMPARE[op](toNumber(value), number) : leafText(value) === wanted;
  };
}

function severityTest({ op = '', value }) {
  const level = LEVELS.indexOf(value);
  return (severity) => (level < 0 ? COMPARE[op](severity, Number(value)) : COMPARE[op](Math.ceil(severity / 4), level));
}

function builtInTest(term) {
  if (term.key === 'severity') return severityTest(term);
  if (term.key === 'duration') {
    const [, number, unit] = /^([\d.]+)(\w+)$/.exec(term.value);
    return (duration) => COMPARE[term.op](duration, number * NANOSECONDS[unit]);
  }
  return valueTest(term.key.endsWith('_id') ? { ...term, value: term.value?.toLowerCase() } : term);
}

/** The names of an attribute, with the one that wins first. */
export const namesOf = (key) => (ENVIRONMENT.includes(key) ? ENVIRONMENT : [key]);

/** The dotted keys of what is inside a map, and is none itself. */
function memberKeys(key, value) {
  return [...value].flatMap(([name, member]) => (member instanceof Map ? memberKeys(`${key}.${name}`, member) : `${key}.${name}`));
}

export const keysOf = (attributes) => [...attributes].flatMap(([key, value]) => (value instanceof Map ? [key, ...memberKeys(key, value)] : key));

/** What a dotted key finds inside the maps among `members`, trying the longest name first. */
function inMaps(members, key) {
  for (let dot = key.length - 1; dot >= 0; dot--) {
    const map = key[dot] === '.' && members.get(key.slice(0, dot));
    if (!(map instanceof Map)) continue;
    const rest = key.slice(dot + 1);
    const value = map.has(rest) ? map.get(rest) : inMaps(map, rest);
    if (value !== undefined) return value;
  }
  return undefined;
}

/** The value that a key names, or undefined. An exception has `ownAttributes`, a list with those of its event first. */
export function lookUp(row, { place, key }) {
  if (!place && BUILT_IN[row.signal].includes(key)) return row.fields[key];
  // This is the usual case, and the quickest.
  if (place !== 'resource' && !row.ownAttributes && row.attributes.has(key) && !ENVIRONMENT.includes(key)) return row.attributes.get(key);
  const places = [...(place === 'resource' ? [] : (row.ownAttributes ?? [row.attributes])), ...(place === 'attr' ? [] : [row.source.resource])];
  const inEachPlace = (find) => {
    for (const members of places) {
      for (const name of namesOf(key)) {
        const value = find(members, name);
        if (value !== undefined) return value;
      }
    }
    return undefined;
  };
  const named = inEachPlace((members, name) => members.get(name));
  return named === undefined && key.includes('.') ? inEachPlace(inMaps) : named;
}

/** What the spans that enclose an exception have for a key. */
function valuesAround(row, { place, key }) {
  const isField = !place && BUILT_IN.issues.includes(key);
  if (place === 'resource' || (isField && !OF_SPANS.includes(key))) return [];
  const spans = row.enclosing();
  if (!isField) return spans.map((span) => lookUp(span, { place: 'attr', key }));
  if (key === '@endpoint') return spans.map(({ fields }) => fields[key]);
  return !row.exception.isEvent && spans.length > 0 && spans[0].fields.span_id === row.fields.span_id ? [spans[0].fields[key]] : [];
}

/** Turns a filter into a function of a row of `signal`. */
export function matcher(term, signal) {
  if (!term) return () => true;
  if (term.type === 'words') return words(term);
  if (term.type === 'field') {
    const test = !term.place && BUILT_IN[signal].includes(term.key) ? builtInTest(term) : valueTest(term);
    return (row) => test(lookUp(row, term)) || (signal === 'issues' && valuesAround(row, term).some(test));
  }
  const parts = term.terms.map((part) => matcher(part, signal));
  if (term.type === 'not') return (row) => !parts[0](row);
  return term.type === 'and' ? (row) => parts.every((part) => part(row)) : (row) => parts.some((part) => part(row));
}
