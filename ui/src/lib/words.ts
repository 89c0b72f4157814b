// Shows text without its colour codes, and finds in it what a search found, by the rules of docs/filters.md.
/* eslint-disable no-control-regex */
import type { Sought } from './filter';
import { findRegex } from './regex';

const LAYERS_MAX = 7;
/** Matches are marked in this much of a text. */
const MARKED_LENGTH_MAX = 50_000;

const CODE = /\x1b(?:\[[0-?]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-~])?/g;
const ESCAPE = /\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]|\\(?:x1[bB]|033|e|u\{1b\})(?=\[)/g;
/** Terminal codes, and colours as JSON spells them. */
const HIDDEN = new RegExp(`${CODE.source}|\\\\{1,8}u001[bB]\\[[\\d;]*m`, 'g');
const MAY_BE_IN_WORD = /[a-zA-Z0-9\x80-\uffff]/;

const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]/u;
const JOINING = `(?!${UNSPACED.source}|\\p{sc=Hangul})[\\p{L}\\p{N}\\p{M}]`;
const NOT_INSIDE_A_WORD = `(?!(?<=${JOINING})${JOINING})`;

export const withoutCodes = (text: string) => text.replace(HIDDEN, '');

type Range = readonly [start: number, end: number];

/** A text, with the range of the original that each of its code units stands for. */
interface Layer {
  text: string;
  origins: Range[];
}

const joined = (origins: Range[], start: number, end: number): Range => [
  origins[start]?.[0] ?? 0,
  origins[end - 1]?.[1] ?? 0,
];

/** `replace` gives at most one code unit, from the match and the characters on both sides of it. */
function rewrite(layer: Layer, pattern: RegExp, replace: (found: string, before: string, after: string) => string) {
  const units: string[] = [];
  const origins: Range[] = [];
  let at = 0;
  const copyUntil = (end: number) => {
    for (; at < end; at++) {
      units.push(layer.text.charAt(at));
      origins.push(joined(layer.origins, at, at + 1));
    }
  };
  for (const { 0: found, index } of layer.text.matchAll(pattern)) {
    copyUntil(index);
    at += found.length;
    const unit = replace(found, units.at(-1) ?? '', layer.text.charAt(at));
    if (!unit) continue;
    units.push(unit);
    origins.push(joined(layer.origins, index, at));
  }
  copyUntil(layer.text.length);
  return { text: units.join(''), origins };
}

const removeCode = (code: string, before: string, after: string) =>
  code.length > 1 && MAY_BE_IN_WORD.test(before) && MAY_BE_IN_WORD.test(after) ? '\x1b' : '';
const decodeEscape = (escape: string) => (/^\\[x0e]|\{/.test(escape) ? '\x1b' : (JSON.parse(`"${escape}"`) as string));

/** The text, and what each layer of docs/formats/index.md leaves of it. */
function* layersOf(text: string) {
  let layer: Layer = { text, origins: Array.from({ length: text.length }, (_, at) => [at, at + 1]) };
  yield layer;
  for (let count = 0; count < LAYERS_MAX && /[\x1b\\]/.test(layer.text); count++) {
    const next = layer.text.includes('\x1b') ? rewrite(layer, CODE, removeCode) : rewrite(layer, ESCAPE, decodeEscape);
    if (next.text === layer.text) return;
    layer = next;
    yield layer;
  }
}

const literal = (text: string) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

function findPhrase(text: string, phrase: string): Range[] {
  const edge = UNSPACED.test(phrase) ? '' : NOT_INSIDE_A_WORD;
  const matches = text.matchAll(new RegExp(edge + literal(phrase) + edge, 'giu'));
  return [...matches].map(({ 0: found, index }) => [index, index + found.length]);
}

function findPieces(text: string, pieces: string[]) {
  const found: Range[] = [];
  for (const piece of pieces) {
    const pattern = new RegExp(literal(piece), 'giu');
    pattern.lastIndex = found.at(-1)?.[1] ?? 0;
    const match = pattern.exec(text);
    if (!match) return [];
    found.push([match.index, pattern.lastIndex]);
  }
  return found;
}

export interface Stretch {
  text: string;
  isMatch: boolean;
}

/** The text without its colour codes, cut where a match begins or ends. */
export function markMatches(text: string, sought: readonly Sought[]): Stretch[] {
  const isMatch = new Uint8Array(text.length);
  for (const layer of sought.length > 0 ? layersOf(text.slice(0, MARKED_LENGTH_MAX)) : []) {
    const ranges = sought.flatMap((term) => {
      if ('regex' in term) return layer.text === text ? findRegex(text, term.regex) : [];
      return 'phrase' in term ? findPhrase(layer.text, term.phrase) : findPieces(layer.text, term.pieces);
    });
    for (const range of ranges) isMatch.fill(1, ...joined(layer.origins, ...range));
  }

  const stretches: Stretch[] = [];
  let at = 0;
  const showUntil = (end: number) => {
    for (let start = at; start < end; start = at) {
      while (at < end && isMatch[at] === isMatch[start]) at++;
      const stretch = { text: text.slice(start, at), isMatch: isMatch[start] === 1 };
      const last = stretches.at(-1);
      if (last?.isMatch === stretch.isMatch) last.text += stretch.text;
      else stretches.push(stretch);
    }
  };
  for (const { 0: code, index } of text.matchAll(HIDDEN)) {
    showUntil(index);
    at += code.length;
  }
  showUntil(text.length);
  return stretches;
}
