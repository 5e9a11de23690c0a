/**
 * Text that has not been sent. It is kept with the tab and not in a component, so it outlasts scrolling, a change of
 * page, a reload and a new sign-in.
 */
import { useMemo, useSyncExternalStore } from 'react';
import { useParams } from 'react-router';
import { userOf, useViewer } from '../../api/session.ts';
import { useRepository } from '../../code/core/repository.ts';

const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The draft that has just been begun. Its field takes the focus once, and not each time that it is drawn. */
let begun: string | undefined;

export class Drafts {
  readonly #prefix: string;

  constructor(prefix: string) {
    this.#prefix = prefix;
  }

  get(name: string): string | undefined {
    return sessionStorage.getItem(this.#prefix + name) ?? undefined;
  }

  set(name: string, text: string | undefined): void {
    if (text === undefined) sessionStorage.removeItem(this.#prefix + name);
    else sessionStorage.setItem(this.#prefix + name, text);
    for (const listener of listeners) listener();
  }

  /** One that exists keeps its text. */
  begin(name: string, text = ''): void {
    begun = name;
    this.set(name, this.get(name) ?? text);
  }

  takeFocus(name: string): boolean {
    if (begun !== name) return false;
    begun = undefined;
    return true;
  }

  names(): string[] {
    const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(this.#prefix));
    return keys.map((key) => key.slice(this.#prefix.length)).sort();
  }
}

/** The viewer's, for this page's pull request or for the ones that they are about to open. */
export function useDrafts(): Drafts {
  const [user, { id }, { number = 'new' }] = [userOf(useViewer()), useRepository(), useParams()];
  const prefix = `waggle-draft ${user?.id} ${id} ${number} `;
  return useMemo(() => new Drafts(prefix), [prefix]);
}

export function useDraft(name: string): string | undefined {
  const drafts = useDrafts();
  return useSyncExternalStore(subscribe, () => drafts.get(name));
}

/** Typing in a draft does not change this. A name has no line break. */
export function useDraftNames(): string[] {
  const drafts = useDrafts();
  const joined = useSyncExternalStore(subscribe, () => drafts.names().join('\n'));
  return useMemo(() => joined.split('\n'), [joined]);
}
