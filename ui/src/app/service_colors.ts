import { useLayoutEffect, useState } from 'preact/hooks';
import { get } from '../api/client';
import { type Assignment, assignServiceColors } from '../lib/colors';
import { ALL_TIME } from '../lib/range';

function shareOut(project: string, names: readonly string[]) {
  const key = `pintail.colors.${project}`;
  try {
    const earlier = JSON.parse(localStorage.getItem(key) ?? '[]') as Assignment;
    localStorage.setItem(key, JSON.stringify(assignServiceColors(names, earlier)));
  } catch {
    assignServiceColors(names, []); // Where storage is forbidden, they last as long as the page.
  }
}

/** Shares the colours out among all of a project's services, and then renders again. No page waits for that. */
export function useServiceColors(project: string) {
  const [, setAssigned] = useState<string>();
  useLayoutEffect(() => {
    const controller = new AbortController();
    get('services', { from: ALL_TIME }, controller.signal).then(
      ({ services }) => {
        shareOut(
          project,
          services.map(({ name }) => name),
        );
        setAssigned(project);
      },
      // Each service then gets its colour when it is first drawn.
      () => undefined,
    );
    return () => controller.abort();
  }, [project]);
}
