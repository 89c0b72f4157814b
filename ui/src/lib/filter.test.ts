import assert from 'node:assert/strict';
import { test } from 'node:test';
import { allOf, attributeKey, pastedTraceId, regexKeys, splitKeys, term, toggleTerm, typingAt } from './filter';

test('any key and value make one exact term', () => {
  const cases = [
    ['user.id', '42', 'user.id:42'],
    ['url.path', '/a/*', 'url.path:"/a/*"'],
    ['my key', 'say "hi" \\', '"my key":"say \\"hi\\" \\\\"'],
    ['service', '>5', 'attr.service:">5"'],
    ['resource.x', '', 'attr.resource.x:""'],
    ['@x', 'a', 'attr."@x":a'],
    ['10.0', 'a', '"10.0":a'],
  ] as const;
  for (const [name, value, want] of cases) assert.equal(term(attributeKey(name), value), want);
});

test('toggling a term keeps the meaning of the rest', () => {
  const cases = [
    ['', 'a:1'],
    ['x a:1 y', 'x y'],
    ['-a:1 x', 'x a:1'],
    ['a:12', 'a:12 a:1'],
    ['a:1 OR x', '(a:1 OR x) a:1'],
    ['(a:1 OR x) y', '(a:1 OR x) y a:1'],
    ['"x OR a:1 y"', '"x OR a:1 y" a:1'],
    ['NOT a:1', 'NOT a:1 a:1'],
  ] as const;
  for (const [filter, want] of cases) assert.equal(toggleTerm(filter, 'a:1'), want);
  assert.equal(allOf('a OR b', '', null), 'a OR b');
});

test('what is being typed is found around the caret', () => {
  const cases = [
    ['a |', undefined, '', ''],
    ['a -ser| b', undefined, 'ser', 'ser'],
    ['ser|vice:x', undefined, 'service', 'service:'],
    ['(severity:>=w|)', 'severity', 'w', 'w'],
    ['"a b":"eu w|', '"a b"', 'eu w', '"eu w'],
  ] as const;
  for (const [marked, ...want] of cases) {
    const filter = marked.replace('|', '');
    const { key, typed, start, end } = typingAt(filter, marked.indexOf('|'));
    assert.deepEqual([key, typed, filter.slice(start, end)], want, marked);
  }
});

test('a regular expression is offered after an @, for the keys that hold text', () => {
  const offered = ['reg', '@r', '@regex.u'].map((typed) => regexKeys(typed, ['kind', 'url', '"a b"']));
  assert.deepEqual(offered, [[], ['@regex'], ['@regex.url']]);
});

test('a trace id is recognised only when it stands alone', () => {
  const id = '5b8efff798038103d269b633813fc60c';
  const texts = [` ${id.toUpperCase()} `, `00-${id}-b7ad6b7169203331-01`, `${id}0`, `trace_id:${id}`];
  assert.deepEqual(texts.map(pastedTraceId), [id, id, undefined, undefined]);
});

test('a list of keys splits at commas outside quotes', () => {
  assert.deepEqual(splitKeys('a, attr."b, c",,d'), ['a', 'attr."b, c"', 'd']);
});
