// The services that a silence could be for. One with a misspelt name would silence nothing.
import { get } from '../../api/client';
import { useLoad } from '../../api/hooks';
import { currentProject, may, session } from '../../api/session';
import type { Service } from '../../api/types';
import { useInterval } from '../../lib/hooks';

/** As long as an alert can last without rows. */
export const SERVICES_LOOK_BACK_DAYS = 35;
const POLL_MS = 60_000;
/** Each takes a request. */
const PROJECTS_MAX = 20;

/** An alert has the namespace as a label of its own, where the reply may have NAMESPACE/NAME. */
const labelOf = ({ name, namespace = '' }: Service) =>
  name.startsWith(`${namespace}/`) ? name.slice(namespace.length + 1) : name;

/** Of this project, or of all. Undefined if not all of them can be asked. */
export async function readServiceNames(everywhere: boolean, signal: AbortSignal) {
  const projects = everywhere ? session.get().projects.map(({ name }) => name) : [currentProject()];
  if ((everywhere && !may('admin')) || projects.length > PROJECTS_MAX) return undefined;
  const names = new Set<string>();
  for (const project of projects) {
    const from = `now-${SERVICES_LOOK_BACK_DAYS}d`;
    const { services } = await get('services', { project, from }, signal);
    for (const service of services) names.add(labelOf(service));
  }
  return [...names].sort();
}

export function useServiceNames(everywhere: boolean, isWanted = true) {
  const scope = everywhere ? '*' : currentProject();
  const names = useLoad(scope, isWanted ? scope : null, (signal) => readServiceNames(everywhere, signal));
  useInterval(POLL_MS, names.poll);
  return names.data;
}
