// One run of the property test: rounds of sending, upsetting the server, and asking.
import assert from 'node:assert/strict';
import { COMPRESSORS, CONTENT_TYPES, DAY, HOUR } from '../lib/otlp.mjs';
import { Random } from '../lib/random.mjs';
import { AROUND_NOON, distinct } from '../lib/samples.mjs';
import { unixSeconds } from '../lib/server.mjs';
import { Examiner } from './examiner.mjs';
import { Points } from './generate/points.mjs';
import { AGGREGATES, GROUP_STATS, Questions, RARER_ROUTES, ROUTES, STATS } from './generate/questions.mjs';
import { Records } from './generate/records.mjs';
import { floorTo, Times } from './generate/times.mjs';
import { source } from './generate/values.mjs';
import { toRequest } from './generate/wire.mjs';
import { Store } from './oracle/store.mjs';

const OTLP_SIGNALS = { spans: 'traces', logs: 'logs', metrics: 'metrics' };
/** Metric queries have by far the most cases. */
const ROUND_OF_QUESTIONS = [...Object.keys(ROUTES), 'spans', 'logs', ...new Array(7).fill('metrics/query')];
const RARER_IN_A_ROUND = 7;
const DISTURBED = 'a page after a seal or restart';
/** A run must have compared an answer that was not empty on each of these topics. Each has a route that can give one. */
const TOPICS = new Map([
  ...Object.keys({ ...ROUTES, ...RARER_ROUTES }).map((route) => [route, route]),
  ...Object.keys(ROUTES).filter((route) => route !== 'traces').map((route) => [`${route} with a filter`, route]),
  ...AGGREGATES.map((agg) => [`agg ${agg}`, 'metrics/query']),
  ...STATS.map((stat) => [`stat ${stat}`, 'endpoints/chart']),
  ...GROUP_STATS.map((stat) => [`${stat} of groups`, 'spans/groups']),
  ['extract', 'logs/groups'],
  ['a later page', 'logs'],
  [DISTURBED, 'logs'],
]);

export class Driver {
  #store = new Store();
  #requests = [];
  #disturbing = 0.02;
  /** What has happened, for a failure to show. */
  #history = [];

  constructor(server, seed) {
    // Asking has a stream of its own, so that the data does not depend on the answers.
    const [random, asking] = [new Random(`${seed} data`), new Random(`${seed} questions`)];
    const [times, sources] = [new Times(random), random.some(4, 8, () => source(random))];
    Object.assign(this, { server, random, asking, times });
    this.records = new Records(random, times, sources);
    this.points = new Points(random, times, sources);
    this.questions = new Questions(asking, this.#store);
    this.examiner = new Examiner(server, this.#store, asking, () => asking.chance(this.#disturbing) && this.#upset(asking));
  }

  get report() {
    return `after: ${this.#history.join(', ')}\nlast asked: ${this.examiner.target}`;
  }

  async #send(signal, rows) {
    const { random } = this;
    const options = { format: random.pick(Object.keys(CONTENT_TYPES)), compression: random.pick(Object.keys(COMPRESSORS)), headers: distinct() };
    this.#history.push(`${rows.length} ${signal}`);
    const request = toRequest(OTLP_SIGNALS[signal], rows);
    const copies = this.#history.length % 5 === 0 ? 2 : 1; // The second is a resend, and counts for nothing.
    for (let copy = 0; copy < copies; copy++) await this.server.send(OTLP_SIGNALS[signal], request, options);
    this.#store.add(signal, rows);
  }

  /** A few small requests of varied rows on each signal, and perhaps an earlier one again. */
  async sendVaried() {
    const { random, records, points } = this;
    const make = {
      spans: () => random.some(1, 80, () => (random.chance(0.1) ? records.request() : records.span())).flat(),
      logs: () => random.some(1, 80, () => records.log()),
      metrics: () => points.some(),
    };
    for (const signal of random.shuffled(Object.keys(make).flatMap((signal) => random.some(1, 2, () => signal)))) {
      this.#requests.push([signal, make[signal]()]);
      await this.#send(...this.#requests.at(-1));
    }
    if (random.chance(0.4)) await this.#send(...random.pick(this.#requests));
    this.times.advance();
  }

  /** `count` rows of few series on each signal, in requests of up to 8,192 rows. */
  async sendBursts(count) {
    const bursts = { spans: this.records.spanBurst(count), logs: this.records.logBurst(count), metrics: this.points.burst(count) };
    for (const [signal, rows] of Object.entries(bursts)) {
      while (rows.length > 0) await this.#send(signal, rows.splice(0, this.random.int(1000, 8192)));
    }
  }

  async do(action) {
    this.#history.push(action);
    await this.server[action]();
    return true;
  }

  #upset(random) {
    return this.do(random.pick(['seal', 'seal', 'seal', 'startSeal', 'restart', 'killAndRestart']));
  }

  async perhapsUpset() {
    if (this.random.chance(0.75)) await this.#upset(this.random);
  }

  async ask(times) {
    const count = (signal) => this.#store.batches[signal].reduce((total, rows) => total + rows.length, 0);
    assert.deepEqual((await this.server.health()).rows, { spans: count('spans'), logs: count('logs'), metrics: count('metrics') });
    const rarer = () => this.asking.shuffled(Object.keys(RARER_ROUTES)).slice(0, RARER_IN_A_ROUND);
    for (const route of this.asking.shuffled(Array.from({ length: times }, () => [...ROUND_OF_QUESTIONS, ...rarer()]).flat())) {
      const question = this.questions.next(route);
      if (question) await this.examiner.ask(question);
    }
  }

  /** Asks each of these routes until it has had so many answers compared that were not empty. */
  async askOf(routes, answers) {
    this.#disturbing = 0;
    const missing = () => routes.filter((route) => (this.examiner.compared.get(route) ?? 0) < answers);
    for (let round = 0; round < 50; round++) {
      for (const route of missing()) await this.examiner.ask(this.questions.next(route));
    }
    assert.deepEqual(missing(), []);
  }

  /** Asks of whole hours, once no rows are left: for some rounds, and until each route and topic has had an answer compared. */
  async askSummaries(routes, topics, rounds) {
    const missing = () => [...routes, ...topics].filter((topic) => !this.examiner.compared.has(topic));
    for (let round = 0; round < rounds || (round < 300 && missing().length > 0); round++) {
      for (const question of routes.map((route) => this.questions.next(route)).filter(Boolean)) {
        const { params } = Object.assign(question, { rowsAreGone: true });
        [question.from, question.to] = [floorTo(question.from, HOUR), floorTo(question.to, HOUR) + HOUR];
        // Gaps are in no run, so they count only where a summary is taken whole.
        if (['services', 'metrics'].includes(question.route)) [question.from, question.to] = [AROUND_NOON.from - 50n * DAY, AROUND_NOON.to + 50n * DAY];
        Object.assign(params, { from: unixSeconds(question.from), to: unixSeconds(question.to) });
        if ('step' in params) params.step = `${(question.step = this.asking.pick([3600, 21_600, 86_400]))}s`;
        const { partial } = await this.server.get(question.path, params);
        if (!/evicted/.test(partial)) await this.examiner.ask(question).catch((cause) => assert.fail(`${this.examiner.target}\n${cause.message}`));
      }
    }
    assert.deepEqual(missing(), []);
  }

  async askUntilCovered() {
    const missing = () => [...TOPICS.keys()].filter((topic) => !this.examiner.compared.has(topic));
    for (let extra = 0; extra < 1000 && missing().length > 0; extra++) {
      const [topic] = missing();
      this.#disturbing = topic === DISTURBED ? 1 : 0;
      if (topic === 'logs/tail') await this.#send('logs', this.random.some(1, 80, () => this.records.log()));
      await this.examiner.ask(this.questions.next(TOPICS.get(topic)));
    }
    assert.deepEqual(missing(), []);
  }
}
