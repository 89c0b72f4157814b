// Puts a question to the server and to the oracle, and fails if their answers differ.
import assert from 'node:assert/strict';
import { SECOND } from '../lib/otlp.mjs';
import { Server } from '../lib/server.mjs';
import * as endpoints from './oracle/endpoints.mjs';
import { difference, Loose } from './oracle/expected.mjs';
import * as facets from './oracle/facets.mjs';
import { matcher } from './oracle/filter.mjs';
import * as groups from './oracle/groups.mjs';
import { checkMap } from './oracle/map.mjs';
import { metricKeys, metricValues } from './oracle/metric_keys.mjs';
import { metricList, metricQuery } from './oracle/metrics.mjs';
import { issueGroup, issueRows, issues as expectedIssues, shownOccurrence } from './oracle/issues.mjs';
import * as records from './oracle/records.mjs';
import { compareText, groupBy, oldestFirst, sum } from './oracle/values.mjs';

const DEFAULT_LIMIT = 50;
/** A longer list is read to its end only now and then. */
const LONG_LIST = 1500;
const ALL_TIME = { from: 0n, to: 2n ** 63n };
const someText = new Loose('some text', (value) => typeof value === 'string' && value !== '');

export class Examiner {
  /** How many answers that were not empty have been compared, by route and by what else was asked. */
  compared = new Map();
  /** The latest path and query, for a failure to show. */
  target = '';
  #issueIds = new Map();
  /** The tail that is being followed: its filter and cursor, and how many logs had arrived when it last caught up. */
  #tail;

  /** `disturb` runs between some pages of a list. It may do anything that keeps the rows as they are. */
  constructor(server, store, random, disturb) {
    Object.assign(this, { server, store, random, disturb });
  }

  async ask(question) {
    const size = await this.#answer(question);
    const { route, filter, agg, stats = [] } = question;
    if (size === 0) return;
    this.#count(route, filter && `${route} with a filter`, agg && `agg ${agg}`, question.extract && 'extract');
    this.#count(...stats.map((stat) => (stat.name ? `${stat.name} of groups` : `stat ${stat}`)));
  }

  #count(...topics) {
    for (const topic of topics.filter(Boolean)) this.compared.set(topic, (this.compared.get(topic) ?? 0) + 1);
  }

  /** Resolves to the number of entries that it compared. */
  #answer(question) {
    const { store } = this;
    const same = (entries) => () => entries;
    switch (question.route) {
      case 'services':
        return this.#whole(question, 'services', same({ services: records.services(store, question), next_cursor: null }));
      case 'metrics':
        return this.#whole(question, 'metrics', same({ metrics: metricList(store, question), next_cursor: null }));
      case 'traces': {
        const spans = records.trace(store, question);
        return this.#whole(question, 'spans', same({ spans, cause_span_id: records.traceCause(spans) }));
      }
      case 'logs/chart':
        return this.#whole(question, 'series', (step) => {
          const series = records.logChart(store, { ...question, step });
          return { series, step, total: sum(series.flatMap(({ points }) => points.map(([, count]) => count))) };
        });
      case 'metrics/query':
        return this.#whole(question, 'series', (step) => {
          const { agg, series, partial } = metricQuery(store, { ...question, step });
          return { agg, series, step, partial: partial ? someText : undefined };
        });
      case 'spans':
        return this.#paged(question, 'spans', records.spans(store, question), records.shownSpan);
      case 'logs':
        return this.#paged(question, 'logs', records.logs(store, question), records.shownLog);
      case 'endpoints/chart':
        return this.#endpointChart(question);
      case 'issues':
        return this.#issues(question);
      case 'issues/occurrences':
        return this.#occurrences(question);
      case 'versions':
        return this.#whole(question, 'versions', (step) => ({ versions: records.versions(store, { ...question, step }), step, next_cursor: null }));
      case 'spans/chart':
        return this.#whole(question, 'series', (step) => ({ series: records.spanChart(store, { ...question, step }), step, total: store.select('spans', question).length }));
      case 'spans/facets':
      case 'logs/facets':
        return this.#facets(question);
      case 'spans/values':
      case 'logs/values':
        return this.#whole(question, 'values', same(facets.values(store.select(question.signal, question), question.key, DEFAULT_LIMIT)));
      case 'spans/groups':
      case 'logs/groups':
        return this.#groups(question);
      case 'spans/chart by':
      case 'logs/chart by':
        return this.#groupChart(question);
      case 'spans/compare':
      case 'logs/compare':
        return this.#comparison(question);
      case 'spans/heatmap':
      case 'logs/heatmap':
        return this.#heatmap(question);
      case 'spans by duration':
        return this.#paged(question, 'spans', facets.slowestSpans(store.select('spans', question)), records.shownSpan);
      case 'services/map':
        return this.#map(question);
      case 'logs/context':
        return this.#context(question);
      case 'logs/tail':
        return this.#followTail(question);
      case 'metrics/keys':
        return this.#metricKeys(question);
      case 'metrics/values':
        return this.#whole(question, 'values', same(metricValues(store, question)));
      case 'endpoints/groups':
        return this.#table(question, 'groups', endpoints.groupTable(store, question), endpoints.caveats(store, question));
      case 'endpoints/distribution':
        return this.#whole(question, 'buckets', same(endpoints.distribution(store, question)));
      case 'endpoints/slowest':
        return this.#whole(question, 'spans', same({ spans: endpoints.slowest(store, question) }));
      default:
        return this.#table(question, question.route, endpoints.table(store, question), endpoints.caveats(store, question));
    }
  }

  #get({ path, params }, more) {
    this.target = Server.target(path, { ...params, ...more });
    return this.server.get(path, { ...params, ...more });
  }

  #compare(actual, expected) {
    const found = difference(actual, expected);
    if (found) assert.fail(`the reply${found}`);
  }

  /** The step that was asked for, or else the server's choice if that keeps to the rule. */
  #step({ from, to, step }, reply) {
    if (step) return step;
    const buckets = Number(to - from) / Number(SECOND) / reply.step;
    assert.ok(Number.isInteger(reply.step), `the step is ${reply.step}`);
    assert.ok(buckets <= 300 && (buckets >= 100 || reply.step === 1), `a step of ${reply.step} gives ${buckets} buckets`);
    return reply.step;
  }

  async #whole(question, field, expect) {
    const reply = await this.#get(question);
    this.#compare(reply, expect(['series', 'versions'].includes(field) ? this.#step(question, reply) : undefined));
    return reply[field].length;
  }

  #limit(size) {
    const limits = [1, 2, 7, undefined, 333, 10_000, size, size - 1, Math.ceil(size / 2)];
    const fitting = limits.filter((limit = DEFAULT_LIMIT) => limit >= 1 && limit <= 10_000 && size / limit <= 6);
    return this.random.pick(fitting.length > 0 ? fitting : [10_000]);
  }

  /** `show` may give several entries for one. `after` gives those that end a page, from the entries behind it. */
  async #paged(question, field, entries, show = (entry) => entry, otherFields = {}, after = () => []) {
    const { random } = this;
    const wanted = entries.length > LONG_LIST && random.chance(0.95) ? random.int(1, 300) : entries.length;
    const limit = this.#limit(wanted);
    let [read, cursor] = [0, undefined];
    do {
      if (cursor) this.#count('a later page');
      if (cursor && (await this.disturb())) this.#count('a page after a seal or restart');
      const reply = await this.#get(question, { limit, cursor });
      const listed = entries.slice(read, read + (limit ?? DEFAULT_LIMIT));
      read += listed.length;
      const page = [...listed.flatMap(show), ...after(entries.slice(read))];
      this.#compare(reply, { [field]: page, next_cursor: read < entries.length ? someText : null, ...otherFields });
      cursor = reply.next_cursor;
    } while (read < wanted);
    return read;
  }

  async #endpointChart(question) {
    const step = question.step ?? this.#step(question, await this.#get(question, { limit: 1 }));
    const show = (line) => endpoints.chartSeries(line, { ...question, step });
    const rest = (lines) => (question.rest && lines.length > 0 ? show({ labels: {}, rest: true, rows: lines.flatMap(({ rows }) => rows) }) : []);
    return this.#paged(question, 'series', endpoints.chartLines(this.store, question), show, { step, ...endpoints.caveats(this.store, question) }, rest);
  }

  #table(question, field, entries, otherFields) {
    return this.#paged(question, field, entries, undefined, { total: entries.length, ...otherFields });
  }

  #groups(question) {
    const rows = this.store.select(question.signal, question);
    const found = groups.sortedGroups(rows, question);
    const totals = { total: found.length, total_rows: rows.length, ...groups.caveats(rows, question) };
    return this.#paged(question, 'groups', found, (group) => groups.shownGroup(group, question), totals);
  }

  /** It reads only the first pages, since a chart of many groups has too many points. */
  async #groupChart(question) {
    const rows = this.store.select(question.signal, question);
    const [lines, limit] = [groups.sortedGroups(rows, question), this.random.pick([1, 3, 10])];
    for (let [read, cursor] = [limit]; read <= 2 * limit && cursor !== null; read += limit) {
      const reply = await this.#get(question, { limit, cursor });
      const step = this.#step(question, reply);
      const rest = question.rest && read < lines.length ? [{ labels: {}, rest: true, rows: lines.slice(read).flatMap((line) => line.rows) }] : [];
      const series = [...lines.slice(read - limit, read), ...rest].flatMap((line) => groups.shownSeries(line, { ...question, step }));
      const totals = { total: rows.length, total_groups: lines.length, ...groups.caveats(rows, question) };
      this.#compare(reply, { series, step, next_cursor: read < lines.length ? someText : null, ...totals });
      cursor = reply.next_cursor;
    }
    return lines.length;
  }

  async #facets(question) {
    const rows = this.store.select(question.signal, question);
    this.#compare(await this.#get(question), { total: rows.length, facets: question.keys.map((key) => facets.facet(rows, key, 10)) });
    return rows.length;
  }

  async #comparison(question) {
    const reply = await this.#get(question);
    facets.checkComparison(this.store.select(question.signal, question), question, reply, this.random);
    return reply.keys.length;
  }

  async #heatmap(question) {
    const reply = await this.#get(question);
    this.#compare(reply, facets.heatmap(this.store.select(question.signal, question), { ...question, step: this.#step(question, reply) }, reply));
    return reply.buckets.length;
  }

  async #map(question) {
    const reply = await this.#get(question);
    checkMap(this.store, question, reply);
    return reply.edges.length;
  }

  async #metricKeys(question) {
    const keys = (await this.#get(question)).keys.filter(({ type }) => type !== 'field');
    const unquoted = (key) => (key.startsWith('"') ? key.slice(1, -1).replace(/\\(.)/gs, '$1') : key);
    this.#compare(keys.map(({ key, type }) => [unquoted(key), type]), metricKeys(this.store, question));
    return keys.length;
  }

  /** Positions are the server's choice, but must sort as the rows do. */
  #compareLogs(reply, rows, otherFields, direction) {
    this.#compare(reply, { logs: rows.map((row) => ({ ...records.shownLog(row), position: someText })), ...otherFields });
    assert.ok(reply.logs.every(({ position }, i) => i === 0 || compareText(position, reply.logs[i - 1].position) === direction));
  }

  /** Around the newest line of the range, which the filter need not match. */
  async #context(question) {
    const [line] = records.logs(this.store, { ...question, filter: undefined });
    if (!line) return 0;
    const { logs } = await this.#get({ ...question, path: 'logs' }, { q: undefined, limit: 1, include: 'position' });
    const limit = this.random.pick([1, 5, 100]);
    const reply = await this.#get(question, { from: undefined, to: undefined, position: logs[0].position, limit });
    const sides = groupBy(records.logs(this.store, { ...question, ...ALL_TIME }), (row) => Math.sign(oldestFirst(row, line)));
    const [newer, itself, older] = [1, 0, -1].map((side) => sides.get(side) ?? []);
    const more = { more_newer: newer.length > limit, more_older: older.length > limit };
    this.#compareLogs(reply, [...newer.slice(-limit), ...itself, ...older.slice(0, limit)], more, -1);
    return reply.logs.length;
  }

  /** Catches up with the tail that it started when it was last asked, and starts another. */
  async #followTail(question) {
    const { store } = this;
    let read = 0;
    if (this.#tail) {
      const { asked, arrived } = this.#tail;
      const rows = store.where('logs', () => true).slice(arrived).filter(matcher(asked.filter, 'logs')).sort(oldestFirst);
      const limit = this.#limit(rows.length) ?? DEFAULT_LIMIT;
      let { cursor } = this.#tail;
      // One page more than there are rows for, which must be empty.
      for (let start = 0; start < Math.min(rows.length + limit, LONG_LIST); start += limit) {
        const reply = await this.#get(asked, { limit: Math.min(limit, LONG_LIST), cursor });
        const page = rows.slice(start, start + Math.min(limit, LONG_LIST));
        read += page.length;
        this.#compareLogs(reply, page, { next_cursor: someText, more: read < rows.length }, 1);
        cursor = reply.next_cursor;
        await this.disturb();
      }
    }
    const reply = await this.#get(question, { limit: 5 });
    const newest = records.logs(store, { ...question, to: ALL_TIME.to }).slice(0, 5);
    this.#compareLogs(reply, newest.reverse(), { next_cursor: someText, more: false }, 1);
    this.#tail = { asked: question, cursor: reply.next_cursor, arrived: sum(store.batches.logs.map((rows) => rows.length)) };
    return read;
  }

  /** Of an issue whose id is known. The same id must find its spans and logs in a filter. */
  async #occurrences(question) {
    const { store } = this;
    const known = [...issueRows(store, question)].filter(([group]) => this.#issueIds.has(group));
    if (known.length === 0) return 0;
    const [group, rows] = this.random.pick(known);
    const id = this.#issueIds.get(group);
    // Reports that count once can be of one time, and then any may stand for the others.
    const reports = groupBy(store.select('issues', question), (row) => row.time);
    const atTheTimeOf = ({ time }) => new Loose(`an exception at ${time}`, (actual) => reports.get(time).some((row) => !difference(actual, shownOccurrence(row))));
    const newest = rows.sort((a, b) => oldestFirst(b, a)).map(atTheTimeOf);
    const limit = this.random.pick([1, 3, 20]);
    for (let [read, cursor] = [0]; read < Math.min(newest.length, 2 * limit); read += limit) {
      const reply = await this.#get({ ...question, path: `issues/${id}/occurrences` }, { limit, cursor });
      this.#compare(reply, { occurrences: newest.slice(read, read + limit), next_cursor: read + limit < newest.length ? someText : null });
      cursor = reply.next_cursor;
    }
    const { issue, latest } = await this.#get({ ...question, path: `issues/${id}` });
    this.#compare([issue.count, latest], [rows.length, newest[0]]);

    const reporters = new Set(store.where('issues', (row) => issueGroup(row) === group).map((row) => row.arrival));
    for (const signal of ['spans', 'logs']) {
      const { total } = await this.#get({ ...question, path: `${signal}/chart` }, { q: `@issue:${id}` });
      this.#compare(total, store.select(signal, { ...question, filter: undefined }).filter((row) => reporters.has(row.arrival)).length);
    }
    return rows.length;
  }

  /** Ids are the server's choice, so it learns them from one page of all issues, and holds the server to them. */
  async #issues(question) {
    const all = await this.#get(question, { limit: 10_000 });
    const [unclaimed, step] = [all.issues, question.include && this.#step(question, all)];
    const expected = expectedIssues(this.store, { ...question, step });
    const claim = ({ group, ...issue }, mayGuess) => {
      const id = this.#issueIds.get(group) ?? someText;
      const candidates = unclaimed.filter((actual) => !difference(actual, { ...issue, id }));
      const found = candidates.find((actual) => id !== someText || ![...this.#issueIds.values()].includes(actual.id));
      const alike = () => JSON.stringify(unclaimed.filter(({ service, type }) => service === issue.service && type === issue.type));
      if (!found) assert.fail(`no issue is ${JSON.stringify({ group, id, ...issue })} among ${alike()}`);
      if (candidates.length === 1 && !mayGuess) this.#issueIds.set(group, found.id);
      unclaimed.splice(unclaimed.indexOf(found), 1);
      return { ...issue, id: found.id };
    };
    // Two groups can look the same from outside, and then neither teaches its id.
    const twins = (issue) => expected.some((other) => other !== issue && other.last_seen === issue.last_seen && other.type === issue.type);
    const issues = expected.map((issue) => claim(issue, twins(issue)));
    assert.deepEqual(unclaimed, []);
    assert.equal(new Set(issues.map(({ id }) => id)).size, issues.length, 'two issues share an id');
    return this.#table(question, 'issues', issues.sort((a, b) => b.count - a.count || compareText(a.id, b.id)), { step });
  }
}
