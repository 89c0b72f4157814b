// Writing the filter language of docs/filters.md, and reading as much of it as completion needs.

const BUILT_IN =
  /^(any|service|trace_id|span_id|parent_span_id|name|kind|status|duration|severity|body|@.*|attr\..*|resource\..*)$/s;
const QUOTED = /"(?:[^"\\]|\\.)*(?:"|\\?$)/gs;
/** A bracket, or a run of quoted and bare text. */
const TOKEN = /[()]|(?:"(?:[^"\\]|\\.)*(?:"|\\?$)|[^\s()"])+/gs;

export const quote = (text: string) => `"${text.replace(/["\\]/g, '\\$&')}"`;
export const unquote = (text: string) =>
  text.startsWith('"') ? text.replace(/^"|"$/g, '').replace(/\\(["\\])/g, '$1') : text;

export const quoteValue = (value: string) => (/^\w[\w.-]*$/.test(value) ? value : quote(value));
const quoteKey = (key: string) => (/^[A-Za-z_][\w.-]*$/.test(key) ? key : quote(key));

/** An attribute's name as the key of a term. */
export const attributeKey = (name: string) => (BUILT_IN.test(name) ? 'attr.' : '') + quoteKey(name);
export const resourceKey = (name: string) => `resource.${quoteKey(name)}`;

/** `key` is ready for a filter; `value` is any text, to be matched exactly. */
export const term = (key: string, value: string) => `${key}:${quoteValue(value)}`;

/** The terms outside all brackets, with where each starts. */
function outerTokens(filter: string) {
  let depth = 0;
  return [...filter.matchAll(TOKEN)].filter(([token]) => {
    depth += token === '(' ? 1 : token === ')' ? -1 : 0;
    return depth === 0 && token !== ')';
  });
}

const hasOuterOr = (filter: string) => outerTokens(filter).some(([token]) => token === 'OR');

/** A filter that needs every one of `filters`. */
export function allOf(...filters: (string | false | null | undefined)[]) {
  const given = filters.map((filter) => (filter || '').trim()).filter(Boolean);
  return given.map((filter) => (given.length > 1 && hasOuterOr(filter) ? `(${filter})` : filter)).join(' ');
}

/** Where `wanted` stands as a condition on every row, with no operator beside it. */
function findTerm(filter: string, wanted: string) {
  if (hasOuterOr(filter)) return undefined;
  const isOperator = (match?: RegExpMatchArray) => match?.[0] === 'AND' || match?.[0] === 'NOT';
  return outerTokens(filter).find(
    ([token], at, all) => token === wanted && !isOperator(all[at - 1]) && all[at + 1]?.[0] !== 'AND',
  )?.index;
}

export const hasTerm = (filter: string, wanted: string) => findTerm(filter, wanted) !== undefined;

export function withoutTerm(filter: string, unwanted: string) {
  const at = findTerm(filter, unwanted);
  return at === undefined ? filter : `${filter.slice(0, at)}${filter.slice(at + unwanted.length).trimStart()}`.trim();
}

/** Adds a term, in place of its opposite. */
export function withTerm(filter: string, added: string) {
  const rest = withoutTerm(filter, added.startsWith('-') ? added.slice(1) : `-${added}`);
  return hasTerm(rest, added) ? rest : allOf(rest, added);
}

export const toggleTerm = (filter: string, toggled: string) =>
  (hasTerm(filter, toggled) ? withoutTerm : withTerm)(filter, toggled);

/** The keys of a list such as `service,"a, b"`. */
export const splitKeys = (list: string) =>
  list
    .match(/(?:"(?:[^"\\]|\\.)*"|[^,])+/gs)
    ?.map((key) => key.trim())
    .filter(Boolean) ?? [];

/** Where a token's key ends, or -1 if it is a word. A URL, an address with a port and a time are words. */
function colonOf(token: string) {
  const masked = token.replace(QUOTED, (quoted) => '_'.repeat(quoted.length));
  return /^([\d.]+:|[^.:]*:\/\/)/.test(masked) ? -1 : masked.indexOf(':');
}

/** Words in order, the pieces between the stars of a pattern, or a regular expression. */
export type Sought = { phrase: string } | { pieces: string[] } | { regex: string };

function soughtBy(word: string): Sought[] {
  const colon = colonOf(word);
  const key = colon < 0 ? 'any' : word.slice(0, colon);
  const text = word.slice(colon + 1);
  if (/^@regex(\.any|\.body)?$/.test(key))
    return /":/.test(text.replace(QUOTED, '"')) ? [] : [{ regex: unquote(text) }];
  if (key !== 'any' && key !== 'body') return [];
  if (!text.startsWith('"') && text.includes('*')) return [{ pieces: text.split('*').filter(Boolean) }];
  return unquote(text) ? [{ phrase: unquote(text) }] : [];
}

/** What the filter looks for in a log's body, without the terms that it negates. */
export function soughtTerms(filter: string) {
  const sought: Sought[] = [];
  const groups: boolean[] = []; // For each open bracket, whether what is inside it is negated.
  let negatesNext = false;
  for (const [token] of filter.matchAll(TOKEN)) {
    const word = token.replace(/^-+/, '');
    if ((token.length - word.length) % 2 === 1 || token === 'NOT') negatesNext = !negatesNext;
    if (word === '' || token === 'NOT') continue;
    const negated = negatesNext !== (groups.at(-1) ?? false);
    negatesNext = false;
    if (word === '(') groups.push(negated);
    else if (word === ')') groups.pop();
    else if (!negated && word !== 'AND' && word !== 'OR') sought.push(...soughtBy(word));
  }
  return sought;
}

/** The trace id that is all of `text`, be it bare or a W3C traceparent. */
export function pastedTraceId(text: string) {
  const match = /^(?:([0-9a-f]{32})|00-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2})$/.exec(text.trim().toLowerCase());
  return match?.[1] ?? match?.[2];
}

const NOT_TEXT = /^(trace_id|span_id|parent_span_id|kind|status|duration|severity|@issue)$/;

/** The keys that complete what is typed to a test by a regular expression. They are offered only after an `@`. */
export function regexKeys(typed: string, keys: string[]) {
  if (!typed.startsWith('@regex.')) return typed.startsWith('@') ? ['@regex'] : [];
  return keys.filter((key) => !NOT_TEXT.test(key) && !key.includes('"')).map((key) => `@regex.${key}`);
}

/** What is being typed: a key, or else the value of `key`. A completion replaces `start` to `end`. */
export interface Typing {
  key?: string;
  typed: string;
  start: number;
  end: number;
}

export function typingAt(filter: string, caret: number): Typing {
  const match = [...filter.matchAll(TOKEN)].find(
    ({ 0: token, index }) => !/^[()]$/.test(token) && index <= caret && caret <= index + token.length,
  );
  if (!match) return { typed: '', start: caret, end: caret };
  const token = match[0].replace(/^-/, '');
  const end = match.index + match[0].length;
  const start = end - token.length;
  const colon = colonOf(token);
  if (colon < 0) return { typed: token, start, end };
  if (caret <= start + colon) return { typed: token.slice(0, colon), start, end: start + colon + 1 };
  const valueAt = colon + 1 + (/^[<>]=?/.exec(token.slice(colon + 1))?.[0].length ?? 0);
  return { key: token.slice(0, colon), typed: unquote(token.slice(valueAt)), start: start + valueAt, end };
}
