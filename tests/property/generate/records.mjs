// Random spans and logs: OTLP's records with a `source`, and with attributes and bodies as plain values.
import { HOUR, MS, SECOND } from '../../lib/otlp.mjs';
import { sampling, simulatedRequest } from './requests.mjs';
import { Throws } from './exceptions.mjs';
import { attributes, manyAttributes, text, value } from './values.mjs';

const NAMES = ['GET', 'GET /items', 'get /items', 'process order', 'SELECT users', 'nightly timeout', '同步', ''];
const GRPC_NAMES = ['OK', 'CANCELLED', 'UNKNOWN', 'NOT_FOUND', 'DEADLINE_EXCEEDED', 'UNAVAILABLE', 'DATA_LOSS'];
const SEVERITY_TEXTS = ['', '', 'INFO', 'warn', 'Warning', 'err', 'ERROR', 'critical', 'Debug', 'trace', 'FATAL', '502'];
// On both sides of Apdex's two bounds.
const EDGE_DURATIONS = [0n, 1n, 500n * MS, 500n * MS + 1n, 2n * SECOND, 2n * SECOND + 1n, 3n * HOUR];

function httpAttributes(random) {
  const code = BigInt(random.pick([101, 200, 200, 200, 399, 400, 404, 499, 500, 503]));
  return [
    [random.pick(['http.request.method', 'http.method']), random.pick(['GET', 'POST', '_OTHER'])],
    ['http.route', random.pick(['/items', '/items/{id}', '/api/Orders', '/健康'])],
    [random.pick(['http.response.status_code', 'http.status_code']), random.chance(0.8) ? code : String(code)],
  ].filter(() => random.chance(0.85));
}

function rpcAttributes(random) {
  const named = [random.pick(['rpc.status_code', 'rpc.response.status_code']), random.pick(GRPC_NAMES)];
  return [
    ['rpc.service', 'shop.Cart'],
    ['rpc.method', random.pick(['Add', 'shop.Cart/Add', 'shop.Pay/Charge'])],
    random.chance(0.5) ? named : ['rpc.grpc.status_code', BigInt(random.int(0, 16))],
  ].filter(() => random.chance(0.85));
}

const databaseAttributes = (random) => [['db.system.name', random.pick(['redis', 'postgresql'])]];

function duration(random) {
  return random.chance(0.15) ? random.pick(EDGE_DURATIONS) : BigInt(Math.floor(10 ** (3 + 7 * random.real())));
}

export class Records {
  #spans = [];
  #reports = new Set();
  #throws;

  constructor(random, times, sources) {
    Object.assign(this, { random, times, sources });
    this.#throws = new Throws(random);
  }

  #attributes() {
    return this.random.chance(0.02) ? manyAttributes(this.random) : attributes(this.random);
  }

  #rarely(make) {
    return this.random.chance(0.15) ? make() : undefined;
  }

  #dropped() {
    return this.#rarely(() => this.random.int(1, 300));
  }

  #earlierSpan(probability) {
    return this.#spans.length > 0 && this.random.chance(probability) ? this.random.pick(this.#spans) : undefined;
  }

  /** Which of two reports of an exception stands for both is not promised if they are of the same time. */
  #timeOfReport(span, time) {
    while (this.#reports.has(`${span} ${time}`)) time++;
    this.#reports.add(`${span} ${time}`);
    return time;
  }

  #event(spanId, start, traceId) {
    const { random } = this;
    const thrown = random.chance(0.6);
    return {
      // An event can be hours after its span's start, and so outside a range that holds the span.
      timeUnixNano: this.#timeOfReport(`event ${spanId}`, start + random.below(random.pick([1n, SECOND, 3n * HOUR]))),
      name: random.chance(thrown ? 0.9 : 0.1) ? 'exception' : text(random, 2),
      attributes: [...attributes(random, 2), ...(thrown ? this.#throws.next(traceId) : [])],
      droppedAttributesCount: this.#dropped(),
    };
  }

  #link() {
    const { random } = this;
    return {
      traceId: random.chance(0.9) ? random.hex(16) : random.pick(['', 'abcd', '0'.repeat(32)]),
      spanId: random.chance(0.9) ? random.hex(8) : random.pick(['', 'abcd', '0'.repeat(16)]),
      traceState: this.#rarely(() => 'k=v'),
      attributes: attributes(random, 2),
      droppedAttributesCount: this.#dropped(),
      flags: this.#rarely(() => 0x301),
    };
  }

  span() {
    const { random } = this;
    const [relative, start] = [this.#earlierSpan(0.5), this.times.next()];
    const conventions = random.pick([httpAttributes, httpAttributes, rpcAttributes, databaseAttributes, () => []]);
    // Now and then two different spans claim one id.
    const spanId = relative && random.chance(0.05) ? relative.spanId : random.hex(8);
    const traceId = relative?.traceId ?? random.hex(16);
    const span = {
      source: relative && random.chance(0.5) ? relative.source : random.pick(this.sources),
      traceId,
      spanId,
      parentSpanId: relative?.spanId ?? random.pick([undefined, '', '0'.repeat(16), random.hex(8)]),
      traceState: this.#rarely(() => 'vendor=1,other=2'),
      name: random.chance(0.8) ? random.pick(NAMES) : text(random, 3).replace(/^\//, ''), // No path.
      kind: random.pick([0, 1, 2, 2, 2, 3, 3, 4, 5]),
      startTimeUnixNano: start,
      endTimeUnixNano: random.chance(0.95) ? start + duration(random) : random.pick([0n, start - SECOND]),
      attributes: [...this.#attributes(), ...conventions(random)],
      events: random.chance(0.3) ? random.some(1, 3, () => this.#event(spanId, start, traceId)) : [],
      links: random.chance(0.1) ? random.some(1, 2, () => this.#link()) : [],
      status: random.chance(0.5) ? undefined : { code: random.int(0, 2), message: this.#rarely(() => text(random)) },
      flags: random.pick([0, 1, 0x100, 0x301]),
      droppedAttributesCount: this.#dropped(),
      droppedEventsCount: this.#dropped(),
      droppedLinksCount: this.#dropped(),
      ...sampling(random),
    };
    // Only the server spans of `request` are nested.
    if (span.kind === 2 && /[^0]/.test(span.parentSpanId ?? '')) span.flags = 0x301;
    if (relative && spanId !== relative.spanId && random.chance(0.5)) {
      const inner = { ...this.#event(spanId, start), name: 'exception' };
      inner.attributes = this.#throws.repeat(relative.events[0], inner);
      span.events.push(inner);
    }
    this.#spans.push(span);
    return span;
  }

  /** The spans of one HTTP request. */
  request() {
    return simulatedRequest(this.random, this.random.pick(this.sources), this.times.next());
  }

  log() {
    const { random } = this;
    const [span, untimed] = [this.#earlierSpan(0.5), random.chance(0.15)];
    const event = span?.events.length > 0 ? random.pick(span.events) : undefined;
    const repeated = event && this.#throws.repeat(event);
    const isNear = event && random.chance(0.7);
    const near = isNear ? event.timeUnixNano + BigInt(random.int(-1, 1)) * MS : this.times.next();
    const time = span ? this.#timeOfReport(`log ${span.spanId}`, near) : near;
    const badIds = random.pick([{}, {}, { traceId: '0'.repeat(32), spanId: '0'.repeat(16) }, { traceId: 'abcdef', spanId: 'ab' }]);
    const ids = span ? { traceId: span.traceId, spanId: !isNear || random.chance(0.9) ? span.spanId : undefined } : badIds;
    return {
      source: span?.source ?? random.pick(this.sources),
      timeUnixNano: untimed ? 0n : time,
      observedTimeUnixNano: untimed ? time : random.pick([undefined, this.times.next()]),
      severityNumber: random.chance(0.25) ? 0 : random.int(1, 24),
      severityText: random.pick(SEVERITY_TEXTS),
      body: random.oneOf([[7, () => text(random)], [2, () => value(random)], [1, () => undefined]]),
      eventName: this.#rarely(() => random.pick(['door.opened', 'exception', 'user timeout'])),
      attributes: [...this.#attributes(), ...(repeated ?? this.#rarely(() => this.#throws.next()) ?? [])],
      flags: random.pick([0, 1]),
      droppedAttributesCount: this.#dropped(),
      ...ids,
    };
  }

  /** Many rows like a few templates, which is what makes a summary worth keeping. */
  #burst(count, makeTemplate, vary) {
    const { random } = this;
    const templates = random.some(1, 3, makeTemplate).map((row) => ({ ...row, attributes: row.attributes.slice(-4) }));
    return this.times.burst(count).map((time) => {
      const template = random.pick(templates);
      // A rare word and a rare key, which an index must find among many rows.
      const needle = random.chance(0.002) ? [['needle', `n${random.hex(4)}`], ...attributes(random)] : [];
      const pairs = [...template.attributes, ['user.id', BigInt(random.int(1, 50))], ...needle];
      return { ...template, attributes: pairs, ...vary(time, template) };
    });
  }

  spanBurst(count) {
    const { random } = this;
    const template = () => ({ ...this.span(), kind: random.pick([2, 2, 2, 5, 3]), flags: 0x301, events: [], links: [] });
    const traces = random.some(count >> 2, count >> 1, () => random.hex(16));
    return this.#burst(count, template, (time) => ({
      traceId: random.pick(traces),
      spanId: random.hex(8),
      startTimeUnixNano: time,
      endTimeUnixNano: time + duration(random),
      status: random.chance(0.1) ? { code: 2 } : undefined,
      events: random.chance(0.01) ? [this.#event('in a burst', time)] : [],
    }));
  }

  logBurst(count) {
    const { random } = this;
    const template = () => ({ source: random.pick(this.sources), attributes: attributes(random) });
    return this.#burst(count, template, (time) => ({
      timeUnixNano: time,
      severityNumber: random.pick([9, 9, 9, 9, 10, 13, 17, 0]),
      body: random.chance(0.002) ? `rare w${random.hex(4)} ${text(random)}` : `request ${random.int(1, 30)} handled`,
      traceId: random.chance(0.3) ? random.hex(16) : undefined,
    }));
  }
}
