// Each engine keeps some attributes apart, for speed: in columns of their own, or as dimensions. A key must mean the same
// whether a row has it there or among the rest.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MS } from '../lib/otlp.mjs';
import { AROUND_NOON, NOON, repeat, sample } from '../lib/samples.mjs';
import { Server } from '../lib/server.mjs';

const LONG = 'long '.repeat(40);
const TIERS = ['gold', 7n, '7', 7.0001, true, '', LONG, ['gold', 'tin'], { level: 'gold' }, undefined];
/** A pattern finds `k9` in all but the last, and `9.1` in the last three. */
const ODD = ['K9', '\u212a9', 'k\x1b[0m9.1', 'k9\\u002e1', 9.125];
const WIDE = Object.fromEntries(repeat(90, (n) => [`wide${n}`, 'w']));

/** `visit` has so many values that it stops being a dimension partway. */
const rows = repeat(2500, (n) => ({ n, tier: TIERS[n % TIERS.length], isWide: n % 97 === 0, hasResource: n >= 2000 }));

function sampleOf(signal, some, resource) {
  const made = some.map(({ n, tier, isWide }) => ({
    time: NOON + BigInt(n) * MS,
    ...(signal === 'traces' && { endTimeUnixNano: NOON + BigInt(n + (n % 50)) * MS, parentSpanId: n % 3 ? undefined : '00000000000000b2' }),
    attributes: { ...(isWide && WIDE), visit: `/Visit/${n}`, odd: ODD[n % ODD.length], ...(tier !== undefined && { tier }) },
  }));
  return sample(signal, made, 'shop', resource);
}

const isGold = ({ tier, hasResource }) => tier === 'gold' || Array.isArray(tier) || (tier === undefined && hasResource);
const FILTERS = {
  'tier:gold': isGold,
  '-tier:gold': (row) => !isGold(row),
  'tier:7': ({ tier }) => tier === 7n || tier === '7',
  'tier:>7': ({ tier }) => tier === 7.0001,
  'tier:""': ({ tier }) => tier === '',
  'tier:LONG*': ({ tier }) => tier === LONG,
  'tier.level:gold': ({ tier }) => tier?.level === 'gold',
  '-attr.tier:*': ({ tier }) => tier === undefined,
  'visit:"/Visit/5" OR visit:"/Visit/2400"': ({ n }) => n === 5 || n === 2400,
  'visit:*visit/1*9 tier:gold': (row) => /^1\d*9$/.test(row.n) && isGold(row),
  '@regex.visit:"/2[0-9]$" OR tier:true': ({ n, tier }) => (n >= 20 && n < 30) || tier === true,
  'odd:k9*': ({ n }) => n % 5 < 4,
  'odd:*9.1*': ({ n }) => n % 5 > 1,
  'wide89:w -tier:7': ({ isWide, tier }) => isWide && tier !== 7n && tier !== '7',
};
const SPAN_FILTERS = {
  'duration:>=40ms OR tier:true': ({ n, tier }) => n % 50 >= 40 || tier === true,
  'parent_span_id:* -duration:<10ms': ({ n }) => n % 3 === 0 && n % 50 >= 10,
};

test('a key means the same wherever a row has it', async (t) => {
  const server = await Server.start(t);
  for (const signal of ['traces', 'logs']) {
    await server.send(signal, sampleOf(signal, rows.filter((row) => !row.hasResource)));
    await server.send(signal, sampleOf(signal, rows.filter((row) => row.hasResource), { tier: 'gold' }));
  }
  await server.seal();

  for (const [route, filters] of Object.entries({ logs: FILTERS, spans: { ...FILTERS, ...SPAN_FILTERS } })) {
    for (const [q, matches] of Object.entries(filters)) {
      const { total } = await server.get(`${route}/chart`, { ...AROUND_NOON, q });
      assert.equal(total, rows.filter(matches).length, `${route}: ${q}`);
    }
    const countsBy = async (by, q) => {
      const { groups } = await server.get(`${route}/groups`, { ...AROUND_NOON, by, q });
      return Object.fromEntries(groups.map(({ labels, values }) => [labels[by], values.count]));
    };
    assert.deepEqual(await countsBy('tier', '-tier.level:* -tier:tin'), { gold: 300, 7: 500, 7.0001: 250, true: 250, '': 450, [LONG]: 250 }, route);
    assert.deepEqual(await countsBy('tier.level'), { gold: 250, '': 2250 }, route);
    assert.deepEqual(await countsBy('visit', 'visit:*/2*00'), Object.fromEntries([200, 2000, 2100, 2200, 2300, 2400].map((n) => [`/Visit/${n}`, 1])), route);
  }
});
