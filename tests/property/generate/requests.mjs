// Simulated HTTP requests, as the spans that real stacks send for them. Each span knows what really happened.
import { MS } from '../../lib/otlp.mjs';
import { TRUTH } from '../oracle/entries.mjs';

const [INTERNAL, SERVER] = [1, 2];
const [LOCAL, REMOTE] = [0x101, 0x301];

/** Often nothing; otherwise the trace state of a sampler that keeps one span in `weight`. */
export function sampling(random) {
  if (!random.chance(0.2)) return {};
  const weight = random.pick([1, 1.25, 2, 2.5, 4, 10, 1000]);
  const threshold = 2n ** 56n - 2n ** 58n / BigInt(4 * weight);
  const digits = threshold.toString(16).padStart(14, '0').replace(/(?<=.)0+$/, '');
  const traceState = random.pick([`ot=th:${digits}`, `vendor=th:8, ot=rv:ffffffffffffff;th:${digits}`]);
  return { traceState, [TRUTH]: { weight } };
}

/** What a client asks for, and the endpoint that a person would say it is. */
function target(random) {
  const id = random.pick([String(random.int(1, 99_999)), `${random.hex(4)}-${random.hex(2)}-4123-a456-${random.hex(6)}`]);
  return random.pick([
    { path: `/carts/${id}`, endpoint: 'POST /carts/{id}' },
    { path: `/carts/${id}/lines?page=${random.int(1, 9)}`, endpoint: 'POST /carts/{id}/lines' },
    { path: `/${random.hex(3)}.php`, code: 404, endpoint: '(unmatched)' },
    { path: '/socket', code: 101, endpoint: 'POST /socket' },
    { path: `/parcels/${id}`, route: '/parcels/[id]', endpoint: 'POST /parcels/[id]' },
    { path: '/graphql', operation: 'Parcels', endpoint: 'query Parcels' },
  ]);
}

/** The spans of one request, in any order. A framework may have a server span of its own inside that of the HTTP server. */
export function simulatedRequest(random, source, start) {
  const { path, route, operation, code = 200, endpoint } = target(random);
  const { traceState, [TRUTH]: sampled } = sampling(random);
  const [traceId, hasFlags, length] = [random.hex(16), random.chance(0.5), BigInt(random.int(10, 3000)) * MS];
  const spans = [];
  const open = (name, kind, attributes = []) => {
    const [outer, margin] = [spans.at(-1), BigInt(spans.length) * MS];
    const times = { startTimeUnixNano: start + margin, endTimeUnixNano: start + length - margin };
    const parentSpanId = outer?.spanId ?? random.pick([undefined, random.hex(8)]);
    const flags = hasFlags ? (outer || !parentSpanId ? LOCAL : REMOTE) : 0;
    const ids = { traceId, spanId: random.hex(8), parentSpanId, traceState, flags };
    spans.push({ source, name, kind, attributes, events: [], links: [], ...ids, ...times, [TRUTH]: { role: undefined, name: undefined, ...sampled } });
  };
  const http = () => [['http.method', 'POST'], ['http.target', path], ['http.status_code', BigInt(code)]];
  open(random.pick(['POST', `POST ${path}`]), SERVER, http());
  if (random.chance(0.6)) {
    if (random.chance(0.5)) open('middleware', INTERNAL);
    open('POST', SERVER, http());
  }
  const servers = spans.filter(({ kind }) => kind === SERVER);
  if (route) random.pick(servers).attributes.push(['http.route', route]);
  if (operation) open('execute', INTERNAL, [['graphql.operation.type', 'query'], ['graphql.operation.name', operation]]);
  const failed = random.chance(0.2);
  if (failed) random.pick(servers).status = { code: 2 };
  spans[0][TRUTH] = { role: 'endpoints', name: endpoint, failed, ...sampled };
  return random.shuffled(spans);
}
