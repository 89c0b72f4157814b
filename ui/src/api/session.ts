// Who is using the dashboard. No page is drawn until the server has said.
import { forgetPlaces } from '../lib/places';
import { refreshAll } from '../lib/range';
import { param } from '../lib/router';
import { createStore } from '../lib/store';
import { get, send } from './client';
import type { Schema } from './types';

export const ROLES = ['viewer', 'editor', 'admin'] as const;
export type Role = Schema<'Role'>;

export const RETAINED = ['spans', 'logs', 'metrics', 'summaries'] as const;
/** A time such as `7d`, `off`, or null for the server's setting. */
export type Retention = Project['retention'];

export type Project = Schema<'Project'>;

export type Session = Schema<'Session'>;

export const DEFAULT_PROJECT = 'default';

const STRANGER: Session = {
  auth: 'required',
  role: null,
  user: null,
  projects: [],
};

/** The whole tree renders again when this changes, so anything may read it. */
export const session = createStore(STRANGER);

/**
 * What the server says once a login has ended by itself. `session` then stays as it was, so that the page and what has
 * been typed into it are still there when the user has logged in again.
 */
export const expiredSession = createStore<Session | null>(null);

export async function reloadSession(signal?: AbortSignal) {
  const old = session.get();
  const fresh = await get('session', {}, signal);
  if (old.user && !fresh.role) return expiredSession.set(fresh);
  if (old.user && old.user.id !== fresh.user?.id) forgetPlaces();
  session.set(fresh);
  if (expiredSession.get()) refreshAll();
  expiredSession.set(null);
}

export async function logIn(email: string, password: string) {
  await send('POST', 'login', { email, password });
  await reloadSession();
  if (!session.get().role || expiredSession.get())
    throw new Error(
      'the browser did not keep the login; allow cookies, and open Pintail at the address in its --public-url',
    );
}

export async function logOut() {
  await send('POST', 'logout');
  session.set(STRANGER);
  forgetPlaces();
}

/** Whether the user has this role or a greater one. Use it to leave out what the server would refuse. */
export function may(role: Role) {
  const own = session.get().role;
  return own !== null && ROLES.indexOf(own) >= ROLES.indexOf(role);
}

export const currentProject = () => param('project') || DEFAULT_PROJECT;

/** The value of the `project` parameter, which the default project does without. */
export const projectParam = (name: string) => (name === DEFAULT_PROJECT ? null : name);
