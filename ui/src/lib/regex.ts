// Finds what a filter's regular expression matches, to mark it. The browser's engine backtracks, and a pattern may come
// from somebody else's link, so it is given only what it is sure to finish.

const STEPS_MAX = 5_000_000;
/** An escape, a class, the start of a group, a repetition, or any other character. */
const TOKEN = /\\[pPx]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\(\?|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gsu;

/** How many ways there may be to match from one place in a text of this length. */
function waysToMatch(tokens: string[], length: number) {
  let ways = 1;
  const choices = [1]; // For each open group, how many alternatives it has had.
  for (const [at, token] of tokens.entries()) {
    const [, least, most = least] = /^\{(\d+)(?:,(\d*))?\}/.exec(token) ?? [];
    if (token.startsWith('(')) choices.push(1);
    else if (token === ')') ways *= choices.pop() ?? 1;
    else if (token === '|') choices.push((choices.pop() ?? 1) + 1);
    else if (token.startsWith('?')) ways *= 2;
    else if (least === undefined && !/^[*+]/.test(token)) continue;
    else if (tokens[at - 1] === ')') return Infinity;
    else ways *= Math.min(most ? Number(most) : Infinity, length) + 1;
  }
  return ways * (choices[0] ?? 1);
}

/** JavaScript has no `(?P<`, and refuses to escape most punctuation. */
const respell = (pattern: string) =>
  pattern.replace(/\\(.)|\(\?P</gs, (all, escaped?: string) => {
    if (escaped === undefined) return '(?<';
    return /[a-z0-9]/i.test(escaped) ? all : `\\u{${escaped.charCodeAt(0).toString(16)}}`;
  });

/** The start and the end of each match. There are none if it may take long, or if only RE2 knows the syntax. */
export function findRegex(text: string, pattern: string) {
  const [prefix = '', flags = ''] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const source = pattern.slice(prefix.length);
  const tokens = source.match(TOKEN) ?? [];
  if (text.length * tokens.length * waysToMatch(tokens, text.length) > STEPS_MAX) return [];
  try {
    const matches = text.matchAll(new RegExp(respell(source), `gu${flags}`));
    return [...matches].filter(([found]) => found).map(({ 0: found, index }) => [index, index + found.length] as const);
  } catch {
    return [];
  }
}
