import assert from 'node:assert/strict';
import { test } from 'node:test';
import { soughtTerms } from './filter';
import { markMatches } from './words';

test('a text is shown without its codes, and with what the filter finds in it', () => {
  const cases = [
    ['\x1b[31mERROR\x1b[0m crane \x1b[1mjammed\x1b(B\x1b[m', '', 'ERROR crane jammed'],
    ['\x1b[31mERROR\x1b[0m crane \x1b[1mjammed\x1b[0m', 'error "crane jammed"', '<ERROR> <crane jammed>'],
    ['INFO\x1b[0mstarted', 'started', 'INFO<started>'],
    ['timeouts, a timeout', 'any:timeout', 'timeouts, a <timeout>'],
    ['connection reset', 'conn*set', '<conn>ection re<set>'],
    ['connection reset', 'set*conn', 'connection reset'],
    ['K\\u00f6ln\\ntimeout', 'köln timeout', '<K\\u00f6ln>\\n<timeout>'],
    ['"\\u001b[1m\\ud835\\udcb3y\\u001b[0m"', '𝒳y', '"<\\ud835\\udcb3y>"'],
    ['C:\\new\\table', 'table', 'C:\\new\\<table>'],
    ['连接redis超时', 'redis 时', '连接<redis>超<时>'],
    ['결제가 142번', '결제 42번', '<결제>가 142번'],
    ['a b c d e', '-a NOT b -(c OR (d)) e', 'a b c d <e>'],
    ['a OR b 10.0.0.7:80', 'k:a OR body:*b* 10.0.0.7:80 ""', 'a OR <b> <10.0.0.7:80>'],
    ['took 25ms, then 7ms', '@regex:"\\d+ms"', 'took <25ms>, then <7ms>'],
    ['Error a-b', '@regex.body:"(?i)(?P<level>error|warn)" @regex:a\\-b @regex:x*', '<Error> <a-b>'],
    ['a k\\u0062', '@regex.k:a @regex:"k":a -@regex:a @regex:b @regex:"\\Qa\\E"', 'a k\\u0062'],
    ['a'.repeat(99), '@regex:"(a+)+b|a" @regex:"a*a*a*a*a*a*b|a"', 'a'.repeat(99)],
  ] as const;
  for (const [text, filter, want] of cases) {
    const shown = markMatches(text, soughtTerms(filter)).map(({ text, isMatch }) => (isMatch ? `<${text}>` : text));
    assert.equal(shown.join(''), want);
  }
});
