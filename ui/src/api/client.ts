// The one module that talks to the server. The project in the URL is added to every request.
import { noteServerTime } from '../lib/range';
import { BASE, param, type Params, queryString } from '../lib/router';
import type { Method, ReplyOf, Route } from './routes';

const BUSY_RETRIES = 2;
const BUSY_PAUSE_MS = 700;

export class ApiError extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }

  /** Whether the same request might succeed later. */
  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }

  /** Whether the server is away or busy, whatever it was asked. Its own timeouts are the question's fault. */
  get isOutage() {
    return this.code === 'unreachable' || (this.status >= 502 && this.code !== 'timeout');
  }
}

export function asApiError(cause: unknown) {
  return cause instanceof ApiError
    ? cause
    : new ApiError(0, 'internal', cause instanceof Error ? cause.message : String(cause));
}

let unauthorized: (() => void) | undefined;

/** `handler` runs whenever a request lacks a login, before that request fails. */
export function onUnauthorized(handler: () => void) {
  unauthorized = handler;
}

export function apiUrl(route: string, params: Params = {}) {
  return `${BASE}${route.startsWith('/') ? '' : '/api/v1/'}${route}${queryString({ project: param('project'), ...params })}`;
}

/** A proxy in between may answer with anything. */
async function errorOf(response: Response) {
  const body = (await response.json().catch(() => null)) as { error?: { code?: string; message?: string } } | null;
  return new ApiError(
    response.status,
    body?.error?.code ?? 'internal',
    body?.error?.message ?? `the server answered ${response.status}`,
  );
}

function unreachable(): never {
  throw new ApiError(0, 'unreachable', 'the server cannot be reached');
}

/** Resolves to a response that succeeded, and rejects with an ApiError. */
export async function fetchOk(url: string, init: RequestInit): Promise<Response> {
  const mayRepeat = (init.method ?? 'GET') === 'GET';
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(url, init).catch(unreachable);
    noteServerTime(response.headers.get('date'));
    if (response.ok) return response;
    if (response.status === 401 && url !== apiUrl('login')) {
      unauthorized?.();
      // This is read after the next login. The server's own words are for programs.
      throw new ApiError(401, 'unauthenticated', 'your login had ended, so nothing was done; try again');
    }
    const error = await errorOf(response);
    if (error.code !== 'busy' || !mayRepeat || attempt === BUSY_RETRIES) throw error;
    await new Promise((resolve) => setTimeout(resolve, BUSY_PAUSE_MS));
  }
}

export async function fetchJson<T>(url: string, init: RequestInit): Promise<T> {
  const text = await (await fetchOk(url, init)).text().catch(unreachable);
  return (text ? JSON.parse(text) : undefined) as T;
}

export const get = <R extends Route>(route: R, params?: Params, signal?: AbortSignal) =>
  fetchJson<ReplyOf<R>>(apiUrl(route, params), { signal });

/** Sends `body` as JSON. An answer without a body resolves to undefined. With `revision`, see revisions.ts. */
export function send<M extends Exclude<Method, 'GET'>, R extends Route<M>>(
  method: M,
  route: R,
  body?: unknown,
  { params, signal, revision }: { params?: Params; signal?: AbortSignal; revision?: string } = {},
) {
  const headers = { 'content-type': 'application/json', ...(revision && { 'if-match': `"${revision}"` }) };
  return fetchJson<ReplyOf<R, M>>(apiUrl(route, params), { method, headers, body: JSON.stringify(body), signal });
}
