// Dashboards as the server keeps them.
import { get, send } from '../../api/client';
import { isStaleSave } from '../../api/revisions';
import type { ReplyOf } from '../../api/routes';
import type { Schema } from '../../api/types';
import { href } from '../../lib/router';

/** Each failed attempt means that someone else has saved, so few are ever needed. */
const SAVE_ATTEMPTS = 5;

/** What is exported and imported. */
export type Definition = Schema<'Dashboard'>;

export type Dashboard = Schema<'SavedDashboard'>;

export type ListReply = ReplyOf<'dashboards'>;

export const routeOf = (id: string) => `dashboards/${encodeURIComponent(id)}` as const;
export const dashboardHref = (id: string) => href(`/${routeOf(id)}`);

export const definitionOf = ({ version, name, description, panels }: Definition): Definition => ({
  version,
  name,
  description,
  panels,
});

/** The server checks `definition`, which may come from any file. */
export const createDashboard = (definition: unknown) => send('POST', 'dashboards', definition);

/** Says what to change in a dashboard as it is now, or throws if the change no longer fits it. */
export type Change = (current: Dashboard) => Partial<Definition>;

/** Applies `change` to what the server has, not to what this tab once read, so that two tabs' changes merge. */
export async function changeDashboard(id: string, change: Change) {
  for (let attempt = 1; ; attempt++) {
    const current = await get(routeOf(id));
    const changed = definitionOf({ ...current, ...change(current) });
    try {
      return await send('PUT', routeOf(id), changed, { revision: current.revision });
    } catch (cause) {
      if (!isStaleSave(cause) || attempt === SAVE_ATTEMPTS) throw cause;
    }
  }
}
