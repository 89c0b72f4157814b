// Random questions for the read routes: `{ route, from, to, filter, step, ... }`, which the oracle answers.
import { DAY, SECOND } from '../../lib/otlp.mjs';
import { unixSeconds } from '../../lib/server.mjs';
import { keysOf } from '../oracle/filter.mjs';
import { Filters } from './filters.mjs';
import { floorTo, MIDNIGHT, UNITS } from './times.mjs';

export const STATS = ['p50', 'p95', 'p99', 'count', 'errors', 'total_time', 'error_rate', 'mean', 'max', 'apdex'];
/** The oracle knows percentiles only within 1%, and so not their order. */
const SORTS = [...STATS.slice(3), 'impact', 'name'];
/** The statistics of groups of spans or logs. The oracle knows the order of the first four. */
export const GROUP_STATS = ['count', 'errors', 'min', 'max', 'error_rate', 'distinct', 'sum', 'mean', 'p50', 'p90', 'p95', 'p99'];
/** Regular expressions that mean the same to RE2 and to JavaScript. */
const EXTRACTS = [String.raw`(?<word>[a-zA-Z]+) (?<number>\d+)`, String.raw`^(?<word>[A-Z]*)(?: /(?<number>[a-z]+))?`, String.raw`(?<number>\d+\.?\d*)|(?<word>timeouts?)`];
const FIELDS = { spans: ['service', '@scope', 'name', 'kind', 'status', '@endpoint'], logs: ['service', '@scope', 'severity', '@event'] };
export const AGGREGATES = ['avg', 'min', 'max', 'sum', 'count', 'last', 'increase', 'rate', 'p50', 'p90', 'p95', 'p99'];
const STEPS = { '1s': 1, '7s': 7, '10s': 10, '30s': 30, '1m': 60, '90s': 90, '5m': 300, '15m': 900, '1h': 3600, '6h': 21_600, '1d': 86_400, '7d': 604_800 };

/** The kinds of rows that each route reads. What follows a space tells apart two ways to ask one route. */
export const ROUTES = {
  services: ['spans', 'logs', 'metrics'],
  endpoints: ['spans'],
  tasks: ['spans'],
  'endpoints/chart': ['spans'],
  spans: ['spans'],
  traces: ['spans'],
  issues: ['issues'],
  logs: ['logs'],
  'logs/chart': ['logs'],
  'spans/groups': ['spans'],
  'logs/groups': ['logs'],
  metrics: ['metrics'],
  'metrics/query': ['metrics'],
};

/** The same for routes that are asked less often. Those of endpoints are asked of tasks too. */
export const RARER_ROUTES = {
  versions: ['spans', 'logs'],
  'endpoints/groups': ['spans'],
  'endpoints/distribution': ['spans'],
  'endpoints/slowest': ['spans'],
  'spans/chart': ['spans'],
  'spans/chart by': ['spans'],
  'spans/facets': ['spans'],
  'spans/values': ['spans'],
  'spans/compare': ['spans'],
  'spans/heatmap': ['spans'],
  'spans by duration': ['spans'],
  'services/map': ['spans'],
  'issues/occurrences': ['issues'],
  'logs/context': ['logs'],
  'logs/tail': ['logs'],
  'logs/chart by': ['logs'],
  'logs/facets': ['logs'],
  'logs/values': ['logs'],
  'logs/compare': ['logs'],
  'logs/heatmap': ['logs'],
  'metrics/keys': ['metrics'],
  'metrics/values': ['metrics'],
};

function rfc3339(ns, offsetHours) {
  const local = new Date(Number(ns / SECOND) * 1000 + offsetHours * 3_600_000).toISOString().slice(0, 19);
  return `${local}.${unixSeconds(ns).slice(-9)}${offsetHours ? `+0${offsetHours}:00` : 'Z'}`;
}

export class Questions {
  constructor(random, store) {
    Object.assign(this, { random, store, filters: new Filters(random) });
  }

  /** A row from any one request, so that bursts do not crowd out the rest. */
  #row(signals) {
    return this.random.pick(this.random.pick(this.store.batches[this.random.pick(signals)]));
  }

  /** A range around `time`, whose ends are aligned, unaligned, or at another row's time. */
  #range(time, signals) {
    const { random } = this;
    if (random.chance(0.25)) return { from: MIDNIGHT - 30n * DAY, to: MIDNIGHT + 60n * DAY };
    const edge = (direction) => {
      const unit = random.pick(UNITS);
      return random.oneOf([
        [4, () => floorTo(time, unit) + unit * BigInt(direction > 0 ? random.int(1, 4) : -random.int(0, 3))],
        [3, () => time + BigInt(direction) * random.below(5n * unit)],
        [2, () => this.#row(signals).time + BigInt(random.int(0, 1))],
        [1, () => time + BigInt(random.int(0, 1))],
      ]);
    };
    const [from, to] = [edge(-1), edge(1)].sort((a, b) => Number(a - b));
    return { from, to: to > from ? to : from + 1n };
  }

  #step({ from, to }) {
    const allowed = Object.keys(STEPS).filter((step) => Number((to - from) / SECOND) / STEPS[step] < 99_000);
    return this.random.chance(0.2) ? undefined : this.random.pick(allowed);
  }

  /** Up to three of the row's keys, in these places, and of the built-in `fields`. */
  #keys(row, places, fields, least = 0) {
    const { random } = this;
    const keys = [
      ...[...keysOf(row.attributes), 'core', 'state', 'absent'].map((key) => [key, 'attr']),
      ...[...keysOf(row.source.resource), 'deployment.environment', 'absent'].map((key) => [key, 'resource']),
    ];
    const choices = keys.filter(([, place]) => places.includes(place)).map(([key, place]) => ({ key, ...this.filters.key(key, place, [row.signal]) }));
    const builtIn = fields.map((key) => ({ key, spelled: key }));
    const chosen = random.some(least, 3, () => random.pick(random.chance(0.3) ? builtIn : choices));
    return [...new Map(chosen.map((choice) => [choice.key, choice])).values()];
  }

  /** A key that is likely to have numbers. */
  #numberKey(row) {
    const usual = ['user.id', 'ratio', 'http.status_code', ...(row.signal === 'spans' ? ['duration', 'duration', 'duration'] : [])];
    return this.random.chance(0.6) ? this.random.pick(usual.map((key) => ({ key, spelled: key }))) : this.#keys(row, ['attr', 'resource'], ['service'], 1)[0];
  }

  /** What docs/groups.md lets a question ask. */
  #grouping(row) {
    const { random } = this;
    const pattern = random.chance(0.2) ? random.pick(EXTRACTS) : undefined;
    const [word, number] = ['word', 'number'].map((name) => ({ extracted: name, spelled: name }));
    const fields = [...FIELDS[row.signal], ...(random.chance(0.2) ? ['trace_id'] : [])];
    const by = [...this.#keys(row, ['attr', 'resource'], fields), ...(pattern ? [word] : [])];
    const stat = (name) => {
      if (['count', 'errors', 'error_rate'].includes(name)) return { name, spelled: name };
      const anyKey = () => (name === 'distinct' ? this.#keys(row, ['attr', 'resource'], [...fields, 'trace_id'], 1)[0] : this.#numberKey(row));
      const key = pattern && random.chance(0.5) ? number : anyKey();
      return { name, key, spelled: `${name}(${key.spelled})` };
    };
    const sortable = stat(random.pick(GROUP_STATS.slice(0, 4)));
    const drawn = random.shuffled([sortable, ...random.some(0, 3, () => stat(random.pick(GROUP_STATS)))]);
    const stats = [...new Map(drawn.map((one) => [one.spelled, one])).values()];
    const sort = by.length > 0 && random.chance(0.2) ? random.pick(by) : sortable;
    return { by, stats, sort, order: random.pick(['asc', 'desc', undefined, undefined]), pattern, extract: pattern && new RegExp(pattern, 'u') };
  }

  #time(ns) {
    return this.random.pick([unixSeconds(ns), unixSeconds(ns).replace(/\.?0*$/, ''), rfc3339(ns, 0), rfc3339(ns, 5)]);
  }

  /** Undefined while there are no rows to ask about. */
  next(route) {
    const { random } = this;
    const signals = ROUTES[route] ?? RARER_ROUTES[route];
    if (signals.some((signal) => this.store.batches[signal].length === 0)) return undefined;
    const row = this.#row(signals);
    if (route === 'traces') return { route, path: `traces/${row.traceId}`, traceId: row.traceId, params: {} };

    const range = this.#range(row.time, signals);
    const filter = random.chance(0.6) ? this.filters.next([row, row, row, this.#row(signals)], signals) : undefined;
    const params = { from: this.#time(range.from), to: this.#time(range.to), q: filter?.text };
    if (/chart|heatmap|query|versions|^issues$/.test(route)) params.step = this.#step(range);
    const question = { route, path: route.split(' ')[0], signal: row.signal, ...range, filter, step: STEPS[params.step], params };
    const spell = (keys) => keys.map(({ spelled }) => spelled).join(',');

    if (/^(endpoints|tasks)/.test(route)) {
      question.role = route.includes('/') ? random.pick(['endpoints', 'endpoints', 'tasks']) : route;
      question.path = route.replace('endpoints', question.role);
    }
    if (/^(endpoints|tasks)($|\/groups|\/chart)/.test(route)) {
      question.sort = params.sort = random.chance(0.5) ? random.pick(SORTS) : undefined;
      question.order = params.order = random.pick(['asc', 'desc', undefined, undefined]);
    }
    if (route === 'endpoints/groups' || (route === 'endpoints/chart' && random.chance(0.5))) {
      question.by = this.#keys(row, ['attr', 'resource'], ['service', '@endpoint', '@scope']);
      params.by = spell(question.by) || '@none';
    }
    if (route === 'endpoints/chart') {
      question.stats = random.chance(0.9) ? [...new Set(random.some(1, 3, () => random.pick(STATS)))] : undefined;
      question.rest = params.rest = random.pick([true, undefined]);
      params.stat = question.stats?.join(',');
    }
    if (route === 'endpoints/slowest') question.limit = params.limit = random.pick([1, 3, undefined, 100]);
    if (route === 'issues') question.include = params.include = random.pick(['chart,new', undefined]);
    if (route.endsWith('/facets')) {
      question.keys = this.#keys(row, ['attr', 'resource'], FIELDS[row.signal], 1);
      params.keys = spell(question.keys);
    }
    if (/^(spans|logs)\/(groups|chart by)/.test(route)) {
      const { by, stats, sort, order, pattern } = Object.assign(question, this.#grouping(row));
      Object.assign(params, { by: spell(by) || undefined, stat: spell(stats), sort: sort === stats[0] ? undefined : sort.spelled, order, extract: pattern });
      if (route.endsWith(' by')) question.rest = params.rest = random.pick([true, undefined]);
    }
    if (route.endsWith('/heatmap')) question.key = this.#numberKey(row);
    if (route.endsWith('/values')) [question.key] = this.#keys(row, ['attr', 'resource'], FIELDS[row.signal] ?? ['service', '@scope'], 1);
    if (question.key) params.key = question.key.spelled;
    if (route.endsWith('/compare')) {
      question.selection = this.filters.next([row, this.#row(signals)], signals);
      Object.assign(params, { selection: question.selection.text, limit: 1000 });
    }
    if (route === 'spans by duration') params.sort = 'duration';
    if (route.startsWith('metrics/')) question.name = params.name = row.metric.name;
    if (route === 'metrics/query') {
      question.agg = params.agg = random.pick([...AGGREGATES, 'increase', undefined, undefined]);
      question.by = this.#keys(row, ['attr', 'resource'], ['service']);
      params.by = spell(question.by);
    }
    return question;
  }
}
