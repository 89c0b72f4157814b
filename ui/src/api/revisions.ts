// Saving over something that someone else may have changed since it was read.
import { useRef } from 'preact/hooks';
import { ApiError, send } from './client';
import type { Route } from './routes';

export interface Revised {
  revision?: string;
}

/** Members of a reply that no form overwrites. */
const NOT_EDITED = ['revision', 'status'];

export const isStaleSave = (cause: unknown) => cause instanceof ApiError && cause.status === 412;

function inWords(value: unknown) {
  if (typeof value === 'boolean') return value ? 'on' : 'off';
  const text = Array.isArray(value) ? value.join(', ') : typeof value === 'string' ? value : JSON.stringify(value);
  return text === '' || value == null ? 'not set' : `“${text}”`;
}

const labelOf = (member: string) => member.charAt(0).toUpperCase() + member.slice(1).replaceAll('_', ' ');

/** Such as `Role is now “editor”`, for each member that differs. */
export function differences(before: object, after: object): string[] {
  const [old, fresh] = [before, after] as Record<string, unknown>[];
  const keys = Object.keys({ ...old, ...fresh }).filter((key) => !NOT_EDITED.includes(key));
  return keys.flatMap((key) => {
    const [was, is] = [old?.[key], fresh?.[key]];
    return JSON.stringify(was) === JSON.stringify(is) ? [] : [`${labelOf(key)} is now ${inWords(is)}`];
  });
}

/** What a form shows in place of saving. It stays as the user has filled it in. */
export function changedMeanwhile(noun: string, changes: string[]) {
  const what = changes.length > 0 ? `: ${changes.join(', ')}` : '';
  return new Error(`not saved, because this ${noun} was changed elsewhere${what}. Save again to overwrite that.`);
}

/**
 * Gives a form the function that saves over `opened`, as that was when the form appeared. If it has changed since, the
 * first attempt fails and says how, and the next replaces what was then reported. `read` gives it as it is now.
 * `asInForm` gives its members the names and values that the form shows, where those differ.
 */
export function useSaveOver<T extends Revised>(
  noun: string,
  opened: T | undefined,
  read: () => Promise<T | undefined>,
  asInForm: (stored: T) => object = (stored) => stored,
) {
  const seen = useRef(opened);
  return async <M extends 'PUT' | 'PATCH'>(method: M, route: Route<M>, body: unknown) => {
    const before = seen.current;
    try {
      await send(method, route, body, { revision: before?.revision });
    } catch (cause) {
      const current = isStaleSave(cause) ? await read() : undefined;
      if (!before || !current) throw cause;
      seen.current = current;
      throw changedMeanwhile(noun, differences(asInForm(before), asInForm(current)));
    }
  };
}
