// The API's routes as types, so that a call's route decides the type of its reply, and a wrong route does not compile.
// A route is a path under /api/v1, such as `logs/chart`, or one from the server's root if it starts with a slash.
import type { paths } from './schema';

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

type Operation<P extends keyof paths, M extends Method> = paths[P][Lowercase<M>];

/** The documented paths that have a method. */
type PathWith<M extends Method> = { [P in keyof paths]: Operation<P, M> extends object ? P : never }[keyof paths];

type RouteOf<P> = P extends `/api/v1/${infer Rest}` ? Rest : P;

/** Lets any text stand where a route has a {parameter}. */
type Pattern<R> = R extends `${infer Head}{${string}}${infer Tail}` ? `${Head}${string}${Pattern<Tail>}` : R;

export type Route<M extends Method = 'GET'> = Pattern<RouteOf<PathWith<M>>>;

/** Whether a route fits a documented one, segment by segment. */
type Fits<R, Documented> = Documented extends `${infer Head}/${infer Tail}`
  ? R extends `${infer First}/${infer Rest}`
    ? Fits<First, Head> | Fits<Rest, Tail>
    : false
  : R extends `${string}/${string}`
    ? false
    : R extends Pattern<Documented>
      ? true
      : false;

type FittingPath<R, M extends Method> = {
  [P in PathWith<M>]: Fits<R, RouteOf<P>> extends true ? P : never;
}[PathWith<M>];

/** As on the server, a path without parameters wins. */
type PathOf<R extends string, M extends Method> =
  R extends PathWith<M> ? R : `/api/v1/${R}` extends PathWith<M> ? `/api/v1/${R}` : FittingPath<R, M>;

type JsonOf<Response> = Response extends { content: { 'application/json': infer Body } } ? Body : undefined;

type SuccessOf<O> = O extends { responses: infer Responses }
  ? JsonOf<Responses[keyof Responses & (200 | 201 | 204)]>
  : never;

/** What a route answers when it succeeds. It is undefined for an answer without a body. */
export type ReplyOf<R extends Route<M>, M extends Method = 'GET'> = SuccessOf<Operation<PathOf<R, M> & keyof paths, M>>;

/** The JSON body that a route takes. */
export type BodyOf<R extends Route<M>, M extends Method> =
  Operation<PathOf<R, M> & keyof paths, M> extends { requestBody: infer Request } ? JsonOf<Request> : undefined;
