// Random filters, as trees (see ../oracle/filter.mjs) and as text. Terms are drawn from stored rows, and then bent a
// little, so that both matches and near misses are common.
import { layers } from '../oracle/escapes.mjs';
import { BUILT_IN, keysOf, LEVELS, lookUp, namesOf } from '../oracle/filter.mjs';
import { leaves, leafText } from '../oracle/values.mjs';

const COMPARISONS = ['>', '>=', '<', '<='];
const BARE = /^(?!\/\/)[\p{L}\p{N}/][\p{L}\p{N}\p{M}_./-]*$/u;
const TOKENS = /[\p{sc=Han}\p{sc=Hangul}]|[a-z]+(?=[\p{sc=Han}\p{sc=Hangul}])|[\p{L}\p{N}\p{M}]+|[^]/gu;

const quoted = (text) => `"${text.replace(/["\\]/g, '\\$&')}"`;

export class Filters {
  constructor(random) {
    this.random = random;
  }

  #spell(text) {
    return BARE.test(text) && !/^(AND|OR|NOT)$/.test(text) && this.random.chance(0.8) ? text : quoted(text);
  }

  #recase(text) {
    return this.random.pick([text, text, text.toUpperCase(), text.toLowerCase()]);
  }

  #slice(items, most) {
    const start = this.random.int(0, Math.max(items.length - 1, 0));
    return items.slice(start, start + this.random.int(1, most)).join('');
  }

  /** Pieces of `text` to put stars between. They cannot be quoted, so they keep to letters and digits. */
  #pieces(text) {
    const words = text.match(/[\p{L}\p{N}]+/gu) ?? ['x'];
    const [first, inner, last] = [words[0], this.#slice([...this.random.pick(words)], 5), words.at(-1)];
    const shapes = [['', inner, ''], [first, ''], ['', last], [first, last], ['', last, first, '']];
    return this.random.pick(shapes).map((piece) => this.#recase(piece));
  }

  /** A regular expression around a piece of `text`, which means the same to RE2 and to JavaScript, and its spelling. */
  #expression(text) {
    const { random } = this;
    const piece = () => this.#slice(text.match(TOKENS) ?? [], 3).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/\p{Cc}/gu, '[^a-z]');
    const shapes = [piece(), `^${piece()}`, `${piece()}$`, `${piece()}.*${piece()}`, `(${piece()}|timeouts?)`, piece().replace(/\d+/g, '\\d+'), '[0-9]{2}'];
    const [source, ignoresCase] = [random.pick(shapes) || '^$', random.chance(0.3)];
    const cased = ignoresCase ? source.replace(/(?<!\\)[a-z](?!-|\])/g, (letter) => letter.toUpperCase()) : source;
    return { expression: new RegExp(cased, ignoresCase ? 'iu' : 'u'), written: quoted(ignoresCase ? `(?i)${cased}` : cased) };
  }

  #regex(row, signals) {
    const { random } = this;
    if (random.chance(0.5)) {
      const { expression, written } = this.#expression(random.pick([...row.texts, 'timeout']));
      const any = random.chance(0.2);
      return { type: 'words', any, expression, text: `@regex${any ? '.any' : ''}:${written}` };
    }
    const key = random.pick([...keysOf(row.attributes).filter((name) => /^[a-z][a-z.]+$/.test(name)), 'host.name']);
    const { place, spelled } = this.key(key, key === 'host.name' ? 'resource' : 'attr', signals);
    const { expression, written } = this.#expression(leafText(random.pick(leaves(lookUp(row, { place, key }) ?? '')) ?? ''));
    return { type: 'field', place, key, expression, text: `@regex.${spelled}:${written}` };
  }

  #words(stored, any) {
    const { random } = this;
    const text = random.pick(layers(stored));
    const prefix = any ? 'any:' : '';
    if (random.chance(0.25)) {
      const pieces = this.#pieces(text);
      return { type: 'words', any, pieces, text: prefix + pieces.join('*') };
    }
    const found = random.chance(0.8) ? this.#slice(text.match(TOKENS) ?? [], 4) : this.#slice([...text], 6);
    const phrase = this.#recase(found.trim() || 'timeout');
    return { type: 'words', any, phrase, text: prefix + this.#spell(phrase) };
  }

  #any(row) {
    const values = row.allValues.flatMap(leaves).map(leafText);
    const ids = row.ids.filter(Boolean);
    if (ids.length > 0 && this.random.chance(0.25)) {
      const phrase = this.#recase(this.random.pick(ids));
      return { type: 'words', any: true, phrase, text: `any:${phrase}` };
    }
    return this.#words(this.random.pick([...values, ...row.texts, 'absent']), true);
  }

  #field(key, test, { place, spelled = key } = {}) {
    const { op = '', value, pieces, present } = test;
    const written = present ? '*' : pieces ? pieces.join('*') : op ? op + value : this.#spell(value);
    return { type: 'field', place, key, ...test, text: `${spelled}:${written}` };
  }

  #textTest(text) {
    return this.random.oneOf([
      [6, () => ({ value: text })],
      [1, () => ({ value: this.#recase(text) })],
      [2, () => ({ pieces: this.#pieces(text) })],
    ]);
  }

  /** A key as a filter or `by` writes it. `place` is forced where the bare key would mean something else. */
  key(key, place, signals) {
    const taken = /^(any$|@|attr\.|resource\.)/.test(key) || signals.some((signal) => BUILT_IN[signal].includes(key));
    const said = taken || this.random.chance(0.3) ? place : undefined;
    return { place: said, spelled: (said ? `${said}.` : '') + (BARE.test(key) && !/^[\d.]+$/.test(key) ? key : quoted(key)) };
  }

  #attribute(row, signals) {
    const { random } = this;
    const place = random.chance(0.7) ? 'attr' : 'resource';
    const keys = keysOf(place === 'attr' ? row.attributes : row.source.resource);
    const key = keys.length > 0 ? random.pick(namesOf(random.pick(keys))) : 'region';
    const value = lookUp(row, { place, key }) ?? 'eu';
    const text = leafText(random.pick(leaves(value)) ?? '');
    const number = /^-?\d{1,15}(\.\d+)?$/.test(text) ? text : random.pick(['7', '0', '-1.5']);
    const test = random.oneOf([
      [6, () => this.#textTest(text)],
      [1, () => ({ present: true })],
      [number === text ? 4 : 1, () => ({ op: random.pick(COMPARISONS), value: number })],
    ]);
    return this.#field(key, test, this.key(key, random.chance(0.9) ? place : 'attr', signals));
  }

  #builtIn(row, signal) {
    const { random } = this;
    const key = random.pick(BUILT_IN[signal]);
    const value = row.fields[key];
    if (key.endsWith('_id')) return this.#field(key, value && random.chance(0.8) ? { value: this.#recase(value) } : { present: true });
    // An exception in a log has no span's fields of its own.
    if (key === 'kind' || key === 'status') return this.#field(key, { value: value ?? { kind: 'server', status: 'error' }[key] });
    if (key === 'duration') {
      return this.#field(key, { op: random.pick([...COMPARISONS, '']), value: random.pick([`${value ?? 0}ns`, '500ms', '1.5s', '250us']) });
    }
    if (key === 'severity') {
      return this.#field(key, { op: random.pick([...COMPARISONS, '', '']), value: random.pick([...LEVELS, String(value), String(value)]) });
    }
    return this.#field(key, this.#textTest(value ?? 'absent'));
  }

  #term(rows, signals) {
    const { random } = this;
    const row = random.pick(rows);
    return random.oneOf([
      [3, () => this.#words(random.pick([...row.texts, ...row.texts, 'timeout']), false)],
      [2, () => this.#any(row)],
      [2, () => this.#regex(row, signals)],
      [5, () => this.#attribute(row, signals)],
      [4, () => this.#builtIn(row, row.signal)],
      // What an engine may answer from its summaries.
      [2, () => this.#field('service', { value: row.source.service })],
    ]);
  }

  #tree(rows, signals, depth) {
    const { random } = this;
    if (depth === 0 || random.chance(0.4)) return this.#term(rows, signals);
    const type = random.pick(['and', 'or', 'not']);
    const terms = random.some(type === 'not' ? 1 : 2, type === 'not' ? 1 : 3, () => this.#tree(rows, signals, depth - 1));
    const needsBrackets = (term) => (type === 'not' && term.terms) || (type === 'and' && term.type === 'or');
    const parts = terms.map((term) => (needsBrackets(term) || random.chance(0.1) ? `(${term.text})` : term.text));
    if (type === 'not') return { type, terms, text: random.pick(['-', 'NOT ']) + parts[0] };
    return { type, terms, text: parts.join(type === 'or' ? ' OR ' : random.pick([' ', '  ', ' AND '])) };
  }

  /** A filter that is valid for each of `signals`, with terms from `rows`. */
  next(rows, signals) {
    return this.#tree(rows, signals, this.random.pick([0, 0, 1, 2, 3]));
  }
}
